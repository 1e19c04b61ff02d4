//! Whole runs of a batch under given controls.

use std::sync::{Mutex, PoisonError};

use crate::error::{finite, require};
use crate::{Batch, Error, Simulation, StepReport};

/// What every member went through. Each list holds all of the first member's steps, then all of the
/// second's, and so on, with the values after each step.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rollout<E = Error> {
    /// [`Simulation::qpos`].
    pub qpos: Vec<f64>,
    /// [`Simulation::qvel`].
    pub qvel: Vec<f64>,
    /// [`Simulation::sensordata`].
    pub sensordata: Vec<f64>,
    /// For each member, how many of its steps did not converge, or the error at which it stopped.
    /// Its entries from there on are NaN.
    pub outcomes: Vec<Result<usize, E>>,
}

impl Batch {
    /// Takes `steps` steps with every member, setting its controls before each, and leaves it where
    /// it ends. `controls` is laid out as the lists of a [`Rollout`] are.
    pub fn rollout(&mut self, steps: usize, controls: &[f64]) -> Result<Rollout, Error> {
        self.rollout_with(steps, controls, Simulation::step)
    }

    /// The same, with `advance` in place of one step. It may hold the controls for several, push the
    /// member, or stop it with an error.
    #[doc(hidden)]
    pub fn rollout_with<E: From<Error> + Send>(
        &mut self,
        steps: usize,
        controls: &[f64],
        advance: impl Fn(&mut Simulation) -> Result<StepReport, E> + Sync,
    ) -> Result<Rollout<E>, Error> {
        let size = self.members().len();
        let mut widths =
            self.members().iter().map(Simulation::model).map(|model| {
                (model.actuators().len(), [model.nq(), model.nv(), model.sensor_size()])
            });
        let (nu, lengths) = widths.next().unwrap_or_default();
        let are_alike = widths.all(|other| other == (nu, lengths));
        require(are_alike, "its members differ in their joints, actuators or sensors")
            .map_err(|cause| Error::invalid("batch", cause))?;
        let rows = size.saturating_mul(steps);
        if controls.len() != rows.saturating_mul(nu) {
            let cause = format!("there are {}, not {size} × {steps} × {nu}", controls.len());
            return Err(Error::invalid("controls", cause));
        }
        finite("every control", controls).map_err(|cause| Error::invalid("controls", cause))?;

        let [qpos, qvel, sensordata] = lengths.map(|length| blank(rows.saturating_mul(length)));
        let mut lists = [qpos?, qvel?, sensordata?];
        let mut rests = lists.each_mut().map(|list| &mut list[..]);
        let mut share = |k: usize| rests[k].split_off_mut(..steps * lengths[k]).unwrap_or_default();
        // Each is locked by its member alone.
        let shares: Vec<_> = (0..size).map(|_| Mutex::new([0, 1, 2].map(&mut share))).collect();
        let outcomes = self.map(|index, member| {
            let mut own = shares[index].lock().unwrap_or_else(PoisonError::into_inner);
            (0..steps).try_fold(0, |missed, step| {
                member.set_controls(&controls[(index * steps + step) * nu..][..nu])?;
                let report = advance(member)?;
                let values = [member.qpos()?, member.qvel()?, member.sensordata()?];
                for (list, row) in own.iter_mut().zip(values) {
                    list[step * row.len()..][..row.len()].copy_from_slice(&row);
                }
                Ok(missed + usize::from(!report.converged()))
            })
        });
        drop(shares);
        let [qpos, qvel, sensordata] = lists;
        Ok(Rollout { qpos, qvel, sensordata, outcomes })
    }
}

fn blank(length: usize) -> Result<Vec<f64>, Error> {
    let mut list = Vec::new();
    list.try_reserve_exact(length).map_err(|cause| Error::invalid("steps", cause.to_string()))?;
    list.resize(length, f64::NAN);
    Ok(list)
}
