//! glTF 2.0, as `.gltf` or `.glb`: the meshes of the default scene, placed by its nodes.

use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

use base64::Engine;
use gltf_json::accessor::{ComponentType, GenericComponentType};
use gltf_json::mesh::{Mode, Primitive, Semantic};
use gltf_json::root::Get;
use gltf_json::validation::Checked::Valid;
use gltf_json::{Accessor, Buffer, Index, Node, Root};
use linkwork_math::nalgebra::{Matrix4, Quaternion};
use linkwork_math::{Quat, Vec3};

use super::{MAX_BYTES, SoupBuilder, syntax};
use crate::text::{self, quoted};
use crate::{Error, ErrorKind, Result};

/// Nodes may form cycles and share meshes, so this bounds the nodes and numbers visited.
const MAX_WORK: usize = 200_000_000;
/// What a node counts as in that work.
const NODE_WORK: usize = 500;
/// Extensions that store geometry in a way that is not read.
const COMPRESSIONS: [&str; 3] =
    ["KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"];

pub(super) fn parse(bytes: &[u8], path: &Path, soup: &mut SoupBuilder) -> Result<()> {
    let (json, binary) = match bytes.starts_with(b"glTF") {
        true => chunks(bytes).ok_or_else(|| syntax("the file is cut short, or not glTF 2.0"))?,
        false => (bytes, &[][..]),
    };
    let root = Root::from_str(text::decode_lossy(json).trim_end_matches('\0'))
        .map_err(|error| syntax(format!("this is not glTF 2.0: {error}")))?;
    if let Some(name) = root.extensions_required.iter().find(|e| COMPRESSIONS.contains(&e.as_str()))
    {
        let cause = format!("{name} is not read; export the mesh without compression");
        return Err(Error::new(ErrorKind::Unsupported, cause));
    }
    File { root: &root, path, binary, buffers: HashMap::new(), work: 0 }.add_scene(soup)
}

/// The JSON of a `.glb` file, and its binary chunk, which may be absent.
fn chunks(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    fn chunk(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
        bytes.get(8..)?.split_at_checked(u32::from_le_bytes(*bytes.first_chunk()?) as usize)
    }
    let (json, rest) = chunk(bytes.strip_prefix(b"glTF\x02\0\0\0")?.get(4..)?)?;
    Some((json, if rest.is_empty() { rest } else { chunk(rest)?.0 }))
}

struct File<'a> {
    root: &'a Root,
    path: &'a Path,
    binary: &'a [u8],
    /// Those that were needed so far, by index.
    buffers: HashMap<usize, Vec<u8>>,
    work: usize,
}

impl<'a> File<'a> {
    fn get<T>(&self, kind: &str, index: Index<T>) -> Result<&'a T>
    where
        Root: Get<T>,
    {
        self.root.get(index).ok_or_else(|| syntax(format!("there is no {kind} {index}")))
    }

