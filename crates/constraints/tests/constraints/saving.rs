use fastrand::Rng;
use linkwork_constraints::math::nalgebra::Quaternion;
use linkwork_constraints::math::{Pose, Quat, Vec3};
use linkwork_constraints::*;

use crate::support::*;

#[test]
fn a_restored_constraint_computes_the_same_bits() {
    let rng = &mut Rng::with_seed(1);
    for original in joints(rng).into_iter().chain(others(rng)) {
        let copy = restore(&original.save().unwrap()).unwrap();
        let placed = Placement::anywhere(rng);
        assert_eq!(copy.save(), original.save());
        assert_eq!(placed.error(&*copy), placed.error(&*original));
        assert_eq!(placed.jacobian(&*copy), placed.jacobian(&*original));
        assert_eq!(placed.coordinates(&*copy), placed.coordinates(&*original));
    }
}

#[test]
fn the_stored_layout_is_frames_then_axes() {
    let frames = [1.0, 2.0, 3.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
    let slider = restore(&Saved::new("slider", [&frames[..], &[0.0, 2.0, 0.0]].concat())).unwrap();
    assert_eq!(slider.relative_pose(&[0.5]), Some(Pose::translation(1.0, 2.5, 3.0)));
}

/// Model files hold these names and numbers, and snapshots recognise their model by them.
#[test]
fn every_kind_keeps_its_stored_form() {
    let turn = Quat::new_unchecked(Quaternion::new(0.6, 0.0, 0.8, 0.0));
    let a = Pose::from_parts(Vec3::new(1.0, 2.0, 3.0).into(), turn);
    let b = Pose::translation(4.0, 5.0, 6.0);
    let (p, q, y, z) =
        (Vec3::new(7.0, 8.0, 9.0), Vec3::new(-1.0, -2.0, -3.0), Vec3::y(), Vec3::z());
    let wrap = |obstacle| Wrap::new([(0, p), (1, q)], (2, a), obstacle, 0.5);
    let paths = [(1.0, vec![(0, p), (1, q)]), (2.0, vec![(1, p), (2, q)])];
    let kinds: [(&dyn Constraint, &str); _] = [
        (&Ball::new(a, b), "ball A B"),
        (&Fixed::new(a, b), "fixed A B"),
        (&Hinge::new(a, b, y), "hinge A B 0 1 0"),
        (&Slider::new(a, b, y), "slider A B 0 1 0"),
        (&Universal::new(a, b, y, z), "universal A B 0 1 0  0 0 1"),
        (&Distance::new(p, q, 0.5), "distance P Q 0.5"),
        (
            &Compound::new(a, b, vec![Axis::slide(y), Axis::hinge(p, z)]),
            "compound A B 0  0 0 0  0 1 0  1 P 0 0 1",
        ),
        (
            &Compound::new(a, b, vec![Axis::slide(y)]).with_ball(p),
            "compound-ball A B P 0  0 0 0  0 1 0",
        ),
        (&SwingTwist::new(a, b, y), "swing-twist A B 0 1 0"),
        (&RotationAngle::new(a, b), "rotation-angle A B"),
        (&Cable::from_branches(paths), "cable 1 2 0 P 1 Q  2 2 1 P 2 Q"),
        (&wrap(Obstacle::Sphere), "wrap 0 0.5 2 A 0 P 1 Q"),
        (&wrap(Obstacle::Cylinder).on_side(2, y), "wrap 1 0.5 2 A 0 P 1 Q 2 0 1 0"),
        (&Transmission::thrust([a, b], p, q, [true, false]), "thrust A B P Q 1 0"),
        (&Transmission::offset([a, b], p, q), "offset A B P Q"),
        (&Transmission::slider_crank([a, b], 0.5), "slider-crank A B 0.5"),
    ];
    for (constraint, stored) in kinds {
        let (kind, words) = stored.split_once(' ').unwrap();
        let numbers = words.split_whitespace().flat_map(|word| match word {
            "A" => vec![1.0, 2.0, 3.0, 0.0, 0.8, 0.0, 0.6],
            "B" => vec![4.0, 5.0, 6.0, 0.0, 0.0, 0.0, 1.0],
            "P" => vec![7.0, 8.0, 9.0],
            "Q" => vec![-1.0, -2.0, -3.0],
            number => vec![number.parse().unwrap()],
        });
        let stored = Saved::new(kind, numbers.collect());
        assert_eq!(constraint.save().as_ref(), Some(&stored));
        assert_eq!(restore(&stored).unwrap().save(), Some(stored));
    }
}

#[test]
fn a_prescribed_motion_is_stored_before_its_joint() {
    let hinge = Hinge::new(Pose::identity(), Pose::translation(1.0, 2.0, 3.0), Vec3::y());
    let profiles = [
        (Profile::polynomial([1.0, 2.0]), vec![0.0, 2.0, 1.0, 2.0]),
        (Profile::harmonic(1.0, 2.0, 3.0, 4.0), vec![1.0, 4.0, 1.0, 2.0, 3.0, 4.0]),
        (Profile::spline([[1.0, 2.0], [3.0, 4.0]]), vec![2.0, 4.0, 1.0, 2.0, 3.0, 4.0]),
    ];
    for (profile, numbers) in profiles {
        let parameters = [vec![0.0, 0.5], numbers, hinge.save().unwrap().parameters].concat();
        let stored = Saved::new("prescribed hinge", parameters);
        let motor = Prescribed::new(std::sync::Arc::new(hinge.clone()), 0, profile);
        assert_eq!(motor.with_offset(0.5).save().as_ref(), Some(&stored));
        assert_eq!(restore(&stored).unwrap().save().as_ref(), Some(&stored));
        for length in 0..stored.parameters.len() {
            assert!(
                restore(&Saved::new(&stored.kind, stored.parameters[..length].to_vec())).is_err()
            );
        }
    }
}

#[test]
fn damaged_parameters_are_refused() {
    let rng = &mut Rng::with_seed(2);
    for constraint in joints(rng).into_iter().chain(others(rng)) {
        let Saved { kind, parameters, .. } = constraint.save().unwrap();
        let mut damaged = vec![parameters[..parameters.len() - 1].to_vec(), Vec::new()];
        damaged.push([&parameters[..], &[1.0]].concat());
        damaged.push([&[f64::NAN], &parameters[1..]].concat());
        for parameters in damaged {
            let error = restore(&Saved::new(&kind, parameters)).unwrap_err();
            assert!(matches!(error, RestoreError::Invalid { .. }), "{error}");
        }
    }
    assert!(restore(&Saved::new("cable", vec![1.0, 4e9])).is_err());
    let unknown = restore(&Saved::new("screw", vec![])).unwrap_err();
    assert_eq!(unknown, RestoreError::UnknownKind("screw".into()));
}
