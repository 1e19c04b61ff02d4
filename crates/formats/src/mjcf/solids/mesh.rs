//! Mesh assets, and MuJoCo's four ways of weighing one.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use linkwork_integration::collision::{Mesh, convex_hull};
use linkwork_math::{MassProperties, Mat3, Vec3};

use super::{MAX_ASSET_BYTES, words};
use crate::mjcf::read::{Attributes, Kind, Spec};
use crate::xml::Element;
use crate::{Error, ErrorKind, Result, text};

pub(super) type Surface = (Vec<Vec3>, Vec<[u32; 3]>);

pub(super) struct MeshAsset {
    pub mesh: Arc<Mesh>,
    /// At unit density, unless the mesh is too flat to weigh.
    pub mass: Result<MassProperties>,
    pub remarks: Remarks,
}

#[derive(Default)]
pub(super) struct Remarks {
    /// How MuJoCo would weigh it or collide it otherwise.
    pub difference: Option<&'static str>,
    pub has_concave_faces: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    /// Signed tetrahedra: exact for a closed surface.
    Solid,
    /// Unsigned tetrahedra, MuJoCo's default: exact for a convex mesh, and too heavy otherwise.
    Legacy,
    Shell,
}

impl MeshAsset {
    pub(super) fn read<'a>(spec: &'a Spec<'a>, element: Element<'a>) -> Result<Self> {
        let attributes = spec.with_defaults(element, Kind::Mesh)?;
        let ((mut vertices, mut triangles), remarks) = surface(spec, element)?;
        let origin = Vec3::from(attributes.array("refpos")?.unwrap_or_default());
        let turn = attributes.array("refquat")?.unwrap_or([1.0, 0.0, 0.0, 0.0]);
        let turn = attributes.unit_quaternion("refquat", turn)?.inverse();
        let scale = Vec3::from(attributes.array("scale")?.unwrap_or([1.0; 3]));
        for vertex in &mut vertices {
            *vertex = (turn * (*vertex - origin)).component_mul(&scale);
        }
        if scale.product() < 0.0 {
            triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        let hull = |mesh: &Mesh| convex_hull(mesh.vertices()).map_err(|e| element.invalid(e));
        let mut mesh = Mesh::new(vertices, triangles).map_err(|error| element.invalid(error))?;
        if mesh.triangles().is_empty() {
            mesh = hull(&mesh)?;
        }
        let exact = spec.settings("compiler").flag("exactmeshinertia", false)?;
        let measure = attributes.keyword("inertia", &["legacy", "convex", "exact", "shell"])?;
        let mass = match measure.unwrap_or(if exact { "exact" } else { "legacy" }) {
            "convex" => hull(&mesh).ok().and_then(|hull| weigh(&hull, Measure::Solid)),
            "exact" => weigh(&mesh, Measure::Solid),
            "shell" => weigh(&mesh, Measure::Shell),
            _ => weigh(&mesh, Measure::Legacy),
        };
        let flat = "it encloses no volume, or faces inwards; weigh it with inertia=\"shell\"";
        let mass = mass.ok_or_else(|| element.invalid(flat));
        Ok(Self { mesh: Arc::new(mesh), mass, remarks })
    }
}

/// The number of distinct vertices of a mesh asset, if it can be read.
pub(in crate::mjcf) fn count_vertices(spec: &Spec, element: Element) -> Option<usize> {
    let vertices = surface(spec, element).ok()?.0.0.into_iter();
    Some(vertices.map(|vertex| vertex.map(f64::to_bits)).collect::<HashSet<_>>().len())
}

fn surface(spec: &Spec, element: Element) -> Result<(Surface, Remarks)> {
    if let Some(file) = Attributes::from(element).reference("file") {
        let path = spec.compiler.asset_path(element, file);
        let read = if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("msh")) {
            read_msh(&path).map(|surface| (surface, Remarks::default()))
        } else {
            read_soup(&path)
        };
        return read.map_err(|error| element.error(error.kind(), error));
    }
    if let Some(kind) = Attributes::from(element).reference("builtin") {
        return super::builtin::generate(element, kind)
            .map(|surface| (surface, Remarks::default()));
    }
    let Some(vertices) = element.numbers("vertex")? else {
        let cause = "it has no file or vertices; plugin meshes are not generated";
        return Err(element.error(ErrorKind::Unsupported, cause));
    };
    let faces = element.numbers("face")?.unwrap_or_default();
    let ((vertices, []), (faces, [])) = (vertices.as_chunks::<3>(), faces.as_chunks::<3>()) else {
        return Err(element.invalid("vertex and face need three numbers an entry"));
    };
    if faces.iter().flatten().any(|&index| index < 0.0 || index.fract() != 0.0) {
        return Err(element.invalid("face must hold indices of vertices"));
    }
    let triangles = faces.iter().map(|face| face.map(|index| index as u32)).collect();
    Ok(((vertices.iter().copied().map(Vec3::from).collect(), triangles), Remarks::default()))
}

