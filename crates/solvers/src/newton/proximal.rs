//! The proximal method, for when active-set steps cycle.
//!
//! Each problem of a series lets the inequality rows give way, u + R (p − r), from an anchor r:
//! the impulses that solved the one before. The softer R is, the easier the problem and the less
//! it gains. At given velocities the impulses are then a function, the *target*, and Newton's
//! method with a line search makes them agree with it.

use super::call::Call;
use super::iterate::Iterate;
use super::laws::Laws;
use super::piece::{Kind, Mode, Pair, Piece, add_scaled, dot, scaled, worse};
use super::schedule::{Bounds, INNER_STEPS, Schedule};
use super::search::Search;
use crate::error::SolveError;
use crate::space::{Point, Space};

/// R / w of the first problem, and the least that factors in double precision bear.
const FIRST_SOFTNESS: f64 = 0.3;
const LEAST_SOFTNESS: f64 = 1e-10;
const BOUNDS: Bounds = Bounds {
    least: LEAST_SOFTNESS,
    least_if_easy: LEAST_SOFTNESS,
    tolerance: 0.22,
    tightening: 0.5,
    stall: 300,
};
/// A residual of this many tolerances is no matter of round-off.
const FAR: f64 = 1e3;
/// Below this softness a space that loses digits needs a step of refinement.
const REFINE_BELOW: f64 = 1e-5;
/// The share of the mean load that a row with none is softened for.
const LEAST_LOAD: f64 = 0.01;
/// The softness of friction as a share of its contact's.
const FRICTION_SOFTNESS: f64 = 0.3;
/// The joints are apart if they have this share of the residual. Less may be mere round-off.
const APART: f64 = 0.01;
const SEARCH: Search = Search { overshoot: 1.7, final_slope: 0.01 };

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
    /// For each piece, its trial impulse and its impulse, each with its change along the step, and J Δv.
    line: Vec<[Pair; 5]>,
}

impl Proximal {
    /// Improves the best point, starting from the present one.
    pub fn run(
        &mut self,
        x: &mut Iterate,
        space: &mut dyn Space,
        call: &mut Call,
    ) -> Result<(), SolveError> {
        let settings = call.settings;
        self.anchor.clone_from(&x.point.p);
        self.target.clone_from(&x.point.p);
        let mut schedule = Schedule::new(FIRST_SOFTNESS, BOUNDS);
        while !call.is_exhausted() && x.best_residual > settings.target {
            let before = x.best_residual;
            (self.softness, self.tolerance) = (schedule.softness, schedule.tolerance());
            self.begin(&mut x.laws, &x.point);
            let steps = self.solve(x, space, call)?;
            match steps {
                Some(_) => self.anchor.copy_from_slice(&self.target),
                None => x.point.copy_from(&self.restart),
            }
            let is_enough = x.best_residual <= settings.tolerance && x.best_residual > 0.2 * before;
            let is_hopeless =
                schedule.has_contradiction() && x.best_residual > FAR * settings.tolerance;
            if is_enough
                || is_hopeless
                || !schedule.follow(steps, x.laws.residual(&x.point), x.best_residual)
            {
                break;
            }
            schedule.restart_if_circling();
        }
        Ok(())
    }

    /// Returns the number of steps, if they converged.
    fn solve(
        &mut self,
        x: &mut Iterate,
        space: &mut dyn Space,
        call: &mut Call,
    ) -> Result<Option<usize>, SolveError> {
        let settings = call.settings;
        for steps in 1..=INNER_STEPS {
            self.linearise(&mut x.laws, &x.point, &mut x.rhs);
            x.factor(space, call)?;
            space.solve(&x.laws.gains, &x.rhs, &mut x.step);
            if self.softness < REFINE_BELOW && space.loses_digits() {
                let Proximal { target: defect, refinement, .. } = self;
                x.laws.defect(&x.rhs, &x.step, defect);
                refinement.zero_like(&x.step);
                space.solve(&x.laws.gains, defect, refinement);
                x.step.advance(refinement, 1.0);
            }
            // The energy is defined only where the joints hold, so the first step goes there.
            let apart = steps == 1
                && x.laws.equality_residual(&x.point)
                    > settings.target.max(APART * x.best_residual);
            let length = if apart { 1.0 } else { self.search(&x.laws, &x.point, &x.step) };
            self.advance(&mut x.point, &x.step, length);
            let residual = x.assess(call);
            if residual == f64::INFINITY {
                return Ok(None);
            }
            let is_solved = self.update_target(&x.laws, &x.point);
            if is_solved || residual <= settings.target || call.is_exhausted() {
                return Ok(Some(steps));
            }
        }
        Ok(None)
    }

    /// Starts a problem. A heavily loaded row is made stiffer, as it has the furthest to go.
    fn begin(&mut self, laws: &mut Laws, point: &Point) {
        self.restart.copy_from(point);
        self.expected.clone_from(&point.p);
        self.frozen = false;
        let (mean, mut normal) = (self.mean_load(laws), 1.0);
        for piece in &mut laws.pieces {
            piece.softness = match self.load(piece) {
                Some(load) => {
                    normal = mean.map_or(1.0, |mean| (load / mean + LEAST_LOAD).sqrt().recip());
                    normal
                }
                None => FRICTION_SOFTNESS * normal,
            };
        }
    }

