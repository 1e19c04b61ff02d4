//! The engine, tested through its public API against closed forms and dense solves.

mod actuation;
mod agreement;
mod allocation;
mod bad_input;
mod batches;
mod conserving;
mod dynamics;
mod easing;
mod editing;
mod every_law;
mod forces;
mod joint_space;
mod joints;
mod loads;
mod replay;
mod second_order;
mod support;
mod sweep;
mod violence;
