//! The arrangements in which bodies come to rest.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use fastrand::Rng;
use linkwork_collision::*;
use linkwork_math::{Pose, Vec3};

use crate::*;

const CUBE: Shape = Shape::cuboid(0.5, 0.5, 0.5);

/// Asserts that `upper` rests on `lower` at exactly these places in the plane z = 0, wherever the
/// pair is put, and that jitter changes no id.
#[track_caller]
fn assert_rests(lower: (&Shape, Pose), upper: (&Shape, Pose), places: &[[f64; 2]]) {
    let mut rng = Rng::with_seed(1);
    for world in [Pose::identity(), random_pose(&mut rng, 10.0), random_pose(&mut rng, 10.0)] {
        let lower = (lower.0, world * lower.1);
        let contacts = within(lower, (upper.0, world * upper.1), 0.0);
        assert_eq!(contacts.len(), places.len(), "{contacts:#?}");
        for &[x, y] in places {
            let place = (world * at(x, y, 0.0)).translation.vector;
            assert!(
                contacts.iter().any(|c| (c.point - place).norm() < 1e-12),
                "{x} {y} {contacts:#?}"
            );
        }
        for contact in &contacts {
            assert!((contact.normal - world.rotation * Vec3::z()).norm() < 1e-12, "{contact:?}");
            assert!(contact.gap.abs() < 1e-13, "{contact:?}");
        }
        for _ in 0..50 {
            let jitter =
                Pose::new(random_vector(&mut rng) * 1e-10, random_vector(&mut rng) * 1e-10);
            assert_eq!(
                ids(&within(lower, (upper.0, world * jitter * upper.1), 1e-6)),
                ids(&contacts)
            );
        }
    }
}

fn lying(x: f64, y: f64, z: f64) -> Pose {
    at(x, y, z) * Pose::rotation(Vec3::y() * FRAC_PI_2)
}

#[test]
fn flush_boxes_rest_on_the_corners_of_their_overlap() {
    let rectangle = |x: f64, y: f64| [[x, y], [0.5, y], [0.5, 0.5], [x, 0.5]];
    for cube in [CUBE, hull_of(box_corners(Vec3::repeat(0.5)))] {
        let lower = (&cube, at(0.0, 0.0, -0.5));
        assert_rests(lower, (&cube, at(0.0, 0.0, 0.5)), &rectangle(-0.5, -0.5));
        assert_rests(lower, (&cube, at(0.5, 0.0, 0.5)), &rectangle(0.0, -0.5));
        assert_rests(lower, (&CUBE, at(0.3, 0.2, 0.5)), &rectangle(-0.2, -0.3));
        assert_rests(
            lower,
            (&Shape::cuboid(3.0, 3.0, 0.1), at(0.3, 0.2, 0.1)),
            &rectangle(-0.5, -0.5),
        );
        assert_rests(
            (&Shape::Plane, Pose::identity()),
            (&cube, at(0.0, 0.0, 0.5)),
            &rectangle(-0.5, -0.5),
        );
    }
}

#[test]
fn a_twisted_box_rests_on_an_octagon() {
    let k = 0.5_f64.sqrt() - 0.5;
    let places =
        [[k, 0.5], [-k, 0.5], [k, -0.5], [-k, -0.5], [0.5, k], [0.5, -k], [-0.5, k], [-0.5, -k]];
    let upper = at(0.0, 0.0, 0.5) * Pose::rotation(Vec3::z() * FRAC_PI_4);
    assert_rests((&CUBE, at(0.0, 0.0, -0.5)), (&CUBE, upper), &places);
}

#[test]
fn crossed_edges_touch_in_one_point() {
    let on_edge =
        |axis: Vec3, z: f64| at(0.0, 0.0, z * 0.5_f64.sqrt()) * Pose::rotation(axis * FRAC_PI_4);
    assert_rests(
        (&CUBE, on_edge(Vec3::x(), -1.0)),
        (&CUBE, on_edge(Vec3::y(), 1.0)),
        &[[0.0, 0.0]],
    );
}

#[test]
fn boxes_that_share_only_an_edge_do_not_block_each_other() {
    for (x, y) in [(1.0, 0.0), (1.0, 1.0), (1.001, 0.3)] {
        let sliding = Vec3::new(-0.02, 0.0, -2e-4);
        assert_eq!(
            swept((&CUBE, Pose::identity()), (&CUBE, at(x, y, 1.0 - 1e-9)), sliding, 1e-3),
            []
        );
    }
    let side_by_side = within((&CUBE, Pose::identity()), (&CUBE, at(1.0, 0.0, 0.0)), 1e-3);
    assert!(
        side_by_side.len() == 4
            && side_by_side.iter().all(|c| c.normal == Vec3::x() && c.gap == 0.0)
    );
}

