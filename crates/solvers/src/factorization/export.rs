//! A matrix of tiles in the compressed columns that a [`Factorization`] takes.

use nalgebra_sparse::CscMatrix;

use super::interface::{Factorization, Factors};
use crate::error::SolveError;
use crate::linear::{Graph, Pattern, TileMatrix};
use crate::simd::Lanes;

pub(super) struct Export {
    /// For each slot, whether it is more than fill.
    is_used: Vec<bool>,
    /// The scaled matrix S A S and its factors, from the first factorisation on.
    analysed: Option<(CscMatrix<f64>, Box<dyn Factors>)>,
    /// The diagonal of S, which is zero in an empty row.
    scaling: Vec<f64>,
    unknowns: Vec<f64>,
}

impl Export {
    pub fn new(pattern: &Pattern, graph: &Graph) -> Self {
        let zeros = vec![0.0; 3 * pattern.size()];
        let is_used = pattern.unfilled(graph);
        Self { is_used, analysed: None, scaling: zeros.clone(), unknowns: zeros }
    }

    fn compress(&self, pattern: &Pattern) -> Result<CscMatrix<f64>, SolveError> {
        let (size, mut starts, mut rows) = (self.scaling.len(), vec![0], Vec::new());
        for column in 0..size {
            let tiles = pattern.column(column / 3).filter(|&(_, slot)| self.is_used[slot]);
            rows.extend(tiles.flat_map(|(tile, _)| 3 * tile..3 * tile + 3));
            starts.push(rows.len());
        }
        let values = vec![0.0; rows.len()];
        CscMatrix::try_from_csc_data(size, size, starts, rows, values)
            .map_err(|error| SolveError::Other(error.to_string().into()))
    }

    pub fn factor(
        &mut self,
        factorization: &dyn Factorization,
        tiles: &TileMatrix,
    ) -> Result<(), SolveError> {
        let TileMatrix { pattern, lower, upper, scales, .. } = tiles;
        let (matrix, factors) = match &mut self.analysed {
            Some(analysed) => analysed,
            None => {
                let matrix = self.compress(pattern)?;
                let factors = factorization.analyse(matrix.pattern())?;
                self.analysed.insert((matrix, factors))
            }
        };
        for (row, scaling) in self.scaling.iter_mut().enumerate() {
            let diagonal = lower[pattern.diagonal(row as u32 / 3)][row % 3][row % 3];
            let size = diagonal.abs().max(scales[row / 3][row % 3].abs());
            *scaling = if size == 0.0 { 0.0 } else { size.sqrt().recip() };
        }
        let is_symmetric = upper.is_empty();
        let mirrored = if is_symmetric { lower } else { upper };
        let mut values = matrix.values_mut().iter_mut();
        for (column, &scaling) in self.scaling.iter().enumerate() {
            for (tile, slot) in pattern.column(column / 3).filter(|&(_, slot)| self.is_used[slot]) {
                for (row, value) in (3 * tile..3 * tile + 3).zip(&mut values) {
                    let is_above = if is_symmetric { row < column } else { tile < column / 3 };
                    let entry = if is_above {
                        mirrored[slot][row % 3][column % 3]
                    } else {
                        lower[slot][column % 3][row % 3]
                    };
                    let is_padding = row == column && scaling == 0.0;
                    *value = if is_padding { 1.0 } else { entry * (self.scaling[row] * scaling) };
                }
            }
        }
        factors.factor(matrix, is_symmetric)
    }

    /// Overwrites a right-hand side with the solution.
    pub fn solve(&mut self, x: &mut [Lanes]) {
        let Some((_, factors)) = &mut self.analysed else { return };
        for (row, (b, scaling)) in self.unknowns.iter_mut().zip(&self.scaling).enumerate() {
            *b = scaling * x[row / 3][row % 3];
        }
        factors.solve(&mut self.unknowns);
        for (row, (y, scaling)) in self.unknowns.iter().zip(&self.scaling).enumerate() {
            x[row / 3][row % 3] = scaling * y;
        }
    }
}
