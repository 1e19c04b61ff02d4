//! Small mechanisms, and ways to run them.

use linkwork_integration::collision::Shape;
use linkwork_integration::constraints::{Ball, Hinge};
use linkwork_integration::math::{MassProperties, Mat3, Pose, Quat, Vec3};
use linkwork_integration::{
    Body, BodyId, Collider, Joint, JointId, Model, ModelBuilder, Simulation, StepReport,
};

pub const G: f64 = 9.81;

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}

#[track_caller]
pub fn assert_close(found: Vec3, expected: Vec3, tolerance: f64) {
    assert!((found - expected).norm() <= tolerance, "{found:?} is not {expected:?} ± {tolerance}");
}

pub fn at(x: f64, y: f64, z: f64) -> Pose {
    Pose::translation(x, y, z)
}

pub fn diagonal(mass: f64, x: f64, y: f64, z: f64) -> MassProperties {
    MassProperties::new(mass, Vec3::zeros(), Mat3::from_diagonal(&Vec3::new(x, y, z)))
}

pub fn cube(mass: f64) -> MassProperties {
    diagonal(mass, mass / 6.0, mass / 6.0, mass / 6.0)
}

pub fn weightless(name: &str) -> ModelBuilder {
    let mut builder = ModelBuilder::new(name);
    builder.set_gravity(Vec3::zeros()).unwrap();
    builder
}

/// A thin uniform rod between two points, with its frame's x along it.
pub fn add_rod(builder: &mut ModelBuilder, mass: f64, from: Vec3, to: Vec3) -> BodyId {
    let squared = mass * (to - from).norm_squared();
    let inertia = diagonal(mass, 1e-4 * squared, squared / 12.0, squared / 12.0);
    let turn = Quat::rotation_between(&Vec3::x(), &(to - from)).unwrap_or(Quat::identity());
    let pose = Pose::from_parts(((from + to) / 2.0).into(), turn);
    builder.add_body(Body::moving("rod", inertia).at(pose)).unwrap()
}

/// A hinge about the world's y axis.
pub fn hinge(builder: &ModelBuilder, name: &str, bodies: [BodyId; 2], point: Vec3) -> Joint {
    let [a, b] = builder.joint_frames(bodies, &point.into()).unwrap();
    Joint::new(name, &bodies, Hinge::new(a, b, Vec3::y()))
}

pub fn add_ball(
    builder: &mut ModelBuilder,
    name: &str,
    bodies: [BodyId; 2],
    point: Vec3,
) -> JointId {
    let [a, b] = builder.joint_frames(bodies, &point.into()).unwrap();
    builder.add_joint(Joint::new(name, &bodies, Ball::new(a, b))).unwrap()
}

/// A level rod of 1 m, hinged to the world at its end. A positive angle lowers it.
pub fn add_pendulum(
    builder: &mut ModelBuilder,
    mass: f64,
    change: impl Fn(Joint) -> Joint,
) -> (BodyId, JointId) {
    let rod = add_rod(builder, mass, Vec3::zeros(), Vec3::x());
    let joint = change(hinge(builder, "pivot", [BodyId::WORLD, rod], Vec3::zeros()));
    (rod, builder.add_joint(joint).unwrap())
}

/// Links of 0.1 m and 0.1 kg on ball joints along `direction`, with a ball of `load` kg at the end.
pub fn chain(links: usize, direction: Vec3, load: Option<f64>) -> Model {
    let (mut builder, mut parent) = (ModelBuilder::new("chain"), BodyId::WORLD);
    let point = |k: usize| direction * (0.1 * k as f64);
    for k in 0..links {
        let link = add_rod(&mut builder, 0.1, point(k), point(k + 1));
        add_ball(&mut builder, &format!("j{k}"), [parent, link], point(k));
        parent = link;
    }
    if let Some(mass) = load {
        let ball = diagonal(mass, 1e-3 * mass, 1e-3 * mass, 1e-3 * mass);
        let ball = builder
            .add_body(Body::moving("load", ball).at((point(links) + direction * 0.05).into()));
        add_ball(&mut builder, "hook", [parent, ball.unwrap()], point(links));
    }
    builder.build().unwrap()
}

pub fn add_floor(builder: &mut ModelBuilder) {
    builder.add_collider(Collider::new(BodyId::WORLD, Shape::Plane)).unwrap();
}

pub fn add_solid(
    builder: &mut ModelBuilder,
    name: &str,
    shape: Shape,
    mass: f64,
    pose: Pose,
) -> BodyId {
    let body = Body::moving(name, shape.mass_properties(1.0).with_mass(mass)).at(pose);
    let body = builder.add_body(body).unwrap();
    builder.add_collider(Collider::new(body, shape)).unwrap();
    body
}

pub fn start(builder: ModelBuilder, timestep: f64) -> Simulation {
    let mut simulation = Simulation::new(&builder.build().unwrap());
    simulation.set_timestep(timestep).unwrap();
    simulation
}

/// Runs for `seconds`, requiring every step to converge with closed joints.
#[track_caller]
pub fn watch(
    simulation: &mut Simulation,
    seconds: f64,
    mut each: impl FnMut(&Simulation, &StepReport),
) {
    for _ in 0..(seconds / simulation.options().timestep).round() as usize {
        let report = simulation.step().unwrap();
        assert!(
            report.converged() && report.gap.largest() <= 1e-8,
            "t = {}: {report:?}",
            simulation.time()
        );
        each(simulation, &report);
    }
}

#[track_caller]
pub fn run(simulation: &mut Simulation, seconds: f64) {
    watch(simulation, seconds, |_, _| {});
}

pub fn position(simulation: &Simulation, body: BodyId) -> Vec3 {
    simulation.pose(body).unwrap().translation.vector
}
