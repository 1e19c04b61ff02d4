#![doc = include_str!("../README.md")]

mod check;
mod constraint;
mod contact;
mod context;
mod coordinate;
mod jacobian;
mod joints;
mod measures;
mod mobilizer;
mod parts;
mod pose;
mod profile;
mod restore;
mod secant;
mod stiffness;

pub use check::{JacobianMismatch, check_jacobian};
pub use constraint::{Constraint, Saved, Unit};
pub use contact::ContactRows;
pub use context::Context;
pub use coordinate::{Drive, SoftRow, Stop};
pub use jacobian::Jacobian;
pub use joints::{Axis, Ball, Compound, Distance, Fixed, Hinge, Prescribed, Slider, Universal};
pub use linkwork_math as math;
pub use measures::{Cable, Deflection, Obstacle, RotationAngle, SwingTwist, Transmission, Wrap};
pub use mobilizer::{Mobilizer, stacked_jacobian};
pub use pose::BodyPose;
pub use profile::Profile;
pub use restore::{RestoreError, restore};
pub use stiffness::Stiffness;
