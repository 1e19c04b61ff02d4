//! Exact, fast rigid multibody dynamics in maximal coordinates.

mod problem_file;
pub mod scenes;
pub use linkwork_assembly as assembly;
pub use linkwork_collision as collision;
pub use linkwork_constraints as constraints;
pub use linkwork_control as control;
pub use linkwork_formats as formats;
pub use linkwork_integration as integration;
pub use linkwork_math as math;
pub use linkwork_replay as replay;
pub use linkwork_solvers as solvers;
pub use problem_file::{ProblemFile, ProblemFileError};
