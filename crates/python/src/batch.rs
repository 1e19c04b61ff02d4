//! `Batch`: many states of one model, stepped in parallel.

use std::sync::{Mutex, PoisonError};

use linkwork::integration as native;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::arguments::{Any, Optional, array, count};
use crate::engine::{Tally, guarded, reset};
use crate::failure::{Failure, Result, SimulationError, value_error};
use crate::held::Held;
use crate::model::{Model, State};
use crate::readout::Quantity;
use crate::report::StepReport;
use crate::results::{flat, shaped};
use crate::scripts::Chosen;
use crate::simulation::Simulation;

/// The most members, which keeps a mistyped size from taking all the memory there is.
const MOST_MEMBERS: usize = 1 << 20;

/// `size` copies of a simulation that step in parallel without the GIL, each to the bits that it
/// would reach alone. Its arrays are those of `Simulation` with a leading axis of members.
#[pyclass(module = "linkwork")]
pub struct Batch {
    /// Never locked, as in `Simulation`.
    native: Mutex<native::Batch>,
    model: Py<Model>,
    solver: Chosen,
    has_scripts: bool,
}

impl Batch {
    fn native(&mut self) -> &mut native::Batch {
        self.native.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn size(&mut self) -> usize {
        self.native().members().len()
    }

    /// The members that a mask of booleans, or a sequence of indices, picks.
    fn picked(&mut self, members: &Any) -> Result<Vec<isize>> {
        let mask: Vec<bool> = members.extract().unwrap_or_default();
        if mask.is_empty() {
            return Ok(members.extract()?);
        }
        let (found, size) = (mask.len(), self.size());
        if found != size {
            let cause = format!("a mask of members must have {size} entries, not {found}");
            return Err(value_error(cause));
        }
        Ok((0..).zip(mask).filter_map(|(index, is_set)| is_set.then_some(index)).collect())
    }

    fn take_controls(&mut self, controls: &Any) -> Result<()> {
        let controls = array("controls", controls, &self.shape(Quantity::Controls))?;
        Ok(self.native().set_controls(&controls)?)
    }

    fn member(&mut self, index: isize) -> Result<&mut native::Simulation> {
        let members = self.native().members_mut();
        let (size, from_end) = (members.len(), members.len().checked_add_signed(index));
        let place = if index < 0 { from_end } else { Some(index as usize) };
        let missing = || PyIndexError::new_err(format!("no member {index} in a batch of {size}"));
        Ok(place.and_then(|place| members.get_mut(place)).ok_or_else(missing)?)
    }

    /// Runs `work` on every member. If some fail, it raises the first one's error.
    fn map<T: Send>(
        &mut self,
        py: Python,
        work: impl Fn(usize, &mut native::Simulation) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (has_scripts, batch, work) = (self.has_scripts, self.native(), &work);
        let results =
            py.detach(|| batch.map(|k, sim| guarded(sim, has_scripts, |sim| work(k, sim))));
        results.into_iter().collect()
    }

    fn shape(&mut self, quantity: Quantity) -> Vec<usize> {
        [vec![self.size()], quantity.shape(&self.model.get().native)].concat()
    }

    fn read<'py>(&mut self, py: Python<'py>, quantity: Quantity) -> Result<Any<'py>> {
        shaped(py, self.map(py, |_, sim| quantity.read(sim))?.concat(), &self.shape(quantity))
    }
}

/// Says which members failed, and raises a user's own exception as it is.
fn blame(py: Python, failures: Vec<(usize, Failure)>) -> Result<()> {
    let members: Vec<_> = failures.iter().map(|failure| failure.0).collect();
    let Some((first, Failure(error))) = failures.into_iter().next() else { return Ok(()) };
    if !error.is_instance_of::<SimulationError>(py) {
        return Err(Failure(error));
    }
    let error = SimulationError::new_err(format!("member {first}: {}", error.value(py)));
    error.value(py).setattr("members", members)?;
    Err(Failure(error))
}

#[pymethods]
impl Batch {
    #[new]
    #[pyo3(signature = (simulation, size, *, threads=None))]
    fn new(
        py: Python,
        simulation: &Bound<Simulation>,
        size: i64,
        threads: Option<i64>,
    ) -> Result<Self> {
        let size = count("size", size)?;
        if size > MOST_MEMBERS {
            return Err(value_error(format!("size must be at most {MOST_MEMBERS}, not {size}")));
        }
        let mut simulation = Held::try_from(simulation)?;
        let mut native = native::Batch::new(simulation.native(), size)?;
        // Rayon's global pool would hang in a forked process, so a batch always has its own.
        let cores = || Ok(std::thread::available_parallelism().map_or(1, usize::from));
        native
            .set_threads(Some(threads.map_or_else(cores, |threads| count("threads", threads))?))?;
        let (model, solver) = (simulation.model.clone_ref(py), simulation.solver.clone());
        Ok(Self { native: native.into(), model, solver, has_scripts: simulation.has_scripts() })
    }

