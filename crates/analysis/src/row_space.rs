//! The motions that some rows leave free, and the forces that they can bear. Rows may be redundant.

use nalgebra::{DMatrix, DVector};

/// What is left of a unit row counts as zero below this, as in `Simulation::mobility`.
pub(crate) const NEGLIGIBLE: f64 = 1e-7;

/// G = Q [R, S] by QR with pivoting, which splits the columns into dependent and independent ones.
pub(crate) struct RowSpace {
    /// N, with G N = 0. Its rows `independent` are the identity.
    pub basis: DMatrix<f64>,
    pub independent: Vec<usize>,
    pub dependent: Vec<usize>,
    /// R⁻¹ Qᵀ, which takes the rows' values to the dependent entries.
    inverse: DMatrix<f64>,
}

impl RowSpace {
    /// `sizes` has the usual size of each row's value, and `units` that of each column's.
    pub fn new(matrix: &DMatrix<f64>, sizes: &DVector<f64>, units: &DVector<f64>) -> Self {
        let (rows, columns) = matrix.shape();
        let scaled = DMatrix::from_fn(rows, columns, |i, j| matrix[(i, j)] * units[j] / sizes[i]);
        let mut order = DVector::from_iterator(columns, 0..columns);
        let (q, r) = if scaled.is_empty() {
            (DMatrix::zeros(rows, 0), DMatrix::zeros(0, columns))
        } else {
            let (q, r, permutation) = scaled.col_piv_qr().unpack();
            permutation.permute_rows(&mut order);
            (q, r)
        };
        let rank = (0..r.nrows()).take_while(|&k| r[(k, k)].abs() > NEGLIGIBLE).count();
        let dependent = order.as_slice()[..rank].to_vec();
        let independent: Vec<usize> = (0..columns).filter(|j| !dependent.contains(j)).collect();

        let mut inverse = q.columns(0, rank).transpose();
        if rank > 0 {
            r.view((0, 0), (rank, rank)).solve_upper_triangular_mut(&mut inverse);
        }
        let inverse =
            DMatrix::from_fn(rank, rows, |k, i| units[dependent[k]] * inverse[(k, i)] / sizes[i]);
        let followers = -&inverse * matrix.select_columns(&independent);
        let mut basis = DMatrix::zeros(columns, independent.len());
        independent.iter().enumerate().for_each(|(k, &j)| basis[(j, k)] = 1.0);
        dependent.iter().enumerate().for_each(|(k, &j)| basis.set_row(j, &followers.row(k)));
        Self { basis, independent, dependent, inverse }
    }

    /// The x whose G x is nearest to `values`, with its independent entries zero.
    pub fn motion(&self, values: &DVector<f64>) -> DVector<f64> {
        let (found, mut motion) = (&self.inverse * values, DVector::zeros(self.basis.nrows()));
        self.dependent.iter().zip(&found).for_each(|(&j, x)| motion[j] = *x);
        motion
    }

    /// The least λ for which Gᵀ λ is `force`, if that does no work on the free motions.
    pub fn multipliers(&self, force: &DVector<f64>) -> DVector<f64> {
        self.inverse.tr_mul(&force.select_rows(&self.dependent))
    }
}
