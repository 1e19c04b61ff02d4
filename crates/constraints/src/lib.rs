//! Joints, limits, drives and contacts as rows of a Jacobian.

mod constraint;
mod context;
mod jacobian;
mod stiffness;

pub use constraint::{Constraint, Saved, Unit};
pub use context::{BodyPose, Context};
pub use jacobian::Jacobian;
pub use linkwork_math as math;
pub use stiffness::Stiffness;
