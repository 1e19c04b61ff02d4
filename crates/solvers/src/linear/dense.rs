//! L U in blocks of four, for the small dense matrices of a Schur complement.
//!
//! Those matrices are close to positive definite, so it does not pivot.

use crate::simd::{Lanes, Simd, ZERO};

/// A 4 × 4 matrix, by columns.
pub(crate) type Square = [Lanes; 4];

/// Ones below the diagonal, and above it.
const BELOW: Square =
    [Lanes([0.0, 1.0, 1.0, 1.0]), Lanes([0.0, 0.0, 1.0, 1.0]), Lanes([0.0, 0.0, 0.0, 1.0]), ZERO];
const ABOVE: Square =
    [ZERO, Lanes([1.0, 0.0, 0.0, 0.0]), Lanes([1.0, 1.0, 0.0, 0.0]), Lanes([1.0, 1.0, 1.0, 0.0])];

/// A square matrix, padded with zeros to whole blocks. A *panel* is one column of blocks.
#[derive(Default)]
pub(crate) struct DenseLu {
    /// Panel by panel. Factoring leaves L and U, with each column divided by its pivot.
    blocks: Vec<Square>,
    /// 1 / pivot, or zero where the pivot is.
    inverses: Vec<Lanes>,
}

impl DenseLu {
    /// Makes room for a matrix, all of whose blocks must then be set.
    pub fn resize(&mut self, size: usize) {
        self.inverses.resize(size.div_ceil(4), ZERO);
        self.blocks.resize(self.width() * self.width(), [ZERO; 4]);
    }

    /// The number of blocks along each side.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.inverses.len()
    }

    #[inline(always)]
    pub fn block(&mut self, row: usize, column: usize) -> &mut Square {
        &mut self.blocks[column * self.inverses.len() + row]
    }

    #[inline(always)]
    pub fn entry(&mut self, row: usize, column: usize) -> &mut f64 {
        &mut self.block(row / 4, column / 4)[column % 4][row % 4]
    }

    #[inline(always)]
    pub fn factor(&mut self, s: impl Simd) {
        let (width, mut later) = (self.width(), &mut self.blocks[..]);
        for (index, inverses) in self.inverses.iter_mut().enumerate() {
            let Some(panel) = later.split_off_mut(..width) else { return };
            let (above, panel) = panel.split_at_mut(index);
            let Some((diagonal, below)) = panel.split_first_mut() else { return };
            let pivot_rows;
            (*inverses, pivot_rows) = factor_square(s, diagonal);
            for block in above {
                for k in 0..4 {
                    block[k] = s.scale(block[k], inverses[k]);
                }
            }
            for block in below.iter_mut() {
                for k in 0..4 {
                    for earlier in 0..k {
                        let factor = Lanes([pivot_rows[k][earlier]; 4]);
                        block[k] = s.sub_product(block[k], block[earlier], factor);
                    }
                    block[k] = s.scale(block[k], inverses[k]);
                }
            }
            for other in 0..width - index - 1 {
                let other = &mut later[other * width + index..(other + 1) * width];
                let Some((top, rest)) = other.split_first_mut() else { return };
                for k in 0..4 {
                    top[k] = substitute(s, diagonal, &BELOW, [0, 1, 2], top[k]);
                }
                for (target, lower) in rest.iter_mut().zip(&*below) {
                    for k in 0..4 {
                        target[k] = subtract(s, target[k], lower, top[k]);
                    }
                }
            }
        }
    }

    /// Overwrites a right-hand side with the solution.
    #[inline(always)]
    pub fn solve(&self, s: impl Simd, x: &mut [[f64; 4]]) {
        let width = self.width();
        let x = &mut x[..width];
        for index in 0..width {
            let panel = &self.blocks[index * width..][..width];
            let known = substitute(s, &panel[index], &BELOW, [0, 1, 2], Lanes(x[index]));
            x[index] = known.0;
            for row in index + 1..width {
                x[row] = subtract(s, Lanes(x[row]), &panel[row], known).0;
            }
        }
        for index in (0..width).rev() {
            let panel = &self.blocks[index * width..][..width];
            let known = substitute(s, &panel[index], &ABOVE, [3, 2, 1], Lanes(x[index]));
            x[index] = s.mul(known, self.inverses[index]).0;
            for row in (0..index).rev() {
                x[row] = subtract(s, Lanes(x[row]), &panel[row], known).0;
            }
        }
    }
}

/// Factors one block. Returns the inverse pivots, and U before its columns are divided.
#[inline(always)]
fn factor_square(s: impl Simd, block: &mut Square) -> (Lanes, Square) {
    let (mut inverses, mut upper) = (ZERO, *block);
    for k in 0..4 {
        inverses[k] = if upper[k][k] == 0.0 { 0.0 } else { 1.0 / upper[k][k] };
        block[k] = s.scale(upper[k], inverses[k]);
        let lower = s.mul(block[k], BELOW[k]);
        for later in k + 1..4 {
            upper[later] = s.sub_product(upper[later], lower, Lanes([upper[later][k]; 4]));
        }
    }
    (inverses, upper)
}

/// Solves with the unit triangle that `mask` cuts from a block, taking its columns in this order.
#[inline(always)]
fn substitute(
    s: impl Simd,
    block: &Square,
    mask: &Square,
    order: [usize; 3],
    mut x: Lanes,
) -> Lanes {
    for k in order {
        x = s.sub_product(x, s.mul(block[k], mask[k]), Lanes([x[k]; 4]));
    }
    x
}

/// sum − A x.
#[inline(always)]
fn subtract(s: impl Simd, mut sum: Lanes, a: &Square, x: Lanes) -> Lanes {
    for k in 0..4 {
        sum = s.sub_product(sum, a[k], Lanes([x[k]; 4]));
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vectorized;

    #[test]
    fn it_solves_unsymmetric_matrices_of_any_size() {
        let (mut rng, mut factors) = (fastrand::Rng::with_seed(3), DenseLu::default());
        for size in (1..20_usize).rev() {
            let expected: Vec<f64> = (0..size).map(|_| rng.f64()).collect();
            let mut x = vec![[0.0; 4]; size.div_ceil(4)];
            factors.resize(size);
            factors.blocks.fill([ZERO; 4]);
            for (row, column) in (0..size * size).map(|k| (k / size, k % size)) {
                *factors.entry(row, column) = rng.f64() - if row == column { -3.0 } else { 0.5 };
                x[row / 4][row % 4] += *factors.entry(row, column) * expected[column];
            }
            vectorized!(|s| {
                factors.factor(s);
                factors.solve(s, &mut x);
            });
            let found = x.iter().flatten();
            assert!(found.zip(&expected).all(|(a, b)| (a - b).abs() < 1e-13), "{size}: {x:?}");
        }
    }
}
