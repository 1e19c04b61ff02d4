//! Contact and friction through whole simulations, against closed forms.

mod friction;
mod impacts;
mod resting;
mod seams;
mod shapes;
mod turning;

use linkwork::collision::Shape;
use linkwork::integration::{Body, BodyId, Collider, Material, ModelBuilder, Simulation};
use linkwork::math::{Pose, Twist, Vec3};

const G: f64 = 9.81;
const H: f64 = 1.0 / 240.0;
const CUBE: Shape = Shape::cuboid(0.5, 0.5, 0.5);

/// Scenery and free bodies, all of one material.
struct World {
    builder: ModelBuilder,
    material: Material,
}

impl World {
    fn new(scenery: Shape, material: Material) -> Self {
        let mut world = Self { builder: ModelBuilder::new("test"), material };
        world.fix(scenery, Pose::identity());
        world
    }

    fn floor() -> Self {
        Self::new(Shape::Plane, Material::default())
    }

    fn fix(&mut self, shape: Shape, pose: Pose) {
        self.builder
            .add_collider(Collider::new(BodyId::WORLD, shape).at(pose).with_material(self.material))
            .unwrap();
    }

    fn add(&mut self, shape: Shape, mass: f64, pose: Pose) -> BodyId {
        let body = Body::moving("body", shape.mass_properties(1.0).with_mass(mass)).at(pose);
        let body = self.builder.add_body(body).unwrap();
        self.builder.add_collider(Collider::new(body, shape).with_material(self.material)).unwrap();
        body
    }

    fn throw(&mut self, body: BodyId, linear: Vec3, angular: Vec3) {
        self.builder.body_mut(body).unwrap().velocity = Twist::new(linear, angular);
    }

    fn start(self) -> Simulation {
        Simulation::new(&self.builder.build().unwrap())
    }
}

/// A built-in scene, and its last body.
fn scene(name: &str) -> (Simulation, BodyId) {
    let model = linkwork::scenes::build(name).unwrap();
    (Simulation::new(&model), model.bodies().last().unwrap().0)
}

fn at(x: f64, y: f64, z: f64) -> Pose {
    Pose::translation(x, y, z)
}

fn position(simulation: &Simulation, body: BodyId) -> Vec3 {
    simulation.pose(body).unwrap().translation.vector
}

/// Steps for a time, of which every step must converge, and calls `check` after each.
fn watch(simulation: &mut Simulation, seconds: f64, mut check: impl FnMut(&Simulation)) {
    crate::each_step(simulation, seconds, |now, report| {
        assert!(report.converged(), "{} at {} s: {report:?}", now.model().name(), now.time());
        check(now);
    });
}

fn run(simulation: &mut Simulation, seconds: f64) {
    watch(simulation, seconds, |_| {});
}

/// The farthest that a body gets from where it is now.
fn drift(simulation: &mut Simulation, body: BodyId, seconds: f64) -> f64 {
    let (start, mut farthest) = (position(simulation, body), 0.0_f64);
    watch(simulation, seconds, |now| farthest = farthest.max((position(now, body) - start).norm()));
    farthest
}

fn overlap(simulation: &Simulation) -> f64 {
    simulation.contacts().fold(0.0, |deepest, contact| deepest.max(-contact.gap))
}
