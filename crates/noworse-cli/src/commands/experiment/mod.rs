//! `noworse experiment`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use noworse_experiments::{Constants, Corpus, Settings, synthetic};
use noworse_io::store::{Output, same_file};
use noworse_report::Page;

use crate::console::{Console, Outcome, Result};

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
        Name::Spambase => Some(Corpus::Spambase),
        Name::Imdb => Some(Corpus::Imdb),
        Name::Synthetic | Name::Bandits => None,
    };
    let data = corpus.map(|corpus| corpus.find(&args.data)).transpose()?;
    let report =
        args.report.as_deref().map(|path| Report::open(path, data.as_deref())).transpose()?;

    let race = match (args.name, corpus.zip(data)) {
        (Name::Bandits, _) => {
            let bandits = noworse_experiments::bandits(&settings)?;
            console.result(&bandits, bandits.text())?;
            report.map_or(Ok(()), |report| report.write(&bandits.page()))?;
            return Ok(Outcome::Held);
        }
        (_, Some((corpus, data))) => noworse_experiments::classification(corpus, &data, &settings)?,
        (_, None) => synthetic::run(&settings)?,
    };
    console.result(&race, race.text())?;
    report.map_or(Ok(()), |report| report.write(&race.page()))?;
    Ok(Outcome::of(race.held()))
}

/// The report's file. It is opened before the experiment, so that a bad path wastes no time.
struct Report<'a> {
    path: &'a Path,
    output: Output,
}

impl<'a> Report<'a> {
    fn open(path: &'a Path, data: Option<&Path>) -> Result<Self> {
        if data.is_some_and(|data| same_file(data, path)) {
            return Err(format!("--report would overwrite the data, {}", path.display()).into());
        }
        Ok(Self { path, output: Output::create(path)? })
    }

    fn write(mut self, page: &Page) -> Result<()> {
        let written = self.output.write_all(page.html().as_bytes());
        written.map_err(noworse_io::Error::io(self.path.display()))?;
        Ok(self.output.commit()?)
    }
}
