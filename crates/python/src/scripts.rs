//! Solvers and constraints written in Python. Their exceptions are thrown through the engine.

use std::fmt;
use std::sync::Arc;

use linkwork::assembly::{self, Solution};
use linkwork::constraints::{self, BodyPose, Constraint, Context, Jacobian, Saved, Unit};
use linkwork::math::{Pose, Quat, Vec3, nalgebra::Quaternion};
use linkwork::solvers::{Report, Settings, SolveError, Solver, Workspace};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arguments::{Any, array, choice};
use crate::failure::{Result, caught, throw, value_error};
use crate::problem::Problem;
use crate::results::{flat, record, shaped};

/// The kind under which a model file holds the place of a Python constraint.
const KIND: &str = "python";
/// The most bodies, and the most rows, of one Python constraint.
const MOST: usize = 1000;

/// A built-in solver or a user's, with the Python value that named it.
#[derive(Clone)]
pub struct Chosen {
    pub solver: Arc<dyn Solver>,
    pub source: Arc<Py<PyAny>>,
    pub is_script: bool,
    /// The name of its factorisation.
    pub factorization: String,
}

impl Chosen {
    /// From a name, an object with a `solve` method, or `None` for the default.
    pub fn new(py: Python, solver: Option<&Any>, factorization: &str) -> Result<Self> {
        let mut chosen = Self::with_default_factorization(py, solver)?;
        if factorization != chosen.factorization {
            let method = linkwork::factorization_named(factorization).map_err(value_error)?;
            chosen.solver = chosen.solver.with_factorization(method).map_err(value_error)?;
            chosen.factorization = factorization.to_owned();
        }
        Ok(chosen)
    }

    fn with_default_factorization(py: Python, solver: Option<&Any>) -> Result<Self> {
        let factorization = "auto".to_owned();
        let solver =
            solver.cloned().unwrap_or_else(|| pyo3::intern!(py, "auto").clone().into_any());
        let source = Arc::new(solver.clone().unbind());
        if let Ok(name) = solver.extract::<String>() {
            let solver = linkwork::solver_named(&name).map_err(value_error)?;
            return Ok(Self { solver, source, is_script: false, factorization });
        }
        if !solver.hasattr("solve")? {
            let cause = "solver must be a name or an object with a solve method";
            return Err(PyTypeError::new_err(cause).into());
        }
        let script =
            ScriptedSolver { name: solver.get_type().name()?.to_string(), object: source.clone() };
        Ok(Self { solver: Arc::new(script), source, is_script: true, factorization })
    }
}

#[derive(Clone)]
struct ScriptedSolver {
    name: String,
    object: Arc<Py<PyAny>>,
}

impl Solver for ScriptedSolver {
    fn name(&self) -> &str {
        &self.name
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        Box::new(self.clone())
    }
}

impl ScriptedSolver {
    fn call(
        &self,
        problem: &assembly::Problem,
        settings: &Settings,
        start: &[f64],
    ) -> Result<Vec<f64>> {
        Python::attach(|py| {
            let (copy, start) = (Problem::from(problem.clone()), flat(py, start.iter().copied()));
            let arguments = (copy, start, settings.target.min(settings.tolerance));
            let result = self.object.bind(py).call_method1("solve", arguments)?;
            array(&format!("the result of {}.solve", self.name), &result, &[problem.row_count()])
        })
    }
}

