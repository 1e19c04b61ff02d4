//! Matrices of the kinds that solvers pose, and what a factorisation must do with them.

use nalgebra::{DMatrix, DVector};
use nalgebra_sparse::CscMatrix;

use super::contract::{Checked, require};
use crate::{Factorization, Factors, SolveError};

pub(super) struct Sample {
    pub name: &'static str,
    matrix: DMatrix<f64>,
}

/// Irregular numbers between −1 and 1.
fn scattered(i: usize, j: usize) -> f64 {
    (((31 * i + 17 * j + 1) as f64).powi(2)).sin()
}

pub(super) fn all() -> Vec<Sample> {
    // A ring with chords, which fills in. Every third row is a constraint's, if `is_mixed`.
    let ring = |size: usize, is_mixed: bool, skew: f64| {
        DMatrix::from_fn(size, size, |i, j| match i.abs_diff(j) {
            0 if is_mixed && i % 3 == 2 => -8.0,
            0 => 8.0,
            d if d == 1 || d == 7 || d == size - 1 => {
                scattered(i.min(j), i.max(j)) + skew * scattered(j, i)
            }
            _ => 0.0,
        })
    };
    let repeated = DMatrix::from_row_slice(3, 3, &[1., 1., 1., 1., -1e-10, 0., 1., 0., -1e-10]);
    [
        ("one row", DMatrix::from_element(1, 1, -2.0)),
        ("bodies", ring(20, false, 0.0)),
        ("joints", -ring(31, false, 0.0)),
        ("bodies and joints", ring(60, true, 0.0)),
        ("sliding contacts", ring(60, true, 0.5)),
        ("shifted redundant rows", repeated),
    ]
    .map(|(name, matrix)| Sample { name, matrix })
    .into()
}

/// Factors a matrix and solves two right-hand sides, each to a small backward error.
fn solutions(
    factors: &mut dyn Factors,
    dense: &DMatrix<f64>,
) -> Result<Vec<DVector<f64>>, SolveError> {
    factors.factor(&CscMatrix::from(dense), *dense == dense.transpose())?;
    let solve = |side: usize| {
        let b = DVector::from_fn(dense.nrows(), |row, _| scattered(row, side));
        let mut x = b.clone();
        factors.solve(x.as_mut_slice());
        let error = (dense * &x - &b).norm() / (dense.norm() * x.norm() + b.norm());
        require(error < 1e-13, || {
            format!("right-hand side {side} has a backward error of {error:e}")
        })?;
        Ok(x)
    };
    (1..=2).map(solve).collect()
}

/// Solves the sample, then an unsymmetric matrix with its pattern, and then the sample again.
pub(super) fn check(factorization: &dyn Factorization, sample: &Sample) -> Checked {
    let factors = &mut *factorization.analyse(CscMatrix::from(&sample.matrix).pattern())?;
    let first = solutions(factors, &sample.matrix)?;
    solutions(factors, &sample.matrix.map_with_location(|row, _, x| x * (2 + row % 2) as f64))?;
    let again = solutions(factors, &sample.matrix)?;
    require(again == first, || "used factors give other bits than new ones".into())
}
