use linkwork_integration::collision::{HeightField, Mesh, Shape};
use linkwork_integration::constraints::{Context, Hinge, Slider};
use linkwork_integration::*;
use linkwork_math::{MassProperties, Pose, Twist, Vec3, Wrench};

use super::{Arc, Constraint, Restorer, Saved, from_bytes, load, save, to_bytes};
use crate::mutate::mutated;

const VERSION_1: &[u8] = include_bytes!("version-1.lwm");

/// Every kind of item and shape, with no field left at its default.
fn everything() -> ModelBuilder {
    let mut model = ModelBuilder::new("all é");
    let turned = Pose::from_parts(Vec3::new(0.1, 0.2, 0.3).into(), turn());
    model.set_gravity(Vec3::new(0.0, 1.0, -3.0)).unwrap();
    model.set_timestep(0.01).unwrap();
    let mass = MassProperties::new(2.0, Vec3::x(), linkwork_math::Mat3::identity());
    let mut body = Body::moving("a", mass).at(turned).with_velocity(Twist::from([0.5; 6]));
    body.gravity_scale = 0.5;
    let [a, b] = [body, Body::kinematic("b")].map(|body| model.add_body(body).unwrap());
    let hinge = Joint::new("hinge", &[BodyId::WORLD, a], Hinge::new(turned, turned, Vec3::y()));
    let mut hinge = hinge.with_limits(-1.0, f64::INFINITY).with_spring(3.0, 0.1).with_friction(0.2);
    (hinge.coordinates[0].offset, hinge.bodies_collide) = (0.3, true);
    let q = model.add_joint(hinge.with_armature(0.01).with_damping(0.4)).unwrap().coordinate(0);
    let mut slider = Joint::new("slider", &[b, a], Slider::new(turned, turned, Vec3::x()));
    slider.closes_loop = true;
    let s = model.add_joint(slider).unwrap().coordinate(0);
    model.add_joint(Joint::coupling("gear", Coupling::follow(q, s, &[0.0, 2.0]))).unwrap();
    let mut frame = Frame::link("part", a, turned, 0.0);
    frame.path.push(FrameAxis::new(q, Vec3::x(), Vec3::new(0.0, 3.0, 4.0)));
    model.add_frame(frame).unwrap();
    let mut servo = Actuator::servo("servo", q, 5.0, 0.5);
    (servo.gear, servo.dynamics, servo.force_range) = (2.0, Dynamics::Filter(0.1), [-1.0, 2.0]);
    (servo.control_range, servo.activation_range) = ([-3.0, 4.0], [-5.0, 6.0]);
    let servo = model.add_actuator(servo).unwrap();
    let mut key = Keyframe::new("start");
    (key.time, key.bodies) = (1.5, vec![(b, turned, Twist::from([0.1; 6]))]);
    (key.coordinates, key.actuators) = (vec![(q, 0.2, 0.3)], vec![(servo, 0.4, 0.5)]);
    model.add_keyframe(key).unwrap();
    let drag = Drag::cuboid(Fluid::new(1.2, 0.1, Vec3::x()), turned, Vec3::repeat(0.1)).unwrap();
    model.add_load(Load::new("drag", &[a], drag.capped(2.0, Vec3::repeat(1.0)))).unwrap();
    let mut material = Material::with_friction(0.7);
    (material.torsional_friction, material.rolling_friction) = (0.02, 0.01);
    (material.restitution, material.max_rows, material.priority) = (0.3, 4, -2);
    let place = |shape| Collider::new(b, shape).at(turned).with_material(material);
    for shape in shapes() {
        model.add_collider(place(shape).with_color([0.1, 0.2, 0.3, 0.4])).unwrap();
    }
    let mut named = Collider::new(a, Shape::sphere(0.1)).visual_only();
    named.name = "ball".into();
    let pair = [named, place(Shape::Plane)].map(|collider| model.add_collider(collider).unwrap());
    model.add_contact_pair(pair, material).unwrap();
    model.exclude_contact([a, b]).unwrap();
    model.exclude_colliders(pair).unwrap();
    let mut muscle = Actuator::motor("muscle", s, 1.0);
    (muscle.muscle, muscle.dynamics) =
        (Some(Muscle::new(9.0, 0.2, 0.1)), Dynamics::Muscle { rise: 0.1, fall: 0.2, blend: 0.3 });
    model.add_actuator(muscle).unwrap();
    model.add_load(Load::new("lift", &[a], Lift::new(Vec3::x(), Vec3::z()))).unwrap();
    let fin =
        Drag::ellipsoid(Fluid::default(), turned, Vec3::repeat(0.1), [0.1, 0.2, 0.3, 0.4, 0.5]);
    model.add_load(Load::new("fin", &[a], fin.unwrap())).unwrap();
    model
}

