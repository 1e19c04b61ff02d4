//! Corrections outside a step's dynamics: they move poses or velocities by the least that the
//! bodies' masses allow.

use linkwork_assembly::{Form, Law, Problem};
use linkwork_math::{Twist, Wrench};
use linkwork_solvers::{Report, Settings, Status};

use super::assemble::STOPS;
use super::evaluate::At;
use super::joint_rows::Purpose;
use super::system::{Source, System};
use super::{Island, Stage};
use crate::{Error, Gap, Role};

/// An overlap (m) or an overrun stop (m or rad) deeper than this is eased back to a fifth of it.
const SLOP: f64 = 5e-5;
/// An overlap deeper than this, m, is no mere error of a step.
pub(super) const DEEP: f64 = 1e-3;
/// How fast overlaps are eased, m/s.
const EASING_SPEED: f64 = 0.5;
/// How fast coordinates are eased into their limits, rad/s or m/s.
const EASING_RATE: f64 = 4.0;
/// The largest turn of a body in one correction, rad; beyond it the linear model means little.
const LARGEST_TURN: f64 = 0.3;

impl Island {
    /// Moves overlapping bodies apart, and coordinates back inside their limits, by a little each
    /// step and without giving them any velocity. It follows [`commit`](Self::commit).
    pub fn ease_apart(&mut self, h: f64) -> Result<(), Error> {
        if !self.needs_easing() {
            return Ok(());
        }
        self.stage = Stage::Start;
        self.with_system(|island| &mut island.easing, |island| island.ease(h))?;
        self.reclose(h)
    }

    /// Closes what an unconverged step left open of the joints, by moving the poses alone. It follows
    /// [`commit`](Self::commit). A solver that is not direct would fare no better at this than at
    /// the step, so with one it does nothing.
    pub fn close_gaps(&mut self, h: f64) -> Result<(), Error> {
        self.stage = Stage::Start;
        if self.solver.is_direct() { self.reclose(h) } else { Ok(()) }
    }

    fn reclose(&mut self, h: f64) -> Result<(), Error> {
        // What is left of a gap becomes velocity in the next step.
        let tolerance = 1e-3 * self.gap_tolerance(h);
        if !self.plan.units.is_empty() {
            self.with_system(|island| &mut island.closing, |island| island.close(tolerance, 8))?;
            self.hold_loose_gaps();
        }
        Ok(())
    }

    pub(super) fn needs_easing(&self) -> bool {
        if self.contacts.is_empty() && !self.plan.has_limits {
            return false;
        }
        let overlap =
            self.contacts.iter().fold(0.0, |deepest, contact| (-contact.gap).max(deepest));
        let overrun = self.plan.coordinates.iter().zip(&self.now.values).fold(
            0.0,
            |deepest: f64, (q, value)| {
                q.properties
                    .limits
                    .map_or(deepest, |[lower, upper]| deepest.max(lower - value).max(value - upper))
            },
        );
        overlap.max(overrun) > SLOP
    }

    /// Runs `work` with another problem and workspace, so that the step's own keep their analysis.
    pub(super) fn with_system<T>(
        &mut self,
        slot: fn(&mut Self) -> &mut Option<Box<System>>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut other =
            slot(self).take().unwrap_or_else(|| Box::new(System::new(self.solver.as_ref())));
        self.system.release();
        std::mem::swap(&mut self.system, &mut other);
        let outcome = work(self);
        self.system.release();
        std::mem::swap(&mut self.system, &mut other);
        *slot(self) = Some(other);
        outcome
    }

