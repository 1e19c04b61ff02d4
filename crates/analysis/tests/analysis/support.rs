//! Small mechanisms.

use std::fmt::Debug;

pub use linkwork_analysis::integration::collision::Shape;
pub use linkwork_analysis::integration::constraints::*;
pub use linkwork_analysis::integration::math::{
    MassProperties, Mat3, Pose, Quat, Twist, Vec3, Wrench,
};
pub use linkwork_analysis::integration::{
    Actuator, Body, BodyId, Collider, Coupling, Force, Joint, JointId, Load, Material,
    ModelBuilder, Role, Simulation,
};
pub use linkwork_analysis::*;

pub const G: f64 = 9.81;
pub const WORLD: BodyId = BodyId::WORLD;

/// The tolerance is a share of the largest expected entry.
#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let scale = expected.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
    let bound = tolerance * if scale > 0.0 { scale } else { 1.0 };
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= bound);
    assert!(is_near && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

/// Each frequency is within this share of its own √(ω²) / 2π.
#[track_caller]
pub fn assert_squares(simulation: &Simulation, squares: &[f64], tolerance: f64) -> Modes {
    let found = modes(simulation).unwrap();
    assert_eq!(found.modes.len(), squares.len(), "{:?}", found.frequencies());
    for (mode, square) in found.modes.iter().zip(squares) {
        assert_near(&[mode.frequency * std::f64::consts::TAU], &[square.sqrt()], tolerance);
    }
    found
}

#[track_caller]
pub fn assert_refused<T: Debug>(outcome: Result<T, Error>, words: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

pub fn xz(x: f64, z: f64) -> Vec3 {
    Vec3::new(x, 0.0, z)
}

pub fn diagonal(mass: f64, moments: [f64; 3]) -> MassProperties {
    MassProperties::new(mass, Vec3::zeros(), Mat3::from_diagonal(&moments.into()))
}

pub fn weightless() -> ModelBuilder {
    let mut builder = ModelBuilder::new("weightless");
    builder.set_gravity(Vec3::zeros()).unwrap();
    builder
}

pub fn start(builder: ModelBuilder) -> Simulation {
    Simulation::new(&builder.build().unwrap())
}

pub fn rod_mass(mass: f64, length: f64) -> MassProperties {
    diagonal(mass, [1e-3, 1.0 / 12.0, 1.0 / 12.0].map(|share| share * mass * length * length))
}

/// A thin uniform rod between two points, with its frame's x along it.
pub fn add_rod(builder: &mut ModelBuilder, mass: f64, from: Vec3, to: Vec3) -> BodyId {
    let turn = Quat::rotation_between(&Vec3::x(), &(to - from)).unwrap_or_default();
    let pose = Pose::from_parts(((from + to) / 2.0).into(), turn);
    builder.add_body(Body::moving("rod", rod_mass(mass, (to - from).norm())).at(pose)).unwrap()
}

/// Adds a hinge about the world's y axis, after `change`.
pub fn add_hinge(
    builder: &mut ModelBuilder,
    name: &str,
    bodies: [BodyId; 2],
    point: Vec3,
    change: impl Fn(Joint) -> Joint,
) -> JointId {
    let [a, b] = builder.joint_frames(bodies, &point.into()).unwrap();
    builder.add_joint(change(Joint::new(name, &bodies, Hinge::new(a, b, Vec3::y())))).unwrap()
}

/// A level rod of 1 m and 2 kg, hinged at its end. A positive angle lowers it.
pub fn pendulum(change: impl Fn(Joint) -> Joint) -> (ModelBuilder, JointId) {
    let mut builder = ModelBuilder::new("pendulum");
    let rod = add_rod(&mut builder, 2.0, Vec3::zeros(), Vec3::x());
    let pivot = add_hinge(&mut builder, "pivot", [WORLD, rod], Vec3::zeros(), change);
    (builder, pivot)
}

/// That rod's moment of inertia about its hinge. Its weight has the torque G when it is level.
pub const PENDULUM: f64 = 2.0 / 3.0;

/// A block of 2 kg that slides along an axis.
pub fn add_slide(
    builder: &mut ModelBuilder,
    axis: Vec3,
    change: impl Fn(Joint) -> Joint,
) -> (BodyId, JointId) {
    let block = builder.add_body(Body::moving("block", diagonal(2.0, [0.01; 3]))).unwrap();
    let slider = Slider::new(Pose::identity(), Pose::identity(), axis);
    (block, builder.add_joint(change(Joint::new("slide", &[WORLD, block], slider))).unwrap())
}

/// Rods of 1, 2 and 3 kg through four points, on four hinges: a loop with three redundant rows.
pub fn four_bar(
    points: [Vec3; 4],
    change: impl Fn(Joint) -> Joint,
) -> (ModelBuilder, [JointId; 4]) {
    let mut builder = ModelBuilder::new("four-bar");
    let [a, b, c] =
        [0, 1, 2].map(|k| add_rod(&mut builder, 1.0 + k as f64, points[k], points[k + 1]));
    let (pairs, names) = ([[WORLD, a], [a, b], [b, c], [c, WORLD]], ["crank", "b", "c", "rocker"]);
    let hinges =
        [0, 1, 2, 3].map(|k| add_hinge(&mut builder, names[k], pairs[k], points[k], &change));
    (builder, hinges)
}

pub fn crank_rocker(change: impl Fn(Joint) -> Joint) -> (ModelBuilder, [JointId; 4]) {
    four_bar([xz(0.0, 0.0), xz(0.1, 0.25), xz(0.9, 0.7), xz(1.0, 0.0)], change)
}

/// A free solid on a floor, both with this friction.
pub fn on_floor(
    shape: Shape,
    mass: MassProperties,
    pose: Pose,
    friction: f64,
) -> (ModelBuilder, BodyId) {
    let (mut builder, material) = (ModelBuilder::new("floor"), Material::with_friction(friction));
    builder.add_collider(Collider::new(WORLD, Shape::Plane).with_material(material)).unwrap();
    let body = builder.add_body(Body::moving("solid", mass).at(pose)).unwrap();
    builder.add_collider(Collider::new(body, shape).with_material(material)).unwrap();
    (builder, body)
}

/// Gravity that is tilted towards x, as on a slope.
pub fn tilt(builder: &mut ModelBuilder, angle: f64) {
    builder.set_gravity(xz(angle.sin(), -angle.cos()) * G).unwrap();
}
