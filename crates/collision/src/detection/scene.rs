//! The constant part of detection: colliders, and which of them may touch.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use linkwork_math::{Pose, Vec3};

use super::convex::{Convex, Frame};
use super::groups::Groups;
use super::hull::Polyhedron;
use super::margin::Extent;
use super::narrow::Geometry;
use super::surface::Surface;
use crate::shape::is_finite;
use crate::{Filter, Shape, ShapeError};

/// Why a [`Scene`] cannot be built.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SceneError {
    /// A collider's shape is not valid.
    #[error("collider {collider}: {source}")]
    #[non_exhaustive]
    Shape {
        /// The collider's index.
        collider: usize,
        /// What is wrong with its shape.
        source: ShapeError,
    },
    /// A collider's pose is NaN or infinite.
    #[error("the pose of collider {0} is not finite")]
    Pose(usize),
    /// A collider's index is out of order or too large.
    #[error("collider {0}: indices must ascend and fit in 32 bits")]
    ColliderIndex(usize),
    /// A collider or an exclusion names a body that was not added.
    #[error("there is no body {0}")]
    UnknownBody(usize),
    /// A pair names a collider that was not added.
    #[error("there is no collider {0}")]
    UnknownCollider(usize),
}

/// Collects bodies and colliders for a [`Scene`]. The caller chooses their indices.
#[derive(Clone, Debug, Default)]
pub struct SceneBuilder {
    is_static: BTreeMap<usize, bool>,
    colliders: Vec<Collider>,
    exclusions: Vec<[usize; 2]>,
    collider_exclusions: Vec<[usize; 2]>,
    pairs: Vec<[usize; 2]>,
}

#[derive(Clone, Debug)]
struct Collider {
    index: usize,
    body: usize,
    shape: Shape,
    pose: Pose,
    filter: Filter,
}

/// Colliders on bodies, ready for a [`Detector`](super::Detector). Many threads may share one.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// Tells a detector whether its caches belong to this scene.
    pub(super) identity: u64,
    /// In the order of their colliders.
    pub(super) pieces: Vec<Piece>,
    /// The pairs of a small scene. A large one has `listed_pairs` and `leaves` instead.
    pub(super) groups: Option<Groups>,
    /// Sorted pairs of pieces whose bounds are tested at every call.
    pub(super) listed_pairs: Vec<[u32; 2]>,
    /// The pieces whose pairs the broad phase has to find.
    pub(super) leaves: Vec<u32>,
    /// Sorted pairs of bodies, and of colliders.
    exclusions: Vec<[usize; 2]>,
    collider_exclusions: Vec<[usize; 2]>,
}

/// A collider, or one part of a compound.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub geometry: Geometry,
    /// In the body's frame, unless it is the identity.
    pub pose: Option<Frame>,
    pub extent: Extent,
    pub body: usize,
    pub collider: u32,
    pub part: u32,
    filter: Filter,
    is_static: bool,
    /// The scene's exclusions in which its body comes first.
    exclusions: Range<u32>,
}

impl Piece {
    /// Its frame in the world, from its body's.
    #[inline]
    pub fn frame(&self, body: &Frame) -> Frame {
        match &self.pose {
            Some(local) => body.frame_out(local),
            None => *body,
        }
    }
}

impl SceneBuilder {
    /// An empty scene.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the body whose pose will be at `index`. Two static bodies never collide.
    pub fn body(&mut self, index: usize, is_static: bool) -> &mut Self {
        self.is_static.insert(index, is_static);
        self
    }

    /// Fixes a shape to a body. Contacts name it by `index`, which must exceed all earlier ones.
    pub fn collider(
        &mut self,
        index: usize,
        body: usize,
        shape: &Shape,
        pose_in_body: &Pose,
        filter: Filter,
    ) -> &mut Self {
        self.colliders.push(Collider {
            index,
            body,
            shape: shape.clone(),
            pose: *pose_in_body,
            filter,
        });
        self
    }

    /// Keeps two bodies from colliding.
    pub fn exclude(&mut self, body_a: usize, body_b: usize) -> &mut Self {
        self.exclusions.push([body_a.min(body_b), body_a.max(body_b)]);
        self
    }

    /// Keeps two colliders from touching.
    pub fn exclude_colliders(&mut self, collider_a: usize, collider_b: usize) -> &mut Self {
        self.collider_exclusions.push([collider_a.min(collider_b), collider_a.max(collider_b)]);
        self
    }

    /// Lets two colliders touch whatever filters and exclusions say, if they can move apart at all.
    pub fn pair(&mut self, collider_a: usize, collider_b: usize) -> &mut Self {
        self.pairs.push([collider_a.min(collider_b), collider_a.max(collider_b)]);
        self
    }

