//! Sites, geoms, sensors and rays.

use linkwork::integration::{Sensor, SensorKind, Simulation, Target};
use linkwork::math::Vec3;
use pyo3::prelude::*;

use crate::arguments::{ANY, Any, array, count, finite};
use crate::failure::{Result, value_error};
use crate::results::{flat, quaternion, record, shaped, vector};

/// A `BodyState` of a body, a site or a geom.
pub fn frame_state<'py>(
    py: Python<'py>,
    simulation: &Simulation,
    target: Target,
) -> Result<Any<'py>> {
    let (pose, velocity) = (simulation.pose_of(target)?, simulation.velocity_of(target)?);
    let [x, v, w] = [pose.translation.vector, velocity.linear, velocity.angular]
        .map(|value| vector(py, &value));
    record(py, "BodyState", (x, flat(py, quaternion(&pose.rotation)), v, w))
}

/// An array that raises when it is written to, since that would not reach the simulation.
pub fn read_only(array: Any<'_>) -> Result<Any<'_>> {
    array.call_method1("setflags", (false,))?;
    Ok(array)
}

/// One point or direction, or a row for each of several.
fn vectors(name: &str, value: &Any) -> Result<Vec<Vec3>> {
    let numbers = array(name, value, &[3]).or_else(|_| array(name, value, &[ANY, 3]))?;
    Ok(numbers.chunks(3).map(Vec3::from_column_slice).collect())
}

/// The `RayHits` of rays, which may share one origin or one direction.
pub fn raycast<'py>(
    simulation: &Simulation,
    origins: &Any<'py>,
    directions: &Any,
) -> Result<Any<'py>> {
    let py = origins.py();
    let (origins, directions) = (vectors("origins", origins)?, vectors("directions", directions)?);
    let size = match (origins.len(), directions.len()) {
        (1, size) | (size, 1) => size,
        (a, b) if a == b => a,
        (a, b) => return Err(value_error(format!("there are {a} origins but {b} directions"))),
    };
    let rays = origins.into_iter().cycle().zip(directions.into_iter().cycle()).take(size);
    let (hits, model) = (py.detach(|| simulation.raycast(rays))?, simulation.model());
    let distances = flat(py, hits.iter().map(|hit| hit.map_or(f64::INFINITY, |hit| hit.distance)));
    let normals = hits.iter().flat_map(|hit| hit.map_or([0.0; 3], |hit| hit.normal.into()));
    let (mut bodies, mut geoms) = (vec![None; size], vec![None; size]);
    for (index, hit) in hits.iter().enumerate().filter_map(|(k, hit)| Some((k, (*hit)?))) {
        let link = hit.link.map(|link| model.frame(link)).transpose()?;
        bodies[index] = Some(link.map_or("world", |link| &link.name));
        geoms[index] = Some(model.collider(hit.collider)?.name.as_str());
    }
    record(py, "RayHits", (distances, shaped(py, normals, &[size, 3])?, bodies, geoms))
}

/// A sensor from the arguments of `ModelBuilder.add_sensor`.
pub fn described(
    name: &str,
    kind: &str,
    [target, reference]: [(Target, bool); 2],
    cutoff: f64,
    data: Option<&str>,
    slots: i64,
    reduce: &str,
) -> Result<Sensor> {
    let mut sensor =
        Sensor::new(name, kind.parse::<SensorKind>()?, target.0).relative_to(reference.0);
    (sensor.cutoff, sensor.slots) = (finite("cutoff", cutoff)?, count("slots", slots)?);
    (sensor.reduction, sensor.subtrees) = (reduce.parse()?, [target.1, reference.1]);
    if let Some(words) = data {
        sensor.data =
            words.split_whitespace().map(|word| Ok(word.parse()?)).collect::<Result<_>>()?;
    }
    Ok(sensor)
}
