//! The analyses of a mechanism: arguments in, the data classes of `_types.py` out.

use std::ffi::CString;

use linkwork::analysis::{
    self as native, Accelerations, Equilibrium, Modes, Reactions, Sample, Waypoint,
};
use linkwork::constraints::Profile;
use linkwork::integration::{CoordinateForces, CoordinateId, Model, Role};
use linkwork::math::nalgebra::DMatrix;
use linkwork::math::{Pose, Twist, Vec3};
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};

use crate::arguments::{ANY, Any, Optional, array, unit_quaternion};
use crate::failure::{Result, value_error};
use crate::readout::{contact_record, frame_named, links};
use crate::results::{flat, record, shaped, wrench};

/// For each name, the values, the rates and the accelerations at every time.
pub type Motions<'a, 'py> = Option<&'a Bound<'py, PyMapping>>;

/// The profile that exactly one of the arguments describes.
pub fn profile(polynomial: Optional, harmonic: Optional, spline: Optional) -> Result<Profile> {
    match (polynomial, harmonic, spline) {
        (Some(given), None, None) => Ok(Profile::polynomial(array("polynomial", given, &[ANY])?)),
        (None, Some(given), None) => {
            let all = array("harmonic", given, &[4])?;
            Ok(Profile::harmonic(all[0], all[1], all[2], all[3]))
        }
        (None, None, Some(given)) => {
            Ok(Profile::spline(array("spline", given, &[ANY, 2])?.as_chunks::<2>().0))
        }
        _ => Err(value_error("give one of polynomial, harmonic and spline")),
    }
}

/// Each name with its three arrays, whose rows have these widths. A width of 1 stands for no axis.
fn motions(
    given: Motions,
    count: usize,
    widths: [usize; 3],
) -> Result<Vec<(String, [Vec<f64>; 3])>> {
    let Some(given) = given else { return Ok(Vec::new()) };
    let read = |item: Any| {
        let (name, motion): (String, Any) = item.extract()?;
        if motion.len().ok() != Some(3) {
            return Err(value_error(format!("{name:?} needs values, rates and accelerations")));
        }
        let [a, b, c] = [0, 1, 2].map(|k| {
            let what = format!("the {} of {name:?}", ["values", "rates", "accelerations"][k]);
            array(&what, &motion.get_item(k)?, &[count, widths[k]][..widths[k].min(2)])
        });
        Ok((name, [a?, b?, c?]))
    };
    given.items()?.iter().map(read).collect()
}

pub fn waypoints(
    model: &Model,
    times: &Any,
    [coordinates, points, frames]: [Motions; 3],
) -> Result<Vec<Waypoint>> {
    let times = array("times", times, &[ANY])?;
    let coordinates = motions(coordinates, times.len(), [1; 3])?;
    let (points, frames) =
        (motions(points, times.len(), [3; 3])?, motions(frames, times.len(), [7, 6, 6])?);
    let waypoint = |(k, &time): (usize, &f64)| {
        let mut waypoint = Waypoint::at(time);
        for (name, motion) in &coordinates {
            waypoint = waypoint
                .coordinate(model.coordinate_named(name)?, motion.each_ref().map(|all| all[k]));
        }
        for (name, motion) in &points {
            let motion = motion.each_ref().map(|all| Vec3::from(all.as_chunks::<3>().0[k]));
            waypoint = waypoint.point(frame_named(model, name)?, motion);
        }
        for (name, [poses, velocities, accelerations]) in &frames {
            let (position, turn) = poses[7 * k..][..7].split_at(3);
            let pose = Pose::from_parts(
                Vec3::from_column_slice(position).into(),
                unit_quaternion(name, turn)?,
            );
            let [velocity, acceleration] =
                [velocities, accelerations].map(|all| Twist::from(all.as_chunks::<6>().0[k]));
            waypoint = waypoint.frame(frame_named(model, name)?, pose, velocity, acceleration);
        }
        Ok(waypoint)
    };
    times.iter().enumerate().map(waypoint).collect()
}

/// The coordinates of these names, or else those of the actuators.
pub fn driven(model: &Model, names: Option<Vec<String>>) -> Result<Vec<CoordinateId>> {
    match names {
        Some(names) => names.iter().map(|name| Ok(model.coordinate_named(name)?)).collect(),
        None => Ok(model.actuators().map(|(_, actuator)| actuator.coordinate).collect()),
    }
}

fn rows<'py, 'a>(
    py: Python<'py>,
    rows: impl ExactSizeIterator<Item = &'a [f64]>,
    width: usize,
) -> Result<Any<'py>> {
    let count = rows.len();
    shaped(py, rows.flatten().copied(), &[count, width])
}

