//! A model in memory, kept in step with the disk.
//!
//! A call changes memory first, so memory runs ahead of the disk. Two rules keep that unseen: no
//! result leaves before every record that it may depend on is committed, and after a failed commit
//! or a panic the model is read from the disk again.

mod calls;
mod compaction;
mod record;
mod state;

use std::sync::Arc;
use std::time::{Duration, Instant};

use noworse_io::ModelFile;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{Mutex, MutexGuard};
use tokio::task::block_in_place;

use crate::api_error::{ApiError, ApiResult, ErrorCode, catch_panic};
use crate::store::Store;
use crate::wire::RequestReader;
use crate::{Config, Result, log};
pub use calls::RowAnswer;
use record::RecordBuilder;
use state::ModelState;

/// How long a model that could not be read waits before it is tried again.
const RELOAD_PAUSE: Duration = Duration::from_secs(1);

/// What all models share.
pub struct Resources {
    pub config: Config,
    pub store: Store,
    /// Held while a copy of a model is in memory, so that there is only ever one.
    pub copying: Mutex<()>,
}

pub struct ServedModel {
    name: String,
    id: i64,
    resources: Arc<Resources>,
    pub reader: RequestReader,
    /// Predictions that fell back to the baseline because they could not be recorded.
    pub unrecorded: Counter,
    state: Mutex<ModelState>,
    compaction: parking_lot::Mutex<compaction::CompactionStatus>,
}

/// Runs work that is `long` away from the threads that serve connections.
pub fn run_blocking_if<T>(long: bool, work: impl FnOnce() -> T) -> T {
    if long { block_in_place(work) } else { work() }
}

impl ServedModel {
    /// Stores a new model in place of any of that name.
    pub fn create(resources: &Arc<Resources>, name: &str, file: ModelFile) -> ApiResult<Self> {
        let reader = RequestReader::new(&file, resources.config.limits.batch)?;
        let (id, snapshot) = resources.store.create_model(name, &file)?;
        Ok(Self::new(resources, name, id, reader, ModelState::new(file, snapshot)))
    }

    /// Reads a stored model.
    pub fn open(resources: &Arc<Resources>, name: &str, id: i64) -> Result<Self> {
        let state = ModelState::load(&resources.store, id)?;
        let reader = RequestReader::new(&state.file, resources.config.limits.batch);
        Ok(Self::new(resources, name, id, reader.map_err(noworse_io::Error::from)?, state))
    }

    fn new(
        resources: &Arc<Resources>,
        name: &str,
        id: i64,
        reader: RequestReader,
        state: ModelState,
    ) -> Self {
        Self {
            name: name.to_owned(),
            id,
            resources: Arc::clone(resources),
            reader,
            unrecorded: Counter::default(),
            state: Mutex::new(state),
            compaction: parking_lot::Mutex::default(),
        }
    }

    /// Looks at the model. The result holds nothing that is not on disk.
    pub async fn read<T>(self: &Arc<Self>, look: impl Fn(&ModelFile) -> T) -> ApiResult<T> {
        self.look(true, look).await
    }

    async fn look<T>(self: &Arc<Self>, long: bool, look: impl Fn(&ModelFile) -> T) -> ApiResult<T> {
        let attempt = || self.call(long, false, |state, _| look(&state.file));
        match attempt().await {
            // What it saw was lost. The second attempt sees the model as the disk has it.
            Err(ApiError { code: ErrorCode::Unavailable, .. }) => attempt().await,
            seen => seen,
        }
    }

    /// Changes the model. `work` writes into the record all that it does.
    async fn change<T>(
        self: &Arc<Self>,
        long: bool,
        work: impl FnOnce(&mut ModelState, &mut RecordBuilder) -> T,
    ) -> ApiResult<T> {
        self.call(long, true, work).await
    }

    /// Nothing is awaited between the change and the queueing of its record, so a client that
    /// hangs up cannot part them.
    async fn call<T>(
        self: &Arc<Self>,
        long: bool,
        changes: bool,
        work: impl FnOnce(&mut ModelState, &mut RecordBuilder) -> T,
    ) -> ApiResult<T> {
        let mut state = self.lock().await?;
        let problem = self.resources.store.problem();
        if let Some(why) = problem.as_ref().filter(|_| changes) {
            return Err(ApiError::unrecorded(why));
        }
        let mut record = RecordBuilder::new();
        let done = run_blocking_if(long, || {
            catch_panic(|| (problem.is_none() && state.tick(), work(&mut state, &mut record)))
        });
        let (expired, value) = done.inspect_err(|_| state.is_poisoned = true)?;
        if expired || !record.is_empty() {
            state.append(&self.resources.store, self.id, record);
            self.compact_if_due(&state);
        }
        let receipt = state.receipt.clone();
        drop(state);
        receipt.wait().await.map(|()| value)
    }

    /// The model, read from the disk again if memory holds a change that the disk never will.
    async fn lock(&self) -> ApiResult<MutexGuard<'_, ModelState>> {
        let mut state = self.state.lock().await;
        if !state.is_poisoned && !state.receipt.has_failed() {
            return Ok(state);
        }
        if let Some((when, error)) = &state.unreadable
            && when.elapsed() < RELOAD_PAUSE
        {
            return Err(error.clone());
        }
        // After a panic, earlier records may still be on their way.
        let _ = state.receipt.clone().wait().await;
        match block_in_place(|| ModelState::load(&self.resources.store, self.id)) {
            Ok(loaded) => *state = loaded,
            Err(error) => {
                if state.unreadable.is_none() {
                    log(format_args!("model {} cannot be read again: {error}", self.name));
                }
                return Err(state.unreadable.insert((Instant::now(), error.into())).1.clone());
            }
        }
        Ok(state)
    }

    /// What is wrong with this model alone, without waiting for it.
    pub fn problem(&self) -> Option<String> {
        let unreadable = self.state.try_lock().ok().and_then(|state| state.unreadable.clone());
        unreadable.map(|(_, error)| error.message).or_else(|| self.compaction.lock().problem())
    }
}

#[cfg(test)]
mod tests {
    use noworse::{LossKind, Model, Options};

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_panic_leaves_the_model_as_the_disk_has_it() {
        let folder = tempfile::tempdir().unwrap();
        let (config, store) = (Config::new(folder.path()), Store::open(folder.path()).unwrap());
        let resources = Arc::new(Resources { config, store, copying: Mutex::default() });
        let committer = Arc::clone(&resources);
        std::thread::spawn(move || committer.store.commit_until_closed());
        let file = Model::new(Options::new(LossKind::Squared)).unwrap().into();
        let model = Arc::new(ServedModel::create(&resources, "m", file).unwrap());
        model.set_shadow(true).await.unwrap();
        let failed = model.change(false, |state, _| {
            state.file.model.set_shadow(false);
            panic!("halfway through a change")
        });
        assert_eq!(failed.await.map_err(|error| error.code), Err::<(), _>(ErrorCode::Internal));
        assert!(model.read(|file| file.model.is_shadow()).await.unwrap());
        resources.store.close();
    }
}
