//! The law of a soft row, for contacts and stops, and for the rows that joints lock.

use linkwork_constraints::Unit;

use super::view::Rule;
use crate::model::Spring;
use crate::step::data::Data;
use crate::step::soft_law::SoftLaw;
use crate::{Compliance, Impedance};

/// A row that may close at this speed does not push, m/s or rad/s.
const OPEN: f64 = 1e3;
/// Symplectic Euler is stable while 2 h B + h² K is below 4. Beyond this, it takes the excess implicitly.
const MOST_EXPLICIT: f64 = 3.0;
/// An inverse mass below this is round-off, as for the centre of a wheel on a fixed axle, 1/kg.
const NO_INVERSE_MASS: f64 = 1e-12;

/// A soft row at the start of a step.
#[derive(Clone, Copy)]
pub(crate) struct Deflection {
    /// r and ṙ₀.
    pub value: f64,
    pub rate: f64,
    /// The length of the deflections of all rows that share an impedance with it.
    pub size: f64,
    /// w: about the row's inverse mass if no joint held its bodies.
    pub inverse_mass: f64,
}

/// Σ 1 / m of these bodies, or for an angle Σ 1 / I with their mean moments. It is infinite if none moves.
pub(crate) fn inverse_mass(data: &Data, bodies: &[u32], unit: Unit) -> f64 {
    let moving = bodies.iter().filter_map(|&body| data.plan.inertial(body as usize));
    let inertias =
        moving.map(|own| if unit == Unit::Angle { own.moments.mean() } else { own.mass });
    inertias.map(f64::recip).reduce(|a, b| a + b).unwrap_or(f64::INFINITY)
}

/// The same for a coordinate, with its armature. A coupling sums those of its terms.
pub(crate) fn coordinate_inverse_mass(data: &Data, coordinate: usize) -> f64 {
    let (plan, planned) = (&data.plan, &data.plan.coordinates[coordinate]);
    let joint = &plan.joints[planned.joint];
    let free: f64 = match &joint.constraint {
        Some(own) => {
            let unit = own.coordinates()[coordinate - joint.coordinates.start()];
            inverse_mass(data, &plan.slots[joint.slots.range()], unit)
        }
        None => (plan.terms(&data.model, joint, &data.now.values))
            .map(|(term, _, slope)| slope * slope * coordinate_inverse_mass(data, term))
            .sum(),
    };
    (free.recip() + planned.properties.armature).recip()
}

/// How a scheme's mean rate ṙ stands for what forces depend on. They act at r + θ h ṙ.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub rule: Rule,
    /// h times the acceleration is `change` (ṙ − ṙ₀), and the rate is ṙ₀ + `speed` (ṙ − ṙ₀).
    pub change: f64,
    pub speed: f64,
}

impl From<Rule> for Timing {
    fn from(rule: Rule) -> Self {
        Self { rule, change: 1.0 / rule.theta, speed: 1.0 }
    }
}

/// The law of a row that pulls and pushes.
pub(crate) fn law(data: &Data, spring: &Spring, start: Deflection, timing: Timing) -> SoftLaw {
    let Timing { rule: Rule { theta, h }, speed, .. } = timing;
    match *spring {
        // The force is −k r − c ṙ. Euler's rule adds the damping h k, which is taken back as far as the
        // step resolves the spring, like a coordinate's `relief`. Four such rows have ω² = 4 k w.
        Spring::Compliance(Compliance { stiffness, damping }) => {
            let phase = 4.0 * h * h * stiffness * start.inverse_mass;
            let is_smooth = theta == 1.0 && phase < 1.0;
            let relief = if is_smooth { 0.5 * h * stiffness * (1.0 - phase * phase) } else { 0.0 };
            let slope = theta * h * stiffness + speed * damping - relief;
            let carried = (speed - 1.0) * damping + relief;
            let rate = (carried * start.rate - stiffness * start.value) / slope;
            SoftLaw { rate, compliance: 1.0 / (h * slope), ..SoftLaw::default() }
        }
        Spring::Impedance(own) => impedance_law(data, &own, start, timing),
    }
}

/// MJCF's law is an inertia m = d / (w (1 − d)) that is made to follow r̈ = −B ṙ − K r. So its force is
/// −m (r̈ + B ṙ + K r). Euler's rule takes the last two terms at the start, as MuJoCo does.
fn impedance_law(data: &Data, own: &Impedance, start: Deflection, timing: Timing) -> SoftLaw {
    let Timing { rule: Rule { theta, h }, change, speed } = timing;
    let (d, full) = (own.at(start.size), own.at_full_width());
    let [stiffness, damping] =
        own.gains(if own.is_step_limited { 2.0 * data.options.timestep } else { 0.0 });
    let (k, b) = (stiffness * d / (full * full), damping / full);
    let explicit =
        if theta == 1.0 { (MOST_EXPLICIT / (h * (2.0 * b + h * k))).min(1.0) } else { 0.0 };
    let resistance = change + (1.0 - explicit) * h * speed * b;
    let slope = resistance + (1.0 - explicit) * theta * h * h * k;
    let rate = ((resistance - h * b) * start.rate - h * k * start.value) / slope;
    let inverse_mass = match own.inverse_mass > NO_INVERSE_MASS {
        true => own.inverse_mass / (own.scale * own.scale),
        false => trace_of_compliance(data),
    };
    let inertia = d / (inverse_mass * (1.0 - d));
    SoftLaw { rate, compliance: 1.0 / (inertia * slope), inertia, is_explicit: explicit == 1.0 }
}

/// The rate and the compliance of a row that pushes only where its `gap` is below zero, and that opens
/// at `rate`. If it closes within the step, it acts on the overlap at the end; an explicit one waits for
/// the next step.
pub(crate) fn pushing(
    data: &Data,
    spring: &Spring,
    [gap, rate, inverse_mass]: [f64; 3],
    rule: Rule,
) -> [f64; 2] {
    let value = gap.min(0.0);
    let law =
        law(data, spring, Deflection { value, rate, size: -value, inverse_mass }, rule.into());
    let rate = match law.is_explicit {
        _ if gap <= 0.0 => law.rate,
        true => -gap / rule.h - OPEN,
        false => -gap / rule.h + law.rate.min(0.0),
    };
    [rate, law.compliance]
}

/// The compliance with which a soft row keeps its deflection while poses are corrected. Hard rows win
/// over it a hundred to one.
pub(crate) fn holding(data: &Data) -> f64 {
    100.0 * trace_of_compliance(data)
}

/// A compliance so small that even the heaviest body barely sinks into it.
pub(crate) fn trace_of_compliance(data: &Data) -> f64 {
    1e-4 / data.plan.heaviest
}
