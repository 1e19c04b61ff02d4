//! Every kind of convex pair at random poses. The signed distance is the greatest separation along
//! any direction, and it is proved by a direction and by points on both shapes.

use fastrand::Rng;
use linkwork_collision::*;
use linkwork_math::{Pose, Vec3};

use crate::*;

type Body<'a> = (&'a Shape, Pose);

fn separation(a: Body, b: Body, normal: &Vec3) -> f64 {
    -reach(a.0, &a.1, normal) - reach(b.0, &b.1, &-normal)
}

/// The greatest value found over unit directions, by a shrinking random search.
fn search(rng: &mut Rng, start: Vec3, value: impl Fn(&Vec3) -> f64) -> f64 {
    let mut best = (start, value(&start));
    for step in 0..300 {
        let next = (best.0 + random_vector(rng) * 4.0 * 0.95_f64.powi(step)).normalize();
        if value(&next) > best.1 {
            best = (next, value(&next));
        }
    }
    best.1
}

fn for_random_pairs(seed: u64, mut check: impl FnMut(&mut Rng, Body, Body, &str)) {
    let mut rng = Rng::with_seed(seed);
    for case in 0..SOLID_KINDS * SOLID_KINDS * 40 {
        let (a, b) = (random_solid(&mut rng, case), random_solid(&mut rng, case / SOLID_KINDS));
        let first = random_pose(&mut rng, 3.0);
        let offset = random_vector(&mut rng).normalize()
            * (a.bounding_radius() + b.bounding_radius() + 0.01);
        let second = Pose::new(first.translation.vector + offset, random_vector(&mut rng) * 3.0);
        let name = format!(
            "case {case}, kinds {} and {}",
            case % SOLID_KINDS,
            case / SOLID_KINDS % SOLID_KINDS
        );
        check(&mut rng, (&a, first), (&b, second), &name);
    }
}

fn moved<'a>(body: Body<'a>, by: Vec3) -> Body<'a> {
    (body.0, at(by.x, by.y, by.z) * body.1)
}

/// `b`, moved along the normal until it touches `a`, and that normal.
fn brought_together<'a>(a: Body, mut b: Body<'a>) -> (Body<'a>, Vec3) {
    let far = nearest(&within(a, b, 2.0));
    b = moved(b, far.normal * (0.001 - far.gap));
    let near = nearest(&within(a, b, 0.01));
    (moved(b, near.normal * -near.gap), near.normal)
}

#[test]
fn separated_pairs_give_their_distance() {
    for_random_pairs(1, |rng, a, b, name| {
        let contact = nearest(&within(a, b, 2.0));
        assert!(
            (separation(a, b, &contact.normal) - contact.gap).abs() < 1e-4,
            "{name}: {contact:?}"
        );
        assert!(
            search(rng, contact.normal, |n| separation(a, b, n)) < contact.gap + 1e-4,
            "{name}"
        );
    });
}

#[test]
fn touching_pairs_keep_their_normal_and_gap() {
    // Sliding into touch often ends with a corner on an edge or rim, where no normal is unique.
    let (mut blurred, mut grazing) = (0, 0);
    for_random_pairs(2, |rng, a, b, name| {
        let (b, normal) = brought_together(a, b);
        for gap in [1e-6, 1e-11, 0.0, -1e-11, -1e-8] {
            let b = moved(b, normal * gap);
            let contacts = within(a, b, 1e-3);
            if contacts.is_empty() && matches!((a.0, b.0), (Shape::Box { .. }, Shape::Box { .. })) {
                grazing += 1;
                continue;
            }
            let contact = nearest(&contacts);
            assert!((contact.gap - gap).abs() < 1e-6, "{name} at {gap}: {contact:?}");
            blurred += usize::from(gap == 0.0 && contact.gap.abs() > 1e-11);
            assert!(separation(a, b, &contact.normal) > gap - 2e-6, "{name} at {gap}: {contact:?}");
            for contact in contacts.iter().filter(|_| gap == 0.0) {
                for ((shape, pose), side) in [(a, -0.5), (b, 0.5)] {
                    let point = contact.point + contact.normal * (side * contact.gap);
                    let outside =
                        search(rng, contact.normal, |n| n.dot(&point) - reach(shape, &pose, n));
                    assert!(outside < 1e-4, "{name}: {contact:?} is {outside} off the shape");
                }
            }
        }
    });
    assert!(blurred <= 14 && grazing <= 5, "{blurred} and {grazing} of 1,440 pairs");
}

#[test]
fn overlapping_pairs_take_a_short_way_out() {
    for_random_pairs(3, |rng, a, b, name| {
        let (b, normal) = brought_together(a, b);
        for depth in [1e-4, 0.01, 0.1, 0.3] {
            let b = moved(b, normal * -depth);
            let best = search(rng, normal, |n| separation(a, b, n));
            let contacts = within(a, b, 0.0);
            if best < 0.0 && !(contacts.is_empty() && depth > 0.01) {
                let contact = nearest(&contacts);
                assert!(contacts.len() <= 9 && (contact.normal.norm() - 1.0).abs() < 1e-12);
                assert!(contact.gap < 0.0, "{name} at {depth}: {contact:?}");
                assert!(
                    separation(a, b, &contact.normal) > (1.2 * best).min(-depth) - 1e-6,
                    "{name} at {depth}: {best} {contact:?}"
                );
            }
        }
    });
}

#[test]
fn shapes_at_one_spot_are_pushed_apart() {
    let mut rng = Rng::with_seed(4);
    for case in 0..SOLID_KINDS * SOLID_KINDS {
        let (a, b) = (random_solid(&mut rng, case), random_solid(&mut rng, case / SOLID_KINDS));
        for (a, b) in
            [(&a, &b), (&a, &a)].map(|(a, b)| ((a, Pose::identity()), (b, Pose::identity())))
        {
            let contact = nearest(&within(a, b, 0.0));
            assert!(
                (contact.normal.norm() - 1.0).abs() < 1e-12 && contact.point.norm() < 1.0,
                "case {case}"
            );
            assert!(
                contact.gap < -0.02 && contact.gap >= separation(a, b, &contact.normal) - 1e-9,
                "case {case}"
            );
        }
    }
}

#[test]
fn a_plane_meets_the_lowest_point() {
    for_random_pairs(5, |_, (_, plane), b, name| {
        let up = plane.rotation * Vec3::z();
        let expected = -reach(b.0, &b.1, &-up) - up.dot(&plane.translation.vector);
        let contact = nearest(&within((&Shape::Plane, plane), b, 3.0));
        assert!(
            (contact.gap - expected).abs() < 1e-13 && (contact.normal - up).norm() < 1e-14,
            "{name}"
        );
        assert!(
            (nearest(&within(b, (&Shape::Plane, plane), 3.0)).normal + up).norm() < 1e-14,
            "{name}"
        );
    });
}
