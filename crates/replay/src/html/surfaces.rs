//! Packs large meshes into about three bytes a triangle. `viewer/surfaces.js` unpacks them.
//!
//! Positions are rounded to a grid, and normals are left for the viewer to find. Triangles are
//! visited across their edges, breadth first, so that each needs only its third corner. A code says
//! which that is: [`NONE`] if no triangle is left across the edge, [`NEW`] for a vertex not seen
//! before, and 2 + k for the vertex k before the newest. A new vertex is stored as its offset from
//! the point that completes a parallelogram with the triangle that led to it.

use std::collections::{HashMap, VecDeque};

use crate::mesh::{Mesh, double};

/// The cells along a mesh's longest side.
const CELLS: f64 = 65535.0;
const NONE: u32 = 0;
const NEW: u32 = 1;

type Point = [i32; 3];

/// Two streams of numbers of seven bits a byte, low bits first.
#[derive(Default)]
pub(super) struct Surfaces {
    pub codes: Vec<u8>,
    /// Three for each new vertex, with the sign in the lowest bit.
    pub offsets: Vec<u8>,
}

impl Surfaces {
    /// Packs a mesh, and returns its grid's origin and the size of a cell.
    pub fn add(&mut self, mesh: &Mesh) -> ([f64; 3], f64) {
        let [low, high] = mesh.corners().map(double);
        let cell = (high - low).max() / CELLS;
        let on_grid = |&position| ((double(position) - low) / cell).map(|x| x.round() as i32);
        let points: Vec<Point> = mesh.positions.iter().map(|p| on_grid(p).into()).collect();
        let triangles: Vec<_> =
            mesh.triangles.iter().map(|corners| corners.map(|i| points[i as usize])).collect();
        self.traverse(&triangles);
        (low.into(), cell)
    }

    fn traverse(&mut self, triangles: &[[Point; 3]]) {
        // The triangle to the left of each edge, and its third corner.
        let mut beside = HashMap::with_capacity(3 * triangles.len());
        for (index, &[a, b, c]) in triangles.iter().enumerate() {
            beside.extend([([a, b], (index, c)), ([b, c], (index, a)), ([c, a], (index, b))]);
        }
        let (mut is_visited, mut numbers) = (vec![false; triangles.len()], HashMap::new());
        for (seed, &[a, b, c]) in triangles.iter().enumerate() {
            if std::mem::replace(&mut is_visited[seed], true) {
                continue;
            }
            for (corner, guess) in [(a, [0; 3]), (b, a), (c, b)] {
                self.add_corner(&mut numbers, corner, guess);
            }
            // Each gate is an edge to cross, and the corner that lies behind it.
            let mut gates = VecDeque::from([[b, a, c], [c, b, a], [a, c, b]]);
            while let Some([a, b, behind]) = gates.pop_front() {
                match beside.get(&[a, b]) {
                    Some(&(index, c)) if !is_visited[index] => {
                        is_visited[index] = true;
                        let guess = [0, 1, 2].map(|k| a[k] + b[k] - behind[k]);
                        self.add_corner(&mut numbers, c, guess);
                        gates.extend([[c, b, a], [a, c, b]]);
                    }
                    _ => push(&mut self.codes, NONE),
                }
            }
        }
    }

    fn add_corner(&mut self, numbers: &mut HashMap<Point, u32>, corner: Point, guess: Point) {
        let count = numbers.len() as u32;
        let number = *numbers.entry(corner).or_insert(count);
        push(&mut self.codes, NEW + count - number);
        if number == count {
            for offset in [0, 1, 2].map(|k| corner[k] - guess[k]) {
                push(&mut self.offsets, ((offset << 1) ^ (offset >> 31)) as u32);
            }
        }
    }
}

fn push(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
