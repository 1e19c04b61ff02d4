//! Separating axes of boxes.

use linkwork_math::Vec3;

use super::convex::{Frame, Placed};
use super::manifold::Point;
use super::margin::Margin;

const CYCLES: [(usize, usize, usize); 3] = [(0, 1, 2), (1, 2, 0), (2, 0, 1)];

/// The axis along which two boxes are farthest apart or overlap least, and that signed distance.
///
/// There is none if the boxes cannot meet, or if they only graze: a box that slides from one flush
/// tile to the next, or that shares no more than an edge with a neighbour, is not in its way.
pub fn best_axis(
    frames: [&Frame; 2],
    [a, b]: [&Vec3; 2],
    margin: &Margin,
    tolerance: f64,
) -> Option<(Vec3, f64)> {
    // All in the first box's frame.
    let second = frames[0].frame_in(frames[1]);
    let (offset, translation) = (second.position, frames[0].vector_in(&margin.translation));
    let magnitudes = Frame { rotation: second.rotation.abs(), position: offset };
    let first_gaps = offset.abs() - a - magnitudes.vector_out(b);
    let second_gaps = second.vector_in(&offset).abs() - b - magnitudes.vector_in(a);
    let face = |i: usize| {
        if i < 3 {
            (Vec3::ith(i, 1.0), first_gaps[i])
        } else {
            (second.axis(i - 3), second_gaps[i - 3])
        }
    };

    // A later axis must win by more than round-off, so that flush faces keep one exact normal.
    let bias = 1e-6 * tolerance;
    let (mut axis, mut gap) = (1..6)
        .map(face)
        .fold(face(0), |best, next| if next.1 > best.1 + bias { next } else { best });
    if gap > margin.spread() && gap > margin.spread() + axis.dot(&translation).abs() {
        return None;
    }
    // If the boxes share an axis, as stacked ones do, every cross of edges is a face's normal.
    let is_shared = |m: &[f64; 3]| m[0] * m[1] + m[1] * m[2] + m[2] * m[0] < 1e-9;
    let shares_axis = magnitudes.rotation.data.0.iter().any(is_shared);
    for (i, i1, i2) in CYCLES.into_iter().filter(|_| !shares_axis) {
        for (j, j1, j2) in CYCLES {
            let (edge, m) = (second.axis(j), &magnitudes.rotation);
            let sine_squared = edge[i1] * edge[i1] + edge[i2] * edge[i2];
            if sine_squared < 1e-8 {
                continue;
            }
            let widths =
                a[i1] * m[(i2, j)] + a[i2] * m[(i1, j)] + b[j1] * m[(i, j2)] + b[j2] * m[(i, j1)];
            let scaled_gap = (offset[i2] * edge[i1] - offset[i1] * edge[i2]).abs() - widths;
            let to_beat = gap + bias;
            if scaled_gap * scaled_gap.abs() > to_beat * to_beat.abs() * sine_squared {
                let sine = sine_squared.sqrt();
                (axis, gap) = (Vec3::ith(i, 1.0).cross(&edge) / sine, scaled_gap / sine);
            }
        }
    }
    let grazes =
        (0..6).map(face).any(|(other, gap)| gap.abs() <= tolerance && other.dot(&axis).abs() < 0.1);
    let normal = frames[0].vector_out(&(axis * axis.dot(&offset).signum()));
    (!grazes && gap <= margin.along(&normal)).then_some((normal, gap))
}

/// What a box's own three axes say about another shape.
pub enum FaceTest {
    Apart,
    /// The shape's extreme point lies over a face, so it is the nearest.
    Over(Point),
    /// The shape is beside the box, or not deep in it, along this normal of a face.
    Facing(Vec3),
    Unknown,
}

pub fn test_faces(frame: &Frame, half: &Vec3, other: &Placed, margin: &Margin) -> FaceTest {
    let center = frame.point_in(&other.center());
    let mut best = (0, Vec3::zeros(), Vec3::zeros(), f64::NEG_INFINITY);
    for k in 0..3 {
        let normal = frame.axis(k) * center[k].signum();
        let extreme = other.support(&-normal);
        let gap = normal.dot(&(extreme - frame.position)) - half[k];
        if gap > margin.along(&normal) {
            return FaceTest::Apart;
        }
        if gap > best.3 {
            best = (k, normal, extreme, gap);
        }
    }
    let (k, normal, extreme, gap) = best;
    let local = frame.point_in(&extreme);
    // In a deep overlap another direction may be the shorter way out.
    let is_clear = |i: usize| local[i].abs() <= half[i] + 4.0 * gap.min(0.0);
    if gap <= -0.1 * other.shape.thickness() {
        FaceTest::Unknown
    } else if is_clear((k + 1) % 3) && is_clear((k + 2) % 3) {
        FaceTest::Over(Point::on_second(extreme, normal, gap, Point::NEAREST))
    } else {
        FaceTest::Facing(normal)
    }
}
