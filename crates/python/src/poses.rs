//! A sequence of poses as a recording, without stepping.

use linkwork::integration::Simulation as Native;
use linkwork::math::Pose;
use linkwork::replay::Recording;
use pyo3::prelude::*;

use crate::arguments::{ANY, Any, Optional, array, unit_quaternion};
use crate::failure::{Result, caught, value_error};
use crate::held::Held;
use crate::readout::links;
use crate::simulation::Simulation;

/// Records `copy` in each of `count` poses, into which `place` puts it.
fn record(
    copy: &Bound<Simulation>,
    count: usize,
    interval: f64,
    place: impl Fn(usize) -> Result<()>,
) -> Result<Recording> {
    let mut recording = None;
    for index in 0..count {
        copy.py().check_signals()?;
        place(index)?;
        let mut copy = Held::try_from(copy)?;
        caught(|| match &mut recording {
            None => recording = Some(Recording::of_poses(copy.native())),
            Some(recording) => recording.record_pose(copy.native(), interval),
        })?;
    }
    recording.ok_or_else(|| value_error("there must be at least one pose to replay"))
}

/// Records rows that are each assigned to the attribute `name`.
pub fn of_rows(
    copy: &Bound<Simulation>,
    name: &str,
    rows: &Any,
    interval: f64,
) -> Result<Recording> {
    let (count, width) = (rows.len()?, copy.getattr(name)?.len()?);
    if count > 0 {
        array(name, rows, &[ANY, width])?;
    }
    record(copy, count, interval, |index| Ok(copy.setattr(name, rows.get_item(index)?)?))
}

/// Records a position, and perhaps an orientation, of every link in every pose.
pub fn of_bodies(
    copy: &Bound<Simulation>,
    positions: &Any,
    orientations: Optional,
    interval: f64,
) -> Result<Recording> {
    let (count, bodies) = (positions.len()?, links(Held::try_from(copy)?.native().model()).count());
    let positions = array("positions", positions, &[count, bodies, 3])?;
    let orientations = orientations.map(|all| array("orientations", all, &[count, bodies, 4]));
    let orientations = orientations.transpose()?;
    let place = |sim: &mut Native, index: usize| -> Result<()> {
        let model = sim.model().clone();
        for ((id, link), k) in links(&model).zip(index * bodies..) {
            // A link that is fused into the world, or lies inside a joint, places no body.
            if link.body == linkwork::integration::BodyId::WORLD || !link.path.is_empty() {
                continue;
            }
            let rotation = match &orientations {
                Some(all) => unit_quaternion("orientations", &all[4 * k..][..4])?,
                None => sim.frame_pose(id)?.rotation,
            };
            let pose = Pose::from_parts(positions.as_chunks::<3>().0[k].into(), rotation);
            sim.set_pose(link.body, pose * link.pose.inverse())?;
        }
        Ok(())
    };
    record(copy, count, interval, |index| place(Held::try_from(copy)?.native(), index))
}
