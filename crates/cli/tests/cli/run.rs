use std::process::Stdio;

use crate::{BOX, Desk, assert_near};

#[test]
fn the_summary_has_the_fields_that_scripts_read() {
    let desk = Desk::new();
    let summary = desk.json("run toys.xml --time 1", 0);
    assert_eq!((&summary["steps"], &summary["unconverged_steps"]), (&100.into(), &0.into()));
    assert_near(summary["time"].clone(), 1.0, 1e-12);
    assert_near(summary["energy_start"].clone(), 2.0 * 9.81 * 10.0, 1e-9);
    assert_near(summary["energy_end"].clone(), 2.0 * 9.81 * 10.0, 1.0);
    assert_near(summary["max_joint_gap"].clone(), 0.0, 1e-8);
    assert_eq!(summary["max_penetration"], 0.0);
    assert!(summary["step_seconds"].as_f64().unwrap() > 0.0);
    assert_eq!(summary["warnings"], serde_json::json!([]));

    assert_eq!(desk.json("run toys.xml", 0)["steps"], 500);
    assert_eq!(desk.json("run toys.xml --time 0.51 --dt 1/240", 0)["steps"], 122);
    assert_eq!(desk.json("run pendulum --time 1", 0)["steps"], 240);
    assert!(desk.text("run toys.xml --time 0").contains("0 steps"));
}

#[test]
fn the_table_has_every_body_and_hinge_from_time_zero() {
    let desk = Desk::new();
    desk.run("run toys.xml --time 1 --every 20 --ctrl -3 --out a.csv", 0);
    let body = |name| {
        "x y z qw qx qy qz vx vy vz wx wy wz".split(' ').map(move |c| format!(",{name}.{c}"))
    };
    let bodies: String = ["ball", "marker", "wheel"].into_iter().flat_map(body).collect();
    assert_eq!(desk.read("a.csv").lines().next().unwrap(), format!("time{bodies},axle.q,axle.qd"));

    let times = desk.column("a.csv", "time");
    assert_eq!((times.len(), times[0]), (6, 0.0));
    assert_near(times[1], 0.2, 1e-12);
    assert_near(desk.last("a.csv", "marker.x"), 0.5, 1e-12);
    assert_near(desk.last("a.csv", "marker.vz"), -9.81, 1e-9);
    // A torque of 2 × −3 N m on 1 kg m².
    assert_near(desk.last("a.csv", "axle.qd"), -6.0, 1e-6);
    assert_near(desk.last("a.csv", "wheel.wz"), -6.0, 1e-6);
}

#[test]
fn a_keyframe_sets_the_state_and_controls_can_override_it() {
    let desk = Desk::new();
    desk.run("run toys.xml --time 1 --key spun --out a.csv", 0);
    for (column, start) in [("ball.z", 20.0), ("ball.vx", 1.0), ("axle.q", 7.0), ("axle.qd", 3.0)] {
        assert_near(desk.column("a.csv", column)[0], start, 1e-9);
    }
    assert_near(desk.last("a.csv", "axle.qd"), 4.0, 1e-6);
    assert_near(desk.last("a.csv", "axle.q"), 10.5, 0.01);
    desk.run("run toys.xml --time 1 --key spun --ctrl 0 --out a.csv", 0);
    assert_near(desk.last("a.csv", "axle.qd"), 3.0, 1e-6);
}

#[test]
fn forces_are_the_weights_that_joints_and_floors_bear() {
    let desk = Desk::new();
    desk.run("run toys.xml --time 0.1 --ctrl 1 --forces --out a.csv", 0);
    assert_near(desk.last("a.csv", "axle.fz"), 98.1, 1e-6);
    assert_near(desk.last("a.csv", "axle.tz"), 2.0, 1e-6);
    desk.run("run box.xml --time 0.1 --forces --out a.csv", 0);
    assert_near(desk.last("a.csv", "box.contact_fz"), 3.0 * 9.81, 1e-3);
    assert_near(desk.last("a.csv", "world.contact_fz"), -3.0 * 9.81, 1e-3);
}

