//! The articulated-body factorisation of H = Sᵀ I S + diagonal + Σ Jᵀ G J.
//!
//! From the leaves inward, a freedom with U = I S, W = Iᵀ S and the pivot D = Sᵀ U + diagonal hands
//! I − U Wᵀ / D to its parent. I need not be symmetric, since a sliding contact adds to it.
//!
//! A row between two branches ties their freedoms together. Those, with their ancestors, form the
//! *trunk*: they hand on I itself, and leave their entries of H to a dense factorisation.

use crate::dense::Dense;
use crate::spatial::{Matrix, Six};
use crate::tree::NONE;
use crate::{Kinematics, Tree};

/// What the elimination of one freedom leaves.
#[derive(Clone, Copy, Default)]
struct Pivot {
    /// U / D and W / D.
    column: Six,
    row: Six,
}

/// Use it in this order: [`start`](Self::start); `add_*` and [`tie`](Self::tie);
/// [`eliminate`](Self::eliminate); `couple_*`; [`finish`](Self::finish); [`solve`](Self::solve).
#[derive(Default)]
pub(crate) struct Factors {
    /// By node.
    inertias: Vec<Matrix>,
    is_skew: Vec<bool>,
    /// By freedom. It holds the diagonal until the elimination, and then 1 / D.
    diagonal: Vec<f64>,
    pivots: Vec<Pivot>,
    /// Each freedom's place in the trunk, if it has one.
    places: Vec<u32>,
    trunk: Vec<u32>,
    dense: Dense,
    /// The freedoms between two nodes, with their signed subspaces.
    between: Vec<(usize, Six)>,
}

impl Factors {
    /// Starts from the links' own inertias.
    #[inline(always)]
    pub fn start(&mut self, tree: &Tree, kinematics: &Kinematics, diagonal: &[f64]) {
        let count = tree.freedoms.len();
        self.inertias.resize(count + 1, Matrix::ZERO);
        self.pivots.resize(count, Pivot::default());
        self.inertias[0] = Matrix::ZERO;
        for (index, link) in tree.links.iter().enumerate() {
            let (inertia, node) = (kinematics.inertia(tree, index), link.node as usize);
            if link.count == 0 {
                self.inertias[node].add(&inertia);
            } else {
                self.inertias[link.first as usize + 1..node].fill(Matrix::ZERO);
                self.inertias[node] = inertia;
            }
        }
        self.is_skew.clear();
        self.is_skew.resize(count + 1, false);
        self.diagonal.clear();
        self.diagonal.extend_from_slice(diagonal);
        self.places.clear();
        self.places.resize(count, NONE);
    }

    #[inline(always)]
    pub fn add_diagonal(&mut self, freedom: usize, gain: f64) {
        self.diagonal[freedom] += gain;
    }

    /// A node's inertia, to add to. `is_skew` says that the addition is not symmetric.
    #[inline(always)]
    pub fn add_inertia(&mut self, node: u32, is_skew: bool) -> &mut Matrix {
        self.is_skew[node as usize] |= is_skew;
        &mut self.inertias[node as usize]
    }

    /// Puts the freedoms that carry a node into the trunk.
    #[inline(always)]
    pub fn tie(&mut self, tree: &Tree, node: u32) {
        for freedom in tree.path(node) {
            if std::mem::replace(&mut self.places[freedom], 0) != NONE {
                break;
            }
        }
    }

