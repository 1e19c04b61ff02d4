use std::f64::consts::PI;

use linkwork_constraints::math::{Pose, Vec3};
use linkwork_constraints::*;

use crate::support::*;

#[test]
fn swing_and_twist_read_back_on_every_azimuth() {
    let id = Pose::identity();
    let measure = SwingTwist::new(id, id, Vec3::z());
    for azimuth in (0..12).map(|i| f64::from(i) * PI / 6.0) {
        let swing = Pose::rotation(Vec3::new(azimuth.cos(), azimuth.sin(), 0.0) * 0.8);
        let placed = Placement::new(&[id, swing * Pose::rotation(Vec3::z() * -0.5)]);
        assert_near(&placed.coordinates(&measure), &[0.8, -0.5], 1e-14);
    }
}

#[test]
fn the_rotation_angle_is_the_length_of_the_rotation_vector() {
    let id = Pose::identity();
    let placed = Placement::new(&[id, Pose::rotation(Vec3::new(1.0, -2.0, 2.0))]);
    assert_near(&placed.coordinates(&RotationAngle::new(id, id)), &[3.0], 1e-14);
}

#[test]
fn a_pulley_divides_its_branch() {
    let zero = Vec3::zeros();
    let cable = Cable::from_branches([
        (1.0, vec![(0, zero), (1, zero), (1, Vec3::z())]),
        (2.0, vec![(1, zero), (2, zero)]),
    ]);
    let poses = [zero, Vec3::new(3.0, 4.0, 0.0), Vec3::new(3.0, 0.0, 0.0)].map(Pose::from);
    assert_eq!(cable.body_count(), 3);
    assert_near(&Placement::new(&poses).coordinates(&cable), &[5.0 + 1.0 + 2.0], 1e-15);
}

#[test]
fn rows_stay_bounded_where_the_gradient_is_undefined() {
    let (id, zero) = (Pose::identity(), Vec3::zeros());
    let constraints: [&dyn Constraint; 4] = [
        &SwingTwist::new(id, id, Vec3::z()),
        &RotationAngle::new(id, id),
        &Cable::new(vec![(0, zero), (1, zero)]),
        &Distance::new(zero, zero, 1.0),
    ];
    for constraint in constraints {
        for child in [id, Pose::rotation(Vec3::x() * PI)] {
            let placed = Placement::new(&[id, child]);
            assert!(norm(&placed.coordinates(constraint)) < 5.0);
            assert!(norm(placed.jacobian(constraint).as_flattened()) < 3.0);
            assert!(norm(placed.coordinate_jacobian(constraint).as_flattened()) < 3.0);
        }
    }
}
