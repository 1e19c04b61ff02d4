//! Turns a contact normal into a manifold: the corners of the overlap of the two facing patches.

use linkwork_math::Vec3;

use super::convex::{Convex, Placed};
use super::manifold::{Point, least_gap, mix, reduce};
use super::margin::Margin;
use super::patch::{Corner, Outline, Patch, Vec2, in_unit_disc, view};

/// Places closer than this share of the thinner shape's thickness are one place. It lets flush
/// faces keep the same four corners while they jitter.
const SAME_PLACE: f64 = 1e-4;
/// A gap within this share of the thickness of the least one is as good as the least.
const SAME_GAP: f64 = 1e-8;
/// An overlap that is wider than this many tolerances, which is one thickness, holds a hull steady.
const WIDE: f64 = 1.0 / SAME_PLACE;
/// Faces within this angle lie flat on each other, and either one's normal will do.
const PARALLEL: f64 = 1e-3;
/// Two sides lie along each other while they are offset by less than this share of their radii.
const ALONGSIDE: f64 = 0.7;

/// The distance within which two places on this pair are the same.
#[inline]
pub fn tolerance(a: &Convex, b: &Convex) -> f64 {
    SAME_PLACE * a.thickness().min(b.thickness())
}

#[derive(Default)]
pub struct Clipper {
    /// The top of the first shape and the bottom of the second.
    patches: [Patch; 2],
    overlap: Overlap,
    vertices: Vec<u32>,
}

/// Points in the view: the position's z is midway between the patches.
#[derive(Default)]
struct Overlap {
    points: Vec<Point>,
    tolerance: f64,
}

impl Overlap {
    /// Adds a point `at` on patch `owner`, across from `other_height`. An earlier point keeps its id.
    #[inline]
    fn add(&mut self, owner: usize, at: &Vec3, other_height: f64, feature: u32) {
        let gap = if owner == 0 { other_height - at.z } else { at.z - other_height };
        let position = Vec3::new(at.x, at.y, 0.5 * (at.z + other_height));
        let radius = 2.0 * self.tolerance;
        match self
            .points
            .iter_mut()
            .find(|p| (p.position - position).xy().norm_squared() <= radius * radius)
        {
            Some(same) if gap < same.gap => (same.gap, same.position.z) = (gap, position.z),
            Some(_) => {}
            None => self.points.push(Point { position, normal: Vec3::z(), gap, feature }),
        }
    }

    /// Adds a corner of patch `owner` if `face` covers it, and says whether it does.
    #[inline]
    fn add_corner(&mut self, owner: usize, corner: &Corner, face: &Patch) -> bool {
        let is_covered = face.covers(&corner.at.xy(), self.tolerance);
        if is_covered {
            self.add(
                owner,
                &corner.at,
                face.height(&corner.at.xy()),
                corner_feature(owner, corner.id),
            );
        }
        is_covered
    }

    /// Whether the points within the gap `limit` reach further than `width` in two directions.
    fn is_wider_than(&self, width: f64, limit: f64) -> bool {
        let places = || self.points.iter().filter(|p| p.gap <= limit).map(|p| p.position.xy());
        let Some(first) = places().next() else { return false };
        let farther = |a: Vec2, b: Vec2| if b.norm_squared() > a.norm_squared() { b } else { a };
        let long = places().map(|place| place - first).fold(Vec2::zeros(), farther);
        places().any(|place| long.perp(&(place - first)).abs() > width * long.norm())
    }

    /// Intersects patch `owner` with the other patch, which is a face.
    fn add_overlap(&mut self, owner: usize, patch: &Patch, face: &Patch) {
        // One bit for each of the first corners, which spares their edges the search for crossings.
        let (mut covered, mut covers_all) = (0_u8, true);
        for (i, corner) in patch.corners.iter().enumerate() {
            let is_covered = self.add_corner(owner, corner, face);
            covered |= u8::from(is_covered && i < 8) << (i % 8);
            covers_all &= is_covered;
        }
        if covers_all {
            return;
        }
        let is_covered = |corner: &&Corner| self.add_corner(1 - owner, corner, patch);
        if face.corners.iter().filter(is_covered).count() == face.corners.len() && face.is_polygon()
        {
            return;
        }
        let is_inside = |i: usize| i < 7 && covered >> i & 3 == 3;
        for edge in (0..patch.edge_count()).filter(|&i| !is_inside(i)).map(|i| patch.edge(i)) {
            let (from, to) = (edge[0].at, edge[1].at);
            for (t, border) in
                crossings(face, &from.xy(), &to.xy(), self.tolerance).into_iter().flatten()
            {
                let at = from + (to - from) * t;
                self.add(owner, &at, face.height(&at.xy()), mix(edge_id(&edge), border) << 2 | 2);
            }
        }
    }

