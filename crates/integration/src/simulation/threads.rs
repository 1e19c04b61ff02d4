//! Sharing a step's work among threads.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use crate::Error;

/// Each thread takes about this many turns, so that none is left with a long one at the end.
const TURNS: usize = 32;

/// The calling thread and its helpers. It works too, which saves the wait for a thread to wake.
#[derive(Clone, Default)]
pub(super) enum Threads {
    /// As many as rayon's current pool has.
    #[default]
    All,
    One,
    /// One more than this pool has.
    Own(Arc<ThreadPool>),
}

impl Threads {
    pub fn new(count: Option<usize>) -> Result<Self, Error> {
        match count {
            None => Ok(Self::All),
            Some(..=1) => Ok(Self::One),
            Some(count) => (ThreadPoolBuilder::new().num_threads(count - 1).build())
                .map(|pool| Self::Own(Arc::new(pool)))
                .map_err(|error| Error::invalid("option \"threads\"", error.to_string())),
        }
    }

    /// Calls `work` on every item, in any order.
    pub fn for_each<T: Send>(&self, items: &mut [T], work: impl Fn(&mut T) + Sync) {
        let count = match self {
            Self::All => rayon::current_num_threads(),
            Self::One => return items.iter_mut().for_each(work),
            Self::Own(pool) => pool.current_num_threads() + 1,
        };
        let (helpers, length) = (count.min(items.len()).saturating_sub(1), items.len());
        let turns = Mutex::new(items.chunks_mut((length / (TURNS * count)).max(1)));
        // Helpers start from the back, so that most items stay with one thread's cache.
        let take_turns = |is_helper: bool| loop {
            let mut turns = turns.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(turn) = (if is_helper { turns.next_back() } else { turns.next() }) else {
                break;
            };
            drop(turns);
            turn.iter_mut().for_each(&work);
        };
        match self {
            Self::Own(pool) => pool.in_place_scope(|scope| share(scope, helpers, &take_turns)),
            _ => rayon::in_place_scope(|scope| share(scope, helpers, &take_turns)),
        }
    }
}

fn share<'a>(scope: &Scope<'a>, helpers: usize, take_turns: &'a (impl Fn(bool) + Sync)) {
    (0..helpers).for_each(|_| scope.spawn(move |_| take_turns(true)));
    take_turns(false);
}