    /// Sets `controls` if given, steps every member `steps` times, and returns their reports. A
    /// member that fails stops at its last good state; the others finish before the error is raised.
    #[pyo3(signature = (steps=1, *, controls=None))]
    fn step(
        mut this: Held<Self>,
        py: Python,
        steps: i64,
        controls: Optional,
    ) -> Result<Vec<StepReport>> {
        let (steps, has_scripts) = (count("steps", steps)?, this.has_scripts);
        controls.map_or(Ok(()), |controls| this.take_controls(controls))?;
        let (mut tallies, mut failures) = (vec![Tally::default(); this.size()], Vec::new());
        // Rounds grow while they are quick, so that Ctrl-C is noticed with the members in step.
        let (mut done, mut round, mut failed) = (0, 8, vec![false; tallies.len()]);
        while done < steps {
            py.check_signals()?;
            let (start, batch) = (std::time::Instant::now(), this.native());
            done = steps.min(done + round);
            let run = |k: usize, sim: &mut native::Simulation| {
                let (mut tally, mut outcome) = (tallies[k], Ok(()));
                while !failed[k] && outcome.is_ok() && tally.steps < done {
                    outcome = tally.run(sim, has_scripts, done, |_, _| Ok(()));
                }
                (tally, outcome.err())
            };
            for (k, (tally, failure)) in py.detach(|| batch.map(run)).into_iter().enumerate() {
                (tallies[k], failed[k]) = (tally, failed[k] || failure.is_some());
                failures.extend(failure.map(|failure| (k, failure)));
            }
            round = if start.elapsed().as_millis() < 100 {
                (2 * round).min(steps)
            } else {
                round.div_ceil(2)
            };
        }
        failures.sort_by_key(|failure| failure.0);
        blame(py, failures)?;
        Ok(tallies.iter().map(|tally| tally.report(&this.model.get().native)).collect())
    }

    /// Returns some members, or all, to the model's starting state or to one of its keyframes.
    /// `members` is their indices, or a mask with one boolean a member.
    #[pyo3(signature = (members=None, *, keyframe=None))]
    fn reset(
        mut this: Held<Self>,
        py: Python,
        members: Optional,
        keyframe: Option<&str>,
    ) -> Result<()> {
        let Some(members) = members else {
            return this.map(py, |_, sim| reset(sim, keyframe)).map(drop);
        };
        let members = this.picked(members)?;
        members.iter().try_for_each(|&index| this.member(index).map(drop))?;
        let has_scripts = this.has_scripts;
        members
            .iter()
            .try_for_each(|&k| guarded(this.member(k)?, has_scripts, |sim| reset(sim, keyframe)))
    }

    /// Makes one member continue from a state of the same model.
    fn restore(mut this: Held<Self>, member: isize, state: &State) -> Result<()> {
        Ok(this.member(member)?.set_state(&state.native)?)
    }

    /// The model that the members share.
    #[getter]
    fn model(this: Held<Self>, py: Python) -> Py<Model> {
        this.model.clone_ref(py)
    }

    /// Each member's simulated time, s.
    #[getter]
    fn times<'py>(mut this: Held<Self>, py: Python<'py>) -> Any<'py> {
        flat(py, this.native().members().iter().map(native::Simulation::time))
    }

    /// Size × bodies × 3.
    #[getter]
    fn positions<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Positions)
    }

    /// Size × bodies × 4.
    #[getter]
    fn orientations<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Orientations)
    }

    /// Size × bodies × 3.
    #[getter]
    fn velocities<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Velocities)
    }

    /// Size × bodies × 3.
    #[getter]
    fn angular_velocities<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::AngularVelocities)
    }

    /// Size × coordinates. Setting them moves the bodies.
    #[getter]
    fn q<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Coordinates)
    }

    #[setter]
    fn set_q(mut this: Held<Self>, q: &Any) -> Result<()> {
        let values = array("q", q, &this.shape(Quantity::Coordinates))?;
        let ids = this.model.get().native.tree_coordinates();
        let row = |k: usize| ids.iter().copied().zip(values[k * ids.len()..].iter().copied());
        this.map(q.py(), |k, sim| Ok(sim.set_coordinates(row(k))?)).map(drop)
    }

    /// Size × coordinates.
    #[getter]
    fn qd<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Rates)
    }

    #[setter]
    fn set_qd(mut this: Held<Self>, qd: &Any) -> Result<()> {
        let rates = array("qd", qd, &this.shape(Quantity::Rates))?;
        let ids = this.model.get().native.tree_coordinates();
        let row = |k: usize| ids.iter().copied().zip(rates[k * ids.len()..].iter().copied());
        this.map(qd.py(), |k, sim| Ok(sim.set_rates(row(k))?)).map(drop)
    }

    /// Size × actuators.
    #[getter]
    fn controls<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Controls)
    }

    #[setter]
    fn set_controls(mut this: Held<Self>, controls: &Any) -> Result<()> {
        this.take_controls(controls)
    }

    fn __len__(mut this: Held<Self>) -> usize {
        this.size()
    }

    /// A copy of one member.
    fn __getitem__(mut this: Held<Self>, py: Python, member: isize) -> Result<Simulation> {
        let copy = this.member(member)?.clone();
        Ok(Simulation::wrap(copy, this.model.clone_ref(py), this.solver.clone()))
    }
}
