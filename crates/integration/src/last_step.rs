//! What sensors of force and acceleration need to know of the last step.

use linkwork_math::{Quat, Twist, Vec3, Wrench};

/// One body during the last step, in world axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BodyStep {
    /// Its centre of mass and its orientation when the step began, which is where the forces acted.
    pub center: Vec3,
    pub orientation: Quat,
    /// The mean of its angular velocities before and after.
    pub spin: Vec3,
    /// Δv / h of its centre of mass, and Δω / h.
    pub acceleration: Twist,
    /// The load that the user applied, about its centre of mass.
    pub applied: Wrench,
}
