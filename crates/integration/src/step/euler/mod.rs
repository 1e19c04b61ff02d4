//! Symplectic Euler. Its unknowns are the velocities that the step ends with:
//!
//! ```text
//! M (v⁺ − v*) = Jᵀ p, with M and J of the start        x⁺ = x + h v⁺        R⁺ = exp(h ω⁺) R
//! ```
//!
//! ω⁺ has half of the [`gyroscopic`] term, and the commit adds the rest.
//! A pass solves, moves the trial, and corrects the problem by what is measured there.

mod bounce;
mod energy;
pub(crate) mod gyroscopic;
pub(crate) mod predict;
mod vibration;

use linkwork_assembly::{BodyMass, Form, Solution};
use linkwork_constraints::Unit;
use linkwork_math::Twist;
use linkwork_solvers::{Settings, Solver, Status};

use self::bounce::Bounce;
use self::energy::Balance;
use self::predict::{Inertia, Predictor};
use super::data::{Data, make_room};
use super::jacobians::{At, Jacobians};
use super::rows::assembler::Assembler;
use super::rows::coordinate::{STOPS, is_in_reach, trial_clearance};
use super::rows::joint::Aim;
use super::rows::view::{Rule, Travel};
use super::source::Source;
use super::system::System;
use super::trial::Trial;
use crate::Error;
use crate::state::Cause;

/// The residual to aim for by default, so that a resting contact creeps by nanometres a second.
const DEFAULT_TARGET: f64 = 1e-9;
const STILL_TARGET: f64 = 1e-11;
/// An overrun stop counts as this share of an equally open joint, since it cannot tear anything.
const STOP_WEIGHT: f64 = 0.01;

pub(crate) struct Euler {
    pub trial: Trial,
    pub system: System,
    jacobians: Jacobians,
    travel: Travel,
    predictor: Predictor,
    balance: Balance,
    bounce: Bounce,
    /// What `relinearize` carries over to its problem.
    masses: Vec<BodyMass>,
    response: Solution,
}

impl Euler {
    pub fn new(solver: &dyn Solver) -> Self {
        let (trial, jacobians, travel, predictor, balance, bounce, masses, response) =
            Default::default();
        let system = System::new(solver);
        Self { trial, system, jacobians, travel, predictor, balance, bounce, masses, response }
    }

    /// Sizes the memory for a new plan. Only some steps use it, and those must not allocate either.
    pub fn make_room(&mut self, data: &Data) {
        let plan = &data.plan;
        self.trial.is_near_stop.clear();
        self.trial.is_near_stop.resize(if plan.has_limits { plan.joints.len() } else { 0 }, false);
        let (bodies, rows) = (plan.moving(), plan.units.len() + plan.coordinates.len());
        if rows > 0 {
            make_room(&mut self.masses, bodies);
            make_room(&mut self.balance.free, 6 * bodies);
            make_room(&mut self.predictor.forces, plan.units.len());
            make_room(&mut self.response.velocities, 6 * bodies);
            make_room(&mut self.response.impulses, 2 * rows);
            self.system.explicit.reserve(plan.coordinates.len() + plan.actuators.len());
        }
    }

    /// Sets each coordinate's rate to J v, where no step has left one.
    pub fn measure_rates(&mut self, data: &mut Data) {
        self.jacobians.evaluate(data, &self.trial, At::Start);
        self.jacobians.record_rates(data);
    }

    /// Measures the joints at the start, so that the step closes a loose gap only in part.
    pub fn hold_loose_gaps(&mut self, data: &mut Data) {
        self.trial.reset(data);
        self.trial.measure_gap(data);
        data.hold_loose_gaps(&self.trial.gap, &self.trial.errors);
    }

    /// Starts a problem with M and v*, and guesses the trial's velocities.
    #[inline]
    pub fn predict(&mut self, data: &mut Data, h: f64, inertia: Inertia) -> Result<(), Error> {
        self.balance.free.clear();
        self.predictor.predict(data, h, inertia, &mut self.trial, &mut self.system)
    }

