//! The polygonal faces of a convex hull.

use std::collections::HashMap;

use linkwork_math::{Vec3, perpendiculars};

use crate::Mesh;

/// Triangles within this angle make one face. It covers vertices that were stored as 32-bit floats.
const COPLANAR: f64 = 2e-6;
/// So many corners stay within 4% of the radius of a round face.
const MOST_CORNERS: usize = 12;

#[derive(Debug)]
pub struct Face {
    pub normal: Vec3,
    /// Anticlockwise about the normal.
    pub corners: Vec<u32>,
    /// The corners that stand for it in a manifold: all of them, unless they are many.
    pub outline: Vec<u32>,
    /// The vertices on the face that are no corners of it.
    pub inner: Vec<u32>,
    /// The sides between its triangles, as they lead away from a corner.
    pub diagonals: Vec<[u32; 2]>,
    /// The unit outward normal, in the face's plane, and the offset of the edge after each corner.
    borders: Vec<(Vec3, f64)>,
}

impl Face {
    /// Whether a point is over the face, or misses it by no more than `tolerance`.
    pub fn covers(&self, point: &Vec3, tolerance: f64) -> bool {
        self.borders.iter().all(|(outward, offset)| outward.dot(point) - offset <= tolerance)
    }
}

pub fn sides(&[a, b, c]: &[u32; 3]) -> [[u32; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

/// Grows each face from its largest triangle, whose normal is the most accurate.
pub fn merge_triangles(mesh: &Mesh) -> Vec<Face> {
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
        let mut diagonals = Vec::new();
        is_taken[seed] = true;
        while let Some(triangle) = pending.pop() {
            corners.extend(triangles[triangle]);
            diagonals.extend(sides(&triangles[triangle]));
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
        corners.sort_unstable();
        corners.dedup();
        let mut inner = corners.clone();
        let corners = outline(vertices, corners, &normal);
        inner.retain(|vertex| !corners.contains(vertex));
        diagonals.sort_unstable();
        let is_diagonal = |&[from, to]: &[u32; 2]| {
            diagonals.binary_search(&[to, from]).is_ok() && inner.binary_search(&from).is_err()
        };
        let diagonals = diagonals.iter().copied().filter(is_diagonal).collect();
        if corners.len() >= 3 {
            let border = |(&from, &to): (&u32, &u32)| {
                let from = vertices[from as usize];
                let outward = (vertices[to as usize] - from).cross(&normal).normalize();
                (outward, outward.dot(&from))
            };
            let borders = corners.iter().zip(corners.iter().cycle().skip(1)).map(border).collect();
            let outline = simplify(vertices, corners.clone());
            faces.push(Face { normal, corners, outline, inner, diagonals, borders });
        }
    }
    faces
}

/// Cuts off the corner that costs the least area, until few are left.
fn simplify(vertices: &[Vec3], mut corners: Vec<u32>) -> Vec<u32> {
    while corners.len() > MOST_CORNERS {
        let at = |i: usize| vertices[corners[i % corners.len()] as usize];
        let areas = (1..=corners.len())
            .map(|i| (i, (at(i) - at(i - 1)).cross(&(at(i + 1) - at(i))).norm_squared()));
        let smallest = areas.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(i, _)| i);
        corners.remove(smallest % corners.len());
    }
    corners
}

/// The convex outline of coplanar vertices, by Andrew's monotone chain.
fn outline(vertices: &[Vec3], mut corners: Vec<u32>, normal: &Vec3) -> Vec<u32> {
    // A slanted sort axis keeps the edges of ordinary shapes from being tied along it.
    let [s, t] = perpendiculars(normal);
    let (slanted, at) = (s + t * std::f64::consts::FRAC_1_PI, |i: u32| vertices[i as usize]);
    corners.sort_by(|&i, &j| at(i).dot(&slanted).total_cmp(&at(j).dot(&slanted)).then(i.cmp(&j)));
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
