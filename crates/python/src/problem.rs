//! `Problem`: what a solver sees.

use std::path::PathBuf;

use linkwork::assembly::{self as native, Law};
use linkwork::formats::fclib;
use linkwork::integration::{Linearization, Model};
use linkwork::solvers::Settings;
use linkwork::{ProblemFile, ProblemFileError};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::arguments::{ANY, Any, Optional, array, choice, count, finite, square_matrix};
use crate::failure::{Failure, Result, caught, expect_file, value_error};
use crate::model::warn;
use crate::results::{class, flat, record, reduced, sparse};
use crate::scripts::Chosen;

/// Find impulses p such that the row velocities u = W p + q obey each group's law.
#[pyclass(module = "linkwork", frozen)]
pub struct Problem {
    file: ProblemFile,
    /// What each row is there for, if the problem came from a simulation.
    #[pyo3(get)]
    roles: Vec<String>,
    /// The body of each six columns of J, if the problem came from a simulation.
    #[pyo3(get)]
    bodies: Vec<String>,
    w: PyOnceLock<Py<PyAny>>,
}

impl From<ProblemFile> for Problem {
    fn from(file: ProblemFile) -> Self {
        Self { file, roles: Vec::new(), bodies: Vec::new(), w: PyOnceLock::new() }
    }
}

impl From<native::Problem> for Problem {
    fn from(problem: native::Problem) -> Self {
        ProblemFile::from(problem).into()
    }
}

impl Problem {
    pub fn of_step(step: Linearization, model: &Model) -> Result<Self> {
        let mut problem = Self::from(step.problem);
        problem.file.warm_start = Some(step.solution.impulses);
        problem.roles = step.rows.iter().map(|role| role.describe(model)).collect();
        for body in step.bodies {
            problem.bodies.push(model.body(body)?.name.clone());
        }
        Ok(problem)
    }

    fn native(&self) -> &native::Problem {
        &self.file.problem
    }

    fn impulses(&self, name: &str, value: &Any) -> Result<Vec<f64>> {
        array(name, value, &[self.native().row_count()])
    }
}

/// The law and the number of rows of a `Group`.
fn law(group: &Any) -> Result<(Law, usize)> {
    if !group.is_instance(&class(group.py(), "Group")?)? {
        return Err(PyTypeError::new_err("each of groups must be a linkwork.Group").into());
    }
    let (name, rows): (String, i64) =
        (group.getattr("law")?.extract()?, group.getattr("size")?.extract()?);
    let (lower, upper) = (group.getattr("lower")?.extract()?, group.getattr("upper")?.extract()?);
    let [sliding, torsional, rolling]: [f64; 3] = group.getattr("friction")?.extract()?;
    let cone = Law::Cone { sliding, torsional, rolling };
    let laws = [
        ("equality", Law::Equality),
        ("bounded", Law::Bounded { lower, upper }),
        ("cone", cone),
        ("convex-cone", cone.relaxed()),
    ];
    Ok((choice("the law of groups", &name, &laws)?, count("the size of groups", rows)?))
}

#[pymethods]
#[allow(non_snake_case)]
impl Problem {
    #[new]
    fn new(W: &Any, q: &Any, groups: Vec<Any>) -> Result<Self> {
        let (q, groups) =
            (array("q", q, &[ANY])?, groups.iter().map(law).collect::<Result<Vec<_>>>()?);
        Ok(native::Problem::explicit(square_matrix("W", W, q.len())?, &q, &groups)?.into())
    }

    /// The linear complementarity problem y = A x + b, x ≥ 0, y ≥ 0, xᵀy = 0.
    #[staticmethod]
    fn lcp(A: &Any, b: &Any) -> Result<Self> {
        let b = array("b", b, &[ANY])?;
        let groups = vec![(Law::UNILATERAL, 1); b.len()];
        Ok(native::Problem::explicit(square_matrix("A", A, b.len())?, &b, &groups)?.into())
    }

