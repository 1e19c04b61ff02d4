//! The controllers of `linkwork.control`. Efforts are arrays with one entry for each of `qvel`.

use std::path::PathBuf;

use linkwork::control::{self as native, Efforts};
use linkwork::formats::bvh;
use linkwork::integration::{self, CoordinateId, JointId, JointKind};
use linkwork::math::{Pose, Quat, Vec3};
use pyo3::prelude::*;

use crate::arguments::{Any, Optional, count, finite, pose_or, vector, vector_or};
use crate::failure::{Result, expect_file};
use crate::held::Held;
use crate::joint_space::one_frame;
use crate::model::{Model, warn};
use crate::readout::carrier;
use crate::results::{flat, record};
use crate::simulation::{Simulation, spot};

type Sim<'a, 'py> = &'a Bound<'py, Simulation>;

fn with<T>(sim: Sim, work: impl FnOnce(&mut integration::Simulation) -> Result<T>) -> Result<T> {
    Held::try_from(sim)?.with(work)
}

/// The array of the efforts that `work` finds.
fn efforts<'py>(
    sim: Sim<'_, 'py>,
    work: impl FnOnce(&integration::Simulation) -> Result<Efforts>,
) -> Result<Any<'py>> {
    Ok(flat(sim.py(), with(sim, |sim| Ok(work(sim)?.to_forces(sim.model())))?))
}

/// Where a joint should be, and how it should move.
enum Goal {
    Scalar(CoordinateId, f64, f64),
    Ball(JointId, Quat, Vec3),
}

impl Goal {
    fn read(model: &integration::Model, joint: &str, target: &Any, rate: Optional) -> Result<Self> {
        let ball = model.joint_address(joint).ok().filter(|found| found.kind == JointKind::Ball);
        if let Some(id) = ball.and_then(|ball| ball.coordinate) {
            let target = pose_or(None, Some(target), &Pose::identity())?.rotation;
            return Ok(Self::Ball(id.joint(), target, vector_or("rate", rate, Vec3::zeros())?));
        }
        let rate = finite("rate", rate.map_or(Ok(0.0), |rate| rate.extract())?)?;
        Ok(Self::Scalar(model.coordinate_named(joint)?, finite("target", target.extract()?)?, rate))
    }
}

/// The gains of τ = stiffness (q* − q) + damping (q̇* − q̇), and a limit on τ. A ball joint's target
/// is a quaternion, and its rate an angular velocity.
#[pyclass(module = "linkwork.control", frozen)]
pub struct Pd(native::Pd);

#[pymethods]
impl Pd {
    #[new]
    #[pyo3(signature = (stiffness, damping, *, max_force=None))]
    fn new(stiffness: f64, damping: f64, max_force: Option<f64>) -> Result<Self> {
        let gains = native::Pd::new(finite("stiffness", stiffness)?, finite("damping", damping)?);
        Ok(Self(gains.with_max_force(max_force.unwrap_or(f64::INFINITY))))
    }

    /// Drives a joint implicitly, which is stable at any gain, until its drive is set again.
    #[pyo3(signature = (sim, joint, target, rate=None))]
    fn drive(&self, sim: Sim, joint: &str, target: &Any, rate: Optional) -> Result<()> {
        with(sim, |sim| match Goal::read(sim.model(), joint, target, rate)? {
            Goal::Scalar(id, target, rate) => Ok(self.0.drive(sim, id, target, rate)?),
            Goal::Ball(id, target, rate) => Ok(self.0.drive_ball(sim, id, &target, &rate)?),
        })
    }

    /// Drives every joint to stay where it is now.
    fn hold(&self, sim: Sim) -> Result<()> {
        with(sim, |sim| Ok(self.0.hold(sim)?))
    }

    /// The efforts of the same law in the present state.
    #[pyo3(signature = (sim, joint, target, rate=None))]
    fn explicit<'py>(
        &self,
        sim: Sim<'_, 'py>,
        joint: &str,
        target: &Any,
        rate: Optional,
    ) -> Result<Any<'py>> {
        efforts(sim, |sim| match Goal::read(sim.model(), joint, target, rate)? {
            Goal::Scalar(id, target, rate) => Ok(self.0.explicit(sim, id, target, rate)?),
            Goal::Ball(id, target, rate) => Ok(self.0.explicit_ball(sim, id, &target, &rate)?),
        })
    }
}

