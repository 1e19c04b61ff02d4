//! Symplectic Euler. Its unknowns are the velocities that the step ends with:
//!
//! ```text
//! M (v⁺ − v*) = Jᵀ p, with M and J of the start        x⁺ = x + h v⁺        R⁺ = exp(h ω⁺) R
//! ```
//!
//! ω⁺ has half of the [`gyroscopic`] term, and the commit adds the rest.
//! A pass solves, moves the trial, and corrects the problem by what is measured there.

mod attempt;
mod bounce;
mod chords;
mod energy;
pub(crate) mod gyroscopic;
pub(crate) mod predict;
mod vibration;

use linkwork_assembly::{BodyMass, Form, Solution};
use linkwork_constraints::Unit;
use linkwork_math::Twist;
use linkwork_solvers::{Solver, Status};

use self::attempt::Attempt;
use self::bounce::Bounce;
use self::energy::EnergyGuard;
use self::predict::Inertia;
use super::data::{Data, make_room};
use super::jacobians::At;
use super::rows::assembler::Assembler;
use super::rows::coordinate::{STOPS, stops_in_reach, trial_clearance};
use super::rows::joint::Aim;
use super::rows::view::{Rule, Travel};
use super::soft_gauge::{SoftGauge, Velocities};
use super::soft_law::SoftLock;
use super::source::Source;
use super::system::System;
use crate::Error;
use crate::span::Runs;
use crate::state::Cause;

/// An overrun stop or a soft row counts as this share of an equally open joint, since it cannot tear.
const STOP_WEIGHT: f64 = 0.01;

pub(crate) struct Euler {
    pub attempt: Attempt,
    travel: Travel,
    soft_gauge: SoftGauge,
    guard: EnergyGuard,
    bounce: Bounce,
    /// What `relinearize` carries over to its problem.
    masses: Vec<BodyMass>,
    response: Solution,
    /// Whether the joints' rows are no longer those of the start.
    is_relinearized: bool,
}

impl Euler {
    pub fn new(solver: &dyn Solver) -> Self {
        Self {
            attempt: Attempt::new(solver),
            travel: Travel::default(),
            soft_gauge: SoftGauge::default(),
            guard: EnergyGuard::default(),
            bounce: Bounce::default(),
            masses: Vec::new(),
            response: Solution::default(),
            is_relinearized: false,
        }
    }

    /// Sizes the memory for a new plan. Only some steps use it, and those must not allocate either.
    pub fn make_room(&mut self, data: &Data) {
        let plan = &data.plan;
        self.attempt.trial.is_near_stop.clear();
        self.attempt
            .trial
            .is_near_stop
            .resize(if plan.has_limits { plan.joints.len() } else { 0 }, false);
        let (bodies, rows) = (plan.moving(), plan.units.len() + plan.coordinates.len());
        if rows > 0 {
            make_room(&mut self.masses, bodies);
            make_room(&mut self.attempt.first_free, 6 * bodies);
            self.attempt.predictor.make_room(data);
            make_room(&mut self.response.velocities, 6 * bodies);
            make_room(&mut self.response.impulses, 2 * rows);
            self.attempt.system.explicit.reserve(plan.coordinates.len() + plan.actuators.len());
        }
    }

    /// Sets each coordinate's rate to J v, where no step has left one.
    pub fn measure_rates(&mut self, data: &mut Data) {
        self.attempt.jacobians.evaluate(data, &self.attempt.trial, At::Start);
        self.attempt.jacobians.record_rates(data);
    }

    /// Measures the joints at the start, so that the step closes a loose gap only in part.
    pub fn hold_loose_gaps(&mut self, data: &mut Data) {
        self.attempt.trial.reset(data);
        self.attempt.trial.measure_gap(data);
        data.hold_loose_gaps(&self.attempt.trial.gap, &self.attempt.trial.errors);
    }

    /// Starts a problem with M and v*, and guesses the trial's velocities.
    #[inline]
    pub fn predict(&mut self, data: &mut Data, h: f64, inertia: Inertia) -> Result<(), Error> {
        self.soft_gauge.measure(data, Rule::euler(h).into(), Velocities::Mean);
        let Attempt { trial, system, predictor, first_free, .. } = &mut self.attempt;
        first_free.clear();
        self.guard.is_gross = false;
        predictor.predict(data, h, inertia, trial, system)
    }

    /// Adds the rows, about the end to which the trial's velocities lead if the aim is to close the
    /// joints. It reads the island and changes nothing of it.
    pub fn assemble(&mut self, data: &Data, h: f64, aim: Aim) -> Result<(), Error> {
        let plan = &data.plan;
        self.attempt.jacobians.evaluate(data, &self.attempt.trial, At::Start);
        if plan.has_limits {
            for &joint in &plan.tracked {
                let is_near = |q: usize| stops_in_reach(data, q, h).next().is_some();
                self.attempt.trial.is_near_stop[joint] =
                    plan.joints[joint].coordinates.range().any(is_near);
            }
        }
        if aim != Aim::Closed {
            self.attempt.trial.reset(data);
        } else if !plan.joints.is_empty() {
            self.attempt.trial.move_by(data, h);
        }
        self.attempt.trial.measure_needed_values(data);
        self.attempt.trial.measure_errors(data);
        self.add_rows(data, h, aim)?;
        self.is_relinearized = false;
        self.attempt.system.warm_start(data, h);
        Ok(())
    }

