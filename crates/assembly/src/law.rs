//! What a group of rows demands of its impulses p and velocities u.

use std::ops::Range;

use crate::{MAX_GROUP_ROWS, ProblemError};

/// The relation between a group's impulses p and its row velocities u = J v − b + C p.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Law {
    /// u = 0, with any impulse: joints, and springs through their compliance.
    Equality,
    /// Each impulse stays within bounds, with u = 0 between them, u ≥ 0 at the lower and u ≤ 0 at
    /// the upper: limits, frictionless contacts, saturating drives, dry friction.
    Bounded {
        /// The least impulse; may be −∞.
        lower: f64,
        /// The greatest impulse; may be ∞.
        upper: f64,
    },
    /// A contact with Coulomb friction. Row 0 is the normal: 0 ≤ u₀ ⊥ p₀ ≥ 0. Rows 1–2 resist
    /// sliding, row 3 (if present) spin about the normal, and rows 4–5 (if present) rolling. Each
    /// of those parts stays in a disc of radius coefficient · p₀ and opposes any slip.
    Cone {
        /// μ of rows 1–2.
        sliding: f64,
        /// Coefficient of row 3, in metres.
        torsional: f64,
        /// Coefficient of rows 4–5, in metres.
        rolling: f64,
    },
}

impl Law {
    /// 0 ≤ u ⊥ p ≥ 0: the law of a plain LCP.
    pub const UNILATERAL: Self = Self::Bounded { lower: 0.0, upper: f64::INFINITY };

    /// A three-row contact with friction coefficient `mu`.
    pub const fn coulomb(mu: f64) -> Self {
        Self::Cone { sliding: mu, torsional: 0.0, rolling: 0.0 }
    }

    /// The friction discs of a group of `rows` rows: each one's rows and its coefficient.
    #[inline]
    pub fn discs(&self, rows: usize) -> impl Iterator<Item = (Range<usize>, f64)> + use<> {
        let (coefficients, count) = match *self {
            Self::Cone { sliding, torsional, rolling } => {
                ([sliding, torsional, rolling], rows.saturating_sub(2).min(3))
            }
            _ => ([0.0; 3], 0),
        };
        [1..3, 3..4, 4..6].into_iter().zip(coefficients).take(count)
    }

    /// Moves a group's impulses into the admissible set. A cone clamps its normal part at zero,
    /// then each friction part to its disc, so the law holds exactly where p = project(p − ρ u).
    #[inline(always)]
    pub fn project(&self, impulses: &mut [f64]) {
        match *self {
            Self::Equality => {}
            Self::Bounded { lower, upper } => {
                impulses.iter_mut().for_each(|p| *p = clamp(*p, lower, upper));
            }
            Self::Cone { sliding, torsional, rolling } => {
                let Some(normal) = impulses.first_mut() else { return };
                *normal = clamp(*normal, 0.0, f64::INFINITY);
                let normal = *normal;
                shrink_to_disc(impulses.get_mut(1..3), sliding * normal);
                shrink_to_disc(impulses.get_mut(3..4), torsional * normal);
                shrink_to_disc(impulses.get_mut(4..6), rolling * normal);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn check(&self, rows: usize) -> Result<(), ProblemError> {
        let cause = match *self {
            _ if !(1..=MAX_GROUP_ROWS).contains(&rows) => "a group has 1 to 6 rows",
            Self::Equality => return Ok(()),
            Self::Bounded { lower, upper } => {
                if lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY {
                    return Ok(());
                }
                "the bounds must be in order and leave a finite impulse between them"
            }
            Self::Cone { .. } if ![3, 4, 6].contains(&rows) => "a cone has 3, 4 or 6 rows",
            Self::Cone { sliding, torsional, rolling } => {
                if [sliding, torsional, rolling].iter().all(|mu| (0.0..f64::INFINITY).contains(mu))
                {
                    return Ok(());
                }
                "friction coefficients must be finite and not negative"
            }
        };
        Err(self.refuse(cause, rows))
    }

    #[cold]
    fn refuse(self, cause: &str, rows: usize) -> ProblemError {
        ProblemError::invalid("law", format!("{cause}, not {self:?} on {rows} rows"))
    }
}

#[inline(always)]
fn shrink_to_disc(part: Option<&mut [f64]>, radius: f64) {
    let Some(part) = part else { return };
    let squared: f64 = part.iter().map(|p| p * p).sum();
    if squared > radius * radius {
        let shrink = radius / squared.sqrt();
        part.iter_mut().for_each(|p| *p *= shrink);
    }
}

/// Unlike `f64::clamp` this cannot panic, and unlike `max` and `min` it keeps a NaN.
#[inline]
fn clamp(x: f64, lower: f64, upper: f64) -> f64 {
    if x < lower {
        lower
    } else if x > upper {
        upper
    } else {
        x
    }
}
