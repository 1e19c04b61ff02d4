//! Direct and iterative solvers for joints and frictional contact.

mod auto;
mod cholesky;
mod conformance;
mod error;
mod iterate;
mod linear;
mod newton;
mod pgs;
mod report;
mod solver;
mod space;

pub use auto::Auto;
pub use cholesky::Cholesky;
pub use conformance::{Conformance, check_conformance};
pub use error::SolveError;
pub use linkwork_assembly as assembly;
pub use newton::Newton;
pub use pgs::Pgs;
pub use report::{Report, Status};
pub use solver::{Settings, Solver, Workspace};
