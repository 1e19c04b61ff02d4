//! Sites, geoms, sensors and queries.

use linkwork::integration::{Hit, Model, Sensor, SensorKind, Simulation, Target};
use linkwork::math::Vec3;
use numpy::{PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;

use crate::arguments::{ANY, Any, array, count, finite, shape_of};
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
    array.cast::<PyArrayDyn<f64>>().map_err(PyErr::from)?.readwrite().make_nonwriteable();
    Ok(array)
}

/// One point or direction, or a row for each of several.
fn vectors(name: &str, value: &Any) -> Result<Vec<Vec3>> {
    let is_single = shape_of(name, value)?.len() == 1;
    let numbers = array(name, value, &[ANY, 3][usize::from(is_single)..])?;
    Ok(numbers.chunks(3).map(Vec3::from_column_slice).collect())
}

/// Rays, which may share one origin or one direction.
fn paired(origins: &[Vec3], directions: &[Vec3]) -> Result<Vec<(Vec3, Vec3)>> {
    let size = match (origins.len(), directions.len()) {
        (1, size) | (size, 1) => size,
        (a, b) if a == b => a,
        (a, b) => return Err(value_error(format!("there are {a} origins but {b} directions"))),
    };
    Ok(origins.iter().copied().cycle().zip(directions.iter().copied().cycle()).take(size).collect())
}

/// The rays of each of a batch's members.
pub fn rays_of_members(
    origins: &Any,
    directions: &Any,
    size: usize,
) -> Result<Vec<Vec<(Vec3, Vec3)>>> {
    let lists = |name: &str, value: &Any| -> Result<Vec<Vec<Vec3>>> {
        let &[_, count, _] = &shape_of(name, value)?[..] else {
            return Ok(vec![vectors(name, value)?; size]);
        };
        let numbers = array(name, value, &[size, count, 3])?;
        let mut all = numbers.chunks(3).map(Vec3::from_column_slice);
        Ok((0..size).map(|_| all.by_ref().take(count).collect()).collect())
    };
    let (origins, directions) = (lists("origins", origins)?, lists("directions", directions)?);
    origins
        .iter()
        .zip(&directions)
        .map(|(origins, directions)| paired(origins, directions))
        .collect()
}

/// The `RayHits` of one simulation.
pub fn raycast<'py>(
    simulation: &Simulation,
    origins: &Any<'py>,
    directions: &Any,
) -> Result<Any<'py>> {
    let rays = paired(&vectors("origins", origins)?, &vectors("directions", directions)?)?;
    let hits = origins.py().detach(|| simulation.raycast(rays))?;
    hits_record(origins.py(), simulation.model(), &hits, &[hits.len()])
}

/// A `RayHits` of the shape (rays) or (members, rays).
pub fn hits_record<'py>(
    py: Python<'py>,
    model: &Model,
    hits: &[Option<Hit>],
    shape: &[usize],
) -> Result<Any<'py>> {
    let distances = hits.iter().map(|hit| hit.map_or(f64::INFINITY, |hit| hit.distance));
    let normals = hits.iter().flat_map(|hit| hit.map_or([0.0; 3], |hit| hit.normal.into()));
    let (distances, normals) =
        (shaped(py, distances, shape)?, shaped(py, normals, &[shape, &[3]].concat())?);
    let (mut bodies, mut geoms) = (vec![None; hits.len()], vec![None; hits.len()]);
    for (index, hit) in hits.iter().enumerate().filter_map(|(k, hit)| Some((k, (*hit)?))) {
        let link = hit.link.map(|link| model.frame(link)).transpose()?;
        bodies[index] = Some(link.map_or("world", |link| &link.name));
        geoms[index] = Some(model.collider(hit.collider)?.name.as_str());
    }
    let &[members, rays] = shape else {
        return record(py, "RayHits", (distances, normals, bodies, geoms));
    };
    let [bodies, geoms] = [&bodies, &geoms]
        .map(|all| (0..members).map(|k| all[k * rays..][..rays].to_vec()).collect::<Vec<_>>());
    record(py, "RayHits", (distances, normals, bodies, geoms))
}

/// The `Separation` of two geoms.
pub fn distance<'py>(
    py: Python<'py>,
    simulation: &Simulation,
    geoms: [&str; 2],
) -> Result<Any<'py>> {
    let [first, second] = geoms.map(|name| simulation.model().collider_named(name));
    let found = simulation.distance([first?, second?])?;
    let points = shaped(py, found.points.iter().flatten().copied(), &[2, 3])?;
    record(py, "Separation", (found.distance, points, vector(py, &found.normal)))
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
