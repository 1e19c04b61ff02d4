//! What a file means, against closed forms.

use std::f64::consts::{FRAC_PI_2, PI};

use linkwork_formats::mjcf::{self, Options};
use linkwork_integration::Simulation;
use linkwork_math::{Quat, Vec3};

use crate::{load, run, sample_models};

fn position(simulation: &Simulation, link: &str) -> Vec3 {
    simulation.frame_pose(simulation.model().frame_named(link).unwrap()).unwrap().translation.vector
}

fn coordinate(simulation: &Simulation, name: &str) -> f64 {
    simulation.coordinate(simulation.model().coordinate_named(name).unwrap()).unwrap()
}

#[test]
fn every_way_of_writing_a_quarter_turn_agrees() {
    for (compiler, orientation) in [
        ("", "quat='2 0 2 0'"),
        ("", "axisangle='0 3 0 90'"),
        ("", "xyaxes='0 0 -1 0 2 -1'"),
        ("", "zaxis='5 0 0'"),
        ("", "euler='90 90 -90'"),
        ("eulerseq='XZX'", "euler='90 90 -90'"),
        ("angle='radian'", "euler='0 1.5707963267948966 0'"),
    ] {
        let loaded = load(&format!(
            "<compiler {compiler}/><worldbody><body name='b' {orientation}/></worldbody>"
        ));
        let (_, frame) = loaded.model.frames().next().unwrap();
        let turn = Quat::from_axis_angle(&Vec3::y_axis(), FRAC_PI_2);
        assert!((frame.pose.rotation.inverse() * turn).imag().norm() < 1e-15, "{orientation}");
    }
}

#[test]
fn global_coordinates_place_parts_in_the_world() {
    let loaded = load(
        "<compiler coordinate='global'/><worldbody><body pos='0 0 2' euler='0 0 90'>
           <body name='leg' pos='1 0 2'><joint axis='0 1 0' pos='1 0 3' name='hip'/>
             <geom type='capsule' size='0.1' fromto='1 0 3 1 0 0'/></body></body></worldbody>
         <keyframe><key name='kick' qpos='1.5707963267948966'/></keyframe>",
    );
    let mut simulation = Simulation::new(&loaded.model);
    simulation.reset_to_keyframe("kick").unwrap();
    assert!((position(&simulation, "leg") - Vec3::new(0.0, 0.0, 3.0)).norm() < 1e-12);
}

#[test]
fn a_class_inherits_the_rest_of_a_list() {
    let loaded = load(
        "<default><geom type='box' size='1 2 3'/><default class='light'><geom density='1'/></default></default>
         <worldbody><body childclass='light'><body><geom size='5'/></body></body></worldbody>",
    );
    assert!((loaded.model.total_mass() - 240.0).abs() < 1e-12);
}

#[test]
fn replicas_are_numbered_and_bring_their_actuators() {
    let loaded = load(
        "<worldbody><replicate count='4' offset='1 0 0' euler='0 0 90' sep='-'>
           <body name='b'><joint name='j'/><geom size='0.1'/></body></replicate></worldbody>
         <actuator><motor name='m' joint='j'/></actuator>",
    );
    assert!((position(&run(&loaded, 0.0), "b-3") - Vec3::y()).norm() < 1e-15);
    let names: Vec<_> = loaded.model.actuators().map(|(_, actuator)| &*actuator.name).collect();
    assert_eq!(names, ["m-0", "m-1", "m-2", "m-3"]);
}

#[test]
fn excluding_a_fixed_base_keeps_the_floor() {
    let loaded = load(
        "<worldbody><geom type='plane' size='1 1 1'/>
           <body name='table' pos='0 0 0.3'><geom type='box' size='1 1 0.02'/></body>
           <body name='ghost' pos='0 0 0.5'><freejoint/><geom size='0.1'/></body>
           <body name='solid' pos='0.5 0 0.5'><freejoint/><geom size='0.1'/></body></worldbody>
         <contact><exclude body1='table' body2='ghost'/></contact>",
    );
    let simulation = run(&loaded, 0.6);
    assert!((position(&simulation, "ghost").z - 0.1).abs() < 1e-4);
    assert!((position(&simulation, "solid").z - 0.42).abs() < 1e-4);
}

#[test]
fn a_pair_touches_whatever_the_filters_say() {
    let loaded = load(
        "<default><geom contype='0' conaffinity='0'/></default>
         <worldbody><geom name='floor' type='plane' size='1 1 1'/>
           <body name='b' pos='0 0 0.2'><freejoint/><geom name='ball' size='0.1'/></body></worldbody>
         <contact><pair geom1='floor' geom2='ball'/></contact>",
    );
    assert!((position(&run(&loaded, 0.4), "b").z - 0.1).abs() < 1e-4);
}

