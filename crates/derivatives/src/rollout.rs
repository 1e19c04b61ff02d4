//! The gradient of a rollout, in reverse mode.

use linkwork_integration::math::nalgebra::{Quaternion, Vector3};
use linkwork_integration::trace::Trace;
use linkwork_integration::{Batch, Error, JointAddress, Model, Simulation, State};
use rayon::prelude::*;

use crate::linearize::{Linearizer, Purpose};
use crate::{Differentiator, Settings, coverage};

/// A run under given controls, with what it takes to find the gradient of any function of it.
///
/// It keeps a checkpoint every √steps steps, and takes the steps between two checkpoints again on the
/// way back. So its memory grows with √steps, beside that of its lists.
#[derive(Clone, Debug)]
pub struct Trajectory {
    qpos: Vec<f64>,
    qvel: Vec<f64>,
    controls: Vec<f64>,
    steps: usize,
    unconverged: usize,
    /// The simulation at the start, and its state after every `stride` steps.
    start: Simulation,
    checkpoints: Vec<State>,
    stride: usize,
    settings: Settings,
}

/// The gradient of a function of a [`Trajectory`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Gradient {
    /// By the first state, (δqpos, qvel, act).
    pub state: Vec<f64>,
    /// By the entries of the first `qpos` itself, quaternions included.
    pub qpos: Vec<f64>,
    /// By the controls, laid out as those are.
    pub controls: Vec<f64>,
    /// By each number of each parameter in turn.
    pub parameters: Vec<f64>,
    /// How many steps did not converge.
    pub unconverged_steps: usize,
    /// How many lay on a [switch](crate::Caveats::switches).
    pub switch_steps: usize,
    /// How many have only [approximate](crate::Approximation) derivatives.
    pub approximate_steps: usize,
}

impl Differentiator {
    /// Takes `steps` steps, setting the controls before each, and leaves the simulation where it ends.
    /// Moves of kinematic bodies are spread over those steps. After an error it is as it was.
    pub fn rollout(
        &self,
        simulation: &mut Simulation,
        steps: usize,
        controls: &[f64],
    ) -> Result<Trajectory, Error> {
        let (model, before) = (simulation.model().clone(), simulation.state().clone());
        coverage::check_settings(simulation)?;
        self.settings.parameters.iter().try_for_each(|path| model.parameter(path).map(drop))?;
        expect_list("controls", controls, [steps, model.actuators().len()])?;
        let [qpos, qvel] = [model.nq(), model.nv()].map(|length| {
            let mut list = Vec::new();
            let room = list.try_reserve_exact(steps.saturating_mul(length));
            room.map(|()| list).map_err(|cause| Error::invalid("steps", cause.to_string()))
        });
        let (qpos, qvel) = (qpos?, qvel?);
        if steps > 0 {
            simulation.pace_moves(steps as u64);
        }
        let mut run = Trajectory {
            qpos,
            qvel,
            controls: controls.to_vec(),
            steps,
            unconverged: 0,
            start: simulation.clone(),
            checkpoints: Vec::new(),
            stride: steps.isqrt().max(1),
            settings: self.settings.clone(),
        };
        match run.record(simulation) {
            Ok(()) => Ok(run),
            Err(error) => simulation.set_state(&before).and(Err(error)),
        }
    }

    /// The same for every member of a batch, in parallel. `controls` holds all of the first member's,
    /// then all of the second's, and so on. A member that fails does not stop the rest.
    pub fn rollouts(
        &self,
        batch: &mut Batch,
        steps: usize,
        controls: &[f64],
    ) -> Result<Vec<Result<Trajectory, Error>>, Error> {
        let (size, settings) = (batch.members().len(), &self.settings);
        let each = batch.members().first().map_or(0, |own| own.model().actuators().len());
        expect_list("controls", controls, [size, steps.saturating_mul(each)])?;
        Ok(batch.map(|index, member| {
            let own = Self { settings: settings.clone(), memory: None };
            own.rollout(member, steps, &controls[index * steps * each..][..steps * each])
        }))
    }
}

impl Trajectory {
    /// [`Simulation::qpos`] after each step.
    pub fn qpos(&self) -> &[f64] {
        &self.qpos
    }

    /// [`Simulation::qvel`] after each step.
    pub fn qvel(&self) -> &[f64] {
        &self.qvel
    }

    /// How many steps did not converge.
    pub fn unconverged_steps(&self) -> usize {
        self.unconverged
    }

    fn controls_of(&self, step: usize) -> &[f64] {
        let count = self.start.model().actuators().len();
        &self.controls[step * count..][..count]
    }

    fn record(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        for step in 0..self.steps {
            if step % self.stride == 0 {
                self.checkpoints.push(simulation.state().clone());
            }
            simulation.set_controls(self.controls_of(step))?;
            self.unconverged += usize::from(!simulation.step()?.converged());
            self.qpos.extend(simulation.qpos()?);
            self.qvel.extend(simulation.qvel()?);
        }
        Ok(())
    }

