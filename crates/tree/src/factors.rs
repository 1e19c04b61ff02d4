//! The articulated-body factorisation of H = Sᵀ I S + diagonal + Σ Jᵀ G J.
//!
//! From the leaves inward, a freedom with U = I S, W = Iᵀ S and the pivot D = Sᵀ U + diagonal hands
//! I − U Wᵀ / D to its parent. I need not be symmetric, since a sliding contact adds to it. Freedoms
//! that rows tie together are eliminated as one block, for which D is a small dense matrix.
//!
//! Only what lies between a change and its root is factored again.

use crate::block::Blocks;
use crate::lanes::{Simd, with_simd};
use crate::spatial::{Matrix, Six};
use crate::wide::Columns;
use crate::{Kinematics, Tree};

/// What the elimination of one freedom leaves: U / D, W / D and 1 / D. In a block they are U, its row
/// of D⁻¹ Wᵀ, and 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pivot {
    pub column: Six,
    pub row: Six,
    inverse: f64,
    /// The diagonal that it was factored with, or NaN if it must be factored again.
    diagonal: f64,
    /// Whether what it hands on is not symmetric.
    is_skew: bool,
    /// Whether what is added to its node must be given again, whether there is any such inertia, and
    /// whether that is not symmetric.
    is_emptied: bool,
    has_added: bool,
    adds_skew: bool,
}

impl Pivot {
    #[inline(always)]
    fn empty(&mut self) {
        (self.diagonal, self.is_emptied, self.has_added, self.adds_skew) =
            (f64::NAN, true, false, false);
    }
}

#[derive(Default)]
pub(crate) struct Factors {
    pub blocks: Blocks,
    // By freedom.
    pivots: Vec<Pivot>,
    added: Vec<Matrix>,
    handed: Vec<Matrix>,
}

impl Factors {
    /// Starts again from the links' own inertias.
    #[inline]
    pub fn clear(&mut self, tree: &Tree) {
        let count = tree.freedoms.len();
        if self.pivots.len() != count {
            self.pivots.resize(count, Pivot::default());
            self.added.resize(count, Matrix::ZERO);
            self.handed.resize(count, Matrix::ZERO);
            self.blocks.resize(count);
        }
        self.blocks.untie(|_| {});
        self.pivots.iter_mut().for_each(Pivot::empty);
    }

    /// Unties the freedoms, before the blocks are described anew.
    #[inline(always)]
    pub fn untie(&mut self) {
        self.blocks.untie(|freedom| self.pivots[freedom].diagonal = f64::NAN);
    }

    /// Takes away what was added to a node.
    #[inline(always)]
    pub fn remove_inertia(&mut self, node: u32) {
        self.pivots[node as usize - 1].empty();
    }

    /// Whether a node's added inertia must be given again.
    #[inline(always)]
    pub fn takes_inertia(&self, node: u32) -> bool {
        self.pivots[node as usize - 1].is_emptied
    }

    /// The inertia that is added to such a node. `is_skew` says that this addition is not symmetric.
    #[inline(always)]
    pub fn add_inertia(&mut self, node: u32, is_skew: bool) -> &mut Matrix {
        let (pivot, added) =
            (&mut self.pivots[node as usize - 1], &mut self.added[node as usize - 1]);
        if !std::mem::replace(&mut pivot.has_added, true) {
            *added = Matrix::ZERO;
        }
        pivot.adds_skew |= is_skew;
        added
    }

    /// The inward pass. Returns whether every pivot that it renewed was positive.
    pub fn factor(&mut self, tree: &Tree, kinematics: &Kinematics, diagonal: &[f64]) -> bool {
        match self.blocks.has_ties() {
            true => self.factor_all::<true>(tree, kinematics, diagonal),
            false => self.factor_all::<false>(tree, kinematics, diagonal),
        }
    }

