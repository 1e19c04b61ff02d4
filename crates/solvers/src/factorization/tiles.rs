//! The tile kernels as a back end.

use nalgebra_sparse::CscMatrix;
use nalgebra_sparse::pattern::SparsityPattern;

use super::interface::{Factorization, Factors, expect_square, not_analysed};
use crate::error::SolveError;
use crate::linear::{Graph, TileMatrix};
use crate::simd::{Lanes, ZERO, vectorized};

/// Sparse L D Lᵀ or L D U in 3 × 3 tiles, without pivoting. It is the fastest back end unless the
/// fill is large and dense. The built-in solvers assemble straight into its tiles.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Tiles;

impl Tiles {
    /// The factorisation.
    pub const fn new() -> Self {
        Self
    }
}

impl Factorization for Tiles {
    fn name(&self) -> &str {
        "tiles"
    }

    fn analyse(&self, pattern: &SparsityPattern) -> Result<Box<dyn Factors>, SolveError> {
        Ok(Box::new(TileFactors::new(pattern)?))
    }
}

pub(super) struct TileFactors {
    pattern: SparsityPattern,
    pub matrix: TileMatrix,
    unknowns: Vec<Lanes>,
}

impl TileFactors {
    pub fn new(pattern: &SparsityPattern) -> Result<Self, SolveError> {
        let (tiles, mut graph) = (expect_square(pattern)?.div_ceil(3), Graph::default());
        (0..tiles).for_each(|_| _ = graph.add_node(1, false));
        pattern.entries().for_each(|(a, b)| graph.connect(a as u32 / 3, b as u32 / 3));
        graph.keep_order();
        let mut matrix = TileMatrix::default();
        matrix.analyse(&mut graph);
        Ok(Self { pattern: pattern.clone(), matrix, unknowns: vec![ZERO; tiles] })
    }

    /// The tile and lane of a row.
    fn place(&self, row: usize) -> (u32, usize) {
        (self.matrix.pattern.tile(row as u32 / 3), row % 3)
    }
}

impl Factors for TileFactors {
    fn factor(&mut self, matrix: &CscMatrix<f64>, is_symmetric: bool) -> Result<(), SolveError> {
        if *matrix.pattern() != self.pattern {
            return Err(not_analysed());
        }
        self.matrix.clear(is_symmetric);
        for (row, column, &value) in matrix.triplet_iter() {
            let (row, column) = (self.place(row), self.place(column));
            if !is_symmetric || row.0 >= column.0 {
                self.matrix.add_entry(row, column, value);
            }
        }
        self.matrix.factor();
        Ok(())
    }

    fn solve(&mut self, x: &mut [f64]) {
        if x.len() != self.pattern.major_dim() || self.matrix.lower.is_empty() {
            return x.fill(f64::NAN);
        }
        let Self { matrix, unknowns, .. } = self;
        let tile = |node: usize| matrix.pattern.tile(node as u32) as usize;
        x.chunks(3).enumerate().for_each(|(node, b)| unknowns[tile(node)] = Lanes::load(b));
        vectorized!(|s| matrix.solve(s, unknowns));
        x.chunks_mut(3).enumerate().for_each(|(node, x)| unknowns[tile(node)].store(x));
    }
}
