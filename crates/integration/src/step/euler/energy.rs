//! The energy of a solution, against what the forces that may do work have put in.
//!
//! An impulse p changes the kinetic energy by p · (v + v⁺) / 2. Over joints, stops and hard contacts
//! that sum is negative in an impact and of third order in smooth motion. A step in which it is
//! plainly positive is too long for its rows, which are those of the start.

use linkwork_assembly::{Form, Problem, Solution};
use linkwork_constraints::Unit;
use linkwork_math::{Twist, Vec3};

use super::Euler;
use crate::step::data::Data;
use crate::step::source::Source;

/// The share of an island's energy that one step may add.
const MOST_GAINED: f64 = 3e-3;

/// ½ vᵀ M v with the problem's masses.
fn kinetic_energy(problem: &Problem, velocities: &[f64]) -> f64 {
    let Form::Bodies(bodies) = problem.form() else { return 0.0 };
    let twice = bodies.masses().iter().zip(velocities.as_chunks::<6>().0).map(|(body, v)| {
        let Twist { linear, angular } = Twist::from(*v);
        body.mass * linear.norm_squared() + angular.dot(&(body.inertia * angular))
    });
    0.5 * twice.sum::<f64>()
}

#[derive(Default)]
pub(super) struct Balance {
    /// v* as it was assembled, once the problem has another; empty before that.
    pub free: Vec<f64>,
    /// (v + v⁺) / 2, with no impulses.
    pub mean: Solution,
    /// How far one joint's coordinates move.
    pub moves: Vec<f64>,
}

impl Euler {
    /// Keeps v* before it is changed.
    pub(super) fn keep_free_velocities(&mut self) {
        if self.balance.free.is_empty() {
            self.balance.free.extend(self.system.problem.free_velocities());
        }
    }

    fn free_velocities(&self) -> &[f64] {
        let kept = &self.balance.free[..];
        if kept.is_empty() { self.system.problem.free_velocities() } else { kept }
    }

    /// Whether the solution has more than twice the energy of v*, together with the work that rows
    /// other than joints and stops may have done. Joints to a kinematic body may do work, and an
    /// iterative solver must spend some to close the gaps that it leaves, so those never count.
    pub fn joints_add_energy(&self, data: &Data) -> bool {
        if data.plan.has_kinematic || !data.solver.is_direct() {
            return false;
        }
        let (problem, solution) = (&self.system.problem, &self.system.solution);
        let mut allowed = kinetic_energy(problem, self.free_velocities());
        for (group, source) in problem.groups().iter().zip(&self.system.sources) {
            let work = |row: usize| (solution.impulses[row] * problem.bias()[row]).abs();
            allowed += group.rows().skip(workless_rows(*source)).map(work).sum::<f64>();
        }
        let energy = kinetic_energy(problem, &solution.velocities);
        energy.is_nan() || energy > 2.0 * allowed
    }

    /// Whether the trial has energy that nothing put in. Its values must be complete.
    pub fn gains_energy(&mut self, data: &Data, h: f64) -> bool {
        let is_exposed = match data.plan.joints.is_empty() {
            // A projection cannot add energy, but for an impact that changes the gyroscopic term.
            true => !data.contacts.is_empty() && self.predictor.wobbles(),
            false => self.predictor.is_judged(data) || self.system.problem.has_inequalities(),
        };
        if !is_exposed || !data.held.is_empty() || !self.system.last_solve.converged() {
            return false;
        }
        let (spring_error, spring_energy) = self.spring_error(data, h);
        // The springs' errors do not cancel, so the parts of a step share one allowance.
        let gain = self.gain(data) + spring_error * (data.options.timestep / h);
        let (problem, impulses) = (&self.system.problem, &self.system.solution.impulses);
        // Closing a gap of the size of the tolerance takes work too.
        let doubt = (data.tolerance() + data.gap_tolerance(h) / h)
            * impulses.iter().map(|impulse| impulse.abs()).sum::<f64>();
        gain > doubt
            && gain > doubt + MOST_GAINED * (self.energy_at_stake(data, problem) + spring_energy)
            && !self.has_driving_joints(data)
    }

    /// The larger of the kinetic energies of v* and of the solution, with that of armature.
    fn energy_at_stake(&self, data: &Data, problem: &Problem) -> f64 {
        let rotors = data.plan.coordinates.iter().zip(&data.now.coordinates);
        let rotors = rotors.map(|(q, state)| 0.5 * q.properties.armature * state.rate * state.rate);
        let solved = kinetic_energy(problem, &self.system.solution.velocities);
        kinetic_energy(problem, self.free_velocities()).max(solved) + rotors.sum::<f64>()
    }

