//! `Simulation`: one state of a model, and the means to step it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use linkwork::analysis::{Equilibrium, accelerations, actuator_forces, modes};
use linkwork::constraints::Drive;
use linkwork::control::Efforts;
use linkwork::derivatives::Differentiator;
use linkwork::integration::{self as native, BodyId, Error};
use linkwork::math::{Pose, Twist, Vec3, Wrench};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyMapping};

use crate::analysis::{self, Motions};
use crate::arguments::{
    ANY, Any, Optional, all_finite, array, count, finite, pose_or, shape_of, twist_or, vector,
};
use crate::builder::ModelBuilder;
use crate::derivatives::{Derivatives, Members, Trajectory, configure};
use crate::engine::{Tally, guarded, reset};
use crate::failure::{Result, caught, value_error};
use crate::held::Held;
use crate::joint_space::{one_frame, subtree};
use crate::model::{Model, State};
use crate::poses::Poses;
use crate::problem::Problem;
use crate::readout::{self, Quantity, carried, carrier, frame_named};
use crate::recorder::{Output, Recorder};
use crate::report::StepReport;
use crate::results::{self, record, reduced, shaped, sparse, wrench};
use crate::scripts::Chosen;
use crate::sensors::{distance, frame_state, raycast, read_only};

/// Steps one state of a model. Arrays that it returns are copies. Poses and velocities are those of
/// bodies' own frames in world axes, and quaternions are (w, x, y, z).
#[pyclass(module = "linkwork")]
pub struct Simulation {
    /// Never locked: Python's borrow check keeps callers apart, and this only makes it `Sync`.
    native: Mutex<native::Simulation>,
    pub model: Py<Model>,
    pub solver: Chosen,
    outputs: Vec<Arc<Output>>,
    /// Never locked either.
    differentiator: Mutex<Differentiator>,
}

type Move = fn(&mut native::Simulation, BodyId, Pose, Twist) -> std::result::Result<(), Error>;

impl Simulation {
    pub fn wrap(native: native::Simulation, model: Py<Model>, solver: Chosen) -> Self {
        let (outputs, differentiator) = Default::default();
        Self { native: native.into(), model, solver, outputs, differentiator }
    }

    pub fn native(&mut self) -> &mut native::Simulation {
        self.native.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_scripts(&self) -> bool {
        self.solver.is_script || !self.model.get().scripts.is_empty()
    }

    /// Runs anything that may call the solver or a constraint.
    pub fn with<T>(
        &mut self,
        work: impl FnOnce(&mut native::Simulation) -> Result<T>,
    ) -> Result<T> {
        let has_scripts = self.has_scripts();
        guarded(self.native(), has_scripts, work)
    }

    /// The same without the GIL, for long work.
    fn detached<T: Send>(
        &mut self,
        py: Python,
        work: impl FnOnce(&mut native::Simulation) -> Result<T> + Send,
    ) -> Result<T> {
        let (has_scripts, sim) = (self.has_scripts(), self.native());
        py.detach(|| guarded(sim, has_scripts, work))
    }

    fn read<'py>(&mut self, py: Python<'py>, quantity: Quantity) -> Result<Any<'py>> {
        self.with(|sim| quantity.array(py, quantity.read(sim)?, &quantity.shape(sim.model())))
    }

    fn take_controls(&mut self, controls: &Any) -> Result<()> {
        let sim = self.native();
        let controls = array("controls", controls, &[sim.model().actuators().len()])?;
        Ok(sim.set_controls(&controls)?)
    }

    /// Moves a link's carrier. What `new` leaves out of its pose and velocity stays as it is.
    fn relocate(&mut self, name: &str, new: [Optional; 4], apply: Move) -> Result<()> {
        self.with(|sim| {
            let frame = frame_named(sim.model(), name)?;
            let pose = pose_or(new[0], new[1], &sim.frame_pose(frame)?)?;
            let velocity = twist_or(new[2], new[3], &sim.frame_velocity(frame)?)?;
            let (body, pose, velocity) = carried(sim, frame, &pose, &velocity)?;
            Ok(apply(sim, body, pose, velocity)?)
        })
    }
}

/// A link's carrier, and a point in the world that defaults to its centre of mass.
pub fn spot(sim: &native::Simulation, name: &str, point: Optional) -> Result<(BodyId, Vec3)> {
    let body = carrier(sim.model(), name)?;
    let center = sim.model().body(body)?.mass.transformed(&sim.pose(body)?).center;
    Ok((body, crate::arguments::vector_or("point", point, center)?))
}

