//! The traits that a factorisation implements.

use std::any::Any;

use nalgebra_sparse::CscMatrix;
use nalgebra_sparse::pattern::SparsityPattern;

use crate::error::SolveError;

/// A way to solve the sparse linear systems of a solver: analyse a pattern, factor, solve. It holds
/// only settings, so threads can share it. Give it to a solver with
/// [`Solver::with_factorization`](crate::Solver::with_factorization).
///
/// The matrices are square and have a symmetric pattern that includes the diagonal. They are
/// indefinite, since bodies have positive pivots and constraints have negative ones, and their values
/// are unsymmetric while a contact slides. The solver scales them, and shifts redundant rows so that
/// none is singular. It also orders them, so that elimination in the order given makes little fill
/// and needs no pivoting. A factorisation is free to reorder and to pivot.
pub trait Factorization: Any + Send + Sync {
    /// A short name for tables and messages.
    fn name(&self) -> &str;

    /// Makes the memory to factor any matrix with this pattern.
    fn analyse(&self, pattern: &SparsityPattern) -> Result<Box<dyn Factors>, SolveError>;
}

/// The analysis of one pattern, and the factors of the last matrix that had it.
pub trait Factors: Send {
    /// Factors a matrix that has the analysed pattern, with both triangles stored. For exact replay,
    /// the result must not depend on earlier matrices.
    ///
    /// An error ends the solve. A pivot that has vanished is better left to make the next
    /// [`solve`](Self::solve) non-finite, since a solver can back away from that.
    fn factor(&mut self, matrix: &CscMatrix<f64>, is_symmetric: bool) -> Result<(), SolveError>;

    /// Overwrites a right-hand side b with the x that solves A x = b, for the matrix last factored.
    fn solve(&mut self, x: &mut [f64]);
}

/// Checks that a pattern is square, and returns its number of rows.
pub(super) fn expect_square(pattern: &SparsityPattern) -> Result<usize, SolveError> {
    let (rows, columns) = (pattern.minor_dim(), pattern.major_dim());
    if rows == columns {
        return Ok(rows);
    }
    Err(SolveError::Usage(format!("a matrix to factor must be square, not {rows} × {columns}")))
}

/// The error of factors that are given a matrix with another pattern.
pub(super) fn not_analysed() -> SolveError {
    SolveError::Usage("this matrix does not have the pattern that was analysed".into())
}
