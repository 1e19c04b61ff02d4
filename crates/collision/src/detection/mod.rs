//! Finding contacts.
#![allow(missing_docs, unused_variables)]

use linkwork_math::{Pose, Vec3};

use crate::{Contact, Filter, Mesh, Shape, ShapeError, Sweep};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SceneError {
    #[error("collider {collider}: {source}")]
    Shape { collider: usize, source: ShapeError },
}

#[derive(Clone, Debug, Default)]
pub struct Scene {}

impl Scene {
    pub fn is_inert(&self) -> bool {
        true
    }
}

#[derive(Clone, Debug, Default)]
pub struct SceneBuilder {}

impl SceneBuilder {
    pub fn new() -> Self {
        Self::default()
    }
    pub fn body(&mut self, index: usize, is_static: bool) -> &mut Self {
        self
    }
    pub fn collider(
        &mut self,
        index: usize,
        body: usize,
        shape: &Shape,
        pose_in_body: &Pose,
        filter: Filter,
    ) -> &mut Self {
        self
    }
    pub fn exclude(&mut self, body_a: usize, body_b: usize) -> &mut Self {
        self
    }
    pub fn pair(&mut self, collider_a: usize, collider_b: usize) -> &mut Self {
        self
    }
    pub fn build(&self) -> Result<Scene, SceneError> {
        Ok(Scene {})
    }
}

#[derive(Clone, Debug, Default)]
pub struct Detector {}

impl Detector {
    pub fn detect(
        &mut self,
        scene: &Scene,
        poses: &[Pose],
        sweeps: &[Sweep],
        out: &mut Vec<Contact>,
    ) {
        out.clear();
    }
}

pub fn convex_hull(points: &[Vec3]) -> Result<Mesh, ShapeError> {
    crate::shape::check_volume(points)?;
    let points: Vec<_> =
        points.iter().map(|p| parry3d_f64::math::Vector::new(p.x, p.y, p.z)).collect();
    let (vertices, triangles) =
        parry3d_f64::transformation::try_convex_hull(&points).map_err(|_| ShapeError::FlatHull)?;
    Mesh::new(vertices.iter().map(|p| Vec3::new(p.x, p.y, p.z)).collect(), triangles)
}
