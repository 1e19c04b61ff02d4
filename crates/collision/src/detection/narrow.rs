//! Chooses the method for each kind of pair.

use std::sync::Arc;

use linkwork_math::Vec3;

use super::bounds::Bounds;
use super::boxes::{self, FaceTest};
use super::clip::{Clipper, reaches, thin_out, tolerance};
use super::convex::{Convex, Frame, Placed, frame_bounds};
use super::general::{General, Glance, glance};
use super::manifold::{Point, least_gap};
use super::margin::{Extent, Margin, Mover};
use super::rounds::{self, Rod};
use super::surface::{Surface, Triangle};
use super::swept::Swept;

/// Stands in for the unbounded radius of a plane that tilts, m.
const PLANE_RADIUS: f64 = 10.0;

#[derive(Clone, Debug)]
pub enum Geometry {
    Plane,
    Surface(Arc<Surface>),
    Convex(Convex),
}

impl Geometry {
    pub fn collides_with(&self, other: &Self) -> bool {
        !matches!((self, other), (Self::Plane, Self::Plane) | (Self::Surface(_), Self::Surface(_)))
    }

    /// A ball around the shape, in the frame of a body in which it is at `frame`.
    pub fn extent(&self, frame: &Frame) -> Extent {
        let around = |bounds: &Bounds, points: &[Vec3]| {
            let center = bounds.center();
            (center, points.iter().map(|point| (point - center).norm()).fold(0.0, f64::max), 0.0)
        };
        let origin = Vec3::zeros();
        let (center, turning_radius, rounding) = match self {
            Self::Plane => (origin, PLANE_RADIUS, f64::INFINITY),
            Self::Surface(surface) => {
                (surface.bounds.center(), surface.bounds.half_extents().norm(), 0.0)
            }
            Self::Convex(shape) => match *shape {
                Convex::Round { radius, half_length } => (origin, half_length, radius),
                Convex::Box(half) => (origin, half.norm(), 0.0),
                Convex::Cylinder { radius, half_length } => {
                    (origin, radius.hypot(half_length), 0.0)
                }
                Convex::Ellipsoid(radii) => (origin, radii.max(), 0.0),
                Convex::Hull(ref hull) => around(&hull.bounds, &hull.vertices),
                Convex::Triangle(Triangle { ref corners, .. }) => {
                    around(&Bounds::of_points(corners), corners)
                }
            },
        };
        Extent {
            center: frame.point_out(&center),
            radius: turning_radius + rounding,
            turning_radius,
        }
    }

    /// Holds the shape throughout the sweep. It is nowhere if a number is out of range.
    #[inline]
    pub fn bounds(&self, frame: &Frame, mover: &Mover) -> Bounds {
        let still = match self {
            Self::Plane => Bounds::around(&frame.position, &Vec3::zeros()),
            Self::Surface(surface) => frame_bounds(frame, &surface.bounds),
            Self::Convex(shape) => Placed { shape, frame }.bounds(),
        };
        let bounds = still.swept(&mover.sweep.translation, mover.slack());
        match self {
            _ if mover.reach.is_nan() => Bounds::NOWHERE,
            Self::Plane => bounds.half_space(&frame.axis(2)),
            _ => bounds,
        }
    }

    /// The shape of lower rank comes first in every method.
    #[inline]
    fn rank(&self) -> u8 {
        match self {
            Self::Plane => 0,
            Self::Surface(_) => 1,
            Self::Convex(Convex::Box(_)) => 2,
            Self::Convex(Convex::Round { .. }) => 4,
            Self::Convex(_) => 3,
        }
    }
}

#[derive(Default)]
pub struct NarrowPhase {
    pub points: Vec<Point>,
    /// The points at the start, while the pair is looked at further on.
    pub first_points: Vec<Point>,
    pub clipper: Clipper,
    pub general: General,
    pub triangles: Vec<u32>,
}

impl NarrowPhase {
    /// The manifold of two pieces, sorted by feature.
    #[inline]
    pub fn collide(
        &mut self,
        [a, b]: [&Geometry; 2],
        frames: [&Frame; 2],
        margin: &Margin,
    ) -> &[Point] {
        self.points.clear();
        if a.rank() <= b.rank() {
            self.collide_in_order([a, b], frames, margin);
        } else {
            self.collide_in_order([b, a], [frames[1], frames[0]], &margin.reversed());
            self.points.iter_mut().for_each(|point| point.normal = -point.normal);
        }
        if !self.points.is_sorted_by_key(|point| point.feature) {
            self.points.sort_unstable_by_key(|point| point.feature);
        }
        &self.points
    }

    /// The manifold of two convex pieces across a given `normal`: where their facing features overlap.
    pub fn collide_along(
        &mut self,
        geometries: [&Geometry; 2],
        frames: [&Frame; 2],
        normal: &Vec3,
        margin: &Margin,
    ) -> &[Point] {
        self.points.clear();
        if let [Geometry::Convex(a), Geometry::Convex(b)] = geometries {
            let (mut a, mut b) =
                (Placed { shape: a, frame: frames[0] }, Placed { shape: b, frame: frames[1] });
            let (least, mut along, mut margin) = (a.separation(&b, normal), *normal, *margin);
            if geometries[0].rank() > geometries[1].rank() {
                (a, b, along, margin) = (b, a, -along, margin.reversed());
            }
            self.clipper.along(&a, &b, &along, least, &margin, &mut self.points);
            self.points.iter_mut().for_each(|point| point.normal = *normal);
        }
        &self.points
    }

