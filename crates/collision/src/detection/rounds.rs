//! Spheres and capsules, whose contacts follow from the nearest points of their cores.

use linkwork_math::{Vec3, perpendiculars};

use super::convex::{Convex, Frame, Placed};
use super::manifold::{Point, least_gap};
use super::margin::Margin;

/// Capsules within this squared sine of parallel also touch at the ends of their shared stretch.
const NEARLY_PARALLEL: f64 = 0.1;

/// All points within `radius` of `center + t axis`, for |t| ≤ `half_length`.
#[derive(Clone, Copy)]
pub struct Rod {
    center: Vec3,
    axis: Vec3,
    half_length: f64,
    radius: f64,
}

impl Rod {
    #[inline]
    pub fn new(frame: &Frame, radius: f64, half_length: f64) -> Self {
        Self { center: frame.position, axis: frame.axis(2), half_length, radius }
    }

    /// The rod that a sphere or capsule is.
    #[inline]
    pub fn of(shape: &Convex, frame: &Frame) -> Option<Self> {
        let &Convex::Round { radius, half_length } = shape else { return None };
        Some(Self::new(frame, radius, half_length))
    }

    /// The distance between the surfaces.
    #[inline]
    pub fn distance(&self, other: &Self) -> f64 {
        let [s, t] = self.nearest_pair(other);
        (other.at(t) - self.at(s)).norm() - self.radius - other.radius
    }

    #[inline]
    fn at(&self, t: f64) -> Vec3 {
        self.center + self.axis * t
    }

    #[inline]
    fn limited(&self, t: f64) -> f64 {
        // Unlike `max` and `min`, comparisons compile to one instruction each.
        let t = if t > -self.half_length { t } else { -self.half_length };
        if t < self.half_length { t } else { self.half_length }
    }

    #[inline]
    fn nearest_to(&self, point: &Vec3) -> f64 {
        self.limited(self.axis.dot(&(point - self.center)))
    }

    /// The parameters of the nearest points of two cores.
    #[inline(always)]
    fn nearest_pair(&self, other: &Self) -> [f64; 2] {
        let (offset, across) = (other.center - self.center, self.axis.cross(&other.axis));
        let sine_squared = across.norm_squared();
        let s = if sine_squared > 1e-24 {
            offset.cross(&other.axis).dot(&across) / sine_squared
        } else {
            0.0
        };
        let t = other.nearest_to(&self.at(self.limited(s)));
        [self.nearest_to(&other.at(t)), t]
    }

    /// The contact between the balls at two parameters.
    #[inline]
    fn contact(&self, other: &Self, [s, t]: [f64; 2], feature: u32) -> Point {
        let (from, to) = (self.at(s), other.at(t));
        let distance = (to - from).norm();
        let normal = if distance > 1e-9 * self.radius {
            (to - from) / distance
        } else {
            self.axis
                .cross(&other.axis)
                .try_normalize(1e-9)
                .unwrap_or_else(|| perpendiculars(&self.axis)[0])
        };
        Point::on_second(
            to - normal * other.radius,
            normal,
            distance - self.radius - other.radius,
            feature,
        )
    }
}

/// Appends the contacts of two spheres or capsules.
#[inline]
pub fn collide(a: &Rod, b: &Rod, margin: &Margin, out: &mut Vec<Point>) {
    let [s, t] = a.nearest_pair(b);
    // Most pairs are well apart, which shows without a root. The factor covers round-off.
    let within =
        1.01 * (a.radius + b.radius + margin.spread().abs() + margin.translation.abs().sum());
    if (b.at(t) - a.at(s)).norm_squared() > within * within {
        return;
    }
    let nearest = a.contact(b, [s, t], Point::NEAREST);
    if nearest.gap > margin.along(&nearest.normal) {
        return;
    }
    let (start, cosine) = (out.len(), a.axis.dot(&b.axis));
    if 1.0 - cosine * cosine < NEARLY_PARALLEL {
        let [low, high] =
            [-1.0, 1.0].map(|end| a.nearest_to(&b.at(end * cosine.signum() * b.half_length)));
        if high - low > 1e-4 * a.radius {
            let ends =
                [(low, 0), (high, 1)].map(|(s, id)| a.contact(b, [s, b.nearest_to(&a.at(s))], id));
            // Where the cores cross, the ends push opposite ways and only the nearest point helps.
            let helps = |end: &Point| {
                end.gap <= margin.along(&end.normal) && end.normal.dot(&nearest.normal) > 0.5
            };
            out.extend(ends.into_iter().filter(helps));
        }
    }
    if least_gap(&out[start..]) > nearest.gap + 1e-9 * a.radius {
        out.push(nearest);
    }
}

