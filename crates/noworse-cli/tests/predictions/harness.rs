//! Runs the command in a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use noworse_io::formats::spell_time;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

pub const ROLES: &str = "--target y --baseline b";

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// One column of a CSV file.
    pub fn column(&self, name: &str, column: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        let at = reader.headers().unwrap().iter().position(|header| header == column).unwrap();
        reader.records().map(|record| record.unwrap()[at].to_owned()).collect()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_noworse"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The JSON of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        let output = self.run(&format!("{arguments} --json"));
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The predictions of a replay that must succeed.
    #[track_caller]
    pub fn predictions(&self, arguments: &str) -> Vec<String> {
        self.json(&format!("replay {arguments} --predictions out.csv"));
        self.column("out.csv", "prediction")
    }

    /// Checks that a command ends with status 2 and says all of `parts`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, parts: &[&str]) {
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{arguments}: {message}");
        parts
            .iter()
            .for_each(|part| assert!(message.contains(part), "{part:?} is not in: {message}"));
    }
}

/// One hour of a stream whose baseline misses a slope and a shop's effect.
#[derive(Debug, Clone)]
pub struct Hour {
    pub time: String,
    pub y: f64,
    pub b: f64,
    pub x: f64,
    pub shop: &'static str,
}

pub fn hours(count: usize) -> Vec<Hour> {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let hour = |index: usize| {
        let (x, shop) =
            (f64::from(random.random_range(-400..400)) / 100.0, random.random_range(0..3));
        let b = f64::from(random.random_range(10_000..20_000)) / 8.0;
        let y = ((b + 9.0 * x + 20.0 * shop as f64 + random.random_range(-5.0..5.0)) * 100.0)
            .round()
            / 100.0;
        Hour {
            time: spell_time((473_352 + index as i64) * 3_600_000_000, true),
            y,
            b,
            x,
            shop: ["ash", "elm", "oak"][shop],
        }
    };
    (0..count).map(hour).collect()
}

/// A table with `header`, and a line for each row.
pub fn table<T>(header: &str, rows: &[T], line: impl Fn(&T) -> String) -> String {
    rows.iter().fold(format!("{header}\n"), |text, row| text + &line(row) + "\n")
}

pub fn csv(hours: &[Hour]) -> String {
    table("time,y,b,x,shop", hours, |Hour { time, y, b, x, shop }| {
        format!("{time},{y},{b},{x},{shop}")
    })
}
