//! The massless rod.

use linkwork_math::{Pose, Vec3};

use crate::parts::{Point, check_point, unit_or_perpendicular, units};
use crate::{Constraint, Context, Jacobian, Saved, Stiffness, Unit};

/// Keeps two points a fixed distance apart, like a massless rod with a ball joint at each end.
#[derive(Clone, Debug)]
pub struct Distance {
    ends: Point,
    length: f64,
}

impl Distance {
    /// From a point in each body's frame, and the distance to keep.
    pub fn new(point_0: Vec3, point_1: Vec3, length: f64) -> Self {
        Self { ends: Point([point_0, point_1]), length }
    }

    /// The distance that it keeps, m.
    pub fn length(&self) -> f64 {
        self.length
    }
}

// φ = |p₀ − p₁| − length
// φ̇ = n · (ṗ₀ − ṗ₁), with n the direction of p₀ − p₁
// J = [n, r₀ × n, −n, −r₁ × n]
impl Constraint for Distance {
    fn rows(&self) -> &[Unit] {
        units(1, 0)
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        error[0] = self.ends.separation(context).norm() - self.length;
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let n = unit_or_perpendicular(&self.ends.separation(context), &Vec3::z());
        let [r0, r1] = self.ends.arms(context);
        jacobian.set_point(0, 0, &n, &r0);
        jacobian.set_point(0, 1, &-n, &r1);
    }

    fn validate(&self) -> Result<(), String> {
        check_point("point 0", &self.ends.0[0])?;
        check_point("point 1", &self.ends.0[1])?;
        if self.length > 0.0 && self.length.is_finite() {
            return Ok(());
        }
        Err(format!(
            "the length must be finite and positive, not {}; a ball joint holds two points together",
            self.length
        ))
    }

    fn counts_turns(&self) -> bool {
        false
    }

    fn frame(&self, body: usize) -> Pose {
        self.ends.0[body.min(1)].into()
    }

    fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        self.ends.stiffness(context, &forces[..1], stiffness);
    }

    fn save(&self) -> Option<Saved> {
        let parameters = self.ends.0.iter().flatten().chain([&self.length]);
        Some(Saved::new("distance", parameters.copied().collect()))
    }
}
