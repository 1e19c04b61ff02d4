//! The articulated-body factorisation of H = Sᵀ I S + diagonal + Σ Jᵀ G J.
//!
//! From the leaves inward, a freedom with U = I S, W = Iᵀ S and the pivot D = Sᵀ U + diagonal hands
//! I − U Wᵀ / D to its parent. I need not be symmetric, since a sliding contact adds to it. Freedoms
//! that rows tie together are eliminated as one [`Block`], for which D is a small dense matrix.
//!
//! Only what lies between a change and its root is factored again.

use crate::block::Blocks;
use crate::lanes::{Simd, with_simd};
use crate::spatial::{Matrix, Six};
use crate::tree::NONE;
use crate::wide::Screw;
use crate::{Kinematics, Tree};

/// What the elimination of one freedom leaves: U and W / D. In a block, the second is its row of D⁻¹ Wᵀ.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pivot {
    pub column: Six,
    pub row: Six,
}

#[derive(Clone, Copy, Default)]
struct Marks {
    is_stale: bool,
    is_skew: bool,
    /// Whether what is added to its node must be given again.
    is_emptied: bool,
    /// Whether its node has an inertia added, and whether that one is not symmetric.
    has_added: bool,
    adds_skew: bool,
}

impl Marks {
    const EMPTIED: Self = Self {
        is_stale: true,
        is_skew: false,
        is_emptied: true,
        has_added: false,
        adds_skew: false,
    };
}

#[derive(Default)]
pub(crate) struct Factors {
    pub blocks: Blocks,
    // By freedom.
    marks: Vec<Marks>,
    diagonal: Vec<f64>,
    inverses: Vec<f64>,
    pivots: Vec<Pivot>,
    added: Vec<Matrix>,
    handed: Vec<Matrix>,
}

impl Factors {
    /// Starts again from the links' own inertias.
    pub fn clear(&mut self, tree: &Tree) {
        let count = tree.freedoms.len();
        self.marks.clear();
        self.marks.resize(count, Marks::EMPTIED);
        self.diagonal.resize(count, 0.0);
        self.inverses.resize(count, 0.0);
        self.pivots.resize(count, Pivot::default());
        self.added.resize(count, Matrix::ZERO);
        self.handed.resize(count, Matrix::ZERO);
        self.blocks.clear(count);
    }

    /// Unties the freedoms, before the blocks are described anew.
    #[inline(always)]
    pub fn untie(&mut self) {
        self.blocks.untie(|freedom| self.marks[freedom].is_stale = true);
    }

    /// Takes away what was added to a node.
    #[inline(always)]
    pub fn remove_inertia(&mut self, node: u32) {
        self.marks[node as usize - 1] = Marks::EMPTIED;
    }

    /// Whether a node's added inertia must be given again.
    #[inline(always)]
    pub fn takes_inertia(&self, node: u32) -> bool {
        self.marks[node as usize - 1].is_emptied
    }

    /// The inertia that is added to such a node. `is_skew` says that this addition is not symmetric.
    #[inline(always)]
    pub fn add_inertia(&mut self, node: u32, is_skew: bool) -> &mut Matrix {
        let (marks, added) =
            (&mut self.marks[node as usize - 1], &mut self.added[node as usize - 1]);
        if !std::mem::replace(&mut marks.has_added, true) {
            *added = Matrix::ZERO;
        }
        marks.adds_skew |= is_skew;
        added
    }

    /// The inward pass. Returns whether every pivot that it renewed was positive.
    pub fn factor(&mut self, tree: &Tree, kinematics: &Kinematics, diagonal: &[f64]) -> bool {
        with_simd!(|simd| self.factor_with(simd, tree, kinematics, diagonal))
    }

