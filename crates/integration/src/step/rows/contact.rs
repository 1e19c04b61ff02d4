//! The law of a contact, and its bounce.

use linkwork_assembly::Law;
use linkwork_math::{Twist, Vec3};

use super::view::Rule;
use crate::step::data::Data;
use crate::step::local_contact::LocalContact;

/// A gap below this counts as closed, m. Otherwise round-off would change a resting stack's problem
/// at every step, and a joint's tolerance would take the load off one wheel of a rigid cart.
const SKIN: f64 = 1e-7;
/// An overlap deeper than this, m, is no mere error of a step.
pub(crate) const DEEP: f64 = 1e-3;
/// A contact that closes more slowly than this, beyond what gravity adds, does not bounce, m/s.
const SLOWEST_IMPACT: f64 = 1e-3;

/// The law between p and u = J v − bias + compliance · p, in a contact's own rows. J v is the
/// relative velocity that the moving bodies account for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ContactLaw {
    pub law: Law,
    pub bias: [f64; 6],
    pub compliance: [f64; 6],
}

/// A contact may close its gap within the step. One that overlaps may stay so, since pushing it
/// apart within the step would throw the bodies.
#[inline(always)]
pub(crate) fn law(data: &Data, contact: &LocalContact, Rule { h, .. }: Rule) -> ContactLaw {
    let mut law = closed(contact);
    law.bias[0] -= if contact.gap > SKIN { contact.gap / h } else { 0.0 };
    // Joints may leave a deep overlap no way to stay as it is, and then hard rows have no solution.
    if contact.gap < -DEEP && !data.plan.units.is_empty() {
        law.compliance = [trace_of_compliance(data); 6];
    }
    law
}

/// The law of a contact that may not close any further.
#[inline(always)]
pub(crate) fn closed(contact: &LocalContact) -> ContactLaw {
    let mut bias = [0.0; 6];
    if contact.known != Twist::ZERO {
        bias = contact.rows.components(&-contact.known.linear, &-contact.known.angular);
    }
    ContactLaw { law: contact.rows.law(), bias, compliance: [0.0; 6] }
}

/// A compliance so small that even the heaviest body barely sinks into it.
pub(crate) fn trace_of_compliance(data: &Data) -> f64 {
    1e-4 / data.plan.heaviest
}

/// The speed at which a struck contact separates, unless it arrived too slowly to tell from rest.
///
/// Velocities lag poses by the time τ = (θ − ½) h. With u the speed of approach and g the part of
/// gravity that closes the gap φ, the speed at the surface is s = √(u (u + 2 g τ) + 2 g φ), and
/// leaving at e s + g τ reaches exactly e² of the height.
pub(crate) fn rebound_speed(
    data: &Data,
    contact: &LocalContact,
    Rule { theta, h }: Rule,
) -> Option<f64> {
    let gravity = |k: usize| {
        data.plan.inertial(contact.bodies[k] as usize).map_or(Vec3::zeros(), |body| body.gravity)
    };
    let closing = contact.rows.normal().dot(&(gravity(0) - gravity(1)));
    let (approach, lag) = (-contact.separation(&data.now.velocities), (theta - 0.5) * h);
    let squared =
        approach * (approach + 2.0 * closing * lag) + 2.0 * closing * contact.gap.max(0.0);
    let is_impact =
        approach > SLOWEST_IMPACT + 2.0 * h * data.model.gravity().norm() && squared > 0.0;
    is_impact.then(|| (contact.restitution * squared.sqrt() + closing * lag).max(0.0))
}
