//! Sparse and dense factorisations that know nothing of bodies or laws.

mod dense;
mod factor;
mod lanewise;
mod ordering;
pub(crate) mod paired;
mod pattern;
mod pivot;
pub(crate) mod simd;
pub(crate) mod single;
mod substitution;
#[cfg(feature = "faer")]
mod supernodal;

pub(crate) use dense::{DenseLu, Square};
pub(crate) use factor::TileMatrix;
pub(crate) use ordering::Graph;
pub(crate) use pattern::Pattern;

/// Makes `values` hold `len` copies of `value`, keeping its memory.
#[inline]
pub(crate) fn refill<T: Clone>(values: &mut Vec<T>, len: usize, value: T) {
    values.clear();
    values.resize(len, value);
}

/// Sorts items into buckets. `start` gets each bucket's offset into `sorted`, and one past the end.
pub(crate) fn bucket<T: Copy + Default>(
    buckets: usize,
    items: impl Iterator<Item = (u32, T)> + Clone,
    start: &mut Vec<u32>,
    sorted: &mut Vec<T>,
) {
    refill(start, buckets + 2, 0);
    items.clone().for_each(|(key, _)| start[key as usize + 2] += 1);
    (2..start.len()).for_each(|k| start[k] += start[k - 1]);
    refill(sorted, start[buckets + 1] as usize, T::default());
    items.for_each(|(key, item)| {
        let next = &mut start[key as usize + 1];
        sorted[*next as usize] = item;
        *next += 1;
    });
    start.pop();
}

/// The extent of one bucket.
#[inline(always)]
pub(crate) fn span(start: &[u32], index: usize) -> std::ops::Range<usize> {
    start[index] as usize..start[index + 1] as usize
}
