//! How the tree accelerates under a unit force in the file's pose. `dampratio`, `springdamper`
//! and a muscle's default force are defined by it.
//!
//! This is Featherstone's articulated-body solve of M q̈ = τ, with spatial vectors as (linear,
//! angular) about the world's origin.

use std::collections::HashMap;

use linkwork_integration::{BodyId, CoordinateId};
use linkwork_math::nalgebra::{Matrix6, Vector6};
use linkwork_math::{MassProperties, Mat3, Pose, Vec3, cross_matrix};

use super::Assembly;
use super::joints::Joint;
use crate::tree::JointKind;
use crate::xml::Element;
use crate::{ErrorKind, Result};

type Spatial = Vector6<f64>;

/// Each solve visits every freedom, so this bounds their product.
const MAX_WORK: usize = 200_000_000;

pub(super) struct Response {
    /// J M⁻¹ Jᵀ.
    pub inverse_inertia: f64,
    /// ‖M⁻¹ Jᵀ‖.
    pub acceleration: f64,
}

pub(super) struct Mobility {
    /// A parent comes before its children. The first stands for the world.
    freedoms: Vec<Freedom>,
    /// The last freedom on the way to each body.
    last_of: HashMap<BodyId, usize>,
    work: usize,
}

#[derive(Default)]
struct Freedom {
    parent: usize,
    /// S.
    motion: Spatial,
    /// U = Iᴬ S.
    momentum: Spatial,
    /// D = Sᵀ U + armature.
    inertia: f64,
}

impl Assembly<'_, '_> {
    pub(super) fn response(&mut self, id: CoordinateId, cause: Element) -> Result<Response> {
        if self.mobility.is_none() {
            self.report_tendon_armature();
        }
        let wrenches = self.wrenches(id, 1.0);
        let mobility = self.mobility.take().unwrap_or_else(|| Mobility::new(self));
        let mobility = self.mobility.insert(mobility);
        mobility.work += mobility.freedoms.len();
        if mobility.work > MAX_WORK {
            let remedy =
                "too many gains are derived from inertia; give stiffness and damping directly";
            return Err(cause.error(ErrorKind::Limit, remedy));
        }
        let mut forces = vec![Spatial::zeros(); mobility.freedoms.len()];
        for (body, wrench) in wrenches {
            forces[mobility.last_of.get(&body).copied().unwrap_or(0)] +=
                spatial(wrench.force, wrench.torque);
        }
        Ok(mobility.solve(forces))
    }

    fn report_tendon_armature(&mut self) {
        for (tendon, length) in self.extras.tendons.iter().zip(&self.tendons) {
            let joint = length.and_then(|length| self.builder.joint(length.joint()).ok());
            if joint.is_some_and(|joint| joint.coordinates[0].armature > 0.0) {
                let message = "its armature acts, but is left out of the inertia behind dampratio, \
                    springdamper and muscles' default forces";
                self.warnings.add(tendon.attributes.element, message);
            }
        }
    }
}

impl Mobility {
    fn new(assembly: &Assembly) -> Self {
        let (mut freedoms, mut last_of) = (vec![Freedom::default()], HashMap::new());
        let mut inertias = vec![Matrix6::zeros()];
        let mut last = vec![0; assembly.tree.bodies.len()];
        let mut joints = assembly.joint_order().into_iter().peekable();
        for (index, body) in assembly.tree.bodies.iter().enumerate().skip(1) {
            last[index] = last[body.parent];
            while let Some(joint) = joints.next_if(|&j| assembly.tree.joints[j].body == index) {
                let joint = &assembly.joints[joint];
                for (k, motion) in motions(joint, &body.world_pose).into_iter().enumerate() {
                    let (mut inertia, mut child) = (0.0, assembly.placements[index].body);
                    if let Some(id) = joint.coordinates.get(k)
                        && let Ok(owner) = assembly.builder.joint(id.joint())
                    {
                        (inertia, child) =
                            (owner.coordinates[id.index()].armature, owner.bodies()[1]);
                    }
                    let parent = std::mem::replace(&mut last[index], freedoms.len());
                    last_of.insert(child, last[index]);
                    freedoms.push(Freedom { parent, motion, momentum: Spatial::zeros(), inertia });
                    inertias.push(Matrix6::zeros());
                }
            }
            let mass = assembly.inertias[index].properties().transformed(&body.world_pose);
            inertias[last[index]] += spatial_inertia(&mass);
        }
        for (index, freedom) in freedoms.iter_mut().enumerate().skip(1).rev() {
            freedom.momentum = inertias[index] * freedom.motion;
            freedom.inertia = (freedom.inertia + freedom.motion.dot(&freedom.momentum)).max(1e-30);
            let passed =
                inertias[index] - freedom.momentum * freedom.momentum.transpose() / freedom.inertia;
            inertias[freedom.parent] += passed;
        }
        Self { freedoms, last_of, work: 0 }
    }

    /// `forces` holds the wrench on the body that each freedom moves.
    fn solve(&self, mut forces: Vec<Spatial>) -> Response {
        let mut response = Response { inverse_inertia: 0.0, acceleration: 0.0 };
        let mut torques = vec![0.0; forces.len()];
        for (index, freedom) in self.freedoms.iter().enumerate().skip(1).rev() {
            torques[index] = freedom.motion.dot(&forces[index]);
            response.inverse_inertia += torques[index].powi(2) / freedom.inertia;
            let passed = forces[index] - freedom.momentum * (torques[index] / freedom.inertia);
            forces[freedom.parent] += passed;
        }
        let mut accelerations = vec![Spatial::zeros(); forces.len()];
        for (index, freedom) in self.freedoms.iter().enumerate().skip(1) {
            let above = accelerations[freedom.parent];
            let own = (torques[index] - freedom.momentum.dot(&above)) / freedom.inertia;
            accelerations[index] = above + freedom.motion * own;
            response.acceleration = response.acceleration.hypot(own);
        }
        response
    }
}

/// S for each freedom of a joint whose body is at `pose`.
fn motions(joint: &Joint, pose: &Pose) -> Vec<Spatial> {
    let anchor = pose.translation.vector + pose.rotation * joint.anchor;
    let turn = |axis: Vec3| spatial(anchor.cross(&(pose.rotation * axis)), pose.rotation * axis);
    let (slide, basis) = (|axis| spatial(axis, Vec3::zeros()), [Vec3::x(), Vec3::y(), Vec3::z()]);
    match joint.kind {
        JointKind::Hinge => vec![turn(joint.axis)],
        JointKind::Slide => vec![slide(pose.rotation * joint.axis)],
        JointKind::Ball => basis.map(turn).to_vec(),
        JointKind::Free => [basis.map(slide), basis.map(turn)].concat(),
    }
}

fn spatial(linear: Vec3, angular: Vec3) -> Spatial {
    Spatial::new(linear.x, linear.y, linear.z, angular.x, angular.y, angular.z)
}

fn spatial_inertia(mass: &MassProperties) -> Matrix6<f64> {
    let moment = cross_matrix(&mass.center) * mass.mass;
    let blocks =
        [[Mat3::identity() * mass.mass, -moment], [moment, mass.inertia_about(&Vec3::zeros())]];
    Matrix6::from_fn(|row, column| blocks[row / 3][column / 3][(row % 3, column % 3)])
}
