#![doc = include_str!("../README.md")]

mod block;
mod dense;
mod displacement;
mod factors;
mod joint_space;
mod kinematics;
mod lanes;
mod pivot;
mod series;
mod spatial;
mod sweep;
mod ties;
mod travel;
mod tree;
mod vectors;
mod wide;

pub use displacement::Start;
pub use joint_space::{Carrier, Configuration, Motion};
pub use kinematics::Kinematics;
pub use linkwork_constraints as constraints;
pub use linkwork_math as math;
pub use sweep::{ContactLaw, Direction, Measure, Outcome, RowLaw, Sweep, Trial};
pub use tree::{Tree, TreeError};
