//! Binary glTF 2.0 with one animated node a body.

use std::collections::{BTreeMap, HashMap};
use std::f32::consts::FRAC_1_SQRT_2;
use std::io::{self, Write};

use gltf_json::accessor::{ComponentType, GenericComponentType, Type};
use gltf_json::animation::{Channel, Interpolation, Property, Sampler, Target};
use gltf_json::buffer::{self, View};
use gltf_json::material::{AlphaMode, PbrBaseColorFactor, StrengthFactor};
use gltf_json::mesh::{Mode, Primitive, Semantic};
use gltf_json::scene::UnitQuaternion;
use gltf_json::validation::Checked::Valid;
use gltf_json::{Accessor, Animation, Buffer, Index, Material, Node, Root, Scene};
use linkwork_math::Vec3;

use crate::mesh::{Mesh, single};
use crate::recording::{PackedPose, Recording, pack};
use crate::scenery::{Layer, Part};

/// glTF has y up: a quarter turn about −x.
const Z_UP_TO_Y_UP: [f32; 4] = [-FRAC_1_SQRT_2, 0.0, 0.0, FRAC_1_SQRT_2];

impl Recording {
    /// Writes a `.glb` file: a root node that turns z up into glTF's y up, under it a named and
    /// animated node for each body, and under those their shapes.
    pub fn write_glb(&self, out: impl Write) -> io::Result<()> {
        let mut file = Builder::default();
        let bounds = self.bounds();
        let mut shapes = vec![Vec::new(); self.cast.members.len()];
        let mut children = Vec::new();
        for part in self.cast.scenery.parts.iter().filter(|part| part.layer != Layer::Joint) {
            let mut part = part.clone();
            if part.layer == Layer::Plane {
                // A plane has no edge, so it becomes a square that reaches past the motion.
                let reach =
                    bounds.size.norm() + (bounds.centre - part.pose.translation.vector).norm();
                part.scale = Vec3::new(2.0 * reach, 2.0 * reach, 1.0);
            }
            let node = file.add_part(&part, &self.cast.scenery.meshes[part.mesh]);
            part.body.map_or(&mut children, |body| &mut shapes[body]).push(node);
        }

        // Key times must rise strictly, also in single precision.
        let frames = self.frames.entries();
        let mut keys: Vec<(usize, f32)> =
            frames.iter().map(|frame| (frame.time - frames[0].time) as f32).enumerate().collect();
        keys.dedup_by_key(|key| key.1);
        let times: Vec<f32> = keys.iter().map(|key| key.1).collect();
        let span = [&times[..1], &times[times.len() - 1..]];
        let times = file.add_floats(&times, Type::Scalar, Some(span), None);

        for (index, (member, shapes)) in self.cast.members.iter().zip(shapes).enumerate() {
            let track = self.track(index);
            let track: Vec<_> = keys.iter().map(|key| track[key.0]).collect();
            children.push(file.add_body(&member.name, shapes, times, &track));
        }
        file.finish(&self.title, children, out)
    }
}

#[derive(Default)]
struct Builder {
    root: Root,
    binary: Vec<u8>,
    channels: Vec<Channel>,
    samplers: Vec<Sampler>,
    /// Positions, normals and indices of each mesh of the scenery that is in use.
    geometry: HashMap<usize, [Index<Accessor>; 3]>,
    materials: HashMap<[u32; 4], Index<Material>>,
    meshes: HashMap<(usize, [u32; 4]), Index<gltf_json::Mesh>>,
}

impl Builder {
    fn add_part(&mut self, part: &Part, mesh: &Mesh) -> Index<Node> {
        let key = (part.mesh, part.color.map(f32::to_bits));
        let mesh = match self.meshes.get(&key) {
            Some(&known) => known,
            None => self.add_mesh(part, mesh),
        };
        self.meshes.insert(key, mesh);
        let scale = Some(single(part.scale));
        self.root.push(Node { mesh: Some(mesh), scale, ..node_at(pack(&part.pose)) })
    }

