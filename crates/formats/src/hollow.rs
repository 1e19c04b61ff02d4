//! Collision meshes for which a convex hull is a poor stand-in.

use std::sync::Arc;

use linkwork_integration::collision::{Mesh, Shape};

/// A hull with this many times its mesh's volume is worth a warning.
const NOTABLE_RATIO: f64 = 2.0;

pub(crate) const WARNING: &str = "it collides as a convex hull that has more than twice the volume of \
    its mesh; --concave keeps the hollows";

pub(crate) fn is_notable(mesh: &Mesh) -> bool {
    mesh.hull_ratio().is_some_and(|ratio| ratio > NOTABLE_RATIO)
}

/// A mesh that never moves keeps its own triangles. If it is convex, its hull is the same and faster.
pub(crate) fn scenery(mesh: Arc<Mesh>) -> Shape {
    match mesh.hull_ratio() {
        Some(ratio) if (ratio - 1.0).abs() < 1e-4 => Shape::convex_hull(mesh),
        _ => Shape::triangle_mesh(mesh),
    }
}
