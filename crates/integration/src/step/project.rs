//! Corrections outside a step's dynamics: they move poses or velocities by the least that the
//! bodies' masses allow.

use linkwork_assembly::{Form, Law};
use linkwork_constraints::Unit;
use linkwork_math::{Twist, Wrench};
use linkwork_solvers::{Settings, Solver, Status};

use super::data::Data;
use super::jacobians::{At, Jacobians};
use super::rows::assembler::Assembler;
use super::rows::contact::{DEEP, trace_of_compliance};
use super::rows::coordinate::{STOPS, start_clearance};
use super::rows::joint::Aim;
use super::rows::view::{Rule, Travel};
use super::source::Source;
use super::system::System;
use super::trial::Trial;
use crate::{Error, Gap, Role};

/// An overlap (m) or an overrun stop (m or rad) deeper than this is eased back to a fifth of it.
const SLOP: f64 = 5e-5;
/// How fast overlaps are eased, m/s.
const EASING_SPEED: f64 = 0.5;
/// How fast coordinates are eased into their limits, rad/s or m/s.
const EASING_RATE: f64 = 4.0;
/// The largest turn of a body in one correction, rad; beyond it the linear model means little.
const LARGEST_TURN: f64 = 0.3;

/// Whether bodies overlap, or a coordinate is beyond its stop, by enough to be eased back.
pub(crate) fn needs_easing(data: &Data) -> bool {
    let is_overrun = |q: usize| STOPS.iter().any(|stop| start_clearance(data, q, stop.0) < -SLOP);
    data.contacts.iter().any(|contact| contact.gap < -SLOP)
        || (data.plan.has_limits && (0..data.plan.coordinates.len()).any(is_overrun))
}

/// The memory of one kind of correction. Each kind has its own, so that the solver keeps its
/// analysis of that problem.
pub(crate) struct Projection {
    pub system: System,
    pub jacobians: Jacobians,
    trial: Trial,
    travel: Travel,
    /// φ a moment later.
    later_errors: Vec<f64>,
}