#[test]
fn capsules_and_cylinders_lie_on_two_points() {
    for rod in [Shape::capsule(0.1, 0.3), Shape::cylinder(0.1, 0.3)] {
        let ends = [[-0.3, 0.0], [0.3, 0.0]];
        assert_rests((&Shape::Plane, Pose::identity()), (&rod, lying(0.0, 0.0, 0.1)), &ends);
        assert_rests((&CUBE, at(0.0, 0.0, -0.5)), (&rod, lying(0.0, 0.0, 0.1)), &ends);
        assert_rests(
            (&CUBE, at(0.0, 0.0, -0.5)),
            (&rod, lying(0.4, 0.0, 0.1)),
            &[[0.1, 0.0], [0.5, 0.0]],
        );
        assert_rests(
            (&Shape::cylinder(0.25, 0.1), at(0.0, 0.0, -0.1)),
            (&rod, lying(0.0, 0.15, 0.1)),
            &[[-0.2, 0.15], [0.2, 0.15]],
        );
        assert_rests(
            (&rod, lying(0.0, 0.0, -0.1)),
            (&rod, lying(0.2, 0.0, 0.1)),
            &[[-0.1, 0.0], [0.3, 0.0]],
        );
        let crossed = Pose::rotation(Vec3::z()) * lying(0.1, 0.0, 0.1);
        assert_rests((&rod, lying(0.0, 0.0, -0.1)), (&rod, crossed), &[[0.0, 0.0]]);
    }
}

#[test]
fn a_rolling_cylinder_keeps_its_contacts_under_its_axis() {
    for step in 0..40 {
        let pose = lying(0.0, 0.1, 0.2) * Pose::rotation(Vec3::z() * 0.17 * f64::from(step));
        assert_rests(
            (&CUBE, at(0.0, 0.0, -0.5)),
            (&Shape::cylinder(0.2, 0.3), pose),
            &[[-0.3, 0.1], [0.3, 0.1]],
        );
    }
}

#[test]
fn a_cylinder_stands_on_its_rim() {
    let can = Shape::cylinder(0.2, 0.3);
    let rim: Vec<_> =
        (0..8).map(|i| f64::from(i) * FRAC_PI_4).map(|a| [0.2 * a.cos(), 0.2 * a.sin()]).collect();
    for lower in
        [(&Shape::Plane, Pose::identity()), (&CUBE, at(0.0, 0.0, -0.5)), (&can, at(0.0, 0.0, -0.3))]
    {
        assert_rests(lower, (&can, at(0.0, 0.0, 0.3)), &rim);
    }
}

#[test]
fn a_fast_ball_sees_a_thin_wall_but_not_a_post_that_it_misses() {
    let (ball, flight) = (Shape::sphere(0.01), Vec3::new(50.0 / 60.0, 0.0, 0.0));
    let wall = Shape::cuboid(0.001, 1.0, 1.0);
    let hit = swept((&wall, Pose::identity()), (&ball, at(-0.5, 0.0, 0.0)), flight, 0.0);
    assert!(hit.len() == 1 && hit[0].normal == -Vec3::x() && (hit[0].gap - 0.489).abs() < 1e-15);
    assert_eq!(swept((&wall, Pose::identity()), (&ball, at(-0.9, 0.0, 0.0)), flight, 0.0), []);
    assert_eq!(swept((&wall, Pose::identity()), (&ball, at(-0.5, 0.0, 0.0)), -flight, 0.0), []);
    let diagonal = Vec3::new(0.6, 0.6, 0.0);
    assert_eq!(
        swept(
            (&Shape::capsule(0.01, 1.0), at(0.3, 0.25, 0.0)),
            (&ball, Pose::identity()),
            diagonal,
            0.0
        ),
        []
    );
}

#[test]
fn a_capsule_askew_on_a_cylinder_foresees_both_its_ends() {
    let (log, stick) = (Shape::cylinder(0.1, 0.5), Shape::capsule(0.1, 0.3));
    let askew = Pose::rotation(Vec3::z() * 0.2) * lying(0.0, 0.0, 0.1);
    let contacts = within((&log, lying(0.0, 0.0, -0.1)), (&stick, askew), 0.02);
    // How far an end's ball can sink before its centre is 0.2 m from the log's axis.
    let clearance = 0.2 - (0.04 - (0.3 * 0.2_f64.sin()).powi(2)).sqrt();
    assert_eq!(contacts.iter().filter(|c| (c.gap - clearance).abs() < 1e-12).count(), 2);
    assert!(contacts.len() == 3 && nearest(&contacts).gap.abs() < 1e-12);
}

#[test]
fn a_finely_divided_hull_rests_on_a_few_points_that_span_its_base() {
    let corner = |i: u32| {
        let angle = f64::from(i / 2) * std::f64::consts::TAU / 400.0;
        Vec3::new(0.2 * angle.cos(), 0.2 * angle.sin(), 0.1 * f64::from(i % 2))
    };
    let drum = hull_of((0..800).map(corner).collect());
    let mut rng = Rng::with_seed(2);
    for lower in [
        (&Shape::Plane, Pose::identity()),
        (&CUBE, at(0.0, 0.0, -0.5)),
        (&drum, at(0.0, 0.0, -0.1)),
    ] {
        let world = random_pose(&mut rng, 1.0);
        let contacts = within((lower.0, world * lower.1), (&drum, world), 1e-4);
        assert!(contacts.len() <= 8 && contacts.iter().all(|c| c.gap.abs() < 1e-12));
        for k in 0..100 {
            let outward = world.rotation * Vec3::new(f64::from(k).cos(), f64::from(k).sin(), 0.0);
            let reach = |c: &Contact| outward.dot(&(c.point - world.translation.vector));
            assert!(contacts.iter().any(|c| reach(c) > 0.16), "{contacts:#?}");
        }
        let tilted = Pose::new(Vec3::z() * 0.3, random_vector(&mut rng));
        let height = -reach(&drum, &tilted, &-Vec3::z());
        let found = within((&Shape::Plane, Pose::identity()), (&drum, tilted), 1.0);
        assert!((nearest(&found).gap - height).abs() < 1e-12);
    }
}
