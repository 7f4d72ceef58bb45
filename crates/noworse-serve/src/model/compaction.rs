//! Folds a model's log into a new snapshot, so that disk use and restart time stay bounded.
//!
//! Requests wait only while the model is copied in memory. The copy is saved beside them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::block_in_place;

use super::Hosted;
use super::state::State;
use crate::fault::{Served, contained};
use crate::log;

/// A log grows to this many times its snapshot, so the cost of snapshots for each row is the same
/// at any size of model.
const LOG_TO_SNAPSHOT: u64 = 4;

/// The wait after a snapshot has failed, which spares a disk that is nearly full.
const RETRY_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Status {
    is_running: bool,
    failure: Option<(Instant, String)>,
}

impl Status {
    pub fn trouble(&self) -> Option<String> {
        self.failure.as_ref().map(|(_, why)| format!("its last snapshot failed: {why}"))
    }
}

impl Hosted {
    pub(super) fn compact_if_due(self: &Arc<Self>, state: &State) {
        let least = self.site.config.compact_after as u64;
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
        let failure = self.take_snapshot().await.err().map(|fault| (Instant::now(), fault.error));
        let status = Status { is_running: false, failure };
        let trouble = status.trouble();
        *self.compaction.lock() = status;
        trouble.inspect(|why| log(format_args!("model {}: {why}", self.name))).is_none()
    }

    async fn take_snapshot(&self) -> Served<()> {
        let _only_copy = self.site.copying.lock().await;
        let state = self.lock().await?;
        let (position, receipt) = (state.position, state.receipt.clone());
        if position == state.snapshot.position {
            return Ok(());
        }
        let copy = block_in_place(|| state.file.clone());
        drop(state);
        receipt.wait().await?;
        let save = move || self.site.store.compact(self.id, &copy, position);
        let snapshot = block_in_place(|| contained(save))??;
        self.state.lock().await.snapshot = snapshot;
        Ok(())
    }
}
