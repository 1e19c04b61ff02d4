//! URDF robots in motion.

use std::path::{Path, PathBuf};

use linkwork::control::Pd;
use linkwork::formats::urdf;
use linkwork::integration::{Model, Simulation};
use linkwork::math::Vec3;

fn robot(elements: &str, options: &urdf::Options) -> Model {
    urdf::from_str(&format!("<robot>{elements}</robot>"), "test.urdf", options).unwrap().model
}

fn free_base() -> urdf::Options {
    let mut options = urdf::Options::default();
    options.free_base = true;
    options
}

fn joint(kind: &str, parent: &str, child: &str, xyz: &str, rest: &str) -> String {
    format!(
        r#"<joint name="{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="{xyz}"/>{rest}</joint>"#
    )
}

/// 1 kg and 1 m, along x.
fn rod(name: &str) -> String {
    format!(
        r#"<link name="{name}"><inertial><origin xyz="0.5 0 0"/><mass value="1"/>
        <inertia ixx="1e-4" iyy="{0}" izz="{0}"/></inertial></link>"#,
        1.0 / 12.0
    )
}

const ABOUT_Y: &str = r#"<axis xyz="0 1 0"/>"#;

#[test]
fn a_rod_with_empty_fixed_links_swings_as_a_plain_rod() {
    let mut text = format!(r#"<link name="base"/>{}"#, rod("0"))
        + &joint("continuous", "base", "0", "0 0 0", ABOUT_Y);
    for k in 1..=5 {
        text += &format!(r#"<link name="{k}"/>"#);
        text += &joint("fixed", &(k - 1).to_string(), &k.to_string(), "0.2 0 0", "");
    }
    let model = robot(&text, &urdf::Options::default());
    assert_eq!(model.total_mass(), 1.0);
    let (mut simulation, tip) = (Simulation::new(&model), model.frame_named("5").unwrap());
    simulation.set_timestep(1.0 / 2000.0).unwrap();
    // The times at which the tip passes the bottom on its way out, and its highest point late on.
    let (mut crossings, mut last, mut highest) = (Vec::new(), 1.0, -1.0_f64);
    while crossings.len() < 101 {
        simulation.step().unwrap();
        let position = simulation.frame_pose(tip).unwrap().translation.vector;
        if last > 0.0 && position.x <= 0.0 {
            crossings.push(simulation.time() - position.x / (position.x - last) / 2000.0);
        }
        last = position.x;
        highest = if crossings.len() < 100 { -1.0 } else { highest.max(position.z) };
    }
    let period = (crossings[100] - crossings[0]) / 100.0;
    assert!((period - 1.93333).abs() < 1e-5, "{period}");
    assert!(highest.abs() < 1e-5, "{highest}");
}

#[test]
fn a_folded_link_follows_its_own_joint_and_a_mimic_its_leader() {
    let mimic = r#"<axis xyz="0 1 0"/><mimic joint="upper" multiplier="-0.5" offset="0.3"/>"#;
    let text = [
        r#"<link name="base"/><link name="swivel"/><link name="mark"/>"#,
        &(rod("upper") + &rod("lower")),
        &joint("continuous", "base", "swivel", "0 0 1", r#"<axis xyz="0 0 1"/>"#),
        &joint("fixed", "swivel", "mark", "2 0 0", ""),
        &joint("continuous", "swivel", "upper", "0.2 0 0", ABOUT_Y),
        &joint("continuous", "upper", "lower", "1 0 0", mimic),
    ];
    let model = robot(&text.concat(), &urdf::Options::default());
    let mut simulation = Simulation::new(&model);
    simulation.set_controls(&[2.0, 0.0]).unwrap();
    for _ in 0..240 {
        assert!(simulation.step().unwrap().gap.largest() <= 1e-8);
    }
    let q = |name| simulation.coordinate(model.coordinate_named(name).unwrap()).unwrap();
    assert!(q("swivel") > 0.1 && q("upper").abs() > 0.1);
    assert!((q("lower") + 0.5 * q("upper") - 0.3).abs() <= 1e-8);
    let mark =
        simulation.frame_pose(model.frame_named("mark").unwrap()).unwrap().translation.vector;
    assert!(
        (mark - Vec3::new(2.0 * q("swivel").cos(), 2.0 * q("swivel").sin(), 1.0)).norm() < 1e-12
    );
}

#[test]
fn a_planar_joint_falls_within_its_plane() {
    let text = format!(r#"<link name="base"/>{}"#, rod("puck"))
        + &joint("planar", "base", "puck", "0 0 0", r#"<axis xyz="0 1 1"/>"#);
    let model = robot(&text, &urdf::Options::default());
    let mut simulation = Simulation::new(&model);
    for _ in 0..240 {
        simulation.step().unwrap();
    }
    let velocity = simulation.velocity(model.body_named("puck").unwrap()).unwrap();
    assert!((velocity.linear - Vec3::new(0.0, 4.905, -4.905)).norm() < 1e-6, "{velocity:?}");
}

/// Holds a pose for 2 s to settle and then for `seconds`, and returns the trunk's height and the
/// farthest that a foot crept.
fn stand(
    model: &Model,
    pose: impl Fn(&str) -> f64,
    is_foot: impl Fn(&str) -> bool,
    seconds: usize,
) -> (f64, f64) {
    let mut simulation = Simulation::new(model);
    for (id, coordinate) in model.coordinates() {
        let pd = Pd::new(300.0, 10.0).with_max_force(40.0);
        pd.drive(&mut simulation, id, pose(&coordinate.name), 0.0).unwrap();
    }
    for _ in 0..480 {
        simulation.step().unwrap();
    }
    let feet: Vec<_> = model.frames().filter(|(_, frame)| is_foot(&frame.name)).collect();
    assert_eq!(feet.len(), 4);
    let positions = |simulation: &Simulation| -> Vec<Vec3> {
        feet.iter().map(|foot| simulation.frame_pose(foot.0).unwrap().translation.vector).collect()
    };
    let (start, mut creep) = (positions(&simulation), 0.0_f64);
    for _ in 0..240 * seconds {
        let report = simulation.step().unwrap();
        assert!(report.converged() && report.gap.linear <= 1e-8, "{report:?}");
        let moves = positions(&simulation).into_iter().zip(&start).map(|(a, b)| (a - b).norm());
        creep = moves.fold(creep, f64::max);
    }
    (simulation.pose(model.roots()[0]).unwrap().translation.z, creep)
}

#[test]
fn a_quadruped_whose_links_overlap_stands_without_creeping() {
    let link = |name: &str, mass: f64, z: f64, shape: &str| {
        format!(
            r#"<link name="{name}"><inertial><origin xyz="0 0 {z}"/><mass value="{mass}"/></inertial>
            <collision><origin xyz="0 0 {z}"/><geometry>{shape}</geometry></collision></link>"#
        )
    };
    let mut text = link("trunk", 8.0, 0.0, r#"<box size="0.5 0.25 0.1"/>"#);
    for (leg, at) in ["0.2 0.1 0", "0.2 -0.1 0", "-0.2 0.1 0", "-0.2 -0.1 0"].iter().enumerate() {
        let [hip, thigh, calf, foot] =
            ["hip", "thigh", "calf", "foot"].map(|part| format!("{part}{leg}"));
        let bone = r#"<cylinder radius="0.015" length="0.18"/>"#;
        text +=
            &(link(&hip, 0.5, 0.0, r#"<sphere radius="0.04"/>"#) + &link(&thigh, 1.0, -0.09, bone));
        text += &(link(&calf, 0.2, -0.09, bone)
            + &link(&foot, 0.05, 0.0, r#"<sphere radius="0.02"/>"#));
        text += &joint("continuous", "trunk", &hip, at, "");
        text += &joint("continuous", &hip, &thigh, "0 0 0", ABOUT_Y);
        text += &joint("continuous", &thigh, &calf, "0 0 -0.2", ABOUT_Y);
        text += &joint("fixed", &calf, &foot, "0 0 -0.2", "");
    }
    let crouch = |name: &str| {
        [("thigh", 0.5), ("calf", -1.0)].iter().find(|p| name.starts_with(p.0)).map_or(0.0, |p| p.1)
    };
    let (height, creep) =
        stand(&robot(&text, &free_base()), crouch, |name| name.starts_with("foot"), 10);
    assert!(
        (height - 0.02 - 0.4 * 0.5_f64.cos()).abs() < 5e-3 && creep <= 1e-5,
        "{height} {creep}"
    );
}

fn pybullet_data() -> PathBuf {
    std::env::var_os("LINKWORK_PYBULLET_DATA").expect("LINKWORK_PYBULLET_DATA is not set").into()
}

#[test]
#[ignore = "reads pybullet_data from LINKWORK_PYBULLET_DATA"]
fn the_a1_quadruped_stands_for_a_minute() {
    let model = urdf::load(pybullet_data().join("a1/a1.urdf"), &free_base()).unwrap().model;
    let crouch = |name: &str| {
        [("upper", 0.7), ("lower", -1.4)].iter().find(|p| name.contains(p.0)).map_or(0.0, |p| p.1)
    };
    let (height, creep) = stand(&model, crouch, |name| name.ends_with("toe"), 60);
    println!("A1: trunk at {height:.4} m, feet crept {creep:.1e} m");
    assert!((height - 0.02 - 0.4 * 0.7_f64.cos()).abs() < 0.01 && creep <= 1e-5);
}

fn urdf_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(urdf_files(&path));
        } else if path.extension().is_some_and(|ending| ending == "urdf") {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// Each value of an attribute of a tag outside comments, found without the reader under test.
fn attribute_values(text: &str, tag: &str, attribute: &str) -> Vec<String> {
    let pieces = format!("-->{text}");
    let live: String =
        pieces.split("<!--").filter_map(|piece| Some(piece.split_once("-->")?.1)).collect();
    let value = |element: &str| {
        let after_name = element.split('>').next()?.split_once(attribute)?.1;
        Some(after_name.split(['"', '\'']).nth(1)?.trim().to_owned())
    };
    live.split(tag).skip(1).filter_map(value).collect()
}

/// Runs a file for 2 s, and returns its worst joint gap and its steps that did not converge.
fn run_file(path: &Path, mass: f64, options: &urdf::Options) -> Result<(f64, usize), String> {
    let model = urdf::load(path, options).map_err(|error| error.to_string())?.model;
    if (model.total_mass() - mass).abs() > 1e-12 * mass {
        return Err(format!("weighs {} kg and not {mass}", model.total_mass()));
    }
    let (mut simulation, mut gap, mut unconverged) = (Simulation::new(&model), 0.0_f64, 0);
    for _ in 0..480 {
        let report = simulation.step().map_err(|error| error.to_string())?;
        (gap, unconverged) =
            (gap.max(report.gap.linear), unconverged + usize::from(!report.converged()));
    }
    if gap <= 1e-8 { Ok((gap, unconverged)) } else { Err(format!("opens by {gap:.1e} m")) }
}

#[test]
#[ignore = "reads pybullet_data from LINKWORK_PYBULLET_DATA"]
fn pybullet_robots_load_with_their_mass_and_run_on_closed_joints() {
    for options in [urdf::Options::default(), free_base()] {
        let (mut tried, mut passed) = (0, 0);
        for path in urdf_files(&pybullet_data()) {
            let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
            if attribute_values(&text, "<joint ", " type").iter().all(|kind| kind == "fixed") {
                continue;
            }
            let masses = attribute_values(&text, "<mass", "value");
            let outcome =
                run_file(&path, masses.iter().map(|m| m.parse::<f64>().unwrap()).sum(), &options);
            println!("{}: {outcome:?}", path.strip_prefix(pybullet_data()).unwrap().display());
            (tried, passed) = (tried + 1, passed + usize::from(outcome.is_ok()));
        }
        println!("free base {}: {passed} of {tried}", options.free_base);
        assert!(tried >= 40 && passed * 100 >= tried * 95);
    }
}
