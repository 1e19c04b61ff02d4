//! The part of a shape that faces another one, seen along their common normal.

use linkwork_math::nalgebra::Vector2;
use linkwork_math::{Vec3, perpendiculars};

use super::convex::{Convex, Frame, Placed};

pub type Vec2 = Vector2<f64>;

/// A face that leans further from the normal than this cosine is represented by its leading edge.
const STEEP: f64 = 0.2;
/// A cylinder's cap that is tilted by less than this rests on points that are fixed in the body.
const LEVEL: f64 = 1e-6;

/// A frame whose z is the contact normal. Positions in it are a place (x, y) and a height z.
#[inline]
pub fn view(normal: &Vec3, origin: &Vec3) -> Frame {
    let [s, t] = perpendiculars(normal);
    Frame { rotation: [s.into(), t.into(), (*normal).into()].into(), position: *origin }
}

#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub at: Vec3,
    pub id: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Outline {
    /// One or two corners: a point, an edge, or a line along a side with this radius.
    #[default]
    Edge,
    Side {
        radius: f64,
    },
    Polygon,
    /// `to_unit` maps a place relative to the centre into the unit disc. The corners lie on the rim.
    Disc {
        center: Vec2,
        to_unit: [Vec2; 2],
        radius: f64,
    },
}

/// A vertex, edge or face in a [`view`].
#[derive(Default)]
pub struct Patch {
    pub outline: Outline,
    pub corners: Vec<Corner>,
    /// For a polygon, the unit outward normal and the offset of the edge after each corner.
    pub borders: Vec<(Vec2, f64)>,
    /// A face's height is `base + slope · place`.
    base: f64,
    slope: Vec2,
}

impl Patch {
    /// Takes the top of `placed` if `side` is 1, and its bottom if `side` is −1.
    pub fn set(&mut self, placed: &Placed, view: &Frame, side: f64) {
        let frame = view.frame_in(placed.frame);
        let direction = frame.vector_in(&Vec3::new(0.0, 0.0, side));
        self.corners.clear();
        self.outline = Outline::Edge;
        let corner = |local: &Vec3, id: u32| Corner { at: frame.point_out(local), id };
        match placed.shape {
            Convex::Round { half_length: 0.0, .. } | Convex::Ellipsoid(_) => {
                self.corners.push(Corner {
                    at: view.point_in(&placed.support(&(view.axis(2) * side))),
                    id: 0,
                });
            }
            &Convex::Round { radius, half_length } => {
                self.set_side(&frame, direction * radius, half_length)
            }
            &Convex::Cylinder { radius, half_length } if direction.z.abs() < 0.5_f64.sqrt() => {
                let outward = Vec3::new(direction.x, direction.y, 0.0).normalize();
                self.set_side(&frame, outward * radius, half_length);
            }
            &Convex::Cylinder { radius, half_length } => {
                self.set_cap(&frame, &direction, radius, half_length)
            }
            Convex::Box(half) => self.set_box_face(&frame, &direction, half),
            Convex::Hull(hull) => {
                let edge = hull.leading_edge(&direction);
                let face = &hull.faces[edge.face];
                let is_steep = face.normal.dot(&direction) < STEEP;
                let ids = if is_steep { &edge.ends[..] } else { &face.outline };
                self.corners.extend(ids.iter().map(|&id| corner(&hull.vertices[id as usize], id)));
                if !is_steep {
                    self.close_polygon(&frame.vector_out(&face.normal));
                }
            }
            Convex::Triangle(triangle) => {
                let is_steep = triangle.normal.dot(&direction).abs() < STEEP;
                let order = if is_steep { &triangle.ranked(&direction)[..2] } else { &[0, 1, 2] };
                self.corners
                    .extend(order.iter().map(|&i| corner(&triangle.corners[i], triangle.ids[i])));
                if !is_steep {
                    self.close_polygon(&frame.vector_out(&triangle.normal));
                }
            }
        }
    }

    fn set_side(&mut self, frame: &Frame, offset: Vec3, half_length: f64) {
        self.outline = Outline::Side { radius: offset.norm() };
        let (middle, half) = (frame.point_out(&offset), frame.axis(2) * half_length);
        self.corners
            .extend([Corner { at: middle - half, id: 0 }, Corner { at: middle + half, id: 1 }]);
    }

