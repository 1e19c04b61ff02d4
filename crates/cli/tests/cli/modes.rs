use super::*;

/// A rod of 1 m and 1 kg on a hinge with a servo and dry friction, which starts upright.
const ROD: &str = r#"<mujoco>
  <worldbody><body>
    <joint name="pivot" axis="0 1 0" frictionloss="0.01"/>
    <inertial pos="0 0 0.5" mass="1" diaginertia="0.08 0.08 0.001"/>
    <geom type="capsule" fromto="0 0 0 0 0 1" size="0.02"/>
  </body></worldbody>
  <actuator><motor joint="pivot"/></actuator>
  <keyframe><key name="level" qpos="1.5"/></keyframe>
</mujoco>"#;

#[test]
fn the_modes_are_those_of_the_equilibrium_that_the_start_leads_to() {
    let desk = Desk::new();
    desk.write("rod.xml", ROD);
    let found =
        desk.json("modes rod.xml --key level --ctrl 2.943 --no-joint-friction --out rod.html", 0);
    assert_near(found["qpos"][0].clone(), std::f64::consts::PI + 0.6_f64.asin(), 1e-9);
    assert_near(
        found["frequencies"][0].clone(),
        (0.8 * 4.905 / 0.33_f64).sqrt() / std::f64::consts::TAU,
        1e-9,
    );
    assert_near(found["shapes"][0][0].clone(), 0.33_f64.powf(-0.5), 1e-9);
    assert!(desk.read("rod.html").contains("Mode 1: 0.548817 Hz"));

    let stuck = desk.json("modes rod.xml", 0);
    assert_eq!(stuck["held"][0], "the dry friction of \"pivot\"");
    assert!(stuck["warnings"][0].as_str().unwrap().contains("--no-joint-friction"));
    assert!(desk.text("modes box.xml --out box.html").contains("nothing is free to move"));
}

#[test]
fn no_equilibrium_and_an_unstable_one_are_failures_that_write_nothing() {
    let desk = Desk::new();
    desk.write("rod.xml", ROD);
    desk.fails("modes rod.xml --no-joint-friction --out a.html", 1, &["unstable", "\"pivot\""]);
    desk.fails("modes toys.xml --out a.html", 1, &["no equilibrium", "along z"]);
    assert!(desk.json("modes toys.xml", 1)["failure"].as_str().unwrap().contains("no equilibrium"));
    desk.fails("modes rod.xml --out a.csv", 2, &["--out", ".html"]);
    assert!(!desk.path("a.html").exists());
}

#[test]
fn spins_that_nothing_resists_do_not_crowd_out_the_swings() {
    let desk = Desk::new();
    let text = desk.text("modes chain-10 --count 2 --out chain.html");
    let numbers: Vec<_> = text.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(numbers[1..3], ["11", "12"], "{text}");
    let page = desk.read("chain.html");
    assert!(page.contains("Mode 11: 0.") && !page.contains("Mode 1:"));
}