#[test]
fn limits_hold_a_rope_and_a_ball_joint() {
    let loaded = load(
        "<worldbody><site name='top'/>
           <body name='bob' pos='0 0 -0.2'><freejoint/><geom size='0.05'/><site name='bob'/></body>
           <body pos='2 0 0'><joint type='ball' range='0 30'/><body name='tip' pos='1 0 0'><geom size='0.05'/></body></body>
         </worldbody>
         <tendon><spatial range='0 0.5'><site site='top'/><site site='bob'/></spatial></tendon>",
    );
    let simulation = run(&loaded, 0.8);
    assert!((position(&simulation, "bob").z + 0.5).abs() < 1e-6);
    assert!((position(&simulation, "tip").z + 0.5).abs() < 1e-6);
}

#[test]
fn a_cable_round_a_drum_is_two_tangents_and_an_arc() {
    let loaded = load(
        "<worldbody><geom name='drum' type='cylinder' size='1 5'/><site name='a' pos='-1 -2 0'/>
           <site name='side' pos='0 2 0'/>
           <body pos='1 -3 2'><joint type='slide'/><geom size='0.1'/><site name='b'/></body></worldbody>
         <tendon><spatial name='t'><site site='a'/><geom geom='drum' sidesite='side'/><site site='b'/></spatial></tendon>",
    );
    assert!((coordinate(&run(&loaded, 0.0), "t") - (5.0 + PI).hypot(2.0)).abs() < 1e-12);
}

#[test]
fn a_box_sinks_at_its_terminal_speed() {
    let loaded = load(
        "<option density='1000'/>
         <worldbody><body><joint name='z' type='slide'/><geom type='box' size='0.1 0.2 0.01' mass='3'/></body></worldbody>",
    );
    let speed = run(&loaded, 2.0).rate(loaded.model.coordinate_named("z").unwrap()).unwrap();
    assert!((speed + (2.0_f64 * 3.0 * 9.81 / (1000.0 * 0.08)).sqrt()).abs() < 1e-9);
}

#[test]
fn a_damping_ratio_uses_the_inertia_with_other_joints_free() {
    // Sliding a 1 kg block on a free 3 kg cart moves their reduced mass.
    let loaded = load(
        "<worldbody><body><joint type='slide'/><geom size='1' mass='3'/>
           <body><joint name='j' type='slide' armature='0.25'/><geom size='1' mass='1'/></body></body></worldbody>
         <actuator><position joint='j' kp='9' dampratio='0.5'/></actuator>",
    );
    assert!((loaded.model.actuators().next().unwrap().1.bias[2] + 3.0).abs() < 1e-12);
}

#[test]
fn the_pid_plugin_is_a_servo() {
    let loaded = load(
        "<extension><plugin plugin='mujoco.pid'><instance name='i'>
           <config key='kp' value='40'/><config key='kd' value='4'/></instance></plugin></extension>
         <worldbody><body><joint name='j' type='slide'/><geom size='1' mass='0.1'/></body></worldbody>
         <actuator><plugin joint='j' instance='i'/></actuator>",
    );
    assert!((coordinate(&run(&loaded, 2.0), "j") + 0.981 / 40.0).abs() < 1e-8);
}

#[test]
fn a_hinge_before_a_ball_and_repeated_axes_still_move() {
    let loaded = load(
        "<worldbody><body name='a'><joint axis='0 1 0' pos='0 0 1'/><joint type='ball'/><geom size='0.1' pos='0.3 0 0'/></body>
           <body name='b' pos='5 0 0'><joint type='slide' armature='1'/><joint type='slide' armature='1'/><geom size='0.1' mass='1'/></body>
         </worldbody>",
    );
    // Each slide takes half the travel, so their armatures weigh half a kilogram together.
    let fall = 0.5 * 9.81 / 1.5 * 0.2 * 0.202;
    assert!((position(&run(&loaded, 0.2), "b").z + fall).abs() < 2e-3);
}

#[test]
fn the_samples_load_cleanly_and_run() {
    for path in sample_models() {
        let loaded = mjcf::load(&path, &Options::default()).unwrap();
        let unexpected =
            loaded.warnings.iter().find(|warning| !warning.message().contains("inactive"));
        assert_eq!(unexpected, None);
        assert!(run(&loaded, 0.1).energy().total().is_finite(), "{}", path.display());
    }
}
