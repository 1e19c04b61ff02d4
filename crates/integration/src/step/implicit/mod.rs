//! The schemes whose unknown is each body's mean velocity over the step, found by repeated passes.

mod anderson;
mod end_velocities;
pub(crate) mod general;
mod impacts;
pub(crate) mod midpoint;
pub(crate) mod passes;
