//! Turns a rough normal into the exact one, by trying the features that lie near it.
//!
//! With w(n) the vector between the two shapes' extreme points, the signed distance is the maximum
//! of s(n) = n · w over unit n. The maximum is at a face's normal, across an edge of each shape,
//! across one edge, or where both are smooth. A candidate counts only once it is proved: by a point
//! on each shape, one straight above the other.

use linkwork_math::{Vec3, perpendiculars};

use super::convex::{Convex, Placed};
use super::manifold::Point;

/// An edge or face is tried if the rough normal is within about this angle of fitting it.
const NEAR: f64 = 0.15;
/// Two points are one above the other to this share of the thickness.
const IN_LINE: f64 = 1e-10;
const MAX_NEWTON_STEPS: usize = 8;

type Edges = [Option<Vec3>; 3];

pub fn polish(a: &Placed, b: &Placed, rough: &Vec3, thickness: f64) -> Option<Point> {
    let pair = Pair { a, b, tolerance: IN_LINE * thickness };
    // In an overlap, points can also be in line along directions that are the long way out.
    let least = a.separation(b, rough) - pair.tolerance;
    let is_better = |point: &Point| point.gap >= least;
    if let Some(point) = pair.on_face(rough).filter(is_better) {
        return Some(point);
    }
    let (first, second) = (level_edges(a, rough), level_edges(b, &-rough));
    let (first, second) = (first.iter().flatten(), second.iter().flatten());
    let both = first.clone().flat_map(|e| second.clone().map(move |f| [Some(*e), Some(*f)]));
    let one = first.map(|e| [Some(*e), None]).chain(second.clone().map(|f| [None, Some(*f)]));
    both.chain(one).chain([[None, None]]).find_map(|edges| {
        let normal = match edges {
            [Some(e), Some(f)] => {
                e.cross(&f).try_normalize(1e-6).map(|n| n * n.dot(rough).signum())
            }
            [edge, None] | [None, edge] => pair.climb(*rough, edge),
        };
        pair.prove(&normal?, edges).filter(is_better)
    })
}

struct Pair<'a> {
    a: &'a Placed<'a>,
    b: &'a Placed<'a>,
    tolerance: f64,
}

impl Pair<'_> {
    /// One shape's extreme point, if it is over a face of the other.
    fn on_face(&self, rough: &Vec3) -> Option<Point> {
        [(self.a, self.b, 1.0), (self.b, self.a, -1.0)].into_iter().find_map(
            |(flat, other, sign)| {
                let outward = flat
                    .face_normal(&(rough * sign))
                    .filter(|n| n.dot(rough) * sign > 1.0 - NEAR * NEAR)?;
                let extreme = other.support(&-outward);
                let gap = outward.dot(&(extreme - flat.support(&outward)));
                let position = extreme - outward * (0.5 * gap);
                let point =
                    Point { position, normal: outward * sign, gap, feature: Point::NEAREST };
                holds(flat, &outward, &(extreme - outward * gap), self.tolerance).then_some(point)
            },
        )
    }

    /// Newton's method on s(n), with n kept perpendicular to `edge`. The gradient is w, and the
    /// Hessian is −(s E + the shapes' radii of curvature).
    fn climb(&self, mut normal: Vec3, edge: Option<Vec3>) -> Option<Vec3> {
        if let Some(edge) = edge {
            normal = (normal - edge * edge.dot(&normal)).normalize();
        }
        for _ in 0..MAX_NEWTON_STEPS {
            let w = self.b.support(&-normal) - self.a.support(&normal);
            let bend = |t: &Vec3| {
                roll(self.a, &normal, t) + roll(self.b, &-normal, t) + t * normal.dot(&w)
            };
            let step = if let Some(edge) = edge {
                let t = edge.cross(&normal);
                t * (t.dot(&w) / t.dot(&bend(&t)))
            } else {
                let [s, t] = perpendiculars(&normal);
                let (along_s, along_t) = (bend(&s), bend(&t));
                let (ss, st, tt) = (s.dot(&along_s), s.dot(&along_t), t.dot(&along_t));
                (s * (tt * s.dot(&w) - st * t.dot(&w)) + t * (ss * t.dot(&w) - st * s.dot(&w)))
                    / (ss * tt - st * st)
            };
            let length = Some(step.norm()).filter(|&length| length < 4.0 * NEAR)?;
            normal = (normal + step).normalize();
            if length < 1e-8 {
                // The next step would be of the order of this one's square.
                return Some(normal);
            }
        }
        None
    }

    /// The contact along `normal`, if the leading points or edges are one above the other.
    fn prove(&self, normal: &Vec3, [e, f]: [Option<Vec3>; 2]) -> Option<Point> {
        let (on_a, u) = leading_stretch(self.a, normal, e);
        let (on_b, v) = leading_stretch(self.b, &-normal, f);
        let w = on_b - on_a;
        let share = |along: &Vec3, other: &Vec3| {
            let across = if *other == Vec3::zeros() { *along } else { other.cross(normal) };
            if *along == Vec3::zeros() {
                0.0
            } else {
                (w.dot(&across) / along.dot(&across)).clamp(0.0, 1.0)
            }
        };
        let (on_a, on_b) = (on_a + u * share(&u, &v), on_b + v * share(&-v, &u));
        let gap = normal.dot(&(on_b - on_a));
        let round_off = 16.0 * f64::EPSILON * on_b.amax();
        ((on_b - on_a - normal * gap).norm() <= self.tolerance + round_off)
            .then(|| Point::on_second(on_b, *normal, gap, Point::NEAREST))
    }
}

