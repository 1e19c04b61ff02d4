//! The signed distance between two shapes.

use linkwork_math::{Pose, Vec3};

use crate::detection::nearest;
use crate::{Filter, SceneBuilder, SceneError, Shape};

/// Where two shapes are nearest, or overlap most.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Separation {
    /// The gap between the surfaces, or minus the depth of their overlap.
    pub distance: f64,
    /// The point of each surface.
    pub points: [Vec3; 2],
    /// The unit direction in which moving the second shape widens the gap.
    pub normal: Vec3,
}

/// The separation of two shapes at their poses. It is `None` for two planes, and for two of triangle
/// meshes and height fields. Against a compound or a surface, a depth is that of the deepest part.
pub fn separation(
    shapes: [&Shape; 2],
    poses: &[Pose; 2],
) -> Result<Option<Separation>, SceneError> {
    let mut scene = SceneBuilder::new();
    for (index, shape) in shapes.into_iter().enumerate() {
        scene.body(index, false).collider(index, index, shape, &poses[index], Filter::default());
    }
    Ok(nearest(&scene.build()?))
}