    /// Checks everything that was added, and prepares hulls and meshes.
    pub fn build(&self) -> Result<Scene, SceneError> {
        static SCENES: AtomicU64 = AtomicU64::new(1);
        self.validate()?;
        let mut scene = Scene {
            identity: SCENES.fetch_add(1, Ordering::Relaxed),
            pieces: self.pieces()?,
            exclusions: self.exclusions.clone(),
            collider_exclusions: self.collider_exclusions.clone(),
            ..Scene::default()
        };
        scene.exclusions.sort_unstable();
        scene.collider_exclusions.sort_unstable();
        for piece in &mut scene.pieces {
            let start =
                |body: usize| scene.exclusions.partition_point(|pair| pair[0] < body) as u32;
            piece.exclusions = start(piece.body)..start(piece.body.saturating_add(1));
        }
        scene.plan_pairs(&self.pairs);
        Ok(scene)
    }

    fn validate(&self) -> Result<(), SceneError> {
        let mut bodies =
            self.colliders.iter().map(|c| &c.body).chain(self.exclusions.iter().flatten());
        if let Some(&body) = bodies.find(|body| !self.is_static.contains_key(body)) {
            return Err(SceneError::UnknownBody(body));
        }
        let mut previous = None;
        for &Collider { index, ref shape, ref pose, .. } in &self.colliders {
            if previous.replace(index) >= Some(index) || u32::try_from(index).is_err() {
                return Err(SceneError::ColliderIndex(index));
            }
            if !is_finite(pose) {
                return Err(SceneError::Pose(index));
            }
            shape.validate().map_err(|source| SceneError::Shape { collider: index, source })?;
        }
        let is_unknown =
            |index: &&usize| self.colliders.binary_search_by_key(*index, |c| c.index).is_err();
        self.pairs
            .iter()
            .flatten()
            .find(is_unknown)
            .map_or(Ok(()), |&i| Err(SceneError::UnknownCollider(i)))
    }

    /// The pieces of every collider that might touch something.
    fn pieces(&self) -> Result<Vec<Piece>, SceneError> {
        let mut paired = self.pairs.concat();
        paired.sort_unstable();
        let (mut pieces, mut parts) = (Vec::new(), Vec::new());
        for collider in &self.colliders {
            if collider.filter == Filter::NONE && paired.binary_search(&collider.index).is_err() {
                continue;
            }
            flatten(&collider.shape, collider.pose, &mut parts);
            for (part, (pose, shape)) in (0..).zip(parts.drain(..)) {
                let geometry = prepare(shape)
                    .map_err(|source| SceneError::Shape { collider: collider.index, source })?;
                let frame = Frame::from(&pose);
                pieces.push(Piece {
                    extent: geometry.extent(&frame),
                    geometry,
                    pose: (pose != Pose::identity()).then_some(frame),
                    body: collider.body,
                    collider: collider.index as u32,
                    part,
                    filter: collider.filter,
                    is_static: self.is_static[&collider.body],
                    exclusions: 0..0,
                });
            }
        }
        Ok(pieces)
    }
}

fn flatten<'a>(shape: &'a Shape, pose: Pose, out: &mut Vec<(Pose, &'a Shape)>) {
    match shape {
        Shape::Compound(parts) => {
            parts.iter().for_each(|(local, part)| flatten(part, pose * local, out))
        }
        _ => out.push((pose, shape)),
    }
}

/// Hulls and surfaces are kept with their meshes, so no collider or scene makes one twice.
fn prepare(shape: &Shape) -> Result<Geometry, ShapeError> {
    let convex = |convex| Ok(Geometry::Convex(convex));
    let surface = |surface| Ok(Geometry::Surface(Arc::new(surface)));
    match *shape {
        Shape::Plane => Ok(Geometry::Plane),
        Shape::Sphere { radius } => convex(Convex::Round { radius, half_length: 0.0 }),
        Shape::Capsule { radius, half_length } => convex(Convex::Round { radius, half_length }),
        Shape::Cylinder { radius, half_length } => convex(Convex::Cylinder { radius, half_length }),
        Shape::Box { half_extents } => convex(Convex::Box(half_extents)),
        Shape::Ellipsoid { radii } if radii == Vec3::repeat(radii.x) => {
            convex(Convex::Round { radius: radii.x, half_length: 0.0 })
        }
        Shape::Ellipsoid { radii } => convex(Convex::Ellipsoid(radii)),
        Shape::ConvexHull(ref mesh) => {
            let hull = || convex(Convex::Hull(Arc::new(Polyhedron::new(mesh.vertices())?)));
            mesh.cache.hull.get_or_init(hull).clone()
        }
        Shape::TriangleMesh(ref mesh) => {
            mesh.cache.surface.get_or_init(|| surface(Surface::of_mesh(mesh)?)).clone()
        }
        Shape::HeightField(ref field) => {
            field.cache.surface.get_or_init(|| surface(Surface::of_terrain(field))).clone()
        }
        Shape::Compound(_) => unreachable!("compounds are flattened first"),
    }
}

