//! One group's own problem: its impulses under its law, with every other impulse held.

use linkwork_assembly::Law;

/// A pivot below this share of its diagonal entry marks a row that repeats earlier ones.
const REDUNDANT: f64 = 1e-12;

/// What is kept of a group's block W of J M⁻¹ Jᵀ + C.
#[derive(Clone, Copy)]
pub(super) struct Local<'a, const N: usize> {
    /// W⁻¹ for an equality. Otherwise W, with the square of each two-row disc inverted.
    matrix: &'a [[f64; N]; N],
    /// Each row's velocity for a unit impulse; in a two-row disc, the most in any direction.
    weights: &'a [f64; N],
    /// The reciprocals of the weights.
    steps: &'a [f64; N],
}

impl<'a, const N: usize> Local<'a, N> {
    /// Appends the values that [`take`](Self::take) reads back.
    #[inline(always)]
    pub(super) fn push(law: &Law, mut matrix: [[f64; N]; N], out: &mut Vec<f64>) {
        // A row that moves nothing has no scale of its own.
        let positive = |w: f64| if w > 0.0 { w } else { 1.0 };
        let mut weights: [f64; N] = std::array::from_fn(|k| positive(matrix[k][k]));
        match law {
            Law::Equality => invert(&mut matrix),
            Law::Cone { .. } => {
                for i in [1, 4].into_iter().filter(|i| i + 1 < N) {
                    let j = i + 1;
                    let (a, b, c, d) = (matrix[i][i], matrix[i][j], matrix[j][i], matrix[j][j]);
                    let largest =
                        positive(0.5 * (a + d + ((a - d).powi(2) + (b + c).powi(2)).sqrt()));
                    (weights[i], weights[j]) = (largest, largest);
                    let determinant = a * d - b * c;
                    let inverse = if determinant > REDUNDANT * largest * largest {
                        [d, -b, -c, a].map(|x| x * (1.0 / determinant))
                    } else {
                        [1.0 / largest, 0.0, 0.0, 1.0 / largest]
                    };
                    [matrix[i][i], matrix[i][j], matrix[j][i], matrix[j][j]] = inverse;
                }
            }
            _ => {}
        }
        out.extend_from_slice(matrix.as_flattened());
        out.extend_from_slice(&weights);
        out.extend_from_slice(&weights.map(f64::recip));
    }

    /// Splits the next group's values off the front of `values`.
    #[inline(always)]
    pub(super) fn take(values: &mut &'a [f64]) -> Self {
        let (own, rest) = values.split_at(N * (N + 2));
        *values = rest;
        let rows = own.as_chunks::<N>().0;
        let matrix = rows.first_chunk().expect("N + 2 rows were split off");
        Self { matrix, weights: &rows[N], steps: &rows[N + 1] }
    }

    /// Better impulses than `old`, whose row velocities are `u`, and the size of that change as a
    /// velocity.
    #[inline(always)]
    pub(super) fn relax(self, law: &Law, old: [f64; N], mut u: [f64; N]) -> ([f64; N], f64) {
        let mut p = old;
        match *law {
            Law::Equality => {
                for i in 0..N {
                    p[i] -= (0..N).map(|j| self.matrix[i][j] * u[j]).sum::<f64>();
                }
                return (p, largest(u));
            }
            Law::Bounded { lower, upper } => {
                (0..N).for_each(|row| self.relax_row(row, lower, upper, &mut p, &mut u));
            }
            Law::Cone { sliding, torsional, rolling } if N >= 3 => {
                self.relax_row(0, 0.0, f64::INFINITY, &mut p, &mut u);
                self.relax_disc(1, sliding * p[0], &mut p, &mut u);
                if N >= 4 {
                    self.relax_row(3, -torsional * p[0], torsional * p[0], &mut p, &mut u);
                }
                if N >= 6 {
                    self.relax_disc(4, rolling * p[0], &mut p, &mut u);
                }
            }
            _ => {
                let step = 1.0 / self.weights.iter().sum::<f64>();
                (0..N).for_each(|k| p[k] -= step * u[k]);
                law.project(&mut p);
            }
        }
        (p, largest::<N>(std::array::from_fn(|k| self.weights[k] * (p[k] - old[k]))))
    }

    /// Solves one bounded row, and passes its change on to the later rows.
    #[inline(always)]
    fn relax_row(self, row: usize, lower: f64, upper: f64, p: &mut [f64; N], u: &mut [f64; N]) {
        let trial = p[row] - self.steps[row] * u[row];
        let trial = if trial < lower { lower } else { trial };
        let new = if trial > upper { upper } else { trial };
        (row + 1..N).for_each(|k| u[k] += self.matrix[k][row] * (new - p[row]));
        p[row] = new;
    }

    /// Stops the slip of rows i and i + 1 if the disc allows it. Otherwise it steps against the
    /// slip with one weight for both rows, since two would turn the friction off that direction.
    #[inline(always)]
    fn relax_disc(self, i: usize, radius: f64, p: &mut [f64; N], u: &mut [f64; N]) {
        let (j, m) = (i + 1, self.matrix);
        let mut x = p[i] - (m[i][i] * u[i] + m[i][j] * u[j]);
        let mut y = p[j] - (m[j][i] * u[i] + m[j][j] * u[j]);
        if radius == 0.0 {
            (x, y) = (0.0, 0.0);
        } else if x * x + y * y > radius * radius {
            (x, y) = (p[i] - self.steps[i] * u[i], p[j] - self.steps[i] * u[j]);
            let squared = x * x + y * y;
            if squared > radius * radius {
                let shrink = radius / squared.sqrt();
                (x, y) = (x * shrink, y * shrink);
            }
        }
        (j + 1..N).for_each(|k| u[k] += m[k][i] * (x - p[i]) + m[k][j] * (y - p[j]));
        (p[i], p[j]) = (x, y);
    }
}

#[inline(always)]
fn largest<const N: usize>(values: [f64; N]) -> f64 {
    values.iter().fold(0.0, |most, x| if x.abs() > most { x.abs() } else { most })
}

/// Gauss-Jordan inversion in place. A redundant row gets a zero row and column, so it never acts.
#[inline(always)]
fn invert<const N: usize>(a: &mut [[f64; N]; N]) {
    let diagonal: [f64; N] = std::array::from_fn(|k| a[k][k]);
    for k in 0..N {
        let usable = a[k][k].abs() > REDUNDANT * diagonal[k].abs();
        let scale = if usable { 1.0 / a[k][k] } else { 0.0 };
        a[k][k] = 1.0;
        let pivot_row = a[k].map(|x| x * scale);
        for row in a.iter_mut() {
            let factor = std::mem::take(&mut row[k]);
            (0..N).for_each(|j| row[j] -= factor * pivot_row[j]);
        }
        a[k] = pivot_row;
    }
}
