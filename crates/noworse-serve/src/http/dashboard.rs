//! The pages for people: an overview, and the report of each model and tuner.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::Html;
use noworse::tuner::{self, Tuner, Verdict};
use noworse_io::ModelFile;
use noworse_report::number::{count, figure, plural, signed_percent};
use noworse_report::{Cell, Link, Page, Section, Table, Tile, Tone, forecast};

use super::{App, PathName};
use crate::api_error::{ApiResult, catch_panic};

const REFRESH_SECONDS: u32 = 5;

/// The most rows that one table shows.
const TABLE_ROWS: usize = 200;

const FIRST_STEPS: &str = r#"curl -X PUT $URL/v1/models/clicks --json '{"loss": "logistic"}'
curl $URL/v1/models/clicks/predict --json '{"id": 1, "baseline": 0.03, "features": {"country": "de"}}'
curl $URL/v1/models/clicks/learn --json '{"id": 1, "y": 0}'"#;

pub async fn overview(State(app): App, headers: HeaderMap) -> Html<String> {
    let mut models = Vec::new();
    for (name, model) in app.registry.models.all() {
        let summary = async { model?.read(|file| file.model.summary()).await }.await;
        models.push((name, summary.ok()));
    }
    let tuners = app.registry.tuners.all().into_iter();
    let tuners: Vec<_> = tuners
        .map(|(name, tuner)| (name, tuner.and_then(|t| t.read(Tuner::summary)).ok()))
        .collect();
    let total = |of: fn(&noworse::Summary) -> u64| -> u64 {
        models.iter().filter_map(|(_, summary)| summary.as_ref()).map(of).sum()
    };
    let (violations, problems) = (total(|summary| summary.violations), app.registry.problems());
    let held = violations == 0 && tuners.iter().flat_map(|(_, t)| t).all(tuner::Summary::held);
    let (tone, headline, detail) = match (held, problems.is_empty()) {
        (false, _) => (Tone::Bad, "A promise was broken", "The tables below say where."),
        (true, false) => (Tone::Bad, "The service needs attention", "The causes are below."),
        _ if models.is_empty() && tuners.is_empty() => {
            (Tone::Neutral, "Nothing is served yet", "Make a model, or upload a replayed one.")
        }
        _ => (Tone::Good, "Every promise holds", "Answers are on disk before they are sent."),
    };
    let (model_count, tuner_count) = (plural(models.len(), "model"), plural(tuners.len(), "tuner"));
    let mut page = Page::new("Live service")
        .subtitle(format_args!("{model_count} and {tuner_count}"))
        .verdict(tone, headline, detail)
        .tile(Tile::new("Predictions", count(total(|summary| summary.rows))))
        .tile(Tile::new("Labels", count(total(|summary| summary.labelled))))
        .tile(Tile::new("Waiting for a label", count(total(|summary| summary.pending))))
        .tile(Tile::new("Times over the limit", count(violations)).tone(Tone::of(violations == 0)))
        .section(problems.iter().fold(Section::new("Problems"), Section::warning))
        .section(listing(
            ("Models", "models"),
            ["Model", "Promise", "Serves", "Loss change", "Predictions", "Pending"],
            &models,
            model_cells,
        ))
        .section(listing(
            ("Tuners", "tuners"),
            ["Tuner", "Promise", "Best settings", "Budget", "Rounds", "Trials"],
            &tuners,
            tuner_cells,
        ));
    if models.is_empty() {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let steps = FIRST_STEPS.replace("$URL", host.unwrap_or("localhost"));
        page = page.section(Section::new("First steps").code(steps));
    }
    let links = [("API", "/openapi.json"), ("Metrics", "/metrics"), ("Health", "/healthz")];
    live(page.section(Section::new("").links(links.map(|(text, path)| Link::new(text, path)))))
}

fn listing<T>(
    (heading, path): (&str, &str),
    header: [&str; 6],
    items: &[(String, Option<T>)],
    cells: fn(&T) -> [Cell; 5],
) -> Section {
    let row = |(name, summary): &(String, Option<T>)| {
        let mut unreadable = <[Cell; 5]>::default();
        unreadable[0] = Cell::new("cannot be read").tone(Tone::Bad);
        let link = Link::new(name, format_args!("/{path}/{name}"));
        std::iter::once(link.into()).chain(summary.as_ref().map_or(unreadable, cells))
    };
    let table = |items: &[_]| Table::new(header).text_columns(3).rows(items.iter().map(row));
    items.chunks(TABLE_ROWS).map(table).fold(Section::new(heading), Section::table)
}

fn promise(held: bool) -> Cell {
    Cell::new(if held { "holds" } else { "broken" }).tone(Tone::of(held))
}

fn model_cells(summary: &noworse::Summary) -> [Cell; 5] {
    let change = match summary.ratio.filter(|_| summary.labelled > 0) {
        Some(ratio) if ratio < 1.0 => Cell::new(signed_percent(ratio - 1.0)).tone(Tone::Good),
        Some(ratio) => Cell::new(signed_percent(ratio - 1.0)),
        None => Cell::new("n/a"),
    };
    let serves = if summary.shadow { "baseline (shadow)" } else { "corrections" };
    let (rows, pending) = (count(summary.rows), count(summary.pending));
    [promise(summary.violations == 0), serves.into(), change, rows.into(), pending.into()]
}

fn tuner_cells(summary: &tuner::Summary) -> [Cell; 5] {
    let verdict = match summary.verdict {
        Verdict::Better => Cell::new("proven better").tone(Tone::Good),
        Verdict::Unproven => Cell::new("unproven"),
        Verdict::Worse => Cell::new("worse than the default"),
    };
    let (rounds, trials) = (count(summary.rounds), count(summary.trials));
    [promise(summary.held()), verdict, figure(summary.budget).into(), rounds.into(), trials.into()]
}

pub async fn model(State(app): App, PathName(name): PathName) -> ApiResult<Html<String>> {
    let review = app.registry.models.get(&name)?.read(ModelFile::review).await?;
    catch_panic(|| {
        live(forecast::page(&review, &format!("Model {name}")).section(links("models", &name)))
    })
}

pub async fn tuner(State(app): App, PathName(name): PathName) -> ApiResult<Html<String>> {
    app.registry.tuners.get(&name)?.read(|tuner| {
        let page = noworse_report::tuner::page(tuner, &format!("Tuner {name}"));
        live(page.section(links("tuners", &name)))
    })
}

fn links(path: &str, name: &str) -> Section {
    Section::new("").links([
        Link::new("All models and tuners", "/"),
        Link::new("Summary as JSON", format_args!("/v1/{path}/{name}")),
        Link::new("Download", format_args!("/v1/{path}/{name}/file")),
    ])
}

fn live(page: Page) -> Html<String> {
    Html(page.refresh(REFRESH_SECONDS).html())
}
