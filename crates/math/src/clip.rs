//! A skeleton's poses over time, such as a motion capture clip.

use crate::{Pose, Quat, Vec3};

/// One joint of a [`Clip`]'s skeleton, and the bones that leave it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClipJoint {
    /// The joint's name.
    pub name: String,
    /// The index of the parent joint, which comes earlier. Only the first joint has none.
    pub parent: Option<usize>,
    /// The joint's position in its parent's frame.
    pub offset: Vec3,
    /// The ends of the bones that lead to no further joint, in this joint's frame.
    pub tips: Vec<Vec3>,
}

impl ClipJoint {
    /// A joint with no tips.
    pub fn new(name: impl Into<String>, parent: Option<usize>, offset: Vec3) -> Self {
        Self { name: name.into(), parent, offset, tips: Vec::new() }
    }
}

/// Why a [`Clip`] could not be made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidClip(&'static str);

impl std::fmt::Display for InvalidClip {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "invalid clip: {}", self.0)
    }
}

impl std::error::Error for InvalidClip {}

/// A skeleton with rigid bones, sampled at equal times. Lengths are in metres and z is up.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    joints: Vec<ClipJoint>,
    frame_time: f64,
    root_positions: Vec<Vec3>,
    rotations: Vec<Quat>,
}

impl Clip {
    /// A clip from the root's position in each frame and, frame after frame, the rotation of
    /// every joint in its parent's frame (the root's in the world).
    pub fn new(
        joints: Vec<ClipJoint>,
        frame_time: f64,
        root_positions: Vec<Vec3>,
        rotations: Vec<Quat>,
    ) -> Result<Self, InvalidClip> {
        let require = |holds: bool, cause| if holds { Ok(()) } else { Err(InvalidClip(cause)) };
        require(!joints.is_empty(), "it has no joints")?;
        require(!root_positions.is_empty(), "it has no frames")?;
        require(frame_time > 0.0 && frame_time.is_finite(), "the frame time must be positive")?;
        let ordered = |(i, joint): (usize, &ClipJoint)| joint.parent.map_or(i == 0, |p| p < i);
        require(joints.iter().enumerate().all(ordered), "a joint comes before its parent")?;
        let complete = rotations.len() == joints.len() * root_positions.len();
        require(complete, "each frame needs one rotation for each joint")?;
        let bones = joints.iter().flat_map(|joint| joint.tips.iter().chain([&joint.offset]));
        let numbers = bones.chain(&root_positions).flatten();
        let finite = numbers.chain(rotations.iter().flat_map(|q| &q.coords)).all(|x| x.is_finite());
        require(finite, "a number is not finite")?;
        Ok(Self { joints, frame_time, root_positions, rotations })
    }

    /// The skeleton, parents first.
    pub fn joints(&self) -> &[ClipJoint] {
        &self.joints
    }

    /// The number of frames, at least one.
    pub fn frame_count(&self) -> usize {
        self.root_positions.len()
    }

    /// The seconds between frames.
    pub fn frame_time(&self) -> f64 {
        self.frame_time
    }

    /// The seconds from the first frame to the last.
    pub fn duration(&self) -> f64 {
        self.frame_time * (self.frame_count() - 1) as f64
    }

    /// The longest path along the skeleton's bones: toe to fingertip on a person.
    pub fn span(&self) -> f64 {
        let mut reach = vec![0.0; self.joints.len()];
        let mut longest = 0.0_f64;
        let mut extend = |reach: &mut f64, branch: f64| {
            longest = longest.max(*reach + branch);
            *reach = reach.max(branch);
        };
        for (index, joint) in self.joints.iter().enumerate().rev() {
            joint.tips.iter().for_each(|tip| extend(&mut reach[index], tip.norm()));
            if let Some(parent) = joint.parent {
                let branch = reach[index] + joint.offset.norm();
                extend(&mut reach[parent], branch);
            }
        }
        longest
    }

    /// Writes each joint's pose in its parent's frame at `time`, and the root's in the world.
    /// Frames are interpolated, and the first and last are held outside the clip.
    pub fn local_poses(&self, time: f64, poses: &mut Vec<Pose>) {
        let last = self.frame_count() - 1;
        let place = (time / self.frame_time).max(0.0).min(last as f64);
        let (before, share) = (place as usize, place.fract());
        let after = last.min(before + 1);
        poses.clear();
        poses.extend(self.joints.iter().enumerate().map(|(index, joint)| {
            let [a, b] = [before, after].map(|f| self.rotations[f * self.joints.len() + index]);
            Pose::from_parts(joint.offset.into(), a.try_slerp(&b, share, 1e-12).unwrap_or(a))
        }));
        let root = self.root_positions[before].lerp(&self.root_positions[after], share);
        poses[0].translation = root.into();
    }

    /// As [`local_poses`](Self::local_poses), with every pose in the world.
    pub fn world_poses(&self, time: f64, poses: &mut Vec<Pose>) {
        self.local_poses(time, poses);
        for (index, joint) in self.joints.iter().enumerate() {
            if let Some(parent) = joint.parent {
                poses[index] = poses[parent] * poses[index];
            }
        }
    }
}
