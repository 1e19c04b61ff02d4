//! A part of a list, in eight bytes.

use std::ops::Range;

/// Consecutive indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(start: usize, len: usize) -> Self {
        Self { start: start as u32, len: len as u32 }
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        self.start as usize
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start()..self.start() + self.len()
    }
}

impl From<Range<usize>> for Span {
    #[inline(always)]
    fn from(range: Range<usize>) -> Self {
        Self::new(range.start, range.len())
    }
}

/// Where the entries of a list lie in a longer one, as few pairs of spans as possible.
#[derive(Clone, Default)]
pub(crate) struct Runs(Vec<(Span, u32)>);

impl Runs {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Notes that the entries `own` lie at `start` and after in the longer list.
    #[inline(always)]
    pub fn push(&mut self, own: Span, start: usize) {
        match self.0.last_mut() {
            Some((last, at))
                if last.start + last.len == own.start && *at + last.len == start as u32 =>
            {
                last.len += own.len
            }
            _ => self.0.push((own, start as u32)),
        }
    }

    /// Each run's place in the list, and in the longer one.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        self.0.iter().map(|&(own, start)| (own.range(), Span { start, ..own }.range()))
    }
}
