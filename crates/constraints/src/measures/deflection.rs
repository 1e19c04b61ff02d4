//! How far one frame is from another, along any directions of the six.

use linkwork_math::{Pose, Vec3, Wrench};

use crate::parts::{Frames, Spherical};
use crate::{Constraint, Context, Jacobian, Saved, Unit};

/// Measures weighted sums of δ: the position of frame 1 in frame 0, and then its rotation vector there.
/// It has no rows. Springs and dampers on its coordinates make a bushing.
#[derive(Clone, Debug)]
pub struct Deflection {
    frames: Frames,
    weights: Vec<[f64; 6]>,
    units: Vec<Unit>,
}

impl Deflection {
    /// From the frame in each body, and the six weights of each coordinate.
    pub fn new(frame_0: Pose, frame_1: Pose, weights: Vec<[f64; 6]>) -> Self {
        let unit = |own: &[f64; 6]| if own[..3] == [0.0; 3] { Unit::Angle } else { Unit::Length };
        Self {
            frames: Frames([frame_0, frame_1]),
            units: weights.iter().map(unit).collect(),
            weights,
        }
    }

    fn origins(&self, context: &Context) -> [Vec3; 2] {
        [0, 1].map(|k| context.body(k).point(&self.frames.origins()[k]))
    }
}

// δ = (Q₀⁻¹ (p₁ − p₀), log(Q₀⁻¹ Q₁)), and q = w · δ
// q̇ = f · (the velocity of body 1 over body 0 at p₁) + τ · (ω₁ − ω₀)
// f = Q₀ w_linear and τ = Q₁ Bᵀ w_angular, with B the derivative of the logarithm
impl Constraint for Deflection {
    fn rows(&self) -> &[Unit] {
        &[]
    }

    fn error(&self, _: &Context, _: &mut [f64]) {}

    fn jacobian(&self, _: &Context, _: &mut Jacobian) {}

    fn validate(&self) -> Result<(), String> {
        if !self.weights.as_flattened().iter().all(|weight| weight.is_finite()) {
            return Err("the weights of a deflection must be finite".into());
        }
        self.frames.validate()
    }

    fn coordinates(&self) -> &[Unit] {
        &self.units
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        let (ball, [from, to]) = (Spherical(self.frames.rotations()), self.origins(context));
        let shift = ball.orientation(context, 0).inverse() * (to - from);
        let turn = ball.rotation_vector(context);
        for (value, weights) in values.iter_mut().zip(&self.weights) {
            *value = shift.iter().chain(&turn).zip(weights).map(|(x, w)| x * w).sum();
        }
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let (ball, [_, point]) = (Spherical(self.frames.rotations()), self.origins(context));
        let turn = ball.rotation_vector(context);
        for (row, &weights) in self.weights.iter().enumerate() {
            let Wrench { force, mut torque } = weights.into();
            Spherical::forces_along_rows(turn.as_slice(), torque.as_mut_slice());
            let (force, torque) =
                (ball.orientation(context, 0) * force, ball.orientation(context, 1) * torque);
            for (body, sign) in [-1.0, 1.0].into_iter().enumerate() {
                let moment = torque + (point - context.body(body).center()).cross(&force);
                jacobian.set(row, body, &(force * sign), &(moment * sign));
            }
        }
    }

    fn counts_turns(&self) -> bool {
        false
    }

    fn frame(&self, body: usize) -> Pose {
        self.frames.get(body)
    }

    fn save(&self) -> Option<Saved> {
        self.frames.save("deflection", self.weights.as_flattened())
    }
}
