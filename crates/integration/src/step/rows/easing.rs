//! The laws by which overlaps and overrun stops are eased back, moving the poses alone.

use linkwork_constraints::Stop;
use linkwork_math::Twist;
use linkwork_solvers::Status;

use super::contact::{DEEP, overlaps};
use super::coordinate::stop_bounds;
use super::sink::RateLaw;
use super::soft;
use super::soft::trace_of_compliance;
use crate::Role;
use crate::step::data::Data;
use crate::step::local_contact::LocalContact;

/// An overlap (m) or an overrun stop (m or rad) deeper than this is eased back to a fifth of it.
pub(crate) const SLOP: f64 = 5e-5;
/// The largest turn of a body in one correction, rad; beyond it the linear model means little.
pub(crate) const LARGEST_TURN: f64 = 0.3;
/// How fast overlaps are eased, m/s.
const SPEED: f64 = 0.5;
/// How fast coordinates are eased into their limits, rad/s or m/s.
const RATE: f64 = 4.0;

/// The residual that easing needs, unless the options ask for less.
pub(crate) fn tolerance(data: &Data, h: f64) -> f64 {
    data.options.tolerance.unwrap_or(f64::INFINITY).min(0.02 * SLOP / h)
}

/// The least rate at which a clearance must grow.
fn opening(clearance: f64, limit: f64, h: f64) -> f64 {
    if clearance > 0.0 { -clearance / h } else { ((-clearance - 0.2 * SLOP) / h).clamp(0.0, limit) }
}

/// That rate, and the row's compliance. A hard row has a [trace](trace_of_compliance), which gives a body
/// wedged between walls an answer: it stays in the middle. A soft one only gets no deeper.
#[inline]
fn law(data: &Data, clearance: f64, is_soft: bool, limit: f64, h: f64) -> [f64; 2] {
    match is_soft {
        true => [opening(clearance, 0.0, h), soft::holding(data)],
        false => [opening(clearance, limit, h), trace_of_compliance(data)],
    }
}

/// The bias and the compliance of a contact's one row.
#[inline]
pub(crate) fn contact(data: &Data, contact: &LocalContact, h: f64) -> [f64; 2] {
    law(data, contact.gap, data.spring(contact).is_some(), SPEED, h)
}

/// The law of a stop, if it is near enough to matter.
pub(crate) fn stop(
    data: &Data,
    coordinate: usize,
    clearance: f64,
    side: Stop,
    h: f64,
) -> Option<RateLaw> {
    (clearance < LARGEST_TURN).then(|| {
        let is_soft = data.plan.coordinates[coordinate].has_soft_limits;
        let [rate, compliance] = law(data, clearance, is_soft, RATE, h);
        RateLaw { rate: side.inward() * rate, compliance, bounds: stop_bounds(side) }
    })
}

/// The largest turn and the longest way of any body in one step's easing.
pub(crate) fn reach(h: f64) -> [f64; 2] {
    [(h * RATE * 4.0).min(LARGEST_TURN), h * SPEED * 20.0]
}

/// Scales velocities down so that in the time `h` no body goes beyond a reach. Returns the scale.
pub(crate) fn limit(velocities: &mut [Twist], h: f64, [turn, way]: [f64; 2]) -> f64 {
    let excess = |v: &Twist| h * (v.angular.norm() / turn).max(v.linear.norm() / way);
    let share = 1.0 / velocities.iter().map(excess).fold(1.0, f64::max);
    velocities.iter_mut().for_each(|velocity| *velocity = *velocity * share);
    share
}

/// Reports a deep overlap that these velocities, a `share` of the solution, do not shrink at all: that is
/// a problem with no solution.
pub(crate) fn report_stuck(data: &mut Data, velocities: &[Twist], share: f64, h: f64) {
    let separation = |gap: f64| opening(gap, SPEED, h);
    let mut deep = data.contacts.iter().filter(|contact| overlaps(data, contact, DEEP));
    // Kinematic bodies stand still while overlaps are eased.
    let eased = |own: &LocalContact| own.separation(velocities) - own.separation(&[]);
    if let Some(contact) = deep.find(|own| eased(own) < 0.01 * share * separation(own.gap)) {
        let (unmet, report) = (separation(contact.gap), &mut data.report);
        if unmet > report.residual {
            (report.residual, report.worst_row) = (unmet, Some(Role::Overlap(contact.colliders)));
        }
        data.flag(Status::Stalled);
    }
}
