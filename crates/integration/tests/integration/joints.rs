//! Joints hold, and move as their closed forms say.

use std::f64::consts::PI;
use std::sync::Arc;

use linkwork_integration::constraints::{
    Axis, Compound, Constraint, Context, Jacobian, Slider, Unit,
};
use linkwork_integration::math::{Pose, Quat, Twist, Vec3};
use linkwork_integration::solvers::Pgs;
use linkwork_integration::{Body, BodyId, Coupling, Joint, ModelBuilder, Role, Simulation};

use crate::support::*;

#[test]
fn a_chain_holds_a_thousand_times_a_links_mass_without_stretching() {
    let model = chain(20, -Vec3::z(), Some(100.0));
    let mut simulation = Simulation::new(&model);
    run(&mut simulation, 2.0);
    assert_near(position(&simulation, model.body_named("load").unwrap()).z, -2.05, 1e-8);
    let top = simulation.joint_forces(model.joint_named("j0").unwrap()).unwrap();
    assert_close(top.total().force, Vec3::z() * 1000.62, 1e-6);
}

#[test]
fn swinging_chains_stay_closed_under_any_load_and_gain_no_energy() {
    for (load, rate) in [(None, 240.0), (Some(100.0), 60.0), (Some(1e5), 240.0), (Some(1e5), 60.0)]
    {
        let mut simulation = Simulation::new(&chain(30, Vec3::new(0.8, 0.6, 0.0), load));
        simulation.set_timestep(1.0 / rate).unwrap();
        let drop = simulation.totals().mass * G * 3.0;
        watch(&mut simulation, 3.0, |now, _| {
            // Velocities lag heights by half a step, which alone is worth over 1% at 60 Hz.
            let lag = -0.5 * G * now.totals().linear_momentum.z / rate;
            assert!(now.energy().total() + lag < 0.005 * drop, "{load:?}")
        });
    }
}

#[test]
fn a_pendulum_link_keeps_its_energy() {
    let mut simulation = Simulation::new(&chain(1, Vec3::x(), None));
    watch(&mut simulation, 5.0, |now, _| {
        assert_near(now.energy().total(), 0.0, 0.03 * 0.1 * G * 0.05)
    });
}

#[test]
fn a_body_spinning_on_a_skew_hinge_keeps_its_speed() {
    let mut builder = weightless("rotor");
    let spin = Twist::new(Vec3::zeros(), Vec3::y() * 20.0);
    let tilt = Pose::rotation(Vec3::new(0.5, 0.2, 0.6));
    let rotor = Body::moving("rotor", diagonal(1.0, 1.0, 2.0, 2.8)).at(tilt).with_velocity(spin);
    let rotor = builder.add_body(rotor).unwrap();
    let joint =
        builder.add_joint(hinge(&builder, "axle", [BodyId::WORLD, rotor], Vec3::zeros())).unwrap();
    let mut simulation = start(builder, 1.0 / 240.0);
    run(&mut simulation, 10.0);
    assert_near(simulation.rate(joint).unwrap(), 20.0, 0.02);
}

#[test]
fn a_tumbling_body_gains_no_energy_at_any_speed() {
    for speed in [1.0, 30.0, 1000.0] {
        let mut builder = weightless("top");
        let spin = Twist::new(Vec3::zeros(), Vec3::new(1.0, 5.0, 1.0) * speed);
        builder
            .add_body(Body::moving("top", diagonal(1.0, 1.0, 2.0, 3.0)).with_velocity(spin))
            .unwrap();
        let mut simulation = start(builder, 1.0 / 240.0);
        let energy = simulation.energy().total();
        watch(&mut simulation, 5.0, |now, _| {
            assert_near(now.energy().total(), energy, 1e-9 * energy)
        });
    }
}

#[test]
fn falling_onto_a_limit_is_the_same_at_any_scale_of_mass() {
    let angles = [1.0, 1e-6, 1e6].map(|mass| {
        let mut builder = ModelBuilder::new("limit");
        let (_, joint) = add_pendulum(&mut builder, mass, |joint| joint.with_limits(-1.0, 0.5));
        let mut angles = Vec::new();
        watch(&mut start(builder, 1.0 / 240.0), 1.0, |now, _| {
            angles.push(now.coordinate(joint).unwrap())
        });
        angles
    });
    assert!(angles[0].iter().all(|&angle| angle <= 0.5 + 1e-6));
    assert_near(angles[0][239], 0.5, 1e-6);
    for scaled in &angles[1..] {
        scaled.iter().zip(&angles[0]).for_each(|(a, b)| assert_near(*a, *b, 1e-8));
    }
}

#[test]
fn a_limit_holds_past_a_full_turn_and_against_a_sudden_blow() {
    let mut builder = weightless("limit");
    let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint.with_limits(-0.2, 3.0 * PI));
    let mut simulation = start(builder, 1.0 / 240.0);
    simulation.set_effort(joint, 5.0).unwrap();
    run(&mut simulation, 2.0);
    assert_near(simulation.coordinate(joint).unwrap(), 3.0 * PI, 1e-6);
    assert_near(simulation.coordinate_forces(joint).unwrap().limit, -5.0, 1e-6);

    simulation.reset();
    simulation.set_effort(joint, -6000.0).unwrap();
    watch(&mut simulation, 0.1, |now, _| assert!(now.coordinate(joint).unwrap() > -0.2 - 1e-6));
}

