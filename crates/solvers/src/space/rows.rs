//! Vector kernels on three rows of J over one body, read where the problem keeps them.
//!
//! Six numbers are handled as two overlapping windows: the *head* 0..4 and the *tail* 2..6.

use linkwork_assembly::BodyMass;

use crate::simd::{Lanes, Simd, Tile};

/// Three rows, of which the missing ones are zero.
#[derive(Clone, Copy)]
pub(super) struct BlockRows<'a>([&'a [f64; 6]; 3]);

impl<'a> BlockRows<'a> {
    /// The first three of `rows`.
    #[inline(always)]
    pub fn new(rows: &'a [[f64; 6]]) -> Self {
        const NONE: &[f64; 6] = &[0.0; 6];
        Self(match rows {
            [a, b, c, ..] => [a, b, c],
            [a, b] => [a, b, NONE],
            [a] => [a, NONE, NONE],
            [] => [NONE; 3],
        })
    }

    #[inline(always)]
    fn windows<const AT: usize>(&self) -> Tile {
        [window::<AT>(self.0[0]), window::<AT>(self.0[1]), window::<AT>(self.0[2])]
    }

    /// Adds the terms of J v to those that [`Simd::column_sums`] will add up.
    #[inline(always)]
    pub fn add_terms(&self, s: impl Simd, v: &[f64; 6], terms: &mut Tile) {
        s.add_products(terms, &self.windows::<0>(), Lanes([v[0], v[1], 0.0, 0.0]));
        s.add_products(terms, &self.windows::<2>(), window::<2>(v));
    }

    /// Jᵀ p.
    #[inline(always)]
    pub fn impulse(&self, s: impl Simd, p: &Lanes) -> Wrench {
        let p = [p[0], p[1], p[2]];
        Wrench([s.times(&self.windows::<0>(), p), s.times(&self.windows::<2>(), p)])
    }

    /// The linear (0) or angular (1) half of J.
    #[inline(always)]
    pub fn half(&self, s: impl Simd, half: usize) -> Tile {
        if half == 0 {
            s.transposed(&self.windows::<0>())
        } else {
            s.transposed(&self.half_transposed(1))
        }
    }

    /// The transpose of [`half`](Self::half).
    #[inline(always)]
    pub fn half_transposed(&self, half: usize) -> Tile {
        let ([a, b, c], at) = (self.0, 3 * half);
        [Lanes::load(&a[at..]), Lanes::load(&b[at..]), Lanes::load(&c[at..])]
    }

    /// Whether the linear half is zero, as in rows that only resist turning.
    #[inline(always)]
    pub fn is_angular(&self) -> bool {
        let [a, b, c] = self.half_transposed(0);
        a.is_zero() && b.is_zero() && c.is_zero()
    }

    /// The linear half of J M⁻¹.
    #[inline(always)]
    pub fn linear_response(&self, s: impl Simd, mass: &BodyMass) -> Tile {
        s.scale_columns(&self.half(s, 0), &Lanes([mass.inverse_mass; 4]))
    }

    /// The angular half of J M⁻¹.
    #[inline(always)]
    pub fn angular_response(&self, s: impl Simd, mass: &BodyMass) -> Tile {
        let ([x, y, z], angular) = (mass.inverse_inertia.data.0, self.half(s, 1));
        [s.times(&angular, x), s.times(&angular, y), s.times(&angular, z)]
    }

    /// Subtracts one half's share of K M⁻¹ Jᵀ, given that half of the response of other rows K.
    #[inline(always)]
    pub fn sub_coupling(&self, s: impl Simd, half: usize, response: &Tile, sum: &mut Tile) {
        let ([a, b, c], k) = (self.0, 3 * half);
        *sum = [
            s.sub_times(sum[0], response, [a[k], a[k + 1], a[k + 2]]),
            s.sub_times(sum[1], response, [b[k], b[k + 1], b[k + 2]]),
            s.sub_times(sum[2], response, [c[k], c[k + 1], c[k + 2]]),
        ];
    }

    /// J V for four velocities, one in each lane.
    #[inline(always)]
    pub fn times_four(&self, s: impl Simd, velocities: &[Tile; 2]) -> Tile {
        let [a, b, c] = self.0;
        [times_four(s, a, velocities), times_four(s, b, velocities), times_four(s, c, velocities)]
    }
}

/// One row times four velocities, given as their linear and angular halves.
#[inline(always)]
pub(super) fn times_four(s: impl Simd, j: &[f64; 6], [linear, angular]: &[Tile; 2]) -> Lanes {
    s.add_times(s.times(linear, [j[0], j[1], j[2]]), angular, [j[3], j[4], j[5]])
}

#[inline(always)]
fn window<const AT: usize>(row: &[f64; 6]) -> Lanes {
    Lanes([row[AT], row[AT + 1], row[AT + 2], row[AT + 3]])
}

/// An impulse and angular impulse on a body, as head and tail.
#[derive(Clone, Copy, Default)]
pub(super) struct Wrench([Lanes; 2]);

impl Wrench {
    #[inline(always)]
    pub fn add(&mut self, s: impl Simd, other: &Self) {
        self.0 = [s.add(self.0[0], other.0[0]), s.add(self.0[1], other.0[1])];
    }

    /// The linear and angular parts.
    #[inline(always)]
    pub fn halves(&self) -> [Lanes; 2] {
        let [head, tail] = self.0;
        [Lanes::new(head[0], head[1], head[2]), Lanes::new(tail[1], tail[2], tail[3])]
    }

    /// v += M⁻¹ times this.
    #[inline(always)]
    pub fn accelerate(&self, s: impl Simd, mass: &BodyMass, v: &mut [f64; 6]) {
        let ([head, tail], [x, y, z]) = (self.0, &mass.inverse_inertia.data.0);
        // Each column in the last three lanes. The first lane is discarded.
        let columns = [
            Lanes([x[0], x[0], x[1], x[2]]),
            Lanes([x[2], y[0], y[1], y[2]]),
            Lanes([y[2], z[0], z[1], z[2]]),
        ];
        let turn = s.times(&columns, [tail[1], tail[2], tail[3]]);
        let change = Lanes([mass.inverse_mass * tail[0], turn[1], turn[2], turn[3]]);
        let [c, d, e, f] = s.add(window::<2>(v), change).0;
        *v = [v[0] + mass.inverse_mass * head[0], v[1] + mass.inverse_mass * head[1], c, d, e, f];
    }
}
