//! The proximal method, for when active-set steps cycle.
//!
//! Each problem of a series lets the inequality rows give way, u + R (p − r), from an anchor r:
//! the impulses that solved the one before. The softer R is, the easier the problem and the less
//! it gains. At given velocities the impulses are then a function, the *target*, and Newton's
//! method with a line search makes them agree with it.

use super::iteration::{Iteration, Progress};
use super::laws::Laws;
use super::part::{Kind, Mode, Pair, Part, add_scaled, dot, scaled, worse};
use super::search::Search;
use crate::Settings;
use crate::space::{Point, Space};

/// R / w of the first problem, and the range of the later ones.
const FIRST_SOFTNESS: f64 = 1e-2;
const LEAST_SOFTNESS: f64 = 1e-10;
const MOST_SOFTNESS: f64 = 10.0;
/// Below this softness a space that loses digits needs a step of refinement.
const REFINE_BELOW: f64 = 1e-5;
/// Newton steps allowed on one problem.
const INNER_STEPS: usize = 12;
/// A problem is solved when the impulses are this much nearer to their target than the anchor is.
const INNER_TOLERANCE: f64 = 0.15;
const SEARCH: Search = Search { overshoot: 1.7, final_slope: 0.01 };
/// The iterations without halving the residual after which the series starts again, and after
/// which the problem may have no solution.
const PATIENCE: usize = 60;
const STALL: usize = 500;

/// The current problem of the series, and scratch memory.
#[derive(Default)]
pub(super) struct Proximal {
    anchor: Vec<f64>,
    softness: f64,
    tolerance: f64,
    target: Vec<f64>,
    /// The impulses that the last step would have reached at full length.
    expected: Vec<f64>,
    /// Whether the next step holds the friction limits fixed, which makes it a descent.
    frozen: bool,
    restart: Point,
    refinement: Point,
    /// For each part, its trial impulse and its impulse, each with its change along the step, and J Δv.
    line: Vec<[Pair; 5]>,
}

impl Iteration {
    pub(super) fn proximal_steps(
        &mut self,
        space: &mut dyn Space,
        settings: &Settings,
        progress: &mut Progress,
    ) {
        (self.proximal.softness, self.proximal.tolerance) = (FIRST_SOFTNESS, INNER_TOLERANCE);
        self.proximal.anchor.clone_from(&self.point.p);
        self.proximal.target.clone_from(&self.point.p);
        // The residual when it last halved, and the iteration of that.
        let (mut milestone, mut reached) = (self.best_residual, progress.iterations);
        let (mut patience, mut restarted) = (PATIENCE, 0);
        while !progress.exhausted() && self.best_residual > settings.target {
            let before = self.best_residual;
            self.proximal.begin(&mut self.laws, &self.point);
            let steps = self.solve_proximal(space, settings, progress);
            self.proximal.end(steps, &mut self.point);
            if self.best_residual < 0.5 * milestone {
                (milestone, reached) = (self.best_residual, progress.iterations);
            }
            let is_enough =
                self.best_residual <= settings.tolerance && self.best_residual > 0.2 * before;
            if is_enough || progress.iterations > reached + STALL {
                return;
            }
            if progress.iterations > reached.max(restarted) + patience {
                // The series is going in circles. Start a new one from here, with more care.
                (restarted, patience) = (progress.iterations, patience + PATIENCE / 2);
                self.proximal.softness = FIRST_SOFTNESS;
                self.proximal.tolerance = (0.4 * self.proximal.tolerance).max(0.02);
            }
        }
    }

    /// Returns the number of steps, if they converged.
    fn solve_proximal(
        &mut self,
        space: &mut dyn Space,
        settings: &Settings,
        progress: &mut Progress,
    ) -> Option<usize> {
        for steps in 1..=INNER_STEPS {
            self.proximal.linearise(&mut self.laws, &self.point, &mut self.rhs);
            self.factor(space, progress);
            space.solve(&self.laws.gains, &self.rhs, &mut self.step);
            if self.proximal.softness < REFINE_BELOW && space.loses_digits() {
                let Proximal { target: defect, refinement, .. } = &mut self.proximal;
                self.laws.defect(&self.rhs, &self.step, defect);
                refinement.zero_like(&self.step);
                space.solve(&self.laws.gains, defect, refinement);
                self.step.advance(refinement, 1.0);
            }
            // The energy is defined only where the joints hold, so the first step goes there.
            let apart = steps == 1 && self.laws.equality_residual(&self.point) > settings.target;
            let length =
                if apart { 1.0 } else { self.proximal.search(&self.laws, &self.point, &self.step) };
            self.proximal.advance(&mut self.point, &self.step, length);
            let residual = self.assess(settings, progress);
            if residual == f64::INFINITY {
                return None;
            }
            let is_solved = self.proximal.update_target(&self.laws, &self.point);
            if is_solved || residual <= settings.target || progress.exhausted() {
                return Some(steps);
            }
        }
        None
    }
}

impl Proximal {
    /// Starts a problem. A heavily loaded row is made stiffer, as it has the furthest to go.
    fn begin(&mut self, laws: &mut Laws, point: &Point) {
        self.restart.copy_from(point);
        self.expected.clone_from(&point.p);
        self.frozen = false;
        let load = |part: &Part| {
            matches!(part.kind, Kind::Bounded { .. })
                .then(|| (self.anchor[part.row] * part.scale).abs())
        };
        let loads = laws.parts.iter().filter_map(load).filter(|&load| load > 0.0);
        let (total, count) =
            loads.fold((0.0, 0.0), |(total, count), load| (total + load, count + 1.0));
        let mut normal = 1.0;
        for part in &mut laws.parts {
            part.softness = match load(part) {
                Some(load) => {
                    normal =
                        if total > 0.0 { (load * count / total + 0.3).sqrt().recip() } else { 1.0 };
                    normal
                }
                None => 0.3 * normal,
            };
        }
    }