    /// The gradient of a function whose slopes by [`qpos`](Self::qpos) and [`qvel`](Self::qvel) are given,
    /// laid out as those are.
    pub fn gradient(&self, by_qpos: &[f64], by_qvel: &[f64]) -> Result<Gradient, Error> {
        let (mut simulation, model) = (self.start.clone(), self.start.model());
        let (nq, nv) = (model.nq(), model.nv());
        expect_list("the slopes by qpos", by_qpos, [self.steps, nq])?;
        expect_list("the slopes by qvel", by_qvel, [self.steps, nv])?;
        let mut linearizer = Linearizer::new(model, &self.settings)?;
        let [states, controls, parameters] = linearizer.sizes;
        let mut sum = Gradient {
            state: vec![0.0; states],
            controls: vec![0.0; self.controls.len()],
            parameters: vec![0.0; parameters],
            unconverged_steps: self.unconverged,
            ..Gradient::default()
        };
        let (mut traces, mut slots) = (Vec::<Trace>::new(), Vec::new());
        for (index, checkpoint) in self.checkpoints.iter().enumerate().rev() {
            let steps = index * self.stride..self.steps.min((index + 1) * self.stride);
            simulation.set_state(checkpoint)?;
            for step in steps.clone() {
                simulation.set_controls(self.controls_of(step))?;
                traces.push(simulation.traced_step()?);
            }
            for (step, mut trace) in steps.zip(traces.drain(..)).rev() {
                let (qpos, own) = (&self.qpos[step * nq..][..nq], &by_qpos[step * nq..][..nq]);
                add_along_motions(model, qpos, own, &mut sum.state);
                sum.state[nv..]
                    .iter_mut()
                    .zip(&by_qvel[step * nv..][..nv])
                    .for_each(|(x, y)| *x += y);

                let purpose = if step == 0 { Purpose::State } else { Purpose::Sequel };
                let (solution, caveats) = linearizer.linearize(&mut trace, purpose)?;
                linearizer.tape.pull_back(&linearizer.outputs, &sum.state, &mut slots);
                crate::expect_finite(
                    &slots[..states + controls + parameters],
                    solution.trace.time(),
                )?;
                sum.state.copy_from_slice(&slots[..states]);
                sum.controls[step * controls..][..controls]
                    .copy_from_slice(&slots[states..][..controls]);
                sum.parameters
                    .iter_mut()
                    .zip(&slots[states + controls..])
                    .for_each(|(x, y)| *x += y);
                sum.switch_steps += usize::from(!caveats.switches.is_empty());
                sum.approximate_steps += usize::from(caveats.approximation.is_some());
            }
        }
        sum.qpos = by_entries(model, &self.start.qpos()?, &sum.state);
        Ok(sum)
    }

    /// The [`gradient`](Self::gradient) of several trajectories, on rayon's current pool. The slopes of
    /// each follow those of the one before.
    pub fn gradients(
        all: &[Self],
        by_qpos: &[f64],
        by_qvel: &[f64],
    ) -> Result<Vec<Gradient>, Error> {
        let lengths = |list: fn(&Self) -> &[f64]| [all.iter().map(|own| list(own).len()).sum(), 1];
        expect_list("the slopes by qpos", by_qpos, lengths(Self::qpos))?;
        expect_list("the slopes by qvel", by_qvel, lengths(Self::qvel))?;
        let shares = all.iter().scan([by_qpos, by_qvel], |[first, second], own| {
            Some((own, first.split_off(..own.qpos.len())?, second.split_off(..own.qvel.len())?))
        });
        let shares: Vec<_> = shares.collect();
        shares
            .into_par_iter()
            .map(|(own, by_qpos, by_qvel)| own.gradient(by_qpos, by_qvel))
            .collect()
    }
}

/// The number of a joint's entries that come before its quaternion, and that quaternion if it has one.
fn split(address: &JointAddress, entries: &[f64]) -> (usize, Option<Quaternion<f64>>) {
    match entries[address.qpos.clone()] {
        [.., w, x, y, z] => (address.qpos.len() - 4, Some(Quaternion::new(w, x, y, z))),
        _ => (address.qpos.len(), None),
    }
}

/// Adds a gradient by the entries of `qpos` to one by δqpos. A quaternion changes by q (0, δ) / 2.
fn add_along_motions(model: &Model, qpos: &[f64], by_qpos: &[f64], sum: &mut [f64]) {
    for address in model.joint_addresses() {
        let ((scalars, turn), (_, slope)) = (split(address, qpos), split(address, by_qpos));
        let (own, turning) = sum[address.qvel.clone()].split_at_mut(scalars);
        own.iter_mut().zip(&by_qpos[address.qpos.clone()]).for_each(|(x, y)| *x += y);
        if let Some((turn, slope)) = turn.zip(slope) {
            turning
                .iter_mut()
                .zip(&(turn.conjugate() * slope).imag())
                .for_each(|(x, y)| *x += 0.5 * y);
        }
    }
}

/// The reverse: a gradient by δqpos, as one by the entries of `qpos`.
fn by_entries(model: &Model, qpos: &[f64], by_motions: &[f64]) -> Vec<f64> {
    let mut entries = Vec::with_capacity(qpos.len());
    for address in model.joint_addresses() {
        let (scalars, turn) = split(address, qpos);
        let (own, turning) = by_motions[address.qvel.clone()].split_at(scalars);
        entries.extend(own);
        if let Some(turn) = turn {
            let slope = turn * Quaternion::from_imag(Vector3::from_column_slice(turning)) * 2.0;
            entries.extend([slope.w, slope.i, slope.j, slope.k]);
        }
    }
    entries
}

/// Refuses a list that has not `rows` × `columns` finite entries.
fn expect_list(name: &str, list: &[f64], [rows, columns]: [usize; 2]) -> Result<(), Error> {
    if Some(list.len()) != rows.checked_mul(columns) {
        return Err(Error::invalid(
            name,
            format!("there are {}, not {rows} × {columns}", list.len()),
        ));
    }
    match list.iter().find(|own| !own.is_finite()) {
        Some(entry) => {
            Err(Error::invalid(name, format!("every entry must be finite, not {entry}")))
        }
        None => Ok(()),
    }
}