    #[inline(always)]
    fn factor_all<const HAS_TIES: bool>(
        &mut self,
        tree: &Tree,
        kinematics: &Kinematics,
        diagonal: &[f64],
    ) -> bool {
        with_simd!(|simd| {
            let count = tree.family.len();
            let (family, subspaces, diagonal) =
                (&tree.family[..], &kinematics.subspaces[..count], &diagonal[..count]);
            let (pivots, handed, inertias) = (
                &mut self.pivots[..count],
                &mut self.handed[..count],
                &kinematics.inertias[..count],
            );
            let mut is_definite = true;
            for j in (0..count).rev() {
                let is_tied = HAS_TIES && self.blocks.is_tied(j);
                if pivots[j].diagonal == diagonal[j] && !is_tied {
                    continue;
                }
                if let Some(parent) = pivots.get_mut(family[j].parent as usize) {
                    parent.diagonal = f64::NAN;
                }
                let (mut inertia, mut is_skew) = (inertias[j].load(simd), pivots[j].adds_skew);
                if pivots[j].has_added {
                    inertia.add(&self.added[j]);
                }
                let mut child = family[j].first_child as usize;
                while child < count {
                    inertia.add(&handed[child]);
                    (is_skew, child) =
                        (is_skew | pivots[child].is_skew, family[child].next_sibling as usize);
                }
                let pivot = &mut pivots[j];
                (pivot.diagonal, pivot.is_skew, pivot.is_emptied) =
                    (diagonal[j], is_skew | is_tied, false);
                if !(is_skew | is_tied) {
                    is_definite &=
                        eliminate::<_, false>(inertia, &subspaces[j], pivot, &mut handed[j]);
                    continue;
                }
                inertia.store(&mut handed[j]);
                if !is_tied {
                    is_definite &= eliminate::<_, true>(
                        handed[j].load(simd),
                        &subspaces[j],
                        pivot,
                        &mut handed[j],
                    );
                    continue;
                }
                let (subspace, column) = (subspaces[j].load(simd), inertia.times(&subspaces[j]));
                let row = if is_skew { inertia.transpose_times(subspace) } else { column };
                (pivot.column, pivot.row, pivot.inverse) = (column.store(), row.store(), 1.0);
                let own = subspace.dot(column).first() + diagonal[j];
                if let Some(block) = self.blocks.add_freedom(simd, tree, subspaces, j, own, pivot) {
                    is_definite &= block.eliminate(simd, pivots, &mut handed[j]);
                }
            }
            is_definite
        })
    }

    /// 1 / D of a freedom that is not tied: its inverse mass if its parent were held.
    pub fn inverse_pivot(&self, freedom: usize) -> f64 {
        self.pivots[freedom].inverse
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
        match self.blocks.has_ties() {
            true => self.solve_all::<true>(tree, kinematics, values, sixes),
            false => self.solve_all::<false>(tree, kinematics, values, sixes),
        }
    }

    #[inline(never)]
    fn solve_all<const HAS_TIES: bool>(
        &mut self,
        tree: &Tree,
        kinematics: &Kinematics,
        values: &mut [f64],
        sixes: &mut [Six],
    ) {
        with_simd!(|simd| {
            let count = tree.parents.len();
            let (parents, subspaces) = (&tree.parents[..], &kinematics.subspaces[..count]);
            let (values, sixes, pivots) =
                (&mut values[..count], &mut sixes[..count + 1], &self.pivots[..count]);
            for j in (0..count).rev() {
                let mut wrench = sixes[j + 1].load(simd);
                let value = subspaces[j].load(simd).dot(wrench) + simd.splat(values[j]);
                values[j] = value.first() * pivots[j].inverse;
                if !(HAS_TIES && self.blocks.is_tied(j)) {
                    wrench = wrench.minus(pivots[j].column.load(simd), value);
                } else if let Some(block) = self.blocks.ending_at(j) {
                    wrench = wrench - block.solve(simd, pivots, values);
                }
                let parent = &mut sixes[parents[j] as usize];
                *parent = (parent.load(simd) + wrench).store();
            }
            sixes[0] = Six::ZERO;
            for j in 0..count {
                let carried = sixes[parents[j] as usize].load(simd);
                let root = match if HAS_TIES { self.blocks.root_of(j) } else { None } {
                    Some(root) => sixes[root].load(simd),
                    None => carried,
                };
                let value = simd.splat(values[j]) - pivots[j].row.load(simd).dot(root);
                (values[j], sixes[j + 1]) =
                    (value.first(), carried.plus(subspaces[j].load(simd), value).store());
            }
        })
    }
}

/// Eliminates one freedom from `inertia`. Returns whether its pivot is positive.
#[inline(always)]
fn eliminate<S: Simd, const IS_SKEW: bool>(
    inertia: Columns<S>,
    subspace: &Six,
    pivot: &mut Pivot,
    handed: &mut Matrix,
) -> bool {
    let column = inertia.times(subspace);
    let simd = column.linear.0;
    let row = if IS_SKEW { inertia.transpose_times(subspace.load(simd)) } else { column };
    let inverse = simd.splat(1.0).div(subspace.load(simd).dot(column) + simd.splat(pivot.diagonal));
    (pivot.column, pivot.row) = (column.scaled(inverse).store(), row.scaled(inverse).store());
    pivot.inverse = inverse.first();
    // Reading the row back from memory spares the registers that the matrix is in.
    inertia.store_less_outer(column, &std::hint::black_box(&*pivot).row, handed);
    pivot.inverse > 0.0
}
