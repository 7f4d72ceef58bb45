//! Where the bytes of a predictions file go.

use std::io::{self, Write};
use std::path::PathBuf;

use flate2::write::GzEncoder;

use crate::store::Output;
use crate::{Error, Result};

/// Where predictions are wanted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Destination {
    /// A file, whose ending gives the format and compression.
    File(PathBuf),
    /// Standard output, as CSV.
    Stdout,
    /// The caller, as JSON Lines.
    Memory,
}

impl From<PathBuf> for Destination {
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == "-" { Self::Stdout } else { Self::File(path) }
    }
}

impl Destination {
    /// Whether it is standard output, by any name.
    pub fn is_stdout(&self) -> bool {
        match self {
            Self::File(path) => crate::files::descriptor(path) == Some(1),
            other => *other == Self::Stdout,
        }
    }

    /// Whether what is written there goes out at once, and cannot be taken back.
    pub(crate) fn is_direct(&self) -> bool {
        match self {
            Self::File(path) => {
                crate::files::descriptor(path).is_some() || path.exists() && !path.is_file()
            }
            other => *other == Self::Stdout,
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Stdout => "standard output".to_owned(),
            Self::Memory => "predictions.jsonl".to_owned(),
        }
    }
}

pub(super) enum Target {
    File(Output),
    Stdout,
    /// Bytes that wait for the commit, and where they then go.
    Held(Vec<u8>, Option<Box<Target>>),
}

impl Target {
    pub fn open(destination: &Destination, deferred: bool) -> Result<Self> {
        let (target, is_direct) = match destination {
            Destination::File(path) => {
                let output = Output::create(path)?;
                let is_direct = output.is_direct();
                (Self::File(output), is_direct)
            }
            Destination::Stdout => (Self::Stdout, true),
            Destination::Memory => return Ok(Self::Held(Vec::new(), None)),
        };
        Ok(if deferred && is_direct {
            Self::Held(Vec::new(), Some(Box::new(target)))
        } else {
            target
        })
    }

    pub fn commit(self, name: &str) -> Result<Vec<u8>> {
        match self {
            Self::File(output) => output.commit()?,
            Self::Stdout => io::stdout().flush().map_err(Error::io(name))?,
            Self::Held(bytes, None) => return Ok(bytes),
            Self::Held(bytes, Some(mut target)) => {
                target.write_all(&bytes).map_err(Error::io(name))?;
                target.commit(name)?;
            }
        }
        Ok(Vec::new())
    }
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::File(output) => output.write(bytes),
            Self::Stdout => io::stdout().write(bytes),
            Self::Held(held, _) => held.write(bytes),
        }
    }

    /// The commit flushes.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A target behind its compression.
pub(super) enum Packed {
    Plain(Target),
    Gzip(Box<GzEncoder<Target>>),
    Zstd(zstd::Encoder<'static, Target>),
}

impl Packed {
    pub fn knows(ending: &str) -> bool {
        matches!(ending, "gz" | "zst")
    }

    pub fn new(target: Target, ending: &str) -> io::Result<Self> {
        Ok(match ending {
            "gz" => Self::Gzip(Box::new(GzEncoder::new(target, flate2::Compression::new(2)))),
            "zst" => Self::Zstd(zstd::Encoder::new(target, 1)?),
            _ => Self::Plain(target),
        })
    }

    pub fn finish(self) -> io::Result<Target> {
        match self {
            Self::Plain(target) => Ok(target),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

impl Write for Packed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(target) => target.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
            Self::Zstd(encoder) => encoder.write(bytes),
        }
    }

    /// [`finish`](Self::finish) flushes.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
