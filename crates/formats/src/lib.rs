//! Readers for MJCF, URDF, meshes, BVH and FCLIB.

// Each reader uses its own part of the shared modules.
#![allow(dead_code)]

#[cfg(feature = "bvh")]
pub mod bvh;
mod error;
#[cfg(feature = "mesh")]
pub mod mesh;
#[cfg(test)]
mod mutate;
mod number;
mod text;
#[cfg(feature = "mesh")]
mod xml;

pub use error::{Error, ErrorKind, Result, Warning};
