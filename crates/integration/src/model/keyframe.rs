//! Named starting states.

use linkwork_math::{Pose, Twist};

use crate::error::{Check, finite, valid_pose};
use crate::{ActuatorId, BodyId, CoordinateId};

/// A named state to start from. Whatever it leaves out is as the model starts.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Keyframe {
    /// For look-up.
    pub name: String,
    /// The time, s.
    pub time: f64,
    /// The pose and the velocity (of the frame's origin, world axes) of bodies that no joint places:
    /// free roots and kinematic bodies.
    pub bodies: Vec<(BodyId, Pose, Twist)>,
    /// The value and the rate of coordinates of the joint tree.
    pub coordinates: Vec<(CoordinateId, f64, f64)>,
    /// The control and the activation of actuators.
    pub actuators: Vec<(ActuatorId, f64, f64)>,
}

impl Keyframe {
    /// A keyframe that changes nothing yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub(crate) fn check(&self) -> Check {
        finite("the time", [&self.time])?;
        for (_, pose, velocity) in &self.bodies {
            valid_pose(pose)?;
            finite("a velocity", &<[f64; 6]>::from(*velocity))?;
        }
        self.coordinates.iter().try_for_each(|(_, q, rate)| finite("a coordinate", [q, rate]))?;
        self.actuators.iter().try_for_each(|(_, u, a)| finite("a control", [u, a]))
    }
}
