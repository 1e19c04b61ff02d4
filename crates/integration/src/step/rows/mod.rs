//! The laws, each once for all schemes.
//!
//! Those of coordinates and actuators read a [`View`](view::View) and write into a
//! [`Sink`](sink::Sink). They are stated on one coordinate's mean rate over the step, so they know
//! nothing of bodies. [`Assembler`](assembler::Assembler) is the sink that makes a problem of them.

pub(crate) mod actuator;
pub(crate) mod assembler;
pub(crate) mod contact;
pub(crate) mod coordinate;
pub(crate) mod coordinate_view;
pub(crate) mod easing;
pub(crate) mod joint;
pub(crate) mod sink;
pub(crate) mod soft;
#[cfg(feature = "collision")]
pub(crate) mod surface;
pub(crate) mod view;
