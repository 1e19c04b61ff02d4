//! Arguments that describe softness.

use linkwork::integration::Compliance;
use linkwork::math::nalgebra::{Matrix6, Vector6};

use crate::arguments::{Optional, array, shape_of};
use crate::failure::Result;

/// Puts an item's kind and name before an argument's, for messages.
pub fn argument_of(kind: &str, name: &str) -> impl Fn(&str) -> String {
    move |argument| format!("{kind} {name:?}: {argument}")
}

/// A stiffness and a damping, or else `default`.
pub fn compliance_or(
    name: &str,
    value: Optional,
    default: Option<Compliance>,
) -> Result<Option<Compliance>> {
    let numbers = value.map(|value| array(name, value, &[2])).transpose()?;
    Ok(numbers.map(|own| Compliance::new(own[0], own[1])).or(default))
}

/// A 6 × 6 matrix or its diagonal. Left out, it is zero.
pub fn six_by_six(name: &str, value: Optional) -> Result<Matrix6<f64>> {
    let Some(value) = value else { return Ok(Matrix6::zeros()) };
    Ok(match shape_of(name, value)?.len() {
        1 => Matrix6::from_diagonal(&Vector6::from_vec(array(name, value, &[6])?)),
        _ => Matrix6::from_row_slice(&array(name, value, &[6, 6])?),
    })
}
