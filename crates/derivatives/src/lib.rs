#![doc = include_str!("../README.md")]

mod coverage;
mod equations;
mod jacobians;
mod linearize;
mod parameters;
mod rollout;
mod sensors;
mod tape;
#[cfg(test)]
mod tests;

use std::fmt;

pub use jacobians::{Approximation, Caveats, Jacobians};
use linearize::Linearizer;
pub use linkwork_integration as integration;
use linkwork_integration::{Error, Simulation};
pub use rollout::{Gradient, Trajectory};

#[derive(Clone, Debug, Default, PartialEq)]
struct Settings {
    smoothing: f64,
    parameters: Vec<String>,
}

/// Finds the derivatives of steps and rollouts. Keep it from one call to the next, since it keeps its memory.
#[derive(Default)]
pub struct Differentiator {
    settings: Settings,
    /// A simulation that takes the steps, and the memory for its model. Neither affects a result.
    memory: Option<Box<(Simulation, Linearizer)>>,
}

impl Differentiator {
    /// Exact derivatives, by the state and the controls.
    pub fn new() -> Self {
        Self::default()
    }

    /// Rounds the corners of contacts, friction and limits over this speed, m/s or rad/s. The derivatives
    /// then see through sticking, and see contacts that are about to close. Steps do not change.
    pub fn set_smoothing(&mut self, smoothing: f64) -> Result<&mut Self, Error> {
        if !(0.0..f64::INFINITY).contains(&smoothing) {
            let cause = format!("must be finite and not negative, not {smoothing}");
            return Err(Error::invalid("smoothing", cause));
        }
        Ok(self.change(Settings { smoothing, ..self.settings.clone() }))
    }

    /// Also differentiates by the [parameters](linkwork_integration::Model::parameter) at these paths.
    pub fn set_parameters(
        &mut self,
        paths: impl IntoIterator<Item = impl Into<String>>,
    ) -> &mut Self {
        let parameters = paths.into_iter().map(Into::into).collect();
        self.change(Settings { parameters, smoothing: self.settings.smoothing })
    }

    fn change(&mut self, settings: Settings) -> &mut Self {
        if settings != self.settings {
            *self = Self { settings, memory: None };
        }
        self
    }
}

/// The clone has the same settings, and memory of its own.
impl Clone for Differentiator {
    fn clone(&self) -> Self {
        Self { settings: self.settings.clone(), memory: None }
    }
}

impl fmt::Debug for Differentiator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Differentiator").field("settings", &self.settings).finish_non_exhaustive()
    }
}

/// Refuses the derivatives of the step from this time if they overflowed.
fn expect_finite(derivatives: &[f64], time: f64) -> Result<(), Error> {
    if derivatives.iter().fold(true, |all, own| all & own.is_finite()) {
        return Ok(());
    }
    let cause = "its derivatives are not finite; try a shorter run, or some smoothing";
    Err(Error::invalid(format!("the step from t = {time} s"), cause))
}
