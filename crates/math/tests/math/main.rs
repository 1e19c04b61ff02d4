//! Rotations and inertia against closed forms, numerical integrals and nalgebra.

mod inertia;
mod rotation;

use fastrand::Rng;
use linkwork_math::{Quat, Vec3};

fn random_vector(rng: &mut Rng) -> Vec3 {
    Vec3::from_fn(|_, _| 2.0 * rng.f64() - 1.0)
}

fn random_rotation(rng: &mut Rng) -> Quat {
    Quat::from_scaled_axis(random_vector(rng) * 4.0)
}
