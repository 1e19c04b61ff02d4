//! Coulomb's law on a disc, with the two linearisations of [`laws`](super::laws).

use crate::lanes::Simd;
use crate::spatial::{Matrix, Six};
use crate::wide::Screw;

/// The factors serve on while a sliding contact's derivatives change by less than this share.
const STALE: f64 = 0.02;

/// Whether friction holds or slides is judged as if its point were this many times as heavy as its links
/// alone make it, since joints and other contacts hold those. The slip then has more say.
const HEAVIER: f64 = 5.0;

pub(crate) type Pair = [f64; 2];

#[inline(always)]
pub(crate) fn dot(a: Pair, b: Pair) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

/// a + scale · b.
#[inline(always)]
pub(crate) fn plus(a: Pair, scale: f64, b: Pair) -> Pair {
    [a[0] + scale * b[0], a[1] + scale * b[1]]
}

#[inline(always)]
fn times(scale: f64, a: Pair) -> Pair {
    [scale * a[0], scale * a[1]]
}

#[inline(always)]
pub(crate) fn distance(a: Pair, b: Pair) -> f64 {
    let [x, y] = [(a[0] - b[0]).abs(), (a[1] - b[1]).abs()];
    if x > y { x } else { y }
}

/// Two rows of friction, whose impulse stays within `mu` times a normal one. Torsional friction
/// leaves the second row zero. The linearisation is p⁺ = aim − gain Δ(J x) + lead · p⁺_normal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Disc {
    pub axes: [Six; 2],
    /// Its place among its contact's rows.
    pub first_row: usize,
    pub mu: f64,
    pub bias: Pair,
    pub compliance: f64,
    /// These are as in a [`Group`](super::laws::Group).
    pub inverse_mass: f64,
    pub response: f64,
    pub stiffness: f64,
    pub impulse: Pair,
    pub speed: Pair,
    pub change: Pair,
    pub anchor: Pair,
    pub aim: Pair,
    /// The entries 00, 01 and 11 of a symmetric matrix.
    pub gain: [f64; 3],
    pub lead: Pair,
}

impl Disc {
    pub fn soften(&mut self, softness: f64) {
        self.stiffness = 1.0 / (self.compliance + softness * self.response);
    }

    #[inline(always)]
    fn velocity(&self, impulse: Pair) -> Pair {
        plus(plus(self.speed, -1.0, self.bias), self.compliance, impulse)
    }

    /// The share of `trial` that fits into the disc under this normal impulse.
    #[inline(always)]
    fn share(&self, trial: Pair, load: f64) -> f64 {
        let (squared, limit) = (dot(trial, trial), self.mu * load);
        match () {
            _ if limit <= 0.0 => 0.0,
            _ if squared <= limit * limit => 1.0,
            _ => limit / squared.sqrt(),
        }
    }

    /// Linearises for an active-set step, under the normal impulse `load`. Returns the error.
    #[inline(always)]
    pub fn assess(&mut self, load: f64, is_changed: &mut bool) -> f64 {
        let (p, u, w) = (self.impulse, self.velocity(self.impulse), self.inverse_mass);
        let near = plus(p, -1.0 / w, u);
        let error = w * distance(p, times(self.share(near, load), near));
        let (trial, w, stiffness) = (plus(p, -HEAVIER / w, u), w * (1.0 / HEAVIER), self.stiffness);
        let (share, mut gain, mut lead) = (self.share(trial, load), [0.0; 3], [0.0; 2]);
        self.aim = [0.0; 2];
        // Friction that would reverse must try to hold, or it could swing for ever.
        if share == 1.0 || share > 0.0 && dot(self.lead, trial) < 0.0 {
            (gain, self.aim) = ([stiffness, 0.0, stiffness], plus(p, -stiffness, u));
        } else if share > 0.0 {
            // Along the slip t the impulse is μ p_normal. Across it, the impulse turns with the slip.
            let t = times(share * (1.0 / (self.mu * load)), trial);
            let (across, yielding) =
                ([-t[1], t[0]], share / (w * (1.0 - share) * stiffness + share));
            let turning = yielding * stiffness;
            (gain, lead) = (
                [turning * t[1] * t[1], -turning * t[0] * t[1], turning * t[0] * t[0]],
                times(self.mu, t),
            );
            self.aim = times(yielding * dot(across, plus(p, -stiffness, u)), across);
            let moved = distance([gain[0], gain[1]], [self.gain[0], self.gain[1]]);
            let is_near =
                moved <= STALE * turning && (gain[2] - self.gain[2]).abs() <= STALE * turning;
            if !*is_changed && is_near && distance(lead, self.lead) <= STALE * self.mu {
                self.aim = plus(self.aim, load, plus(lead, -1.0, self.lead));
                return error;
            }
        }
        *is_changed |= gain != self.gain || lead != self.lead;
        (self.gain, self.lead) = (gain, lead);
        error
    }

