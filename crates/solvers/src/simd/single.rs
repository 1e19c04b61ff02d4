//! Vectors of four and eight single-precision numbers.

use super::dispatch::Portable;

pub(crate) type Quad = [f32; 4];
pub(crate) type Octet = [Quad; 2];

/// An instruction set, under the rules of [`Simd`](super::Simd).
pub(crate) trait Single: Copy {
    /// sum + a b.
    fn fused(self, sum: Quad, a: Quad, b: Quad) -> Quad;
    fn product(self, a: Quad, b: Quad) -> Quad;

    /// Each even lane exchanged with the next.
    fn exchanged(self, a: Quad) -> Quad;

    /// sum + a b, with `a` in both halves.
    fn fused_wide(self, sum: Octet, a: &Quad, b: Octet) -> Octet;

    /// The first two lanes twice, then the last two twice.
    fn spread(self, a: Quad) -> Octet;
}

impl Single for Portable {
    #[inline(always)]
    fn fused(self, sum: Quad, a: Quad, b: Quad) -> Quad {
        if cfg!(any(target_arch = "aarch64", target_feature = "fma")) {
            std::array::from_fn(|k| a[k].mul_add(b[k], sum[k]))
        } else {
            std::array::from_fn(|k| a[k] * b[k] + sum[k])
        }
    }

    #[inline(always)]
    fn product(self, a: Quad, b: Quad) -> Quad {
        std::array::from_fn(|k| a[k] * b[k])
    }

    #[inline(always)]
    fn exchanged(self, a: Quad) -> Quad {
        [a[1], a[0], a[3], a[2]]
    }

    #[inline(always)]
    fn fused_wide(self, sum: Octet, a: &Quad, b: Octet) -> Octet {
        [self.fused(sum[0], *a, b[0]), self.fused(sum[1], *a, b[1])]
    }

    #[inline(always)]
    fn spread(self, a: Quad) -> Octet {
        [[a[0], a[1], a[0], a[1]], [a[2], a[3], a[2], a[3]]]
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use pulp::cast;

    use super::{Octet, Quad, Single};

    impl Single for pulp::x86::V3 {
        #[inline(always)]
        fn fused(self, sum: Quad, a: Quad, b: Quad) -> Quad {
            cast(self.fma._mm_fmadd_ps(cast(a), cast(b), cast(sum)))
        }

        #[inline(always)]
        fn product(self, a: Quad, b: Quad) -> Quad {
            cast(self.sse._mm_mul_ps(cast(a), cast(b)))
        }

        #[inline(always)]
        fn exchanged(self, a: Quad) -> Quad {
            cast(self.avx._mm_permute_ps::<0b10_11_00_01>(cast(a)))
        }

        #[inline(always)]
        fn fused_wide(self, sum: Octet, a: &Quad, b: Octet) -> Octet {
            let a = self.avx._mm256_set_m128(cast(*a), cast(*a));
            cast(self.fma._mm256_fmadd_ps(a, cast(b), cast(sum)))
        }

        #[inline(always)]
        fn spread(self, a: Quad) -> Octet {
            let wide = self.avx._mm256_castpd128_pd256(cast(a));
            cast(self.avx2._mm256_permute4x64_pd::<0b01_01_00_00>(wide))
        }
    }
}
