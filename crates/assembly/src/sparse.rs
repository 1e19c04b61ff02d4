//! The form with any sparse positive definite M.

use std::collections::BTreeSet;

use nalgebra_sparse::factorization::CscCholesky;
use nalgebra_sparse::{CscMatrix, CsrMatrix};

use crate::validate::expect_finite;
use crate::{Islands, ProblemError};

/// A sparse positive definite M, and a sparse J.
#[derive(Clone, Debug)]
pub struct SparseSystem {
    mass: CscMatrix<f64>,
    jacobian: CsrMatrix<f64>,
    /// M⁻¹ Jᵀ, a column for each row of J.
    pub(crate) response: CscMatrix<f64>,
}

impl SparseSystem {
    /// The system, and M⁻¹ `momentum` in its place if one is given.
    pub(crate) fn new(
        mass: CscMatrix<f64>,
        jacobian: CsrMatrix<f64>,
        momentum: Option<&mut [f64]>,
    ) -> Result<Self, ProblemError> {
        let size = jacobian.ncols();
        if (mass.nrows(), mass.ncols()) != (size, size) {
            let cause = format!("is {} × {}, but J has {size} columns", mass.nrows(), mass.ncols());
            return Err(ProblemError::invalid("M", cause));
        }
        expect_finite("M", mass.values())?;
        expect_finite("J", jacobian.values())?;
        expect_symmetric(&mass)?;
        // The factorisation needs a symmetric pattern with a full diagonal.
        let symmetric = (&mass + mass.transpose()) * 0.5 + CscMatrix::identity(size) * 0.0;
        let factor = CscCholesky::factor(&symmetric)
            .map_err(|_| ProblemError::invalid("M", "is not positive definite"))?;
        if let Some(momentum) = momentum {
            substitute(factor.l(), &Vec::from_iter(0..size), momentum);
        }
        let response = response(factor.l(), &jacobian)?;
        Ok(Self { mass, jacobian, response })
    }

    /// M, with both triangles.
    pub fn mass(&self) -> &CscMatrix<f64> {
        &self.mass
    }

    /// J.
    pub fn jacobian(&self) -> &CsrMatrix<f64> {
        &self.jacobian
    }

    /// One row of J times a dense vector.
    pub(crate) fn row_times(&self, row: usize, x: &[f64]) -> f64 {
        let row = self.jacobian.row(row);
        row.col_indices().iter().zip(row.values()).map(|(&k, j)| j * x[k]).sum()
    }

    /// One entry of J M⁻¹ Jᵀ.
    pub(crate) fn coupling(&self, row: usize, column: usize) -> f64 {
        let (entries, response) = (self.jacobian.row(row), self.response.col(column));
        let response_at = |k| response.get_entry(k).map_or(0.0, |x| x.into_value());
        entries.col_indices().iter().zip(entries.values()).map(|(&k, j)| j * response_at(k)).sum()
    }
}

/// M⁻¹ Jᵀ from M = L Lᵀ. Each row of J visits only the diagonal blocks of M that it touches.
fn response(l: &CscMatrix<f64>, jacobian: &CsrMatrix<f64>) -> Result<CscMatrix<f64>, ProblemError> {
    let size = l.ncols();
    let mut islands = Islands::new(size);
    l.triplet_iter().for_each(|(i, j, _)| islands.connect(i, j));
    let block_of: Vec<_> = (0..size).filter_map(|k| islands.island_of(k)).collect();
    let mut blocks = vec![Vec::new(); size];
    (0..size).for_each(|k| blocks[block_of[k]].push(k));

    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    let mut x = vec![0.0; size];
    for row in jacobian.row_iter() {
        let touched: BTreeSet<_> = row.col_indices().iter().map(|&k| block_of[k]).collect();
        let mut reach: Vec<usize> = touched.into_iter().flat_map(|b| &blocks[b]).copied().collect();
        reach.sort_unstable();
        row.col_indices().iter().zip(row.values()).for_each(|(&k, &value)| x[k] = value);
        substitute(l, &reach, &mut x);
        for k in reach {
            if x[k] != 0.0 {
                indices.push(k);
                values.push(std::mem::take(&mut x[k]));
            }
        }
        offsets.push(indices.len());
    }
    CscMatrix::try_from_csc_data(size, jacobian.nrows(), offsets, indices, values)
        .map_err(|error| ProblemError::invalid("J", error.to_string()))
}

/// x ← (L Lᵀ)⁻¹ x over the columns in `reach`. Each column of L starts at its diagonal.
fn substitute(l: &CscMatrix<f64>, reach: &[usize], x: &mut [f64]) {
    let (offsets, rows, values) = l.csc_data();
    let below = |k: usize| (offsets[k] + 1..offsets[k + 1]).map(|at| (rows[at], values[at]));
    for &k in reach {
        x[k] /= values[offsets[k]];
        below(k).for_each(|(row, value)| x[row] -= value * x[k]);
    }
    for &k in reach.iter().rev() {
        let known: f64 = below(k).map(|(row, value)| value * x[row]).sum();
        x[k] = (x[k] - known) / values[offsets[k]];
    }
}

/// M must hold both triangles, equal but for the rounding of a file written as text.
fn expect_symmetric(mass: &CscMatrix<f64>) -> Result<(), ProblemError> {
    for (i, j, &x) in mass.triplet_iter().filter(|(i, j, _)| i != j) {
        let mirror = entry(mass, j, i);
        if (x - mirror).abs() > 1e-6 * (entry(mass, i, i) * entry(mass, j, j)).abs().sqrt() {
            let cause = format!("is not symmetric: ({i}, {j}) is {x} but ({j}, {i}) is {mirror}");
            return Err(ProblemError::invalid("M", cause));
        }
    }
    Ok(())
}

/// One entry of a matrix, zero if it is not stored.
pub(crate) fn entry(matrix: &CscMatrix<f64>, row: usize, column: usize) -> f64 {
    matrix.get_entry(row, column).map_or(0.0, |x| x.into_value())
}

/// out += scale · (one column of a matrix).
pub(crate) fn add_column(matrix: &CscMatrix<f64>, column: usize, scale: f64, out: &mut [f64]) {
    let column = matrix.col(column);
    column.row_indices().iter().zip(column.values()).for_each(|(&k, x)| out[k] += scale * x);
}
