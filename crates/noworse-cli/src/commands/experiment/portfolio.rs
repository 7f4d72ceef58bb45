//! `noworse experiment portfolio`.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use noworse::portfolio::Options;
use noworse::portfolio::paper::{self, Trial};
use noworse_io::Error;
use noworse_io::formats::{ReadOptions, TableReader};
use noworse_io::prices::{self, Layout};
use noworse_report::portfolio::paper::{held, page, text};

use crate::console::{Console, Outcome, Result};
use crate::job::{Report, check_outputs, short_name};

/// Runs on the file `data`, or on each table of prices in that folder.
pub fn run(data: &Path, report: Option<&PathBuf>, console: &Console) -> Result {
    let paths = markets(data)?;
    check_outputs(&paths.iter().map(PathBuf::as_path).collect::<Vec<_>>(), &[report])?;
    let report = Report::new(report)?;
    let trials = paths.iter().map(|path| Ok((short_name(path), trial(path, console)?)));
    let trials = trials.collect::<Result<Vec<_>>>()?;
    report.write(|| page(&trials), console)?;
    let markets: IndexMap<_, _> = trials.iter().map(|(name, trial)| (name, trial)).collect();
    let json =
        serde_json::json!({"experiment": "portfolio", "floor": paper::FLOOR, "markets": markets});
    console.result(&json, text(&trials))?;
    Ok(Outcome::of(held(&trials)))
}

fn markets(data: &Path) -> Result<Vec<PathBuf>> {
    let Some(folder) = [data.join("portfolio"), data.into()].into_iter().find(|path| path.is_dir())
    else {
        return Ok(vec![data.into()]);
    };
    let entries = fs::read_dir(&folder).map_err(Error::io(folder.display()))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| ["prices", "relatives"].iter().any(|word| short_name(path).contains(word)));
    paths.sort();
    if paths.is_empty() {
        let folder = folder.display();
        let fix = "give --data a table of prices, or a folder of them";
        return Err(
            format!("no file in {folder} has prices or relatives in its name; {fix}").into()
        );
    }
    Ok(paths)
}

fn trial(path: &Path, console: &Console) -> Result<Trial> {
    let options =
        Options { relatives: Some(short_name(path).contains("relatives")), ..Options::default() };
    let sheet = TableReader::open(path, &ReadOptions::default(), &[])?;
    let backtest = prices::backtest(sheet, None, &Layout::default(), &options, None)?;
    backtest
        .notes()
        .iter()
        .for_each(|note| console.note(format_args!("{}: {note}", short_name(path))));
    let relatives: Vec<_> = backtest.relatives().collect();
    Ok(paper::trial(&relatives).map_err(|error| format!("{}: {error}", path.display()))?)
}
