//! Frequencies, shapes and stability.

use std::f64::consts::FRAC_PI_2;

use crate::dense::{Dense, Vector};
use crate::support::*;

/// Equal rods in a line from the origin, on hinges.
fn chain(
    builder: &mut ModelBuilder,
    count: usize,
    link: Vec3,
    change: impl Fn(Joint) -> Joint,
) -> BodyId {
    (0..count).fold(WORLD, |parent, k| {
        let rod = add_rod(builder, link.norm(), link * k as f64, link * (k + 1) as f64);
        add_hinge(builder, &format!("j{k}"), [parent, rod], link * k as f64, &change);
        rod
    })
}

#[test]
fn a_double_pendulum_has_its_closed_form_from_any_start() {
    for link in [xz(0.0, -0.5), xz(0.5, 0.0), xz(0.3, 0.4)] {
        let mut builder = ModelBuilder::new("double pendulum");
        chain(&mut builder, 2, link, |joint| joint);
        let squares = [-1.0, 1.0].map(|sign| (3.0 + sign * 6.0 / 7_f64.sqrt()) * G / 0.5);
        let found = assert_squares(&start(builder), &squares, 1e-9);
        // The lower rod turns (−1 ± 2√7) / 3 times as far as the upper.
        let ratios = found.modes.iter().map(|mode| 1.0 + mode.shape[1] / mode.shape[0]);
        assert_near(
            &Vec::from_iter(ratios),
            &[1.0, -1.0].map(|sign| (sign * 28_f64.sqrt() - 1.0) / 3.0),
            1e-9,
        );
    }
}

#[test]
fn a_sagging_beam_of_links_has_the_dense_modes() {
    const LINKS: usize = 10;
    let (length, stiffness) = (0.1, 25.0);
    let mut builder = ModelBuilder::new("beam");
    chain(&mut builder, LINKS, xz(length, 0.0), |joint| joint.with_spring(stiffness, 0.0));
    let poses = |x: &Vector| {
        let links = x.iter().scan(Pose::identity(), |end, angle| {
            let middle = *end
                * Pose::rotation(Vec3::y() * *angle)
                * Pose::translation(length / 2.0, 0.0, 0.0);
            *end = middle * Pose::translation(length / 2.0, 0.0, 0.0);
            Some(middle)
        });
        links.collect()
    };
    let (masses, elastic) =
        (vec![rod_mass(length, length); LINKS], |x: &Vector| 0.5 * stiffness * x.norm_squared());
    let (x, squares, shapes) =
        Dense { masses, poses: &poses, elastic: &elastic }.modes(Vector::zeros(LINKS));
    let found = assert_squares(&start(builder), &squares, 1e-8);
    assert!(x.sum() > 0.5);
    assert_near(found.equilibrium.qpos(), x.as_slice(), 1e-9);
    for (mode, shape) in found.modes.iter().zip(shapes) {
        assert_near(
            &mode.shape,
            (&shape * shape.dot(&Vector::from(mode.shape.clone())).signum()).as_slice(),
            1e-7,
        );
    }
}

#[test]
fn a_long_beam_of_links_nears_euler_and_bernoulli() {
    // With EI = 1 and 1 kg/m. The first hinge stands for half a link, so it is twice as stiff.
    let mut builder = weightless();
    let spring = |joint: Joint| {
        if joint.name == "j0" {
            joint.with_spring(120.0, 0.0)
        } else {
            joint.with_spring(60.0, 0.0)
        }
    };
    chain(&mut builder, 60, xz(1.0 / 60.0, 0.0), spring);
    let rates = modes(&start(builder))
        .unwrap()
        .frequencies()
        .into_iter()
        .map(|f| f * std::f64::consts::TAU);
    for (rate, root) in rates.zip([1.875_104_f64, 4.694_091, 7.854_757]) {
        assert_near(&[rate], &[root * root], 1e-3);
    }
}

#[test]
fn a_parallelogram_swings_with_the_armature_and_the_damping_of_all_its_hinges() {
    let corners = [xz(0.0, 0.0), xz(0.3, -0.4), xz(1.3, -0.4), xz(1.0, 0.0)];
    let (builder, _) = four_bar(corners, |joint| joint.with_armature(0.01).with_damping(0.05));
    let (inertia, weight) =
        ((1.0 + 3.0) / 3.0 * 0.25 + 2.0 * 0.25 + 0.04, (0.5 + 1.5 + 2.0) * 0.5 * G);
    let found = assert_squares(&start(builder), &[weight / inertia], 1e-9);
    let linear = found.equilibrium.linearized().unwrap();
    assert_near(
        &[linear.mass()[0], linear.damping()[0], linear.stiffness()[0]],
        &[inertia, 0.2, weight],
        1e-9,
    );
    assert_near(&[found.modes[0].damping_ratio], &[0.1 / (inertia * weight).sqrt()], 1e-9);
    assert_near(&[linear.poles().unwrap()[0].re], &[-0.1 / inertia], 1e-9);
}

#[test]
fn a_bob_on_a_stiff_cable_has_slow_fast_and_neutral_modes() {
    let mut builder = ModelBuilder::new("bob");
    let bob = Body::moving("bob", diagonal(2.0, [1e-3; 3])).at(Pose::translation(0.6, 0.0, -0.8));
    let (bob, cable) =
        (builder.add_body(bob).unwrap(), Cable::new(vec![(0, Vec3::zeros()), (1, Vec3::zeros())]));
    builder.add_joint(Joint::new("cable", &[WORLD, bob], cable).with_spring(1e5, 1.0)).unwrap();
    let swing = G / (1.0 + 2.0 * G / 1e5);
    assert_squares(&start(builder), &[0.0, 0.0, 0.0, swing, swing, 5e4], 1e-6);
}

