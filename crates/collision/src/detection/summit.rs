//! The farthest vertex of a hull along a direction.
//!
//! A table on the faces of a cube gives a vertex near it, and the rest is a climb along edges. The
//! start depends on the direction alone, so ties always end at the same vertex.

use linkwork_math::{Vec3, perpendiculars};

use super::faces::{Face, sides};
use crate::Mesh;

/// The table has about this many cells for each vertex.
const CELLS_PER_VERTEX: f64 = 4.0;
/// A face with more corners than this is crossed by shortcuts.
const FEW_CORNERS: usize = 8;
/// A cap with more vertices than this is sampled.
const MOST_IN_CAP: usize = 16;
/// Samples are tilted by at least this, rad, to reach across a face that is flat but for round-off.
const LEAST_TILT: f64 = 1e-4;
/// The directions in which it is sampled. They are turned off the axes, along which edges often tie.
const SAMPLES: [[f64; 2]; 6] =
    [[0.98, 0.2], [0.32, 0.95], [-0.66, 0.75], [-0.98, -0.2], [-0.32, -0.95], [0.66, -0.75]];

#[derive(Debug)]
pub struct Summits {
    vertices: Vec<Vertex>,
    /// The neighbours of all vertices along [`paths`].
    neighbours: Vec<u32>,
    /// The summit for the middle of each cell: six faces of `side` × `side`.
    table: Vec<u32>,
    side: usize,
}

#[derive(Clone, Copy, Debug)]
struct Vertex {
    position: Vec3,
    /// Its range of the neighbours.
    start: u32,
    end: u32,
}

impl Summits {
    pub fn new(hull: &Mesh, faces: &[Face]) -> Self {
        let edges = paths(hull, faces);
        let start = |vertex: u32| edges.partition_point(|edge| edge[0] < vertex) as u32;
        let vertex = |(i, &position)| Vertex { position, start: start(i), end: start(i + 1) };
        let vertices: Vec<Vertex> = (0..).zip(hull.vertices()).map(vertex).collect();
        let side = (CELLS_PER_VERTEX * vertices.len() as f64 / 6.0).sqrt().ceil() as usize;
        let neighbours = edges.iter().map(|edge| edge[1]).collect();
        let mut summits = Self { vertices, neighbours, table: Vec::new(), side };

        let mut summit = edges[0][0] as usize;
        for cell in 0..6 * side * side {
            let (face, across) = (cell / (side * side), [cell / side % side, cell % side]);
            let [u, v] = across.map(|i| (2 * i + 1) as f64 / side as f64 - 1.0);
            let w = if face % 2 == 0 { 1.0 } else { -1.0 };
            let direction = Vec3::from([[w, u, v], [u, w, v], [u, v, w]][face / 2]);
            summit = summits.climb(summit, &direction);
            summits.table.push(summit as u32);
        }
        summits
    }

    #[inline]
    pub fn find(&self, direction: &Vec3) -> usize {
        let ([x, y, z], size) = (<[f64; 3]>::from(*direction), direction.abs());
        let (axis, w, u, v) = if size.x >= size.y && size.x >= size.z {
            (0, x, y, z)
        } else if size.y >= size.z {
            (1, y, x, z)
        } else {
            (2, z, x, y)
        };
        let half = 0.5 * self.side as f64;
        let scale = half / w.abs();
        let [u, v] = [u, v].map(|x| ((x * scale + half) as u32 as usize).min(self.side - 1));
        let face = 2 * axis + usize::from(w < 0.0);
        self.climb(self.table[(face * self.side + u) * self.side + v] as usize, direction)
    }

    #[inline]
    fn climb(&self, mut summit: usize, direction: &Vec3) -> usize {
        let mut height = self.vertices[summit].position.dot(direction);
        loop {
            let from = summit;
            for &next in self.neighbours_of(from) {
                let next_height = self.vertices[next as usize].position.dot(direction);
                if next_height > height {
                    (summit, height) = (next as usize, next_height);
                }
            }
            if summit == from {
                return summit;
            }
        }
    }

    #[inline]
    fn neighbours_of(&self, vertex: usize) -> &[u32] {
        let Vertex { start, end, .. } = self.vertices[vertex];
        &self.neighbours[start as usize..end as usize]
    }

    /// The vertices v with `direction` · v ≥ `least`, in ascending order. Edges join them all.
    ///
    /// If they are many, it keeps the summits of directions that are tilted by as much as raises a
    /// point at the distance `width` to the top. A turn of that size brings no others into touch.
    pub fn above<'a>(
        &self,
        direction: &Vec3,
        least: f64,
        width: f64,
        found: &'a mut Vec<u32>,
    ) -> &'a [u32] {
        let height = |vertex: u32| self.vertices[vertex as usize].position.dot(direction);
        let top = self.find(direction) as u32;
        found.clear();
        found.extend((height(top) >= least).then_some(top));
        let mut done = 0;
        while done < found.len() && found.len() <= MOST_IN_CAP {
            for &next in self.neighbours_of(found[done] as usize) {
                if height(next) >= least && !found.contains(&next) {
                    found.push(next);
                    if found.len() > MOST_IN_CAP {
                        break;
                    }
                }
            }
            done += 1;
        }
        if found.len() > MOST_IN_CAP {
            let [s, t] = perpendiculars(&direction.normalize());
            let tilt = ((height(top) - least) / width).max(LEAST_TILT);
            let summit = |[x, y]: [f64; 2]| self.find(&(direction + (s * x + t * y) * tilt)) as u32;
            found.truncate(1);
            found.extend(SAMPLES.into_iter().map(summit).filter(|&vertex| height(vertex) >= least));
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// The sorted, directed edges to climb along. They are the triangles', but for those across a large
/// face, which often all fan out from one corner. Its corners are joined to every second, every
/// fourth and so on instead.
fn paths(hull: &Mesh, faces: &[Face]) -> Vec<[u32; 2]> {
    let large = || faces.iter().filter(|face| face.corners.len() > FEW_CORNERS);
    let mut diagonals: Vec<[u32; 2]> = large().flat_map(|face| face.diagonals.clone()).collect();
    diagonals.sort_unstable();
    let sides = hull.triangles().iter().flat_map(sides);
    let mut edges: Vec<_> = sides.filter(|side| diagonals.binary_search(side).is_err()).collect();
    for Face { corners, .. } in large() {
        let count = corners.len();
        for stride in (0..count.ilog2()).map(|level| 1 << level) {
            let link = |i: usize| [corners[i], corners[(i + stride) % count]];
            edges.extend((0..count).step_by(stride).map(link).flat_map(|[a, b]| [[a, b], [b, a]]));
        }
    }
    edges.sort_unstable();
    edges.dedup();
    edges
}
