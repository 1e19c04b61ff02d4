#![doc = include_str!("../README.md")]

mod admm;
mod auto;
mod best;
mod buffers;
mod cholesky;
mod conformance;
mod error;
mod factored;
mod factorization;
mod lemke;
mod linear;
mod mass_root;
mod newton;
mod pgs;
mod report;
mod settings;
mod simd;
mod solver;
mod space;
mod team;

pub use admm::Admm;
pub use auto::Auto;
pub use cholesky::Cholesky;
pub use conformance::{Conformance, check_conformance, check_factorization};
pub use error::SolveError;
#[cfg(feature = "faer")]
pub use factorization::Faer;
pub use factorization::{
    AutoFactorization, Dense, Factorization, Factors, Tiles, built_in_factorizations,
};
pub use lemke::Lemke;
pub use linkwork_assembly as assembly;
pub use newton::Newton;
pub use pgs::Pgs;
pub use report::{Report, Status};
pub use settings::Settings;
pub use solver::{Solver, Workspace};
#[doc(hidden)]
pub use team::Team;
