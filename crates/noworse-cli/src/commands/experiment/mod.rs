//! `noworse experiment`.

mod portfolio;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use indicatif::ProgressBar;
use noworse_experiments::{Constants, Corpus, Settings, synthetic};

use crate::console::{Console, Outcome, Result};
use crate::job::{Report, check_outputs};

/// Run an experiment of the two papers behind noworse, and redraw its figures
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  noworse experiment synthetic --report synthetic.html
  noworse experiment spambase --data spambase.csv --constants valid --json")]
pub struct Args {
    /// Which one
    #[arg(ignore_case = true)]
    name: Name,
    /// The experiment's data file, or a folder that holds it
    #[arg(long, value_name = "PATH", default_value = ".")]
    data: PathBuf,
    /// Runs of each algorithm [default: 30, or 5 for imdb]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seeds: Option<u32>,
    /// Rounds in a run [default: 10000, or 100000 for spambase and 500000 for imdb]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    rounds: Option<usize>,
    /// The bounds that the conservative paper's algorithms are given
    #[arg(long, default_value = "authors", ignore_case = true, value_parser = constants())]
    constants: Constants,
    /// Write the figures to this HTML file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Name {
    /// Linear regression on drawn data (the conservative paper's Figures 2, 3 and 6)
    Synthetic,
    /// Logistic regression on e-mails (its Figure 5)
    Spambase,
    /// Logistic regression on film reviews (its Figure 4)
    Imdb,
    /// OGD and its wrappers on daily prices (its Figure 7); only --data and --report apply
    Portfolio,
    /// The bandit paper's regret, by the comparator's norm and by the horizon
    Bandits,
}

fn constants() -> impl TypedValueParser<Value = Constants> {
    let choices = [
        (Constants::Authors, "Those in its authors' code, which drew its figures"),
        (Constants::Printed, "Those in its text"),
        (Constants::Valid, "True bounds"),
    ];
    PossibleValuesParser::new(choices.map(|(set, help)| PossibleValue::new(set.name()).help(help)))
        .try_map(|name| name.parse::<Constants>())
}

pub fn run(args: Args, console: &Console) -> Result {
    let settings = Settings { seeds: args.seeds, rounds: args.rounds, constants: args.constants };
    let corpus = match args.name {
        Name::Portfolio => {
            let given = [
                ("--seeds", args.seeds.is_some()),
                ("--rounds", args.rounds.is_some()),
                ("--constants", !matches!(args.constants, Constants::Authors)),
            ];
            for (flag, _) in given.into_iter().filter(|&(_, is_given)| is_given) {
                console.note(format_args!("{flag} is ignored: this experiment runs once on all of each table, and takes its bounds from there."));
            }
            return portfolio::run(&args.data, args.report.as_ref(), console);
        }
        Name::Spambase => Some(Corpus::Spambase),
        Name::Imdb => Some(Corpus::Imdb),
        Name::Synthetic | Name::Bandits => None,
    };
    let data = corpus.map(|corpus| corpus.find(&args.data)).transpose()?;
    check_outputs(data.as_deref().as_slice(), &[args.report.as_ref()])?;
    let report = Report::new(args.report.as_ref())?;

    let (page, held) = if let Name::Bandits = args.name {
        let bandits = with_spinner(|| noworse_experiments::bandits(&settings))?;
        console.result(&bandits, bandits.text())?;
        (bandits.page(), true)
    } else {
        let race = with_spinner(|| match corpus.zip(data) {
            Some((corpus, data)) => noworse_experiments::classification(corpus, &data, &settings),
            None => synthetic::run(&settings),
        })?;
        console.result(&race, race.text())?;
        (race.page(), race.held())
    };
    report.write(|| page, console)?;
    Ok(Outcome::of(held))
}

/// Shows a spinner while `job` runs, if standard error is a terminal.
fn with_spinner<T>(job: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message("Running the experiment");
    spinner.enable_steady_tick(Duration::from_millis(200));
    let result = job();
    spinner.finish_and_clear();
    result
}
