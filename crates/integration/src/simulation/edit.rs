//! Changing the model during a run.

use linkwork_math::{Twist, Vec3, Wrench};

use super::Simulation;
use crate::{Error, Model, ModelBuilder, Motion, State};

impl Simulation {
    /// Adds, changes or removes bodies, joints and the rest, and carries on.
    ///
    /// What remains keeps its handle, its motion and its warm start; a new body, or one whose pose was
    /// changed, starts where it is
    /// described. Other simulations of the same model are not affected. The cost grows with the
    /// size of the model, so make a step's changes in one call.
    pub fn edit<T>(
        &mut self,
        change: impl FnOnce(&mut ModelBuilder) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut builder = self.model().to_builder();
        let poses = self.state.variables.poses.iter().map(|pose| pose.pose());
        builder.current_poses = self.model().bodies().map(|(id, _)| id).zip(poses).collect();
        let outcome = change(&mut builder)?;
        *self = self.carried_into(&builder.build()?)?;
        Ok(outcome)
    }

    /// A copy that carries on in a model which was made from this one's.
    pub(super) fn carried_into(&self, model: &Model) -> Result<Self, Error> {
        let mut edited = self.clone();
        edited.replace_state(State::new(model));
        edited.carry_bodies(self)?;
        edited.carry_joints(self)?;
        edited.carry_the_rest(self);
        edited.carry_targets(self);
        edited.state.kept_readings = self.readings_for(model);
        Ok(edited)
    }

    fn carry_bodies(&mut self, old: &Self) -> Result<(), Error> {
        let model = self.model().clone();
        for (index, (id, body)) in model.bodies().enumerate() {
            let Ok(old_index) = old.body_index(id) else { continue };
            let velocity =
                if body.motion == Motion::Fixed { Twist::ZERO } else { old.velocity(id)? };
            let is_moved = body.pose != old.model().body(id)?.pose;
            self.put_body(index, &if is_moved { body.pose } else { old.pose(id)? }, &velocity);
            self.state.variables.torques[index] = old.state.variables.torques[old_index];
            if let Some(&applied) = old.state.variables.applied.get(old_index) {
                let arm: Vec3 = self.state.variables.poses[index].center()
                    - old.state.variables.poses[old_index].center();
                self.apply_wrench(id, Wrench::shifted(&applied, &arm))?;
            }
        }
        Ok(())
    }

    fn carry_joints(&mut self, old: &Self) -> Result<(), Error> {
        let model: Model = self.model().clone();
        for ((id, _), layout) in model.joints().zip(&model.layout().joints) {
            let Ok(old_index) = old.model().parts().joints.index(id) else { continue };
            let old_layout = &old.model().layout().joints[old_index];
            if (old_layout.rows.len(), old_layout.coordinates.len())
                != (layout.rows.len(), layout.coordinates.len())
            {
                continue;
            }
            let (all, old_all) = (&mut self.state.variables, &old.state.variables);
            all.row_forces[layout.rows.range()]
                .copy_from_slice(&old_all.row_forces[old_layout.rows.range()]);
            all.values[layout.coordinates.range()]
                .copy_from_slice(&old_all.values[old_layout.coordinates.range()]);
            for (index, old) in layout.coordinates.range().zip(old_layout.coordinates.range()) {
                if let Some(state) = old_all.coordinates.get(old) {
                    *all.coordinate_mut(index) = *state;
                }
            }
        }
        for (index, layout) in model.layout().joints.iter().enumerate() {
            let mut states = layout.coordinates.range().map(|k| self.state.variables.coordinate(k));
            if states.any(|state| state.effort != 0.0 || state.drive.is_some()) {
                self.track_rows(index)?;
            }
        }
        Ok(())
    }

    fn carry_the_rest(&mut self, old: &Self) {
        let (state, old) = (&mut self.state, &old.state);
        for ((id, _), actuator) in state.model.actuators().zip(&mut state.variables.actuators) {
            if let Ok(old_index) = old.model.parts().actuators.index(id) {
                *actuator = old.variables.actuators[old_index];
            }
        }
        let exists = |contact: &&crate::Contact| {
            let body_of = |k: usize| {
                state.model.collider(contact.colliders[k]).map(|collider| collider.body).ok()
            };
            [body_of(0), body_of(1)] == contact.bodies.map(Some)
        };
        state.contacts = old.contacts.iter().filter(exists).copied().collect();
        (state.variables.time, state.time_excess) = (old.variables.time, old.time_excess);
        state.steps = old.steps;
        state.carry_record(old);
        // Joints that a step left open are closed by the next steps, and are no fault of the edit.
        state.flags.loose = old.flags.loose;
    }
}
