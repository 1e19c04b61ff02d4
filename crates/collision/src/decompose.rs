//! A hollow mesh as convex pieces, by cutting it until no piece's hull holds an empty voxel.

mod voxels;

use std::collections::{BTreeSet, HashSet};

use linkwork_math::{Pose, Vec3};
use parry3d_f64::math::Vector;

use crate::shape::{check_size, check_volume, longest_offset};
use crate::{Mesh, Shape, ShapeError, convex_hull};
use voxels::{Block, Hollow, Voxels};

/// A side that is shorter than this share of the longest is not stretched all the way to a cube.
const SHORTEST_SIDE: f64 = 1.0 / 32.0;
/// A mesh counts as convex if its hull adds at most this share to its volume.
const CONCAVITY: f64 = 0.002;
const MOST_PIECES: usize = 256;
/// A piece's corners are its farthest points in this many directions, about 6° apart. Fewer will do to
/// compare cuts.
const DIRECTIONS: u32 = 1000;
const ROUGH_DIRECTIONS: u32 = 150;
/// A cut between opposite walls is charged this share of the difference between its sides' volumes.
const IMBALANCE: f64 = 0.05;
/// A flat piece of a sheet is given this thickness, as a share of the mesh's size across it.
const SHEET_THICKNESS: f64 = 1e-3;
/// A piece that is narrower than this share of the mesh only grazes it.
const SLIVER: f64 = 1e-5;

impl Mesh {
    /// The volume of the convex hull over that of the solid, if the surface is closed. It is one for
    /// a convex mesh.
    #[doc(hidden)]
    pub fn hull_ratio(&self) -> Option<f64> {
        let solid = self.mass_properties(1.0).ok()?.mass;
        Some(convex_hull(self.vertices()).ok()?.mass_properties(1.0).ok()?.mass / solid)
    }
}

/// Convex pieces that together make up the mesh and leave its hollows open. The same mesh always
/// gives the same pieces.
///
/// The mesh is divided into voxels, 64 along each of its axes, and cut by planes until no piece's hull
/// holds the centre of an empty voxel, or there are 256 pieces. The pieces take their corners from the
/// triangles, not from the voxels. A convex mesh stays whole.
pub fn convex_decomposition(mesh: &Mesh) -> Result<Shape, ShapeError> {
    if mesh.triangles().is_empty() {
        return Err(ShapeError::Empty("triangles"));
    }
    check_volume(mesh.vertices())?;
    if mesh.hull_ratio().is_some_and(|ratio| (ratio - 1.0).abs() <= CONCAVITY) {
        return convex_hull(mesh.vertices()).map(Shape::convex_hull);
    }
    // parry's tolerances are absolute, so it is given the mesh in a unit cube. Stretching keeps
    // convexity, and gives a slender mesh as many voxels across as along.
    let mut unit: Vec<_> = mesh.vertices().iter().map(|&v| Vector::from_array(v.into())).collect();
    let (low, extent) = bounds(&unit);
    check_size("size", extent.max_element())?;
    let size = extent.max(Vector::splat(SHORTEST_SIDE * extent.max_element()));
    unit.iter_mut().for_each(|vertex| *vertex = (*vertex - low) / size);

    let voxels = Voxels::new(&unit, mesh.triangles());
    let triangles: Vec<_> =
        mesh.triangles().iter().map(|own| own.map(|k| unit[k as usize])).collect();
    let mut pieces = Vec::from_iter(Piece::new(&voxels, voxels.whole(), &triangles));
    while pieces.len() < MOST_PIECES {
        let hollows = pieces.iter().enumerate().filter_map(|(k, piece)| Some((k, piece.hollow?)));
        let Some((k, hollow)) = hollows.max_by_key(|(_, hollow)| hollow.depth) else { break };
        let piece = pieces.swap_remove(k);
        for block in piece.best_cut(&voxels, &hollow) {
            pieces.extend(Piece::new(&voxels, block, &piece.triangles));
        }
    }

    let [low, size] = [low, size].map(|own| Vec3::from(own.to_array()));
    let placed = |Piece { hull, .. }: &Piece| {
        let corners =
            hull.vertices().iter().map(|corner| low + corner.component_mul(&size)).collect();
        Ok((Pose::identity(), Shape::convex_hull(Mesh::new(corners, hull.triangles().to_vec())?)))
    };
    let shape = Shape::compound(pieces.iter().map(placed).collect::<Result<Vec<_>, ShapeError>>()?);
    shape.validate().map(|()| shape)
}

/// The part of the mesh that is in a block of voxels.
struct Piece {
    block: Block,
    /// Those that reach into the block.
    triangles: Vec<[Vector; 3]>,
    hull: Mesh,
    /// Where the hull is farthest from the mesh.
    hollow: Option<Hollow>,
}

