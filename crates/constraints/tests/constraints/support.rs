//! Seeded joints and poses.

use fastrand::Rng;
use linkwork_constraints::math::{Pose, Vec3};
use linkwork_constraints::*;

pub fn number(rng: &mut Rng) -> f64 {
    2.0 * rng.f64() - 1.0
}

pub fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::new(number(rng), number(rng), number(rng))
}

pub fn pose(rng: &mut Rng) -> Pose {
    Pose::new(vector(rng), vector(rng) * 2.0)
}

/// A direction within about 30° of `axis`, of no particular length.
fn near(axis: Vec3, rng: &mut Rng) -> Vec3 {
    (axis + vector(rng) * 0.25) * (0.5 + rng.f64())
}

/// One of each joint, and of each form of compound joint.
pub fn joints(rng: &mut Rng) -> Vec<Box<dyn Constraint>> {
    let (f0, f1, p) = (pose(rng), pose(rng), vector(rng));
    let [x, y, z] = [Vec3::x(), Vec3::y(), Vec3::z()].map(|axis| near(axis, rng));
    let [hx, hy, hz] = [x, y, z].map(|axis| Axis::hinge(p + axis * number(rng), axis));
    let [ox, oy, oz] = [x, y, z].map(|axis| Axis::hinge(vector(rng) * 0.2, axis));
    let [sx, sy, sz] = [x, y, z].map(Axis::slide);
    let beside = Axis::hinge(p + y, x);
    let lists = [
        vec![hx],
        vec![sx],
        vec![hx, hy],
        vec![ox, oy],
        vec![hx, hy, hz],
        vec![sx, sy],
        vec![sx, sy, sz],
        vec![sx, hy],
        vec![sx, sz, hy],
        vec![sy, hx, hz],
        vec![sx, sy, sz, hz, hy, hx],
        vec![hx, sx],
        vec![hx, sy],
        vec![hx, beside],
        vec![ox, oy, oz],
        vec![sz, ox, oy],
        vec![ox, sy, oy, sx],
        vec![ox, oy, oz, sx, sy],
        vec![ox, oy, oz, sx, sy, sz],
    ];
    let mut joints: Vec<Box<dyn Constraint>> = vec![
        Box::new(Ball::new(f0, f1)),
        Box::new(Hinge::new(f0, f1, x)),
        Box::new(Slider::new(f0, f1, y)),
        Box::new(Universal::new(f0, f1, x, y)),
        Box::new(Fixed::new(f0, f1)),
        Box::new(Compound::new(f0, f1, vec![sx, sy]).with_ball(p)),
        Box::new(Compound::new(f0, f1, vec![]).with_ball(p)),
    ];
    joints.extend(lists.map(|axes| Box::new(Compound::new(f0, f1, axes)) as _));
    joints
}

/// One of each constraint whose coordinates do not fix the pose.
pub fn others(rng: &mut Rng) -> Vec<Box<dyn Constraint>> {
    let mut path = |bodies: &[usize]| bodies.iter().map(|&k| (k, vector(rng))).collect::<Vec<_>>();
    vec![
        Box::new(Cable::from_branches([(1.0, path(&[0, 1, 1, 2, 0])), (2.0, path(&[2, 1]))])),
        Box::new(Distance::new(vector(rng), vector(rng), 0.7)),
        Box::new(SwingTwist::new(pose(rng), pose(rng), vector(rng))),
        Box::new(RotationAngle::new(pose(rng), pose(rng))),
    ]
}

/// Poses of a constraint's bodies, and its last coordinates.
#[derive(Clone)]
pub struct Placement {
    pub poses: Vec<BodyPose>,
    pub last: Vec<f64>,
}

impl Placement {
    /// Bodies whose centres of mass are at their origins.
    pub fn new(poses: &[Pose]) -> Self {
        let poses = poses.iter().map(|pose| BodyPose::new(pose, Vec3::zeros())).collect();
        Self { poses, last: Vec::new() }
    }

    pub fn anywhere(rng: &mut Rng) -> Self {
        let poses = (0..3).map(|_| BodyPose::new(&pose(rng), vector(rng))).collect();
        Self { poses, last: Vec::new() }
    }

    /// The joint closed at `coordinates`, with its parent anywhere.
    pub fn closed(joint: &dyn Constraint, coordinates: &[f64], rng: &mut Rng) -> Self {
        let parent = pose(rng);
        let child = parent * joint.relative_pose(coordinates).unwrap();
        let poses = [parent, child].map(|pose| BodyPose::new(&pose, vector(rng))).to_vec();
        Self { poses, last: coordinates.to_vec() }
    }

    /// The same with every body moved by up to `size` in each direction.
    pub fn shaken(&self, size: f64, rng: &mut Rng) -> Self {
        let shake = |body: &BodyPose| {
            body.moved(&(vector(rng) * size), &math::cayley(&(vector(rng) * size)))
        };
        Self { poses: self.poses.iter().map(shake).collect(), last: self.last.clone() }
    }

    pub fn context(&self) -> Context<'_> {
        Context::new(&self.poses, &[0, 1, 2]).with_last_coordinates(&self.last)
    }

    pub fn error(&self, constraint: &dyn Constraint) -> Vec<f64> {
        let mut error = vec![f64::NAN; constraint.rows().len()];
        constraint.error(&self.context(), &mut error);
        error
    }

    pub fn coordinates(&self, constraint: &dyn Constraint) -> Vec<f64> {
        let mut values = vec![f64::NAN; constraint.coordinates().len()];
        constraint.coordinate_values(&self.context(), &mut values);
        values
    }

    pub fn jacobian(&self, constraint: &dyn Constraint) -> Vec<[f64; 6]> {
        let write = |rows: &mut Jacobian| constraint.jacobian(&self.context(), rows);
        entries(constraint, constraint.rows().len(), write)
    }

    pub fn coordinate_jacobian(&self, constraint: &dyn Constraint) -> Vec<[f64; 6]> {
        let write = |rows: &mut Jacobian| constraint.coordinate_jacobian(&self.context(), rows);
        entries(constraint, constraint.coordinates().len(), write)
    }
}

pub fn entries(
    constraint: &dyn Constraint,
    rows: usize,
    write: impl FnOnce(&mut Jacobian),
) -> Vec<[f64; 6]> {
    let mut entries = vec![[0.0; 6]; rows * constraint.body_count()];
    write(&mut Jacobian::new(&mut entries, rows));
    entries
}

/// Coordinates of up to `size`, which stay clear of singular poses if that is below 0.5.
pub fn coordinates(joint: &dyn Constraint, size: f64, rng: &mut Rng) -> Vec<f64> {
    joint.coordinates().iter().map(|_| number(rng) * size).collect()
}

pub fn norm(values: &[f64]) -> f64 {
    values.iter().map(|x| x * x).sum::<f64>().sqrt()
}

#[track_caller]
pub fn assert_near(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}
