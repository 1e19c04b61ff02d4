//! Landing, bouncing, striking a limit, and not tunnelling.

use linkwork::collision::Mesh;
use linkwork::constraints::{Ball, Fixed, SwingTwist};
use linkwork::integration::Joint;
use linkwork::math::swing_twist;

use super::*;

#[test]
fn welded_cubes_land_flat_on_time_and_stay() {
    let mut world = World::floor();
    let cubes = [0.0, 1.0].map(|x| world.add(CUBE, 1.0, at(x, 0.0, 0.6)));
    let [a, b] = world.builder.joint_frames(cubes, &at(0.5, 0.0, 0.6)).unwrap();
    world.builder.add_joint(Joint::new("weld", &cubes, Fixed::new(a, b))).unwrap();
    let (mut simulation, mut last_in_the_air) = (world.start(), 0.0);
    watch(&mut simulation, 2.0, |now| {
        let heights = cubes.map(|cube| position(now, cube).z - 0.5);
        assert!(heights[0] > -1e-7 && (heights[0] - heights[1]).abs() < 1e-7);
        if heights[0] > 1e-7 {
            last_in_the_air = now.time();
        }
    });
    // A first-order step falls half a step ahead, and lands within the step after this one.
    assert!((0.0..1.5 * H).contains(&((0.2 / G).sqrt() - last_in_the_air)), "{last_in_the_air}");
}

#[test]
fn each_bounce_keeps_the_square_of_the_restitution() {
    for restitution in [0.5_f64, 0.8, 1.0] {
        let mut material = Material::default();
        material.restitution = restitution;
        let mut world = World::new(Shape::Plane, material);
        let ball = world.add(Shape::sphere(0.1), 1.0, at(0.0, 0.0, 1.1));
        let mut heights = Vec::new();
        watch(&mut world.start(), 10.0, |now| heights.push(position(now, ball).z - 0.1));
        let peaks: Vec<f64> =
            heights.windows(3).filter(|z| z[0] < z[1] && z[1] >= z[2]).map(|z| z[1]).collect();
        for (n, peak) in (1..).zip(&peaks[..3]) {
            assert!((peak - restitution.powi(2 * n)).abs() < 1e-4, "{restitution}: {peaks:?}");
        }
        // Sampling misses a peak by up to g h² / 8.
        assert!(heights.iter().all(|z| (-1e-7..=1.0 + G * H * H / 8.0).contains(z)));
    }
}

#[test]
fn a_small_fast_ball_does_not_pass_through_a_thin_wall() {
    let corners =
        [[-2.0, -2.0], [2.0, -2.0], [2.0, 2.0], [-2.0, 2.0]].map(|[y, z]| Vec3::new(0.0, y, z));
    let sheet =
        Shape::triangle_mesh(Mesh::new(corners.to_vec(), vec![[0, 1, 2], [0, 2, 3]]).unwrap());
    for wall in [Shape::cuboid(0.001, 2.0, 2.0), sheet] {
        for case in 0..24 {
            let heading = Vec3::new(1.0, 0.3 * f64::from(case % 3), 0.0).normalize();
            let side = if case % 2 == 0 { 1.0 } else { -1.0 };
            let mut world = World::new(wall.clone(), Material::default());
            let ball = world.add(
                Shape::sphere(0.01),
                0.01,
                (heading * -side * (0.1 + 0.09 * f64::from(case))).into(),
            );
            world.throw(ball, heading * 50.0 * side, Vec3::zeros());
            let mut simulation = world.start();
            simulation.set_timestep(1.0 / 60.0).unwrap();
            watch(&mut simulation, 0.1, |now| {
                assert!(position(now, ball).x * side < -0.01 + 1e-6, "case {case}")
            });
            assert!(simulation.velocity(ball).unwrap().linear.x.abs() < 1e-3, "case {case}");
        }
    }
}

#[test]
fn swing_stops_on_a_round_cone_and_twist_at_its_own_limit() {
    let (cone, range) = (45.0_f64.to_radians(), 30.0_f64.to_radians());
    let swings = (0..12)
        .map(|k| 0.55 * f64::from(k))
        .map(|azimuth| Vec3::new(azimuth.cos(), azimuth.sin(), 0.0));
    for axis in swings.chain([Vec3::z(), -Vec3::z()]) {
        let mut world = World::floor();
        let pivot = at(0.0, 0.0, 5.0);
        let body = world.add(Shape::sphere(0.5), 1.0, pivot);
        let bodies = [BodyId::WORLD, body];
        world
            .builder
            .add_joint(Joint::new("ball", &bodies, Ball::new(pivot, Pose::identity())))
            .unwrap();
        let mut limits =
            Joint::new("limits", &bodies, SwingTwist::new(pivot, Pose::identity(), Vec3::z()));
        limits.coordinates[0].limits = Some([f64::NEG_INFINITY, cone]);
        limits.coordinates[1].limits = Some([-range, range]);
        world.builder.add_joint(limits).unwrap();
        let mut simulation = world.start();
        for _ in 0..240 {
            simulation.apply_torque(body, axis).unwrap();
            run(&mut simulation, H);
        }
        let (swing, twist) = swing_twist(&simulation.pose(body).unwrap().rotation, &Vec3::z());
        assert!(
            (swing.angle() - cone * axis.xy().norm()).abs() < 1e-6
                && (twist - range * axis.z).abs() < 1e-6,
            "{axis:?}"
        );
    }
}
