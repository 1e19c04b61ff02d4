//! The scene catalogue.

use linkwork::formats::mjcf;
use linkwork::integration::{Model, Simulation};
use linkwork::math::Vec3;
use linkwork::scenes::{self, BuildError};

#[test]
fn every_scene_starts_closed_and_clear() {
    for entry in scenes::catalogue() {
        let model = entry.build().unwrap();
        let report = Simulation::new(&model).step().unwrap();
        assert_eq!(model.name(), entry.name);
        assert!(report.penetration < 1e-12, "{}: {report:?}", entry.name);
        assert!(
            report.gap.largest() < 1e-8 || entry.name == "net-10",
            "{}: {report:?}",
            entry.name
        );
    }
}

#[test]
fn names_take_other_sizes_within_bounds() {
    for (name, bodies) in
        [("chain-7", 7), ("sagnet-3", 9), ("pyramid-10", 10), ("ragdolls-2", 30), ("pile-9", 9)]
    {
        assert_eq!(scenes::build(name).unwrap().bodies().len(), bodies + 1, "{name}");
    }
    assert_eq!(scenes::build("heavy-stack-1e6").unwrap().total_mass(), 1e6 + 5.0);
    for name in [
        "",
        "chain",
        "chain-",
        "chain-0",
        "chain-+3",
        "chain-99999999999",
        "net-1",
        "pyramid-11",
        "incline-90",
    ] {
        assert!(matches!(scenes::build(name), Err(BuildError::UnknownScene(_))), "{name}");
    }
}

#[test]
fn the_ragdoll_has_every_kind_of_joint_and_comes_to_rest() {
    let model = scenes::build("ragdoll").unwrap();
    for rows in 3..=6 {
        assert!(model.joints().any(|(_, joint)| joint.rows().len() == rows));
    }
    let mut simulation = Simulation::new(&model);
    let start = simulation.energy().total();
    for _ in 0..1200 {
        let report = simulation.step().unwrap();
        assert!(report.gap.largest() <= 1e-8 && report.penetration <= 5e-3, "{report:?}");
    }
    let energy = simulation.energy();
    assert!(energy.kinetic < 1e-2 && energy.total() < 0.15 * start, "{energy:?}");
}

/// Where both bodies hold each joint, in an order that does not depend on the joints'.
fn anchors(model: &Model) -> Vec<(usize, Vec3)> {
    let mut anchors = Vec::new();
    for (_, joint) in model.joints() {
        for (k, &body) in joint.bodies().iter().enumerate() {
            let frame = model.body(body).unwrap().pose * joint.constraint().unwrap().frame(k);
            anchors.push((joint.rows().len(), frame.translation.vector));
        }
    }
    anchors.sort_by_key(|(_, p)| <[i64; 3]>::from(p.map(|x| (x * 1e4 + 0.123).round() as i64)));
    anchors
}

#[test]
#[ignore = "needs LINKWORK_SHARED"]
fn scenes_equal_their_files() {
    let folder =
        std::path::PathBuf::from(std::env::var_os("LINKWORK_SHARED").expect("LINKWORK_SHARED"));
    let files: Vec<_> =
        folder.join("scenes").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() >= 16);
    for path in files {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let models = [
            scenes::build(name).unwrap(),
            mjcf::load(&path, &mjcf::Options::default()).unwrap().model,
        ];
        let [built, read] = &models;
        assert_eq!(
            (built.bodies().len(), built.joints().len()),
            (read.bodies().len(), read.joints().len()),
            "{name}"
        );
        for (a, b) in anchors(built).iter().zip(anchors(read)) {
            assert!(a.0 == b.0 && (a.1 - b.1).norm() < 1e-9, "{name}: {a:?} {b:?}");
        }
        for ((_, a), (_, b)) in built.bodies().zip(read.bodies()).skip(1) {
            assert_eq!(a.name, b.name);
            assert!((a.mass.mass / b.mass.mass - 1.0).abs() < 1e-12, "{name}");
            assert!(
                (a.mass.inertia - b.mass.inertia).amax() < 1e-9 * b.mass.inertia.amax(),
                "{name}"
            );
        }
        // The same motion shows that gravity, axes, shapes, friction and keyframes agree too.
        let [built, read] = models.each_ref().map(|model| {
            let mut simulation = Simulation::new(model);
            model
                .keyframes()
                .iter()
                .for_each(|key| simulation.reset_to_keyframe(&key.name).unwrap());
            (0..if name == "net-10" { 0 } else { 24 })
                .for_each(|_| simulation.step().map(drop).unwrap());
            model
                .bodies()
                .map(|(id, _)| simulation.pose(id).unwrap().to_matrix())
                .collect::<Vec<_>>()
        });
        assert!(built.iter().zip(read).all(|(a, b)| (a - b).amax() < 1e-6), "{name}");
    }
}
