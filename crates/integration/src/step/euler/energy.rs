//! The energy of a solution, against what the forces that may do work have put in.
//!
//! An impulse p changes the kinetic energy by p · (v + v⁺) / 2. Over joints, stops and hard contacts
//! that sum is negative in an impact and of third order in smooth motion. A step in which it is
//! plainly positive is too long for its rows, which are those of the start.

use linkwork_assembly::{Form, Problem, Solution};
use linkwork_constraints::Unit;
use linkwork_math::{Twist, Vec3, Wrench};

use super::attempt::Attempt;
use super::predict::is_judged;
use crate::state::Cause;
use crate::step::compensation::GROSS_GAIN;
use crate::step::data::{Data, LOOSE_GAP};
use crate::step::rows::coordinate::races_near_lock;
use crate::step::source::Source;
use crate::step::trial::Trial;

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
pub(super) struct EnergyGuard {
    /// (v + v⁺) / 2, with no impulses.
    mean: Solution,
    /// How far one joint's coordinates move.
    moves: Vec<f64>,
    /// φ at the trial, while it is measured at another time.
    errors: Vec<f64>,
    /// Whether the trial last checked has a [gross gain](GROSS_GAIN).
    pub is_gross: bool,
}

impl EnergyGuard {
    /// Whether the trial has energy that nothing put in. Its values must be complete.
    pub fn gains_energy(&mut self, attempt: &mut Attempt, data: &Data, h: f64) -> bool {
        let is_exposed = match data.plan.joints.is_empty() {
            // A projection cannot add energy, but for an impact that changes the gyroscopic term.
            true => !data.contacts.is_empty() && attempt.predictor.wobbles(),
            false => is_judged(data) || attempt.system.problem.has_inequalities(),
        };
        if !is_exposed || !data.held.is_empty() || !attempt.system.last_solve.converged() {
            return false;
        }
        let (spring_error, spring_energy) = self.spring_error(attempt, data, h);
        // The springs' errors do not cancel, so the parts of a step share one allowance.
        let gain = self.gain(attempt, data, h) + spring_error * (data.options.timestep / h);
        let impulses = &attempt.system.solution.impulses;
        // Closing a gap of the size of the tolerance takes work too.
        let doubt = (data.tolerance() + data.gap_tolerance(h) / h)
            * impulses.iter().map(|impulse| impulse.abs()).sum::<f64>();
        let trial = &attempt.trial;
        let rate = |k: usize| attempt.jacobians.row(&data.plan, k).rates::<1>(&trial.velocities)[0];
        if spring_energy > 0.0 && races_near_lock(data, rate, &trial.velocities, h) {
            return true;
        } else if gain <= doubt {
            return false;
        }
        let at_stake = energy_at_stake(attempt, data) + spring_energy;
        let gains = gain > doubt + MOST_GAINED * at_stake
            && !self.has_driving_joints(&mut attempt.trial, data);
        let own = gain - spring_error * (data.options.timestep / h - 1.0);
        // The rest of a loose gap is closed at once, however short the step.
        let closing = data.plan.heaviest * (LOOSE_GAP / h).powi(2);
        self.is_gross = gains && own > doubt + closing + GROSS_GAIN * at_stake;
        gains
    }

    /// The energy that the solution's joints, stops and hard contacts add, less what added inertia,
    /// dampers and driven rows take.
    ///
    /// Velocities lag poses by half a step, so the forces in v* have their potential half a step back
    /// along the velocities. That counts where a bounce leaves other velocities than the trial's.
    pub fn gain(&mut self, attempt: &Attempt, data: &Data, h: f64) -> f64 {
        let mean = &mut self.mean;
        let (problem, solution) = (&attempt.system.problem, &attempt.system.solution);
        let Form::Bodies(bodies) = problem.form() else { return 0.0 };
        let twist = |list: &[f64], body: usize| Twist::from(list.as_chunks::<6>().0[body]);
        mean.velocities.clear();
        mean.impulses.resize(problem.row_count(), 0.0);
        let mut gain = 0.0;
        for (body, (inertial, mass)) in data.plan.inertials().zip(bodies.masses()).enumerate() {
            let (start, end) = (data.now.velocities[body], twist(&solution.velocities, body));
            let (free, trial) =
                (twist(attempt.free_velocities(), body), attempt.trial.velocities[body]);
            let linear = (start.linear + end.linear) * 0.5;
            gain += mass.mass * (end.linear - free.linear).dot(&linear);
            gain += mass.mass * (free.linear - start.linear).dot(&(end.linear - trial.linear));

            let (axes, drift) =
                (inertial.world_axes(&data.now.poses[body]), attempt.predictor.drifts[body]);
            let turning: Vec3 = axes * drift.component_mul(&inertial.inverse_moments);
            let angular = (start.angular + end.angular - turning) * 0.5;
            let momentum = axes * inertial.moments.component_mul(&axes.tr_mul(&end.angular));
            let (lent_momentum, lent_energy) = attempt.predictor.lent(body);
            gain += (momentum - mass.inertia * free.angular + lent_momentum).dot(&angular)
                - lent_energy;
            mean.velocities.extend(<[f64; 6]>::from(Twist::new(linear, angular)));
        }
        for (group, &source) in problem.groups().iter().zip(&attempt.system.sources) {
            let (rows, workless) = (group.rows(), workless_rows(data, source));
            match source {
                Source::Contact(k) if problem.compliance()[rows.start] == 0.0 => {
                    let contact = &data.contacts[k as usize];
                    if contact.known != Twist::ZERO {
                        gain += contact.rows.wrench(&solution.impulses[rows]).power(&contact.known);
                    }
                }
                // Only the spring works, at the mean of the rates that its own row begins and ends with.
                Source::Contact(k) if data.spring(&data.contacts[k as usize]).is_some() => {
                    let (contact, row) = (&data.contacts[k as usize], rows.start);
                    let impulse = solution.impulses[row];
                    let end = problem.bias()[row] - problem.compliance()[row] * impulse
                        + contact.separation(&[]);
                    gain -=
                        (0.5 * impulse * (contact.separation(&data.now.velocities) + end)).max(0.0);
                    gain += contact.rows.wrench(&solution.impulses[rows]).power(&contact.known);
                }
                _ if workless < rows.len() => {
                    let rates = problem.row_velocities(group, mean);
                    for (place, (row, rate)) in rows.zip(rates).skip(workless).enumerate() {
                        let (impulse, rate) = (solution.impulses[row], rate + problem.bias()[row]);
                        gain -= match passive_coordinate(data, source, place) {
                            Some(k) => passive_work(attempt, data, k, [impulse, rate], h),
                            None => (impulse * rate).max(0.0),
                        };
                    }
                }
                _ => {}
            }
        }
        gain
    }