    /// Two edges or sides that lie along each other touch at both ends of the stretch they share.
    fn add_shared_stretch(&mut self, patches: &[Patch; 2]) {
        let radius =
            |patch: &Patch| if let Outline::Side { radius } = patch.outline { radius } else { 0.0 };
        let radii = radius(&patches[0]) + radius(&patches[1]);
        for owner in [1, 0] {
            let [from, to] = patches[1 - owner].edge(0).map(|corner| corner.at);
            let (along, length) = ((to - from).xy(), (to - from).xy().norm());
            if length <= self.tolerance {
                continue;
            }
            for corner in &patches[owner].corners {
                let offset = (corner.at - from).xy();
                let (ahead, aside) = (offset.dot(&along) / length, offset.perp(&along) / length);
                let is_within = (-self.tolerance..=length + self.tolerance).contains(&ahead);
                if is_within && aside.abs() <= ALONGSIDE * radii + self.tolerance {
                    // Round sides curve away from each other, and are nearest between their crests.
                    let (sag, share) = if radii > 0.0 {
                        (
                            radii - (radii * radii - aside * aside).sqrt(),
                            radius(&patches[owner]) / radii,
                        )
                    } else {
                        (0.0, 0.0)
                    };
                    let sag = if owner == 0 { sag } else { -sag };
                    let crest = from + (to - from) * (ahead / length);
                    let place = corner.at.xy().lerp(&crest.xy(), share);
                    let at = Vec3::new(place.x, place.y, corner.at.z - sag * share);
                    self.add(
                        owner,
                        &at,
                        crest.z + sag * (1.0 - share),
                        corner_feature(owner, corner.id),
                    );
                }
            }
        }
    }
}

#[inline]
fn corner_feature(owner: usize, id: u32) -> u32 {
    id << 2 | owner as u32
}

#[inline]
fn edge_id([from, to]: &[Corner; 2]) -> u32 {
    from.id.min(to.id) << 16 ^ from.id.max(to.id)
}

/// Where a segment enters and leaves a face: the share of its length, and the id of the border.
fn crossings(face: &Patch, from: &Vec2, to: &Vec2, tolerance: f64) -> [Option<(f64, u32)>; 2] {
    if let Outline::Disc { center, to_unit, .. } = face.outline {
        let (start, along) =
            (in_unit_disc(&to_unit, &(from - center)), in_unit_disc(&to_unit, &(to - from)));
        let middle = -start.dot(&along) / along.norm_squared();
        let half_chord =
            ((1.0 - (start + along * middle).norm_squared()) / along.norm_squared()).sqrt();
        // A miss gives NaN, which no range contains.
        return [(middle - half_chord, 0), (middle + half_chord, 1)]
            .map(|crossing| (0.0..=1.0).contains(&crossing.0).then_some(crossing));
    }
    let (mut enter, mut leave) = ((0.0, None), (1.0, None));
    for (border, (outward, offset)) in face.borders.iter().enumerate() {
        let (start, end) = (outward.dot(from) - offset, outward.dot(to) - offset);
        let crossing = || ((start / (start - end)).clamp(0.0, 1.0), Some(border));
        match (start > tolerance, end > tolerance) {
            (true, true) => return [None; 2],
            (true, false) if crossing().0 > enter.0 => enter = crossing(),
            (false, true) if crossing().0 < leave.0 => leave = crossing(),
            _ => {}
        }
    }
    if enter.0 > leave.0 {
        return [None; 2];
    }
    [enter, leave].map(|(t, border)| border.map(|border| (t, edge_id(&face.edge(border)))))
}

impl Clipper {
    /// Appends the manifold around a pair's nearest or deepest point.
    pub fn around(
        &mut self,
        a: &Placed,
        b: &Placed,
        nearest: &Point,
        margin: &Margin,
        out: &mut Vec<Point>,
    ) {
        if nearest.gap > margin.along(&nearest.normal) {
            return;
        }
        let start = out.len();
        if !a.shape.is_strictly_convex() && !b.shape.is_strictly_convex() {
            self.along(a, b, &nearest.normal, nearest.gap, margin, out);
        }
        if !reaches(&out[start..], nearest.gap, tolerance(a.shape, b.shape)) {
            out.push(*nearest);
        }
    }

    /// Appends the manifold if two faces lie flat on each other across the normal `rough`, and says
    /// whether they do. Their nearest point is then hard to find, and of no use.
    pub fn flush(
        &mut self,
        a: &Placed,
        b: &Placed,
        rough: &Vec3,
        margin: &Margin,
        out: &mut Vec<Point>,
    ) -> bool {
        let is_along =
            |normal: &Vec3, other: &Vec3, angle: f64| normal.dot(other) > 1.0 - 0.5 * angle * angle;
        let Some(normal) = a.face_normal(rough).filter(|n| is_along(n, rough, 10.0 * PARALLEL))
        else {
            return false;
        };
        if !b.face_normal(&-normal).is_some_and(|other| is_along(&normal, &-other, PARALLEL)) {
            return false;
        }
        let (start, least) = (out.len(), a.separation(b, &normal));
        self.along(a, b, &normal, least, margin, out);
        let is_flush = self.overlap.is_wider_than(self.overlap.tolerance, f64::INFINITY);
        out.truncate(if is_flush { out.len() } else { start });
        is_flush
    }

