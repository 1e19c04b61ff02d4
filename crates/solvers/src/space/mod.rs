//! The linear system of a Newton step, posed in whichever unknowns make it cheapest.

mod bodies;
mod contacts;
mod impulses;
mod joints;
mod layout;
mod links;
mod rows;
mod schur;
mod step;
mod strips;

pub(crate) use bodies::BodySpace;
pub(crate) use contacts::{ContactSpace, Gains, Part, Rows};
pub(crate) use impulses::ImpulseSpace;
pub(crate) use joints::Joints;
pub(crate) use schur::SchurSpace;
pub(crate) use step::{Gain, Point, Space};
