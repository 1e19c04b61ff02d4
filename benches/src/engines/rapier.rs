//! Rapier with impulse joints, built from a linkwork model. Only sleeping is changed from its defaults.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use linkwork::collision::{Contact, Detector, Scene, SceneBuilder, Shape};
use linkwork::integration::{Body, BodyId, Collider, Model, Motion};
use linkwork::math::nalgebra::Quaternion;
use linkwork::math::{Pose, Quat, Twist, Vec3, principal_axes};
use rapier3d_f64::na::Unit;
use rapier3d_f64::prelude as rapier;

use super::{Accuracy, Engine, Pivot};
use crate::Result;

pub struct Rapier {
    model: Model,
    /// Rapier calls them solver iterations.
    substeps: Option<usize>,
    world: rapier::PhysicsWorld,
    /// In the model's order.
    handles: Vec<rapier::RigidBodyHandle>,
    /// The index of a body and the frame in it, for both sides of each joint.
    anchors: Vec<[(usize, Pose); 2]>,
    /// Rapier reuses old contacts, so penetration is measured afresh.
    scene: Scene,
    detector: Detector,
    contacts: Vec<Contact>,
    start_energy: f64,
    accuracy: Accuracy,
}

impl Rapier {
    pub fn new(model: &Model, substeps: Option<usize>) -> Result<Self> {
        let mut world = rapier::PhysicsWorld::new();
        world.gravity = vector(&model.gravity());
        let parameters = &mut world.integration_parameters;
        parameters.dt = model.timestep();
        parameters.num_solver_iterations = substeps.unwrap_or(parameters.num_solver_iterations);

        let index: HashMap<BodyId, usize> =
            model.bodies().enumerate().map(|(i, (id, _))| (id, i)).collect();
        let (mut handles, mut anchors, mut scene) = (Vec::new(), Vec::new(), SceneBuilder::new());
        for (id, body) in model.bodies() {
            handles.push(world.insert_body(rigid_body(body)));
            scene.body(index[&id], body.motion != Motion::Moving);
        }
        for (i, (_, collider)) in model.colliders().enumerate() {
            let (Some(filter), body) = (collider.filter, index[&collider.body]) else { continue };
            world.insert_collider(shape(collider)?, Some(handles[body]));
            scene.collider(i, body, &collider.shape, &collider.pose, filter);
        }
        for (_, joint) in model.joints() {
            let pivot = Pivot::new(joint)?;
            let [a, b] = pivot.bodies.map(|body| index[&body]);
            world.insert_impulse_joint(handles[a], handles[b], generic_joint(&pivot));
            anchors.push([(a, pivot.frames[0]), (b, pivot.frames[1])]);
            scene.exclude(a, b);
        }
        let start_energy =
            model.bodies().map(|(_, body)| energy(model, body, &body.pose, &Twist::ZERO)).sum();
        Ok(Self {
            model: model.clone(),
            substeps,
            world,
            handles,
            anchors,
            scene: scene.build()?,
            detector: Detector::default(),
            contacts: Vec::new(),
            start_energy,
            accuracy: Accuracy::default(),
        })
    }

    fn poses(&self) -> Vec<Pose> {
        let pose = |&handle: &rapier::RigidBodyHandle| {
            let rapier::Pose { translation, rotation: q, .. } =
                *self.world.bodies[handle].position();
            Pose::from_parts(
                translation.to_array().into(),
                Quat::new_normalize(Quaternion::new(q.w, q.x, q.y, q.z)),
            )
        };
        self.handles.iter().map(pose).collect()
    }

    fn observe(&mut self) -> Result<()> {
        let (poses, worst) = (self.poses(), &mut self.accuracy);
        if poses.iter().any(|pose| !pose.translation.vector.norm().is_finite()) {
            return Err("unstable".into());
        }
        for sides in &self.anchors {
            let [a, b] = sides.map(|(body, frame)| (poses[body] * frame).translation.vector);
            worst.joint_gap = worst.joint_gap.max((a - b).norm());
        }
        self.detector.detect(&self.scene, &poses, &[], &mut self.contacts);
        worst.penetration =
            self.contacts.iter().fold(worst.penetration, |deepest, c| deepest.max(-c.gap));
        Ok(())
    }
}

