//! `Derivatives` of a step and the `Trajectory` of a run, of one simulation or of a batch's members.

use std::ffi::CString;
use std::sync::{Mutex, PoisonError};

use linkwork::derivatives::{self as native, Differentiator, Jacobians};
use linkwork::integration::{Model, Simulation};
use linkwork::math::nalgebra::DMatrix;
use numpy::IntoPyArray;
use numpy::ndarray::ArrayD;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::arguments::{Any, Optional, array};
use crate::failure::{Result, caught, value_error};
use crate::results::{class, record, shaped};

/// Gives a differentiator the arguments of a call.
pub fn configure(own: &mut Differentiator, smoothing: f64, parameters: Optional) -> Result<()> {
    let paths = match parameters {
        None => Vec::new(),
        Some(one) if one.extract::<String>().is_ok() => vec![one.extract()?],
        Some(all) => {
            all.try_iter()?.map(|path| path?.extract()).collect::<PyResult<Vec<String>>>()?
        }
    };
    own.set_smoothing(smoothing)?.set_parameters(paths);
    Ok(())
}

fn warn(py: Python, message: String) -> Result<()> {
    let message = CString::new(message).map_err(value_error)?;
    Ok(PyErr::warn(py, &class(py, "DerivativeWarning")?, &message, 1)?)
}

/// The size of a batch as a leading axis, or none for one simulation.
#[derive(Clone, Copy)]
pub struct Members(pub Option<usize>);

impl Members {
    fn shape(self, own: &[usize]) -> Vec<usize> {
        [self.0.as_slice(), own].concat()
    }

    /// One value, or a list with each member's.
    fn each<'py, T: IntoPyObject<'py>>(
        self,
        py: Python<'py>,
        mut values: impl Iterator<Item = T>,
    ) -> Result<Any<'py>> {
        Ok(match self.0 {
            Some(_) => Vec::from_iter(values).into_bound_py_any(py)?,
            None => values.next().into_bound_py_any(py)?,
        })
    }

    /// The Jacobians by the state, the controls and the parameters.
    fn arrays(self, py: Python, all: &[Jacobians]) -> Result<[Py<PyAny>; 3]> {
        let parts: [fn(&Jacobians) -> &DMatrix<f64>; 3] =
            [|own| &own.by_state, |own| &own.by_controls, |own| &own.by_parameters];
        let [a, b, c] = parts.map(|part| {
            let (rows, columns) = all.first().map_or((0, 0), |own| part(own).shape());
            let mut values = Vec::with_capacity(all.len() * rows * columns);
            all.iter().for_each(|own| values.extend_from_slice(part(own).as_slice()));
            let shape = self.shape(&[columns, rows]);
            let mut array = ArrayD::from_shape_vec(&shape[..], values).map_err(value_error)?;
            array.swap_axes(shape.len() - 1, shape.len() - 2);
            Result::Ok(array.into_pyarray(py).into_any().unbind())
        });
        Ok([a?, b?, c?])
    }
}

/// The Jacobians of one step. The state is (δqpos, qvel, act), of size 2 nv + na.
#[pyclass(module = "linkwork", frozen)]
pub struct Derivatives {
    /// The next state by the state.
    #[pyo3(get, name = "A")]
    a: Py<PyAny>,
    /// The next state by the controls.
    #[pyo3(get, name = "B")]
    b: Py<PyAny>,
    /// The next state by each number of each parameter in turn.
    #[pyo3(get, name = "P")]
    p: Py<PyAny>,
    /// Whether the step converged.
    #[pyo3(get)]
    converged: Py<PyAny>,
    /// Whether anything is about to change its mode, so that the derivatives are those of one side.
    #[pyo3(get)]
    on_switch: Py<PyAny>,
    /// What those things are.
    #[pyo3(get)]
    switches: Py<PyAny>,
    /// Why the derivatives are only close to the step's own, or None.
    #[pyo3(get)]
    approximation: Py<PyAny>,
    members: Members,
    /// What the sensors' Jacobians are found from, when they are first asked for.
    starts: Mutex<(Differentiator, Vec<Simulation>)>,
    of_sensors: PyOnceLock<[Py<PyAny>; 3]>,
}

impl Derivatives {
    pub fn new(
        py: Python,
        members: Members,
        settings: Differentiator,
        found: Vec<(Simulation, Jacobians)>,
    ) -> Result<Self> {
        let (starts, all): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let caveats = || all.iter().map(|own| &own.caveats);
        if caveats().any(|own| !own.is_converged) {
            warn(py, "the step did not converge, so its derivatives are unreliable".into())?;
        } else if let Some(cause) = caveats().find_map(|own| own.approximation) {
            warn(py, format!("the step's derivatives are approximate, since {cause}"))?;
        }
        let describe = |(own, start): (&native::Caveats, &Simulation)| {
            own.switches.iter().map(|role| role.describe(start.model())).collect::<Vec<_>>()
        };
        let [a, b, p] = members.arrays(py, &all)?;
        Ok(Self {
            a,
            b,
            p,
            converged: members.each(py, caveats().map(|own| own.is_converged))?.unbind(),
            on_switch: members.each(py, caveats().map(|own| !own.switches.is_empty()))?.unbind(),
            switches: members.each(py, caveats().zip(&starts).map(describe))?.unbind(),
            approximation: members
                .each(py, caveats().map(|own| own.approximation.map(|cause| cause.to_string())))?
                .unbind(),
            members,
            starts: Mutex::new((settings, starts)),
            of_sensors: PyOnceLock::new(),
        })
    }

