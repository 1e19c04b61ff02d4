//! Angles that count turns, and rows that measure relative turning.

use std::f64::consts::{PI, TAU};

use linkwork_math::{Vec3, perpendiculars};

use crate::{Context, Jacobian};

/// Coordinate `index` when the step began.
#[inline]
pub(crate) fn last_coordinate(context: &Context, index: usize) -> f64 {
    context.last_coordinates().get(index).copied().unwrap_or(0.0)
}

/// `angle` plus the whole turns that bring it within half a turn of `last`.
#[inline]
pub(super) fn nearest_turn(angle: f64, last: f64) -> f64 {
    let lead = last - angle;
    if lead.abs() <= PI { angle } else { angle + TAU * (lead / TAU).round() }
}

/// The angle about the unit `axis` from the shadow of `from` to that of `to`.
#[inline]
pub(super) fn angle_about(axis: &Vec3, from: &Vec3, to: &Vec3) -> f64 {
    let (sin, cos) = (axis.dot(&from.cross(to)), from.dot(to) - from.dot(axis) * to.dot(axis));
    // atan takes half the time of atan2.
    if cos > 0.0 { (sin / cos).atan() } else { sin.atan2(cos) }
}

/// Makes the rate of `row` n · (ω₁ − ω₀).
#[inline]
pub(crate) fn set_turn(jacobian: &mut Jacobian, row: usize, n: &Vec3) {
    jacobian.set(row, 0, &Vec3::zeros(), &-n);
    jacobian.set(row, 1, &Vec3::zeros(), n);
}

/// The direction of `vector`, or one perpendicular to the unit `axis` if it has none.
#[inline]
pub(crate) fn unit_or_perpendicular(vector: &Vec3, axis: &Vec3) -> Vec3 {
    vector.try_normalize(1e-14).unwrap_or_else(|| perpendiculars(axis)[0])
}
