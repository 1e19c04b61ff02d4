//! Convex hulls.

use linkwork_math::{Mat3, Vec3};

use super::bounds::{Bounds, from_parry, to_parry};
use super::faces::{Face, merge_triangles};
use super::summit::Summits;
use crate::shape::check_volume;
use crate::{Mesh, ShapeError};

/// The smallest convex mesh that holds `points`, with its triangles facing outwards.
pub fn convex_hull(points: &[Vec3]) -> Result<Mesh, ShapeError> {
    if let Some(index) = points.iter().position(|p| !p.iter().all(|x| x.is_finite())) {
        return Err(ShapeError::NotFinite { what: "vertex", index });
    }
    check_volume(points)?;
    quickhull(points, |point| point).or_else(|_| {
        // Quickhull takes a thin sheet for a flat one. Hulls commute with affine maps, so the sheet is
        // stretched until it is round, and its hull is mapped back.
        let mean = points.iter().sum::<Vec3>() / points.len() as f64;
        let spread: Mat3 = points.iter().map(|p| (p - mean) * (p - mean).transpose()).sum();
        let root = spread.cholesky().ok_or(ShapeError::FlatHull)?.unpack();
        let stretch = root.try_inverse().ok_or(ShapeError::FlatHull)?;
        let round: Vec<_> = points.iter().map(|point| stretch * (point - mean)).collect();
        quickhull(&round, |point| mean + root * point)
    })
}

/// The hull with `place` applied to its vertices, unless it came out flat or folded.
fn quickhull(points: &[Vec3], place: impl Fn(Vec3) -> Vec3) -> Result<Mesh, ShapeError> {
    let points: Vec<_> = points.iter().map(to_parry).collect();
    let (vertices, triangles) =
        parry3d_f64::transformation::try_convex_hull(&points).map_err(|_| ShapeError::FlatHull)?;
    let mesh = Mesh::new(vertices.into_iter().map(from_parry).map(place).collect(), triangles)?;
    let whole = mesh.mass_properties(1.0).map_err(|_| ShapeError::FlatHull)?;
    // Six times the volume of the cone from the centre to a triangle, which is negative in a fold.
    let cone = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|i| mesh.vertices()[i as usize] - whole.center);
        a.dot(&b.cross(&c))
    };
    let is_convex = mesh.triangles().iter().all(|triangle| cone(triangle) > -1e-6 * whole.mass);
    if is_convex { Ok(mesh) } else { Err(ShapeError::FlatHull) }
}

#[derive(Debug)]
pub struct Polyhedron {
    pub vertices: Vec<Vec3>,
    pub faces: Vec<Face>,
    /// For each vertex, the edges that leave it, once for each of their faces.
    edges: Vec<Vec<Edge>>,
    /// For each vertex, an edge of each face that it is on without being a corner.
    inner_of: Vec<Vec<Edge>>,
    summits: Summits,
    pub bounds: Bounds,
    pub center: Vec3,
    /// The distances from the centre to the nearest face and to the farthest vertex.
    pub thickness: f64,
    pub radius: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub ends: [u32; 2],
    pub face: usize,
    direction: Vec3,
}

impl Polyhedron {
    pub fn new(points: &[Vec3]) -> Result<Self, ShapeError> {
        let mesh = convex_hull(points)?;
        let vertices = mesh.vertices().to_vec();
        let center = mesh.mass_properties(1.0).map_err(|_| ShapeError::FlatHull)?.center;
        let faces = merge_triangles(&mesh);
        let mut edges = vec![Vec::new(); vertices.len()];
        let mut inner_of = edges.clone();
        for (face, Face { corners, inner, .. }) in faces.iter().enumerate() {
            let edge = |from: u32, to: u32| {
                let direction = (vertices[to as usize] - vertices[from as usize]).normalize();
                Edge { ends: [from, to], face, direction }
            };
            for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                edges[from as usize].push(edge(from, to));
                edges[to as usize].push(edge(to, from));
            }
            inner.iter().for_each(|&v| inner_of[v as usize].push(edge(corners[0], corners[1])));
        }
        let depth =
            |face: &Face| face.normal.dot(&(vertices[face.corners[0] as usize] - center)).abs();
        Ok(Self {
            bounds: Bounds::of_points(&vertices),
            thickness: faces.iter().map(depth).reduce(f64::min).ok_or(ShapeError::FlatHull)?,
            radius: vertices.iter().map(|v| (v - center).norm()).fold(0.0, f64::max),
            summits: Summits::new(&mesh, &faces),
            vertices,
            faces,
            edges,
            inner_of,
            center,
        })
    }

    /// The vertex that is farthest along `direction`.
    #[inline]
    pub fn support(&self, direction: &Vec3) -> usize {
        self.summits.find(direction)
    }

    /// The vertices v with `direction` · v ≥ `least`, or a few that span them, in ascending order.
    pub fn vertices_above<'a>(
        &self,
        direction: &Vec3,
        least: f64,
        found: &'a mut Vec<u32>,
    ) -> &'a [u32] {
        self.summits.above(direction, least, self.radius, found)
    }

    /// The directions of the three most level edges at the top along `direction`.
    pub fn level_edges(&self, direction: &Vec3) -> [Option<Vec3>; 3] {
        let edges = &self.edges[self.support(direction)];
        let mut ceiling = f64::INFINITY;
        [(); 3].map(|()| {
            let slopes = edges.iter().map(|edge| (edge.direction, edge.direction.dot(direction)));
            let (edge, slope) =
                slopes.filter(|next| next.1 < ceiling).max_by(|a, b| a.1.total_cmp(&b.1))?;
            ceiling = slope;
            Some(edge)
        })
    }

    /// The most level edge at the top along `direction`, with the more level of its two faces.
    pub fn leading_edge(&self, direction: &Vec3) -> Edge {
        let top = self.support(direction);
        let level = |edge: &Edge| self.faces[edge.face].normal.dot(direction);
        let mut best = (None, f64::NEG_INFINITY);
        for edge in &self.edges[top] {
            let slope = edge.direction.dot(direction);
            if slope > best.1 || slope == best.1 && best.0.is_some_and(|e| level(edge) >= level(e))
            {
                best = (Some(edge), slope);
            }
        }
        // A vertex in the middle of a merged face has no edges, and then that face is on top.
        let by_face = |a: &&Edge, b: &&Edge| level(a).total_cmp(&level(b));
        let edge = best.0.or_else(|| self.inner_of[top].iter().max_by(by_face));
        *edge.or_else(|| self.edges.iter().flatten().max_by(by_face)).expect("a hull has a face")
    }
}