/// Built without a sine, so that it has the same bits everywhere.
fn turn() -> linkwork_math::Quat {
    linkwork_math::Quat::new_unchecked(linkwork_math::nalgebra::Quaternion::new(0.6, 0.0, 0.8, 0.0))
}

fn shapes() -> [Shape; 6] {
    let corners = vec![Vec3::zeros(), Vec3::x(), Vec3::y(), Vec3::z()];
    let mesh = Arc::new(Mesh::new(corners, vec![[0, 2, 1], [0, 1, 3]]).unwrap());
    let parts = [Shape::cuboid(0.1, 0.2, 0.3), Shape::convex_hull(mesh.clone())];
    [
        Shape::capsule(0.1, 0.2),
        Shape::cylinder(0.3, 0.4),
        Shape::ellipsoid(0.1, 0.2, 0.3),
        Shape::compound(parts.map(|part| (Pose::translation(1.0, 0.0, 0.0), part))),
        Shape::triangle_mesh(mesh),
        Shape::height_field(HeightField::new(2, 3, vec![0.1; 6], [1.0, 2.0]).unwrap()),
    ]
}

fn contents(model: &Model) -> String {
    format!("{:#?}", model.to_builder())
}

#[test]
fn every_field_comes_back_from_a_new_file_and_from_version_1() {
    let (model, file) = (everything().build().unwrap(), tempfile::NamedTempFile::new().unwrap());
    save(&model, &file).unwrap();
    assert_eq!(contents(&load(&file).unwrap()), contents(&model));
    assert_eq!(contents(&from_bytes(VERSION_1, &mut ()).unwrap()), contents(&model));
}

#[test]
fn handles_that_skip_removed_items_still_name_the_same_items() {
    let mut model = ModelBuilder::new("edited");
    let ball = |name| Body::moving(name, MassProperties::sphere(1.0, 1.0));
    let [gone, kept] = ["gone", "kept"].map(|name| model.add_body(ball(name)).unwrap());
    model.add_collider(Collider::new(kept, Shape::sphere(1.0))).unwrap();
    model.remove_body(gone).unwrap();
    let copy = from_bytes(&to_bytes(&model.build().unwrap()).unwrap(), &mut ()).unwrap();
    assert_eq!(copy.body(copy.colliders().next().unwrap().1.body).unwrap().name, "kept");
}

#[derive(Debug)]
struct Push(Option<f64>);

impl Force for Push {
    fn wrenches(&self, _: &Context, _: &[Twist], _: &mut [Wrench]) {}

    fn save(&self) -> Option<Saved> {
        self.0.map(|size| Saved::new("push", vec![size]))
    }
}

impl Restorer for Push {
    fn force(&mut self, saved: &Saved) -> Option<Arc<dyn Force>> {
        (saved.kind == "push").then(|| Arc::new(Self(saved.parameters.first().copied())) as _)
    }
}

#[test]
fn a_users_force_needs_save_and_a_restorer() {
    let [unsaved, model] = [None, Some(2.5)].map(|size| {
        let model = everything().build().unwrap();
        let mut builder = model.to_builder();
        builder.add_load(Load::new("push", &[model.body_named("a").unwrap()], Push(size))).unwrap();
        builder.build().unwrap()
    });
    assert!(to_bytes(&unsaved).unwrap_err().cause().contains("Push"));
    let bytes = to_bytes(&model).unwrap();
    assert!(from_bytes(&bytes, &mut ()).unwrap_err().cause().starts_with("load 3: \"push\""));
    assert_eq!(contents(&from_bytes(&bytes, &mut Push(None)).unwrap()), contents(&model));
}

