//! A convex solid against a mesh or height field, one triangle at a time, in the surface's frame.

use linkwork_math::Vec3;

use super::clip::tolerance;
use super::convex::{Convex, Frame, Placed};
use super::manifold::{Point, least_gap, mix, reduce};
use super::margin::Margin;
use super::narrow::NarrowPhase;
use super::surface::{Surface, Triangle};
use super::swept::Swept;

/// Normals whose cosine exceeds this belong to one manifold.
const SAME_NORMAL: f64 = 1.0 - 1e-10;
/// Points at one place whose normals' cosine exceeds this are one contact.
const TWIN_NORMAL: f64 = 0.999;

impl NarrowPhase {
    pub fn collide_surface(
        &mut self,
        surface: &Surface,
        frame: &Frame,
        solid: &Placed,
        margin: &Margin,
    ) {
        let solid = Placed { shape: solid.shape, frame: &frame.frame_in(solid.frame) };
        let (turning, margin) = (margin, margin.straightened(frame));
        // The nearest triangle stands for a smooth wall even if the sweep ends on another one.
        let region = solid.bounds().swept(&Vec3::zeros(), margin.reach());
        self.triangles.clear();
        surface.triangles_in(&region, &mut self.triangles);
        if self.triangles.is_empty() {
            return;
        }
        let triangles = std::mem::take(&mut self.triangles);
        let mut piercing = None;
        for &index in &triangles {
            self.collide_triangle(
                surface,
                &surface.triangle(index),
                &solid,
                &margin,
                &mut piercing,
            );
        }
        // A slanted solid can pierce one triangle and reach deepest behind another, so that both miss it.
        if self.points.is_empty() {
            self.points.extend(piercing);
        }
        let is_only_expected = !self.points.is_empty() && least_gap(&self.points) > margin.slack;
        if is_only_expected
            && !triangles.iter().any(|&index| meets(&surface.triangle(index), &solid, &margin))
        {
            self.points.clear();
        }
        self.triangles = triangles;

        merge_manifolds(&mut self.points, tolerance(solid.shape, solid.shape));
        for point in &mut self.points {
            // Named by direction and not by triangle, a corner keeps its id across a flat floor.
            let direction =
                point.normal.iter().fold(0, |hash, x| mix(hash, (x * 7.3).round() as i32 as u32));
            point.feature = mix(direction, point.feature);
            (point.position, point.normal) =
                (frame.point_out(&point.position), frame.vector_out(&point.normal));
        }
        self.points.retain(|point| solid.shape.rolls() || turning.admits(point));
    }

    /// `piercing` keeps the deepest overlap across an inner edge.
    fn collide_triangle(
        &mut self,
        surface: &Surface,
        triangle: &Triangle,
        solid: &Placed,
        margin: &Margin,
        piercing: &mut Option<Point>,
    ) {
        let (origin, center) = (triangle.corners[0], solid.center());
        let is_behind = triangle.normal.dot(&(center - origin)) < 0.0;
        if is_behind && surface.is_terrain() && triangle.is_in_line(&center, &Vec3::z()) {
            return self.clipper.on_plane(
                &triangle.normal,
                &origin,
                solid,
                margin,
                &mut self.points,
            );
        }
        let face =
            if is_behind && !surface.is_terrain() { -triangle.normal } else { triangle.normal };
        let lowest = solid.support(&-face);
        let height = face.dot(&(lowest - origin));
        if height > margin.along(&face) {
            return;
        }
        let flat = Placed { shape: &Convex::Triangle(*triangle), frame: &Frame::IDENTITY };
        if !is_behind && triangle.is_in_line(&lowest, &triangle.normal) {
            let nearest = Point::on_second(lowest, face, height, 1);
            return self.clipper.around(&flat, solid, &nearest, margin, &mut self.points);
        }
        let nearest = ball_on_edge(triangle, solid)
            .or_else(|| self.general.nearest(&flat, solid, margin.reach()));
        let Some(nearest) = nearest.filter(|nearest| nearest.gap <= margin.reach()) else { return };
        let is_from_below =
            surface.is_terrain() && nearest.normal.z < -1e-9 && nearest.normal.dot(&face) < 0.0;
        let is_face = nearest.normal.dot(&triangle.normal).abs() > SAME_NORMAL;
        if !is_from_below && (is_face || surface.exposes(triangle, &nearest.normal)) {
            return self.clipper.around(&flat, solid, &nearest, margin, &mut self.points);
        }

        // The nearest edge or corner is an inner one, so only the face can be touched.
        let tolerance = tolerance(solid.shape, solid.shape);
        if height > tolerance
            && height < -face.dot(&margin.translation)
            && meets(triangle, solid, margin)
        {
            return self.clipper.on_plane(&face, &origin, solid, margin, &mut self.points);
        }
        if solid.shape.is_strictly_convex() && nearest.gap > height.max(0.0) + tolerance {
            return;
        }
        if nearest.gap < piercing.map_or(-tolerance, |deepest| deepest.gap) {
            *piercing = Some(Point { normal: face, ..nearest });
        }
        let start = self.points.len();
        self.clipper.along(&flat, solid, &face, height, margin, &mut self.points);
        // What hangs down beside the triangle is not that deep inside it.
        let floor = 2.0 * nearest.gap.min(0.0) - tolerance;
        self.points.extract_if(start.., |point| point.gap < floor).for_each(drop);
    }
}

fn meets(triangle: &Triangle, solid: &Placed, margin: &Margin) -> bool {
    let flat = Placed { shape: &Convex::Triangle(*triangle), frame: &Frame::IDENTITY };
    Swept::new(&flat, solid, margin).meet(&triangle.normal, margin.slack)
}

/// The nearest point to a solid that is a ball, and whose centre is not in line with the face.
fn ball_on_edge(triangle: &Triangle, solid: &Placed) -> Option<Point> {
    let &Convex::Round { radius, half_length: 0.0 } = solid.shape else { return None };
    let center = solid.frame.position;
    let offset = center - triangle.nearest_on_edges(&center);
    let distance = offset.norm();
    (distance > 1e-6 * radius && !triangle.is_in_line(&center, &triangle.normal)).then(|| {
        let normal = offset / distance;
        Point::on_second(center - normal * radius, normal, distance - radius, Point::NEAREST)
    })
}

/// Reduces each set of points with one normal, which removes those on the seams between triangles.
fn merge_manifolds(points: &mut Vec<Point>, tolerance: f64) {
    // The solid's own corners come first, and so win ties.
    points.sort_unstable_by_key(|point| (point.feature & 3 != 1, point.feature));
    let mut start = 0;
    while start < points.len() {
        let mut end = start + 1;
        for i in start + 1..points.len() {
            if points[i].normal.dot(&points[start].normal) > SAME_NORMAL {
                points[end..=i].rotate_right(1);
                end += 1;
            }
        }
        start += reduce(&mut points[start..end], 4.0 * tolerance);
        points.drain(start..end);
    }
    // Each triangle at an edge or corner finds that contact, and curved solids blur its normal.
    for i in (1..points.len()).rev() {
        let Point { position, normal, gap, .. } = points[i];
        let is_twin = |p: &&mut Point| {
            p.normal.dot(&normal) > TWIN_NORMAL && (p.position - position).norm() < tolerance
        };
        if let Some(twin) = points[..i].iter_mut().find(is_twin) {
            if gap < twin.gap {
                *twin = Point { position, normal, gap, ..*twin };
            }
            points.remove(i);
        }
    }
}
