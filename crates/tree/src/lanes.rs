//! Four numbers at once: a three-vector and a zero, a quaternion, or one number of each of four rows.
//!
//! The sweeps are chains of small products, which compilers do not vectorise by themselves.

use std::ops::{Add, Mul, Neg, Sub};

use linkwork_math::{Quat, Vec3};

/// Four numbers in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(32))]
pub(crate) struct Lanes(pub [f64; 4]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; 4]);

    #[inline(always)]
    pub fn of(vector: &Vec3) -> Self {
        let [[x, y, z]] = vector.data.0;
        Self([x, y, z, 0.0])
    }

    #[inline(always)]
    pub fn vector(&self) -> Vec3 {
        Vec3::new(self.0[0], self.0[1], self.0[2])
    }
}

type Four = [f64; 4];

/// An instruction set. Code that is generic over it must be inlined into [`with_simd`], so it is
/// marked `#[inline(always)]` and keeps out of closures.
pub(crate) trait Simd: Copy {
    fn add(self, a: Four, b: Four) -> Four;
    fn sub(self, a: Four, b: Four) -> Four;
    fn mul(self, a: Four, b: Four) -> Four;
    fn div(self, a: Four, b: Four) -> Four;
    /// c + a b, and c − a b.
    fn mul_add(self, a: Four, b: Four, c: Four) -> Four;
    fn mul_sub(self, a: Four, b: Four, c: Four) -> Four;
    /// The second wins if either is NaN.
    fn max(self, a: Four, b: Four) -> Four;
    fn min(self, a: Four, b: Four) -> Four;
    /// Comparisons give masks, whose lanes have every bit set or none.
    fn less(self, a: Four, b: Four) -> Four;
    fn equal(self, a: Four, b: Four) -> Four;
    fn and(self, a: Four, b: Four) -> Four;
    fn xor(self, a: Four, b: Four) -> Four;
    fn select(self, mask: Four, a: Four, b: Four) -> Four;
    /// Each pair of bits of `ORDER`, from the lowest, names the lane to take.
    fn shuffle<const ORDER: i32>(self, a: Four) -> Four;
    /// (a₀ + a₁, b₀ + b₁, a₂ + a₃, b₂ + b₃).
    fn pair_sums(self, a: Four, b: Four) -> Four;
    /// (a₀ + a₂, a₁ + a₃, b₀ + b₂, b₁ + b₃).
    fn half_sums(self, a: Four, b: Four) -> Four;
    fn transpose(self, rows: [Four; 4]) -> [Four; 4];

    #[inline(always)]
    fn load(self, lanes: &Lanes) -> Wide<Self> {
        Wide(self, lanes.0)
    }

    #[inline(always)]
    fn vector(self, vector: &Vec3) -> Wide<Self> {
        self.load(&Lanes::of(vector))
    }

    #[inline(always)]
    fn quaternion(self, turn: &Quat) -> Wide<Self> {
        Wide(self, turn.coords.data.0[0])
    }

    #[inline(always)]
    fn splat(self, x: f64) -> Wide<Self> {
        Wide(self, [x; 4])
    }
}

/// Evaluates `$work` with `$simd` the widest instruction set at hand.
macro_rules! with_simd {
    (|$simd:ident| $work:expr) => {
        'chosen: {
            #[cfg(target_arch = "x86_64")]
            if let Some($simd) = pulp::x86::V3::try_new() {
                break 'chosen $simd.vectorize($crate::lanes::once(
                    #[inline(always)]
                    || $work,
                ));
            }
            let $simd = $crate::lanes::Portable;
            $crate::lanes::out_of_line(|| $work)
        }
    };
}
pub(crate) use with_simd;

/// Makes a closure one that is called once. Any other is called through a shim, which may not be inlined.
#[inline(always)]
#[cfg(target_arch = "x86_64")]
pub(crate) fn once<T, F: FnOnce() -> T>(work: F) -> F {
    work
}

/// Keeps the portable copy of a kernel from burdening the caller of the other.
#[inline(never)]
pub(crate) fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[derive(Clone, Copy)]
pub(crate) struct Portable;

