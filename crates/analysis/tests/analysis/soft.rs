//! Compliant contacts, limits and joints, switches, and surfaces.

use linkwork_analysis::integration::{Adhesion, Anisotropy, Compliance, Impedance, Softness};

use crate::support::*;

/// A block of 2 kg, 0.4 by 0.3 by 0.2 m, on a floor whose material is changed.
fn block(height: f64, change: impl Fn(&mut Material)) -> (ModelBuilder, BodyId) {
    let shape = Shape::cuboid(0.2, 0.15, 0.1);
    let mass = shape.mass_properties(1.0).with_mass(2.0);
    let (mut builder, body) = on_floor(shape, mass, Pose::translation(0.0, 0.0, height), 0.5);
    let floor = builder.clone().build().unwrap().colliders().next().unwrap().0;
    change(&mut builder.collider_mut(floor).unwrap().material);
    (builder, body)
}

/// Adds a weld to the world that closes a loop, after `change`.
fn add_weld(builder: &mut ModelBuilder, body: BodyId, change: impl Fn(Joint) -> Joint) -> JointId {
    let [a, b] = builder.joint_frames([WORLD, body], &Pose::identity()).unwrap();
    let mut weld = Joint::new("weld", &[WORLD, body], Fixed::new(a, b));
    weld.closes_loop = true;
    builder.add_joint(change(weld)).unwrap()
}

#[test]
fn a_mass_on_a_soft_contact_limit_or_joint_sinks_and_rings_as_on_a_spring() {
    for (stiffness, kind) in [1e3, 1e5, 1e8].into_iter().flat_map(|k| [(k, 0), (k, 1), (k, 2)]) {
        let (mut builder, spring) = (ModelBuilder::new("soft"), Compliance::new(stiffness, 3.0));
        let (body, _) = add_slide(&mut builder, Vec3::z(), |joint| match kind {
            0 => joint.with_limits(0.0, 1.0).with_limit_compliance(spring),
            _ => joint,
        });
        if kind == 1 {
            add_weld(&mut builder, body, |weld| weld.with_compliance(spring));
        } else if kind == 2 {
            let floor = Collider::new(WORLD, Shape::Plane).at(Pose::translation(0.0, 0.0, -0.1));
            builder
                .add_collider(floor.with_material(Material::default().with_compliance(spring)))
                .unwrap();
            builder.add_collider(Collider::new(body, Shape::sphere(0.1))).unwrap();
        }
        let mut simulation = start(builder);
        simulation.set_qpos(&[0.3]).unwrap();
        let found = assert_squares(&simulation, &[stiffness / 2.0], 1e-6);
        assert_near(found.equilibrium.qpos(), &[-2.0 * G / stiffness], 1e-6);
        assert_near(&[found.modes[0].damping_ratio], &[1.5 / (2.0 * stiffness).sqrt()], 1e-6);

        simulation.set_qpos(&[-0.01]).unwrap();
        simulation.set_qvel(&[-0.5]).unwrap();
        let expected = (0.01 * stiffness + 1.5) / 2.0 - G;
        assert_near(accelerations(&simulation).unwrap().qacc(), &[expected], 1e-8);
    }
}

#[test]
fn a_block_on_soft_corners_heaves_and_is_held_by_friction() {
    let soften = |own: &mut Material| own.compliance = Some(Compliance::new(1e5, 50.0));
    let found = modes(&start(block(0.3, soften).0)).unwrap();
    assert_near(&[0.1 - found.equilibrium.qpos()[2]], &[2.0 * G / 4e5], 1e-6);
    // It pitches and rolls about its base, at the frequencies of its corners' springs less gravity's.
    let rocking = |half: f64| (4e5 * half * half - 0.2 * G) / (2.0 * (half * half + 0.04) / 3.0);
    let expected =
        [2e5, rocking(0.15), rocking(0.2)].map(|square| square.sqrt() / std::f64::consts::TAU);
    assert_near(&found.frequencies(), &expected, 1e-3);

    for (angle, rests) in [(0.45, true), (0.48, false)] {
        let (mut builder, _) = block(0.1, soften);
        tilt(&mut builder, angle);
        let found = equilibrate(&mut start(builder));
        assert_eq!(found.is_ok_and(|own| own.qpos()[0].abs() < 1e-3), rests, "{angle}");
    }
}

