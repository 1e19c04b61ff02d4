//! Sensors on joints, tendons, limits and actuators.

use linkwork_constraints::stacked_jacobian;
use linkwork_math::{Vec3, Wrench, quat_from_rotation_vector};
use nalgebra::Vector6;

use super::{Reader, wxyz};
use crate::{ActuatorId, CoordinateId, Error, SensorKind};

pub(super) fn of_actuator(reader: &Reader, kind: SensorKind, id: ActuatorId) -> Result<f64, Error> {
    let (simulation, actuator) = (reader.simulation, reader.model.actuator(id)?);
    Ok(match kind {
        SensorKind::ActuatorPosition => {
            actuator.gear * simulation.coordinate(actuator.coordinate)?
        }
        SensorKind::ActuatorVelocity => actuator.gear * simulation.rate(actuator.coordinate)?,
        _ if actuator.gear == 0.0 => 0.0,
        _ => simulation.actuator_force(id)? / actuator.gear,
    })
}

pub(super) fn of_coordinate(
    reader: &Reader,
    kind: SensorKind,
    id: CoordinateId,
    out: &mut Vec<f64>,
) -> Result<(), Error> {
    use SensorKind::*;
    let simulation = reader.simulation;
    let ball = [0, 1, 2].map(|k| id.joint().coordinate(id.index() + k));
    match kind {
        JointPosition => out.push(simulation.coordinate(id)?),
        JointVelocity => out.push(simulation.rate(id)?),
        JointActuatorForce => out.push(actuation(reader, id)?),
        TendonActuatorForce => {
            let own = reader.model.actuators().filter(|(_, actuator)| actuator.coordinate == id);
            let forces = own.map(|(actuator, _)| of_actuator(reader, ActuatorForce, actuator));
            out.push(forces.sum::<Result<f64, Error>>()?);
        }
        BallOrientation => {
            let [x, y, z] = ball.map(|id| simulation.coordinate(id));
            out.extend(wxyz(&quat_from_rotation_vector(&Vec3::new(x?, y?, z?))));
        }
        BallVelocity => ball.iter().try_for_each(|&id| simulation.rate(id).map(|x| out.push(x)))?,
        _ => out.push(of_limit(reader, kind, id)?),
    }
    Ok(())
}

fn of_limit(reader: &Reader, kind: SensorKind, id: CoordinateId) -> Result<f64, Error> {
    let Some([lower, upper]) = reader.model.coordinate(id)?.limits else { return Ok(0.0) };
    let (q, force) =
        (reader.simulation.coordinate(id)?, reader.simulation.coordinate_forces(id)?.limit);
    let (room, inwards) = if q - lower < upper - q { (q - lower, 1.0) } else { (upper - q, -1.0) };
    Ok(match kind {
        SensorKind::LimitPosition => room.min(0.0),
        SensorKind::LimitForce => force.abs(),
        _ if room < 0.0 || force != 0.0 => inwards * reader.simulation.rate(id)?,
        _ => 0.0,
    })
}

/// The force of all actuators on a coordinate. Those outside the tree load the bodies that the
/// coordinate's joint carries, and that load is shared among the joint's rows and coordinates.
fn actuation(reader: &Reader, id: CoordinateId) -> Result<f64, Error> {
    let (simulation, model, hierarchy) = (reader.simulation, reader.model, reader.hierarchy());
    let placed_body = |id: CoordinateId| {
        let joint = model.parts().joints.index(id.joint()).ok()?;
        let bodies = model.layout().bodies_of(joint).iter().map(|&body| body as usize);
        bodies.enumerate().find(|&(_, body)| hierarchy.placed_by[body] == Some(joint))
    };
    let (poses, placed) = (&simulation.state().variables.poses, placed_body(id));
    let (mut direct, mut load) = (0.0, Wrench::ZERO);
    for (actuator, item) in model.actuators().filter(|own| own.1.adhesion.is_none()) {
        let force = simulation.actuator_force(actuator)?;
        if item.coordinate == id {
            direct += force;
        } else if let (Some((_, child)), None) = (placed, placed_body(item.coordinate)) {
            for (body, row) in simulation.coordinate_jacobian(item.coordinate)? {
                let body = model.parts().bodies.index(body)?;
                if hierarchy.holds(hierarchy.first_link[child], hierarchy.first_link[body]) {
                    load += row.shifted(&(poses[child].center() - poses[body].center())) * force;
                }
            }
        }
    }
    let joint = model.joint(id.joint())?;
    let (Some((slot, _)), Some(constraint), true) =
        (placed, joint.constraint(), load != Wrench::ZERO)
    else {
        return Ok(direct);
    };
    // Jᵀ λ + J_qᵀ τ = load
    let context = simulation.context(model.parts().joints.index(id.joint())?);
    let forces = stacked_jacobian(&**constraint, &context, slot)
        .and_then(|rows| rows.transpose().lu().solve(&Vector6::from(<[f64; 6]>::from(load))));
    Ok(direct + forces.map_or(0.0, |forces| forces[joint.rows().len() + id.index()]))
}
