use fastrand::Rng;
use linkwork_constraints::math::{Vec3, Wrench};
use linkwork_constraints::*;

use crate::support::*;

/// The two-pose rows of the error, then those of the coordinates.
fn secants(constraint: &dyn Constraint, context: &Context) -> [Vec<[f64; 6]>; 2] {
    let (rows, coordinates) = (constraint.rows().len(), constraint.coordinates().len());
    [
        entries(constraint, rows, |out| constraint.secant_jacobian(context, out)),
        entries(constraint, coordinates, |out| constraint.secant_coordinate_jacobian(context, out)),
    ]
}

/// Each body's entries of one row after another.
fn by_row(entries: &[[f64; 6]], bodies: usize) -> impl Iterator<Item = Vec<Wrench>> {
    let rows = entries.len() / bodies;
    (0..rows).map(move |row| (0..bodies).map(|k| entries[k * rows + row].into()).collect())
}

fn assert_exact(constraint: &dyn Constraint, start: &Placement, end: &Placement) {
    let context = end.context().with_start_poses(&start.poses);
    let (before, after) = (start.error(constraint), end.error(constraint));
    let error_change: Vec<f64> = after.iter().zip(before).map(|(a, b)| a - b).collect();
    let (before, after) = (start.coordinates(constraint), end.coordinates(constraint));
    let mut displacement = after.clone();
    constraint.displacement(&before, &after, &mut displacement);
    for (entries, change) in secants(constraint, &context).iter().zip([error_change, displacement])
    {
        let product: Vec<f64> = by_row(entries, constraint.body_count())
            .map(|row| row.iter().enumerate().map(|(k, part)| part.power(&context.motion(k))).sum())
            .collect();
        assert_near(&product, &change, 1e-13);
    }
}

fn assert_balanced(constraint: &dyn Constraint, start: &Placement, end: &Placement) {
    let context = end.context().with_start_poses(&start.poses);
    for entries in secants(constraint, &context) {
        for row in by_row(&entries, constraint.body_count()) {
            let mut net = Wrench::ZERO;
            for (k, part) in row.iter().enumerate() {
                net += part.shifted(&((start.poses[k].center() + end.poses[k].center()) * -0.5));
            }
            assert_near(&<[f64; 6]>::from(net), &[0.0; 6], 1e-12);
        }
    }
}

/// A point held on a parabola in the world, which depends on more than relative poses.
#[derive(Debug)]
struct Parabola;

impl Constraint for Parabola {
    fn rows(&self) -> &[Unit] {
        &[Unit::Length]
    }

    fn body_count(&self) -> usize {
        1
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        let point = context.body(0).point(&Vec3::x());
        error[0] = point.z - point.x * point.x;
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let (body, local) = (context.body(0), Vec3::x());
        let normal = Vec3::new(-2.0 * body.point(&local).x, 0.0, 1.0);
        jacobian.set_point(0, 0, &normal, &body.arm(&local));
    }
}

#[test]
fn two_pose_rows_give_the_change_exactly() {
    let rng = &mut Rng::with_seed(1);
    for size in [0.0, 1e-12, 1e-8, 1e-5, 1e-3, 0.03] {
        for joint in joints(rng) {
            let closed = Placement::closed(&*joint, &coordinates(&*joint, 0.3, rng), rng);
            let open = closed.shaken(0.02, rng);
            assert_exact(&*joint, &closed, &closed.shaken(size, rng));
            assert_exact(&*joint, &open, &open.shaken(size, rng));
        }
        for other in others(rng).into_iter().chain([Box::new(Parabola) as _]) {
            let start = Placement::anywhere(rng);
            assert_exact(&*other, &start, &start.shaken(10.0 * size, rng));
        }
    }
}

#[test]
fn two_pose_rows_exert_no_net_force_or_torque() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..10 {
        for joint in joints(rng) {
            let start = Placement::closed(&*joint, &coordinates(&*joint, 0.3, rng), rng);
            let relative = joint.relative_pose(&coordinates(&*joint, 0.3, rng)).unwrap();
            let parent = start.shaken(0.3, rng).poses[0].pose();
            let mut end = start.clone();
            for (body, pose) in end.poses.iter_mut().zip([parent, parent * relative]) {
                *body = BodyPose::new(
                    &pose,
                    (body.pose().inverse() * nalgebra::Point3::from(*body.center())).coords,
                );
            }
            assert_balanced(&*joint, &start, &end);
            assert_exact(&*joint, &start, &end);
        }
        for other in others(rng) {
            let start = Placement::anywhere(rng);
            assert_balanced(&*other, &start, &start.shaken(0.3, rng));
        }
    }
}

#[test]
fn two_pose_rows_are_the_mean_jacobian_to_second_order() {
    let rng = &mut Rng::with_seed(3);
    for size in [0.0, 1e-13, 1e-10, 1e-7, 1e-4] {
        for joint in joints(rng) {
            let start = Placement::closed(&*joint, &coordinates(&*joint, 0.3, rng), rng);
            let end = start.shaken(size, rng);
            let [rows, _] = secants(&*joint, &end.context().with_start_poses(&start.poses));
            let (before, after) =
                (start.jacobian(&*joint).concat(), end.jacobian(&*joint).concat());
            let mean: Vec<f64> = before.iter().zip(after).map(|(a, b)| 0.5 * (a + b)).collect();
            assert_near(rows.as_flattened(), &mean, 1e-6);
        }
    }
}
