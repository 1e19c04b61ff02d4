//! The laws of a coordinate: armature, damping and spring; effort and drive; dry friction; stops.

use linkwork_constraints::{Stop, Unit};
use linkwork_math::Twist;

use super::contact::{SLOWEST_IMPACT, rebound};
use super::coordinate_view::CoordinateView;
use super::sink::{ForceLaw, RateLaw, Sink, UNBOUNDED};
use super::soft;
use super::view::{Rule, View};
use crate::state::Cause;
use crate::step::data::Data;
use crate::step::source::Source;
use crate::step::trial::Trial;
use crate::{Coordinate, Error};

/// A stop gets a row if its coordinate could reach it within the step at twice its present rate
/// plus this one, in rad/s or m/s. [`guard_overrun_stops`] catches the rest.
const SURPRISE_RATE: f64 = 10.0;
/// Near gimbal lock, a step may turn a spring by this much, rad.
const MOST_RACED: f64 = 0.03;

pub(crate) const STOPS: [(Stop, Cause); 2] =
    [(Stop::Lower, Cause::LowerStop), (Stop::Upper, Cause::UpperStop)];

/// Armature a, damping d and a spring of stiffness k and force s:
/// p = a (q̇₀ − q̇) / θ − h d q̇ + h s − θ h² k q̇. Without resistance it has no impulse either.
#[inline(always)]
pub(crate) fn passive(view: &View, q: &CoordinateView) -> ForceLaw {
    let (&Coordinate { armature, damping, .. }, Rule { theta, h }) = (q.properties, view.rule);
    let ([spring, stiffness], change, speed) = (spring(view, q), view.change(q), view.speed(q));
    let at_rest = spring + stiffness * view.lead(q) - damping * speed[1];
    let impulse = h * at_rest - armature * change[1];
    let resistance = armature * change[0] + h * (damping * speed[0] + theta * h * stiffness);
    let relief = relief(view, q);
    let (impulse, resistance) = (impulse + relief * q.state.rate, resistance - relief);
    ForceLaw { impulse, resistance, bounds: UNBOUNDED, force_at_rest: impulse / h }
}

/// A spring's force, and its stiffness unless it is slack.
#[inline(always)]
fn spring(view: &View, q: &CoordinateView) -> [f64; 2] {
    let &Coordinate { stiffness, rest, .. } = q.properties;
    if !view.data.plan.has_springs {
        return [0.0; 2];
    }
    let force = view.spring(q);
    [force, if rest[0] < rest[1] && force == 0.0 { 0.0 } else { stiffness }]
}

/// Euler's rule damps a spring by θ h k. As far as the motion is smooth, that is taken back at the mean
/// of q̇₀ and q̇, and what is left keeps ¼ k (q₀² + q²) with the kinetic energy. The spring then acts as
/// an explicit one with this much more armature.
#[inline(always)]
pub(crate) fn relief(view: &View, q: &CoordinateView) -> f64 {
    0.5 * view.rule.h * view.rule.h * spring(view, q)[1] * view.smoothness
}

/// Whether a gimbal's spring turns too far in a step of length `h`, and far faster than any body does.
/// Near the lock it acts on almost no inertia, and so has a frequency that the step does not resolve.
pub(crate) fn races_near_lock(
    data: &Data,
    rate: impl Fn(usize) -> f64,
    velocities: &[Twist],
    h: f64,
) -> bool {
    data.plan.joints_with_rows().filter(|joint| joint.coordinates.len() >= 3).any(|joint| {
        let units = joint.constraint.iter().flat_map(|own| own.coordinates());
        let bodies = &data.plan.slots[joint.slots.range()];
        let spin =
            || bodies.iter().map(|&body| velocities[body as usize].angular.norm()).sum::<f64>();
        joint.coordinates.range().zip(units).any(|(k, unit)| {
            *unit == Unit::Angle
                && data.plan.coordinates[k].properties.stiffness > 0.0
                && rate(k).abs() > MOST_RACED / h
                && rate(k).abs() > 3.0 * spin()
        })
    })
}

/// Writes every law of a coordinate but the [`passive`] one, which a sink may want with its joint.
#[inline(always)]
pub(crate) fn add_laws(view: &View, q: &CoordinateView, sink: &mut impl Sink) -> Result<(), Error> {
    let (data, Rule { theta, h }, coordinate) = (view.data, view.rule, q.index);
    let source = |cause| Source::Coordinate(coordinate as u32, cause);
    if q.state.effort != 0.0 {
        let law = ForceLaw::new(q.state.effort, 0.0, UNBOUNDED, h);
        sink.force(Source::Effort(coordinate as u32), coordinate, law)?;
    }
    if let Some(drive) = &q.state.drive {
        let force = drive.force_at_rest(view.drive_error(q) + view.lead(q));
        let [gain, offset] = view.speed(q);
        let (force, slope) =
            (force - drive.damping * offset, drive.damping * gain + theta * h * drive.stiffness);
        let law = ForceLaw::new(force, slope, [-drive.max_force, drive.max_force], h);
        sink.force(source(Cause::Drive), coordinate, law)?;
    }
    if let Some(law) = friction(q, h) {
        sink.rate(source(Cause::Friction), coordinate, law)?;
    }
    let in_reach = [Stop::Lower, Stop::Upper].map(|side| is_in_reach(data, q, side, h));
    if in_reach == [false; 2] {
        return Ok(());
    }
    for (side, cause) in
        STOPS.into_iter().filter(|stop| in_reach[usize::from(stop.0 == Stop::Upper)])
    {
        let law = match data.plan.coordinates[coordinate].has_soft_limits {
            true => soft_stop(data, coordinate, side, view.rule),
            false => None,
        };
        sink.rate(
            source(cause),
            coordinate,
            law.unwrap_or_else(|| stop(data, coordinate, side, h)),
        )?;
    }
    Ok(())
}

