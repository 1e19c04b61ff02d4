#![doc = include_str!("../README.md")]

mod cache;
mod contact;
#[cfg(feature = "detection")]
mod decompose;
#[cfg(feature = "detection")]
mod detection;
#[cfg(feature = "detection")]
mod distance;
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
#[cfg(feature = "detection")]
pub use distance::{Separation, separation};
pub use error::ShapeError;
pub use mesh::{HeightField, Mesh};
pub use ray::{RayCaster, RayHit};
pub use shape::Shape;
