//! A geom's shape, pose and mass.

use std::collections::HashMap;
use std::f64::consts::PI;

use linkwork_integration::collision::{Filter, Shape};
use linkwork_math::{MassProperties, Pose, Vec3};

use super::inertia::{Inertia, weighs_geoms};
use super::mesh::MeshAsset;
use super::terrain;
use crate::mjcf::read::{Attributes, Part, Tree, rotation_to};
use crate::mjcf::warnings::Warnings;
use crate::{Error, ErrorKind, Result};

const TYPES: [&str; 9] =
    ["sphere", "plane", "hfield", "capsule", "ellipsoid", "cylinder", "box", "mesh", "sdf"];

pub(in crate::mjcf) struct Geom {
    /// `None` if its asset could not be read and nothing needs it.
    pub shape: Option<Shape>,
    /// In its body's frame.
    pub pose: Pose,
    /// The frame that MuJoCo reports, which for a mesh lies along its principal axes.
    pub frame: Pose,
    pub filter: Filter,
    /// What it adds to its body, in that body's frame.
    pub inertia: Option<Inertia>,
}

/// Assets by the id of their element. Each is read once, when a geom first needs it.
#[derive(Default)]
struct Assets {
    meshes: HashMap<usize, Result<MeshAsset>>,
    terrains: HashMap<usize, Result<Shape>>,
}

/// A shape, its pose in the geom's frame, and a mesh's mass at unit density.
struct Solid(Shape, Pose, Option<Result<MassProperties>>);

/// With `contacts` off, an unreadable asset is an error only if it gives a moving body its mass.
pub(in crate::mjcf) fn read_geoms<'a>(
    tree: &Tree<'a>,
    contacts: bool,
    warnings: &mut Warnings<'a>,
) -> Result<Vec<Geom>> {
    let mut assets = Assets::default();
    let mut geoms = Vec::with_capacity(tree.geoms.len());
    let mut moves = vec![false; tree.bodies.len()];
    tree.joints.iter().for_each(|joint| moves[joint.body] = true);
    (1..moves.len()).for_each(|body| moves[body] |= moves[tree.bodies[body].parent]);
    let is_scaled = tree.bodies[0].spec.compiler.total_mass.is_some();
    for part in &tree.geoms {
        let attributes = part.attributes;
        let bits = |name| attributes.integer(name, 1).map(|bits| bits as u32);
        let filter = Filter::new(bits("contype")?, bits("conaffinity")?);
        let is_weighed = is_weighed(tree, part)?;
        let is_physical = is_weighed && moves[part.body] || contacts && filter != Filter::NONE;
        let (pose, half_length) = segment(part)?;
        let mut geom = Geom { shape: None, pose, frame: pose, filter, inertia: None };
        match assets.solid(part, half_length, is_physical, warnings)? {
            Ok(Solid(shape, offset, mesh_mass)) => {
                geom.pose *= offset;
                geom.frame = match &mesh_mass {
                    Some(Ok(mass)) => geom.pose * Inertia::of(mass).reported_frame(),
                    _ => geom.pose,
                };
                if is_weighed {
                    geom.inertia =
                        weigh(attributes, &shape, mesh_mass)?.map(|i| i.moved(&geom.pose));
                }
                geom.shape = Some(shape);
            }
            Err(error) if is_weighed && (moves[part.body] || is_scaled) => {
                return Err(needed(error, "it gives a body its mass"));
            }
            Err(error) if contacts && filter != Filter::NONE => {
                return Err(needed(error, "it collides, unless contacts are turned off"));
            }
            Err(error) => {
                let what = if is_weighed { "left out, with its mass" } else { "left out" };
                warnings.add(attributes.element, format!("{what}: {}", error.cause()));
            }
        }
        geoms.push(geom);
    }
    Ok(geoms)
}

fn needed(error: Error, why: &str) -> Error {
    let remedy = if error.kind() == ErrorKind::Io { "; check its file and meshdir" } else { "" };
    error.with_remark(format_args!(". The asset is needed because {why}{remedy}"))
}

