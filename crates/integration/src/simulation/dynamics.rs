//! The joint tree's equation of motion M q̈ + b = τ, and its Jacobians, with one column for each entry
//! of `qvel`. Loops, contacts, limits, springs and dampers are no part of them.

use linkwork_tree::{Carrier, Motion};
use nalgebra::{DMatrix, DVector, Matrix3xX, Matrix6xX};

use super::Simulation;
use crate::model::check_vector;
use crate::{Error, FrameId, Target};

impl Simulation {
    /// M, with the armature of the tree's coordinates.
    pub fn mass_matrix(&self) -> DMatrix<f64> {
        self.with_configuration(|tree| tree.mass_matrix(&self.model().joint_space().armatures))
    }

    /// b: the forces that balance gravity and the Coriolis and centrifugal terms. Like MuJoCo's
    /// `qfrc_bias`, it has every body's full weight, whatever its `gravity_scale`.
    pub fn bias_forces(&self) -> Result<DVector<f64>, Error> {
        self.with_motion(|motion| motion.bias_forces(&self.model().gravity()))
    }

    /// The forces τ = M q̈ + b that give these accelerations.
    pub fn inverse_dynamics(&self, qacc: &[f64]) -> Result<DVector<f64>, Error> {
        let (gravity, armatures) = (self.model().gravity(), &self.model().joint_space().armatures);
        check_vector("qacc", qacc, armatures.len())?;
        self.with_motion(|motion| motion.inverse_dynamics(&gravity, armatures, qacc))
    }

    /// The accelerations q̈ = M⁻¹ (τ − b) under these forces, in time linear in the joints.
    pub fn forward_dynamics(&self, forces: &[f64]) -> Result<DVector<f64>, Error> {
        let armatures = &self.model().joint_space().armatures;
        check_vector("forces", forces, armatures.len())?;
        let net = DVector::from_column_slice(forces) - self.bias_forces()?;
        let solved = self.with_configuration(|tree| tree.solve(armatures, net.as_slice()));
        solved.ok_or_else(|| Error::invalid("mass matrix", "is singular here, as at gimbal lock"))
    }

    /// J, for which J `qvel` is the [velocity of a frame](Self::frame_velocity), linear rows first.
    pub fn jacobian(&self, frame: FrameId) -> Result<Matrix6xX<f64>, Error> {
        let (carrier, point) = (self.carrier(frame)?, self.frame_pose(frame)?.translation.vector);
        Ok(self.with_configuration(|tree| tree.jacobian(carrier, &point)))
    }

    /// J̇, so that the frame's acceleration is J q̈ + J̇ `qvel`.
    pub fn jacobian_rate(&self, frame: FrameId) -> Result<Matrix6xX<f64>, Error> {
        let (carrier, point) = (self.carrier(frame)?, self.frame_pose(frame)?.translation.vector);
        let velocity = self.frame_velocity(frame)?.linear;
        self.with_motion(|motion| motion.jacobian_rate(carrier, &point, &velocity))
    }

    /// The Jacobian of the centre of mass of a link with all below it, which
    /// [`SubtreeCenter`](crate::SensorKind::SubtreeCenter) reads. [`Target::None`] is all moving bodies.
    pub fn center_jacobian(&self, subtree: impl Into<Target>) -> Result<Matrix3xX<f64>, Error> {
        let (momenta, mass) = self.momenta(subtree.into())?;
        Ok(momenta.fixed_rows::<3>(0) / mass.max(f64::MIN_POSITIVE))
    }

    /// The centroidal momentum matrix of the same bodies: it takes `qvel` to their linear momentum,
    /// and their angular momentum about their centre of mass.
    pub fn momentum_matrix(&self, subtree: impl Into<Target>) -> Result<Matrix6xX<f64>, Error> {
        Ok(self.momenta(subtree.into())?.0)
    }

    fn momenta(&self, subtree: Target) -> Result<(Matrix6xX<f64>, f64), Error> {
        let (model, hierarchy) = (self.model(), self.model().hierarchy());
        let pieces: Vec<_> = match subtree {
            Target::None => (model.parts().bodies.items.iter().enumerate())
                .filter(|(_, body)| body.motion == crate::Motion::Moving)
                .map(|(index, body)| (index, body.mass))
                .collect(),
            Target::Body(_) | Target::Frame(_) | Target::Collider(_) => {
                hierarchy.pieces(model, hierarchy.link(model, subtree)?).collect()
            }
            _ => return Err(Error::invalid("subtree", "must be a body, a frame or a collider")),
        };
        Ok(self.with_configuration(|tree| tree.momentum_matrix(&pieces)))
    }

    pub(super) fn carrier(&self, frame: FrameId) -> Result<Carrier, Error> {
        let (model, frame) = (self.model(), self.model().frame(frame)?);
        let Some(last) = frame.path.last() else {
            return Ok(Carrier::Body(self.body_index(frame.body)?));
        };
        let place = model.joint_space().place_of(model, last.coordinate)?;
        let cause = "moves with a coordinate that is not in the joint tree";
        place
            .map(Carrier::Freedom)
            .ok_or_else(|| Error::invalid(format!("frame {:?}", frame.name), cause))
    }

    fn with_motion<T>(&self, work: impl FnOnce(&Motion) -> T) -> Result<T, Error> {
        let (rates, velocities) = (self.qvel()?, self.reported_velocities());
        Ok(self.with_configuration(|tree| work(&Motion::new(tree, &rates, velocities))))
    }
}
