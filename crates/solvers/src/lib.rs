//! Direct and iterative solvers for joints and frictional contact.

mod error;
mod iterate;
mod pgs;
mod report;
mod solver;

pub use error::SolveError;
pub use linkwork_assembly as assembly;
pub use pgs::Pgs;
pub use report::{Report, Status};
pub use solver::{Settings, Solver, Workspace};