fn is_weighed(tree: &Tree, part: &Part) -> Result<bool> {
    let attributes = part.attributes;
    let density = attributes.non_negative("density", 1000.0)?;
    let has_mass = attributes.non_negative("mass", density)? > 0.0;
    let (body, group) = (&tree.bodies[part.body], attributes.integer("group", 0)? as f64);
    let [first, last] = body.spec.compiler.inertia_groups;
    Ok(has_mass && part.body != 0 && weighs_geoms(body) && (first..=last).contains(&group))
}

/// A geom's or site's pose in its body, and its half length if `fromto` gives it.
pub(in crate::mjcf) fn segment(part: &Part) -> Result<(Pose, Option<f64>)> {
    let Some(ends) = part.attributes.array::<6>("fromto")? else {
        return Ok((part.frame * part.spec.compiler.pose(part.attributes)?, None));
    };
    let (from, to) = (Vec3::from_row_slice(&ends[..3]), Vec3::from_row_slice(&ends[3..]));
    let rotation = rotation_to(&part.attributes.unit_vector("fromto", from - to)?);
    let pose = Pose::from_parts(((from + to) / 2.0).into(), rotation);
    Ok((part.frame * pose, Some((from - to).norm() / 2.0)))
}

impl Assets {
    /// The outer error is the geom's own, and the inner one its asset's.
    fn solid<'a>(
        &mut self,
        part: &Part<'a>,
        half_length: Option<f64>,
        is_physical: bool,
        warnings: &mut Warnings<'a>,
    ) -> Result<Result<Solid>> {
        let (attributes, spec, element) = (part.attributes, part.spec, part.attributes.element);
        let kind = attributes.keyword("type", &TYPES)?.unwrap_or("sphere");
        let plain = |shape| Solid(shape, Pose::identity(), None);
        let missing = |name| element.invalid(format!("a geom of type {kind} needs a {name}"));
        if half_length.is_some() && !matches!(kind, "capsule" | "cylinder" | "box" | "ellipsoid") {
            return Err(attributes.invalid("fromto", format_args!("cannot size a {kind}")));
        }
        if kind == "hfield" {
            let asset = spec.asset(attributes, "hfield")?.ok_or_else(|| missing("hfield"))?;
            let field =
                self.terrains.entry(asset.id()).or_insert_with(|| terrain::read(spec, asset));
            return Ok(field.clone().map(plain));
        }
        let Some(asset) = spec.asset(attributes, "mesh")?.filter(|_| kind != "plane") else {
            if matches!(kind, "mesh" | "sdf") {
                return Err(missing("mesh"));
            }
            let size = attributes.leading("size", [0.0; 3])?;
            return primitive(attributes, kind, size, half_length).map(plain).map(Ok);
        };
        let asset =
            match self.meshes.entry(asset.id()).or_insert_with(|| MeshAsset::read(spec, asset)) {
                Ok(asset) => &*asset,
                Err(error) => return Ok(Err(error.clone())),
            };
        warnings.has_concave_faces |= is_physical && asset.remarks.has_concave_faces;
        if let Some(difference) = asset.remarks.difference.filter(|_| is_physical) {
            warnings.add(element, difference);
        }
        if kind == "sdf" {
            warnings
                .add(element, "a signed distance field collides as the convex hull of its mesh");
        } else if kind != "mesh" {
            return fit(part, kind, asset).map(Ok);
        }
        let shape = Shape::convex_hull(asset.mesh.clone());
        Ok(Ok(Solid(shape, Pose::identity(), Some(asset.mass.clone()))))
    }
}

/// A primitive of this size, with the half length that `fromto` gave, if any.
pub(in crate::mjcf) fn primitive(
    attributes: Attributes,
    kind: &str,
    size: [f64; 3],
    half_length: Option<f64>,
) -> Result<Shape> {
    let [a, b, c] = match (half_length, kind) {
        (None, _) => size,
        (Some(half), "capsule" | "cylinder") => [size[0], half, 0.0],
        (Some(half), _) => [size[0], size[0], half],
    };
    let shape = match kind {
        "plane" => Shape::Plane,
        "capsule" => Shape::capsule(a, b),
        "cylinder" => Shape::cylinder(a, b),
        "ellipsoid" => Shape::ellipsoid(a, b, c),
        "box" => Shape::cuboid(a, b, c),
        _ => Shape::sphere(a),
    };
    let invalid = |error| attributes.invalid("size", format_args!("of a {kind}: {error}"));
    shape.validate().map(|()| shape).map_err(invalid)
}

