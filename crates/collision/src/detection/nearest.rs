//! The nearest or deepest point of two colliders, however far apart.
//!
//! A manifold leaves out what is in nothing's way, such as boxes that only graze and the inner edges
//! of a mesh. A distance counts those too, so it asks the pairs of convex pieces themselves.

use linkwork_math::Vec3;

use super::convex::{Convex, Frame, Placed};
use super::manifold::Point;
use super::margin::{Margin, Mover};
use super::narrow::{Geometry, NarrowPhase};
use super::rounds::{self, Rod};
use super::scene::Scene;
use super::surface::Surface;
use crate::{Separation, Sweep};

/// Beyond this distance nothing is looked for, m.
const FARTHEST: f64 = 1e29;

/// That of colliders 0 and 1 of a scene whose bodies are all at the origin.
pub(crate) fn nearest(scene: &Scene) -> Option<Separation> {
    let of = |collider: u32| scene.pieces.iter().filter(move |piece| piece.collider == collider);
    let (mut narrow, mut best) = (NarrowPhase::default(), None);
    for (a, b) in of(0).flat_map(|a| of(1).map(move |b| (a, b))) {
        let frames = [a, b].map(|piece| piece.frame(&Frame::IDENTITY));
        let (first, second) = ((&a.geometry, &frames[0]), (&b.geometry, &frames[1]));
        let reach = reach_to_beat(best, FARTHEST);
        let found = narrow.nearest(first, second, reach).or_else(|| {
            let reversed = narrow.nearest(second, first, reach)?;
            Some(Point { normal: -reversed.normal, ..reversed })
        });
        best = least(best.into_iter().chain(found));
    }
    best.map(|Point { position, normal, gap, .. }| Separation {
        distance: gap,
        points: [-0.5, 0.5].map(|side| position + normal * (side * gap)),
        normal,
    })
}

fn least(points: impl IntoIterator<Item = Point>) -> Option<Point> {
    points.into_iter().min_by(|a, b| a.gap.total_cmp(&b.gap))
}

fn reach_to_beat(best: Option<Point>, reach: f64) -> f64 {
    best.map_or(reach, |best| best.gap.clamp(0.0, reach))
}

impl NarrowPhase {
    /// There is none if the pieces are beyond `reach`, or if their kinds come in the other order.
    fn nearest(
        &mut self,
        (a, first): (&Geometry, &Frame),
        (b, frame): (&Geometry, &Frame),
        reach: f64,
    ) -> Option<Point> {
        let normal = first.axis(2);
        let over_plane = |at: Vec3| {
            Point::on_second(at, normal, normal.dot(&(at - first.position)), Point::NEAREST)
        };
        match (a, b) {
            (Geometry::Plane, Geometry::Convex(shape)) => {
                Some(over_plane(Placed { shape, frame }.support(&-normal)))
            }
            (Geometry::Plane, Geometry::Surface(surface)) => {
                least(surface.vertices.iter().map(|vertex| over_plane(frame.point_out(vertex))))
            }
            (Geometry::Convex(own), Geometry::Convex(shape)) => {
                let solid = Placed { shape, frame };
                self.nearest_convex(&Placed { shape: own, frame: first }, &solid, reach)
            }
            (Geometry::Surface(surface), Geometry::Convex(shape)) => {
                // The search widens by stages, since a surface has many triangles within a long reach.
                let local = Placed { shape, frame: &first.frame_in(frame) };
                let mut stage = shape.thickness().min(reach);
                loop {
                    let found = self.nearest_contact([a, b], [first, frame], stage);
                    if found.is_some_and(|point| point.gap < 0.0) {
                        return found;
                    }
                    let on_triangle = self.nearest_triangle(surface, &local, stage).map(|own| {
                        let position = first.point_out(&own.position);
                        Point { position, normal: first.vector_out(&own.normal), ..own }
                    });
                    let found = least(found.into_iter().chain(on_triangle));
                    if found.is_some_and(|point| point.gap <= stage) || stage >= reach {
                        return found;
                    }
                    stage = reach.min(2.0 * stage);
                }
            }
            _ => None,
        }
    }

    fn nearest_convex(&mut self, a: &Placed, b: &Placed, reach: f64) -> Option<Point> {
        let closed_form = match [a, b].map(|own| Rod::of(own.shape, own.frame)) {
            [Some(a), Some(b)] => Some(rounds::enclosing_contact(&a, &b).0),
            [None, Some(rod)] => rounds::nearest_to_solid(a, &rod),
            [Some(rod), None] => {
                rounds::nearest_to_solid(b, &rod).map(|own| Point { normal: -own.normal, ..own })
            }
            [None, None] => None,
        };
        closed_form.or_else(|| self.general.nearest(a, b, reach))
    }

    /// The least gap of the manifold, which knows that terrain is solid below its triangles.
    fn nearest_contact(
        &mut self,
        pair: [&Geometry; 2],
        frames: [&Frame; 2],
        reach: f64,
    ) -> Option<Point> {
        let [a, b] = [0, 1].map(|k| {
            let extent = pair[k].extent(frames[k]);
            Mover::new(&extent, extent.center, &Sweep::new(Vec3::zeros(), 0.5 * reach))
        });
        least(self.collide(pair, frames, &Margin::between(&a, &b)).iter().copied())
    }

    /// For a solid in the surface's frame.
    fn nearest_triangle(&mut self, surface: &Surface, solid: &Placed, reach: f64) -> Option<Point> {
        let mut triangles = Vec::new();
        surface.triangles_in(&solid.bounds().swept(&Vec3::zeros(), reach), &mut triangles);
        triangles.into_iter().fold(None, |best, index| {
            let shape = &Convex::Triangle(surface.triangle(index));
            let flat = Placed { shape, frame: &Frame::IDENTITY };
            let found = self.general.nearest(&flat, solid, reach_to_beat(best, reach));
            least(best.into_iter().chain(found))
        })
    }
}