    fn count(&mut self, work: usize) -> Result<()> {
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK {
            let cause = format!("the nodes form a cycle, or expand past {MAX_WORK} numbers");
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        Ok(())
    }

    fn add_scene(&mut self, soup: &mut SoupBuilder) -> Result<()> {
        #[rustfmt::skip]
        let y_to_z = Matrix4::new(
            1.0, 0.0, 0.0, 0.0,
            0.0, 0.0, -1.0, 0.0,
            0.0, 1.0, 0.0, 0.0,
            0.0, 0.0, 0.0, 1.0,
        );
        if self.root.scenes.is_empty() {
            let mut meshes = self.root.meshes.iter();
            return meshes.try_for_each(|mesh| self.add_mesh(&mesh.primitives, &y_to_z, soup));
        }
        let scene = self.get("scene", self.root.scene.unwrap_or(Index::new(0)))?;
        let mut pending: Vec<_> = scene.nodes.iter().rev().map(|&node| (node, y_to_z)).collect();
        while let Some((index, parent)) = pending.pop() {
            let node = self.get("node", index)?;
            let children = node.children.as_deref().unwrap_or_default();
            self.count(NODE_WORK * (1 + children.len()))?;
            let transform = parent * local_transform(node);
            pending.extend(children.iter().rev().map(|&child| (child, transform)));
            if let Some(mesh) = node.mesh {
                // A skinned mesh ignores its node, and is taken in its bind pose.
                let transform = if node.skin.is_some() { &y_to_z } else { &transform };
                self.add_mesh(&self.get("mesh", mesh)?.primitives, transform, soup)?;
            }
        }
        Ok(())
    }

    fn add_mesh(
        &mut self,
        primitives: &[Primitive],
        transform: &Matrix4<f64>,
        soup: &mut SoupBuilder,
    ) -> Result<()> {
        self.count(primitives.len())?;
        soup.begin_object();
        let mirrored = transform.fixed_view::<3, 3>(0, 0).into_owned().determinant() < 0.0;
        for primitive in primitives {
            let Some(&positions) = primitive.attributes.get(&Valid(Semantic::Positions)) else {
                continue;
            };
            let place = |&point: &[f64; 3]| transform.transform_point(&point.into()).coords;
            let mut corners: Vec<Vec3> =
                self.numbers(positions, 3)?.as_chunks().0.iter().map(place).collect();
            if let Some(indices) = primitive.indices {
                let indices = self.numbers(indices, 1)?.into_iter();
                let indexed: Option<_> =
                    indices.map(|i| corners.get(i as usize).copied()).collect();
                corners =
                    indexed.ok_or_else(|| syntax("an index is past the end of the vertices"))?;
            }
            for last in 2..corners.len() {
                let [a, b, c] = match primitive.mode {
                    Valid(Mode::Triangles) if last % 3 == 2 => [last - 2, last - 1, last],
                    Valid(Mode::TriangleStrip) => [last - 2 + last % 2, last - 1 - last % 2, last],
                    Valid(Mode::TriangleFan) => [0, last - 1, last],
                    _ => continue,
                };
                soup.triangle(if mirrored { [a, c, b] } else { [a, b, c] }.map(|i| corners[i]))?;
            }
        }
        Ok(())
    }

    /// The values of an accessor whose elements must have `width` components.
    fn numbers(&mut self, index: Index<Accessor>, width: usize) -> Result<Vec<f64>> {
        let accessor = self.get("accessor", index)?;
        let broken = |cause: &str| syntax(format!("accessor {index} {cause}"));
        let (Some(view), None) = (accessor.buffer_view, &accessor.sparse) else {
            let cause = format!("accessor {index} is sparse; export the mesh with plain ones");
            return Err(Error::new(ErrorKind::Unsupported, cause));
        };
        let kind = match (accessor.component_type, accessor.type_) {
            (Valid(GenericComponentType(kind)), Valid(shape)) if shape.multiplicity() == width => {
                kind
            }
            _ => return Err(broken("has the wrong type")),
        };
        let (view, count) = (self.get("buffer view", view)?, accessor.count.0 as usize);
        self.count(count.saturating_mul(width))?;
        let [start, offset] =
            [view.byte_offset, accessor.byte_offset].map(|o| o.map_or(0, |o| o.0));
        let buffer = self.buffer(view.buffer)?;
        let data = || {
            buffer.get(start as usize..)?.get(..view.byte_length.0 as usize)?.get(offset as usize..)
        };
        let size = width * kind.size();
        let stride = view.byte_stride.map_or(size, |stride| stride.0.max(size));
        let elements = data().unwrap_or_default().chunks(stride).take(count);
        let components =
            elements.filter_map(|bytes| bytes.get(..size)).flat_map(|e| e.chunks(kind.size()));
        let values: Vec<_> =
            components.map(|bytes| component(bytes, kind, accessor.normalized)).collect();
        if values.len() < count * width { Err(broken("reaches past its data")) } else { Ok(values) }
    }

    fn buffer(&mut self, index: Index<Buffer>) -> Result<&[u8]> {
        let Some(uri) = &self.get("buffer", index)?.uri else { return Ok(self.binary) };
        Ok(match self.buffers.entry(index.value()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(fetch(uri, self.path)?),
        })
    }
}

/// The bytes of a `data:` URI, or of a file beside `path`.
fn fetch(uri: &str, path: &Path) -> Result<Vec<u8>> {
    if let Some((_, data)) = uri.strip_prefix("data:").and_then(|rest| rest.split_once(',')) {
        let decoded = base64::engine::general_purpose::STANDARD.decode(data);
        return decoded.map_err(|error| syntax(format!("a buffer is not base64: {error}")));
    }
    let name = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
    text::read_bytes(&path.parent().unwrap_or(path).join(&*name), MAX_BYTES).map_err(|error| {
        Error::new(error.kind(), format!("buffer {}: {}", quoted(uri), error.cause()))
    })
}

/// A little-endian number. A normalised integer is a share of its type's largest value.
fn component(bytes: &[u8], kind: ComponentType, is_normalised: bool) -> f64 {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
    let (value, largest): (f64, f64) = match kind {
        ComponentType::F32 => return f32::from_bits(bits).into(),
        ComponentType::I8 => ((bits as i8).into(), i8::MAX.into()),
        ComponentType::I16 => ((bits as i16).into(), i16::MAX.into()),
        ComponentType::U8 => (bits.into(), u8::MAX.into()),
        ComponentType::U16 => (bits.into(), u16::MAX.into()),
        ComponentType::U32 => (bits.into(), u32::MAX.into()),
    };
    if is_normalised { (value / largest).max(-1.0) } else { value }
}

fn local_transform(node: &Node) -> Matrix4<f64> {
    if let Some(columns) = node.matrix {
        return Matrix4::from_column_slice(&columns.map(f64::from));
    }
    let vector = |given: [f32; 3]| Vec3::from(given.map(f64::from));
    let [x, y, z, w] = node.rotation.unwrap_or_default().0.map(f64::from);
    Matrix4::new_translation(&vector(node.translation.unwrap_or([0.0; 3])))
        * Quat::new_normalize(Quaternion::new(w, x, y, z)).to_homogeneous()
        * Matrix4::new_nonuniform_scaling(&vector(node.scale.unwrap_or([1.0; 3])))
}
