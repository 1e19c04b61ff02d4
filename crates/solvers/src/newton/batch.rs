//! Four contacts of a proximal problem side by side, with no branch on what each is doing.

use linkwork_assembly::{Group, Law, Problem, Solution};

use crate::simd::{Lanes, ZERO};
use crate::space::{Gains, Rows};

const ONE: Lanes = Lanes([1.0; 4]);
/// Added to a divisor that may be zero.
const TINY: Lanes = Lanes([1e-150; 4]);
/// How much softer a sliding contact is made, since only those can make a problem unstable.
const SLIDING_SOFTNESS: f64 = 2.0;

/// A value for the normal row and one for the friction rows.
type ByKind = [Lanes; 2];

/// A lane with no contact is one that is open.
#[derive(Clone, Copy, Default)]
pub(super) struct Batch {
    mu: Lanes,
    compliance: ByKind,
    /// The diagonal w of J M⁻¹ Jᵀ + C, and its inverse.
    scale: ByKind,
    inverse_scale: ByKind,
    /// p, and p when the solve began.
    pub impulses: Rows,
    start: Rows,
    /// J v − b.
    speeds: Rows,
    /// 1 / (R + C).
    gain: ByKind,
    /// The impulses that solve u + R (p − r) = 0 at these speeds, and their projection.
    trial: Rows,
    target: Projection,
    anchor: Rows,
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

#[inline(always)]
fn rows(row: impl Fn(usize, usize) -> Lanes) -> Rows {
    [row(0, 0), row(1, 1), row(2, 1)]
}

#[inline(always)]
fn dot(a: &Rows, b: &Rows) -> Lanes {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
fn difference(a: &Rows, b: &Rows) -> Rows {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

/// Projects `z`, with friction limited by the normal impulse `load`.
#[inline(always)]
fn project(z: &Rows, mu: Lanes, load: Lanes) -> Projection {
    let (radius, size) = (mu * load.max(ZERO), (z[1] * z[1] + z[2] * z[2]).sqrt());
    let inverse = ONE / (size + TINY);
    let shrink = radius.if_above(size, ONE, radius * inverse);
    let point = [z[0].max(ZERO), shrink * z[1], shrink * z[2]];
    Projection { point, shrink, inverse_size: radius.if_above(size, ZERO, inverse) }
}

impl Batch {
    /// Whether a lane can hold this group.
    pub fn admits(problem: &Problem, group: &Group) -> bool {
        match (group.law(), &problem.compliance()[group.rows()]) {
            (Law::Cone { .. }, [_, first, second]) => first == second,
            (&law, [_]) => law == Law::UNILATERAL,
            _ => false,
        }
    }

    /// Up to four groups at a solution, which is also the anchor.
    pub fn new(problem: &Problem, groups: &[Group], solution: &Solution) -> Self {
        let mut batch = Self { scale: [ONE; 2], ..Self::default() };
        for (lane, group) in groups.iter().enumerate() {
            let (u, w) = (problem.row_velocities(group, solution), problem.diagonal(group));
            for (k, row) in group.rows().enumerate() {
                let (p, compliance) = (solution.impulses[row], problem.compliance()[row]);
                (batch.impulses[k][lane], batch.speeds[k][lane]) = (p, u[k] - compliance * p);
                batch.compliance[k.min(1)][lane] = compliance;
            }
            for (scale, w) in batch.scale.iter_mut().zip([w[0], 0.5 * (w[1] + w[2])]) {
                scale[lane] = if w > 0.0 { w } else { 1.0 };
            }
            if let Law::Cone { sliding, .. } = *group.law() {
                batch.mu[lane] = sliding;
            }
        }
        batch.inverse_scale = batch.scale.map(|w| ONE / w);
        (batch.start, batch.anchor) = (batch.impulses, batch.impulses);
        batch
    }

    /// The anchor's normal impulses, as velocities.
    #[inline(always)]
    pub fn loads(&self) -> Lanes {
        self.anchor[0].max(ZERO) * self.scale[0]
    }

    /// The speeds at which the gaps open.
    #[inline(always)]
    pub fn separations(&self) -> Lanes {
        self.speeds[0]
    }

    #[inline(always)]
    pub fn move_anchor(&mut self) {
        self.anchor = self.target.point;
    }

    /// Starts a problem with R = `softness` · w, or more where a contact slides.
    #[inline(always)]
    pub fn soften(&mut self, softness: Lanes) {
        let Projection { point, inverse_size, .. } = self.target;
        let softer = Lanes::splat(SLIDING_SOFTNESS) * softness;
        let softness = (point[0] * inverse_size).if_above(ZERO, softer, softness);
        let give = [softness * self.scale[0], softness * self.scale[1]];
        self.gain = [ONE / (give[0] + self.compliance[0]), ONE / (give[1] + self.compliance[1])];
        self.trial =
            rows(|k, kind| self.gain[kind] * (give[kind] * self.anchor[k] - self.speeds[k]));
        self.target = project(&self.trial, self.mu, self.trial[0]);
        self.expected = self.impulses;
    }

    /// Sets the gains, as [`proximal`](super::proximal) does, and returns p − p₀ + a. Friction
    /// follows the load unless it `is_frozen`.
    #[inline(always)]
    pub fn linearise(&mut self, is_frozen: bool) -> Rows {
        let Projection { point, shrink, inverse_size } = self.target;
        let (normal, friction) =
            (point[0].if_above(ZERO, self.gain[0], ZERO), shrink * self.gain[1]);
        let t = [inverse_size * self.trial[1], inverse_size * self.trial[2]];
        let [load, x, y] = self.expected;
        let limit = (x * x + y * y).sqrt().max(self.mu * load) + TINY;
        let share = load.if_above(ZERO, ONE / limit, ZERO);
        let q = [share * x, share * y];
        let lead = if is_frozen { ZERO } else { self.mu * normal };
        let cross = Lanes::splat(-0.5) * friction * (q[0] * t[1] + q[1] * t[0]);
        self.gains = [
            [normal, ZERO, ZERO],
            [lead * t[0], friction * (ONE - q[0] * t[0]), cross],
            [lead * t[1], cross, friction * (ONE - q[1] * t[1])],
        ];
        self.step = difference(&point, &self.impulses);
        difference(&point, &self.start)
    }

    /// Completes the step from its J Δv. Returns Δvᵀ Jᵀ times p − target, p and Δp.
    #[inline(always)]
    pub fn complete_step(&mut self, speeds: Rows) -> [Lanes; 3] {
        self.step = rows(|k, _| self.step[k] - dot(&self.gains[k], &speeds));
        self.step_speeds = speeds;
        let mismatch = difference(&self.impulses, &self.target.point);
        [dot(&speeds, &mismatch), dot(&speeds, &self.impulses), dot(&speeds, &self.step)]
    }

    #[inline(always)]
    fn trial_at(&self, length: Lanes) -> Rows {
        rows(|k, kind| self.trial[k] - length * self.gain[kind] * self.step_speeds[k])
    }

    /// Δvᵀ Jᵀ times the target at `length` along the step.
    #[inline(always)]
    pub fn target_work(&self, length: Lanes, is_frozen: bool) -> Lanes {
        let z = self.trial_at(length);
        let load = if is_frozen { self.trial[0] } else { z[0] };
        dot(&self.step_speeds, &project(&z, self.mu, load).point)
    }

    /// Goes `length` along the step.
    #[inline(always)]
    pub fn advance(&mut self, length: Lanes, tally: &mut Tally) {
        self.expected = rows(|k, _| self.impulses[k] + self.step[k]);
        self.impulses = rows(|k, _| self.impulses[k] + length * self.step[k]);
        self.speeds = rows(|k, _| self.speeds[k] + length * self.step_speeds[k]);
        self.trial = self.trial_at(length);
        self.target = project(&self.trial, self.mu, self.trial[0]);
        let (inner, outer) = (
            difference(&self.target.point, &self.impulses),
            difference(&self.target.point, &self.anchor),
        );
        let squared = self.scale[0] * self.scale[0];
        tally.mismatch = tally.mismatch + squared * dot(&inner, &inner);
        tally.progress = tally.progress + squared * dot(&outer, &outer);
        tally.residual = tally.residual.max(self.residuals());
    }

    /// The residuals in the problem itself.
    #[inline(always)]
    fn residuals(&self) -> Lanes {
        let p = &self.impulses;
        let z = rows(|k, kind| {
            p[k] - (self.speeds[k] + self.compliance[kind] * p[k]) * self.inverse_scale[kind]
        });
        let [normal, x, y] = difference(p, &project(&z, self.mu, z[0]).point);
        (self.scale[0] * normal.abs()).max(self.scale[1] * x.abs().max(y.abs()))
    }
}
