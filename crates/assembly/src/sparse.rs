//! The form with any sparse positive definite M.

use nalgebra::DMatrixViewMut;
use nalgebra_sparse::factorization::CscCholesky;
use nalgebra_sparse::{CscMatrix, CsrMatrix};

use crate::ProblemError;
use crate::validate::expect_finite;

/// A sparse positive definite M, and a sparse J.
#[derive(Clone, Debug)]
pub struct SparseSystem {
    mass: CscMatrix<f64>,
    jacobian: CsrMatrix<f64>,
    /// M⁻¹ Jᵀ, a column for each row of J.
    pub(crate) response: CscMatrix<f64>,
}

impl SparseSystem {
    pub(crate) fn new(
        mass: CscMatrix<f64>,
        jacobian: CsrMatrix<f64>,
    ) -> Result<Self, ProblemError> {
        let size = jacobian.ncols();
        if (mass.nrows(), mass.ncols()) != (size, size) {
            let cause = format!("is {} × {}, but J has {size} columns", mass.nrows(), mass.ncols());
            return Err(ProblemError::invalid("M", cause));
        }
        expect_finite("M", mass.values())?;
        expect_finite("J", jacobian.values())?;
        expect_symmetric(&mass)?;
        let factor = CscCholesky::factor(&mass)
            .map_err(|_| ProblemError::invalid("M", "is not positive definite"))?;
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let mut column = vec![0.0; size];
        for row in jacobian.row_iter() {
            column.fill(0.0);
            row.col_indices().iter().zip(row.values()).for_each(|(&k, &x)| column[k] = x);
            factor.solve_mut(DMatrixViewMut::from_slice(&mut column, size, 1));
            for (k, &x) in column.iter().enumerate().filter(|(_, x)| **x != 0.0) {
                indices.push(k);
                values.push(x);
            }
            offsets.push(indices.len());
        }
        let response =
            CscMatrix::try_from_csc_data(size, jacobian.nrows(), offsets, indices, values)
                .map_err(|error| ProblemError::invalid("J", error.to_string()))?;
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
