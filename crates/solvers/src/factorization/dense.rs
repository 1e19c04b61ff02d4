//! The back end that ignores sparsity.

use nalgebra::{DMatrix, DVectorViewMut, Dyn, LU};
use nalgebra_sparse::CscMatrix;
use nalgebra_sparse::pattern::SparsityPattern;

use super::interface::{Factorization, Factors, expect_square, not_analysed};
use crate::error::SolveError;

/// A matrix of this size takes 512 MiB, and minutes to factor.
const MOST_ROWS: usize = 8192;

/// nalgebra's dense L U with partial pivoting: a reference for small problems, of up to 8,192 rows.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Dense;

impl Dense {
    /// The factorisation.
    pub const fn new() -> Self {
        Self
    }
}

impl Factorization for Dense {
    fn name(&self) -> &str {
        "dense"
    }

    fn analyse(&self, pattern: &SparsityPattern) -> Result<Box<dyn Factors>, SolveError> {
        let rows = expect_square(pattern)?;
        if rows > MOST_ROWS {
            return Err(SolveError::Usage(format!(
                "the dense factorisation takes at most {MOST_ROWS} rows, not {rows}; use a sparse one"
            )));
        }
        Ok(Box::new(DenseFactors { rows, lu: None }))
    }
}

struct DenseFactors {
    rows: usize,
    lu: Option<LU<f64, Dyn, Dyn>>,
}

impl Factors for DenseFactors {
    fn factor(&mut self, matrix: &CscMatrix<f64>, _: bool) -> Result<(), SolveError> {
        if expect_square(matrix.pattern())? != self.rows {
            return Err(not_analysed());
        }
        self.lu = Some(DMatrix::from(matrix).lu());
        Ok(())
    }

    fn solve(&mut self, x: &mut [f64]) {
        let lu = self.lu.as_ref().filter(|_| x.len() == self.rows && self.rows > 0);
        if !lu.is_some_and(|lu| lu.solve_mut(&mut DVectorViewMut::from_slice(x, self.rows))) {
            x.fill(f64::NAN);
        }
    }
}