#[test]
fn a_floating_pair_has_six_rigid_modes_and_one_of_its_tendon() {
    let mut builder = weightless();
    let [a, b] = [1.0, 3.0]
        .map(|mass| builder.add_body(Body::moving("part", diagonal(mass, [0.1; 3]))).unwrap());
    let slider = Slider::new(Pose::identity(), Pose::identity(), Vec3::x());
    let slide = builder.add_joint(Joint::new("slide", &[a, b], slider)).unwrap();
    let tendon = Joint::coupling("tendon", Coupling::linear([(slide.into(), 2.0)]));
    builder.add_joint(tendon.with_spring(10.0, 0.0).with_armature(0.1)).unwrap();
    assert_squares(&start(builder), &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 40.0 / (0.75 + 0.4)], 1e-9);
}

/// A force along a rod's own −x, at its centre.
#[derive(Debug)]
struct Follower(f64);

impl Force for Follower {
    fn wrenches(&self, context: &Context, _: &[Twist], wrenches: &mut [Wrench]) {
        wrenches[0].force = context.body(0).direction(&Vec3::x()) * -self.0;
    }
}

#[test]
fn a_follower_force_lowers_one_frequency_into_the_other_and_then_flutters() {
    let column = |force: f64| {
        let mut builder = weightless();
        let tip = chain(&mut builder, 2, Vec3::x(), |joint| joint.with_spring(1.0, 0.0));
        builder.add_load(Load::new("jet", &[tip], Follower(force))).unwrap();
        start(builder)
    };
    // In absolute angles M = [4/3, 1/2; 1/2, 1/3] and K = [2 − P, P − 1; −1, 1].
    let squares = |p: f64| {
        let (a, b) = (7.0 / 36.0, 3.0 - 5.0 * p / 6.0);
        [-1.0, 1.0].map(|sign| (b + sign * (b * b - 4.0 * a).sqrt()) / (2.0 * a))
    };
    assert_squares(&column(2.5), &squares(2.5), 1e-8);
    assert!(squares(2.6)[0].is_nan());
    assert_refused(modes(&column(2.6)), &["unstable"]);
}

#[test]
fn an_upright_pendulum_is_unstable_but_can_be_linearised() {
    let (builder, pivot) = pendulum(|joint| joint);
    let mut simulation = start(builder);
    simulation.set_qpos(&[-FRAC_PI_2 + 1e-7]).unwrap();
    let before = simulation.state().to_bytes();
    let Err(Error::Unstable { freedom, growth, .. }) = equilibrate(&mut simulation) else {
        panic!()
    };
    assert_eq!((freedom.as_str(), simulation.state().to_bytes()), ("\"pivot\"", before));
    assert_near(&[growth], &[(G / PENDULUM).sqrt()], 1e-8);

    simulation.set_coordinates([(pivot.into(), -1.2)]).unwrap();
    let upright = Equilibrium::nearest(&simulation).unwrap();
    assert!(!upright.is_stable().unwrap());
    assert_near(
        &[upright.qpos()[0], upright.linearized().unwrap().stiffness()[0]],
        &[-FRAC_PI_2, -G],
        1e-9,
    );
    assert_near(Equilibrium::stable(&simulation).unwrap().qpos(), &[FRAC_PI_2], 1e-9);
}

#[test]
fn negative_damping_is_unstable() {
    let (mut builder, pivot) = pendulum(|joint| joint.with_damping(0.1));
    builder.add_actuator(Actuator::servo("pump", pivot, 0.0, -0.3)).unwrap();
    let Err(Error::Unstable { growth, .. }) = modes(&start(builder)) else { panic!() };
    assert_near(&[growth], &[0.1 / PENDULUM], 1e-8);
}

#[test]
fn a_spring_at_the_edge_of_its_slack_has_no_one_stiffness() {
    let slack = |edge: f64| {
        let mut builder = weightless();
        add_slide(&mut builder, Vec3::x(), |mut joint| {
            (joint.coordinates[0].stiffness, joint.coordinates[0].rest) = (50.0, [-1.0, edge]);
            joint
        });
        start(builder)
    };
    assert_refused(modes(&slack(0.0)), &["\"slide\"", "kink"]);
    equilibrate(&mut slack(0.0)).unwrap();
    assert_squares(&slack(1e-6), &[0.0], 1e-9);
}

#[test]
fn a_cycle_keeps_the_loop_closed() {
    let (builder, hinges) = crank_rocker(|joint| joint);
    let mut simulation = start(builder);
    let found = modes(&simulation).unwrap();
    let cycle = found.cycle(&found.modes[0], 8).unwrap();
    assert!((cycle[2][0] - cycle[6][0]).abs() > 0.2);
    for qpos in cycle {
        simulation.set_qpos(&qpos).unwrap();
        let end = simulation
            .joint_forces_on(hinges[3], simulation.model().joint(hinges[3]).unwrap().bodies()[0]);
        assert_near(end.unwrap().frame.translation.vector.as_slice(), &[1.0, 0.0, 0.0], 1e-9);
    }
}