impl Projection {
    /// The one in `slot`, which is made when it is first needed.
    pub fn in_slot<'a>(slot: &'a mut Option<Box<Self>>, solver: &dyn Solver) -> &'a mut Self {
        slot.get_or_insert_with(|| {
            let (jacobians, trial, travel, later_errors) = Default::default();
            Box::new(Self { system: System::new(solver), jacobians, trial, travel, later_errors })
        })
    }

    /// One frictionless solve for the velocities that would ease everything apart, applied to the
    /// poses alone.
    pub fn ease(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        self.pose(data, h, Aim::Displacement)?;
        // A trace of compliance gives a body wedged between walls an answer: it stays in the middle.
        let compliance = trace_of_compliance(data);
        let speed_for = |clearance: f64, limit: f64| match clearance {
            _ if clearance > 0.0 => -clearance / h,
            _ => ((-clearance - 0.2 * SLOP) / h).clamp(0.0, limit),
        };
        for coordinate in 0..data.plan.coordinates.len() {
            for (side, cause) in STOPS {
                let clearance = start_clearance(data, coordinate, side);
                if clearance < LARGEST_TURN {
                    let rows = self.jacobians.row(&data.plan, coordinate);
                    let source = Source::Coordinate(coordinate as u32, cause);
                    let bias = side.inward() * speed_for(clearance, EASING_RATE);
                    self.system.push_row(source, side.law(), bias, compliance, &rows)?;
                }
            }
        }
        for (local, contact) in data.contacts.iter().enumerate() {
            let terms = [&[speed_for(contact.gap, EASING_SPEED); 6], &[compliance; 6]];
            self.system.push_contact(local, contact, 1, Law::UNILATERAL, terms)?;
        }
        let mut settings = Settings::with_tolerance(0.02 * SLOP / h);
        settings.iterations = data.options.iterations;
        self.solve(data, &settings)?;
        self.system.release();

        // An overlap that cannot shrink at all is a problem with no solution.
        let most_turn = (h * EASING_RATE * 4.0).min(LARGEST_TURN);
        let share = self.limit(data, h, most_turn, h * EASING_SPEED * 20.0)?;
        self.displace(data, h);
        self.trial.accept(data);
        let mut deep = data.contacts.iter().filter(|contact| contact.gap < -DEEP);
        let is_stuck = |speed: f64, gap: f64| speed < 0.01 * share * speed_for(gap, EASING_SPEED);
        let stuck =
            deep.find(|contact| is_stuck(contact.separation(&self.trial.velocities), contact.gap));
        if let Some(contact) = stuck {
            let (unmet, report) = (speed_for(contact.gap, EASING_SPEED), &mut data.report);
            if unmet > report.residual {
                (report.residual, report.worst_row) =
                    (unmet, Some(Role::Overlap(contact.colliders)));
            }
            data.flag(Status::Stalled);
        }
        Ok(())
    }

    /// Closes the joints after a step of length `h`.
    pub fn close_after_step(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        // What is left of a gap becomes velocity in the next step.
        self.close(data, 1e-3 * data.gap_tolerance(h), 8)?;
        data.hold_loose_gaps(&self.trial.gap, &self.trial.errors);
        Ok(())
    }

    /// Closes the joints by Newton's method, and returns the gap that remains.
    pub fn close(
        &mut self,
        data: &mut Data,
        tolerance: f64,
        most_steps: usize,
    ) -> Result<Gap, Error> {
        self.trial.reset(data);
        self.trial.measure_all(data);
        self.trial.accept(data);
        for _ in 0..most_steps {
            let gap = data.report.gap.largest();
            if gap <= tolerance || !gap.is_finite() {
                break;
            }
            self.pose(data, 1.0, Aim::Displacement)?;
            let mut settings =
                Settings::with_tolerance((1e-3 * gap).min(gap * gap).max(0.1 * tolerance));
            settings.iterations = data.options.iterations;
            self.solve(data, &settings)?;
            self.limit(data, 1.0, LARGEST_TURN, 10.0 * gap.max(0.1))?;

            // Near a singular pose the full correction overshoots.
            let misfit = |trial: &Trial| trial.errors.iter().map(|e| e * e).sum::<f64>();
            let before = misfit(&self.trial);
            let improves = |share: f64| {
                self.displace(data, share);
                misfit(&self.trial) < before
            };
            if !std::iter::successors(Some(1.0), |share| Some(0.25 * share)).take(8).any(improves) {
                self.displace(data, 0.0);
                break;
            }
            self.trial.accept(data);
        }
        self.system.release();
        Ok(data.report.gap)
    }

    /// Poses the problem whose solution is the nearest velocities that obey the joints.
    pub fn pose_velocities(&mut self, data: &Data) -> Result<(), Error> {
        self.pose(data, 1.0, Aim::Velocities)?;
        // A joint that moves with time asks for J v = −∂φ/∂t, found here by a central difference.
        const INTERVAL: f64 = 1e-6;
        self.trial.time = data.now.time + INTERVAL;
        self.trial.measure_errors(data);
        self.later_errors.clone_from(&self.trial.errors);
        self.trial.time = data.now.time - INTERVAL;
        self.trial.measure_errors(data);
        let System { problem, locked_rows, .. } = &mut self.system;
        for (row, place) in locked_rows.iter().flat_map(|(own, rows)| own.zip(rows)) {
            if data.plan.units[row] != Unit::Velocity {
                let change = self.later_errors[row] - self.trial.errors[row];
                problem.bias_mut()[place] -= change / (2.0 * INTERVAL);
            }
        }
        Ok(())
    }

    /// Makes an impulse on one moving body the problem's only right-hand side.
    pub fn strike(&mut self, body: usize, impulse: &Wrench) {
        let problem = &mut self.system.problem;
        let Form::Bodies(bodies) = problem.form() else { return };
        let response = bodies.masses()[body].response(&(*impulse).into());
        problem.bias_mut().fill(0.0);
        problem.free_velocities_mut().fill(0.0);
        problem.free_velocities_mut()[6 * body..][..6].copy_from_slice(&response);
    }

    /// Solves the problem posed to round-off, and returns each moving body's velocity.
    pub fn solve_for_velocities(
        &mut self,
        data: &mut Data,
    ) -> Result<impl Iterator<Item = Twist> + use<'_>, Error> {
        let problem = &self.system.problem;
        let right_side = problem.free_velocities().iter().chain(problem.bias());
        let scale = right_side.fold(0.0, |most, v| v.abs().max(most));
        self.solve(data, &Settings::with_tolerance((1e-12 * scale).max(f64::MIN_POSITIVE)))?;
        Ok(self.system.solution.velocities.as_chunks::<6>().0.iter().map(|&v| Twist::from(v)))
    }

    /// Starts a problem with the bodies' own masses and the joints' rows at the present poses. v* is
    /// zero for a displacement, and otherwise the present velocities.
    fn pose(&mut self, data: &Data, h: f64, aim: Aim) -> Result<(), Error> {
        let Self { system, jacobians, trial, travel, .. } = self;
        trial.reset(data);
        trial.measure_errors(data);
        jacobians.evaluate(data, trial, At::Start);
        system.clear();
        for (body, inertial) in data.plan.inertials().enumerate() {
            let mass = inertial.body_mass(&inertial.world_axes(&data.now.poses[body]));
            let free =
                if aim == Aim::Displacement { Twist::ZERO } else { data.now.velocities[body] };
            system.problem.add_body(mass, free)?;
        }
        let view = travel.about_start(data, Rule::euler(h));
        let mut assembler = Assembler { view, aim, trial, jacobians, system };
        (0..data.plan.joints.len()).try_for_each(|joint| assembler.add_joint(joint))
    }

    fn solve(&mut self, data: &mut Data, settings: &Settings) -> Result<(), Error> {
        self.system.prepare(data.solver.as_ref())?;
        self.system.cold_start();
        self.system.solve(data, settings).map(drop)
    }

    /// Makes the solution the trial's velocities, scaled down so that in the time `h` no body turns
    /// or travels further than allowed. Returns the scale.
    fn limit(
        &mut self,
        data: &Data,
        h: f64,
        most_turn: f64,
        most_travel: f64,
    ) -> Result<f64, Error> {
        self.trial.take_velocities(&self.system.solution.velocities);
        let (moving, held) = self.trial.velocities.split_at_mut(data.plan.moving());
        held.fill(Twist::ZERO);
        if let Some(body) = moving.iter().position(|velocity| !velocity.is_finite()) {
            return Err(data.non_finite(body));
        }
        let excess =
            |v: &Twist| h * (v.angular.norm() / most_turn).max(v.linear.norm() / most_travel);
        let share = 1.0 / moving.iter().map(excess).fold(1.0, f64::max);
        moving.iter_mut().for_each(|velocity| *velocity = *velocity * share);
        Ok(share)
    }

    /// Moves the trial poses by `h` times the trial's velocities, while time stands still.
    fn displace(&mut self, data: &Data, h: f64) {
        self.trial.move_by(data, h);
        self.trial.time = data.now.time;
        self.trial.measure_all(data);
    }
}
