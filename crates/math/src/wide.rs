//! Formulas that serve one body or four at once, to the same bits. It is internal to linkwork.

use std::ops::{Add, Mul, Sub};

/// An `f64`, or one for each of several bodies.
pub trait Number:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Add<f64, Output = Self>
    + Mul<f64, Output = Self>
{
}

impl Number for f64 {}

/// The greatest squared angle for which [`small_turn`] is exact to round-off.
pub const SMALL_TURN: f64 = 1.0 / 16.0;

/// The quaternion (i, j, k, w) of a rotation vector, by series. Up to [`SMALL_TURN`], the first terms
/// left out are under 3e-20.
#[inline(always)]
pub fn small_turn<T: Number>([x, y, z]: [T; 3]) -> [T; 4] {
    const COS: [f64; 6] = [-1.0 / 3628800.0, 1.0 / 40320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    const SINC: [f64; 6] =
        [-1.0 / 39916800.0, 1.0 / 362880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    let half_squared = (x * x + y * y + z * z) * 0.25;
    let scale = polynomial(half_squared, SINC) * 0.5;
    [x * scale, y * scale, z * scale, polynomial(half_squared, COS)]
}

/// The highest coefficient comes first. Pairs of terms need not wait for each other.
#[inline(always)]
fn polynomial<T: Number>(x: T, [a, b, c, d, e, f]: [f64; 6]) -> T {
    ((x * a + b) * (x * x) + (x * c + d)) * (x * x) + (x * e + f)
}

/// The product of two unit quaternions, with one Newton step back towards unit length.
#[inline(always)]
pub fn unit_product<T: Number>([i, j, k, c]: [T; 4], [x, y, z, w]: [T; 4]) -> [T; 4] {
    let [x, y, z, w] = [
        (c * x + i * w) + (j * z - k * y),
        (c * y + j * w) + (k * x - i * z),
        (c * z + k * w) + (i * y - j * x),
        (c * w - i * x) - (j * y + k * z),
    ];
    let scale = ((x * x + y * y) + (z * z + w * w)) * -0.5 + 1.5;
    [x * scale, y * scale, z * scale, w * scale]
}

/// The columns of a unit quaternion's matrix.
#[inline(always)]
pub fn rotation_matrix<T: Number>([x, y, z, w]: [T; 4]) -> [[T; 3]; 3] {
    let (xx, yy, zz, ww) = (x * x, y * y, z * z, w * w);
    let (i, j, k) = (x + x, y + y, z + z);
    [
        [(ww + xx) - (yy + zz), i * y + k * w, i * z - j * w],
        [i * y - k * w, (ww + yy) - (xx + zz), j * z + i * w],
        [i * z + j * w, j * z - i * w, (ww + zz) - (xx + yy)],
    ]
}

#[cfg(target_arch = "x86_64")]
pub use avx::{Avx, Four};

#[cfg(target_arch = "x86_64")]
mod avx {
    use pulp::f64x4;
    use pulp::x86::V3;

    use super::{Add, Mul, Number, Sub};

    /// Proof that this processor has AVX2.
    #[derive(Clone, Copy, Debug)]
    pub struct Avx(V3);

    impl Avx {
        /// Runs `work` with those instructions, if there are any. All that it does with a [`Four`]
        /// must be inlined into it.
        #[inline(always)]
        pub fn run<T>(work: impl FnOnce(Self) -> T) -> Option<T> {
            let simd = V3::try_new()?;
            Some(simd.vectorize(
                #[inline(always)]
                move || work(Self(simd)),
            ))
        }

        /// From the number of each body.
        #[inline(always)]
        pub fn four(self, [a, b, c, d]: [f64; 4]) -> Four {
            Four(self.0, f64x4(a, b, c, d))
        }
    }

    /// One number of each of four bodies.
    #[derive(Clone, Copy, Debug)]
    pub struct Four(V3, f64x4);

    impl Four {
        /// The number of each body.
        #[inline(always)]
        pub fn lanes(self) -> [f64; 4] {
            pulp::cast(self.1)
        }
    }

    impl Number for Four {}

    macro_rules! lanewise {
        ($($operation:ident $method:ident $instruction:ident),*) => {$(
            impl $operation for Four {
                type Output = Self;
                #[inline(always)]
                fn $method(self, other: Self) -> Self {
                    Self(self.0, self.0.$instruction(self.1, other.1))
                }
            }

            impl $operation<f64> for Four {
                type Output = Self;
                #[inline(always)]
                fn $method(self, other: f64) -> Self {
                    Self(self.0, self.0.$instruction(self.1, self.0.splat_f64x4(other)))
                }
            }
        )*};
    }
    lanewise!(Add add add_f64x4, Sub sub sub_f64x4, Mul mul mul_f64x4);
}
