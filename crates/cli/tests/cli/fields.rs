//! Scripts rely on these names. More may come, but none may go.

use serde_json::Value;

use crate::Desk;

#[track_caller]
fn assert_fields(object: &Value, names: &str) {
    for name in names.split_whitespace() {
        assert!(object.get(name).is_some(), "{name} is missing from {object}");
    }
}

#[test]
fn every_json_field_keeps_its_name() {
    let desk = Desk::new();
    assert_fields(
        &desk.json("run box.xml --time 0.01 --dump-problem 1 step.problem", 0),
        "solver integrator steps dt time step_seconds max_joint_gap max_angular_gap \
         max_penetration max_residual energy_start energy_end unconverged_steps iterations \
         factorizations warnings",
    );
    let check = desk.json("check toys.xml", 0);
    assert_fields(
        &check,
        "name total_mass freedoms rows redundant_rows actuators keyframes dt warnings",
    );
    assert_fields(&check["bodies"][0], "name mass");
    assert_fields(&check["joints"][0], "name kind bodies coordinates");
    assert_fields(
        &desk.json("solve step.problem", 0),
        "solver status error iterations factorizations seconds impulses warnings",
    );
    let compare = desk.json("compare box.xml --time 0.01", 0);
    assert_fields(&compare, "solves warnings");
    assert_fields(
        &compare["runs"][0],
        "solver integrator steps step_seconds max_joint_gap max_penetration energy_change \
         iterations unconverged_steps failure",
    );
    let solves = &desk.json("compare step.problem", 0)["solves"];
    assert_fields(&solves[0], "solver status error iterations seconds failure");
    assert_fields(&desk.json("scenes", 0)["scenes"][0], "name description");

    desk.write("nod.bvh", crate::track::clip());
    let track = desk.json("track nod.bvh --time 0.01", 0);
    assert_fields(
        &track,
        "mean_joint_error_degrees max_joint_error_degrees max_root_error upright",
    );
    assert_fields(&track["assist_force"], "mean peak limit");
    assert_fields(&track["assist_torque"], "mean peak limit");
}