#[test]
fn a_parallelogram_with_redundant_hinges_swings_with_its_period() {
    let mut builder = ModelBuilder::new("parallelogram");
    let down = Vec3::new((PI / 3.0).sin(), 0.0, -(PI / 3.0).cos());
    let [left, right] = [Vec3::zeros(), Vec3::x()];
    let cranks = [left, right].map(|top| add_rod(&mut builder, 1.0, top, top + down));
    let coupler = add_rod(&mut builder, 1.0, left + down, right + down);
    for (crank, top) in cranks.into_iter().zip([left, right]) {
        builder.add_joint(hinge(&builder, "top", [BodyId::WORLD, crank], top)).unwrap();
        builder.add_joint(hinge(&builder, "bottom", [crank, coupler], top + down)).unwrap();
    }
    let h = 1e-3;
    let mut simulation = start(builder, h);
    let mobility = simulation.mobility().unwrap();
    assert_eq!((mobility.rows, mobility.redundant_rows, mobility.freedoms), (20, 3, 1));

    let (mut last, mut crossings) = (1.0, Vec::new());
    watch(&mut simulation, 5.0, |now, _| {
        let x = position(now, coupler).x - 0.5;
        if last > 0.0 && x <= 0.0 {
            crossings.push(now.time() + h * x / (last - x));
        }
        last = x;
    });
    // The period of a symplectic scheme is second order in h.
    assert_near((crossings[2] - crossings[0]) / 2.0, 1.96530, 2e-5);
}

#[test]
fn three_hinges_in_one_body_compose_in_order_and_each_has_its_limit() {
    let mut builder = weightless("gimbal");
    let body = builder.add_body(Body::moving("body", diagonal(1.0, 1.0, 1.5, 2.0))).unwrap();
    let axes = [Vec3::x(), Vec3::y(), Vec3::z()].map(|axis| Axis::hinge(Vec3::zeros(), axis));
    let compound = Compound::new(Pose::identity(), Pose::identity(), axes.to_vec());
    let mut joint = Joint::new("gimbal", &[BodyId::WORLD, body], compound).with_damping(2.0);
    let limits = [0.4, 0.6, 0.9];
    joint
        .coordinates
        .iter_mut()
        .zip(limits)
        .for_each(|(q, limit)| q.limits = Some([-limit, limit]));
    let joint = builder.add_joint(joint).unwrap();
    let mut simulation = start(builder, 1.0 / 240.0);

    let angles = [0.3, 0.5, 0.7];
    simulation.set_coordinates((0..3).map(|k| (joint.coordinate(k), angles[k]))).unwrap();
    let turn = |k: usize| Quat::from_scaled_axis(Vec3::ith(k, angles[k]));
    assert_near(
        simulation.pose(body).unwrap().rotation.angle_to(&(turn(0) * turn(1) * turn(2))),
        0.0,
        1e-7,
    );
    (0..3).for_each(|k| {
        assert_near(simulation.coordinate(joint.coordinate(k)).unwrap(), angles[k], 1e-12)
    });

    for (k, sign) in [(0, 1.0), (1, -1.0), (2, 1.0)] {
        simulation.set_effort(joint.coordinate(k), 3.0 * sign).unwrap();
        run(&mut simulation, 3.0);
        assert_near(simulation.coordinate(joint.coordinate(k)).unwrap(), sign * limits[k], 1e-6);
    }
}

#[test]
fn a_torque_turns_a_hinge_through_many_turns_and_armature_resists_it() {
    for (armature, acceleration) in [(0.0, 3.0), (1.0, 0.75)] {
        let mut builder = weightless("rod");
        let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint.with_armature(armature));
        let h = 1e-3;
        let mut simulation = start(builder, h);
        simulation.set_effort(joint, 1.0).unwrap();
        run(&mut simulation, 3.0);
        // Symplectic Euler leads by a h t / 2.
        assert_near(
            simulation.coordinate(joint).unwrap(),
            4.5 * acceleration,
            2.0 * acceleration * h,
        );
        assert_near(simulation.rate(joint).unwrap(), 3.0 * acceleration, acceleration * h);
    }
}

