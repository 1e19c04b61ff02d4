//! A joint described by the motion that it allows, and the loads that it bears.

use linkwork_math::{Pose, Vec3, Wrench};
use nalgebra::{Matrix6, Vector6};

use crate::{Axis, Constraint, Context, Jacobian};

/// The hinges and slides that lead from a joint's first body to its second, one for each coordinate:
/// the second's pose in the first is `frames[0] · Π motion(qᵢ) · frames[1]⁻¹`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mobilizer {
    /// The joint's frame in each body.
    pub frames: [Pose; 2],
    /// The axes, each carried by those before it.
    pub axes: Vec<Axis>,
    /// The centre of a ball joint that follows the axes, which must then all be slides. Its three
    /// coordinates are those of a [`Ball`](crate::Ball).
    pub ball: Option<Vec3>,
}

impl Mobilizer {
    /// From the joint's frame in each body, and its axes in that frame.
    pub fn new(frames: [Pose; 2], axes: impl Into<Vec<Axis>>) -> Self {
        Self { frames, axes: axes.into(), ball: None }
    }

    /// The same, ending in a ball joint at `point` of the joint's frame.
    #[must_use]
    pub fn with_ball(self, point: Vec3) -> Self {
        Self { ball: Some(point), ..self }
    }
}

/// [J; J_q] over one body's columns, for a joint of two bodies whose rows and coordinates add up to
/// six. With the other body at rest, it takes this body's velocity to (φ̇, q̇).
#[doc(hidden)]
pub fn stacked_jacobian<C: Constraint + ?Sized>(
    joint: &C,
    context: &Context,
    body: usize,
) -> Option<Matrix6<f64>> {
    let locked = joint.rows().len();
    if joint.body_count() != 2 || body > 1 || locked + joint.coordinates().len() != 6 {
        return None;
    }
    let mut entries = [[0.0; 6]; 12];
    let (rows, coordinates) = entries.split_at_mut(2 * locked);
    let (mut rows, mut coordinates) =
        (Jacobian::new(rows, locked), Jacobian::new(coordinates, 6 - locked));
    joint.jacobian(context, &mut rows);
    joint.coordinate_jacobian(context, &mut coordinates);
    let stacked = rows.block_mut(body).iter().chain(&*coordinates.block_mut(body));
    Some(Matrix6::from_row_iterator(stacked.flatten().copied()))
}

/// Solves Jᵀ λ + J_qᵀ τ = load on the second body for λ. It is zero at a singular pose.
pub(crate) fn solve_row_forces<C: Constraint + ?Sized>(
    joint: &C,
    context: &Context,
    load: &Wrench,
    forces: &mut [f64],
) {
    let load = Vector6::from(<[f64; 6]>::from(*load));
    let solved = stacked_jacobian(joint, context, 1).and_then(|j| j.transpose().lu().solve(&load));
    let solved = solved.filter(|all| all.sum().is_finite()).unwrap_or_default();
    forces.iter_mut().zip(&solved).for_each(|(force, solved)| *force = *solved);
}
