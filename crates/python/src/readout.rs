//! What can be read from a simulation, as plain values.

use std::collections::BTreeSet;

use linkwork::integration::{BodyId, Contact, Error, Frame, FrameId, Model, Simulation, Target};
use linkwork::math::nalgebra::{Dim, Dyn, Matrix, RawStorage};
use linkwork::math::{Pose, Twist, Vec3};
use pyo3::prelude::*;

use crate::arguments::Any;
use crate::failure::Result;
use crate::results::{flat, quaternion, record, shaped, vector};
use crate::sensors::read_only;

/// What Python calls bodies: the links, of which several may be fused into one rigid body.
pub fn links(model: &Model) -> impl Iterator<Item = (FrameId, &Frame)> {
    model.frames().filter(|(_, frame)| frame.link_mass.is_some())
}

/// The link of this name, or else any other frame.
pub fn frame_named(model: &Model, name: &str) -> Result<FrameId> {
    let link = links(model).find(|(_, frame)| frame.name == name).map(|(id, _)| id);
    let other = || model.frame_named(name).ok().filter(|_| !name.is_empty());
    let names = links(model).chain(model.frames()).map(|(_, frame)| frame.name.as_str());
    Ok(link.or_else(other).ok_or_else(|| Error::unknown_name("body or frame", name, names))?)
}

/// The rigid body that carries the link or frame of this name.
pub fn carrier(model: &Model, name: &str) -> Result<BodyId> {
    Ok(model.frame(frame_named(model, name)?)?.body)
}

/// The carrier of a frame, with the pose and velocity that it needs for the frame to have these.
pub fn carried(
    simulation: &Simulation,
    frame: FrameId,
    pose: &Pose,
    velocity: &Twist,
) -> Result<(BodyId, Pose, Twist)> {
    let frame = simulation.model().frame(frame)?;
    let body = pose * frame.pose.inverse();
    Ok((frame.body, body, velocity.shifted(&(body.translation.vector - pose.translation.vector))))
}

/// An array that a simulation gives, and a batch gives for each member.
#[derive(Clone, Copy)]
pub enum Quantity {
    Positions,
    Orientations,
    Velocities,
    AngularVelocities,
    Coordinates,
    Rates,
    Controls,
    Qpos,
    Qvel,
    Act,
    SensorData,
    ContactForces,
    MassMatrix,
    BiasForces,
    Jacobian(FrameId),
    JacobianRate(FrameId),
    /// These two are of a subtree, or of the whole model.
    CenterJacobian(Target),
    MomentumMatrix(Target),
}

/// A matrix's entries, row by row.
fn by_rows<R: Dim, S: RawStorage<f64, R, Dyn>>(matrix: Matrix<f64, R, Dyn, S>) -> Vec<f64> {
    let mut values = Vec::with_capacity(matrix.len());
    for row in 0..matrix.nrows() {
        values.extend((0..matrix.ncols()).map(|column| matrix[(row, column)]));
    }
    values
}

impl Quantity {
    pub fn shape(self, model: &Model) -> Vec<usize> {
        match self {
            Self::Coordinates | Self::Rates => vec![model.tree_coordinates().len()],
            Self::Controls => vec![model.actuators().len()],
            Self::Qpos => vec![model.nq()],
            Self::Qvel | Self::BiasForces => vec![model.nv()],
            Self::Act => vec![model.na()],
            Self::SensorData => vec![model.sensor_size()],
            Self::MassMatrix => vec![model.nv(); 2],
            Self::Jacobian(_) | Self::JacobianRate(_) | Self::MomentumMatrix(_) => {
                vec![6, model.nv()]
            }
            Self::CenterJacobian(_) => vec![3, model.nv()],
            Self::Orientations => vec![links(model).count(), 4],
            _ => vec![links(model).count(), 3],
        }
    }

