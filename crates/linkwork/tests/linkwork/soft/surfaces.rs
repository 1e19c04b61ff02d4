//! Belts, skates, static friction and adhesion.

use linkwork::math::Twist;

use super::*;

const BOX: &str = r#"<geom name="box" type="box" size=".1 .1 .02" mass="2"/>"#;
/// A free body takes the full rows, and one on slides the sweep.
const MOUNTS: [&str; 2] = [
    "<freejoint/>",
    r#"<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/><joint type="slide" axis="0 0 1"/>"#,
];

#[test]
fn a_belt_carries_a_parcel() {
    for mut simulation in under_each_scheme(&case("belt"), Softness::Hard) {
        simulation.start_ledger();
        run(&mut simulation, 2.0);
        assert_near(&simulation, position(&simulation, "parcel").x, 1.0 - 0.25 / (0.8 * G), 1e-3);
        // The belt does the work m v², and half of it is lost in slipping.
        let ledger = simulation.ledger().unwrap();
        assert_near(&simulation, ledger.kinematic, 0.5, 1e-3);
        assert_near(&simulation, ledger.friction, 0.25, 1e-3);
    }
}

#[test]
fn a_turntable_runs_in_its_own_frame_and_spins_what_it_carries() {
    // Turned over, so that its own z points down.
    let model = read(
        r#"<default><geom condim="4" friction="1 .05"/></default><worldbody>
        <geom type="box" size="1 1 .1" pos="1 0 -.2" euler="180 0 0" surfacevel="0 0 3 0 0 -.5"/>
        <body name="top" pos="1 0 0"><joint type="slide"/><joint name="spin"/><geom size=".1"/></body>
        <body name="rider" pos="1.5 0 0"><joint type="slide"/><joint name="way" type="slide" axis="0 1 0"/><geom size=".1"/></body>
        </worldbody>"#,
    );
    for mut simulation in under_each_scheme(&model, Softness::Hard) {
        run(&mut simulation, 0.2);
        for (name, rate) in [("spin", 0.5), ("way", 0.25)] {
            assert_near(
                &simulation,
                simulation.rate(model.coordinate_named(name).unwrap()).unwrap(),
                rate,
                1e-6,
            );
        }
        assert_near(&simulation, position(&simulation, "rider").z, 0.0, 1e-7);
    }
}

#[test]
fn a_skate_glides_along_its_blade() {
    for mut simulation in under_each_scheme(&case("skate"), Softness::Hard) {
        run(&mut simulation, 1.0);
        let end = position(&simulation, "skate");
        assert_near(&simulation, end.x, 0.906, 1e-3);
        assert_near(&simulation, end.y, 0.0, 0.03);
    }
}

#[test]
fn friction_on_an_ellipse_dissipates_the_most_that_it_can() {
    for (mount, along) in MOUNTS.into_iter().flat_map(|mount| [0.0, 0.1, 0.9].map(|mu| (mount, mu)))
    {
        let model = read(&format!(
            r#"<default><geom friction=".4"/></default><worldbody><geom type="plane" size="1 1 1" pos="0 0 -.02" friction="0"/>
            <body name="m" euler="0 0 30">{mount}{BOX}</body></worldbody>{}"#,
            custom("geom/box/anisotropy", &format!("2 0 0 {along}"))
        ));
        let (body, turn) = (
            model.body_named("m").unwrap(),
            linkwork::math::Quat::from_euler_angles(0.0, 0.0, 30f64.to_radians()),
        );
        // In the body's frame the force is −N (μ₁² v₁, μ₂² v₂) / ‖(μ₁ v₁, μ₂ v₂)‖.
        let (first, mu) = (Vec3::new(3.0, 2.0, 0.0), Vec3::new(along, 0.4, 0.0));
        let mut expected = first;
        for _ in 0..10_000 {
            expected -= mu.component_mul(&mu.component_mul(&expected).normalize()) * (G * 2e-5);
        }
        for mut simulation in under_each_scheme(&model, Softness::Hard) {
            simulation.set_velocity(body, Twist::new(turn * first, Vec3::zeros())).unwrap();
            run(&mut simulation, 0.2);
            let found = turn.inverse() * simulation.velocity(body).unwrap().linear;
            assert_near(&simulation, (found - expected).norm(), 0.0, 5e-3);
        }
    }
}

