//! How a tree's freedoms hang together.

use std::ops::AddAssign;

use crate::equations::mechanism::Mechanism;

pub(super) struct Topology {
    /// Each freedom after the one that carries it.
    pub order: Vec<usize>,
    pub parents: Vec<Option<usize>>,
    /// For each freedom, the first of the three that turn together, or itself.
    pub groups: Vec<usize>,
    /// The freedoms that move each one's axis: those that carry it, and those of its group.
    pub movers: Vec<Vec<usize>>,
    /// Each body that moves, with its last freedom.
    pub links: Vec<(usize, usize)>,
}

impl Topology {
    pub fn new(mechanism: &Mechanism) -> Self {
        let (nv, free) = (mechanism.nv(), mechanism.free.iter().map(|own| own.1 + 3));
        let mut groups = Vec::from_iter(0..nv);
        for first in free.chain(mechanism.balls.iter().copied()) {
            groups[first..][..3].fill(first);
        }
        let (mut parents, mut movers) = (vec![None; nv], vec![Vec::new(); nv]);
        for path in &mechanism.paths {
            for (depth, &j) in path.iter().enumerate() {
                parents[j] = path.get(depth + 1).copied();
                let later = path[..depth].iter().filter(|&&k| groups[k] == groups[j]);
                movers[j] = later.chain(&path[depth..]).copied().collect();
            }
        }
        let links = mechanism.paths.iter().enumerate();
        let links = links.filter_map(|(body, path)| Some((body, *path.first()?))).collect();
        let mut order = Vec::from_iter(0..nv);
        order.sort_by_key(|&j| std::iter::successors(Some(j), |&k| parents[k]).count());
        Self { order, parents, groups, movers, links }
    }

    /// Adds each freedom's entry to those of the freedoms that carry it.
    pub fn sum_inward<T: Copy + AddAssign>(&self, sums: &mut [T]) {
        for &j in self.order.iter().rev() {
            if let Some(parent) = self.parents[j] {
                let own = sums[j];
                sums[parent] += own;
            }
        }
    }
}