    /// Appends the corners of the overlap along `normal`. No gap is less than `least`.
    pub fn along(
        &mut self,
        a: &Placed,
        b: &Placed,
        normal: &Vec3,
        least: f64,
        margin: &Margin,
        out: &mut Vec<Point>,
    ) {
        let (view, limit) = (view(normal, &b.frame.position), margin.along(normal));
        self.patches[0].set(a, &view, 1.0);
        self.patches[1].set(b, &view, -1.0);
        let (overlap, patches) = (&mut self.overlap, &self.patches);
        overlap.points.clear();
        overlap.tolerance = tolerance(a.shape, b.shape);

        // A disc is the better one to clip against, because its own edges are only chords.
        let rank = |patch: &Patch| {
            u8::from(patch.is_face()) + u8::from(matches!(patch.outline, Outline::Disc { .. }))
        };
        match (rank(&patches[0]), rank(&patches[1])) {
            (0, 0) => overlap.add_shared_stretch(patches),
            (first, second) if first >= second => overlap.add_overlap(1, &patches[1], &patches[0]),
            _ => overlap.add_overlap(0, &patches[0], &patches[1]),
        }
        // A hull's next faces may be almost as near as its leading one, unless that is a wide one.
        let has_hull = [a, b].iter().any(|placed| matches!(placed.shape, Convex::Hull(_)));
        let is_narrow = has_hull && !overlap.is_wider_than(WIDE * overlap.tolerance, limit);
        for (owner, placed) in [a, b].into_iter().enumerate().filter(|_| is_narrow) {
            if let (Convex::Hull(hull), true) = (placed.shape, patches[1 - owner].is_face()) {
                let (frame, face) = (view.frame_in(placed.frame), &patches[1 - owner]);
                let (up, base) = face.plane();
                let side = if owner == 0 { 1.0 } else { -1.0 };
                let direction = frame.vector_in(&up) * side;
                let least = side * (base - up.dot(&frame.position)) - limit;
                for &id in hull.vertices_above(&direction, least, &mut self.vertices) {
                    let at = frame.point_out(&hull.vertices[id as usize]);
                    overlap.add_corner(owner, &Corner { at, id }, face);
                }
            }
        }

        let start = out.len();
        let points = overlap.points.iter().filter(|point| point.gap <= limit).map(|point| Point {
            position: view.point_out(&point.position),
            normal: *normal,
            gap: point.gap.max(least),
            feature: point.feature,
        });
        out.extend(points.filter(|point| margin.admits(point)));
        thin_out(out, start, overlap.tolerance);
    }

    /// Appends the points of `solid` that are near the half-space below `origin`.
    pub fn on_plane(
        &mut self,
        normal: &Vec3,
        origin: &Vec3,
        solid: &Placed,
        margin: &Margin,
        out: &mut Vec<Point>,
    ) {
        let (limit, start) = (margin.along(normal), out.len());
        let mut add = |surface: Vec3, id: u32| {
            let gap = normal.dot(&(surface - origin));
            let point = Point::on_second(surface, *normal, gap, corner_feature(1, id));
            if margin.admits(&point) || solid.shape.rolls() && gap <= limit {
                out.push(point);
            }
        };
        match solid.shape {
            &Convex::Round { radius, half_length } => {
                let (middle, half) =
                    (solid.frame.position - normal * radius, solid.frame.axis(2) * half_length);
                add(middle - half, 0);
                if half_length > 0.0 {
                    add(middle + half, 1);
                }
            }
            Convex::Hull(hull) => {
                let down = solid.frame.vector_in(&-normal);
                let least = normal.dot(&(solid.frame.position - origin)) - limit;
                for &id in hull.vertices_above(&down, least, &mut self.vertices) {
                    add(solid.frame.point_out(&hull.vertices[id as usize]), id);
                }
            }
            _ if normal.dot(&(solid.support(&-normal) - origin)) > limit => {}
            _ => {
                let view = view(normal, &solid.frame.position);
                self.patches[1].set(solid, &view, -1.0);
                self.patches[1]
                    .corners
                    .iter()
                    .for_each(|corner| add(view.point_out(&corner.at), corner.id));
            }
        }
        thin_out(out, start, tolerance(solid.shape, solid.shape));
    }
}

/// Whether one of the points is as near as the shapes come.
#[inline]
pub fn reaches(points: &[Point], least: f64, tolerance: f64) -> bool {
    least_gap(points) <= least + tolerance * (SAME_GAP / SAME_PLACE)
}

/// Reduces the points from `start` on, if there are more than four.
#[inline]
pub fn thin_out(points: &mut Vec<Point>, start: usize, tolerance: f64) {
    if points.len() > start + 4 {
        let count = reduce(&mut points[start..], tolerance);
        points.truncate(start + count);
    }
}
