#![doc = include_str!("../README.md")]

mod admm;
mod auto;
mod cholesky;
mod conformance;
mod error;
mod iterate;
mod lemke;
mod linear;
mod mass_root;
mod newton;
mod pgs;
mod report;
mod solver;
mod space;

pub use admm::Admm;
pub use auto::Auto;
pub use cholesky::Cholesky;
pub use conformance::{Conformance, check_conformance};
pub use error::SolveError;
pub use lemke::Lemke;
pub use linkwork_assembly as assembly;
pub use newton::Newton;
pub use pgs::Pgs;
pub use report::{Report, Status};
pub use solver::{Settings, Solver, Workspace};
