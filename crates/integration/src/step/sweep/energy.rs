//! Whether a sweep has made energy.
//!
//! An impulse p changes the kinetic energy by p · (v + v⁺) / 2. What the forces that may do work leave
//! unexplained is the work of joints and stops, which is plainly positive only in a step that is too long.

use linkwork_constraints::BodyPose;
use linkwork_math::{Twist, Wrench};

use super::full_rows::Record;
use crate::state::Cause;
use crate::step::data::Data;
use crate::step::rows::coordinate::{STOPS, races_near_lock};

/// A step in which no joint turns by more than this is not checked, rad. Its error is of second order
/// in that angle.
const GENTLE_TURN: f64 = 0.025;
/// The share of its kinetic energy that an island may gain in one whole step.
const MOST_GAINED: f64 = 5e-3;

/// Whether a step at these mean rates is worth checking.
#[inline]
pub(super) fn is_brisk(rates: &[f64], h: f64) -> bool {
    let most = GENTLE_TURN / h;
    rates.iter().fold(false, |is_fast, rate| is_fast | (rate.abs() > most))
}

/// Whether the step from `record` to `data` gained energy, or lost track of it. `loads` acted on the bodies, and `rotors` lists
/// the coordinates whose rates have inertia of their own.
pub(super) fn has_gained(
    data: &Data,
    record: &Record,
    loads: &[Wrench],
    rotors: &[(usize, f64)],
    h: f64,
) -> bool {
    let (plan, now) = (&data.plan, &data.now);
    if races_near_lock(data, |k| record.mean_rates[k], &now.velocities, h) {
        return true;
    }
    let (mut before, mut after, mut work) = (0.0, 0.0, 0.0);
    for (body, inertial) in plan.inertials().enumerate() {
        let kinetic = |(pose, velocity): (&BodyPose, &Twist)| {
            let spin = inertial.in_principal_axes(pose, &velocity.angular);
            let turning = inertial.moments.component_mul(&spin).dot(&spin);
            0.5 * (inertial.mass * velocity.linear.norm_squared() + turning)
        };
        let (start, end) = (record.start_of(body), (&now.poses[body], &now.velocities[body]));
        (before, after) = (before + kinetic(start), after + kinetic(end));
        work += 0.5 * h * loads[body].power(&(*start.1 + *end.1));
    }

    let way = |k: usize| 0.5 * h * (record.start_rate(k) + record.mean_rates[k]);
    for (k, state) in now.coordinates.iter().enumerate() {
        let forces = [Cause::Passive, Cause::Drive].map(|cause| state.forces[cause as usize]);
        work += (forces[0] + forces[1] + state.last_effort) * way(k);
    }
    for (planned, state) in plan.actuators.iter().zip(&now.actuators) {
        work += state.force * way(planned.coordinate);
    }
    let mut at_stake = before.max(after);
    for &(k, inertia) in rotors {
        let (q, mean, end) =
            (&plan.coordinates[k].properties, record.mean_rates[k], now.coordinates[k].rate);
        work += 0.5 * inertia * (mean * mean - end * end);
        // Near gimbal lock the projection changes rates so much that springs lose track of their energy.
        let stretch = q.stretch(now.values[k]);
        work -= (h * q.stiffness * stretch * (end - mean)).abs();
        at_stake += 0.5 * (inertia * end * end + q.stiffness * stretch * stretch);
    }
    let excess = after - before - work - MOST_GAINED * at_stake * (h / data.options.timestep);
    excess > 0.0 && excess > soft_work(data, record, h) && !data.is_disturbed()
}

/// What the soft contacts, stops and joints that gave energy back have put in.
fn soft_work(data: &Data, record: &Record, h: f64) -> f64 {
    let (plan, now) = (&data.plan, &data.now);
    let contacts = data.contacts.iter().filter(|own| data.spring(own).is_some()).map(|own| {
        let rates =
            own.separation(record.start_velocities()) + own.separation(&record.mean_velocities);
        own.last_forces()[0] * rates
    });
    let stops =
        (0..plan.coordinates.len()).filter(|&k| plan.coordinates[k].has_soft_limits).map(|k| {
            let forces = STOPS.map(|(_, cause)| now.coordinates[k].forces[cause as usize]);
            (forces[0] + forces[1]) * (record.start_rate(k) + record.mean_rates[k])
        });
    let locks =
        data.soft_locks.iter().zip(&now.row_forces).enumerate().filter(|own| !plan.is_hard(own.0));
    let locks =
        locks.map(|(_, (lock, force))| force * (lock.start_rate + lock.mean_rate(h * force)));
    0.5 * h * contacts.chain(stops).chain(locks).map(|twice| twice.max(0.0)).sum::<f64>()
}
