//! The same bits on any number of threads, and from a snapshot.

use std::process::Command;

use fastrand::Rng;
use linkwork_integration::collision::{HeightField, Shape};
use linkwork_integration::constraints::Drive;
use linkwork_integration::math::{MassProperties, Mat3, Pose, Vec3};
use linkwork_integration::{
    Actuator, Body, BodyId, Collider, Dynamics, Material, Model, ModelBuilder, Muscle, Simulation,
    State,
};

use crate::support::*;

/// `piles` separate heaps of eight shapes, each with a jointed pair among them.
fn heaps(piles: usize) -> Model {
    let (mut builder, mut rng) = (ModelBuilder::new("heaps"), Rng::with_seed(7));
    add_floor(&mut builder);
    let shapes = [
        Shape::cuboid(0.2, 0.15, 0.1),
        Shape::capsule(0.1, 0.1),
        Shape::sphere(0.15),
        Shape::cylinder(0.15, 0.1),
    ];
    for pile in 0..piles {
        let place =
            |k: usize| Vec3::new(10.0 * pile as f64, 0.02 * k as f64, 0.3 + 0.55 * k as f64);
        let mut add = |k: usize| {
            let pose = Pose::new(place(k), Vec3::from_fn(|_, _| rng.f64()));
            add_solid(&mut builder, "shape", shapes[k % 4].clone(), 0.5 + 5.0 * rng.f64(), pose)
        };
        let bodies: Vec<BodyId> = (0..8).map(&mut add).collect();
        let joint = hinge(&builder, "hinge", [bodies[2], bodies[3]], (place(2) + place(3)) / 2.0);
        builder.add_joint(joint.with_limits(-0.5, 0.5).with_armature(0.01)).unwrap();
    }
    builder.build().unwrap()
}

fn advance(simulation: &mut Simulation, steps: usize) -> Vec<u8> {
    for _ in 0..steps {
        simulation.step().unwrap();
    }
    simulation.state().to_bytes()
}

#[test]
fn one_and_two_threads_give_the_same_bits() {
    let model = heaps(30);
    let [one, two] = [1, 2].map(|threads| {
        let mut simulation = Simulation::new(&model);
        let mut options = simulation.options();
        options.threads = Some(threads);
        simulation.set_options(options).unwrap();
        advance(&mut simulation, 150)
    });
    assert!(one == two);
}

/// Balls packed in three layers, which slide on each other from the first step.
#[test]
fn threads_within_one_large_pile_give_the_same_bits() {
    let (mut builder, mut rng) = (ModelBuilder::new("packed"), Rng::with_seed(3));
    add_floor(&mut builder);
    let (ball, side) = (Shape::sphere(0.1), 22);
    for k in 0..3 * side * side {
        let [x, y, layer] = [k % side, k / side % side, k / (side * side)].map(|n| n as f64);
        let place = Vec3::new(x + 0.5 * layer, y + 0.5 * layer, 0.0) * 0.21;
        let pose = Pose::translation(place.x, place.y, 0.1 + 0.134 * layer);
        add_solid(&mut builder, "ball", ball.clone(), 1.0 + rng.f64(), pose);
    }
    let model = builder.build().unwrap();
    let [one, three] = [1, 3].map(|threads| {
        let mut simulation = Simulation::new(&model);
        let mut options = simulation.options();
        // A few Newton steps pass through every sum.
        (options.threads, options.iterations) = (Some(threads), Some(8));
        simulation.set_options(options).unwrap();
        let state = advance(&mut simulation, 2);
        assert!(simulation.contacts().count() > 2000);
        state
    });
    assert!(one == three);
}

/// Each then has helpers that are busy with another simulation, or none at all.
#[test]
fn simulations_that_step_inside_a_pool_reach_the_same_bits() {
    use rayon::prelude::*;
    let start = Simulation::new(&heaps(30));
    let expected = advance(&mut start.clone(), 20);
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let agrees = |mut simulation: Simulation| advance(&mut simulation, 20) == expected;
        assert!(pool.install(|| vec![start.clone(); 4].into_par_iter().all(agrees)));
    }
}