    /// The anchor's impulse on a bounded row, as a velocity.
    fn load(&self, piece: &Piece) -> Option<f64> {
        matches!(piece.kind, Kind::Bounded { .. })
            .then(|| (self.anchor[piece.row] * piece.scale).abs())
    }

    /// The mean of the loads, among the rows that have one.
    fn mean_load(&self, laws: &Laws) -> Option<f64> {
        let loads =
            laws.pieces.iter().filter_map(|piece| self.load(piece)).filter(|&load| load > 0.0);
        let (total, count) =
            loads.fold((0.0, 0.0), |(total, count), load| (total + load, count + 1.0));
        (total > 0.0).then(|| total / count)
    }

    /// The impulse that solves u + R (p − r) = 0 at fixed velocities, and 1 / (R + C).
    #[inline(always)]
    fn trial(&self, piece: &Piece, x: &Point) -> (Pair, f64) {
        let (give, p) = (self.softness * piece.softness * piece.scale, piece.get(&x.p));
        let gain = 1.0 / (give + piece.compliance);
        let pull = add_scaled(piece.get(&x.u), add_scaled(p, piece.get(&self.anchor), -1.0), give);
        (add_scaled(p, pull, -gain), gain)
    }

    /// Finds the target, and returns whether the impulses are close enough to it.
    fn update_target(&mut self, laws: &Laws, x: &Point) -> bool {
        let (mut inner, mut outer, mut normal) = (0.0, 0.0, 0.0);
        for piece in laws.pieces.iter().filter(|piece| !matches!(piece.kind, Kind::Equality)) {
            let y = piece.project(self.trial(piece, x).0, &mut normal).0;
            inner = worse(inner, scaled(add_scaled(y, piece.get(&x.p), -1.0), piece.scale));
            outer = worse(outer, scaled(add_scaled(y, piece.get(&self.anchor), -1.0), piece.scale));
            piece.set(&mut self.target, y);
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
        for piece in &mut laws.pieces {
            let (z, gain) = self.trial(piece, x);
            let (y, mode, shrink) = piece.project(z, &mut normal);
            piece.linearise(mode, shrink * gain, y, &mut laws.gains);
            let mut a = add_scaled(y, piece.get(&x.p), -1.0);
            match (piece.kind, mode) {
                (Kind::Equality, _) => a = piece.get(&x.u),
                (Kind::Bounded { .. }, _) => {
                    (normal_change, load) = (a[0], self.expected[piece.row])
                }
                (Kind::Disc { mu }, Mode::Sliding) => {
                    let (t, q) = (piece.direction, piece.get(&self.expected));
                    let q = if mu * load > 0.0 {
                        scaled(q, 1.0 / dot(q, q).sqrt().max(mu * load))
                    } else {
                        [0.0; 2]
                    };
                    let lead = scaled(t, if self.frozen { 0.0 } else { mu });
                    for k in 0..1 + usize::from(piece.wide) {
                        let row = &mut laws.gains[piece.row + k];
                        row.own = piece.gain * (1.0 - q[k] * t[k]);
                        row.cross = -0.5 * piece.gain * (q[0] * t[1] + q[1] * t[0]);
                        row.lead = lead[k];
                    }
                    a = add_scaled(a, lead, -normal_change);
                }
                _ => {}
            }
            piece.set(rhs, a);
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

    /// The length to go along a step. It is zero if that goes uphill, unless it was frozen already.
    fn search(&mut self, laws: &Laws, x: &Point, step: &Point) -> f64 {
        self.line.clear();
        for piece in &laws.pieces {
            let ((z, gain), dp) = (self.trial(piece, x), piece.get(&step.p));
            let speed = match piece.kind {
                Kind::Equality => [0.0; 2],
                _ => add_scaled(piece.get(&step.u), dp, -piece.compliance),
            };
            self.line.push([z, scaled(speed, -gain), piece.get(&x.p), dp, speed]);
        }
        let length = SEARCH.length(self.slope(laws, 0.0), |length| self.slope(laws, length));
        length.unwrap_or(if self.frozen { 1.0 } else { 0.0 })
    }

    /// Δvᵀ Jᵀ (p − target) at `length` along the step: the slope of the problem's energy, or of
    /// what would be its energy if friction did not depend on the load.
    fn slope(&self, laws: &Laws, length: f64) -> f64 {
        let (mut slope, mut normal) = (0.0, 0.0);
        for (piece, &[z, dz, p, dp, speed]) in laws.pieces.iter().zip(&self.line) {
            let target = piece.project(add_scaled(z, dz, length), &mut normal).0;
            slope += dot(speed, add_scaled(add_scaled(p, dp, length), target, -1.0));
            if self.frozen && matches!(piece.kind, Kind::Bounded { .. }) {
                piece.project(z, &mut normal);
            }
        }
        slope
    }
}
