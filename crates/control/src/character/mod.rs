//! A simulated body built from a clip's skeleton.

mod anatomy;

use linkwork_integration::collision::{Filter, Shape};
use linkwork_integration::constraints::Ball;
use linkwork_integration::{
    Body, BodyId, Collider, Error, Joint, JointId, Material, Model, ModelBuilder,
};
use linkwork_math::{Clip, MassProperties, Pose, Quat, Vec3};

use crate::Pd;
pub(crate) use anatomy::floor_height;
use anatomy::{Anatomy, Part};

/// Mass over stature cubed, for 70 kg at 1.75 m.
const BUILD: f64 = 70.0 / (1.75 * 1.75 * 1.75);
const SKIN: [f32; 4] = [0.87, 0.6, 0.36, 1.0];
const SHOE: [f32; 4] = [0.22, 0.27, 0.38, 1.0];

/// A body for each joint of a skeleton, linked by ball joints and standing on a floor at z = 0.
///
/// Bones become capsules as thick as their load suggests, and whatever the clip keeps on the floor
/// gets a flat sole. The character touches the floor and other models' shapes, but not itself. It
/// starts at rest in the clip's first pose, above the origin, and is limp until it is driven.
#[derive(Clone, Debug)]
pub struct Character {
    model: Model,
    stature: f64,
    pub(crate) segments: Vec<Segment>,
}

/// What one joint of the skeleton became.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub body: BodyId,
    pub mass: MassProperties,
    /// The corners of the sole in the body's frame, if this is part of a foot.
    pub sole: Option<[Vec3; 4]>,
    /// `None` for the root.
    pub muscle: Option<Muscle>,
}

#[derive(Clone, Debug)]
pub(crate) struct Muscle {
    pub joint: JointId,
    pub parent: usize,
    /// The joint's zero is the clip's mean rotation, which keeps it far from half a turn.
    pub neutral: Quat,
    pub gains: Pd,
}

impl Character {
    /// Builds the character. Its first body is the skeleton's root, and each body has the name and
    /// the frame of its joint.
    pub fn from_clip(clip: &Clip) -> Result<Self, Error> {
        if !(1e-3..1e3).contains(&clip.span()) {
            let cause = format!("spans {} m, but must span from 1 mm to 1 km", clip.span());
            return Err(Error::invalid("the skeleton", cause));
        }
        let anatomy = Anatomy::of(clip);
        let volume: f64 = anatomy.parts.iter().map(|part| part.solid.mass).sum();
        let density = BUILD * anatomy.stature.powi(3) / volume;
        let (poses, strengths) =
            (starting_poses(clip, &anatomy), strengths(clip, &anatomy, density));
        let mut builder = ModelBuilder::new("character");
        let mut segments: Vec<Segment> = Vec::new();
        for (index, (joint, part)) in clip.joints().iter().zip(&anatomy.parts).enumerate() {
            let mass = part.solid.with_mass(part.solid.mass * density);
            let body = builder.add_body(Body::moving(&joint.name, mass).at(poses[index]))?;
            add_shapes(&mut builder, body, part)?;
            let mut muscle = None;
            if let Some(parent) = joint.parent {
                let ball = Ball::new(
                    Pose::from_parts(joint.offset.into(), part.neutral),
                    Pose::identity(),
                );
                let joint = builder.add_joint(Joint::new(
                    &joint.name,
                    &[segments[parent].body, body],
                    ball,
                ))?;
                muscle = Some(Muscle {
                    joint,
                    parent,
                    neutral: part.neutral,
                    gains: gains(strengths[index]),
                });
            }
            segments.push(Segment { body, mass, sole: part.sole, muscle });
        }
        let mut floor = Collider::new(BodyId::WORLD, Shape::Plane);
        floor.name = "floor".to_owned();
        builder.add_collider(floor)?;
        Ok(Self { model: builder.build()?, stature: anatomy.stature, segments })
    }

    /// The character and its floor.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The height of a person with this skeleton's span, m.
    pub fn stature(&self) -> f64 {
        self.stature
    }

    /// The body of the skeleton's root.
    pub fn root(&self) -> BodyId {
        self.segments[0].body
    }

    /// The bodies that have a sole.
    pub fn feet(&self) -> impl Iterator<Item = BodyId> {
        self.segments.iter().filter(|segment| segment.sole.is_some()).map(|segment| segment.body)
    }

    /// Each ball joint, with gains and a torque limit that suit its load.
    pub fn joints(&self) -> impl Iterator<Item = (JointId, Pd)> {
        self.segments.iter().filter_map(|s| s.muscle.as_ref()).map(|m| (m.joint, m.gains))
    }
}

fn add_shapes(builder: &mut ModelBuilder, body: BodyId, part: &Part) -> Result<(), Error> {
    for (pose, shape) in &part.shapes {
        let mut collider = Collider::new(body, shape.clone()).at(*pose);
        collider.filter = Some(Filter::new(1, 0));
        collider.color = if part.sole.is_some() { SHOE } else { SKIN };
        builder.add_collider(collider.with_material(Material::with_friction(1.0)))?;
    }
    Ok(())
}

/// The first frame, above the origin and raised until nothing is in the floor.
fn starting_poses(clip: &Clip, anatomy: &Anatomy) -> Vec<Pose> {
    let mut poses = Vec::new();
    clip.world_poses(0.0, &mut poses);
    let bottoms = anatomy.parts.iter().zip(&poses).map(|(part, pose)| part.bottom(pose));
    let floor = bottoms.fold(anatomy.floor, f64::min);
    let shift = Vec3::new(poses[0].translation.x, poses[0].translation.y, floor);
    poses.iter_mut().for_each(|pose| pose.translation.vector -= shift);
    poses
}

/// Each joint's greatest torque: enough for a leg to throw the whole body, and for any other limb
/// to swing itself at several times gravity. An adult's legs get 300 N m.
fn strengths(clip: &Clip, anatomy: &Anatomy, density: f64) -> Vec<f64> {
    const G: f64 = 9.81;
    let mut carried: Vec<f64> =
        anatomy.parts.iter().map(|part| part.solid.mass * density).collect();
    let mut is_leg: Vec<bool> = anatomy.parts.iter().map(|part| part.sole.is_some()).collect();
    for (index, joint) in clip.joints().iter().enumerate().rev() {
        if let Some(parent) = joint.parent {
            carried[parent] += carried[index];
            is_leg[parent] |= is_leg[index];
        }
    }
    let most = 0.25 * carried[0] * G * anatomy.stature;
    let strength = |(index, part): (usize, &Part)| match is_leg[index] {
        true => most * (part.reach / (0.1 * anatomy.stature)).clamp(0.01, 1.0),
        false => (5.0 * carried[index] * G * part.reach).clamp(0.01 * most, most),
    };
    anatomy.parts.iter().enumerate().map(strength).collect()
}

/// A joint reaches its greatest torque 0.15 rad from its target, and closes an error in 50 ms.
fn gains(strength: f64) -> Pd {
    let stiffness = strength / 0.15;
    Pd::new(stiffness, 0.05 * stiffness).with_max_force(strength)
}
