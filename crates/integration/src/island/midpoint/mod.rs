//! The stages of the midpoint rule. Its unknowns are each body's mean velocity (v̄, ω̄):
//!
//! ```text
//! x⁺ = x + h v̄        R⁺ = cayley(h ω̄) R
//! v⁺ = 2 v̄ − v        Ω⁺ = 2 Ω̄ − Ω, in the body's axes
//! (m v, L)⁺ − (m v, L) = h f + J̄ᵀ p, with J̄ the two-pose Jacobian
//! ```
//!
//! The kinetic energy then changes by exactly (v̄, ω̄) · (h f + J̄ᵀ p).

mod anderson;
mod easing;
mod impacts;
mod rows;

use std::mem::swap;

use linkwork_assembly::BodyMass;
use linkwork_constraints::BodyPose;
use linkwork_math::{Quat, Twist, Vec3, Wrench, cayley, quat_from_rotation_vector};
use linkwork_solvers::{Settings, Status};

use self::anderson::Anderson;
use super::evaluate::At;
use super::system::System;
use super::{Island, Stage};
use crate::Error;
use crate::state::{ActuatorState, CoordinateState};

/// Passes have settled when no body's velocity changes by more than this share of the fastest's.
const PRECISION: f64 = 1e-11;
/// The residual that is asked of a problem with inequalities, m/s or rad/s.
const INEQUALITY_TOLERANCE: f64 = 1e-9;
/// The most change of velocity that an unfinished solve can excuse, m/s.
const LARGEST_RESIDUAL: f64 = 1e-5;
/// What a pass that found a new stop counts as, in multiples of a settled one.
const OVERRUN: f64 = 1e9;

/// The last stage of a pass whose results are in place.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Phase {
    #[default]
    Started,
    Assembled,
    Advanced,
}

#[derive(Default)]
pub(super) struct Midpoint {
    phase: Phase,
    /// Halfway between the start and the trial.
    poses: Vec<BodyPose>,
    /// φ at the start.
    pub start_errors: Vec<f64>,
    /// The last step's forces. Each pass overwrites the island's with its own.
    last_forces: (Vec<f64>, Vec<CoordinateState>, Vec<ActuatorState>, Vec<Wrench>),
    /// The last pass's change of the velocities, with turning scaled by the radius of gyration.
    change: Vec<f64>,
    anderson: Anderson,
    numbers: Vec<f64>,
    impacts: impacts::Scratch,
    /// The problem of the impacts.
    striking: Option<Box<System>>,
}

impl Island {
    /// Begins a step of the midpoint rule, with the present velocities as the first trial. Passes of
    /// [`assemble_midpoint`](Self::assemble_midpoint), [`solve_midpoint`](Self::solve_midpoint) and
    /// [`advance_midpoint`](Self::advance_midpoint) follow.
    pub fn start_midpoint(&mut self, h: f64) {
        let (rows, coordinates, actuators, contacts) = &mut self.midpoint.last_forces;
        rows.clone_from(&self.now.row_forces);
        coordinates.clone_from(&self.now.coordinates);
        actuators.clone_from(&self.now.actuators);
        contacts.clear();
        contacts.extend(self.contacts.iter().map(|contact| contact.wrench));
        self.midpoint.anderson.restart();
        self.reset_trial();
        self.measure_joints();
        self.midpoint.start_errors.clone_from(&self.trial.errors);
        self.move_by_mean(h);
        (self.stage, self.midpoint.phase) = (Stage::Midpoint, Phase::Started);
    }

    /// Gives up the passes since [`start_midpoint`](Self::start_midpoint), and their forces.
    pub fn abandon_midpoint(&mut self) {
        if self.stage == Stage::Midpoint {
            let (rows, coordinates, actuators, contacts) = &self.midpoint.last_forces;
            self.now.row_forces.clone_from(rows);
            self.now.coordinates.clone_from(coordinates);
            self.now.actuators.clone_from(actuators);
            self.contacts.iter_mut().zip(contacts).for_each(|(to, from)| to.wrench = *from);
            self.stage = Stage::Start;
        }
    }

    /// Poses the problem whose solution is the next mean velocities, linearised about the trial.
    /// Its impulses are those of the whole step, so its masses are twice the bodies'.
    pub fn assemble_midpoint(&mut self, h: f64) -> Result<(), Error> {
        self.require_phase(Phase::Started, "assemble_midpoint")?;
        self.find_middle_poses();
        self.linearize(At::Between(h));
        self.add_midpoint_bodies(h)?;
        self.add_midpoint_rows(h)?;
        self.warm_start(h);
        self.midpoint.phase = Phase::Assembled;
        Ok(())
    }

