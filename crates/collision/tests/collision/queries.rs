//! Rays and distances, against closed forms and against each other.

use fastrand::Rng;
use linkwork_collision::{HeightField, Mesh, RayCaster, Shape, separation};
use linkwork_math::{Pose, Vec3};

fn random(rng: &mut Rng) -> Vec3 {
    Vec3::from_fn(|_, _| 2.0 * rng.f64() - 1.0)
}

fn cube_corners() -> Mesh {
    let corner = |k: usize| Vec3::from_fn(|axis, _| if k >> axis & 1 == 1 { 0.3 } else { -0.3 });
    Mesh::new((0..8).map(corner).collect(), Vec::new()).unwrap()
}

fn solids() -> Vec<Shape> {
    let pair = [-0.4, 0.4].map(|x| (Pose::translation(x, 0.0, 0.0), Shape::sphere(0.3)));
    vec![
        Shape::sphere(0.3),
        Shape::capsule(0.2, 0.3),
        Shape::cylinder(0.3, 0.2),
        Shape::cuboid(0.2, 0.3, 0.4),
        Shape::ellipsoid(0.2, 0.3, 0.4),
        Shape::convex_hull(cube_corners()),
        Shape::compound(pair),
    ]
}

#[test]
fn rays_along_x_meet_each_solid_at_its_side_from_without_and_within() {
    for (shape, side) in solids().iter().zip([0.3, 0.2, 0.3, 0.2, 0.2, 0.3, 0.7]) {
        let hit = shape.cast_ray(&Vec3::new(1e3, 0.0, 0.0), &-Vec3::x()).unwrap();
        assert!((hit.distance - (1e3 - side)).abs() < 1e-12, "{shape:?}");
        let way_out = shape.cast_ray(&Vec3::new(side - 0.05, 0.0, 0.0), &Vec3::x()).unwrap();
        assert!((way_out.distance - 0.05).abs() < 1e-12, "{shape:?}");
        assert!((hit.normal + way_out.normal - 2.0 * Vec3::x()).norm() < 1e-9, "{shape:?}");
        assert_eq!(shape.cast_ray(&Vec3::new(1.0, 0.0, 0.0), &Vec3::x()), None);
    }
}

#[test]
fn a_ray_meets_a_height_field_on_its_slope_and_at_its_wall() {
    let ramp = HeightField::new(2, 3, vec![0.0, 1.0, 2.0, 0.0, 1.0, 2.0], [1.0, 1.0]).unwrap();
    let ramp = Shape::height_field(ramp);
    let top = ramp.cast_ray(&Vec3::new(0.0, 0.0, 5.0), &-Vec3::z()).unwrap();
    assert!((top.distance - 4.0).abs() < 1e-12);
    assert!((top.normal - Vec3::new(-1.0, 0.0, 1.0).normalize()).norm() < 1e-12);
    let wall = ramp.cast_ray(&Vec3::new(3.0, 0.2, 0.5), &-Vec3::x()).unwrap();
    assert_eq!((wall.distance, wall.normal), (2.0, Vec3::x()));
    assert_eq!(ramp.cast_ray(&Vec3::new(1.1, 0.0, 5.0), &-Vec3::z()), None);
}

/// A ball that is set off from a hit along its normal must be just that far from the shape.
#[test]
fn hits_lie_on_the_surface_that_distances_measure() {
    let (mut rng, ball) = (Rng::with_seed(1), Shape::sphere(0.01));
    for shape in &solids()[..6] {
        for _ in 0..50 {
            let pose = Pose::new(random(&mut rng), random(&mut rng) * 2.0);
            let direction = random(&mut rng).normalize();
            let origin = pose.translation.vector + random(&mut rng) * 0.1 - direction * 2.0;
            let (_, hit) =
                RayCaster::new([(pose, shape)]).cast(&origin, &direction, |_, _| true).unwrap();
            let (point, height) = (origin + direction * hit.distance, 3.0 * rng.f64());
            let found = separation([shape, &ball], &[pose, (point + hit.normal * height).into()]);
            let found = found.unwrap().unwrap();
            assert!(
                (found.distance - (height - 0.01)).abs() < 1e-7,
                "{shape:?} {found:?} {height}"
            );
            assert!((found.points[0] - point).norm() < 1e-3, "{shape:?} {found:?}");
        }
    }
}

