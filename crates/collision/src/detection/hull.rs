//! Convex hulls, and their polygonal faces.

use std::cmp::Ordering;
use std::collections::HashMap;

use linkwork_math::{Vec3, perpendiculars};

use super::bounds::{Bounds, from_parry, to_parry};
use crate::shape::check_volume;
use crate::{Mesh, ShapeError};

/// Triangles within this angle make one face. It covers vertices that were stored as 32-bit floats.
const COPLANAR: f64 = 2e-6;
/// Up to this many vertices, trying all of them is faster than climbing along edges.
const FEW_VERTICES: usize = 32;

/// The smallest convex mesh that holds `points`, with its triangles facing outwards.
pub fn convex_hull(points: &[Vec3]) -> Result<Mesh, ShapeError> {
    if let Some(index) = points.iter().position(|p| !p.iter().all(|x| x.is_finite())) {
        return Err(ShapeError::NotFinite { what: "vertex", index });
    }
    check_volume(points)?;
    let points: Vec<_> = points.iter().map(to_parry).collect();
    let (vertices, triangles) =
        parry3d_f64::transformation::try_convex_hull(&points).map_err(|_| ShapeError::FlatHull)?;
    let mesh = Mesh::new(vertices.into_iter().map(from_parry).collect(), triangles)?;
    mesh.mass_properties(1.0).map_err(|_| ShapeError::FlatHull)?;
    Ok(mesh)
}

#[derive(Debug)]
pub struct Polyhedron {
    pub vertices: Vec<Vec3>,
    pub faces: Vec<Face>,
    /// For each vertex, the edges that leave it.
    edges: Vec<Vec<Edge>>,
    /// For each vertex, its neighbours in the triangulation.
    neighbours: Vec<Vec<usize>>,
    pub bounds: Bounds,
    pub center: Vec3,
    /// The distances from the centre to the nearest face and to the farthest vertex.
    pub thickness: f64,
    pub radius: f64,
}

#[derive(Debug)]
pub struct Face {
    pub normal: Vec3,
    /// Anticlockwise about the normal.
    pub corners: Vec<u32>,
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
        for (face, Face { corners, .. }) in faces.iter().enumerate() {
            for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                let direction = (vertices[to as usize] - vertices[from as usize]).normalize();
                edges[from as usize].push(Edge { ends: [from, to], face, direction });
                edges[to as usize].push(Edge { ends: [to, from], face, direction: -direction });
            }
        }
        let mut neighbours = vec![Vec::new(); vertices.len()];
        for [from, to] in mesh.triangles().iter().flat_map(sides) {
            neighbours[from as usize].push(to as usize);
        }
        let depth =
            |face: &Face| face.normal.dot(&(vertices[face.corners[0] as usize] - center)).abs();
        Ok(Self {
            bounds: Bounds::of_points(&vertices),
            thickness: faces.iter().map(depth).reduce(f64::min).ok_or(ShapeError::FlatHull)?,
            radius: vertices.iter().map(|v| (v - center).norm()).fold(0.0, f64::max),
            vertices,
            faces,
            edges,
            neighbours,
            center,
        })
    }

    /// The vertex that is farthest along `direction`.
    pub fn support(&self, direction: &Vec3) -> usize {
        let height = |i: usize| (i, self.vertices[i].dot(direction));
        let higher =
            |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
        let stride = self.vertices.len().div_ceil(FEW_VERTICES);
        let mut best = (0..self.vertices.len()).step_by(stride).map(height).fold(height(0), higher);
        if stride == 1 {
            return best.0;
        }
        loop {
            let next = self.neighbours[best.0].iter().copied().map(height).fold(best, higher);
            if next.0 == best.0 {
                return best.0;
            }
            best = next;
        }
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
        let score = |edge: &&Edge| {
            (edge.direction.dot(direction), self.faces[edge.face].normal.dot(direction))
        };
        let by_score =
            |a: &&Edge, b: &&Edge| score(a).partial_cmp(&score(b)).unwrap_or(Ordering::Equal);
        // A vertex in the middle of a merged face has no edges, and then that face is on top.
        let top = self.edges[self.support(direction)].iter().max_by(by_score);
        let by_face = |a: &&Edge, b: &&Edge| score(a).1.total_cmp(&score(b).1);
        *top.or_else(|| self.edges.iter().flatten().max_by(by_face)).expect("a hull has a face")
    }
}

pub fn sides(&[a, b, c]: &[u32; 3]) -> [[u32; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

/// Grows each face from its largest triangle, whose normal is the most accurate.
fn merge_triangles(mesh: &Mesh) -> Vec<Face> {
    let (vertices, triangles) = (mesh.vertices(), mesh.triangles());
    let area = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|i| vertices[i as usize]);
        (b - a).cross(&(c - a))
    };
    let areas: Vec<Vec3> = triangles.iter().map(area).collect();
    let owners: HashMap<[u32; 2], usize> =
        triangles.iter().enumerate().flat_map(|(i, t)| sides(t).map(|side| (side, i))).collect();
    let mut seeds: Vec<usize> = (0..triangles.len()).collect();
    seeds.sort_by(|&i, &j| areas[j].norm_squared().total_cmp(&areas[i].norm_squared()));

    let (mut faces, mut is_taken) = (Vec::new(), vec![false; triangles.len()]);
    for seed in seeds {
        let Some(normal) = areas[seed].try_normalize(0.0).filter(|_| !is_taken[seed]) else {
            continue;
        };
        let (mut pending, mut corners) = (vec![seed], Vec::new());
        is_taken[seed] = true;
        while let Some(triangle) = pending.pop() {
            corners.extend(triangles[triangle]);
            for [from, to] in sides(&triangles[triangle]) {
                let Some(&next) = owners.get(&[to, from]) else { continue };
                if !is_taken[next]
                    && areas[next].cross(&normal).norm() <= COPLANAR * areas[next].dot(&normal)
                {
                    is_taken[next] = true;
                    pending.push(next);
                }
            }
        }
        let corners = outline(vertices, corners, &normal);
        if corners.len() >= 3 {
            faces.push(Face { normal, corners });
        }
    }
    faces
}

/// The convex outline of coplanar vertices, by Andrew's monotone chain.
fn outline(vertices: &[Vec3], mut corners: Vec<u32>, normal: &Vec3) -> Vec<u32> {
    // A slanted sort axis keeps the edges of ordinary shapes from being tied along it.
    let [s, t] = perpendiculars(normal);
    let (slanted, at) = (s + t * std::f64::consts::FRAC_1_PI, |i: u32| vertices[i as usize]);
    corners.sort_by(|&i, &j| at(i).dot(&slanted).total_cmp(&at(j).dot(&slanted)).then(i.cmp(&j)));
    corners.dedup();
    let mut outline = Vec::new();
    for _ in 0..2 {
        let start = outline.len();
        for &next in &corners {
            while let [.., before, last] = outline[start..] {
                let (a, b) = (at(last) - at(before), at(next) - at(last));
                if a.cross(&b).dot(normal) > 1e-12 * a.norm() * b.norm() {
                    break;
                }
                outline.pop();
            }
            outline.push(next);
        }
        outline.pop();
        corners.reverse();
    }
    outline
}
