#![doc = include_str!("../README.md")]

mod bodies;
mod error;
mod export;
mod file;
mod islands;
mod law;
mod problem;
mod rank;
mod residual;
mod sparse;
mod unroll;
mod validate;

pub use bodies::{BodyMass, BodySystem};
pub use error::ProblemError;
pub use file::replace_file;
pub use islands::Islands;
pub use law::Law;
pub use linkwork_math as math;
pub use nalgebra;
pub use nalgebra_sparse;
pub use problem::{Form, Group, MAX_GROUP_ROWS, Problem, Solution};
pub use rank::Rank;
pub use residual::Residual;
pub use sparse::SparseSystem;
