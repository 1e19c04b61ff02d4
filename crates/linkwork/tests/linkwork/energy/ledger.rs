//! The energy ledger, against closed forms.

use linkwork::integration::Ledger;
use linkwork::math::{Twist, Vec3};

use super::*;

const G: f64 = 9.81;

fn account(simulation: &mut Simulation, seconds: f64) -> Ledger {
    simulation.start_ledger();
    each_step(simulation, seconds, |_, _| {});
    simulation.ledger().unwrap()
}

#[track_caller]
fn assert_within_a_hundredth(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 0.01 * expected.abs(), "{found} is not {expected}");
}

/// A motor pushes a block of 2 kg along the floor, against a damper and two kinds of friction.
#[test]
fn a_driven_damped_sliding_block_is_accounted_for() {
    let text = r#"<mujoco><default><geom friction=".3"/></default><worldbody><geom type="plane" size="9 9 1"/>
        <body pos="0 0 .1"><joint name="x" type="slide" axis="1 0 0" damping="4" frictionloss="1"/>
        <joint type="slide" axis="0 0 1"/><geom type="box" size=".1 .1 .1" mass="2"/></body></worldbody>
        <actuator><motor joint="x" gear="20"/></actuator></mujoco>"#;
    let (grip, lag, time) = (1.0 + 0.3 * 2.0 * G, 0.5, 2.0_f64);
    let (top, rest) = ((20.0 - grip) / 4.0, (-time / lag).exp());
    let way = top * (time - lag * (1.0 - rest));
    let damped =
        4.0 * top * top * (time - 2.0 * lag * (1.0 - rest) + 0.5 * lag * (1.0 - rest * rest));
    for (solver, integrator) in [("auto", "stable"), ("newton", "stable"), ("auto", "conserving")] {
        let mut simulation = start(text, solver);
        simulation.set_integrator(linkwork::integrator_named(integrator).unwrap());
        simulation.set_controls(&[1.0]).unwrap();
        let ledger = account(&mut simulation, time);
        assert_within_a_hundredth(ledger.actuators, 20.0 * way);
        assert_within_a_hundredth(ledger.friction, grip * way);
        assert_within_a_hundredth(ledger.damping, damped);
        assert!(ledger.impacts.abs() + ledger.remainder.abs() < 1e-3, "{ledger:?}");
    }
}

#[test]
fn the_remainder_falls_with_the_step_and_shows_a_method_that_damps() {
    let remainders = [0.004, 0.002, 0.001].map(|step| {
        let mut simulation = case("pendulum", "newton");
        simulation.set_timestep(step).unwrap();
        let ledger = account(&mut simulation, 0.4);
        assert!(ledger.is_balanced() && ledger.work() == 0.0 && ledger.losses() == 0.0);
        ledger.remainder.abs()
    });
    assert!(remainders.windows(2).all(|pair| pair[1] < 0.6 * pair[0]), "{remainders:?}");

    let mut simulation = case("rotor", "auto");
    simulation.set_integrator(linkwork::integrator_named("textbook").unwrap());
    assert!(!account(&mut simulation, 1.0).is_balanced());
}

#[test]
fn a_drop_a_belt_a_push_and_a_kick_are_told_apart() {
    let text = r#"<mujoco><worldbody><body mocap="true"><geom type="box" size="9 9 .1" pos="0 0 -.1"/></body>
        <body pos="0 0 .6"><freejoint/><geom type="box" size=".3 .3 .1" mass="2"/></body></worldbody></mujoco>"#;
    let mut simulation = start(text, "auto");
    let [belt, block] = [1, 2].map(|k| simulation.model().bodies().nth(k).unwrap().0);
    assert!(simulation.ledger().is_none());
    assert_within_a_hundredth(account(&mut simulation, 1.0).impacts, 2.0 * G * 0.5);

    // The belt does the work m v², of which half is lost in slipping.
    simulation.set_velocity(belt, Twist::new(Vec3::x(), Vec3::zeros())).unwrap();
    let ledger = account(&mut simulation, 1.0);
    assert_within_a_hundredth(ledger.kinematic, 2.0);
    assert_within_a_hundredth(ledger.friction, 1.0);

    simulation.start_ledger();
    let center = simulation.totals().center;
    simulation.apply_impulse(block, Vec3::z() * 20.0, center).unwrap();
    simulation.apply_force(block, Vec3::y() * 1000.0, center).unwrap();
    simulation.step().unwrap();
    let ledger = simulation.stop_ledger().unwrap();
    assert_within_a_hundredth(ledger.edits, 100.0);
    assert_within_a_hundredth(ledger.loads, 1.0);
    assert!(simulation.ledger().is_none());
}