impl Workspace for ScriptedSolver {
    fn solve(
        &mut self,
        problem: &assembly::Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> std::result::Result<Report, SolveError> {
        if problem.row_count() == 0 {
            return Ok(Report::default());
        }
        let mut change =
            self.call(problem, settings, &solution.impulses).unwrap_or_else(|e| throw(e));
        change.iter_mut().zip(&solution.impulses).for_each(|(new, old)| *new -= old);
        problem
            .groups()
            .iter()
            .for_each(|group| problem.apply(group, &change[group.rows()], solution));
        let mut report = Report::new(problem.residual(solution), settings.tolerance, 1);
        report.history.extend(settings.history.then_some(report.residual.value));
        Ok(report)
    }
}

/// An object with `rows`, `body_count`, `error` and `jacobian`.
pub struct ScriptedConstraint {
    pub object: Py<PyAny>,
    name: String,
    rows: Vec<Unit>,
    body_count: usize,
}

impl fmt::Debug for ScriptedConstraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl ScriptedConstraint {
    pub fn new(object: &Any) -> Result<Arc<Self>> {
        let units =
            [("length", Unit::Length), ("angle", Unit::Angle), ("velocity", Unit::Velocity)];
        let rows: Vec<String> = object.getattr("rows")?.extract()?;
        let rows: Vec<_> =
            rows.iter().map(|row| choice("rows", row, &units)).collect::<Result<_>>()?;
        let body_count = object.getattr("body_count")?.extract::<i64>()? as usize;
        if !(1..=MOST).contains(&body_count) || !(1..=MOST).contains(&rows.len()) {
            return Err(value_error(format!("body_count and len(rows) must be from 1 to {MOST}")));
        }
        let name = object.get_type().name()?.to_string();
        Ok(Arc::new(Self { object: object.clone().unbind(), name, rows, body_count }))
    }

    pub fn stands_for(saved: &Saved) -> bool {
        saved.kind == KIND
    }

    fn call(&self, method: &str, context: &Context, shape: &[usize]) -> Vec<f64> {
        let call = |py: Python| {
            let (count, bodies) = (self.body_count, (0..self.body_count).map(|k| context.body(k)));
            let origins = bodies.clone().flat_map(|body| body.point(&Vec3::zeros()).data.0[0]);
            let centers = bodies.clone().flat_map(|body| body.center().data.0[0]);
            let rotations = bodies.flat_map(|body| body.rotation().transpose().data.0).flatten();
            let (origins, centers) =
                (shaped(py, origins, &[count, 3])?, shaped(py, centers, &[count, 3])?);
            let rotations = shaped(py, rotations, &[count, 3, 3])?;
            let fields = (context.time(), context.step(), origins, centers, rotations);
            let result =
                self.object.bind(py).call_method1(method, (record(py, "Context", fields)?,))?;
            array(&format!("the result of {}.{method}", self.name), &result, shape)
        };
        Python::attach(call).unwrap_or_else(|failure| throw(failure))
    }
}

impl Constraint for ScriptedConstraint {
    fn rows(&self) -> &[Unit] {
        &self.rows
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        error.copy_from_slice(&self.call("error", context, &[self.rows.len()]));
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let entries = self.call("jacobian", context, &[self.rows.len(), 6 * self.body_count]);
        for (k, block) in entries.as_chunks::<6>().0.iter().enumerate() {
            jacobian.block_mut(k % self.body_count)[k / self.body_count] = *block;
        }
    }

    fn body_count(&self) -> usize {
        self.body_count
    }

    fn save(&self) -> Option<Saved> {
        Some(Saved::new(KIND, Vec::new()))
    }
}

/// Compares a constraint's Jacobian with finite differences of its error, with its bodies at these
/// positions and orientations. Raises `ValueError` naming the first wrong entry.
#[pyfunction]
#[pyo3(signature = (constraint, positions, orientations, *, tolerance=1e-6))]
pub fn check_jacobian(
    constraint: &Any,
    positions: &Any,
    orientations: &Any,
    tolerance: f64,
) -> Result<()> {
    let constraint = ScriptedConstraint::new(constraint)?;
    let positions = array("positions", positions, &[constraint.body_count, 3])?;
    let orientations = array("orientations", orientations, &[constraint.body_count, 4])?;
    let mut poses = Vec::new();
    for (&at, &[w, x, y, z]) in positions.as_chunks::<3>().0.iter().zip(orientations.as_chunks().0)
    {
        let rotation = Quat::try_new(Quaternion::new(w, x, y, z), 0.0);
        let rotation = rotation.ok_or_else(|| value_error("orientations must not be zero"))?;
        // An offset centre of mass shows up arms that are measured from the origin instead.
        poses.push(BodyPose::new(
            &Pose::from_parts(at.into(), rotation),
            Vec3::new(0.03, -0.02, 0.05),
        ));
    }
    let bodies: Vec<u32> = (0..poses.len() as u32).collect();
    let tolerance = crate::arguments::finite("tolerance", tolerance)?;
    let check =
        || constraints::check_jacobian(&*constraint, &Context::new(&poses, &bodies), tolerance);
    caught(check)?.map_err(value_error)
}
