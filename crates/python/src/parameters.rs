//! Parameters by path.

use linkwork::integration::Model;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyMapping};

use crate::arguments::{Any, as_floats};
use crate::failure::{Result, value_error};
use crate::results::shaped;
use crate::sensors::read_only;

/// A float, a vector, or the matrix of an inertia.
pub fn parameter<'py>(py: Python<'py>, model: &Model, path: &str) -> Result<Any<'py>> {
    let values = model.parameter(path)?;
    let shape = match values[..] {
        [value] => return Ok(PyFloat::new(py, value).into_any()),
        _ if values.len() == 9 => vec![3, 3],
        _ => vec![values.len()],
    };
    read_only(shaped(py, values, &shape)?)
}

/// Each path of a mapping with its numbers, which the model checks.
pub fn changes(mapping: &Bound<PyMapping>) -> Result<Vec<(String, Vec<f64>)>> {
    let change = |item: Any| {
        let (path, value): (String, Any) = item.extract()?;
        let values = match value.cast::<PyFloat>() {
            Ok(number) => vec![number.value()],
            Err(_) => as_floats(&path, &value)?.to_vec().map_err(value_error)?,
        };
        Ok((path, values))
    };
    mapping.items()?.iter().map(change).collect()
}
