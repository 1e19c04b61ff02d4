//! Wrapped cables and actuators' transmissions.

use fastrand::Rng;
use linkwork_constraints::math::{Pose, Vec3};
use linkwork_constraints::{Constraint, Obstacle, Transmission, Wrap, check_jacobian, restore};

use crate::support::{Placement, pose, vector};

/// Those whose rates are the derivatives of their values.
fn measures(rng: &mut Rng) -> Vec<Box<dyn Constraint>> {
    let frames = [pose(rng), pose(rng)];
    let mut all: Vec<Box<dyn Constraint>> = vec![
        Box::new(Transmission::offset(frames, vector(rng), Vec3::zeros())),
        Box::new(Transmission::slider_crank(frames, 8.0)),
    ];
    for obstacle in [Obstacle::Sphere, Obstacle::Cylinder] {
        let wrap = Wrap::new([(0, vector(rng)), (1, vector(rng))], (2, frames[0]), obstacle, 0.8);
        all.push(Box::new(wrap.clone().on_side(0, vector(rng))));
        all.push(Box::new(wrap.clone().on_side(2, frames[0].translation.vector)));
        all.push(Box::new(wrap));
    }
    all
}

#[test]
fn jacobians_match_differences_and_survive_saving() {
    let rng = &mut Rng::with_seed(5);
    for _ in 0..200 {
        let placement = Placement::anywhere(rng);
        let mut all = measures(rng);
        for measure in &all {
            check_jacobian(&**measure, &placement.context(), 1e-5)
                .unwrap_or_else(|e| panic!("{measure:?}: {e}"));
        }
        all.push(Box::new(Transmission::thrust(
            [pose(rng), pose(rng)],
            vector(rng),
            vector(rng),
            [true, false],
        )));
        for measure in all {
            let copy = restore(&measure.save().unwrap()).unwrap();
            assert_eq!(
                placement.coordinate_jacobian(&*copy),
                placement.coordinate_jacobian(&*measure)
            );
        }
    }
}

#[test]
fn a_cable_goes_round_over_or_through() {
    let length = |height: f64, side: Option<f64>| {
        let ends = [-2.0, 2.0].map(|x| (0, Vec3::new(x, height, 0.0)));
        let wrap = Wrap::new(ends, (0, Pose::identity()), Obstacle::Sphere, 1.0);
        let wrap = side.map_or(wrap.clone(), |y| wrap.on_side(0, Vec3::y() * y));
        Placement::new(&[Pose::identity()]).coordinates(&wrap)[0]
    };
    let round = 2.0 * 3f64.sqrt() + std::f64::consts::FRAC_PI_3;
    for (found, expected) in [
        (length(0.0, None), round),
        (length(3.0, None), 4.0),
        (length(3.0, Some(2.0)), 4.0),
        (length(3.0, Some(0.0)), 32f64.sqrt()),
        (length(0.5, Some(0.0)), 4.0),
    ] {
        assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
    }
}
