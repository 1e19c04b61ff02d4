//! Which freedoms rows tie to each other, by union-find.

use crate::Tree;
use crate::tree::NONE;

/// Sets of tied freedoms. Two that are tied to anything are in one set if either carries the other directly.
#[derive(Default)]
pub(crate) struct Ties {
    /// For each freedom, itself or a lower one of its set, or `NONE` if it is not tied.
    leaders: Vec<u32>,
    has_any: bool,
}

impl Ties {
    #[inline]
    pub fn clear(&mut self, freedoms: usize) {
        if std::mem::take(&mut self.has_any) || self.leaders.len() != freedoms {
            self.leaders.clear();
            self.leaders.resize(freedoms, NONE);
        }
    }

    #[inline]
    pub fn copy(&mut self, other: &Self) {
        self.leaders.clone_from(&other.leaders);
        self.has_any = other.has_any;
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        !self.has_any
    }

    /// Ties the freedoms between two nodes.
    #[inline(always)]
    pub fn add_path(&mut self, tree: &Tree, mut nodes: [u32; 2]) {
        let mut tops = [None; 2];
        while nodes[0] != nodes[1] {
            let side = usize::from(nodes[0] < nodes[1]);
            let freedom = nodes[side] - 1;
            self.mark(freedom);
            (tops[side], nodes[side]) = (Some(freedom), tree.parents[freedom as usize]);
        }
        if let [Some(a), Some(b)] = tops {
            self.join(a, b);
        }
    }

    /// Ties freedoms that are connected in the tree, or through a node that carries them.
    #[inline(always)]
    pub fn add_line(&mut self, tree: &Tree, entries: &[(u32, f64)]) {
        let Some(lowest) = entries.iter().map(|entry| entry.0).min() else { return };
        let root = tree.parents[lowest as usize];
        self.mark(lowest);
        for &(freedom, _) in entries {
            self.mark(freedom);
            if freedom != lowest && tree.parents[freedom as usize] == root {
                self.join(lowest, freedom);
            }
        }
    }

    /// Visits each tied freedom in ascending order, with the lowest of its set.
    #[inline(always)]
    pub fn for_each(&mut self, tree: &Tree, mut visit: impl FnMut(usize, usize)) {
        for (freedom, node) in (0..).zip(&tree.parents) {
            let is_tied = |k: u32| self.leaders.get(k as usize).is_some_and(|own| *own != NONE);
            if is_tied(freedom) && is_tied(node.wrapping_sub(1)) {
                self.join(freedom, node - 1);
            }
        }
        for freedom in 0..self.leaders.len() {
            if let Some(&lowest) = self.leaders.get(self.leaders[freedom] as usize) {
                self.leaders[freedom] = lowest;
                visit(freedom, lowest as usize);
            }
        }
    }

    #[inline(always)]
    fn mark(&mut self, freedom: u32) {
        let leader = &mut self.leaders[freedom as usize];
        (*leader, self.has_any) = (freedom.min(*leader), true);
    }

    #[inline(always)]
    fn join(&mut self, a: u32, b: u32) {
        let lowest = |mut freedom: u32| {
            while self.leaders[freedom as usize] != freedom {
                freedom = self.leaders[freedom as usize];
            }
            freedom
        };
        let (a, b) = (lowest(a), lowest(b));
        self.leaders[a.max(b) as usize] = a.min(b);
    }
}
