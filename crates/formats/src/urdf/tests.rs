use linkwork_integration::collision::Shape;
use linkwork_integration::{Model, Motion};
use linkwork_math::{Vec3, principal_axes};

use super::*;

const ARM: &str = r#"<?xml version="1.0"?>
<robot name="arm">
<link name="base"><inertial><mass value="3"/><inertia ixx="1" iyy="1" izz="1"/></inertial>
  <collision><geometry><box size="0.4 0.4 0.2"/></geometry></collision></link>
<link name="turret"/>
<link name="boom"><inertial><origin xyz="0.5 0 0"/><mass value="2"/>
  <inertia ixx="0.01" iyy="0.2" izz="0.2"/></inertial>
  <collision><origin xyz="0.5 0 0"/><geometry><sphere radius="0.1"/></geometry></collision></link>
<link name="tool"><inertial><mass value="1"/><inertia ixx="0.1" iyy="0.1" izz="0.1"/></inertial></link>
<link name="jaw"><inertial><mass value="0.5"/><inertia ixx="0.3" iyy="0.3" izz="0.3"/></inertial>
  <collision><geometry><cylinder radius="0.02" length="0.1"/></geometry></collision></link>
<joint name="yaw" type="continuous"><parent link="base"/><child link="turret"/>
  <origin xyz="0 0 0.3"/><axis xyz="0 0 1"/></joint>
<joint name="pitch" type="revolute"><parent link="turret"/><child link="boom"/><axis xyz="0 2 0"/>
  <limit lower="-1" upper="1.5" effort="20"/><dynamics damping="0.1" friction="0.2"/></joint>
<joint name="flange" type="fixed"><parent link="boom"/><child link="tool"/>
  <origin xyz="2 0 0" rpy="1.5707963267948966 0 1.5707963267948966"/></joint>
<joint name="grip" type="prismatic"><parent link="tool"/><child link="jaw"/>
  <limit lower="-5" upper="5"/><mimic joint="pitch" multiplier="2" offset="0.25"/></joint>
</robot>"#;

const TETRAHEDRON: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4";

fn read(text: &str) -> Result<Loaded> {
    from_str(text, "arm.urdf", &Options::default())
}

fn warnings(loaded: &Loaded) -> String {
    loaded.warnings.iter().map(|warning| format!("{warning}\n")).collect()
}

fn body<'a>(model: &'a Model, name: &str) -> &'a linkwork_integration::Body {
    model.body(model.body_named(name).unwrap()).unwrap()
}

#[test]
fn fixed_links_are_fused_and_massless_ones_folded() {
    let Loaded { model, warnings } = read(ARM).unwrap();
    assert_eq!((model.total_mass(), model.frames().len(), warnings), (6.5, 5, vec![]));
    let bodies: Vec<_> = model.bodies().map(|(_, body)| body.name.as_str()).collect();
    assert_eq!(bodies, ["world", "base", "boom", "jaw"]);
    let boom = body(&model, "boom").mass;
    assert_eq!((boom.mass, boom.center), (3.0, Vec3::x()));
    assert!((boom.inertia.m22 - (0.2 + 0.1 + 2.0 * 0.25 + 1.0)).abs() < 1e-12);
    assert_eq!(model.frame(model.frame_named("turret").unwrap()).unwrap().path.len(), 1);
}

#[test]
fn joints_keep_their_mechanics_and_a_follower_starts_coupled() {
    let model = read(ARM).unwrap().model;
    let coordinate = |name| model.coordinate(model.coordinate_named(name).unwrap()).unwrap();
    let pitch = coordinate("pitch");
    assert_eq!((pitch.limits, pitch.damping, pitch.friction), (Some([-1.0, 1.5]), 0.1, 0.2));
    assert_eq!((coordinate("yaw").limits, coordinate("grip").offset), (None, 0.25));
    let efforts: Vec<_> = model.actuators().map(|(_, motor)| motor.force_range[1]).collect();
    assert_eq!(efforts, [f64::INFINITY, 20.0]);
    // The roll leaves the slide's x axis alone, and the yaw then turns it to y.
    let jaw = body(&model, "jaw").pose.translation.vector;
    assert!((jaw - Vec3::new(2.0, 0.25, 0.3)).norm() < 1e-12);
}

