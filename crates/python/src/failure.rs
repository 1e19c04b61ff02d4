//! Rust errors and panics as Python exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;

use linkwork::analysis;
use linkwork::assembly::ProblemError;
use linkwork::formats::{self, ErrorKind};
use linkwork::integration::Error;
use linkwork::solvers::SolveError;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(linkwork._types, SimulationError);

pub type Result<T> = std::result::Result<T, Failure>;

/// A Python exception that any of linkwork's errors converts to.
pub struct Failure(pub PyErr);

pub fn value_error(message: impl ToString) -> Failure {
    Failure(PyValueError::new_err(message.to_string()))
}

/// The `OSError` subclass that Python's own `open` would raise.
pub fn os_error(path: &Path, error: &std::io::Error) -> Failure {
    let (message, path) = (error.to_string(), path.as_os_str().to_owned());
    let message = message.split(" (os error").next().unwrap_or_default().to_owned();
    Failure(PyOSError::new_err((error.raw_os_error(), message, path)))
}

/// Raises `FileNotFoundError` and its kin before a reader turns them into text.
pub fn expect_file(path: &Path) -> Result<()> {
    path.metadata().map(drop).map_err(|error| os_error(path, &error))
}

/// Carries an exception out through engine code that has no way to return it, to [`caught`].
pub fn throw(failure: Failure) -> ! {
    resume_unwind(Box::new(failure))
}

/// Runs `work`, turning what it [`throw`]s, or a panic, into the outer error.
pub fn caught<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast::<Failure>() {
        Ok(failure) => *failure,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Failure(PyRuntimeError::new_err(format!("internal error in linkwork: {text}")))
        }
    })
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::NonFinite { .. } | Error::CannotClose { .. } | Error::Problem(_) => {
                Self(SimulationError::new_err(error.to_string()))
            }
            Error::Io { path, source, .. } => os_error(&path, &source),
            _ => value_error(error),
        }
    }
}

impl From<analysis::Error> for Failure {
    fn from(error: analysis::Error) -> Self {
        match error {
            analysis::Error::Simulation(error) => error.into(),
            _ => Self(SimulationError::new_err(error.to_string())),
        }
    }
}

impl From<formats::Error> for Failure {
    fn from(error: formats::Error) -> Self {
        match error.kind() {
            ErrorKind::Io => Self(PyOSError::new_err(error.to_string())),
            _ => value_error(error),
        }
    }
}

impl From<ProblemError> for Failure {
    fn from(error: ProblemError) -> Self {
        match error {
            ProblemError::Io { .. } => Self(PyOSError::new_err(error.to_string())),
            _ => value_error(error),
        }
    }
}

impl From<SolveError> for Failure {
    fn from(error: SolveError) -> Self {
        value_error(error)
    }
}