/// The primitive that stands for a mesh, sized by the box of equal inertia or the bounding box.
fn fit(part: &Part, kind: &str, asset: &MeshAsset) -> Result<Solid> {
    let mass = asset.mass.clone()?;
    let inertia = Inertia::of(&mass);
    let mut pose = inertia.frame;
    let size = if part.spec.compiler.fit_aabb {
        let points =
            asset.mesh.vertices().iter().map(|v| pose.rotation.inverse() * (v - mass.center));
        let (low, high) =
            points.fold((Vec3::zeros(), Vec3::zeros()), |(l, h), p| (p.inf(&l), p.sup(&h)));
        pose.translation.vector += pose.rotation * (low + high) / 2.0;
        let half = (high - low) / 2.0;
        let radius = half.x.max(half.y);
        match kind {
            "sphere" => Vec3::repeat(half.max()),
            "capsule" => Vec3::new(radius, (half.z - radius).max(0.0), 0.0),
            "cylinder" => Vec3::new(radius, half.z, 0.0),
            _ => half,
        }
    } else {
        let half = inertia.equivalent_box();
        let radius = (half.x + half.y) / 2.0;
        match kind {
            "sphere" => Vec3::repeat(half.mean()),
            "capsule" => Vec3::new(radius, (half.z - radius / 2.0).max(0.0), 0.0),
            "cylinder" => Vec3::new(radius, half.z, 0.0),
            _ => half,
        }
    };
    let size = size * part.attributes.number("fitscale", 1.0)?;
    Ok(Solid(primitive(part.attributes, kind, size.into(), None)?, pose, None))
}

/// A geom's inertia in its own frame.
fn weigh(
    attributes: Attributes,
    shape: &Shape,
    mesh_mass: Option<Result<MassProperties>>,
) -> Result<Option<Inertia>> {
    let unit = match mesh_mass {
        Some(mass) => Inertia::of(&mass?),
        None if attributes.flag("shellinertia", false)? => Inertia::aligned(&shell(shape)),
        None => Inertia::aligned(&shape.mass_properties(1.0)),
    };
    let mass = attributes.number("mass", attributes.number("density", 1000.0)? * unit.mass)?;
    if !(mass.is_finite() && unit.moments.sum().is_finite()) {
        return Err(attributes.element.invalid("its mass or inertia is too large to be finite"));
    }
    Ok((unit.mass > 0.0).then(|| unit.scaled(mass / unit.mass)))
}

/// A primitive's surface at unit density: the derivative of the solid as every size grows.
fn shell(shape: &Shape) -> MassProperties {
    let grown = |by: f64| match *shape {
        Shape::Sphere { radius } => Shape::sphere(radius + by),
        Shape::Capsule { radius, half_length } => Shape::capsule(radius + by, half_length),
        Shape::Cylinder { radius, half_length } => Shape::cylinder(radius + by, half_length + by),
        Shape::Box { half_extents } => Shape::Box { half_extents: half_extents.add_scalar(by) },
        Shape::Ellipsoid { radii } => Shape::Ellipsoid { radii: radii.add_scalar(by) },
        _ => Shape::Plane,
    };
    // The solids are polynomials of degree five at most, for which this stencil is exact.
    let step = shape.bounding_radius().min(1e100) / 64.0;
    let mut shell = MassProperties::ZERO;
    for (offset, weight) in [(1.0, 45.0), (2.0, -9.0), (3.0, 1.0)] {
        let [outer, inner] = [step, -step].map(|step| grown(offset * step).mass_properties(1.0));
        shell.mass += (outer.mass - inner.mass) * weight / (60.0 * step);
        shell.inertia += (outer.inertia - inner.inertia) * weight / (60.0 * step);
    }
    match shape {
        // Thomsen's approximation of the area.
        Shape::Ellipsoid { radii } => {
            let r = radii.map(|radius| radius.powf(1.6075));
            shell.with_mass(
                4.0 * PI * ((r.x * r.y + r.y * r.z + r.z * r.x) / 3.0).powf(1.0 / 1.6075),
            )
        }
        _ => shell,
    }
}
