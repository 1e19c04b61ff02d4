use std::f64::consts::PI;

use fastrand::Rng;
use linkwork_constraints::math::{Mat3, Pose, Vec3, cross_matrix};
use linkwork_constraints::*;

use crate::support::*;

#[test]
fn every_jacobian_is_the_derivative_at_closed_and_open_poses() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..30 {
        for joint in joints(rng) {
            let closed = Placement::closed(&*joint, &coordinates(&*joint, 0.4, rng), rng);
            for size in [0.0, 1e-3, 0.03] {
                let outcome = check_jacobian(&*joint, &closed.shaken(size, rng).context(), 1e-7);
                assert_eq!(outcome, Ok(()), "{:?} open by {size}", joint.save());
            }
        }
        for constraint in joints(rng).into_iter().take(9).chain(others(rng)) {
            let outcome = check_jacobian(&*constraint, &Placement::anywhere(rng).context(), 1e-6);
            assert_eq!(outcome, Ok(()), "{:?}", constraint.save());
        }
    }
}

#[test]
fn a_placed_joint_is_closed_and_reads_its_coordinates_back() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..100 {
        for joint in joints(rng) {
            assert_eq!(joint.validate(), Ok(()));
            assert_eq!(joint.rows().len() + joint.coordinates().len(), 6);
            assert!(joint.rows().is_sorted_by_key(|unit| *unit == Unit::Angle));
            let size = if joint.counts_turns() { 20.0 } else { 1.5 };
            let q = coordinates(&*joint, size, rng);
            let mut placed = Placement::closed(&*joint, &q, rng);
            placed.last.iter_mut().for_each(|last| *last += 1e-3 * number(rng));
            assert!(norm(&placed.error(&*joint)) < 1e-11, "{:?}", joint.save());
            assert_near(&placed.coordinates(&*joint), &q, 1e-8);
        }
    }
}

#[test]
fn rows_and_coordinates_together_see_every_motion() {
    let rng = &mut Rng::with_seed(3);
    for _ in 0..20 {
        for joint in joints(rng) {
            let placed = Placement::closed(&*joint, &coordinates(&*joint, 0.3, rng), rng);
            let (rows, rates) = (placed.jacobian(&*joint), placed.coordinate_jacobian(&*joint));
            let child = [&rows[rows.len() / 2..], &rates[rates.len() / 2..]].concat();
            let volume = nalgebra::Matrix6::from_fn(|i, j| child[i][j]).determinant().abs();
            assert!((0.2..20.0).contains(&volume), "{volume} for {:?}", joint.save());
        }
    }
}

#[test]
fn closed_joints_have_the_textbook_rows() {
    let (s0, s1) = (Vec3::new(0.1, 0.2, 0.3), Vec3::new(-0.4, 0.5, 0.6));
    let (f0, f1) = (Pose::from(s0), Pose::from(s1));
    let placed = Placement::new(&[Pose::identity(), Pose::from(s0 - s1)]);
    let cases: [(&dyn Constraint, &[Vec3]); 4] = [
        (&Ball::new(f0, f1), &[]),
        (&Universal::new(f0, f1, Vec3::x(), Vec3::y()), &[Vec3::z()]),
        (&Hinge::new(f0, f1, Vec3::z()), &[-Vec3::y(), Vec3::x()]),
        (&Fixed::new(f0, f1), &[Vec3::x(), Vec3::y(), Vec3::z()]),
    ];
    for (joint, normals) in cases {
        let mut expected = Vec::new();
        for (sign, arm) in [(1.0, s0), (-1.0, s1)] {
            for i in 0..3 {
                expected.extend(&(Mat3::identity().row(i) * sign));
                expected.extend(&(cross_matrix(&arm).row(i) * -sign));
            }
            for n in normals {
                expected.extend([0.0, 0.0, 0.0, sign * n.x, sign * n.y, sign * n.z]);
            }
        }
        assert_near(placed.jacobian(joint).as_flattened(), &expected, 1e-15);
    }
}

#[test]
fn errors_are_metres_and_radians_up_to_half_a_turn() {
    let id = Pose::identity();
    let (hinge, weld) = (Hinge::new(id, id, Vec3::z()), Fixed::new(id, id));
    let slider = Slider::new(id, id, Vec3::z());
    for angle in [1e-9, 0.0099, 0.0101, 1.0, 3.0, PI] {
        let tilted = Pose::new(Vec3::new(0.3, 0.4, 0.0), Vec3::new(0.6, 0.8, 0.0) * angle);
        let placed = Placement::new(&[id, tilted]);
        for (joint, lengths) in [(&hinge as &dyn Constraint, 3), (&weld, 3), (&slider, 2)] {
            let error = placed.error(joint);
            assert_near(&[norm(&error[..lengths]), norm(&error[lengths..])], &[0.5, angle], 1e-13);
            assert!(norm(placed.jacobian(joint).as_flattened()).is_finite());
            assert!(norm(placed.coordinate_jacobian(joint).as_flattened()).is_finite());
        }
    }
}

