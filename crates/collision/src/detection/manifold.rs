//! The contact points of one pair.

use linkwork_math::Vec3;

/// Past four points, a manifold grows only for a point that lies outside the others by this share
/// of its width.
const WORTH_KEEPING: f64 = 0.04;
const MAX_POINTS: usize = 8;

/// A contact point. The normal leads from the first shape to the second.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub position: Vec3,
    pub normal: Vec3,
    pub gap: f64,
    pub feature: u32,
}

impl Point {
    /// The feature of a pair's nearest or deepest point, when that is no corner or crossing.
    pub const NEAREST: u32 = 3;

    /// From the point on the second shape's surface.
    #[inline]
    pub fn on_second(surface: Vec3, normal: Vec3, gap: f64, feature: u32) -> Self {
        Self { position: surface - normal * (0.5 * gap), normal, gap, feature }
    }
}

/// Hashes two ids into one. Two zeros give zero.
#[inline]
pub fn mix(a: u32, b: u32) -> u32 {
    let x = (u64::from(a) << 32 | u64::from(b)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((x ^ x >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

/// The smallest gap, or infinity if there are no points.
#[inline]
pub fn least_gap(points: &[Point]) -> f64 {
    points.iter().fold(f64::INFINITY, |least, point| least.min(point.gap))
}

/// Moves the few points that span a manifold to its front, and returns their number. All share one
/// normal. Points within `tolerance` of the outline of the others add nothing.
pub fn reduce(points: &mut [Point], tolerance: f64) -> usize {
    let Some(&Point { normal, position: first, .. }) = points.first() else { return 0 };
    let sideways = |d: Vec3| (d - normal * normal.dot(&d)).norm();
    points.swap(0, best(points, tolerance, |p| sideways(p.position - first)).0);
    let start = points[0].position;
    let (far, width) = best(points, tolerance, |p| sideways(p.position - start));
    let mut count = 1;
    if width > tolerance {
        points.swap(1, far);
        count = 2;
    }
    // Grow an anticlockwise outline, each time by the point that lies farthest outside it.
    while (2..MAX_POINTS.min(points.len())).contains(&count) {
        let mut farthest = (0, 0, if count < 4 { tolerance } else { WORTH_KEEPING * width });
        for edge in 0..count {
            let from = points[edge].position;
            let outward = (points[(edge + 1) % count].position - from).cross(&normal).normalize();
            let (index, distance) =
                best(&points[count..], tolerance, |p| outward.dot(&(p.position - from)));
            if distance > farthest.2 + tolerance {
                farthest = (edge + 1, count + index, distance);
            }
        }
        let (slot @ 1.., index, _) = farthest else { break };
        points[slot..=index].rotate_right(1);
        count += 1;
    }
    let (deepest, depth) = best(points, 0.0, |p| -p.gap);
    if -depth < least_gap(&points[..count]) - 1e-3 * tolerance {
        let is_added = count < MAX_POINTS && width > tolerance;
        let position = points[deepest].position;
        let nearest = best(&points[..count], 0.0, |p| -sideways(p.position - position)).0;
        points.swap(if is_added { count } else { nearest }, deepest);
        count += usize::from(is_added);
    }
    count
}

/// The index and value of the highest score. Ties within `tolerance` go to the earlier point, so
/// that round-off does not reshuffle a symmetric manifold.
fn best(points: &[Point], tolerance: f64, score: impl Fn(&Point) -> f64) -> (usize, f64) {
    let scores = points.iter().map(score).enumerate();
    scores.fold(
        (0, f64::NEG_INFINITY),
        |best, next| if next.1 > best.1 + tolerance { next } else { best },
    )
}