    /// How far the springs' energy is from what their rows expect, as near gimbal lock, and that energy.
    fn spring_error(&mut self, attempt: &Attempt, data: &Data, h: f64) -> (f64, f64) {
        let (plan, moves, mut error, mut energy) = (&data.plan, &mut self.moves, 0.0, 0.0);
        for joint in plan.joints_with_rows() {
            let own = || joint.coordinates.range();
            if plan.coordinates[own()].iter().all(|q| q.properties.stiffness == 0.0) {
                continue;
            }
            let (start, end) = (&data.now.values[own()], &attempt.trial.values[own()]);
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
                    h * attempt.jacobians.row(plan, k).rates::<1>(&attempt.trial.velocities)[0];
                error += (after(*moved) - after(expected)).abs();
                energy += after(0.0);
            }
        }
        (error, energy)
    }

    /// Whether a joint may do work: it holds a kinematic body in motion, moves with time, or sets a rate.
    pub fn has_driving_joints(&mut self, trial: &mut Trial, data: &Data) -> bool {
        let errors = &mut self.errors;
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

/// Whether the solution has more than twice the energy of v*, together with the work that rows
/// other than joints and stops may have done. Joints to a kinematic body may do work, and an
/// iterative solver must spend some to close the gaps that it leaves, so those never count.
pub(super) fn joints_add_energy(attempt: &Attempt, data: &Data) -> bool {
    if data.plan.has_kinematic || !data.solver.is_direct() {
        return false;
    }
    let (problem, solution) = (&attempt.system.problem, &attempt.system.solution);
    let mut allowed = kinetic_energy(problem, attempt.free_velocities());
    for (group, source) in problem.groups().iter().zip(&attempt.system.sources) {
        let work = |row: usize| (solution.impulses[row] * problem.bias()[row]).abs();
        allowed += group.rows().skip(workless_rows(data, *source)).map(work).sum::<f64>();
    }
    let energy = kinetic_energy(problem, &solution.velocities);
    energy.is_nan() || energy > 2.0 * allowed
}

/// The larger of the kinetic energies of v* and of the solution, with that of armature.
fn energy_at_stake(attempt: &Attempt, data: &Data) -> f64 {
    let problem = &attempt.system.problem;
    let rotors = data.plan.coordinates.iter().zip(&data.now.coordinates);
    let rotors = rotors.map(|(q, state)| 0.5 * q.properties.armature * state.rate * state.rate);
    let solved = kinetic_energy(problem, &attempt.system.solution.velocities);
    kinetic_energy(problem, attempt.free_velocities()).max(solved) + rotors.sum::<f64>()
}

/// The coordinate whose passive law is in this row of a group, counted from the first that may do work.
fn passive_coordinate(data: &Data, source: Source, place: usize) -> Option<usize> {
    match source {
        Source::Coordinate(k, Cause::Passive) => Some(k as usize),
        Source::Joint { joint, .. } if !data.is_soft(source) => {
            Some(data.plan.joints[joint as usize].coordinates.start() + place)
        }
        _ => None,
    }
}

/// The energy that a coordinate's armature and spring give up, when its passive row has this impulse
/// and mean rate. What they take is stored, and must not excuse a gain elsewhere.
fn passive_work(
    attempt: &Attempt,
    data: &Data,
    k: usize,
    [impulse, mean]: [f64; 2],
    h: f64,
) -> f64 {
    let (q, row) = (&data.plan.coordinates[k].properties, attempt.jacobians.row(&data.plan, k));
    let solved = attempt.system.solution.velocities.as_chunks::<6>().0;
    let share = |(body, block): (usize, &[[f64; 6]])| {
        Some(Wrench::from(block[0]).power(&Twist::from(*solved.get(body)?)))
    };
    let end = row.blocks().filter_map(share).sum::<f64>() + row.known_rates::<1>(data)[0];
    let (start, trial) =
        (data.now.coordinates[k].rate, row.rates::<1>(&attempt.trial.velocities)[0]);
    let (rotor, damper) = (q.armature * (start - end), -h * q.damping * end);
    let spring = impulse - rotor - damper;
    0.5 * rotor * (start + end) + spring * (mean - (end - trial)) + (damper * mean).max(0.0)
}

/// How many rows at the start of a group belong to a hard joint or stop.
fn workless_rows(data: &Data, source: Source) -> usize {
    match source {
        _ if data.is_soft(source) => 0,
        Source::Joint { locked, .. } => locked as usize,
        _ => usize::from(source.stop().is_some()),
    }
}
