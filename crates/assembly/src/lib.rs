//! Constrained-dynamics problems: rows, laws, islands and sparse matrices.

mod bodies;
mod error;
mod export;
mod islands;
mod law;
mod problem;
mod residual;
mod sparse;
mod validate;

pub use bodies::{BodyMass, BodySystem};
pub use error::ProblemError;
pub use islands::Islands;
pub use law::Law;
pub use nalgebra_sparse;
pub use problem::{Form, Group, MAX_GROUP_ROWS, Problem, Solution};
pub use residual::Residual;
pub use sparse::SparseSystem;
