//! Mass, centre of mass and inertia: sums, changes of frame, and the response to loads.

use std::iter::Sum;
use std::ops::Add;

use crate::{Mat3, Pose, Quat, Twist, Vec3, Wrench, principal_axes};

/// How a body's mass is distributed, in some frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MassProperties {
    /// Mass, kg.
    pub mass: f64,
    /// Centre of mass, m.
    pub center: Vec3,
    /// Inertia about the centre of mass in the frame's axes, kg m².
    pub inertia: Mat3,
}

/// Why mass properties cannot belong to a moving body.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum MassError {
    /// The mass is zero, negative or not finite.
    #[error("the mass must be positive and finite, but is {0}")]
    Mass(f64),
    /// The centre of mass is not finite.
    #[error("the centre of mass is not finite")]
    Center,
    /// The inertia is not finite.
    #[error("the inertia is not finite")]
    InertiaNotFinite,
    /// The inertia differs from its transpose.
    #[error("the inertia is not symmetric")]
    InertiaNotSymmetric,
    /// A principal moment is zero or negative.
    #[error("the inertia must be positive definite, but its principal moments are {0:?}")]
    InertiaNotPositive([f64; 3]),
    /// A mesh does not bound a solid.
    #[error("the mesh encloses no volume: it is flat, or not closed with one winding")]
    NoVolume,
}

impl MassProperties {
    /// No mass at all: the neutral element of a sum.
    pub const ZERO: Self = Self::new(
        0.0,
        Vec3::new(0.0, 0.0, 0.0),
        Mat3::new(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    );

    /// From the mass, its centre, and the inertia about that centre.
    pub const fn new(mass: f64, center: Vec3, inertia: Mat3) -> Self {
        Self { mass, center, inertia }
    }

    /// From principal moments, and the rotation from their axes to the frame's: I = R diag(λ) Rᵀ.
    pub fn from_principal(mass: f64, center: Vec3, moments: &Vec3, axes: &Quat) -> Self {
        Self::new(mass, center, rotate_tensor(&Mat3::from_diagonal(moments), axes))
    }

    /// From an inertia given about `point` and not about the centre of mass.
    pub fn from_inertia_about(mass: f64, center: Vec3, point: &Vec3, inertia: &Mat3) -> Self {
        Self::new(mass, center, inertia - point_inertia(mass, &(center - point)))
    }

    /// The same body in the frame that `pose` maps into: I′ = R I Rᵀ.
    #[must_use]
    pub fn transformed(&self, pose: &Pose) -> Self {
        let center = pose.rotation * self.center + pose.translation.vector;
        Self::new(self.mass, center, rotate_tensor(&self.inertia, &pose.rotation))
    }

    /// The same shape with its density scaled to give `mass`. A massless body becomes a point mass.
    #[must_use]
    pub fn with_mass(&self, mass: f64) -> Self {
        let scale = if self.mass == 0.0 { 0.0 } else { mass / self.mass };
        Self::new(mass, self.center, self.inertia * scale)
    }

    /// The inertia about any point: I + m (dᵀd E − d dᵀ), with d measured from the centre of mass.
    pub fn inertia_about(&self, point: &Vec3) -> Mat3 {
        self.inertia + point_inertia(self.mass, &(point - self.center))
    }

    /// The moment of inertia about the line through `point` along the unit `axis`.
    pub fn moment_about_axis(&self, point: &Vec3, axis: &Vec3) -> f64 {
        axis.dot(&(self.inertia_about(point) * axis))
    }

    /// The angular momentum about the centre of mass: L = I ω.
    pub fn angular_momentum(&self, angular_velocity: &Vec3) -> Vec3 {
        self.inertia * angular_velocity
    }

    /// The torque about the centre of mass that a motion needs: τ = I α + ω × I ω.
    pub fn torque(&self, angular_velocity: &Vec3, angular_acceleration: &Vec3) -> Vec3 {
        self.inertia * angular_acceleration
            + angular_velocity.cross(&self.angular_momentum(angular_velocity))
    }

    /// The kinetic energy, given the twist of the centre of mass.
    pub fn kinetic_energy(&self, twist: &Twist) -> f64 {
        0.5 * Wrench::new(twist.linear * self.mass, self.angular_momentum(&twist.angular))
            .power(twist)
    }

    /// What an impulse p at `point` adds to a free body's twist: Δv = p/m and Δω = I⁻¹ (r × p).
    pub fn impulse_response(&self, impulse: &Vec3, point: &Vec3) -> Result<Twist, MassError> {
        self.validate()?;
        let (moments, axes) = principal_axes(&self.inertia);
        let moment = axes.inverse() * (point - self.center).cross(impulse);
        Ok(Twist::new(impulse / self.mass, axes * moment.component_div(&moments)))
    }

    /// What an impulse at `point` adds to the rate of a body hinged at `pivot` about the unit
    /// `axis`. The hinge takes the rest of the impulse.
    pub fn hinged_impulse_response(
        &self,
        impulse: &Vec3,
        point: &Vec3,
        pivot: &Vec3,
        axis: &Vec3,
    ) -> f64 {
        axis.dot(&(point - pivot).cross(impulse)) / self.moment_about_axis(pivot, axis)
    }

    /// Checks that the mass is positive, the inertia symmetric positive definite, and all finite.
    pub fn validate(&self) -> Result<(), MassError> {
        let inertia = &self.inertia;
        if !(self.mass > 0.0 && self.mass.is_finite()) {
            return Err(MassError::Mass(self.mass));
        }
        if !self.center.iter().all(|x| x.is_finite()) {
            return Err(MassError::Center);
        }
        if !inertia.iter().all(|x| x.is_finite()) {
            return Err(MassError::InertiaNotFinite);
        }
        if (inertia - inertia.transpose()).amax() > 1e-9 * inertia.amax() {
            return Err(MassError::InertiaNotSymmetric);
        }
        let (moments, _) = principal_axes(inertia);
        // A moment lost in the round-off of the largest has no usable inverse.
        if moments.min() <= 4.0 * f64::EPSILON * moments.amax() {
            return Err(MassError::InertiaNotPositive(moments.into()));
        }
        Ok(())
    }
}

/// m (rᵀr E − r rᵀ).
fn point_inertia(mass: f64, r: &Vec3) -> Mat3 {
    (Mat3::identity() * r.norm_squared() - r * r.transpose()) * mass
}

/// R I Rᵀ, exactly symmetric if I is.
fn rotate_tensor(tensor: &Mat3, rotation: &Quat) -> Mat3 {
    let r = rotation.to_rotation_matrix().into_inner();
    let mut rotated = r * tensor * r.transpose();
    if *tensor == tensor.transpose() {
        rotated.fill_lower_triangle_with_upper_triangle();
    }
    rotated
}

impl Add for MassProperties {
    type Output = Self;

    /// The two parts joined rigidly.
    fn add(self, other: Self) -> Self {
        let mass = self.mass + other.mass;
        let center = if other.mass == 0.0 || mass == 0.0 {
            self.center
        } else if self.mass == 0.0 {
            other.center
        } else {
            self.center + (other.center - self.center) * (other.mass / mass)
        };
        Self::new(mass, center, self.inertia_about(&center) + other.inertia_about(&center))
    }
}

impl Sum for MassProperties {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}
