//! The midpoint rule. Its unknowns are each body's mean velocity (v̄, ω̄):
//!
//! ```text
//! x⁺ = x + h v̄        R⁺ = cayley(h ω̄) R
//! v⁺ = 2 v̄ − v        Ω⁺ = 2 Ω̄ − Ω, in the body's axes
//! (m v, L)⁺ − (m v, L) = h f + J̄ᵀ p, with J̄ the two-pose Jacobian
//! ```
//!
//! The kinetic energy then changes by exactly (v̄, ω̄) · (h f + J̄ᵀ p).

use linkwork_assembly::BodyMass;
use linkwork_constraints::BodyPose;
use linkwork_math::{Quat, Twist, Vec3, Wrench};

use super::passes::Passes;
use crate::Error;
use crate::step::data::{Data, Moment};
use crate::step::jacobians::At;
use crate::step::rows::assembler::Assembler;
use crate::step::rows::joint::Aim;
use crate::step::rows::view::Rule;
use crate::step::soft_gauge::Velocities;
use crate::step::trial::Trial;

/// Poses the problem whose solution is the next mean velocities, linearised about the trial.
pub(crate) fn assemble(passes: &mut Passes, data: &mut Data, h: f64) -> Result<(), Error> {
    find_middle_poses(passes, data);
    passes.soft_gauge.measure(data, Rule::midpoint(h).into(), Velocities::Present);
    data.contacts.iter_mut().for_each(|contact| contact.join_arms(&passes.poses));
    passes.jacobians.evaluate(data, &passes.trial, At::Between(h));
    add_bodies(passes, data, h)?;
    let Passes { trial, system, jacobians, travel, loads, start_errors, .. } = passes;
    loads.add_newton_rows(data, system, [0.5 * h * h, h], &trial.velocities)?;
    let view = travel.about(data, Rule::midpoint(h), &trial.values);
    Assembler { view, aim: Aim::ClosedByMean(start_errors), trial, jacobians, system }.add_all()?;
    system.warm_start(data, h);
    Ok(())
}

/// Accepts the trial, with the end velocities whose mean it was.
pub(crate) fn commit(passes: &mut Passes, data: &mut Data, h: f64) -> Result<(), Error> {
    passes.commit(data, h, |passes, data| arrive(passes, data, h))
}

/// The share of the kinetic energy that the end velocities would have across the joints.
pub(crate) fn violating_share(passes: &mut Passes, data: &mut Data, h: f64) -> Result<f64, Error> {
    if passes.is_nonsmooth() {
        return Ok(0.0);
    }
    passes.violating_share(data, h, |passes, data| arrive(passes, data, h))
}

/// Gives the island the end velocities whose mean the trial's are.
fn arrive(Passes { trial, travel, .. }: &mut Passes, data: &mut Data, h: f64) {
    for body in 0..data.plan.moving() {
        let linear = trial.velocities[body].linear * 2.0 - data.now.velocities[body].linear;
        let angular = trial.poses[body].rotation() * end_spin(data, trial, body);
        data.now.velocities[body] = Twist::new(linear, angular);
    }
    travel.about(data, Rule::midpoint(h), &trial.values);
    for k in data.plan.joints_with_rows().flat_map(|joint| joint.coordinates.range()) {
        let rate = &mut data.now.coordinates[k].rate;
        *rate = 2.0 * travel.mean_rates()[k] - *rate;
    }
}

fn find_middle_poses(passes: &mut Passes, data: &Data) {
    let halfway = |(start, end): (&BodyPose, &BodyPose)| {
        let turn = end.orientation() * start.orientation().inverse();
        let half_turn = Quat::new_normalize(
            turn.into_inner() + Quat::identity().into_inner() * turn.w.signum(),
        );
        start.moved(&((end.center() - start.center()) * 0.5), &half_turn)
    };
    passes.poses.clear();
    passes.poses.extend(data.now.poses.iter().zip(&passes.trial.poses).map(halfway));
}

/// Adds each body with M̃ = 2 M + h² K / 2, which stands in for the derivative of its balance of
/// momentum, and with v* one Newton step from the trial.
fn add_bodies(passes: &mut Passes, data: &Data, h: f64) -> Result<(), Error> {
    let (now, trial) = (&data.now, &passes.trial);
    let middle =
        Moment { start_poses: &passes.poses, ..data.moment(&passes.poses, now.time + 0.5 * h) };
    passes.stiffness.sum(&data.plan, &middle, &now.row_forces);
    let loads = passes.loads.sum(data, &middle, &trial.velocities);
    passes.system.clear();
    for (body, inertial) in data.plan.inertials().enumerate() {
        let (start, velocity) = (now.poses[body].rotation(), &now.velocities[body]);
        let axes = inertial.axes();
        let momentum = |spin: Vec3| axes * inertial.moments.component_mul(&axes.tr_mul(&spin));
        let gained = trial.poses[body].rotation() * momentum(end_spin(data, trial, body))
            - start * momentum(start.tr_mul(&velocity.angular));

        let axes = inertial.world_axes(&passes.poses[body]);
        let tensor = inertial.body_mass(&axes).inertia * 2.0
            + passes.stiffness.of_bodies[body] * (0.5 * h * h);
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
        passes.system.problem.add_body(mass, Twist::new(linear, angular))?;
    }
    Ok(())
}

/// Ω⁺ = 2 Ω̄ − Ω. The start and the trial agree on Ω̄, since they differ by a turn about it.
fn end_spin(data: &Data, trial: &Trial, body: usize) -> Vec3 {
    let spin = trial.velocities[body].angular * 2.0 - data.now.velocities[body].angular;
    data.now.poses[body].rotation().tr_mul(&spin)
}
