//! Lifts swinging feet clear of the floor.
//!
//! A clip's foot often skims the floor, so a slightly different foot or a slightly tilted root
//! would trip the character.

use linkwork_math::{Pose, Vec3};

use crate::Character;

/// A swinging sole's height above the floor, and the most that it is lifted, in statures.
const CLEARANCE: f64 = 0.015;
const MAX_LIFT: f64 = 0.04;
/// A point of a sole is planted below the first speed and swings above the second, statures/s.
const SWING_SPEEDS: [f64; 2] = [0.3, 0.8];

/// Writes the least extra turn of each joint, in the clip's world axes, that keeps the fast corners
/// of the soles clear when the clip's pose `now` hangs from the actual `root`.
pub(super) fn lifting_turns(
    character: &Character,
    [now, next]: [&[Pose]; 2],
    h: f64,
    root: &Pose,
    turns: &mut Vec<Vec3>,
) {
    turns.clear();
    turns.resize(now.len(), Vec3::zeros());
    let (stature, to_actual) = (character.stature(), root * now[0].inverse());
    let up = to_actual.rotation.inverse() * Vec3::z();
    let parent = |&joint: &usize| character.segments[joint].muscle.as_ref().map(|m| m.parent);
    for (foot, segment) in character.segments.iter().enumerate() {
        let leg = std::iter::successors(Some(foot), parent).filter(|&joint| joint > 0);
        for corner in segment.sole.iter().flatten() {
            let [point, ahead] =
                [now, next].map(|poses| poses[foot].transform_point(&(*corner).into()));
            let speed = (ahead - point).xy().norm() / (h * stature);
            let swing = ((speed - SWING_SPEEDS[0]) / (SWING_SPEEDS[1] - SWING_SPEEDS[0])).min(1.0);
            let shortfall = CLEARANCE * stature - (to_actual * point).z;
            if swing <= 0.0 || shortfall <= 0.0 {
                continue;
            }
            // A turn θ of a joint raises the point by θ · lever; this is a damped least-squares step.
            let lever = |joint: usize| (point.coords - now[joint].translation.vector).cross(&up);
            let lifted: f64 = leg.clone().map(|joint| turns[joint].dot(&lever(joint))).sum();
            let lift = (swing * shortfall.min(MAX_LIFT * stature) - lifted).max(0.0);
            let norm: f64 = leg.clone().map(|joint| lever(joint).norm_squared()).sum();
            let share = lift / (norm + (0.08 * stature).powi(2));
            leg.clone().for_each(|joint| turns[joint] += lever(joint) * share);
        }
    }
}
