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

use crate::fault::{Code, Fault, Served, contained};
use crate::store::Store;
use crate::wire::Reader;
use crate::{Config, Result, log};
pub use calls::Answer;
use record::Draft;
use state::State;

/// How long a model that could not be read waits before it is tried again.
const RELOAD_PAUSE: Duration = Duration::from_secs(1);

/// What all models share.
pub struct Site {
    pub config: Config,
    pub store: Store,
    /// Held while a copy of a model is in memory, so that there is only ever one.
    pub copying: Mutex<()>,
}

pub struct Hosted {
    name: String,
    id: i64,
    site: Arc<Site>,
    pub reader: Reader,
    /// Predictions that fell back to the baseline because they could not be recorded.
    pub unrecorded: Counter,
    state: Mutex<State>,
    compaction: parking_lot::Mutex<compaction::Status>,
}

/// Runs work that is `long` away from the threads that serve connections.
pub fn aside<T>(long: bool, work: impl FnOnce() -> T) -> T {
    if long { block_in_place(work) } else { work() }
}

impl Hosted {
    /// Stores a new model in place of any of that name.
    pub fn create(site: &Arc<Site>, name: &str, file: ModelFile) -> Served<Self> {
        let reader = Reader::new(&file, site.config.limits.batch)?;
        let (id, snapshot) = site.store.create_model(name, &file)?;
        Ok(Self::new(site, name, id, reader, State::new(file, snapshot)))
    }

    /// Reads a stored model.
    pub fn open(site: &Arc<Site>, name: &str, id: i64) -> Result<Self> {
        let state = State::load(&site.store, id)?;
        let reader = Reader::new(&state.file, site.config.limits.batch);
        Ok(Self::new(site, name, id, reader.map_err(noworse_io::Error::from)?, state))
    }

    fn new(site: &Arc<Site>, name: &str, id: i64, reader: Reader, state: State) -> Self {
        Self {
            name: name.to_owned(),
            id,
            site: Arc::clone(site),
            reader,
            unrecorded: Counter::default(),
            state: Mutex::new(state),
            compaction: parking_lot::Mutex::default(),
        }
    }

    /// Looks at the model. The result holds nothing that is not on disk.
    pub async fn read<T>(self: &Arc<Self>, look: impl Fn(&ModelFile) -> T) -> Served<T> {
        self.look(true, look).await
    }

    async fn look<T>(self: &Arc<Self>, long: bool, look: impl Fn(&ModelFile) -> T) -> Served<T> {
        let attempt = || self.call(long, false, |state, _| look(&state.file));
        match attempt().await {
            // What it saw was lost. The second attempt sees the model as the disk has it.
            Err(Fault { code: Code::Unavailable, .. }) => attempt().await,
            seen => seen,
        }
    }

    /// Changes the model. `work` writes into the draft all that it does.
    async fn change<T>(
        self: &Arc<Self>,
        long: bool,
        work: impl FnOnce(&mut State, &mut Draft) -> T,
    ) -> Served<T> {
        self.call(long, true, work).await
    }

    /// Nothing is awaited between the change and the queueing of its record, so a client that
    /// hangs up cannot part them.
    async fn call<T>(
        self: &Arc<Self>,
        long: bool,
        changes: bool,
        work: impl FnOnce(&mut State, &mut Draft) -> T,
    ) -> Served<T> {
        let mut state = self.lock().await?;
        let trouble = self.site.store.trouble();
        if let Some(why) = trouble.as_ref().filter(|_| changes) {
            return Err(Fault::unrecorded(why));
        }
        let mut draft = Draft::new();
        let done = aside(long, || {
            contained(|| (trouble.is_none() && state.tick(), work(&mut state, &mut draft)))
        });
        let (expired, value) = done.inspect_err(|_| state.is_spoiled = true)?;
        if expired || !draft.is_empty() {
            state.append(&self.site.store, self.id, draft);
            self.compact_if_due(&state);
        }
        let receipt = state.receipt.clone();
        drop(state);
        receipt.wait().await.map(|()| value)
    }

    /// The model, read from the disk again if memory holds a change that the disk never will.
    async fn lock(&self) -> Served<MutexGuard<'_, State>> {
        let mut state = self.state.lock().await;
        if !state.is_spoiled && !state.receipt.has_failed() {
            return Ok(state);
        }
        if let Some((when, fault)) = &state.unreadable
            && when.elapsed() < RELOAD_PAUSE
        {
            return Err(fault.clone());
        }
        // After a panic, earlier records may still be on their way.
        let _ = state.receipt.clone().wait().await;
        match block_in_place(|| State::load(&self.site.store, self.id)) {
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
    pub fn trouble(&self) -> Option<String> {
        let unreadable = self.state.try_lock().ok().and_then(|state| state.unreadable.clone());
        unreadable.map(|(_, fault)| fault.error).or_else(|| self.compaction.lock().trouble())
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
        let site = Arc::new(Site { config, store, copying: Mutex::default() });
        let committer = Arc::clone(&site);
        std::thread::spawn(move || committer.store.commit_until_closed());
        let file = Model::new(Options::new(LossKind::Squared)).unwrap().into();
        let model = Arc::new(Hosted::create(&site, "m", file).unwrap());
        model.set_shadow(true).await.unwrap();
        let failed = model.change(false, |state, _| {
            state.file.model.set_shadow(false);
            panic!("halfway through a change")
        });
        assert_eq!(failed.await.map_err(|fault| fault.code), Err::<(), _>(Code::Internal));
        assert!(model.read(|file| file.model.is_shadow()).await.unwrap());
        site.store.close();
    }
}
