#![doc = include_str!("../README.md")]

mod batch;
mod error;
mod fluid;
mod integrators;
mod island;
mod last_step;
mod ledger;
mod memory;
mod model;
mod options;
mod pool;
mod queries;
mod report;
mod rollout;
mod sensors;
mod simulation;
mod snapshot;
mod span;
mod state;
mod step;
mod substep;
mod torque;

pub use batch::Batch;
pub use error::Error;
pub use fluid::{Drag, Fluid, Lift, restore_force};
pub use integrators::{Conserving, GeneralizedAlpha, Integrator, Stable, Textbook};
pub use island::{Bias, Island};
pub use ledger::Ledger;
pub use linkwork_assembly as assembly;
pub use linkwork_collision as collision;
pub use linkwork_constraints as constraints;
pub use linkwork_math as math;
pub use linkwork_solvers as solvers;
pub use model::{
    Actuator, ActuatorId, Body, BodyId, Collider, ColliderId, ContactPair, Coordinate,
    CoordinateId, Coupling, Dynamics, Force, Frame, FrameAxis, FrameId, FrameKind, Joint, JointId,
    Keyframe, Load, LoadId, Material, Model, ModelBuilder, Motion, Muscle, Reduction, Sensor,
    SensorDatum, SensorId, SensorKind, Target,
};
pub use model::{Adhesion, Anisotropy, Compliance, Impedance, JointAddress, JointKind, Softness};
pub use options::Options;
pub use queries::Hit;
pub use report::{Gap, GaveWay, Role, StepReport};
pub use rollout::Rollout;
pub use simulation::{
    AppliedForces, CoordinateForces, Energy, FoundContact, JointForces, Linearization, Mobility,
    Simulation, Totals,
};
pub use state::{Contact, State};
pub use step::euler::predict::Inertia;
pub use step::implicit::general::Affine;
pub use substep::Substep;

/// What `linkwork-derivatives` needs to know of a step. It is no part of the public API.
#[doc(hidden)]
#[cfg(feature = "collision")]
pub mod trace {
    pub use crate::model::{JointOutline, ParameterKind};
    pub use crate::simulation::trace::{Posture, Trace, TracedIsland};
    pub use crate::step::trace::laws::{Hold, LawInputs, Laws, ListedLaw, PlacedContact, RowLaw};
    pub use crate::step::trace::{Phase, Row};
}
