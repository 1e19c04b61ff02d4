//! Freedoms that rows tie together, and that are therefore eliminated together.
//!
//! A row ties the freedoms from its own up to their common *root* node. The block D of H over those
//! is dense. With U and W the columns I S and Iᵀ S of its members, it hands Σ I − U D⁻¹ Wᵀ to its root.

use crate::Tree;
use crate::dense::Dense;
use crate::lanes::{Simd, with_simd};
use crate::pivot::Pivot;
use crate::spatial::{Matrix, Six};
use crate::tree::NONE;
use crate::wide::Screw;

#[derive(Default)]
pub(crate) struct Block {
    root: u32,
    /// Ascending.
    members: Vec<u32>,
    matrix: Dense,
}

impl Block {
    /// Factors D, turns the members' W into rows of D⁻¹ Wᵀ, and takes U D⁻¹ Wᵀ from `handed`. Returns
    /// whether every pivot was positive.
    #[inline(always)]
    pub fn eliminate<S: Simd>(
        &mut self,
        simd: S,
        pivots: &mut [Pivot],
        handed: &mut Matrix,
    ) -> bool {
        let is_definite = self.matrix.factor(simd);
        if self.root != 0 {
            self.matrix.solve_rows(simd, &self.members, pivots);
            for pivot in self.members.iter().map(|&member| &pivots[member as usize]) {
                handed.add_outer(Screw::zero(simd) - pivot.column.load(simd), &pivot.row);
            }
        }
        is_definite
    }

    /// Applies D⁻¹ to the members' values, and returns U times those.
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, pivots: &[Pivot], values: &mut [f64]) -> Screw<S> {
        self.matrix.solve(simd, &self.members, values);
        let mut sum = Screw::zero(simd);
        for &member in &self.members {
            sum = sum.plus(
                pivots[member as usize].column.load(simd),
                simd.splat(values[member as usize]),
            );
        }
        sum
    }
}

/// Use it in this order: [`tie`](Self::tie), [`arrange`](Self::arrange), `couple_*`.
#[derive(Default)]
pub(crate) struct Blocks {
    /// The first `count` are in use.
    list: Vec<Block>,
    count: usize,
    /// For each freedom, its block and its place in that.
    places: Vec<[u32; 2]>,
    has_ties: bool,
    /// The places between two nodes, with their signed subspaces.
    between: Vec<(u32, Six)>,
}

impl Blocks {
    pub fn resize(&mut self, freedoms: usize) {
        self.untie(|_| {});
        self.places.resize(freedoms, [NONE; 2]);
    }

    #[inline(always)]
    pub fn has_ties(&self) -> bool {
        self.has_ties
    }

    /// Dissolves the blocks, and visits their members.
    #[inline(always)]
    pub fn untie(&mut self, mut visit: impl FnMut(usize)) {
        for &member in self.list[..self.count].iter().flat_map(|block| &block.members) {
            self.places[member as usize] = [NONE; 2];
            visit(member as usize);
        }
        (self.count, self.has_ties) = (0, false);
    }

    /// Ties the freedoms between two nodes.
    #[inline(always)]
    pub fn tie(&mut self, tree: &Tree, [mut a, mut b]: [u32; 2]) {
        while a != b {
            let node = if a > b { &mut a } else { &mut b };
            (self.places[*node as usize - 1], self.has_ties) = ([0; 2], true);
            *node = tree.parents[*node as usize - 1];
        }
    }

    /// Ties freedoms that are connected in the tree, or through a node that carries them.
    #[inline(always)]
    pub fn tie_all(&mut self, entries: &[(u32, f64)]) {
        entries.iter().for_each(|entry| self.places[entry.0 as usize] = [0; 2]);
        self.has_ties |= !entries.is_empty();
    }

