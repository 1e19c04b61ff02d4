use std::f64::consts::{FRAC_PI_2, PI};

use fastrand::Rng;
use linkwork_math::*;

use crate::{random_rotation, random_vector};

fn distance(a: &Quat, b: &Quat) -> f64 {
    (a.coords - b.coords).norm().min((a.coords + b.coords).norm())
}

#[test]
fn rotation_vectors_are_exact_at_every_angle() {
    let mut rng = Rng::with_seed(1);
    for angle in [0.0, 1e-200, 1e-9, 1.9e-4, 2.1e-4, 0.01, 0.2499, 0.2501, 1.0, 3.0, PI - 1e-9] {
        let axis = random_vector(&mut rng).normalize();
        let q = quat_from_rotation_vector(&(axis * angle));
        assert!((q.w - (angle / 2.0).cos()).abs() < 5e-16);
        assert!((q.imag() - axis * (angle / 2.0).sin()).amax() <= 5e-16 * angle);
        for q in [q, Quat::new_unchecked(-q.into_inner())] {
            assert!((rotation_vector(&q) - axis * angle).amax() <= 1e-15 * angle, "{angle}");
        }
    }
    let long_way = quat_from_rotation_vector(&(Vec3::z() * 1.5 * PI));
    assert!((rotation_vector(&long_way) + Vec3::z() * FRAC_PI_2).norm() < 1e-15);
}

#[test]
fn axis_angle_matrix_and_quaternion_agree() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..100 {
        let (axis, angle, x) =
            (random_vector(&mut rng).normalize(), 7.0 * rng.f64(), random_vector(&mut rng));
        let expected = Quat::from_scaled_axis(axis * angle) * x;
        assert!((rotate_about(&axis, angle, &x) - expected).norm() < 1e-14);
        assert!((axis_angle_matrix(&axis, angle) * x - expected).norm() < 1e-14);
        assert!((cross_matrix(&axis) * x - axis.cross(&x)).norm() < 1e-15);
        let (v, turned) = (axis * angle, cayley(&(axis * angle)) * x);
        assert!((turned - x - v.cross(&(x + turned)) / 2.0).norm() < 1e-14);
    }
}

#[test]
fn perpendiculars_complete_a_right_handed_frame() {
    let mut rng = Rng::with_seed(3);
    let axes = (0..3).flat_map(|i| [Vec3::ith(i, 1.0), -Vec3::ith(i, 1.0)]);
    for n in axes.chain((0..200).map(|_| random_vector(&mut rng).normalize())) {
        let [s, t] = perpendiculars(&n);
        let frame = Mat3::from_columns(&[s, t, n]);
        assert!((frame.transpose() * frame - Mat3::identity()).amax() < 2e-15);
        assert!((s.cross(&t) - n).norm() < 2e-15);
    }
}

#[test]
fn euler_angles_return_in_every_order_and_survive_gimbal_lock() {
    let mut rng = Rng::with_seed(4);
    for axes in "xyz xzy yxz yzx zxy zyx xyx xzx yxy yzy zxz zyz".split(' ') {
        let lowest = if axes[..1] == axes[2..] { 0.0 } else { -FRAC_PI_2 };
        for order in [EulerOrder::intrinsic(axes).unwrap(), EulerOrder::extrinsic(axes).unwrap()] {
            for middle in [0.0, 1e-12, 1e-7, 0.3, 1.5, 2.9, PI - 1e-7, PI - 1e-12, PI] {
                let angles = [6.0 * rng.f64() - 3.0, lowest + middle, 6.0 * rng.f64() - 3.0];
                let q = order.to_quat(angles);
                let back = order.angles(&q);
                assert!(
                    distance(&order.to_quat(back), &q) < 1e-14,
                    "{order:?} {angles:?} {back:?}"
                );
                if (0.1..3.0).contains(&middle) {
                    assert!((Vec3::from(back) - Vec3::from(angles)).norm() < 1e-13, "{order:?}");
                } else if middle == 0.0 || middle == PI {
                    assert_eq!(back[2], 0.0, "{order:?}");
                }
            }
        }
    }
}

#[test]
fn euler_conventions_match_roll_pitch_and_yaw() {
    let expected = Quat::from_euler_angles(0.3, 0.5, 0.7);
    assert!(
        distance(&EulerOrder::extrinsic("xyz").unwrap().to_quat([0.3, 0.5, 0.7]), &expected)
            < 1e-15
    );
    assert!(
        distance(&EulerOrder::intrinsic("ZYX").unwrap().to_quat([0.7, 0.5, 0.3]), &expected)
            < 1e-15
    );
    for bad in ["", "xy", "xxy", "xyy", "xyzx", "xyw", "xéz"] {
        assert!(EulerOrder::intrinsic(bad).is_err(), "{bad}");
    }
}

#[test]
fn interpolation_turns_steadily_the_short_way() {
    let about_z = |angle: f64| Quat::from_scaled_axis(Vec3::z() * angle);
    assert!(distance(&slerp(&about_z(3.0), &about_z(-3.0), 0.5), &about_z(PI)) < 1e-15);
    assert!(distance(&slerp(&about_z(0.2), &about_z(1.0), 0.25), &about_z(0.4)) < 1e-15);
    assert!(distance(&slerp(&about_z(0.2), &about_z(0.2), 0.7), &about_z(0.2)) < 1e-15);
}

#[test]
fn swing_and_twist_are_recovered() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..100 {
        let axis = random_rotation(&mut rng) * Vec3::x();
        let swing = Quat::from_scaled_axis(axis.cross(&random_vector(&mut rng)) * 1.5);
        let angle = 6.0 * rng.f64() - 3.0;
        let found = swing_twist(&(swing * Quat::from_scaled_axis(axis * angle)), &axis);
        assert!(distance(&found.0, &swing) < 1e-14 && (found.1 - angle).abs() < 1e-14);
    }
    let half_turn = Quat::from_scaled_axis(Vec3::x() * PI);
    assert_eq!(swing_twist(&half_turn, &Vec3::z()), (half_turn, 0.0));
}