    fn add_mesh(&mut self, part: &Part, mesh: &Mesh) -> Index<gltf_json::Mesh> {
        let [positions, normals, indices] = match self.geometry.get(&part.mesh) {
            Some(&known) => known,
            None => self.add_geometry(mesh),
        };
        self.geometry.insert(part.mesh, [positions, normals, indices]);
        let material = self.materials.entry(part.color.map(f32::to_bits));
        let material = *material.or_insert_with(|| self.root.push(material_of(part.color)));
        let attributes = [(Semantic::Positions, positions), (Semantic::Normals, normals)];
        let primitive = Primitive {
            attributes: BTreeMap::from(attributes.map(|(name, data)| (Valid(name), data))),
            indices: Some(indices),
            material: Some(material),
            mode: Valid(Mode::Triangles),
            targets: None,
            extensions: None,
            extras: Default::default(),
        };
        self.root.push(gltf_json::Mesh {
            primitives: vec![primitive],
            name: None,
            weights: None,
            extensions: None,
            extras: Default::default(),
        })
    }

    fn add_geometry(&mut self, mesh: &Mesh) -> [Index<Accessor>; 3] {
        let [low, high] = mesh.corners();
        let target = Some(buffer::Target::ArrayBuffer);
        let indices = mesh.triangles.iter().flatten().copied();
        let elements = Some(buffer::Target::ElementArrayBuffer);
        [
            self.add_floats(mesh.positions.as_flattened(), Type::Vec3, Some([&low, &high]), target),
            self.add_floats(mesh.normals.as_flattened(), Type::Vec3, None, target),
            self.add_words(indices, ComponentType::U32, Type::Scalar, elements),
        ]
    }

    /// Adds a body's node and its channels. While it is not in the model, its scale is zero.
    fn add_body(
        &mut self,
        name: &str,
        shapes: Vec<Index<Node>>,
        times: Index<Accessor>,
        track: &[Option<PackedPose>],
    ) -> Index<Node> {
        let first = track.iter().flatten().next().copied().unwrap_or([0., 0., 0., 0., 0., 0., 1.]);
        let children = (!shapes.is_empty()).then_some(shapes);
        let node = self.root.push(Node { name: Some(name.to_owned()), children, ..node_at(first) });
        let held = track.iter().scan(first, |held, pose| {
            *held = pose.unwrap_or(*held);
            Some(*held)
        });
        let held: Vec<PackedPose> = held.collect();
        let columns = |from: usize, to: usize| -> Vec<f32> {
            held.iter().flat_map(|pose| &pose[from..to]).copied().collect()
        };
        self.animate(node, Property::Translation, times, &columns(0, 3));
        self.animate(node, Property::Rotation, times, &columns(3, 7));
        if track.contains(&None) {
            let scales = track.iter().flat_map(|pose| [f32::from(pose.is_some()); 3]);
            self.animate(node, Property::Scale, times, &scales.collect::<Vec<_>>());
        }
        node
    }

    fn animate(&mut self, node: Index<Node>, path: Property, input: Index<Accessor>, keys: &[f32]) {
        let (kind, interpolation) = match path {
            Property::Rotation => (Type::Vec4, Interpolation::Linear),
            Property::Scale => (Type::Vec3, Interpolation::Step),
            _ => (Type::Vec3, Interpolation::Linear),
        };
        let sampler = Sampler {
            input,
            output: self.add_floats(keys, kind, None, None),
            interpolation: Valid(interpolation),
            extensions: None,
            extras: Default::default(),
        };
        self.channels.push(Channel {
            sampler: Index::push(&mut self.samplers, sampler),
            target: Target {
                node,
                path: Valid(path),
                extensions: None,
                extras: Default::default(),
            },
            extensions: None,
            extras: Default::default(),
        });
    }

