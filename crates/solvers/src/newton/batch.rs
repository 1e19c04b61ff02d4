//! Four [lanes](super::lane) of a proximal problem side by side, with no branch on what each is doing.

use linkwork_assembly::{Problem, Solution};

use super::lane::Lane;
use crate::simd::{Lanes, ZERO};
use crate::space::{Gains, Rows};

const ONE: Lanes = Lanes([1.0; 4]);
/// Added to a divisor that may be zero.
const TINY: Lanes = Lanes([1e-150; 4]);
/// How much softer a lane is made for turning a step uphill, and what each problem keeps of that.
const PENALTY: f64 = 8.0;
const PENALTY_KEPT: f64 = 0.8;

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
    /// The first row of the batch before, whose impulse limits spin and rolling.
    load: Load,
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
    /// The share by which R is raised for steps that went uphill.
    penalty: Lanes,
    /// 1 / (R + C).
    gain: Rows,
    /// The impulses that solve u + R (p − r) = 0 at these speeds, and their projection.
    trial: Rows,
    target: Projection,
    anchor: Rows,
    /// The laws are linearised at the *centre*, the trial at speeds this much greater. A full step
    /// takes the offset to zero.
    offset: Rows,
    /// The impulses that the last step would have reached at full length.
    expected: Rows,
    /// Δp and J Δv of the step. Until it is solved, the first is its value at Δv = 0.
    step: Rows,
    step_speeds: Rows,
    gains: Gains,
}

/// A copy of the normal row of a contact, which its spin and rolling follow.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    gain: Lanes,
    trial: Lanes,
    offset: Lanes,
    step_speed: Lanes,
}

impl Load {
    #[inline(always)]
    fn trial_at(&self, length: Lanes) -> Lanes {
        self.trial - length * self.gain * self.step_speed
    }

    #[inline(always)]
    fn advance(&mut self, length: Lanes) {
        self.offset = (ONE - length) * self.offset;
        self.trial = self.trial_at(length);
    }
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
    // The division is used on both sides, or the compiler would branch around it lane by lane.
    let shrink = ONE.if_above(radius * inverse, radius * inverse, ONE);
    let first = z[0].if_above(limits.upper, limits.upper, z[0].max(limits.lower));
    let point = [first, shrink * z[1], shrink * z[2]];
    Projection { point, shrink, inverse_size: ONE.if_above(shrink, inverse, ZERO) }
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

