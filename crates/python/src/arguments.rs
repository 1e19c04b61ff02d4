//! Checked arguments. Every error names the argument.

use linkwork::assembly::nalgebra_sparse::{CooMatrix, CscMatrix};
use linkwork::math::nalgebra::Quaternion;
use linkwork::math::{Pose, Quat, Twist, Vec3};
use numpy::prelude::*;
use numpy::{PyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;

use crate::failure::{Failure, Result, value_error};

pub type Any<'py> = Bound<'py, PyAny>;
pub type Optional<'a, 'py> = Option<&'a Any<'py>>;

/// In a shape, a dimension of any size.
pub const ANY: usize = usize::MAX;

fn shape_text(shape: &[usize]) -> String {
    let size = |&size: &usize| if size == ANY { "n".into() } else { size.to_string() };
    let sizes: Vec<String> = shape.iter().map(size).collect();
    format!("({}{})", sizes.join(", "), if shape.len() == 1 { "," } else { "" })
}

pub fn as_floats<'py>(name: &str, value: &Any<'py>) -> Result<Bound<'py, PyArrayDyn<f64>>> {
    if let Ok(array) = value.cast::<PyArrayDyn<f64>>()
        && array.is_c_contiguous()
        && array.is_aligned()
    {
        return Ok(array.clone());
    }
    let refuse = |cause: String| value_error(format!("{name} must hold real numbers: {cause}"));
    let array = value.py().import("numpy")?.call_method1("asarray", (value,));
    let array = array.map_err(|error| refuse(error.to_string()))?;
    let kind = array.cast::<PyUntypedArray>().map_err(PyErr::from)?.dtype();
    if !b"biuf".contains(&kind.kind()) {
        return Err(refuse(format!("its dtype is {kind}")));
    }
    let floats = array.call_method1("astype", ("float64", "C"))?;
    Ok(floats.cast_into().map_err(PyErr::from)?)
}

/// The shape of anything array-like.
pub fn shape_of(name: &str, value: &Any) -> Result<Vec<usize>> {
    Ok(as_floats(name, value)?.shape().to_vec())
}

/// The finite entries of anything array-like that has this shape, row by row.
pub fn array(name: &str, value: &Any, shape: &[usize]) -> Result<Vec<f64>> {
    let array = as_floats(name, value)?;
    let fits = |(&found, &needed): (&usize, &usize)| found == needed || needed == ANY;
    if array.ndim() != shape.len() || !array.shape().iter().zip(shape).all(fits) {
        let (needed, found) = (shape_text(shape), shape_text(array.shape()));
        return Err(value_error(format!("{name} must have shape {needed}, not {found}")));
    }
    let values = array.to_vec().map_err(|error| value_error(format!("{name}: {error}")))?;
    values.iter().try_for_each(|&value| finite(name, value).map(drop))?;
    Ok(values)
}

pub fn finite(name: &str, value: f64) -> Result<f64> {
    if value.is_finite() {
        return Ok(value);
    }
    Err(value_error(format!("{name} must be finite, not {value}")))
}

/// Checks several numbers at once.
pub fn all_finite(values: &[(&str, f64)]) -> Result<()> {
    values.iter().try_for_each(|&(name, value)| finite(name, value).map(drop))
}

pub fn count(name: &str, value: i64) -> Result<usize> {
    value
        .try_into()
        .map_err(|_| value_error(format!("{name} must not be negative, but is {value}")))
}

pub fn vector(name: &str, value: &Any) -> Result<Vec3> {
    array(name, value, &[3]).map(Vec3::from_vec)
}

pub fn vector_or(name: &str, value: Optional, default: Vec3) -> Result<Vec3> {
    value.map_or(Ok(default), |value| vector(name, value))
}

/// From (w, x, y, z) of any length but zero.
pub fn unit_quaternion(name: &str, q: &[f64]) -> Result<Quat> {
    let q = Quaternion::new(q[0], q[1], q[2], q[3]);
    let unit = q.norm().is_normal().then(|| Quat::new_normalize(q));
    unit.ok_or_else(|| value_error(format!("{name} must be a quaternion of ordinary length")))
}

/// A position and a quaternion, each of which may be left out.
pub fn pose_or(position: Optional, orientation: Optional, default: &Pose) -> Result<Pose> {
    let rotation = orientation.map_or(Ok(default.rotation), |value| {
        unit_quaternion("orientation", &array("orientation", value, &[4])?)
    })?;
    Ok(Pose::from_parts(
        vector_or("position", position, default.translation.vector)?.into(),
        rotation,
    ))
}

pub fn twist_or(linear: Optional, angular: Optional, default: &Twist) -> Result<Twist> {
    let linear = vector_or("velocity", linear, default.linear)?;
    Ok(Twist::new(linear, vector_or("angular_velocity", angular, default.angular)?))
}

/// A square matrix, dense or from `scipy.sparse`.
pub fn square_matrix(name: &str, value: &Any, size: usize) -> Result<CscMatrix<f64>> {
    let mut matrix = CooMatrix::new(size, size);
    if value.hasattr("tocoo")? {
        let (coo, needed) = (value.call_method0("tocoo")?, [size; 2]);
        let shape: Vec<usize> = coo.getattr("shape")?.extract()?;
        if shape != needed {
            let (needed, found) = (shape_text(&needed), shape_text(&shape));
            return Err(value_error(format!("{name} must have shape {needed}, not {found}")));
        }
        let part = |field| array(name, &coo.getattr(field)?, &[ANY]);
        let indices = |field| Ok::<_, Failure>(part(field)?.iter().map(|&k| k as usize).collect());
        matrix = CooMatrix::try_from_triplets(
            size,
            size,
            indices("row")?,
            indices("col")?,
            part("data")?,
        )
        .map_err(|error| value_error(format!("{name}: {error}")))?;
    } else {
        let entries = array(name, value, &[size, size])?.into_iter().enumerate();
        entries
            .filter(|entry| entry.1 != 0.0)
            .for_each(|(k, x)| matrix.push(k / size, k % size, x));
    }
    Ok(CscMatrix::from(&matrix))
}

/// The entry of `choices` that has this name.
pub fn choice<T: Copy>(name: &str, given: &str, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|choice| choice.0 == given).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        value_error(format!("{name} must be one of {names:?}, not {given:?}"))
    })
}