    /// Solves that problem as precisely as conservation needs.
    pub fn solve_midpoint(&mut self, h: f64) -> Result<Status, Error> {
        self.require_phase(Phase::Assembled, "solve_midpoint")?;
        self.last_solve = self.solve_with(&self.midpoint_settings(h))?;
        Ok(self.solve_status())
    }

    /// Makes the solution the trial. Returns how much that changed the velocities, in multiples of
    /// what round-off and the solver's residual explain, or the gap in multiples of its tolerance if
    /// that is more. At 1 or less, the passes have settled.
    pub fn advance_midpoint(&mut self, h: f64) -> Result<f64, Error> {
        self.require_phase(Phase::Assembled, "advance_midpoint")?;
        let solved = self.system.solution.velocities.as_chunks::<6>().0;
        self.midpoint.change.clear();
        for (body, (inertial, solved)) in self.plan.inertials().zip(solved).enumerate() {
            let change = Twist::from(*solved) - self.trial.velocities[body];
            let turn = change.angular * (inertial.moments.max() / inertial.mass).sqrt();
            self.midpoint.change.extend(change.linear.iter().chain(&turn));
        }
        if !self.midpoint.change.iter().sum::<f64>().is_finite() {
            return Ok(f64::INFINITY);
        }
        self.take_velocities();
        self.record_forces(h);
        self.move_by_mean(h);
        let change = self.midpoint.change.iter().fold(0.0, |most, x| x.abs().max(most));
        let explained = self.last_solve.residual.value.min(LARGEST_RESIDUAL);
        let gap = self.open_gap() / self.gap_tolerance(h);
        let multiple = gap.max(change / self.settled_change(h).max(explained));
        self.midpoint.phase = Phase::Advanced;
        Ok(if self.overran_stop(h) { multiple.max(OVERRUN) } else { multiple })
    }

    /// Moves the trial to where the passes so far suggest that they will settle.
    pub fn extrapolate_midpoint(&mut self, h: f64) -> Result<(), Error> {
        self.require_phase(Phase::Advanced, "extrapolate_midpoint")?;
        let Midpoint { anderson, change, .. } = &mut self.midpoint;
        anderson.extrapolate(change, &mut self.system.solution.velocities);
        self.take_velocities();
        self.move_by_mean(h);
        self.midpoint.phase = Phase::Started;
        Ok(())
    }

    /// Accepts the trial, with the end velocities whose mean it was. Where a contact, a limit or dry
    /// friction took an impulse, it then solves for the velocities after the impact.
    pub fn commit_midpoint(&mut self, h: f64) -> Result<(), Error> {
        self.require_phase(Phase::Advanced, "commit_midpoint")?;
        if self.open_gap() > self.gap_tolerance(h) {
            self.flag(Status::IterationLimit);
        }
        self.record_outcome();
        let has_impacts = self.note_impacts(h);
        for contact in &mut self.contacts {
            contact.gap += h * contact.separation(&self.trial.velocities);
        }
        for body in 0..self.plan.moving() {
            let linear =
                self.trial.velocities[body].linear * 2.0 - self.now.velocities[body].linear;
            let angular = self.trial.poses[body].rotation() * self.end_spin(body);
            self.now.velocities[body] = Twist::new(linear, angular);
            self.now.torques[body] = Default::default();
        }
        self.reflect_rates(h);
        for (planned, state) in self.plan.actuators.iter().zip(&mut self.now.actuators) {
            let actuator = &self.model.parts().actuators.items[planned.index];
            (_, state.activation) = actuator.activate(state.control, state.activation, h);
        }
        self.accept_trial();
        self.now.time += h;
        self.stage = Stage::Start;
        if has_impacts {
            self.resolve_impacts(h)?;
        }
        self.add_part(h);
        Ok(())
    }

    fn require_phase(&self, phase: Phase, caller: &str) -> Result<(), Error> {
        let needed = match phase {
            _ if self.stage != Stage::Midpoint => "start_midpoint",
            _ if self.midpoint.phase >= phase => return Ok(()),
            Phase::Started | Phase::Assembled => "assemble_midpoint",
            Phase::Advanced => "advance_midpoint",
        };
        Err(Error::invalid("integrator", format!("called {caller} before {needed}")))
    }

    /// Runs `work` with the middle of the step, and the mean velocities, in place of the start.
    fn at_middle<T>(&mut self, h: f64, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut time = self.now.time + 0.5 * h;
        let mut exchange = |island: &mut Self| {
            swap(&mut island.now.time, &mut time);
            swap(&mut island.now.poses, &mut island.midpoint.poses);
            swap(&mut island.now.velocities, &mut island.trial.velocities);
        };
        exchange(self);
        let outcome = work(self);
        exchange(self);
        outcome
    }

