//! Exact, fast rigid multibody dynamics in maximal coordinates.
//!
//! Start with the [`prelude`]. Each layer is also a crate of its own, re-exported here as a module.
//!
//! The features `faer`, `mjcf`, `urdf`, `mesh`, `bvh`, `fclib` and `model` are on by default. A program
//! that needs only some of them builds sooner with `default-features = false`.

pub mod compare;
mod names;
pub mod prelude;
mod problem_file;
pub mod scenes;
mod summary;

pub use linkwork_analysis as analysis;
pub use linkwork_assembly as assembly;
pub use linkwork_collision as collision;
pub use linkwork_constraints as constraints;
pub use linkwork_control as control;
pub use linkwork_derivatives as derivatives;
pub use linkwork_formats as formats;
#[cfg(all(feature = "mjcf", feature = "urdf"))]
pub use linkwork_formats::{LoadOptions, Loaded, load};
pub use linkwork_integration as integration;
pub use linkwork_math as math;
pub use linkwork_replay as replay;
pub use linkwork_solvers as solvers;
pub use names::{
    UnknownMethod, built_in_integrators, built_in_solvers, factorization_named, integrator_named,
    solver_named,
};
pub use problem_file::{ProblemFile, ProblemFileError};
pub use summary::RunSummary;

/// Every Rust example of the manual runs as a test.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;
    #[doc = include_str!("../../../docs/cli.md")]
    struct Cli;
    #[doc = include_str!("../../../docs/simulation.md")]
    struct Simulation;
    #[doc = include_str!("../../../docs/writing-a-joint.md")]
    struct WritingAJoint;
}
