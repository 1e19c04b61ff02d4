//! Any list of axes, by completing it to six freedoms.
//!
//! The n axes are followed by 6 − n virtual motions N φ, perpendicular to what the axes allowed when
//! the step began. Newton's method finds the q and φ that reach the child's pose. With S the twists
//! of the axes, the relative twist is [S, N] (q̇, φ̇), so the inverse of that matrix holds the rows
//! of the coordinates and of the error alike.
//!
//! Twists are in frame 0's axes, at a pivot that is fixed in the child.

use linkwork_math::{Pose, Vec3, cayley, rotation_vector};
use nalgebra::{Matrix6, Vector6};

use super::Axis;
use crate::parts::{Frames, add_torque_stiffness, last_coordinate, magnitude};
use crate::{Context, Jacobian, Stiffness};

type Vec6 = Vector6<f64>;
type Mat6 = Matrix6<f64>;

/// Coordinates with no special relation among them, at which the axes have their greatest rank.
const GENERIC: [f64; 6] = [0.713, -1.127, 0.891, 1.319, -0.577, 1.043];
/// A unit twist with less than this outside a span lies in it.
const DEPENDENT: f64 = 1e-7;
const MAX_ITERATIONS: usize = 40;
/// The most that one iteration turns a hinge, rad, so that it stays on its branch.
const MAX_TURN: f64 = 0.5;

#[derive(Clone, Debug)]
pub(super) struct General {
    frames: Frames,
    axes: Vec<Axis>,
    /// In frame 1.
    pivot: Vec3,
    /// The number of angular rows: the directions about which no hinge can turn.
    angles: usize,
}

impl General {
    /// For at most six axes.
    pub fn new(frames: &Frames, axes: &[Axis]) -> Self {
        let pivot = axes.iter().rfind(|axis| axis.is_hinge()).map_or(Vec3::zeros(), Axis::point);
        let mut joint = Self { frames: *frames, axes: axes.to_vec(), pivot, angles: 0 };
        joint.angles = 3 - joint.turning_span(&joint.twists(&GENERIC.into()).0).len;
        joint
    }

    /// The first axis whose motion the earlier ones already allow, at every pose.
    pub fn dependent_axis(&self) -> Option<usize> {
        let (twists, mut span) = (self.twists(&GENERIC.into()).0, Span::default());
        (0..self.axes.len()).find(|&i| !span.extend(twists.column(i).into()))
    }

    /// The number of linear rows.
    pub fn lengths(&self) -> usize {
        (6 - self.axes.len()).saturating_sub(self.angles)
    }

    pub fn error(&self, context: &Context, error: &mut [f64]) {
        error.copy_from_slice(&self.solve(context).0.as_slice()[self.axes.len()..]);
    }

