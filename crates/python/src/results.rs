//! Results as NumPy arrays, SciPy matrices and the data classes of `_types.py`.

use linkwork::assembly::nalgebra_sparse::CscMatrix;
use linkwork::math::{Quat, Vec3, Wrench};
use numpy::PyArray1;
use numpy::ndarray::ArrayD;
use numpy::prelude::*;
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;

use crate::arguments::Any;
use crate::failure::{Result, value_error};

/// A new array that owns these values.
pub fn flat(py: Python<'_>, values: impl IntoIterator<Item = f64>) -> Any<'_> {
    PyArray1::from_vec(py, values.into_iter().collect()).into_any()
}

/// The same in a shape, row by row.
pub fn shaped<'py>(
    py: Python<'py>,
    values: impl IntoIterator<Item = f64>,
    shape: &[usize],
) -> Result<Any<'py>> {
    let array = ArrayD::from_shape_vec(shape, values.into_iter().collect());
    Ok(array.map_err(value_error)?.into_pyarray(py).into_any())
}

pub fn vector<'py>(py: Python<'py>, vector: &Vec3) -> Any<'py> {
    flat(py, vector.iter().copied())
}

pub fn wrench(py: Python<'_>, wrench: Wrench) -> Any<'_> {
    flat(py, <[f64; 6]>::from(wrench))
}

pub fn quaternion(q: &Quat) -> [f64; 4] {
    [q.w, q.i, q.j, q.k]
}

/// A `scipy.sparse.csc_array`. SciPy is imported only when a matrix is asked for.
pub fn sparse<'py>(py: Python<'py>, matrix: &CscMatrix<f64>) -> Result<Any<'py>> {
    let (offsets, rows, values) = matrix.csc_data();
    let indices = |list: &[usize]| PyArray1::from_iter(py, list.iter().map(|&k| k as i64));
    let parts = (PyArray1::from_slice(py, values), indices(rows), indices(offsets));
    let shape = (matrix.nrows(), matrix.ncols());
    Ok(py.import("scipy.sparse")?.call_method1("csc_array", (parts, shape))?)
}

/// Something that `_types.py` defines.
pub fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Any<'py>> {
    py.import("linkwork._types")?.getattr(name)
}

/// One of the data classes.
pub fn record<'py>(py: Python<'py>, name: &str, fields: impl PyCallArgs<'py>) -> Result<Any<'py>> {
    Ok(class(py, name)?.call1(fields)?)
}

/// What `__reduce__` returns: a function of this module, and its arguments. Pickles hold the
/// function's name, so it can never change.
pub fn reduced<'py>(
    py: Python<'py>,
    function: &str,
    arguments: impl IntoPyObject<'py>,
) -> Result<(Any<'py>, Any<'py>)> {
    let function = py.import("linkwork._linkwork")?.getattr(function)?;
    Ok((function, pyo3::IntoPyObjectExt::into_bound_py_any(arguments, py)?))
}