#[test]
fn a_restorer_outranks_a_built_in_kind_of_the_same_name() {
    struct Namesakes;
    impl Restorer for Namesakes {
        fn constraint(&mut self, saved: &Saved) -> Option<Arc<dyn Constraint>> {
            let own = Slider::new(Pose::identity(), Pose::identity(), Vec3::z());
            (saved.kind == "hinge").then(|| Arc::new(own) as _)
        }

        fn force(&mut self, saved: &Saved) -> Option<Arc<dyn Force>> {
            (saved.kind == "lift").then(|| Arc::new(Push(Some(1.0))) as _)
        }
    }
    let model = from_bytes(VERSION_1, &mut Namesakes).unwrap();
    let joints = model.joints().filter_map(|(_, joint)| joint.constraint()?.save());
    let loads = model.loads().filter_map(|(_, load)| load.force.save());
    let kinds: Vec<_> = joints.chain(loads).map(|saved| saved.kind).collect();
    assert_eq!(kinds, ["slider", "slider", "drag", "push", "drag"]);
}

/// A snapshot holds a fingerprint of its model, to which every kind of item contributes.
#[test]
fn a_version_1_snapshot_still_recognises_its_model() {
    let model = from_bytes(VERSION_1, &mut ()).unwrap();
    let state = State::from_bytes(&model, include_bytes!("version-1.state")).unwrap();
    let mut simulation = Simulation::new(&model);
    simulation.set_state(&state).unwrap();
    assert_eq!(simulation.controls().collect::<Vec<_>>(), [0.25, 0.75]);
}

#[cfg(all(feature = "mjcf", feature = "urdf"))]
#[test]
fn a_model_file_is_known_by_its_contents_and_reports_options_that_it_ignores() {
    let file = tempfile::NamedTempFile::with_suffix(".model").unwrap();
    std::fs::write(&file, VERSION_1).unwrap();
    for free_base in [false, true] {
        let options = crate::LoadOptions { free_base, ..Default::default() };
        let loaded = crate::load(&file, &options).unwrap();
        assert_eq!((loaded.model.name(), loaded.warnings.len()), ("all é", free_base.into()));
    }
}

#[test]
fn a_newer_cut_or_damaged_file_is_refused_without_a_panic() {
    let mut newer = VERSION_1.to_vec();
    newer[16] = 3;
    assert!(from_bytes(&newer, &mut ()).unwrap_err().cause().contains("version is 3"));
    for length in 0..VERSION_1.len() {
        assert!(from_bytes(&VERSION_1[..length], &mut ()).is_err(), "cut at {length}");
    }
    let mut random = fastrand::Rng::with_seed(0);
    let damaged = (0..5000).map(|_| from_bytes(&mutated(VERSION_1, &mut random), &mut ()));
    assert!(damaged.filter(Result::is_err).count() > 4000);
}

#[test]
fn a_flipped_bit_or_a_cut_is_noticed_anywhere() {
    let mut bytes = to_bytes(&everything().build().unwrap()).unwrap();
    for at in 0..bytes.len() {
        assert!(from_bytes(&bytes[..at], &mut ()).is_err(), "cut at {at}");
        bytes[at] ^= 1 << (at % 8);
        let error = from_bytes(&bytes, &mut ()).unwrap_err();
        assert!(at < 24 || error.cause().contains("checksum"), "byte {at}: {error}");
        bytes[at] ^= 1 << (at % 8);
    }
}

#[cfg(feature = "mjcf")]
#[test]
fn every_feature_of_mjcf_comes_back() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mjcf/models");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let load = |path| Some((crate::mjcf::load(&path, &Default::default()).ok()?.model, path));
    let models: Vec<_> = paths.filter_map(load).collect();
    assert!(models.len() >= 5);
    for (model, path) in models {
        let copy = from_bytes(&to_bytes(&model).unwrap(), &mut ()).unwrap();
        let [before, after] = [&model, &copy].map(contents);
        let changed = before.lines().zip(after.lines()).find(|(a, b)| a != b);
        assert_eq!(changed, None, "{}", path.display());
    }
}