/// The start of what leads along `normal` and the vector to its end: along `edge`, or a point.
fn leading_stretch(placed: &Placed, normal: &Vec3, edge: Option<Vec3>) -> (Vec3, Vec3) {
    let Some(edge) = edge else { return (placed.support(normal), Vec3::zeros()) };
    let [start, end] = [-1e-11, 1e-11].map(|tilt| placed.support(&(normal + edge * tilt)));
    (
        start,
        if (end - start).dot(&edge) > 1e-9 * (end - start).norm() {
            end - start
        } else {
            Vec3::zeros()
        },
    )
}

/// The unit directions of the straight edges or sides that are nearly level at the top.
fn level_edges(placed: &Placed, up: &Vec3) -> Edges {
    let frame = placed.frame;
    let edges = match placed.shape {
        Convex::Box(_) => [0, 1, 2].map(|i| Some(frame.axis(i))),
        Convex::Cylinder { .. } | Convex::Round { .. } => [Some(frame.axis(2)), None, None],
        Convex::Ellipsoid(_) => [None; 3],
        Convex::Hull(hull) => {
            hull.level_edges(&frame.vector_in(up)).map(|edge| edge.map(|e| frame.vector_out(&e)))
        }
        Convex::Triangle(triangle) => [0, 1, 2].map(|i| {
            Some(
                frame
                    .vector_out(&(triangle.corners[(i + 1) % 3] - triangle.corners[i]).normalize()),
            )
        }),
    };
    edges.map(|edge| edge.filter(|edge| edge.dot(up).abs() < NEAR))
}

/// How far the extreme point along `normal` moves for each radian that the normal turns towards `t`.
fn roll(placed: &Placed, normal: &Vec3, t: &Vec3) -> Vec3 {
    let frame = placed.frame;
    match placed.shape {
        Convex::Cylinder { radius, .. } => {
            let around = frame.axis(2).cross(normal);
            around * (radius * around.dot(t) / around.norm().powi(3))
        }
        Convex::Ellipsoid(radii) => {
            let (n, t) = (
                radii.component_mul(&frame.vector_in(normal)),
                radii.component_mul(&frame.vector_in(t)),
            );
            frame.vector_out(&radii.component_mul(&(t - n * (n.dot(&t) / n.norm_squared()))))
                / n.norm()
        }
        shape => t * shape.rounding(),
    }
}

/// Whether a point in the plane of the shape's face with the normal `outward` is on that face.
fn holds(placed: &Placed, outward: &Vec3, point: &Vec3, tolerance: f64) -> bool {
    let p = placed.frame.point_in(point);
    match placed.shape {
        Convex::Box(half) => (p.abs() - half).max() <= tolerance,
        Convex::Cylinder { radius, .. } => p.xy().norm() <= radius + tolerance,
        Convex::Hull(hull) => {
            let face = hull.leading_edge(&placed.frame.vector_in(outward)).face;
            hull.faces[face].covers(&p, tolerance)
        }
        Convex::Triangle(triangle) => triangle.is_in_line(&p, &triangle.normal),
        Convex::Round { .. } | Convex::Ellipsoid(_) => false,
    }
}