#[test]
fn between_its_two_friction_angles_a_block_stays_until_it_is_nudged() {
    for mount in MOUNTS {
        let slope = |tangent: f64| {
            read(&format!(
                r#"<option gravity="{} 0 -9"/><default><geom friction=".3"/></default>
                <worldbody><geom type="plane" size="1 1 1" pos="0 0 -.02"/><body name="m">{mount}{BOX}</body></worldbody>{}"#,
                9.0 * tangent,
                custom("geom/box/static_friction", ".6")
            ))
        };
        let speed = |simulation: &Simulation| {
            simulation.velocity(simulation.model().body_named("m").unwrap()).unwrap().linear.x
        };
        for mut simulation in under_each_scheme(&slope(0.59), Softness::Hard) {
            run(&mut simulation, 1.0);
            assert_near(&simulation, position(&simulation, "m").x, 0.0, 1e-8);
            let body = simulation.model().body_named("m").unwrap();
            simulation.set_velocity(body, Twist::new(Vec3::x() * 1e-3, Vec3::zeros())).unwrap();
            run(&mut simulation, 0.5);
            assert_near(&simulation, speed(&simulation), 1e-3 + 0.5 * 9.0 * (0.59 - 0.3), 1e-5);
        }
        // Beyond the larger angle it breaks away in the first step.
        for mut simulation in under_each_scheme(&slope(0.61), Softness::Hard) {
            run(&mut simulation, 0.5);
            assert_near(&simulation, speed(&simulation), 9.0 * (0.5 * 0.31 - 0.002 * 0.3), 1e-5);
        }
    }
}

#[test]
fn static_friction_holds_on_a_tray_that_is_moved() {
    let model = read(&format!(
        r#"<default><geom friction=".05"/></default><worldbody>
        <body name="tray" mocap="true"><geom type="box" size="1 1 .05" pos="0 0 -.07"/></body>
        <body name="m"><freejoint/>{BOX}</body></worldbody>{}"#,
        custom("geom/box/static_friction", ".8")
    ));
    let tray = model.body_named("tray").unwrap();
    for mut simulation in under_each_scheme(&model, Softness::Hard) {
        run(&mut simulation, 0.02);
        for step in 1..=100 {
            // It accelerates at 0.15 g.
            let x = 0.075 * G * (f64::from(step) * model.timestep()).powi(2);
            simulation.move_to(tray, (Vec3::x() * x).into()).unwrap();
            run(&mut simulation, model.timestep());
            assert_near(&simulation, position(&simulation, "m").x, x, 1e-6);
        }
    }
}

#[test]
fn a_suction_cup_lifts_a_box_and_lets_go() {
    let model = case("suction");
    for softness in [Softness::Hard, Softness::File] {
        for mut simulation in under_each_scheme(&model, softness) {
            simulation.set_controls(&[0.2, 1.0]).unwrap();
            run(&mut simulation, 3.0);
            // In MuJoCo, the margin keeps the box 1.3 mm from the cup.
            let height = if softness == Softness::Hard { 0.229 } else { 0.22746 };
            assert_near(&simulation, position(&simulation, "box").z, height, 3e-4);
            let held = simulation.contact_wrench(model.body_named("box").unwrap()).unwrap();
            assert_near(&simulation, held.force.z, 0.5 * G, 1e-2);
            // 4 N cannot hold it.
            simulation.set_controls(&[0.2, 0.2]).unwrap();
            run(&mut simulation, 0.8);
            assert_near(&simulation, position(&simulation, "box").z, 0.03, 1e-3);
        }
    }
}

#[test]
fn adhesion_holds_up_to_its_force_and_gives_friction_a_load() {
    for mount in MOUNTS {
        // Each of four corners pulls with 6 N. Friction then has 24 − 2 g newtons to work with.
        for (gravity, holds) in
            [([0.0, -11.9], true), ([0.0, -12.1], false), ([1.9, -8.0], true), ([2.1, -8.0], false)]
        {
            let model = read(&format!(
                r#"<option gravity="{} 0 {}"/><default><geom friction=".5" adhesion="3"/></default><worldbody>
                <geom type="plane" size="1 1 1" pos="0 0 .02" zaxis="0 0 -1"/><body name="m">{mount}{BOX}</body></worldbody>"#,
                gravity[0], gravity[1]
            ));
            for mut simulation in under_each_scheme(&model, Softness::Hard) {
                run(&mut simulation, 0.3);
                let way = position(&simulation, "m").norm();
                assert!(
                    if holds { way < 1e-7 } else { way > 4e-3 },
                    "{simulation:?}, {gravity:?}: {way}"
                );
            }
        }
    }
}
