use serde_json::json;

use crate::{Desk, TOYS, assert_near};

const ROBOT: &str = r#"<?xml version="1.0"?>
<!-- <mujoco> -->
<robot name="arm">
  <link name="base">
    <inertial><mass value="2"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><mesh filename="package://parts/base.obj"/></geometry></collision>
  </link>
  <link name="arm">
    <inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="turn" type="continuous"><parent link="base"/><child link="arm"/></joint>
</robot>"#;

const WEDGE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n";

#[test]
fn bodies_masses_and_freedoms_are_listed() {
    let desk = Desk::new();
    let report = desk.json("check toys.xml", 0);
    assert_near(report["total_mass"].clone(), 12.0, 1e-12);
    assert_eq!(report["bodies"][1], json!({ "name": "marker", "mass": 0.0 }));
    assert_eq!((&report["freedoms"], &report["warnings"]), (&json!(7), &json!([])));
    assert!(desk.text("check toys.xml").contains("axle"));

    let fourbar = desk.json("check fourbar", 0);
    assert_eq!(fourbar["freedoms"], 1);
    assert_eq!(fourbar["redundant_rows"], fourbar["rows"].as_u64().unwrap() + 1 - 3 * 6);
}

#[test]
fn what_is_ignored_is_a_warning_in_both_outputs() {
    let desk = Desk::new();
    desk.write("a.xml", TOYS.replace("<actuator>", "<telepathy/><actuator>"));
    desk.fails("check a.xml", 0, &["warning", "telepathy"]);
    for command in ["check a.xml", "run a.xml --time 0"] {
        assert!(desk.json(command, 0)["warnings"].to_string().contains("telepathy"));
    }
    desk.fails("check toys.xml --free-base", 0, &["warning", "URDF"]);
    desk.fails("check ragdoll --free-base", 0, &["warning", "URDF"]);
}

#[test]
fn a_robot_is_known_by_its_contents_and_takes_its_flags() {
    let desk = Desk::new();
    desk.write("robots/arm.xml", ROBOT);
    desk.write("elsewhere/deep/parts/base.obj", WEDGE);
    desk.fails("check robots/arm.xml", 2, &["base.obj", "--package-path"]);
    assert_eq!(desk.json("check robots/arm.xml --no-contacts", 0)["freedoms"], 1);
    let free = desk.json("check robots/arm.xml --package-path elsewhere/deep --free-base", 0);
    assert_eq!((&free["freedoms"], &free["total_mass"]), (&json!(7), &json!(3.0)));
}

#[test]
fn listed_scenes_run_and_a_file_wins_over_a_scene() {
    let desk = Desk::new();
    let scenes = desk.text("scenes");
    for name in ["ragdoll", "heavy-chain", "pile"] {
        assert!(scenes.lines().any(|line| line.split(' ').next() == Some(name)));
        assert_eq!(desk.json(&format!("run {name} --time 0.05 --dt 0.01"), 0)["steps"], 5);
    }
    desk.write("ragdoll", TOYS);
    assert_eq!(desk.json("check ragdoll", 0)["name"], "toys");
}
