//! Tables that hold opens, highs, lows and volumes beside the closes.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Folder;

const ROWS: usize = 80;
const ENGLISH: [&str; 6] = ["Open", "High", "Low", "Close", "Adj Close", "Volume"];
const FINNISH: [&str; 6] = ["Avaus", "Ylin", "Alin", "Päätös", "Oikaistu", "Vaihto"];
const CLOSE: usize = 3;
const ADJUSTED: usize = 4;

/// Two assets' quotes by row, in the order of [`ENGLISH`]. Each pays a dividend halfway, and one
/// after the last row.
fn quotes() -> [Vec<[f64; 6]>; 2] {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    [40.0, 170.0].map(|mut close: f64| {
        let row = |row| {
            let open = close * random.random_range(0.996..1.004);
            close = open * random.random_range(0.975..1.025);
            let high = open.max(close) * random.random_range(1.0..1.01);
            let low = open.min(close) * random.random_range(0.99..1.0);
            let adjusted = if row < ROWS / 2 { 0.93 * close } else { 0.94 * close };
            [open, high, low, close, adjusted, random.random_range(2e5..2e6_f64).round()]
        };
        (0..ROWS).map(row).collect()
    })
}

/// A table of `columns`, each an asset and a field, under `header`.
fn table(header: &str, columns: &[(usize, usize)]) -> String {
    let quotes = quotes();
    let row = |row: usize| {
        let cells = columns.iter().map(|&(asset, field)| format!(",{}", quotes[asset][row][field]));
        format!("2023-{:02}-{:02}{}\n", 1 + row / 20, 1 + row % 20, cells.collect::<String>())
    };
    format!("{header}\n{}", (0..ROWS).map(row).collect::<String>())
}

fn wealth(table: &str, flags: &str) -> f64 {
    let summary = Folder::with(&[("p.csv", table)]).json(format!("p.csv {flags}").trim());
    summary["wealth"].as_f64().unwrap()
}

/// The wealth from one field of the first `assets` assets.
fn clean_wealth(assets: usize, field: usize) -> f64 {
    let columns = [(0, field), (1, field)];
    wealth(&table(["Date,LOW", "Date,LOW,OPEN"][assets - 1], &columns[..assets]), "")
}

/// One asset's `fields`.
fn single(names: [&str; 6], fields: &[usize]) -> String {
    let header: String = fields.iter().map(|&field| format!(",{}", names[field])).collect();
    table(&format!("Date{header}"), &fields.iter().map(|&field| (0, field)).collect::<Vec<_>>())
}

/// Both assets' quotes, under each kind of header.
fn layouts(names: [&str; 6]) -> Vec<String> {
    let columns: Vec<_> = (0..6).flat_map(|field| [(0, field), (1, field)]).collect();
    let row = |name: &dyn Fn(&str, &str) -> String| -> String {
        let cell = |&(asset, field): &(usize, usize)| name(["LOW", "7203"][asset], names[field]);
        columns.iter().map(|column| format!(",{}", cell(column))).collect()
    };
    let (fields, tickers) = (row(&|_, field| field.into()), row(&|ticker, _| ticker.into()));
    let headers = [
        format!("Price{fields}\nTicker{tickers}\nDate{}", ",".repeat(12)),
        format!("Ticker{tickers}\nPrice{fields}\nDate{}", ",".repeat(12)),
        format!("{fields}\n{tickers}"),
        format!("Date{}", row(&|ticker, field| format!("{ticker}.{field}"))),
        format!("Date{}", row(&|ticker, field| format!("{field}_{ticker}"))),
        format!("Date{}", row(&|ticker, field| format!("\"('{field}', '{ticker}')\""))),
    ];
    headers.iter().map(|header| table(header, &columns)).collect()
}

/// The flag that a table's refusal advises.
fn advice(table: &str) -> String {
    let message = Folder::with(&[("p.csv", table)]).refusal("p.csv");
    assert!(message.contains("not every column is an asset"), "{message}");
    let advice = &message[message.find("--").unwrap()..];
    advice[..advice.find(" (or").unwrap()].to_owned()
}

#[test]
fn adjusted_closes_are_taken_or_else_closes() {
    assert_eq!(wealth(&single(ENGLISH, &[0, 1, 2, 3, 4, 5]), ""), clean_wealth(1, ADJUSTED));
    assert_eq!(wealth(&single(ENGLISH, &[3, 5]).to_lowercase(), ""), clean_wealth(1, CLOSE));
    for layout in layouts(ENGLISH) {
        let summary = Folder::with(&[("p.csv", &layout)]).json("p.csv");
        let assets: Vec<_> = summary["next_weights"].as_object().unwrap().keys().collect();
        assert_eq!(assets, ["LOW", "7203"], "{layout:.300}");
        assert_eq!(summary["wealth"], clean_wealth(2, ADJUSTED));
    }
}

#[test]
fn in_another_language_the_values_give_advice_that_leads_to_the_same_run() {
    let singles: [(&[usize], usize); 5] = [
        (&[0, 1, 2, 3, 4, 5], ADJUSTED),
        (&[3, 0, 1, 2, 5], CLOSE),
        (&[0, 3, 1, 2], CLOSE),
        (&[1, 2, 3], CLOSE),
        (&[3, 5], CLOSE),
    ];
    for (fields, taken) in singles {
        let table = single(FINNISH, fields);
        assert_eq!(wealth(&table, &advice(&table)), clean_wealth(1, taken), "{fields:?}");
    }
    for layout in layouts(FINNISH) {
        assert_eq!(wealth(&layout, &advice(&layout)), clean_wealth(2, ADJUSTED), "{layout:.300}");
    }
}

#[test]
fn a_saved_run_remembers_its_price_columns() {
    let table = single(FINNISH, &[0, 1, 2, 3, 4, 5]);
    let lines: Vec<_> = table.split_inclusive('\n').collect();
    let (history, today) = (lines[..ROWS].concat(), [lines[0], lines[ROWS]].concat());
    let folder = Folder::with(&[("history", &history), ("today", &today)]);
    folder.json("history --price Oikaistu --model m");
    assert_eq!(folder.json("today --model m")["wealth"], clean_wealth(1, ADJUSTED));
}

#[test]
fn assets_that_move_together_are_no_bar() {
    let mut random = ChaCha8Rng::seed_from_u64(8);
    for (assets, rows) in [(3, 100), (4, 15), (4, 100), (30, 15), (30, 100)] {
        let header: Vec<_> = (0..assets).map(|asset| format!("s{asset}")).collect();
        let (mut text, mut prices) = (header.join(","), vec![100.0; assets]);
        for _ in 0..rows {
            let cells: Vec<_> = prices.iter().map(f64::to_string).collect();
            text += &format!("\n{}", cells.join(","));
            let market = random.random_range(0.98..1.02);
            prices
                .iter_mut()
                .for_each(|price| *price *= market * random.random_range(0.995..1.005));
        }
        assert_eq!(
            Folder::with(&[("p.csv", &text)]).json("p.csv --strategy crp")["assets"],
            assets
        );
    }
}
