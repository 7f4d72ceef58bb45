//! The folder on disk.
//!
//! A model is a snapshot, which is an ordinary model file, and a log of what has changed since.
//! SQLite holds the logs, the tuners, and which snapshot belongs to which name. No name of a
//! model is ever part of a path.

mod catalog;
mod journal;
mod permissions;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI64;

use parking_lot::{Condvar, Mutex, RwLock};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use rusqlite::{Connection, Transaction};

use crate::{Error, Result, log};
pub use catalog::Snapshot;
use journal::CommitQueue;
pub use journal::{CommitReceipt, Record};

pub const DATABASE: &str = "store.db";
const LOCK: &str = "lock";
const SNAPSHOTS: &str = "snapshots";

/// The version of the tables and of the log's records.
const VERSION: u32 = 2;

/// With an exclusive lock SQLite maps no memory, so a full disk is an error and never a signal.
const SETTINGS: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA page_size = 16384;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA journal_size_limit = 67108864;";

const TABLES: &str = "
    CREATE TABLE models (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        snapshot INTEGER NOT NULL,
        position INTEGER NOT NULL
    );
    CREATE TABLE log (
        model INTEGER NOT NULL,
        position INTEGER NOT NULL,
        checksum INTEGER NOT NULL,
        record BLOB NOT NULL,
        PRIMARY KEY (model, position)
    );
    CREATE TABLE tuners (name TEXT PRIMARY KEY, file BLOB NOT NULL);
    CREATE TABLE probe (filler BLOB NOT NULL);";

pub struct Store {
    folder: PathBuf,
    database: Mutex<Connection>,
    /// Why the last write failed, until the disk is seen to work again.
    problem: RwLock<Option<String>>,
    queue: Mutex<CommitQueue>,
    queued: Condvar,
    next_snapshot: AtomicI64,
    pub commit_seconds: Histogram,
    pub failures: Counter,
    pub snapshots: Counter,
    _lock: File,
}

impl Store {
    /// Opens or makes the store in `folder`, unless another process has it open.
    pub fn open(folder: &Path) -> Result<Self> {
        let lock = lock(folder)?;
        permissions::restrict_store(folder).map_err(noworse_io::Error::io(folder.display()))?;
        let mut database = Connection::open(folder.join(DATABASE))?;
        database.execute_batch(SETTINGS)?;
        let last_snapshot = catalog::snapshot_files(folder)?.map(|(number, _)| number).max();
        let refuse = |why: String| Err(Error::Refused(format!("{}: {why}", folder.display())));
        match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
            VERSION => {}
            // A version 1 store is a valid version 2 store, which only has more kinds of log entry.
            1 => database.pragma_update(None, "user_version", VERSION)?,
            0 if last_snapshot.is_some() => {
                return refuse(format!(
                    "there are snapshots, but {DATABASE} is missing or empty; restore the whole \
                     folder, or upload the snapshots to a new one"
                ));
            }
            0 => {
                let transaction = database.transaction()?;
                transaction.execute_batch(TABLES)?;
                transaction.pragma_update(None, "user_version", VERSION)?;
                transaction.commit()?;
            }
            newer => {
                return refuse(format!(
                    "this store has format version {newer}, newer than the {VERSION} that this \
                     release reads; upgrade noworse"
                ));
            }
        }
        let last_named: Option<i64> =
            database.query_row("SELECT max(snapshot) FROM models", [], |row| row.get(0))?;
        Ok(Self {
            folder: folder.to_owned(),
            database: Mutex::new(database),
            problem: RwLock::default(),
            queue: Mutex::default(),
            queued: Condvar::new(),
            next_snapshot: AtomicI64::new(last_snapshot.max(last_named).unwrap_or(0) + 1),
            commit_seconds: Histogram::new(exponential_buckets(0.000_25, 2.0, 14)),
            failures: Counter::default(),
            snapshots: Counter::default(),
            _lock: lock,
        })
    }

    /// Why the disk takes no changes now, if it does not.
    pub fn problem(&self) -> Option<String> {
        self.problem.read().clone()
    }

    /// Runs one durable transaction.
    fn write<T>(&self, change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        let mut database = self.database.lock();
        let written = database.transaction().and_then(|transaction| {
            let value = change(&transaction)?;
            transaction.commit().map(|()| value)
        });
        written.map_err(Error::from).inspect_err(|error| {
            self.failures.inc();
            if self.problem.write().replace(error.to_string()).is_none() {
                log(format_args!("{error}; serving baselines and refusing labels for now"));
            }
        })
    }

    /// Tests a failing disk by writing `bytes` bytes, and clears the problem if that works.
    fn probe(&self, bytes: usize) {
        let filled =
            self.write(|db| db.execute("INSERT INTO probe VALUES (zeroblob(?))", [bytes as i64]));
        if filled.and_then(|_| self.write(|db| db.execute("DELETE FROM probe", []))).is_ok() {
            *self.problem.write() = None;
            log("the disk works again");
        }
    }

    /// Gives the space of deleted log records back to the file system.
    pub fn shrink(&self) -> Result<()> {
        Ok(self.database.lock().execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

/// Makes the folder, for its owner alone, and locks it.
fn lock(folder: &Path) -> Result<File> {
    let open = || {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        if !folder.join(SNAPSHOTS).is_dir() {
            builder.recursive(true).create(folder.join(SNAPSHOTS))?;
            #[cfg(unix)]
            for made in fs::canonicalize(folder)?.ancestors().take(2) {
                noworse_io::store::sync_folder(made)?;
            }
        }
        permissions::open_private(&folder.join(LOCK))
    };
    let failed = |error| noworse_io::Error::io(folder.display())(error).into();
    let file = open().map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(failed(error)),
        Err(TryLockError::WouldBlock) => Err(Error::Refused(format!(
            "{} is in use: another `noworse serve` holds its lock",
            folder.display()
        ))),
    }
}
