//! Rotations, poses, twists, wrenches and inertia for rigid bodies.

mod spatial;

pub use nalgebra;
pub use spatial::{Twist, Wrench};

/// A point, direction or rotation vector.
pub type Vec3 = nalgebra::Vector3<f64>;
/// A rotation matrix or an inertia tensor.
pub type Mat3 = nalgebra::Matrix3<f64>;
/// An orientation, as a unit quaternion.
pub type Quat = nalgebra::UnitQuaternion<f64>;
/// A frame's position and orientation: it maps points of that frame into its parent's.
pub type Pose = nalgebra::Isometry3<f64>;
