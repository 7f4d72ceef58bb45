//! Each model's log of changes since its snapshot. Commits are grouped: all records that arrive
//! during one sync of the disk are written by the next.

use std::time::{Duration, Instant};

use rusqlite::params;
use tokio::sync::watch;

use super::Store;
use crate::api_error::{ApiError, ApiResult};
use crate::{Error, Result};

/// How often a failing disk is tried again.
const PROBE_EVERY: Duration = Duration::from_millis(500);

/// A failing disk is tested with a write as large as the one that failed, within these bounds.
const PROBE_BYTES: (usize, usize) = (128 << 10, 16 << 20);

/// A log is read and trimmed this many bytes at a time, so that commits go on in between.
const SLICE: i64 = 16 << 20;

/// What one request changed in one model.
pub struct Record {
    pub model: i64,
    /// The length of the model's log before it.
    pub position: i64,
    pub bytes: Vec<u8>,
}

/// Tells whether a queued record has reached the disk. The default receipt says that it has.
#[derive(Debug, Clone, Default)]
pub struct CommitReceipt(Option<watch::Receiver<Option<ApiResult<()>>>>);

impl CommitReceipt {
    pub fn has_failed(&self) -> bool {
        self.0.as_ref().is_some_and(|outcome| matches!(*outcome.borrow(), Some(Err(_))))
    }

    pub async fn wait(self) -> ApiResult<()> {
        let Some(mut outcome) = self.0 else { return Ok(()) };
        let outcome = outcome.wait_for(Option::is_some).await.ok().and_then(|seen| seen.clone());
        outcome.unwrap_or_else(|| Err(ApiError::unrecorded("the store is closed")))
    }
}

/// Records that are committed together.
#[derive(Default)]
struct CommitGroup {
    records: Vec<Record>,
    outcome: watch::Sender<Option<ApiResult<()>>>,
}

#[derive(Default)]
pub(super) struct CommitQueue {
    open: CommitGroup,
    closed: bool,
}

impl Store {
    /// Queues a record for the next commit. `after` is the receipt of the same model's previous
    /// record. If that one fails, so does this, and the log has no gaps.
    pub fn append(&self, record: Record, after: &CommitReceipt) -> CommitReceipt {
        let mut queue = self.queue.lock();
        if after.has_failed() {
            return after.clone();
        }
        queue.open.records.push(record);
        self.queued.notify_one();
        CommitReceipt(Some(queue.open.outcome.subscribe()))
    }

    /// Commits what is queued, and watches a failing disk, until [`close`](Self::close).
    pub fn commit_until_closed(&self) {
        let (mut probed, mut refused) = (Instant::now(), 0);
        loop {
            let mut queue = self.queue.lock();
            if queue.open.records.is_empty() {
                if queue.closed {
                    return;
                }
                self.queued.wait_for(&mut queue, PROBE_EVERY);
            }
            let group = std::mem::take(&mut queue.open);
            drop(queue);
            if let Err(error) = self.commit(&group.records) {
                refused = group.records.iter().map(|record| record.bytes.len()).sum();
                // The waiting records may build on the lost ones. No more can join them while the
                // queue is locked, and `append` refuses those that come later.
                let (mut queue, error) = (self.queue.lock(), ApiError::from(error));
                for lost in [group, std::mem::take(&mut queue.open)] {
                    lost.outcome.send_replace(Some(Err(error.clone())));
                }
                probed = Instant::now();
                continue;
            }
            group.outcome.send_replace(Some(Ok(())));
            if self.problem().is_some() && probed.elapsed() >= PROBE_EVERY {
                self.probe(refused.clamp(PROBE_BYTES.0, PROBE_BYTES.1));
                probed = Instant::now();
            }
        }
    }

    pub fn close(&self) {
        self.queue.lock().closed = true;
        self.queued.notify_one();
    }

    fn commit(&self, records: &[Record]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let start = Instant::now();
        self.write(|db| {
            let mut insert = db.prepare("INSERT INTO log VALUES (?, ?, ?, ?)")?;
            records.iter().try_for_each(|Record { model, position, bytes }| {
                insert.execute(params![model, position, crc32fast::hash(bytes), bytes]).map(drop)
            })
        })?;
        self.commit_seconds.observe(start.elapsed().as_secs_f64());
        Ok(())
    }

    /// Calls `each` with a model's records from byte `position` on, and gives the length of its
    /// log.
    pub fn read_log(
        &self,
        model: i64,
        mut position: i64,
        mut each: impl FnMut(&[u8]) -> Result<(), String>,
    ) -> Result<i64> {
        loop {
            let slice = self.slice(model, position)?;
            if slice.is_empty() {
                return Ok(position);
            }
            for (start, checksum, bytes) in slice {
                let read = match start == position && checksum == crc32fast::hash(&bytes) {
                    true => each(&bytes),
                    false => Err("a record is missing or does not match its checksum".to_owned()),
                };
                read.map_err(|why| {
                    Error::Refused(format!("its log is damaged at byte {position} ({why})"))
                })?;
                position += bytes.len() as i64;
            }
        }
    }

    fn slice(&self, model: i64, from: i64) -> Result<Vec<(i64, u32, Vec<u8>)>> {
        let database = self.database.lock();
        let mut select = database.prepare(
            "SELECT position, checksum, record FROM log WHERE model = ? AND position >= ?
             ORDER BY position",
        )?;
        let (mut rows, mut slice) = (select.query([model, from])?, Vec::new());
        while let Some(row) = rows.next()? {
            let position = row.get(0)?;
            slice.push((position, row.get(1)?, row.get(2)?));
            if position >= from + SLICE {
                break;
            }
        }
        Ok(slice)
    }

    /// Removes a model's records between two positions.
    pub(super) fn trim(&self, model: i64, mut from: i64, to: i64) -> Result<()> {
        while from < to {
            from = to.min(from + SLICE);
            let sql = "DELETE FROM log WHERE model = ? AND position < ?";
            self.write(|db| db.execute(sql, [model, from]))?;
        }
        Ok(())
    }
}