/// Holds a coordinate at a rate with whatever force that takes, up to a limit.
#[pyclass(module = "linkwork.control", frozen)]
pub struct VelocityMotor(native::VelocityMotor);

#[pymethods]
impl VelocityMotor {
    #[new]
    #[pyo3(signature = (rate, *, max_force=None))]
    fn new(rate: f64, max_force: Option<f64>) -> Result<Self> {
        let max_force = max_force.unwrap_or(f64::INFINITY);
        Ok(Self(native::VelocityMotor::new(finite("rate", rate)?, max_force)))
    }

    /// Starts the motor, in place of any other drive on the joint.
    fn drive(&self, sim: Sim, joint: &str) -> Result<()> {
        with(sim, |sim| Ok(self.0.drive(sim, sim.model().coordinate_named(joint)?)?))
    }
}

/// The joints that lead out from a base that stays still: the world, or a planted foot.
#[pyclass(module = "linkwork.control", frozen)]
pub struct Linkage(native::Linkage);

#[pymethods]
impl Linkage {
    #[new]
    #[pyo3(signature = (model, base=None))]
    fn new(model: &Model, base: Option<&str>) -> Result<Self> {
        let base = base.map(|name| crate::readout::carrier(&model.native, name)).transpose()?;
        Ok(Self(native::Linkage::new(&model.native, base.unwrap_or(integration::BodyId::WORLD))?))
    }

    /// The efforts that carry the weight of every body beyond the base.
    fn gravity_compensation<'py>(&self, sim: Sim<'_, 'py>) -> Result<Any<'py>> {
        efforts(sim, |sim| Ok(self.0.gravity_compensation(sim)?))
    }

    /// The efforts that act as a force would, at a point of the world or at the centre of mass.
    #[pyo3(signature = (sim, body, force, point=None))]
    fn virtual_force<'py>(
        &self,
        sim: Sim<'_, 'py>,
        body: &str,
        force: &Any,
        point: Optional,
    ) -> Result<Any<'py>> {
        efforts(sim, |sim| {
            let (body, point) = spot(sim, body, point)?;
            Ok(self.0.virtual_force(sim, body, vector("force", force)?, point)?)
        })
    }
}

/// Steers a legged robot's centre of mass with the joints of the legs that bear weight.
#[pyclass(module = "linkwork.control", frozen)]
pub struct Balance(native::Balance);

#[pymethods]
impl Balance {
    #[new]
    #[pyo3(signature = (model, trunk, feet, *, stiffness=None, damping=None))]
    fn new(
        model: &Model,
        trunk: &str,
        feet: Vec<String>,
        stiffness: Option<f64>,
        damping: Option<f64>,
    ) -> Result<Self> {
        let model = &model.native;
        let feet: Vec<_> = feet.iter().map(|foot| carrier(model, foot)).collect::<Result<_>>()?;
        let mut balance = native::Balance::new(model, carrier(model, trunk)?, &feet)?;
        balance.stiffness = finite("stiffness", stiffness.unwrap_or(balance.stiffness))?;
        balance.damping = finite("damping", damping.unwrap_or(balance.damping))?;
        Ok(Self(balance))
    }

    /// The efforts that bring the centre of mass over `target`, moving at `velocity`.
    #[pyo3(signature = (sim, target, velocity=None))]
    fn efforts<'py>(
        &self,
        sim: Sim<'_, 'py>,
        target: &Any,
        velocity: Optional,
    ) -> Result<Any<'py>> {
        let (target, velocity) =
            (vector("target", target)?, vector_or("velocity", velocity, Vec3::zeros())?);
        efforts(sim, |sim| Ok(self.0.efforts(sim, target, velocity)?))
    }
}

/// Makes a character that is built for a BVH clip follow it. Simulate its `model`, call `start` once,
/// and call `apply` before each step.
#[pyclass(module = "linkwork.control")]
pub struct Tracker {
    native: native::Tracker,
    /// The character.
    #[pyo3(get)]
    model: Py<Model>,
}