    pub fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.write_rows(context, self.axes.len()..6, jacobian);
    }

    pub fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        values.copy_from_slice(&self.solve(context).0.as_slice()[..self.axes.len()]);
    }

    pub fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.write_rows(context, 0..self.axes.len(), jacobian);
    }

    pub fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        let (forces, torques) = forces.split_at(self.lengths());
        for (body, arm) in self.arms(context).iter().enumerate() {
            stiffness.add_force(body, magnitude(forces), arm);
        }
        add_torque_stiffness(torques, stiffness);
    }

    /// From each centre of mass to the pivot.
    fn arms(&self, context: &Context) -> [Vec3; 2] {
        let r1 = context.body(1).arm(&self.frames.points(&self.pivot)[1]);
        [context.body(1).center() - context.body(0).center() + r1, r1]
    }

    fn write_rows(&self, context: &Context, rows: std::ops::Range<usize>, jacobian: &mut Jacobian) {
        let (inverse, [r0, r1]) = (self.solve(context).1, self.arms(context));
        let to_world = context.body(0).orientation() * self.frames.0[0].rotation;
        for (row, i) in rows.enumerate() {
            let (force, torque) = split(&inverse.row(i).transpose());
            let (force, torque) = (to_world * force, to_world * torque);
            jacobian.set(row, 0, &-force, &-(r0.cross(&force) + torque));
            jacobian.set(row, 1, &force, &(r1.cross(&force) + torque));
        }
    }

    /// (q, φ), and the inverse of [S, N] there.
    fn solve(&self, context: &Context) -> (Vec6, Mat6) {
        let n = self.axes.len();
        let frame = |body: usize| context.body(body).pose() * self.frames.0[body];
        let target = frame(0).inv_mul(&frame(1));
        let mut x = Vec6::from_fn(|i, _| if i < n { last_coordinate(context, i) } else { 0.0 });
        let normals = self.normals(&x);
        let mut inverse = Mat6::zeros();
        for _ in 0..MAX_ITERATIONS {
            let (matrix, miss) = self.linearise(&x, &normals, &target);
            inverse = damped_inverse(&matrix);
            let change = inverse * miss;
            let turns = (0..n).filter(|&i| self.axes[i].is_hinge()).map(|i| change[i].abs());
            x += change * (MAX_TURN / turns.fold(MAX_TURN, f64::max));
            if change.amax() < 1e-10 {
                break;
            }
        }
        (x, inverse)
    }

    /// [S, N] at x = (q, φ), and the twist from the pose there to `target`.
    fn linearise(&self, x: &Vec6, normals: &Mat6, target: &Pose) -> (Mat6, Vec6) {
        let (mut matrix, reached) = self.twists(x);
        let (shift, w) = split(&(normals * x));
        let turn = cayley(&w);
        for i in 0..6 {
            let column = if i < self.axes.len() {
                let (linear, angular) = split(&matrix.column(i).into());
                join(&linear, &(turn * angular))
            } else {
                let (linear, rate) = split(&normals.column(i).into());
                join(&linear, &((rate + w.cross(&rate) * 0.5) / (1.0 + 0.25 * w.norm_squared())))
            };
            matrix.set_column(i, &column);
        }
        let pivot = self.pivot.into();
        let linear = target.transform_point(&pivot) - reached.transform_point(&pivot) - shift;
        let angular = rotation_vector(&(target.rotation * (turn * reached.rotation).inverse()));
        (matrix, join(&linear, &angular))
    }

    /// S in the first n columns, and the pose of frame 1 in frame 0.
    fn twists(&self, coordinates: &Vec6) -> (Mat6, Pose) {
        let (mut twists, mut pose) = (Mat6::zeros(), Pose::identity());
        let mut lines = [(Vec3::zeros(), Vec3::zeros()); 6];
        for (i, axis) in self.axes.iter().enumerate() {
            let point = pose.transform_point(&axis.point().into()).coords;
            lines[i] = (point, pose.rotation * axis.direction());
            pose *= axis.motion(coordinates[i]);
        }
        let pivot = pose.transform_point(&self.pivot.into()).coords;
        for (i, (axis, (point, direction))) in self.axes.iter().zip(lines).enumerate() {
            let twist = if axis.is_hinge() {
                join(&direction.cross(&(pivot - point)), &direction)
            } else {
                join(&direction, &Vec3::zeros())
            };
            twists.set_column(i, &twist);
        }
        (twists, pose)
    }

    /// The span of the hinges' directions, as pure rotations.
    fn turning_span(&self, twists: &Mat6) -> Span {
        let mut span = Span::default();
        for twist in twists.column_iter().take(self.axes.len()) {
            span.extend(join(&Vec3::zeros(), &split(&twist.into()).1));
        }
        span
    }

    /// N in the last 6 − n columns: an orthonormal basis of what the axes forbid, rotations last.
    fn normals(&self, coordinates: &Vec6) -> Mat6 {
        let n = self.axes.len();
        let (mut twists, mut span) = (Mat6::zeros(), Span::default());
        // At a singular pose the axes allow less than they do all around it, so look beside it.
        for nudge in [0.0, 1e-3, 1.0] {
            twists = self.twists(&(coordinates + Vec6::from(GENERIC) * nudge)).0;
            span = Span::default();
            if (0..n).all(|i| span.extend(twists.column(i).into())) {
                break;
            }
        }
        let (mut turning, mut normals) = (self.turning_span(&twists), Mat6::zeros());
        for i in n + self.lengths()..6 {
            let normal = turning.complete(3..6);
            span.extend(normal);
            normals.set_column(i, &normal);
        }
        for i in n..n + self.lengths() {
            normals.set_column(i, &span.complete(0..6));
        }
        normals
    }
}

