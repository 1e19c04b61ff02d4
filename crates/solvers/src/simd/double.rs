//! Double-precision kernels on lanes and tiles, for each instruction set.

use super::dispatch::Portable;
use super::lanes::{Lanes, Tile, ZERO};

/// An instruction set. Code that is generic over it must be inlined into `vectorized!`, so it is
/// marked `#[inline(always)]` and keeps these calls out of closures.
pub(crate) trait Simd: Copy {
    fn add(self, a: Lanes, b: Lanes) -> Lanes;
    fn sub(self, a: Lanes, b: Lanes) -> Lanes;
    fn mul(self, a: Lanes, b: Lanes) -> Lanes;

    /// sum + a b, lane by lane.
    fn add_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes;

    /// sum − a b, lane by lane.
    fn sub_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes;

    /// The sum of each column.
    fn column_sums(self, a: &Tile) -> Lanes;

    /// In each lane, the pair whose first member is the greater, or else `b`.
    fn greater(self, a: (Lanes, Lanes), b: (Lanes, Lanes)) -> (Lanes, Lanes);

    /// The sizes of the numbers.
    fn abs(self, a: Lanes) -> Lanes;

    /// The rows of the matrix with these columns.
    fn transposed_four(self, columns: [Lanes; 4]) -> [Lanes; 4];

    /// a x.
    #[inline(always)]
    fn scale(self, a: Lanes, x: f64) -> Lanes {
        self.mul(a, Lanes([x; 4]))
    }

    /// sum + a x.
    #[inline(always)]
    fn add_scaled(self, sum: Lanes, a: Lanes, x: f64) -> Lanes {
        self.add_product(sum, a, Lanes([x; 4]))
    }

    /// A x.
    #[inline(always)]
    fn times(self, a: &Tile, x: [f64; 3]) -> Lanes {
        self.add_scaled(self.add_scaled(self.scale(a[0], x[0]), a[1], x[1]), a[2], x[2])
    }

    /// sum + A x.
    #[inline(always)]
    fn add_times(self, sum: Lanes, a: &Tile, x: [f64; 3]) -> Lanes {
        self.add_scaled(self.add_scaled(self.add_scaled(sum, a[0], x[0]), a[1], x[1]), a[2], x[2])
    }

    /// sum − A x.
    #[inline(always)]
    fn sub_times(self, sum: Lanes, a: &Tile, x: [f64; 3]) -> Lanes {
        let sum = self.sub_product(sum, a[0], Lanes([x[0]; 4]));
        self.sub_product(self.sub_product(sum, a[1], Lanes([x[1]; 4])), a[2], Lanes([x[2]; 4]))
    }

    /// sum −= A Bᵀ.
    #[inline(always)]
    fn sub_outer(self, sum: &mut Tile, a: &Tile, b: &Tile) {
        *sum = [
            self.sub_times(sum[0], a, [b[0][0], b[1][0], b[2][0]]),
            self.sub_times(sum[1], a, [b[0][1], b[1][1], b[2][1]]),
            self.sub_times(sum[2], a, [b[0][2], b[1][2], b[2][2]]),
        ];
    }

    /// Adds each column of A, times x lane by lane, to that column of the sum.
    #[inline(always)]
    fn add_products(self, sum: &mut Tile, a: &Tile, x: Lanes) {
        *sum = [
            self.add_product(sum[0], a[0], x),
            self.add_product(sum[1], a[1], x),
            self.add_product(sum[2], a[2], x),
        ];
    }

    /// The first three lanes of three vectors, as the rows of a tile.
    #[inline(always)]
    fn transposed(self, &[a, b, c]: &Tile) -> Tile {
        let [x, y, z, _] = self.transposed_four([a, b, c, ZERO]);
        [x, y, z]
    }

    /// A Bᵀ.
    #[inline(always)]
    fn outer(self, a: &Tile, b: &Tile) -> Tile {
        [
            self.times(a, [b[0][0], b[1][0], b[2][0]]),
            self.times(a, [b[0][1], b[1][1], b[2][1]]),
            self.times(a, [b[0][2], b[1][2], b[2][2]]),
        ]
    }

    /// sum += A.
    #[inline(always)]
    fn add_tile(self, sum: &mut Tile, a: &Tile) {
        *sum = [self.add(sum[0], a[0]), self.add(sum[1], a[1]), self.add(sum[2], a[2])];
    }

    /// sum −= A.
    #[inline(always)]
    fn sub_tile(self, sum: &mut Tile, a: &Tile) {
        *sum = [self.sub(sum[0], a[0]), self.sub(sum[1], a[1]), self.sub(sum[2], a[2])];
    }

    /// A diag(d).
    #[inline(always)]
    fn scale_columns(self, a: &Tile, d: &Lanes) -> Tile {
        [self.scale(a[0], d[0]), self.scale(a[1], d[1]), self.scale(a[2], d[2])]
    }
}