#[test]
fn a_hinge_counts_turns() {
    let rng = &mut Rng::with_seed(4);
    let hinge = Hinge::new(pose(rng), pose(rng), vector(rng));
    let mut last = vec![0.0];
    for step in 1..100 {
        let angle = -3.0 * f64::from(step);
        last = Placement { last, ..Placement::closed(&hinge, &[angle], rng) }.coordinates(&hinge);
        assert_near(&last, &[angle], 1e-12);
    }
}

#[test]
fn a_load_stiffens_each_body_across_its_arm() {
    let hinge = Hinge::new(Pose::translation(2.0, 0.0, 0.0), Pose::identity(), Vec3::z());
    let placed = Placement::new(&[Pose::identity(), Pose::translation(2.0, 0.0, 0.0)]);
    let mut totals = [Mat3::zeros(); 2];
    let forces = [3.0, 0.0, 4.0, 0.6, 0.8];
    hinge.stiffness(&placed.context(), &forces, &mut Stiffness::new(&mut totals, &[0, 1]));
    let expected = Mat3::from_diagonal(&Vec3::new(1.0, 11.0, 11.0));
    assert_near(totals[0].as_slice(), expected.as_slice(), 1e-14);
    assert_near(totals[1].as_slice(), Mat3::identity().as_slice(), 1e-14);

    let rng = &mut Rng::with_seed(5);
    for joint in joints(rng).iter().filter(|joint| !joint.rows().is_empty()) {
        let placed = Placement::closed(&**joint, &coordinates(&**joint, 0.3, rng), rng);
        let (mut totals, forces) = ([Mat3::zeros(); 2], vec![1.0; joint.rows().len()]);
        joint.stiffness(&placed.context(), &forces, &mut Stiffness::new(&mut totals, &[0, 1]));
        assert!(totals.iter().all(|total| total.trace() > 0.0));
    }
}

#[test]
fn bad_parameters_are_named() {
    let (id, x, zero) = (Pose::identity(), Vec3::x(), Vec3::zeros());
    let (nan, lost) = (Vec3::repeat(f64::NAN), Pose::translation(f64::INFINITY, 0.0, 0.0));
    let (hinge, slide) = (Axis::hinge(zero, x), Axis::slide(x));
    let compound = |axes: &[Axis]| Compound::new(id, id, axes.to_vec());
    let in_line = [0.0, 1.0, 2.0, 3.0].map(|y| Axis::hinge(Vec3::y() * y, x));
    let cases: [(&dyn Constraint, &str); 23] = [
        (&Ball::new(id, lost), "origin of frame 1"),
        (&Fixed::new(Pose::rotation(nan), id), "rotation of frame 0"),
        (&Hinge::new(id, id, zero), "axis must be finite and not zero"),
        (&Slider::new(id, id, nan), "axis must be finite"),
        (&Universal::new(id, id, x, zero), "axis 1"),
        (&Universal::new(id, id, x, -x), "parallel"),
        (&Distance::new(zero, nan, 1.0), "point 1"),
        (&Distance::new(zero, zero, 0.0), "length"),
        (&SwingTwist::new(id, id, zero), "twist axis"),
        (&RotationAngle::new(lost, id), "frame 0"),
        (&Cable::new(vec![(0, zero)]), "two points"),
        (&Cable::new(vec![(0, zero), (1, nan)]), "point 1 of branch 0"),
        (&Cable::from_branches([(0.0, vec![(0, zero), (1, x)])]), "divisor"),
        (&Cable::from_branches([]), "one branch"),
        (&compound(&[]), "not 0"),
        (&compound(&[hinge; 7]), "not 7"),
        (&compound(&[hinge, Axis::slide(zero)]), "direction of axis 1"),
        (&compound(&[Axis::hinge(nan, x)]), "point of axis 0"),
        (&compound(&[hinge, hinge]), "axis 1 is dependent"),
        (&compound(&[slide, hinge, slide]), "axis 2 is dependent"),
        (&compound(&in_line), "axis 3 is dependent"),
        (&compound(&[hinge]).with_ball(x), "only slides"),
        (&compound(&[slide]).with_ball(nan), "ball's point"),
    ];
    for (constraint, cause) in cases {
        let message = constraint.validate().expect_err(cause);
        assert!(message.contains(cause), "{message}");
    }
}