    /// The first rows, for the batch after.
    #[inline(always)]
    pub fn load(&self) -> Load {
        Load { gain: self.gain[0], trial: self.trial[0], offset: self.offset[0], step_speed: ZERO }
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

    /// Starts a problem with R = `softness` · w, times `sliding` for the normal of a contact that
    /// slides. `earlier` is the [load](Self::load) of the batch before.
    ///
    /// The new trial overshoots: it repeats the last problem's change of impulse, times the factor by
    /// which R shrank. If that problem `is_solved`, the centre therefore keeps its target and its slip,
    /// and the first step follows the tangent of the path of solutions.
    #[inline(always)]
    pub fn soften(&mut self, [softness, sliding]: [Lanes; 2], earlier: Load, is_solved: bool) {
        self.load = earlier;
        let Projection { point, inverse_size, .. } = self.target;
        let softness = softness * (ONE + self.penalty);
        self.penalty = self.penalty * Lanes::splat(PENALTY_KEPT);
        let mut yields = rows(|k| softness * self.scale[k] + self.compliance[k]);
        let softer = sliding * softness * self.scale[0] + self.compliance[0];
        yields[0] = (self.mu * point[0] * inverse_size).if_above(ZERO, softer, yields[0]);
        // The projection on a disc needs one gain for both its rows.
        let greater = yields[1].max(yields[2]);
        (yields[1], yields[2]) =
            (self.if_joint(yields[1], greater), self.if_joint(yields[2], greater));
        let centre = rows(|k| point[k] + (self.trial[k] - point[k]) / (self.gain[k] * yields[k]));
        self.gain = rows(|k| ONE / yields[k]);
        self.trial = rows(|k| {
            self.gain[k] * ((yields[k] - self.compliance[k]) * self.anchor[k] - self.speeds[k])
        });
        self.target = self.project(&self.trial, self.load.trial);
        self.offset =
            if is_solved { rows(|k| (self.trial[k] - centre[k]) * yields[k]) } else { [ZERO; 3] };
        self.expected = self.impulses;
    }

    /// Sets the gains at the centre, as [`proximal`](super::proximal) does at the trial, and returns
    /// p − p₀ + a.
    #[inline(always)]
    pub fn linearise(&mut self) -> Rows {
        let centre = rows(|k| self.trial[k] - self.gain[k] * self.offset[k]);
        let load_centre = self.load.trial - self.load.gain * self.load.offset;
        let Projection { point, shrink, inverse_size } = self.project(&centre, load_centre);
        let Limits { lower, upper, radius } = self.limits_under(load_centre);
        let normal = point[0].if_above(lower, upper.if_above(point[0], self.gain[0], ZERO), ZERO);
        let friction = [shrink * self.gain[1], shrink * self.gain[2]];
        let t = [inverse_size * centre[1], inverse_size * centre[2]];
        let [load, x, y] = self.expected;
        let reach = radius + self.mu * load;
        let limit = (x * x + y * y).sqrt().max(reach) + TINY;
        let share = reach.if_above(ZERO, ONE, ZERO) / limit;
        let q = [share * x, share * y];
        let lead = self.mu * normal;
        let cross = Lanes::splat(-0.5) * friction[0] * (q[0] * t[1] + q[1] * t[0]);
        // Spin and rolling that are at their limits follow the load.
        let load = load_centre.if_above(ZERO, self.load.gain, ZERO);
        let spin = upper.if_above(point[0], ZERO, self.spin);
        let spin = point[0].if_above(lower, spin, ZERO - self.spin);
        self.gains = [
            [normal, ZERO, ZERO, spin * load],
            [lead * t[0], friction[0] * (ONE - q[0] * t[0]), cross, self.roll * t[0] * load],
            [lead * t[1], cross, friction[1] * (ONE - q[1] * t[1]), self.roll * t[1] * load],
        ];
        let change = self.response(&self.offset, self.load.offset);
        let point = rows(|k| point[k] + change[k]);
        self.step = difference(&point, &self.impulses);
        difference(&point, &self.start)
    }

    #[inline(always)]
    pub fn gains(&self) -> &Gains {
        &self.gains
    }

    /// K times some speeds, and that of the load.
    #[inline(always)]
    fn response(&self, speeds: &Rows, load: Lanes) -> Rows {
        let [a, b, c] = &self.gains;
        let row =
            |k: &[Lanes; 4]| k[0] * speeds[0] + k[1] * speeds[1] + k[2] * speeds[2] + k[3] * load;
        [a[0] * speeds[0] + a[3] * load, row(b), row(c)]
    }

    /// Completes the step from its J Δv, and that of the load. Returns Δvᵀ Jᵀ times p − target, p and Δp.
    #[inline(always)]
    pub fn complete_step(&mut self, speeds: Rows, earlier: Lanes) -> [Lanes; 3] {
        self.load.step_speed = earlier;
        self.step = difference(&self.step, &self.response(&speeds, earlier));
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
        let target = self.project(&self.trial_at(length), self.load.trial_at(length));
        dot(&self.step_speeds, &target.point)
    }

    /// The work by which the lanes' own gains drive the step on. It is positive where friction wedges.
    pub fn instability(&self) -> Lanes {
        ZERO - dot(&self.step_speeds, &self.response(&self.step_speeds, ZERO))
    }

    /// Softens the lanes whose instability exceeds a limit, for the next few problems.
    pub fn penalise(&mut self, limit: Lanes) {
        let raised = (ONE + self.penalty) * Lanes::splat(PENALTY) - ONE;
        self.penalty = self.instability().if_above(limit, raised, self.penalty);
    }

    /// Goes `length` along the step. `earlier` are the first impulses of the batch before, which has
    /// already gone.
    #[inline(always)]
    pub fn advance(&mut self, length: Lanes, earlier: Lanes, tally: &mut Tally) {
        self.expected = rows(|k| self.impulses[k] + self.step[k]);
        self.impulses = rows(|k| self.impulses[k] + length * self.step[k]);
        self.speeds = rows(|k| self.speeds[k] + length * self.step_speeds[k]);
        self.load.advance(length);
        self.offset = rows(|k| (ONE - length) * self.offset[k]);
        self.trial = self.trial_at(length);
        self.target = self.project(&self.trial, self.load.trial);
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
    fn project(&self, z: &Rows, load: Lanes) -> Projection {
        project(z, &self.limits_under(load), self.mu)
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
        let target = self.project(&self.own_trial(), earlier);
        let [normal, x, y] = difference(&self.impulses, &target.point);
        (self.scale[0] * normal.abs()).max((self.scale[1] * x.abs()).max(self.scale[2] * y.abs()))
    }
}
