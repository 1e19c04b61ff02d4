//! Where rays meet shapes.

mod primitives;
mod surface;
mod tree;

use linkwork_math::{Pose, Vec3};

use crate::Shape;
pub(crate) use surface::Surface;
pub(crate) use tree::Aabb;
use tree::Tree;

/// Where a ray first meets a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayHit {
    /// From the ray's origin, in lengths of its direction.
    pub distance: f64,
    /// The surface's unit normal, which points out of the shape wherever the ray came from.
    pub normal: Vec3,
}

impl RayHit {
    fn new(distance: f64, normal: Vec3) -> Self {
        Self { distance, normal: normal.normalize() }
    }

    fn first(hits: impl IntoIterator<Item = Self>) -> Option<Self> {
        let ahead = hits.into_iter().filter(|hit| (0.0..f64::INFINITY).contains(&hit.distance));
        ahead.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }
}

impl Shape {
    /// The first surface along a ray that is given in the shape's frame. A ray that starts inside a
    /// solid meets it on the way out, but a plane is met only from above.
    ///
    /// A convex hull whose mesh has triangles is met at those, as it is drawn. A height field has
    /// walls and a base, at zero or at its lowest point.
    pub fn cast_ray(&self, origin: &Vec3, direction: &Vec3) -> Option<RayHit> {
        let ray = primitives::Ray { origin: *origin, direction: *direction };
        match self {
            Self::Plane => RayHit::first(ray.on_plane()),
            Self::Sphere { radius } => RayHit::first(ray.on_ellipsoid(&Vec3::repeat(*radius))),
            Self::Ellipsoid { radii } => RayHit::first(ray.on_ellipsoid(radii)),
            Self::Capsule { radius, half_length } => ray.on_capsule(*radius, *half_length),
            Self::Cylinder { radius, half_length } => ray.on_cylinder(*radius, *half_length),
            Self::Box { half_extents } => ray.on_box(half_extents),
            Self::ConvexHull(mesh) | Self::TriangleMesh(mesh) => mesh.ray_surface().cast(&ray),
            Self::HeightField(field) => field.ray_surface().cast(&ray),
            Self::Compound(parts) => RayHit::first(
                parts.iter().filter_map(|(pose, part)| cast_at(pose, part, origin, direction)),
            ),
        }
    }
}

fn cast_at(pose: &Pose, shape: &Shape, origin: &Vec3, direction: &Vec3) -> Option<RayHit> {
    let turn = pose.rotation.inverse();
    let hit = shape.cast_ray(&(turn * (origin - pose.translation.vector)), &(turn * direction))?;
    Some(RayHit { normal: pose.rotation * hit.normal, ..hit })
}

fn bounds_at(pose: &Pose, shape: &Shape) -> Aabb {
    let local = match shape {
        Shape::ConvexHull(mesh) | Shape::TriangleMesh(mesh) => mesh.ray_bounds(),
        Shape::HeightField(field) => field.ray_bounds(),
        Shape::Box { half_extents } => Aabb::around([*half_extents, -half_extents]),
        Shape::Compound(parts) => {
            Aabb::around(parts.iter().flat_map(|(pose, part)| bounds_at(pose, part).corners()))
        }
        _ => Aabb::around([1.0, -1.0].map(|side| Vec3::repeat(side * shape.bounding_radius()))),
    };
    local.moved(pose)
}

/// Shapes at their poses, sorted in space so that each of many rays tries only a few.
#[derive(Debug)]
pub struct RayCaster<'a> {
    shapes: Vec<(Pose, &'a Shape)>,
    planes: Vec<usize>,
    tree: Tree,
}

impl<'a> RayCaster<'a> {
    /// Hits name a shape by its place in this list.
    pub fn new(shapes: impl IntoIterator<Item = (Pose, &'a Shape)>) -> Self {
        let shapes: Vec<_> = shapes.into_iter().collect();
        let (planes, bounded): (Vec<_>, Vec<_>) =
            (0..shapes.len()).partition(|&index| matches!(shapes[index].1, Shape::Plane));
        let leaf = |index: usize| (index, bounds_at(&shapes[index].0, shapes[index].1));
        let tree = Tree::new(bounded.into_iter().map(leaf).collect());
        Self { shapes, planes, tree }
    }

    /// The first hit that `accepts` agrees to, given the shape's place, and that place.
    pub fn cast(
        &self,
        origin: &Vec3,
        direction: &Vec3,
        accepts: impl Fn(usize, &RayHit) -> bool,
    ) -> Option<(usize, RayHit)> {
        let hit = |index: usize| {
            let (pose, shape) = &self.shapes[index];
            cast_at(pose, shape, origin, direction).filter(|hit| accepts(index, hit))
        };
        let planes = self.planes.iter().filter_map(|&index| Some((index, hit(index)?)));
        let plane = planes.min_by(|a, b| a.1.distance.total_cmp(&b.1.distance));
        self.tree.first_hit(origin, direction, plane, hit)
    }
}
