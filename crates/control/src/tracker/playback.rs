//! The pose to follow at any time, also past the end of the clip.

use linkwork_math::{Clip, Pose, Quat, Vec3, slerp, swing_twist};

/// A clip is a cycle if its joints end, on average, within this angle of where they began.
const CYCLE_MISMATCH: f64 = 0.1;
/// The seconds over which each repetition fades out its mismatch with the one before.
const SEAM_SECONDS: f64 = 0.3;

#[derive(Clone, Debug)]
pub(crate) struct Playback {
    clip: Clip,
    /// Puts the floor at z = 0 and the start above the origin.
    shift: Vec3,
    cycle: Option<Cycle>,
}

#[derive(Clone, Debug)]
struct Cycle {
    /// The move over the floor from the first frame to the last.
    stride: Pose,
    /// For each joint, the last frame's pose relative to the next repetition's first.
    mismatch: Vec<Pose>,
}

impl Playback {
    /// With `repeat` unset, the clip repeats if it ends as it began.
    pub(crate) fn new(clip: Clip, floor: f64, repeat: Option<bool>) -> Self {
        let (mut first, mut last) = (Vec::new(), Vec::new());
        clip.local_poses(0.0, &mut first);
        clip.local_poses(clip.duration(), &mut last);
        let shift = -Vec3::new(first[0].translation.x, first[0].translation.y, floor);
        let (_, heading) = swing_twist(&(last[0].rotation / first[0].rotation), &Vec3::z());
        let turn = Quat::from_scaled_axis(Vec3::z() * heading);
        let travel = last[0].translation.vector - turn * first[0].translation.vector;
        let stride = Pose::from_parts(Vec3::new(travel.x, travel.y, 0.0).into(), turn);
        first[0] = stride * first[0];
        let mismatch: Vec<_> = first.iter().zip(&last).map(|(a, b)| a.inv_mul(b)).collect();
        let mean = mismatch.iter().map(|m| m.rotation.angle()).sum::<f64>() / mismatch.len() as f64;
        let is_cycle = mean < CYCLE_MISMATCH
            && mismatch.iter().all(|m| m.rotation.angle() < 4.0 * CYCLE_MISMATCH)
            && travel.z.abs() < 0.02 * clip.span();
        let repeats = repeat.unwrap_or(is_cycle) && clip.duration() > 0.0;
        Self { clip, shift, cycle: repeats.then_some(Cycle { stride, mismatch }) }
    }

    pub(crate) fn repeats(&self) -> bool {
        self.cycle.is_some()
    }

    /// Writes every joint's pose in the world.
    pub(crate) fn world_poses(&self, time: f64, poses: &mut Vec<Pose>) {
        let duration = self.clip.duration();
        match &self.cycle {
            Some(cycle) if time > duration => {
                let phase = time % duration;
                self.clip.local_poses(phase, poses);
                let fade = (1.0 - phase / SEAM_SECONDS.min(duration)).max(0.0);
                for (pose, mismatch) in poses.iter_mut().zip(&cycle.mismatch) {
                    let rotation = slerp(&Quat::identity(), &mismatch.rotation, fade);
                    *pose *=
                        Pose::from_parts((mismatch.translation.vector * fade).into(), rotation);
                }
                poses[0] =
                    power(cycle.stride, ((time - phase) / duration).round() as u64) * poses[0];
            }
            _ => self.clip.local_poses(time, poses),
        }
        poses[0].translation.vector += self.shift;
        for (index, joint) in self.clip.joints().iter().enumerate() {
            if let Some(parent) = joint.parent {
                poses[index] = poses[parent] * poses[index];
            }
        }
    }
}

/// `pose` composed with itself `count` times.
fn power(mut pose: Pose, mut count: u64) -> Pose {
    let mut product = Pose::identity();
    while count > 0 {
        if count % 2 == 1 {
            product *= pose;
        }
        (pose, count) = (pose * pose, count / 2);
        pose.rotation.renormalize();
    }
    product
}
