//! Contacts against closed forms, and against a search over all directions.
#![cfg(feature = "detection")]

mod allocation;
mod convex_pairs;
mod manifolds;
mod queries;
mod scenes;
mod shapes;
mod surfaces;

use fastrand::Rng;
use linkwork_collision::*;
use linkwork_math::{Pose, Vec3};

/// One moving body for each shape.
fn builder_of(shapes: &[Shape]) -> SceneBuilder {
    let mut builder = SceneBuilder::new();
    for (i, shape) in shapes.iter().enumerate() {
        builder.body(i, false).collider(i, i, shape, &Pose::identity(), Filter::default());
    }
    builder
}

fn detect(scene: &Scene, poses: &[Pose], sweeps: &[Sweep]) -> Vec<Contact> {
    let mut contacts = Vec::new();
    Detector::default().detect(scene, poses, sweeps, &mut contacts);
    assert!(contacts.is_sorted_by(|a, b| a.id < b.id));
    contacts
}

/// The contacts of two shapes, of which the second has this sweep.
fn swept(a: (&Shape, Pose), b: (&Shape, Pose), translation: Vec3, slack: f64) -> Vec<Contact> {
    let scene = builder_of(&[a.0.clone(), b.0.clone()]).build().unwrap();
    detect(&scene, &[a.1, b.1], &[Sweep::default(), Sweep::new(translation, slack)])
}

fn within(a: (&Shape, Pose), b: (&Shape, Pose), slack: f64) -> Vec<Contact> {
    swept(a, b, Vec3::zeros(), slack)
}

fn at(x: f64, y: f64, z: f64) -> Pose {
    Pose::translation(x, y, z)
}

fn ids(contacts: &[Contact]) -> Vec<ContactId> {
    contacts.iter().map(|contact| contact.id).collect()
}

fn random_vector(rng: &mut Rng) -> Vec3 {
    Vec3::from_fn(|_, _| 2.0 * rng.f64() - 1.0)
}

fn random_pose(rng: &mut Rng, range: f64) -> Pose {
    Pose::new(random_vector(rng) * range, random_vector(rng) * 3.0)
}

fn hull_of(points: Vec<Vec3>) -> Shape {
    Shape::convex_hull(Mesh::new(points, Vec::new()).unwrap())
}

fn box_corners(half: Vec3) -> Vec<Vec3> {
    (0..8).map(|i| Vec3::from_fn(|k, _| if i >> k & 1 == 1 { half[k] } else { -half[k] })).collect()
}

const SOLID_KINDS: usize = 6;

fn random_solid(rng: &mut Rng, kind: usize) -> Shape {
    let size = random_vector(rng).map(|x| 0.3 + 0.2 * x);
    match kind % SOLID_KINDS {
        0 => Shape::sphere(size.x),
        1 => Shape::capsule(0.5 * size.x, size.y),
        2 => Shape::cylinder(size.x, size.y),
        3 => Shape::cuboid(size.x, size.y, size.z),
        4 => Shape::ellipsoid(size.x, size.y, size.z),
        _ => hull_of(
            (0..rng.usize(8..60))
                .map(|_| random_vector(rng).normalize().component_mul(&size))
                .collect(),
        ),
    }
}

/// How far a convex shape reaches along a unit direction.
fn reach(shape: &Shape, pose: &Pose, direction: &Vec3) -> f64 {
    let d = pose.rotation.inverse() * direction;
    pose.translation.vector.dot(direction)
        + match shape {
            Shape::Sphere { radius } => *radius,
            Shape::Capsule { radius, half_length } => radius + half_length * d.z.abs(),
            Shape::Cylinder { radius, half_length } => {
                radius * d.xy().norm() + half_length * d.z.abs()
            }
            Shape::Box { half_extents } => half_extents.dot(&d.abs()),
            Shape::Ellipsoid { radii } => radii.component_mul(&d).norm(),
            Shape::ConvexHull(mesh) => {
                mesh.vertices().iter().map(|v| v.dot(&d)).fold(f64::MIN, f64::max)
            }
            _ => unreachable!(),
        }
}

fn nearest(contacts: &[Contact]) -> Contact {
    *contacts.iter().min_by(|a, b| a.gap.total_cmp(&b.gap)).expect("a contact")
}
