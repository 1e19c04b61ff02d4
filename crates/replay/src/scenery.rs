//! What is drawn: shared meshes, and the parts that place them on bodies.

use std::collections::HashMap;
use std::sync::Arc;

use linkwork_collision::{Shape, convex_hull};
use linkwork_math::{Pose, Vec3};

use crate::mesh::{Mesh, double};

/// How a part is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Layer {
    Solid,
    /// Translucent, with no shadow.
    Glass,
    /// Without an edge.
    Plane,
    /// A marker that the viewer can switch on.
    Joint,
}

/// A scaled mesh on a body, or on the world.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub body: Option<usize>,
    pub pose: Pose,
    pub mesh: usize,
    pub scale: Vec3,
    /// Red, green and blue in sRGB, and opacity.
    pub color: [f32; 4],
    pub layer: Layer,
    /// The subject of the cast that it shows, if that is a joint or a fused link.
    pub subject: Option<usize>,
}

/// Tells meshes apart. Those of a model are told by their address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum MeshKey {
    Square,
    Cube,
    Cylinder,
    /// By the bits of half length over radius.
    Capsule(u32),
    Hull(usize),
    Surface(usize),
}

/// The index of the square that every scenery has for its planes.
pub(crate) const SQUARE: usize = 0;

#[derive(Clone, Debug)]
pub(crate) struct Scenery {
    pub meshes: Vec<Mesh>,
    pub parts: Vec<Part>,
    /// The lowest and the highest corner of each mesh.
    corners: Vec<[Vec3; 2]>,
    known: HashMap<MeshKey, usize>,
    /// Keeps alive the shapes whose addresses are keys.
    shared: Vec<Shape>,
}

impl Scenery {
    pub fn new() -> Self {
        let (meshes, parts, corners, known, shared) = Default::default();
        let mut scenery = Self { meshes, parts, corners, known, shared };
        scenery.mesh(MeshKey::Square, Mesh::square);
        scenery
    }

    /// Adds the parts that draw `shape`. A fully transparent shape has none.
    pub fn add(&mut self, body: Option<usize>, pose: Pose, shape: &Shape, color: [f32; 4]) {
        if let Shape::Compound(parts) = shape {
            return parts.iter().for_each(|(at, part)| self.add(body, pose * at, part, color));
        }
        let color = color.map(|channel| if channel > 0.0 { channel.min(1.0) } else { 0.0 });
        let layer = match (shape, color[3]) {
            (_, 0.0) => return,
            (Shape::Plane, _) => Layer::Plane,
            (_, 1.0) => Layer::Solid,
            _ => Layer::Glass,
        };
        if let Some((mesh, scale)) = self.mesh_of(shape) {
            self.parts.push(Part { body, pose, mesh, scale, color, layer, subject: None });
        }
    }

    /// Adds a joint's marker.
    pub fn add_marker(
        &mut self,
        subject: usize,
        body: Option<usize>,
        pose: Pose,
        shape: &Shape,
        color: [f32; 4],
    ) {
        let (layer, subject) = (Layer::Joint, Some(subject));
        if let Some((mesh, scale)) = self.mesh_of(shape) {
            self.parts.push(Part { body, pose, mesh, scale, color, layer, subject });
        }
    }

    /// The centre and the half extents of a part's box, in the part's own frame.
    pub fn box_of(&self, part: &Part) -> [Vec3; 2] {
        let [low, high] = self.corners[part.mesh].map(|corner| corner.component_mul(&part.scale));
        [(low + high) / 2.0, (high - low) / 2.0]
    }

    fn mesh_of(&mut self, shape: &Shape) -> Option<(usize, Vec3)> {
        let meshes_before = self.meshes.len();
        let unscaled = Vec3::repeat(1.0);
        let (mesh, scale) = match shape {
            Shape::Plane => (SQUARE, unscaled),
            Shape::Sphere { radius } => (self.capsule(0.0), Vec3::repeat(*radius)),
            Shape::Ellipsoid { radii } => (self.capsule(0.0), *radii),
            Shape::Capsule { radius, half_length } => {
                (self.capsule(half_length / radius), Vec3::repeat(*radius))
            }
            Shape::Cylinder { radius, half_length } => {
                let scale = Vec3::new(*radius, *radius, *half_length);
                (self.mesh(MeshKey::Cylinder, Mesh::cylinder), scale)
            }
            Shape::Box { half_extents } => (self.mesh(MeshKey::Cube, Mesh::cube), *half_extents),
            // A hull that came from a surface is drawn as that surface.
            Shape::ConvexHull(points) if points.triangles().is_empty() => {
                let hull =
                    || convex_hull(points.vertices()).map(|h| creased(&h)).unwrap_or_default();
                (self.mesh(MeshKey::Hull(Arc::as_ptr(points).addr()), hull), unscaled)
            }
            Shape::ConvexHull(mesh) | Shape::TriangleMesh(mesh) => {
                (self.mesh(MeshKey::Surface(Arc::as_ptr(mesh).addr()), || creased(mesh)), unscaled)
            }
            Shape::HeightField(field) => {
                let key = MeshKey::Surface(Arc::as_ptr(field).addr());
                (self.mesh(key, || creased(&field.to_mesh())), unscaled)
            }
            _ => return None,
        };
        if self.meshes.len() > meshes_before {
            self.shared.push(shape.clone());
        }
        (!self.meshes[mesh].triangles.is_empty()).then_some((mesh, scale))
    }

    fn capsule(&mut self, slenderness: f64) -> usize {
        // Rounding to one part in 2048 lets capsules that differ by round-off share a mesh.
        let bits = ((slenderness as f32).to_bits() + 0x800) & !0xfff;
        self.mesh(MeshKey::Capsule(bits), || Mesh::capsule(f32::from_bits(bits).into()))
    }

    fn mesh(&mut self, key: MeshKey, make: impl FnOnce() -> Mesh) -> usize {
        *self.known.entry(key).or_insert_with(|| {
            let mesh = make();
            self.corners.push(mesh.corners().map(double));
            self.meshes.push(mesh);
            self.meshes.len() - 1
        })
    }
}

fn creased(mesh: &linkwork_collision::Mesh) -> Mesh {
    Mesh::creased(mesh.vertices(), mesh.triangles())
}
