//! Overlaps and overrun limits are undone without throwing anything, and resting islands sleep.

use linkwork_integration::collision::Shape;
use linkwork_integration::math::{Pose, Quat, Twist, Vec3};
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

/// The ball's new contact comes first in the step's list, and so moves those of the box.
#[test]
fn a_step_that_one_island_repeats_leaves_the_others_as_they_were() {
    let [struck, calm] = [300.0, 0.0].map(|force| {
        let mut builder = ModelBuilder::new("bystander");
        let wall = Collider::new(BodyId::WORLD, Shape::cuboid(0.005, 1.0, 1.0));
        builder.add_collider(wall.at(at(0.2, 0.0, 2.0))).unwrap();
        let ball = add_solid(&mut builder, "ball", Shape::sphere(0.02), 0.1, at(0.0, 0.0, 2.0));
        add_floor(&mut builder);
        let shape = Shape::cuboid(0.1, 0.1, 0.1);
        let bystander = add_solid(&mut builder, "box", shape, 2.0, at(5.0, 0.0, 0.1));
        let mut simulation = start(builder, 1.0 / 60.0);
        simulation.apply_force(ball, Vec3::x() * force, Vec3::zeros()).unwrap();
        simulation.step().unwrap();
        let push = simulation.contact_wrench(ball).unwrap().force.x;
        (push, simulation.contact_wrench(bystander).unwrap(), simulation.pose(bystander).unwrap())
    });
    // 0.175 m in a step of 1/60 s takes 63 N of the 300.
    assert_near(struck.0, -237.0, 1e-4);
    assert_near(struck.1.force.z, 2.0 * G, 1e-6);
    assert_eq!((struck.1, struck.2), (calm.1, calm.2));
}

#[test]
fn a_plane_stops_a_ball_whichever_way_it_faces() {
    let (x, y, z) = (Vec3::x(), Vec3::y(), Vec3::z());
    let turns = [
        [0.0, 0.0, 0.0, 1.0],
        [1.0, 0.0, 0.0, 0.0],
        [0.5, 0.5, 0.5, 0.5],
        [0.5, 0.5, -0.5, -0.5],
        [0.5, 0.5, 0.5, -0.5],
        [0.5, 0.5, -0.5, 0.5],
    ];
    let mut normals = Vec3::zeros();
    for turn in turns {
        let rotation = Quat::new_unchecked(turn.into());
        let (normal, origin) = (rotation * z, x + y * 2.0 - z * 3.0);
        let mut builder = weightless("wall");
        let plane = Collider::new(BodyId::WORLD, Shape::Plane);
        builder.add_collider(plane.at(Pose::from_parts(origin.into(), rotation))).unwrap();
        let ball =
            add_solid(&mut builder, "ball", Shape::sphere(0.1), 1.0, (origin + normal).into());
        let mut simulation = start(builder, 0.01);
        simulation.set_velocity(ball, Twist::new(normal * -7.0, Vec3::zeros())).unwrap();
        watch(&mut simulation, 0.3, |_, report| assert!(report.penetration < 1e-9));
        assert_close(position(&simulation, ball), origin + normal * 0.1, 1e-6);
        normals += normal.abs();
    }
    assert_eq!(normals, Vec3::repeat(2.0));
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