    fn of_sensors(&self, py: Python, part: usize) -> Result<Py<PyAny>> {
        let all = self.of_sensors.get_or_try_init(py, || {
            let find = || {
                let (settings, starts) =
                    &*self.starts.lock().unwrap_or_else(PoisonError::into_inner);
                let mut own = settings.clone();
                starts
                    .iter()
                    .map(|start| Ok(own.sensor_jacobians(start)?))
                    .collect::<Result<Vec<_>>>()
            };
            self.members.arrays(py, &py.detach(|| caught(find))??)
        })?;
        Ok(all[part].clone_ref(py))
    }
}

#[pymethods]
impl Derivatives {
    /// `sensordata` after the step, by the state before it.
    #[getter(C)]
    fn c(&self, py: Python) -> Result<Py<PyAny>> {
        self.of_sensors(py, 0)
    }

    /// The same by the controls.
    #[getter(D)]
    fn d(&self, py: Python) -> Result<Py<PyAny>> {
        self.of_sensors(py, 1)
    }

    /// The same by the parameters.
    #[getter(Q)]
    fn q(&self, py: Python) -> Result<Py<PyAny>> {
        self.of_sensors(py, 2)
    }
}

/// A run under given controls, which can give the gradient of any function of its states.
#[pyclass(module = "linkwork", frozen)]
pub struct Trajectory {
    /// `qpos` after each step.
    #[pyo3(get)]
    qpos: Py<PyAny>,
    /// `qvel` after each step.
    #[pyo3(get)]
    qvel: Py<PyAny>,
    /// How many steps missed a tolerance.
    #[pyo3(get)]
    unconverged_steps: Py<PyAny>,
    runs: Mutex<Vec<native::Trajectory>>,
    model: Model,
    members: Members,
    steps: usize,
}

impl Trajectory {
    pub fn new(
        py: Python,
        members: Members,
        model: Model,
        steps: usize,
        runs: Vec<native::Trajectory>,
    ) -> Result<Self> {
        let list = |part: fn(&native::Trajectory) -> &[f64], width: usize| {
            let values = runs.iter().map(part).collect::<Vec<_>>().concat();
            Result::Ok(shaped(py, values, &members.shape(&[steps, width]))?.unbind())
        };
        Ok(Self {
            qpos: list(native::Trajectory::qpos, model.nq())?,
            qvel: list(native::Trajectory::qvel, model.nv())?,
            unconverged_steps: members
                .each(py, runs.iter().map(|own| own.unconverged_steps()))?
                .unbind(),
            runs: runs.into(),
            model,
            members,
            steps,
        })
    }
}

#[pymethods]
impl Trajectory {
    /// The gradient of a function whose slopes by `qpos` and `qvel` are given, in the shapes of those.
    #[pyo3(signature = (qpos=None, qvel=None))]
    fn gradient<'py>(&self, py: Python<'py>, qpos: Optional, qvel: Optional) -> Result<Any<'py>> {
        let (Self { model, members, steps, .. }, nv) = (self, self.model.nv());
        let slopes = |name, given: Optional, width| {
            let shape = members.shape(&[*steps, width]);
            given.map_or_else(
                || Ok(vec![0.0; shape.iter().product()]),
                |own| array(name, own, &shape),
            )
        };
        let (by_qpos, by_qvel) = (slopes("qpos", qpos, model.nq())?, slopes("qvel", qvel, nv)?);
        let find = || match &self.runs.lock().unwrap_or_else(PoisonError::into_inner)[..] {
            [run] => run.gradient(&by_qpos, &by_qvel).map(|own| vec![own]),
            runs => native::Trajectory::gradients(runs, &by_qpos, &by_qvel),
        };
        let all = py.detach(|| caught(find))??;
        let total = |count: fn(&native::Gradient) -> usize| all.iter().map(count).sum::<usize>();
        if total(|own| own.unconverged_steps) > 0 {
            warn(py, "some steps did not converge, so the gradient is unreliable".into())?;
        } else if total(|own| own.approximate_steps) > 0 {
            warn(py, "some steps have only approximate derivatives; see approximate_steps".into())?;
        }
        let list = |part: &dyn Fn(&native::Gradient) -> &[f64], shape: &[usize]| {
            shaped(py, all.iter().flat_map(|own| part(own).to_vec()), &members.shape(shape))
        };
        let vector = |part: &dyn Fn(&native::Gradient) -> &[f64]| {
            list(part, &[all.first().map_or(0, |own| part(own).len())])
        };
        let fields = (
            vector(&|own| &own.state)?,
            vector(&|own| &own.qpos)?,
            vector(&|own| &own.state[nv..2 * nv])?,
            vector(&|own| &own.state[2 * nv..])?,
            list(&|own| &own.controls, &[*steps, model.actuators().len()])?,
            vector(&|own| &own.parameters)?,
            members.each(py, all.iter().map(|own| own.switch_steps))?,
            members.each(py, all.iter().map(|own| own.approximate_steps))?,
        );
        record(py, "Gradient", fields)
    }
}
