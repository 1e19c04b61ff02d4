//! The law of an actuator.

use super::sink::{ForceLaw, Sink};
use super::view::{Rule, View};
use crate::Error;
use crate::step::source::Source;

/// Writes the law of each actuator: f = c₀ + c₁ l + c₂ l̇ near the view's guess, with l = gear · q.
/// The terms that resist are implicit.
#[inline]
pub(crate) fn add_laws(view: &View, sink: &mut impl Sink) -> Result<(), Error> {
    let (data, Rule { theta, h }) = (view.data, view.rule);
    for (local, (planned, state)) in data.plan.actuators.iter().zip(&data.now.actuators).enumerate()
    {
        let (actuator, coordinate) =
            (&data.model.parts().actuators.items[planned.index], planned.coordinate);
        let (gear, q) = (actuator.gear, view.value(coordinate));
        let rate = view.guessed_rate(coordinate).unwrap_or(data.now.coordinates[coordinate].rate);
        // The activation is explicit: that of the start for Euler, and the mean for the midpoint rule.
        let (first, last) = actuator.activate(state.control, state.activation, h);
        let activation = first + (1.0 - theta) * (last - first);

        let [constant, by_length, by_speed] = actuator.force_law(activation, gear * q, gear * rate);
        let from_length = by_length * q - by_length.min(0.0) * view.lead(coordinate);
        let force = gear * (constant + gear * (from_length + by_speed.max(0.0) * rate));
        let slope = -gear * gear * (by_speed.min(0.0) + theta * h * by_length.min(0.0));
        let [a, b] = actuator.force_range.map(|bound| if gear == 0.0 { 0.0 } else { gear * bound });
        let law = ForceLaw::new(force, slope, [a.min(b), a.max(b)], h);
        sink.force(Source::Actuator(local as u32), coordinate, law)?;
    }
    Ok(())
}