    fn add_rows(&mut self, data: &Data, h: f64, aim: Aim) -> Result<(), Error> {
        let Attempt { trial, system, jacobians, predictor, .. } = &mut self.attempt;
        predictor.loads.add_euler_rows(data, system, h)?;
        let view = self.travel.about_start(data, Rule::euler(h));
        Assembler { view, aim, trial, jacobians, system }.add_all()
    }

    /// Readies the contacts within a mechanism, after [`assemble`](Self::assemble).
    #[inline]
    pub fn straighten_contacts(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        let Attempt { trial, system, chords, .. } = &mut self.attempt;
        chords.begin(data, &trial.velocities, h)?;
        chords.follow(data, system)
    }

    pub fn solve(&mut self, data: &mut Data, h: f64) -> Result<Status, Error> {
        self.attempt.solve(data, h)
    }

    /// Moves the trial by the solution, and returns how far it is from closing joints and stops.
    pub fn advance(&mut self, data: &Data, h: f64) -> f64 {
        let (plan, trial) = (&data.plan, &mut self.attempt.trial);
        trial.take_velocities(&self.attempt.system.solution.velocities);
        trial.move_by(data, h);
        trial.measure_needed_values(data);
        trial.measure_gap(data);
        let mut gap = trial.open_gap(data);
        if plan.has_limits && self.attempt.system.problem.has_inequalities() {
            let near = plan.tracked.iter().filter(|&&joint| trial.is_near_stop[joint]);
            let near = near.flat_map(|&joint| plan.joints[joint].coordinates.range());
            for q in near.filter(|&q| !plan.coordinates[q].has_soft_limits) {
                for side in stops_in_reach(data, q, h) {
                    gap = gap.max(-STOP_WEIGHT * trial_clearance(data, trial, q, side, h));
                }
            }
        }
        for (row, place) in soft_rows(data, &self.attempt.system.locked_rows) {
            let (SoftLock { end, law, .. }, impulse) =
                (&data.soft_locks[row], self.attempt.system.solution.impulses[place]);
            let miss = trial.errors[row] - end + h * law.compliance * impulse;
            gap = gap.max(STOP_WEIGHT * miss.abs());
        }
        gap
    }

    /// b ← J v − φ / h on joints and stops, with φ at the trial.
    pub fn correct(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        self.attempt.trial.corrections += 1;
        // J v = b on the rows of a solved equality.
        if !self.attempt.system.last_solve.converged()
            || self.attempt.system.problem.has_inequalities()
        {
            self.take_up_slack(data, h);
        }
        let (gain, System { problem, solution, locked_rows, .. }) =
            (1.0 / h, &mut self.attempt.system);
        for (own, rows) in locked_rows.iter() {
            let errors =
                self.attempt.trial.errors[own.clone()].iter().zip(&data.plan.units[own.clone()]);
            let (held, biases) =
                (data.held.get(own).unwrap_or_default(), &mut problem.bias_mut()[rows]);
            for (k, (bias, (error, unit))) in biases.iter_mut().zip(errors).enumerate() {
                let open = error - held.get(k).unwrap_or(&0.0);
                *bias -= if *unit == Unit::Velocity { 0.0 } else { gain * open };
            }
        }
        // A soft row's J v is b − C p, and its φ aims for another end than zero.
        for (row, place) in soft_rows(data, locked_rows) {
            let (SoftLock { end, law, .. }, held) =
                (&data.soft_locks[row], data.held.get(row).unwrap_or(&0.0));
            problem.bias_mut()[place] +=
                gain * (end - held) - law.compliance * solution.impulses[place];
        }
        let Attempt { system, chords, .. } = &mut self.attempt;
        if self.is_relinearized { Ok(()) } else { chords.follow(data, system) }
    }

