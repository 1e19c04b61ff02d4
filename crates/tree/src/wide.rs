//! Twists, wrenches and inertias in registers, for the sweeps' inner loops.

use std::ops::{Add, Sub};

use linkwork_math::Quat;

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

    /// One of the six entries in all lanes.
    #[inline(always)]
    pub fn entry<S: Simd>(&self, simd: S, k: usize) -> Wide<S> {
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
        most.max(self.linear.abs().max(self.angular.abs()))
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
        first.plus(d, x.entry(simd, 3)).plus(e, x.entry(simd, 4)).plus(f, x.entry(simd, 5))
    }

    /// Aᵀ x.
    #[inline(always)]
    pub fn transpose_times(&self, x: Screw<S>) -> Screw<S> {
        let [a, b, c, d, e, f] = self.0;
        Screw { linear: x.dots([a, b, c]), angular: x.dots([d, e, f]) }
    }

    /// Writes A − u wᵀ.
    #[inline(always)]
    pub fn store_less_outer(&self, u: Screw<S>, w: &Six, matrix: &mut Matrix) {
        for k in 0..6 {
            matrix.0[k] = self.0[k].minus(u, w.entry(u.linear.0, k)).store();
        }
    }

    /// Writes A − Σ uₖ wₖᵀ.
    #[inline(always)]
    pub fn store_less_outers(&self, u: [Screw<S>; 3], w: [&Six; 3], matrix: &mut Matrix) {
        for k in 0..6 {
            let mut column = self.0[k];
            for i in [2, 1, 0] {
                column = column.minus(u[i], w[i].entry(column.linear.0, k));
            }
            matrix.0[k] = column.store();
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
    rotational: [Lanes; 3],
}

impl Rigid {
    /// A body with this `inertia` about its centre of mass.
    #[inline(always)]
    pub fn new<S: Simd>(mass: f64, center: Wide<S>, inertia: &[Lanes; 3]) -> Self {
        let (simd, mass) = (center.0, center.0.splat(mass));
        let (moment, entries) = (center * mass, center.spread());
        let (squared, mut rigid) =
            ((moment * center).sum(), Self { mass: mass.lanes(), ..Self::default() });
        for k in 0..3 {
            let unit = Wide(simd, [f64::from(k == 0), f64::from(k == 1), f64::from(k == 2), 0.0]);
            rigid.moment[k] = moment.cross(unit).lanes();
            rigid.rotational[k] =
                simd.load(&inertia[k]).plus(squared, unit).minus(moment, entries[k]).lanes();
        }
        rigid
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, other: &Self) {
        self.mass = (simd.load(&self.mass) + simd.load(&other.mass)).lanes();
        for k in 0..3 {
            self.moment[k] = (simd.load(&self.moment[k]) + simd.load(&other.moment[k])).lanes();
            self.rotational[k] =
                (simd.load(&self.rotational[k]) + simd.load(&other.rotational[k])).lanes();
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

/// Unit quaternions (x, y, z, w), and the three-vectors that they turn.
impl<S: Simd> Wide<S> {
    /// The vector part.
    #[inline(always)]
    pub fn axis(self) -> Self {
        self.keep([true, true, true, false])
    }

    #[inline(always)]
    pub fn quaternion(self) -> Quat {
        Quat::new_unchecked(self.1.into())
    }

    /// (R − E) r.
    #[inline(always)]
    pub fn swing(self, arm: Self) -> Self {
        let across = self.cross(arm + arm);
        self.cross(across).plus(across, self.last())
    }

    #[inline(always)]
    pub fn rotate(self, arm: Self) -> Self {
        arm + self.swing(arm)
    }

    /// The product with the quaternion that has these vector and scalar parts.
    #[inline(always)]
    pub fn turned(self, vector: Self, scalar: Self) -> Self {
        let along = (self * vector).sum().keep([false, false, false, true]);
        (self.cross(vector) - along).plus(self, scalar).plus(vector, self.last())
    }

    #[inline(always)]
    pub fn compose(self, other: Self) -> Self {
        self.turned(other.axis(), other.last())
    }

    /// The one of q and −q that is nearer to `last`, so that recorded quaternions do not jump.
    #[inline(always)]
    pub fn beside(self, last: Self) -> Self {
        self.xor((self * last).sum().and(self.0.splat(-0.0)))
    }
}