    /// The inward pass. Returns whether every pivot was positive.
    #[inline(always)]
    pub fn eliminate(&mut self, tree: &Tree, kinematics: &Kinematics) -> bool {
        self.trunk.clear();
        for (freedom, place) in self.places.iter_mut().enumerate().filter(|entry| *entry.1 != NONE)
        {
            *place = self.trunk.len() as u32;
            self.trunk.push(freedom as u32);
        }
        self.dense.reset(self.trunk.len());
        let mut is_definite = true;
        for j in (0..tree.freedoms.len()).rev() {
            let (subspace, parent) = (&kinematics.subspaces[j], tree.parents[j] as usize);
            let (inner, outer) = self.inertias.split_at_mut(j + 1);
            let (inertia, is_skew) = (&outer[0], self.is_skew[j + 1]);
            let column = inertia.times(subspace);
            let row = if is_skew { inertia.transpose_times(subspace) } else { column };
            let pivot = subspace.dot(&column) + self.diagonal[j];
            self.is_skew[parent] |= is_skew;
            let place = self.places[j];
            if place == NONE {
                let inverse = 1.0 / pivot;
                (self.diagonal[j], is_definite) = (inverse, is_definite & (pivot > 0.0));
                self.pivots[j] = Pivot { column: column * inverse, row: row * inverse };
                inner[parent].add_reduced(inertia, &column, &self.pivots[j].row);
                continue;
            }
            inner[parent].add(inertia);
            self.dense.add(place, place, pivot);
            for k in tree.path(parent as u32) {
                self.dense.add(self.places[k], place, kinematics.subspaces[k].dot(&column));
                self.dense.add(place, self.places[k], kinematics.subspaces[k].dot(&row));
            }
        }
        is_definite
    }

    /// Adds `gain` Jᵀ J for a row whose freedoms are in the trunk.
    #[inline(always)]
    pub fn couple_row(&mut self, entries: &[(u32, f64)], gain: f64) {
        for &(i, first) in entries {
            let (place, scaled) = (self.places[i as usize], gain * first);
            for &(j, second) in entries {
                self.dense.add(place, self.places[j as usize], scaled * second);
            }
        }
    }

    /// Adds an inertia on the twist of one node of the trunk relative to another.
    #[inline(always)]
    pub fn couple_nodes(
        &mut self,
        tree: &Tree,
        kinematics: &Kinematics,
        nodes: [u32; 2],
        gain: &Matrix,
    ) {
        let [mut a, mut b] = nodes;
        self.between.clear();
        while a != b {
            let (node, sign) = if a > b { (&mut a, -1.0) } else { (&mut b, 1.0) };
            let freedom = *node as usize - 1;
            self.between.push((freedom, kinematics.subspaces[freedom] * sign));
            *node = tree.parents[freedom];
        }
        for (j, subspace) in &self.between {
            let column = gain.times(subspace);
            for (i, other) in &self.between {
                self.dense.add(self.places[*i], self.places[*j], other.dot(&column));
            }
        }
    }

    /// Factors the trunk. Returns whether every pivot was positive.
    #[inline(always)]
    pub fn finish(&mut self) -> bool {
        self.dense.factor()
    }

    /// 1 / D of a freedom outside the trunk: its inverse mass if its parent were held.
    pub fn inverse_pivot(&self, freedom: usize) -> f64 {
        self.diagonal[freedom]
    }

    /// Solves H x = τ + Sᵀ f. On entry `values` is τ by freedom, and `sixes` is the wrench f on each
    /// node. On return they are x, and each node's twist.
    #[inline(always)]
    pub fn solve(
        &mut self,
        tree: &Tree,
        kinematics: &Kinematics,
        values: &mut [f64],
        sixes: &mut [Six],
    ) {
        let count = tree.freedoms.len();
        let (parents, subspaces) = (&tree.parents[..count], &kinematics.subspaces[..count]);
        let (places, pivots) = (&self.places[..count], &self.pivots[..count]);
        let (values, sixes, inverses) =
            (&mut values[..count], &mut sixes[..=count], &self.diagonal[..count]);
        for j in (0..count).rev() {
            let mut wrench = sixes[j + 1];
            values[j] += subspaces[j].dot(&wrench);
            if places[j] == NONE {
                wrench -= pivots[j].column * values[j];
            }
            sixes[parents[j] as usize] += wrench;
        }
        if !self.trunk.is_empty() {
            self.dense.solve(&self.trunk, values);
        }
        sixes[0] = Six::ZERO;
        for j in 0..count {
            let carried = sixes[parents[j] as usize];
            if places[j] == NONE {
                values[j] = values[j] * inverses[j] - pivots[j].row.dot(&carried);
            }
            sixes[j + 1] = carried + subspaces[j] * values[j];
        }
    }
}
