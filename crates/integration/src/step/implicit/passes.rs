//! The passes that the implicit schemes share. Each solves a problem linearised about the trial's
//! mean velocities, and makes its solution the next trial.

use linkwork_constraints::BodyPose;
use linkwork_math::{Twist, Vec3, Wrench, cayley, quat_from_rotation_vector};
use linkwork_solvers::{Settings, Solver, Status};

use super::anderson::Anderson;
use super::end_velocities::EndVelocities;
use super::impacts::{Impacts, is_pushing};
use crate::Error;
use crate::state::{ActuatorState, CoordinateState};
use crate::step::data::{Data, make_room};
use crate::step::jacobians::Jacobians;
use crate::step::loads::{GeometricStiffness, Loads};
use crate::step::rows::coordinate::guard_overrun_stops;
use crate::step::rows::view::Travel;
use crate::step::soft_gauge::SoftGauge;
use crate::step::system::System;
use crate::step::trial::Trial;

/// Passes have settled when no body's velocity changes by more than this share of the fastest's.
const PRECISION: f64 = 1e-11;
/// The residual that is asked of a problem with inequalities, m/s or rad/s.
const INEQUALITY_TOLERANCE: f64 = 1e-9;
/// The most change of velocity that an unfinished solve can excuse, m/s.
const LARGEST_RESIDUAL: f64 = 1e-5;
/// What a pass that found a new stop counts as, in multiples of a settled one.
const OVERRUN: f64 = 1e9;

/// How a mean angular velocity turns a body.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Turning {
    /// The midpoint rule's, with which a step keeps energy exactly.
    #[default]
    Cayley,
    Exponential,
}

/// A contact's load and arms.
type ContactStart = (Wrench, [Vec3; 2]);

pub(crate) struct Passes {
    pub trial: Trial,
    pub system: System,
    pub travel: Travel,
    pub(super) jacobians: Jacobians,
    pub(super) loads: Loads,
    pub(super) soft_gauge: SoftGauge,
    pub(super) stiffness: GeometricStiffness,
    /// Halfway between the start and the trial.
    pub(super) poses: Vec<BodyPose>,
    /// φ at the start.
    pub(super) start_errors: Vec<f64>,
    start_velocities: Vec<f64>,
    turning: Turning,
    /// The last step's forces. Each pass overwrites the island's with its own.
    last_forces: (Vec<f64>, Vec<CoordinateState>, Vec<ActuatorState>, Vec<ContactStart>),
    /// The last pass's change of the velocities, with turning scaled by the radius of gyration.
    change: Vec<f64>,
    anderson: Anderson,
    impacts: Impacts,
    end_velocities: EndVelocities,
}

impl Passes {
    pub fn new(solver: &dyn Solver) -> Self {
        let (trial, jacobians, travel, loads, stiffness, poses) = Default::default();
        let (start_errors, last_forces, change, anderson, impacts, turning, end_velocities) =
            Default::default();
        let system = System::new(solver);
        Self {
            trial,
            system,
            jacobians,
            travel,
            loads,
            stiffness,
            poses,
            start_errors,
            last_forces,
            change,
            anderson,
            impacts,
            turning,
            soft_gauge: SoftGauge::default(),
            start_velocities: Vec::new(),
            end_velocities,
        }
    }

    /// Begins a step, with the present velocities as the first trial.
    pub fn start(&mut self, data: &Data, h: f64, turning: Turning) {
        self.turning = turning;
        self.travel.forget_rates();
        let (rows, coordinates, actuators, contacts) = &mut self.last_forces;
        rows.clone_from(&data.now.row_forces);
        coordinates.clone_from(&data.now.coordinates);
        actuators.clone_from(&data.now.actuators);
        contacts.clear();
        contacts.extend(data.contacts.iter().map(|contact| (contact.wrench, contact.arms)));
        self.anderson.restart();
        make_room(&mut self.start_velocities, data.velocity_count());
        self.trial.reset(data);
        self.trial.measure_errors(data);
        self.start_errors.clone_from(&self.trial.errors);
        self.move_by_mean(data, h);
    }

    /// Takes back what the passes since the start did to forces and to contacts' arms.
    pub fn abandon(&self, data: &mut Data) {
        let (rows, coordinates, actuators, contacts) = &self.last_forces;
        data.now.row_forces.clone_from(rows);
        data.now.coordinates.clone_from(coordinates);
        data.now.actuators.clone_from(actuators);
        data.contacts.iter_mut().zip(contacts).for_each(|(to, from)| (to.wrench, to.arms) = *from);
    }

    pub fn solve(&mut self, data: &mut Data, h: f64) -> Result<Status, Error> {
        let settings = self.settings(data, h, self.system.problem.has_inequalities());
        self.system.solve(data, &settings)
    }

