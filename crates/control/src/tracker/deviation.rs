//! How far a character is from its clip at one time.

use linkwork_integration::{BodyId, Error, Simulation};
use linkwork_math::{Pose, Wrench};

use crate::Character;

/// The figures that a [`TrackingReport`](super::TrackingReport) sums up, at one time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Deviation {
    /// Where the clip has each body.
    pub poses: Vec<(BodyId, Pose)>,
    /// The angle between a joint's rotation and the clip's, averaged over the joints, rad.
    pub mean_joint_error: f64,
    /// The largest such angle, rad.
    pub max_joint_error: f64,
    /// The distance of the root from where the clip has it, m.
    pub root_error: f64,
    /// The assist on the root in the last step, in world axes.
    pub assist: Wrench,
}

impl Deviation {
    pub(super) fn new(
        character: &Character,
        clip: Vec<Pose>,
        simulation: &Simulation,
        assist: Wrench,
    ) -> Result<Self, Error> {
        let [mean_joint_error, max_joint_error] = joint_errors(character, &clip, simulation)?;
        let root = simulation.pose(character.root())?;
        let root_error = (clip[0].translation.vector - root.translation.vector).norm();
        let poses = character.segments.iter().map(|segment| segment.body).zip(clip).collect();
        Ok(Self { poses, mean_joint_error, max_joint_error, root_error, assist })
    }
}

/// The mean and the largest angle between a joint's rotation and that of the clip's world poses.
pub(super) fn joint_errors(
    character: &Character,
    clip: &[Pose],
    simulation: &Simulation,
) -> Result<[f64; 2], Error> {
    let pose = |segment: usize| simulation.pose(character.segments[segment].body);
    let (mut sum, mut largest) = (0.0, 0.0_f64);
    for (index, segment) in character.segments.iter().enumerate() {
        let Some(muscle) = &segment.muscle else { continue };
        let wanted = muscle.rotation(&clip[muscle.parent], &clip[index]);
        let error = wanted.angle_to(&muscle.rotation(&pose(muscle.parent)?, &pose(index)?));
        (sum, largest) = (sum + error, largest.max(error));
    }
    Ok([sum / (character.segments.len() - 1).max(1) as f64, largest])
}
