//! How a caller lends its threads to detection. It is internal to linkwork.

/// Threads that share some work.
pub trait Executor {
    /// How many turns the work is best cut into.
    fn turns(&self) -> usize;

    /// Calls `work` on every turn, in any order.
    fn for_each<T>(
        &self,
        turns: impl DoubleEndedIterator<Item = T> + Send,
        work: impl Fn(T) + Sync,
    );
}

/// The calling thread alone.
#[derive(Clone, Copy, Debug)]
pub struct Sequential;

impl Executor for Sequential {
    fn turns(&self) -> usize {
        1
    }

    #[inline]
    fn for_each<T>(
        &self,
        turns: impl DoubleEndedIterator<Item = T> + Send,
        work: impl Fn(T) + Sync,
    ) {
        turns.for_each(work);
    }
}
