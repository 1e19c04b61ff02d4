use fastrand::Rng;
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
    assert_eq!(slider.relative_pose(&[0.5]), Some(math::Pose::translation(1.0, 2.5, 3.0)));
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
