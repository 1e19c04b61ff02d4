//! The nearest or deepest point of any two convex shapes, by GJK and EPA.
//!
//! Both lose the normal when the distance is near zero, which is just where an exact solver keeps
//! its contacts. So the first normal comes from slightly shrunken shapes, and is then polished. If
//! that fails it is refined on the true shapes, held a little apart along it: the true normal is the
//! fixed point of that step.

use linkwork_math::Vec3;
use parry3d_f64::math::{Pose, Vector};
use parry3d_f64::query::epa::EPA;
use parry3d_f64::query::gjk::{self, CsoPoint, GJKResult, VoronoiSimplex};
use parry3d_f64::shape::SupportMap;

use super::bounds::{from_parry, to_parry};
use super::convex::Placed;
use super::gjk::{Distance, distance};
use super::manifold::Point;
use super::polish::polish;

/// How far the shapes shrink, and how far apart they are held, as shares of their thickness.
const INSET: f64 = 1e-2;
const CLEARANCE: f64 = 1e-5;
/// The error in the distance, in thicknesses, at which a normal is good enough to polish.
const ROUGH: f64 = 1e-3;
const EXACT: f64 = 1e-7;
const MAX_REFINEMENTS: usize = 6;

/// A core as GJK sees it: shrunken, and measured from a nearby origin in
/// units of the pair's thickness, because parry's tolerances are absolute.
#[derive(Clone, Copy)]
struct Core<'a> {
    placed: &'a Placed<'a>,
    inset: f64,
    origin: Vec3,
    scale: f64,
}

impl SupportMap for Core<'_> {
    #[inline]
    fn local_support_point(&self, direction: Vector) -> Vector {
        let point = self.placed.core_support(&from_parry(direction), self.inset);
        to_parry(&((point - self.origin) * self.scale))
    }

    /// The pose is always the identity.
    #[inline]
    fn support_point(&self, _: &Pose, direction: Vector) -> Vector {
        self.local_support_point(direction)
    }
}

impl<'a> Core<'a> {
    fn pair(a: &'a Placed, b: &'a Placed) -> [Self; 2] {
        let (origin, scale) = (b.center(), 1.0 / a.shape.thickness().min(b.shape.thickness()));
        [a, b].map(|placed| Self { placed, inset: 0.0, origin, scale })
    }

    /// The contact of the true shapes, from a point on each core.
    fn contact([a, b]: &[Self; 2], on_a: Vector, on_b: Vector, normal: Vector) -> Point {
        let normal = from_parry(normal);
        let on_a = from_parry(on_a) / a.scale + normal * a.placed.shape.rounding();
        let on_b = from_parry(on_b) / b.scale - normal * b.placed.shape.rounding();
        let gap = normal.dot(&(on_b - on_a + (b.origin - a.origin)));
        Point::on_second(on_b + b.origin, normal, gap, Point::NEAREST)
    }
}

/// What a first look at a pair shows.
pub enum Glance {
    Apart,
    Along(Vec3),
    Unclear,
}

#[derive(Default)]
pub struct General {
    simplex: VoronoiSimplex,
    epa: EPA,
}

impl General {
    /// The nearest or deepest point, unless the shapes are more than `reach` apart.
    pub fn nearest(&mut self, a: &Placed, b: &Placed, reach: f64) -> Option<Point> {
        self.nearest_after(glance(a, b, reach), a, b, reach)
    }

    /// [`nearest`](Self::nearest), for a caller that has had its [`glance`].
    pub fn nearest_after(
        &mut self,
        glance: Glance,
        a: &Placed,
        b: &Placed,
        reach: f64,
    ) -> Option<Point> {
        let (thickness, rounding, inset) = sizes(a, b);
        match glance {
            Glance::Apart => return None,
            Glance::Along(rough) => {
                if let Some(point) = polish(a, b, &rough, thickness) {
                    return Some(point);
                }
            }
            Glance::Unclear => {}
        }
        let (cores, between) = (Core::pair(a, b), between(a, b, thickness));
        let shrunken = cores.map(|core| Core { inset, ..core });
        let mut point = match self.gjk(&shrunken, &between, reach + rounding + 4.0 * inset) {
            GJKResult::ClosestPoints(on_a, on_b, normal) => {
                Core::contact(&shrunken, on_a, on_b, normal)
            }
            GJKResult::Intersection => self.deepest(&shrunken, &between),
            _ => return None,
        };
        if inset == 0.0 && point.gap + rounding > CLEARANCE * thickness {
            return Some(on_face(a, b, &point, thickness).unwrap_or(point));
        }
        point.gap = a.separation(b, &point.normal);
        self.refine(&cores, point, reach)
    }

