//! The [proximal method](super::proximal), specialised for many bodies in contact.
//!
//! A pile in motion takes tens of steps, since Coulomb friction keeps switching contacts. Here a
//! step is made cheap: contacts go four at a time, and the factors are in single precision. That
//! limits how stiff a problem can be, so what it leaves unsolved goes to the general method.

use linkwork_assembly::{BodySystem, Law, MAX_GROUP_ROWS, Problem, Residual, Solution};

use super::batch::{Batch, Tally};
use super::call::Call;
use super::lane::{Lane, cut_into_lanes};
use super::schedule::{INNER_STEPS, Schedule};
use super::search::Search;
use crate::Settings;
use crate::best::copy;
use crate::simd::{Lanes, ZERO, vectorized};
use crate::space::{ContactSpace, Rows};

/// With fewer bodies, the general method is as cheap.
const FEWEST_BODIES: usize = 8;
/// The most R / w for the first problem, and the least that factors in single precision bear.
const FIRST_SOFTNESS: f64 = 1e-2;
const LEAST_SOFTNESS: f64 = 1.2e-5;
/// The share of the loaded contacts that slide in a pile that is slipping.
const SLIPPING: f64 = 0.05;
/// A pile is still if no velocity exceeds the tolerance by this factor.
const STILL: f64 = 1e3;
/// A contact may well close if it opens more slowly than this share of the residual.
const NEAR: f64 = 0.3;
/// The share of the mean load that a contact with none is softened for.
const LEAST_LOAD: f64 = 5e-3;
/// The softness of spin and rolling as a multiple of their contact's. Their limits are small, so they
/// would otherwise switch between holding and slipping at the least change of speed.
const TURNING_SOFTNESS: f64 = 10.0;
/// That of a joint as a multiple of the problem's. It never switches.
const JOINT_SOFTNESS: f64 = 0.1;
const SEARCH: Search = Search { overshoot: 1.3, final_slope: 0.6 };

