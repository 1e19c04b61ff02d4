//! Triangle meshes with their adjacency, which tells true edges and corners from inner ones.

use std::collections::HashMap;

use linkwork_math::Vec3;
use parry3d_f64::partitioning::{Bvh, BvhBuildStrategy};

use super::bounds::Bounds;
use super::convex::{Convex, Frame};
use super::faces::sides;
use crate::{HeightField, Mesh, ShapeError};

/// A neighbour hides a normal if it rises along it by more than this slope.
const RISE: f64 = 1e-7;
/// An edge is level across a normal if it falls by less than this slope.
const LEVEL: f64 = 1e-5;

#[derive(Clone, Copy, Debug)]
pub struct Triangle {
    /// Anticlockwise about the normal.
    pub corners: [Vec3; 3],
    pub normal: Vec3,
    pub ids: [u32; 3],
}

impl Triangle {
    /// The corners, from the farthest along `direction` to the nearest.
    #[inline]
    pub fn ranked(&self, direction: &Vec3) -> [usize; 3] {
        let heights = self.corners.map(|corner| corner.dot(direction));
        let mut order = [0, 1, 2];
        for (i, j) in [(0, 1), (1, 2), (0, 1)] {
            if heights[order[j]] > heights[order[i]] {
                order.swap(i, j);
            }
        }
        order
    }

    /// The point of its edges that is nearest to `point`.
    pub fn nearest_on_edges(&self, point: &Vec3) -> Vec3 {
        let [a, b, c] = self.corners;
        let candidates = [(a, b), (b, c), (c, a)].map(|(from, to)| {
            let edge = to - from;
            from + edge * (edge.dot(&(point - from)) / edge.norm_squared()).clamp(0.0, 1.0)
        });
        let nearer = |p: Vec3, q: Vec3| {
            if (q - point).norm_squared() < (p - point).norm_squared() { q } else { p }
        };
        nearer(nearer(candidates[0], candidates[1]), candidates[2])
    }

    /// Whether a line through `point` along `up`, on the normal's side, meets the triangle.
    pub fn is_in_line(&self, point: &Vec3, up: &Vec3) -> bool {
        let [a, b, c] = self.corners;
        [(a, b), (b, c), (c, a)]
            .iter()
            .all(|(from, to)| (to - from).cross(&(point - from)).dot(up) >= 0.0)
    }
}

#[derive(Debug)]
pub struct Surface {
    pub vertices: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
    /// The triangles at vertex v are `fans[fan_starts[v]..fan_starts[v + 1]]`.
    fans: Vec<u32>,
    fan_starts: Vec<usize>,
    index: Index,
    pub bounds: Bounds,
    /// How far terrain that has an underside reaches below its lowest point.
    base: Option<f64>,
}

/// How the triangles in a region are found.
#[derive(Debug)]
enum Index {
    Tree(Bvh),
    /// A height field has two for each cell, of which there are these many along x and y.
    Grid([usize; 2]),
}

impl Surface {
    pub fn of_mesh(mesh: &Mesh) -> Result<Self, ShapeError> {
        let (vertices, triangles) = weld(mesh);
        if triangles.is_empty() {
            return Err(ShapeError::Empty("triangles with an area"));
        }
        let leaf = |corners: &[u32; 3]| {
            Bounds::of_points(&corners.map(|i| vertices[i as usize])).to_parry()
        };
        let tree = Bvh::from_iter(BvhBuildStrategy::Binned, triangles.iter().map(leaf).enumerate());
        Ok(Self::new(vertices, triangles, Index::Tree(tree)))
    }

    pub fn of_terrain(field: &HeightField) -> Self {
        let (mesh, cells) = (field.to_mesh(), [field.columns() - 1, field.rows() - 1]);
        let mut surface =
            Self::new(mesh.vertices().to_vec(), mesh.triangles().to_vec(), Index::Grid(cells));
        surface.base = field.base();
        surface.bounds.min.z -= field.base().unwrap_or(2.0 * surface.bounds.half_extents().max());
        surface
    }

    fn new(vertices: Vec<Vec3>, triangles: Vec<[u32; 3]>, index: Index) -> Self {
        let mut incidences: Vec<(u32, u32)> = (0..)
            .zip(&triangles)
            .flat_map(|(index, corners)| corners.map(|vertex| (vertex, index)))
            .collect();
        incidences.sort_unstable();
        let start = |vertex: usize| incidences.partition_point(|&(v, _)| (v as usize) < vertex);
        Self {
            fans: incidences.iter().map(|&(_, triangle)| triangle).collect(),
            fan_starts: (0..=vertices.len()).map(start).collect(),
            bounds: Bounds::of_points(&vertices),
            index,
            base: None,
            vertices,
            triangles,
        }
    }