    /// Makes the solution the trial. Returns the change, in multiples of a settled pass's.
    pub fn advance(&mut self, data: &mut Data, h: f64) -> f64 {
        let solved = self.system.solution.velocities.as_chunks::<6>().0;
        self.change.clear();
        for (body, (inertial, solved)) in data.plan.inertials().zip(solved).enumerate() {
            let change = Twist::from(*solved) - self.trial.velocities[body];
            let turn = change.angular * (inertial.moments.max() / inertial.mass).sqrt();
            self.change.extend(change.linear.iter().chain(&turn));
        }
        if !self.change.iter().sum::<f64>().is_finite() {
            return f64::INFINITY;
        }
        self.trial.take_velocities(&self.system.solution.velocities);
        self.system.record_forces(data, h);
        self.move_by_mean(data, h);
        let change = self.change.iter().fold(0.0, |most, x| x.abs().max(most));
        let explained = self.system.last_solve.residual.value.min(LARGEST_RESIDUAL);
        let gap = self.trial.open_gap(data) / data.gap_tolerance(h);
        let multiple = gap.max(change / self.settled_change(data, h).max(explained));
        if guard_overrun_stops(data, &mut self.trial, h) { multiple.max(OVERRUN) } else { multiple }
    }

    /// Moves the trial to where the passes so far suggest that they will settle.
    pub fn extrapolate(&mut self, data: &Data, h: f64) {
        self.anderson.extrapolate(&self.change, &mut self.system.solution.velocities);
        self.trial.take_velocities(&self.system.solution.velocities);
        self.move_by_mean(data, h);
    }

    /// Whether a contact, a limit or dry friction takes an impulse in the solution.
    pub fn is_nonsmooth(&self) -> bool {
        is_pushing(&self.system)
    }

    /// The share of the kinetic energy that would violate the joints, if the trial were accepted with
    /// the end velocities that `arrive` gives the island. The island is left as it was.
    pub fn violating_share(
        &mut self,
        data: &mut Data,
        h: f64,
        arrive: impl FnOnce(&mut Self, &mut Data),
    ) -> Result<f64, Error> {
        let settings = self.settings(data, h, false);
        data.velocities(&mut self.start_velocities);
        arrive(self, data);
        std::mem::swap(&mut data.now.poses, &mut self.trial.poses);
        let share = self.end_velocities.violating_share(data, &settings);
        std::mem::swap(&mut data.now.poses, &mut self.trial.poses);
        data.set_velocities(&self.start_velocities);
        share
    }

    /// Accepts the trial, with the end velocities that `arrive` gives the island. Those are then made
    /// to obey the joints and the laws of any impacts.
    pub fn commit(
        &mut self,
        data: &mut Data,
        h: f64,
        arrive: impl FnOnce(&mut Self, &mut Data),
    ) -> Result<(), Error> {
        if self.trial.open_gap(data) > data.gap_tolerance(h) {
            data.flag(Status::IterationLimit);
        }
        self.system.record_outcome(data);
        let is_nonsmooth = self.is_nonsmooth();
        self.impacts.note(data, &self.system, &self.trial, h);
        if is_nonsmooth && self.turning != Turning::Cayley {
            data.velocities(&mut self.start_velocities);
            arrive(self, data);
            self.impacts.note_damping(data, &self.system, &self.start_velocities);
        } else {
            arrive(self, data);
        }
        data.now.torques.fill(Default::default());
        data.pass_time(&self.trial.velocities, h);
        self.trial.accept(data);
        self.system.release();
        self.trial.velocities.clone_from(&data.now.velocities);
        let settings = self.settings(data, h, is_nonsmooth);
        if is_nonsmooth {
            self.impacts.resolve(data, &settings, h)?;
        } else {
            self.end_velocities.project(data, &settings, h, self.turning == Turning::Cayley)?;
        }
        data.count_substep(h);
        Ok(())
    }

    /// Moves the trial by its mean velocities, and measures the joints there.
    fn move_by_mean(&mut self, data: &Data, h: f64) {
        let (plan, trial) = (&data.plan, &mut self.trial);
        let count = if plan.has_kinematic { plan.bodies.len() } else { plan.moving() };
        for body in 0..count {
            let Twist { linear, angular } = trial.velocities[body] * h;
            let is_cayley = body < plan.moving() && self.turning == Turning::Cayley;
            let turn =
                if is_cayley { cayley(&angular) } else { quat_from_rotation_vector(&angular) };
            trial.poses[body] = data.now.poses[body].moved(&linear, &turn);
        }
        trial.time = data.now.time + h;
        trial.measure_all(data);
    }

    /// The change of velocity below which passes have settled. Poses are rounded, so that a short
    /// step cannot tell velocities apart as finely as a long one.
    fn settled_change(&self, data: &Data, h: f64) -> f64 {
        let (mut speed, mut reach) = (0.0_f64, 0.0_f64);
        for (body, inertial) in data.plan.inertials().enumerate() {
            let (velocity, radius) =
                (&self.trial.velocities[body], (inertial.moments.max() / inertial.mass).sqrt());
            speed = speed.max(velocity.linear.amax() + radius * velocity.angular.amax());
            reach = reach.max(data.now.poses[body].center().amax() + radius);
        }
        PRECISION * speed + 4.0 * f64::EPSILON * reach / h
    }

    /// As precise as conservation needs.
    fn settings(&self, data: &Data, h: f64, has_inequalities: bool) -> Settings {
        let settled = self.settled_change(data, h).min(f64::MAX);
        let mut settings = Settings::with_tolerance(data.options.tolerance.unwrap_or(settled));
        if data.options.tolerance.is_none() && has_inequalities {
            settings.tolerance = settled.max(INEQUALITY_TOLERANCE);
        }
        settings.iterations = data.options.iterations;
        settings
    }
}
