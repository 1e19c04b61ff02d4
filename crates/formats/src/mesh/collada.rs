//! COLLADA: the geometries that the visual scene instances, placed by its nodes.

use std::collections::HashMap;
use std::f64::consts::FRAC_PI_2;
use std::path::Path;

use linkwork_math::Vec3;
use linkwork_math::nalgebra::{Matrix4, Point3};

use super::{SoupBuilder, UpAxis};
use crate::text::quoted;
use crate::xml::{Document, Element};
use crate::{ErrorKind, Result, number};

/// Instances may nest and form cycles, so the work of placing them is bounded: this many
/// elements visited, and this many bytes of numbers read.
const MAX_VISITS: usize = 2_000_000;
const MAX_NUMBER_BYTES: usize = 512 << 20;

type Transform = Matrix4<f64>;

pub(super) fn parse(text: &str, path: &Path, up: UpAxis, soup: &mut SoupBuilder) -> Result<()> {
    let document = Document::parse(text, path)?;
    let root = document.root();
    if root.tag() != "COLLADA" {
        return Err(root.error(ErrorKind::Syntax, "the root of a DAE file must be <COLLADA>"));
    }
    let ids = root.descendants().filter_map(|e| Some(((e.attribute("id")?, e.tag()), e))).collect();
    let mut scene = Scene { ids, soup, visits: 0, number_bytes: 0 };
    let transform = asset_transform(root, up)?;
    let chosen = root.child("scene").and_then(|scene| scene.child("instance_visual_scene"));
    let chosen = chosen.and_then(|instance| scene.target(instance, "url", "visual_scene").ok());
    match chosen.or_else(|| root.descendants().find(|e| e.tag() == "visual_scene")) {
        Some(top) => scene.place_nodes(top, transform),
        None => (root.descendants().filter(|e| e.tag() == "geometry"))
            .try_for_each(|geometry| scene.add_geometry(geometry, &transform)),
    }
}

/// The file's unit of length, and the turn that takes its up axis (y by default) to z.
fn asset_transform(root: Element, up: UpAxis) -> Result<Transform> {
    let setting = |tag| root.child("asset").and_then(|asset| asset.child(tag));
    let mut metres = 1.0;
    if let Some(unit) = setting("unit") {
        metres = unit.number("meter")?.unwrap_or(1.0);
        if metres <= 0.0 {
            return Err(unit.invalid("meter must be positive"));
        }
    }
    let turn = |axis: Vec3| Transform::from_scaled_axis(axis * FRAC_PI_2);
    let name = setting("up_axis").map(|axis| axis.text().trim().to_ascii_uppercase());
    let turn = match name.as_deref() {
        _ if up == UpAxis::Ignore => Transform::identity(),
        Some("Z_UP") => Transform::identity(),
        Some("X_UP") => turn(Vec3::x()) * turn(Vec3::z()),
        Some("Y_UP" | "") | None => turn(Vec3::x()),
        Some(other) => {
            let cause = format!("the up axis {} is not X_UP, Y_UP or Z_UP", quoted(other));
            return Err(setting("up_axis").unwrap_or(root).invalid(cause));
        }
    };
    Ok(turn * Transform::new_scaling(metres))
}

struct Scene<'a, 'b> {
    /// By id and tag, since exporters give a node and its geometry the same id.
    ids: HashMap<(&'a str, &'a str), Element<'a>>,
    soup: &'b mut SoupBuilder,
    visits: usize,
    number_bytes: usize,
}

