//! Coordinates that follow a profile, in steps and in an analysis.

use std::f64::consts::TAU;
use std::sync::Arc;

use linkwork_analysis::integration::{Conserving, GeneralizedAlpha, Integrator, Stable};

use crate::support::*;

#[test]
fn a_motor_takes_the_torque_of_its_profile() {
    let (mut builder, pivot) = pendulum(|mut joint| {
        joint.coordinates[0].offset = 0.25;
        joint.with_friction(0.5)
    });
    let motor = builder.prescribe("motor", pivot, Profile::harmonic(0.5, 0.3, 40.0, 0.4)).unwrap();
    let mut simulation = start(builder);
    simulation.set_time(0.001).unwrap();
    let swing = 0.3 * (TAU * 0.04 + 0.4).sin();
    let (q, acceleration) = (0.25 + swing, -swing * (TAU * 40.0).powi(2));
    let found = accelerations(&simulation).unwrap();
    assert_near(
        found.reactions().multipliers(motor).unwrap(),
        &[PENDULUM * acceleration - G * q.cos() + 0.5],
        1e-6,
    );
}

#[test]
fn every_integrator_cranks_a_four_bar_through_many_turns() {
    let integrators: [Arc<dyn Integrator>; 3] = [
        Arc::new(Stable::new()),
        Arc::new(Conserving::new()),
        Arc::new(GeneralizedAlpha::default()),
    ];
    for integrator in integrators {
        let (mut builder, hinges) = crank_rocker(|joint| joint);
        let motor =
            builder.prescribe("motor", hinges[0], Profile::polynomial([0.0, 0.0, 4.0])).unwrap();
        let mut simulation = start(builder);
        simulation.set_integrator(integrator);
        simulation.set_timestep(1e-3).unwrap();
        let mut work = 0.0;
        let energy = simulation.energy().total();
        for _ in 0..2000 {
            let before = simulation.coordinate(hinges[0]).unwrap();
            assert!(simulation.step().unwrap().converged());
            work += simulation.multipliers(motor).unwrap()[0]
                * (simulation.coordinate(hinges[0]).unwrap() - before);
        }
        assert_near(
            &[simulation.coordinate(hinges[0]).unwrap(), simulation.rate(hinges[0]).unwrap()],
            &[16.0; 2],
            1e-7,
        );
        assert_near(&[work], &[simulation.energy().total() - energy], 0.03);
    }
}

#[test]
fn a_spline_passes_its_knots_smoothly_and_wakes_from_a_pause() {
    let knots = [[1.0, 0.0], [1.2, 0.3], [1.7, -0.1], [2.0, 0.4]];
    let profile = Profile::spline(knots);
    for [time, value] in knots {
        let [before, at, after] = [-1e-7, 0.0, 1e-7].map(|h| profile.at(time + h));
        assert_near(&[at[0], (after[0] - before[0]) / 2e-7], &[value, at[1]], 1e-5);
        if 1.0 < time && time < 2.0 {
            assert_near(&[after[1] - at[1]], &[at[1] - before[1]], 1e-5);
        }
    }
    let (mut builder, pivot) = pendulum(|joint| joint);
    builder.prescribe("motor", pivot, profile).unwrap();
    let mut simulation = start(builder);
    let mut options = simulation.options();
    options.sleeping = true;
    simulation.set_options(options).unwrap();
    (0..600).for_each(|_| assert!(simulation.step().unwrap().converged()));
    assert_near(&simulation.qpos().unwrap(), &[0.4], 1e-7);
}

#[test]
fn one_axis_of_a_gimbal_or_of_a_ball_is_driven_while_the_others_swing() {
    let (a, b) = (Pose::identity(), Pose::translation(-0.5, 0.0, 0.0));
    let axes = [Vec3::y(), Vec3::z(), Vec3::x()].map(|axis| Axis::hinge(Vec3::zeros(), axis));
    let joints: [(Arc<dyn Constraint>, usize); 2] =
        [(Arc::new(Compound::new(a, b, axes.to_vec())), 1), (Arc::new(Ball::new(a, b)), 2)];
    for (joint, axis) in joints {
        let mut builder = ModelBuilder::new("gimbal");
        let rod = add_rod(&mut builder, 1.0, Vec3::zeros(), Vec3::x());
        let id = builder
            .add_joint(Joint::shared("joint", &[WORLD, rod], joint).with_damping(0.3))
            .unwrap()
            .coordinate(axis);
        builder.prescribe("motor", id, Profile::polynomial([0.0, 0.0, 0.5])).unwrap();
        let mut simulation = start(builder);
        (0..240).for_each(|_| assert!(simulation.step().unwrap().converged()));
        assert_near(&[simulation.coordinate(id).unwrap()], &[0.5], 1e-7);
    }
}

#[test]
fn a_bad_profile_or_coordinate_is_refused() {
    let (mut builder, pivot) = pendulum(|joint| joint);
    let tendon = builder
        .add_joint(Joint::coupling("tendon", Coupling::linear([(pivot.into(), 1.0)])))
        .unwrap();
    let mut refuse = |id, profile, words: &[&str]| {
        assert_refused(builder.prescribe("motor", id, profile).map_err(Error::from), words)
    };
    refuse(pivot.coordinate(0), Profile::polynomial([]), &["\"motor\"", "at least one"]);
    refuse(pivot.coordinate(0), Profile::harmonic(0.0, f64::NAN, 1.0, 0.0), &["finite"]);
    refuse(
        pivot.coordinate(0),
        Profile::spline([[1.0, 0.0], [1.0, 2.0], [2.0, 0.0]]),
        &["must rise"],
    );
    refuse(pivot.coordinate(1), Profile::polynomial([0.0]), &["\"pivot\"", "none at 1"]);
    refuse(tendon.coordinate(0), Profile::polynomial([0.0]), &["\"tendon\"", "coupling"]);
}
