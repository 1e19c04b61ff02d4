//! Reading and setting q and q̇, and closing loops.

use fastrand::Rng;
use linkwork_integration::math::{Pose, Twist, Vec3};
use linkwork_integration::{BodyId, Error, Frame, FrameAxis, Keyframe, ModelBuilder, Simulation};

use crate::agreement::mechanism;
use crate::support::*;

#[test]
fn coordinates_and_rates_read_back_and_predict_the_motion() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let model = mechanism(&mut rng, 0);
        let ids = model.tree_coordinates();
        let [values, rates] =
            [0; 2].map(|_| ids.iter().map(|&id| (id, 2.0 * rng.f64() - 1.0)).collect::<Vec<_>>());
        let mut simulation = Simulation::new(&model);
        simulation.set_rates(rates.clone()).unwrap();
        simulation.set_coordinates(values.clone()).unwrap();
        values
            .iter()
            .for_each(|&(id, value)| assert_near(simulation.coordinate(id).unwrap(), value, 1e-10));
        rates.iter().for_each(|&(id, rate)| assert_near(simulation.rate(id).unwrap(), rate, 1e-10));

        let before = simulation.clone();
        simulation.set_timestep(1e-7).unwrap();
        simulation.step().unwrap();
        for (id, _) in model.bodies() {
            let moved = (position(&simulation, id) - position(&before, id)) / 1e-7;
            assert_close(moved, before.velocity(id).unwrap().linear, 1e-4);
        }
    }
}

#[test]
fn the_first_step_gives_a_double_pendulums_exact_accelerations() {
    let mut builder = weightless("double");
    let (upper, shoulder) = add_pendulum(&mut builder, 1.0, |joint| joint);
    let lower = add_rod(&mut builder, 1.0, Vec3::x(), Vec3::x() * 2.0);
    let elbow = builder.add_joint(hinge(&builder, "elbow", [upper, lower], Vec3::x())).unwrap();
    let mut simulation = start(builder, 1e-6);
    let (q, a, b) = (0.7_f64, 2.0, -3.0);
    simulation.set_coordinates([(elbow.into(), q)]).unwrap();
    simulation.set_rates([(shoulder.into(), a), (elbow.into(), b)]).unwrap();
    simulation.step().unwrap();

    let (m11, m12, m22) = (5.0 / 3.0 + q.cos(), 1.0 / 3.0 + 0.5 * q.cos(), 1.0 / 3.0);
    let (f1, f2) = (0.5 * q.sin() * (2.0 * a * b + b * b), -0.5 * q.sin() * a * a);
    let determinant = m11 * m22 - m12 * m12;
    assert_near(
        (simulation.rate(shoulder).unwrap() - a) / 1e-6,
        (m22 * f1 - m12 * f2) / determinant,
        2e-3,
    );
    assert_near(
        (simulation.rate(elbow).unwrap() - b) / 1e-6,
        (m11 * f2 - m12 * f1) / determinant,
        2e-3,
    );
}

/// Two rods from the origin, whose tip is pinned at (`reach`, 0, 0).
fn triangle(reach: f64) -> (Simulation, BodyId) {
    let mut builder = ModelBuilder::new("triangle");
    let (knee, tip) = (Vec3::new(0.6, 0.0, 0.8), Vec3::new(1.2, 0.0, 0.0));
    let (upper, lower) =
        (add_rod(&mut builder, 1.0, Vec3::zeros(), knee), add_rod(&mut builder, 1.0, knee, tip));
    builder.add_joint(hinge(&builder, "hip", [BodyId::WORLD, upper], Vec3::zeros())).unwrap();
    builder.add_joint(hinge(&builder, "knee", [upper, lower], knee)).unwrap();
    let pin = linkwork_integration::constraints::Ball::new(at(reach, 0.0, 0.0), at(0.5, 0.0, 0.0));
    builder
        .add_joint(linkwork_integration::Joint::new("pin", &[BodyId::WORLD, lower], pin))
        .unwrap();
    (start(builder, 0.01), upper)
}

#[test]
fn a_loop_assembles_from_an_approximate_pose_and_velocity() {
    let (mut simulation, upper) = triangle(1.6);
    simulation.set_velocity(upper, Twist::new(Vec3::x(), Vec3::y())).unwrap();
    simulation.assemble().unwrap();
    assert_close(position(&simulation, upper), Vec3::new(0.4, 0.0, 0.3), 1e-12);
    assert_near(simulation.energy().kinetic, 0.0, 1e-20);
}

#[test]
fn a_loop_that_cannot_close_names_a_joint_and_its_gap() {
    let (mut simulation, _) = triangle(2.5);
    let before = simulation.state().to_bytes();
    for error in [simulation.assemble().unwrap_err(), simulation.step().unwrap_err()] {
        let Error::CannotClose { joint, gap, .. } = error else { panic!("{error}") };
        assert_eq!(joint, "pin");
        assert_near(gap, 0.5, 0.05);
    }
    assert_eq!(simulation.state().to_bytes(), before);
}

#[test]
fn a_keyframe_places_roots_and_joints_and_frames_follow() {
    let mut builder = weightless("key");
    let base = add_rod(&mut builder, 1.0, Vec3::x() * -0.5, Vec3::x() * 0.5);
    let arm = add_rod(&mut builder, 1.0, Vec3::x() * 0.5, Vec3::x() * 1.5);
    let mut joint = hinge(&builder, "elbow", [base, arm], Vec3::x() * 0.5);
    joint.coordinates[0].offset = 1.0;
    let joint = builder.add_joint(joint).unwrap();
    let on_arm = builder.add_frame(Frame::new("tip", arm, at(0.5, 0.0, 0.0))).unwrap();
    let mut by_path = Frame::new("tip again", base, at(1.5, 0.0, 0.0));
    by_path.path.push(FrameAxis::new(joint.into(), Vec3::x() * 0.5, Vec3::y()));
    let by_path = builder.add_frame(by_path).unwrap();
    let mut key = Keyframe::new("bent");
    key.bodies.push((base, Pose::translation(0.0, 2.0, 0.0), Twist::new(Vec3::y(), Vec3::zeros())));
    key.coordinates.push((joint.into(), 8.0, 2.0));
    builder.add_keyframe(key).unwrap();

    let mut simulation = start(builder, 0.01);
    simulation.reset_to_keyframe("bent").unwrap();
    assert_near(simulation.coordinate(joint).unwrap(), 8.0, 1e-12);
    let (sin, cos) = 7f64.sin_cos();
    for frame in [on_arm, by_path] {
        assert_close(
            simulation.frame_pose(frame).unwrap().translation.vector,
            Vec3::new(0.5 + cos, 2.0, -sin),
            1e-12,
        );
        assert_close(
            simulation.frame_velocity(frame).unwrap().linear,
            Vec3::new(-2.0 * sin, 1.0, -2.0 * cos),
            1e-12,
        );
    }
}

#[test]
fn a_qpos_that_opens_a_loop_is_assembled_by_the_next_step_or_refused_by_name() {
    let (mut simulation, _) = triangle(1.2);
    simulation.set_qpos(&[0.2, -0.1]).unwrap();
    assert!(simulation.step().unwrap().gap.largest() < 1e-8);
    simulation.qpos().unwrap().iter().for_each(|&q| assert_near(q, 0.0, 1e-7));

    let (mut simulation, _) = triangle(2.5);
    simulation.set_qpos(&[0.2, -0.1]).unwrap();
    assert!(matches!(simulation.step(), Err(Error::CannotClose { joint, .. }) if joint == "pin"));
}
