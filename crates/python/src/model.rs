//! `Model` and `State`: what stays the same during a run, and what changes.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use linkwork::constraints::{Constraint, Saved};
use linkwork::formats::model::{self as file, Restorer};
use linkwork::formats::{Loaded, Warning, mjcf, urdf};
use linkwork::integration as native;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMapping, PySlice};

use crate::arguments::Any;
use crate::builder::ModelBuilder;
use crate::failure::{Result, caught, expect_file, value_error};
use crate::joint_space::{actuator_ranges, address, combine};
use crate::readout::links;
use crate::results::{class, reduced, shaped, vector};
use crate::scripts::ScriptedConstraint;

/// Bodies, joints, shapes and actuators. It never changes, so simulations share it.
#[pyclass(module = "linkwork", frozen)]
#[derive(Clone)]
pub struct Model {
    pub native: native::Model,
    /// The constraints that are written in Python, in the order of their joints.
    pub scripts: Vec<Arc<ScriptedConstraint>>,
    warnings: Arc<[String]>,
}

impl Model {
    /// `scripts` may hold some that the model no longer uses.
    pub fn new(native: native::Model, scripts: &[Arc<ScriptedConstraint>]) -> Self {
        let script =
            |used| scripts.iter().find(|s| std::ptr::addr_eq(Arc::as_ptr(s), Arc::as_ptr(used)));
        let used = native.joints().filter_map(|(_, joint)| joint.constraint());
        let scripts = used.filter_map(script).cloned().collect();
        Self { native, scripts, warnings: Arc::default() }
    }

    /// This model with the parameters of `native`.
    pub fn varied(&self, native: &native::Model) -> Self {
        Self { native: native.clone(), ..self.clone() }
    }

    fn read(
        py: Python,
        read: impl FnOnce() -> linkwork::formats::Result<Loaded> + Send,
    ) -> Result<Self> {
        let loaded = py.detach(|| caught(read))??;
        Ok(Self { warnings: warn(py, &loaded.warnings)?.into(), ..Self::new(loaded.model, &[]) })
    }
}

/// Raises a file's warnings as one `FileWarning`, and returns them.
pub fn warn(py: Python, warnings: &[Warning]) -> Result<Vec<String>> {
    let lines: Vec<_> = warnings.iter().map(Warning::to_string).collect();
    if !lines.is_empty() {
        let text = CString::new(lines.join("\n").replace('\0', "")).map_err(value_error)?;
        PyErr::warn(py, &class(py, "FileWarning")?, &text, 1)?;
    }
    Ok(lines)
}

#[pymethods]
impl Model {
    /// Reads an MJCF or URDF file, or a `.lwm` file that `save` wrote. Whatever is ignored or
    /// repaired raises a `FileWarning` and is kept in `warnings`. With `concave`, collision meshes
    /// keep their hollows.
    #[staticmethod]
    #[pyo3(signature = (path, *, free_base=false, contacts=true, package_paths=None, concave=false))]
    fn load(
        py: Python,
        path: PathBuf,
        free_base: bool,
        contacts: bool,
        package_paths: Option<Vec<PathBuf>>,
        concave: bool,
    ) -> Result<Self> {
        expect_file(&path)?;
        let mut options = linkwork::LoadOptions::default();
        (options.free_base, options.contacts, options.concave) = (free_base, contacts, concave);
        options.package_paths = package_paths.unwrap_or_default();
        Self::read(py, || linkwork::load(&path, &options))
    }

    /// Reads MJCF text. Files that it names are looked for from the current folder.
    #[staticmethod]
    fn from_mjcf(py: Python, text: &str) -> Result<Self> {
        Self::read(py, || mjcf::from_str(text, Path::new("<text>"), &mjcf::Options::default()))
    }

    /// Reads URDF text. Files that it names are looked for from the current folder.
    #[staticmethod]
    #[pyo3(signature = (text, *, free_base=false, contacts=true, package_paths=None))]
    fn from_urdf(
        py: Python,
        text: &str,
        free_base: bool,
        contacts: bool,
        package_paths: Option<Vec<PathBuf>>,
    ) -> Result<Self> {
        let mut options = urdf::Options::default();
        (options.free_base, options.contacts) = (free_base, contacts);
        options.package_paths = package_paths.unwrap_or_default();
        Self::read(py, || urdf::from_str(text, Path::new("<text>"), &options))
    }

    /// A built-in scene; `scenes()` lists them.
    #[staticmethod]
    fn scene(name: &str) -> Result<Self> {
        Ok(Self::new(caught(|| linkwork::scenes::build(name))?.map_err(value_error)?, &[]))
    }

