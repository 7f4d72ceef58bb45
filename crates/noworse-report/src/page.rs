//! A page and its parts.

use std::fmt::Display;

use askama::Template;

use crate::chart::Figure;
use crate::{Bars, Chart, Table, clip};

/// The points that one page draws, shared among its series. Each takes under 10 bytes.
const POINTS_PER_PAGE: usize = 40_000;

/// Whether something is good news, bad news or neither.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    /// Shown in green.
    Good,
    /// Shown in red.
    Bad,
    /// Shown plainly.
    #[default]
    Neutral,
}

impl Tone {
    /// `Good` if `good`, else `Bad`.
    pub fn of(good: bool) -> Self {
        if good { Self::Good } else { Self::Bad }
    }

    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Neutral => "plain",
        }
    }
}

/// One HTML file: a title, a verdict, headline figures, then sections.
#[derive(Debug, Clone, Default, Template)]
#[template(path = "page.html", whitespace = "minimize")]
#[must_use]
pub struct Page {
    title: String,
    subtitle: String,
    refresh: Option<u32>,
    verdict: Option<(Tone, String, String)>,
    tiles: Vec<Tile>,
    sections: Vec<Section>,
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<iframe title="{{ page.title }}" sandbox style="width:100%;height:720px;border:0" srcdoc="{{ page.html() }}"></iframe>"#
)]
struct Frame<'a> {
    page: &'a Page,
}

impl Page {
    /// An empty page.
    pub fn new(title: impl Display) -> Self {
        Self { title: clip(title), ..Self::default() }
    }

    /// Sets the line under the title.
    pub fn subtitle(self, text: impl Display) -> Self {
        Self { subtitle: text.to_string(), ..self }
    }

    /// Makes the browser load the page again every `seconds`.
    pub fn refresh(self, seconds: u32) -> Self {
        Self { refresh: Some(seconds.max(1)), ..self }
    }

    /// Sets the banner that answers the page's main question.
    pub fn verdict(self, tone: Tone, headline: impl Display, detail: impl Display) -> Self {
        Self { verdict: Some((tone, headline.to_string(), detail.to_string())), ..self }
    }

    /// Adds a headline figure.
    pub fn tile(mut self, tile: Tile) -> Self {
        self.tiles.push(tile);
        self
    }

    /// Adds a section, unless it is empty.
    pub fn section(mut self, section: Section) -> Self {
        if !section.blocks.is_empty() {
            self.sections.push(section);
        }
        self
    }

    /// The whole document.
    pub fn html(&self) -> String {
        self.to_string()
    }

    /// The document in an `<iframe>`, for a notebook: neither one's style touches the other.
    pub fn embedded(&self) -> String {
        Frame { page: self }.to_string()
    }

    fn points_per_path(&self) -> usize {
        let blocks = self.sections.iter().flat_map(|section| &section.blocks);
        let paths = blocks.map(|block| match block {
            Block::Figures(figures) => figures.iter().map(Figure::paths).sum(),
            _ => 0,
        });
        (POINTS_PER_PAGE / paths.sum::<usize>().max(1)).clamp(16, 1000)
    }
}

/// A headline figure.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Tile {
    label: String,
    value: String,
    detail: String,
    tone: Tone,
}

impl Tile {
    /// A large `value` under a small `label`.
    pub fn new(label: impl Display, value: impl Display) -> Self {
        Self { label: clip(label), value: clip(value), ..Self::default() }
    }

    /// Sets the small print under the value.
    pub fn detail(self, text: impl Display) -> Self {
        Self { detail: clip(text), ..self }
    }

    /// Colours the value.
    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

/// Text that leads to another page.
#[derive(Debug, Clone)]
pub struct Link {
    pub(crate) text: String,
    pub(crate) href: String,
}

impl Link {
    /// A link to an HTTP address or a path. Any other scheme, such as `javascript:`, is made a
    /// relative path, so following a link never runs anything.
    pub fn new(text: impl Display, href: impl Display) -> Self {
        let href = href.to_string();
        let safe = !href.contains(':')
            || ["/", "http://", "https://"].iter().any(|start| href.starts_with(start));
        Self { text: clip(text), href: if safe { href } else { format!("./{href}") } }
    }
}

/// A heading and what follows it, in the order added.
#[derive(Debug, Clone)]
#[must_use]
pub struct Section {
    heading: String,
    blocks: Vec<Block>,
}

#[derive(Debug, Clone)]
enum Block {
    Paragraph(String),
    Note(Tone, String),
    Code(String),
    Table(Table),
    Links(Vec<Link>),
    Figures(Vec<Figure>),
}

impl Section {
    /// An empty section.
    pub fn new(heading: impl Display) -> Self {
        Self { heading: clip(heading), blocks: Vec::new() }
    }

    /// Adds a paragraph.
    pub fn paragraph(self, text: impl Display) -> Self {
        self.with(Block::Paragraph(text.to_string()))
    }

    /// Adds a remark that is set off from the text.
    pub fn note(self, text: impl Display) -> Self {
        self.with(Block::Note(Tone::Neutral, text.to_string()))
    }

    /// Adds a [`note`](Self::note) that is bad news.
    pub fn warning(self, text: impl Display) -> Self {
        self.with(Block::Note(Tone::Bad, text.to_string()))
    }

    /// Adds text to copy, such as a command.
    pub fn code(self, text: impl Display) -> Self {
        self.with(Block::Code(text.to_string()))
    }

    /// Adds a table.
    pub fn table(self, table: Table) -> Self {
        self.with(Block::Table(table))
    }

    /// Adds a list of links.
    pub fn links(self, links: impl IntoIterator<Item = Link>) -> Self {
        self.with(Block::Links(links.into_iter().collect()))
    }

    /// Adds a chart. Charts and bars that follow each other share a grid, two to a row.
    pub fn chart(self, chart: Chart) -> Self {
        self.figure(Figure::Chart(Box::new(chart)))
    }

    /// Adds horizontal bars, in the same grid as [`chart`](Self::chart)s.
    pub fn bars(self, bars: Bars) -> Self {
        self.figure(Figure::Bars(bars))
    }

    fn figure(mut self, figure: Figure) -> Self {
        match self.blocks.last_mut() {
            Some(Block::Figures(figures)) => figures.push(figure),
            _ => self.blocks.push(Block::Figures(vec![figure])),
        }
        self
    }

    fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }
}
