//! How a caller lends its threads to one solve. It is internal to linkwork.

use std::sync::{Mutex, OnceLock, PoisonError};

/// How often a thread looks for another's result before it offers its core to others.
const SPINS: usize = 200;

/// The calling thread and its helpers.
pub trait Team: Send + Sync {
    /// Calls `work` here with `false`, and on each helper with `true`. Returns when all have ended.
    fn run(&self, work: &(dyn Fn(bool) + Sync));
}

/// Items that several threads take one by one.
pub(crate) struct Queue<I>(Mutex<I>);

impl<I: DoubleEndedIterator> Queue<I> {
    pub fn new(items: I) -> Self {
        Self(Mutex::new(items))
    }

    pub fn take(&self, from_back: bool) -> Option<I::Item> {
        let mut items = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if from_back { items.next_back() } else { items.next() }
    }
}

/// Works on each item, and merges the results in the items' order whichever thread had them.
#[inline]
pub(crate) fn reduce<T, R: Default + Send>(
    team: Option<&dyn Team>,
    items: impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Send,
    work: impl Fn(T) -> R + Sync,
    merge: impl Fn(R, R) -> R,
) -> R {
    let Some(team) = team.filter(|_| items.len() > 1) else {
        return items.map(&work).reduce(merge).unwrap_or_default();
    };
    let mut results: Vec<R> = (0..items.len()).map(|_| R::default()).collect();
    let queue = Queue::new(items.zip(&mut results));
    // Helpers start from the back, so that most items stay in one thread's cache.
    team.run(&|is_helper| {
        while let Some((item, result)) = queue.take(is_helper) {
            *result = work(item);
        }
    });
    drop(queue);
    results.into_iter().reduce(merge).unwrap_or_default()
}

/// A result that another thread is working on. The wait is too short to sleep through.
#[inline(always)]
pub(crate) fn wait<T>(result: &OnceLock<T>) -> &T {
    let mut tries = 0;
    loop {
        match result.get() {
            Some(value) => return value,
            None if tries < SPINS => std::hint::spin_loop(),
            None => std::thread::yield_now(),
        }
        tries += 1;
    }
}
