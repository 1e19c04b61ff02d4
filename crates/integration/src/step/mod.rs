//! One island's step.
//!
//! Every scheme looks for the mean velocities v of the step, and the impulses p of its rows, at
//! which one residual vanishes:
//!
//! ```text
//! M (v − v*) − Jᵀ p = 0              the balance of momentum
//! p − P(p − (r(v) − b + C p)) = 0    each row's law; P projects onto the impulses that it allows
//! ```
//!
//! r(v) is the rate of what a row measures: its change over the step, divided by h. A pass replaces
//! r(v) by its tangent at a [`Trial`](trial::Trial), which gives the solver's `Problem`. Schemes
//! differ in M and v*, in where they take J, and in the instant at which forces act.
//!
//! - [`data`] is what a step reads and, when it commits, writes.
//! - [`rows`] has each law (P, b, C) once.
//! - [`sweep`], [`euler`] and [`implicit`] are the schemes, and [`project`] corrects poses and velocities
//!   outside the dynamics. Each owns its memory.
//! - [`system`] is a problem with its solution, and [`source`] says what each of its rows is for.
//! - [`blows`] gives impacts their rebound, and [`compensation`] pays for easing an overlap.
//! - [`runaway`] and [`reach`] check the finished step, and [`trace`] keeps it for derivatives.

mod blows;
pub(crate) mod compensation;
pub(crate) mod data;
pub(crate) mod euler;
pub(crate) mod exchange;
pub(crate) mod implicit;
mod jacobians;
pub(crate) mod loads;
pub(crate) mod local_contact;
mod plan;
pub(crate) mod project;
pub(crate) mod reach;
pub(crate) mod rows;
pub(crate) mod runaway;
mod soft_gauge;
mod soft_law;
pub(crate) mod source;
pub(crate) mod sweep;
pub(crate) mod system;
#[cfg_attr(not(feature = "collision"), allow(dead_code))]
pub(crate) mod trace;
pub(crate) mod trial;
