//! Shapes and masses for a skeleton, which has only lines. Every size is a share of the stature.

use linkwork_integration::collision::Shape;
use linkwork_math::{Clip, MassProperties, Mat3, Pose, Quat, Vec3, perpendiculars};

/// A person's height over the skeleton's span from toe to fingertip.
const STATURE_PER_SPAN: f64 = 1.75 / 2.1;
const SAMPLES: usize = 200;

/// The flesh around one joint's bones, in that joint's frame.
pub(super) struct Part {
    pub shapes: Vec<(Pose, Shape)>,
    /// At unit density.
    pub solid: MassProperties,
    /// The length of the longest chain of bones from here on.
    pub reach: f64,
    /// The corners of the sole, if this is part of a foot.
    pub sole: Option<[Vec3; 4]>,
    /// The joint's mean rotation in its parent.
    pub neutral: Quat,
}

impl Part {
    /// The height of the lowest point, with the joint at `pose`.
    pub(super) fn bottom(&self, pose: &Pose) -> f64 {
        let bottom = |(local, shape): &(Pose, Shape)| {
            let pose = pose * local;
            let up = (pose.rotation.inverse() * Vec3::z()).abs();
            pose.translation.z
                - match shape {
                    Shape::Box { half_extents } => half_extents.dot(&up),
                    Shape::Capsule { radius, half_length } => radius + half_length * up.z,
                    other => other.bounding_radius(),
                }
        };
        self.shapes.iter().map(bottom).fold(f64::INFINITY, f64::min)
    }
}

/// The height in the clip of the floor that it was performed on.
pub(crate) fn floor_height(clip: &Clip) -> f64 {
    Survey::new(clip).floor()
}

pub(super) struct Anatomy {
    pub stature: f64,
    /// The height of the floor in the clip.
    pub floor: f64,
    pub parts: Vec<Part>,
}

/// A bone from a joint, with the total length of the limbs that it carries, itself included.
#[derive(Clone, Copy)]
struct Bone {
    end: Vec3,
    bulk: f64,
}

/// The clip at evenly spaced times.
struct Survey<'a> {
    clip: &'a Clip,
    stature: f64,
    bones: Vec<Vec<Bone>>,
    reach: Vec<f64>,
    /// Each sample's world poses.
    samples: Vec<Vec<Pose>>,
}

impl Anatomy {
    pub(super) fn of(clip: &Clip) -> Self {
        let survey = Survey::new(clip);
        let (stature, floor) = (survey.stature, survey.floor());
        let mut parts: Vec<Part> = Vec::new();
        for (index, (joint, is_foot)) in clip.joints().iter().zip(survey.feet(floor)).enumerate() {
            let (shapes, solid, sole) = if is_foot {
                let has_heel = joint.parent.is_none_or(|parent| parts[parent].sole.is_none());
                let (pose, half_extents) = survey.foot(index, floor, has_heel);
                let solid = MassProperties::cuboid(0.7, &half_extents).transformed(&pose);
                let sole = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|(x, y)| {
                    pose.translation.vector
                        + pose.rotation * half_extents.component_mul(&Vec3::new(x, y, -1.0))
                });
                (vec![(pose, Shape::Box { half_extents })], solid, Some(sole))
            } else {
                let (shapes, solids): (Vec<_>, Vec<_>) = survey.limb(index).into_iter().unzip();
                (shapes, solids.into_iter().sum(), None)
            };
            let (reach, neutral) = (survey.reach[index], survey.mean_rotation(index));
            parts.push(Part { shapes, solid, reach, sole, neutral });
        }
        Self { stature, floor, parts }
    }
}

/// The length of the largest branch and of every other that is a limb, unlike a finger.
fn bulk(bones: &[Bone], stature: f64) -> f64 {
    let bulks = || bones.iter().map(|bone| bone.bulk);
    bulks().filter(|&bulk| bulk > 0.15 * stature).sum::<f64>().max(bulks().fold(0.0, f64::max))
}

fn longest<'a>(bones: impl Iterator<Item = &'a Bone>) -> Vec3 {
    bones.map(|bone| bone.end).max_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap_or_default()
}

/// The value below which a fifth of the values lie.
fn low_quantile(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 5]
}

impl<'a> Survey<'a> {
    fn new(clip: &'a Clip) -> Self {
        let (joints, stature) = (clip.joints(), clip.span() * STATURE_PER_SPAN);
        let (mut bones, mut reach) = (vec![Vec::new(); joints.len()], vec![0.0_f64; joints.len()]);
        for (index, joint) in joints.iter().enumerate().rev() {
            for &end in &joint.tips {
                bones[index].push(Bone { end, bulk: end.norm() });
                reach[index] = reach[index].max(end.norm());
            }
            if let Some(parent) = joint.parent {
                let (end, beyond) = (joint.offset, bulk(&bones[index], stature));
                bones[parent].push(Bone { end, bulk: end.norm() + beyond });
                reach[parent] = reach[parent].max(end.norm() + reach[index]);
            }
        }
        let mut samples = vec![Vec::new(); SAMPLES.min(clip.frame_count())];
        let interval = clip.duration() / (samples.len() - 1).max(1) as f64;
        for (index, poses) in samples.iter_mut().enumerate() {
            clip.world_poses(interval * index as f64, poses);
        }
        Self { clip, stature, bones, reach, samples }
    }

