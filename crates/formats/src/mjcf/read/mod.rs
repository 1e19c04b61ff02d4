//! What an MJCF file says, with includes, defaults, frames, replicas and attachments resolved.

mod attributes;
mod compiler;
mod defaults;
mod names;
mod schema;
mod sources;
mod spec;
mod tree;

pub(super) use attributes::Attributes;
pub(super) use compiler::{Compiler, rotation_to};
pub(super) use defaults::Kind;
pub(super) use names::{Instance, Space};
pub(super) use schema::report_unused;
pub(super) use sources::Sources;
pub(super) use spec::Spec;
pub(super) use tree::{Body, Extras, Part, Tree};