impl Engine for Rapier {
    fn advance(&mut self, steps: usize, observe: bool) -> Result<Duration> {
        let (batches, batch) = if observe { (steps, 1) } else { (1, steps) };
        let mut time = Duration::ZERO;
        for _ in 0..batches {
            let clock = Instant::now();
            (0..batch).for_each(|_| self.world.step());
            time += clock.elapsed();
            if observe {
                self.observe()?;
            }
        }
        Ok(time)
    }

    fn accuracy(&mut self) -> Result<Accuracy> {
        let mut accuracy = Accuracy { energy_change: -self.start_energy, ..self.accuracy };
        for (((_, body), pose), &handle) in self.model.bodies().zip(self.poses()).zip(&self.handles)
        {
            let theirs = &self.world.bodies[handle];
            let twist =
                Twist::new(theirs.linvel().to_array().into(), theirs.angvel().to_array().into());
            accuracy.energy_change += energy(&self.model, body, &pose, &twist);
            accuracy.drift = (pose.translation.vector - body.pose.translation.vector).norm();
        }
        Ok(accuracy)
    }

    fn restart(&mut self) -> Result<()> {
        Self::new(&self.model, self.substeps).map(|fresh| *self = fresh)
    }
}

/// From the twist of the centre of mass.
fn energy(model: &Model, body: &Body, pose: &Pose, twist: &Twist) -> f64 {
    let mass = body.mass.transformed(pose);
    mass.kinetic_energy(twist) - mass.mass * model.gravity().dot(&mass.center)
}

fn vector(v: &Vec3) -> rapier::Vector {
    rapier::Vector::new(v.x, v.y, v.z)
}

fn rotation(q: &Quat) -> rapier::Rotation {
    rapier::Rotation::from_xyzw(q.i, q.j, q.k, q.w)
}

fn pose(pose: &Pose) -> rapier::Pose {
    rapier::Pose::from_parts(vector(&pose.translation.vector), rotation(&pose.rotation))
}

/// At rest, as every compared scene starts.
fn rigid_body(body: &Body) -> rapier::RigidBodyBuilder {
    if body.motion != Motion::Moving {
        return rapier::RigidBodyBuilder::fixed().pose(pose(&body.pose));
    }
    let (moments, axes) = principal_axes(&body.mass.inertia);
    let mass = rapier::MassProperties::with_principal_inertia_frame(
        vector(&body.mass.center),
        body.mass.mass,
        vector(&moments),
        rotation(&axes),
    );
    rapier::RigidBodyBuilder::dynamic()
        .pose(pose(&body.pose))
        .additional_mass_properties(mass)
        .can_sleep(false)
}

fn shape(collider: &Collider) -> Result<rapier::ColliderBuilder> {
    let mut placement = collider.pose;
    let builder = match collider.shape {
        Shape::Plane => rapier::ColliderBuilder::halfspace(Unit::new_unchecked(rapier::Vector::Z)),
        Shape::Sphere { radius } => rapier::ColliderBuilder::ball(radius),
        Shape::Capsule { radius, half_length } => {
            rapier::ColliderBuilder::capsule_z(half_length, radius)
        }
        Shape::Box { half_extents: half } => {
            rapier::ColliderBuilder::cuboid(half.x, half.y, half.z)
        }
        Shape::Cylinder { radius, half_length } => {
            // Rapier's cylinders lie along y.
            placement *= Pose::rotation(Vec3::x() * std::f64::consts::FRAC_PI_2);
            rapier::ColliderBuilder::cylinder(half_length, radius)
        }
        _ => return Err("a shape is not converted for Rapier".into()),
    };
    Ok(builder.position(pose(&placement)).density(0.0).friction(collider.material.friction))
}

/// Rapier's hinges turn about the x axis of their frames.
fn generic_joint(pivot: &Pivot) -> rapier::GenericJointBuilder {
    let turn =
        pivot.axis.and_then(|axis| Quat::rotation_between(&Vec3::x(), &axis)).unwrap_or_default();
    let locked = match pivot.axis {
        Some(_) => rapier::JointAxesMask::LOCKED_REVOLUTE_AXES,
        None => rapier::JointAxesMask::LOCKED_SPHERICAL_AXES,
    };
    let [first, second] = pivot.frames.map(|frame| pose(&(frame * turn)));
    rapier::GenericJointBuilder::new(locked)
        .local_frame1(first)
        .local_frame2(second)
        .contacts_enabled(false)
}
