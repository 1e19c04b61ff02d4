//! Equilibria with limits, friction, actuators and loops, and the lack of one.

use std::f64::consts::FRAC_PI_2;

use linkwork_analysis::integration::Dynamics;

use crate::support::*;

#[test]
fn a_limit_bears_the_weight_and_takes_the_mode() {
    let (builder, pivot) = pendulum(|joint| joint.with_limits(-1.0, 0.6));
    let found = assert_squares(&start(builder), &[], 0.0).equilibrium;
    let (reactions, linear) = (found.reactions(), found.linearized().unwrap());
    assert_near(
        &[found.qpos()[0], reactions.coordinate_forces(pivot).unwrap().limit],
        &[0.6, -G * 0.6_f64.cos()],
        1e-10,
    );
    assert_near(
        &<[f64; 6]>::from(reactions.joint_wrench(pivot).unwrap()),
        &[0.0, 0.0, 2.0 * G, 0.0, 0.0, 0.0],
        1e-10,
    );
    assert_eq!((linear.held(), linear.switches()), (&[Role::Limit(pivot.into())][..], &[][..]));
}

#[test]
fn a_limit_that_touches_without_a_load_is_named() {
    let (builder, pivot) = pendulum(|joint| joint.with_limits(0.0, FRAC_PI_2));
    let mut simulation = start(builder);
    simulation.set_qpos(&[2.0]).unwrap();
    let found = assert_squares(&simulation, &[G / PENDULUM], 1e-8).equilibrium;
    assert_eq!(found.linearized().unwrap().switches(), [Role::Limit(pivot.into())]);
}

#[test]
fn dry_friction_holds_what_it_can() {
    let (builder, pivot) = pendulum(|joint| joint.with_friction(G / 2.0));
    let mut simulation = start(builder);
    let slid = Equilibrium::stable(&simulation).unwrap();
    assert!((slid.qpos()[0] - FRAC_PI_2).abs() <= 30.000_001_f64.to_radians());
    simulation.set_qpos(&[1.3]).unwrap();
    let stuck = assert_squares(&simulation, &[], 0.0).equilibrium;
    assert_near(
        &[stuck.qpos()[0], stuck.reactions().coordinate_forces(pivot).unwrap().friction],
        &[1.3, -G * 1.3_f64.cos()],
        1e-10,
    );
}

#[test]
fn a_stiff_servo_with_a_filter_and_a_force_limit_settles() {
    let lifted = |most: f64| {
        let (mut builder, pivot) = pendulum(|joint| joint);
        let mut servo = Actuator::servo("servo", pivot, 1e6, 10.0);
        (servo.dynamics, servo.force_range) = (Dynamics::Filter(0.1), [-most, most]);
        builder.add_actuator(servo).unwrap();
        let mut simulation = start(builder);
        simulation.set_qpos(&[1.5]).unwrap();
        simulation.set_controls(&[0.0]).unwrap();
        simulation.set_act(&[1.0]).unwrap();
        equilibrate(&mut simulation).unwrap();
        simulation
    };
    let strong = lifted(20.0);
    assert_near(&[strong.qpos().unwrap()[0], strong.act()[0]], &[G / 1e6, 0.0], 1e-8);
    assert_squares(&strong, &[1e6 / PENDULUM], 1e-8);
    // A saturated servo has no stiffness.
    assert_squares(&lifted(0.6 * G), &[0.8 * G / PENDULUM], 1e-8);
}

#[test]
fn efforts_drives_applied_forces_and_gravity_scales_all_count() {
    let mut builder = ModelBuilder::new("block");
    let (block, slide) = add_slide(&mut builder, Vec3::z(), |joint| joint.with_spring(0.03, 0.5));
    builder.body_mut(block).unwrap().gravity_scale = 0.25;
    let mut simulation = start(builder);
    simulation.set_effort(slide, 3.0).unwrap();
    simulation.set_drive(slide, Some(Drive::position(2.0, 0.02, 1.0))).unwrap();
    simulation.apply_wrench(block, Wrench::new(Vec3::z() * 0.7, Vec3::zeros())).unwrap();
    let found = assert_squares(&simulation, &[0.025], 1e-7).equilibrium;
    assert_near(found.qpos(), &[(0.015 + 3.0 + 0.04 + 0.7 - 0.5 * G) / 0.05], 1e-10);
}

