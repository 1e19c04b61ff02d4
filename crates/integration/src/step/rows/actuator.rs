//! The law of an actuator.

use super::coordinate_view::CoordinateView;
use super::sink::{ForceLaw, Sink};
use super::view::{Rule, View};
use crate::Error;
use crate::step::source::Source;

/// Writes the law of each actuator: f = c₀ + c₁ l + c₂ l̇ near the view's guess, with l = gear · q.
/// The terms that resist are implicit.
#[inline(always)]
pub(crate) fn add_laws(view: &View, sink: &mut impl Sink) -> Result<(), Error> {
    let (data, Rule { theta, h }) = (view.data, view.rule);
    let items = &data.model.parts().actuators.items[..];
    for (local, (planned, state)) in data.plan.actuators.iter().zip(&data.now.actuators).enumerate()
    {
        let (actuator, driven) =
            (&items[planned.index], CoordinateView::new(data, planned.coordinate));
        let (gear, q, [gain, offset]) = (actuator.gear, view.value(&driven), view.speed(&driven));
        // A view about the start takes the activation there, as it does all that is explicit.
        let first = actuator.acting(state.control, state.activation);
        let (rate, activation) = match view.guessed_rate(driven.index) {
            Some(mean) => {
                let last = actuator.activate(state.control, state.activation, h).1;
                (gain * mean + offset, first + theta * (last - first))
            }
            None => (driven.state.rate, first),
        };

        let [constant, by_length, by_speed] = actuator.force_law(activation, gear * q, gear * rate);
        let from_length = by_length * q - by_length.min(0.0) * view.lead(&driven);
        let from_speed = by_speed * if by_speed > 0.0 { rate } else { offset };
        let force = gear * (constant + gear * (from_length + from_speed));
        let slope = -gear * gear * (by_speed.min(0.0) * gain + theta * h * by_length.min(0.0));
        let [a, b] = actuator.force_range.map(|bound| if gear == 0.0 { 0.0 } else { gear * bound });
        let law = ForceLaw::new(force, slope, if a < b { [a, b] } else { [b, a] }, h);
        sink.force(Source::Actuator(local as u32), driven.index, law)?;
    }
    Ok(())
}