    /// Reads an FCLIB file, or one that `save` or `linkwork run --dump-problem` wrote.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> Result<Self> {
        expect_file(&path)?;
        let file =
            py.detach(|| caught(|| ProblemFile::load(path)))?.map_err(|error| match error {
                ProblemFileError::Native(error) => Failure::from(error),
                ProblemFileError::Fclib(error) => Failure::from(error),
                other => value_error(other),
            })?;
        warn(py, &file.warnings).map(|_| file.into())
    }

    /// Writes the problem and its warm start in linkwork's own exact format.
    fn save(&self, path: PathBuf) -> Result<()> {
        Ok(self.native().save(path, self.file.warm_start.as_deref())?)
    }

    /// Writes FCLIB's "local" or "global" form. Returns this problem's row for each of the file's.
    #[pyo3(signature = (path, form="local"))]
    fn save_fclib(&self, path: PathBuf, form: &str) -> Result<Vec<Option<usize>>> {
        let is_local = choice("form", form, &[("local", true), ("global", false)])?;
        Ok(if is_local { fclib::save_local } else { fclib::save_global }(self.native(), path)?)
    }

    /// J M⁻¹ Jᵀ with the compliance on its diagonal.
    #[getter(W)]
    fn w(&self, py: Python) -> Result<&Py<PyAny>> {
        self.w.get_or_try_init(py, || Ok(sparse(py, &self.native().condensed().0)?.unbind()))
    }

    /// The row velocities if no row acted.
    #[getter]
    fn q<'py>(&self, py: Python<'py>) -> Any<'py> {
        flat(py, self.native().free_row_velocities())
    }

    /// The mass matrix, or `None` if the problem has only W.
    #[getter(M)]
    fn mass<'py>(&self, py: Python<'py>) -> Result<Option<Any<'py>>> {
        self.native().mass_matrix().map(|matrix| sparse(py, &matrix)).transpose()
    }

    /// The Jacobian, or `None` if the problem has only W.
    #[getter(J)]
    fn jacobian<'py>(&self, py: Python<'py>) -> Result<Option<Any<'py>>> {
        self.native().jacobian().map(|matrix| sparse(py, &matrix)).transpose()
    }

    /// J M⁻¹ Jᵀ + β E.
    #[pyo3(signature = (beta=0.0))]
    fn delassus<'py>(&self, py: Python<'py>, beta: f64) -> Result<Any<'py>> {
        sparse(py, &self.native().delassus(finite("beta", beta)?))
    }

    /// The velocities v* if no row acted.
    #[getter]
    fn free_velocities<'py>(&self, py: Python<'py>) -> Any<'py> {
        flat(py, self.native().free_velocities().iter().copied())
    }

    /// The b of u = J v − b + C p.
    #[getter]
    fn bias<'py>(&self, py: Python<'py>) -> Any<'py> {
        flat(py, self.native().bias().iter().copied())
    }

    /// The diagonal of C.
    #[getter]
    fn compliance<'py>(&self, py: Python<'py>) -> Any<'py> {
        flat(py, self.native().compliance().iter().copied())
    }

    /// The impulses that `solve` starts from, or `None` for a cold start.
    #[getter]
    fn warm_start<'py>(&self, py: Python<'py>) -> Option<Any<'py>> {
        self.file.warm_start.clone().map(|impulses| flat(py, impulses))
    }

    /// The groups, which take up the rows in order.
    #[getter]
    fn groups<'py>(&self, py: Python<'py>) -> Result<Vec<Any<'py>>> {
        let group = |group: &native::Group| {
            let rows = group.rows().len();
            match *group.law() {
                Law::Equality => record(py, "Group", ("equality", rows, -f64::INFINITY)),
                Law::Bounded { lower, upper } => {
                    record(py, "Group", ("bounded", rows, lower, upper))
                }
                Law::Cone { sliding, torsional, rolling } => {
                    let friction = (sliding, torsional, rolling);
                    record(py, "Group", ("cone", rows, 0.0, f64::INFINITY, friction))
                }
                Law::ConvexCone { sliding, torsional, rolling } => {
                    let friction = (sliding, torsional, rolling);
                    record(py, "Group", ("convex-cone", rows, 0.0, f64::INFINITY, friction))
                }
                other => Err(value_error(format!("{other:?} has no Python form"))),
            }
        };
        self.native().groups().iter().map(group).collect()
    }

    /// The impulses, moved into each group's admissible set. The laws hold where p = project(p − ρ u).
    fn project<'py>(&self, impulses: &Any<'py>) -> Result<Any<'py>> {
        let mut p = self.impulses("impulses", impulses)?;
        self.native().groups().iter().for_each(|group| group.law().project(&mut p[group.rows()]));
        Ok(flat(impulses.py(), p))
    }

    /// The error that every solver reports, in m/s or rad/s.
    fn residual(&self, impulses: &Any) -> Result<f64> {
        let solution = self.native().warm_start(&self.impulses("impulses", impulses)?)?;
        Ok(self.native().residual(&solution).value)
    }

    /// The error by which FCLIB judges a solution.
    fn fclib_error(&self, impulses: &Any) -> Result<f64> {
        Ok(fclib::error(self.native(), &self.impulses("impulses", impulses)?)?)
    }

    /// Solves with a built-in solver or your own. For an FCLIB file, `tolerance` and the result's
    /// residual are FCLIB's error.
    #[pyo3(signature = (solver=None, *, tolerance=1e-8, iterations=None, start=None, factorization="auto"))]
    fn solve<'py>(
        &self,
        py: Python<'py>,
        solver: Optional,
        tolerance: f64,
        iterations: Option<i64>,
        start: Optional,
        factorization: &str,
    ) -> Result<Any<'py>> {
        let (solver, mut file) =
            (Chosen::new(py, solver, factorization)?.solver, self.file.clone());
        let mut settings = Settings::with_tolerance(tolerance);
        settings.iterations = iterations.map(|limit| count("iterations", limit)).transpose()?;
        settings.history = true;
        if let Some(start) = start {
            file.warm_start = Some(self.impulses("start", start)?);
        }
        let (solution, report) = py.detach(|| caught(|| file.solve(&*solver, &settings)))??;
        let [p, v, history] =
            [solution.impulses, solution.velocities, report.history].map(|x| flat(py, x));
        let (status, residual) = (report.status.to_string(), report.residual.value);
        record(py, "Solution", (p, v, status, residual, report.iterations, history))
    }

    fn __len__(&self) -> usize {
        self.native().row_count()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<(Any<'py>, Any<'py>)> {
        let text = self.native().to_text(self.file.warm_start.as_deref())?;
        reduced(py, "_problem", (text, self.file.is_fclib, &self.roles, &self.bodies))
    }
}

#[pyfunction(name = "_problem")]
pub fn unpickle_problem(
    text: &str,
    is_fclib: bool,
    roles: Vec<String>,
    bodies: Vec<String>,
) -> Result<Problem> {
    let (problem, warm_start) = native::Problem::from_text(text)?;
    let mut problem = Problem { roles, bodies, ..problem.into() };
    (problem.file.warm_start, problem.file.is_fclib) = (warm_start, is_fclib);
    Ok(problem)
}
