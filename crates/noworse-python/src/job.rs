//! Runs long calls without the GIL, and stops them at Ctrl-C.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use noworse::{Message, Spelling};
use pyo3::prelude::*;

use crate::error::Result;

/// How often Python may handle its signals.
const PAUSE: Duration = Duration::from_millis(50);

/// Gathers a job's notes, and tells it when to stop.
pub struct Watch<'a> {
    pub notes: Vec<String>,
    proceed: &'a mut dyn FnMut() -> bool,
}

impl Watch<'_> {
    /// An error once the job should stop.
    pub fn check(&mut self) -> Result<()> {
        if (self.proceed)() { Ok(()) } else { Err(noworse_io::Error::Interrupted.into()) }
    }
}

impl noworse_io::Watcher for Watch<'_> {
    fn note(&mut self, message: Message) {
        self.notes.push(message.spelled(Spelling::Keywords));
    }

    fn proceed(&mut self, _rows: u64, _bytes: u64) -> bool {
        (self.proceed)()
    }
}

fn handle_signals() -> Option<PyErr> {
    Python::attach(|py| py.check_signals()).err()
}

/// Runs `job` on this thread.
pub fn here<T: Send>(
    py: Python<'_>,
    job: impl FnOnce(&mut Watch<'_>) -> Result<T> + Send,
) -> Result<T> {
    py.detach(|| {
        let (mut checked, mut raised) = (Instant::now(), None);
        let mut proceed = || {
            if raised.is_none() && checked.elapsed() > PAUSE {
                (raised, checked) = (handle_signals(), Instant::now());
            }
            raised.is_none()
        };
        let result = job(&mut Watch { notes: Vec::new(), proceed: &mut proceed });
        raised.map_or(result, |error| Err(error.into()))
    })
}

/// Runs `job` on threads of its own. Rayon's global ones would be missing after a fork.
pub fn in_pool<T: Send>(
    py: Python<'_>,
    threads: Option<NonZeroUsize>,
    job: impl FnOnce(&mut Watch<'_>) -> Result<T> + Send,
) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.map_or(0, |threads| threads.get().min(1024)))
        .build()
        .map_err(|error| noworse::Error::State(error.to_string()))?;
    py.detach(|| {
        let (stop, (sender, receiver), mut raised) =
            (&AtomicBool::new(false), mpsc::channel(), None);
        let result = pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                let mut watch = Watch { notes: Vec::new(), proceed: &mut || !stop.load(Relaxed) };
                let _ = sender.send(job(&mut watch));
            });
            loop {
                match receiver.recv_timeout(PAUSE) {
                    Err(RecvTimeoutError::Timeout) if raised.is_none() => {
                        raised = handle_signals();
                        stop.store(raised.is_some(), Relaxed);
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    ended => break ended,
                }
            }
        });
        let result = result.expect("the scope passes on a job's panic");
        raised.map_or(result, |error| Err(error.into()))
    })
}
