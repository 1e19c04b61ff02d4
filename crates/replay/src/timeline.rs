//! A sequence that stays within a memory budget by halving its rate.

/// The bytes of one timeline of plotted values.
const PLOT_BYTES: usize = 1 << 20;
/// The fewest and the most entries that fill such a timeline, whatever their size. The most are
/// more than a plot has pixels.
const PLOT_ENTRIES: [usize; 2] = [256, 4096];

/// What an entry of this many bytes costs in a timeline [for plots](Timeline::for_plots).
pub(crate) fn share_of_plots(bytes: usize) -> usize {
    bytes.clamp(PLOT_BYTES / PLOT_ENTRIES[1], PLOT_BYTES / PLOT_ENTRIES[0])
}

/// What a [`Timeline`] holds: a summary of one or more consecutive steps.
pub(crate) trait Entry {
    /// Extends this entry to the end of the one after it.
    fn absorb(&mut self, later: Self);
    /// What the entry counts towards the budget.
    fn cost(&self) -> usize;
}

/// The first entry pushed, then one entry for every `stride` pushes, up to the very last push.
#[derive(Clone, Debug)]
pub(crate) struct Timeline<T> {
    entries: Vec<T>,
    stride: u64,
    /// How many pushes the last entry has taken, or 0 if it is complete.
    open: u64,
    /// The cost of all entries but the last.
    spent: usize,
    pub budget: usize,
}

impl<T: Entry> Timeline<T> {
    pub fn new(first: T, stride: u64, budget: usize) -> Self {
        Self { spent: 0, entries: vec![first], stride: stride.max(1), open: 0, budget }
    }

    /// Starts with an entry for every push.
    pub fn for_plots(first: T) -> Self {
        Self::new(first, 1, PLOT_BYTES)
    }

    pub fn entries(&self) -> &[T] {
        &self.entries
    }

    pub fn last(&self) -> &T {
        &self.entries[self.entries.len() - 1]
    }

    pub fn last_mut(&mut self) -> &mut T {
        let last = self.entries.len() - 1;
        &mut self.entries[last]
    }

    pub fn stride(&self) -> u64 {
        self.stride
    }

    pub fn set_stride(&mut self, stride: u64) {
        (self.stride, self.open) = (stride.max(1), 0);
    }

    pub fn push(&mut self, entry: T) {
        if self.open > 0 {
            self.last_mut().absorb(entry);
        } else {
            self.spent += self.last().cost();
            // The first entry stands alone, so an odd length pairs up the rest.
            if self.spent > self.budget && self.entries.len() % 2 == 1 && self.entries.len() > 1 {
                self.halve();
            }
            self.entries.push(entry);
        }
        self.open = (self.open + 1) % self.stride;
    }

    fn halve(&mut self) {
        let mut rest = self.entries.split_off(1).into_iter();
        while let (Some(mut earlier), Some(later)) = (rest.next(), rest.next()) {
            earlier.absorb(later);
            self.entries.push(earlier);
        }
        self.stride *= 2;
        self.spent = self.entries.iter().map(T::cost).sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last step covered, and how many steps are covered.
    struct Span(u64, u64);

    impl Entry for Span {
        fn absorb(&mut self, later: Self) {
            *self = Span(later.0, self.1 + later.1);
        }
        fn cost(&self) -> usize {
            1
        }
    }

    #[test]
    fn stays_bounded_evenly_spaced_and_complete() {
        for (stride, budget) in [(1, 10), (3, 11), (4, 0)] {
            let mut timeline = Timeline::new(Span(0, 0), stride, budget);
            for step in 1..=1000 {
                timeline.push(Span(step, 1));
                let entries = timeline.entries();
                assert!(entries.len() <= budget.max(1) + 2);
                assert_eq!(entries.iter().map(|span| span.1).sum::<u64>(), step);
                for (i, span) in entries.iter().enumerate() {
                    assert_eq!(span.0, step.min(i as u64 * timeline.stride()));
                }
            }
        }
    }
}
