//! The simplest constraint that allows a list of motions.

use linkwork_integration::constraints::{Axis, Ball, Compound, Hinge, Slider};
use linkwork_integration::{BodyId, Error, Joint as ModelJoint};
use linkwork_math::Pose;

use super::{Joint, JointKind};

/// The joint for at least one motion, each given in the child's frame. Its coordinates have the
/// motions' names and references.
pub(super) fn joint(
    motions: &[Joint],
    bodies: [BodyId; 2],
    child_in_parent: &Pose,
) -> Result<ModelJoint, Error> {
    let last = &motions[motions.len() - 1];
    let in_child = Pose::from(last.anchor);
    let in_parent = child_in_parent * in_child;
    let name = motions.iter().map(|motion| motion.name.as_str()).collect::<Vec<_>>().join("+");
    let mut joint = match (motions.len(), last.kind) {
        (1, JointKind::Hinge) => {
            ModelJoint::new(name, &bodies, Hinge::new(in_parent, in_child, last.axis))
        }
        (1, JointKind::Slide) => {
            ModelJoint::new(name, &bodies, Slider::new(in_parent, in_child, last.axis))
        }
        (1, _) => ModelJoint::new(name, &bodies, Ball::new(in_parent, in_child)),
        (count, kind) => {
            let ends_in_ball = kind == JointKind::Ball;
            let axis = |motion: &Joint| match motion.kind {
                JointKind::Hinge => Ok(Axis::hinge(motion.anchor - last.anchor, motion.axis)),
                JointKind::Slide => Ok(Axis::slide(motion.axis)),
                _ => Err(Error::invalid(format!("joint {:?}", motion.name), BALL_NOT_LAST)),
            };
            let axes = motions[..count - usize::from(ends_in_ball)].iter().map(axis);
            let mut compound = Compound::new(in_parent, in_child, axes.collect::<Result<_, _>>()?);
            if ends_in_ball {
                compound = compound.with_ball(Default::default());
            }
            ModelJoint::new(name, &bodies, compound)
        }
    };
    let labels = motions.iter().flat_map(|motion| match motion.kind {
        JointKind::Ball => (0..3).map(|k| (format!("{}.{k}", motion.name), 0.0)).collect(),
        _ => vec![(motion.name.clone(), motion.reference)],
    });
    for (coordinate, label) in joint.coordinates.iter_mut().zip(labels) {
        (coordinate.name, coordinate.offset) = label;
    }
    Ok(joint)
}

const BALL_NOT_LAST: &str = "a ball must be its body's last joint; put a body after it";