    /// Sorts the tied freedoms into blocks of zeros.
    pub fn arrange(&mut self, tree: &Tree) {
        for freedom in 0..self.places.len() {
            if !self.is_tied(freedom) {
                continue;
            }
            let root = tree.parents[freedom];
            let parents =
                self.places.get((root as usize).wrapping_sub(1)).filter(|place| place[0] != NONE);
            let siblings = || self.list[..self.count].iter().position(|block| block.root == root);
            let index =
                parents.map(|place| place[0] as usize).or_else(siblings).unwrap_or(self.count);
            if index == self.count {
                self.count += 1;
                self.list.resize_with(self.list.len().max(self.count), Block::default);
                self.list[index].members.clear();
                self.list[index].root = root;
            }
            self.places[freedom] = [index as u32, self.list[index].members.len() as u32];
            self.list[index].members.push(freedom as u32);
        }
        self.list[..self.count]
            .iter_mut()
            .for_each(|block| block.matrix.reset(block.members.len()));
    }

    #[inline(always)]
    pub fn is_tied(&self, freedom: usize) -> bool {
        self.places[freedom][0] != NONE
    }

    /// Whether any of three freedoms, from the `first`, is tied.
    #[inline(always)]
    pub fn ties_any_of_three(&self, first: usize) -> bool {
        self.places[first..first + 3].iter().any(|place| place[0] != NONE)
    }

    #[inline(always)]
    pub fn root_of(&self, freedom: usize) -> Option<usize> {
        self.is_tied(freedom).then(|| self.list[self.places[freedom][0] as usize].root as usize)
    }

    /// The block of a tied freedom, if the inward pass has now seen all its members.
    #[inline(always)]
    pub fn ending_at(&mut self, freedom: usize) -> Option<&mut Block> {
        let [block, place] = self.places[freedom];
        (place == 0).then(|| &mut self.list[block as usize])
    }

    /// Adds `gain` Jᵀ J for a row whose freedoms were tied.
    pub fn couple_row(&mut self, entries: &[(u32, f64)], gain: f64) {
        let Some(first) = entries.first() else { return };
        let (places, block) =
            (&self.places, &mut self.list[self.places[first.0 as usize][0] as usize]);
        let entries = entries.iter().map(|&(freedom, entry)| (places[freedom as usize][1], entry));
        block.matrix.add_square(entries, gain);
    }

    /// Adds an inertia on the twist of one node relative to another that it was tied to.
    pub fn couple_nodes(
        &mut self,
        tree: &Tree,
        subspaces: &[Six],
        [mut a, mut b]: [u32; 2],
        gain: &Matrix,
    ) {
        let mut block = None;
        self.between.clear();
        while a != b {
            let (node, sign) = if a > b { (&mut a, -1.0) } else { (&mut b, 1.0) };
            let freedom = *node as usize - 1;
            self.between.push((self.places[freedom][1], subspaces[freedom] * sign));
            (block, *node) = (Some(self.places[freedom][0]), tree.parents[freedom]);
        }
        let Some(matrix) = block.map(|block| &mut self.list[block as usize].matrix) else { return };
        with_simd!(|simd| {
            let gain = gain.load(simd);
            for (j, subspace) in &self.between {
                let (product, column) = (gain.times(subspace), matrix.column_mut(*j));
                for (i, other) in &self.between {
                    column[*i as usize] += other.load(simd).dot(product).first();
                }
            }
        })
    }

    /// Adds the entries of a tied freedom with itself and its tied ancestors. Returns its block if
    /// that is now complete.
    #[inline(always)]
    pub fn add_freedom<S: Simd>(
        &mut self,
        simd: S,
        tree: &Tree,
        subspaces: &[Six],
        freedom: usize,
        diagonal: f64,
        pivot: &Pivot,
    ) -> Option<&mut Block> {
        let ([block, place], mut node) = (self.places[freedom], tree.parents[freedom]);
        let Block { matrix, root, .. } = &mut self.list[block as usize];
        let (column, row) = (pivot.column.load(simd), pivot.row.load(simd));
        matrix.column_mut(place)[place as usize] += diagonal;
        while node != *root {
            let ancestor = node as usize - 1;
            let (subspace, other) = (subspaces[ancestor].load(simd), self.places[ancestor][1]);
            let pairs = subspace.terms(column).pair_sums(subspace.terms(row));
            let [above, below, ..] = pairs.half_sums(pairs).1;
            matrix.column_mut(place)[other as usize] += above;
            matrix.column_mut(other)[place as usize] += below;
            node = tree.parents[ancestor];
        }
        self.ending_at(freedom)
    }
}
