//! Joint space for `Model`, `Simulation` and `Batch`: arguments in, plain values out.

use linkwork::integration::{Actuator, Error, FrameId, JointAddress, JointKind, Model, Target};
use pyo3::prelude::*;
use pyo3::types::PySlice;

use crate::arguments::{Any, array};
use crate::failure::{Result, value_error};
use crate::readout::frame_named;
use crate::results::{flat, record, shaped};

/// The frame that exactly one of the arguments `body` and `site` names.
pub fn one_frame(model: &Model, names: [Option<&str>; 2]) -> Result<FrameId> {
    match names {
        [Some(body), None] => frame_named(model, body),
        [None, Some(site)] => Ok(model.site_named(site)?),
        _ => Err(value_error("give either body or site")),
    }
}

/// The link at the top of a subtree, or none for the whole model.
pub fn subtree(model: &Model, body: Option<&str>) -> Result<Target> {
    body.map_or(Ok(Target::None), |name| Ok(frame_named(model, name)?.into()))
}

/// A `JointAddress`.
pub fn address<'py>(py: Python<'py>, model: &Model, joint: &JointAddress) -> Result<Any<'py>> {
    let kind = match joint.kind {
        JointKind::Free => "free",
        JointKind::Ball => "ball",
        JointKind::Hinge => "hinge",
        _ => "slide",
    };
    let [qpos, qvel] = [&joint.qpos, &joint.qvel]
        .map(|entries| PySlice::new(py, entries.start as isize, entries.end as isize, 1));
    let (body, range) = (&model.body(joint.body)?.name, (joint.range[0], joint.range[1]));
    record(py, "JointAddress", (&joint.name, kind, body, qpos, qvel, range))
}

/// One of each actuator's ranges, nu × 2.
pub fn actuator_ranges<'py>(
    py: Python<'py>,
    model: &Model,
    range: fn(&Actuator) -> [f64; 2],
) -> Result<Any<'py>> {
    shaped(py, model.actuators().flat_map(|(_, item)| range(item)), &[model.actuators().len(), 2])
}

type Combination = fn(&Model, &[f64], &[f64]) -> std::result::Result<Vec<f64>, Error>;

/// Calls a method of the model that takes two vectors, each given with its name and its length.
pub fn combine<'py>(
    model: &Model,
    method: Combination,
    arguments: [(&str, &Any<'py>, usize); 2],
) -> Result<Any<'py>> {
    let [first, second] = arguments.map(|(name, value, length)| array(name, value, &[length]));
    Ok(flat(arguments[0].1.py(), method(model, &first?, &second?)?))
}
