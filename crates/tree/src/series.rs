//! Trigonometry by power series, on four numbers at once.

use std::f64::consts::TAU;

use crate::lanes::{Simd, Wide};

/// θ / s from s², where s = sin θ/2, by a series that is right to 1e-9 up to half a radian.
#[inline(always)]
pub(crate) fn angle_per_sine<S: Simd>(squared: Wide<S>) -> Wide<S> {
    const SERIES: [f64; 6] = [63.0 / 1408.0, 35.0 / 576.0, 5.0 / 56.0, 3.0 / 20.0, 1.0 / 3.0, 2.0];
    polynomial(squared, &SERIES)
}

/// The highest coefficient comes first.
#[inline(always)]
fn polynomial<S: Simd>(x: Wide<S>, coefficients: &[f64]) -> Wide<S> {
    let mut value = x.0.splat(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        value = x.0.splat(coefficient).plus(value, x);
    }
    value
}

/// cos a and sin a / a from a², exact to round-off while the angle 2 a is under half a radian.
#[inline(always)]
pub(crate) fn half_turn<S: Simd>(squared: Wide<S>) -> [Wide<S>; 2] {
    const COS: [f64; 6] = [-1.0 / 3628800.0, 1.0 / 40320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    const SINC: [f64; 6] =
        [-1.0 / 39916800.0, 1.0 / 362880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    [polynomial(squared, &COS), polynomial(squared, &SINC)]
}

/// sin a/2 and cos a/2 of any angle a.
#[inline(always)]
pub(crate) fn half_sin_cos<S: Simd>(angle: Wide<S>) -> [Wide<S>; 2] {
    /// What 2 π has beyond `TAU`, and a number whose addition rounds to a whole one.
    const REST: f64 = 2.449_293_598_294_706_4e-16;
    const WHOLE: f64 = 6_755_399_441_055_744.0;
    const COS: [f64; 9] = alternating(0);
    const SINC: [f64; 9] = alternating(1);
    let (simd, [one, whole]) = (angle.0, [angle.0.splat(1.0), angle.0.splat(WHOLE)]);
    let turns = whole.plus(angle, simd.splat(1.0 / TAU)) - whole;
    let quarter =
        angle.minus(turns, simd.splat(TAU)).minus(turns, simd.splat(REST)) * simd.splat(0.25);
    let (cos, sin) =
        (polynomial(quarter * quarter, &COS), quarter * polynomial(quarter * quarter, &SINC));
    // Each whole turn changes the sign of both.
    let half = turns * simd.splat(0.5);
    let sign = ((half + whole) - whole).equal(half).select(one, -one);
    [(sin + sin) * cos * sign, (cos - sin) * (cos + sin) * sign]
}

/// The coefficients ±1 / (2 k + offset)!, the highest first. Nine are exact to round-off up to π / 4.
const fn alternating(offset: usize) -> [f64; 9] {
    let (mut terms, mut k) = ([1.0; 9], 1);
    while k < 9 {
        terms[8 - k] = -terms[9 - k] / ((2 * k + offset - 1) * (2 * k + offset)) as f64;
        k += 1;
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::Portable;

    #[test]
    fn half_angles_are_those_of_the_standard_library() {
        for angle in (-3000..3000).map(|k| 0.00731 * f64::from(k)) {
            let [sin, cos] = half_sin_cos(Portable.splat(angle)).map(|own| own.first());
            let error = (sin - (0.5 * angle).sin()).hypot(cos - (0.5 * angle).cos());
            assert!(error < 2e-15, "{angle}: {error:e}");
        }
    }
}