    /// One frictionless solve for the velocities that would ease everything apart, applied to the
    /// poses alone.
    fn ease(&mut self, h: f64) -> Result<(), Error> {
        self.start_correction(h, Purpose::Positions)?;
        // A trace of compliance gives a body wedged between walls an answer: it stays in the middle.
        let compliance = self.trace_of_compliance();
        let speed_for = |clearance: f64, limit: f64| match clearance {
            _ if clearance > 0.0 => -clearance / h,
            _ => ((-clearance - 0.2 * SLOP) / h).clamp(0.0, limit),
        };
        for (coordinate, planned) in self.plan.coordinates.iter().enumerate() {
            for (stop, part) in STOPS {
                let Some(limits) = &planned.properties.limits else { continue };
                let clearance = stop.clearance(self.now.values[coordinate], limits);
                if clearance < LARGEST_TURN {
                    let rows = self.plan.coordinate_row(&self.coordinate_jacobians, coordinate);
                    let (source, bias) = (
                        Source::Coordinate(coordinate as u32, part),
                        stop.inward() * speed_for(clearance, EASING_RATE),
                    );
                    self.system.push_row(source, stop.law(), bias, compliance, &rows)?;
                }
            }
        }
        for (local, contact) in self.contacts.iter().enumerate() {
            let bias = [speed_for(contact.gap, EASING_SPEED)];
            self.system.push_contact_rows(local, contact, Law::UNILATERAL, bias, compliance)?;
        }
        let mut settings = Settings::with_tolerance(0.02 * SLOP / h);
        settings.iterations = self.options.iterations;
        self.solve_correction(&settings)?;

        // An overlap that cannot shrink at all is a problem with no solution.
        let share = self.limit_correction(
            h,
            (h * EASING_RATE * 4.0).min(LARGEST_TURN),
            h * EASING_SPEED * 20.0,
        )?;
        self.displace(h);
        self.accept_trial();
        let deep = || self.contacts.iter().filter(|contact| contact.gap < -DEEP);
        let is_stuck = |speed: f64, gap: f64| speed < 0.01 * share * speed_for(gap, EASING_SPEED);
        let stuck = deep()
            .find(|contact| is_stuck(contact.separation(&self.trial.velocities), contact.gap));
        if let Some(contact) = stuck {
            let unmet = speed_for(contact.gap, EASING_SPEED);
            if unmet > self.report.residual {
                (self.report.residual, self.report.worst_row) =
                    (unmet, Some(Role::Overlap(contact.colliders)));
            }
            self.flag(Status::Stalled);
        }
        Ok(())
    }

    /// A compliance so small that even the heaviest body barely sinks into it.
    pub(super) fn trace_of_compliance(&self) -> f64 {
        1e-4 / self.plan.heaviest
    }

    /// Closes the joints by Newton's method, and returns the gap that remains.
    pub(crate) fn close(&mut self, tolerance: f64, most_steps: usize) -> Result<Gap, Error> {
        self.reset_trial();
        self.measure_coordinates(|_| true);
        self.measure_joints();
        self.accept_trial();
        for _ in 0..most_steps {
            let gap = self.report.gap.largest();
            if gap <= tolerance || !gap.is_finite() {
                break;
            }
            self.start_correction(1.0, Purpose::Positions)?;
            let mut settings =
                Settings::with_tolerance((1e-3 * gap).min(gap * gap).max(0.1 * tolerance));
            settings.iterations = self.options.iterations;
            self.solve_correction(&settings)?;
            self.limit_correction(1.0, LARGEST_TURN, 10.0 * gap.max(0.1))?;

            // Near a singular pose the full correction overshoots.
            let misfit = |island: &Self| island.trial.errors.iter().map(|e| e * e).sum::<f64>();
            let before = misfit(self);
            let improves = |share: f64| {
                self.displace(share);
                misfit(self) < before
            };
            if !std::iter::successors(Some(1.0), |share| Some(0.25 * share)).take(8).any(improves) {
                self.displace(0.0);
                break;
            }
            self.accept_trial();
        }
        Ok(self.report.gap)
    }

    /// The problem whose solution is the nearest velocities that obey the joints.
    pub(crate) fn velocity_problem(&mut self) -> Result<&mut Problem, Error> {
        self.start_correction(1.0, Purpose::Velocities)?;
        self.add_driven_rates();
        Ok(&mut self.system.problem)
    }

