//! How the tree accelerates under a unit force in the file's pose. `dampratio`, `springdamper`,
//! `solimp` and a muscle's default force are defined by it.
//!
//! This is Featherstone's articulated-body solve of M q̈ = τ, with spatial vectors as (linear,
//! angular) about the world's origin.

use std::collections::HashMap;
use std::ops::Range;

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

/// Means of the diagonal of J M⁻¹ Jᵀ.
pub(super) struct InverseMasses {
    /// For each body of the file, that of its centre of mass and that of its rotation.
    pub of_links: Vec<[f64; 2]>,
    /// For each of its joints, that of the freedoms.
    pub of_joints: Vec<f64>,
}

pub(super) struct Mobility {
    /// A parent comes before its children. The first stands for the world.
    freedoms: Vec<Freedom>,
    /// The last freedom on the way to each body.
    last_of: HashMap<BodyId, usize>,
    /// The same for each body of the file, and the freedoms of each of its joints.
    last_of_link: Vec<usize>,
    of_joint: Vec<Range<usize>>,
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
        self.solve_for(id, cause)
    }

    /// J M⁻¹ Jᵀ of a coordinate.
    pub(super) fn inverse_mass(&mut self, id: CoordinateId, cause: Element) -> Result<f64> {
        Ok(self.solve_for(id, cause)?.inverse_inertia)
    }

    /// One outward pass gives each freedom's Ω = J M⁻¹ Jᵀ, the response of what it moves to a wrench:
    /// Ω = L Ω_parent Lᵀ + S Sᵀ / D, with L = E − S Uᵀ / D.
    pub(super) fn inverse_masses(&mut self) -> InverseMasses {
        let mobility = self.mobility.take().unwrap_or_else(|| Mobility::new(self));
        let (mut responses, mut diagonal) = (vec![Matrix6::zeros()], vec![0.0]);
        for Freedom { parent, motion, momentum, inertia } in &mobility.freedoms[1..] {
            let yielded: Spatial = responses[*parent] * momentum / *inertia;
            let own = (1.0 + momentum.dot(&yielded)) / inertia;
            let cross = motion * yielded.transpose();
            responses.push(
                responses[*parent] - cross - cross.transpose() + motion * motion.transpose() * own,
            );
            diagonal.push(own);
        }
        let of_link = |(index, &last): (usize, &usize)| {
            let center = (self.tree.bodies[index].world_pose * self.inertias[index].frame)
                .translation
                .vector;
            let mean = |wrench: &dyn Fn(Vec3) -> Spatial| {
                (0..3)
                    .map(|k| wrench(Vec3::ith(k, 1.0)))
                    .map(|w| w.dot(&(responses[last] * w)))
                    .sum::<f64>()
                    / 3.0
            };
            [
                mean(&|axis| spatial(axis, center.cross(&axis))),
                mean(&|axis| spatial(Vec3::zeros(), axis)),
            ]
        };
        let of_joint =
            |own: &Range<usize>| diagonal[own.clone()].iter().sum::<f64>() / own.len() as f64;
        let masses = InverseMasses {
            of_links: mobility.last_of_link.iter().enumerate().map(of_link).collect(),
            of_joints: mobility.of_joint.iter().map(of_joint).collect(),
        };
        self.mobility = Some(mobility);
        masses
    }

    fn solve_for(&mut self, id: CoordinateId, cause: Element) -> Result<Response> {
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
        let mut of_joint = vec![0..0; assembly.joints.len()];
        let mut joints = assembly.joint_order().into_iter().peekable();
        for (index, body) in assembly.tree.bodies.iter().enumerate().skip(1) {
            last[index] = last[body.parent];
            while let Some(joint) = joints.next_if(|&j| assembly.tree.joints[j].body == index) {
                let (own, joint) = (&mut of_joint[joint], &assembly.joints[joint]);
                let motions = motions(joint, &body.world_pose);
                *own = freedoms.len()..freedoms.len() + motions.len();
                for (k, motion) in motions.into_iter().enumerate() {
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
        Self { freedoms, last_of, last_of_link: last, of_joint, work: 0 }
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
