//! Contacts that are open do not push: seams between flush shapes, and the teeth of gears.

use std::f64::consts::{FRAC_PI_2, PI};
use std::fmt::Write;

use linkwork::collision::Mesh;
use linkwork::formats::mjcf;
use linkwork::integration::Compliance;

use super::*;

fn tile_poses() -> impl Iterator<Item = Pose> {
    (0..11).map(|i| at(f64::from(i), 0.0, -0.5))
}

fn tiled(friction: f64) -> World {
    let material = Material::with_friction(friction);
    let mut world = World { builder: ModelBuilder::new("tiles"), material };
    tile_poses().for_each(|pose| world.fix(CUBE, pose));
    world
}

/// Asserts that a body which is 0.1 m above the tiles keeps its height and its speed along x.
#[track_caller]
fn assert_glides(world: World, body: BodyId, speed: f64, seconds: f64) {
    let start = world.start();
    for rate in [500.0, 240.0, 60.0] {
        let mut simulation = start.clone();
        simulation.set_timestep(1.0 / rate).unwrap();
        watch(&mut simulation, seconds, |now| {
            let (height, velocity) = (position(now, body).z, now.velocity(body).unwrap().linear);
            assert!((height - 0.1).abs() < 2e-4, "{height} m at {rate} Hz, {} s", now.time());
            assert!((velocity.x / speed - 1.0).abs() < 2e-3, "{velocity} at {rate} Hz");
        });
    }
}

#[test]
fn a_ball_a_capsule_and_a_wheel_roll_over_flush_tiles() {
    for shape in [Shape::sphere(0.1), Shape::capsule(0.1, 0.2), Shape::cylinder(0.1, 0.2)] {
        for speed in [5.0, 0.6] {
            let mut world = tiled(1.0);
            let pose = at(0.0137, 0.0, 0.1) * Pose::rotation(Vec3::x() * FRAC_PI_2);
            let body = world.add(shape.clone(), 1.0, pose);
            world.throw(body, Vec3::x() * speed, Vec3::y() * (speed / 0.1));
            assert_glides(world, body, speed, 1.8);
        }
    }
}

#[test]
fn a_hull_and_a_can_slide_over_flush_tiles() {
    let corner = |i: u32| {
        let angle = f64::from(i / 2) * PI / 3.0 + 0.1;
        Vec3::new(
            0.2 * angle.cos(),
            0.2 * angle.sin(),
            if i.is_multiple_of(2) { 0.1 } else { -0.1 },
        )
    };
    let prism = Shape::convex_hull(Mesh::new((0..12).map(corner).collect(), Vec::new()).unwrap());
    for shape in [prism, Shape::cylinder(0.2, 0.1)] {
        for speed in [5.0, 0.6] {
            let mut world = tiled(0.0);
            let body = world.add(shape.clone(), 1.0, at(0.0137, 0.0, 0.1));
            world.throw(body, Vec3::x() * speed, Vec3::zeros());
            assert_glides(world, body, speed, 1.8);
        }
    }
}

#[test]
fn compliant_and_adhesive_bodies_slide_over_flush_tiles() {
    let corner = |k: u32| Vec3::from([4, 2, 1].map(|bit| if k & bit == 0 { -0.1 } else { 0.1 }));
    let hull = Shape::convex_hull(Mesh::new((0..8).map(corner).collect(), Vec::new()).unwrap());
    let (cube, slippery) = (Shape::cuboid(0.1, 0.1, 0.1), Material::with_friction(0.0));
    let mut sticky = slippery;
    (sticky.adhesion, sticky.reach) = (2.0, 0.002);
    let places = || (0..30).map(|k| at(0.2 * f64::from(k), 0.0, -0.1));
    let compound = Shape::compound(places().map(|place| (place, cube.clone())));
    for material in [slippery.with_compliance(Compliance::new(1e4, 100.0)), sticky] {
        for shape in
            [Shape::cuboid(0.05, 0.05, 0.05), Shape::sphere(0.05), Shape::cylinder(0.05, 0.05)]
        {
            for (tile, count) in [(&cube, 30), (&hull, 30), (&compound, 0)] {
                for (speed, rate) in [(5.0, 60.0), (5.0, 240.0), (0.5, 240.0)] {
                    let mut world =
                        World { builder: ModelBuilder::new("tiles"), material: slippery };
                    match count {
                        0 => world.fix(tile.clone(), Pose::identity()),
                        _ => places().for_each(|place| world.fix(tile.clone(), place)),
                    }
                    world.material = material;
                    let body = world.add(shape.clone(), 1.0, at(0.013, 0.01, 0.05));
                    world.throw(body, Vec3::x() * speed, Vec3::zeros());
                    let mut simulation = world.start();
                    simulation.set_timestep(1.0 / rate).unwrap();
                    watch(&mut simulation, 1.0, |now| {
                        let (height, velocity) =
                            (position(now, body).z, now.velocity(body).unwrap().linear);
                        let is_smooth = height < 0.0502 && (velocity.x / speed - 1.0).abs() < 2e-3;
                        assert!(is_smooth, "{shape:?} at {rate} Hz: {height} m, {velocity}");
                    });
                }
            }
        }
    }
}

#[test]
fn a_compliant_box_stops_at_a_step_that_is_not_flush() {
    let mut world = tiled(0.0);
    world.fix(CUBE, at(1.0, 0.0, -0.495));
    world.material = world.material.with_compliance(Compliance::new(1e5, 300.0));
    let body = world.add(Shape::cuboid(0.1, 0.1, 0.1), 1.0, at(0.0, 0.0, 0.1));
    world.throw(body, Vec3::x() * 0.5, Vec3::zeros());
    let mut simulation = world.start();
    run(&mut simulation, 1.5);
    assert!(position(&simulation, body).x < 0.41);
}

