//! Changing a model's parameters during a run.

use super::Simulation;
use crate::{Error, Model, State};

impl Simulation {
    /// Carries on with [other parameters](Model::with_parameters). Other simulations of the same
    /// model are not affected, and [`reset`](Self::reset) keeps the new ones.
    ///
    /// Every body keeps its pose and its velocity, except that a change of `position` keeps `qpos`
    /// and `qvel` instead. If nothing has moved yet, the bodies are where the new model starts.
    pub fn set_parameters(
        &mut self,
        changes: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[f64]>)>,
    ) -> Result<(), Error> {
        let (old, model) = (self.model().clone(), self.model().with_parameters(changes)?);
        let bodies = || old.bodies().zip(model.bodies()).map(|(old, new)| (old.1, new.1));
        let is_moved = bodies().any(|(old, new)| old.pose != new.pose);
        if is_moved && self.state.variables.poses != State::new(&old).variables.poses {
            let mut changed = self.carried_into(&model)?;
            changed.set_qpos(&self.qpos()?)?;
            changed.set_qvel(&self.qvel()?)?;
            *self = changed;
        } else if is_moved
            || bodies().any(|(old, new)| old.mass.center != new.mass.center)
            || !tracks_alike(&old, &model)
        {
            *self = self.carried_into(&model)?;
        } else {
            // The state means the same in both models.
            let (kept_readings, rest_times) = (self.readings_for(&model), Vec::new());
            self.replace_state(State { model, rest_times, kept_readings, ..self.state.clone() });
        }
        Ok(())
    }
}

/// Whether steps keep the same of each coordinate in the state.
fn tracks_alike(first: &Model, second: &Model) -> bool {
    let [first, second] = [first, second].map(|model| model.layout().joints.iter());
    first.zip(second).all(|(first, second)| first.tracking == second.tracking)
}
