use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use linkwork_constraints::math::{Mat3, Pose, Vec3, axis_angle_matrix};
use linkwork_constraints::*;

use crate::support::*;

fn compound(axes: &[Axis]) -> Compound {
    Compound::new(Pose::identity(), Pose::identity(), axes.to_vec())
}

fn gimbal(directions: [Vec3; 3]) -> Compound {
    compound(&directions.map(|direction| Axis::hinge(Vec3::zeros(), direction)))
}

#[test]
fn hinges_compose_in_their_order() {
    let (axes, angles) = ([Vec3::x(), Vec3::y(), Vec3::z()], [0.3, 0.5, 0.7]);
    let joint = gimbal(axes);
    let pose = joint.relative_pose(&angles).unwrap();
    let product: Mat3 = (0..3).map(|i| axis_angle_matrix(&axes[i], angles[i])).product();
    assert_near(pose.rotation.to_rotation_matrix().matrix().as_slice(), product.as_slice(), 1e-15);
    assert_near(&Placement::new(&[Pose::identity(), pose]).coordinates(&joint), &angles, 1e-15);
}

#[test]
fn each_axis_is_carried_by_those_before_it() {
    let joint = compound(&[Axis::hinge(Vec3::y(), Vec3::z()), Axis::slide(Vec3::x())]);
    let origin = joint.relative_pose(&[FRAC_PI_2, 2.0]).unwrap().translation.vector;
    assert_near(origin.as_slice(), &[1.0, 3.0, 0.0], 1e-15);
    assert!(joint.relative_pose(&[0.0]).is_none());
}

#[test]
fn angles_pass_through_gimbal_lock() {
    let rng = &mut Rng::with_seed(1);
    let [x, y, z] = [Vec3::x(), Vec3::y(), Vec3::z()];
    let offset = [(z, x), (x, y), (y, z)].map(|(point, axis)| Axis::hinge(point * 0.1, axis));
    let joints =
        [(gimbal([x, y, z]), FRAC_PI_2), (gimbal([z, x, z]), 0.0), (compound(&offset), FRAC_PI_2)];
    for (joint, lock) in joints {
        assert_eq!(joint.validate(), Ok(()));
        let mut last = vec![0.4, lock - 1.0, -0.2];
        for step in -10..=10 {
            let q = [0.4, lock + 0.1 * f64::from(step), -0.2];
            let placed = Placement { last, ..Placement::closed(&joint, &q, rng) };
            last = placed.coordinates(&joint);
            assert_near(&last, &q, 1e-9);
            assert!(norm(&placed.error(&joint)) < 1e-12);
            assert!(norm(placed.jacobian(&joint).as_flattened()) < 20.0);
            assert!(norm(placed.coordinate_jacobian(&joint).as_flattened()) < 100.0);
        }
    }
}

#[test]
fn angles_give_back_the_pose_however_near_the_lock() {
    let rng = &mut Rng::with_seed(2);
    let joint = gimbal([Vec3::x(), Vec3::y(), Vec3::z()]);
    for power in 1..17 {
        let q = [1.0, FRAC_PI_2 - 0.1_f64.powi(power), 2.0];
        let placed = Placement { last: vec![], ..Placement::closed(&joint, &q, rng) };
        let read = joint.relative_pose(&placed.coordinates(&joint)).unwrap();
        let miss = read.rotation.inverse() * joint.relative_pose(&q).unwrap().rotation;
        assert!(miss.imag().norm() < 1e-7, "{miss} at 1e-{power}");
    }
}

#[test]
fn parallel_hinges_hold_their_plane_even_when_straight() {
    let rng = &mut Rng::with_seed(3);
    let joint = compound(&[0.0, 0.3, 0.7].map(|x| Axis::hinge(Vec3::x() * x, Vec3::z())));
    assert_eq!(joint.validate(), Ok(()));
    assert_eq!(joint.rows(), [Unit::Length, Unit::Angle, Unit::Angle]);
    let lifted = Placement::new(&[Pose::identity(), Pose::translation(0.0, 0.0, 0.01)]);
    assert_near(&[norm(&lifted.error(&joint))], &[0.01], 1e-12);
    assert_near(&lifted.coordinates(&joint), &[0.0; 3], 1e-9);
    let bent = Placement::closed(&joint, &[0.3, 1.0, -2.0], rng);
    assert_eq!(check_jacobian(&joint, &bent.shaken(0.01, rng).context(), 1e-7), Ok(()));
}

#[test]
fn any_independent_list_of_axes_works() {
    let rng = &mut Rng::with_seed(4);
    let mut valid = 0;
    for _ in 0..500 {
        let axes: Vec<_> = (0..rng.usize(1..=6))
            .map(|_| {
                let direction = Vec3::ith(rng.usize(..3), 1.0);
                let point = if rng.bool() { Vec3::zeros() } else { vector(rng) * 0.3 };
                if rng.u8(..3) == 0 {
                    Axis::slide(direction)
                } else {
                    Axis::hinge(point, direction)
                }
            })
            .collect();
        let joint = Compound::new(pose(rng), pose(rng), axes);
        if joint.validate().is_ok() {
            let q = coordinates(&joint, 3.0, rng);
            let placed = Placement::closed(&joint, &q, rng);
            assert!(norm(&placed.error(&joint)) < 1e-12, "{:?}", joint.axes());
            assert_near(&placed.coordinates(&joint), &q, 1e-9);
            // Next to a singular pose the rates are huge, and finite differences cannot follow them.
            if norm(placed.coordinate_jacobian(&joint).as_flattened()) < 100.0 {
                assert_eq!(check_jacobian(&joint, &placed.context(), 1e-5), Ok(()));
                valid += 1;
            }
        }
    }
    assert!(valid > 300, "only {valid} lists were checked");
}
