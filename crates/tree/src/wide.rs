//! Twists, wrenches and inertias in registers, for the sweeps' inner loops.

use std::ops::{Add, Sub};

use crate::lanes::{Lanes, Simd, Wide};
use crate::spatial::{Matrix, Six};

/// A [`Six`].
#[derive(Clone, Copy)]
pub(crate) struct Screw<S> {
    pub linear: Wide<S>,
    pub angular: Wide<S>,
}

impl Six {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Screw<S> {
        Screw { linear: simd.load(&self.0[0]), angular: simd.load(&self.0[1]) }
    }

    /// Each of the six entries in all lanes.
    #[inline(always)]
    fn entry<S: Simd>(&self, simd: S, k: usize) -> Wide<S> {
        simd.splat(self.0[k / 3].0[k % 3])
    }
}

impl<S: Simd> Screw<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Six::ZERO.load(simd)
    }

    #[inline(always)]
    pub fn store(self) -> Six {
        Six([self.linear.lanes(), self.angular.lanes()])
    }

    #[inline(always)]
    pub fn scaled(self, scale: Wide<S>) -> Self {
        Self { linear: self.linear * scale, angular: self.angular * scale }
    }

    /// self + other · scale.
    #[inline(always)]
    pub fn plus(self, other: Self, scale: Wide<S>) -> Self {
        Self {
            linear: self.linear.plus(other.linear, scale),
            angular: self.angular.plus(other.angular, scale),
        }
    }

    /// self − other · scale.
    #[inline(always)]
    pub fn minus(self, other: Self, scale: Wide<S>) -> Self {
        Self {
            linear: self.linear.minus(other.linear, scale),
            angular: self.angular.minus(other.angular, scale),
        }
    }

    /// The terms of the scalar product, which add up to it.
    #[inline(always)]
    pub fn terms(self, other: Self) -> Wide<S> {
        (self.linear * other.linear).plus(self.angular, other.angular)
    }

    /// The scalar product, in all lanes.
    #[inline(always)]
    pub fn dot(self, other: Self) -> Wide<S> {
        self.terms(other).sum()
    }

    /// The scalar products with three others, and a zero.
    #[inline(always)]
    pub fn dots(self, [a, b, c]: [Self; 3]) -> Wide<S> {
        let zero = self.linear.0.splat(0.0);
        self.terms(a).pair_sums(self.terms(b)).half_sums(self.terms(c).pair_sums(zero))
    }

    /// The larger sizes of both parts and `most`, lane by lane.
    #[inline(always)]
    pub fn widen(self, most: Wide<S>) -> Wide<S> {
        most.widened(self.linear.abs().max(self.angular.abs()))
    }
}

impl<S: Simd> Add for Screw<S> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { linear: self.linear + other.linear, angular: self.angular + other.angular }
    }
}

impl<S: Simd> Sub for Screw<S> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { linear: self.linear - other.linear, angular: self.angular - other.angular }
    }
}

/// A [`Matrix`].
#[derive(Clone, Copy)]
pub(crate) struct Columns<S>([Screw<S>; 6]);

impl Matrix {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Columns<S> {
        let [a, b, c, d, e, f] = &self.0;
        Columns([
            a.load(simd),
            b.load(simd),
            c.load(simd),
            d.load(simd),
            e.load(simd),
            f.load(simd),
        ])
    }

    /// A += u wᵀ.
    #[inline(always)]
    pub fn add_outer<S: Simd>(&mut self, u: Screw<S>, w: &Six) {
        let simd = u.linear.0;
        for k in 0..6 {
            self.0[k] = self.0[k].load(simd).plus(u, w.entry(simd, k)).store();
        }
    }
}

impl<S: Simd> Columns<S> {
    #[inline(always)]
    pub fn add(&mut self, other: &Matrix) {
        for k in 0..6 {
            self.0[k] = self.0[k] + other.0[k].load(self.0[0].linear.0);
        }
    }

    /// A x.
    #[inline(always)]
    pub fn times(&self, x: &Six) -> Screw<S> {
        let ([a, b, c, d, e, f], simd) = (self.0, self.0[0].linear.0);
        let first = a.scaled(x.entry(simd, 0)).plus(b, x.entry(simd, 1)).plus(c, x.entry(simd, 2));
        first + d.scaled(x.entry(simd, 3)).plus(e, x.entry(simd, 4)).plus(f, x.entry(simd, 5))
    }

    /// Aᵀ x.
    #[inline(always)]
    pub fn transpose_times(&self, x: Screw<S>) -> Screw<S> {
        let [a, b, c, d, e, f] = self.0;
        Screw { linear: x.dots([a, b, c]), angular: x.dots([d, e, f]) }
    }

    /// A −= u wᵀ.
    #[inline(always)]
    pub fn subtract_outer(&mut self, u: Screw<S>, w: Screw<S>) {
        let (first, second) = (w.linear.spread(), w.angular.spread());
        for k in 0..3 {
            (self.0[k], self.0[k + 3]) =
                (self.0[k].minus(u, first[k]), self.0[k + 3].minus(u, second[k]));
        }
    }

    #[inline(always)]
    pub fn store(&self, matrix: &mut Matrix) {
        for k in 0..6 {
            matrix.0[k] = self.0[k].store();
        }
    }
}

/// The inertia of rigid bodies about the origin: [[m E, −C], [C, I]], with C = [m c].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rigid {
    mass: Lanes,
    moment: [Lanes; 3],
    pub rotational: [Lanes; 3],
}

impl Rigid {
    /// Adds a body with this `inertia` about its centre of mass.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, mass: f64, center: Wide<S>, inertia: &[Lanes; 3]) {
        let (simd, mass) = (center.0, center.0.splat(mass));
        let (moment, entries) = (center * mass, center.spread());
        let squared = (moment * center).sum();
        self.mass = (simd.load(&self.mass) + mass).lanes();
        for k in 0..3 {
            let unit = simd.load(&Lanes(std::array::from_fn(|lane| f64::from(lane == k))));
            self.moment[k] = (simd.load(&self.moment[k]) + moment.cross(unit)).lanes();
            let shifted = simd.load(&inertia[k]).plus(squared, unit).minus(moment, entries[k]);
            self.rotational[k] = (simd.load(&self.rotational[k]) + shifted).lanes();
        }
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Columns<S> {
        let mut columns = [Screw::zero(simd); 6];
        for k in 0..3 {
            let (mass, moment) = (
                simd.load(&self.mass).keep([k == 0, k == 1, k == 2, false]),
                simd.load(&self.moment[k]),
            );
            columns[k] = Screw { linear: mass, angular: moment };
            columns[k + 3] = Screw { linear: -moment, angular: simd.load(&self.rotational[k]) };
        }
        Columns(columns)
    }
}