    fn set_cap(&mut self, frame: &Frame, direction: &Vec3, radius: f64, half_length: f64) {
        let center = frame.point_out(&Vec3::new(0.0, 0.0, half_length.copysign(direction.z)));
        let [x, y] = [0, 1].map(|i| frame.axis(i) * radius);
        let d = 0.5_f64.sqrt();
        let mut rim =
            [[1.0, 0.0], [d, d], [0.0, 1.0], [-d, d], [-1.0, 0.0], [-d, -d], [0.0, -1.0], [d, -d]]
                .map(Vec2::from);
        // A tilted cap moves its leading point to the exact extreme of the rim.
        if let Some(lead) = direction.xy().try_normalize(LEVEL) {
            let nearest = (0..8).max_by(|&i, &j| rim[i].dot(&lead).total_cmp(&rim[j].dot(&lead)));
            rim[nearest.unwrap_or(0)] = lead;
        }
        let first_id = if direction.z > 0.0 { 2 } else { 10 };
        self.corners.extend(
            (first_id..).zip(rim).map(|(id, p)| Corner { at: center + x * p.x + y * p.y, id }),
        );
        let area = x.xy().perp(&y.xy());
        let to_unit = [Vec2::new(y.y, -y.x) / area, Vec2::new(-x.y, x.x) / area];
        self.outline = Outline::Disc { center: center.xy(), to_unit, radius };
        self.set_plane(&frame.axis(2));
    }

    /// A box's corner has one bit of its id for each axis along which it is on the positive side.
    fn set_box_face(&mut self, frame: &Frame, direction: &Vec3, half: &Vec3) {
        let k = direction.iamax();
        let (i, j) = ((k + 1) % 3, (k + 2) % 3);
        let center = frame.position + frame.axis(k) * half[k].copysign(direction[k]);
        let (u, v) = (frame.axis(i) * half[i], frame.axis(j) * half[j]);
        let id = u32::from(direction[k] > 0.0) << k;
        self.corners.extend([
            Corner { at: center - u - v, id },
            Corner { at: center + u - v, id: id | 1 << i },
            Corner { at: center + u + v, id: id | 1 << i | 1 << j },
            Corner { at: center - u + v, id: id | 1 << j },
        ]);
        self.outline = Outline::Polygon;
        self.set_plane(&frame.axis(k));
        let (front, right) = (outward(&u, frame.axis(k).z), outward(&v, frame.axis(k).z));
        let (low, high) = ((center - u - v).xy(), (center + u + v).xy());
        let border = |outward: Vec2, corner: &Vec2| (outward, outward.dot(corner));
        self.borders.clear();
        self.borders.extend([
            border(front, &low),
            border(right, &high),
            border(-front, &high),
            border(-right, &low),
        ]);
    }

    /// The corners run anticlockwise about `normal`.
    fn close_polygon(&mut self, normal: &Vec3) {
        self.outline = Outline::Polygon;
        self.set_plane(normal);
        self.borders.clear();
        for i in 0..self.corners.len() {
            let [from, to] = self.edge(i);
            let outward = outward(&(to.at - from.at), normal.z);
            self.borders.push((outward, outward.dot(&from.at.xy())));
        }
    }

    #[inline]
    fn set_plane(&mut self, normal: &Vec3) {
        let anchor = self.corners[0].at;
        self.slope = normal.xy() * (-1.0 / normal.z);
        self.base = anchor.z - self.slope.dot(&anchor.xy());
    }

    #[inline]
    pub fn is_face(&self) -> bool {
        matches!(self.outline, Outline::Polygon | Outline::Disc { .. })
    }

    #[inline]
    pub fn is_polygon(&self) -> bool {
        matches!(self.outline, Outline::Polygon)
    }

    #[inline]
    pub fn edge_count(&self) -> usize {
        self.corners.len() - usize::from(!self.is_face())
    }

    #[inline]
    pub fn edge(&self, index: usize) -> [Corner; 2] {
        [self.corners[index], *self.corners.get(index + 1).unwrap_or(&self.corners[0])]
    }

    /// The height of a face's plane.
    #[inline]
    pub fn height(&self, place: &Vec2) -> f64 {
        self.base + self.slope.dot(place)
    }

    /// A face's plane as (u, base): a position x is u · x − base above it.
    #[inline]
    pub fn plane(&self) -> (Vec3, f64) {
        (Vec3::new(-self.slope.x, -self.slope.y, 1.0), self.base)
    }

    /// Whether a face covers a place, or misses it by no more than `tolerance`.
    #[inline]
    pub fn covers(&self, place: &Vec2, tolerance: f64) -> bool {
        match self.outline {
            Outline::Polygon => self
                .borders
                .iter()
                .all(|(outward, offset)| outward.dot(place) - offset <= tolerance),
            Outline::Disc { center, to_unit, radius } => {
                in_unit_disc(&to_unit, &(place - center)).norm() <= 1.0 + tolerance / radius
            }
            Outline::Edge | Outline::Side { .. } => false,
        }
    }
}

/// The unit normal of a polygon's edge. Seen from above, its corners turn with the sign of `turn`.
#[inline]
fn outward(edge: &Vec3, turn: f64) -> Vec2 {
    Vec2::new(edge.y, -edge.x) * (1.0 / edge.xy().norm()).copysign(turn)
}

#[inline]
pub fn in_unit_disc(to_unit: &[Vec2; 2], offset: &Vec2) -> Vec2 {
    Vec2::new(to_unit[0].dot(offset), to_unit[1].dot(offset))
}
