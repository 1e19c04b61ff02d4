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

#[doc(hidden)]
pub use displacement::Start;
#[doc(hidden)]
pub use joint_space::{Carrier, Configuration, Motion};
#[doc(hidden)]
pub use kinematics::Kinematics;
#[doc(hidden)]
pub use linkwork_constraints as constraints;
#[doc(hidden)]
pub use linkwork_math as math;
#[doc(hidden)]
pub use sweep::{ContactLaw, Direction, Measure, Outcome, RowLaw, Sweep, Trial};
#[doc(hidden)]
pub use tree::{Tree, TreeError};