    /// Improves a normal on the true shapes, held a little apart along it, until it can be polished.
    fn refine(&mut self, cores: &[Core; 2], mut point: Point, reach: f64) -> Option<Point> {
        let (a, b) = (cores[0].placed, cores[1].placed);
        let (thickness, rounding) = (1.0 / cores[0].scale, a.shape.rounding() + b.shape.rounding());
        for _ in 0..MAX_REFINEMENTS {
            if point.gap > reach {
                return None;
            }
            if let Some(point) = polish(a, b, &point.normal, thickness) {
                return Some(point);
            }
            let shift =
                (CLEARANCE * thickness - a.separation(b, &point.normal) - rounding).max(0.0);
            let apart =
                [cores[0], Core { origin: cores[1].origin - point.normal * shift, ..cores[1] }];
            let GJKResult::ClosestPoints(on_a, on_b, normal) =
                self.gjk(&apart, &point.normal, f64::MAX)
            else {
                break;
            };
            let previous = std::mem::replace(&mut point, Core::contact(&apart, on_a, on_b, normal));
            // The shift was off by this much sideways, and that is all that the next pass would mend.
            if (point.normal - previous.normal).norm() * shift < 1e-6 * thickness {
                break;
            }
        }
        let exact =
            on_face(a, b, &point, thickness).or_else(|| polish(a, b, &point.normal, thickness));
        Some(exact.unwrap_or(point))
    }

    fn gjk(&mut self, [a, b]: &[Core; 2], guess: &Vec3, reach: f64) -> GJKResult {
        self.simplex = VoronoiSimplex::new();
        self.simplex.reset(CsoPoint::from_shapes(&Pose::IDENTITY, a, b, to_parry(guess)));
        gjk::closest_points(&Pose::IDENTITY, a, b, reach * a.scale, true, &mut self.simplex)
    }

    /// The shortest way out of an overlap. EPA can fail on symmetric shapes, so it has rivals.
    fn deepest(&mut self, cores: &[Core; 2], between: &Vec3) -> Point {
        let (a, b) = (cores[0].placed, cores[1].placed);
        let expanded =
            self.epa.closest_points(&Pose::IDENTITY, &cores[0], &cores[1], &self.simplex);
        let expanded =
            expanded.map(|(on_a, on_b, normal)| Core::contact(cores, on_a, on_b, normal));
        let expanded = expanded
            .filter(|point| (point.normal.norm() - 1.0).abs() < 1e-9 && point.gap.is_finite());
        let position = expanded.map_or_else(|| b.support(&-between), |point| point.position);
        let axes = [a, b].into_iter().flat_map(|placed| [0, 1, 2].map(|i| placed.frame.axis(i)));
        let faces = [a.face_normal(between), b.face_normal(&-between).map(|normal| -normal)];
        let rivals = faces.into_iter().flatten().chain(axes.flat_map(|axis| [axis, -axis]));
        let along = |normal: Vec3| Point {
            position,
            normal,
            gap: a.separation(b, &normal),
            feature: Point::NEAREST,
        };
        let first = along(expanded.map_or(*between, |point| point.normal));
        rivals.map(along).fold(first, |best, next| if next.gap > best.gap { next } else { best })
    }
}

/// The thickness of the thinner shape, the rounding of both, and how far their cores shrink.
fn sizes(a: &Placed, b: &Placed) -> (f64, f64, f64) {
    let thickness = a.shape.thickness().min(b.shape.thickness());
    let rounding = a.shape.rounding() + b.shape.rounding();
    (thickness, rounding, if rounding > 0.0 { 0.0 } else { INSET * thickness })
}

/// The direction from one centre to the other.
fn between(a: &Placed, b: &Placed, thickness: f64) -> Vec3 {
    (b.center() - a.center()).try_normalize(1e-9 * thickness).unwrap_or_else(Vec3::z)
}

/// The normal of the shrunken shapes: exact between polyhedra, and rough for curved shapes, which
/// would keep the search going.
pub fn glance(a: &Placed, b: &Placed, reach: f64) -> Glance {
    let (thickness, rounding, inset) = sizes(a, b);
    let reach = reach + rounding + 4.0 * inset;
    let is_flat = a.shape.has_flat_core() && b.shape.has_flat_core();
    let (precision, clearance) = (if is_flat { EXACT } else { ROUGH }, CLEARANCE * thickness);
    let is_enough = |known: &Distance| {
        known.at_least > reach
            || known.at_most < clearance
            || known.at_most - known.at_least < precision * thickness
    };
    let lowest = |d: &Vec3| b.core_support(&-d, inset) - a.core_support(d, inset);
    match distance(&between(a, b, thickness), lowest, is_enough) {
        known if known.at_least > reach => Glance::Apart,
        known if known.at_least > clearance => Glance::Along(known.direction),
        _ => Glance::Unclear,
    }
}

/// The same point with the exact normal of a flat face, if its normal is that face's.
fn on_face(a: &Placed, b: &Placed, point: &Point, thickness: f64) -> Option<Point> {
    let faces = [a.face_normal(&point.normal), b.face_normal(&-point.normal).map(|normal| -normal)];
    let aligned =
        faces.into_iter().flatten().filter(|normal| normal.dot(&point.normal) > 1.0 - 1e-9);
    let (normal, gap) =
        aligned.map(|normal| (normal, a.separation(b, &normal))).reduce(|first, second| {
            if second.1 > first.1 + 1e-10 * thickness { second } else { first }
        })?;
    let position = match (a.shape.is_strictly_convex(), b.shape.is_strictly_convex()) {
        (true, _) => a.support(&normal) + normal * (0.5 * gap),
        (_, true) => b.support(&-normal) - normal * (0.5 * gap),
        _ => point.position,
    };
    (gap >= point.gap - 1e-9 * thickness).then_some(Point { position, normal, gap, ..*point })
}
