//! Changing the model during a run.

use linkwork_integration::math::Vec3;
use linkwork_integration::{Actuator, Body, BodyId, Error, ModelBuilder, Simulation};

use crate::support::*;

#[test]
fn a_joint_that_breaks_lets_its_load_fall_freely() {
    let model = chain(5, -Vec3::z(), Some(10.0));
    let (hook, load) = (model.joint_named("hook").unwrap(), model.body_named("load").unwrap());
    let mut simulation = Simulation::new(&model);
    run(&mut simulation, 0.5);
    assert_near(simulation.joint_forces(hook).unwrap().total().force.z, 10.0 * G, 1e-6);

    simulation.edit(|builder| builder.remove_joint(hook)).unwrap();
    run(&mut simulation, 0.5);
    assert_near(simulation.time(), 1.0, 1e-12);
    assert_near(simulation.velocity(load).unwrap().linear.z, -0.5 * G, 1e-7);
    assert_near(
        simulation.joint_forces(model.joint_named("j0").unwrap()).unwrap().total().force.z,
        0.5 * G,
        1e-6,
    );
    assert!(matches!(simulation.joint_forces(hook), Err(Error::StaleHandle { .. })));
    assert!(model.joint(hook).is_ok(), "other users of the model keep it whole");
}

#[test]
fn a_body_added_in_flight_can_be_caught_where_it_is() {
    let mut simulation = start(ModelBuilder::new("catch"), 0.01);
    let body =
        simulation.edit(|builder| builder.add_body(Body::moving("cube", cube(2.0)))).unwrap();
    run(&mut simulation, 1.0);
    let here = position(&simulation, body);
    let joint = simulation
        .edit(|builder| Ok(add_ball(builder, "hand", [BodyId::WORLD, body], here)))
        .unwrap();
    run(&mut simulation, 1.0);
    assert_close(position(&simulation, body), here, 1e-9);
    assert_near(simulation.joint_forces(joint).unwrap().total().force.z, 2.0 * G, 1e-9);
}

#[test]
fn removing_a_body_takes_what_refers_to_it_and_keeps_the_rest_running() {
    let mut builder = weightless("two");
    let (first, first_joint) = add_pendulum(&mut builder, 1.0, |joint| joint);
    let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint);
    builder.add_actuator(Actuator::motor("gone", first_joint, 1.0)).unwrap();
    let mut simulation = start(builder, 1e-3);
    simulation.set_effort(joint, 1.0).unwrap();
    run(&mut simulation, 2.5);
    simulation.edit(|builder| builder.remove_body(first)).unwrap();
    run(&mut simulation, 0.5);
    assert_eq!((simulation.model().joints().len(), simulation.controls().len()), (1, 0));
    assert_near(simulation.coordinate(joint).unwrap(), 13.5, 0.01);
    assert!(matches!(simulation.pose(first), Err(Error::StaleHandle { .. })));
}

#[test]
fn a_failed_edit_changes_nothing() {
    let mut simulation = Simulation::new(&chain(3, Vec3::x(), None));
    run(&mut simulation, 0.1);
    let (before, joint) =
        (simulation.state().to_bytes(), simulation.model().joint_named("j1").unwrap());
    let outcome = simulation.edit(|builder| {
        builder.remove_joint(joint)?;
        builder.add_body(Body::moving("ghost", cube(-1.0)))
    });
    assert!(outcome.is_err());
    assert_eq!(simulation.state().to_bytes(), before);
}

#[test]
fn a_changed_mass_or_pose_takes_effect() {
    let mut builder = weightless("cube");
    let body = builder.add_body(Body::moving("cube", cube(1.0))).unwrap();
    let mut simulation = start(builder, 0.01);
    let changed = Body::moving("crate", cube(5.0)).at(at(0.0, 3.0, 0.0));
    simulation.edit(|builder| builder.body_mut(body).map(|body| *body = changed)).unwrap();
    assert_eq!(simulation.model().total_mass(), 5.0);
    assert!(simulation.model().frame_named("crate").is_ok());
    assert_close(position(&simulation, body), Vec3::y() * 3.0, 0.0);
}