    /// Adds the rows, about the end to which the trial's velocities lead if the aim is to close the
    /// joints. It reads the island and changes nothing of it.
    pub fn assemble(&mut self, data: &Data, h: f64, aim: Aim) -> Result<(), Error> {
        let plan = &data.plan;
        self.jacobians.evaluate(data, &self.trial, At::Start);
        if plan.has_limits {
            for &joint in &plan.tracked {
                let is_near = |q: usize| STOPS.iter().any(|stop| is_in_reach(data, q, stop.0, h));
                self.trial.is_near_stop[joint] =
                    plan.joints[joint].coordinates.range().any(is_near);
            }
        }
        if aim != Aim::Closed {
            self.trial.reset(data);
        } else if !plan.joints.is_empty() {
            self.trial.move_by(data, h);
        }
        self.trial.measure_needed_values(data);
        self.trial.measure_errors(data);
        self.add_rows(data, h, aim)?;
        self.system.warm_start(data, h);
        Ok(())
    }

    fn add_rows(&mut self, data: &Data, h: f64, aim: Aim) -> Result<(), Error> {
        let Self { trial, system, jacobians, travel, .. } = self;
        self.predictor.loads.add_euler_rows(data, system, h)?;
        let view = travel.about_start(data, Rule::euler(h));
        Assembler { view, aim, trial, jacobians, system }.add_all()
    }

    pub fn solve(&mut self, data: &mut Data, h: f64) -> Result<Status, Error> {
        let mut settings = Settings::with_tolerance(data.tolerance());
        if data.options.tolerance.is_none() {
            if !data.plan.units.is_empty() {
                // A residual r opens a joint by h r.
                settings.tolerance = settings.tolerance.min(0.2 * data.options.gap_tolerance / h);
            }
            if self.system.problem.has_inequalities() {
                settings.target = target(data);
            }
            settings.target = settings.target.min(settings.tolerance);
        }
        settings.iterations = data.options.iterations;
        self.system.solve(data, &settings)
    }

    /// Moves the trial by the solution, and returns how far it is from closing joints and stops.
    pub fn advance(&mut self, data: &Data, h: f64) -> f64 {
        let (plan, trial) = (&data.plan, &mut self.trial);
        trial.take_velocities(&self.system.solution.velocities);
        trial.move_by(data, h);
        trial.measure_needed_values(data);
        trial.measure_gap(data);
        let mut gap = trial.open_gap(data);
        if plan.has_limits && self.system.problem.has_inequalities() {
            let near = plan.tracked.iter().filter(|&&joint| trial.is_near_stop[joint]);
            for q in near.flat_map(|&joint| plan.joints[joint].coordinates.range()) {
                for (side, _) in STOPS.into_iter().filter(|stop| is_in_reach(data, q, stop.0, h)) {
                    gap = gap.max(-STOP_WEIGHT * trial_clearance(data, trial, q, side, h));
                }
            }
        }
        gap
    }

    /// b ← J v − φ / h on joints and stops, with φ at the trial.
    pub fn correct(&mut self, data: &Data, h: f64) {
        self.trial.corrections += 1;
        // J v = b on the rows of a solved equality.
        if !self.system.last_solve.converged() || self.system.problem.has_inequalities() {
            self.take_up_slack(data, h);
        }
        let (gain, System { problem, locked_rows, .. }) = (1.0 / h, &mut self.system);
        for (own, rows) in locked_rows.iter() {
            let errors = self.trial.errors[own.clone()].iter().zip(&data.plan.units[own.clone()]);
            let (held, biases) =
                (data.held.get(own).unwrap_or_default(), &mut problem.bias_mut()[rows]);
            for (k, (bias, (error, unit))) in biases.iter_mut().zip(errors).enumerate() {
                let open = error - held.get(k).unwrap_or(&0.0);
                *bias -= if *unit == Unit::Velocity { 0.0 } else { gain * open };
            }
        }
    }

    /// Sets b ← J v on the joints of an unfinished solve, and corrects the stops.
    fn take_up_slack(&mut self, data: &Data, h: f64) {
        let System { problem, solution, sources, last_solve, .. } = &mut self.system;
        for (index, &source) in sources[..sources.len() - data.contacts.len()].iter().enumerate() {
            let group = &problem.groups()[index];
            let first = group.rows().start;
            match source {
                Source::Joint { first_row, locked, .. } if !last_solve.converged() => {
                    let slack = problem.row_velocities(group, solution);
                    let units = &data.plan.units[first_row as usize..][..locked as usize];
                    for k in (0..units.len()).filter(|&k| units[k] != Unit::Velocity) {
                        problem.bias_mut()[first + k] += slack[k];
                    }
                }
                Source::Coordinate(q, cause @ (Cause::LowerStop | Cause::UpperStop)) => {
                    let (side, _) = STOPS[usize::from(cause == Cause::UpperStop)];
                    let clearance = trial_clearance(data, &self.trial, q as usize, side, h);
                    let slack = problem.row_velocities(group, solution)[0];
                    problem.bias_mut()[first] += slack - side.inward() * clearance / h;
                }
                _ => {}
            }
        }
    }

