//! A hollow mesh as convex pieces, by parry's V-HACD.

use linkwork_math::{Pose, Vec3};
use parry3d_f64::math::Vector;
use parry3d_f64::transformation::vhacd::{VHACD, VHACDParameters};
use parry3d_f64::transformation::voxelization::VoxelSet;

use crate::{Mesh, Shape, ShapeError, convex_hull};

/// Voxels along the mesh's longest side.
const RESOLUTION: u32 = 64;
/// A piece is cut again while its hull adds more than this share of the whole hull's volume.
const CONCAVITY: f64 = 0.002;
/// Pieces are halved at most eight times.
const MAX_HULLS: u32 = 128;
/// Corners are rounded to this many steps across the mesh.
const GRID: f64 = (1_u64 << 40) as f64;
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

/// Convex pieces that together hold the whole mesh and leave its hollows open. The same mesh always
/// gives the same pieces.
///
/// The mesh is divided into voxels, 64 along its longest side, and cut by planes until the hull of
/// each piece adds at most 0.2% of the whole hull's volume to that piece, or there are 256 pieces.
/// The pieces take their corners from the triangles, not from the voxels. A convex mesh stays whole.
pub fn convex_decomposition(mesh: &Mesh) -> Result<Shape, ShapeError> {
    if mesh.triangles().is_empty() {
        return Err(ShapeError::Empty("triangles"));
    }
    crate::shape::check_volume(mesh.vertices())?;
    if mesh.hull_ratio().is_some_and(|ratio| (ratio - 1.0).abs() <= CONCAVITY) {
        return convex_hull(mesh.vertices()).map(Shape::convex_hull);
    }
    // parry's tolerances are absolute, so it is given the mesh in a unit cube.
    let [low, high] = [Vec3::inf, Vec3::sup]
        .map(|end| mesh.vertices().iter().fold(mesh.vertices()[0], |so_far, v| end(&so_far, v)));
    let size = (high - low).max();
    crate::shape::check_size("size", size)?;
    let unit: Vec<_> =
        mesh.vertices().iter().map(|v| Vector::from_array(((v - low) / size).into())).collect();
    let parameters = VHACDParameters {
        resolution: RESOLUTION,
        concavity: CONCAVITY,
        max_convex_hulls: MAX_HULLS,
        ..VHACDParameters::default()
    };
    let decomposition = VHACD::decompose(&parameters, &unit, mesh.triangles(), true);
    let mut pieces = Vec::new();
    for voxels in decomposition.voxel_parts() {
        let Some(hull) = piece(voxels, &unit, mesh.triangles()) else { continue };
        let corners = hull.vertices().iter().map(|corner| low + corner * size).collect();
        let hull = Mesh::new(corners, hull.triangles().to_vec())?;
        pieces.push((Pose::identity(), Shape::convex_hull(hull)));
    }
    let shape = Shape::compound(pieces);
    shape.validate().map(|()| shape)
}

/// The hull of the surface within some voxels and of the solid behind it, unless they hold nothing.
fn piece(voxels: &VoxelSet, vertices: &[Vector], triangles: &[[u32; 3]]) -> Option<Mesh> {
    let mut points = voxels.compute_primitive_intersections(vertices, triangles);
    let inner = voxels.voxels().iter().filter(|voxel| !voxel.is_on_surface);
    points.extend(inner.map(|voxel| voxels.get_voxel_point(voxel)));
    // Rounding merges the copies of a corner that neighbouring voxels give.
    let snapped = |point: &Vector| point.to_array().map(|x| (x * GRID).round() as i64);
    let mut cells: Vec<_> = points.iter().map(snapped).collect();
    cells.sort_unstable();
    cells.dedup();
    let points: Vec<Vec3> = cells.iter().map(|cell| cell.map(|x| x as f64 / GRID).into()).collect();
    let thickened = || {
        let offsets = [Vec3::x(), Vec3::y(), Vec3::z()].map(|axis| axis * SHEET_THICKNESS / 2.0);
        let around = |&point: &Vec3| offsets.map(|offset| [point + offset, point - offset]);
        convex_hull(&points.iter().flat_map(around).flatten().collect::<Vec<_>>())
    };
    convex_hull(&points).or_else(|_| thickened()).ok()
}
