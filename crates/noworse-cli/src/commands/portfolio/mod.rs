//! `noworse portfolio`.

mod flags;

use std::path::Path;

use noworse::portfolio::Portfolio;
use noworse_io::formats::TableReader;
use noworse_io::prices::{self, Ledger};
use noworse_io::store;
use noworse_report::portfolio::{page, text};

use crate::console::{Console, Outcome, Result};
use crate::job::{Report, check_outputs, lock, short_name};
pub use flags::Args;

pub fn run(args: Args, console: &Console) -> Result {
    let model = args.model.as_deref();
    let inputs: Vec<&Path> = [&*args.file].into_iter().chain(args.weights.as_deref()).collect();
    check_outputs(&inputs, &[&args.ledger, &args.model, &args.report].map(Option::as_ref))?;
    let _lock = model.map(|path| lock(path, console)).transpose()?;
    let saved: Option<Portfolio> = model.map(store::load_if_exists).transpose()?.flatten();
    if let Some(path) = model.filter(|_| saved.is_none()) {
        console.note(format_args!("Starting a new run in {}.", path.display()));
    }

    let reading = args.reading()?;
    let open = |path: &Path| TableReader::open(path, &reading, &[]);
    let (table, weights) = (open(&args.file)?, args.weights.as_deref().map(open).transpose()?);
    let backtest =
        prices::backtest(table, weights, &args.layout(), &args.options(), saved.as_ref())?;
    backtest.notes().iter().for_each(|note| console.note(note));
    if backtest.periods() == 0 && model.is_none() {
        return Err(format!(
            "{}: a backtest needs two rows of prices or more",
            args.file.display()
        )
        .into());
    }

    let report = Report::new(args.report.as_ref())?;
    let ledger =
        args.ledger.as_deref().map(|path| Ledger::create(path, backtest.start(), model.is_some()));
    let mut ledger = ledger.transpose()?;
    ledger.iter().filter_map(Ledger::note).for_each(|note| console.note(note));
    let (portfolio, summary) =
        backtest.run_with(|entry| ledger.as_mut().map_or(Ok(()), |ledger| ledger.write(entry)))?;

    // The model comes last: if anything before it fails, running again redoes the whole job.
    ledger.map(Ledger::commit).transpose()?;
    let name = short_name(&args.file);
    report.write(|| page(&name, &portfolio, &summary, &backtest.at_other_fees()), console)?;
    model.map(|path| store::save(&portfolio, path)).transpose()?;
    console.result(&summary, text(&summary))?;
    Ok(Outcome::of(summary.violations == 0))
}