#[test]
fn random_mechanisms_stay_in_their_equilibria_when_stepped() {
    for seed in 0..12 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut point = || Vec3::from_fn(|_, _| rng.f64() - 0.5);
        let (mut builder, points) = (ModelBuilder::new("loop"), [0; 6].map(|_| point()));
        let rods = (0..5).map(|k| add_rod(&mut builder, 1.0 + k as f64, points[k], points[k + 1]));
        let bodies = [vec![WORLD], rods.collect(), vec![WORLD]].concat();
        for (k, pair) in bodies.windows(2).enumerate() {
            let [a, b] = builder.joint_frames([pair[0], pair[1]], &points[k].into()).unwrap();
            let joint = match k % 3 {
                0 => Joint::new("ball", pair, Ball::new(a, b)).with_spring(3.0, 0.0),
                1 => Joint::new("hinge", pair, Hinge::new(a, b, point())).with_limits(-0.3, 0.3),
                _ => Joint::new("cross", pair, Universal::new(a, b, Vec3::x(), Vec3::y()))
                    .with_friction(0.1 * (seed % 2) as f64),
            };
            builder.add_joint(joint).unwrap();
        }
        let mut simulation = start(builder);
        let found = equilibrate(&mut simulation).unwrap_or_else(|error| panic!("{seed}: {error}"));
        (0..20).for_each(|_| assert!(simulation.step().unwrap().converged()));
        assert_near(&simulation.qpos().unwrap(), found.qpos(), 1e-6);
        for (id, _) in simulation.model().joints().filter(|_| seed % 2 == 0) {
            assert_near(
                found.reactions().multipliers(id).unwrap(),
                &simulation.multipliers(id).unwrap(),
                1e-4,
            );
        }
    }
}

#[test]
fn what_never_comes_to_rest_is_named() {
    let mut builder = ModelBuilder::new("fall");
    builder.add_body(Body::moving("stone", diagonal(2.0, [0.1; 3]))).unwrap();
    assert_refused(
        equilibrate(&mut start(builder)),
        &["no equilibrium", "-1.962e1 N on \"stone\" along z"],
    );

    let (builder, pivot) = pendulum(|joint| joint);
    let mut simulation = start(builder.clone());
    simulation.set_effort(pivot, 1.1 * G).unwrap();
    assert_refused(equilibrate(&mut simulation), &["no equilibrium", "\"pivot\""]);
    assert_eq!(simulation.qpos().unwrap(), [0.0]);

    for terms in [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]] {
        let mut driven = builder.clone();
        driven.prescribe("motor", pivot, Profile::polynomial(terms)).unwrap();
        assert_refused(modes(&start(driven)), &["joint \"motor\" keeps moving"]);
    }

    let mut forced = builder.clone();
    forced.joint_mut(pivot).unwrap().coordinates[0].limits = Some([-0.1, 0.1]);
    forced.prescribe("motor", pivot, Profile::polynomial([0.5])).unwrap();
    assert_refused(modes(&start(forced)), &["no pose obeys", "limit of \"pivot\""]);

    let mut led = builder.clone();
    let target = led.add_body(Body::kinematic("target")).unwrap();
    let mut simulation = start(led);
    simulation.move_to(target, Pose::translation(1e-3, 0.0, 0.0)).unwrap();
    assert_refused(accelerations(&simulation), &["\"target\" is on its way"]);

    let mut passing = builder.clone();
    passing
        .add_body(Body::kinematic("belt").with_velocity(Twist::new(Vec3::x(), Vec3::zeros())))
        .unwrap();
    assert_refused(modes(&start(passing)), &["\"belt\" keeps moving"]);

    let (mut winding, mut winch) = (builder, Actuator::servo("winch", pivot, 100.0, 0.0));
    winch.dynamics = Dynamics::Integrator;
    winding.add_actuator(winch).unwrap();
    let mut simulation = start(winding);
    simulation.set_controls(&[1.0]).unwrap();
    assert_refused(modes(&simulation), &["\"winch\" keeps moving"]);
}

#[test]
fn a_model_with_nothing_to_move_has_no_modes() {
    assert_squares(&start(ModelBuilder::new("empty")), &[], 0.0);
    assert!(accelerations(&start(ModelBuilder::new("empty"))).unwrap().qacc().is_empty());
}