    fn collide_in_order(
        &mut self,
        geometries: [&Geometry; 2],
        [first, frame]: [&Frame; 2],
        margin: &Margin,
    ) {
        match geometries {
            [Geometry::Convex(a), Geometry::Convex(shape)] => {
                let (a, b) = (Placed { shape: a, frame: first }, Placed { shape, frame });
                self.collide_convex(&a, &b, margin);
                if margin.is_turning() && !a.shape.rolls() && !b.shape.rolls() {
                    self.points.retain(|point| margin.admits(point));
                }
                let is_only_expected =
                    !self.points.is_empty() && least_gap(&self.points) > margin.slack;
                if is_only_expected
                    && !Swept::new(&a, &b, margin).meet(&self.points[0].normal, margin.slack)
                {
                    self.points.clear();
                }
                self.follow(&a, &b, margin);
            }
            [Geometry::Plane, Geometry::Convex(shape)] => {
                let solid = Placed { shape, frame };
                self.clipper.on_plane(
                    &first.axis(2),
                    &first.position,
                    &solid,
                    margin,
                    &mut self.points,
                );
            }
            [Geometry::Surface(surface), Geometry::Convex(shape)] => {
                let solid = Placed { shape, frame };
                match surface.base_over(&first.point_in(&solid.center())) {
                    Some((base, local)) => {
                        let frame = &first.frame_out(&local);
                        self.collide_in_order(
                            [&Geometry::Convex(base), geometries[1]],
                            [frame, solid.frame],
                            margin,
                        );
                    }
                    None => self.collide_surface(surface, first, &solid, margin),
                }
            }
            [Geometry::Plane, Geometry::Surface(surface)] => {
                self.rest_surface(first, surface, frame, margin)
            }
            _ => {}
        }
    }

    pub fn collide_convex(&mut self, a: &Placed, b: &Placed, margin: &Margin) {
        let known = match (a.shape, b.shape) {
            (
                &Convex::Round { radius, half_length },
                &Convex::Round { radius: r, half_length: h },
            ) => {
                let (a, b) = (Rod::new(a.frame, radius, half_length), Rod::new(b.frame, r, h));
                return rounds::collide(&a, &b, margin, &mut self.points);
            }
            (_, &Convex::Round { radius, half_length }) => {
                rounds::nearest_to_solid(a, &Rod::new(b.frame, radius, half_length))
            }
            (Convex::Box(first), Convex::Box(second)) => {
                if self.collide_boxes(a, b, [first, second], margin) {
                    return;
                }
                None
            }
            (Convex::Box(half), _) => match boxes::test_faces(a.frame, half, b, margin) {
                FaceTest::Apart => return,
                FaceTest::Over(point) => Some(point),
                FaceTest::Facing(normal)
                    if self.clipper.flush(a, b, &normal, margin, &mut self.points) =>
                {
                    return;
                }
                FaceTest::Facing(_) | FaceTest::Unknown => None,
            },
            (
                &Convex::Cylinder { radius, half_length },
                &Convex::Cylinder { radius: r, half_length: h },
            ) => {
                let rods = [Rod::new(a.frame, radius, half_length), Rod::new(b.frame, r, h)];
                let (point, is_exact) = rounds::enclosing_contact(&rods[0], &rods[1]);
                if point.gap > margin.along(&point.normal) {
                    return;
                }
                is_exact.then_some(point)
            }
            _ => None,
        };
        let nearest = known.or_else(|| match glance(a, b, margin.reach()) {
            Glance::Along(rough) if self.clipper.flush(a, b, &rough, margin, &mut self.points) => {
                None
            }
            glance => self.general.nearest_after(glance, a, b, margin.reach()),
        });
        if let Some(nearest) = nearest {
            self.clipper.around(a, b, &nearest, margin, &mut self.points);
        }
    }

    /// Says whether that settled it. Apart, two boxes may be nearest at a corner, off every axis.
    fn collide_boxes(
        &mut self,
        a: &Placed,
        b: &Placed,
        halves: [&Vec3; 2],
        margin: &Margin,
    ) -> bool {
        let tolerance = tolerance(a.shape, b.shape);
        let Some((normal, gap)) = boxes::best_axis([a.frame, b.frame], halves, margin, tolerance)
        else {
            return true;
        };
        self.clipper.along(a, b, &normal, gap, margin, &mut self.points);
        let is_settled = reaches(&self.points, gap.max(0.0) + tolerance, tolerance);
        if !is_settled {
            self.points.clear();
        }
        is_settled
    }

    /// A mesh rests on a plane with its vertices.
    fn rest_surface(&mut self, plane: &Frame, surface: &Surface, frame: &Frame, margin: &Margin) {
        let normal = plane.axis(2);
        for (id, vertex) in (0..).zip(surface.vertices.iter().map(|vertex| frame.point_out(vertex)))
        {
            let gap = normal.dot(&(vertex - plane.position));
            let point = Point::on_second(vertex, normal, gap, id);
            if margin.admits(&point) {
                self.points.push(point);
            }
        }
        thin_out(&mut self.points, 0, 1e-6 * surface.bounds.half_extents().max());
    }
}