    /// Takes the impulse of the full step along a direction, with the new normal impulse.
    #[inline(always)]
    pub fn follow(&mut self, change: Pair, load: f64) {
        let [a, b, c] = self.gain;
        let resisted = [dot([a, b], change), dot([b, c], change)];
        (self.change, self.impulse) =
            (change, plus(plus(self.aim, -1.0, resisted), load, self.lead));
    }

    #[inline(always)]
    fn proximal_trial(&self, length: f64) -> Pair {
        plus(self.anchor, -self.stiffness, plus(self.velocity(self.anchor), length, self.change))
    }

    /// The proximal impulse at `length` along the direction.
    #[inline(always)]
    pub fn target(&self, length: f64, load: f64) -> Pair {
        let trial = self.proximal_trial(length);
        times(self.share(trial, load), trial)
    }

    /// Linearises for a proximal step, with the friction limit held fixed if `is_frozen`. The normal
    /// impulse tends to `load`, and the last step gave it `last`.
    ///
    /// The exact derivative has no stiffness along a slip t, so a contact that is about to stop would
    /// shoot past. As in primal-dual methods, E − t tᵀ becomes E − sym(q tᵀ), with q the last step's
    /// impulse as a share of its limit. The two agree at the solution.
    #[inline(always)]
    pub fn relax(&mut self, load: f64, last: f64, is_frozen: bool) {
        let trial = self.proximal_trial(0.0);
        let share = self.share(trial, load);
        let gain = share * self.stiffness;
        (self.aim, self.gain, self.lead) = (times(share, trial), [gain, 0.0, gain], [0.0; 2]);
        if 0.0 < share && share < 1.0 {
            let (t, limit) = (times(1.0 / (self.mu * load), self.aim), self.mu * last);
            let size = dot(self.impulse, self.impulse).sqrt().max(limit);
            let q = times(if limit > 0.0 { 1.0 / size } else { 0.0 }, self.impulse);
            let across = -0.5 * (q[0] * t[1] + q[1] * t[0]);
            self.gain = [gain * (1.0 - q[0] * t[0]), gain * across, gain * (1.0 - q[1] * t[1])];
            if !is_frozen {
                (self.aim, self.lead) = ([0.0; 2], times(self.mu, t));
            }
        }
    }

    /// Adds the wrench of these impulses to `sum`.
    #[inline(always)]
    pub fn add_wrench<S: Simd>(&self, sum: Screw<S>, impulse: Pair) -> Screw<S> {
        let simd = sum.linear.0;
        sum.plus(self.axes[0].load(simd), simd.splat(impulse[0]))
            .plus(self.axes[1].load(simd), simd.splat(impulse[1]))
    }

    /// The speeds of a twist.
    #[inline(always)]
    pub fn speeds<S: Simd>(&self, twist: Screw<S>) -> Pair {
        let simd = twist.linear.0;
        let pairs =
            twist.terms(self.axes[0].load(simd)).pair_sums(twist.terms(self.axes[1].load(simd)));
        let [first, second, ..] = pairs.half_sums(pairs).1;
        [first, second]
    }

    /// Adds Jᵀ gain J.
    #[inline(always)]
    pub fn add_gain<S: Simd>(&self, simd: S, inertia: &mut Matrix) {
        let [a, b, c] = self.gain;
        if a + c > 0.0 {
            inertia.add_outer(self.add_wrench(Screw::zero(simd), [a, b]), &self.axes[0]);
            inertia.add_outer(self.add_wrench(Screw::zero(simd), [b, c]), &self.axes[1]);
        }
    }
}
