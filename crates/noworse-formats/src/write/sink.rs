//! Where the bytes of a written table go.

use std::io::{self, Write};
use std::path::PathBuf;

use flate2::write::GzEncoder;

use crate::files::Output;
use crate::{Error, Result};

/// Where a table is written to.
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
    pub fn is_direct(&self) -> bool {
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

pub(super) enum ByteSink {
    File(Output),
    Stdout,
    /// Bytes that are held in memory until the commit. They then go to the other sink, or without
    /// one to the caller.
    Held(Vec<u8>, Option<Box<ByteSink>>),
}

impl ByteSink {
    pub fn open(destination: &Destination, deferred: bool) -> Result<Self> {
        let (sink, is_direct) = match destination {
            Destination::File(path) => {
                let output = Output::create(path)?;
                let is_direct = output.is_direct();
                (Self::File(output), is_direct)
            }
            Destination::Stdout => (Self::Stdout, true),
            Destination::Memory => return Ok(Self::Held(Vec::new(), None)),
        };
        Ok(if deferred && is_direct { Self::Held(Vec::new(), Some(Box::new(sink))) } else { sink })
    }

    pub fn commit(self, name: &str) -> Result<Vec<u8>> {
        match self {
            Self::File(output) => output.commit()?,
            Self::Stdout => io::stdout().flush().map_err(Error::io(name))?,
            Self::Held(bytes, None) => return Ok(bytes),
            Self::Held(bytes, Some(mut sink)) => {
                sink.write_all(&bytes).map_err(Error::io(name))?;
                sink.commit(name)?;
            }
        }
        Ok(Vec::new())
    }
}

impl Write for ByteSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::File(output) => output.write(bytes),
            Self::Stdout => io::stdout().write(bytes),
            Self::Held(held, _) => held.write(bytes),
        }
    }

    /// Does nothing, because `commit` flushes.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Compresses bytes on their way to a sink.
pub(super) enum Compressor {
    Uncompressed(ByteSink),
    Gzip(Box<GzEncoder<ByteSink>>),
    Zstd(zstd::Encoder<'static, ByteSink>),
}

impl Compressor {
    pub fn knows(ending: &str) -> bool {
        matches!(ending, "gz" | "zst")
    }

    pub fn new(sink: ByteSink, ending: &str) -> io::Result<Self> {
        Ok(match ending {
            "gz" => Self::Gzip(Box::new(GzEncoder::new(sink, flate2::Compression::new(2)))),
            "zst" => Self::Zstd(zstd::Encoder::new(sink, 1)?),
            _ => Self::Uncompressed(sink),
        })
    }

    pub fn finish(self) -> io::Result<ByteSink> {
        match self {
            Self::Uncompressed(sink) => Ok(sink),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

impl Write for Compressor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Uncompressed(sink) => sink.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
            Self::Zstd(encoder) => encoder.write(bytes),
        }
    }

    /// Does nothing, because [`finish`](Self::finish) flushes.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
