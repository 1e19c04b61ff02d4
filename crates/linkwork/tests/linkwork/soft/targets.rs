//! Mocap targets, moves and switches.

use std::f64::consts::PI;

use linkwork::math::{Pose, Twist};

use super::*;

#[test]
fn an_arm_follows_its_target_out_of_reach_and_back() {
    let model = case("mocap-arm");
    let (target, home) = (model.body_named("target").unwrap(), 0.5657);
    for by_position in [false, true] {
        for mut simulation in under_each_scheme(&model, Softness::Hard) {
            let (mut furthest, mut fastest) = (0.0_f64, 0.0_f64);
            for step in 1..=1250 {
                let x =
                    home + (0.9 - home) * (PI * f64::from(step.min(1000)) / 1000.0).sin().powi(2);
                let lead = if by_position { Simulation::set_pose } else { Simulation::move_to };
                lead(&mut simulation, target, Pose::translation(x, 0.0, 0.5)).unwrap();
                run(&mut simulation, 0.002);
                furthest = furthest.max(position(&simulation, "tool").x);
                fastest = simulation
                    .qvel()
                    .unwrap()
                    .iter()
                    .fold(fastest, |most, rate| most.max(rate.abs()));
            }
            // The textbook scheme lets joints drift open under such a load.
            let drift = if simulation.integrator().closes_joints() { 1e-4 } else { 1e-2 };
            assert_near(&simulation, furthest, 0.8, drift);
            assert_near(&simulation, fastest, 0.0, 100.0);
            assert_near(&simulation, position(&simulation, "tool").x, home, 1e-3);
        }
    }
}

const TRAY: &str = r#"<worldbody>
    <body name="tray" mocap="true"><geom type="box" size=".5 .5 .01" pos=".1 0 0"/></body>
    <body name="cup" pos=".2 0 .03"><freejoint/><geom type="box" size=".05 .05 .02"/></body></worldbody>"#;

#[test]
fn a_move_drags_what_it_touches_and_then_rests() {
    let model = read(TRAY);
    let (tray, goal) =
        (model.body_named("tray").unwrap(), Pose::new(Vec3::new(0.0, 0.05, 0.0), Vec3::z() * 0.1));
    for mut simulation in under_each_scheme(&model, Softness::Hard) {
        simulation.move_to(tray, goal).unwrap();
        simulation.pace_moves(500);
        run(&mut simulation, 0.5);
        assert_near(&simulation, simulation.pose(tray).unwrap().rotation.angle(), 0.05, 1e-12);
        run(&mut simulation, 0.7);
        assert_near(
            &simulation,
            (simulation.pose(tray).unwrap().to_matrix() - goal.to_matrix()).amax(),
            0.0,
            1e-14,
        );
        assert_eq!(simulation.velocity(tray).unwrap(), Twist::ZERO);
        let carried = goal.translation.vector + goal.rotation * Vec3::new(0.2, 0.0, 0.03);
        assert_near(&simulation, (position(&simulation, "cup") - carried).norm(), 0.0, 1e-4);
    }
    let error = Simulation::new(&model)
        .move_to(model.body_named("cup").unwrap(), goal)
        .unwrap_err()
        .to_string();
    assert!(error.contains("\"cup\"") && error.contains("kinematic"), "{error}");
}

#[test]
fn equalities_switch_during_a_run() {
    let model = read(
        r#"<worldbody><body name="a"><joint name="a" type="slide"/><geom size=".1"/></body>
        <body name="b" pos="1 0 0"><joint name="b" type="slide"/><geom size=".1"/></body></worldbody>
        <equality><weld name="hook" body1="a"/><joint name="gear" joint1="b" joint2="a" active="false"/></equality>"#,
    );
    let [hook, gear] = ["hook", "gear"].map(|name| model.joint_named(name).unwrap());
    let heights = |simulation: &Simulation| ["a", "b"].map(|link| position(simulation, link).z);
    for softness in [Softness::Hard, Softness::File] {
        for mut simulation in under_each_scheme(&model, softness) {
            let sag = if softness == Softness::Hard { 1e-8 } else { 2e-3 };
            let expect = |simulation: &Simulation, [a, b]: [f64; 2], tolerance: f64| {
                assert_near(simulation, heights(simulation)[0], a, tolerance);
                assert_near(simulation, heights(simulation)[1], b, tolerance);
            };
            run(&mut simulation, 0.1);
            expect(&simulation, [0.0, -0.005 * G], 2e-3);
            simulation.set_active(gear, true).unwrap();
            run(&mut simulation, 0.5);
            expect(&simulation, [0.0; 2], sag);
            let held = simulation.state().clone();
            simulation.set_active(hook, false).unwrap();
            run(&mut simulation, 0.1);
            expect(&simulation, [-0.005 * G; 2], 3e-3);
            assert_eq!(simulation.multipliers(hook).unwrap(), [0.0; 6]);
            simulation.set_state(&held).unwrap();
            run(&mut simulation, 0.1);
            expect(&simulation, [0.0; 2], sag);
        }
    }
    let error = Simulation::new(&model)
        .set_active(model.joint_named("a").unwrap(), false)
        .unwrap_err()
        .to_string();
    assert!(error.contains("\"a\"") && error.contains("tree"), "{error}");
}