#[test]
fn reading_the_state_does_not_change_the_run() {
    let mut read = Simulation::new(&heaps(1));
    let mut unread = read.clone();
    for _ in 0..200 {
        read.step().unwrap();
        read.model().bodies().for_each(|(id, _)| assert!(read.velocity(id).unwrap().is_finite()));
    }
    assert!(read.state().to_bytes() == advance(&mut unread, 200));
}

#[test]
fn a_pile_saved_in_mid_contact_continues_in_a_new_process() {
    const FILE: &str = "LINKWORK_TEST_SNAPSHOT";
    let mut simulation = Simulation::new(&heaps(2));
    if let Some(path) = std::env::var_os(FILE) {
        simulation.restore(&path).unwrap();
        advance(&mut simulation, 1000);
        return simulation.save(&path).unwrap();
    }
    advance(&mut simulation, 170);
    assert!(simulation.contacts().count() > 10);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pile.state");
    simulation.save(&path).unwrap();
    let name = "replay::a_pile_saved_in_mid_contact_continues_in_a_new_process";
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", name])
        .env(FILE, &path)
        .output()
        .unwrap();
    assert!(child.status.success(), "{child:?}");
    assert!(std::fs::read(&path).unwrap() == advance(&mut simulation, 1000));
}

#[test]
fn a_foreign_newer_or_damaged_snapshot_is_refused_and_changes_nothing() {
    let mut simulation = Simulation::new(&chain(3, Vec3::x(), Some(1.0)));
    let good = advance(&mut simulation, 5);
    let foreign = Simulation::new(&chain(3, Vec3::x(), Some(1.001))).state().to_bytes();
    let (mut newer, mut damaged) = (good.clone(), good.clone());
    newer[16] = 99;
    damaged[100] ^= 1;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bad.state");
    for (bytes, cause) in [
        (&foreign[..], "another model"),
        (&newer, "version 99"),
        (&damaged, "damaged"),
        (b"<mujoco/>", "not a linkwork"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        let message = simulation.restore(&path).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    for length in 0..good.len() {
        assert!(
            State::from_bytes(simulation.model(), &good[..length])
                .unwrap_err()
                .to_string()
                .contains("cut short")
        );
    }
    assert_eq!(simulation.state().to_bytes(), good);
}

#[test]
fn a_snapshot_is_refused_after_a_change_of_shape_or_actuation() {
    let model = sample_model();
    let bytes = Simulation::new(&model).state().to_bytes();
    let changes: [fn(&mut ModelBuilder, &Model); 3] = [
        |builder, model| {
            builder.collider_mut(model.colliders().last().unwrap().0).unwrap().shape =
                Shape::sphere(0.75f64.sqrt())
        },
        |builder, model| {
            builder.actuator_mut(model.actuator_named("motor").unwrap()).unwrap().dynamics =
                Dynamics::Instant
        },
        |builder, model| {
            builder.exclude_contact([BodyId::WORLD, model.body_named("box").unwrap()]).unwrap()
        },
    ];
    for change in changes {
        let mut builder = model.to_builder();
        change(&mut builder, &model);
        assert!(State::from_bytes(&builder.build().unwrap(), &bytes).is_err());
    }
    assert!(State::from_bytes(&model.to_builder().build().unwrap(), &bytes).is_ok());
}

#[test]
fn a_snapshot_is_refused_after_any_change_that_moves_something() {
    let build = |change: usize| {
        let choose =
            |number: usize, usual: f64, other: f64| if change == number { other } else { usual };
        let mut builder = ModelBuilder::new("small changes");
        let (body, joint) =
            add_pendulum(&mut builder, 1.0, |j| j.with_damping(choose(1, 1e-10, 2e-10)));
        let mut slippery = Material::with_friction(choose(2, 0.5, 0.6));
        slippery.max_rows = 1;
        let ball = Collider::new(body, Shape::sphere(0.1)).with_material(slippery);
        let ball = builder.add_collider(ball).unwrap();
        let paired = Collider::new(BodyId::WORLD, Shape::sphere(choose(3, 0.1, 0.2))).visual_only();
        let paired = builder.add_collider(paired).unwrap();
        builder.add_contact_pair([ball, paired], Material::default()).unwrap();
        let (rows, columns) = if change == 4 { (2, 3) } else { (3, 2) };
        let field = HeightField::new(rows, columns, vec![0.0, 0.1, 0.2, 0.3, 0.4, 0.5], [1.0; 2]);
        builder
            .add_collider(Collider::new(BodyId::WORLD, Shape::height_field(field.unwrap())))
            .unwrap();
        let mut muscle = Muscle::new(10.0, 1.0, 0.0);
        muscle.max_speed = choose(5, 1.5, 2.0);
        let mut actuator = Actuator::motor("muscle", joint, 1.0);
        actuator.muscle = Some(muscle);
        builder.add_actuator(actuator).unwrap();
        let speck =
            MassProperties::new(1e-3, Vec3::zeros(), Mat3::identity() * choose(6, 1e-10, 2e-10));
        builder.add_body(Body::moving("speck", speck)).unwrap();
        builder.build().unwrap()
    };
    let bytes = Simulation::new(&build(0)).state().to_bytes();
    assert!(State::from_bytes(&build(0), &bytes).is_ok());
    for change in 1..=6 {
        assert!(State::from_bytes(&build(change), &bytes).is_err(), "change {change}");
    }
}

/// The model of the kept samples, which uses every part of the format.
fn sample_model() -> Model {
    let mut builder = ModelBuilder::new("sample");
    add_floor(&mut builder);
    add_solid(&mut builder, "box", Shape::cuboid(0.5, 0.5, 0.5), 2.0, at(3.0, 0.0, 0.5));
    let (_, joint) =
        add_pendulum(&mut builder, 1.0, |joint| joint.with_armature(0.5).with_limits(-1.0, 1.0));
    let mut motor = Actuator::motor("motor", joint, 1.0);
    motor.dynamics = Dynamics::Integrator;
    builder.add_actuator(motor).unwrap();
    builder.build().unwrap()
}

#[test]
fn a_version_1_snapshot_opens_whole() {
    let model = sample_model();
    let (joint, cube) = (model.joint_named("pivot").unwrap(), model.body_named("box").unwrap());
    let mut simulation = Simulation::new(&model);
    simulation
        .restore(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/snapshot-1.state"))
        .unwrap();
    assert_eq!((simulation.steps(), simulation.effort(joint).unwrap()), (120, 0.25));
    assert_eq!(simulation.drive(joint).unwrap(), Some(Drive::position(0.5, 30.0, 4.0)));
    assert_near(simulation.activations().sum(), 1.0, 1e-12);
    assert_near(simulation.coordinate(joint).unwrap(), 0.813_640_387_756_363_4, 1e-12);
    assert_near(simulation.contact_wrench(cube).unwrap().force.z, 2.0 * G, 1e-6);
    // The snapshot holds a force that lifts the box's weight for one step.
    simulation.step().unwrap();
    assert_near(simulation.contact_wrench(cube).unwrap().force.z, 0.0, 1e-6);
}

/// Until then, the state has no entry for the coordinates of a ball joint.
#[test]
fn a_first_drive_on_a_ball_joint_survives_snapshots_and_edits() {
    let model = chain(3, Vec3::x(), None);
    let joints: Vec<_> = model.joints().map(|(id, _)| id).collect();
    let (driven, drive) = (joints[1].coordinate(1), Some(Drive::position(0.3, 1e5, 1e3)));
    let mut simulation = Simulation::new(&model);
    run(&mut simulation, 0.05);
    assert_eq!(simulation.drive(driven).unwrap(), None);
    simulation.set_drive(driven, drive).unwrap();
    let mut restored = Simulation::new(&model);
    restored
        .set_state(&State::from_bytes(&model, &simulation.state().to_bytes()).unwrap())
        .unwrap();
    run(&mut simulation, 0.2);
    run(&mut restored, 0.2);
    assert_eq!(restored.state().to_bytes(), simulation.state().to_bytes());
    simulation.edit(|builder| builder.remove_joint(joints[2])).unwrap();
    run(&mut simulation, 0.1);
    assert_eq!(simulation.drive(driven).unwrap(), drive);
    assert_near(simulation.coordinate(driven).unwrap(), 0.3, 1e-3);
}
