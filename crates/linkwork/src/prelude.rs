//! The names that most programs use: `use linkwork::prelude::*`.

pub use linkwork_collision::Shape;
pub use linkwork_constraints::{Ball, Constraint, Distance, Fixed, Hinge, Slider, Universal};
pub use linkwork_integration::{
    Actuator, Body, BodyId, Collider, Integrator, Joint, JointId, Material, Model, ModelBuilder,
    Simulation,
};
pub use linkwork_math::{MassProperties, Pose, Quat, Twist, Vec3, Wrench};
pub use linkwork_replay::{CsvWriter, Recording};
pub use linkwork_solvers::Solver;

pub use crate::scenes;
#[cfg(all(feature = "mjcf", feature = "urdf"))]
pub use crate::{LoadOptions, load};
