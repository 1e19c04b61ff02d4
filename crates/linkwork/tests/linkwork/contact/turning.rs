//! Thin bodies that turn fast stay out of what they hit.

use fastrand::Rng;
use linkwork::collision::{Detector, Filter, Mesh, SceneBuilder};
use linkwork::integration::Compliance;

use linkwork::formats::mjcf;

use super::*;
use crate::{assert_below, seeds};

fn table() -> (Shape, Pose) {
    (Shape::cuboid(50.0, 50.0, 0.01), at(0.0, 0.0, -0.01))
}

fn mesh_floor() -> (Shape, Pose) {
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let corners = corners.map(|[x, y]| Vec3::new(x, y, 0.0) * 50.0).to_vec();
    (
        Shape::triangle_mesh(Mesh::new(corners, vec![[0, 1, 2], [0, 2, 3]]).unwrap()),
        at(0.0, 0.0, 0.0),
    )
}

fn over((scenery, place): (Shape, Pose), friction: f64) -> World {
    let material = Material::with_friction(friction);
    let mut world = World { builder: ModelBuilder::new("toss"), material };
    world.fix(scenery, place);
    world
}

/// How far a shape reaches below z = 0.
fn depth_gauge(shape: &Shape) -> impl FnMut(Pose) -> f64 + use<> {
    let (here, filter, mut builder) = (Pose::identity(), Filter::default(), SceneBuilder::new());
    builder.body(0, true).collider(0, 0, &Shape::Plane, &here, filter);
    let scene = builder.body(1, false).collider(1, 1, shape, &here, filter).build().unwrap();
    let (mut detector, mut contacts) = (Detector::default(), Vec::new());
    move |pose| {
        detector.detect(&scene, &[here, pose], &[], &mut contacts);
        contacts.iter().fold(0.0, |deepest, contact| deepest.max(-contact.gap))
    }
}

/// Tosses a pencil, a stick or a plate. Returns its greatest depth, and its gain over its peak kinetic energy.
fn toss(seed: u64, integrator: &str) -> [f64; 2] {
    let mut rng = Rng::with_seed(seed);
    let (thin, long, wide) = (0.002 + 0.004 * rng.f64(), 0.05 + 0.2 * rng.f64(), 0.3 + rng.f64());
    let shape = match seed / 2 % 5 {
        0 => Shape::capsule(thin, long),
        1 => Shape::cylinder(thin, long),
        2 => Shape::cuboid(thin, thin, long),
        3 => Shape::cuboid(long, wide * long, thin),
        _ => Shape::cylinder(long, thin),
    };
    let scenery = if seed.is_multiple_of(2) { table() } else { mesh_floor() };
    let mut world = over(scenery, 0.2 + 0.8 * rng.f64());
    let mut vector = |size: f64| Vec3::from_fn(|_, _| size * (2.0 * rng.f64() - 1.0));
    let body = world.add(shape.clone(), 0.02, Pose::new(Vec3::z(), vector(3.0)));
    world.throw(body, vector(4.0), vector(if seed.is_multiple_of(3) { 40.0 } else { 10.0 }));

    let (mut simulation, mut depth) = (world.start(), depth_gauge(&shape));
    simulation.set_integrator(linkwork::integrator_named(integrator).unwrap());
    let (mut deepest, mut least, mut gain, mut peak) = (0.0_f64, f64::INFINITY, 0.0_f64, 0.0_f64);
    for _ in 0..480 {
        // The contacts that a step reports account for its change of momentum, in substeps too.
        let before = simulation.velocity(body).unwrap().linear;
        let report = simulation.step().unwrap();
        let force: Vec3 = simulation.contacts().map(|contact| contact.wrench.force).sum();
        let after = simulation.velocity(body).unwrap().linear;
        let pushed = before + (force / 0.02 - Vec3::z() * G) * H;
        // A body that is lifted out of an overlap pays with up to 0.5% of its speed in each substep.
        let is_lifted = report.penetration > 5e-5 || report.substeps > 1;
        let most_paid = 0.0051 * report.substeps as f64 * before.norm().max(after.norm());
        let unexplained = (after - pushed).norm() - if is_lifted { most_paid } else { 0.0 };
        assert!(unexplained < 1e-5, "seed {seed}: {unexplained} m/s, {report:?}");

        let energy = simulation.energy();
        deepest = deepest.max(depth(simulation.pose(body).unwrap()));
        (least, peak) = (least.min(energy.total()), peak.max(energy.kinetic));
        gain = gain.max(energy.total() - least);
    }
    [deepest, gain / peak]
}

