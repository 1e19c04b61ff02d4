//! Constraints with no rows. They only measure coordinates, for limits, springs and actuators.

mod cable;
mod deflection;
mod rotation_angle;
mod swing_twist;
mod transmission;
mod wrap;

pub use cable::Cable;
pub use deflection::Deflection;
pub use rotation_angle::RotationAngle;
pub use swing_twist::SwingTwist;
pub use transmission::Transmission;
pub use wrap::{Obstacle, Wrap};
