//! A factorisation cut into runs of columns, for threads to share.
//!
//! A column needs only its descendants in the elimination tree. Small subtrees therefore need
//! nothing, and go first. Each column above them is a task of its own, and waits for what it needs.

use std::ops::Range;

use super::Pattern;
use crate::buffers::{refill, span};

/// The subtrees are cut so that none has more than this share of the work.
const SHARES: usize = 24;

#[derive(Default)]
pub(crate) struct Tasks {
    /// Their columns, ascending, and whether they are whole subtrees.
    pub list: Vec<(Range<usize>, bool)>,
    /// The task of each column.
    pub owners: Vec<u32>,
    /// For each column, the products of blocks in its subtree, and that subtree's size.
    subtrees: Vec<[usize; 2]>,
}

impl Tasks {
    /// Leaves the list empty unless every subtree's columns are consecutive.
    pub fn plan(&mut self, pattern: &Pattern) {
        let Pattern { column_start, rows, left, left_start, .. } = pattern;
        let size = pattern.size();
        let parent = |column| rows[span(column_start, column)].get(1).map(|&row| row as usize);
        self.list.clear();
        refill(&mut self.subtrees, size, [0, 1]);
        let mut total = 0;
        for column in 0..size {
            let updates = left[span(left_start, column)].iter();
            let own = span(column_start, column).len()
                + updates.map(|&(from, slot)| column_start[from as usize + 1] - slot).sum::<u32>()
                    as usize;
            self.subtrees[column][0] += own;
            total += own;
            if let Some(parent) = parent(column) {
                let [work, count] = self.subtrees[column];
                self.subtrees[parent][0] += work;
                self.subtrees[parent][1] += count;
            }
        }
        let first = |column: usize| column + 1 - self.subtrees[column][1];
        if (0..size).any(|column| parent(column).is_some_and(|up| first(column) < first(up))) {
            return;
        }
        let is_small = |column: usize| self.subtrees[column][0] * SHARES <= total;
        let (mut start, mut work) = (0, 0);
        for column in (0..size).filter(|&column| !parent(column).is_some_and(is_small)) {
            work += self.subtrees[column][0];
            // Neighbouring subtrees share a task until it is worth the taking.
            let is_last = column + 1 == size || !is_small(column) || !is_small(column + 1);
            if is_last || 2 * work * SHARES > total {
                self.list.push((start..column + 1, is_small(column)));
                (start, work) = (column + 1, 0);
            }
        }
        self.owners.clear();
        for (task, (columns, _)) in (0..).zip(&self.list) {
            self.owners.resize(columns.end, task);
        }
    }
}
