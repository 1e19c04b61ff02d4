//! What is worked out from a mesh when it is first needed, and kept for all who share the mesh.

use std::sync::OnceLock;

/// It is no part of its owner's value, so a clone starts empty and any two are equal.
#[derive(Default)]
pub(crate) struct Cache {
    pub ray_bounds: OnceLock<crate::ray::Aabb>,
    pub ray_surface: OnceLock<crate::ray::Surface>,
    #[cfg(feature = "detection")]
    pub hull: OnceLock<Result<crate::detection::Geometry, crate::ShapeError>>,
    #[cfg(feature = "detection")]
    pub surface: OnceLock<Result<crate::detection::Geometry, crate::ShapeError>>,
}

impl Clone for Cache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Cache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("..")
    }
}
