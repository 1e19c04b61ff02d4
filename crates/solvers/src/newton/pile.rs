//! The [proximal method](super::proximal), specialised for many bodies in contact.
//!
//! A pile in motion takes tens of steps, since Coulomb friction keeps switching contacts. Here a
//! step is made cheap: contacts go four at a time, and the factors are in single precision. That
//! limits how stiff a problem can be, so what it leaves unsolved goes to the general method.

use linkwork_assembly::{BodySystem, Law, MAX_GROUP_ROWS, Problem, Residual, Solution};

use super::batch::Batch;
use super::call::Call;
use super::lane::{Lane, cut_into_lanes};
use super::pile_steps::{LEAST_SOFTNESS, PileSteps};
use super::schedule::{Bounds, Schedule};
use crate::Settings;
use crate::best::copy;

/// With fewer bodies, the general method is as cheap.
const FEWEST_BODIES: usize = 8;
/// The most R / w for the first problem.
const FIRST_SOFTNESS: f64 = 2e-2;
/// The problems can be solved loosely, as each starts along the tangent of the last.
const BOUNDS: Bounds = Bounds {
    least: LEAST_SOFTNESS,
    least_if_easy: 0.2 * LEAST_SOFTNESS,
    tolerance: 0.7,
    tightening: 0.15,
    stall: 1000,
};
/// After this many steps a problem that fails softens its wedges, and the other rows only by this factor.
const ORDINARY_STEPS: usize = 60;
const LOCAL_RETREAT: f64 = 3.0;
/// The share of the loaded contacts that slide in a pile that is slipping.
const SLIPPING: f64 = 0.05;
/// A pile is still if no velocity exceeds the tolerance by this factor.
const STILL: f64 = 1e3;
/// A contact may well close if it opens more slowly than this share of the residual.
const NEAR: f64 = 0.3;

#[derive(Default)]
pub(super) struct Pile {
    steps: PileSteps,
    /// Whether the lanes and the space are those of the present problem.
    pub is_loaded: bool,
    lanes: Vec<Lane>,
    scratch: Solution,
}

impl Pile {
    /// Whether the method is meant for this problem.
    pub fn suits(problem: &Problem, system: &BodySystem) -> bool {
        system.masses().len() >= FEWEST_BODIES
            && problem.groups().iter().all(|group| system.bodies(group).len() <= 2)
    }

    /// Improves the solution, whose residual is given, and returns its new one.
    pub fn solve(
        &mut self,
        call: &mut Call,
        system: &BodySystem,
        solution: &mut Solution,
        mut residual: Residual,
    ) -> Residual {
        self.load(call.problem, system, solution, residual.value);
        // The nearer the start, the stiffer the first problem.
        let first =
            (0.05 * (residual.value / self.steps.mean_load(call.team)).sqrt()).min(FIRST_SOFTNESS);
        let (mut schedule, mut is_solved) = (Schedule::new(first, BOUNDS), true);
        let (tolerance, ordinary) = (call.settings.tolerance, call.iterations + ORDINARY_STEPS);
        while !call.is_exhausted() {
            self.steps.soften(call.team, schedule.softness, is_solved);
            let Ok(steps) = self.steps.solve_proximal(call, schedule.tolerance()) else { break };
            is_solved = steps.is_some();
            if self.steps.best_residual <= tolerance {
                residual = self.store(call.problem, solution, residual);
                let is_slow = residual.value <= tolerance && schedule.is_slow();
                if is_slow || residual.value <= aim(&call.settings, solution) {
                    return residual;
                }
                // Round-off may have left the impulses and the velocities apart, which a step mends.
                self.steps.best_residual = residual.value;
            }
            if !is_solved && call.iterations > ordinary {
                self.steps.penalise_wedges();
                schedule.retreat = LOCAL_RETREAT;
            }
            if !schedule.follow(steps, self.steps.residual, self.steps.best_residual) {
                break;
            }
        }
        self.store(call.problem, solution, residual)
    }

    fn load(&mut self, problem: &Problem, system: &BodySystem, solution: &Solution, residual: f64) {
        if !std::mem::replace(&mut self.is_loaded, true) {
            cut_into_lanes(problem, &mut self.lanes);
            self.steps.space.load(
                system,
                self.lanes.iter().map(|lane| (&problem.groups()[lane.group as usize], lane.rows())),
            );
        }
        self.steps.space.restart();
        self.steps.batches.clear();
        self.steps.is_wedged = false;
        let fours = self.lanes.chunks(4);
        self.steps.batches.extend(fours.map(|lanes| Batch::new(problem, lanes, solution)));
        (self.steps.residual, self.steps.best_residual) = (residual, residual);
        // Coupling those about to close from the start saves ordering the matrix again.
        let separations = self.steps.batches.iter().flat_map(|batch| batch.separations().0);
        let is_near = |(_, speed): &(usize, f64)| *speed < NEAR * residual;
        separations
            .enumerate()
            .filter(is_near)
            .for_each(|(contact, _)| self.steps.space.couple(contact));
    }

    /// Writes the best impulses to the solution, unless they prove no better than its own.
    fn store(&mut self, problem: &Problem, solution: &mut Solution, start: Residual) -> Residual {
        copy(solution, &mut self.scratch);
        for (index, lane) in self.lanes.iter().enumerate() {
            let (group, mut change) =
                (&problem.groups()[lane.group as usize], [0.0; MAX_GROUP_ROWS]);
            for (best, own) in self.steps.batches[index / 4].best.iter().zip(lane.rows()) {
                change[own] = best[index % 4] - solution.impulses[group.rows().start + own];
            }
            if change != [0.0; MAX_GROUP_ROWS] {
                problem.apply(group, &change[..group.rows().len()], &mut self.scratch);
            }
        }
        let residual = problem.residual(&self.scratch);
        if residual.value >= start.value {
            return start;
        }
        copy(&self.scratch, solution);
        residual
    }
}

/// The residual worth reaching. The target guards against creep, which motion hides.
pub(super) fn aim(settings: &Settings, solution: &Solution) -> f64 {
    let is_moving = solution.velocities.iter().any(|v| v.abs() > STILL * settings.tolerance);
    if is_moving { settings.tolerance } else { settings.target }
}

/// Whether enough of the loaded contacts slide. Where nearly all hold, as in a tower, a few exact
/// steps are likely to do.
pub(super) fn is_slipping(problem: &Problem, solution: &Solution) -> bool {
    let (mut loaded, mut sliding) = (0, 0);
    for group in problem.groups().iter().filter(|group| *group.law() != Law::Equality) {
        let p = &solution.impulses[group.rows()];
        let holds = |(_, mu): (_, f64)| p[1] * p[1] + p[2] * p[2] < 0.99 * (mu * p[0]).powi(2);
        loaded += usize::from(p[0] > 0.0);
        sliding += usize::from(p[0] > 0.0 && !group.law().discs(p.len()).take(1).any(holds));
    }
    sliding as f64 > SLIPPING * loaded as f64
}