/// An orthonormal basis that grows by Gram-Schmidt.
#[derive(Default)]
struct Span {
    basis: [Vec6; 6],
    len: usize,
}

impl Span {
    fn outside(&self, vector: Vec6) -> Vec6 {
        self.basis[..self.len].iter().fold(vector, |rest, unit| rest - unit * unit.dot(&rest))
    }

    /// Adds `vector`, and says whether it was new.
    fn extend(&mut self, vector: Vec6) -> bool {
        let rest = self.outside(vector);
        let is_new =
            self.len < 6 && rest.norm_squared() > DEPENDENT.powi(2) * vector.norm_squared();
        if is_new {
            self.basis[self.len] = rest * (1.0 / rest.norm());
            self.len += 1;
        }
        is_new
    }

    /// Adds and returns the new direction that one of the coordinate axes `among` gives. Earlier
    /// axes are favoured, so that round-off does not reorder the rows from step to step.
    fn complete(&mut self, among: std::ops::Range<usize>) -> Vec6 {
        let room = |i: usize| 1.0 - self.basis.iter().map(|unit| unit[i] * unit[i]).sum::<f64>();
        let best = among.reduce(|best, i| if room(i) > 4.0 * room(best) { i } else { best });
        let rest = self.outside(Vec6::ith(best.unwrap_or(0), 1.0));
        let unit = rest.try_normalize(0.0).unwrap_or_default();
        self.extend(unit);
        unit
    }
}

/// The inverse, or at a singular pose a least-squares inverse that stays finite.
fn damped_inverse(matrix: &Mat6) -> Mat6 {
    let exact = Some(inverse(matrix)).filter(|inverse| inverse.norm() < 1e6);
    exact.unwrap_or_else(|| {
        let normal = matrix.tr_mul(matrix) + Mat6::from_diagonal_element(1e-10);
        inverse(&normal) * matrix.transpose()
    })
}

/// Gauss-Jordan elimination by columns, several times faster at this size than nalgebra's LU.
/// A singular matrix gives entries that are not finite.
fn inverse(matrix: &Mat6) -> Mat6 {
    let (mut left, mut right) = (matrix.data.0, Mat6::identity().data.0);
    for k in 0..6 {
        let larger = |a: usize, b: usize| if left[b][k].abs() > left[a][k].abs() { b } else { a };
        let pivot = (k + 1..6).fold(k, larger);
        left.swap(k, pivot);
        right.swap(k, pivot);
        let scale = 1.0 / left[k][k];
        let (unit, image) = (left[k].map(|x| x * scale), right[k].map(|x| x * scale));
        for j in 0..6 {
            let share = left[j][k];
            for i in 0..6 {
                left[j][i] -= share * unit[i];
                right[j][i] -= share * image[i];
            }
        }
        (left[k], right[k]) = (unit, image);
    }
    right.into()
}

fn join(linear: &Vec3, angular: &Vec3) -> Vec6 {
    Vec6::new(linear.x, linear.y, linear.z, angular.x, angular.y, angular.z)
}

fn split(twist: &Vec6) -> (Vec3, Vec3) {
    (twist.xyz(), Vec3::new(twist[3], twist[4], twist[5]))
}
