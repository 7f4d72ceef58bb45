//! A model in memory, and where it stands in its log.

use std::time::{Instant, SystemTime};

use noworse::{Host, Time};
use noworse_io::ModelFile;

use super::record::{self, RecordBuilder};
use crate::api_error::{ApiError, catch_panic};
use crate::store::{CommitReceipt, Record, Snapshot, Store};
use crate::{Error, Result};

/// Looking for overdue predictions visits every key. It is done at most once in this many
/// microseconds, or that many for each key if that is longer.
const ADVANCE_EVERY: (Time, Time) = (10_000, 20);

pub struct ModelState {
    pub file: ModelFile,
    pub snapshot: Snapshot,
    /// The length of its log, with the records that are still on their way.
    pub position: i64,
    /// That of its latest record.
    pub receipt: CommitReceipt,
    /// Whether a call stopped halfway.
    pub is_poisoned: bool,
    /// When and why it last failed to be read again.
    pub unreadable: Option<(Instant, ApiError)>,
    /// The service's clock, which never goes back.
    pub now: Time,
    /// At least as many predictions as are pending.
    pub pending: usize,
    /// The number of segments.
    pub segments: usize,
    advanced: Time,
    advance_is_logged: bool,
}

impl ModelState {
    pub fn new(file: ModelFile, snapshot: Snapshot) -> Self {
        Self {
            pending: file.model.pending(),
            segments: file.model.segments(),
            file,
            snapshot,
            position: snapshot.position,
            receipt: CommitReceipt::default(),
            is_poisoned: false,
            unreadable: None,
            now: 0,
            advanced: 0,
            advance_is_logged: true,
        }
    }

    /// The model as the disk has it.
    pub fn load(store: &Store, model: i64) -> Result<Self> {
        loop {
            let snapshot = store.snapshot(model)?;
            let loaded = catch_panic(|| Self::load_from(store, model, snapshot));
            // A compaction may have removed the snapshot or its log while they were being read.
            if store.snapshot(model)? == snapshot {
                return loaded.unwrap_or_else(|_| Err(Error::Refused("it is damaged".into())));
            }
        }
    }

    fn load_from(store: &Store, model: i64, snapshot: Snapshot) -> Result<Self> {
        let (mut file, mut now) = (store.load_snapshot(snapshot)?, 0);
        let position = store.read_log(model, snapshot.position, |record| {
            record::apply(record, &mut file).map(|time| now = time)
        })?;
        Ok(Self { position, now, ..Self::new(file, snapshot) })
    }

    /// Reads the clock, and tells whether that expired any prediction.
    pub fn tick(&mut self) -> bool {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.now = self.now.max(since_1970.as_micros() as Time);
        let model = &mut self.file.model;
        if self.now - self.advanced < ADVANCE_EVERY.0.max(ADVANCE_EVERY.1 * model.keys() as Time) {
            return false;
        }
        let before = model.pending();
        model.advance(self.now);
        (self.advanced, self.advance_is_logged) = (self.now, false);
        self.pending = model.pending();
        self.pending < before
    }

    /// Queues a record. An advance that expired nothing has waited to ride along with it.
    pub fn append(&mut self, store: &Store, model: i64, record: RecordBuilder) {
        let is_logged = std::mem::replace(&mut self.advance_is_logged, true);
        let bytes = record.finish(self.now, (!is_logged).then_some(self.advanced));
        let position = self.position;
        self.position += bytes.len() as i64;
        self.receipt = store.append(Record { model, position, bytes }, &self.receipt);
    }
}
