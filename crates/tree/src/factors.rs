//! The articulated-body factorisation of H = Sᵀ I S + diagonal + Σ Jᵀ G J.
//!
//! From the leaves inward, a freedom with U = I S, W = Iᵀ S and the pivot D = Sᵀ U + diagonal hands
//! I − U Wᵀ / D to its parent. I need not be symmetric, since a sliding contact adds to it. Freedoms
//! that rows tie together are eliminated as one block, for which D is a small dense matrix.
//!
//! Only what lies between a change and its root is factored again.

use crate::block::Blocks;
use crate::lanes::{Simd, with_simd};
use crate::pivot::{Pivot, eliminate, eliminate_three, pass_inward, pass_outward};
use crate::spatial::{Matrix, Six};
use crate::{Kinematics, Tree};

/// How a freedom was last factored.
#[derive(Clone, Copy, Default)]
struct Record {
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

impl Record {
    /// Notes the diagonal, and says whether it is new.
    #[inline(always)]
    fn renew(&mut self, diagonal: f64) -> bool {
        std::mem::replace(&mut self.diagonal, diagonal) != diagonal
    }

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
    records: Vec<Record>,
    added: Vec<Matrix>,
    handed: Vec<Matrix>,
}

impl Factors {
    /// Starts again from the links' own inertias.
    #[inline]
    pub fn clear(&mut self, tree: &Tree) {
        let count = tree.freedoms.len();
        if self.pivots.len() < count {
            self.pivots.resize(count, Pivot::default());
            self.added.resize(count, Matrix::ZERO);
            self.handed.resize(count, Matrix::ZERO);
        }
        if self.records.len() != count {
            self.records.resize(count, Record::default());
            self.blocks.resize(count);
        }
        self.blocks.untie(|_| {});
        self.blocks.forget_lines();
        self.records.iter_mut().for_each(Record::empty);
    }

    /// Unties the freedoms, before the blocks are described anew.
    #[inline(always)]
    pub fn untie(&mut self) {
        self.blocks.untie(|freedom| self.records[freedom].diagonal = f64::NAN);
    }

    /// Takes away what was added to a node.
    #[inline(always)]
    pub fn remove_inertia(&mut self, node: u32) {
        self.records[node as usize - 1].empty();
    }

    /// Whether a node's added inertia must be given again.
    #[inline(always)]
    pub fn takes_inertia(&self, node: u32) -> bool {
        self.records[node as usize - 1].is_emptied
    }

