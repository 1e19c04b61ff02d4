//! `StepReport`. Every step returns one, so unlike the other results it is a native class.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// The worst of the steps that one call took.
#[pyclass(module = "linkwork", frozen, get_all, eq)]
#[derive(PartialEq)]
pub struct StepReport {
    /// One of converged, iteration_limit, stalled and non_finite.
    pub status: String,
    /// The largest error that a solver left, m/s or rad/s.
    pub residual: f64,
    /// The largest distance by which a joint was open, m.
    pub joint_gap: f64,
    /// The largest angle by which a joint was open, rad.
    pub angular_gap: f64,
    /// The deepest overlap of two shapes, m.
    pub penetration: f64,
    /// The solver's iterations, in all.
    pub iterations: usize,
    /// The steps that missed a tolerance.
    pub unconverged_steps: usize,
    /// What had the largest residual, if a step did not converge.
    pub worst_row: Option<String>,
    /// What gave way the most, if a step had no exact solution or no budget left to find it.
    pub gave_way: Option<String>,
    /// How far that gave in one step, m or rad.
    pub gave_way_distance: f64,
}

impl StepReport {
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = PyDict::new(py);
        fields.set_item("status", &self.status)?;
        fields.set_item("residual", self.residual)?;
        fields.set_item("joint_gap", self.joint_gap)?;
        fields.set_item("angular_gap", self.angular_gap)?;
        fields.set_item("penetration", self.penetration)?;
        fields.set_item("iterations", self.iterations)?;
        fields.set_item("unconverged_steps", self.unconverged_steps)?;
        fields.set_item("worst_row", &self.worst_row)?;
        if self.gave_way.is_some() {
            fields.set_item("gave_way", &self.gave_way)?;
            fields.set_item("gave_way_distance", self.gave_way_distance)?;
        }
        Ok(fields)
    }
}

#[pymethods]
impl StepReport {
    // Pickles call this, so a field that is added needs a default.
    #[new]
    #[pyo3(signature = (
        *, status, residual, joint_gap, angular_gap, penetration, iterations, unconverged_steps,
        worst_row, gave_way=None, gave_way_distance=0.0
    ))]
    fn new(
        status: String,
        residual: f64,
        joint_gap: f64,
        angular_gap: f64,
        penetration: f64,
        iterations: usize,
        unconverged_steps: usize,
        worst_row: Option<String>,
        gave_way: Option<String>,
        gave_way_distance: f64,
    ) -> Self {
        Self {
            status,
            residual,
            joint_gap,
            angular_gap,
            penetration,
            iterations,
            unconverged_steps,
            worst_row,
            gave_way,
            gave_way_distance,
        }
    }

    /// Whether every step met its tolerances.
    #[getter]
    fn converged(&self) -> bool {
        self.unconverged_steps == 0
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let fields = self.fields(py)?.iter().map(|(name, value)| format!("{name}={value:?}"));
        Ok(format!("StepReport({})", fields.collect::<Vec<_>>().join(", ")))
    }

    fn __getnewargs_ex__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        Ok((PyTuple::empty(py), self.fields(py)?))
    }
}
