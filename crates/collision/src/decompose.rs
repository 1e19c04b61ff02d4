//! A hollow mesh as convex pieces, by parry's V-HACD.

use std::collections::{BTreeSet, HashSet};

use linkwork_math::{Pose, Vec3};
use parry3d_f64::math::{IVector, Vector};
use parry3d_f64::transformation::vhacd::{VHACD, VHACDParameters};
use parry3d_f64::transformation::voxelization::VoxelSet;

use crate::shape::{check_size, check_volume};
use crate::{Mesh, Shape, ShapeError, convex_hull};

/// Voxels along the mesh's longest side.
const RESOLUTION: u32 = 64;
/// A piece is cut again while its hull adds more than this share of the whole hull's volume.
const CONCAVITY: f64 = 0.002;
/// Pieces are halved at most eight times.
const MAX_HULLS: u32 = 128;
/// A piece's corners are its farthest points in this many directions, about 6° apart.
const DIRECTIONS: u32 = 1000;
/// A flat piece of a sheet is given this thickness, as a share of the mesh's size.
const SHEET_THICKNESS: f64 = 1e-3;

impl Mesh {
    /// The volume of the convex hull over that of the solid, if the surface is closed. It is one for
    /// a convex mesh.
    pub fn hull_ratio(&self) -> Option<f64> {
        let solid = self.mass_properties(1.0).ok()?.mass;
        Some(convex_hull(self.vertices()).ok()?.mass_properties(1.0).ok()?.mass / solid)
    }
}

/// Convex pieces that together make up the mesh and leave its hollows open. The same mesh always
/// gives the same pieces.
///
/// The mesh is divided into voxels, 64 along its longest side, and cut by planes until the hull of
/// each piece adds at most 0.2% of the whole hull's volume to that piece, or there are 256 pieces.
/// The pieces take their corners from the triangles, not from the voxels. A convex mesh stays whole.
pub fn convex_decomposition(mesh: &Mesh) -> Result<Shape, ShapeError> {
    if mesh.triangles().is_empty() {
        return Err(ShapeError::Empty("triangles"));
    }
    check_volume(mesh.vertices())?;
    if mesh.hull_ratio().is_some_and(|ratio| (ratio - 1.0).abs() <= CONCAVITY) {
        return convex_hull(mesh.vertices()).map(Shape::convex_hull);
    }
    // parry's tolerances are absolute, so it is given the mesh in a unit cube.
    let mut unit: Vec<_> = mesh.vertices().iter().map(|&v| Vector::from_array(v.into())).collect();
    let (low, extent) = bounds(&unit);
    let size = extent.max_element();
    check_size("size", size)?;
    unit.iter_mut().for_each(|vertex| *vertex = (*vertex - low) / size);
    let low = Vec3::from(low.to_array());
    let parameters = VHACDParameters {
        concavity: CONCAVITY,
        max_convex_hulls: MAX_HULLS,
        ..VHACDParameters::default()
    };
    let whole = VoxelSet::voxelize(&unit, mesh.triangles(), RESOLUTION, parameters.fill_mode, true);
    // Cutting marks the voxels along each cut as surface too, so the inner ones are noted first.
    let inner: HashSet<_> =
        whole.voxels().iter().filter(|voxel| !voxel.is_on_surface).map(|v| v.coords).collect();
    let mut pieces = Vec::new();
    for voxels in VHACD::from_voxels(&parameters, whole).voxel_parts() {
        let mut points = voxels.compute_primitive_intersections(&unit, mesh.triangles());
        points.extend(inner_corners(voxels, &inner));
        let corners = solid_corners(points);
        // Voxels that only graze the surface hold no area of it.
        if check_volume(&corners).is_ok() {
            let hull = convex_hull(&corners)?;
            let corners = hull.vertices().iter().map(|corner| low + corner * size).collect();
            let hull = Mesh::new(corners, hull.triangles().to_vec())?;
            pieces.push((Pose::identity(), Shape::convex_hull(hull)));
        }
    }
    let shape = Shape::compound(pieces);
    shape.validate().map(|()| shape)
}

/// The lowest corner and the size of the box around some points.
fn bounds(points: &[Vector]) -> (Vector, Vector) {
    let [low, high] = [Vector::min, Vector::max]
        .map(|end| points.iter().copied().reduce(end).unwrap_or_default());
    (low, high - low)
}

/// The corners at both ends of each column of voxels that are wholly inside the mesh.
fn inner_corners(voxels: &VoxelSet, inner: &HashSet<IVector>) -> Vec<Vector> {
    let own: Vec<_> = voxels.voxels().iter().filter(|v| inner.contains(&v.coords)).collect();
    let mut corners = Vec::new();
    for column in own.chunk_by(|a, b| a.coords.truncate() == b.coords.truncate()) {
        for (end, z) in [(column[0], -0.5), (column[column.len() - 1], 0.5)] {
            let offsets = [[-0.5, -0.5], [-0.5, 0.5], [0.5, -0.5], [0.5, 0.5]];
            let center = voxels.get_voxel_point(end);
            corners.extend(offsets.map(|[x, y]| center + Vector::new(x, y, z) * voxels.scale));
        }
    }
    corners
}

/// The corners of the points' hull, thickened if it is flat. Voxels leave a lattice of points on
/// each face, among which parry's hull loses its way, so it is given only the farthest ones.
fn solid_corners(mut points: Vec<Vector>) -> Vec<Vec3> {
    const GOLDEN_ANGLE: f64 = 2.399_963_229_728_653;
    // Neighbouring voxels give the same corner, to within round-off.
    let mut seen = HashSet::new();
    points.retain(|point| seen.insert(point.to_array().map(|x| (x * 1e9).round() as i64)));
    let extent = bounds(&points).1;
    let scale = extent + SHEET_THICKNESS;
    let farthest = |k: f64| {
        let z = 1.0 - 2.0 * k / f64::from(DIRECTIONS);
        let ((sin, cos), radius) = ((k * GOLDEN_ANGLE).sin_cos(), (1.0 - z * z).sqrt());
        // Stretched so that a thin piece is sampled as evenly as a round one.
        let direction = Vector::new(radius * cos, radius * sin, z) / scale;
        let reaches = points.iter().map(|point| point.dot(direction)).enumerate();
        reaches.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    };
    let found: BTreeSet<_> = (0..DIRECTIONS).filter_map(|k| farthest(f64::from(k) + 0.5)).collect();
    let corners: Vec<Vec3> =
        found.into_iter().map(|index| points[index].to_array().into()).collect();
    if check_volume(&corners).is_ok() {
        return corners;
    }
    let offset = Vec3::ith(extent.min_position(), SHEET_THICKNESS / 2.0);
    corners.iter().flat_map(|corner| [corner + offset, corner - offset]).collect()
}
