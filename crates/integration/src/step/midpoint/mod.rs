//! The midpoint rule. Its unknowns are each body's mean velocity (v̄, ω̄):
//!
//! ```text
//! x⁺ = x + h v̄        R⁺ = cayley(h ω̄) R
//! v⁺ = 2 v̄ − v        Ω⁺ = 2 Ω̄ − Ω, in the body's axes
//! (m v, L)⁺ − (m v, L) = h f + J̄ᵀ p, with J̄ the two-pose Jacobian
//! ```
//!
//! The kinetic energy then changes by exactly (v̄, ω̄) · (h f + J̄ᵀ p).

mod anderson;
pub(crate) mod easing;
mod impacts;

use linkwork_assembly::BodyMass;
use linkwork_constraints::BodyPose;
use linkwork_math::{Quat, Twist, Vec3, Wrench, cayley, quat_from_rotation_vector};
use linkwork_solvers::{Settings, Solver, Status};

use self::anderson::Anderson;
use self::impacts::Impacts;
use super::data::{Data, Moment};
use super::jacobians::{At, Jacobians};
use super::loads::{GeometricStiffness, Loads};
use super::rows::assembler::Assembler;
use super::rows::coordinate::guard_overrun_stops;
use super::rows::joint::Aim;
use super::rows::view::{Rule, Travel};
use super::system::System;
use super::trial::Trial;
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

pub(crate) struct Midpoint {
    pub trial: Trial,
    pub system: System,
    jacobians: Jacobians,
    travel: Travel,
    loads: Loads,
    stiffness: GeometricStiffness,
    /// Halfway between the start and the trial.
    poses: Vec<BodyPose>,
    /// φ at the start.
    start_errors: Vec<f64>,
    /// The last step's forces. Each pass overwrites the island's with its own.
    last_forces: (Vec<f64>, Vec<CoordinateState>, Vec<ActuatorState>, Vec<Wrench>),
    /// The last pass's change of the velocities, with turning scaled by the radius of gyration.
    change: Vec<f64>,
    anderson: Anderson,
    impacts: Impacts,
}

