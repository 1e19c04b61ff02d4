//! A model's colliders, as the collision stage sees them.

use std::collections::BTreeMap;

use linkwork_collision::{Filter, Scene, SceneBuilder, Shape};
use linkwork_math::Vec3;

use crate::{BodyId, Collider, Error, Material, ModelBuilder, Motion};

pub(crate) struct Geometry {
    pub scene: Scene,
    /// For each body, whether it has a collider that can touch anything.
    pub is_solid: Vec<bool>,
    /// For each body, how far its surface can move towards another when it turns by one radian.
    pub turning_radii: Vec<f64>,
    /// For each body, the r with which a turn θ takes a gap up to ½ r θ² from its tangent.
    pub bending_radii: Vec<f64>,
    /// For each collider, half its least width.
    pub thicknesses: Vec<f64>,
    /// The materials of explicit pairs, by their colliders in ascending order.
    pair_materials: BTreeMap<[u32; 2], Material>,
}

impl Geometry {
    pub fn new(parts: &ModelBuilder) -> Result<Self, Error> {
        let mut scene = SceneBuilder::new();
        for (index, body) in parts.bodies.items.iter().enumerate() {
            scene.body(index, body.motion != Motion::Moving);
        }

        let mut pair_materials = BTreeMap::new();
        let mut is_paired = vec![false; parts.colliders.items.len()];
        for pair in &parts.pairs {
            let [a, b] = pair.colliders.map(|collider| parts.colliders.index(collider));
            let (a, b) = (a?, b?);
            (is_paired[a], is_paired[b]) = (true, true);
            let mut material = pair.material;
            material.anisotropy.iter_mut().for_each(|own| own.is_on_second ^= a > b);
            pair_materials.insert([a.min(b) as u32, a.max(b) as u32], material);
        }

        let mut turning_radii = vec![0.0_f64; parts.bodies.items.len()];
        let (mut bending_radii, mut is_solid) =
            (turning_radii.clone(), vec![false; turning_radii.len()]);
        for (index, collider) in parts.colliders.items.iter().enumerate() {
            let Some(filter) = collider.filter.or(is_paired[index].then_some(Filter::new(0, 0)))
            else {
                continue;
            };
            let body = parts.bodies.index(collider.body)?;
            scene.collider(index, body, &collider.shape, &collider.pose, filter);
            is_solid[body] = true;
            let radius = turning_radius(collider, &parts.bodies.items[body].mass.center);
            turning_radii[body] = turning_radii[body].max(radius);
            bending_radii[body] = bending_radii[body].max(radius * rim_factor(&collider.shape));
        }
        for [a, b] in pair_materials.keys() {
            scene.pair(*a as usize, *b as usize);
        }

        let jointed = parts.joints.items.iter().filter(|joint| !joint.bodies_collide);
        let jointed = jointed.filter_map(|joint| <[BodyId; 2]>::try_from(joint.bodies()).ok());
        let jointed = jointed.filter(|bodies| !bodies.contains(&BodyId::WORLD));
        for [a, b] in jointed.chain(parts.exclusions.iter().copied()) {
            scene.exclude(parts.bodies.index(a)?, parts.bodies.index(b)?);
        }
        for &[a, b] in &parts.collider_exclusions {
            scene.exclude_colliders(parts.colliders.index(a)?, parts.colliders.index(b)?);
        }
        let scene =
            scene.build().map_err(|error| Error::invalid("colliders", error.to_string()))?;
        let thicknesses = (0..is_paired.len() as u32).map(|index| scene.thickness(index)).collect();
        Ok(Self { scene, is_solid, turning_radii, bending_radii, thicknesses, pair_materials })
    }

    /// The material between two colliders, in ascending order.
    pub fn material(&self, parts: &ModelBuilder, colliders: [u32; 2]) -> Material {
        let [a, b] = colliders.map(|collider| &parts.colliders.items[collider as usize].material);
        self.pair_materials.get(&colliders).copied().unwrap_or_else(|| a.combined(b))
    }

    /// Its coefficients of friction and its restitution, which is all that most contacts need.
    #[inline]
    pub fn grip(&self, parts: &ModelBuilder, colliders: [u32; 2]) -> ([f64; 3], f64) {
        let [a, b] = colliders.map(|collider| &parts.colliders.items[collider as usize].material);
        let grip = |material: &Material| (material.coefficients(), material.restitution);
        self.pair_materials.get(&colliders).map_or_else(|| grip(&a.rigid_with(b)), grip)
    }
}

fn turning_radius(collider: &Collider, center: &Vec3) -> f64 {
    /// Stands in for the unbounded radius of a plane that tilts.
    const FAR: f64 = 10.0;
    // Turning leaves the round part of a sphere or a capsule where it was.
    let core = match &collider.shape {
        Shape::Sphere { .. } => 0.0,
        Shape::Capsule { half_length, .. } => *half_length,
        shape => Some(shape.bounding_radius()).filter(|radius| radius.is_finite()).unwrap_or(FAR),
    };
    core + (collider.pose.translation.vector - center).norm()
}

/// The lowest point of a disc that lies almost flat races round its rim. That bends its gap by one over
/// its tilt times as much, down to a tilt at which the whole face has contacts. That of an ellipsoid
/// has a radius of curvature of up to a² / c.
fn rim_factor(shape: &Shape) -> f64 {
    match *shape {
        Shape::Cylinder { radius, half_length } if radius > 4.0 * half_length => 16.0,
        Shape::Ellipsoid { radii } => radii.max() / radii.min(),
        _ => 1.0,
    }
}