/// Defines each operation once lane by lane, and once by its AVX instruction.
macro_rules! operations {
    ($($name:ident($($x:ident),*) = $lane:expr, $unit:ident.$instruction:ident$(::<$mode:ident>)?($($order:ident),*);)*) => {
        impl Simd for Portable {
            $(#[inline(always)]
            fn $name(self, $($x: Four),*) -> Four {
                std::array::from_fn(|k| { $(let $x = $x[k];)* $lane })
            })*

            #[inline(always)]
            fn shuffle<const ORDER: i32>(self, a: Four) -> Four {
                std::array::from_fn(|k| a[(ORDER as usize >> (2 * k)) & 3])
            }

            #[inline(always)]
            fn pair_sums(self, a: Four, b: Four) -> Four {
                [a[0] + a[1], b[0] + b[1], a[2] + a[3], b[2] + b[3]]
            }

            #[inline(always)]
            fn half_sums(self, a: Four, b: Four) -> Four {
                [a[0] + a[2], a[1] + a[3], b[0] + b[2], b[1] + b[3]]
            }

            #[inline(always)]
            fn transpose(self, [a, b, c, d]: [Four; 4]) -> [Four; 4] {
                std::array::from_fn(|k| [a[k], b[k], c[k], d[k]])
            }
        }

        #[cfg(target_arch = "x86_64")]
        impl Simd for pulp::x86::V3 {
            $(#[inline(always)]
            fn $name(self, $($x: Four),*) -> Four {
                pulp::cast(self.$unit.$instruction$(::<{ std::arch::x86_64::$mode }>)?($(pulp::cast($order)),*))
            })*

            #[inline(always)]
            fn shuffle<const ORDER: i32>(self, a: Four) -> Four {
                pulp::cast(self.avx2._mm256_permute4x64_pd::<ORDER>(pulp::cast(a)))
            }

            #[inline(always)]
            fn pair_sums(self, a: Four, b: Four) -> Four {
                let (a, b) = (pulp::cast(a), pulp::cast(b));
                let (even, odd) = (self.avx._mm256_unpacklo_pd(a, b), self.avx._mm256_unpackhi_pd(a, b));
                pulp::cast(self.avx._mm256_add_pd(even, odd))
            }

            #[inline(always)]
            fn half_sums(self, a: Four, b: Four) -> Four {
                let (a, b) = (pulp::cast(a), pulp::cast(b));
                let crossed = self.avx._mm256_permute2f128_pd::<0x21>(a, b);
                pulp::cast(self.avx._mm256_add_pd(self.avx._mm256_blend_pd::<0b1100>(a, b), crossed))
            }

            #[inline(always)]
            fn transpose(self, rows: [Four; 4]) -> [Four; 4] {
                let (avx, [a, b, c, d]): (_, [std::arch::x86_64::__m256d; 4]) = (self.avx, pulp::cast(rows));
                let even = [avx._mm256_unpacklo_pd(a, b), avx._mm256_unpacklo_pd(c, d)];
                let odd = [avx._mm256_unpackhi_pd(a, b), avx._mm256_unpackhi_pd(c, d)];
                pulp::cast([
                    avx._mm256_permute2f128_pd::<0x20>(even[0], even[1]),
                    avx._mm256_permute2f128_pd::<0x20>(odd[0], odd[1]),
                    avx._mm256_permute2f128_pd::<0x31>(even[0], even[1]),
                    avx._mm256_permute2f128_pd::<0x31>(odd[0], odd[1]),
                ])
            }
        }
    };
}

operations! {
    add(a, b) = a + b, avx._mm256_add_pd(a, b);
    sub(a, b) = a - b, avx._mm256_sub_pd(a, b);
    mul(a, b) = a * b, avx._mm256_mul_pd(a, b);
    div(a, b) = a / b, avx._mm256_div_pd(a, b);
    mul_add(a, b, c) = c + a * b, fma._mm256_fmadd_pd(a, b, c);
    mul_sub(a, b, c) = c - a * b, fma._mm256_fnmadd_pd(a, b, c);
    max(a, b) = if a > b { a } else { b }, avx._mm256_max_pd(a, b);
    min(a, b) = if a < b { a } else { b }, avx._mm256_min_pd(a, b);
    less(a, b) = mask(a < b), avx._mm256_cmp_pd::<_CMP_LT_OQ>(a, b);
    equal(a, b) = mask(a == b), avx._mm256_cmp_pd::<_CMP_EQ_OQ>(a, b);
    and(a, b) = f64::from_bits(a.to_bits() & b.to_bits()), avx._mm256_and_pd(a, b);
    xor(a, b) = f64::from_bits(a.to_bits() ^ b.to_bits()), avx._mm256_xor_pd(a, b);
    select(mask, a, b) = if mask.is_sign_negative() { a } else { b }, avx._mm256_blendv_pd(b, a, mask);
}

#[inline(always)]
const fn mask(is_set: bool) -> f64 {
    f64::from_bits(if is_set { u64::MAX } else { 0 })
}

/// Four numbers in a register.
#[derive(Clone, Copy)]
pub(crate) struct Wide<S>(pub S, pub Four);

macro_rules! lanewise {
    ($($name:ident)*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Self {
            Self(self.0, self.0.$name(self.1, other.1))
        }
    )*};
}

impl<S: Simd> Wide<S> {
    lanewise!(div max min less equal and xor pair_sums half_sums);

    #[inline(always)]
    pub fn lanes(self) -> Lanes {
        Lanes(self.1)
    }

    #[inline(always)]
    pub fn first(self) -> f64 {
        self.1[0]
    }

