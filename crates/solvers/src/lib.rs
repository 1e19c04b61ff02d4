//! Direct and iterative solvers for joints and frictional contact.

mod conformance;
mod error;
mod iterate;
mod pgs;
mod report;
mod solver;

pub use conformance::{Conformance, check_conformance};
pub use error::SolveError;
pub use linkwork_assembly as assembly;
pub use pgs::Pgs;
pub use report::{Report, Status};
pub use solver::{Settings, Solver, Workspace};