    /// The energy that the solution's joints, stops and hard contacts add, less what added inertia and
    /// the other rows take.
    ///
    /// Velocities lag poses by half a step, so the forces in v* have their potential half a step back
    /// along the velocities. That counts where a bounce leaves other velocities than the trial's.
    pub(super) fn gain(&mut self, data: &Data) -> f64 {
        let mut mean = std::mem::take(&mut self.balance.mean);
        let (problem, solution) = (&self.system.problem, &self.system.solution);
        let Form::Bodies(bodies) = problem.form() else { return 0.0 };
        let twist = |list: &[f64], body: usize| Twist::from(list.as_chunks::<6>().0[body]);
        mean.velocities.clear();
        mean.impulses.resize(problem.row_count(), 0.0);
        let mut gain = 0.0;
        for (body, (inertial, mass)) in data.plan.inertials().zip(bodies.masses()).enumerate() {
            let (start, end) = (data.now.velocities[body], twist(&solution.velocities, body));
            let (free, trial) = (twist(self.free_velocities(), body), self.trial.velocities[body]);
            let linear = (start.linear + end.linear) * 0.5;
            gain += mass.mass * (end.linear - free.linear).dot(&linear);
            gain += mass.mass * (free.linear - start.linear).dot(&(end.linear - trial.linear));

            let (axes, drift) =
                (inertial.world_axes(&data.now.poses[body]), self.predictor.drifts[body]);
            let turning: Vec3 = axes * drift.component_mul(&inertial.inverse_moments);
            let angular = (start.angular + end.angular - turning) * 0.5;
            let momentum = axes * inertial.moments.component_mul(&axes.tr_mul(&end.angular));
            gain += (momentum - mass.inertia * free.angular).dot(&angular);
            mean.velocities.extend(<[f64; 6]>::from(Twist::new(linear, angular)));
        }
        for (group, &source) in problem.groups().iter().zip(&self.system.sources) {
            let (rows, workless) = (group.rows(), workless_rows(source));
            match source {
                Source::Contact(k) if problem.compliance()[rows.start] == 0.0 => {
                    let contact = &data.contacts[k as usize];
                    if contact.known != Twist::ZERO {
                        gain += contact.rows.wrench(&solution.impulses[rows]).power(&contact.known);
                    }
                }
                _ if workless < rows.len() => {
                    let rates = problem.row_velocities(group, &mean);
                    for (row, rate) in rows.zip(rates).skip(workless) {
                        gain -= (solution.impulses[row] * (rate + problem.bias()[row])).max(0.0);
                    }
                }
                _ => {}
            }
        }
        self.balance.mean = mean;
        gain
    }

    /// How far the springs' energy is from what their rows expect, as near gimbal lock, and that energy.
    fn spring_error(&mut self, data: &Data, h: f64) -> (f64, f64) {
        let (plan, moves, mut error, mut energy) = (&data.plan, &mut self.balance.moves, 0.0, 0.0);
        for joint in plan.joints_with_rows() {
            let own = || joint.coordinates.range();
            if plan.coordinates[own()].iter().all(|q| q.properties.stiffness == 0.0) {
                continue;
            }
            let (start, end) = (&data.now.values[own()], &self.trial.values[own()]);
            moves.clear();
            moves.extend(start.iter().zip(end).map(|(from, to)| to - from));
            joint
                .constraint
                .iter()
                .for_each(|constraint| constraint.displacement(start, end, moves));
            for (k, moved) in own().zip(moves.iter()) {
                let q = &plan.coordinates[k].properties;
                let after =
                    |way: f64| 0.5 * q.stiffness * q.stretch(data.now.values[k] + way).powi(2);
                let expected =
                    h * self.jacobians.row(plan, k).rates::<1>(&self.trial.velocities)[0];
                error += (after(*moved) - after(expected)).abs();
                energy += after(0.0);
            }
        }
        (error, energy)
    }

    /// Whether a joint may do work: it holds a kinematic body in motion, moves with time, or sets a rate.
    pub(super) fn has_driving_joints(&mut self, data: &Data) -> bool {
        let (trial, errors) = (&mut self.trial, &mut self.predictor.forces);
        errors.clone_from(&trial.errors);
        let end = std::mem::replace(&mut trial.time, data.now.time);
        trial.measure_errors(data);
        let moves_with_time = *errors != trial.errors;
        trial.errors.clone_from(errors);
        trial.time = end;
        let sets_rate = |(unit, error): (&Unit, &f64)| *unit == Unit::Velocity && *error != 0.0;
        moves_with_time
            || data.plan.units.iter().zip(&trial.errors).any(sets_rate)
            || data.now.velocities[data.plan.moving()..].iter().any(|held| *held != Twist::ZERO)
    }
}

/// How many rows at the start of a group belong to a joint or a stop.
fn workless_rows(source: Source) -> usize {
    match source {
        Source::Joint { locked, .. } => locked as usize,
        _ => usize::from(source.stop().is_some()),
    }
}