impl Piece {
    /// There is none if the block only grazes the surface.
    fn new(voxels: &Voxels, block: Block, triangles: &[[Vector; 3]]) -> Option<Self> {
        let block = voxels.shrink(&block)?;
        let (points, triangles) = voxels.clip(&block, triangles);
        let hull = solid_hull(points, DIRECTIONS)?;
        Some(Self { hollow: voxels.deepest_hollow(&block, &hull), block, triangles, hull })
    }

    /// The sides of the cut, through the hollow or along one of its walls, whose hulls are smallest.
    ///
    /// No single cut makes the hulls of a ring smaller. So the cut is across an axis along which the
    /// hollow has the most walls.
    fn best_cut(&self, voxels: &Voxels, hollow: &Hollow) -> [Block; 2] {
        let walls = [0, 1, 2].map(|axis| voxels.walls(&self.block, hollow.voxel, axis));
        let counts = walls.map(|own| own.iter().flatten().count());
        let most = counts.into_iter().max().unwrap_or(0);
        let volume = |block: &Block| {
            let hull = solid_hull(voxels.clip(block, &self.triangles).0, ROUGH_DIRECTIONS);
            hull.and_then(|hull| hull.mass_properties(1.0).ok()).map_or(0.0, |own| own.mass)
        };
        let mut best = (f64::INFINITY, [self.block.clone(), Block::default()]);
        for axis in (0..3).filter(|&axis| counts[axis] == most) {
            let (range, at) = (&self.block[axis], hollow.voxel[axis]);
            let places = [at.max(range.start + 1), range.start.midpoint(range.end)];
            let places: BTreeSet<_> = walls[axis].into_iter().flatten().chain(places).collect();
            for place in places.into_iter().filter(|&own| range.start < own && own < range.end) {
                let mut sides = [self.block.clone(), self.block.clone()];
                (sides[0][axis].end, sides[1][axis].start) = (place, place);
                let [a, b] = sides.each_ref().map(volume);
                let cost = a + b + if most == 2 { IMBALANCE * (a - b).abs() } else { 0.0 };
                if cost < best.0 {
                    best = (cost, sides);
                }
            }
        }
        best.1
    }
}

/// The lowest corner and the size of the box around some points.
fn bounds(points: &[Vector]) -> (Vector, Vector) {
    let [low, high] = [Vector::min, Vector::max]
        .map(|end| points.iter().copied().reduce(end).unwrap_or_default());
    (low, high - low)
}

/// The points' hull, thickened if it is flat, or none if they are in line. Clipping leaves many points
/// on each face, among which parry's hull loses its way, so it is given only the farthest ones.
fn solid_hull(mut points: Vec<Vector>, directions: u32) -> Option<Mesh> {
    const GOLDEN_ANGLE: f64 = 2.399_963_229_728_653;
    // Neighbouring voxels give the same corner, to within round-off.
    let mut seen = HashSet::new();
    points.retain(|point| seen.insert(point.to_array().map(|x| (x * 1e9).round() as i64)));
    let scale = bounds(&points).1 + SHEET_THICKNESS;
    let farthest = |k: f64| {
        let z = 1.0 - 2.0 * k / f64::from(directions);
        let ((sin, cos), radius) = ((k * GOLDEN_ANGLE).sin_cos(), (1.0 - z * z).sqrt());
        // Stretched so that a thin piece is sampled as evenly as a round one.
        let direction = Vector::new(radius * cos, radius * sin, z) / scale;
        let reaches = points.iter().map(|point| point.dot(direction)).enumerate();
        reaches.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    };
    let found: BTreeSet<_> = (0..directions).filter_map(|k| farthest(f64::from(k) + 0.5)).collect();
    let corners: Vec<Vec3> =
        found.into_iter().map(|index| points[index].to_array().into()).collect();
    let origin = *corners.first()?;
    let along = longest_offset(&corners, &|offset| offset)?.try_normalize(SLIVER)?;
    let normal = longest_offset(&corners, &|offset| along.cross(&offset))?.try_normalize(SLIVER)?;
    let is_flat =
        corners.iter().all(|own| normal.dot(&(own - origin)).abs() < SHEET_THICKNESS / 2.0);
    let thickened = || {
        let offset = normal * (SHEET_THICKNESS / 2.0);
        let sides = corners.iter().flat_map(|corner| [corner + offset, corner - offset]);
        convex_hull(&sides.collect::<Vec<_>>()).ok()
    };
    if is_flat { thickened() } else { convex_hull(&corners).ok().or_else(thickened) }
}