#[test]
fn a_joint_that_is_partly_soft_reports_all_its_rows() {
    let mut builder = ModelBuilder::new("cantilever");
    let rod = add_rod(&mut builder, 2.0, Vec3::zeros(), Vec3::x());
    let weld =
        add_weld(&mut builder, rod, |weld| weld.with_compliance(Compliance::new(500.0, 0.0)));
    let found = assert_squares(&start(builder), &[250.0; 3], 1e-7).equilibrium;
    let wrench = <[f64; 6]>::from(found.reactions().joint_wrench(weld).unwrap());
    assert_near(&wrench, &[0.0, 0.0, 2.0 * G, 0.0, -G, 0.0], 1e-7);
}

#[test]
fn a_joint_that_is_switched_off_holds_nothing() {
    let mut builder = ModelBuilder::new("hook");
    let (body, _) = add_slide(&mut builder, Vec3::z(), |joint| joint);
    let weld = add_weld(&mut builder, body, |weld| weld);
    let mut simulation = start(builder);
    assert_near(accelerations(&simulation).unwrap().qacc(), &[0.0], 1e-9);
    simulation.set_active(weld, false).unwrap();
    let falling = accelerations(&simulation).unwrap();
    assert_near(falling.qacc(), &[-G], 1e-9);
    assert_eq!(falling.reactions().multipliers(weld).unwrap(), [0.0; 6]);
}

#[test]
fn friction_depends_on_rest_and_on_the_direction() {
    let on_slope = |change: fn(&mut Material)| {
        let (mut builder, body) = block(0.1, change);
        tilt(&mut builder, 0.6);
        (start(builder), body)
    };
    let sliding = |mu: f64| G * (0.6_f64.sin() - mu * 0.6_f64.cos());
    let along = |simulation: &Simulation| [accelerations(simulation).unwrap().qacc()[0]];
    let (mut simulation, body) = on_slope(|own| own.static_friction = Some(0.7));
    assert_near(&along(&simulation), &[0.0], 1e-8);
    simulation.set_velocity(body, Twist::new(Vec3::x(), Vec3::zeros())).unwrap();
    assert_near(&along(&simulation), &[sliding(0.5)], 1e-7);
    let (simulation, _) =
        on_slope(|own| (own.anisotropy, own.priority) = (Some(Anisotropy::new(Vec3::x(), 0.1)), 1));
    assert_near(&along(&simulation), &[sliding(0.1)], 1e-7);
}

#[test]
fn what_cannot_be_analysed_is_named() {
    let refused = |builder, words: &[&str]| assert_refused(accelerations(&start(builder)), words);
    let spring = Compliance::new(1e3, 0.0);
    refused(pendulum(|joint| joint.with_compliance(spring)).0, &["\"pivot\"", "soft"]);
    refused(block(0.1, |own| own.adhesion = 1.0).0, &["collider", "adhesion"]);

    let (builder, body) = block(0.1, |_| {});
    let (mut sucking, mut running, mut led) = (builder.clone(), builder.clone(), builder.clone());
    sucking.add_adhesion("cup", Adhesion::new(body), 1.0).unwrap();
    refused(sucking, &["\"cup\"", "adhesion"]);
    let belt = Collider::new(WORLD, Shape::Plane)
        .with_surface_velocity(Twist::new(Vec3::x(), Vec3::zeros()));
    running.add_collider(belt).unwrap();
    refused(running, &["collider", "running"]);
    add_weld(&mut led, body, |mut weld| {
        (weld.is_target, weld.impedance) = (true, [Some(Impedance::default()); 2]);
        weld
    });
    refused(led, &["\"weld\"", "target"]);

    let mut simulation = start(builder);
    let mut options = simulation.options();
    options.softness = Softness::File;
    simulation.set_options(options).unwrap();
    assert_refused(modes(&simulation), &["softness \"file\""]);
}
