//! Bad input gets an error that names its cause, and changes nothing.

use std::sync::Arc;

use linkwork_integration::collision::Shape;
use linkwork_integration::constraints::Hinge;
use linkwork_integration::math::{Pose, Twist, Vec3};
use linkwork_integration::solvers::Cholesky;
use linkwork_integration::{
    Body, BodyId, Collider, Error, Integrator, Island, Joint, ModelBuilder,
};

use crate::support::*;

#[track_caller]
fn assert_names<T: std::fmt::Debug>(outcome: Result<T, Error>, words: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

#[test]
fn the_builder_names_the_item_and_the_cause() {
    let mut builder = ModelBuilder::new("bad");
    assert_names(builder.add_body(Body::moving("hull", cube(-1.0))), &["hull", "mass"]);
    assert_names(builder.add_body(Body::moving("hull", cube(f64::NAN))), &["hull", "mass"]);
    assert_names(
        builder.add_body(Body::moving("hull", cube(1.0)).at(at(f64::INFINITY, 0.0, 0.0))),
        &["position"],
    );
    assert_names(builder.set_timestep(0.0), &["time step"]);

    let body = builder.add_body(Body::moving("hull", cube(1.0))).unwrap();
    let hinge = |axis| Hinge::new(Pose::identity(), Pose::identity(), axis);
    assert_names(
        builder.add_collider(Collider::new(body, Shape::sphere(-1.0))),
        &["hull", "radius"],
    );
    assert_names(
        builder.add_joint(Joint::new("door", &[BodyId::WORLD, body], hinge(Vec3::zeros()))),
        &["door", "axis"],
    );
    assert_names(
        builder.add_joint(Joint::new("door", &[body, body], hinge(Vec3::x()))),
        &["itself"],
    );
    assert_names(builder.add_joint(Joint::new("door", &[body], hinge(Vec3::x()))), &["2 bodies"]);
    let reversed =
        Joint::new("door", &[BodyId::WORLD, body], hinge(Vec3::x())).with_limits(1.0, -1.0);
    assert_names(builder.add_joint(reversed), &["limits"]);

    builder.remove_body(body).unwrap();
    assert_names(builder.add_collider(Collider::new(body, Shape::sphere(1.0))), &["stale body"]);
    assert_names(builder.build().unwrap().body_named("hull"), &["no body named \"hull\""]);
}

#[test]
fn a_simulation_refuses_bad_inputs() {
    let mut builder = ModelBuilder::new("rod");
    let (rod, joint) = add_pendulum(&mut builder, 1.0, |joint| joint);
    let mut simulation = start(builder, 0.01);
    let before = simulation.state().to_bytes();
    assert_names(simulation.set_timestep(-1.0), &["time step"]);
    assert_names(simulation.set_effort(joint, f64::NAN), &["pivot", "finite"]);
    assert_names(simulation.set_effort(joint.coordinate(1), 1.0), &["pivot", "1 coordinates"]);
    assert_names(simulation.set_controls(&[1.0]), &["0 actuators"]);
    assert_names(
        simulation.apply_force(rod, Vec3::x() * f64::INFINITY, Vec3::zeros()),
        &["rod", "finite"],
    );
    assert_names(simulation.set_pose(BodyId::WORLD, Pose::identity()), &["world"]);
    assert_names(simulation.place_root(rod, Pose::identity(), Twist::ZERO), &["placed by a joint"]);
    assert_names(simulation.reset_to_keyframe("home"), &["keyframe", "home"]);
    assert_eq!(simulation.state().to_bytes(), before);
}

#[test]
fn a_step_that_overflows_names_the_body_and_keeps_the_state() {
    let mut builder = ModelBuilder::new("rocket");
    builder.add_body(Body::moving("bystander", cube(1.0))).unwrap();
    let rocket = builder.add_body(Body::moving("rocket", cube(1e-9))).unwrap();
    let mut simulation = start(builder, 0.01);
    simulation.apply_force(rocket, Vec3::x() * 1e308, Vec3::zeros()).unwrap();
    let before = simulation.state().to_bytes();
    assert_names(simulation.step(), &["rocket", "finite"]);
    assert_eq!(simulation.state().to_bytes(), before);
}

#[test]
fn the_direct_solver_names_the_solvers_that_take_a_limit() {
    let mut builder = ModelBuilder::new("limit");
    add_pendulum(&mut builder, 1.0, |joint| joint.with_limits(-1.0, 0.0));
    let mut simulation = start(builder, 0.01);
    simulation.set_solver(Arc::new(Cholesky::new()));
    assert_names(simulation.step(), &["cholesky", "auto", "pgs"]);
}

struct Hasty;

impl Integrator for Hasty {
    fn name(&self) -> &str {
        "hasty"
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        island.commit(h)
    }
}

#[test]
fn an_integrator_that_skips_a_stage_is_told_so() {
    let mut builder = ModelBuilder::new("rod");
    add_pendulum(&mut builder, 1.0, |joint| joint);
    let mut simulation = start(builder, 0.01);
    simulation.set_integrator(Arc::new(Hasty));
    assert_names(simulation.step(), &["commit before advance"]);
}
