//! The signed distance between two shapes.

use linkwork_math::{Pose, Vec3};

use crate::{Detector, Filter, SceneBuilder, SceneError, Shape, Sweep};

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
        scene.body(index, false).collider(
            index,
            index,
            shape,
            &Pose::identity(),
            Filter::default(),
        );
    }
    let scene = scene.build()?;
    let radii = shapes.map(Shape::bounding_radius);
    let between = (poses[1].translation.vector - poses[0].translation.vector).norm();
    let farthest = between + radii.iter().filter(|radius| radius.is_finite()).sum::<f64>();
    // The search widens by stages, since a surface has many triangles within a long reach.
    let (mut detector, mut found) = (Detector::default(), Vec::new());
    let mut reach = radii[0].min(radii[1]) / 4.0;
    while found.is_empty() && reach.is_finite() && reach <= 4.0 * farthest {
        detector.detect(&scene, poses, &[Sweep::new(Vec3::zeros(), reach)], &mut found);
        reach *= 2.0;
    }
    Ok(found.iter().min_by(|a, b| a.gap.total_cmp(&b.gap)).map(|contact| Separation {
        distance: contact.gap,
        points: [-0.5, 0.5].map(|side| contact.point + contact.normal * (side * contact.gap)),
        normal: contact.normal,
    }))
}
