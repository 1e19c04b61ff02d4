//! The nonsmooth Newton iteration, in any [`Space`].

use linkwork_assembly::{Group, Problem, Solution, with_row_count};

use super::laws::Laws;
use super::proximal::Proximal;
use crate::Settings;
use crate::space::{Point, Space};

/// How far held rows give way in an active-set step, as a share of their own response. It keeps
/// redundant contacts solvable, and each further step removes its effect.
const SOFTNESS: f64 = 1e-9;
/// Active-set steps allowed without a new best residual.
const PATIENCE: usize = 3;

/// Whether an iterate should replace the best one. Short of the tolerance it must gain 1%: where
/// there is no solution, impulses grow for ever for next to no gain.
#[inline(always)]
pub(super) fn improves_on(best_residual: f64, residual: f64, settings: &Settings) -> bool {
    let needed = if residual <= settings.tolerance { 1.0 } else { 0.99 };
    residual < needed * best_residual
}

/// The work done in one solve, and its limit.
#[derive(Default)]
pub(super) struct Progress {
    pub iterations: usize,
    pub limit: usize,
    pub factorizations: usize,
    pub history: Vec<f64>,
}

impl Progress {
    pub fn exhausted(&self) -> bool {
        self.iterations >= self.limit
    }

    pub fn record(&mut self, settings: &Settings, residual: f64) {
        self.iterations += 1;
        if settings.history {
            self.history.push(residual);
        }
    }
}

#[derive(Default)]
pub(super) struct Iteration {
    pub laws: Laws,
    /// The start on entry to [`run`](Self::run), and the best point on return.
    pub point: Point,
    /// Whether the space holds the factors of the laws' last linearisation.
    pub factored: bool,
    pub best_residual: f64,
    pub step: Point,
    pub rhs: Vec<f64>,
    pub proximal: Proximal,
    best: Point,
}

impl Iteration {
    /// Sets the point's impulses and row velocities to those of some groups.
    pub fn load<'a>(
        &mut self,
        problem: &Problem,
        groups: impl Iterator<Item = &'a Group>,
        solution: &Solution,
    ) {
        self.point.p.clear();
        self.point.u.clear();
        for group in groups {
            with_row_count!(group.rows().len(), |N| {
                self.point.p.extend_from_slice(&solution.impulses[group.rows().start..][..N]);
                self.point.u.extend_from_slice(&problem.row_velocities(group, solution)[..N]);
            });
        }
    }

    /// Improves the point, and returns its residual.
    pub fn run(
        &mut self,
        space: &mut dyn Space,
        settings: &Settings,
        progress: &mut Progress,
    ) -> f64 {
        self.best_residual = self.laws.residual(&self.point);
        if self.best_residual <= settings.target || self.best_residual == f64::INFINITY {
            return self.best_residual;
        }
        self.best.copy_from(&self.point);
        self.step.zero_like(&self.point);
        self.rhs.resize(self.point.p.len(), 0.0);
        self.active_set_steps(space, settings, progress);
        if self.best_residual > settings.tolerance && self.laws.has_inequalities() {
            self.point.copy_from(&self.best);
            self.proximal_steps(space, settings, progress);
        }
        std::mem::swap(&mut self.point, &mut self.best);
        self.best_residual
    }

    pub fn factor(&mut self, space: &mut dyn Space, progress: &mut Progress) {
        space.factor(&self.laws.gains);
        progress.factorizations += 1;
        self.factored = true;
    }

    /// Measures the point after a step, and keeps it if it is the best.
    pub fn assess(&mut self, settings: &Settings, progress: &mut Progress) -> f64 {
        let residual = self.laws.residual(&self.point);
        progress.record(settings, residual);
        if improves_on(self.best_residual, residual, settings) {
            self.best_residual = residual;
            self.best.copy_from(&self.point);
        }
        residual
    }

    /// Full Newton steps on the laws themselves, with the old factors while those work. From a
    /// good start this takes one or two, but it can cycle.
    fn active_set_steps(
        &mut self,
        space: &mut dyn Space,
        settings: &Settings,
        progress: &mut Progress,
    ) {
        let (mut residual, mut setbacks, mut reuse) = (self.best_residual, 0, self.factored);
        while !progress.exhausted() && setbacks < PATIENCE && self.best_residual > settings.target {
            reuse = reuse && self.laws.chord(&self.point, &mut self.rhs) <= 0.1 * residual;
            if !reuse {
                self.laws.linearise(&self.point, SOFTNESS);
                self.laws.chord(&self.point, &mut self.rhs);
                self.factor(space, progress);
            }
            space.solve(&self.laws.gains, &self.rhs, &mut self.step);
            self.point.advance(&self.step, 1.0);
            let (before, best) = (residual, self.best_residual);
            residual = self.assess(settings, progress);
            // The target guards against creep, so the direction of a slip need not meet it.
            if residual <= best.min(0.5 * settings.tolerance)
                && self.laws.held_residual(&self.point) <= settings.target
            {
                return;
            }
            let fast = residual <= 0.2 * before;
            // Past the tolerance, only quick gains are worth having.
            let is_enough = self.best_residual <= settings.tolerance && !fast;
            if residual == f64::INFINITY || (is_enough && !reuse) {
                return;
            }
            setbacks += usize::from(!reuse && residual > 0.7 * best);
            reuse = fast || !reuse;
        }
    }
}