    /// The array of these values. It is read-only where a write would look like setting the state.
    pub fn array<'py>(
        self,
        py: Python<'py>,
        values: Vec<f64>,
        shape: &[usize],
    ) -> Result<Any<'py>> {
        let array = shaped(py, values, shape)?;
        let is_state = matches!(self, Self::Qpos | Self::Qvel | Self::Act | Self::SensorData);
        if is_state { read_only(array) } else { Ok(array) }
    }

    pub fn read(self, simulation: &Simulation) -> Result<Vec<f64>> {
        let (model, mut values) = (simulation.model(), Vec::new());
        match self {
            Self::Qpos => values = simulation.qpos()?,
            Self::Qvel => values = simulation.qvel()?,
            Self::Act => values = simulation.act(),
            Self::SensorData => values = simulation.sensordata()?,
            Self::ContactForces => values.extend(simulation.contact_forces()?.iter().flatten()),
            // It is symmetric, so its columns are its rows.
            Self::MassMatrix => values = simulation.mass_matrix().data.into(),
            Self::BiasForces => values = simulation.bias_forces()?.data.into(),
            Self::Jacobian(frame) => values = by_rows(simulation.jacobian(frame)?),
            Self::JacobianRate(frame) => values = by_rows(simulation.jacobian_rate(frame)?),
            Self::CenterJacobian(top) => values = by_rows(simulation.center_jacobian(top)?),
            Self::MomentumMatrix(top) => values = by_rows(simulation.momentum_matrix(top)?),
            Self::Controls => values.extend(simulation.controls()),
            Self::Coordinates | Self::Rates => {
                for id in model.tree_coordinates() {
                    let is_rate = matches!(self, Self::Rates);
                    values.push(if is_rate {
                        simulation.rate(id)?
                    } else {
                        simulation.coordinate(id)?
                    });
                }
            }
            _ => {
                for (id, _) in links(model) {
                    match self {
                        Self::Positions => {
                            values.extend(&simulation.frame_pose(id)?.translation.vector)
                        }
                        Self::Orientations => {
                            values.extend(quaternion(&simulation.frame_pose(id)?.rotation))
                        }
                        Self::Velocities => values.extend(&simulation.frame_velocity(id)?.linear),
                        _ => values.extend(&simulation.frame_velocity(id)?.angular),
                    }
                }
            }
        }
        Ok(values)
    }
}

/// The last step's contacts as a `Contacts`.
pub fn contacts<'py>(py: Python<'py>, simulation: &Simulation) -> Result<Any<'py>> {
    contact_record(py, simulation.model(), simulation.contacts().collect())
}

pub fn contact_record<'py>(py: Python<'py>, model: &Model, all: Vec<&Contact>) -> Result<Any<'py>> {
    let name = |body| model.body(body).map(|body| body.name.as_str());
    let pair = |contact: &&Contact| -> Result<_> {
        Ok((name(contact.bodies[0])?, name(contact.bodies[1])?))
    };
    let bodies: Vec<_> = all.iter().map(pair).collect::<Result<_>>()?;
    let rows = |field: fn(&Contact) -> Vec3| {
        shaped(py, all.iter().flat_map(|contact| field(contact).data.0[0]), &[all.len(), 3])
    };
    let (points, normals) = (rows(|contact| contact.point)?, rows(|contact| contact.normal)?);
    let (forces, torques) = (rows(|c| c.wrench.force)?, rows(|c| c.wrench.torque)?);
    let gaps = flat(py, all.iter().map(|contact| contact.gap));
    record(py, "Contacts", (bodies, points, normals, gaps, forces, torques))
}

/// A `Totals` of all moving bodies, or of the carriers of some links.
pub fn totals<'py>(
    py: Python<'py>,
    simulation: &Simulation,
    names: Option<Vec<String>>,
) -> Result<Any<'py>> {
    let sums = match names {
        None => simulation.totals(),
        Some(names) => {
            let bodies = names.iter().map(|name| carrier(simulation.model(), name));
            simulation.totals_of(bodies.collect::<Result<BTreeSet<_>>>()?)?
        }
    };
    let [center, linear, angular] =
        [sums.center, sums.linear_momentum, sums.angular_momentum].map(|sum| vector(py, &sum));
    record(py, "Totals", (sums.mass, center, linear, angular))
}
