//! What the commands share: the progress bar, the model's lock, and their outputs.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use noworse::{Message, Spelling};
use noworse_io::store::{self, Lock, Output};
use noworse_io::{ModelFile, ModelPath, Savings, Watcher};
use noworse_report::{Page, number};

use crate::console::{Console, Result, despite_closed_pipe};

/// A job that ends sooner shows no bar.
const QUIET: Duration = Duration::from_millis(200);

/// Shows a job's notes, and on a terminal its progress.
pub struct Progress<'a> {
    console: &'a Console,
    start: Instant,
    /// The size of the inputs, if all are files.
    bytes: Option<u64>,
    bar: Option<ProgressBar>,
}

impl<'a> Progress<'a> {
    pub fn new(console: &'a Console, inputs: &[PathBuf]) -> Self {
        let size = |path: &PathBuf| {
            path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())
        };
        let bytes = inputs.iter().map(size).sum::<Option<u64>>().filter(|&bytes| bytes > 0);
        Self { console, start: Instant::now(), bytes, bar: None }
    }

    fn new_bar(bytes: Option<u64>) -> ProgressBar {
        let (bar, template) = match bytes {
            Some(bytes) => (ProgressBar::new(bytes), "{wide_bar} {percent:>3}%  {msg}  {eta} left"),
            None => (ProgressBar::no_length(), "{spinner} {msg}"),
        };
        bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
    }
}

impl Watcher for Progress<'_> {
    fn note(&mut self, message: Message) {
        let text = message.spelled(Spelling::Flags);
        match &self.bar {
            Some(bar) => bar.suspend(|| self.console.note(text)),
            None => self.console.note(text),
        }
    }

    fn proceed(&mut self, rows: u64, bytes: u64) -> bool {
        if self.start.elapsed() > QUIET {
            let bar = self.bar.get_or_insert_with(|| Self::new_bar(self.bytes));
            if !bar.is_hidden() {
                bar.set_position(bytes);
                bar.set_message(number::plural(rows, "row"));
            }
        }
        true
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn note_wait(path: &Path, console: &Console) {
    console.note(format_args!("Waiting for another job on {}.", path.display()));
}

/// Takes a saved file's lock, and says so if it must wait.
pub fn lock(path: &Path, console: &Console) -> Result<Lock> {
    Ok(Lock::acquire(path, || note_wait(path, console))?)
}

/// Takes the model's lock, and loads it if it exists.
pub fn open_model(
    path: &Path,
    savings: Savings,
    console: &Console,
) -> Result<(ModelPath, Option<ModelFile>)> {
    let locked = ModelPath::lock(path, || note_wait(path, console))?;
    let saved = locked.load(savings, &mut Progress::new(console, &[]))?;
    Ok((locked, saved))
}

/// Says that a job has made a model, since a mistyped name would otherwise go unnoticed.
pub fn announce_model(path: &Path, console: &Console) {
    console.note(format_args!(
        "Made a new model, {}, as there was none of that name.",
        path.display()
    ));
}

/// Refuses outputs that would replace an input or each other.
pub fn check_outputs(inputs: &[&Path], outputs: &[Option<&PathBuf>]) -> Result<()> {
    let outputs: Vec<&Path> = outputs.iter().flatten().map(|path| path.as_path()).collect();
    Ok(store::check_outputs(inputs, &outputs)?)
}

/// A report that is opened before the job, so that a bad path is refused at once.
pub struct Report(Option<(Output, PathBuf)>);

impl Report {
    pub fn new(path: Option<&PathBuf>) -> Result<Self> {
        Ok(Self(
            path.map(|path| Output::create(path).map(|output| (output, path.clone())))
                .transpose()?,
        ))
    }

    /// Draws and writes `page`, if a report is wanted.
    pub fn write(self, page: impl FnOnce() -> Page, console: &Console) -> Result<()> {
        let Some((mut output, path)) = self.0 else { return Ok(()) };
        let written = std::io::Write::write_all(&mut output, page().html().as_bytes());
        let written = written.map_err(noworse_io::Error::io(path.display()));
        despite_closed_pipe(written.and_then(|()| output.commit()))?;
        console.note(format_args!("Wrote the report to {}.", path.display()));
        Ok(())
    }
}

/// A file's name without its folder, for a title that will be sent on.
pub fn short_name(path: &Path) -> String {
    if path.as_os_str() == "-" {
        "standard input".to_owned()
    } else {
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}
