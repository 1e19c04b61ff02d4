//! The nonsmooth Newton iteration, in any [`Space`].

use linkwork_assembly::{Group, Problem, Solution};

use super::laws::Laws;
use crate::Settings;
use crate::space::{Point, Space};

/// How far held rows give way in an active-set step, as a share of their own response. It keeps
/// redundant contacts solvable, and each further step removes its effect.
const SOFTNESS: f64 = 1e-9;
/// Active-set steps allowed without a new best residual.
const PATIENCE: usize = 3;
/// The softness of the first proximal problem, and the range of the later ones.
const FIRST_SOFTNESS: f64 = 1e-3;
const LEAST_SOFTNESS: f64 = 1e-10;
const MOST_SOFTNESS: f64 = 10.0;
/// Newton steps allowed on one proximal problem.
const INNER_STEPS: usize = 12;
/// Below this softness a space that loses digits needs a step of refinement.
const REFINE_BELOW: f64 = 3e-6;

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
    best: Point,
    best_residual: f64,
    step: Point,
    refinement: Point,
    /// Where the current proximal problem started.
    restart: Point,
    rhs: Vec<f64>,
    anchor: Vec<f64>,
    scratch: Vec<f64>,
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
            let velocities = problem.row_velocities(group, solution);
            self.point.p.extend(solution.impulses[group.rows()].iter().copied());
            self.point.u.extend(velocities.into_iter().take(group.rows().len()));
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

    fn factor(&mut self, space: &mut dyn Space, progress: &mut Progress) {
        space.factor(&self.laws.gains);
        progress.factorizations += 1;
        self.factored = true;
    }

    /// Measures the point after a step, and keeps it if it is the best.
    fn assess(&mut self, settings: &Settings, progress: &mut Progress) -> f64 {
        let residual = self.laws.residual(&self.point);
        progress.record(settings, residual);
        if residual < self.best_residual {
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
            let fast = residual <= 0.2 * before;
            if residual == f64::INFINITY
                || (self.best_residual <= settings.tolerance && !fast && !reuse)
            {
                return;
            }
            setbacks += usize::from(!reuse && residual > 0.7 * best);
            reuse = fast || !reuse;
        }
    }

    /// Solves a series of problems in which each row gives way in proportion to its distance from
    /// the last problem's impulse. The softer they are the easier, and the less each one gains.
    fn proximal_steps(
        &mut self,
        space: &mut dyn Space,
        settings: &Settings,
        progress: &mut Progress,
    ) {
        let mut softness = FIRST_SOFTNESS;
        self.anchor.clone_from(&self.point.p);
        self.scratch.clone_from(&self.point.p);
        while !progress.exhausted() && self.best_residual > settings.target {
            let before = self.best_residual;
            self.restart.copy_from(&self.point);
            match self.solve_proximal(space, softness, settings, progress) {
                Some(steps) => {
                    self.anchor.copy_from_slice(&self.scratch);
                    if steps <= 4 {
                        softness = (0.1 * softness).max(LEAST_SOFTNESS);
                    }
                }
                None => {
                    self.point.copy_from(&self.restart);
                    softness = (10.0 * softness).min(MOST_SOFTNESS);
                }
            }
            if self.best_residual <= settings.tolerance && self.best_residual > 0.2 * before {
                return;
            }
        }
    }

    /// Returns the number of steps if they converged, with the next anchor in `scratch`.
    fn solve_proximal(
        &mut self,
        space: &mut dyn Space,
        softness: f64,
        settings: &Settings,
        progress: &mut Progress,
    ) -> Option<usize> {
        for steps in 1..=INNER_STEPS {
            self.laws.linearise_proximal(&self.point, &self.anchor, softness, &mut self.rhs);
            self.factor(space, progress);
            space.solve(&self.laws.gains, &self.rhs, &mut self.step);
            if softness < REFINE_BELOW && space.loses_digits() {
                self.laws.defect(&self.rhs, &self.step, &mut self.scratch);
                self.refinement.zero_like(&self.step);
                space.solve(&self.laws.gains, &self.scratch, &mut self.refinement);
                self.step.advance(&self.refinement, 1.0);
            }
            // The energy is defined only where the joints hold, so the first step goes there.
            let apart = steps == 1 && self.laws.equality_residual(&self.point) > settings.target;
            let length = if apart { 1.0 } else { self.step_length(softness) };
            self.point.advance(&self.step, length);
            let residual = self.assess(settings, progress);
            let gap =
                self.laws.proximal_target(&self.point, &self.anchor, softness, &mut self.scratch);
            if residual == f64::INFINITY {
                return None;
            }
            if gap.inner <= 0.01 * gap.outer || residual <= settings.target || progress.exhausted()
            {
                return Some(steps);
            }
        }
        None
    }

    /// Where the slope along the step changes sign, by regula falsi with bisection as a guard.
    fn step_length(&self, softness: f64) -> f64 {
        let slope =
            |length| self.laws.slope(&self.point, &self.step, length, &self.anchor, softness);
        let (start, end) = (slope(0.0), slope(1.0));
        if start >= 0.0 || end <= -0.01 * start {
            return 1.0;
        }
        let (mut low, mut high) = ((0.0, start), (1.0, end));
        for attempt in 0..30 {
            let share = if attempt % 2 == 0 { low.1 / (low.1 - high.1) } else { 0.5 };
            let length = low.0 + share * (high.0 - low.0);
            let value = slope(length);
            if value.abs() <= -0.1 * start {
                return length;
            }
            *(if value < 0.0 { &mut low } else { &mut high }) = (length, value);
        }
        high.0
    }
}
