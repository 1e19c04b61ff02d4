//! The five steps of the textbook, with nothing added.

use crate::error::{about, not_negative, require};
use crate::{Bias, Error, Inertia, Integrator, Island};

/// One linear solve a step, with Baumgarte's bias. Joints drift open, and under a heavy load they
/// tear; it is here to be read and compared against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Textbook {
    alpha: f64,
    beta: f64,
}

impl Default for Textbook {
    fn default() -> Self {
        Self { alpha: 0.2, beta: 0.0 }
    }
}

impl Textbook {
    /// Each step removes the share `alpha` of the joints' error, and `beta` is added to the diagonal
    /// of J M⁻¹ Jᵀ. The defaults are 0.2 and 0.
    pub fn new(alpha: f64, beta: f64) -> Result<Self, Error> {
        let check = require((0.0..=1.0).contains(&alpha), "α must be from 0 to 1");
        about("integrator", "textbook", check.and(not_negative("β", beta)))?;
        Ok(Self { alpha, beta })
    }
}

impl Integrator for Textbook {
    fn name(&self) -> &str {
        "textbook"
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        loop {
            // v* = v + h M⁻¹ (f − C)
            island.predict(h, Inertia::Physical)?;
            // J, and b = −α φ / h
            island.assemble(h, Bias::Baumgarte { alpha: self.alpha, beta: self.beta })?;
            // p = (J M⁻¹ Jᵀ + β E)⁻¹ (b − J v*), and v⁺ = v* + M⁻¹ Jᵀ p
            island.solve(h)?;
            island.advance(h)?;
            if !island.overran_stop(h) {
                break;
            }
        }
        island.bounce(h)?;
        // λ = p / h
        island.commit(h)?;
        island.ease_apart(h)
    }

    fn closes_joints(&self) -> bool {
        false
    }
}
