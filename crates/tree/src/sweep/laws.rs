//! The laws of the rows, each linearised as p⁺ = aim − gain · Δ(J x).
//!
//! There are two linearisations. The *active-set* one is Newton's on p = project(p − u / w). The
//! *proximal* one lets a row give way, u + R (p − anchor), which makes p a function of the speed.

use crate::spatial::{Matrix, Six};

/// How far a held row gives way in an active-set step, as a share of its own response. It keeps
/// redundant rows solvable, and each further step removes its effect.
const SOFTNESS: f64 = 1e-8;
/// The factors serve on while a sliding contact's derivatives change by less than this share.
const STALE: f64 = 0.02;

/// A row's impulse p stays within `bounds`, and u = J x − `bias` + `compliance` · p is zero while it is
/// between them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RowLaw {
    /// The least and the greatest impulse.
    pub bounds: [f64; 2],
    /// The speed that the row asks for.
    pub bias: f64,
    /// The speed that it gives up for a unit impulse.
    pub compliance: f64,
}

impl RowLaw {
    /// From the three parts of the law.
    #[inline]
    pub fn new(bounds: [f64; 2], bias: f64, compliance: f64) -> Self {
        Self { bounds, bias, compliance }
    }
}

/// Unlike `f64::clamp` this cannot panic.
#[inline(always)]
fn clamp(x: f64, [lower, upper]: [f64; 2]) -> f64 {
    let x = if x < lower { lower } else { x };
    if x > upper { upper } else { x }
}

/// A single row.
#[derive(Clone, Copy)]
pub(crate) struct Bounded {
    pub law: RowLaw,
    /// w + C and its inverse, with w the inverse mass of the row's bodies if no joint held them.
    scale: [f64; 2],
    /// The gain while it holds.
    stiffness: f64,
    pub impulse: f64,
    /// J x, and its change along the last direction.
    pub speed: f64,
    pub change: f64,
    pub aim: f64,
    pub gain: f64,
    pub anchor: f64,
    /// The inverse mass through the joints, which scales R.
    pub response: f64,
    /// 1 / (R + C).
    pull: f64,
}

impl Bounded {
    #[inline(always)]
    pub fn new(law: RowLaw, inverse_mass: f64, impulse: f64, speed: f64) -> Self {
        let (impulse, scale) = (clamp(impulse, law.bounds), inverse_mass + law.compliance);
        Self {
            law,
            scale: [scale, 1.0 / scale],
            stiffness: 1.0 / (law.compliance + SOFTNESS * inverse_mass),
            impulse,
            speed,
            change: 0.0,
            aim: 0.0,
            gain: 0.0,
            anchor: impulse,
            response: inverse_mass,
            pull: 0.0,
        }
    }

    #[inline(always)]
    fn velocity(&self, impulse: f64) -> f64 {
        self.speed - self.law.bias + self.law.compliance * impulse
    }

    /// Linearises for an active-set step. Returns the row's error and its projected impulse.
    #[inline(always)]
    pub fn assess(&mut self, is_changed: &mut bool) -> (f64, f64) {
        let (p, u, [lower, upper]) = (self.impulse, self.velocity(self.impulse), self.law.bounds);
        let trial = p - u * self.scale[1];
        let projected = clamp(trial, self.law.bounds);
        // Dry friction that reverses must first try to hold, or it would swing for ever.
        let reverses = (p == upper && trial <= lower) | (p == lower && trial >= upper);
        let is_held = ((lower < trial) & (trial < upper)) | (reverses & (lower < upper));
        let gain = if is_held { self.stiffness } else { 0.0 };
        *is_changed |= gain != self.gain;
        (self.gain, self.aim) = (gain, if is_held { p - gain * u } else { projected });
        let error = if projected == trial { u } else { self.scale[0] * (p - projected) };
        (error.abs(), projected)
    }

    /// Takes the impulse of the full step along a direction that changes J x by `change`.
    #[inline(always)]
    pub fn follow(&mut self, change: f64) {
        (self.change, self.impulse) = (change, self.aim - self.gain * change);
    }

    pub fn soften(&mut self, softness: f64) {
        self.pull = 1.0 / (softness * self.response + self.law.compliance);
    }

    /// The proximal impulse at `length` along the direction.
    #[inline(always)]
    pub fn target(&self, length: f64) -> f64 {
        let u = self.velocity(self.anchor) + length * self.change;
        clamp(self.anchor - self.pull * u, self.law.bounds)
    }

    /// Linearises for a proximal step.
    #[inline(always)]
    pub fn relax(&mut self) {
        self.aim = self.target(0.0);
        let is_held = self.law.bounds[0] < self.aim && self.aim < self.law.bounds[1];
        self.gain = if is_held { self.pull } else { 0.0 };
    }
}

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
pub(crate) fn distance(a: Pair, b: Pair) -> f64 {
    (a[0] - b[0]).abs().max((a[1] - b[1]).abs())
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
    /// As in [`Bounded`].
    pub scale: f64,
    pub impulse: Pair,
    pub speed: Pair,
    pub change: Pair,
    pub aim: Pair,
    /// The entries 00, 01 and 11 of a symmetric matrix.
    pub gain: [f64; 3],
    pub lead: Pair,
    pub anchor: Pair,
    pub response: f64,
    pub pull: f64,
}

