//! Readers for MJCF, URDF, meshes, BVH and FCLIB.

// Each reader uses its own part of the shared modules.
#![allow(dead_code)]

mod error;
mod number;
mod text;
#[cfg(feature = "mesh")]
mod xml;

pub use error::{Error, ErrorKind, Result, Warning};