#[test]
fn a_spring_and_damper_follow_the_damped_oscillator_and_any_stiffness_is_stable() {
    let slide = |stiffness: f64, h: f64| {
        let mut builder = weightless("spring");
        let body = builder.add_body(Body::moving("mass", cube(2.0))).unwrap();
        let slider = Slider::new(Pose::identity(), Pose::identity(), Vec3::x());
        let joint = Joint::new("slide", &[BodyId::WORLD, body], slider).with_spring(stiffness, 0.1);
        let joint = builder.add_joint(joint.with_damping(4.0)).unwrap();
        let mut simulation = start(builder, h);
        run(&mut simulation, 1.0);
        simulation.coordinate(joint).unwrap()
    };
    // ω² = k / m = 26 and a decay rate of 1 give a frequency of 5.
    assert_near(
        slide(52.0, 1e-4),
        0.1 * (1.0 - (-1f64).exp() * (5f64.cos() + 5f64.sin() / 5.0)),
        1e-4,
    );
    assert_near(slide(1e12, 1.0 / 60.0), 0.1, 1e-9);
}

#[test]
fn dry_friction_holds_a_joint_until_it_is_overcome() {
    for (friction, acceleration) in [(5.0, 0.0), (4.0, 3.0 * (G / 2.0 - 4.0))] {
        let mut builder = ModelBuilder::new("friction");
        let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint.with_friction(friction));
        let mut simulation = start(builder, 1e-3);
        run(&mut simulation, 0.05);
        assert_near(simulation.rate(joint).unwrap() / 0.05, acceleration, 1e-3);
        assert_near(
            simulation.coordinate_forces(joint).unwrap().friction,
            -friction.min(G / 2.0),
            1e-6,
        );
    }
}

#[test]
fn a_gear_shares_a_torque_by_its_ratio() {
    let mut builder = weightless("gears");
    let [a, b] = [1.0, 2.0].map(|mass| add_pendulum(&mut builder, mass, |joint| joint).1);
    builder
        .add_joint(Joint::coupling("gear", Coupling::follow(b.into(), a.into(), &[0.0, -3.0])))
        .unwrap();
    let mut simulation = start(builder, 1e-3);
    simulation.set_effort(a, 1.0).unwrap();
    run(&mut simulation, 4.0);
    assert_near(simulation.rate(a).unwrap(), 4.0 / (1.0 / 3.0 + 9.0 * 2.0 / 3.0), 1e-4);
    assert_near(simulation.coordinate(b).unwrap(), -3.0 * simulation.coordinate(a).unwrap(), 1e-8);
}

#[test]
fn a_kinematic_body_carries_what_hangs_from_it() {
    let mut builder = ModelBuilder::new("crane");
    let motion = Twist::new(Vec3::x(), Vec3::zeros());
    let trolley = builder.add_body(Body::kinematic("trolley").with_velocity(motion)).unwrap();
    let rod = add_rod(&mut builder, 1.0, Vec3::zeros(), -Vec3::z());
    builder.body_mut(rod).unwrap().velocity = motion;
    builder
        .add_joint(hinge(&builder, "hook", [trolley, rod], Vec3::zeros()).with_damping(1.0))
        .unwrap();
    let mut simulation = start(builder, 1.0 / 240.0);
    run(&mut simulation, 2.0);
    assert_close(position(&simulation, rod), Vec3::new(2.0, 0.0, -0.5), 1e-9);
    assert_close(simulation.velocity(rod).unwrap().linear, Vec3::x(), 1e-9);
}

#[test]
fn one_sweep_says_that_it_did_not_converge_and_names_the_worst_joint() {
    let model = chain(20, -Vec3::z(), Some(100.0));
    let mut simulation = Simulation::new(&model);
    simulation.set_solver(Arc::new(Pgs::with_sweeps(1)));
    let report = simulation.step().unwrap();
    assert!(!report.converged());
    assert!(matches!(report.worst_row, Some(Role::Joint(_))));

    let anchor_gap = |(id, joint): (_, &Joint)| {
        let anchor = |k: usize| {
            simulation.joint_forces_on(id, joint.bodies()[k]).unwrap().frame.translation.vector
        };
        (anchor(0) - anchor(1)).norm()
    };
    let widest = model.joints().max_by(|a, b| anchor_gap(*a).total_cmp(&anchor_gap(*b))).unwrap();
    assert_eq!(report.gap.joint, Some(widest.0));
    assert_near(report.gap.linear, anchor_gap(widest), 1e-12);
}

/// Rows that no motion changes, so that their errors stay as they are.
#[derive(Debug)]
struct Stuck;

impl Constraint for Stuck {
    fn rows(&self) -> &[Unit] {
        &[Unit::Length, Unit::Angle, Unit::Length]
    }

    fn error(&self, _: &Context, error: &mut [f64]) {
        error.copy_from_slice(&[3e-10, 2e-10, 4e-10]);
    }

    fn jacobian(&self, _: &Context, _: &mut Jacobian) {}
}

#[test]
fn a_gap_sums_the_lengths_of_a_joint_in_whatever_order_its_rows_come() {
    let mut builder = weightless("stuck");
    let body = builder.add_body(Body::moving("body", cube(1.0))).unwrap();
    builder.add_joint(Joint::new("stuck", &[BodyId::WORLD, body], Stuck)).unwrap();
    let gap = start(builder, 0.01).step().unwrap().gap;
    assert_near(gap.linear, 5e-10, 1e-20);
    assert_near(gap.angular, 2e-10, 1e-20);
}
