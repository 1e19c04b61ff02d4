#![doc = include_str!("../README.md")]

mod accelerations;
mod complementarity;
mod coverage;
mod equations;
mod error;
mod linearized;
mod mechanism;
mod modes;
mod reactions;
mod row_space;
mod rows;
mod spectrum;
mod statics;
mod trajectory;

pub use accelerations::{Accelerations, accelerations};
pub use error::Error;
pub use linearized::Linearized;
pub use linkwork_integration as integration;
pub use modes::{Mode, Modes, modes};
pub use reactions::Reactions;
pub use statics::{Equilibrium, equilibrate};
pub use trajectory::{Sample, Waypoint, actuator_forces};

type Result<T> = std::result::Result<T, Error>;