    /// Whether it is a height field, which is solid below.
    pub fn is_terrain(&self) -> bool {
        matches!(self.index, Index::Grid(_))
    }

    /// The box that is the base of terrain, and its frame, if `point` is lower than its underside.
    pub fn base_over(&self, point: &Vec3) -> Option<(Convex, Frame)> {
        let half = 0.5 * self.base.filter(|_| point.z < self.bounds.min.z)?;
        let (mut position, mut half_extents) = (self.bounds.center(), self.bounds.half_extents());
        (position.z, half_extents.z) = (self.bounds.min.z + half, half);
        Some((Convex::Box(half_extents), Frame { position, ..Frame::IDENTITY }))
    }

    /// Appends the triangles that may be in `region`, and those of terrain that are above it.
    pub fn triangles_in(&self, region: &Bounds, out: &mut Vec<u32>) {
        if !self.bounds.overlaps(region) {
            return;
        }
        let cells = match &self.index {
            Index::Tree(tree) => return out.extend(tree.intersect_aabb(&region.to_parry())),
            Index::Grid(cells) => cells,
        };
        let [columns, rows] = [0, 1].map(|axis| {
            let (start, end) = (self.bounds.min[axis], self.bounds.max[axis]);
            let scale = cells[axis] as f64 / (end - start);
            let cell = |x: f64| (((x - start) * scale) as usize).min(cells[axis] - 1);
            cell(region.min[axis])..cell(region.max[axis]) + 1
        });
        let is_high = |&vertex: &u32| self.vertices[vertex as usize].z >= region.min.z;
        for row in rows.map(|row| row * cells[0]) {
            let indices = 2 * (row + columns.start)..2 * (row + columns.end);
            out.extend(
                indices.filter(|&i| self.triangles[i].iter().any(is_high)).map(|i| i as u32),
            );
        }
    }

    pub fn triangle(&self, index: u32) -> Triangle {
        let ids = self.triangles[index as usize];
        let corners @ [a, b, c] = ids.map(|i| self.vertices[i as usize]);
        Triangle { corners, normal: (b - a).cross(&(c - a)).normalize(), ids }
    }

    /// Whether `normal` is one of the whole surface, at the edge or corner of `triangle` that leads
    /// along it. It is not if a neighbouring triangle rises higher there.
    pub fn exposes(&self, triangle: &Triangle, normal: &Vec3) -> bool {
        let [top, second, _] = triangle.ranked(normal);
        let (peak, other) = (triangle.ids[top], triangle.ids[second]);
        let from_peak = |vertex: u32| self.vertices[vertex as usize] - triangle.corners[top];
        let edge = from_peak(other).normalize();
        let is_edge = edge.dot(normal) > -LEVEL;
        let fan = &self.fans[self.fan_starts[peak as usize]..self.fan_starts[peak as usize + 1]];
        let neighbours = fan.iter().map(|&index| self.triangles[index as usize]);
        !neighbours.filter(|corners| !is_edge || corners.contains(&other)).flatten().any(|vertex| {
            let offset = from_peak(vertex);
            let across = if is_edge { offset - edge * edge.dot(&offset) } else { offset };
            across.dot(normal) > RISE * offset.norm()
        })
    }
}

/// Joins vertices at the same position, as files of loose triangles need, and drops slivers.
fn weld(mesh: &Mesh) -> (Vec<Vec3>, Vec<[u32; 3]>) {
    let (mut vertices, mut indices) = (Vec::new(), HashMap::new());
    let cell = 1e-10 * Bounds::of_points(mesh.vertices()).half_extents().max();
    let origin = mesh.vertices()[0];
    let mut index_of = |vertex: Vec3| {
        *indices
            .entry(<[i64; 3]>::from((vertex - origin).map(|x| (x / cell).round() as i64)))
            .or_insert_with(|| {
                vertices.push(vertex);
                vertices.len() as u32 - 1
            })
    };
    let mut triangles: Vec<[u32; 3]> = mesh
        .triangles()
        .iter()
        .map(|corners| corners.map(|i| index_of(mesh.vertices()[i as usize])))
        .collect();
    triangles.retain(|corners| {
        let [a, b, c] =
            sides(corners).map(|[from, to]| vertices[to as usize] - vertices[from as usize]);
        a.cross(&b).norm() > 1e-12 * (a.norm_squared() + b.norm_squared() + c.norm_squared())
    });
    (vertices, triangles)
}