impl<'a> Scene<'a, '_> {
    /// The element with this tag that an attribute such as `url="#id"` points to.
    fn target(&self, from: Element<'a>, attribute: &str, tag: &'a str) -> Result<Element<'a>> {
        let url = from.required(attribute)?;
        let found = self.ids.get(&(url.strip_prefix('#').unwrap_or(url), tag)).copied();
        found.ok_or_else(|| from.invalid(format!("the file has no <{tag}> {}", quoted(url))))
    }

    /// Counts the work of looking through an element's children and text.
    fn visit(&mut self, element: Element) -> Result<()> {
        self.visits += 1 + element.children().count();
        self.number_bytes += element.text().len();
        if self.visits > MAX_VISITS || self.number_bytes > MAX_NUMBER_BYTES {
            let cause = "the scene's instances form a cycle, or expand past the limit of \
                         2000000 elements or 512 MiB";
            return Err(element.error(ErrorKind::Limit, cause));
        }
        Ok(())
    }

    fn numbers(&mut self, element: Element) -> Result<Vec<f64>> {
        self.visit(element)?;
        number::parse_list(element.text(), number::parse)
            .map_err(|cause| element.error(ErrorKind::Syntax, cause))
    }

    fn indices(&mut self, element: Element) -> Result<Vec<usize>> {
        self.visit(element)?;
        // Some exporters write -1 for a normal or texture coordinate that is absent.
        let index = |word: &str| word.parse::<i64>().map(|i| i.try_into().unwrap_or(usize::MAX));
        (element.text().split_whitespace().map(index).collect::<std::result::Result<_, _>>())
            .map_err(|_| element.error(ErrorKind::Syntax, "indices must be whole numbers"))
    }

    fn place_nodes(&mut self, top: Element<'a>, transform: Transform) -> Result<()> {
        let mut pending = vec![(top, transform)];
        while let Some((node, mut transform)) = pending.pop() {
            self.visit(node)?;
            for child in node.children() {
                transform *= self.local_transform(child)?;
            }
            for child in node.children() {
                match child.tag() {
                    "node" => pending.push((child, transform)),
                    "instance_node" => {
                        pending.push((self.target(child, "url", "node")?, transform))
                    }
                    "instance_geometry" => {
                        self.add_geometry(self.target(child, "url", "geometry")?, &transform)?;
                    }
                    "instance_controller" => self.add_skin(child, &transform)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn local_transform(&mut self, element: Element) -> Result<Transform> {
        let tag = element.tag();
        if !matches!(tag, "matrix" | "bind_shape_matrix" | "translate" | "scale" | "rotate") {
            return Ok(Transform::identity());
        }
        Ok(match (tag, self.numbers(element)?.as_slice()) {
            ("translate", &[x, y, z]) => Transform::new_translation(&Vec3::new(x, y, z)),
            ("scale", &[x, y, z]) => Transform::new_nonuniform_scaling(&Vec3::new(x, y, z)),
            ("rotate", &[x, y, z, degrees]) => {
                let axis = Vec3::new(x, y, z).try_normalize(0.0).unwrap_or_default();
                Transform::from_scaled_axis(axis * degrees.to_radians())
            }
            (_, rows) if rows.len() == 16 => Transform::from_row_slice(rows),
            _ => return Err(element.invalid("wrong count of numbers")),
        })
    }

    /// A skinned geometry, in its bind pose.
    fn add_skin(&mut self, instance: Element<'a>, transform: &Transform) -> Result<()> {
        let controller = self.target(instance, "url", "controller")?;
        self.visit(controller)?;
        let Some(skin) = controller.child("skin") else { return Ok(()) };
        self.visit(skin)?;
        let bind = skin.child("bind_shape_matrix").map(|m| self.local_transform(m)).transpose()?;
        let transform = transform * bind.unwrap_or_else(Transform::identity);
        self.add_geometry(self.target(skin, "source", "geometry")?, &transform)
    }

    fn add_geometry(&mut self, geometry: Element<'a>, transform: &Transform) -> Result<()> {
        self.visit(geometry)?;
        let Some(mesh) = geometry.child("mesh") else { return Ok(()) };
        self.visit(mesh)?;
        let Some(vertices) = mesh.child("vertices") else { return Ok(()) };
        let mut points = self.positions(mesh, vertices)?;
        for point in &mut points {
            *point = transform.transform_point(&Point3::from(*point)).coords;
        }
        let mirrored = transform.fixed_view::<3, 3>(0, 0).into_owned().determinant() < 0.0;
        self.soup.begin_object();
        mesh.children().try_for_each(|primitive| self.add_primitive(primitive, &points, mirrored))
    }

    fn positions(&mut self, mesh: Element<'a>, vertices: Element<'a>) -> Result<Vec<Vec3>> {
        self.visit(vertices)?;
        let input = vertices.children().find(|e| e.attribute("semantic") == Some("POSITION"));
        let input = input.ok_or_else(|| vertices.invalid("no input is a POSITION"))?;
        // Ids are often reused between geometries, so the mesh's own sources come first.
        let id = input.required("source")?.strip_prefix('#');
        let own = mesh.children().find(|e| e.tag() == "source" && e.attribute("id") == id);
        let source = own.map_or_else(|| self.target(input, "source", "source"), Ok)?;
        self.visit(source)?;
        let array =
            source.child("float_array").ok_or_else(|| source.invalid("no <float_array>"))?;
        let (mut offset, mut stride) = (0, 3);
        if let Some(technique) = source.child("technique_common") {
            self.visit(technique)?;
            if let Some(accessor) = technique.child("accessor") {
                (offset, stride) = (count(accessor, "offset")?, count(accessor, "stride")?.max(3));
            }
        }
        let values = self.numbers(array)?;
        let records = values.get(offset..).unwrap_or_default().chunks(stride);
        Ok(records.filter_map(|record| record.get(..3).map(Vec3::from_column_slice)).collect())
    }

    fn add_primitive(&mut self, primitive: Element, points: &[Vec3], mirrored: bool) -> Result<()> {
        let tag = primitive.tag();
        if !matches!(tag, "triangles" | "polylist" | "polygons" | "trifans" | "tristrips") {
            return Ok(());
        }
        self.visit(primitive)?;
        let (offset, stride) = vertex_input(primitive)?;
        let sizes = primitive.child("vcount").map(|sizes| self.indices(sizes)).transpose()?;
        for list in primitive.children().filter(|child| matches!(child.tag(), "p" | "ph")) {
            // A `<ph>` holds a polygon's rim, and then the rim of each of its holes.
            let mut rims: Vec<_> = list.children().collect();
            rims.sort_by_key(|rim| rim.tag() != "p");
            let (mut corners, mut starts) = (Vec::new(), Vec::new());
            for rim in if list.tag() == "ph" { rims } else { vec![list] } {
                let start = corners.len();
                for indices in self.indices(rim)?.chunks_exact(stride) {
                    let missing = || rim.invalid("an index is past the end of the vertices");
                    corners.push(*points.get(indices[offset]).ok_or_else(missing)?);
                }
                starts.extend((corners.len() > start).then_some(start));
            }
            if let [_, holes @ ..] = &starts[..]
                && let Some(&rim) = holes.first()
            {
                if mirrored {
                    corners[..rim].reverse();
                }
                self.soup.polygon(&corners, holes)?;
                continue;
            }
            let mut add = |polygon: &[Vec3], flip: bool| match flip == mirrored {
                true => self.soup.polygon(polygon, &[]),
                false => self.soup.polygon(&polygon.iter().rev().copied().collect::<Vec<_>>(), &[]),
            };
            match (tag, &sizes) {
                ("triangles", _) => corners.chunks_exact(3).try_for_each(|t| add(t, false))?,
                ("tristrips", _) => {
                    corners.windows(3).enumerate().try_for_each(|(i, t)| add(t, i % 2 == 1))?;
                }
                (_, Some(sizes)) => {
                    self.number_bytes += sizes.len();
                    let mut rest = corners.as_slice();
                    for &size in sizes {
                        let split = rest.split_at_checked(size);
                        let split = split.ok_or_else(|| list.invalid("too few indices"))?;
                        add(split.0, false)?;
                        rest = split.1;
                    }
                }
                (_, None) => add(&corners, false)?,
            }
        }
        Ok(())
    }
}

/// Where the vertex index lies among the indices of one corner, and how many those are.
fn vertex_input(primitive: Element) -> Result<(usize, usize)> {
    let (mut vertex, mut stride) = (0, 1);
    for input in primitive.children().filter(|child| child.tag() == "input") {
        let offset = count(input, "offset")?;
        stride = stride.max(offset + 1);
        if input.attribute("semantic") == Some("VERTEX") {
            vertex = offset;
        }
    }
    Ok((vertex, stride))
}

/// A whole-number attribute, zero where it is absent.
fn count(element: Element, name: &str) -> Result<usize> {
    let value = element.attribute(name).map_or(Ok(0), |text| text.trim().parse::<u32>());
    value.map(|n| n as usize).map_err(|_| element.invalid(format!("{name} is not a whole number")))
}