impl Scene {
    /// Whether no two colliders can ever touch, so that detection can be skipped.
    pub fn is_inert(&self) -> bool {
        self.groups.as_ref().is_none_or(|groups| groups.pairs.is_empty())
            && self.listed_pairs.is_empty()
            && self.leaves.is_empty()
    }

    /// Half the least width of any convex part of a collider. It is zero for a mesh, and infinite for
    /// what is solid below.
    #[doc(hidden)]
    pub fn thickness(&self, collider: u32) -> f64 {
        let first = self.pieces.partition_point(|piece| piece.collider < collider);
        let parts = self.pieces[first..].iter().take_while(|piece| piece.collider == collider);
        let thickness = |piece: &Piece| match &piece.geometry {
            Geometry::Convex(shape) => shape.thickness(),
            Geometry::Surface(surface) if !surface.is_terrain() => 0.0,
            _ => f64::INFINITY,
        };
        parts.map(thickness).fold(f64::INFINITY, f64::min)
    }

    /// Whether the filters and exclusions let two pieces touch.
    pub(super) fn allows(&self, i: u32, j: u32) -> bool {
        let (a, b) = (&self.pieces[i as usize], &self.pieces[j as usize]);
        let (first, second) = if a.body < b.body { (a, b) } else { (b, a) };
        let exclusions =
            &self.exclusions[first.exclusions.start as usize..first.exclusions.end as usize];
        a.filter.allows(b.filter)
            && self.can_meet(i, j)
            && exclusions.binary_search_by_key(&second.body, |pair| pair[1]).is_err()
            && self
                .collider_exclusions
                .binary_search(&[
                    a.collider.min(b.collider) as usize,
                    a.collider.max(b.collider) as usize,
                ])
                .is_err()
    }

    fn can_meet(&self, i: u32, j: u32) -> bool {
        let (a, b) = (&self.pieces[i as usize], &self.pieces[j as usize]);
        a.body != b.body && !(a.is_static && b.is_static) && a.geometry.collides_with(&b.geometry)
    }

    /// Groups the pairs of a small scene. Of a large one, it lists the pairs that are explicit or
    /// unbounded, and leaves the rest to the broad phase.
    fn plan_pairs(&mut self, explicit: &[[usize; 2]]) {
        let mut pairs = Vec::new();
        for colliders in explicit {
            let start =
                |collider| self.pieces.partition_point(|p| (p.collider as usize) < collider) as u32;
            let [first, second] = colliders.map(|collider| start(collider)..start(collider + 1));
            for i in first {
                pairs.extend(second.clone().filter(|&j| self.can_meet(i, j)).map(|j| [i, j]));
            }
        }
        pairs.sort_unstable();
        let may_touch = |i, j| self.allows(i, j) || pairs.binary_search(&[i, j]).is_ok();
        self.groups = Groups::new(&self.pieces, may_touch);
        if self.groups.is_some() {
            return;
        }
        let all = 0..self.pieces.len() as u32;
        let is_listed = |&i: &u32| matches!(self.pieces[i as usize].geometry, Geometry::Plane);
        let (listed, leaves): (Vec<u32>, Vec<u32>) = all.clone().partition(is_listed);
        for i in listed {
            pairs.extend(all.clone().filter(|&j| self.allows(i, j)).map(|j| [i.min(j), i.max(j)]));
        }
        pairs.sort_unstable();
        pairs.dedup();
        self.listed_pairs = pairs;
        if self.allows_any(&leaves) {
            self.leaves = leaves;
        }
    }

    /// Whether any two of these pieces may touch. Classes of alike pieces are ruled out together.
    fn allows_any(&self, pieces: &[u32]) -> bool {
        let class = |&i: &u32| {
            let piece = &self.pieces[i as usize];
            (
                piece.filter.layers,
                piece.filter.mask,
                piece.is_static,
                matches!(piece.geometry, Geometry::Convex(_)),
            )
        };
        let key = |i: &u32| (class(i), self.pieces[*i as usize].body);
        let mut pieces = pieces.to_vec();
        pieces.sort_unstable_by_key(key);
        if self.collider_exclusions.is_empty() {
            pieces.dedup_by_key(|i| key(i));
        }
        let classes: Vec<&[u32]> = pieces.chunk_by(|i, j| class(i) == class(j)).collect();
        classes.iter().enumerate().any(|(k, first)| {
            classes[k..].iter().any(|second| {
                let (a, b) = (&self.pieces[first[0] as usize], &self.pieces[second[0] as usize]);
                a.filter.allows(b.filter)
                    && !(a.is_static && b.is_static)
                    && first.iter().any(|&i| second.iter().any(|&j| self.allows(i, j)))
            })
        })
    }
}
