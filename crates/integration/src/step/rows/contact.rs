//! The law of a contact, and its bounce.

use linkwork_assembly::Law;
use linkwork_constraints::Unit;
use linkwork_math::{Twist, Vec3};

use super::soft::{self, Deflection, trace_of_compliance};
use super::view::Rule;
use crate::model::Spring;
use crate::step::data::Data;
use crate::step::local_contact::LocalContact;

/// A gap below this counts as closed, m. Otherwise round-off would change a resting stack's problem
/// at every step, and a joint's tolerance would take the load off one wheel of a rigid cart.
pub(crate) const SKIN: f64 = 1e-7;
/// An overlap deeper than this, m, is no mere error of a step.
pub(crate) const DEEP: f64 = 1e-3;
/// A contact that closes more slowly than this, beyond what gravity adds, does not bounce, m/s.
pub(super) const SLOWEST_IMPACT: f64 = 1e-3;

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
pub(crate) fn law(data: &Data, contact: &LocalContact, rule: Rule) -> ContactLaw {
    let mut law = closed(contact);
    if let Some(spring) = data.spring(contact) {
        let [rate, compliance] = soft_normal(data, contact, spring, rule);
        (law.bias[0], law.compliance[0]) = (law.bias[0] + rate, compliance);
        return law;
    }
    law.bias[0] -= if contact.gap > SKIN { contact.gap / rule.h } else { 0.0 };
    // Joints may leave a deep overlap no way to stay as it is, and then hard rows have no solution.
    if contact.gap < -DEEP && !data.plan.units.is_empty() {
        law.compliance = [trace_of_compliance(data); 6];
    }
    law
}

/// The rate and the compliance of a soft contact's normal. Its friction stays hard. With cohesion the
/// spring also pulls, until it has used that up.
fn soft_normal(data: &Data, contact: &LocalContact, spring: &Spring, rule: Rule) -> [f64; 2] {
    let (value, rate) = (contact.gap, contact.separation(&data.now.velocities));
    let cohesion = data.surfaces[contact.surface as usize].cohesion;
    let inverse_mass = soft::inverse_mass(data, &contact.bodies, Unit::Length);
    if cohesion == 0.0 {
        return soft::pushing(data, spring, [value, rate, inverse_mass], rule);
    }
    let start = Deflection { value, rate, size: value.abs(), inverse_mass };
    let law = soft::law(data, spring, start, rule.into());
    [law.rate + law.compliance * rule.h * cohesion, law.compliance]
}

/// Whether a hard contact overlaps by more than `depth`.
#[inline(always)]
pub(crate) fn overlaps(data: &Data, contact: &LocalContact, depth: f64) -> bool {
    contact.gap < -depth && data.spring(contact).is_none()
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

/// The speed below which a contact's approach cannot be told from rest.
pub(crate) fn slowest_impact(data: &Data, h: f64) -> f64 {
    SLOWEST_IMPACT + 2.0 * h * data.model.gravity().norm()
}

/// The speed at which a struck contact separates, unless it arrived too slowly.
pub(crate) fn rebound_speed(data: &Data, contact: &LocalContact, rule: Rule) -> Option<f64> {
    let gravity = |k: usize| {
        data.plan.inertial(contact.bodies[k] as usize).map_or(Vec3::zeros(), |body| body.gravity)
    };
    let closing = contact.rows.normal().dot(&(gravity(0) - gravity(1)));
    let approach = -contact.separation(&data.now.velocities);
    rebound([contact.gap, approach, closing], contact.restitution, rule)
        .filter(|_| approach > slowest_impact(data, rule.h))
}

/// The speed of leaving a surface at the gap φ, which closes at the speed u with the acceleration g.
///
/// Velocities lag poses by the time τ = (θ − ½) h. So the speed at the surface is
/// s = √(u (u + 2 g τ) + 2 g φ), and leaving at e s + g τ reaches exactly e² of the height.
pub(super) fn rebound(
    [gap, approach, closing]: [f64; 3],
    restitution: f64,
    Rule { theta, h }: Rule,
) -> Option<f64> {
    let lag = (theta - 0.5) * h;
    let squared = approach * (approach + 2.0 * closing * lag) + 2.0 * closing * gap.max(0.0);
    (squared > 0.0).then(|| (restitution * squared.sqrt() + closing * lag).max(0.0))
}