/// Dry friction holds the coordinate still, with an impulse of at most h times its force.
#[inline(always)]
pub(crate) fn friction(q: &CoordinateView, h: f64) -> Option<RateLaw> {
    let grip = h * q.properties.friction;
    (grip > 0.0).then_some(RateLaw { rate: 0.0, compliance: 0.0, bounds: [-grip, grip] })
}

/// A coordinate may go as far as its stop. One that starts beyond it may stay there, since pushing
/// it back within the step would throw the bodies.
#[inline]
pub(crate) fn stop(data: &Data, coordinate: usize, side: Stop, h: f64) -> RateLaw {
    let rate = -side.inward() * start_clearance(data, coordinate, side).max(0.0) / h;
    RateLaw { rate, compliance: 0.0, bounds: stop_bounds(side) }
}

/// A soft stop pushes back a coordinate that is beyond it.
fn soft_stop(data: &Data, coordinate: usize, side: Stop, rule: Rule) -> Option<RateLaw> {
    let own = &data.plan.coordinates[coordinate];
    let spring = own.properties.limit_spring(data.options.softness)?;
    let spring = spring.weighed(|| data.model.inverse_masses().of_limits[own.index]);
    let opening = side.inward() * data.now.coordinates[coordinate].rate;
    let inverse_mass = soft::coordinate_inverse_mass(data, coordinate);
    let start = [start_clearance(data, coordinate, side), opening, inverse_mass];
    let [rate, compliance] = soft::pushing(data, &spring, start, rule);
    Some(RateLaw { rate: side.inward() * rate, compliance, bounds: stop_bounds(side) })
}

/// A stop can only push its coordinate inward.
#[inline]
pub(crate) fn stop_bounds(side: Stop) -> [f64; 2] {
    match side {
        Stop::Lower => [0.0, f64::INFINITY],
        Stop::Upper => [f64::NEG_INFINITY, 0.0],
    }
}

/// The rate at which a coordinate leaves a stop that it struck with the acceleration `closing`, unless
/// that has no restitution or it arrived too slowly to tell from rest.
pub(crate) fn stop_rebound(
    data: &Data,
    coordinate: usize,
    side: Stop,
    closing: f64,
    rule: Rule,
) -> Option<f64> {
    let restitution = data.plan.coordinates[coordinate].properties.restitution;
    let approach = -side.inward() * data.now.coordinates[coordinate].rate;
    rebound([start_clearance(data, coordinate, side), approach, closing], restitution, rule).filter(
        |_| restitution > 0.0 && approach > SLOWEST_IMPACT + 2.0 * rule.h * closing.max(0.0),
    )
}

/// How far inside a stop a coordinate starts; infinite if it has none.
#[inline]
pub(crate) fn start_clearance(data: &Data, coordinate: usize, side: Stop) -> f64 {
    CoordinateView::new(data, coordinate).clearance(side)
}

/// How much further than the trial a [`stop`] would let its coordinate go.
#[inline]
pub(crate) fn trial_clearance(
    data: &Data,
    trial: &Trial,
    coordinate: usize,
    side: Stop,
    h: f64,
) -> f64 {
    trial.clearance(data, coordinate, side, h * stop(data, coordinate, side, h).rate)
}

/// The stops of a coordinate that get a row in this step.
#[inline]
pub(crate) fn stops_in_reach(data: &Data, coordinate: usize, h: f64) -> impl Iterator<Item = Stop> {
    let q = CoordinateView::new(data, coordinate);
    [Stop::Lower, Stop::Upper].into_iter().filter(move |&side| is_in_reach(data, &q, side, h))
}

#[inline(always)]
fn is_in_reach(data: &Data, q: &CoordinateView, side: Stop, h: f64) -> bool {
    let (clearance, approach) = (q.clearance(side), -side.inward() * q.state.rate);
    clearance <= h * (2.0 * approach.max(0.0) + SURPRISE_RATE)
        || data.guarded[q.index] && clearance.is_finite()
}

/// Whether the trial is beyond a stop that seemed out of reach. If so, it is in reach from now on.
pub(crate) fn guard_overrun_stops(data: &mut Data, trial: &mut Trial, h: f64) -> bool {
    trial.complete_values(data);
    guard_stops(data, &trial.values, h)
}

/// The same for the coordinates' values at the end of the step.
pub(crate) fn guard_stops(data: &mut Data, ends: &[f64], h: f64) -> bool {
    if !data.plan.has_limits {
        return false;
    }
    let mut has_overrun = false;
    for coordinate in 0..data.plan.coordinates.len() {
        let Some(limits) = &data.plan.coordinates[coordinate].properties.limits else { continue };
        let is_overrun = |&(side, _): &(Stop, Cause)| {
            side.clearance(ends[coordinate], limits) < 0.0
                && !is_in_reach(data, &CoordinateView::new(data, coordinate), side, h)
        };
        if STOPS.iter().any(is_overrun) {
            (data.guarded[coordinate], has_overrun) = (true, true);
        }
    }
    has_overrun
}