    /// The heights of a joint and of its bones' ends.
    fn heights(&self, joint: usize, poses: &[Pose]) -> impl Iterator<Item = f64> {
        let pose = poses[joint];
        let ends = self.bones[joint].iter().map(move |bone| (pose.rotation * bone.end).z);
        ends.chain([0.0]).map(move |z| z + pose.translation.z)
    }

    /// A sole's thickness below where the lowest joint usually is.
    fn floor(&self) -> f64 {
        let lowest = |poses: &Vec<Pose>| {
            (0..poses.len()).flat_map(|j| self.heights(j, poses)).fold(f64::INFINITY, f64::min)
        };
        low_quantile(self.samples.iter().map(lowest)) - 0.012 * self.stature
    }

    /// The ends of limbs that often lie wholly near the floor.
    fn feet(&self, floor: f64) -> Vec<bool> {
        let is_foot = |joint: usize| {
            let top = |poses: &Vec<Pose>| self.heights(joint, poses).fold(f64::MIN, f64::max);
            self.reach[joint] < 0.2 * self.stature
                && low_quantile(self.samples.iter().map(top)) < floor + 0.1 * self.stature
        };
        (0..self.bones.len()).map(is_foot).collect()
    }

    /// A box whose underside is flat on the floor whenever the clip has this joint planted.
    fn foot(&self, joint: usize, floor: f64, has_heel: bool) -> (Pose, Vec3) {
        let level = |poses: &Vec<Pose>| self.heights(joint, poses).sum::<f64>();
        let planted_below = low_quantile(self.samples.iter().map(level));
        let (mut up, mut height, mut count) = (Vec3::zeros(), 0.0, 0.0);
        for poses in self.samples.iter().filter(|poses| level(poses) <= planted_below) {
            up += poses[joint].rotation.inverse() * Vec3::z();
            (height, count) = (height + poses[joint].translation.z - floor, count + 1.0);
        }
        let up = up.try_normalize(1e-9).unwrap_or_else(Vec3::z);
        let bone = longest(self.bones[joint].iter());
        let along = bone - up * up.dot(&bone);
        let forward = along.try_normalize(1e-9).unwrap_or_else(|| perpendiculars(&up)[0]);
        let size = |share: f64| share * self.stature;
        let heel = if has_heel { size(0.045) } else { 0.0 };
        let length = along.norm().max(size(0.02)) + heel;
        let depth = (height / count).max(size(0.005));
        let half_extents = Vec3::new(length, size(0.056), depth.max(size(0.02))) / 2.0;
        let center = forward * (half_extents.x - heel) + up * (half_extents.z - depth);
        let axes = Mat3::from_columns(&[forward, up.cross(&forward), up]);
        let axes = linkwork_math::nalgebra::Rotation3::from_matrix_unchecked(axes);
        (Pose::from_parts(center.into(), axes.into()), half_extents)
    }

    /// A capsule for each bone, with a cross-section in proportion to what it carries.
    fn limb(&self, joint: usize) -> Vec<((Pose, Shape), MassProperties)> {
        let radius = |bulk: f64| 0.0527 * (bulk * self.stature).sqrt().max(0.1 * self.stature);
        let (core, bones) = (self.core_bone(joint), &self.bones[joint]);
        let is_head = self.clip.joints()[joint].name.to_lowercase().contains("head")
            && self.reach[joint] > 0.03 * self.stature
            && core.norm() > 0.5 * self.reach[joint];
        let main = if is_head { 0.052 * self.stature } else { radius(bulk(bones, self.stature)) };
        let others = bones.iter().filter(|bone| bone.end != core && bone.end != Vec3::zeros());
        let others = others.map(|bone| capsule(bone.end, radius(bone.bulk)));
        [capsule(core, main)].into_iter().chain(others).collect()
    }

    /// The longest bone that is not one of a pair, as hips and shoulders are, or else zero. It
    /// bears the whole joint's load, and so a symmetric skeleton gets a symmetric body.
    fn core_bone(&self, joint: usize) -> Vec3 {
        let bones = &self.bones[joint];
        let is_single = |bone: &&Bone| {
            let is_alike = |other: &&Bone| (other.bulk - bone.bulk).abs() <= 0.05 * bone.bulk;
            bones.iter().filter(is_alike).count() == 1
        };
        longest(bones.iter().filter(is_single))
    }

    fn mean_rotation(&self, joint: usize) -> Quat {
        let Some(parent) = self.clip.joints()[joint].parent else { return Quat::identity() };
        let local = |poses: &Vec<Pose>| poses[parent].rotation.inverse() * poses[joint].rotation;
        let first = local(&self.samples[0]);
        let aligned = self.samples.iter().map(local).map(|q| *q * q.dot(&first).signum());
        Quat::new_normalize(aligned.fold(*first, |sum, q| sum + q))
    }
}

/// Neighbouring capsules overlap, so each is weighed without its caps.
fn capsule(end: Vec3, radius: f64) -> ((Pose, Shape), MassProperties) {
    let rotation = Quat::rotation_between(&Vec3::z(), &end).unwrap_or_default();
    let (pose, half_length) = (Pose::from_parts((end / 2.0).into(), rotation), end.norm() / 2.0);
    let solid = MassProperties::cylinder(1.0, radius, half_length.max(radius / 4.0));
    let shape = Shape::capsule(radius, (half_length - radius / 2.0).max(0.0));
    ((pose, shape), solid.transformed(&pose))
}
