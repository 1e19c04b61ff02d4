//! A mesh in the unit cube as voxels, which tell its solid from its hollows.

use std::collections::VecDeque;
use std::ops::Range;

use linkwork_math::Vec3;
use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::math::Vector;
use parry3d_f64::transformation::voxelization::{FillMode, VoxelSet};

use crate::Mesh;

/// Voxels along the side of the cube.
const RESOLUTION: u32 = 64;
/// Blocks are moved by this, so that a face between two of them is in only one.
const OFFSET: f64 = 1e-7;

type Voxel = [usize; 3];
/// The voxels in a range along each axis.
pub type Block = [Range<usize>; 3];

/// An empty voxel.
#[derive(Clone, Copy)]
pub struct Hollow {
    pub voxel: Voxel,
    /// The number of steps from it to the solid.
    pub depth: u8,
}

#[derive(Clone, Copy)]
struct Cell {
    /// As a [`Hollow`]'s, and zero in the solid.
    depth: u8,
    /// Whether it is wholly inside the mesh.
    is_inner: bool,
}

pub struct Voxels {
    /// The centre of the first voxel, and the side of each.
    origin: Vector,
    side: f64,
    counts: [usize; 3],
    cells: Vec<Cell>,
}

impl Voxels {
    pub fn new(vertices: &[Vector], triangles: &[[u32; 3]]) -> Self {
        let set = VoxelSet::voxelize(vertices, triangles, RESOLUTION, FillMode::default(), false);
        let solid = set.voxels().iter().map(|own| own.coords.to_array().map(|k| k as usize));
        let mut queue: VecDeque<Voxel> = solid.collect();
        let counts = [0, 1, 2].map(|axis| queue.iter().map(|own| own[axis] + 1).max().unwrap_or(0));
        let cells = vec![Cell { depth: u8::MAX, is_inner: false }; counts.iter().product()];
        let mut all = Self { origin: set.origin, side: set.scale, counts, cells };
        for (&voxel, own) in queue.iter().zip(set.voxels()) {
            let index = all.index(voxel);
            all.cells[index] = Cell { depth: 0, is_inner: !own.is_on_surface };
        }
        while let Some(voxel) = queue.pop_front() {
            for (axis, step) in (0..3).flat_map(|axis| [(axis, -1), (axis, 1)]) {
                let mut next = voxel;
                next[axis] = voxel[axis].wrapping_add_signed(step);
                if next[axis] < counts[axis] && all.cell(next).depth == u8::MAX {
                    let index = all.index(next);
                    all.cells[index].depth = all.cell(voxel).depth + 1;
                    queue.push_back(next);
                }
            }
        }
        all
    }

    fn index(&self, [x, y, z]: Voxel) -> usize {
        (x * self.counts[1] + y) * self.counts[2] + z
    }

    fn cell(&self, voxel: Voxel) -> Cell {
        self.cells[self.index(voxel)]
    }

    /// The point that is `shift` sides from a voxel's centre along every axis.
    fn point(&self, voxel: Voxel, shift: f64) -> Vector {
        self.origin + Vector::from_array(voxel.map(|k| k as f64 + shift)) * self.side
    }

    pub fn whole(&self) -> Block {
        self.counts.map(|count| 0..count)
    }

    /// The smallest block that has all of this one's solid, if it has any.
    pub fn shrink(&self, block: &Block) -> Option<Block> {
        let all = columns(block).flat_map(|[x, y]| block[2].clone().map(move |z| [x, y, z]));
        let solid = all.filter(|&voxel| self.cell(voxel).depth == 0);
        solid.map(|voxel| voxel.map(|k| k..k + 1)).reduce(|a, b| {
            [0, 1, 2].map(|axis| a[axis].start.min(b[axis].start)..a[axis].end.max(b[axis].end))
        })
    }

    /// Points that span the solid in a block, and the triangles that reach into it.
    pub fn clip(
        &self,
        block: &Block,
        triangles: &[[Vector; 3]],
    ) -> (Vec<Vector>, Vec<[Vector; 3]>) {
        let ends = [block.each_ref().map(|own| own.start), block.each_ref().map(|own| own.end)];
        let [low, high] = ends.map(|voxel| self.point(voxel, OFFSET - 0.5));
        let (bounds, mut points, mut within) = (Aabb::new(low, high), Vec::new(), Vec::new());
        let (mut polygon, mut scratch) = (Vec::new(), Vec::new());
        for triangle in triangles {
            polygon.extend(triangle);
            scratch.clear();
            bounds.clip_polygon_with_workspace(&mut polygon, &mut scratch);
            within.extend((!polygon.is_empty()).then_some(triangle));
            points.append(&mut polygon);
        }
        // The rest of the solid's corners are on the block's edges, where cuts meet.
        for corner in 0..8 {
            let side = [0, 1, 2].map(|axis| corner >> axis & 1);
            for axis in 0..3 {
                let mut edge = block[axis].clone().map(|k| {
                    let mut voxel = [0, 1, 2].map(|axis| ends[side[axis]][axis] - side[axis]);
                    voxel[axis] = k;
                    voxel
                });
                let is_inner = |voxel: &Voxel| self.cell(*voxel).is_inner;
                let last = if side[axis] == 0 { edge.find(is_inner) } else { edge.rfind(is_inner) };
                let outer = last.map(|voxel| [0, 1, 2].map(|axis| voxel[axis] + side[axis]));
                points.extend(outer.map(|voxel| self.point(voxel, OFFSET - 0.5)));
            }
        }
        (points, within)
    }

    /// The deepest of a block's empty voxels whose centres are in `hull`.
    pub fn deepest_hollow(&self, block: &Block, hull: &Mesh) -> Option<Hollow> {
        let plane = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|k| hull.vertices()[k as usize]);
            let normal = (b - a).cross(&(c - a)).try_normalize(1e-14)?;
            Some((normal, normal.dot(&a) + OFFSET))
        };
        let planes: Vec<_> = hull.triangles().iter().filter_map(plane).collect();
        let mut hollows = Vec::new();
        for [x, y] in columns(block) {
            let foot = Vec3::from(self.point([x, y, 0], 0.0).to_array());
            let (mut bottom, mut top) = (f64::NEG_INFINITY, f64::INFINITY);
            for (normal, offset) in &planes {
                let height = (offset - normal.dot(&foot)) / (normal.z * self.side);
                match normal.z.is_sign_positive() {
                    true => top = top.min(height),
                    false => bottom = bottom.max(height),
                }
            }
            let inside = block[2].clone().filter(|&z| (bottom..=top).contains(&(z as f64)));
            let all =
                inside.map(|z| Hollow { voxel: [x, y, z], depth: self.cell([x, y, z]).depth });
            hollows.extend(all.filter(|own| own.depth > 0));
        }
        let depth = hollows.iter().map(|own| own.depth).max()?;
        hollows.retain(|own| own.depth == depth);
        Some(hollows[hollows.len() / 2])
    }

    /// The boundaries at which the solid of a block begins, down and up an axis from an empty voxel.
    pub fn walls(&self, block: &Block, voxel: Voxel, axis: usize) -> [Option<usize>; 2] {
        let is_solid = |&k: &usize| {
            let mut other = voxel;
            other[axis] = k;
            self.cell(other).depth == 0
        };
        let below = (block[axis].start..voxel[axis]).rfind(is_solid);
        [below.map(|k| k + 1), (voxel[axis]..block[axis].end).find(is_solid)]
    }
}

fn columns(block: &Block) -> impl Iterator<Item = [usize; 2]> {
    block[0].clone().flat_map(|x| block[1].clone().map(move |y| [x, y]))
}