#[test]
fn contact_flags_change_the_motion() {
    let desk = Desk::new();
    desk.write("drop.xml", BOX.replace("0 0 0.1", "0 0 1.1").replace(r#"type="box" "#, ""));
    let highest_after_impact = |flags: &str| {
        desk.run(&format!("run drop.xml --time 1 --out a.csv {flags}"), 0);
        desk.column("a.csv", "box.z")[260..].iter().copied().fold(f64::MIN, f64::max)
    };
    assert_near(highest_after_impact("--sleep"), 0.1, 1e-4);
    assert_near(highest_after_impact("--restitution 0.5"), 0.1 + 0.25, 0.01);
    assert!(highest_after_impact("--no-contacts") < 0.0);
}

#[test]
fn every_solver_and_integrator_swings_a_pendulum_alike() {
    let desk = Desk::new();
    desk.write(
        "rod.xml",
        r#"<mujoco><worldbody><body><joint name="pivot" axis="0 1 0"/>
        <geom type="capsule" fromto="0 0 0 1 0 0" size="0.01"/></body></worldbody></mujoco>"#,
    );
    let solvers = ["auto", "cholesky", "pgs", "newton", "admm"].map(|name| ("solver", name));
    let integrators = ["textbook", "conserving", "generalized-alpha", "generalized-alpha:0.5"]
        .map(|name| ("integrator", name));
    for (kind, name) in solvers.into_iter().chain(integrators) {
        let summary = desk.json(&format!("run rod.xml --time 0.1 --{kind} {name} --out a.csv"), 0);
        assert_eq!(summary[kind], name);
        // A thin rod starts to fall at 3g/2L.
        assert_near(desk.last("a.csv", "pivot.qd"), 0.1 * 1.5 * 9.81, 0.02);
    }
}

#[test]
fn a_step_that_misses_its_tolerance_is_counted_and_named() {
    let summary = Desk::new().json("run stack-20 --time 0.05 --solver pgs --iterations 2", 0);
    assert!(summary["unconverged_steps"].as_u64().unwrap() > 0);
    assert!(summary["warnings"][0].as_str().unwrap().contains("did not converge"));
}

#[test]
fn a_ledger_is_in_the_summary_and_the_table_and_warns_of_a_method_that_damps() {
    let desk = Desk::new();
    assert!(desk.json("run toys.xml --time 0.1", 0).get("ledger").is_none());
    let summary = desk.json("run toys.xml --time 1 --ctrl 3 --ledger --out a.csv", 0);
    // 6 N m on 1 kg m² for a second.
    assert_near(summary["ledger"]["actuators"].clone(), 18.0, 1e-6);
    assert_near(desk.last("a.csv", "ledger.actuators"), 18.0, 1e-6);
    assert_eq!(summary["warnings"], serde_json::json!([]));

    let summary = desk.json("run chain-10 --integrator textbook --ledger", 0);
    let warning = summary["warnings"][0].as_str().unwrap();
    assert!(warning.contains("the method took") && warning.contains("smaller --dt"), "{warning}");
}

#[test]
fn threads_do_not_change_the_recording() {
    let desk = Desk::new();
    desk.run("run ragdolls-20 --time 0.2 --every 8 --threads 1 --out 1.csv", 0);
    desk.run("run ragdolls-20 --time 0.2 --every 8 --threads 2 --out 2.csv", 0);
    assert!(desk.read("1.csv") == desk.read("2.csv"));
}

#[test]
fn ten_seconds_of_the_ragdoll_make_a_small_page_and_replace_older_files() {
    let desk = Desk::new();
    desk.write("a.html", vec![b'x'; 3_000_000]);
    desk.run("run ragdoll --time 10 --out a.html --out A.GLB", 0);
    assert!(desk.read("a.html").len() <= 2_000_000 && desk.read("a.html").ends_with("</html>\n"));
    assert!(std::fs::read(desk.path("A.GLB")).unwrap().starts_with(b"glTF"));
}

#[test]
fn a_closed_standard_output_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let desk = Desk::new();
    let mut command = desk.command("run toys.xml --time 0.1 --out a.csv");
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert_eq!(desk.column("a.csv", "time").len(), 11);
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_valid_recordings() {
    let desk = Desk::new();
    let mut command =
        desk.command("run pendulum --time 1e6 --json --out a.csv --out a.html --out a.glb");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while desk.path("a.csv").metadata().map_or(true, |about| about.len() == 0) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let interrupt = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));

    let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(summary["steps"], desk.column("a.csv", "time").len() - 1);
    assert!(desk.read("a.html").ends_with("</html>\n"));
    let glb = std::fs::read(desk.path("a.glb")).unwrap();
    assert_eq!(glb[8..12], (glb.len() as u32).to_le_bytes());
}