fn reactions<'py>(py: Python<'py>, model: &Model, found: &Reactions) -> Result<Any<'py>> {
    let (joints, multipliers) = (PyDict::new(py), PyDict::new(py));
    for (id, joint) in model.joints().filter(|(_, joint)| !joint.rows().is_empty()) {
        joints.set_default(&joint.name, wrench(py, found.joint_wrench(id)?))?;
        multipliers.set_default(&joint.name, flat(py, found.multipliers(id)?.to_vec()))?;
    }
    let by_coordinate = |cause: fn(CoordinateForces) -> f64| {
        let forces = PyDict::new(py);
        for (id, coordinate) in model.coordinates() {
            forces.set_default(&coordinate.name, cause(found.coordinate_forces(id)?))?;
        }
        Result::Ok(forces)
    };
    let (drive, limit) = (by_coordinate(|own| own.drive)?, by_coordinate(|own| own.limit)?);
    let (friction, passive) =
        (by_coordinate(|own| own.friction)?, by_coordinate(|own| own.passive)?);
    let actuators = model.actuators().map(|(id, _)| Ok(found.actuator_force(id)?));
    let actuators = flat(py, actuators.collect::<Result<Vec<_>>>()?);
    let contacts = contact_record(py, model, found.contacts().iter().collect())?;
    record(
        py,
        "Reactions",
        (joints, multipliers, drive, limit, friction, passive, actuators, contacts),
    )
}

pub fn accelerations<'py>(
    py: Python<'py>,
    model: &Model,
    found: &Accelerations,
) -> Result<Any<'py>> {
    let twists = links(model).map(|(id, _)| Ok(found.frame(id)?)).collect::<Result<Vec<_>>>()?;
    let linear = rows(py, twists.iter().map(|twist| twist.linear.as_slice()), 3)?;
    let angular = rows(py, twists.iter().map(|twist| twist.angular.as_slice()), 3)?;
    let forces = reactions(py, model, found.reactions())?;
    record(py, "Accelerations", (flat(py, found.qacc().to_vec()), linear, angular, forces))
}

pub fn trajectory<'py>(
    py: Python<'py>,
    model: &Model,
    samples: &[Sample],
    driven: usize,
) -> Result<Any<'py>> {
    let each = |field: fn(&Sample) -> &[f64], width| rows(py, samples.iter().map(field), width);
    let (forces, qpos) = (each(|own| &own.forces, driven)?, each(|own| &own.qpos, model.nq())?);
    let (qvel, qacc) =
        (each(|own| &own.qvel, model.nv())?, each(|own| own.accelerations.qacc(), model.nv())?);
    let all = samples.iter().map(|own| reactions(py, model, own.accelerations.reactions()));
    record(py, "ActuatorForces", (forces, qpos, qvel, qacc, all.collect::<Result<Vec<_>>>()?))
}

fn described(model: &Model, roles: &[Role]) -> Vec<String> {
    roles.iter().map(|role| role.describe(model)).collect()
}

fn linearized<'py>(py: Python<'py>, model: &Model, own: &native::Linearized) -> Result<Any<'py>> {
    let matrix =
        |m: &DMatrix<f64>| shaped(py, m.transpose().iter().copied(), &[m.nrows(), m.ncols()]);
    let (mass, damping, stiffness) =
        (matrix(own.mass())?, matrix(own.damping())?, matrix(own.stiffness())?);
    let (held, switches) = (described(model, own.held()), described(model, own.switches()));
    record(
        py,
        "Linearized",
        (mass, damping, stiffness, matrix(own.basis())?, own.independent(), held, switches),
    )
}

pub fn equilibrium<'py>(py: Python<'py>, model: &Model, found: &Equilibrium) -> Result<Any<'py>> {
    let linear = found.linearized().ok().map(|own| linearized(py, model, own)).transpose()?;
    let (qpos, forces) =
        (flat(py, found.qpos().to_vec()), reactions(py, model, found.reactions())?);
    record(py, "Equilibrium", (qpos, found.is_stable()?, found.iterations(), forces, linear))
}

/// Warns of what the modes are true of on one side only.
pub fn modes<'py>(py: Python<'py>, model: &Model, found: &Modes) -> Result<Any<'py>> {
    let switches = described(model, found.equilibrium.linearized()?.switches());
    if !switches.is_empty() {
        let text =
            format!("these hold against a small motion one way only: {}", switches.join(", "));
        PyErr::warn(
            py,
            &py.get_type::<PyUserWarning>(),
            &CString::new(text).unwrap_or_default(),
            1,
        )?;
    }
    let shapes = rows(py, found.modes.iter().map(|mode| &mode.shape[..]), model.nv())?;
    let ratios = flat(py, found.modes.iter().map(|mode| mode.damping_ratio));
    let leaders: Vec<&str> = found.modes.iter().map(|mode| mode.leader.as_str()).collect();
    let about = equilibrium(py, model, &found.equilibrium)?;
    record(py, "Modes", (flat(py, found.frequencies()), shapes, ratios, leaders, about))
}
