//! `solref` and `solimp`. The expected values are MuJoCo 4.2's on the same files.

use super::*;

/// A ball of radius 0.1 whose lowest point is `height` above a floor.
fn ball(options: &str, floor: &str, ball: &str, height: f64) -> String {
    format!(
        r#"{options}<worldbody><geom name="a" type="plane" size="1 1 1" pos="0 0 -.1" {floor}/>
        <body name="m" pos="0 0 {height}"><freejoint/><geom name="b" size=".1" {ball}/></body></worldbody>"#
    )
}

/// Two level links, with the second's origin as the point that is watched.
fn arm(shoulder: &str, sections: &str) -> String {
    format!(
        r#"<worldbody><body><joint name="a" axis="0 1 0" armature=".02" {shoulder}/>
        <geom type="capsule" size=".03" fromto="0 0 0 .3 0 0"/><body name="m" pos=".3 0 0">
        <joint name="b" axis="0 1 0" damping=".3"/><geom type="capsule" size=".02" fromto="0 0 0 .2 0 0"/>
        </body></body></worldbody>{sections}"#
    )
}

/// The arm, with its second link welded to the world at its origin.
fn welded_arm(torque_scale: f64) -> String {
    let weld =
        format!(r#"<weld body1="m" anchor=".3 0 0" torquescale="{torque_scale}" solref=".05 1"/>"#);
    arm("", &format!("<equality>{weld}</equality>"))
}

#[test]
fn everything_rests_as_deep_as_in_mujoco() {
    let (floor, other) = (r#"solref=".05 .8" solimp=".5 .7 .01 .3 3""#, r#"solref=".03 1.5""#);
    let pyramid = r#"<default><geom condim="4" friction=".6"/></default><option impratio="2"/>"#;
    let ellipse =
        r#"<default><geom friction=".6"/></default><option cone="elliptic" impratio="5"/>"#;
    let first = r#"priority="1" solref=".03 1" margin=".002" gap=".01""#;
    let overridden =
        r#"<option o_solref=".06 1" o_margin=".003"><flag override="enable"/></option>"#;
    let pair = r#"<contact><pair geom1="a" geom2="b" solref=".04 1" margin=".002"/></contact>"#;
    let tendon = r#"<tendon><fixed range="-1 0" solreflimit=".04 1"><joint joint="a" coef="2"/></fixed></tendon>"#;
    let table = r#"<worldbody><geom type="plane" size="1 1 1" pos="0 0 -.02" condim="1" priority="1"/></worldbody>"#;
    let cases = [
        (ball("", "", "", 0.0), 1.0, -3.67182e-4),
        (ball("", "", r#"mass="900""#, 0.0), 1.0, -3.67182e-4),
        (ball(pyramid, "", "", 0.0), 1.0, -3.56211e-5),
        (ball(ellipse, "", "", 0.0), 1.0, -3.67182e-4),
        (ball("", floor, other, 0.0), 1.0, -3.96701e-3),
        (ball(r#"<option solmix="series"/>"#, floor, other, 0.0), 1.0, -3.89205e-3),
        (ball("", r#"solref="-800 -40""#, "", 0.0), 1.0, -7.20626e-4),
        (ball("", r#"solref=".1 1" margin=".004""#, first, 0.0), 1.0, 5.39844e-3),
        (ball(r#"<option timestep=".02"/>"#, "", "", 0.0), 2.0, -8.33291e-4),
        (ball(overridden, r#"solref=".01 1""#, "", 0.0), 1.0, 1.23420e-3),
        (ball(pair, "", "", 0.0), 1.0, 1.16671e-3),
        (ball("", r#"adhesion="30""#, "", 0.0), 1.0, -3.67182e-4),
        (arm(r#"range="-10 0" solreflimit=".05 1""#, ""), 3.0, -1.45526e-3),
        (arm("", tendon), 3.0, -9.31113e-4),
        (arm("", table), 1.0, 9.96541e-3),
        (arm("", r#"<equality><joint joint1="a" solref=".05 1"/></equality>"#), 3.0, -1.45526e-3),
        (
            arm("", r#"<equality><connect body1="m" anchor="0 0 0" solref=".05 1"/></equality>"#),
            3.0,
            -8.56898e-4,
        ),
        (welded_arm(0.2), 3.0, -8.07469e-4),
    ];
    for (text, seconds, height) in cases {
        for mut simulation in under_each_scheme(&read(&text), Softness::File) {
            run(&mut simulation, seconds);
            let found = position(&simulation, "m").z;
            assert!(
                (found / height - 1.0).abs() < 1e-3,
                "{text}\n{simulation:?}: {found}, not {height}"
            );
        }
    }
}

#[test]
fn a_weld_turns_as_far_as_in_mujoco() {
    for (torque_scale, angle) in [(1.0, 0.0120872), (0.6, 0.0383331)] {
        for mut simulation in under_each_scheme(&read(&welded_arm(torque_scale)), Softness::File) {
            run(&mut simulation, 1.0);
            assert_near(&simulation, simulation.qpos().unwrap()[1] / angle, 1.0, 1e-3);
        }
    }
}

#[test]
fn a_ball_lands_and_bounces_as_in_mujoco() {
    for (floor, seconds, height) in
        [("", 0.22, -1.35157e-2), (r#"solref="-2000 -3""#, 0.45, 0.161540)]
    {
        for mut simulation in under_each_scheme(&read(&ball("", floor, "", 0.2)), Softness::File) {
            run(&mut simulation, seconds);
            // Symplectic Euler is MuJoCo's own rule. The others differ from it by its error.
            let is_euler = !simulation.integrator().needs_consistent_start();
            assert_near(
                &simulation,
                position(&simulation, "m").z / height,
                1.0,
                if is_euler { 1e-5 } else { 0.25 },
            );
        }
    }
}

#[test]
fn a_files_softness_waits_to_be_asked_for() {
    let mut simulation =
        Simulation::new(&read(&ball("", r#"solref=".1 1" margin=".01""#, "", 0.0)));
    run(&mut simulation, 0.5);
    assert_near(&simulation, position(&simulation, "m").z, 0.0, 1e-7);
}

#[test]
fn a_reference_too_stiff_for_the_step_stays_stable() {
    for mut simulation in
        under_each_scheme(&read(&ball("", r#"solref="-1e8 -1e4""#, "", 0.01)), Softness::File)
    {
        run(&mut simulation, 1.0);
        assert_near(&simulation, position(&simulation, "m").z, 0.0, 1e-4);
    }
}

#[test]
fn soft_pads_hold_a_can_along_their_length() {
    for mut simulation in under_each_scheme(&case("pinch"), Softness::File) {
        simulation.set_controls(&[1.0]).unwrap();
        run(&mut simulation, 0.8);
        let earlier = position(&simulation, "can");
        run(&mut simulation, 0.2);
        assert_near(&simulation, position(&simulation, "can").norm(), 0.0096, 1e-4);
        assert_near(&simulation, (position(&simulation, "can") - earlier).norm(), 0.0, 1e-6);
    }
}
