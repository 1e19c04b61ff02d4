//! Which pairs are found.

use fastrand::Rng;
use linkwork_collision::*;
use linkwork_math::{Pose, Vec3};

use crate::*;

fn pairs(contacts: &[Contact]) -> Vec<[u32; 2]> {
    contacts.iter().map(|contact| contact.id.colliders).collect()
}

#[test]
fn the_broad_phase_finds_what_testing_every_pair_does() {
    let (mut rng, mut detector, mut contacts) =
        (Rng::with_seed(1), Detector::default(), Vec::new());
    for count in [20, 300, 90, 120] {
        let radii: Vec<f64> = (0..count).map(|_| 0.05 + rng.f64().powi(8)).collect();
        let scene = builder_of(&radii.iter().map(|&r| Shape::sphere(r)).collect::<Vec<_>>())
            .build()
            .unwrap();
        let mut poses: Vec<Pose> = (0..count).map(|_| random_pose(&mut rng, 1.5)).collect();
        for step in 0..60 {
            for pose in poses.iter_mut().step_by(1 + step % 7) {
                pose.translation.vector += random_vector(&mut rng) * 0.05;
            }
            let distance = |i: usize, j: usize| {
                (poses[i].translation.vector - poses[j].translation.vector).norm()
            };
            let all = (0..count).flat_map(|i| (i + 1..count).map(move |j| (i, j)));
            let touching = all.filter(|&(i, j)| distance(i, j) <= radii[i] + radii[j]);
            detector.detect(&scene, &poses, &[], &mut contacts);
            assert_eq!(
                pairs(&contacts),
                touching.map(|(i, j)| [i as u32, j as u32]).collect::<Vec<_>>()
            );
        }
    }
}

#[test]
fn a_used_detector_gives_the_same_bits_as_a_new_one() {
    let (mut rng, mut detector, mut contacts) =
        (Rng::with_seed(2), Detector::default(), Vec::new());
    let mut shapes: Vec<Shape> = (0..100).map(|kind| random_solid(&mut rng, kind)).collect();
    shapes[7] = Shape::Plane;
    shapes[9] = Shape::compound(
        (0..4).map(|kind| (random_pose(&mut rng, 0.3), random_solid(&mut rng, kind))),
    );
    let scene = builder_of(&shapes).build().unwrap();
    let mut poses: Vec<Pose> = shapes.iter().map(|_| random_pose(&mut rng, 1.5)).collect();
    for _ in 0..12 {
        let sweeps: Vec<_> =
            poses.iter().map(|_| Sweep::new(random_vector(&mut rng) * 0.03, 1e-3)).collect();
        detector.detect(&scene, &poses, &sweeps, &mut contacts);
        assert!(contacts.len() > 100 && contacts == detect(&scene, &poses, &sweeps));
        poses
            .iter_mut()
            .zip(sweeps)
            .for_each(|(pose, sweep)| pose.translation.vector += sweep.translation);
    }
}

#[test]
fn what_a_detector_remembers_of_turning_bodies_changes_nothing() {
    let (mut rng, mut detector, mut contacts) =
        (Rng::with_seed(5), Detector::default(), Vec::new());
    let cluster = |rng: &mut Rng, count: usize| {
        Shape::compound(
            (0..count).map(|kind| (random_pose(rng, 0.4), random_solid(rng, kind + count))),
        )
    };
    let mut shapes: Vec<Shape> = [1, 1, 1, 1, 2, 3, 5, 10].map(|n| cluster(&mut rng, n)).to_vec();
    shapes[1] = Shape::Plane;
    let scene = builder_of(&shapes).build().unwrap();
    let mut poses: Vec<Pose> = shapes.iter().map(|_| random_pose(&mut rng, 1.5)).collect();
    let (mut motions, mut found) = (Vec::new(), 0);
    for step in 0..300 {
        if step % 30 == 0 {
            let mut motion = |pose: &Pose| {
                let inward = random_vector(&mut rng) * 1.5 - pose.translation.vector;
                (inward / 60.0, random_vector(&mut rng) * 0.05)
            };
            motions = poses.iter().map(&mut motion).collect();
            poses[rng.usize(..shapes.len())] = random_pose(&mut rng, 1.5);
        }
        let sweep = |(pose, &(shift, turn)): (&Pose, &(Vec3, Vec3))| {
            Sweep::new(shift, 1e-3).turning(turn, pose.translation.vector)
        };
        let sweeps: Vec<_> = poses.iter().zip(&motions).map(sweep).collect();
        detector.detect(&scene, &poses, &sweeps, &mut contacts);
        assert!(contacts == detect(&scene, &poses, &sweeps), "step {step}");
        found += contacts.len();
        for (pose, (shift, turn)) in poses.iter_mut().zip(&motions) {
            pose.translation.vector += shift;
            pose.rotation = Pose::rotation(*turn).rotation * pose.rotation;
        }
    }
    assert!(found > 1000);
}

