//! Filling vectors whose memory is kept from solve to solve.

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