/// The can's rim reaches a seam exactly as a step ends, where the tile's edge has no one normal.
#[test]
fn a_can_that_grazes_a_seam_slides_on() {
    let tile = |k: u32| {
        let [x, y] = [k % 4, k / 4].map(|index| 0.5 * f64::from(index));
        format!(r#"<geom type="box" size=".25 .25 .05" pos="{x} {y} -.05"/>"#)
    };
    let text = format!(
        r#"<mujoco><default><geom condim="1"/></default><worldbody>{}
        <body name="can" pos=".013 .02 .02"><freejoint/><geom type="cylinder" size=".1 .02"/></body></worldbody>
        <keyframe><key name="go" qvel="4 1.3 0 0 0 5"/></keyframe></mujoco>"#,
        (0..8).map(tile).collect::<String>()
    );
    let model = mjcf::from_str(&text, "can.xml", &mjcf::Options::default()).unwrap().model;
    for integrator in linkwork::built_in_integrators() {
        let (mut simulation, can) = (Simulation::new(&model), model.body_named("can").unwrap());
        simulation.reset_to_keyframe("go").unwrap();
        simulation.set_integrator(integrator.clone());
        simulation.set_timestep(H).unwrap();
        (0..60).for_each(|_| _ = simulation.step().unwrap());
        let velocity = simulation.velocity(can).unwrap().linear;
        assert!(
            (velocity - Vec3::new(4.0, 1.3, 0.0)).norm() < 1e-6,
            "{}: {velocity}",
            integrator.name()
        );
    }
}

#[test]
fn a_ball_slides_along_a_compound_that_moves() {
    let mut world = World { builder: ModelBuilder::new("raft"), material: Material::default() };
    world.fix(Shape::Plane, at(0.0, 0.0, -1.0));
    let raft = Shape::compound(tile_poses().map(|pose| (pose, CUBE)));
    let body = Body::moving("raft", raft.mass_properties(10.0));
    let body = world.builder.add_body(body).unwrap();
    let mut slippery = Material::with_friction(0.0);
    slippery.priority = 1;
    world.builder.add_collider(Collider::new(body, raft).with_material(slippery)).unwrap();
    world.throw(body, Vec3::x() * -3.0, Vec3::zeros());
    let ball = world.add(Shape::sphere(0.1), 1.0, at(0.0137, 0.0, 0.1));
    world.throw(ball, Vec3::x() * 2.0, Vec3::y() * 50.0);
    assert_glides(world, ball, 2.0, 1.8);
}

/// An involute gear of module 2 mm with a pressure angle of 20°, as a mesh and one geom a tooth.
fn gear(teeth: u32, phase: f64) -> [String; 2] {
    let (pitch, pressure) = (0.001 * f64::from(teeth), 20_f64.to_radians());
    let (base, involute) = (pitch * pressure.cos(), |angle: f64| angle.tan() - angle);
    let half_angle = |radius: f64| {
        let at_pitch = (PI * 0.001 - 1e-4) / (2.0 * pitch);
        at_pitch + involute(pressure) - involute((base / radius.max(base)).acos())
    };
    let flank = (0..8).map(|i| base + (pitch + 0.002 - base) * f64::from(i) / 7.0);
    let (mut vertices, mut geoms) = (String::new(), String::new());
    for radius in flank.chain([pitch - 0.0025]) {
        let (y, x) = half_angle(radius).sin_cos();
        for (y, z) in [(y, 0.004), (y, -0.004), (-y, 0.004), (-y, -0.004)] {
            write!(vertices, "{} {} {z} ", radius * x, radius * y).unwrap();
        }
    }
    for tooth in 0..teeth {
        let angle = (f64::from(tooth) + phase) * 360.0 / f64::from(teeth);
        write!(geoms, r#"<geom type="mesh" mesh="{teeth}" euler="0 0 {angle}" condim="1"/>"#)
            .unwrap();
    }
    [format!(r#"<mesh name="{teeth}" vertex="{vertices}"/>"#), geoms]
}

#[test]
fn gears_of_convex_teeth_pass_on_all_the_torque() {
    let ([small_tooth, small], [large_tooth, large]) = (gear(18, 0.0), gear(36, 0.5));
    let text = format!(
        r#"<mujoco><asset>{small_tooth}{large_tooth}</asset><worldbody>
        <body><joint name="pinion"/>{small}
          <inertial pos="0 0 0" mass="0.06" diaginertia="6e-6 6e-6 1e-5"/></body>
        <body pos="0.054 0 0"><joint damping="0.01"/>{large}
          <inertial pos="0 0 0" mass="0.25" diaginertia="9e-5 9e-5 1.6e-4"/></body>
        </worldbody><actuator><motor joint="pinion"/></actuator></mujoco>"#
    );
    let model = mjcf::from_str(&text, "gears.xml", &mjcf::Options::default()).unwrap().model;
    let pinion = model.coordinate_named("pinion").unwrap();
    for integrator in ["stable", "conserving"] {
        let mut simulation = Simulation::new(&model);
        simulation.set_integrator(linkwork::integrator_named(integrator).unwrap());
        simulation.set_controls(&[0.075]).unwrap();
        let mut angle_after = |steps: usize| {
            (0..steps).for_each(|_| _ = simulation.step().unwrap());
            simulation.coordinate(pinion).unwrap()
        };
        // The wheel's damping takes 0.01 ω / 4 of the pinion's torque.
        let (start, end) = (angle_after(250), angle_after(250));
        let speed = (end - start) / 0.5;
        assert!((speed / 30.0 - 1.0).abs() < 0.03, "{speed} rad/s with {integrator}");
    }
}