impl Midpoint {
    pub fn new(solver: &dyn Solver) -> Self {
        let (trial, jacobians, travel, loads, stiffness, poses) = Default::default();
        let (start_errors, last_forces, change, anderson, impacts) = Default::default();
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
        }
    }

    /// Begins a step, with the present velocities as the first trial.
    pub fn start(&mut self, data: &Data, h: f64) {
        let (rows, coordinates, actuators, contacts) = &mut self.last_forces;
        rows.clone_from(&data.now.row_forces);
        coordinates.clone_from(&data.now.coordinates);
        actuators.clone_from(&data.now.actuators);
        contacts.clear();
        contacts.extend(data.contacts.iter().map(|contact| contact.wrench));
        self.anderson.restart();
        self.trial.reset(data);
        self.trial.measure_errors(data);
        self.start_errors.clone_from(&self.trial.errors);
        self.move_by_mean(data, h);
    }

    /// Takes back the forces of the passes since the start.
    pub fn abandon(&self, data: &mut Data) {
        let (rows, coordinates, actuators, contacts) = &self.last_forces;
        data.now.row_forces.clone_from(rows);
        data.now.coordinates.clone_from(coordinates);
        data.now.actuators.clone_from(actuators);
        data.contacts.iter_mut().zip(contacts).for_each(|(to, from)| to.wrench = *from);
    }

    /// Poses the problem whose solution is the next mean velocities, linearised about the trial.
    pub fn assemble(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        self.find_middle_poses(data);
        data.contacts.iter_mut().for_each(|contact| contact.join_arms(&self.poses));
        self.jacobians.evaluate(data, &self.trial, At::Between(h));
        self.add_bodies(data, h)?;
        let Self { trial, system, jacobians, travel, start_errors, .. } = self;
        let view = travel.about(data, Rule::midpoint(h), &trial.values);
        Assembler { view, aim: Aim::ClosedByMean(start_errors), trial, jacobians, system }
            .add_all()?;
        system.warm_start(data, h);
        Ok(())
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

    /// Accepts the trial, with the end velocities whose mean it was, and resolves any impacts.
    pub fn commit(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        if self.trial.open_gap(data) > data.gap_tolerance(h) {
            data.flag(Status::IterationLimit);
        }
        self.system.record_outcome(data);
        let has_impacts = self.impacts.note(data, &self.system, &self.trial, h);
        for body in 0..data.plan.moving() {
            let linear =
                self.trial.velocities[body].linear * 2.0 - data.now.velocities[body].linear;
            let angular = self.trial.poses[body].rotation() * end_spin(data, &self.trial, body);
            data.now.velocities[body] = Twist::new(linear, angular);
            data.now.torques[body] = Default::default();
        }
        self.travel.about(data, Rule::midpoint(h), &self.trial.values);
        for k in data.plan.joints_with_rows().flat_map(|joint| joint.coordinates.range()) {
            let rate = &mut data.now.coordinates[k].rate;
            *rate = 2.0 * self.travel.mean_rates()[k] - *rate;
        }
        data.pass_time(&self.trial.velocities, h);
        self.trial.accept(data);
        if has_impacts {
            self.system.release();
            self.trial.velocities.clone_from(&data.now.velocities);
            let settings = self.settings(data, h, true);
            self.impacts.resolve(data, &settings, h)?;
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
            let is_moving = body < plan.moving();
            let turn =
                if is_moving { cayley(&angular) } else { quat_from_rotation_vector(&angular) };
            trial.poses[body] = data.now.poses[body].moved(&linear, &turn);
        }
        trial.time = data.now.time + h;
        trial.measure_all(data);
    }

    fn find_middle_poses(&mut self, data: &Data) {
        let halfway = |(start, end): (&BodyPose, &BodyPose)| {
            let turn = end.orientation() * start.orientation().inverse();
            let half_turn = Quat::new_normalize(
                turn.into_inner() + Quat::identity().into_inner() * turn.w.signum(),
            );
            start.moved(&((end.center() - start.center()) * 0.5), &half_turn)
        };
        self.poses.clear();
        self.poses.extend(data.now.poses.iter().zip(&self.trial.poses).map(halfway));
    }

    /// Adds each body with M̃ = 2 M + h² K / 2, which stands in for the derivative of its balance of
    /// momentum, and with v* one Newton step from the trial.
    fn add_bodies(&mut self, data: &Data, h: f64) -> Result<(), Error> {
        let (now, trial) = (&data.now, &self.trial);
        let middle =
            Moment { start_poses: &self.poses, ..data.moment(&self.poses, now.time + 0.5 * h) };
        self.stiffness.sum(&data.plan, &middle, &now.row_forces);
        let loads = self.loads.sum(data, &middle, &trial.velocities);
        self.system.clear();
        for (body, inertial) in data.plan.inertials().enumerate() {
            let (start, velocity) = (now.poses[body].rotation(), &now.velocities[body]);
            let axes = inertial.axes();
            let momentum = |spin: Vec3| axes * inertial.moments.component_mul(&axes.tr_mul(&spin));
            let gained = trial.poses[body].rotation() * momentum(end_spin(data, trial, body))
                - start * momentum(start.tr_mul(&velocity.angular));

            let axes = inertial.world_axes(&self.poses[body]);
            let tensor = inertial.body_mass(&axes).inertia * 2.0
                + self.stiffness.of_bodies[body] * (0.5 * h * h);
            let mass =
                BodyMass::new(2.0 * inertial.mass, &tensor).map_err(|_| data.non_finite(body))?;
            let load = loads.get(body).map_or(Wrench::ZERO, |load| *load * h);
            let linear =
                velocity.linear + inertial.gravity * (0.5 * h) + load.force * mass.inverse_mass;
            let angular =
                trial.velocities[body].angular + mass.inverse_inertia * (load.torque - gained);
            if !(linear.sum() + angular.sum()).is_finite() {
                return Err(data.non_finite(body));
            }
            self.system.problem.add_body(mass, Twist::new(linear, angular))?;
        }
        Ok(())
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

/// Ω⁺ = 2 Ω̄ − Ω. The start and the trial agree on Ω̄, since they differ by a turn about it.
fn end_spin(data: &Data, trial: &Trial, body: usize) -> Vec3 {
    let spin = trial.velocities[body].angular * 2.0 - data.now.velocities[body].angular;
    data.now.poses[body].rotation().tr_mul(&spin)
}
