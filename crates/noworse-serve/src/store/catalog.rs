//! Which models and tuners there are, and the models' snapshots.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use noworse_io::ModelFile;
use rusqlite::{ErrorCode, OptionalExtension, Row, Transaction, params};

use super::{SNAPSHOTS, Store, permissions};
use crate::{Error, Result};

/// A model as it was at one position of its log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Snapshot {
    number: i64,
    pub position: i64,
    pub bytes: u64,
}

/// The number and path of every snapshot file, including those that were only partly written.
pub(super) fn snapshot_files(folder: &Path) -> Result<impl Iterator<Item = (i64, PathBuf)>> {
    let folder = folder.join(SNAPSHOTS);
    let entries = fs::read_dir(&folder).map_err(noworse_io::Error::io(folder.display()))?;
    Ok(entries.flatten().filter_map(|entry| {
        let name = entry.file_name();
        let (number, _) = name.to_str()?.trim_start_matches('.').split_once(".model")?;
        Some((number.parse().ok()?, entry.path()))
    }))
}

/// Removes a model, and gives the number of its snapshot.
fn forget(db: &Transaction<'_>, name: &str) -> rusqlite::Result<Option<i64>> {
    db.execute("DELETE FROM log WHERE model = (SELECT id FROM models WHERE name = ?)", [name])?;
    let sql = "DELETE FROM models WHERE name = ? RETURNING snapshot";
    db.query_row(sql, [name], |row| row.get(0)).optional()
}

impl Store {
    /// Each model's name and id.
    pub fn models(&self) -> Result<Vec<(String, i64)>> {
        self.select("SELECT name, id FROM models", |row| row.try_into())
    }

    /// Each tuner's name and file.
    pub fn tuners(&self) -> Result<Vec<(String, Vec<u8>)>> {
        self.select("SELECT name, file FROM tuners", |row| row.try_into())
    }

    pub fn save_tuner(&self, name: &str, file: &[u8]) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO tuners VALUES (?, ?)";
        self.write(|db| db.execute(sql, params![name, file]).map(drop))
    }

    pub fn delete_tuner(&self, name: &str) -> Result<()> {
        self.write(|db| db.execute("DELETE FROM tuners WHERE name = ?", [name]).map(drop))
    }

    /// Stores a model in place of any of that name, and gives its id. No id is used twice.
    pub fn create_model(&self, name: &str, file: &ModelFile) -> Result<(i64, Snapshot)> {
        let snapshot = self.save_snapshot(file, 0)?;
        let (id, replaced) = self.adopt(snapshot, |db| {
            let replaced = forget(db, name)?;
            let sql = "INSERT INTO models (name, snapshot, position) VALUES (?, ?, 0)";
            db.execute(sql, params![name, snapshot.number])?;
            Ok((db.last_insert_rowid(), replaced))
        })?;
        self.discard(replaced);
        Ok((id, snapshot))
    }

    pub fn delete_model(&self, name: &str) -> Result<()> {
        self.write(|db| forget(db, name)).map(|snapshot| self.discard(snapshot))
    }

    /// Saves `file`, which is the model as of `position` in its log, as its new snapshot, and drops
    /// the log before that.
    pub fn compact(&self, model: i64, file: &ModelFile, position: i64) -> Result<Snapshot> {
        let old = self.snapshot(model)?;
        let new = self.save_snapshot(file, position)?;
        let sql = "UPDATE models SET snapshot = ?, position = ? WHERE id = ?";
        let updated = self.adopt(new, |db| db.execute(sql, [new.number, position, model]))?;
        // The model may have been deleted meanwhile.
        self.discard(Some(if updated == 0 { new.number } else { old.number }));
        self.snapshots.inc();
        self.trim(model, old.position, position)?;
        Ok(new)
    }

    /// A model's latest snapshot.
    pub fn snapshot(&self, model: i64) -> Result<Snapshot> {
        let sql = "SELECT snapshot, position FROM models WHERE id = ?";
        let (number, position) =
            self.database.lock().query_row(sql, [model], |row| row.try_into())?;
        Ok(self.measured(number, position))
    }

    pub fn load_snapshot(&self, snapshot: Snapshot) -> Result<ModelFile> {
        Ok(ModelFile::load(&self.path(snapshot.number))?)
    }

    /// Removes what a crash left behind. Nothing else may be using the store.
    pub fn sweep(&self) -> Result<()> {
        let used = self.select("SELECT snapshot FROM models", |row| row.get(0))?;
        let used: HashSet<i64> = used.into_iter().collect();
        for (_, path) in snapshot_files(&self.folder)?.filter(|(number, _)| !used.contains(number))
        {
            let _ = fs::remove_file(path);
        }
        let sql = "DELETE FROM log WHERE NOT EXISTS
            (SELECT 1 FROM models WHERE id = log.model AND models.position <= log.position)";
        self.write(|db| db.execute(sql, []).map(drop))
    }

    fn select<T>(
        &self,
        sql: &str,
        read: impl Fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let database = self.database.lock();
        let mut statement = database.prepare(sql)?;
        Ok(statement.query_map([], read)?.collect::<Result<_, _>>()?)
    }

    fn path(&self, number: i64) -> PathBuf {
        self.folder.join(SNAPSHOTS).join(format!("{number}.model"))
    }

    fn measured(&self, number: i64, position: i64) -> Snapshot {
        let bytes = fs::metadata(self.path(number)).map_or(0, |file| file.len());
        Snapshot { number, position, bytes }
    }

    fn save_snapshot(&self, file: &ModelFile, position: i64) -> Result<Snapshot> {
        let number = self.next_snapshot.fetch_add(1, Ordering::Relaxed);
        file.save(&self.path(number)).inspect_err(|_| _ = self.failures.inc())?;
        permissions::restrict(&self.path(number));
        Ok(self.measured(number, position))
    }

    /// Runs the transaction that makes a model refer to `snapshot`. If the disk is full, the file
    /// is removed. After any other failure the commit may still have reached the disk, so the file
    /// is left for [`sweep`](Self::sweep) to judge at the next start.
    fn adopt<T>(
        &self,
        snapshot: Snapshot,
        change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.write(change).inspect_err(|error| {
            if let Error::Database(error) = error
                && error.sqlite_error_code() == Some(ErrorCode::DiskFull)
            {
                self.discard(Some(snapshot.number));
            }
        })
    }

    fn discard(&self, number: Option<i64>) {
        // A file that stays is swept at the next start.
        let _ = number.map(|number| fs::remove_file(self.path(number)));
    }
}
