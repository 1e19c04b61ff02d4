//! `Batch`: many states of one model, stepped in parallel.

use std::sync::{Mutex, PoisonError};

use linkwork::control::Efforts;
use linkwork::derivatives::Differentiator;
use linkwork::integration::{self as native, BodyId};
use linkwork::math::{Pose, Twist, Vec3};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::PyMapping;

use crate::arguments::{ANY, Any, Optional, array, count, shape_of, unit_quaternion};
use crate::derivatives::{Derivatives, Members, Trajectory, configure};
use crate::engine::{Tally, guarded, reset};
use crate::failure::{Failure, Result, SimulationError, caught, value_error};
use crate::held::Held;
use crate::joint_space::{one_frame, subtree};
use crate::members::{Rows, roll_out};
use crate::model::{Model, State};
use crate::readout::{Quantity, carried, frame_named};
use crate::report::StepReport;
use crate::results::{flat, quaternion, record, shaped};
use crate::scripts::Chosen;
use crate::sensors::{hits_record, rays_of_members};
use crate::simulation::{Simulation, spot};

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

type Push =
    fn(&mut native::Simulation, BodyId, Vec3, Vec3) -> std::result::Result<(), native::Error>;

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
        let shape = self.shape(Quantity::Controls);
        let rows = Rows::new("controls", controls, shape[0], shape[1])?;
        let controls: Vec<f64> = (0..shape[0]).flat_map(|k| rows.row(k)).copied().collect();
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
        let values = self.map(py, |_, sim| quantity.read(sim))?.concat();
        quantity.array(py, values, &self.shape(quantity))
    }

    /// A `BodyState` whose fields have a row for each member.
    fn frame_states<'py>(&mut self, py: Python<'py>, target: native::Target) -> Result<Any<'py>> {
        let all = self.map(py, |_, sim| Ok((sim.pose_of(target)?, sim.velocity_of(target)?)))?;
        let rows = |field: fn(&(Pose, Twist)) -> Vec3| {
            shaped(py, all.iter().flat_map(|state| field(state).data.0[0]), &[all.len(), 3])
        };
        let turns =
            shaped(py, all.iter().flat_map(|s| quaternion(&s.0.rotation)), &[all.len(), 4])?;
        let (linear, angular) = (rows(|s| s.1.linear)?, rows(|s| s.1.angular)?);
        record(py, "BodyState", (rows(|s| s.0.translation.vector)?, turns, linear, angular))
    }

    /// Pushes a link's carrier in every member, by default at its centre of mass.
    fn push(
        &mut self,
        body: &str,
        (name, load): (&str, &Any),
        point: Optional,
        apply: Push,
    ) -> Result<()> {
        let loads = Rows::new(name, load, self.size(), 3)?;
        let points = Rows::optional("point", point, self.size(), 3)?;
        let push = |k: usize, sim: &mut native::Simulation| {
            let (body, center) = spot(sim, body, None)?;
            Ok(apply(sim, body, loads.vector(k), points.as_ref().map_or(center, |p| p.vector(k)))?)
        };
        self.map(load.py(), push).map(drop)
    }

    /// For each member, its place among those that `members` picks. `None` picks all.
    fn ranks(&mut self, members: Optional) -> Result<(Vec<Option<usize>>, usize)> {
        let size = self.size();
        let picked =
            members.map_or(Ok((0..size as isize).collect()), |given| self.picked(given))?;
        let mut ranks = vec![None; size];
        for (rank, &index) in picked.iter().enumerate() {
            self.member(index)?;
            ranks[index.rem_euclid(size as isize) as usize] = Some(rank);
        }
        Ok((ranks, picked.len()))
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
        this.native().members_mut().iter_mut().for_each(|sim| sim.pace_moves(steps as u64));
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
    /// `qpos` and `qvel` replace those of that state, with a row for each member picked.
    #[pyo3(signature = (members=None, *, keyframe=None, qpos=None, qvel=None))]
    fn reset(
        mut this: Held<Self>,
        py: Python,
        members: Optional,
        keyframe: Option<&str>,
        qpos: Optional,
        qvel: Optional,
    ) -> Result<()> {
        let ((ranks, count), model) = (this.ranks(members)?, &this.model.get().native);
        let qpos = qpos.map(|qpos| Rows::of_qpos(qpos, count, model)).transpose()?;
        let qvel = Rows::optional("qvel", qvel, count, model.nv())?;
        let restart = |k: usize, sim: &mut native::Simulation| {
            let Some(rank) = ranks[k] else { return Ok(()) };
            reset(sim, keyframe)?;
            qpos.iter().try_for_each(|rows| sim.set_qpos(rows.row(rank)))?;
            Ok(qvel.iter().try_for_each(|rows| sim.set_qvel(rows.row(rank)))?)
        };
        this.map(py, restart).map(drop)
    }

    /// Gives one member other values at some paths, as in `Simulation.set_parameters`.
    fn set_parameters(
        mut this: Held<Self>,
        member: isize,
        parameters: &Bound<PyMapping>,
    ) -> Result<()> {
        let (changes, has_scripts) = (crate::parameters::changes(parameters)?, this.has_scripts);
        guarded(this.member(member)?, has_scripts, |sim| Ok(sim.set_parameters(changes)?))
    }

    /// Makes one member, or with `None` every member, continue from a state of the same model.
    #[pyo3(signature = (member, state))]
    fn restore(
        mut this: Held<Self>,
        py: Python,
        member: Option<isize>,
        state: &State,
    ) -> Result<()> {
        match member {
            Some(member) => Ok(this.member(member)?.set_state(&state.native)?),
            None => {
                // None is changed unless all can be, and some may have other parameters.
                let check = |_, sim: &mut native::Simulation| {
                    let is_shared = sim.model().is_same(state.native.model());
                    Ok(if is_shared { Ok(()) } else { sim.clone().set_state(&state.native) }?)
                };
                this.map(py, check)?;
                this.map(py, |_, sim| Ok(sim.set_state(&state.native)?)).map(drop)
            }
        }
    }

    /// The model that the members share, until `set_parameters` gives one its own.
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

    /// Size × nq. Like `qvel` and `act`, it can also be set from one row that all share.
    #[getter]
    fn qpos<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Qpos)
    }

    #[setter]
    fn set_qpos(mut this: Held<Self>, qpos: &Any) -> Result<()> {
        let rows = Rows::of_qpos(qpos, this.size(), &this.model.get().native)?;
        this.map(qpos.py(), |k, sim| Ok(sim.set_qpos(rows.row(k))?)).map(drop)
    }

    /// Size × nv.
    #[getter]
    fn qvel<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Qvel)
    }

    #[setter]
    fn set_qvel(mut this: Held<Self>, qvel: &Any) -> Result<()> {
        let rows = Rows::new("qvel", qvel, this.size(), this.model.get().native.nv())?;
        this.map(qvel.py(), |k, sim| Ok(sim.set_qvel(rows.row(k))?)).map(drop)
    }

    /// Size × na.
    #[getter]
    fn act<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Act)
    }

    #[setter]
    fn set_act(mut this: Held<Self>, act: &Any) -> Result<()> {
        let rows = Rows::new("act", act, this.size(), this.model.get().native.na())?;
        this.map(act.py(), |k, sim| Ok(sim.set_act(rows.row(k))?)).map(drop)
    }

    /// Size × the sensors' numbers.
    #[getter]
    fn sensordata<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::SensorData)
    }

    /// Size × one sensor's numbers.
    fn sensor<'py>(mut this: Held<Self>, py: Python<'py>, name: &str) -> Result<Any<'py>> {
        let model = &this.model.get().native;
        let id = model.sensor_named(name)?;
        let shape = [model.sensor_range(id)?.len(), this.size()];
        let values = this.map(py, |_, sim| Ok(sim.sensor(id)?))?.concat();
        Quantity::SensorData.array(py, values, &[shape[1], shape[0]])
    }

    /// The pose and the velocity of a body in each member.
    fn body<'py>(mut this: Held<Self>, py: Python<'py>, name: &str) -> Result<Any<'py>> {
        let target = frame_named(&this.model.get().native, name)?.into();
        this.frame_states(py, target)
    }

    /// The pose and the velocity of a site in each member.
    fn site<'py>(mut this: Held<Self>, py: Python<'py>, name: &str) -> Result<Any<'py>> {
        let target = this.model.get().native.site_named(name)?.into();
        this.frame_states(py, target)
    }

    /// The pose and the velocity of a geom in each member.
    fn geom<'py>(mut this: Held<Self>, py: Python<'py>, name: &str) -> Result<Any<'py>> {
        let target = this.model.get().native.geom_named(name)?;
        this.frame_states(py, target)
    }

    /// Size × nv × nv.
    fn mass_matrix<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::MassMatrix)
    }

    /// Size × nv.
    fn bias_forces<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::BiasForces)
    }

    /// Size × nv.
    fn inverse_dynamics<'py>(mut this: Held<Self>, qacc: &Any<'py>) -> Result<Any<'py>> {
        let (py, shape) = (qacc.py(), this.shape(Quantity::Qvel));
        let rows = Rows::new("qacc", qacc, shape[0], shape[1])?;
        let found = this.map(py, |k, sim| Ok(sim.inverse_dynamics(rows.row(k))?))?;
        shaped(py, found.iter().flatten().copied(), &shape)
    }

    /// Size × nv.
    fn forward_dynamics<'py>(mut this: Held<Self>, forces: &Any<'py>) -> Result<Any<'py>> {
        let (py, shape) = (forces.py(), this.shape(Quantity::Qvel));
        let rows = Rows::new("forces", forces, shape[0], shape[1])?;
        let found = this.map(py, |k, sim| Ok(sim.forward_dynamics(rows.row(k))?))?;
        shaped(py, found.iter().flatten().copied(), &shape)
    }

    /// Size × 6 × nv.
    #[pyo3(signature = (*, body=None, site=None))]
    fn jacobian<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        body: Option<&str>,
        site: Option<&str>,
    ) -> Result<Any<'py>> {
        let frame = one_frame(&this.model.get().native, [body, site])?;
        this.read(py, Quantity::Jacobian(frame))
    }

    /// Size × 6 × nv.
    #[pyo3(signature = (*, body=None, site=None))]
    fn jacobian_rate<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        body: Option<&str>,
        site: Option<&str>,
    ) -> Result<Any<'py>> {
        let frame = one_frame(&this.model.get().native, [body, site])?;
        this.read(py, Quantity::JacobianRate(frame))
    }

    /// Size × 3 × nv.
    #[pyo3(signature = (body=None))]
    fn center_jacobian<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        body: Option<&str>,
    ) -> Result<Any<'py>> {
        let top = subtree(&this.model.get().native, body)?;
        this.read(py, Quantity::CenterJacobian(top))
    }

    /// Size × 6 × nv.
    #[pyo3(signature = (body=None))]
    fn momentum_matrix<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        body: Option<&str>,
    ) -> Result<Any<'py>> {
        let top = subtree(&this.model.get().native, body)?;
        this.read(py, Quantity::MomentumMatrix(top))
    }

    /// Size × bodies × 3.
    fn contact_forces<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::ContactForces)
    }

    /// Where rays first meet a shape in each member. Each argument is size × n × 3, or else is
    /// shared by all members and is as for a simulation.
    fn raycast<'py>(
        mut this: Held<Self>,
        origins: &Any<'py>,
        directions: &Any,
    ) -> Result<Any<'py>> {
        let (py, size) = (origins.py(), this.size());
        let rays = rays_of_members(origins, directions, size)?;
        let hits = this.map(py, |k, sim| Ok(sim.raycast(rays[k].iter().copied())?))?;
        let count = rays.first().map_or(0, Vec::len);
        hits_record(py, &this.model.get().native, &hits.concat(), &[size, count])
    }

    /// The signed distance between two geoms in each member.
    fn distance<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        first: &str,
        second: &str,
    ) -> Result<Any<'py>> {
        let model = &this.model.get().native;
        let geoms = [model.collider_named(first)?, model.collider_named(second)?];
        let all = this.map(py, |_, sim| Ok(sim.distance(geoms)?))?;
        let points = all.iter().flat_map(|own| own.points.iter().flatten().copied());
        let points = shaped(py, points, &[all.len(), 2, 3])?;
        let normals = shaped(py, all.iter().flat_map(|own| own.normal.data.0[0]), &[all.len(), 3])?;
        record(py, "Separation", (flat(py, all.iter().map(|own| own.distance)), points, normals))
    }

    /// Applies a force during the next step, at a point of the world or at the centre of mass. Like
    /// the other pushes it takes a row for each member, or one that all share.
    #[pyo3(signature = (body, force, point=None))]
    fn apply_force(mut this: Held<Self>, body: &str, force: &Any, point: Optional) -> Result<()> {
        this.push(body, ("force", force), point, native::Simulation::apply_force)
    }

    /// Applies a torque during the next step.
    fn apply_torque(mut this: Held<Self>, body: &str, torque: &Any) -> Result<()> {
        this.push(body, ("torque", torque), None, |sim, body, torque, _| {
            sim.apply_torque(body, torque)
        })
    }

    /// Strikes a body at once.
    #[pyo3(signature = (body, impulse, point=None))]
    fn apply_impulse(
        mut this: Held<Self>,
        body: &str,
        impulse: &Any,
        point: Optional,
    ) -> Result<()> {
        this.push(body, ("impulse", impulse), point, native::Simulation::apply_impulse)
    }

    /// As `Simulation.move_to`, with a row for each member or one for all.
    #[pyo3(signature = (body, position=None, orientation=None))]
    fn move_to(
        mut this: Held<Self>,
        py: Python,
        body: &str,
        position: Optional,
        orientation: Optional,
    ) -> Result<()> {
        let size = this.size();
        let (places, turns) = (
            Rows::optional("position", position, size, 3)?,
            Rows::optional("orientation", orientation, size, 4)?,
        );
        let turns = turns
            .map(|rows| (0..size).map(|k| unit_quaternion("orientation", rows.row(k))).collect());
        let turns: Option<Vec<_>> = turns.map_or(Ok(None), |own: Result<_>| own.map(Some))?;
        let lead = |k: usize, sim: &mut native::Simulation| {
            let frame = frame_named(sim.model(), body)?;
            let mut pose = sim.frame_pose(frame)?;
            places.iter().for_each(|rows| pose.translation.vector = rows.vector(k));
            turns.iter().for_each(|all| pose.rotation = all[k]);
            let (body, pose, _) = carried(sim, frame, &pose, &Twist::ZERO)?;
            Ok(sim.move_to(body, pose)?)
        };
        this.map(py, lead).map(drop)
    }

    /// Switches a joint outside the tree on or off in some members, or in all, as `reset` picks them.
    #[pyo3(signature = (joint, active, members=None))]
    fn set_active(
        mut this: Held<Self>,
        py: Python,
        joint: &str,
        active: bool,
        members: Optional,
    ) -> Result<()> {
        let (ranks, _) = this.ranks(members)?;
        let switch = |k: usize, sim: &mut native::Simulation| {
            let joint = sim.model().joint_named(joint)?;
            Ok(ranks[k].map_or(Ok(()), |_| sim.set_active(joint, active))?)
        };
        this.map(py, switch).map(drop)
    }

    /// Sets the force on every entry of `qvel`, until it is set again.
    fn set_efforts(mut this: Held<Self>, efforts: &Any) -> Result<()> {
        let (size, model) = (this.size(), &this.model.get().native);
        let rows = Rows::new("efforts", efforts, size, model.nv())?;
        let each = (0..size).map(|k| Ok(Efforts::from_forces(model, rows.row(k))?));
        let each: Vec<Efforts> = each.collect::<Result<_>>()?;
        this.map(efforts.py(), |k, sim| Ok(each[k].apply(sim)?)).map(drop)
    }

    /// Steps every member without the GIL under its own `controls`, size × steps × nu, and returns
    /// the state after each step. The members stay where they end. One that fails stops at its last
    /// good state, and the others finish before the error is raised.
    fn rollout<'py>(mut this: Held<Self>, controls: &Any<'py>) -> Result<Any<'py>> {
        let (py, size, model) = (controls.py(), this.size(), this.model.get().native.clone());
        let values = array("controls", controls, &[size, ANY, model.actuators().len()])?;
        let (steps, has_scripts) = (shape_of("controls", controls)?[1], this.has_scripts);
        this.native().members_mut().iter_mut().for_each(|sim| sim.pace_moves(steps as u64));
        let rollout = roll_out(py, this.native(), has_scripts, steps, &values)?;
        let (mut unconverged, mut failures) = (Vec::new(), Vec::new());
        for (member, outcome) in rollout.outcomes.into_iter().enumerate() {
            match outcome {
                Ok(count) => unconverged.push(count),
                Err(failure) => failures.push((member, failure)),
            }
        }
        blame(py, failures)?;
        let qpos = shaped(py, rollout.qpos, &[size, steps, model.nq()])?;
        let qvel = shaped(py, rollout.qvel, &[size, steps, model.nv()])?;
        let sensordata = shaped(py, rollout.sensordata, &[size, steps, model.sensor_size()])?;
        record(py, "Rollout", (qpos, qvel, sensordata, unconverged))
    }

    /// Each member's Jacobians of its next step, which is not taken.
    #[pyo3(signature = (smoothing=0.0, parameters=None))]
    fn derivatives(
        mut this: Held<Self>,
        py: Python,
        smoothing: f64,
        parameters: Optional,
    ) -> Result<Derivatives> {
        let mut settings = Differentiator::new();
        configure(&mut settings, smoothing, parameters)?;
        // Members that follow one another share a differentiator's memory.
        let idle = Mutex::new(Vec::new());
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let found = this.map(py, |_, sim| {
            let mut own = idle().pop().unwrap_or_else(|| settings.clone());
            let found = own.jacobians(sim)?;
            idle().push(own);
            Ok((sim.clone(), found))
        })?;
        Derivatives::new(py, Members(Some(found.len())), settings, found)
    }

    /// A `rollout` that keeps what its gradient needs.
    #[pyo3(signature = (controls, smoothing=0.0, parameters=None))]
    fn trajectory(
        mut this: Held<Self>,
        controls: &Any,
        smoothing: f64,
        parameters: Optional,
    ) -> Result<Trajectory> {
        let (py, size, model) = (controls.py(), this.size(), this.model.get().native.clone());
        let values = array("controls", controls, &[size, ANY, model.actuators().len()])?;
        let (steps, mut settings) = (shape_of("controls", controls)?[1], Differentiator::new());
        configure(&mut settings, smoothing, parameters)?;
        let batch = this.native();
        let outcomes = py.detach(|| caught(|| settings.rollouts(batch, steps, &values)))??;
        let (mut runs, mut failures) = (Vec::new(), Vec::new());
        for (member, outcome) in outcomes.into_iter().enumerate() {
            match outcome {
                Ok(run) => runs.push(run),
                Err(error) => failures.push((member, error.into())),
            }
        }
        blame(py, failures)?;
        Trajectory::new(py, Members(Some(size)), model, steps, runs)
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
        let model = match this.model.get() {
            shared if shared.native.is_same(copy.model()) => this.model.clone_ref(py),
            shared => Py::new(py, shared.varied(copy.model()))?,
        };
        Ok(Simulation::wrap(copy, model, this.solver.clone()))
    }
}