#[pymethods]
impl Simulation {
    #[new]
    #[pyo3(signature = (
        model, *, timestep=None, solver=None, integrator="stable", tolerance=None, iterations=None,
        factorization="auto", budget=None,
        contacts=true, restitution=None, sleeping=false, threads=1, softness="hard",
    ))]
    fn new(
        py: Python,
        model: Py<Model>,
        timestep: Option<f64>,
        solver: Optional,
        integrator: &str,
        tolerance: Option<f64>,
        iterations: Option<i64>,
        factorization: &str,
        budget: Option<i64>,
        contacts: bool,
        restitution: Option<f64>,
        sleeping: bool,
        threads: i64,
        softness: &str,
    ) -> Result<Self> {
        let mut native = caught(|| native::Simulation::new(&model.get().native))?;
        let (solver, mut options) = (Chosen::new(py, solver, factorization)?, native.options());
        options.timestep = timestep.unwrap_or(options.timestep);
        options.iterations = iterations.map(|limit| count("iterations", limit)).transpose()?;
        (options.tolerance, options.restitution) = (tolerance, restitution);
        options.budget = budget.map(|n| count("budget", n)).transpose()?.map(|n| n as u64);
        (options.contacts, options.sleeping) = (contacts, sleeping);
        options.threads = Some(count("threads", threads)?);
        options.softness = softness.parse()?;
        native.set_options(options)?;
        native.set_solver(solver.solver.clone());
        native.set_integrator(linkwork::integrator_named(integrator).map_err(value_error)?);
        Ok(Self::wrap(native, model, solver))
    }

    /// Sets `controls` if given, takes `steps` steps without the GIL, and reports the worst of them.
    /// A step that raises leaves the state as the step before it did.
    #[pyo3(signature = (steps=1, *, controls=None))]
    fn step(
        mut this: Held<Self>,
        py: Python,
        steps: i64,
        controls: Optional,
    ) -> Result<StepReport> {
        let (steps, has_scripts) = (count("steps", steps)?, this.has_scripts());
        controls.map_or(Ok(()), |controls| this.take_controls(controls))?;
        let (Self { native, outputs, .. }, mut tally) = (&mut *this, Tally::default());
        let sim = native.get_mut().unwrap_or_else(PoisonError::into_inner);
        sim.pace_moves(steps as u64);
        let mut run = || -> Result<_> {
            loop {
                py.detach(|| {
                    outputs.retain(|output| output.is_open());
                    tally.run(sim, has_scripts, steps, |sim, report| {
                        outputs.iter().try_for_each(|output| output.record(sim, report))
                    })
                })?;
                if tally.steps == steps {
                    return Ok(tally.report(sim.model()));
                }
                py.check_signals()?;
            }
        };
        run().inspect_err(|failure| outputs.iter().for_each(|out| out.mark_stopped(py, &failure.0)))
    }

    /// Returns to the model's starting state, or to one of its keyframes.
    #[pyo3(signature = (keyframe=None))]
    fn reset(mut this: Held<Self>, keyframe: Option<&str>) -> Result<()> {
        this.with(|sim| reset(sim, keyframe))
    }

    /// The model.
    #[getter]
    fn model(this: Held<Self>, py: Python) -> Py<Model> {
        this.model.clone_ref(py)
    }

    /// The simulated time, s.
    #[getter]
    fn time(mut this: Held<Self>) -> f64 {
        this.native().time()
    }

    /// The number of steps taken.
    #[getter]
    fn steps(mut this: Held<Self>) -> u64 {
        this.native().steps()
    }

    /// The length of a step, s.
    #[getter]
    fn timestep(mut this: Held<Self>) -> f64 {
        this.native().options().timestep
    }

    #[setter]
    fn set_timestep(mut this: Held<Self>, timestep: f64) -> Result<()> {
        Ok(this.native().set_timestep(timestep)?)
    }

    /// Each body's origin, n × 3.
    #[getter]
    fn positions<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Positions)
    }

    /// Each body's quaternion, n × 4.
    #[getter]
    fn orientations<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Orientations)
    }

    /// The velocity of each body's origin, n × 3.
    #[getter]
    fn velocities<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Velocities)
    }

    /// Each body's angular velocity, n × 3.
    #[getter]
    fn angular_velocities<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::AngularVelocities)
    }

    /// The values of `model.coordinates`. Setting them moves the bodies.
    #[getter]
    fn q<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Coordinates)
    }

    #[setter]
    fn set_q(mut this: Held<Self>, q: &Any) -> Result<()> {
        let ids = this.native().model().tree_coordinates();
        let values = array("q", q, &[ids.len()])?;
        this.with(|sim| Ok(sim.set_coordinates(ids.into_iter().zip(values))?))
    }

    /// The rates of `model.coordinates`.
    #[getter]
    fn qd<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Rates)
    }

    #[setter]
    fn set_qd(mut this: Held<Self>, qd: &Any) -> Result<()> {
        let ids = this.native().model().tree_coordinates();
        let rates = array("qd", qd, &[ids.len()])?;
        this.with(|sim| Ok(sim.set_rates(ids.into_iter().zip(rates))?))
    }

    /// The positions of `model.joint_addresses`, as MJCF has them. Setting them keeps `qvel`.
    #[getter]
    fn qpos<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Qpos)
    }

    #[setter]
    fn set_qpos(mut this: Held<Self>, qpos: &Any) -> Result<()> {
        this.with(|sim| Ok(sim.set_qpos(&array("qpos", qpos, &[sim.model().nq()])?)?))
    }

    /// Their rates. A free body's angular velocity is in its own axes.
    #[getter]
    fn qvel<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Qvel)
    }

    #[setter]
    fn set_qvel(mut this: Held<Self>, qvel: &Any) -> Result<()> {
        this.with(|sim| Ok(sim.set_qvel(&array("qvel", qvel, &[sim.model().nv()])?)?))
    }

    /// The activations of the actuators that have dynamics.
    #[getter]
    fn act<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Act)
    }

    #[setter]
    fn set_act(mut this: Held<Self>, act: &Any) -> Result<()> {
        this.with(|sim| Ok(sim.set_act(&array("act", act, &[sim.model().na()])?)?))
    }

    /// The Jacobians of the next step, which is not taken. `smoothing` is a speed, m/s or rad/s.
    #[pyo3(signature = (smoothing=0.0, parameters=None))]
    fn derivatives(
        mut this: Held<Self>,
        py: Python,
        smoothing: f64,
        parameters: Optional,
    ) -> Result<Derivatives> {
        let start = this.native().clone();
        let own = this.differentiator.get_mut().unwrap_or_else(PoisonError::into_inner);
        configure(own, smoothing, parameters)?;
        let (start, found) =
            py.detach(|| caught(|| own.jacobians(&start)).map(|found| (start, found)))?;
        Derivatives::new(py, Members(None), own.clone(), vec![(start, found?)])
    }

    /// Takes a step for each row of `controls`, steps × nu, and keeps what the run's gradient needs.
    #[pyo3(signature = (controls, smoothing=0.0, parameters=None))]
    fn trajectory(
        mut this: Held<Self>,
        controls: &Any,
        smoothing: f64,
        parameters: Optional,
    ) -> Result<Trajectory> {
        let (py, model, mut own) =
            (controls.py(), this.native().model().clone(), Differentiator::new());
        let values = array("controls", controls, &[ANY, model.actuators().len()])?;
        let steps = shape_of("controls", controls)?[0];
        configure(&mut own, smoothing, parameters)?;
        let run = this.with(|sim| Ok(py.detach(move || own.rollout(sim, steps, &values))?))?;
        Trajectory::new(py, Members(None), model, steps, vec![run])
    }

    /// M of the joint tree, with armature: nv × nv.
    fn mass_matrix<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::MassMatrix)
    }

    /// The forces b that balance gravity and the Coriolis terms.
    fn bias_forces<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::BiasForces)
    }

    /// M q̈ + b.
    fn inverse_dynamics<'py>(mut this: Held<Self>, qacc: &Any<'py>) -> Result<Any<'py>> {
        let found = this
            .with(|sim| Ok(sim.inverse_dynamics(&array("qacc", qacc, &[sim.model().nv()])?)?))?;
        Ok(results::flat(qacc.py(), Vec::from(found.data)))
    }

    /// M⁻¹ (τ − b).
    fn forward_dynamics<'py>(mut this: Held<Self>, forces: &Any<'py>) -> Result<Any<'py>> {
        let found = this.with(|sim| {
            Ok(sim.forward_dynamics(&array("forces", forces, &[sim.model().nv()])?)?)
        })?;
        Ok(results::flat(forces.py(), Vec::from(found.data)))
    }

    /// The 6 × nv matrix that gives a frame's velocity, linear rows first, in world axes.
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

    /// The time derivative of `jacobian`.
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

    /// The 3 × nv Jacobian of the centre of mass of all moving bodies, or of a subtree.
    #[pyo3(signature = (body=None))]
    fn center_jacobian<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        body: Option<&str>,
    ) -> Result<Any<'py>> {
        let top = subtree(&this.model.get().native, body)?;
        this.read(py, Quantity::CenterJacobian(top))
    }

    /// The 6 × nv matrix that gives their linear momentum, and the angular one about that centre.
    #[pyo3(signature = (body=None))]
    fn momentum_matrix<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        body: Option<&str>,
    ) -> Result<Any<'py>> {
        let top = subtree(&this.model.get().native, body)?;
        this.read(py, Quantity::MomentumMatrix(top))
    }

    /// The force that contacts put on each body in the last step, n × 3.
    fn contact_forces<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::ContactForces)
    }

    /// Sets the force on every entry of `qvel`, until it is set again. Those of a free body must be
    /// zero. Where a coordinate has a drive, it becomes the drive's feedforward.
    fn set_efforts(mut this: Held<Self>, efforts: &Any) -> Result<()> {
        this.with(|sim| {
            let forces = array("efforts", efforts, &[sim.model().nv()])?;
            Ok(Efforts::from_forces(sim.model(), &forces)?.apply(sim)?)
        })
    }

    /// The controls of `model.actuators`, which hold until they are set again.
    #[getter]
    fn controls<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::Controls)
    }

    #[setter]
    fn set_controls(mut this: Held<Self>, controls: &Any) -> Result<()> {
        this.take_controls(controls)
    }

    /// The pose and the velocity of one body or named frame.
    fn body<'py>(mut this: Held<Self>, py: Python<'py>, name: &str) -> Result<Any<'py>> {
        this.with(|sim| frame_state(py, sim, frame_named(sim.model(), name)?.into()))
    }

    /// The pose and the velocity of a site.
    fn site<'py>(mut this: Held<Self>, py: Python<'py>, name: &str) -> Result<Any<'py>> {
        this.with(|sim| frame_state(py, sim, sim.model().site_named(name)?.into()))
    }

    /// The pose and the velocity of a geom.
    fn geom<'py>(mut this: Held<Self>, py: Python<'py>, name: &str) -> Result<Any<'py>> {
        this.with(|sim| frame_state(py, sim, sim.model().geom_named(name)?))
    }

    /// The numbers of `model.sensors`, one after another. Poses and velocities are the present ones;
    /// forces and accelerations are the last step's.
    #[getter]
    fn sensordata<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        this.read(py, Quantity::SensorData)
    }

    /// The numbers of one sensor.
    fn sensor<'py>(mut this: Held<Self>, py: Python<'py>, name: &str) -> Result<Any<'py>> {
        this.with(|sim| read_only(results::flat(py, sim.sensor(sim.model().sensor_named(name)?)?)))
    }

    /// Where rays first meet a shape. Each argument is n × 3, or one vector that all rays share.
    fn raycast<'py>(
        mut this: Held<Self>,
        origins: &Any<'py>,
        directions: &Any,
    ) -> Result<Any<'py>> {
        this.with(|sim| raycast(sim, origins, directions))
    }

    /// The signed distance between two geoms, with their nearest points.
    fn distance<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        first: &str,
        second: &str,
    ) -> Result<Any<'py>> {
        this.with(|sim| distance(py, sim, [first, second]))
    }

    /// Carries on with other values at some paths, as in `Model.with_parameters`.
    fn set_parameters(mut this: Held<Self>, parameters: &Bound<PyMapping>) -> Result<()> {
        let changes = crate::parameters::changes(parameters)?;
        let model =
            this.with(|sim| Ok(sim.set_parameters(changes).map(|()| sim.model().clone())?))?;
        this.model = Py::new(parameters.py(), this.model.get().varied(&model))?;
        Ok(())
    }

    /// The value and the rate of any coordinate, those of tendons and loop closures included.
    fn coordinate(mut this: Held<Self>, name: &str) -> Result<(f64, f64)> {
        let id = this.native().model().coordinate_named(name)?;
        this.with(|sim| Ok((sim.coordinate(id)?, sim.rate(id)?)))
    }

    /// Moves one body. The next step first closes the joints that this opens.
    #[pyo3(signature = (body, *, position=None, orientation=None, velocity=None, angular_velocity=None))]
    fn set_body(
        mut this: Held<Self>,
        body: &str,
        position: Optional,
        orientation: Optional,
        velocity: Optional,
        angular_velocity: Optional,
    ) -> Result<()> {
        let new = [position, orientation, velocity, angular_velocity];
        if position.is_none() && orientation.is_none() {
            return this.relocate(body, new, |sim, body, _, twist| sim.set_velocity(body, twist));
        }
        this.relocate(body, new, |sim, body, pose, twist| {
            if sim.velocity(body)? != twist {
                sim.set_velocity(body, twist)?;
            }
            sim.set_pose(body, pose)
        })
    }

    /// Takes a kinematic body to a pose, evenly over the next call to `step`. It drags what it touches,
    /// and then rests. What is left out stays as it is.
    #[pyo3(signature = (body, position=None, orientation=None))]
    fn move_to(
        mut this: Held<Self>,
        body: &str,
        position: Optional,
        orientation: Optional,
    ) -> Result<()> {
        this.relocate(body, [position, orientation, None, None], |sim, body, pose, _| {
            sim.move_to(body, pose)
        })
    }

    /// Switches an equality, or any joint outside the tree, on or off.
    fn set_active(mut this: Held<Self>, joint: &str, active: bool) -> Result<()> {
        this.with(|sim| Ok(sim.set_active(sim.model().joint_named(joint)?, active)?))
    }

    /// Whether a joint holds.
    fn is_active(mut this: Held<Self>, joint: &str) -> Result<bool> {
        this.with(|sim| Ok(sim.is_active(sim.model().joint_named(joint)?)?))
    }

    /// Moves a free body or a floating base, and carries its tree along.
    #[pyo3(signature = (body, *, position=None, orientation=None, velocity=None, angular_velocity=None))]
    fn place_root(
        mut this: Held<Self>,
        body: &str,
        position: Optional,
        orientation: Optional,
        velocity: Optional,
        angular_velocity: Optional,
    ) -> Result<()> {
        let new = [position, orientation, velocity, angular_velocity];
        this.relocate(body, new, native::Simulation::place_root)
    }

    /// Moves the bodies to the nearest poses and velocities that close every joint.
    fn assemble(mut this: Held<Self>) -> Result<()> {
        this.with(|sim| Ok(sim.assemble()?))
    }

    /// Applies a force during the next step, at a point of the world or at the centre of mass.
    #[pyo3(signature = (body, force, point=None))]
    fn apply_force(mut this: Held<Self>, body: &str, force: &Any, point: Optional) -> Result<()> {
        let (body, point) = spot(this.native(), body, point)?;
        Ok(this.native().apply_force(body, vector("force", force)?, point)?)
    }

    /// Applies a torque during the next step.
    fn apply_torque(mut this: Held<Self>, body: &str, torque: &Any) -> Result<()> {
        let body = carrier(this.native().model(), body)?;
        Ok(this.native().apply_torque(body, vector("torque", torque)?)?)
    }

    /// Strikes a body at once, at a point of the world or at the centre of mass.
    #[pyo3(signature = (body, impulse, point=None))]
    fn apply_impulse(
        mut this: Held<Self>,
        body: &str,
        impulse: &Any,
        point: Optional,
    ) -> Result<()> {
        let (body, point) = spot(this.native(), body, point)?;
        this.with(|sim| Ok(sim.apply_impulse(body, vector("impulse", impulse)?, point)?))
    }

    /// Sets the force or torque on a coordinate, until it is set again.
    fn set_effort(mut this: Held<Self>, coordinate: &str, effort: f64) -> Result<()> {
        let id = this.native().model().coordinate_named(coordinate)?;
        this.with(|sim| Ok(sim.set_effort(id, finite("effort", effort)?)?))
    }

    /// Sets a coordinate's implicit PD drive, which is stable at any gain. With no gain and no
    /// feedforward it removes the drive.
    #[pyo3(signature = (
        coordinate, *, target=0.0, target_rate=0.0, stiffness=0.0, damping=0.0, feedforward=0.0,
        max_force=None,
    ))]
    fn set_drive(
        mut this: Held<Self>,
        coordinate: &str,
        target: f64,
        target_rate: f64,
        stiffness: f64,
        damping: f64,
        feedforward: f64,
        max_force: Option<f64>,
    ) -> Result<()> {
        let acting = [("stiffness", stiffness), ("damping", damping), ("feedforward", feedforward)];
        all_finite(&acting)?;
        let mut drive = Drive::position(finite("target", target)?, stiffness, damping);
        (drive.target_rate, drive.feedforward) = (finite("target_rate", target_rate)?, feedforward);
        drive.max_force = max_force.map_or(Ok(f64::INFINITY), |most| finite("max_force", most))?;
        let drive = acting.iter().any(|entry| entry.1 != 0.0).then_some(drive);
        let id = this.native().model().coordinate_named(coordinate)?;
        this.with(|sim| Ok(sim.set_drive(id, drive)?))
    }

    /// How far each row that a joint locks has given way, in metres or radians.
    fn deflections<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        joint: &str,
    ) -> Result<Bound<'py, numpy::PyArray1<f64>>> {
        let errors = this.with(|sim| Ok(sim.deflections(sim.model().joint_named(joint)?)?))?;
        Ok(numpy::PyArray1::from_vec(py, errors))
    }

    /// The force along each row that a joint or a coupling locks, in the last step.
    fn multipliers<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        joint: &str,
    ) -> Result<Bound<'py, numpy::PyArray1<f64>>> {
        let forces = this.with(|sim| Ok(sim.multipliers(sim.model().joint_named(joint)?)?))?;
        Ok(numpy::PyArray1::from_vec(py, forces))
    }

    /// The load that a joint put on its child in the last step, in world axes or the joint's own.
    #[pyo3(signature = (joint, *, local=false))]
    fn joint_forces<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        joint: &str,
        local: bool,
    ) -> Result<Any<'py>> {
        let world = this.with(|sim| Ok(sim.joint_forces(sim.model().joint_named(joint)?)?))?;
        let f = if local { world.in_joint_frame() } else { world };
        let parts: [Wrench; 6] = [f.total(), f.constraint, f.drive, f.limit, f.friction, f.passive];
        let [total, constraint, drive, limit, friction, passive] =
            parts.map(|part| wrench(py, part));
        record(py, "JointForces", (total, constraint, drive, limit, friction, passive))
    }

    /// The contacts that touched or bore a load in the last step.
    fn contacts<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        readout::contacts(py, this.native())
    }

    /// Starts to account for the energy, from zero.
    fn start_ledger(mut this: Held<Self>) -> Result<()> {
        this.with(|sim| {
            sim.start_ledger();
            Ok(())
        })
    }

    /// Stops accounting for the energy.
    fn stop_ledger(mut this: Held<Self>) -> Result<()> {
        this.with(|sim| Ok(sim.stop_ledger())).map(drop)
    }

    /// Where the energy has come from and gone since `start_ledger`, or None.
    fn ledger<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Option<Any<'py>>> {
        let entries = this.with(|sim| Ok(sim.ledger()))?.map(|ledger| ledger.entries());
        let fields = entries.map(|all| pyo3::types::PyTuple::new(py, all.map(|entry| entry.1)));
        fields.map(|fields| record(py, "Ledger", fields?)).transpose()
    }

    /// The kinetic and the potential energy of the whole model, J.
    fn energy<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        let energy = this.with(|sim| Ok(sim.energy()))?;
        record(py, "Energy", (energy.kinetic, energy.potential))
    }

    /// The mass, the centre of mass and the momentum of all moving bodies, or of some.
    #[pyo3(signature = (bodies=None))]
    fn totals<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        bodies: Option<Vec<String>>,
    ) -> Result<Any<'py>> {
        this.with(|sim| readout::totals(py, sim, bodies))
    }

    /// M and J at the present pose, with the rows of joints and armature.
    fn linearize(mut this: Held<Self>) -> Result<Problem> {
        this.with(|sim| Problem::of_step(sim.linearize()?, sim.model()))
    }

    /// The problem that the last step ended on, with its impulses as the warm start.
    fn last_problem(mut this: Held<Self>) -> Result<Problem> {
        this.with(|sim| Problem::of_step(sim.last_problem()?, sim.model()))
    }

    /// The matrix that gives the velocity of a body's point, with the columns of `linearize`.
    #[pyo3(signature = (body, point=None))]
    fn point_jacobian<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        body: &str,
        point: Optional,
    ) -> Result<Any<'py>> {
        let (body, point) = spot(this.native(), body, point)?;
        this.with(|sim| sparse(py, &sim.point_jacobian(body, point)?))
    }

    /// The change of a point's velocity for a unit impulse there, with joints taking their share.
    #[pyo3(signature = (body, point=None))]
    fn inverse_mass_at<'py>(
        mut this: Held<Self>,
        py: Python<'py>,
        body: &str,
        point: Optional,
    ) -> Result<Any<'py>> {
        let (body, point) = spot(this.native(), body, point)?;
        let matrix = this.with(|sim| Ok(sim.inverse_mass_at(body, point)?))?;
        shaped(py, matrix.transpose().iter().copied(), &[3, 3])
    }

    /// The number of freedoms, and the number of redundant joint rows.
    fn mobility(mut this: Held<Self>) -> Result<(usize, usize)> {
        this.with(|sim| Ok(sim.mobility().map(|count| (count.freedoms, count.redundant_rows))?))
    }

    /// The accelerations and the reactions at this instant, with loops, limits, friction and contacts.
    fn accelerations<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        let found = this.detached(py, |sim| Ok(accelerations(sim)?))?;
        analysis::accelerations(py, this.native().model(), &found)
    }

    /// The forces on the `driven` coordinates, by default the actuators', that make the mechanism follow
    /// a trajectory. Each name has its values, rates and accelerations, with one row for each time.
    #[pyo3(signature = (times, *, coordinates=None, points=None, frames=None, driven=None))]
    fn actuator_forces<'py>(
        mut this: Held<Self>,
        times: &Any<'py>,
        coordinates: Motions,
        points: Motions,
        frames: Motions,
        driven: Option<Vec<String>>,
    ) -> Result<Any<'py>> {
        let (py, model) = (times.py(), this.native().model().clone());
        let waypoints = analysis::waypoints(&model, times, [coordinates, points, frames])?;
        let driven = analysis::driven(&model, driven)?;
        let samples = this.detached(py, |sim| Ok(actuator_forces(sim, &driven, &waypoints)?))?;
        analysis::trajectory(py, &model, &samples, driven.len())
    }

    /// Puts the simulation at rest in the equilibrium that it would settle in, and raises if there is
    /// none or it is unstable. With `stable=False` it takes the nearest one, stable or not.
    #[pyo3(signature = (*, stable=true))]
    fn equilibrate<'py>(mut this: Held<Self>, py: Python<'py>, stable: bool) -> Result<Any<'py>> {
        let find = if stable { Equilibrium::stable } else { Equilibrium::nearest };
        let found = this.detached(py, |sim| Ok(find(sim)?))?;
        let described = analysis::equilibrium(py, this.native().model(), &found)?;
        this.with(|sim| Ok(found.apply(sim)?)).map(|()| described)
    }

    /// The frequencies and the mode shapes about the equilibrium that `equilibrate` would find. The
    /// simulation stays as it is.
    fn modes<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<Any<'py>> {
        let found = this.detached(py, |sim| Ok(modes(sim)?))?;
        analysis::modes(py, this.native().model(), &found)
    }

    /// Calls `change` with a builder of this model, and carries on with what it leaves. If it
    /// raises, nothing changes.
    fn edit(mut this: Held<Self>, py: Python, change: &Any) -> Result<()> {
        let model = this.model.get().clone();
        let edited = this.with(|sim| {
            let scripts = sim.edit(|parts| {
                let run = || -> Result<_> {
                    let builder = Bound::new(py, ModelBuilder::resume(parts.clone(), &model))?;
                    change.call1((&builder,))?;
                    let builder = builder.try_borrow().map_err(PyErr::from)?;
                    Ok((builder.native.clone(), builder.scripts.clone()))
                };
                let scripts;
                (*parts, scripts) = run().unwrap_or_else(|failure| crate::failure::throw(failure));
                Ok(scripts)
            })?;
            Ok(Model::new(sim.model().clone(), &scripts))
        })?;
        this.model = Py::new(py, edited)?;
        Ok(())
    }

    /// A copy of everything that changes during a run.
    fn snapshot(mut this: Held<Self>, py: Python) -> State {
        State { native: this.native().state().clone(), model: this.model.clone_ref(py) }
    }

    /// Writes a snapshot file, whole or not at all.
    fn save(mut this: Held<Self>, path: PathBuf) -> Result<()> {
        Ok(this.native().save(path)?)
    }

    /// Continues from a `State` or a snapshot file of the same model. If it is refused, nothing changes.
    fn restore(mut this: Held<Self>, snapshot: &Any) -> Result<()> {
        match snapshot.cast::<State>() {
            Ok(state) => Ok(this.native().set_state(&state.get().native)?),
            Err(_) => Ok(this.native().restore(snapshot.extract::<PathBuf>()?)?),
        }
    }

    /// Starts to record this state and every later step: in a `.html`, `.glb` or `.csv` file, or with
    /// no path in memory. `forces` adds joint and contact loads to a CSV.
    #[pyo3(signature = (path=None, *, forces=false))]
    fn record(mut this: Held<Self>, path: Option<PathBuf>, forces: bool) -> Result<Recorder> {
        let output = Arc::new(this.with(|sim| Output::of_steps(path, sim, forces))?);
        this.outputs.push(output.clone());
        Ok(Recorder(output))
    }

    /// A finished recording of poses that are `interval` seconds apart, such as a planned path. Each
    /// is a row of `q`, of `qpos`, or of `positions` and perhaps `orientations`. Nothing is stepped.
    #[pyo3(signature = (path=None, *, q=None, qpos=None, positions=None, orientations=None, interval=0.05))]
    fn replay(
        mut this: Held<Self>,
        py: Python,
        path: Option<PathBuf>,
        q: Optional,
        qpos: Optional,
        positions: Optional,
        orientations: Optional,
        interval: f64,
    ) -> Result<Recorder> {
        if finite("interval", interval)? <= 0.0 {
            return Err(value_error(format!("interval must be positive, not {interval}")));
        }
        let recording = this.with(|sim| {
            let poses = match (q, qpos, positions, orientations) {
                (Some(q), None, None, None) => Poses::of_q(sim, q),
                (None, Some(qpos), None, None) => Poses::of_qpos(sim, qpos),
                (None, None, Some(positions), _) => Poses::of_links(sim, positions, orientations),
                _ => Err(value_error("give one of q, qpos, or positions and perhaps orientations")),
            };
            poses?.record(py, sim.clone(), interval)
        })?;
        let output = Output::of_recording(path, recording)?;
        py.detach(|| output.close())?;
        Ok(Recorder(output.into()))
    }

    fn __repr__(mut this: Held<Self>) -> String {
        let sim = this.native();
        format!("<linkwork.Simulation of {:?} at {} s>", sim.model().name(), sim.time())
    }

    fn __reduce__<'py>(mut this: Held<Self>, py: Python<'py>) -> Result<(Any<'py>, Any<'py>)> {
        let (settings, options) = (PyDict::new(py), this.native().options());
        settings.set_item("timestep", options.timestep)?;
        settings.set_item("solver", &*this.solver.source)?;
        settings.set_item("factorization", &this.solver.factorization)?;
        settings.set_item("integrator", this.native().integrator().name())?;
        settings.set_item("tolerance", options.tolerance)?;
        settings.set_item("iterations", options.iterations)?;
        settings.set_item("budget", options.budget)?;
        settings.set_item("contacts", options.contacts)?;
        settings.set_item("restitution", options.restitution)?;
        settings.set_item("sleeping", options.sleeping)?;
        settings.set_item("softness", options.softness.name())?;
        settings.set_item("threads", options.threads.unwrap_or(1))?;
        let state = PyBytes::new(py, &this.native().state().to_bytes());
        reduced(py, "_simulation", (&this.model, settings, state))
    }
}

#[pyfunction(name = "_simulation")]
pub fn unpickle_simulation<'py>(
    model: &Bound<'py, Model>,
    settings: &Bound<'py, PyDict>,
    data: &[u8],
) -> Result<Any<'py>> {
    let simulation = model.py().get_type::<Simulation>().call((model,), Some(settings))?;
    let state = crate::model::unpickle_state(model.clone().unbind(), data)?;
    simulation.call_method1("restore", (state,))?;
    Ok(simulation)
}
