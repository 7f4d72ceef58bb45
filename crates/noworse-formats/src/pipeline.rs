//! Reads and parses on other cores while this thread consumes the results, in the order of reading.
//!
//! Unlike a parallel iterator, it limits the chunks in flight by their bytes, and the consumer
//! parses too while it has nothing to consume, so two cores need only two threads. There, a whole
//! replay takes 3 to 9% more wall time with `pariter` (4% less on gzip), and 4 to 23% more with
//! rayon's `par_bridge`.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::Result;

/// A memory estimate, by which reading ahead is limited in bytes.
pub trait Footprint {
    /// About how many bytes it takes, or will take while it is parsed.
    fn footprint(&self) -> usize;
}

/// A chunk with its number.
impl<C: Footprint> Footprint for (C, u64) {
    fn footprint(&self) -> usize {
        self.0.footprint()
    }
}

/// The most parsing threads. One thread consumes all results, so more would only wait for it.
const MOST_THREADS: usize = 6;

/// How many chunks may be read ahead of the consumer, for each thread.
const AHEAD: usize = 4;

/// How many chunks may be read ahead in total where one side stalls now and then: reading at the
/// start of a Parquet row group, or a consumer that waits for a whole issue time.
const BURST: usize = 32;

/// Reading pauses while the chunks that wait for the consumer take this many bytes.
const MOST_BYTES: usize = 192 << 20;

/// A chunk that has been read.
struct Slot<T> {
    /// `None` while it is being parsed.
    result: Option<Result<T>>,
    bytes: usize,
}

struct Queue<T> {
    /// The chunks that were read and not yet consumed, in order.
    results: VecDeque<Slot<T>>,
    /// How many chunks were consumed.
    taken: usize,
    /// Whether reading has stopped, at the end of the input or after an error.
    ended: bool,
    /// The threads that wait for `Shared::changed`.
    sleepers: usize,
}

impl<T> Queue<T> {
    /// Whether another chunk may be read, if `window` of them may be ahead.
    fn has_room(&self, window: usize) -> bool {
        self.results.len() < window
            && self.results.iter().map(|slot| slot.bytes).sum::<usize>() < MOST_BYTES
    }
}

struct Shared<R, T> {
    read: Mutex<R>,
    queue: Mutex<Queue<T>>,
    changed: Condvar,
    window: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stops the pipeline when it is dropped in a panic, so that no thread waits for the one that died.
/// With the flag set, as for the consumer, it stops the pipeline whenever it is dropped.
struct Leaving<'a, R, T>(&'a Shared<R, T>, bool);

impl<R, T> Drop for Leaving<'_, R, T> {
    fn drop(&mut self) {
        if self.1 || std::thread::panicking() {
            let mut queue = lock(&self.0.queue);
            queue.ended = true;
            queue.results.clear();
            self.0.changed.notify_all();
        }
    }
}

impl<C: Footprint, T: Footprint, R: FnMut() -> Result<Option<C>>> Shared<R, T> {
    /// Reads and parses one chunk.
    fn produce(&self, mut read: MutexGuard<'_, R>, parse: &impl Fn(C) -> Result<T>) {
        // Another thread may have filled the queue while this one waited for its turn to read.
        let queue = lock(&self.queue);
        if queue.ended || !queue.has_room(self.window) {
            // The reader is released first, so that a thread which is woken here can take it.
            drop(read);
            return self.changed.notify_all();
        }
        drop(queue);
        let chunk = read().transpose();
        let bytes = chunk.iter().flatten().map(C::footprint).sum();
        let number = {
            let mut queue = lock(&self.queue);
            queue.ended |= !matches!(chunk, Some(Ok(_)));
            queue.results.extend(chunk.is_some().then_some(Slot { result: None, bytes }));
            drop(read);
            // An idle thread can read the next chunk while this one parses. That matters where
            // reading is the slowest step, as with gzip.
            if queue.sleepers > 0 {
                self.changed.notify_all();
            }
            queue.taken + queue.results.len()
        };
        let result = chunk.map(|chunk| chunk.and_then(parse));
        let bytes = result.iter().flatten().map(T::footprint).sum();
        let mut queue = lock(&self.queue);
        let at = number.wrapping_sub(queue.taken + 1);
        if let Some(slot) = queue.results.get_mut(at).filter(|_| result.is_some()) {
            *slot = Slot { result, bytes };
        }
        if queue.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    fn sleep<'a>(&self, mut queue: MutexGuard<'a, Queue<T>>) -> MutexGuard<'a, Queue<T>> {
        queue.sleepers += 1;
        queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
        queue.sleepers -= 1;
        queue
    }

    /// The loop of a parsing thread.
    fn work(&self, parse: &impl Fn(C) -> Result<T>) {
        let _leaving = Leaving(self, false);
        loop {
            let mut queue = lock(&self.queue);
            while !queue.ended && !queue.has_room(self.window) {
                queue = self.sleep(queue);
            }
            if queue.ended {
                return;
            }
            drop(queue);
            self.produce(lock(&self.read), parse);
        }
    }

    /// The next result. While it is not ready, this thread parses too.
    fn next(&self, parse: &impl Fn(C) -> Result<T>) -> Option<Result<T>> {
        let mut queue = lock(&self.queue);
        loop {
            if let Some(slot) = queue.results.pop_front_if(|slot| slot.result.is_some()) {
                queue.taken += 1;
                // Waking a worker costs a system call, so it is woken for several chunks at once.
                if queue.sleepers > 0 && queue.results.len() <= self.window / 2 {
                    self.changed.notify_all();
                }
                return slot.result;
            }
            if queue.ended && queue.results.is_empty() {
                return None;
            }
            match self.read.try_lock() {
                Ok(read) if !queue.ended && queue.has_room(self.window) => {
                    drop(queue);
                    self.produce(read, parse);
                    queue = lock(&self.queue);
                }
                other => {
                    drop(other);
                    queue = self.sleep(queue);
                }
            }
        }
    }
}

/// Reads chunks, parses them on several threads, and calls `consume` with the results in order,
/// until the end or the first error. If either side is `bursty`, reading goes further ahead.
pub(crate) fn run<C: Footprint, T: Footprint + Send>(
    bursty: bool,
    read: impl FnMut() -> Result<Option<C>> + Send,
    parse: impl Fn(C) -> Result<T> + Sync,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let threads = rayon::current_num_threads().min(MOST_THREADS);
    let queue = Mutex::new(Queue { results: VecDeque::new(), taken: 0, ended: false, sleepers: 0 });
    let shared = Shared {
        read: Mutex::new(read),
        queue,
        changed: Condvar::new(),
        window: if bursty { BURST } else { AHEAD * threads },
    };
    std::thread::scope(|scope| {
        let _leaving = Leaving(&shared, true);
        let mut results = std::iter::from_fn(|| shared.next(&parse));
        // A small input is done before a thread would have started.
        let first: Vec<_> = results.by_ref().take(2).collect();
        for _ in (1..threads).filter(|_| first.len() == 2) {
            scope.spawn(|| shared.work(&parse));
        }
        first.into_iter().chain(results).try_for_each(|result| consume(result?))
    })
}
