//! Evaluates the model's coordinates before there is a simulation: MJCF defines rest lengths,
//! length ranges and some gains by what they are in a given pose.

use std::collections::HashMap;

use linkwork_integration::constraints::{BodyPose, Constraint, Context, Jacobian};
use linkwork_integration::{self as model, BodyId, CoordinateId};
use linkwork_math::{Pose, Vec3, Wrench, quat_from_rotation_vector};

use super::Assembly;
use super::joints::Joint;
use crate::tree::JointKind;

/// A value for each hinge and slide, and the world poses of the bodies if those differ from the
/// file's.
#[derive(Default)]
pub(super) struct Configuration {
    values: HashMap<CoordinateId, f64>,
    poses: HashMap<BodyId, Pose>,
}

impl Assembly<'_, '_> {
    /// Ball and free joints stay as in the file.
    pub(super) fn configure(&self, value_of: impl Fn(&Joint) -> f64) -> Configuration {
        let mut configuration = Configuration::default();
        let mut poses: Vec<_> = self.tree.bodies.iter().map(|body| body.pose).collect();
        let mut is_moved = false;
        for (joint, part) in self.joints.iter().zip(&self.tree.joints) {
            let (Some(id), value) = (joint.scalar(), value_of(joint)) else { continue };
            configuration.values.insert(id, value);
            is_moved |= value != joint.reference;
            let motion = joint.axis * (value - joint.reference);
            poses[part.body] *= match joint.kind {
                JointKind::Slide => Pose::from(motion),
                _ => Pose::rotation_wrt_point(
                    quat_from_rotation_vector(&motion),
                    joint.anchor.into(),
                ),
            };
        }
        for (index, body) in self.tree.bodies.iter().enumerate().skip(1).filter(|_| is_moved) {
            poses[index] = poses[body.parent] * poses[index];
            let placement = self.placements[index];
            if !placement.is_folded {
                configuration.poses.insert(placement.body, poses[index] * placement.pose.inverse());
            }
        }
        configuration
    }

    /// The value of a hinge, a slide, a tendon or a transmission.
    pub(super) fn measure(&self, id: CoordinateId, at: &Configuration) -> f64 {
        if let Some(&value) = at.values.get(&id) {
            return value;
        }
        let Ok(joint) = self.builder.joint(id.joint()) else { return 0.0 };
        let Some(coupling) = joint.as_coupling() else {
            let values = joint.constraint().map(|c| self.values(joint.bodies(), &**c, at));
            return values.map_or(0.0, |values| values[id.index()]);
        };
        let term = |(id, coefficients): &(CoordinateId, Vec<f64>)| {
            let value = self.measure(*id, at);
            coefficients.iter().rfold(0.0, |sum, coefficient| sum * value + coefficient)
        };
        coupling.terms.iter().map(term).sum()
    }

    /// The first coordinate of a joint that is not in the model.
    pub(super) fn measure_at_start(&self, joint: &model::Joint) -> f64 {
        let start = Configuration::default();
        joint.constraint().map_or(0.0, |c| self.values(joint.bodies(), &**c, &start)[0])
    }

    fn values(
        &self,
        bodies: &[BodyId],
        constraint: &dyn Constraint,
        at: &Configuration,
    ) -> Vec<f64> {
        let (poses, slots) = self.poses(bodies, at);
        let mut values = vec![0.0; constraint.coordinates().len()];
        constraint.coordinate_values(&Context::new(&poses, &slots), &mut values);
        values
    }

    fn poses(&self, bodies: &[BodyId], at: &Configuration) -> (Vec<BodyPose>, Vec<u32>) {
        let start = |body| self.builder.body(body).map_or(Pose::identity(), |body| body.pose);
        let pose = |&body| {
            BodyPose::new(&at.poses.get(&body).copied().unwrap_or(start(body)), Vec3::zeros())
        };
        (bodies.iter().map(pose).collect(), (0..bodies.len() as u32).collect())
    }

    /// The wrenches, about the world's origin, of the force `scale` on a coordinate at the start.
    /// Couplings are taken as linear, which tendons and transmissions are.
    pub(super) fn wrenches(&self, id: CoordinateId, scale: f64) -> Vec<(BodyId, Wrench)> {
        let Ok(joint) = self.builder.joint(id.joint()) else { return Vec::new() };
        let Some(constraint) = joint.constraint() else {
            let terms = joint.as_coupling().into_iter().flat_map(|coupling| &coupling.terms);
            return terms
                .flat_map(|(term, c)| self.wrenches(*term, scale * c.get(1).unwrap_or(&0.0)))
                .collect();
        };
        let (poses, slots) = self.poses(joint.bodies(), &Configuration::default());
        let rows = constraint.coordinates().len();
        let mut entries = vec![[0.0; 6]; rows * poses.len()];
        let context = Context::new(&poses, &slots);
        constraint.coordinate_jacobian(&context, &mut Jacobian::new(&mut entries, rows));
        let wrenches = poses.iter().zip(entries.chunks(rows)).map(|(pose, block)| {
            Wrench::from(block[id.index()].map(|entry| entry * scale)).shifted(&-pose.center())
        });
        joint.bodies().iter().copied().zip(wrenches).collect()
    }
}
