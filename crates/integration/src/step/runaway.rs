//! Noticing a load that is too stiff to be explicit.

use linkwork_constraints::{BodyPose, Context};
use linkwork_math::{Twist, Wrench};
use linkwork_solvers::Status;

use super::data::Data;
use crate::{Role, State};

/// An explicit spring is unstable where h² k exceeds this many times the mass that it moves.
const STABLE: f64 = 4.0;

/// Reports the step from `start` as stalled if a load has made it overshoot. The motion then turns
/// round and grows at every step, and the load resists it by more than a step can follow.
pub(crate) fn check(data: &mut Data, start: &State) {
    let (plan, now, all) = (&data.plan, &data.now, &start.variables);
    // The products vᵀ M v, vᵀ M v⁺ and v⁺ᵀ M v⁺.
    let mut products = [0.0; 3];
    for (local, (body, inertial)) in data.moving_bodies().zip(plan.inertials()).enumerate() {
        let spin = |v: &Twist| inertial.in_principal_axes(&now.poses[local], &v.angular);
        let (v, next) = (&all.velocities[body], &now.velocities[local]);
        for (sum, (a, b)) in products.iter_mut().zip([(v, v), (v, next), (next, next)]) {
            *sum += inertial.mass * a.linear.dot(&b.linear)
                + inertial.moments.component_mul(&spin(a)).dot(&spin(b));
        }
    }
    let [before, across, mut after] = products;
    if across >= 0.0 || after <= before {
        return;
    }
    let rotors = plan.coordinates.iter().zip(&now.coordinates);
    after += rotors.map(|(q, state)| q.properties.armature * state.rate * state.rate).sum::<f64>();

    let start_poses: Vec<_> = plan.bodies.iter().map(|&body| all.poses[body as usize]).collect();
    let (mut total, mut worst) = (0.0, None);
    for load in &plan.loads {
        let (force, slots) =
            (&data.model.parts().loads.items[load.index].force, &plan.slots[load.slots.range()]);
        if force.spring_count() > 0 {
            continue;
        }
        // The power that the load has at the new velocities, if the bodies are in this state.
        let power = |poses: &[BodyPose], velocity: &dyn Fn(usize) -> Twist| {
            let velocities: Vec<_> = slots.iter().map(|&body| velocity(body as usize)).collect();
            let mut wrenches = vec![Wrench::ZERO; slots.len()];
            let context = Context::new(poses, slots).with_time(all.time, data.options.timestep);
            force.wrenches(&context, &velocities, &mut wrenches);
            let moving =
                slots.iter().zip(wrenches).filter(|(body, _)| (**body as usize) < plan.moving());
            let each = moving.map(|(&body, wrench)| {
                let v = &now.velocities[body as usize];
                wrench.force.dot(&v.linear) + wrench.torque.dot(&v.angular)
            });
            each.sum::<f64>()
        };
        let resistance = power(&start_poses, &|body| all.velocities[plan.bodies[body] as usize])
            - power(&now.poses, &|body| now.velocities[body]);
        total += resistance;
        worst = worst.filter(|(most, _)| *most >= resistance).or(Some((resistance, load.index)));
    }
    let h = data.options.timestep / data.report.substeps.max(1) as f64;
    if let Some((_, load)) = worst.filter(|_| h * total > STABLE * after) {
        let speed = (after / plan.inertials().map(|body| body.mass).sum::<f64>()).sqrt();
        data.report.residual = data.report.residual.max(speed);
        data.report.worst_row = Some(Role::Load(data.model.parts().loads.handle(load)));
        data.flag(Status::Stalled);
    }
}
