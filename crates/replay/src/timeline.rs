//! A sequence that stays within a memory budget by halving its rate.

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
    /// The cost of the complete entries.
    spent: usize,
    pub budget: usize,
}

impl<T: Entry> Timeline<T> {
    pub fn new(first: T, stride: u64, budget: usize) -> Self {
        Self { spent: first.cost(), entries: vec![first], stride: stride.max(1), open: 0, budget }
    }

    pub fn entries(&self) -> &[T] {
        &self.entries
    }

    pub fn last(&self) -> &T {
        &self.entries[self.entries.len() - 1]
    }

    pub fn stride(&self) -> u64 {
        self.stride
    }

    pub fn set_stride(&mut self, stride: u64) {
        (self.stride, self.open) = (stride.max(1), 0);
    }

    pub fn push(&mut self, entry: T) {
        match self.entries.last_mut() {
            Some(last) if self.open > 0 => last.absorb(entry),
            _ => self.entries.push(entry),
        }
        self.open = (self.open + 1) % self.stride;
        if self.open == 0 {
            self.spent += self.last().cost();
            // The first entry stands alone, so an odd length pairs up the rest.
            if self.spent > self.budget && self.entries.len() % 2 == 1 {
                self.halve();
            }
        }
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
