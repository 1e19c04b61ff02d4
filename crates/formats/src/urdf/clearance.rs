//! Where a robot's shapes are at rest: how low they reach, and which of them overlap.

use std::collections::BTreeSet;

use linkwork_integration::collision::{Detector, Filter, SceneBuilder, SceneError, Shape, Sweep};
use linkwork_math::{Pose, Vec3};

use super::part::Part;
use super::robot::Link;

/// Links closer than this at rest are built to slide past each other, m.
const TOUCHING: f64 = 1e-3;

/// Each link's pose with the roots at the origin and the joints at `coordinates`.
pub(super) fn link_poses(links: &[Link], coordinates: &[f64]) -> Vec<Pose> {
    let mut poses: Vec<Pose> = Vec::with_capacity(links.len());
    for (link, &q) in links.iter().zip(coordinates) {
        let held = link.parent.zip(link.joint.as_ref());
        poses.push(held.map_or_else(Pose::identity, |(parent, j)| poses[parent] * j.pose_at(q)));
    }
    poses
}

/// The height of the lowest collision shape or link origin.
pub(super) fn lowest(parts: &[Part], poses: &[Pose]) -> f64 {
    let of_link = |(part, pose): (&Part, &Pose)| {
        let bottoms =
            part.collisions.iter().map(|shape| bottom(&shape.shape, &(pose * shape.pose)));
        bottoms.reduce(f64::min)
    };
    let origins = || poses.iter().map(|pose| pose.translation.z).fold(0.0, f64::min);
    parts.iter().zip(poses).filter_map(of_link).reduce(f64::min).unwrap_or_else(origins)
}

fn bottom(shape: &Shape, pose: &Pose) -> f64 {
    let down = pose.rotation.inverse() * -Vec3::z();
    let extent = match shape {
        Shape::Sphere { radius } => *radius,
        Shape::Capsule { radius, half_length } => radius + half_length * down.z.abs(),
        Shape::Cylinder { radius, half_length } => {
            radius * down.xy().norm() + half_length * down.z.abs()
        }
        Shape::Box { half_extents } => half_extents.dot(&down.abs()),
        Shape::ConvexHull(mesh) | Shape::TriangleMesh(mesh) => {
            mesh.vertices().iter().map(|vertex| vertex.dot(&down)).fold(f64::MIN, f64::max)
        }
        Shape::Compound(pieces) => {
            let bottoms = pieces.iter().map(|(local, piece)| bottom(piece, &(pose * local)));
            return bottoms.fold(f64::MAX, f64::min);
        }
        _ => 0.0,
    };
    pose.translation.z - extent
}

/// The pairs of links that touch in any of the poses.
pub(super) fn touching(
    parts: &[Part],
    poses: &[Vec<Pose>],
) -> Result<BTreeSet<[usize; 2]>, SceneError> {
    let mut scene = SceneBuilder::new();
    for link in 0..parts.len() {
        scene.body(link, false);
    }
    let shapes =
        parts.iter().enumerate().flat_map(|(i, p)| p.collisions.iter().map(move |s| (i, s)));
    for (index, (link, shape)) in shapes.enumerate() {
        scene.collider(index, link, &shape.shape, &shape.pose, Filter::default());
    }
    let (scene, mut pairs, mut contacts) = (scene.build()?, BTreeSet::new(), Vec::new());
    let sweeps = vec![Sweep::new(Vec3::zeros(), TOUCHING); parts.len()];
    for poses in poses {
        Detector::default().detect(&scene, poses, &sweeps, &mut contacts);
        pairs.extend(contacts.iter().filter(|c| c.gap < TOUCHING).map(|contact| contact.bodies));
    }
    Ok(pairs)
}
