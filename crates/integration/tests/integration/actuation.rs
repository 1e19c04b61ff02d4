//! Actuators and drives.

use linkwork_integration::constraints::Drive;
use linkwork_integration::math::{Quat, Vec3};
use linkwork_integration::{Actuator, BodyId, Coupling, Dynamics, Joint, ModelBuilder};

use crate::support::*;

#[test]
fn a_motor_clamps_its_control_and_applies_its_gear() {
    let mut builder = weightless("motor");
    let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint);
    let mut motor = Actuator::motor("motor", joint, -4.0);
    motor.control_range = [-0.5, 0.5];
    let motor = builder.add_actuator(motor).unwrap();
    let mut simulation = start(builder, 1e-3);
    simulation.set_controls(&[3.0]).unwrap();
    run(&mut simulation, 0.1);
    assert_eq!(simulation.actuator_force(motor).unwrap(), -2.0);
    assert_near(simulation.rate(joint).unwrap(), -0.6, 1e-6);
}

#[test]
fn a_servo_is_stable_at_any_gain_and_keeps_to_its_force_range() {
    for (limit, reached) in [(f64::INFINITY, true), (4.0, false)] {
        let mut builder = ModelBuilder::new("servo");
        let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint.with_damping(1.0));
        let mut servo = Actuator::servo("servo", joint, 1e9, 0.0);
        servo.force_range = [-limit, limit];
        let servo = builder.add_actuator(servo).unwrap();
        let mut simulation = start(builder, 1.0 / 60.0);
        simulation.set_control(servo, -0.1).unwrap();
        watch(&mut simulation, 20.0, |now, _| {
            assert!(now.actuator_force(servo).unwrap().abs() <= limit + 1e-9)
        });
        let rest = if reached { -0.1 } else { (4.0 / (G / 2.0)).acos() };
        assert_near(simulation.coordinate(joint).unwrap().cos(), f64::cos(rest), 1e-6);
    }
}

#[test]
fn a_filtered_actuator_follows_the_exponential() {
    let mut builder = weightless("filter");
    let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint);
    let mut motor = Actuator::motor("motor", joint, 1.0);
    motor.dynamics = Dynamics::Filter(0.5);
    builder.add_actuator(motor).unwrap();
    let mut simulation = start(builder, 0.01);
    simulation.set_controls(&[1.0]).unwrap();
    run(&mut simulation, 1.0);
    assert_near(simulation.activations().next().unwrap(), 1.0 - (-2f64).exp(), 1e-12);
}

#[test]
fn drives_turn_a_ball_joint_to_a_rotation_vector() {
    let mut builder = weightless("ball");
    let rod = add_rod(&mut builder, 1.0, Vec3::zeros(), Vec3::x());
    let joint = add_ball(&mut builder, "shoulder", [BodyId::WORLD, rod], Vec3::zeros());
    let mut simulation = start(builder, 1.0 / 60.0);
    for target in [Vec3::new(1.0, -2.0, 0.5), Vec3::new(-1.5, 0.3, 2.0)] {
        for k in 0..3 {
            simulation
                .set_drive(joint.coordinate(k), Some(Drive::position(target[k], 100.0, 20.0)))
                .unwrap();
        }
        run(&mut simulation, 5.0);
        assert!(
            simulation.pose(rod).unwrap().rotation.angle_to(&Quat::from_scaled_axis(target)) < 1e-6
        );
    }
}

#[test]
fn an_effort_on_a_tendon_reaches_each_joint_by_its_coefficient() {
    let mut builder = weightless("tendon");
    let [a, b] = [1.0, 1.0].map(|mass| add_pendulum(&mut builder, mass, |joint| joint).1);
    let tendon = Coupling::linear([(a.into(), 2.0), (b.into(), -1.0)]);
    let tendon = builder.add_joint(Joint::coupling("tendon", tendon)).unwrap();
    let mut simulation = start(builder, 1e-3);
    simulation.set_effort(tendon, 1.0).unwrap();
    run(&mut simulation, 0.1);
    assert_near(simulation.rate(a).unwrap(), 0.6, 1e-6);
    assert_near(simulation.rate(b).unwrap(), -0.3, 1e-6);
    assert_near(simulation.rate(tendon).unwrap(), 1.5, 1e-6);
}
