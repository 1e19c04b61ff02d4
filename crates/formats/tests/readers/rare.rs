//! The expected values of MJCF files are MuJoCo 4.2's.

use std::path::PathBuf;

use linkwork_formats::{LoadOptions, Loaded, bvh, mjcf, urdf};
use linkwork_integration::collision::Shape;
use linkwork_integration::{Simulation, State};
use linkwork_math::Vec3;

use crate::{position, run, warns_of};

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/readers/files", name].iter().collect()
}

fn load(name: &str) -> Loaded {
    linkwork_formats::load(path(name), &LoadOptions::default()).unwrap()
}

/// A file with one piece of its text replaced.
fn edited(name: &str, old: &str, new: &str) -> linkwork_formats::Result<Loaded> {
    let text = std::fs::read_to_string(path(name)).unwrap();
    assert!(text.contains(old));
    match name.ends_with("urdf") {
        true => urdf::from_str(&text.replace(old, new), path(name), &Default::default()),
        false => mjcf::from_str(&text.replace(old, new), path(name), &Default::default()),
    }
}

/// The joint `j` after 0.3 s.
fn angle(loaded: &Loaded) -> f64 {
    let simulation = run(Simulation::new(&loaded.model), 0.3);
    simulation.coordinate(loaded.model.coordinate_named("j").unwrap()).unwrap()
}

/// Where the body `a` is after some time.
fn place(loaded: &Loaded, seconds: f64) -> Vec3 {
    position(&loaded.model, &run(Simulation::new(&loaded.model), seconds), "a")
}

#[test]
fn a_quaternion_turns_a_urdf_joint() {
    let loaded = load("quat.urdf");
    assert_eq!(loaded.warnings, []);
    assert!((angle(&loaded) + 0.405).abs() < 2e-3, "{}", angle(&loaded));
    let both = edited("quat.urdf", "quat_xyzw", "rpy='0 0 0' quat_xyzw").unwrap();
    assert!(warns_of(&both, "both") && angle(&both).abs() < 1e-9);
    assert!(edited("quat.urdf", "0.70710678", "0").unwrap_err().cause().contains("quat_xyzw"));
}

#[test]
fn the_later_shortcut_of_a_class_overwrites_the_earlier() {
    let law = |loaded: Loaded| {
        let actuator = loaded.model.actuators().next().unwrap().1;
        (actuator.gain[0], actuator.bias[2], actuator.gear)
    };
    assert_eq!(law(load("default_pos_then_motor.xml")), (1.0, 0.0, 1.0));
    assert_eq!(law(load("default_sections.xml")), (1.0, 0.0, 2.0));
    for (inner, kp) in [
        ("<motor/>", 100.0),
        ("<position kp='7'/><motor/>", 100.0),
        ("<motor/><position kp='7'/>", 7.0),
    ] {
        let text = format!(
            "<mujoco><default><position kp='100' kv='3'/><default class='c'>{inner}</default></default>
             <worldbody><body><joint name='j'/><geom size='1'/></body></worldbody>
             <actuator><position joint='j' class='c'/></actuator></mujoco>"
        );
        assert_eq!(
            law(mjcf::from_str(&text, "a.xml", &Default::default()).unwrap()),
            (kp, -3.0, 1.0)
        );
    }
}

#[test]
fn the_override_flag_sets_every_contacts_friction() {
    let pair = "</worldbody><contact><pair geom1='floor' geom2='b'/></contact>";
    let paired = edited(
        "override_zero.xml",
        "/></body>\n</worldbody>",
        &format!(" name='b'/></body>{pair}"),
    );
    for loaded in [load("override_zero.xml"), paired.unwrap()] {
        assert!((place(&loaded, 0.3).x - 0.22515).abs() < 1e-4 && loaded.warnings.is_empty());
    }
    assert!(place(&edited("override_zero.xml", "enable", "disable").unwrap(), 0.3).x.abs() < 1e-6);
}

#[test]
fn obj_files_weigh_what_they_do_in_mujoco_or_say_why_not() {
    for (name, mass) in [("obj_concave_face.xml", 3.0), ("obj_cloud.xml", 1.0)] {
        let loaded = load(name);
        assert!(
            (loaded.model.total_mass() - mass).abs() < 1e-9 && loaded.warnings.is_empty(),
            "{name}"
        );
    }
    assert!(warns_of(&load("obj_two.xml"), "only the first"));
    assert!(warns_of(&load("obj_stray.xml"), "no face uses"));
    let drawn = edited(
        "obj_two.xml",
        "mesh=\"m\"",
        "mesh='m' mass='0' contype='0' conaffinity='0'/><geom size='1'",
    );
    assert_eq!(drawn.unwrap().warnings, []);
}