    /// self + a b.
    #[inline(always)]
    pub fn plus(self, a: Self, b: Self) -> Self {
        Self(self.0, self.0.mul_add(a.1, b.1, self.1))
    }

    /// self − a b.
    #[inline(always)]
    pub fn minus(self, a: Self, b: Self) -> Self {
        Self(self.0, self.0.mul_sub(a.1, b.1, self.1))
    }

    /// `a` where this mask is set, and `b` elsewhere.
    #[inline(always)]
    pub fn select(self, a: Self, b: Self) -> Self {
        Self(self.0, self.0.select(self.1, a.1, b.1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.and(self.0.splat(f64::from_bits(u64::MAX >> 1)))
    }

    /// The same with zeros in the lanes that are not kept.
    #[inline(always)]
    pub fn keep(self, [a, b, c, d]: [bool; 4]) -> Self {
        self.and(Self(self.0, [mask(a), mask(b), mask(c), mask(d)]))
    }

    #[inline(always)]
    fn shuffle<const ORDER: i32>(self) -> Self {
        Self(self.0, self.0.shuffle::<ORDER>(self.1))
    }

    /// One lane in all four.
    #[inline(always)]
    pub fn lane(self, k: usize) -> Self {
        match k {
            0 => self.shuffle::<0x00>(),
            1 => self.shuffle::<0x55>(),
            2 => self.shuffle::<0xaa>(),
            _ => self.shuffle::<0xff>(),
        }
    }

    /// Each of the first three lanes in all four.
    #[inline(always)]
    pub fn spread(self) -> [Self; 3] {
        [self.lane(0), self.lane(1), self.lane(2)]
    }

    /// The last lane in all four.
    #[inline(always)]
    pub fn last(self) -> Self {
        self.lane(3)
    }

    #[inline(always)]
    pub fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let [x, y, z, w] = a.0.transpose([a.1, b.1, c.1, d.1]);
        [Self(a.0, x), Self(a.0, y), Self(a.0, z), Self(a.0, w)]
    }

    /// The sum of the lanes, in all four.
    #[inline(always)]
    pub fn sum(self) -> Self {
        let pairs = self + self.shuffle::<0xb1>();
        pairs + pairs.shuffle::<0x4e>()
    }

    /// The largest of lanes that are not negative, or infinity if one is NaN.
    #[inline(always)]
    pub fn largest(self) -> f64 {
        let pairs = self.max(self.shuffle::<0xb1>());
        let most = pairs.max(pairs.shuffle::<0x4e>()).first();
        if self.sum().first().is_nan() { f64::INFINITY } else { most }
    }

    /// The larger size in each lane. A NaN in either stays.
    #[inline(always)]
    pub fn widened(self, other: Self) -> Self {
        other.abs().max(self).plus(other, self.0.splat(0.0))
    }

    /// The cross product of the first three lanes. The last is zero if either factor's is.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        const YZX: i32 = 0b11_00_10_01;
        (self * other.shuffle::<YZX>()).minus(self.shuffle::<YZX>(), other).shuffle::<YZX>()
    }

    /// Σ columns[k] · lane k.
    #[inline(always)]
    pub fn combine(self, columns: &[Lanes; 3]) -> Self {
        let (simd, [x, y, z]) = (self.0, self.spread());
        (simd.load(&columns[0]) * x).plus(simd.load(&columns[1]), y).plus(simd.load(&columns[2]), z)
    }
}

/// The larger of two errors. A NaN counts as infinite.
#[inline(always)]
pub(crate) fn worse(most: f64, next: f64) -> f64 {
    match next {
        _ if next <= most => most,
        _ if next.is_nan() => f64::INFINITY,
        _ => next,
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$method(self.1, other.1))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul);

impl<S: Simd> Neg for Wide<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.xor(self.0.splat(-0.0))
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    fn exercise(simd: impl Simd) -> Vec<Four> {
        let [a, b, c] = [[1.0, -2.0, 3.0, 0.0], [4.0, -2.0, -6.0, 0.0], [7.0, 8.0, 9.0, 2.0]]
            .map(|x| Wide(simd, x));
        let choices = [a.less(b).select(b, c), a.equal(b).and(c), a.max(b), a.min(b), a.abs(), -a];
        let sums = [
            a.pair_sums(c),
            a.half_sums(c),
            c.sum(),
            c.last(),
            a.cross(b),
            a.div(c),
            c.plus(a, b),
            c.minus(a, b),
        ];
        let moves = a.spread().into_iter().chain(Wide::transpose([a, b, c, -c]));
        choices.into_iter().chain(sums).chain(moves).map(|wide| wide.1).collect()
    }

    #[test]
    fn both_instruction_sets_agree() {
        let portable = exercise(Portable);
        assert_eq!(portable[10], [18.0, 18.0, 6.0, 0.0]);
        pulp::x86::V3::try_new().into_iter().for_each(|avx| assert_eq!(exercise(avx), portable));
    }
}