    /// The inertia that is added to such a node. `is_skew` says that this addition is not symmetric.
    #[inline(always)]
    pub fn add_inertia(&mut self, node: u32, is_skew: bool) -> &mut Matrix {
        let (record, added) =
            (&mut self.records[node as usize - 1], &mut self.added[node as usize - 1]);
        if !std::mem::replace(&mut record.has_added, true) {
            *added = Matrix::ZERO;
        }
        record.adds_skew |= is_skew;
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
            let (pivots, records) = (&mut self.pivots[..count], &mut self.records[..count]);
            let (handed, inertias) = (&mut self.handed[..count], &kinematics.inertias[..count]);
            let (mut is_definite, mut first) = (true, count);
            while let Some(j) = first.checked_sub(1) {
                let is_tied = HAS_TIES && self.blocks.is_tied(j);
                // Three that are taken apart have not kept what they hand to each other.
                let is_split =
                    HAS_TIES && family[j].ends_three && self.blocks.ties_any_of_three(j - 2);
                let mut is_stale = is_tied | is_split | records[j].renew(diagonal[j]);
                first = j;
                if family[j].ends_three && !is_split {
                    first = j - 2;
                    is_stale |= records[j - 1].renew(diagonal[j - 1]);
                    is_stale |= records[j - 2].renew(diagonal[j - 2]);
                }
                if !is_stale {
                    continue;
                }
                if let Some(parent) = records.get_mut(family[first].parent as usize) {
                    parent.diagonal = f64::NAN;
                }
                let (mut inertia, mut is_skew) = (inertias[j].load(simd), records[j].adds_skew);
                if records[j].has_added {
                    inertia.add(&self.added[j]);
                }
                let mut child = family[j].first_child as usize;
                while child < count {
                    inertia.add(&handed[child]);
                    (is_skew, child) =
                        (is_skew | records[child].is_skew, family[child].next_sibling as usize);
                }
                (records[first].is_skew, records[j].is_emptied) = (is_skew | is_tied, false);
                let (own, handed) = ((&subspaces[j], diagonal[j]), &mut handed[first]);
                if first == j && !(is_skew | is_tied) {
                    is_definite &= eliminate::<_, false>(inertia, own, &mut pivots[j], handed);
                    continue;
                }
                // The other cases need so many registers that they are better off starting from memory.
                inertia.store(handed);
                let inertia = std::hint::black_box(&*handed).load(simd);
                if first < j {
                    let own = (three(subspaces, first), three(diagonal, first));
                    let pivots = three_mut(pivots, first);
                    is_definite &= match is_skew {
                        true => eliminate_three::<_, true>(inertia, own, pivots, handed),
                        false => eliminate_three::<_, false>(inertia, own, pivots, handed),
                    };
                } else if !is_tied {
                    is_definite &= eliminate::<_, true>(inertia, own, &mut pivots[j], handed);
                } else {
                    let (subspace, column) = (own.0.load(simd), inertia.times(own.0));
                    let row = if is_skew { inertia.transpose_times(subspace) } else { column };
                    let (pivot, own) = (&mut pivots[j], subspace.dot(column).first() + own.1);
                    (pivot.column, pivot.row, pivot.inverse) = (column.store(), row.store(), 1.0);
                    let block = self.blocks.add_freedom(simd, tree, subspaces, j, own, pivot);
                    if let Some(block) = block {
                        is_definite &= block.eliminate(simd, pivots, handed);
                    }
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
    /// link's node. On return they are x, and the twist of each such node.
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
            let family = &tree.family[..count];
            let mut j = count;
            while j > 0 {
                let mut wrench = sixes[j].load(simd);
                j -= 1;
                if family[j].ends_three && !(HAS_TIES && self.blocks.ties_any_of_three(j - 2)) {
                    j -= 2;
                    let (pivots, subspaces) = (three(pivots, j), three(subspaces, j));
                    wrench = pass_inward(pivots, subspaces, three_mut(values, j), wrench);
                } else {
                    let value = subspaces[j].load(simd).dot(wrench) + simd.splat(values[j]);
                    values[j] = value.first() * pivots[j].inverse;
                    if !(HAS_TIES && self.blocks.is_tied(j)) {
                        wrench = wrench.minus(pivots[j].column.load(simd), value);
                    } else if let Some(block) = self.blocks.ending_at(j) {
                        wrench = wrench - block.solve(simd, pivots, values);
                    }
                }
                let parent = &mut sixes[parents[j] as usize];
                *parent = (parent.load(simd) + wrench).store();
            }
            sixes[0] = Six::ZERO;
            while j < count {
                let carried = sixes[parents[j] as usize].load(simd);
                if family[j].begins_three && !(HAS_TIES && self.blocks.ties_any_of_three(j)) {
                    let (pivots, subspaces) = (three(pivots, j), three(subspaces, j));
                    let twist = pass_outward(pivots, subspaces, three_mut(values, j), carried);
                    (sixes[j + 3], j) = (twist.store(), j + 3);
                    continue;
                }
                let root = match if HAS_TIES { self.blocks.root_of(j) } else { None } {
                    Some(root) => sixes[root].load(simd),
                    None => carried,
                };
                let value = simd.splat(values[j]) - pivots[j].row.load(simd).dot(root);
                (values[j], sixes[j + 1]) =
                    (value.first(), carried.plus(subspaces[j].load(simd), value).store());
                j += 1;
            }
        })
    }
}

#[inline(always)]
fn three<T>(list: &[T], first: usize) -> &[T; 3] {
    &list[first..first + 3].as_chunks().0[0]
}

#[inline(always)]
fn three_mut<T>(list: &mut [T], first: usize) -> &mut [T; 3] {
    &mut list[first..first + 3].as_chunks_mut().0[0]
}
