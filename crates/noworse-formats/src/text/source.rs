//! Opens a file or standard input, whatever its compression and byte-order mark.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Place, Result};

pub(crate) type Stream = Box<dyn Read + Send>;

/// Counts the bytes read from files, before any decompression, for a progress bar.
#[derive(Debug, Clone, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    /// The bytes so far.
    pub fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, bytes: u64) {
        self.0.fetch_add(bytes, Ordering::Relaxed);
    }
}

struct Counted<R>(R, Progress);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1.add(bytes as u64))
    }
}

pub(crate) enum Opened {
    Text(Stream),
    Parquet(File),
}

/// Opens `path`, where `-` is standard input.
pub(crate) fn open(path: &Path, progress: &Progress) -> Result<(Opened, Place)> {
    let piped = path == Path::new("-");
    let place = if piped { Place::file("standard input") } else { Place::file(path.display()) };
    let failed = || Error::io(&place.file);
    let raw: Stream =
        if piped { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(failed())?) };
    let (magic, raw) = peek(Box::new(Counted(raw, progress.clone()))).map_err(failed())?;
    let (inner, mut decompressed) = match magic.as_slice() {
        [0x1f, 0x8b, ..] => peek(Box::new(flate2::bufread::MultiGzDecoder::new(
            BufReader::with_capacity(1 << 16, raw),
        ))),
        [0x28, 0xb5, 0x2f, 0xfd] => {
            zstd::Decoder::new(raw).and_then(|decoder| peek(Box::new(decoder)))
        }
        b"PAR1" if path.is_file() => {
            return Ok((Opened::Parquet(File::open(path).map_err(failed())?), place));
        }
        _ => Ok((magic, raw)),
    }
    .map_err(failed())?;
    let foreign = match inner.as_slice() {
        b"PAR1" => {
            // Parquet is read from its end, which a pipe cannot do.
            let mut copy = tempfile::tempfile().map_err(failed())?;
            io::copy(&mut decompressed, &mut copy).and_then(|_| copy.rewind()).map_err(failed())?;
            return Ok((Opened::Parquet(copy), place));
        }
        b"PK\x03\x04" => "a zip archive or an Excel workbook; unpack it or save it as CSV",
        b"\xd0\xcf\x11\xe0" => "an Excel workbook; save it as CSV",
        b"\xfd7zX" | [b'B', b'Z', b'h', b'1'..=b'9'] => {
            "compressed with xz or bzip2; use gzip or zstd, or pipe it in"
        }
        _ => {
            let text = DecodeReaderBytesBuilder::new()
                .utf8_passthru(true)
                .strip_bom(true)
                .build(decompressed);
            return Ok((Opened::Text(Box::new(text)), place));
        }
    };
    Err(place.error(format_args!("this file is {foreign}")))
}

/// The first four bytes, and the whole stream.
fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut magic = Vec::new();
    stream.by_ref().take(4).read_to_end(&mut magic)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(stream))))
}

/// A hash of all that is left in `stream`.
pub(crate) fn fingerprint(mut stream: impl Read) -> io::Result<u128> {
    let (mut hash, mut buffer) = (Xxh3::new(), vec![0; 1 << 16]);
    loop {
        match stream.read(&mut buffer)? {
            0 => return Ok(hash.digest128()),
            length => hash.update(&buffer[..length]),
        }
    }
}