/// Of an OBJ file MuJoCo keeps every vertex, but the faces of the first object only.
fn read_soup(path: &Path) -> Result<(Surface, Remarks)> {
    let soup = crate::mesh::read_with_points(path)?;
    if soup.triangles.is_empty() {
        return Ok(((soup.loose, Vec::new()), Remarks::default()));
    }
    let is_obj = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("obj"));
    let difference = if is_obj && soup.objects().count() > 1 {
        Some("every object of its OBJ file counts, while MuJoCo weighs and collides only the first")
    } else if !soup.loose.is_empty() {
        Some("vertices that no face uses are left out, while MuJoCo's convex hull holds them")
    } else {
        None
    };
    let remarks = Remarks { difference, has_concave_faces: soup.has_concave_faces };
    Ok(((soup.vertices, soup.triangles), remarks))
}

/// MuJoCo's own format: four counts, then vertices, normals, texture coordinates and faces.
fn read_msh(path: &Path) -> Result<Surface> {
    let bytes = text::read_bytes(path, MAX_ASSET_BYTES)?;
    let parse = || {
        let (counts, data) = words(&bytes)?.split_first_chunk::<4>()?;
        let [vertices, normals, texture, faces] = counts.map(|n| u64::from(u32::from_le_bytes(n)));
        (3 * (vertices + normals + faces) + 2 * texture == data.len() as u64).then_some(())?;
        let points = data[..3 * vertices as usize].as_chunks::<3>().0;
        let corners = data[data.len() - 3 * faces as usize..].as_chunks::<3>().0;
        let point = |xyz: &[_; 3]| Vec3::from(xyz.map(|x| f64::from(f32::from_le_bytes(x))));
        let triangles = corners.iter().map(|face| face.map(u32::from_le_bytes));
        Some((points.iter().map(point).collect(), triangles.collect()))
    };
    let cause = "its length does not match the counts in its MSH header";
    parse().ok_or_else(|| Error::new(ErrorKind::Syntax, cause).in_file(path))
}

/// Unsigned tetrahedra depend on their apex, so this follows MuJoCo: the surface's centroid is the
/// apex that finds the centre of mass, and that centre is the apex that finds the rest.
fn weigh(mesh: &Mesh, measure: Measure) -> Option<MassProperties> {
    let (area, first, _) = moments(mesh, Measure::Shell, mesh.vertices()[0]);
    let centroid = mesh.vertices()[0] + first / area;
    let (mass, first, _) = moments(mesh, measure, centroid);
    let center = centroid + first / mass;
    let (mass, _, second) = moments(mesh, measure, center);
    let least = if measure == Measure::Shell { 0.0 } else { 1e-14 * area.powf(1.5) };
    let inertia = Mat3::identity() * second.trace() - second;
    (mass > least).then(|| MassProperties::new(mass, center, inertia))
}

/// ∫dm, ∫r dm and ∫r rᵀ dm at unit density, with r measured from `apex`.
fn moments(mesh: &Mesh, measure: Measure, apex: Vec3) -> (f64, Vec3, Mat3) {
    let corners = if measure == Measure::Shell { 3.0 } else { 4.0 };
    let (mut mass, mut first, mut second) = (0.0, Vec3::zeros(), Mat3::zeros());
    for triangle in mesh.triangles() {
        let [a, b, c] = triangle.map(|index| mesh.vertices()[index as usize] - apex);
        let part = match measure {
            Measure::Solid => a.dot(&b.cross(&c)) / 6.0,
            Measure::Legacy => a.dot(&b.cross(&c)).abs() / 6.0,
            Measure::Shell => (b - a).cross(&(c - a)).norm() / 2.0,
        };
        let sum = a + b + c;
        let products: Mat3 = [a, b, c, sum].iter().map(|r| r * r.transpose()).sum();
        mass += part;
        first += sum * (part / corners);
        second += products * (part / (corners * (corners + 1.0)));
    }
    (mass, first, second)
}
