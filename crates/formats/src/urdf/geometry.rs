//! A link's `<collision>` and `<visual>` shapes.

use std::collections::HashMap;
use std::path::PathBuf;

use linkwork_integration::collision::{Mesh, Shape, ShapeError, convex_decomposition};
use linkwork_math::{MassProperties, Pose, Quat, Vec3};

use super::locate::Locator;
use super::numbers::{origin, scalar, vector};
use crate::mesh::{self, TriangleSoup, UpAxis};
use crate::text::quoted;
use crate::xml::Element;
use crate::{ErrorKind, Result, Warning, hollow};

/// A collision mesh with more objects than this was split by material, not into convex pieces.
const MAX_CONVEX_PIECES: usize = 64;
/// A flat collision mesh is thickened by this share of its size.
const SHEET_THICKNESS: f64 = 1e-4;

/// One shape of a link.
pub(super) struct Geometry {
    pub shape: Shape,
    /// In the link's frame.
    pub pose: Pose,
    pub color: Option<[f32; 4]>,
}

impl Geometry {
    /// The shape at unit density, in the link's frame.
    pub(super) fn solid(&self) -> MassProperties {
        self.shape.mass_properties(1.0).transformed(&self.pose)
    }
}

/// How a mesh is to be used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum MeshUse {
    Convex,
    Surface,
    /// With its hollows, on a link that moves.
    Decomposed,
    /// With its hollows, on a link that does not.
    Scenery,
}

/// Reads shapes, and each mesh file only once.
pub(super) struct Shapes<'a> {
    locator: Locator,
    colors: HashMap<&'a str, [f32; 4]>,
    soups: HashMap<PathBuf, Result<TriangleSoup>>,
    /// Each shape, and whether to warn that it fills a hollow.
    meshes: HashMap<(PathBuf, [u64; 3], MeshUse), (Shape, bool)>,
    warn_of_hollows: bool,
}

impl<'a> Shapes<'a> {
    pub(super) fn new(robot: Element<'a>, locator: Locator, warn_of_hollows: bool) -> Self {
        let materials = robot.descendants().filter(|element| element.tag() == "material");
        let mut colors = HashMap::new();
        for (name, color) in materials.filter_map(|m| m.attribute("name").zip(own_color(m))) {
            colors.entry(name).or_insert(color);
        }
        Self { locator, colors, soups: HashMap::new(), meshes: HashMap::new(), warn_of_hollows }
    }

    pub(super) fn has_concave_faces(&self) -> bool {
        self.soups.values().flatten().any(|soup| soup.has_concave_faces)
    }

