#![doc = include_str!("../README.md")]

mod balance;
mod character;
mod efforts;
mod inverse_kinematics;
mod linkage;
mod pd;
mod tracker;

pub use balance::Balance;
pub use character::Character;
pub use efforts::Efforts;
pub use inverse_kinematics::{IkSolution, IkTarget, InverseKinematics};
pub use linkage::Linkage;
pub use linkwork_integration::{self as integration, Error};
pub use linkwork_math as math;
pub use pd::{Pd, VelocityMotor};
pub use tracker::{Deviation, Tracker, TrackerOptions, TrackingReport};
