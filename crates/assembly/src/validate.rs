//! Checks of a problem's values, too slow to repeat as each row is added.

use crate::{BodyMass, Form, Problem, ProblemError};

impl Problem {
    /// Checks that every value is finite, every mass positive and no compliance negative. Sizes
    /// and laws were checked as the problem was built.
    pub fn validate(&self) -> Result<(), ProblemError> {
        expect_finite("free velocities", self.free_velocities())?;
        expect_finite("bias", self.bias())?;
        expect_finite("compliance", self.compliance())?;
        if let Some(row) = self.compliance().iter().position(|&c| c < 0.0) {
            let cause = format!("entry {row} is negative ({})", self.compliance()[row]);
            return Err(ProblemError::invalid("compliance", cause));
        }
        match self.form() {
            Form::Bodies(system) => {
                for (index, body) in system.masses().iter().enumerate() {
                    BodyMass::new(body.mass, &body.inertia)
                        .map_err(|error| error.within(format!("body {index}")))?;
                }
                for (index, group) in self.groups().iter().enumerate() {
                    for (body, block) in system.blocks(group) {
                        expect_finite("J", block.as_flattened()).map_err(|error| {
                            error.within(format!("J of group {index} and body {body}"))
                        })?;
                    }
                }
                Ok(())
            }
            Form::Sparse(system) => expect_finite("M⁻¹ Jᵀ", system.response.values()),
            Form::Explicit(w) => expect_finite("W", w.values()),
        }
    }
}

#[inline]
pub(crate) fn expect_len(field: &str, found: usize, expected: usize) -> Result<(), ProblemError> {
    if found == expected {
        return Ok(());
    }
    Err(ProblemError::invalid(field, format!("there are {found}, where {expected} are needed")))
}

pub(crate) fn expect_finite(field: &str, values: &[f64]) -> Result<(), ProblemError> {
    match values.iter().position(|x| !x.is_finite()) {
        None => Ok(()),
        Some(k) => Err(ProblemError::invalid(field, format!("entry {k} is {}", values[k]))),
    }
}