impl Disc {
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

    /// Linearises for an active-set step, under the projected normal impulse `load`. Returns the error.
    #[inline(always)]
    pub fn assess(&mut self, load: f64, is_changed: &mut bool) -> f64 {
        let (p, u, w) = (self.impulse, self.velocity(self.impulse), self.scale);
        let (trial, give) = (plus(p, -1.0 / w, u), self.compliance + SOFTNESS * w);
        let share = self.share(trial, load);
        let (mut gain, mut lead, mut error) = ([0.0; 3], [0.0; 2], w * distance(p, [0.0; 2]));
        self.aim = [0.0; 2];
        if share == 1.0 {
            (gain, error) = ([1.0 / give, 0.0, 1.0 / give], distance(u, [0.0; 2]));
            self.aim = plus(p, -gain[0], u);
        } else if share > 0.0 {
            // Along the slip t the impulse is μ p_normal. Across it, the impulse turns with the slip.
            let t = trial.map(|z| z * share / (self.mu * load));
            let (across, turning) = ([-t[1], t[0]], share / (w * (1.0 - share) + share * give));
            gain = [t[1] * t[1], -t[0] * t[1], t[0] * t[0]].map(|entry| turning * entry);
            (lead, error) = (t.map(|t| self.mu * t), w * distance(p, trial.map(|z| share * z)));
            self.aim = across.map(|n| -turning * dot(across, plus(u, -give, p)) * n);
            let is_near = (0..3).all(|k| (gain[k] - self.gain[k]).abs() <= STALE * turning);
            if !*is_changed && is_near && distance(lead, self.lead) <= STALE * self.mu {
                self.aim = plus(self.aim, load, plus(lead, -1.0, self.lead));
                return error;
            }
        }
        *is_changed |= gain != self.gain || lead != self.lead;
        (self.gain, self.lead) = (gain, lead);
        error
    }

    /// As [`Bounded::follow`], with the new normal impulse.
    #[inline(always)]
    pub fn follow(&mut self, change: Pair, load: f64) {
        let [a, b, c] = self.gain;
        let resisted = [dot([a, b], change), dot([b, c], change)];
        (self.change, self.impulse) =
            (change, plus(plus(self.aim, -1.0, resisted), load, self.lead));
    }

    #[inline(always)]
    fn proximal_trial(&self, length: f64) -> Pair {
        plus(self.anchor, -self.pull, plus(self.velocity(self.anchor), length, self.change))
    }

    /// As [`Bounded::target`].
    #[inline(always)]
    pub fn target(&self, length: f64, load: f64) -> Pair {
        let trial = self.proximal_trial(length);
        let share = self.share(trial, load);
        trial.map(|z| share * z)
    }

    /// Linearises for a proximal step, with the friction limit held fixed if `is_frozen`.
    ///
    /// The exact derivative has no stiffness along a slip t, so a contact that is about to stop would
    /// shoot past. As in primal-dual methods, E − t tᵀ becomes E − sym(q tᵀ), with q the last step's
    /// impulse as a share of its limit. The two agree at the solution.
    #[inline(always)]
    pub fn relax(&mut self, normal: &Bounded, is_frozen: bool) {
        let (trial, load) = (self.proximal_trial(0.0), normal.aim);
        let share = self.share(trial, load);
        let gain = share * self.pull;
        (self.aim, self.gain, self.lead) = (trial.map(|z| share * z), [gain, 0.0, gain], [0.0; 2]);
        if 0.0 < share && share < 1.0 {
            let (t, limit) = (self.aim.map(|y| y / (self.mu * load)), self.mu * normal.impulse);
            let size = dot(self.impulse, self.impulse).sqrt().max(limit);
            let q = if limit > 0.0 { self.impulse.map(|p| p / size) } else { [0.0; 2] };
            let entries =
                [1.0 - q[0] * t[0], -0.5 * (q[0] * t[1] + q[1] * t[0]), 1.0 - q[1] * t[1]];
            self.gain = entries.map(|entry| gain * entry);
            if !is_frozen {
                (self.aim, self.lead) = ([0.0; 2], t.map(|t| self.mu * t));
            }
        }
    }

    /// The wrench of these impulses.
    #[inline(always)]
    pub fn wrench(&self, impulse: Pair) -> Six {
        self.axes[0] * impulse[0] + self.axes[1] * impulse[1]
    }

    /// The speeds of a twist.
    #[inline(always)]
    pub fn speeds(&self, twist: &Six) -> Pair {
        [self.axes[0].dot(twist), self.axes[1].dot(twist)]
    }

    /// Adds Jᵀ gain J.
    #[inline(always)]
    pub fn add_gain(&self, inertia: &mut Matrix) {
        let [a, b, c] = self.gain;
        if a + c > 0.0 {
            inertia.add_outer(&self.wrench([a, b]), &self.axes[0]);
            inertia.add_outer(&self.wrench([b, c]), &self.axes[1]);
        }
    }
}
