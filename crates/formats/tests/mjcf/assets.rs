//! Files on disk: encodings, includes, meshes and height fields.

use linkwork_formats::mjcf::{self, Options};
use linkwork_formats::{ErrorKind, Loaded, Result};
use linkwork_integration::collision::Shape;

use crate::{load, mutate, warns_of};

/// Writes the files and loads the first.
fn load_files(files: &[(&str, &[u8])], contacts: bool) -> Result<Loaded> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let mut options = Options::default();
    options.contacts = contacts;
    mjcf::load(folder.path().join(files[0].0), &options)
}

fn binary(counts: &[u32], floats: &[f32], indices: &[u32]) -> Vec<u8> {
    let words = counts.iter().copied().chain(floats.iter().map(|x| x.to_bits()));
    words.chain(indices.iter().copied()).flat_map(u32::to_le_bytes).collect()
}

fn tetrahedron_msh() -> Vec<u8> {
    let corners = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    binary(&[4, 0, 0, 4], &corners, &[0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3])
}

/// Two rows of three grey pixels.
fn picture() -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, 3, 2).write_header().unwrap();
    writer.write_image_data(&[10, 20, 30, 40, 50, 50]).unwrap();
    writer.finish().unwrap();
    bytes
}

const TERRAIN: &str = "<asset><hfield name='h' size='3 2 8 1' SOURCE/></asset>\
    <worldbody><geom type='hfield' hfield='h'/></worldbody>";

#[test]
fn a_file_saved_on_windows_loads() {
    let text = "\u{FEFF}<mujoco>\r\n<worldbody>\r\n<body name='Schlüssel 膝'><joint/>\
        <geom size='1' mass='2'/></body></worldbody></mujoco>\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let model = load_files(&[("模型 1.xml", bytes)], true).unwrap().model;
        assert!(
            model.frame_named("Schlüssel 膝").is_ok() && (model.total_mass() - 2.0).abs() < 1e-14
        );
    }
}

#[test]
fn an_included_file_finds_its_own_includes_and_meshes() {
    let arm = b"<mujoco><compiler meshdir='meshes'/><include file='body.xml'/>\
        <asset><mesh file='part\\tip.MSH' scale='1 -2 3'/></asset></mujoco>";
    let body =
        b"<mujoco><worldbody><body><geom type='mesh' mesh='tip'/></body></worldbody></mujoco>";
    let files: [(_, &[u8]); 4] = [
        ("scene.xml", b"<mujoco><include file='arm/arm.xml'/></mujoco>"),
        ("arm/arm.xml", arm),
        ("arm/body.xml", body),
        ("arm/meshes/part/tip.MSH", &tetrahedron_msh()),
    ];
    assert!((load_files(&files, true).unwrap().model.total_mass() - 1000.0).abs() < 1e-9);
}

#[test]
fn an_attached_keyframe_sets_the_first_replica() {
    let scene = b"<mujoco><asset><model name='m' file='m.xml'/></asset><worldbody>\
        <replicate count='2'><attach model='m' prefix='p/'/></replicate></worldbody></mujoco>";
    let part = b"<mujoco><worldbody><body><joint name='j'/><geom size='1'/></body></worldbody>\
        <keyframe><key name='k' qpos='0.5' qvel='2'/></keyframe></mujoco>";
    let model = load_files(&[("scene.xml", scene), ("m.xml", part)], true).unwrap().model;
    let [key] = model.keyframes() else { panic!("not one keyframe") };
    assert_eq!(key.name, "p/k");
    assert_eq!(key.coordinates, [(model.coordinate_named("p/j0").unwrap(), 0.5, 2.0)]);
}

#[test]
fn a_missing_mesh_is_an_error_only_if_the_physics_needs_it() {
    let model = |geom: &str, contacts| {
        let text = format!(
            "<mujoco><asset><mesh file='gone.stl'/></asset><worldbody><body><joint/>\
             <geom size='1'/><geom type='mesh' mesh='gone' {geom}/></body></worldbody></mujoco>"
        );
        load_files(&[("m.xml", text.as_bytes())], contacts)
    };
    assert!(warns_of(&model("mass='0' contype='0' conaffinity='0'", true).unwrap(), "gone.stl"));
    assert!(warns_of(&model("mass='0'", false).unwrap(), "gone.stl"));
    let fixed = "<asset><mesh file='gone.stl'/></asset><worldbody><body>\
        <geom type='mesh' mesh='gone' contype='0' conaffinity='0'/></body></worldbody>";
    assert!(warns_of(&load(fixed), "left out, with its mass"));
    for (geom, contacts, why) in [("mass='0'", true, "collides"), ("", false, "its mass")] {
        let error = model(geom, contacts).unwrap_err();
        assert!(error.cause().contains(why) && error.cause().contains("gone.stl"), "{error}");
        assert_eq!(error.kind(), ErrorKind::Io);
    }
}

#[test]
fn a_height_field_is_the_same_inline_as_a_picture_and_as_a_grid() {
    let from_file = |bytes: &[u8]| {
        let text = format!("<mujoco>{}</mujoco>", TERRAIN.replace("SOURCE", "file='h'"));
        load_files(&[("m.xml", text.as_bytes()), ("h", bytes)], true).unwrap()
    };
    for loaded in [
        load(&TERRAIN.replace("SOURCE", "nrow='2' ncol='3' elevation='1 2 3 4 5 5'")),
        from_file(&picture()),
        from_file(&binary(&[2, 3], &[4.0, 5.0, 5.0, 1.0, 2.0, 3.0], &[])),
    ] {
        let Shape::HeightField(field) = &loaded.model.colliders().next().unwrap().1.shape else {
            panic!("not a height field");
        };
        assert_eq!(field.heights(), [6.0, 8.0, 8.0, 0.0, 2.0, 4.0]);
        assert_eq!((field.columns(), field.half_extents()), (3, [3.0, 2.0]));
    }
}

#[test]
fn damaged_binary_assets_load_or_fail_cleanly() {
    let terrain = TERRAIN.replace("SOURCE", "file='a.msh'");
    let mesh = "<asset><mesh file='a.msh'/></asset>\
        <worldbody><body><joint/><geom type='mesh' mesh='a'/></body></worldbody>";
    let mut random = fastrand::Rng::with_seed(3);
    let grid = binary(&[2, 2], &[0.0, 1.0, 2.0, 3.0], &[]);
    for (sections, sample) in [(mesh, tetrahedron_msh()), (&terrain, picture()), (&terrain, grid)] {
        let text = format!("<mujoco>{sections}</mujoco>");
        let attempt = |_: &i32| {
            let damaged = mutate::mutated(&sample, &mut random);
            load_files(&[("m.xml", text.as_bytes()), ("a.msh", &damaged)], true).is_err()
        };
        assert!((0..200).filter(attempt).count() > 20);
    }
}
