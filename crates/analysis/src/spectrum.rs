//! Dense eigenproblems.

use nalgebra::{Complex, DMatrix, DVector, Schur};

use crate::{Error, Result};

fn unsolved() -> Error {
    Error::unsolved("the eigenvalues of the linearised equations were not found")
}

/// The ω² of the symmetric part of K against M, ascending, and the shapes as columns with xᵀ M x = 1.
pub(crate) fn symmetric_modes(
    stiffness: &DMatrix<f64>,
    mass: &DMatrix<f64>,
) -> Result<(Vec<f64>, DMatrix<f64>)> {
    let count = mass.nrows();
    if count == 0 {
        return Ok((Vec::new(), mass.clone()));
    }
    let mut root = DMatrix::identity(count, count);
    mass.clone().cholesky().ok_or_else(unsolved)?.l().solve_lower_triangular_mut(&mut root);
    let reduced = (&root * stiffness * root.transpose()).symmetric_part();
    let solved = reduced.try_symmetric_eigen(f64::EPSILON, 100 * count).ok_or_else(unsolved)?;
    let shapes = root.tr_mul(&solved.eigenvectors);
    // Rayleigh's quotient keeps the digits that a slow mode loses beside a fast one.
    let forces = stiffness * &shapes;
    let squares: Vec<f64> = (0..count).map(|k| shapes.column(k).dot(&forces.column(k))).collect();
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| squares[a].total_cmp(&squares[b]));
    Ok((order.iter().map(|&k| squares[k]).collect(), shapes.select_columns(&order)))
}

/// The eigenvalues of any square matrix, by ascending real part.
pub(crate) fn eigenvalues(matrix: &DMatrix<f64>) -> Result<Vec<Complex<f64>>> {
    let (count, scale) = (matrix.nrows(), matrix.amax());
    if scale == 0.0 {
        return Ok(vec![Complex::default(); count]);
    }
    // The QR algorithm tests for convergence against the diagonal, so that must not be zero.
    let shifted = matrix + DMatrix::identity(count, count) * (2.0 * scale);
    let attempts = [1e-16, 1e-15, 1e-13]
        .into_iter()
        .flat_map(|tolerance| [shifted.clone(), shifted.transpose()].map(|own| (own, tolerance)));
    let mut solved =
        attempts.filter_map(|(own, tolerance)| Schur::try_new(own, tolerance, 100 * count));
    let values = solved.next().ok_or_else(unsolved)?.complex_eigenvalues();
    let mut values: Vec<_> = values.iter().map(|value| value - 2.0 * scale).collect();
    values.sort_by(|a, b| a.re.total_cmp(&b.re));
    Ok(values)
}

/// The part of `start` that belongs to an eigenvalue, by inverse iteration, at unit length.
pub(crate) fn eigenvector(
    matrix: &DMatrix<f64>,
    value: Complex<f64>,
    start: &DVector<f64>,
) -> Result<DVector<Complex<f64>>> {
    let nudged = value + 1e-13 * matrix.amax();
    let identity = DMatrix::<Complex<f64>>::identity(start.len(), start.len());
    let factors = (matrix.map(Complex::from) - identity * nudged).lu();
    (0..2).try_fold(start.map(Complex::from), |vector, _| {
        factors.solve(&vector).map(|next| next.normalize()).ok_or_else(unsolved)
    })
}
