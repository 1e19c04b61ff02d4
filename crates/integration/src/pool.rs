//! A thread pool that outlives a `fork`.

use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// Threads of one's own. A forked child inherits none of them, so it starts new ones at first use.
#[derive(Debug)]
pub(crate) struct Pool {
    threads: usize,
    /// The process that has the threads.
    process: u32,
    /// Taken only when it is dropped.
    pool: Option<ThreadPool>,
    in_child: OnceLock<Box<Pool>>,
}

impl Pool {
    pub fn new(threads: usize) -> Result<Self, ThreadPoolBuildError> {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
        let (threads, process) = (pool.current_num_threads(), std::process::id());
        Ok(Self { threads, process, pool: Some(pool), in_child: OnceLock::new() })
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The pool whose threads run in this process.
    pub fn get(&self) -> &ThreadPool {
        let start = || Self::new(self.threads).expect("a forked process could not start threads");
        match &self.pool {
            Some(pool) if self.process == std::process::id() => pool,
            _ => self.in_child.get_or_init(|| start().into()).get(),
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Stopping the parent's threads would wait for locks that they held at the fork.
        if self.process != std::process::id() {
            std::mem::forget(self.pool.take());
        }
    }
}