    /// Writes the whole model, meshes included, to one `.lwm` file.
    fn save(&self, path: PathBuf) -> Result<()> {
        if !self.scripts.is_empty() {
            return Err(value_error("a model with a Python constraint can only be pickled"));
        }
        Ok(file::save(&self.native, path)?)
    }

    /// The value at a path such as "body/trunk/mass" or "gravity".
    fn parameter<'py>(&self, py: Python<'py>, path: &str) -> Result<Any<'py>> {
        crate::parameters::parameter(py, &self.native, path)
    }

    /// A copy with other values at some paths. It shares this model's meshes and hulls.
    fn with_parameters(&self, parameters: &Bound<PyMapping>) -> Result<Self> {
        Ok(self.varied(&self.native.with_parameters(crate::parameters::changes(parameters)?)?))
    }

    /// A builder that starts with everything in this model.
    fn to_builder(&self) -> ModelBuilder {
        ModelBuilder::resume(self.native.to_builder(), self)
    }

    /// The model's name.
    #[getter]
    fn name(&self) -> &str {
        self.native.name()
    }

    /// The step that its simulations start with, s.
    #[getter]
    fn timestep(&self) -> f64 {
        self.native.timestep()
    }

    /// The acceleration of gravity, m/s².
    #[getter]
    fn gravity<'py>(&self, py: Python<'py>) -> Any<'py> {
        vector(py, &self.native.gravity())
    }

    /// The mass of every body but the world, kg.
    #[getter]
    fn total_mass(&self) -> f64 {
        self.native.total_mass()
    }

    /// The bodies, fused ones too, in the order of `Simulation.positions`.
    #[getter]
    fn bodies(&self) -> Vec<&str> {
        links(&self.native).map(|(_, link)| link.name.as_str()).collect()
    }

    /// The joints, loop closures and tendons.
    #[getter]
    fn joints(&self) -> Vec<&str> {
        self.native.joints().map(|(_, joint)| joint.name.as_str()).collect()
    }

    /// The coordinates of the joint tree, in the order of `Simulation.q`.
    #[getter]
    fn coordinates(&self) -> Result<Vec<&str>> {
        let name = |id| Ok(self.native.coordinate(id)?.name.as_str());
        self.native.tree_coordinates().into_iter().map(name).collect()
    }

    /// The actuators, in the order of `Simulation.controls`.
    #[getter]
    fn actuators(&self) -> Vec<&str> {
        self.native.actuators().map(|(_, actuator)| actuator.name.as_str()).collect()
    }

    /// The sites.
    #[getter]
    fn sites(&self) -> Vec<&str> {
        self.native.sites().map(|(_, site)| site.name.as_str()).collect()
    }

    /// The geoms that have names.
    #[getter]
    fn geoms(&self) -> Vec<&str> {
        let names = self.native.colliders().map(|(_, collider)| collider.name.as_str());
        names.filter(|name| !name.is_empty()).collect()
    }

    /// The sensors, in the order of `Simulation.sensordata`.
    #[getter]
    fn sensors(&self) -> Vec<&str> {
        self.native.sensors().map(|(_, sensor)| sensor.name.as_str()).collect()
    }

    /// Where a sensor's numbers are in `Simulation.sensordata`.
    fn sensor_slice<'py>(&self, py: Python<'py>, name: &str) -> Result<Bound<'py, PySlice>> {
        let range = self.native.sensor_range(self.native.sensor_named(name)?)?;
        Ok(PySlice::new(py, range.start as isize, range.end as isize, 1))
    }

    /// The length of `qpos`.
    #[getter]
    fn nq(&self) -> usize {
        self.native.nq()
    }

    /// The length of `qvel`.
    #[getter]
    fn nv(&self) -> usize {
        self.native.nv()
    }

    /// The length of `act`.
    #[getter]
    fn na(&self) -> usize {
        self.native.na()
    }

    /// The length of `controls`.
    #[getter]
    fn nu(&self) -> usize {
        self.native.actuators().len()
    }

    /// The joints of `qpos` and `qvel`, in order.
    #[getter]
    fn joint_addresses<'py>(&self, py: Python<'py>) -> Result<Vec<Any<'py>>> {
        self.native.joint_addresses().iter().map(|joint| address(py, &self.native, joint)).collect()
    }

    /// One of them. A free body goes by its own name.
    fn joint_address<'py>(&self, py: Python<'py>, name: &str) -> Result<Any<'py>> {
        address(py, &self.native, self.native.joint_address(name)?)
    }

    /// The least and greatest value of each of them, n × 2; infinite where there is no limit.
    #[getter]
    fn joint_ranges<'py>(&self, py: Python<'py>) -> Result<Any<'py>> {
        let joints = self.native.joint_addresses();
        shaped(py, joints.iter().flat_map(|joint| joint.range), &[joints.len(), 2])
    }

    /// The same for each actuator's control.
    #[getter]
    fn control_ranges<'py>(&self, py: Python<'py>) -> Result<Any<'py>> {
        actuator_ranges(py, &self.native, |actuator| actuator.control_range)
    }

    /// The same for each actuator's force.
    #[getter]
    fn force_ranges<'py>(&self, py: Python<'py>) -> Result<Any<'py>> {
        actuator_ranges(py, &self.native, |actuator| actuator.force_range)
    }

    /// Where `qpos` ends after a unit of time at the constant rates `motion`.
    fn advance_qpos<'py>(&self, qpos: &Any<'py>, motion: &Any<'py>) -> Result<Any<'py>> {
        let arguments = [("qpos", qpos, self.nq()), ("motion", motion, self.nv())];
        combine(&self.native, native::Model::advance_qpos, arguments)
    }

    /// The shortest motion that leads from one `qpos` to another.
    fn qpos_difference<'py>(&self, start: &Any<'py>, end: &Any<'py>) -> Result<Any<'py>> {
        let arguments = [("start", start, self.nq()), ("end", end, self.nq())];
        combine(&self.native, native::Model::qpos_difference, arguments)
    }

    /// The named starting states.
    #[getter]
    fn keyframes(&self) -> Vec<&str> {
        self.native.keyframes().iter().map(|keyframe| keyframe.name.as_str()).collect()
    }

    /// What was ignored, approximated or repaired in its file.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.warnings.to_vec()
    }

    fn __repr__(&self) -> String {
        format!("<linkwork.Model {:?} of {} bodies>", self.name(), links(&self.native).count())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<(Any<'py>, Any<'py>)> {
        let bytes = PyBytes::new(py, &file::to_bytes(&self.native)?);
        let scripts: Vec<_> = self.scripts.iter().map(|script| &script.object).collect();
        reduced(py, "_model", (bytes, scripts, self.warnings()))
    }
}

