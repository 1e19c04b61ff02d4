#![doc = include_str!("../README.md")]

mod clip;
mod euler;
mod mass;
mod principal;
mod rotation;
mod solids;
mod spatial;
mod vector;
#[doc(hidden)]
pub mod wide;

pub use clip::{Clip, ClipJoint, InvalidClip};
pub use euler::{EulerOrder, EulerOrderError};
pub use mass::{MassError, MassProperties};
pub use nalgebra;
pub use principal::{principal_axes, reported_axes};
pub use rotation::{
    axis_angle_matrix, cayley, quat_from_rotation_vector, rotate_about, rotation_vector, slerp,
    swing_twist,
};
pub use spatial::{Twist, Wrench};
pub use vector::{cross_matrix, perpendiculars};

/// A point, direction or rotation vector.
pub type Vec3 = nalgebra::Vector3<f64>;
/// A rotation matrix or an inertia tensor.
pub type Mat3 = nalgebra::Matrix3<f64>;
/// An orientation, as a unit quaternion.
pub type Quat = nalgebra::UnitQuaternion<f64>;
/// A frame's position and orientation: it maps points of that frame into its parent's.
pub type Pose = nalgebra::Isometry3<f64>;
