//! Freedoms that rows tie together, and that are therefore eliminated together.
//!
//! A row ties the freedoms from its own up to their common *root* node. The block D of H over those
//! is dense. With U and W the columns I S and Iᵀ S of its members, it hands Σ I − U D⁻¹ Wᵀ to its root.

use crate::Tree;
use crate::dense::Dense;
use crate::lanes::Simd;
use crate::pivot::Pivot;
use crate::spatial::{Matrix, Six};
use crate::ties::Ties;
use crate::tree::NONE;
use crate::wide::Screw;

/// The sum over this many rows along lines is kept for the next factorisation.
const WORTH_KEEPING: usize = 12;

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

/// Use it in this order: [`untie`](Self::untie), [`tie_lines`](Self::tie_lines), [`tie`](Self::tie),
/// [`arrange`](Self::arrange), [`couple_nodes`](Self::couple_nodes).
#[derive(Default)]
pub(crate) struct Blocks {
    /// The first `count` are in use.
    list: Vec<Block>,
    count: usize,
    /// For each freedom, its block and its place in that.
    places: Vec<[u32; 2]>,
    ties: Ties,
    /// Those of the rows along lines, and whether they are up to date.
    line_ties: Ties,
    knows_lines: bool,
    /// The `places` for which the blocks have kept those rows' gains; empty if they have not.
    kept_places: Vec<[u32; 2]>,
    /// The places between two nodes, each with its signed subspace S and with G S.
    between: Vec<(u32, [Six; 2])>,
}

impl Blocks {
    pub fn resize(&mut self, freedoms: usize) {
        self.untie(|_| {});
        self.places.resize(freedoms, [NONE; 2]);
        self.ties.clear(freedoms);
    }

    #[inline(always)]
    pub fn has_ties(&self) -> bool {
        self.count > 0
    }

    /// Dissolves the blocks, and visits their members.
    #[inline(always)]
    pub fn untie(&mut self, mut visit: impl FnMut(usize)) {
        for &member in self.list[..self.count].iter().flat_map(|block| &block.members) {
            self.places[member as usize] = [NONE; 2];
            visit(member as usize);
        }
        self.count = 0;
        self.ties.clear(self.places.len());
    }

    /// Says that the rows along lines, or their gains, are no longer those last arranged.
    #[inline(always)]
    pub fn forget_lines(&mut self) {
        self.knows_lines = false;
        self.kept_places.clear();
    }

    /// Ties the freedoms of each row along a line, given as its entries and its gain.
    #[inline(always)]
    pub fn tie_lines<'a>(
        &mut self,
        tree: &Tree,
        rows: impl Iterator<Item = (&'a [(u32, f64)], f64)>,
    ) {
        if !std::mem::replace(&mut self.knows_lines, true) {
            self.line_ties.clear(self.places.len());
            rows.for_each(|(entries, _)| self.line_ties.add_line(tree, entries));
        }
        if !self.line_ties.is_empty() {
            self.ties.copy(&self.line_ties);
        }
    }

    /// Ties the freedoms between two nodes.
    #[inline(always)]
    pub fn tie(&mut self, tree: &Tree, nodes: [u32; 2]) {
        self.ties.add_path(tree, nodes);
    }

    /// Sorts the tied freedoms into blocks, and starts those with Σ gain Jᵀ J of the same rows along lines.
    #[inline(always)]
    pub fn arrange<'a, S: Simd>(
        &mut self,
        simd: S,
        tree: &Tree,
        rows: impl Iterator<Item = (&'a [(u32, f64)], f64)>,
    ) {
        if self.ties.is_empty() {
            return;
        }
        self.sort(tree);
        let (places, blocks) = (&self.places[..], &mut self.list[..self.count]);
        if self.kept_places == places {
            return blocks.iter_mut().for_each(|block| block.matrix.recall());
        }
        blocks.iter_mut().for_each(|block| block.matrix.reset(block.members.len()));
        let mut count = 0;
        for (entries, gain) in rows {
            let Some(first) = entries.first() else { continue };
            let placed = entries.iter().map(|&(j, entry)| (places[j as usize][1], entry));
            blocks[places[first.0 as usize][0] as usize].matrix.add_square(simd, placed, gain);
            count += 1;
        }
        self.kept_places.clear();
        if count >= WORTH_KEEPING {
            blocks.iter_mut().for_each(|block| block.matrix.keep());
            self.kept_places.extend_from_slice(places);
        }
    }

    /// Gives each tied freedom its block and its place.
    fn sort(&mut self, tree: &Tree) {
        let Self { list, count, places, ties, .. } = self;
        let places = &mut places[..];
        ties.for_each(tree, |freedom, lowest| {
            if freedom == lowest {
                (places[freedom][0], *count) = (*count as u32, *count + 1);
                list.resize_with(list.len().max(*count), Block::default);
                list[*count - 1].members.clear();
                list[*count - 1].root = tree.parents[freedom];
            }
            let (index, members) =
                (places[lowest][0], &mut list[places[lowest][0] as usize].members);
            places[freedom] = [index, members.len() as u32];
            members.push(freedom as u32);
        });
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

    /// Adds an inertia on the twist of one node relative to another that it was tied to.
    #[inline(always)]
    pub fn couple_nodes<S: Simd>(
        &mut self,
        simd: S,
        tree: &Tree,
        subspaces: &[Six],
        [mut a, mut b]: [u32; 2],
        gain: &Matrix,
    ) {
        let (mut block, gain) = (NONE, gain.load(simd));
        self.between.clear();
        while a != b {
            let (node, sign) = if a > b { (&mut a, -1.0) } else { (&mut b, 1.0) };
            let freedom = *node as usize - 1;
            let place;
            ([block, place], *node) = (self.places[freedom], tree.parents[freedom]);
            let (subspace, sign) = (&subspaces[freedom], simd.splat(sign));
            let pair = [
                subspace.load(simd).scaled(sign).store(),
                gain.times(subspace).scaled(sign).store(),
            ];
            self.between.push((place, pair));
        }
        if let Some(block) = self.list.get_mut(block as usize) {
            block.matrix.add_product(simd, &self.between);
        }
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
        let (root, places, parents) = (*root, &self.places[..], &tree.parents[..]);
        matrix.add(place, place, diagonal);
        while node != root {
            let ancestor = node as usize - 1;
            let (subspace, other) = (subspaces[ancestor].load(simd), places[ancestor][1]);
            let pairs = subspace.terms(column).pair_sums(subspace.terms(row));
            let [above, below, ..] = pairs.half_sums(pairs).1;
            matrix.add(other, place, above);
            matrix.add(place, other, below);
            node = parents[ancestor];
        }
        self.ending_at(freedom)
    }
}
