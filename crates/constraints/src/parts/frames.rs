//! A joint's frame in each of its two bodies, and the checks on its parameters.

use linkwork_math::{Pose, Quat, Vec3};

use crate::Saved;

/// The joint's frame in body 0 and in body 1. They coincide at zero coordinates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frames(pub [Pose; 2]);

impl Frames {
    /// A point of the joint's frame, in each body.
    pub fn points(&self, point: &Vec3) -> [Vec3; 2] {
        self.0.map(|frame| frame.translation.vector + frame.rotation * point)
    }

    /// The frame's origin in each body.
    #[inline(always)]
    pub fn origins(&self) -> [Vec3; 2] {
        [self.0[0].translation.vector, self.0[1].translation.vector]
    }

    /// A direction of the joint's frame, in each body.
    pub fn directions(&self, direction: &Vec3) -> [Vec3; 2] {
        self.0.map(|frame| frame.rotation * direction)
    }

    pub fn rotations(&self) -> [Quat; 2] {
        self.0.map(|frame| frame.rotation)
    }

    pub fn get(&self, body: usize) -> Pose {
        self.0[body.min(1)]
    }

    /// Body 1 in body 0, when frame 1 is at `motion` in frame 0.
    pub fn relative_pose(&self, motion: Pose) -> Pose {
        self.0[0] * motion * self.0[1].inverse()
    }

    /// The same for a pure rotation.
    pub fn turned(&self, rotation: Quat) -> Pose {
        self.relative_pose(Pose::from_parts(Vec3::zeros().into(), rotation))
    }

    pub fn validate(&self) -> Result<(), String> {
        for (body, frame) in self.0.iter().enumerate() {
            check_point(&format!("the origin of frame {body}"), &frame.translation.vector)?;
            let norm = frame.rotation.coords.norm();
            if norm.is_nan() || (norm - 1.0).abs() > 1e-9 {
                return Err(format!(
                    "the rotation of frame {body} must be a unit quaternion, but its norm is {norm}"
                ));
            }
        }
        Ok(())
    }

    /// Each frame as x, y, z and the quaternion's i, j, k, w, followed by `rest`.
    pub fn save<'a>(&self, kind: &str, rest: impl IntoIterator<Item = &'a f64>) -> Option<Saved> {
        let mut parameters = Vec::new();
        for frame in &self.0 {
            parameters.extend(frame.translation.vector.iter().chain(&frame.rotation.coords));
        }
        parameters.extend(rest);
        Some(Saved::new(kind, parameters))
    }
}

pub(crate) fn check_point(name: &str, point: &Vec3) -> Result<(), String> {
    if point.iter().all(|x| x.is_finite()) {
        return Ok(());
    }
    Err(format!("{name} must be finite, not {:?}", point.as_slice()))
}

/// A direction may have any length that can be normalised.
pub(crate) fn check_direction(name: &str, direction: &Vec3) -> Result<(), String> {
    if direction.norm_squared().is_normal() {
        return Ok(());
    }
    Err(format!("{name} must be finite and not zero, but is {:?}", direction.as_slice()))
}
