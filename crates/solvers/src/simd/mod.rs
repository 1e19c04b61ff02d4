//! All the crate's lane arithmetic, on the widest instructions at hand.
//!
//! A multiplication is fused with an addition where the processor has an instruction for that.

mod dispatch;
mod double;
mod lanes;
mod single;

#[cfg(target_arch = "x86_64")]
pub(crate) use dispatch::once;
pub(crate) use dispatch::{Portable, vectorized};
pub(crate) use double::Simd;
pub(crate) use lanes::{Lanes, Tile, ZERO, ZERO_TILE};
pub(crate) use single::{Octet, Quad, Single};
