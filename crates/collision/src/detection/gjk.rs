//! The distance between two convex sets, by the method of Gilbert, Johnson and Keerthi.
//!
//! It is the distance from the origin to their difference B − A. Each point of the difference that is
//! lowest along a direction bounds it from below, and each simplex of such points from above.

use linkwork_math::Vec3;

/// Polyhedra need about ten; the limit is for curved shapes.
const MAX_ITERATIONS: usize = 32;

/// What is known of a distance.
#[derive(Clone, Copy, Debug)]
pub struct Distance {
    /// The unit vector from A to B along which they are `at_least` apart.
    pub direction: Vec3,
    pub at_least: f64,
    /// Zero if the sets intersect.
    pub at_most: f64,
}

/// Narrows the bounds from the unit vector `guess` until they are `enough` or stop improving.
/// `lowest` gives the point of B − A that is least far along a unit vector.
#[inline]
pub fn distance(
    guess: &Vec3,
    lowest: impl Fn(&Vec3) -> Vec3,
    enough: impl Fn(&Distance) -> bool,
) -> Distance {
    let mut direction = *guess;
    let mut known = Distance { direction, at_least: f64::NEG_INFINITY, at_most: f64::INFINITY };
    let mut simplex = Simplex { points: [Vec3::zeros(); 3], count: 0 };
    for _ in 0..MAX_ITERATIONS {
        let point = lowest(&direction);
        if direction.dot(&point) > known.at_least {
            (known.direction, known.at_least) = (direction, direction.dot(&point));
        }
        if enough(&known) {
            break;
        }
        let nearest = simplex.add(point);
        let length = nearest.norm();
        if length.is_nan() || length >= known.at_most {
            break;
        }
        known.at_most = length;
        if length == 0.0 || enough(&known) {
            break;
        }
        direction = nearest * (1.0 / length);
    }
    known
}

/// The points that span the part of the difference nearest to the origin so far.
#[derive(Clone, Copy)]
struct Simplex {
    points: [Vec3; 3],
    count: usize,
}

impl Simplex {
    /// Adds a point, drops those that no longer count, and returns the point nearest to the origin.
    /// The new point is nearer than the old simplex, so only faces that have it are tried.
    fn add(&mut self, new: Vec3) -> Vec3 {
        let [b, c, d] = &self.points;
        let (nearest, rest) = match self.count {
            0 => (new, Self { points: [new; 3], count: 1 }),
            1 => on_segment(&new, b),
            2 => on_triangle(&new, b, c),
            _ => on_tetrahedron(&new, b, c, d),
        };
        *self = rest;
        nearest
    }
}

#[inline]
fn on_segment(a: &Vec3, b: &Vec3) -> (Vec3, Simplex) {
    let edge = b - a;
    let (ahead, squared) = (-a.dot(&edge), edge.norm_squared());
    if ahead <= 0.0 {
        (*a, Simplex { points: [*a; 3], count: 1 })
    } else if ahead >= squared {
        (*b, Simplex { points: [*b; 3], count: 1 })
    } else {
        (a + edge * (ahead / squared), Simplex { points: [*a, *b, *b], count: 2 })
    }
}

#[inline]
fn on_triangle(a: &Vec3, b: &Vec3, c: &Vec3) -> (Vec3, Simplex) {
    let normal = (b - a).cross(&(c - a));
    let is_beyond = |from: &Vec3, to: &Vec3| from.cross(&(to - from)).dot(&normal) <= 0.0;
    match (is_beyond(a, b), is_beyond(c, a)) {
        (true, true) => nearer(on_segment(a, b), on_segment(a, c)),
        (true, false) => on_segment(a, b),
        (false, true) => on_segment(a, c),
        (false, false) if is_beyond(b, c) => on_segment(b, c),
        (false, false) => (
            normal * (normal.dot(a) / normal.norm_squared()),
            Simplex { points: [*a, *b, *c], count: 3 },
        ),
    }
}

fn on_tetrahedron(a: &Vec3, b: &Vec3, c: &Vec3, d: &Vec3) -> (Vec3, Simplex) {
    let (u, v, w) = (b - a, c - a, d - a);
    let normals = [u.cross(&v), v.cross(&w), w.cross(&u)];
    let volume = normals[0].dot(&w);
    // A flat tetrahedron has no inside, and round-off decides the sign of its volume.
    let is_flat = volume * volume <= 1e-20 * u.norm_squared() * normals[1].norm_squared();
    let mut best = None;
    for (normal, [p, q]) in normals.iter().zip([[b, c], [c, d], [d, b]]) {
        if is_flat || normal.dot(a) * volume > 0.0 {
            let next = on_triangle(a, p, q);
            best = Some(best.map_or(next, |best| nearer(best, next)));
        }
    }
    best.unwrap_or((Vec3::zeros(), Simplex { points: [*a; 3], count: 1 }))
}

#[inline]
fn nearer(first: (Vec3, Simplex), second: (Vec3, Simplex)) -> (Vec3, Simplex) {
    if second.0.norm_squared() < first.0.norm_squared() { second } else { first }
}
