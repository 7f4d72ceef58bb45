//! Saved state: one versioned, checksummed format for models, portfolios and tuners.
//!
//! A file is `noworse\0`, a four-byte kind, a version, the state as CBOR, and the CRC-32 of all
//! before it. The version and the checksum are little-endian `u32`s.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::{Error, Result};

const MAGIC: &[u8; 8] = b"noworse\0";
const HEADER: usize = 16;

/// State that can be saved.
pub trait Saved: Serialize + DeserializeOwned {
    /// Tells this kind of file from the others.
    const KIND: [u8; 4];
    /// The kind's name in messages, such as `model`.
    const NAME: &'static str;
    /// The format version that this release writes.
    const VERSION: u32;

    /// Refuses decoded state that the engine could not have written.
    fn check(&self) -> noworse::Result<()>;
}

/// The bytes of a saved file.
pub fn to_bytes<T: Saved>(state: &T) -> Vec<u8> {
    let mut bytes = [MAGIC.as_slice(), &T::KIND, &T::VERSION.to_le_bytes()].concat();
    ciborium::into_writer(state, &mut bytes).expect("state serialises into memory");
    let checksum = crc32fast::hash(&bytes);
    bytes.extend(checksum.to_le_bytes());
    bytes
}

/// Decodes the bytes of a saved file; `file` names it in errors.
pub fn from_bytes<T: Saved>(bytes: &[u8], file: &str) -> Result<T> {
    let refuse = |message: String| Error::Saved { file: file.to_owned(), message };
    let damaged = |why: &dyn std::fmt::Display| {
        refuse(format!("this {} file is damaged ({why}); restore it from a backup", T::NAME))
    };
    if !bytes.starts_with(MAGIC) {
        return Err(refuse(format!("this is not a noworse {} file", T::NAME)));
    }
    let Some((body, checksum)) = bytes.split_last_chunk().filter(|(b, _)| b.len() >= HEADER) else {
        return Err(damaged(&"it is cut short"));
    };
    let version = u32::from_le_bytes([body[12], body[13], body[14], body[15]]);
    if body[8..12] == T::KIND && version > T::VERSION {
        return Err(refuse(format!(
            "this {} file has format version {version}, newer than the {} that this release \
             reads; upgrade noworse",
            T::NAME,
            T::VERSION
        )));
    }
    if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
        return Err(damaged(&"its checksum does not match"));
    }
    if body[8..12] != T::KIND {
        return Err(refuse(format!("this noworse file does not hold a {}", T::NAME)));
    }
    let state: T = ciborium::from_reader(&body[HEADER..]).map_err(|error| damaged(&error))?;
    state.check().map_err(|error| damaged(&error))?;
    Ok(state)
}

/// Reads a saved file.
pub fn load<T: Saved>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).map_err(Error::io(path.display()))?;
    from_bytes(&bytes, &path.display().to_string())
}

/// Reads a saved file, or gives `None` if there is none.
pub fn load_if_exists<T: Saved>(path: &Path) -> Result<Option<T>> {
    match load(path) {
        Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Replaces the file at `path` atomically and durably.
pub fn save<T: Saved>(state: &T, path: &Path) -> Result<()> {
    write(path, &to_bytes(state))
}

/// Replaces the file at `path` with `bytes`, atomically and durably.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut output = Output::create(path)?;
    output.write_all(bytes).map_err(Error::io(path.display()))?;
    output.commit()
}

/// A file that takes its place only when complete. Dropped early, it leaves the old one as it was.
///
/// A path that is no regular file, such as a pipe, is written directly.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    writer: BufWriter<File>,
    draft: Option<tempfile::TempPath>,
}

impl Output {
    /// Starts a file that will replace `path`.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(resolve(path)).map_err(Error::io(path.display()))
    }

    fn open(path: PathBuf) -> io::Result<Self> {
        let old = fs::metadata(&path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self { writer: BufWriter::new(File::create(&path)?), path, draft: None });
        }
        let draft: NamedTempFile = tempfile::Builder::new()
            .prefix(".noworse-draft-")
            .make_in(folder(&path), |path| File::create_new(path))?;
        let (file, draft) = draft.into_parts();
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { path, writer: BufWriter::new(file), draft: Some(draft) })
    }

    /// Syncs the file, moves it into place and syncs its folder.
    pub fn commit(self) -> Result<()> {
        let name = self.path.display().to_string();
        self.finish().map_err(Error::io(name))
    }

    fn finish(mut self) -> io::Result<()> {
        self.writer.flush()?;
        if let Some(draft) = self.draft {
            self.writer.get_ref().sync_all()?;
            draft.persist(&self.path)?;
            #[cfg(unix)]
            File::open(folder(&self.path))?.sync_all()?;
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Keeps other jobs from loading and saving one file until it is dropped or the process ends.
#[derive(Debug)]
pub struct Lock(#[expect(dead_code, reason = "closing the file frees the lock")] File);

impl Lock {
    /// Locks `<path>.lock`. If another job holds it, calls `on_wait` and waits.
    pub fn acquire(path: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let mut name = resolve(path).into_os_string();
        name.push(".lock");
        let file = File::options().create(true).append(true).open(&name);
        let file = file.map_err(Error::io(path.display()))?;
        if file.try_lock().is_err() {
            on_wait();
            file.lock().map_err(Error::io(path.display()))?;
        }
        Ok(Self(file))
    }
}

/// Whether two paths lead to one file, existing or not.
pub fn same_file(a: &Path, b: &Path) -> bool {
    resolve(a) == resolve(b)
}

/// Follows links, so that a link's target is replaced and every name of a file shares its lock.
fn resolve(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        match (fs::canonicalize(folder(path)), path.file_name()) {
            (Ok(folder), Some(name)) => folder.join(name),
            _ => path.to_owned(),
        }
    })
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
