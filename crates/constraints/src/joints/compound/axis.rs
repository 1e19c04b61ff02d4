//! One freedom of a compound joint.

use linkwork_math::{Pose, Vec3, quat_from_rotation_vector};

use crate::Unit;
use crate::parts::{check_direction, check_point};

/// A hinge or a slide, as it lies in the joint's frame when every coordinate is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    is_hinge: bool,
    point: Vec3,
    /// As given, so that a saved joint is restored to the same bits.
    given_direction: Vec3,
    direction: Vec3,
}

impl Axis {
    /// A rotation about the line through `point` along `direction`.
    pub fn hinge(point: Vec3, direction: Vec3) -> Self {
        Self { is_hinge: true, point, given_direction: direction, direction: direction.normalize() }
    }

    /// A translation along `direction`.
    pub fn slide(direction: Vec3) -> Self {
        Self { is_hinge: false, ..Self::hinge(Vec3::zeros(), direction) }
    }

    /// Whether it turns rather than slides.
    pub fn is_hinge(&self) -> bool {
        self.is_hinge
    }

    /// The unit of its coordinate.
    pub fn unit(&self) -> Unit {
        if self.is_hinge { Unit::Angle } else { Unit::Length }
    }

    /// A point on a hinge's line. It is zero for a slide.
    pub fn point(&self) -> Vec3 {
        self.point
    }

    /// The unit direction.
    pub fn direction(&self) -> Vec3 {
        self.direction
    }

    /// The rigid motion by `coordinate` radians or metres.
    pub fn motion(&self, coordinate: f64) -> Pose {
        let amount = self.direction * coordinate;
        if !self.is_hinge {
            return amount.into();
        }
        Pose::rotation_wrt_point(quat_from_rotation_vector(&amount), self.point.into())
    }

    pub(super) fn validate(&self, index: usize) -> Result<(), String> {
        check_point(&format!("the point of axis {index}"), &self.point)?;
        check_direction(&format!("the direction of axis {index}"), &self.given_direction)
    }

    /// 1 for a hinge or 0 for a slide, the point, and the direction.
    pub(super) fn parameters(&self) -> [f64; 7] {
        let (p, d) = (self.point, self.given_direction);
        [f64::from(self.is_hinge), p.x, p.y, p.z, d.x, d.y, d.z]
    }
}
