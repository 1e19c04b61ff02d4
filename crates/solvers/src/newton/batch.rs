//! Four [lanes](super::lane) of a proximal problem side by side, with no branch on what each is doing.

use linkwork_assembly::{Problem, Solution};

use super::lane::Lane;
use crate::simd::{Lanes, ZERO};
use crate::space::{Gains, Rows};

const ONE: Lanes = Lanes([1.0; 4]);
/// Added to a divisor that may be zero.
const TINY: Lanes = Lanes([1e-150; 4]);
/// How much softer a sliding contact is made, since only those can make a problem unstable.
const SLIDING_SOFTNESS: f64 = 2.5;

/// What the impulses are confined to. The disc also grows by μ times the first row's impulse.
#[derive(Clone, Copy, Default)]
struct Limits {
    lower: Lanes,
    upper: Lanes,
    radius: Lanes,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Batch {
    /// The numbers of each [`LaneLaw`](super::lane::LaneLaw).
    own_limits: Limits,
    mu: Lanes,
    spin: Lanes,
    roll: Lanes,
    /// The limits in this problem of the series, which holds those of spin and rolling fixed.
    limits: Limits,
    compliance: Rows,
    /// The diagonal w of J M⁻¹ Jᵀ + C, and its inverse. The rows of a disc share their mean.
    scale: Rows,
    inverse_scale: Rows,
    /// p, p when the solve began, and p with the least residual so far.
    pub impulses: Rows,
    start: Rows,
    pub best: Rows,
    /// J v − b.
    speeds: Rows,
    /// 1 / (R + C).
    gain: Rows,
    /// The impulses that solve u + R (p − r) = 0 at these speeds, and their projection.
    trial: Rows,
    target: Projection,
    anchor: Rows,
    /// The trial at which the laws are linearised. Each step takes it towards the true one.
    centre: Rows,
    /// The impulses that the last step would have reached at full length.
    expected: Rows,
    /// Δp and J Δv of the step. Until it is solved, the first is its value at Δv = 0.
    step: Rows,
    step_speeds: Rows,
    pub gains: Gains,
}

/// An impulse within the friction cone.
#[derive(Clone, Copy, Default)]
struct Projection {
    point: Rows,
    /// The factor by which the friction shrank: 1 if the contact is held.
    shrink: Lanes,
    /// The inverse of the size that the friction had before, or zero if the contact is held.
    inverse_size: Lanes,
}

/// Sums over the contacts after a step, lane by lane.
#[derive(Default)]
pub(super) struct Tally {
    pub residual: Lanes,
    /// The squared distances of the target from the impulses and from the anchor, as velocities.
    pub mismatch: Lanes,
    pub progress: Lanes,
}

impl Tally {
    pub fn merged(self, other: Self) -> Self {
        Self {
            residual: self.residual.max(other.residual),
            mismatch: self.mismatch + other.mismatch,
            progress: self.progress + other.progress,
        }
    }
}

#[inline(always)]
fn rows(row: impl Fn(usize) -> Lanes) -> Rows {
    [row(0), row(1), row(2)]
}

#[inline(always)]
fn dot(a: &Rows, b: &Rows) -> Lanes {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
fn difference(a: &Rows, b: &Rows) -> Rows {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

/// Projects `z`, with friction limited by its own normal impulse.
#[inline(always)]
fn project(z: &Rows, limits: &Limits, mu: Lanes) -> Projection {
    let (radius, size) = (limits.radius + mu * z[0].max(ZERO), (z[1] * z[1] + z[2] * z[2]).sqrt());
    let inverse = ONE / (size + TINY);
    let shrink = radius.if_above(size, ONE, radius * inverse);
    let first = z[0].if_above(limits.upper, limits.upper, z[0].max(limits.lower));
    let point = [first, shrink * z[1], shrink * z[2]];
    Projection { point, shrink, inverse_size: radius.if_above(size, ZERO, inverse) }
}

impl Batch {
    /// Four lanes at a solution, which is also the anchor.
    pub fn new(problem: &Problem, lanes: &[Lane], solution: &Solution) -> Self {
        let mut batch = Self { scale: [ONE; 3], ..Self::default() };
        for (at, lane) in lanes.iter().enumerate().filter(|(_, lane)| lane.len > 0) {
            let (group, law) = (&problem.groups()[lane.group as usize], lane.law);
            let (u, mut w) = (problem.row_velocities(group, solution), problem.diagonal(group));
            for (disc, _) in group.law().discs(group.rows().len()) {
                let mean = 0.5 * (w[disc.start] + w[disc.end - 1]);
                w[disc].fill(mean);
            }
            for (k, own) in lane.rows().enumerate() {
                let row = group.rows().start + own;
                let (p, compliance) = (solution.impulses[row], problem.compliance()[row]);
                (batch.impulses[k][at], batch.speeds[k][at]) = (p, u[own] - compliance * p);
                batch.compliance[k][at] = compliance;
                batch.scale[k][at] = if w[own] > 0.0 { w[own] } else { 1.0 };
            }
            let Limits { lower, upper, radius } = &mut batch.own_limits;
            (lower[at], upper[at], radius[at]) = (law.lower, law.upper, law.radius);
            (batch.mu[at], batch.spin[at], batch.roll[at]) = (law.mu, law.spin, law.roll);
        }
        batch.inverse_scale = batch.scale.map(|w| ONE / w);
        [batch.start, batch.anchor, batch.best] = [batch.impulses; 3];
        // The problem's own projection stands in for an earlier problem of the series.
        (batch.gain, batch.trial) = (batch.inverse_scale, batch.own_trial());
        batch.target = project(&batch.trial, &batch.own_limits, batch.mu);
        batch
    }

    /// `joint` in the lanes that are equalities, and `other` in the rest.
    #[inline(always)]
    pub fn if_joint(&self, joint: Lanes, other: Lanes) -> Lanes {
        self.own_limits.radius.if_above(ZERO, joint, other)
    }

    /// `turning` in the lanes of spin and rolling, and `other` in the rest.
    #[inline(always)]
    pub fn if_turning(&self, turning: Lanes, other: Lanes) -> Lanes {
        (self.spin + self.roll).if_above(ZERO, turning, other)
    }

    /// The limits when the batch before has these normal impulses.
    #[inline(always)]
    fn limits_under(&self, load: Lanes) -> Limits {
        let (Limits { lower, upper, radius }, load) = (self.own_limits, load.max(ZERO));
        Limits {
            lower: lower - self.spin * load,
            upper: upper + self.spin * load,
            radius: radius + self.roll * load,
        }
    }

    /// The anchor's impulses on the first rows.
    #[inline(always)]
    pub fn anchor(&self) -> Lanes {
        self.anchor[0]
    }

    /// The sizes of those of contacts and bounds, as velocities.
    #[inline(always)]
    pub fn loads(&self) -> Lanes {
        self.if_joint(ZERO, self.if_turning(ZERO, self.anchor[0].abs() * self.scale[0]))
    }

    /// The speeds at which the gaps open. A joint never does, and the turning of a contact has no say.
    #[inline(always)]
    pub fn separations(&self) -> Lanes {
        self.if_joint(ZERO, self.if_turning(Lanes::splat(f64::INFINITY), self.speeds[0]))
    }

    /// Keeps the impulses if they are the best, and the target as the anchor if it solves its problem.
    #[inline(always)]
    pub fn keep(&mut self, is_best: bool, is_solved: bool) {
        if is_best {
            self.best = self.impulses;
        }
        if is_solved {
            self.anchor = self.target.point;
        }
    }

    /// Starts a problem with R = `softness` · w, or more where a contact slides. `earlier` is the
    /// [anchor](Self::anchor) of the batch before.
    ///
    /// The new trial overshoots: it repeats the last problem's change of impulse, times the factor by
    /// which R shrank. If that problem `is_solved`, the centre therefore keeps its target and its slip,
    /// and the first step follows the tangent of the path of solutions.
    #[inline(always)]
    pub fn soften(&mut self, softness: Lanes, earlier: Lanes, is_solved: bool) {
        self.limits = self.limits_under(earlier);
        let Projection { point, inverse_size, .. } = self.target;
        let softer = Lanes::splat(SLIDING_SOFTNESS) * softness;
        let softness = (self.mu * point[0] * inverse_size).if_above(ZERO, softer, softness);
        let mut yields = rows(|k| softness * self.scale[k] + self.compliance[k]);
        // The projection on a disc needs one gain for both its rows.
        let greater = yields[1].max(yields[2]);
        (yields[1], yields[2]) =
            (self.if_joint(yields[1], greater), self.if_joint(yields[2], greater));
        let centre = rows(|k| point[k] + (self.trial[k] - point[k]) / (self.gain[k] * yields[k]));
        self.gain = rows(|k| ONE / yields[k]);
        self.trial = rows(|k| {
            self.gain[k] * ((yields[k] - self.compliance[k]) * self.anchor[k] - self.speeds[k])
        });
        self.target = self.project(&self.trial);
        self.centre = if is_solved { centre } else { self.trial };
        self.expected = self.impulses;
    }

    /// Sets the gains at the centre, as [`proximal`](super::proximal) does at the trial, and returns
    /// p − p₀ + a.
    #[inline(always)]
    pub fn linearise(&mut self) -> Rows {
        let Projection { point, shrink, inverse_size } = self.project(&self.centre);
        let Limits { lower, upper, radius } = self.limits;
        let normal = point[0].if_above(lower, upper.if_above(point[0], self.gain[0], ZERO), ZERO);
        let friction = [shrink * self.gain[1], shrink * self.gain[2]];
        let t = [inverse_size * self.centre[1], inverse_size * self.centre[2]];
        let [load, x, y] = self.expected;
        let reach = radius + self.mu * load;
        let limit = (x * x + y * y).sqrt().max(reach) + TINY;
        let share = reach.if_above(ZERO, ONE / limit, ZERO);
        let q = [share * x, share * y];
        let lead = self.mu * normal;
        let cross = Lanes::splat(-0.5) * friction[0] * (q[0] * t[1] + q[1] * t[0]);
        self.gains = [
            [normal, ZERO, ZERO],
            [lead * t[0], friction[0] * (ONE - q[0] * t[0]), cross],
            [lead * t[1], cross, friction[1] * (ONE - q[1] * t[1])],
        ];
        let offset = rows(|k| (self.trial[k] - self.centre[k]) / self.gain[k]);
        let point = rows(|k| point[k] + dot(&self.gains[k], &offset));
        self.step = difference(&point, &self.impulses);
        difference(&point, &self.start)
    }

    /// Completes the step from its J Δv. Returns Δvᵀ Jᵀ times p − target, p and Δp.
    #[inline(always)]
    pub fn complete_step(&mut self, speeds: Rows) -> [Lanes; 3] {
        self.step = rows(|k| self.step[k] - dot(&self.gains[k], &speeds));
        self.step_speeds = speeds;
        let mismatch = difference(&self.impulses, &self.target.point);
        [dot(&speeds, &mismatch), dot(&speeds, &self.impulses), dot(&speeds, &self.step)]
    }

    #[inline(always)]
    fn trial_at(&self, length: Lanes) -> Rows {
        rows(|k| self.trial[k] - length * self.gain[k] * self.step_speeds[k])
    }

    /// Δvᵀ Jᵀ times the target at `length` along the step.
    #[inline(always)]
    pub fn target_work(&self, length: Lanes) -> Lanes {
        dot(&self.step_speeds, &self.project(&self.trial_at(length)).point)
    }

    /// Goes `length` along the step. `earlier` are the first impulses of the batch before, which has
    /// already gone.
    #[inline(always)]
    pub fn advance(&mut self, length: Lanes, earlier: Lanes, tally: &mut Tally) {
        self.expected = rows(|k| self.impulses[k] + self.step[k]);
        self.impulses = rows(|k| self.impulses[k] + length * self.step[k]);
        self.speeds = rows(|k| self.speeds[k] + length * self.step_speeds[k]);
        let end = self.trial_at(ONE);
        self.centre = rows(|k| self.centre[k] + length * (end[k] - self.centre[k]));
        self.trial = self.trial_at(length);
        self.target = self.project(&self.trial);
        let (inner, outer) = (
            difference(&self.target.point, &self.impulses),
            difference(&self.target.point, &self.anchor),
        );
        let squared = self.scale[0] * self.scale[0];
        tally.mismatch = tally.mismatch + squared * dot(&inner, &inner);
        tally.progress = tally.progress + squared * dot(&outer, &outer);
        tally.residual = tally.residual.max(self.residuals(earlier));
    }

    #[inline(always)]
    fn project(&self, z: &Rows) -> Projection {
        project(z, &self.limits, self.mu)
    }

    /// p − u / w, the trial of the problem itself.
    #[inline(always)]
    fn own_trial(&self) -> Rows {
        let p = &self.impulses;
        rows(|k| p[k] - (self.speeds[k] + self.compliance[k] * p[k]) * self.inverse_scale[k])
    }

    /// The residuals in the problem itself.
    #[inline(always)]
    fn residuals(&self, earlier: Lanes) -> Lanes {
        let target = project(&self.own_trial(), &self.limits_under(earlier), self.mu);
        let [normal, x, y] = difference(&self.impulses, &target.point);
        (self.scale[0] * normal.abs()).max((self.scale[1] * x.abs()).max(self.scale[2] * y.abs()))
    }
}
