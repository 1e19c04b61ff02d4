//! BVH motion clips, converted to metres with z up.

mod convention;
mod parse;

use std::path::Path;

use linkwork_math::{Clip, ClipJoint, Pose, Quat, Vec3};

use crate::text::{self, quoted};
use crate::{Error, ErrorKind, Result, Warning};
use parse::Motion;

/// The axis of a file that points up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Up {
    /// +y, as in most files.
    Y,
    /// +z, as Blender writes by default.
    Z,
}

/// What a BVH file leaves unsaid. Whatever is `None` is inferred from the motion.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The length of the file's unit in metres: 0.01 for centimetres.
    pub metres_per_unit: Option<f64>,
    /// The file's up axis.
    pub up: Option<Up>,
}

/// A clip, and how its file was understood.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The motion, in metres with z up.
    pub clip: Clip,
    /// The length of the file's unit in metres.
    pub metres_per_unit: f64,
    /// The file's up axis.
    pub up: Up,
    /// Everything guessed, ignored or repaired.
    pub warnings: Vec<Warning>,
}

/// Reads a BVH file.
pub fn load(path: impl AsRef<Path>, options: &Options) -> Result<Loaded> {
    let path = path.as_ref();
    let mut loaded = from_str(&text::read_text(path)?, options).map_err(|e| e.in_file(path))?;
    loaded.warnings = loaded.warnings.into_iter().map(|warning| warning.in_file(path)).collect();
    Ok(loaded)
}

/// Reads the text of a BVH file.
pub fn from_str(text: &str, options: &Options) -> Result<Loaded> {
    if options.metres_per_unit.is_some_and(|unit| !(unit > 0.0 && unit.is_finite())) {
        return Err(Error::new(ErrorKind::Invalid, "the unit of length must be positive"));
    }
    let mut warnings = Vec::new();
    let mut motion = parse::motion(&text::normalise(text.to_owned()), &mut warnings)?;
    let whole = clip(&motion, 0, motion.joints.clone(), 1.0, Quat::identity())?;
    if convention::starts_with_calibration(&whole) {
        motion.drop_first_frame();
        let message = "the first frame is a calibration pose, far from the second, and is left out";
        warnings.push(Warning::new(message));
    }
    let root = true_root(&motion);
    let joints = rigid_skeleton(&motion, root, &mut warnings);
    let as_written = clip(&motion, root, joints.clone(), 1.0, Quat::identity())?;
    let up = options.up.unwrap_or_else(|| convention::up_axis(&as_written));
    let metres_per_unit =
        options.metres_per_unit.unwrap_or_else(|| convention::unit(&as_written, &mut warnings));
    let turn = match up {
        Up::Y => Quat::from_scaled_axis(Vec3::x() * std::f64::consts::FRAC_PI_2),
        Up::Z => Quat::identity(),
    };
    let clip = clip(&motion, root, joints, metres_per_unit, turn)?;
    Ok(Loaded { clip, metres_per_unit, up, warnings })
}

/// Game rigs hang the hips, with position channels of their own, from a marker on the floor.
/// Such a marker is no part of the body, so the skeleton starts below it.
fn true_root(motion: &Motion) -> usize {
    let joints = &motion.joints;
    let branching = (1..joints.len()).filter(|&j| joints[j].parent != Some(j - 1));
    let first_branch = branching.filter_map(|j| joints[j].parent).min().unwrap_or(joints.len() - 1);
    let travelling = (0..=first_branch).rev().find(|&joint| motion.travel(joint) > 1e-3);
    // Hips that stand still are the first joint that its own channels take off the origin.
    let is_placed = |&joint: &usize| {
        motion.has_position(joint)
            && motion.local_pose(0, joint).translation.vector != Vec3::zeros()
    };
    let has_limbs = first_branch + 1 < joints.len();
    let is_marker = |joint: usize| !motion.has_position(joint) || has_limbs;
    let still = (0..=first_branch).find(is_placed).filter(|&hips| (0..hips).all(is_marker));
    travelling.or(still).unwrap_or(0)
}

/// The joints from `root` on, with the bones that they have in the first frame.
fn rigid_skeleton(motion: &Motion, root: usize, warnings: &mut Vec<Warning>) -> Vec<ClipJoint> {
    let mut joints = motion.joints[root..].to_vec();
    for (index, joint) in joints.iter_mut().enumerate() {
        joint.parent = joint.parent.and_then(|parent| parent.checked_sub(root));
        joint.offset = motion.local_pose(0, root + index).translation.vector;
    }
    let mut stretching = (root + 1..motion.joints.len()).filter(|&j| motion.travel(j) > 1e-2);
    if let Some(first) = stretching.next() {
        warnings.push(Warning::new(format!(
            "joint {} and {} more move along their position channels; bones are rigid, so they \
             keep the offsets of the first frame",
            quoted(&motion.joints[first].name),
            stretching.count()
        )));
    }
    joints
}

/// The motion with lengths scaled and every frame, the joints' included, turned by `turn`.
fn clip(
    motion: &Motion,
    root: usize,
    mut joints: Vec<ClipJoint>,
    scale: f64,
    turn: Quat,
) -> Result<Clip> {
    for joint in &mut joints {
        joint.tips.iter_mut().chain([&mut joint.offset]).for_each(|v| *v = turn * *v * scale);
    }
    let (mut positions, mut rotations) = (Vec::new(), Vec::new());
    for frame in 0..motion.frame_count {
        let pose = (0..=root).fold(Pose::identity(), |pose, j| pose * motion.local_pose(frame, j));
        positions.push(turn * pose.translation.vector * scale);
        let below = (root + 1..motion.joints.len()).map(|j| motion.local_pose(frame, j).rotation);
        rotations.extend([pose.rotation].into_iter().chain(below).map(|q| turn * q / turn));
    }
    Clip::new(joints, motion.frame_time, positions, rotations)
        .map_err(|error| Error::new(ErrorKind::Invalid, error.to_string()))
}

#[cfg(test)]
mod tests;
