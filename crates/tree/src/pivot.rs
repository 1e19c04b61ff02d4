//! The elimination of one freedom, or of three of one joint, from an articulated inertia.
//!
//! Three give the same pivots together as one after the other. But each then waits for the last only
//! through a few scalars, and not through a 6 × 6 matrix, so the processor overlaps their work.

use crate::lanes::{Simd, Wide};
use crate::spatial::{Matrix, Six};
use crate::wide::{Columns, Screw};

/// What the elimination of one freedom leaves: U / D, W / D and 1 / D. In a block they are U, its row
/// of D⁻¹ Wᵀ, and 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pivot {
    pub column: Six,
    pub row: Six,
    pub inverse: f64,
    /// Among three, S · `column` and S · `row` for each earlier one.
    couplings: [[f64; 2]; 2],
}

/// Eliminates one freedom from `inertia`. Returns whether its pivot is positive.
#[inline(always)]
pub(crate) fn eliminate<S: Simd, const IS_SKEW: bool>(
    inertia: Columns<S>,
    (subspace, diagonal): (&Six, f64),
    pivot: &mut Pivot,
    handed: &mut Matrix,
) -> bool {
    let column = inertia.times(subspace);
    let simd = column.linear.0;
    let row = if IS_SKEW { inertia.transpose_times(subspace.load(simd)) } else { column };
    let inverse = simd.splat(1.0).div(subspace.load(simd).dot(column) + simd.splat(diagonal));
    (pivot.column, pivot.row) = (column.scaled(inverse).store(), row.scaled(inverse).store());
    pivot.inverse = inverse.first();
    // Reading the row back from memory spares the registers that the matrix is in.
    inertia.store_less_outer(column, &std::hint::black_box(&*pivot).row, handed);
    pivot.inverse > 0.0
}

/// The same for three, from the last to the first.
#[inline(always)]
pub(crate) fn eliminate_three<S: Simd, const IS_SKEW: bool>(
    inertia: Columns<S>,
    (subspaces, diagonal): (&[Six; 3], &[f64; 3]),
    pivots: &mut [Pivot; 3],
    handed: &mut Matrix,
) -> bool {
    let [a, b, c] = subspaces;
    let mut columns = [inertia.times(a), inertia.times(b), inertia.times(c)];
    let simd = columns[0].linear.0;
    let (subspaces, mut rows) = ([a.load(simd), b.load(simd), c.load(simd)], columns);
    // By columns: Sᵀ U + diagonal.
    let mut matrix = [[0.0; 4]; 3];
    for k in 0..3 {
        matrix[k] = columns[k].dots(subspaces).1;
        matrix[k][k] += diagonal[k];
        if IS_SKEW {
            rows[k] = inertia.transpose_times(subspaces[k]);
        }
    }
    for k in [2, 1, 0] {
        let (pivot, inverse) = (&mut pivots[k], 1.0 / matrix[k][k]);
        let row = if IS_SKEW { rows[k] } else { columns[k] };
        pivot.column = columns[k].scaled(simd.splat(inverse)).store();
        (pivot.row, pivot.inverse) = (row.scaled(simd.splat(inverse)).store(), inverse);
        for i in 0..k {
            let [above, below] = [matrix[k][i] * inverse, matrix[i][k] * inverse];
            pivot.couplings[i] = [above, below];
            columns[i] = columns[i].minus(columns[k], simd.splat(below));
            rows[i] = rows[i].minus(row, simd.splat(above));
            for m in 0..k {
                matrix[i][m] -= below * matrix[k][m];
            }
        }
    }
    let [a, b, c] = std::hint::black_box(&*pivots);
    inertia.store_less_outers(columns, [&a.row, &b.row, &c.row], handed);
    (a.inverse > 0.0) & (b.inverse > 0.0) & (c.inverse > 0.0)
}

/// The inward pass over three: turns their forces into rates at a parent that is held, and returns
/// what they pass on of `wrench`.
#[inline(always)]
pub(crate) fn pass_inward<S: Simd>(
    pivots: &[Pivot; 3],
    subspaces: &[Six; 3],
    values: &mut [f64; 3],
    mut wrench: Screw<S>,
) -> Screw<S> {
    let simd = wrench.linear.0;
    let mut forces: [Wide<S>; 3] = [simd.splat(0.0); 3];
    for k in 0..3 {
        forces[k] = subspaces[k].load(simd).dot(wrench) + simd.splat(values[k]);
    }
    for k in [2, 1, 0] {
        for i in 0..k {
            forces[i] = forces[i].minus(forces[k], simd.splat(pivots[k].couplings[i][0]));
        }
        values[k] = forces[k].first() * pivots[k].inverse;
        wrench = wrench.minus(pivots[k].column.load(simd), forces[k]);
    }
    wrench
}

/// The outward pass: corrects those rates for the parent's `twist`, and returns the link's.
#[inline(always)]
pub(crate) fn pass_outward<S: Simd>(
    pivots: &[Pivot; 3],
    subspaces: &[Six; 3],
    values: &mut [f64; 3],
    mut twist: Screw<S>,
) -> Screw<S> {
    let simd = twist.linear.0;
    let mut rates: [Wide<S>; 3] = [simd.splat(0.0); 3];
    for k in 0..3 {
        rates[k] = simd.splat(values[k]) - pivots[k].row.load(simd).dot(twist);
    }
    for k in 0..3 {
        for i in 0..k {
            rates[k] = rates[k].minus(rates[i], simd.splat(pivots[k].couplings[i][1]));
        }
        values[k] = rates[k].first();
        twist = twist.plus(subspaces[k].load(simd), rates[k]);
    }
    twist
}
