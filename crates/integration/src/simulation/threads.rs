//! Sharing a step's work among threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use linkwork_collision::executor::Executor;
use linkwork_solvers::Team;
use rayon::{Scope, Yield};

use crate::Error;
use crate::pool::Pool;

/// Each thread takes about this many turns at even work, so that none is left with a long one.
const TURNS: usize = 4;
/// How often an idle thread looks for news before it sleeps: for about a millisecond. Waking a
/// thread takes as long as a whole stage of a step.
const PATIENCE: usize = 3000;
/// More threads than this would only wait for each other in one solve.
const LARGEST_TEAM: usize = 8;

/// The calling thread and its helpers. It works too, which saves the wait for a thread to wake.
#[derive(Clone, Default)]
pub(super) enum Threads {
    /// As many as rayon's current pool has.
    #[default]
    All,
    One,
    /// One more than this pool has.
    Own(Arc<Pool>),
}

impl Threads {
    pub fn new(count: Option<usize>) -> Result<Self, Error> {
        match count {
            None => Ok(Self::All),
            Some(..=1) => Ok(Self::One),
            Some(count) => Pool::new(count - 1)
                .map(|pool| Self::Own(Arc::new(pool)))
                .map_err(|error| Error::invalid("option \"threads\"", error.to_string())),
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::All => rayon::current_num_threads(),
            Self::One => 1,
            Self::Own(pool) => pool.threads() + 1,
        }
    }

    /// These threads for a solver, unless there is only one.
    pub fn team(&self) -> Option<Arc<dyn Team>> {
        (self.count() > 1).then(|| Arc::new(self.clone()) as _)
    }

    /// Runs `work` here, and on this many helpers.
    fn share(&self, helpers: usize, work: &(dyn Fn(bool) + Sync)) {
        let busy = AtomicUsize::new(helpers);
        match self {
            Self::Own(pool) => pool.get().in_place_scope(|scope| share(scope, &busy, work)),
            _ => rayon::in_place_scope(|scope| share(scope, &busy, work)),
        }
    }

    /// Keeps the helpers looking for work between stages, until the result is dropped.
    #[inline]
    pub fn keep_awake(&self) -> Option<Awake> {
        // A caller that is itself in a pool could be handed its helper's wait.
        if matches!(self, Self::One) || rayon::current_thread_index().is_some() {
            return None;
        }
        let is_over = Arc::new(AtomicBool::new(false));
        for _ in 1..self.count() {
            let is_over = is_over.clone();
            match self {
                Self::Own(pool) => pool.get().spawn(move || look_for_work(&is_over)),
                _ => rayon::spawn(move || look_for_work(&is_over)),
            }
        }
        Some(Awake(is_over))
    }
}

pub(super) struct Awake(Arc<AtomicBool>);

impl Drop for Awake {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn look_for_work(is_over: &AtomicBool) {
    let mut idle = 0;
    while idle < PATIENCE && !is_over.load(Ordering::Relaxed) {
        idle = if rayon::yield_now() == Some(Yield::Executed) { 0 } else { idle + 1 };
        std::thread::yield_now();
    }
}

impl Executor for Threads {
    #[inline]
    fn turns(&self) -> usize {
        if matches!(self, Self::One) { 1 } else { TURNS * self.count() }
    }

    #[inline]
    fn for_each<T>(
        &self,
        turns: impl DoubleEndedIterator<Item = T> + Send,
        work: impl Fn(T) + Sync,
    ) {
        if matches!(self, Self::One) {
            return turns.for_each(work);
        }
        let helpers = self.count().min(turns.size_hint().0).saturating_sub(1);
        let turns = Mutex::new(turns);
        // Helpers start from the back, so that most items stay with one thread's cache.
        let take_turns = |is_helper: bool| {
            loop {
                let mut turns = turns.lock().unwrap_or_else(PoisonError::into_inner);
                let Some(turn) = (if is_helper { turns.next_back() } else { turns.next() }) else {
                    break;
                };
                drop(turns);
                work(turn);
            }
        };
        self.share(helpers, &take_turns)
    }
}

impl Team for Threads {
    fn run(&self, work: &(dyn Fn(bool) + Sync)) {
        self.share(self.count().min(LARGEST_TEAM) - 1, work)
    }
}

/// `busy` counts the helpers, and then those that have yet to finish.
fn share<'a>(scope: &Scope<'a>, busy: &'a AtomicUsize, take_turns: &'a (dyn Fn(bool) + Sync)) {
    for _ in 0..busy.load(Ordering::Relaxed) {
        scope.spawn(move |_| {
            take_turns(true);
            busy.fetch_sub(1, Ordering::Relaxed);
        });
    }
    take_turns(false);
    // The scope would wait for them too, but asleep. A thread of a pool has other work to do.
    let patience = if rayon::current_thread_index().is_none() { PATIENCE } else { 0 };
    (0..patience)
        .take_while(|_| busy.load(Ordering::Relaxed) > 0)
        .for_each(|_| std::thread::yield_now());
}