#[test]
fn a_body_may_be_free_inside_one_that_is_fused_into_the_world() {
    assert!((place(&load("free_in_static.xml"), 0.3).z - 0.55826).abs() < 1e-4);
    let keyed =
        edited("free_in_static.xml", "</mujoco>", "<keyframe><key time='1'/></keyframe></mujoco>");
    assert_eq!(keyed.unwrap().model.keyframes()[0].bodies[0].1.translation.z, 1.0);
    assert!(edited("free_in_static.xml", "true", "false").is_err());
}

#[test]
fn what_is_not_simulated_loads_with_a_warning() {
    assert!(warns_of(&load("neg_damp.xml"), "negative damping"));
    assert!(warns_of(&load("sleep_init.xml"), "starts awake"));
    assert_eq!(edited("sleep_init.xml", "enable", "disable").unwrap().warnings, []);
}

#[test]
fn a_declared_encoding_is_read() {
    assert_eq!(load("latin9.xml").model.name(), "café");
}

#[test]
fn gravity_compensation_by_actuators_stops_with_them() {
    assert!((angle(&load("gravcomp_act_off.xml")) - 0.84845).abs() < 1e-3);
    assert!(angle(&edited("gravcomp_act_off.xml", "disable", "enable").unwrap()).abs() < 1e-9);
    assert!(warns_of(
        &edited("gravcomp_act_off.xml", "<geom", "<joint/><geom").unwrap(),
        "in full"
    ));
}

#[test]
fn a_collada_polygon_with_a_hole_is_kept() {
    let loaded = load("holed.urdf");
    let Shape::TriangleMesh(mesh) = &loaded.model.colliders().next().unwrap().1.shape else {
        panic!()
    };
    let corners = mesh.triangles().iter().map(|t| t.map(|i| mesh.vertices()[i as usize]));
    assert_eq!(corners.map(|[a, b, c]| (b - a).cross(&(c - a)).norm() / 2.0).sum::<f64>(), 1.0);
}

#[test]
fn a_binary_gltf_mesh_loads() {
    let loaded = load("crate.urdf");
    assert_eq!((loaded.model.colliders().len(), &loaded.warnings[..]), (2, &[][..]));
    for (_, collider) in loaded.model.colliders() {
        assert!((collider.shape.mass_properties(1000.0).mass - 1.0).abs() < 1e-6);
    }
}

#[test]
fn escapes_in_a_mesh_name_are_read() {
    assert_eq!(
        edited("crate.urdf", "cube.glb", "%63ube%2Eglb").unwrap().model.colliders().len(),
        2
    );
}

#[test]
fn a_marker_above_hips_that_stand_still_is_dropped() {
    let text = std::fs::read_to_string(path("still-hips.bvh")).unwrap();
    let with_channels = text
        .replace("CHANNELS 0", "CHANNELS 3 Xposition Yposition Zposition")
        .replace("\n0 94", "\n0 0 0 0 94");
    for text in [text, with_channels] {
        let (clip, mut poses) =
            (bvh::from_str(&text, &Default::default()).unwrap().clip, Vec::new());
        clip.world_poses(1.0, &mut poses);
        assert_eq!(clip.joints()[0].name, "Hips");
        assert!((poses[0].translation.z - 0.94).abs() < 1e-9);
    }
}

/// The snapshots were saved by release 0.1.0, which took other numbers from most of these files.
#[test]
fn a_version_1_snapshot_opens_in_the_model_as_it_is_read_now() {
    let names = [
        "default_sections.xml",
        "gravcomp_act_off.xml",
        "hf_under2.xml",
        "obj_concave_face.xml",
        "obj_two.xml",
        "override_zero.xml",
        "quat.urdf",
    ];
    let snapshot = |name: &str| std::fs::read(path(name).with_extension("state")).unwrap();
    for name in names {
        let mut simulation = Simulation::new(&load(name).model);
        simulation
            .set_state(&State::from_bytes(simulation.model(), &snapshot(name)).expect(name))
            .unwrap();
        assert!((simulation.time() - 0.05).abs() < 1e-9, "{name}");
    }
    assert!(State::from_bytes(&load("override_zero.xml").model, &snapshot("quat.urdf")).is_err());
}
