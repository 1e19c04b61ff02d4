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
        let ([gain, offset], last_rate) =
            (view.speed(coordinate), data.now.coordinates[coordinate].rate);
        let rate = view.guessed_rate(coordinate).map_or(last_rate, |mean| gain * mean + offset);
        // A view about the start takes the activation there, as it does all that is explicit.
        let (first, last) = actuator.activate(state.control, state.activation, h);
        let activation =
            view.guessed_rate(coordinate).map_or(first, |_| first + theta * (last - first));

        let [constant, by_length, by_speed] = actuator.force_law(activation, gear * q, gear * rate);
        let from_length = by_length * q - by_length.min(0.0) * view.lead(coordinate);
        let from_speed = by_speed * if by_speed > 0.0 { rate } else { offset };
        let force = gear * (constant + gear * (from_length + from_speed));
        let slope = -gear * gear * (by_speed.min(0.0) * gain + theta * h * by_length.min(0.0));
        let [a, b] = actuator.force_range.map(|bound| if gear == 0.0 { 0.0 } else { gear * bound });
        let law = ForceLaw::new(force, slope, [a.min(b), a.max(b)], h);
        sink.force(Source::Actuator(local as u32), coordinate, law)?;
    }
    Ok(())
}