    #[inline(always)]
    fn factor_with<S: Simd>(
        &mut self,
        simd: S,
        tree: &Tree,
        kinematics: &Kinematics,
        diagonal: &[f64],
    ) -> bool {
        let count = tree.freedoms.len();
        let (family, subspaces, diagonal) =
            (&tree.family[..count], &kinematics.subspaces[..count], &diagonal[..count]);
        let (marks, pivots, handed) =
            (&mut self.marks[..count], &mut self.pivots[..count], &mut self.handed[..count]);
        let mut is_definite = true;
        for j in (0..count).rev() {
            let (own, is_tied) = (marks[j], self.blocks.is_tied(j));
            if !(own.is_stale | is_tied) && diagonal[j] == self.diagonal[j] {
                continue;
            }
            if let Some(parent) = marks.get_mut((tree.parents[j] as usize).wrapping_sub(1)) {
                parent.is_stale = true;
            }
            let (mut inertia, mut is_skew) = (kinematics.inertias[j].load(simd), own.adds_skew);
            if own.has_added {
                inertia.add(&self.added[j]);
            }
            let mut child = family[j].first_child;
            while child != NONE {
                inertia.add(&handed[child as usize]);
                is_skew |= marks[child as usize].is_skew;
                child = family[child as usize].next_sibling;
            }
            let (subspace, column) = (subspaces[j].load(simd), inertia.times(&subspaces[j]));
            let row = if is_skew { inertia.transpose_times(subspace) } else { column };
            let pivot = subspace.dot(column) + simd.splat(diagonal[j]);
            if is_tied {
                pivots[j] = Pivot { column: column.store(), row: row.store() };
                inertia.store(&mut handed[j]);
                if let Some(block) =
                    self.blocks.add_freedom(simd, tree, subspaces, j, pivot.first(), &pivots[j])
                {
                    is_definite &= block.eliminate(simd, pivots, &mut handed[j]);
                    is_skew = true;
                }
            } else {
                let inverse = simd.splat(1.0).div(pivot);
                inertia.subtract_outer(column.scaled(inverse), row);
                inertia.store(&mut handed[j]);
                pivots[j] = Pivot {
                    column: column.scaled(inverse).store(),
                    row: row.scaled(inverse).store(),
                };
                (self.inverses[j], is_definite) =
                    (inverse.first(), is_definite & (pivot.first() > 0.0));
            }
            (marks[j], self.diagonal[j]) =
                (Marks { is_stale: false, is_emptied: false, is_skew, ..own }, diagonal[j]);
        }
        is_definite
    }

    /// 1 / D of a freedom that is not tied: its inverse mass if its parent were held.
    pub fn inverse_pivot(&self, freedom: usize) -> f64 {
        self.inverses[freedom]
    }

    /// Solves H x = τ + Sᵀ f. On entry `values` is τ by freedom, and `sixes` is the wrench f on each
    /// node. On return they are x, and each node's twist. Returns the largest entry of those.
    pub fn solve(
        &mut self,
        tree: &Tree,
        kinematics: &Kinematics,
        values: &mut [f64],
        sixes: &mut [Six],
    ) -> f64 {
        with_simd!(|simd| self.solve_with(simd, tree, kinematics, values, sixes))
    }

    #[inline(always)]
    fn solve_with<S: Simd>(
        &mut self,
        simd: S,
        tree: &Tree,
        kinematics: &Kinematics,
        values: &mut [f64],
        sixes: &mut [Six],
    ) -> f64 {
        let count = tree.freedoms.len();
        let (parents, subspaces) = (&tree.parents[..count], &kinematics.subspaces[..count]);
        let (values, sixes, pivots) =
            (&mut values[..count], &mut sixes[..=count], &self.pivots[..count]);
        let inverses = &self.inverses[..count];
        for j in (0..count).rev() {
            let mut wrench = sixes[j + 1].load(simd);
            let value = subspaces[j].load(simd).dot(wrench) + simd.splat(values[j]);
            if !self.blocks.is_tied(j) {
                wrench = wrench.minus(pivots[j].column.load(simd), value);
                values[j] = value.first() * inverses[j];
            } else {
                values[j] = value.first();
                if let Some(block) = self.blocks.ending_at(j) {
                    wrench = wrench - block.solve(simd, pivots, values);
                }
            }
            let parent = &mut sixes[parents[j] as usize];
            *parent = (parent.load(simd) + wrench).store();
        }
        let mut largest = simd.splat(0.0);
        sixes[0] = Six::ZERO;
        for j in 0..count {
            let carried = sixes[parents[j] as usize].load(simd);
            let root: Screw<S> = match self.blocks.root_of(j) {
                Some(root) => sixes[root].load(simd),
                None => carried,
            };
            let value = simd.splat(values[j]) - pivots[j].row.load(simd).dot(root);
            let twist = carried.plus(subspaces[j].load(simd), value);
            (values[j], sixes[j + 1], largest) =
                (value.first(), twist.store(), twist.widen(largest));
        }
        largest.largest()
    }
}