    /// Moves the trial by its mean velocities, and measures the joints there.
    fn move_by_mean(&mut self, h: f64) {
        let (moving, trial) = (self.plan.moving(), &mut self.trial);
        let count = if self.plan.has_kinematic { self.plan.bodies.len() } else { moving };
        for body in 0..count {
            let Twist { linear, angular } = trial.velocities[body] * h;
            let turn =
                if body < moving { cayley(&angular) } else { quat_from_rotation_vector(&angular) };
            trial.poses[body] = self.now.poses[body].moved(&linear, &turn);
        }
        (trial.time, trial.has_all_values) = (self.now.time + h, true);
        self.measure_coordinates(|_| true);
        self.measure_joints();
    }

    fn find_middle_poses(&mut self) {
        let halfway = |(start, end): (&BodyPose, &BodyPose)| {
            let turn = end.orientation() * start.orientation().inverse();
            let half_turn = Quat::new_normalize(
                turn.into_inner() + Quat::identity().into_inner() * turn.w.signum(),
            );
            start.moved(&((end.center() - start.center()) * 0.5), &half_turn)
        };
        self.midpoint.poses.clear();
        self.midpoint.poses.extend(self.now.poses.iter().zip(&self.trial.poses).map(halfway));
    }

    /// Ω⁺ = 2 Ω̄ − Ω. The start and the trial agree on Ω̄, since they differ by a turn about it.
    fn end_spin(&self, body: usize) -> Vec3 {
        let spin = self.trial.velocities[body].angular * 2.0 - self.now.velocities[body].angular;
        self.now.poses[body].rotation().tr_mul(&spin)
    }

    /// Adds each body with M̃ = 2 M + h² K / 2, which stands in for the derivative of its balance of
    /// momentum, and with v* one Newton step from the trial.
    fn add_midpoint_bodies(&mut self, h: f64) -> Result<(), Error> {
        let has_loads = self.at_middle(h, |island| {
            island.sum_stiffness();
            island.sum_loads()
        });
        self.system.clear();
        for (body, inertial) in self.plan.inertials().enumerate() {
            let (start, velocity) = (self.now.poses[body].rotation(), &self.now.velocities[body]);
            let axes = inertial.axes();
            let momentum = |spin: Vec3| axes * inertial.moments.component_mul(&axes.tr_mul(&spin));
            let gained = self.trial.poses[body].rotation() * momentum(self.end_spin(body))
                - start * momentum(start.tr_mul(&velocity.angular));

            let axes = inertial.world_axes(&self.midpoint.poses[body]);
            let tensor = inertial.body_mass(&axes).inertia * 2.0
                + self.scratch.stiffness[body] * (0.5 * h * h);
            let mass =
                BodyMass::new(2.0 * inertial.mass, &tensor).map_err(|_| self.non_finite(body))?;
            let load = if has_loads { self.scratch.wrenches[body] * h } else { Wrench::ZERO };
            let linear =
                velocity.linear + inertial.gravity * (0.5 * h) + load.force * mass.inverse_mass;
            let angular =
                self.trial.velocities[body].angular + mass.inverse_inertia * (load.torque - gained);
            if !(linear.sum() + angular.sum()).is_finite() {
                return Err(self.non_finite(body));
            }
            self.system.problem.add_body(mass, Twist::new(linear, angular))?;
        }
        Ok(())
    }

    /// The change of velocity below which passes have settled. Poses are rounded, so that a short
    /// step cannot tell velocities apart as finely as a long one.
    fn settled_change(&self, h: f64) -> f64 {
        let (mut speed, mut reach) = (0.0_f64, 0.0_f64);
        for (body, inertial) in self.plan.inertials().enumerate() {
            let (velocity, radius) =
                (&self.trial.velocities[body], (inertial.moments.max() / inertial.mass).sqrt());
            speed = speed.max(velocity.linear.amax() + radius * velocity.angular.amax());
            reach = reach.max(self.now.poses[body].center().amax() + radius);
        }
        PRECISION * speed + 4.0 * f64::EPSILON * reach / h
    }

    fn midpoint_settings(&self, h: f64) -> Settings {
        let settled = self.settled_change(h).min(f64::MAX);
        let mut settings = Settings::with_tolerance(self.options.tolerance.unwrap_or(settled));
        if self.options.tolerance.is_none() && self.system.problem.has_inequalities() {
            settings.tolerance = settled.max(INEQUALITY_TOLERANCE);
        }
        settings.iterations = self.options.iterations;
        settings
    }
}