#[test]
fn a_caster_finds_the_hit_that_trying_every_shape_finds() {
    let (mut rng, mut shapes) = (Rng::with_seed(2), solids());
    shapes.push(Shape::Plane);
    let mut place =
        |k: usize| (Pose::new(random(&mut rng) * 3.0, random(&mut rng)), &shapes[k % 8]);
    let placed: Vec<_> = (0..100).map(&mut place).collect();
    let caster = RayCaster::new(placed.iter().copied());
    for k in 0..300 {
        let origin = random(&mut rng) * 3.0;
        let direction = if k % 2 == 0 { Vec3::ith(k % 3, 1.0) } else { random(&mut rng) };
        let each = placed.iter().filter_map(|(pose, shape)| {
            let turn = pose.rotation.inverse();
            shape.cast_ray(&(turn * (origin - pose.translation.vector)), &(turn * direction))
        });
        let found = caster.cast(&origin, &direction, |_, _| true);
        assert_eq!(found.map(|hit| hit.1.distance), each.map(|hit| hit.distance).reduce(f64::min));
    }
}

#[test]
fn distances_are_signed() {
    let (cube, hull) = (Shape::cuboid(0.3, 0.3, 0.3), Shape::convex_hull(cube_corners()));
    let flat = Shape::height_field(HeightField::new(2, 2, vec![0.0; 4], [1.0, 1.0]).unwrap());
    let distance = |first: &Shape, x: f64, y: f64, z: f64| {
        let poses = [Pose::identity(), Pose::translation(x, y, z)];
        separation([first, &cube], &poses).unwrap().unwrap().distance
    };
    for (found, expected) in [
        (distance(&cube, 0.1, 0.0, 0.5), -0.1),
        (distance(&cube, 3.6, 4.6, 0.0), 5.0),
        (distance(&hull, 1.6, 2.6, 2.6), 3.0),
        (distance(&Shape::Plane, 5.0, 0.0, 100.3), 100.0),
        (distance(&Shape::Plane, 0.0, 0.0, -1.0), -1.3),
        (distance(&flat, 0.0, 0.0, 2.3), 2.0),
        (distance(&flat, 4.3, 0.0, 4.3), 5.0),
    ] {
        assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
    }
    assert_eq!(separation([&Shape::Plane; 2], &[Pose::identity(); 2]), Ok(None));
}

/// On a grid of offsets, faces are level and edges and corners touch.
#[test]
fn boxes_that_are_level_or_just_touch_have_their_distance() {
    let kinds = [Shape::cuboid(0.3, 0.3, 0.3), Shape::convex_hull(cube_corners())];
    let steps = [0.0, 0.3, 0.55, 0.6, 1.5];
    for turn in [Pose::identity(), Pose::new(Vec3::new(1.0, 2.0, 3.0), Vec3::new(0.3, -0.5, 0.8))] {
        for k in 0..4 * 125 {
            let offset = Vec3::new(steps[k % 5], -steps[k / 5 % 5], steps[k / 25 % 5]);
            let gaps = offset.abs().add_scalar(-0.6);
            let expected = gaps.map(|gap| gap.max(0.0)).norm() + gaps.max().min(0.0);
            let (shapes, poses) =
                ([&kinds[k / 125 % 2], &kinds[k / 250]], [turn, turn * Pose::from(offset)]);
            let found = separation(shapes, &poses).unwrap().unwrap();
            assert!((found.distance - expected).abs() < 1e-9, "{k} {offset:?} {found:?}");
            for (pose, point) in poses.iter().zip(found.points) {
                let farthest = pose.inverse_transform_point(&point.into()).coords.amax();
                assert!((farthest - 0.3).abs() < 1e-6, "{k} {offset:?} {found:?}");
            }
        }
    }
}
