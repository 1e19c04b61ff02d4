#![cfg_attr(feature = "mjcf", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "mjcf"), doc = "Readers for URDF, meshes, BVH and FCLIB.")]
// Each reader uses its own part of the shared modules.
#![cfg_attr(not(feature = "default"), allow(dead_code))]

#[cfg(feature = "bvh")]
pub mod bvh;
mod error;
#[cfg(feature = "fclib")]
pub mod fclib;
#[cfg(any(feature = "mjcf", feature = "urdf"))]
mod hollow;
#[cfg(any(feature = "mjcf", feature = "urdf"))]
mod loaded;
#[cfg(feature = "mesh")]
pub mod mesh;
#[cfg(feature = "mjcf")]
pub mod mjcf;
#[cfg(feature = "model")]
pub mod model;
#[cfg(all(feature = "mjcf", feature = "urdf"))]
mod model_file;
#[cfg(test)]
mod mutate;
mod number;
mod text;
#[cfg(any(feature = "mjcf", feature = "urdf"))]
mod tree;
#[cfg(feature = "urdf")]
pub mod urdf;
#[cfg(feature = "mesh")]
mod xml;

pub use error::{Error, ErrorKind, Result, Warning};
#[cfg(any(feature = "mjcf", feature = "urdf"))]
pub use loaded::Loaded;
#[cfg(all(feature = "mjcf", feature = "urdf"))]
pub use model_file::{LoadOptions, load};
