//! The few kinds of row from which the joints are composed.
//!
//! A joint pairs a part that ties positions with a part that ties orientations. In the comments,
//! pₖ is the anchor on body k, rₖ its arm from that body's centre of mass, and a, b, c are unit axes,
//! all in the world.

mod angle;
mod frames;
mod guide;
mod lock;
mod one_axis;
mod point;
mod spherical;
mod three_axes;
mod two_axes;

pub(crate) use angle::{last_coordinate, set_turn, unit_or_perpendicular};
pub(crate) use frames::{Frames, check_direction, check_point};
pub(crate) use guide::Guide;
pub(crate) use lock::Lock;
pub(crate) use one_axis::OneAxis;
pub(crate) use point::Point;
pub(crate) use spherical::Spherical;
pub(crate) use three_axes::ThreeAxes;
pub(crate) use two_axes::TwoAxes;

use crate::{Stiffness, Unit};

/// `lengths` units of length followed by `angles` units of angle, at most six of each.
pub(crate) fn units(lengths: usize, angles: usize) -> &'static [Unit] {
    use Unit::{Angle as A, Length as L};
    &[L, L, L, L, L, L, A, A, A, A, A, A][6 - lengths..6 + angles]
}

/// The size of the force or torque that orthonormal rows carry.
#[inline(always)]
pub(crate) fn magnitude(forces: &[f64]) -> f64 {
    forces.iter().map(|force| force * force).sum::<f64>().sqrt()
}

/// Adds the stiffness of angular rows that carry `torques`.
#[inline(always)]
pub(crate) fn add_torque_stiffness(torques: &[f64], stiffness: &mut Stiffness) {
    let torque = magnitude(torques);
    stiffness.add_torque(0, torque);
    stiffness.add_torque(1, torque);
}
