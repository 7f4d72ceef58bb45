//! Folds a model's log into a new snapshot, so that disk use and restart time stay bounded.
//!
//! Requests wait only while the model is copied in memory. The copy is saved beside them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::block_in_place;

use super::ServedModel;
use super::state::ModelState;
use crate::api_error::{ApiResult, catch_panic};
use crate::log;

/// A log grows to this many times its snapshot, so the cost of snapshots for each row is the same
/// at any size of model.
const LOG_TO_SNAPSHOT: u64 = 4;

/// The wait after a snapshot has failed, which spares a disk that is nearly full.
const RETRY_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct CompactionStatus {
    is_running: bool,
    failure: Option<(Instant, String)>,
}

impl CompactionStatus {
    pub fn problem(&self) -> Option<String> {
        self.failure.as_ref().map(|(_, why)| format!("its last snapshot failed: {why}"))
    }
}

impl ServedModel {
    pub(super) fn compact_if_due(self: &Arc<Self>, state: &ModelState) {
        let least = self.resources.config.compact_after as u64;
        let log_bytes = (state.position - state.snapshot.position) as u64;
        if log_bytes < least.max(LOG_TO_SNAPSHOT * state.snapshot.bytes) {
            return;
        }
        let mut status = self.compaction.lock();
        let is_resting = status.failure.as_ref().is_some_and(|(at, _)| at.elapsed() < RETRY_PAUSE);
        if !is_resting && !std::mem::replace(&mut status.is_running, true) {
            let model = Arc::clone(self);
            tokio::spawn(async move { model.compact().await });
        }
    }

    /// Tells whether the log is folded. If it is not, nothing is lost.
    pub async fn compact(&self) -> bool {
        let failure = self.take_snapshot().await.err().map(|error| (Instant::now(), error.message));
        let status = CompactionStatus { is_running: false, failure };
        let problem = status.problem();
        *self.compaction.lock() = status;
        problem.inspect(|why| log(format_args!("model {}: {why}", self.name))).is_none()
    }

    async fn take_snapshot(&self) -> ApiResult<()> {
        let _only_copy = self.resources.copying.lock().await;
        let state = self.lock().await?;
        let (position, receipt) = (state.position, state.receipt.clone());
        if position == state.snapshot.position {
            return Ok(());
        }
        let copy = block_in_place(|| state.file.clone());
        drop(state);
        receipt.wait().await?;
        let save = move || self.resources.store.compact(self.id, &copy, position);
        let snapshot = block_in_place(|| catch_panic(save))??;
        self.state.lock().await.snapshot = snapshot;
        Ok(())
    }
}
