//! The edge of what a gimbal with slanted axes can reach.
//!
//! Three hinges that are not perpendicular cannot give a body every orientation. At the edge the gimbal
//! locks, its rates pass through infinity, and the body turns back as from an elastic blow. No row can
//! say so, because everywhere else the joint allows any turn.

use linkwork_math::{Twist, Vec3, rotation_vector};
use linkwork_solvers::{Cholesky, Status};

use super::data::Data;
use super::plan::PlannedJoint;
use super::project::Projection;
use crate::{Error, Role};

/// How far beyond the edge a body may be unnoticed, rad.
const SLACK: f64 = 1e-3;

/// The turn from the pose that a joint's coordinates describe to the one that its child has, if that is
/// more than the slack and than any open joint explains.
fn excess(data: &Data, joint: &PlannedJoint) -> Option<Vec3> {
    let reached =
        joint.constraint.as_ref()?.relative_pose(&data.now.values[joint.coordinates.range()])?;
    let [parent, child] = bodies(data, joint).map(|body| data.now.poses[body].orientation());
    let turn = rotation_vector(&(child * (parent * reached.rotation).inverse()));
    (turn.norm() > SLACK.max(2.0 * data.report.gap.angular)).then_some(turn)
}

fn bodies(data: &Data, joint: &PlannedJoint) -> [usize; 2] {
    [0, 1].map(|k| data.plan.slots[joint.slots.start() + k] as usize)
}

/// Whether any body is where its joint's coordinates cannot put it.
pub(crate) fn is_exceeded(data: &Data) -> bool {
    data.plan.slanted.iter().any(|&joint| excess(data, &data.plan.joints[joint]).is_some())
}

/// Reports each joint that a step has left beyond its edge, and reverses the rate at which it goes further.
pub(crate) fn turn_back(data: &mut Data, slot: &mut Option<Box<Projection>>) -> Result<(), Error> {
    for k in 0..data.plan.slanted.len() {
        let joint = &data.plan.joints[data.plan.slanted[k]];
        let Some(turn) = excess(data, joint) else { continue };
        let (id, [parent, child]) =
            (data.model.parts().joints.handle(joint.index as usize), bodies(data, joint));
        let report = &mut data.report;
        (report.gap.angular, report.gap.joint) = (turn.norm(), Some(id));
        report.worst_row = Some(Role::Joint(id));
        data.flag(Status::IterationLimit);

        let outwards =
            turn.dot(&(data.now.velocities[child].angular - data.now.velocities[parent].angular));
        if outwards <= 0.0 {
            continue;
        }
        let projection = Projection::in_slot(slot, &Cholesky::new());
        projection.prepare_responses(data)?;
        let torque = |body: usize| turn * (f64::from(body == child) - f64::from(body == parent));
        let response = projection.respond_to_torques(data, torque)?;
        let spin =
            |body: usize| response.get(body).map_or(Vec3::zeros(), |&v| Twist::from(v).angular);
        let impulse = -2.0 * outwards / turn.dot(&(spin(child) - spin(parent)));
        if impulse.is_finite() {
            let velocities = data.now.velocities.iter_mut().zip(response);
            velocities.for_each(|(velocity, &change)| *velocity += Twist::from(change) * impulse);
            projection.jacobians.record_rates(data);
            data.memory.clear();
        }
        projection.system.release();
    }
    Ok(())
}
