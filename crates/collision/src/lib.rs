#![doc = include_str!("../README.md")]

mod contact;
#[cfg(feature = "detection")]
mod decompose;
#[cfg(feature = "detection")]
mod detection;
mod error;
#[doc(hidden)]
pub mod executor;
mod mesh;
mod ray;
mod shape;

pub use contact::{Contact, ContactId, Filter, Sweep};
#[cfg(feature = "detection")]
pub use decompose::convex_decomposition;
#[cfg(feature = "detection")]
pub use detection::{Detector, Scene, SceneBuilder, SceneError, convex_hull};
pub use error::ShapeError;
pub use mesh::{HeightField, Mesh};
pub use ray::{RayCaster, RayHit};
pub use shape::Shape;