macro_rules! lanewise {
    ($($name:ident $op:tt $intrinsic:ident),*) => {
        impl Simd for Portable {
            $(#[inline(always)]
            fn $name(self, a: Lanes, b: Lanes) -> Lanes {
                a $op b
            })*

            #[inline(always)]
            fn column_sums(self, a: &Tile) -> Lanes {
                let sum = |a: &Lanes| (a[0] + a[1]) + (a[2] + a[3]);
                Lanes::new(sum(&a[0]), sum(&a[1]), sum(&a[2]))
            }

            #[inline(always)]
            fn greater(self, a: (Lanes, Lanes), mut b: (Lanes, Lanes)) -> (Lanes, Lanes) {
                for lane in 0..4 {
                    if a.0[lane] > b.0[lane] {
                        (b.0[lane], b.1[lane]) = (a.0[lane], a.1[lane]);
                    }
                }
                b
            }

            #[inline(always)]
            fn add_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes {
                // Without an instruction for it, fusing would be many times slower.
                if cfg!(any(target_arch = "aarch64", target_feature = "fma")) {
                    Lanes(std::array::from_fn(|k| a[k].mul_add(b[k], sum[k])))
                } else {
                    self.add(sum, self.mul(a, b))
                }
            }

            #[inline(always)]
            fn sub_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes {
                self.add_product(sum, Lanes(a.0.map(|x| -x)), b)
            }

            #[inline(always)]
            fn abs(self, a: Lanes) -> Lanes {
                a.abs()
            }

            #[inline(always)]
            fn transposed_four(self, [a, b, c, d]: [Lanes; 4]) -> [Lanes; 4] {
                [0, 1, 2, 3].map(|k| Lanes([a[k], b[k], c[k], d[k]]))
            }
        }

        #[cfg(target_arch = "x86_64")]
        impl Simd for pulp::x86::V3 {
            $(#[inline(always)]
            fn $name(self, a: Lanes, b: Lanes) -> Lanes {
                Lanes(pulp::cast(self.avx.$intrinsic(pulp::cast(a.0), pulp::cast(b.0))))
            })*

            #[inline(always)]
            fn column_sums(self, a: &Tile) -> Lanes {
                let avx = self.avx;
                let first = avx._mm256_hadd_pd(pulp::cast(a[0].0), pulp::cast(a[1].0));
                let last = avx._mm256_hadd_pd(pulp::cast(a[2].0), avx._mm256_setzero_pd());
                let crossed = avx._mm256_permute2f128_pd::<0x21>(first, last);
                let straight = avx._mm256_blend_pd::<0b1100>(first, last);
                Lanes(pulp::cast(avx._mm256_add_pd(crossed, straight)))
            }

            #[inline(always)]
            fn greater(self, a: (Lanes, Lanes), b: (Lanes, Lanes)) -> (Lanes, Lanes) {
                let (size, other) = (pulp::cast(a.0.0), pulp::cast(b.0.0));
                let mask = self.cmp_gt_f64x4(size, other);
                let label = self.select_f64x4(mask, pulp::cast(a.1.0), pulp::cast(b.1.0));
                (Lanes(pulp::cast(self.max_f64x4(size, other))), Lanes(pulp::cast(label)))
            }

            #[inline(always)]
            fn add_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes {
                let (sum, a, b) = (pulp::cast(sum.0), pulp::cast(a.0), pulp::cast(b.0));
                Lanes(pulp::cast(self.fma._mm256_fmadd_pd(a, b, sum)))
            }

            #[inline(always)]
            fn sub_product(self, sum: Lanes, a: Lanes, b: Lanes) -> Lanes {
                let (sum, a, b) = (pulp::cast(sum.0), pulp::cast(a.0), pulp::cast(b.0));
                Lanes(pulp::cast(self.fma._mm256_fnmadd_pd(a, b, sum)))
            }

            #[inline(always)]
            fn abs(self, a: Lanes) -> Lanes {
                Lanes(pulp::cast(self.abs_f64x4(pulp::cast(a.0))))
            }

            #[inline(always)]
            fn transposed_four(self, columns: [Lanes; 4]) -> [Lanes; 4] {
                let ([a, b, c, d], avx) = (columns, self.avx);
                let (a, b) = (pulp::cast(a.0), pulp::cast(b.0));
                let (c, d) = (pulp::cast(c.0), pulp::cast(d.0));
                let even = (avx._mm256_unpacklo_pd(a, b), avx._mm256_unpacklo_pd(c, d));
                let odd = (avx._mm256_unpackhi_pd(a, b), avx._mm256_unpackhi_pd(c, d));
                [
                    Lanes(pulp::cast(avx._mm256_permute2f128_pd::<0x20>(even.0, even.1))),
                    Lanes(pulp::cast(avx._mm256_permute2f128_pd::<0x20>(odd.0, odd.1))),
                    Lanes(pulp::cast(avx._mm256_permute2f128_pd::<0x31>(even.0, even.1))),
                    Lanes(pulp::cast(avx._mm256_permute2f128_pd::<0x31>(odd.0, odd.1))),
                ]
            }
        }
    };
}
lanewise!(add + _mm256_add_pd, sub - _mm256_sub_pd, mul * _mm256_mul_pd);