#[pymethods]
impl Tracker {
    #[new]
    #[pyo3(signature = (path, *, assist=true, repeat=None, unit=None))]
    fn new(
        py: Python,
        path: PathBuf,
        assist: bool,
        repeat: Option<bool>,
        unit: Option<f64>,
    ) -> Result<Self> {
        expect_file(&path)?;
        let (mut reading, mut options) =
            (bvh::Options::default(), native::TrackerOptions::default());
        (reading.metres_per_unit, options.assist, options.repeat) = (unit, assist, repeat);
        let bvh::Loaded { clip, warnings, .. } = bvh::load(&path, &reading)?;
        warn(py, &warnings)?;
        let character = native::Character::from_clip(&clip)?;
        let model = Py::new(py, Model::new(character.model().clone(), &[]))?;
        Ok(Self { native: native::Tracker::new(&character, &clip, &options)?, model })
    }

    /// Gives the character the clip's pose and velocity at the simulation's time.
    fn start(&mut self, sim: Sim) -> Result<()> {
        with(sim, |sim| Ok(self.native.start(sim)?))
    }

    /// Sets the drives and the assist for the next step.
    fn apply(&mut self, sim: Sim) -> Result<()> {
        with(sim, |sim| Ok(self.native.apply(sim)?))
    }

    /// How well the clip was followed since the start.
    #[getter]
    fn report<'py>(&self, py: Python<'py>) -> Result<Any<'py>> {
        let r = self.native.report();
        let (joint, root) = (r.mean_joint_error, r.max_root_error);
        let (force, torque) = (r.mean_assist_force, r.mean_assist_torque);
        record(
            py,
            "TrackingReport",
            (r.steps, r.upright, joint, r.max_joint_error, root, force, torque),
        )
    }
}

/// Where a body or a site should be in the world. What is left out is free.
#[pyclass(module = "linkwork.control", frozen)]
pub struct Target {
    names: [Option<String>; 2],
    position: Option<Vec3>,
    orientation: Option<Quat>,
}

#[pymethods]
impl Target {
    #[new]
    #[pyo3(signature = (*, body=None, site=None, position=None, orientation=None))]
    fn new(
        body: Option<String>,
        site: Option<String>,
        position: Optional,
        orientation: Optional,
    ) -> Result<Self> {
        let pose = pose_or(position, orientation, &Pose::identity())?;
        let position = position.map(|_| pose.translation.vector);
        Ok(Self { names: [body, site], position, orientation: orientation.map(|_| pose.rotation) })
    }
}

/// Finds a `qpos` near the simulation's that meets the targets, by damped least squares within the
/// joints' limits. `joints` names those that may move: by default all but the free ones.
#[pyfunction]
#[pyo3(signature = (sim, targets, *, joints=None, tolerance=None, iterations=None, length=None))]
pub fn inverse_kinematics<'py>(
    sim: Sim<'_, 'py>,
    targets: Vec<PyRef<Target>>,
    joints: Option<Vec<String>>,
    tolerance: Option<f64>,
    iterations: Option<i64>,
    length: Option<f64>,
) -> Result<Any<'py>> {
    let mut solver = native::InverseKinematics::default();
    (solver.joints, solver.length) = (joints, length.unwrap_or(solver.length));
    solver.tolerance = tolerance.unwrap_or(solver.tolerance);
    solver.iterations =
        iterations.map_or(Ok(solver.iterations), |most| count("iterations", most))?;
    let found = with(sim, |sim| {
        let target = |given: &PyRef<Target>| {
            let frame = one_frame(sim.model(), given.names.each_ref().map(Option::as_deref))?;
            Ok(native::IkTarget::new(frame, given.position, given.orientation))
        };
        Ok(solver.solve(sim, &targets.iter().map(target).collect::<Result<Vec<_>>>()?)?)
    })?;
    let (qpos, distance, angle) =
        (flat(sim.py(), found.qpos), found.position_error, found.orientation_error);
    record(sim.py(), "IkSolution", (qpos, found.converged, distance, angle, found.iterations))
}