/// The nearest point of the capsules around two cylinders, and whether it is on both their sides,
/// where it is the cylinders' own.
pub fn enclosing_contact(a: &Rod, b: &Rod) -> (Point, bool) {
    let parameters = a.nearest_pair(b);
    let point = a.contact(b, parameters, Point::NEAREST);
    let is_on_side = |rod: &Rod, t: f64| t.abs() < rod.half_length + 4.0 * point.gap.min(0.0);
    (point, is_on_side(a, parameters[0]) && is_on_side(b, parameters[1]))
}

/// The nearest point of a box, cylinder or ellipsoid to a rod whose core lies outside it.
pub fn nearest_to_solid(solid: &Placed, rod: &Rod) -> Option<Point> {
    let local = Rod {
        center: solid.frame.point_in(&rod.center),
        axis: solid.frame.vector_in(&rod.axis),
        ..*rod
    };
    let (t, offset) = match solid.shape {
        Convex::Box(half) => descend(&local, |p| p.zip_map(half, |x, h| x - x.max(-h).min(h))),
        &Convex::Cylinder { radius, half_length } => descend(&local, |p| {
            let outside = (1.0 - radius / p.xy().norm()).max(0.0);
            Vec3::new(p.x * outside, p.y * outside, p.z - p.z.max(-half_length).min(half_length))
        }),
        Convex::Ellipsoid(radii) => descend(&local, |p| offset_from_ellipsoid(radii, p)),
        _ => return None,
    };
    let distance = offset.norm();
    (distance > 1e-6 * rod.radius).then(|| {
        let normal = solid.frame.vector_out(&(offset / distance));
        Point::on_second(
            rod.at(t) - normal * rod.radius,
            normal,
            distance - rod.radius,
            Point::NEAREST,
        )
    })
}

/// Minimises the length of `offset`, the vector to a point from a convex solid, along a core.
///
/// The slope axis · offset never decreases, so its root is bracketed. Secant steps find it exactly
/// where the slope is linear, and bisection bounds the work elsewhere.
fn descend(rod: &Rod, offset: impl Fn(&Vec3) -> Vec3) -> (f64, Vec3) {
    let sample = |t: f64| {
        let offset = offset(&rod.at(t));
        (t, offset, offset.dot(&rod.axis))
    };
    let mut low = sample(-rod.half_length);
    if low.2 >= 0.0 || rod.half_length == 0.0 {
        return (low.0, low.1);
    }
    let mut high = sample(rod.half_length);
    let (mut previous, mut latest) = (low, high);
    let round_off = 2.0 * f64::EPSILON * (rod.center.norm() + rod.half_length);
    for step in 0..160 {
        if high.2 <= 0.0 || latest.2.abs() <= round_off || high.0 - low.0 <= round_off {
            break;
        }
        let secant = latest.0 - latest.2 * (latest.0 - previous.0) / (latest.2 - previous.2);
        let is_useful = step % 4 != 3 && low.0 < secant && secant < high.0;
        (previous, latest) =
            (latest, sample(if is_useful { secant } else { 0.5 * (low.0 + high.0) }));
        *(if latest.2 < 0.0 { &mut low } else { &mut high }) = latest;
    }
    (latest.0, latest.1)
}

/// The vector to `p` from its nearest point r² p / (r² + λ) on an ellipsoid, or zero from inside.
fn offset_from_ellipsoid(radii: &Vec3, p: &Vec3) -> Vec3 {
    let (squares, scaled) = (radii.component_mul(radii), radii.component_mul(p));
    let mut lambda = 0.0;
    // Newton's method on 1/|u| = 1, which is almost linear in λ and converges from below.
    for _ in 0..50 {
        let shifted = squares.add_scalar(lambda);
        let u = scaled.component_div(&shifted);
        let step = (u.norm() - 1.0) * u.norm_squared() / u.dot(&u.component_div(&shifted));
        if step.is_nan() || step <= f64::EPSILON * lambda {
            break;
        }
        lambda += step;
    }
    p.component_div(&squares.add_scalar(lambda)) * lambda
}
