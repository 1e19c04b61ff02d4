//! faer's supernodal L D Lᵀ, which overtakes the tile kernels once the fill is large and dense.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::supernodal::SupernodalLdltRef;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
    factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use faer::{Par, Side};

use super::pivot::{Pivot, is_sound};
use super::simd::{Lanes, Tile};
use super::{Pattern, span};

/// The analysis of one pattern, and the memory to factor it.
pub(super) struct Supernodal {
    structure: SymbolicSparseColMat<usize>,
    entries: Vec<f64>,
    symbolic: SymbolicCholesky<usize>,
    factors: Vec<f64>,
    scratch: MemBuffer,
}

/// The entries of the lower triangle in one scalar column, as slot and lane.
fn column_entries(pattern: &Pattern, column: usize) -> impl Iterator<Item = (usize, usize)> {
    let slots = span(&pattern.column_start, column / 3);
    slots.flat_map(|slot| [(slot, 0), (slot, 1), (slot, 2)]).skip(column % 3)
}

impl Supernodal {
    /// Analyses a pattern in its own order. Returns `None` if there is not the memory.
    pub fn new(pattern: &Pattern) -> Option<Self> {
        let size = 3 * pattern.size();
        let (mut starts, mut rows) = (vec![0], Vec::new());
        for column in 0..size {
            let entries = column_entries(pattern, column);
            rows.extend(entries.map(|(slot, lane)| 3 * pattern.rows[slot] as usize + lane));
            starts.push(rows.len());
        }
        let entries = vec![0.0; rows.len()];
        let structure = SymbolicSparseColMat::new_checked(size, size, starts, None, rows);
        let identity: Vec<usize> = (0..size).collect();
        let order = SymmetricOrdering::Custom(PermRef::new_checked(&identity, &identity, size));
        let settings = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SUPERNODAL,
            ..Default::default()
        };
        let symbolic =
            factorize_symbolic_cholesky(structure.as_ref(), Side::Lower, order, settings).ok()?;
        let needed = symbolic.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, Default::default());
        let (factors, scratch) = (vec![0.0; symbolic.len_val()], MemBuffer::try_new(needed).ok()?);
        Some(Self { structure, entries, symbolic, factors, scratch })
    }

    /// Factors the tiles in place. If a pivot is suspect it leaves them alone and returns `None`,
    /// because only the tile kernels can tell a redundant row from a weak one.
    pub fn factor(
        &mut self,
        pattern: &Pattern,
        scales: &[Lanes],
        tiles: &mut [Tile],
    ) -> Option<()> {
        let mut entries = self.entries.iter_mut();
        for column in 0..3 * pattern.size() {
            for ((slot, lane), entry) in column_entries(pattern, column).zip(&mut entries) {
                *entry = tiles[slot][column % 3][lane];
            }
        }
        let matrix = SparseColMatRef::new(self.structure.as_ref(), &self.entries);
        let (stack, exact) = (MemStack::new(&mut self.scratch), Default::default());
        self.symbolic
            .factorize_numeric_ldlt(
                &mut self.factors,
                matrix,
                Side::Lower,
                exact,
                Par::Seq,
                stack,
                Default::default(),
            )
            .ok()?;
        self.gather()?;
        let starts = self.structure.col_ptr();
        let sound =
            |column: usize| is_sound(self.entries[starts[column]], scales[column / 3][column % 3]);
        (0..3 * pattern.size()).all(sound).then_some(())?;
        let mut entries = self.entries.iter();
        for column in 0..3 * pattern.size() {
            for ((slot, lane), entry) in column_entries(pattern, column).zip(&mut entries) {
                tiles[slot][column % 3][lane] = *entry;
            }
        }
        for slot in (0..pattern.size() as u32).map(|column| pattern.diagonal(column)) {
            tiles[slot] = Pivot::from_factors(&tiles[slot]).0;
        }
        Some(())
    }

    /// Replaces the entries by those of L and D. A supernode may hold zeros that the pattern lacks.
    fn gather(&mut self) -> Option<()> {
        let SymbolicCholeskyRaw::Supernodal(symbolic) = self.symbolic.raw() else { return None };
        let factors = SupernodalLdltRef::new(symbolic, &self.factors);
        let (starts, rows) = (self.structure.col_ptr(), self.structure.row_idx());
        let mut nodes = (0..symbolic.n_supernodes()).map(|index| factors.supernode(index));
        nodes.try_for_each(|node| {
            let (first, width) = (node.start(), node.val().ncols());
            for (column, values) in (first..).zip(node.val().col_iter()) {
                let mut held =
                    (first..first + width).chain(node.pattern().iter().copied()).zip(values.iter());
                for at in starts[column]..starts[column + 1] {
                    self.entries[at] = *held.find(|(row, _)| *row == rows[at])?.1;
                }
            }
            Some(())
        })
    }
}
