//! The built-in joints. Body 0 is the parent and body 1 the child.

mod ball;
mod compound;
mod distance;
mod fixed;
mod hinge;
mod prescribed;
mod slider;
mod universal;

pub use ball::Ball;
pub use compound::{Axis, Compound};
pub use distance::Distance;
pub use fixed::Fixed;
pub use hinge::Hinge;
pub use prescribed::Prescribed;
pub use slider::Slider;
pub use universal::Universal;
