//! Sums over a link and all below it.

use linkwork_math::{Twist, Vec3, Wrench};

use super::Reader;
use super::frames::in_last_step;
use crate::{Error, SensorKind, Target};

/// A subtree's centre of mass, that centre's velocity, or the angular momentum about it.
pub(super) fn total(reader: &Reader, kind: SensorKind, target: Target) -> Result<Vec3, Error> {
    let (simulation, bodies) = (reader.simulation, &reader.model.parts().bodies);
    // Moments about a point nearby keep their digits far from the world's origin.
    let origin = simulation.pose_of(target)?.translation.vector;
    let (mut mass, mut moment, mut momentum) = (0.0, Vec3::zeros(), Wrench::ZERO);
    for (body, piece) in reader.hierarchy().pieces(reader.model, reader.link(target)?) {
        let pose = simulation.pose(bodies.handle(body))?;
        let (turn, offset) = (pose.rotation, pose.rotation * piece.center);
        let arm = pose.translation.vector + offset - origin;
        (mass, moment) = (mass + piece.mass, moment + arm * piece.mass);
        if kind != SensorKind::SubtreeCenter {
            let Twist { linear, angular } =
                simulation.velocity(bodies.handle(body))?.shifted(&offset);
            let spin = turn * piece.angular_momentum(&(turn.inverse() * angular));
            momentum += Wrench::new(linear * piece.mass, spin).shifted(&-arm);
        }
    }
    let per_mass = |sum: Vec3| if mass > 0.0 { sum / mass } else { Vec3::zeros() };
    Ok(match kind {
        SensorKind::SubtreeCenter => origin + per_mass(moment),
        SensorKind::SubtreeVelocity => per_mass(momentum.force),
        _ => momentum.shifted(&per_mass(moment)).torque,
    })
}

/// The load on a target's link from the link above, about the target and in its axes. By Newton and
/// Euler it is what the subtree's motion needed, less gravity, contacts, pushes, loops and cables.
pub(super) fn load_from_above(reader: &Reader, target: Target) -> Result<Wrench, Error> {
    let (simulation, parts, hierarchy) =
        (reader.simulation, reader.model.parts(), reader.hierarchy());
    let (top, (_, pose)) = (reader.link(target)?, in_last_step(reader, target)?);
    let (steps, mut sum) = (&simulation.state().last_step, Wrench::ZERO);
    let mut add =
        |wrench: Wrench, at: &Vec3| sum += wrench.shifted(&(pose.translation.vector - at));
    let holds_body = |body: usize| hierarchy.holds(top, hierarchy.first_link[body]);
    for (body, piece) in hierarchy.pieces(reader.model, top) {
        let step = &steps[body];
        let piece = piece.transformed(&step.pose(&parts.bodies.items[body].mass.center));
        let force = (step.acceleration_at(&piece.center) - parts.gravity) * piece.mass;
        add(
            Wrench::new(force, piece.torque(&step.spin, &step.acceleration.angular)),
            &piece.center,
        );
        if holds_body(body) {
            add(-step.applied, &step.center);
        }
    }
    for contact in simulation.contacts() {
        for (collider, sign) in contact.colliders.into_iter().zip([1.0, -1.0]) {
            if hierarchy.holds(top, reader.link(collider.into())?) {
                add(contact.wrench * sign, &contact.point);
            }
        }
    }
    for &tie in &hierarchy.ties {
        for index in reader.model.layout().bodies_of(tie).iter().map(|&body| body as usize) {
            if holds_body(index) {
                let (joint, body) = (parts.joints.handle(tie), parts.bodies.handle(index));
                let forces = simulation.joint_forces_on(joint, body)?;
                let local = simulation.pose(body)?.inv_mul(&forces.frame);
                let then = steps[index].pose(&parts.bodies.items[index].mass.center) * local;
                add(-forces.total(), &then.translation.vector);
            }
        }
    }
    let turn = pose.rotation.inverse();
    Ok(Wrench::new(turn * sum.force, turn * sum.torque))
}