#[test]
fn a_free_base_starts_just_above_a_floor() {
    let options = Options { free_base: true, ..Options::default() };
    let model = from_str(ARM, "arm.urdf", &options).unwrap().model;
    let base = body(&model, "base");
    assert_eq!(base.motion, Motion::Moving);
    assert!((base.pose.translation.z - 0.101).abs() < 1e-12);
    assert!(model.colliders().any(|(_, collider)| collider.shape == Shape::Plane));
}

#[test]
fn repairs_are_named_and_keep_the_mass() {
    let jaw = r#"ixx="0.3" iyy="0.3" izz="0.3""#;
    let cylinder = [0.5 * (3.0 * 4e-4 + 0.01) / 12.0, 0.25 * 4e-4];
    for (tensor, moments) in [
        (r#"ixx="0.1" iyy="0.1" izz="0.5""#, [0.4, 0.2]),
        (r#"ixx="0" iyy="0" izz="0""#, cylinder),
        (r#"ixx="1" ixy="2" iyy="1" izz="1""#, cylinder),
    ] {
        let loaded = read(&ARM.replace(jaw, tensor)).unwrap();
        assert!(warnings(&loaded).contains("line 10: <link name=\"jaw\">: no solid has"));
        let repaired = body(&loaded.model, "jaw").mass;
        let found = principal_axes(&repaired.inertia).0;
        assert_eq!(repaired.mass, 0.5);
        assert!((found.x - moments[0]).abs() + (found.z - moments[1]).abs() < 1e-12, "{found}");
    }
}

#[test]
fn whatever_is_approximated_or_ignored_is_named() {
    for (from, to, warning) in [
        (r#"<mass value="0.5"/>"#, "", "link \"jaw\" moves but has no mass"),
        (r#"lower="-1" upper="1.5""#, "", "moves freely"),
        (r#"lower="-1""#, r#"lower="1""#, "outside its limits"),
        (r#"lower="-5""#, r#"lower="0""#, "its own limits are ignored"),
        ("damping=", "dampnig=", "the attribute dampnig of <dynamics> is not simulated"),
        ("</robot>", "<transmission/></robot>", "<transmission> in <robot> is not simulated"),
        (r#"radius="0.02""#, r#"radius="0""#, "no volume"),
        (r#"radius="0.02" length="0.1""#, r#"radius="3" length="6""#, "\"base\" and \"jaw\""),
    ] {
        let found = warnings(&read(&ARM.replace(from, to)).unwrap());
        assert!(found.contains(warning), "{warning}: {found}");
    }
}

#[test]
fn slips_with_one_meaning_are_read_with_a_warning() {
    let summary = |model: &Model| {
        let limits: Vec<_> = model.coordinates().map(|(_, item)| item.limits).collect();
        (body(model, "jaw").clone(), limits)
    };
    let clean = summary(&read(ARM).unwrap().model);
    for (from, to) in [
        ("0 0 0.3", "0, 0, 0.3"),
        ("0 0 0.3", "$(optenv MOUNT 0 0 0.3)"),
        (r#"upper="1.5""#, r#"upper="1.5.""#),
        (r#"value="0.5""#, r#"value="0.5f""#),
        (r#"0 1.5707963267948966""#, r#"0 1.5707963267948966 0""#),
    ] {
        let loaded = read(&ARM.replace(from, to)).unwrap();
        assert!(warnings(&loaded).contains("is read as"), "{to}");
        assert_eq!(summary(&loaded.model), clean);
    }
    for ambiguous in ["0 0 0,3", "0, 0,3", "0 0 0.3 1", "$(optenv MOUNT)"] {
        assert!(read(&ARM.replace("0 0 0.3", ambiguous)).is_err(), "{ambiguous}");
    }
}

#[test]
fn bad_files_name_the_line_and_cause() {
    for (from, to, cause) in [
        (
            r#"value="2""#,
            r#"value="-2""#,
            "line 6: <mass>: the mass of <link name=\"boom\"> is neg",
        ),
        (r#"value="0.5""#, r#"value="0,5""#, "decimal comma"),
        (r#"value="0.5""#, r#"value="${m}""#, "xacro"),
        ("</robot>", "<xacro:leg/></robot>", "line 20: <xacro:leg>: this is unexpanded xacro"),
        ("0 2 0", "0 0 0", "line 14: <axis>: the axis of <joint name=\"pitch\"> is zero"),
        ("0.4 0.4", "0.4 -0.4", "line 4: <box>: size must not be negative"),
        (r#"parent link="tool""#, r#"parent link="tol""#, "no link is named \"tol\""),
        (r#"child link="jaw""#, r#"child link="boom""#, "already the child of joint \"pitch\""),
        (r#"parent link="base""#, r#"parent link="jaw""#, "form a loop"),
        (r#"joint="pitch""#, r#"joint="grip""#, "mimics itself"),
        (r#"joint="pitch""#, r#"joint="pich""#, "no joint has that name"),
        (r#"link name="tool""#, r#"link name="jaw""#, "same name"),
        ("continuous", "screw", "the type \"screw\""),
    ] {
        let error = read(&ARM.replace(from, to)).unwrap_err().to_string();
        assert!(error.starts_with("arm.urdf") && error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn meshes_are_found_in_packages_and_missed_with_a_remedy() {
    let root = tempfile::tempdir().unwrap();
    for folder in ["kit/urdf", "kit/meshes", "far/deep/parts"] {
        std::fs::create_dir_all(root.path().join(folder)).unwrap();
    }
    for file in ["kit/meshes/a.obj", "far/deep/parts/b.OBJ", "far/deep/parts/package.xml"] {
        std::fs::write(root.path().join(file), TETRAHEDRON).unwrap();
    }
    let with_mesh = |name: &str, options: &Options| {
        let mesh = format!(r#"<mesh filename="{name}" scale="-2 1 3"/>"#);
        let text = ARM.replace(r#"<sphere radius="0.1"/>"#, &mesh);
        from_str(&text, root.path().join("kit/urdf/arm.urdf"), options)
    };
    let far = Options { package_paths: vec![root.path().join("far")], ..Options::default() };
    for name in [
        "../meshes/a.obj",
        "package://kit/meshes/a.obj",
        "package://renamed/meshes/a.obj",
        "$(find kit)/meshes/a.obj",
        "package://parts/b.obj",
    ] {
        let model = with_mesh(name, &far).unwrap().model;
        let hull = &model.collider(model.collider_named("boom").unwrap()).unwrap().shape;
        assert!((hull.mass_properties(1.0).mass - 1.0).abs() < 1e-12, "{name}");
    }
    let error = with_mesh("package://parts/b.obj", &Options::default()).unwrap_err().to_string();
    assert!(error.contains("line 8") && error.contains("--package-path"), "{error}");
    let no_contacts = Options { contacts: false, ..Options::default() };
    assert!(warnings(&with_mesh("gone.stl", &no_contacts).unwrap()).contains("gone.stl"));
    let visual = r#"<link name="turret"><visual><geometry><mesh filename="gone.dae"/></geometry>
        </visual></link>"#;
    let loaded = read(&ARM.replace(r#"<link name="turret"/>"#, visual)).unwrap();
    assert!(warnings(&loaded).contains("gone.dae"));
}

#[test]
fn a_very_deep_chain_loads() {
    let link = |i: usize| {
        format!(
            r#"<link name="{}"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/>
            </inertial></link><joint name="{i}" type="continuous"><parent link="{i}"/>
            <child link="{0}"/><origin xyz="0 0 1"/></joint>"#,
            i + 1
        )
    };
    let links: String = (0..20_000).map(link).collect();
    let model = read(&format!(r#"<robot><link name="0"/>{links}</robot>"#)).unwrap().model;
    assert_eq!(body(&model, "20000").pose.translation.z, 20_000.0);
}

#[test]
fn mutated_robots_are_refused_or_have_a_finite_mass() {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..4000 {
        let bytes = crate::mutate::mutated(ARM.as_bytes(), &mut random);
        let options = Options { free_base: round % 2 == 0, ..Options::default() };
        if let Ok(loaded) = from_str(&String::from_utf8_lossy(&bytes), "arm.urdf", &options) {
            assert!(loaded.model.total_mass().is_finite());
        }
    }
}