    /// Sets b ← J v on the joints of an unfinished solve, and corrects the stops.
    fn take_up_slack(&mut self, data: &Data, h: f64) {
        let System { problem, solution, sources, last_solve, .. } = &mut self.attempt.system;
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
                Source::Coordinate(q, cause @ (Cause::LowerStop | Cause::UpperStop))
                    if !data.is_soft(source) =>
                {
                    let (side, _) = STOPS[usize::from(cause == Cause::UpperStop)];
                    let clearance = trial_clearance(data, &self.attempt.trial, q as usize, side, h);
                    let slack = problem.row_velocities(group, solution)[0];
                    problem.bias_mut()[first] += slack - side.inward() * clearance / h;
                }
                _ => {}
            }
        }
    }

    /// Assembles again with the Jacobians of the trial, and keeps the solution.
    pub fn relinearize(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        // Contacts keep the rows of the start. Against turned joints, one that they lock would brake them.
        let Attempt { trial, chords, .. } = &mut self.attempt;
        if !self.is_relinearized && chords.is_locked(data, &trial.velocities, h)? {
            return self.correct(data, h);
        }
        self.attempt.trial.corrections += 1;
        self.attempt.trial.complete_values(data);
        self.attempt.jacobians.evaluate(data, &self.attempt.trial, At::Trial(h));
        self.attempt.keep_free_velocities();
        let Form::Bodies(bodies) = self.attempt.system.problem.form() else { return Ok(()) };
        self.masses.clear();
        self.masses.extend(bodies.masses());
        self.attempt.system.clear();
        for mass in &self.masses {
            self.attempt.system.problem.add_body(*mass, Twist::ZERO)?;
        }
        self.add_rows(data, h, Aim::Closed)?;
        if self.attempt.system.problem.row_count() != self.attempt.system.solution.impulses.len() {
            let cause = "called relinearize after a stop came into reach; start again from predict";
            return Err(Error::invalid("integrator", cause));
        }

        self.is_relinearized = true;
        self.attempt.chords.restore(data, &mut self.attempt.system);

        // v* = v − M⁻¹ Jᵀ p keeps the velocities in agreement with the impulses.
        let System { problem, solution, .. } = &mut self.attempt.system;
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
        let is_underrated = self.attempt.predictor.underrated_load(data, &self.attempt.system, h);
        if is_underrated {
            self.attempt.system.record_forces(data, h);
        }
        is_underrated
    }

    /// Whether the joints alone would double the kinetic energy.
    pub fn joints_add_energy(&self, data: &Data) -> bool {
        energy::joints_add_energy(&self.attempt, data)
    }

    /// Whether the trial has energy that nothing put in.
    pub fn gains_energy(&mut self, data: &Data, h: f64) -> bool {
        self.attempt.trial.complete_values(data);
        self.guard.gains_energy(&mut self.attempt, data, h)
    }

    /// Solves again for the velocities, with whatever was struck asking for its rebound.
    pub fn bounce(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        if !data.has_restitution() {
            return Ok(());
        }
        self.bounce.apply(&mut self.attempt, &mut self.guard, data, h)
    }

    /// Accepts the trial poses and the solution's velocities and forces.
    pub fn commit(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        self.attempt.trial.complete_values(data);
        let solved = self.attempt.system.solution.velocities.as_chunks::<6>().0;
        for (body, velocity) in solved.iter().enumerate() {
            let (velocity, pose) = (Twist::from(*velocity), &self.attempt.trial.poses[body]);
            let sum = velocity.linear.sum() + velocity.angular.sum() + pose.center().sum();
            if !(sum + pose.orientation().w).is_finite() {
                return Err(data.non_finite(body));
            }
            data.now.velocities[body] = velocity;
        }
        self.attempt.jacobians.record_rates(data);
        let Data { plan, now, .. } = data;
        for (body, inertial) in plan.inertials().enumerate() {
            let spin = inertial.in_principal_axes(&now.poses[body], &now.velocities[body].angular);
            let momentum =
                inertial.moments.component_mul(&spin) - self.attempt.predictor.drifts[body];
            now.torques[body].record((momentum - self.attempt.predictor.momenta[body]) * (1.0 / h));
            if !gyroscopic::is_isotropic(inertial) {
                let drift = gyroscopic::half_impulse_about(inertial, &momentum, &spin, h);
                let spin = (momentum + drift * 2.0).component_mul(&inertial.inverse_moments);
                now.velocities[body].angular =
                    inertial.world_axes(&self.attempt.trial.poses[body]) * spin;
            }
        }
        self.attempt.system.record_forces(data, h);
        self.attempt.system.record_outcome(data);
        if self.guard.is_gross {
            data.flag(Status::IterationLimit);
        }
        data.pass_time(&self.attempt.trial.velocities, h);
        self.attempt.chords.finish(data, h);
        data.count_substep(h);
        self.attempt.trial.accept(data);
        if h != data.options.timestep {
            // With the arms of the start, two bodies that turn as one would slip in the next substep.
            data.contacts.iter_mut().for_each(|contact| contact.join_arms(&data.now.poses));
        }
        data.hold_loose_gaps(&self.attempt.trial.gap, &self.attempt.trial.errors);
        Ok(())
    }
}

/// Each soft locked row's place in the island, and in the problem.
#[inline]
fn soft_rows<'a>(
    data: &'a Data,
    locked_rows: &'a Runs,
) -> impl Iterator<Item = (usize, usize)> + 'a {
    let runs = locked_rows.iter().take_while(|_| !data.plan.locks.is_empty());
    runs.flat_map(|(own, rows)| own.zip(rows)).filter(|&(row, _)| !data.plan.is_hard(row))
}
