//! Takes a pair's contacts where its shapes really meet, and not where they start.
//!
//! A contact stands for the plane across its normal. If the nearest features change during the
//! sweep, that plane is in the way of a body that would never touch it: a ball that rolls towards the
//! edge of a flush tile, or the tip of a gear's tooth that comes into mesh. So a pair that is expected
//! to close is followed along its sweep, by Newton's method on the gap, until it overlaps or is past.
//! No advance is so long that the bend of the path could take one shape through the other. The contacts
//! there are carried back to the start.

use super::convex::Placed;
use super::manifold::{Point, least_gap};
use super::margin::Margin;
use super::narrow::NarrowPhase;

/// Shapes that overlap by less than this in passing do not hit each other, m. A step's own error
/// leaves a body that deep in the floor from which it slides on to the next.
pub const GRAZE: f64 = 5e-5;
/// A contact may push if it is expected to close this share of its gap, and `NOTICEABLE` metres more.
/// The rest allows for a motion that is not quite as expected.
const CLOSE: f64 = 0.6;
const NOTICEABLE: f64 = 1e-7;
/// Each advance at least halves the way to a graze.
const MOST_ADVANCES: usize = 10;
/// An advance may overshoot by this share of the depth at which the way out changes sides.
const OVERSHOOT: f64 = 0.25;
/// Normals whose cosine exceeds this are the same.
pub const SAME_NORMAL: f64 = 1.0 - 1e-12;

impl NarrowPhase {
    /// Replaces the points, which are those of the start, if the shapes meet otherwise.
    #[inline]
    pub fn follow(&mut self, a: &Placed, b: &Placed, margin: &Margin) {
        let is_moving = margin.has_rotation() || margin.translation.abs().sum() > NOTICEABLE;
        if is_moving && next_share(&self.points, margin, 0.0, |_, _| f64::INFINITY).is_some() {
            self.follow_closing([a, b], margin);
        }
    }

    #[inline(never)]
    fn follow_closing(&mut self, [a, b]: [&Placed; 2], margin: &Margin) {
        let (bend, depth) =
            (margin.bend(), OVERSHOOT * (a.shape.thickness() + b.shape.thickness()));
        // The root s of gap − closing s − bend s² = −depth.
        let safe = |gap: f64, closing: f64| {
            let room = gap + depth.max(GRAZE);
            2.0 * room / (closing + (closing * closing + 4.0 * bend * room).sqrt())
        };
        let Some(mut share) = next_share(&self.points, margin, 0.0, safe) else { return };
        std::mem::swap(&mut self.points, &mut self.first_points);
        for advance in 1..=MOST_ADVANCES {
            let ([first, second], there) = margin.after(share, [a.frame, b.frame]);
            self.points.clear();
            self.collide_convex(
                &Placed { frame: &first, ..*a },
                &Placed { frame: &second, ..*b },
                &there,
            );
            match next_share(&self.points, margin, share, safe) {
                Some(next) if advance < MOST_ADVANCES => share = next,
                _ => break,
            }
        }

        let start = least_gap(&self.first_points);
        let is_hit = least_gap(&self.points) <= -0.5 * GRAZE;
        let is_known = |point: &Point| point.normal.dot(&self.first_points[0].normal) > SAME_NORMAL;
        let is_same = !self.points.is_empty() && self.points.iter().all(is_known);
        if is_same || is_hit && start <= NOTICEABLE {
            return std::mem::swap(&mut self.points, &mut self.first_points);
        }
        let side = if margin.follows == 1 { -0.5 } else { 0.5 };
        for point in &mut self.points {
            point.position -= margin.travel(share);
            // Shapes that are apart at the start have no overlap to report.
            let gap = (point.gap + share * margin.approach(point, 0.0)).max(start.min(0.0));
            point.position += point.normal * (side * (gap - point.gap));
            point.gap = gap;
        }
    }
}

/// The share of the sweep at which the points, taken at `share`, expect to be deeper than a graze.
/// There is none if they are so already, or if none of them may push. `safe` gives the longest
/// advance for a gap and its rate of closing.
#[inline]
fn next_share(
    points: &[Point],
    margin: &Margin,
    share: f64,
    safe: impl Fn(f64, f64) -> f64,
) -> Option<f64> {
    let mut next = f64::INFINITY;
    for point in points {
        let closing = margin.approach(point, share);
        if point.gap <= -0.5 * GRAZE {
            return None;
        } else if (1.0 - share) * closing > CLOSE * point.gap.max(0.0) + NOTICEABLE {
            next = next.min(share + ((point.gap + GRAZE) / closing).min(safe(point.gap, closing)));
        }
    }
    next.is_finite().then(|| next.min(1.0))
}