    /// Moves on from a problem that took this many steps, or goes back after one that failed.
    fn end(&mut self, steps: Option<usize>, point: &mut Point) {
        match steps {
            Some(_) => self.anchor.copy_from_slice(&self.target),
            None => point.copy_from(&self.restart),
        }
        let change = match steps {
            Some(1) => 0.2,
            Some(2..=5) => 0.5,
            Some(_) => 1.0,
            None => 5.0,
        };
        self.softness = (change * self.softness).clamp(LEAST_SOFTNESS, MOST_SOFTNESS);
    }

    /// The impulse that solves u + R (p − r) = 0 at fixed velocities, and 1 / (R + C).
    #[inline(always)]
    fn trial(&self, part: &Part, x: &Point) -> (Pair, f64) {
        let (give, p) = (self.softness * part.softness * part.scale, part.get(&x.p));
        let gain = 1.0 / (give + part.compliance);
        let pull = add_scaled(part.get(&x.u), add_scaled(p, part.get(&self.anchor), -1.0), give);
        (add_scaled(p, pull, -gain), gain)
    }

    /// Finds the target, and returns whether the impulses are close enough to it.
    fn update_target(&mut self, laws: &Laws, x: &Point) -> bool {
        let (mut inner, mut outer, mut normal) = (0.0, 0.0, 0.0);
        for part in laws.parts.iter().filter(|part| !matches!(part.kind, Kind::Equality)) {
            let y = part.project(self.trial(part, x).0, &mut normal).0;
            inner = worse(inner, scaled(add_scaled(y, part.get(&x.p), -1.0), part.scale));
            outer = worse(outer, scaled(add_scaled(y, part.get(&self.anchor), -1.0), part.scale));
            part.set(&mut self.target, y);
        }
        inner <= self.tolerance * outer
    }

    /// Sets the gains and right-hand side of a Newton step.
    ///
    /// The exact derivative has no stiffness along a slip, so a contact that is about to stop would
    /// shoot past and back. As in primal-dual methods, E − t tᵀ is replaced by E − sym(q tᵀ), with q
    /// the expected impulse as a share of its limit. The two agree at the solution.
    fn linearise(&self, laws: &mut Laws, x: &Point, rhs: &mut [f64]) {
        let (mut normal, mut normal_change, mut load) = (0.0, 0.0, 0.0);
        for part in &mut laws.parts {
            let (z, gain) = self.trial(part, x);
            let (y, mode, shrink) = part.project(z, &mut normal);
            part.linearise(mode, shrink * gain, y, &mut laws.gains);
            let mut a = add_scaled(y, part.get(&x.p), -1.0);
            match (part.kind, mode) {
                (Kind::Equality, _) => a = part.get(&x.u),
                (Kind::Bounded { .. }, _) => {
                    (normal_change, load) = (a[0], self.expected[part.row])
                }
                (Kind::Disc { mu }, Mode::Sliding) => {
                    let (t, q) = (part.direction, part.get(&self.expected));
                    let q = if mu * load > 0.0 {
                        scaled(q, 1.0 / dot(q, q).sqrt().max(mu * load))
                    } else {
                        [0.0; 2]
                    };
                    let lead = scaled(t, if self.frozen { 0.0 } else { mu });
                    for k in 0..1 + usize::from(part.wide) {
                        let row = &mut laws.gains[part.row + k];
                        row.own = part.gain * (1.0 - q[k] * t[k]);
                        row.cross = -0.5 * part.gain * (q[0] * t[1] + q[1] * t[0]);
                        row.lead = lead[k];
                    }
                    a = add_scaled(a, lead, -normal_change);
                }
                _ => {}
            }
            part.set(rhs, a);
        }
    }

    fn advance(&mut self, point: &mut Point, step: &Point, length: f64) {
        self.frozen = length == 0.0;
        if !self.frozen {
            let ends = point.p.iter().zip(&step.p).map(|(p, dp)| p + dp);
            self.expected.iter_mut().zip(ends).for_each(|(expected, end)| *expected = end);
            point.advance(step, length);
        }
    }

    /// The length to go along a step.
    fn search(&mut self, laws: &Laws, x: &Point, step: &Point) -> f64 {
        self.line.clear();
        for part in &laws.parts {
            let ((z, gain), dp) = (self.trial(part, x), part.get(&step.p));
            let speed = match part.kind {
                Kind::Equality => [0.0; 2],
                _ => add_scaled(part.get(&step.u), dp, -part.compliance),
            };
            self.line.push([z, scaled(speed, -gain), part.get(&x.p), dp, speed]);
        }
        SEARCH.length(self.slope(laws, 0.0), |length| self.slope(laws, length), self.frozen)
    }

    /// Δvᵀ Jᵀ (p − target) at `length` along the step: the slope of the problem's energy, or of
    /// what would be its energy if friction did not depend on the load.
    fn slope(&self, laws: &Laws, length: f64) -> f64 {
        let (mut slope, mut normal) = (0.0, 0.0);
        for (part, &[z, dz, p, dp, speed]) in laws.parts.iter().zip(&self.line) {
            let target = part.project(add_scaled(z, dz, length), &mut normal).0;
            slope += dot(speed, add_scaled(add_scaled(p, dp, length), target, -1.0));
            if self.frozen && matches!(part.kind, Kind::Bounded { .. }) {
                part.project(z, &mut normal);
            }
        }
        slope
    }
}
