//! A body's free turning over one step, in its principal axes.
//!
//! Euler's equation is D Ω̇ = A × Ω, where A = (D − c E) Ω for any c. Holding A fixed and taking the
//! midpoint rule keeps the energy, and c = the middle moment makes A constant on an axisymmetric
//! body. The pose turns at the mean Ω, which keeps the angular momentum in the world too.

use linkwork_math::Vec3;

use crate::model::Inertial;

/// Whether a body has no gyroscopic term at all.
#[inline(always)]
pub(crate) fn is_isotropic(inertial: &Inertial) -> bool {
    inertial.moments.x == inertial.moments.y && inertial.moments.y == inertial.moments.z
}

/// What the first half of the step adds to this angular momentum.
#[inline(always)]
pub(crate) fn half_impulse(inertial: &Inertial, momentum: &Vec3, h: f64) -> Vec3 {
    let spin = momentum.component_mul(&inertial.inverse_moments);
    let change = momentum.cross(&spin).component_mul(&inertial.inverse_moments);
    half_impulse_about(inertial, momentum, &(spin + change * (0.5 * h)), h)
}

/// The same, with A taken at `mean`, an estimate of the mean Ω.
#[inline(always)]
pub(crate) fn half_impulse_about(
    inertial: &Inertial,
    momentum: &Vec3,
    mean: &Vec3,
    h: f64,
) -> Vec3 {
    // The midpoint rule turns the momentum by 2 atan(θ / 2) where the pose turns by θ. The series of
    // tan(θ / 2) / (θ / 2) makes the two equal.
    let squared = (h * h * mean.norm_squared()).min(4.0);
    let half_step = 0.5 * h * (1.0 + squared * (1.0 / 12.0 + squared * (1.0 / 120.0)));
    let moments = &inertial.moments;
    let a = moments.add_scalar(-inertial.middle_moment).component_mul(mean) * half_step;
    // (D − [a]) Ω_mean = D Ω, solved by its adjugate.
    let scaled = moments.component_mul(&a);
    let minors = Vec3::new(moments.y * moments.z, moments.x * moments.z, moments.x * moments.y);
    let adjugate = minors.component_mul(momentum) + a * a.dot(momentum) + scaled.cross(momentum);
    a.cross(&adjugate) * (1.0 / (moments.x * minors.x + scaled.dot(&a)))
}
