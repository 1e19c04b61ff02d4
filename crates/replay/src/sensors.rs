//! Where a sensor is, and how its numbers are plotted.

use linkwork_integration::{BodyId, Model, Sensor, SensorKind, Target};
use linkwork_math::Vec3;

use crate::series::Chart;

/// The most numbers of one sensor that are plotted.
const MOST_CURVES: usize = 32;

/// The body that a sensor is on, and its point there if it has one.
pub(crate) fn mount(model: &Model, sensor: &Sensor) -> Option<(BodyId, Option<Vec3>)> {
    let coordinate = match sensor.target {
        Target::Body(body) => return Some((body, Some(Vec3::zeros()))),
        Target::Frame(id) => {
            let frame = model.frame(id).ok()?;
            return Some((
                frame.body,
                frame.path.is_empty().then_some(frame.pose.translation.vector),
            ));
        }
        Target::Collider(id) => {
            let collider = model.collider(id).ok()?;
            return Some((collider.body, Some(collider.pose.translation.vector)));
        }
        Target::Coordinate(id) => id,
        Target::Actuator(id) => model.actuator(id).ok()?.coordinate,
        _ => return None,
    };
    Some((*model.joint(coordinate.joint()).ok()?.bodies().last()?, None))
}

/// A sensor's plot, and the label of each of its curves.
pub(crate) fn chart(sensor: &Sensor) -> (Chart, Vec<String>) {
    use SensorKind::*;
    let unit = match sensor.kind {
        Accelerometer | FrameAcceleration => "m/s²",
        FrameAngularAcceleration => "rad/s²",
        Gyro | BallVelocity | FrameAngularVelocity => "rad/s",
        Velocimeter | FrameVelocity | SubtreeVelocity => "m/s",
        FramePosition | SubtreeCenter => "m",
        Force | Touch => "N",
        Torque => "N m",
        SubtreeAngularMomentum => "kg m²/s",
        Clock => "s",
        _ => "",
    };
    let (kind, size) = (sensor.kind.name(), sensor.size());
    let labels = match size {
        1 => vec![String::new()],
        3 | 4 if sensor.data.is_empty() => "wxyz"[4 - size..].chars().map(String::from).collect(),
        _ => (0..size.min(MOST_CURVES)).map(|k| format!("[{k}]")).collect(),
    };
    let note =
        if size > MOST_CURVES { format!(", {MOST_CURVES} of {size}") } else { String::new() };
    (Chart::linear(&format!("{kind}{note}"), unit), labels)
}

/// Whether it measures a force, whose peaks matter more than its latest value.
pub(crate) fn has_peaks(sensor: &Sensor) -> bool {
    use SensorKind::*;
    matches!(sensor.kind, Accelerometer | Force | Torque | Touch | LimitForce)
}
