//! State that Python's threads share. Calls on one object take turns.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::Python;
use pyo3::sync::MutexExt;

pub struct Shared<T> {
    /// Boxed, as Python aligns its objects to 16 bytes and a model's vectors need more.
    value: Box<Mutex<T>>,
    /// The thread whose turn it is, or 0.
    holder: AtomicUsize,
}

pub struct Turn<'a, T> {
    value: MutexGuard<'a, T>,
    holder: &'a AtomicUsize,
}

fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self { value: Box::new(Mutex::new(value)), holder: AtomicUsize::new(0) }
    }

    /// Waits without the GIL. A call from inside another, by a signal handler or a loss written in
    /// Python, would wait for ever, and is refused.
    #[inline]
    pub fn turn(&self, py: Python<'_>) -> noworse::Result<Turn<'_, T>> {
        let thread = this_thread();
        if self.holder.load(Relaxed) == thread {
            return Err(noworse::Error::State("it is in the middle of another call".to_owned()));
        }
        let value = self.value.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        self.holder.store(thread, Relaxed);
        Ok(Turn { value, holder: &self.holder })
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        self.holder.store(0, Relaxed);
    }
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