#[test]
fn turning_counts_only_where_it_closes_a_gap() {
    let bar = Shape::cuboid(1.0, 0.1, 0.1);
    let scene = builder_of(&[bar.clone(), bar]).build().unwrap();
    let poses = [Pose::identity(), at(0.0, 0.0, 0.205)];
    let turning = |turn: Vec3| Sweep::new(Vec3::zeros(), 0.0).turning(turn, Vec3::zeros());
    let (still, pitch) = (Sweep::default(), turning(Vec3::y() * 0.01));
    let contacts = detect(&scene, &poses, &[still, pitch]);
    assert!(contacts.len() == 2 && contacts.iter().all(|c| c.point.x > 0.99), "{contacts:#?}");
    assert_eq!(detect(&scene, &poses, &[pitch, pitch]), []);
    assert_eq!(detect(&scene, &poses, &[still, turning(Vec3::z() * 0.01)]), []);
}

#[test]
fn filters_exclusions_and_pairs_decide_who_touches() {
    // Far-away extras switch the broad phase from a list to its tree.
    for extras in [0, 100] {
        let mut builder = SceneBuilder::new();
        let filters = [(1, 0), (1, 0), (0, 1), (2, 2), (0, 0), (1, 1), (1, 1)];
        for (i, (layers, mask)) in filters.into_iter().chain(vec![(1, 1); extras]).enumerate() {
            let pose = at(if i < 7 { 0.1 } else { 5.0 } * i as f64, 0.0, 0.0);
            builder.body(2 * i, i >= 5).collider(
                3 * i,
                2 * i,
                &Shape::sphere(1.0),
                &pose,
                Filter::new(layers, mask),
            );
        }
        let scene = builder
            .exclude(4, 0)
            .exclude(2, 4)
            .exclude(12, 0)
            .exclude_colliders(18, 3)
            .exclude_colliders(0, 15)
            .pair(12, 9)
            .pair(3, 6)
            .pair(0, 15)
            .build()
            .unwrap();
        let contacts = detect(&scene, &[Pose::identity(); 220], &[]);
        assert_eq!(pairs(&contacts), [[0, 15], [3, 6], [3, 15], [6, 15], [6, 18], [9, 12]]);
        assert_eq!(contacts[1].bodies, [2, 4]);
    }
}

#[test]
fn a_scene_is_inert_only_if_nothing_can_touch() {
    for count in [3, 20_000] {
        let is_inert = |body: fn(usize) -> usize, is_static: bool, filter: Filter| {
            let mut builder = SceneBuilder::new();
            for i in 0..count {
                builder.body(body(i), is_static).collider(
                    i,
                    body(i),
                    &Shape::sphere(1.0),
                    &Pose::identity(),
                    filter,
                );
            }
            builder.exclude(0, body(1)).build().unwrap().is_inert()
        };
        assert!(!is_inert(|i| i, false, Filter::default()));
        assert!(is_inert(|i| i, true, Filter::default()));
        assert!(is_inert(|i| i, false, Filter::new(1, 2)));
        assert!(is_inert(|i| i % 2, false, Filter::default()));
    }
}

#[test]
fn the_parts_of_a_compound_have_ids_of_their_own() {
    let legs =
        Shape::compound([-1.0, 1.0].map(|x| (at(x, 0.0, 0.0), Shape::cuboid(0.1, 0.1, 0.5))));
    let table = Shape::compound([-1.0, 1.0].map(|y| (at(0.0, y, 0.5), legs.clone())));
    let contacts = within((&table, Pose::identity()), (&Shape::Plane, Pose::identity()), 0.0);
    assert_eq!(contacts.len(), 16);
    assert!(
        contacts.iter().all(|c| c.normal == -Vec3::z() && (c.point.x.abs() - 1.0).abs() < 0.11)
    );
}

#[test]
fn bodies_that_are_nowhere_touch_nothing() {
    let mut rng = Rng::with_seed(3);
    for count in [8, 100] {
        let scene =
            builder_of(&(0..count).map(|kind| random_solid(&mut rng, kind)).collect::<Vec<_>>())
                .build()
                .unwrap();
        let mut poses = vec![Pose::identity(); count - 1];
        (poses[2], poses[3], poses[4]) =
            (at(f64::NAN, 0.0, 0.0), at(1e300, 0.0, 0.0), Pose::rotation(Vec3::x() * f64::NAN));
        let contacts = detect(&scene, &poses, &[Sweep::new(Vec3::x() * f64::NAN, 0.0)]);
        assert!(!contacts.is_empty());
        assert!(
            contacts
                .iter()
                .flat_map(|c| c.bodies)
                .all(|body| ![0, 2, 3, 4, count - 1].contains(&body))
        );
    }
}

#[test]
fn a_bad_scene_names_its_fault() {
    let (ball, here, filter) = (Shape::sphere(1.0), Pose::identity(), Filter::default());
    let one = || builder_of(std::slice::from_ref(&ball));
    assert_eq!(
        one().collider(1, 7, &ball, &here, filter).build().err(),
        Some(SceneError::UnknownBody(7))
    );
    assert_eq!(
        one().collider(0, 0, &ball, &here, filter).build().err(),
        Some(SceneError::ColliderIndex(0))
    );
    assert_eq!(
        one().collider(1, 0, &ball, &at(f64::NAN, 0.0, 0.0), filter).build().err(),
        Some(SceneError::Pose(1))
    );
    assert_eq!(one().exclude(0, 3).build().err(), Some(SceneError::UnknownBody(3)));
    assert_eq!(one().pair(0, 3).build().err(), Some(SceneError::UnknownCollider(3)));
    let error = one().collider(4, 0, &Shape::sphere(-1.0), &here, filter).build().unwrap_err();
    assert_eq!(error.to_string(), "collider 4: the radius must be positive and finite, but is -1");
}