    /// The shape of a `<collision>` or `<visual>`, or `None` with a warning if it is empty.
    pub(super) fn read(
        &mut self,
        holder: Element,
        usage: MeshUse,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Geometry>> {
        let mut described = holder.child("geometry").into_iter().flat_map(Element::children);
        let Some(element) = described.find(|child| child.tag() != "material") else {
            warnings.push(holder.warning("it has no geometry and is ignored"));
            return Ok(None);
        };
        let mut pose = origin(holder)?;
        let shape = match element.tag() {
            "mesh" => {
                let (shape, is_filled) = self.mesh(element, usage)?;
                let name = quoted(element.required("filename")?);
                let message = || element.warning(format!("{name}: {}", hollow::WARNING));
                warnings.extend(is_filled.then(message));
                shape
            }
            "plane" => {
                let normal = vector(element, "normal")?.unwrap_or_else(Vec3::z);
                let upside_down = Quat::from_scaled_axis(Vec3::x() * std::f64::consts::PI);
                pose.rotation *= Quat::rotation_between(&Vec3::z(), &normal).unwrap_or(upside_down);
                Shape::Plane
            }
            _ => primitive(element)?,
        };
        if let Err(cause) = shape.validate() {
            warnings.push(element.warning(format!("it has no volume and is ignored: {cause}")));
            return Ok(None);
        }
        let material = holder.child("material");
        let named = || self.colors.get(material?.attribute("name")?).copied();
        Ok(Some(Geometry { shape, pose, color: material.and_then(own_color).or_else(named) }))
    }

    fn mesh(&mut self, element: Element, usage: MeshUse) -> Result<(Shape, bool)> {
        let name = element.required("filename")?;
        let missing = || element.error(ErrorKind::Io, format!("cannot find {}", quoted(name)));
        let path = self.locator.find(name).ok_or_else(missing)?;
        let scale = vector(element, "scale")?.unwrap_or(Vec3::repeat(1.0));
        let key = (path, [scale.x, scale.y, scale.z].map(f64::to_bits), usage);
        if let Some(shape) = self.meshes.get(&key) {
            return Ok(shape.clone());
        }
        let read = || mesh::read_with(&key.0, UpAxis::Ignore);
        let soup = self.soups.entry(key.0.clone()).or_insert_with(read).clone();
        let soup = soup.map_err(|error| element.error(error.kind(), error))?.scaled(scale);
        let is_filled = self.warn_of_hollows
            && usage == MeshUse::Convex
            && pieces(&soup)
                .into_iter()
                .flat_map(|piece| surface(&soup, piece))
                .any(|mesh| hollow::is_notable(&mesh));
        let shape = match usage {
            MeshUse::Surface => Mesh::new(soup.vertices, soup.triangles).map(Shape::triangle_mesh),
            MeshUse::Scenery => {
                Mesh::new(soup.vertices, soup.triangles).map(|mesh| hollow::scenery(mesh.into()))
            }
            MeshUse::Convex => solid(&soup, hull),
            MeshUse::Decomposed => solid(&soup, decomposed),
        };
        let failure = if usage == MeshUse::Decomposed { " cannot be decomposed" } else { "" };
        let shape = shape
            .map_err(|cause| element.invalid(format!("{}{failure}: {cause}", quoted(name))))?;
        Ok(self.meshes.entry(key).or_insert((shape, is_filled)).clone())
    }
}

fn own_color(material: Element) -> Option<[f32; 4]> {
    let rgba: [f64; 4] = material.child("color")?.array("rgba").ok()??;
    Some(rgba.map(|channel| channel.clamp(0.0, 1.0) as f32))
}

fn primitive(element: Element) -> Result<Shape> {
    let negative = |name| element.invalid(format!("{name} must not be negative"));
    let size = |name| match element.required(name).and_then(|_| scalar(element, name))? {
        Some(size) if size >= 0.0 => Ok(size),
        _ => Err(negative(name)),
    };
    Ok(match element.tag() {
        "sphere" => Shape::sphere(size("radius")?),
        "cylinder" => Shape::cylinder(size("radius")?, size("length")? / 2.0),
        "capsule" => Shape::capsule(size("radius")?, size("length")? / 2.0),
        "box" => match element.required("size").and_then(|_| vector(element, "size"))? {
            Some(size) if size.min() >= 0.0 => Shape::Box { half_extents: size / 2.0 },
            _ => return Err(negative("size")),
        },
        _ => {
            let cause = "unknown shape; use a box, cylinder, sphere, capsule or mesh";
            return Err(element.error(ErrorKind::Unsupported, cause));
        }
    })
}

type ShapeResult = std::result::Result<Shape, ShapeError>;

/// The objects of a file that is already divided into solids, or else the whole mesh.
fn pieces(soup: &TriangleSoup) -> Vec<&[[u32; 3]]> {
    let closed = |triangles: &[[u32; 3]]| {
        let corners = triangles.iter().map(|t| t.map(|i| soup.vertices[i as usize]));
        MassProperties::closed_mesh(1.0, corners).is_ok()
    };
    let is_divided =
        (2..=MAX_CONVEX_PIECES).contains(&soup.objects().count()) && soup.objects().all(closed);
    if is_divided { soup.objects().collect() } else { vec![&soup.triangles] }
}

/// All the pieces of a file, each made convex.
fn solid(
    soup: &TriangleSoup,
    convex: fn(&TriangleSoup, &[[u32; 3]]) -> ShapeResult,
) -> ShapeResult {
    match &pieces(soup)[..] {
        [whole] => convex(soup, whole),
        pieces => {
            let placed = |piece: &&_| convex(soup, piece).map(|shape| (Pose::identity(), shape));
            pieces
                .iter()
                .map(placed)
                .collect::<std::result::Result<Vec<_>, _>>()
                .map(Shape::compound)
        }
    }
}

/// Some of a file's triangles, with only the vertices that they use.
fn surface(soup: &TriangleSoup, triangles: &[[u32; 3]]) -> std::result::Result<Mesh, ShapeError> {
    let mut used: Vec<u32> = triangles.concat();
    used.sort_unstable();
    used.dedup();
    let renumbered = |t: &[u32; 3]| t.map(|i| used.partition_point(|&other| other < i) as u32);
    let vertices = used.iter().map(|&i| soup.vertices[i as usize]).collect();
    Mesh::new(vertices, triangles.iter().map(renumbered).collect())
}

fn decomposed(soup: &TriangleSoup, triangles: &[[u32; 3]]) -> ShapeResult {
    match convex_decomposition(&surface(soup, triangles)?) {
        Err(ShapeError::FlatHull) => hull(soup, triangles),
        pieces => pieces,
    }
}

fn hull(soup: &TriangleSoup, triangles: &[[u32; 3]]) -> ShapeResult {
    let mut points = surface(soup, triangles)?.vertices().to_vec();
    if let Ok(hull) = linkwork_integration::collision::convex_hull(&points) {
        return Ok(Shape::convex_hull(hull));
    }
    let normal = |t: &[u32; 3]| {
        let [a, b, c] = t.map(|i| soup.vertices[i as usize]);
        (b - a).cross(&(c - a))
    };
    let widest = triangles.iter().map(normal).max_by(|a, b| a.norm().total_cmp(&b.norm()));
    let size = points.iter().map(|point| (point - points[0]).norm()).fold(0.0, f64::max);
    let back = widest.and_then(|n| n.try_normalize(0.0)).unwrap_or_default() * size;
    points.extend(points.clone().iter().map(|point| point - back * SHEET_THICKNESS));
    let hull = linkwork_integration::collision::convex_hull(&points)
        .or_else(|_| Mesh::new(points, Vec::new()));
    hull.map(Shape::convex_hull)
}