#[derive(Default)]
pub(super) struct Pile {
    space: ContactSpace,
    /// Whether the lanes and the space are those of the present problem.
    pub is_loaded: bool,
    lanes: Vec<Lane>,
    batches: Vec<Batch>,
    /// The impulses with the least residual so far.
    best: Vec<Rows>,
    best_residual: f64,
    /// The residual after the last step.
    residual: f64,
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
        let first = (0.1 * (residual.value / self.mean_load()).sqrt()).min(FIRST_SOFTNESS);
        let mut schedule = Schedule::new(first, LEAST_SOFTNESS);
        let tolerance = call.settings.tolerance;
        while !call.is_exhausted() {
            self.soften(schedule.softness);
            let Ok(steps) = self.solve_proximal(call, schedule.tolerance()) else { break };
            if self.best_residual <= tolerance {
                residual = self.store(call.problem, solution, residual);
                let is_slow = residual.value <= tolerance && schedule.is_slow();
                if is_slow || residual.value <= aim(&call.settings, solution) {
                    return residual;
                }
                // Round-off may have left the impulses and the velocities apart, which a step mends.
                self.best_residual = residual.value;
            }
            if !schedule.follow(steps, self.residual, self.best_residual) {
                break;
            }
        }
        self.store(call.problem, solution, residual)
    }

    fn load(&mut self, problem: &Problem, system: &BodySystem, solution: &Solution, residual: f64) {
        if !std::mem::replace(&mut self.is_loaded, true) {
            cut_into_lanes(problem, &mut self.lanes);
            self.space.load(
                system,
                self.lanes.iter().map(|lane| (&problem.groups()[lane.group as usize], lane.rows())),
            );
        }
        self.space.restart();
        self.batches.clear();
        let fours = self.lanes.chunks(4);
        self.batches.extend(fours.map(|lanes| Batch::new(problem, lanes, solution)));
        self.keep_best(residual);
        // Coupling those about to close from the start saves ordering the matrix again.
        let separations = self.batches.iter().flat_map(|batch| batch.separations().0);
        let is_near = |(_, speed): &(usize, f64)| *speed < NEAR * residual;
        separations.enumerate().filter(is_near).for_each(|(contact, _)| self.space.couple(contact));
    }

    fn keep_best(&mut self, residual: f64) {
        self.best_residual = residual;
        self.best.clear();
        self.best.extend(self.batches.iter().map(|batch| batch.impulses));
    }

    /// Writes the best impulses to the solution, unless they prove no better than its own.
    fn store(&mut self, problem: &Problem, solution: &mut Solution, start: Residual) -> Residual {
        copy(solution, &mut self.scratch);
        for (index, lane) in self.lanes.iter().enumerate() {
            let (group, mut change) =
                (&problem.groups()[lane.group as usize], [0.0; MAX_GROUP_ROWS]);
            for (best, own) in self.best[index / 4].iter().zip(lane.rows()) {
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

    /// The mean of the anchors' loads, among those that have one.
    #[inline(always)]
    fn mean_load(&self) -> f64 {
        let (mut total, mut count) = (ZERO, ZERO);
        for loads in self.batches.iter().map(Batch::loads) {
            (total, count) = (total + loads, count + loads.if_above(ZERO, Lanes::splat(1.0), ZERO));
        }
        if total.total() > 0.0 { total.total() / count.total() } else { 1.0 }
    }

    /// Starts a problem. A heavily loaded contact is made stiffer, as it has the furthest to go.
    fn soften(&mut self, softness: f64) {
        vectorized!(|_s| {
            let mean = self.mean_load();
            let (mut earlier, mut earlier_softness) = (ZERO, ZERO);
            for batch in &mut self.batches {
                let share = batch.loads() / Lanes::splat(mean) + Lanes::splat(LEAST_LOAD);
                let own = batch.if_turning(
                    earlier_softness * Lanes::splat(TURNING_SOFTNESS),
                    Lanes::splat(softness) / share.sqrt(),
                );
                batch.soften(
                    batch.if_joint(
                        Lanes::splat((JOINT_SOFTNESS * softness).max(LEAST_SOFTNESS)),
                        own,
                    ),
                    earlier,
                );
                (earlier, earlier_softness) = (batch.anchor(), own);
            }
        });
    }

    /// Takes Newton steps on the present problem. If they solve it, this moves the anchors and
    /// returns their number.
    fn solve_proximal(
        &mut self,
        call: &mut Call,
        tolerance: f64,
    ) -> Result<Option<usize>, NonFinite> {
        let mut is_frozen = false;
        for steps in 1..=INNER_STEPS {
            self.assemble(is_frozen);
            self.space.solve();
            call.record_factorization(self.space.operations());
            let length = self.search(is_frozen)?;
            is_frozen = length == 0.0;
            let tally = self.advance(length);
            let residual = tally.residual.greatest();
            call.record(call.problem.row_count(), residual);
            self.residual = residual;
            if call.improves_on(self.best_residual, residual) {
                self.keep_best(residual);
            }
            let is_solved = tally.mismatch.total() <= tolerance.powi(2) * tally.progress.total();
            if is_solved || residual <= call.settings.tolerance || call.is_exhausted() {
                self.batches.iter_mut().for_each(Batch::move_anchor);
                return Ok(Some(steps));
            }
        }
        Ok(None)
    }

    fn assemble(&mut self, is_frozen: bool) {
        let Self { space, batches, .. } = self;
        loop {
            space.begin();
            vectorized!(|s| {
                for (index, batch) in batches.iter_mut().enumerate() {
                    space.push(s, index, &batch.linearise(is_frozen));
                    space.stiffen(s, index, &batch.gains);
                }
            });
            if space.is_complete() {
                return;
            }
        }
    }

    /// Completes the step and returns its length.
    fn search(&mut self, is_frozen: bool) -> Result<f64, NonFinite> {
        let (Self { space, batches, .. }, mut sums) = (self, [ZERO; 3]);
        vectorized!(|s| {
            for (index, batch) in batches.iter_mut().enumerate() {
                let [a, b, c] = batch.complete_step(space.speeds(s, index));
                sums = [sums[0] + a, sums[1] + b, sums[2] + c];
            }
        });
        let [start, work, rate] = sums.map(Lanes::total);
        let slope = |length: f64| {
            let mut sum = ZERO;
            vectorized!(|_s| for batch in batches.iter() {
                sum = sum + batch.target_work(Lanes::splat(length), is_frozen);
            });
            work + length * rate - sum.total()
        };
        (start + rate).is_finite().then(|| SEARCH.length(start, slope, is_frozen)).ok_or(NonFinite)
    }

    fn advance(&mut self, length: f64) -> Tally {
        let (Self { space, batches, .. }, mut tally) = (self, Tally::default());
        vectorized!(|_s| {
            space.advance(length);
            let mut earlier = ZERO;
            for batch in batches {
                batch.advance(Lanes::splat(length), earlier, &mut tally);
                earlier = batch.impulses[0];
            }
        });
        tally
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

/// Single precision has overflowed, or met a pivot of zero.
struct NonFinite;
