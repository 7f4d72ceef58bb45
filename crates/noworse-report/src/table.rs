//! Tables, as HTML or as plain text.

use std::fmt::Display;

use askama::Template;

use crate::{Link, Tone, clip, number};

/// The rows that a table shows. The rest are counted.
const MAX_ROWS: usize = 200;

/// One cell of a [`Table`]. Strings and [`Link`]s convert to it.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Cell {
    text: String,
    href: Option<String>,
    tone: Tone,
}

impl Cell {
    /// A plain cell.
    pub fn new(text: impl Display) -> Self {
        Self { text: clip(text), ..Self::default() }
    }

    /// Colours the text.
    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<Link> for Cell {
    fn from(link: Link) -> Self {
        Self { text: link.text, href: Some(link.href), tone: Tone::Neutral }
    }
}

/// A table of at most 200 rows. The first column names the row; the others align right.
#[derive(Debug, Clone, Template)]
#[template(path = "table.html", whitespace = "minimize")]
#[must_use]
pub struct Table {
    caption: String,
    header: Vec<String>,
    text_columns: usize,
    rows: Vec<Vec<Cell>>,
    hidden: usize,
}

impl Table {
    /// A table with these column names. With none, it has no header.
    pub fn new(header: impl IntoIterator<Item = impl Display>) -> Self {
        let header = header.into_iter().map(clip).collect();
        Self { caption: String::new(), header, text_columns: 1, rows: Vec::new(), hidden: 0 }
    }

    /// A table of names and their values, with no header.
    pub fn facts(facts: impl IntoIterator<Item = (impl Display, impl Display)>) -> Self {
        let rows = facts.into_iter().map(|(name, value)| [Cell::new(name), Cell::new(value)]);
        Self::new([""; 0]).text_columns(2).rows(rows)
    }

    /// Sets the line above the table.
    pub fn caption(self, text: impl Display) -> Self {
        Self { caption: text.to_string(), ..self }
    }

    /// Aligns the first `count` columns left.
    pub fn text_columns(self, count: usize) -> Self {
        Self { text_columns: count, ..self }
    }

    /// Adds a row.
    pub fn row(mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        if self.rows.len() < MAX_ROWS {
            self.rows.push(cells.into_iter().map(Into::into).collect());
        } else {
            self.hidden += 1;
        }
        self
    }

    /// Adds rows.
    pub fn rows<R: IntoIterator<Item = impl Into<Cell>>>(
        self,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        rows.into_iter().fold(self, Self::row)
    }

    /// The table for a terminal: aligned columns, with control characters made spaces.
    pub fn text(&self) -> String {
        let header = (!self.header.is_empty()).then(|| self.header.iter().collect());
        let rows = self.rows.iter().map(|row| row.iter().map(|cell| &cell.text).collect());
        let lines: Vec<Vec<&String>> = header.into_iter().chain(rows).collect();
        let widths: Vec<usize> = (0..)
            .map_while(|at| lines.iter().filter_map(|l| Some(l.get(at)?.chars().count())).max())
            .collect();
        let line = |cells: &Vec<&String>| {
            let cells = cells.iter().zip(&widths).enumerate().map(|(at, (cell, &width))| {
                let cell = cell.replace(char::is_control, " ");
                if at < self.text_columns {
                    format!("{cell:<width$}")
                } else {
                    format!("{cell:>width$}")
                }
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        lines.iter().map(line).chain(self.more()).collect::<Vec<_>>().join("\n")
    }

    fn more(&self) -> Option<String> {
        (self.hidden > 0).then(|| format!("and {}", number::plural(self.hidden, "more row")))
    }
}