    /// A joint that moves with time asks for J v = −∂φ/∂t, found here by a central difference.
    fn add_driven_rates(&mut self) {
        const INTERVAL: f64 = 1e-6;
        for sign in [1.0, -1.0] {
            self.trial.time = self.now.time + sign * INTERVAL;
            self.measure_joints();
            if sign > 0.0 {
                self.scratch.numbers.clone_from(&self.trial.errors);
            }
        }
        for (index, source) in self.system.sources.iter().enumerate() {
            let Source::Joint { first_row, locked, .. } = *source else { continue };
            let first = self.system.problem.groups()[index].rows().start;
            for (k, row) in (first_row as usize..(first_row + locked) as usize).enumerate() {
                if self.plan.units[row] != linkwork_constraints::Unit::Velocity {
                    let rate =
                        (self.scratch.numbers[row] - self.trial.errors[row]) / (2.0 * INTERVAL);
                    self.system.problem.bias_mut()[first + k] -= rate;
                }
            }
        }
    }

    /// Solves the problem of a correction from a cold start, and returns each moving body's velocity.
    pub(crate) fn solve_for_velocities(&mut self) -> Result<impl Iterator<Item = Twist>, Error> {
        let problem = &self.system.problem;
        let scale = problem
            .free_velocities()
            .iter()
            .chain(problem.bias())
            .fold(0.0, |most, v| v.abs().max(most));
        self.solve_correction(&Settings::with_tolerance((1e-12 * scale).max(f64::MIN_POSITIVE)))?;
        Ok(self.system.solution.velocities.as_chunks::<6>().0.iter().map(|&v| Twist::from(v)))
    }

    /// Makes an impulse on one moving body the problem's only right-hand side.
    pub(crate) fn strike(&mut self, body: usize, impulse: &Wrench) {
        let problem = &mut self.system.problem;
        let Form::Bodies(bodies) = problem.form() else { return };
        let response = bodies.masses()[body].response(&(*impulse).into());
        problem.bias_mut().fill(0.0);
        problem.free_velocities_mut().fill(0.0);
        problem.free_velocities_mut()[6 * body..][..6].copy_from_slice(&response);
    }

    fn start_correction(&mut self, h: f64, purpose: Purpose) -> Result<(), Error> {
        self.reset_trial();
        self.measure_errors();
        self.linearize(At::Start);
        self.add_bodies(purpose == Purpose::Positions)?;
        (0..self.plan.joints.len()).try_for_each(|joint| self.add_joint_rows(joint, h, purpose))
    }

    fn solve_correction(&mut self, settings: &Settings) -> Result<Report, Error> {
        self.system.prepare(self.solver.as_ref())?;
        self.system.solution.impulses.clear();
        self.system.problem.update_velocities(&mut self.system.solution);
        self.solve_with(settings)
    }

    /// Makes the solution the trial's velocities, scaled down so that in the time `h` no body turns
    /// or travels further than allowed. Returns the scale.
    fn limit_correction(&mut self, h: f64, most_turn: f64, most_travel: f64) -> Result<f64, Error> {
        self.take_velocities();
        let (moving, held) = self.trial.velocities.split_at_mut(self.plan.moving());
        held.fill(Twist::ZERO);
        if let Some(body) = moving.iter().position(|velocity| !velocity.is_finite()) {
            return Err(self.non_finite(body));
        }
        let excess =
            |v: &Twist| h * (v.angular.norm() / most_turn).max(v.linear.norm() / most_travel);
        let share = 1.0 / moving.iter().map(excess).fold(1.0, f64::max);
        moving.iter_mut().for_each(|velocity| *velocity = *velocity * share);
        Ok(share)
    }

    /// Moves the trial poses by `h` times the trial's velocities, while time stands still.
    fn displace(&mut self, h: f64) {
        self.move_trial(h);
        self.trial.time = self.now.time;
        self.measure_coordinates(|_| true);
        self.measure_joints();
    }
}