#[test]
fn tossed_pencils_sticks_and_plates_neither_sink_nor_gain_energy() {
    // In toss 338 a disc wobbles almost flat.
    let tosses: Vec<_> = seeds(60, 1000)
        .chain([338])
        .map(|seed| (format!("seed {seed}"), toss(seed, "stable")))
        .collect();
    for (k, limit) in [2e-3, 0.02].into_iter().enumerate() {
        assert_below(limit, tosses.iter().map(|(name, figures)| (name.clone(), figures[k])));
    }
}

#[test]
fn tosses_gain_no_energy_under_generalized_alpha() {
    let gain = |seed| (format!("seed {seed}"), toss(seed, "generalized-alpha")[1]);
    assert_below(0.02, seeds(30, 300).map(gain));
}

/// Its spin makes each step be taken again in substeps. Without the scheme's memory, those would begin
/// with a step of first order.
#[test]
fn a_stick_that_whirls_above_a_table_keeps_its_energy() {
    let mut world = over(table(), 0.5);
    let stick = world.add(Shape::cuboid(0.003, 0.003, 0.2), 0.02, at(0.0, 0.0, 0.25));
    world.throw(stick, Vec3::z() * 2.0, Vec3::new(25.0, 0.0, 635.0));
    let mut simulation = world.start();
    simulation.set_integrator(linkwork::integrator_named("generalized-alpha").unwrap());
    let first = simulation.energy();
    (0..96).for_each(|_| _ = simulation.step().unwrap());
    let gain = (simulation.energy().total() - first.total()) / first.kinetic;
    assert!(gain.abs() < 0.01, "{gain}");
}

#[test]
fn an_ellipsoid_that_turns_into_a_mesh_beside_an_inner_edge_stays_above_it() {
    let [depth, gain] = soft_toss(370, "stable");
    assert!(depth < 1e-3 && gain < 0.02, "{depth} {gain}");
}

#[test]
fn a_pencil_that_spins_up_comes_to_lie_on_the_table() {
    let turn = |axis: Vec3, angle: f64| Pose::rotation(axis * angle);
    let pose =
        at(0.0, 0.0, 1.0) * turn(Vec3::x(), 1.8) * turn(Vec3::y(), -1.6) * turn(Vec3::z(), -2.7);
    let (mut world, shape) = (over(table(), 1.0), Shape::capsule(0.004, 0.09));
    let pencil = world.add(shape, 0.0093, pose);
    let spin = pose.rotation * Vec3::new(1.1105, -3.2539, 8.0734);
    world.throw(pencil, Vec3::new(-0.7, -1.8, 2.6), spin);
    let mut simulation = world.start();
    simulation.set_timestep(0.002).unwrap();

    (0..1000).for_each(|_| _ = simulation.step().unwrap());
    assert!((position(&simulation, pencil).z - 0.004).abs() < 1e-4);
}

/// Tosses a thin body at a compliant floor. Returns how far its centre gets below the floor's top, and
/// its gain over its first energy.
fn soft_toss(seed: u64, integrator: &str) -> [f64; 2] {
    let mut rng = Rng::with_seed(seed);
    let (thin, long) = (0.003 + 0.003 * rng.f64(), 0.05 + 0.1 * rng.f64());
    let shape = match seed % 4 {
        0 => Shape::capsule(thin, long),
        1 => Shape::cuboid(long, 0.5 * long, thin),
        _ => Shape::Ellipsoid { radii: Vec3::new(long, 2.0 * thin, thin) },
    };
    let (scenery, place) =
        [table(), mesh_floor(), (Shape::Plane, Pose::identity())][seed as usize % 3].clone();
    let mut world = World { builder: ModelBuilder::new("toss"), material: Material::default() };
    let rigid = Material::with_friction(rng.f64());
    world.material = rigid.with_compliance(Compliance::new(10_f64.powf(5.0 + rng.f64()), 10.0));
    world.fix(scenery, place);
    world.material = rigid;
    let mut vector = |size: f64| Vec3::from_fn(|_, _| size * (2.0 * rng.f64() - 1.0));
    let body = world.add(shape, 0.02, Pose::new(Vec3::z() * 0.5, vector(3.0)));
    world.throw(body, vector(2.0), vector(if seed % 8 < 4 { 0.0 } else { 40.0 }));

    let mut simulation = world.start();
    simulation.set_integrator(linkwork::integrator_named(integrator).unwrap());
    let (first, mut worst) = (simulation.energy().total(), [0.0_f64; 2]);
    for _ in 0..300 {
        simulation.step().unwrap();
        worst[0] = worst[0].max(-position(&simulation, body).z);
        worst[1] = worst[1].max(simulation.energy().total() / first - 1.0);
    }
    worst
}