/// Hands out the Python constraints in the order of their places in the file.
struct InOrder<'a>(std::slice::Iter<'a, Arc<ScriptedConstraint>>);

impl Restorer for InOrder<'_> {
    fn constraint(&mut self, saved: &Saved) -> Option<Arc<dyn Constraint>> {
        Some(ScriptedConstraint::stands_for(saved).then(|| self.0.next())??.clone())
    }
}

#[pyfunction(name = "_model")]
pub fn unpickle_model(data: &[u8], constraints: Vec<Any>, warnings: Vec<String>) -> Result<Model> {
    let scripts: Vec<_> = constraints.iter().map(ScriptedConstraint::new).collect::<Result<_>>()?;
    let native = caught(|| file::from_bytes(data, &mut InOrder(scripts.iter())))??;
    Ok(Model { warnings: warnings.into(), ..Model::new(native, &scripts) })
}

/// The built-in scenes: each one's name and description.
#[pyfunction]
pub fn scenes(py: Python<'_>) -> PyResult<Bound<'_, pyo3::types::PyDict>> {
    let entries = linkwork::scenes::catalogue().iter().map(|entry| (entry.name, entry.description));
    pyo3::types::IntoPyDict::into_py_dict(entries, py)
}

/// A snapshot of a simulation, warm starts included, from which it continues to the same bits.
#[pyclass(module = "linkwork", frozen)]
pub struct State {
    pub native: native::State,
    /// The model that this is a state of.
    #[pyo3(get)]
    pub model: Py<Model>,
}

#[pymethods]
impl State {
    /// The contents of a snapshot file.
    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.native.to_bytes())
    }

    /// Reads what `to_bytes` gave for a state of this model.
    #[staticmethod]
    fn from_bytes(model: Py<Model>, data: &[u8]) -> Result<Self> {
        unpickle_state(model, data)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<(Any<'py>, Any<'py>)> {
        reduced(py, "_state", (&self.model, self.to_bytes(py)))
    }
}

#[pyfunction(name = "_state")]
pub fn unpickle_state(model: Py<Model>, data: &[u8]) -> Result<State> {
    Ok(State { native: caught(|| native::State::from_bytes(&model.get().native, data))??, model })
}