    /// Assembles again with the Jacobians of the trial, and keeps the solution.
    pub fn relinearize(&mut self, data: &Data, h: f64) -> Result<(), Error> {
        self.trial.corrections += 1;
        self.trial.complete_values(data);
        self.jacobians.evaluate(data, &self.trial, At::Trial(h));
        self.keep_free_velocities();
        let Form::Bodies(bodies) = self.system.problem.form() else { return Ok(()) };
        self.masses.clear();
        self.masses.extend(bodies.masses());
        self.system.clear();
        for mass in &self.masses {
            self.system.problem.add_body(*mass, Twist::ZERO)?;
        }
        self.add_rows(data, h, Aim::Closed)?;
        if self.system.problem.row_count() != self.system.solution.impulses.len() {
            let cause = "called relinearize after a stop came into reach; start again from predict";
            return Err(Error::invalid("integrator", cause));
        }

        // v* = v − M⁻¹ Jᵀ p keeps the velocities in agreement with the impulses.
        let System { problem, solution, .. } = &mut self.system;
        problem.free_velocities_mut().fill(0.0);
        self.response.impulses.clone_from(&solution.impulses);
        problem.update_velocities(&mut self.response);
        let solved = solution.velocities.iter().zip(&self.response.velocities);
        problem
            .free_velocities_mut()
            .iter_mut()
            .zip(solved)
            .for_each(|(free, (v, dv))| *free = v - dv);
        Ok(())
    }

    /// If the load was underrated, the solution's forces replace the last step's.
    pub fn underrated_load(&mut self, data: &mut Data, h: f64) -> bool {
        let is_underrated = self.predictor.underrated_load(data, &self.system, h);
        if is_underrated {
            self.system.record_forces(data, h);
        }
        is_underrated
    }

    /// Accepts the trial poses and the solution's velocities and forces.
    pub fn commit(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        self.trial.complete_values(data);
        let solved = self.system.solution.velocities.as_chunks::<6>().0;
        for (body, velocity) in solved.iter().enumerate() {
            let (velocity, pose) = (Twist::from(*velocity), &self.trial.poses[body]);
            let sum = velocity.linear.sum() + velocity.angular.sum() + pose.center().sum();
            if !(sum + pose.orientation().w).is_finite() {
                return Err(data.non_finite(body));
            }
            data.now.velocities[body] = velocity;
        }
        self.jacobians.record_rates(data);
        let Data { plan, now, .. } = data;
        for (body, inertial) in plan.inertials().enumerate() {
            let spin = inertial.in_principal_axes(&now.poses[body], &now.velocities[body].angular);
            let momentum = inertial.moments.component_mul(&spin) - self.predictor.drifts[body];
            now.torques[body].record((momentum - self.predictor.momenta[body]) * (1.0 / h));
            if !gyroscopic::is_isotropic(inertial) {
                let drift = gyroscopic::half_impulse_about(inertial, &momentum, &spin, h);
                let spin = (momentum + drift * 2.0).component_mul(&inertial.inverse_moments);
                now.velocities[body].angular = inertial.world_axes(&self.trial.poses[body]) * spin;
            }
        }
        self.system.record_forces(data, h);
        self.system.record_outcome(data);
        data.pass_time(&self.trial.velocities, h);
        data.count_substep(h);
        self.trial.accept(data);
        data.hold_loose_gaps(&self.trial.gap, &self.trial.errors);
        Ok(())
    }
}

/// The residual to aim for. The forces that stopped a creeping island would set it creeping back,
/// so one that stands still must meet a lower target; then its warm start lasts for many steps.
pub(crate) fn target(data: &Data) -> f64 {
    let speed = |v: &Twist| v.linear.amax().max(v.angular.amax());
    let mut targets = data.now.velocities[..data.plan.moving()].iter().map(|v| 10.0 * speed(v));
    let highest = targets
        .try_fold(STILL_TARGET, |most, next| (next < DEFAULT_TARGET).then_some(most.max(next)));
    highest.unwrap_or(DEFAULT_TARGET)
}
