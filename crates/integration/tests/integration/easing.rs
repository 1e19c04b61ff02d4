//! Overlaps and overrun limits are undone without throwing anything, and resting islands sleep.

use linkwork_integration::collision::Shape;
use linkwork_integration::math::{Twist, Vec3};
use linkwork_integration::{Body, BodyId, Collider, ModelBuilder, Role};

use crate::support::*;

#[test]
fn overlapping_bodies_ease_apart_about_their_centre_of_mass() {
    let mut builder = weightless("overlap");
    let light = add_solid(&mut builder, "light", Shape::sphere(0.5), 1.0, at(0.0, 0.0, 0.0));
    let heavy =
        add_solid(&mut builder, "heavy", Shape::cuboid(0.5, 0.5, 0.5), 3.0, at(0.6, 0.0, 0.0));
    let mut simulation = start(builder, 1.0 / 240.0);
    watch(&mut simulation, 2.0, |now, _| assert!(now.energy().kinetic < 1e-15));
    assert_near(position(&simulation, light).x, -0.3, 1e-4);
    assert_near(position(&simulation, heavy).x, 0.7, 1e-4);
}

#[test]
fn a_joint_outside_its_limits_eases_inside() {
    let mut builder = weightless("knee");
    let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint.with_limits(0.5, 1.2));
    let mut simulation = start(builder, 1.0 / 240.0);
    watch(&mut simulation, 1.0, |now, _| assert!(now.energy().kinetic < 1e-15));
    assert_near(simulation.coordinate(joint).unwrap(), 0.5, 1e-4);
}

#[test]
fn a_body_wedged_between_walls_stays_and_the_step_says_so() {
    let mut builder = weightless("vice");
    for x in [-0.9, 0.9] {
        builder
            .add_collider(
                Collider::new(BodyId::WORLD, Shape::cuboid(0.5, 2.0, 2.0)).at(at(x, 0.0, 0.0)),
            )
            .unwrap();
    }
    let ball = add_solid(&mut builder, "ball", Shape::sphere(0.5), 1.0, at(0.0, 0.0, 0.0));
    let mut simulation = start(builder, 1.0 / 240.0);
    for _ in 0..20 {
        let report = simulation.step().unwrap();
        assert!(!report.converged() && matches!(report.worst_row, Some(Role::Overlap(_))));
        assert_near(report.penetration, 0.1, 1e-6);
    }
    assert_close(position(&simulation, ball), Vec3::zeros(), 1e-6);
}

#[test]
fn a_struck_ball_does_not_pass_the_wall_that_was_out_of_its_reach() {
    let mut builder = weightless("billiards");
    builder
        .add_collider(
            Collider::new(BodyId::WORLD, Shape::cuboid(0.005, 1.0, 1.0)).at(at(0.2, 0.0, 0.0)),
        )
        .unwrap();
    let ball = add_solid(&mut builder, "ball", Shape::sphere(0.02), 0.1, at(0.0, 0.0, 0.0));
    let mut simulation = start(builder, 1.0 / 60.0);
    simulation.apply_force(ball, Vec3::x() * 300.0, Vec3::zeros()).unwrap();
    run(&mut simulation, 0.5);
    assert_near(position(&simulation, ball).x, 0.175, 1e-6);
}

#[test]
fn a_kinematic_belt_drags_a_box_up_to_its_speed() {
    let mut builder = ModelBuilder::new("belt");
    let belt = builder
        .add_body(Body::kinematic("belt").with_velocity(Twist::new(Vec3::x(), Vec3::zeros())))
        .unwrap();
    builder.add_collider(Collider::new(belt, Shape::Plane)).unwrap();
    let parcel =
        add_solid(&mut builder, "parcel", Shape::cuboid(0.5, 0.5, 0.1), 1.0, at(0.0, 0.0, 0.1));
    let mut simulation = start(builder, 0.01);
    run(&mut simulation, 0.1);
    assert_near(simulation.velocity(parcel).unwrap().linear.x, 0.5 * G * 0.1, 1e-6);
    run(&mut simulation, 0.5);
    assert_close(simulation.velocity(parcel).unwrap().linear, Vec3::x(), 1e-6);
}

#[test]
fn a_resting_island_sleeps_until_something_lands_on_it() {
    let mut builder = ModelBuilder::new("sleep");
    add_floor(&mut builder);
    let table =
        add_solid(&mut builder, "table", Shape::cuboid(0.5, 0.5, 0.5), 1.0, at(0.0, 0.0, 0.5));
    let ball = add_solid(&mut builder, "ball", Shape::sphere(0.1), 2.0, at(0.0, 0.0, 8.0));
    let mut simulation = start(builder, 1.0 / 240.0);
    let mut options = simulation.options();
    options.sleeping = true;
    simulation.set_options(options).unwrap();

    run(&mut simulation, 0.8);
    assert!(simulation.is_resting(table).unwrap() && !simulation.is_resting(ball).unwrap());
    assert_eq!(simulation.step().unwrap().solves, 0);
    run(&mut simulation, 2.0);
    assert_near(position(&simulation, ball).z, 1.1, 1e-6);
    assert_near(simulation.contact_wrench(ball).unwrap().force.z, 2.0 * G, 1e-5);
    assert_eq!(simulation.step().unwrap().solves, 0);

    simulation.apply_impulse(ball, Vec3::z(), Vec3::z()).unwrap();
    run(&mut simulation, 0.02);
    assert!(position(&simulation, ball).z > 1.105);
}