#[test]
fn thin_bodies_neither_pass_through_a_compliant_floor_nor_gain_energy_from_it() {
    for integrator in ["stable", "conserving"] {
        let named = |seed| (format!("seed {seed}, {integrator}"), soft_toss(seed, integrator));
        let tosses: Vec<_> = seeds(24, 240).map(named).collect();
        for (k, limit) in [1e-3, 0.02].into_iter().enumerate() {
            assert_below(limit, tosses.iter().map(|(name, figures)| (name.clone(), figures[k])));
        }
    }
}

#[test]
fn a_hinged_blade_stops_at_a_post() {
    let posts =
        [r#""capsule" size=".01 .1""#, r#""box" size=".01 .01 .1""#, r#""sphere" size=".003""#];
    for (post, speed) in
        posts.into_iter().flat_map(|post| [60, 100, 150].map(|speed| (post, speed)))
    {
        for angle in (0..24).map(|k| 0.5 + 0.087 * f64::from(k)) {
            let (y, x) = angle.sin_cos();
            let text = format!(
                r#"<mujoco><option gravity="0 0 0"/><worldbody><geom type={post} pos="{} {} 0"/>
                <body><joint name="hinge"/><geom type="box" size=".25 .003 .02" pos=".25 0 0"/></body>
                </worldbody><keyframe><key name="go" qvel="{speed}"/></keyframe></mujoco>"#,
                0.45 * x,
                0.45 * y
            );
            let model =
                mjcf::from_str(&text, "blade.xml", &mjcf::Options::default()).unwrap().model;
            let (mut simulation, hinge) =
                (Simulation::new(&model), model.coordinate_named("hinge").unwrap());
            simulation.reset_to_keyframe("go").unwrap();
            simulation.set_timestep(H).unwrap();
            let mut farthest = 0.0_f64;
            watch(&mut simulation, 0.06, |now| {
                farthest = farthest.max(now.coordinate(hinge).unwrap())
            });
            assert!(
                (angle - 0.05..angle).contains(&farthest),
                "{post} at {angle}, {speed} rad/s: {farthest}"
            );
        }
    }
}

#[test]
fn a_kinematic_blade_strikes_a_ball() {
    for speed in [60.0, 150.0, 300.0] {
        for angle in (0..12).map(|k| 0.5 + 0.18 * f64::from(k)) {
            let material = Material::with_friction(0.0);
            let mut world = World { builder: ModelBuilder::new("paddle"), material };
            world.builder.set_gravity(Vec3::zeros()).unwrap();
            let blade = world.builder.add_body(Body::kinematic("blade")).unwrap();
            let collider = Collider::new(blade, Shape::cuboid(0.5, 0.002, 0.05));
            world.builder.add_collider(collider.with_material(material)).unwrap();
            world.throw(blade, Vec3::zeros(), Vec3::z() * speed);
            let ball = world.add(
                Shape::sphere(0.005),
                0.01,
                at(0.4 * angle.cos(), 0.4 * angle.sin(), 0.0),
            );
            let mut simulation = world.start();
            run(&mut simulation, 2.7 / speed + H);
            // It leaves at least as fast as the point of the blade that struck it, and no faster than the tip throws.
            let ratio = simulation.velocity(ball).unwrap().linear.norm() / (0.4 * speed);
            assert!((0.95..1.6).contains(&ratio), "{ratio} at {angle}, {speed} rad/s");
        }
    }
}