    fn add_floats(
        &mut self,
        floats: &[f32],
        kind: Type,
        span: Option<[&[f32]; 2]>,
        target: Option<buffer::Target>,
    ) -> Index<Accessor> {
        let words = floats.iter().map(|float| float.to_bits());
        let index = self.add_words(words, ComponentType::F32, kind, target);
        let accessor = &mut self.root.accessors[index.value()];
        (accessor.min, accessor.max) = span.map(|[low, high]| (low.into(), high.into())).unzip();
        index
    }

    fn add_words(
        &mut self,
        words: impl Iterator<Item = u32>,
        component: ComponentType,
        kind: Type,
        target: Option<buffer::Target>,
    ) -> Index<Accessor> {
        let start = self.binary.len();
        self.binary.extend(words.flat_map(u32::to_le_bytes));
        let length = self.binary.len() - start;
        let view = self.root.push(View {
            buffer: Index::new(0),
            byte_length: length.into(),
            byte_offset: Some(start.into()),
            byte_stride: None,
            target: target.map(Valid),
            name: None,
            extensions: None,
            extras: Default::default(),
        });
        self.root.push(Accessor {
            buffer_view: Some(view),
            byte_offset: None,
            count: (length / 4 / kind.multiplicity()).into(),
            component_type: Valid(GenericComponentType(component)),
            type_: Valid(kind),
            min: None,
            max: None,
            normalized: false,
            sparse: None,
            name: None,
            extensions: None,
            extras: Default::default(),
        })
    }

    fn finish(self, title: &str, children: Vec<Index<Node>>, out: impl Write) -> io::Result<()> {
        let Self { mut root, binary, channels, samplers, .. } = self;
        let name = Some(title.to_owned());
        let top = root.push(Node {
            name: name.clone(),
            children: (!children.is_empty()).then_some(children),
            rotation: Some(UnitQuaternion(Z_UP_TO_Y_UP)),
            ..Node::default()
        });
        let extras = Default::default;
        let scene = Scene { nodes: vec![top], name: None, extensions: None, extras: extras() };
        root.scene = Some(root.push(scene));
        if !channels.is_empty() {
            root.push(Animation { channels, samplers, name, extensions: None, extras: extras() });
        }
        let byte_length = binary.len().into();
        root.push(Buffer {
            byte_length,
            uri: None,
            name: None,
            extensions: None,
            extras: extras(),
        });
        root.asset.generator = Some(concat!("linkwork ", env!("CARGO_PKG_VERSION")).to_owned());
        write_container(root.to_vec()?, &binary, out)
    }
}

/// The GLB layout: a header, then a JSON and a binary chunk, each a multiple of four bytes long.
fn write_container(mut json: Vec<u8>, binary: &[u8], mut out: impl Write) -> io::Result<()> {
    json.resize(json.len().next_multiple_of(4), b' ');
    let total = u32::try_from(12 + 8 + json.len() + 8 + binary.len())
        .map_err(|_| io::Error::other("a .glb file cannot be larger than 4 GB"))?;
    out.write_all(&[*b"glTF", 2u32.to_le_bytes(), total.to_le_bytes()].concat())?;
    for (kind, chunk) in [(*b"JSON", json.as_slice()), (*b"BIN\0", binary)] {
        out.write_all(&[(chunk.len() as u32).to_le_bytes(), kind].concat())?;
        out.write_all(chunk)?;
    }
    out.flush()
}

fn node_at([x, y, z, rotation @ ..]: PackedPose) -> Node {
    Node {
        translation: Some([x, y, z]),
        rotation: Some(UnitQuaternion(rotation)),
        ..Node::default()
    }
}

/// A matt material. Models give colours in sRGB, and glTF takes them linear.
fn material_of([red, green, blue, alpha]: [f32; 4]) -> Material {
    let [red, green, blue] = [red, green, blue].map(|channel| channel.powf(2.2));
    let mut material = Material::default();
    let surface = &mut material.pbr_metallic_roughness;
    surface.base_color_factor = PbrBaseColorFactor([red, green, blue, alpha]);
    surface.metallic_factor = StrengthFactor(0.0);
    surface.roughness_factor = StrengthFactor(0.6);
    material.alpha_mode = Valid(if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque });
    material
}
