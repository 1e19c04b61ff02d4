//! Springs and dampers in physical units.

use std::f64::consts::TAU;

use linkwork::constraints::{Deflection, check_jacobian};
use linkwork::integration::{Compliance, Joint};
use linkwork::math::nalgebra::{Matrix6, Vector6};
use linkwork::math::{Pose, Twist, Wrench};
use linkwork::prelude::{Body, BodyId, ModelBuilder, Shape};

use super::*;

const MASS: f64 = 2.0;

/// A mass that a soft contact, limit, joint, equality or coupling holds at z = 0.
fn held_masses(stiffness: f64, damping: f64) -> Vec<Model> {
    let slide = r#"<joint name="j" type="slide" axis="0 0 1"/>"#;
    let floor = r#"<geom name="floor" type="plane" size="1 1 1" pos="0 0 -.1"/>"#;
    let cases = [
        (floor, "<freejoint/>", "", "geom/floor/compliance"),
        (floor, slide, "", "geom/floor/compliance"),
        (
            "",
            r#"<joint name="j" type="slide" axis="0 0 1" range="0 1"/>"#,
            "",
            "joint/j/limit_compliance",
        ),
        ("", r#"<joint name="j" axis="1 0 0"/>"#, "", "joint/j/compliance"),
        ("", slide, r#"<connect name="e" body1="m" anchor="0 0 0"/>"#, "equality/e/compliance"),
        ("", slide, r#"<joint name="e" joint1="j"/>"#, "equality/e/compliance"),
    ];
    let model = |(scenery, joint, equality, path): (&str, &str, &str, &str)| {
        read(&format!(
            r#"<worldbody>{scenery}<body name="m">{joint}<geom size=".1" mass="{MASS}"/></body></worldbody>
            <equality>{equality}</equality>{}"#,
            custom(path, &format!("{stiffness} {damping}"))
        ))
    };
    cases.map(model).into()
}

#[test]
fn a_mass_sinks_by_its_weight_over_the_stiffness_at_any_step() {
    for stiffness in [2e3, 2e5] {
        for model in held_masses(stiffness, 2.0 * (stiffness * MASS).sqrt()) {
            for h in [1e-3, 1.0 / 240.0, 1.0 / 30.0] {
                for mut simulation in under_each_scheme(&model, Softness::Hard) {
                    simulation.set_timestep(h).unwrap();
                    run(&mut simulation, 0.5 + 60.0 * h);
                    let sunk = -position(&simulation, "m").z * stiffness / (MASS * G);
                    assert_near(&simulation, sunk, 1.0, 1e-4);
                }
            }
        }
    }
}

#[test]
fn it_rings_at_the_root_of_stiffness_over_mass() {
    let stiffness = 2e3;
    for model in held_masses(stiffness, 0.0) {
        for mut simulation in under_each_scheme(&model, Softness::Hard) {
            simulation.set_timestep(5e-4).unwrap();
            let (mut crossings, mut last, mut highest) = (Vec::new(), 1.0, -1.0_f64);
            each_step(&mut simulation, 0.8, |simulation, _| {
                let above = position(simulation, "m").z * stiffness / (MASS * G) + 1.0;
                if last > 0.0 && above <= 0.0 {
                    crossings.push(simulation.time() - 5e-4 * above / (above - last));
                }
                (last, highest) =
                    (above, if simulation.time() < 0.5 { -1.0 } else { highest.max(above) });
            });
            let frequency = 3.0 * TAU / (crossings[3] - crossings[0]);
            assert_near(&simulation, frequency / (stiffness / MASS).sqrt(), 1.0, 1e-3);
            if simulation.integrator().name() == "conserving" {
                assert_near(&simulation, highest, 1.0, 1e-3);
            }
        }
    }
}

#[test]
fn the_default_scheme_lets_it_ring_where_the_step_resolves_that() {
    let (steps, h) = (57.0, 1.0 / 240.0);
    let stiffness = MASS * (TAU / (steps * h)).powi(2);
    for model in held_masses(stiffness, 0.0) {
        for scheme in &SCHEMES[..2] {
            let (mut simulation, mut lowest) = (start(&model, *scheme, Softness::Hard), 0.0_f64);
            simulation.set_timestep(h).unwrap();
            run(&mut simulation, 3.0 * steps * h);
            each_step(&mut simulation, steps * h, |simulation, _| {
                lowest = lowest.min(position(simulation, "m").z * stiffness / (MASS * G));
            });
            assert_near(&simulation, lowest, -2.0, 0.01);
        }
    }
}

#[test]
fn the_ledger_books_only_a_soft_joints_own_damper_as_damping() {
    for (stiffness, damping) in [(2e5, 0.0), (2e3, 40.0)] {
        let model = &held_masses(stiffness, damping)[3];
        let mut simulation = start(model, SCHEMES[0], Softness::Hard);
        simulation.start_ledger();
        run(&mut simulation, 1.0);
        // Coming to rest frees half of the work that gravity does.
        let (ledger, lost) = (simulation.ledger().unwrap(), 0.5 * (MASS * G).powi(2) / stiffness);
        let expected = if damping > 0.0 { [1.0, 0.0] } else { [0.0, -1.0] };
        assert_near(&simulation, ledger.damping / lost, expected[0], 0.03);
        assert_near(&simulation, ledger.remainder / lost, expected[1], 0.03);
    }
}

#[test]
fn four_legs_share_a_load_by_their_stiffness() {
    let legs = [(0.4, 0.3, 1e4), (-0.4, 0.3, 2e4), (-0.4, -0.3, 4e4), (0.4, -0.3, 8e4)];
    let (mut feet, mut springs) = (String::new(), String::new());
    for (k, (x, y, stiffness)) in legs.into_iter().enumerate() {
        feet += &format!(r#"<geom name="{k}" size=".02" pos="{x} {y} 0" mass="2.5"/>"#);
        springs += &custom(&format!("geom/{k}/compliance"), &format!("{stiffness} 400"));
    }
    let model = read(&format!(
        r#"<default><geom condim="1"/></default><worldbody><geom type="plane" size="1 1 1" pos="0 0 -.02"/>
        <body><freejoint/>{feet}</body></worldbody>{springs}"#
    ));
    // A rigid top sinks by a + b x + c y, so that the forces balance the weight and both moments.
    let place = |&(x, y, _): &(f64, f64, f64)| Vec3::new(1.0, x, y);
    let matrix: linkwork::math::Mat3 =
        legs.iter().map(|leg| place(leg) * place(leg).transpose() * leg.2).sum();
    let plane = matrix.lu().solve(&Vec3::new(10.0 * G, 0.0, 0.0)).unwrap();
    for mut simulation in under_each_scheme(&model, Softness::Hard) {
        run(&mut simulation, 1.0);
        assert_eq!(simulation.contacts().count(), 4);
        for (contact, leg) in simulation.contacts().zip(&legs) {
            assert_near(
                &simulation,
                contact.wrench.force.z.abs() / (leg.2 * plane.dot(&place(leg))),
                1.0,
                1e-3,
            );
        }
    }
}

#[test]
fn two_soft_surfaces_act_in_series_and_their_friction_does_not_creep() {
    let model = read(&format!(
        r#"<option gravity="3 0 -9.81"/><worldbody><geom name="a" type="plane" size="1 1 1" pos="0 0 -.01"/>
        <body name="m"><freejoint/><geom name="b" type="box" size=".2 .2 .01" mass="4"/></body></worldbody>{}{}"#,
        custom("geom/a/compliance", "3e3 200"),
        custom("geom/b/compliance", "6e3 400"),
    ));
    for mut simulation in under_each_scheme(&model, Softness::Hard) {
        run(&mut simulation, 1.0);
        let settled = position(&simulation, "m");
        assert_near(&simulation, settled.z, -G / 2e3, 1e-6);
        run(&mut simulation, 1.0);
        assert_near(&simulation, position(&simulation, "m").x, settled.x, 1e-8);
    }
}

#[test]
fn easing_and_closing_leave_a_deflection_alone() {
    // With no gravity nothing pushes, so the dampers stay where they start. The upper ball overlaps the lower.
    let model = read(&format!(
        r#"<option gravity="0 0 0"/><worldbody><geom name="pad" type="plane" size="1 1 1" pos="0 0 -.09"/>
        <body name="low"><joint type="slide"/><geom size=".1"/></body>
        <body name="high" pos="0 0 .18"><joint type="slide"/><geom size=".1"/></body>
        <body name="hung" pos="1 0 1"><joint name="j"/><geom size=".1"/></body>
        <body name="rider" pos="1 0 1.18"><joint type="slide"/><geom size=".1"/></body></worldbody>{}{}"#,
        custom("geom/pad/compliance", "0 10"),
        custom("joint/j/compliance", "0 10"),
    ));
    for mut simulation in under_each_scheme(&model, Softness::Hard) {
        simulation
            .set_pose(model.body_named("hung").unwrap(), Pose::translation(1.0, 0.0, 1.01))
            .unwrap();
        simulation.assemble().unwrap();
        run(&mut simulation, 0.2);
        for (link, z) in [("low", 0.0), ("high", 0.2), ("hung", 1.01), ("rider", 1.21)] {
            assert_near(&simulation, position(&simulation, link).z, z, 5e-4);
        }
    }
}

#[test]
fn a_soft_joint_stores_energy_and_the_ledger_balances() {
    let model = read(&format!(
        r#"<worldbody><body><joint name="a" axis="0 1 0" range="-20 20"/><geom fromto="0 0 0 .5 .1 0" type="capsule" size=".02"/>
        <body pos=".5 .1 0"><joint name="b" axis="0 1 0"/><geom fromto="0 0 0 .3 .3 0" type="capsule" size=".02"/></body></body></worldbody>{}{}"#,
        custom("joint/a/limit_compliance", "50 0"),
        custom("joint/b/compliance", "500 0 10 0"),
    ));
    let mut simulation = start(&model, ["conserving", "auto"], Softness::Hard);
    simulation.set_timestep(5e-4).unwrap();
    simulation.start_ledger();
    let first = simulation.energy().total();
    each_step(&mut simulation, 0.6, |simulation, _| {
        let ledger = simulation.ledger().unwrap();
        assert_near(simulation, simulation.energy().total(), first, 2e-3);
        assert_near(simulation, ledger.remainder.abs() + ledger.losses().abs(), 0.0, 1e-2);
    });
    assert!(simulation.ledger().unwrap().peak_kinetic > 1.0);
}

#[test]
fn a_soft_contact_stores_the_energy_of_a_fall() {
    for model in &held_masses(1e4, 0.0)[..2] {
        let mut simulation = start(model, ["conserving", "auto"], Softness::Hard);
        simulation.set_timestep(2e-4).unwrap();
        simulation
            .set_pose(model.body_named("m").unwrap(), Pose::translation(0.0, 0.0, 0.1))
            .unwrap();
        simulation.start_ledger();
        let (fall, mut lowest) = (MASS * G * 0.1, 0.0_f64);
        each_step(&mut simulation, 0.25, |simulation, _| {
            assert_near(simulation, simulation.energy().total() / fall, 1.0, 1e-3);
            assert_near(simulation, simulation.ledger().unwrap().impacts / fall, 0.0, 1e-3);
            lowest = lowest.min(position(simulation, "m").z);
        });
        // ½ k δ² = m g (height + δ)
        assert_near(&simulation, 5e3 * lowest * lowest / (fall - MASS * G * lowest), 1.0, 1e-3);
    }
}

/// A symmetric matrix with no zero entry, whose eigenvalues are above `scale`.
fn full_matrix(scale: f64) -> Matrix6<f64> {
    let root = Matrix6::from_fn(|i, j| ((7 * i + 3 * j * j) as f64).sin());
    (root * root.transpose() * 0.2 + Matrix6::identity()) * scale
}

/// A cube on a bushing at its centre. The bushing's other body is welded down, so that there is a tree to sweep.
fn bushed(
    stiffness: &Matrix6<f64>,
    damping: &Matrix6<f64>,
) -> Result<(Model, BodyId), linkwork::integration::Error> {
    let mut builder = ModelBuilder::new("bushing");
    builder.set_gravity(Vec3::zeros())?;
    let mut cube = |name| {
        builder.add_body(Body::moving(name, Shape::cuboid(0.5, 0.4, 0.3).mass_properties(2.0)))
    };
    let (bodies, frames) = ([cube("base")?, cube("m")?], [Pose::identity(); 2]);
    let weld = linkwork::constraints::Fixed::new(frames[0], frames[1]);
    builder.add_joint(Joint::new("weld", &[BodyId::WORLD, bodies[0]], weld))?;
    builder.add_joint(Joint::bushing("mount", bodies, frames, stiffness, damping)?)?;
    Ok((builder.build()?, bodies[1]))
}

#[test]
fn a_bushing_deflects_as_its_matrix_says() {
    let (stiffness, load) = (full_matrix(1e4), Vector6::new(1.0, -2.0, 0.5, 0.3, 1.0, -0.7));
    let (model, body) = bushed(&stiffness, &Matrix6::from_diagonal_element(200.0)).unwrap();
    let expected = stiffness.lu().solve(&load).unwrap();
    for mut simulation in under_each_scheme(&model, Softness::Hard) {
        for _ in 0..200 {
            simulation.apply_wrench(body, Wrench::from(<[f64; 6]>::from(load))).unwrap();
            simulation.step().unwrap();
        }
        let pose = simulation.pose(body).unwrap();
        let found = Twist::new(pose.translation.vector, pose.rotation.scaled_axis());
        let error = (Vector6::from(<[f64; 6]>::from(found)) - expected).norm();
        assert_near(&simulation, error / expected.norm(), 0.0, 1e-3);
        assert_near(&simulation, simulation.energy().potential / load.dot(&expected), 0.5, 1e-3);
    }
}

#[test]
fn a_bushing_keeps_the_energy_of_a_large_swing() {
    let (model, body) = bushed(&full_matrix(10.0), &Matrix6::zeros()).unwrap();
    let mut simulation = start(&model, ["conserving", "auto"], Softness::Hard);
    simulation.set_velocity(body, Twist::new(Vec3::x(), Vec3::new(3.0, -4.0, 5.0))).unwrap();
    let (first, mut widest) = (simulation.energy().total(), 0.0_f64);
    each_step(&mut simulation, 2.0, |simulation, _| {
        assert_near(simulation, simulation.energy().total() / first, 1.0, 1e-8);
        widest = widest.max(simulation.pose(body).unwrap().rotation.angle());
    });
    assert!(widest > 0.5, "{widest}");
}

#[test]
fn a_deflections_jacobian_is_its_derivative() {
    let frame = |x: f64| Pose::new(Vec3::new(x, 0.2, -0.3), Vec3::new(0.4, x, 0.1));
    let weights = <[[f64; 6]; 6]>::from(full_matrix(1.0)).into();
    let poses = [0.7, -0.5]
        .map(|x| linkwork::constraints::BodyPose::new(&frame(x), Vec3::new(0.1, x, 0.0)));
    let context = linkwork::constraints::Context::new(&poses, &[0, 1]);
    check_jacobian(&Deflection::new(frame(0.3), frame(1.0), weights), &context, 1e-7).unwrap();
}

#[test]
fn bad_values_are_refused_by_name() {
    let scene = r#"<worldbody><geom name="pad" size="1"/><body><joint name="j" range="0 1"/><geom size="1"/></body></worldbody>"#;
    for (path, data, words) in [
        ("geom/pad/compliance", "-1 0", ["\"pad\"", "stiffness"]),
        ("geom/pad/compliance", "0 0", ["\"pad\"", "stiffness or damping"]),
        ("geom/pad/static_friction", "0.5", ["\"pad\"", "static friction"]),
        ("geom/pad/anisotropy", "0 0 0 1", ["\"pad\"", "axis"]),
        ("joint/j/limit_compliance", "1 -1", ["\"j\"", "damping"]),
        ("joint/j/compliance", "1 1 -2 1", ["\"j\"", "stiffness"]),
        ("joint/k/compliance", "1 1", ["\"k\"", "no joint"]),
        ("joint/j/compliance", "1", ["count", "2 or 4"]),
    ] {
        let error = try_read(&format!("{scene}{}", custom(path, data))).unwrap_err().to_string();
        assert!(words.iter().all(|word| error.contains(word)), "{path}: {error}");
    }
    let mut builder = read(scene).to_builder();
    let pad = builder.collider_named("pad").unwrap();
    builder.collider_mut(pad).unwrap().material.compliance = Some(Compliance::new(f64::NAN, 0.0));
    assert!(builder.build().unwrap_err().to_string().contains("\"pad\""));

    let (mut skewed, sound) = (full_matrix(1.0), full_matrix(1.0));
    skewed[(0, 1)] += 1.0;
    for bad in [skewed, -sound, sound * f64::INFINITY] {
        assert!(bushed(&bad, &sound).unwrap_err().to_string().contains("\"mount\""));
    }

    let mut simulation = start(&held_masses(1e3, 0.0)[0], ["stable", "cholesky"], Softness::Hard);
    assert!(simulation.step().unwrap_err().to_string().contains("cholesky"));
}
