//! What a BVH file does not state, inferred from the body: its unit, up axis and true first frame.

use linkwork_math::{Clip, Pose, Vec3};

use super::Up;
use crate::Warning;

/// An adult's longest path along bones, from toe to fingertip, in metres.
const ADULT_SPAN: f64 = 2.1;

/// Metres in a unit: the usual unit that makes the skeleton a plausible size.
pub(super) fn unit(clip: &Clip, warnings: &mut Vec<Warning>) -> f64 {
    let span = clip.span();
    let (metres, name) = match span {
        ..5.0 => return 1.0,
        100.0..500.0 => return 0.01,
        65.0..100.0 => (0.0254, "inches"),
        1000.0..5000.0 => (0.001, "millimetres"),
        _ => (ADULT_SPAN / span, "whatever gives it an adult's size"),
    };
    warnings.push(Warning::new(format!(
        "the skeleton spans {span:.1} units, so lengths are read as {name} ({metres:.4} m a \
         unit); give the unit if that is wrong"
    )));
    metres
}

/// Whether the first frame is a T-pose put before the motion, as in many converted captures: some
/// joint then jumps away faster than any limb moves, and far more than in the next frame.
pub(super) fn starts_with_calibration(clip: &Clip) -> bool {
    const SPANS_A_SECOND: f64 = 5.0;
    let [first, second, third] = [0.0, 1.0, 2.0].map(|frame| {
        let mut poses = Vec::new();
        clip.world_poses(frame * clip.frame_time(), &mut poses);
        poses
    });
    let jump = |from: &[Pose], to: &[Pose]| {
        let moves = from.iter().zip(to).map(|(a, b)| a.translation.vector - b.translation.vector);
        moves.fold(0.0, |most, step| step.norm().max(most))
    };
    let plausible = SPANS_A_SECOND * clip.span() * clip.frame_time();
    clip.frame_count() > 2 && jump(&first, &second) > plausible.max(5.0 * jump(&second, &third))
}

/// A body is tallest along the up axis, and its lowest point there stays near zero.
pub(super) fn up_axis(clip: &Clip) -> Up {
    const SAMPLES: usize = 50;
    let (mut extent, mut off_floor, mut poses) = (Vec3::zeros(), Vec3::zeros(), Vec::new());
    for sample in 0..SAMPLES {
        clip.world_poses(clip.duration() * sample as f64 / (SAMPLES - 1) as f64, &mut poses);
        let (mut low, mut high) = (poses[0].translation.vector, poses[0].translation.vector);
        for (joint, pose) in clip.joints().iter().zip(&poses) {
            for tip in joint.tips.iter().chain([&Vec3::zeros()]) {
                let point = pose.translation.vector + pose.rotation * tip;
                (low, high) = (low.inf(&point), high.sup(&point));
            }
        }
        extent += (high - low) / SAMPLES as f64;
        off_floor += low.abs() / SAMPLES as f64;
    }
    let on_floor = |distance: f64| distance < 0.05 * clip.span();
    let z_is_up = match (on_floor(off_floor.y), on_floor(off_floor.z)) {
        (true, false) => false,
        (false, true) => 2.0 * extent.z > extent.y,
        _ => extent.z > extent.y,
    };
    if z_is_up { Up::Z } else { Up::Y }
}
