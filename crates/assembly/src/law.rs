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
    /// The convex relaxation of [`Cone`](Self::Cone), with the same rows and the same cone K of
    /// impulses: K ∋ p ⊥ u ∈ K*. The two agree while a contact holds. While it slips, this one
    /// also separates, at u₀ = Σ coefficient · ‖slip‖.
    ConvexCone {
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

    /// The convex relaxation of a friction cone. Any other law is its own.
    #[must_use]
    pub const fn relaxed(self) -> Self {
        match self {
            Self::Cone { sliding, torsional, rolling } => {
                Self::ConvexCone { sliding, torsional, rolling }
            }
            other => other,
        }
    }

    /// The friction discs of a group of `rows` rows: each one's rows and its coefficient.
    #[inline]
    pub fn discs(&self, rows: usize) -> impl Iterator<Item = (Range<usize>, f64)> + use<> {
        let (coefficients, count) = match *self {
            Self::Cone { sliding, torsional, rolling }
            | Self::ConvexCone { sliding, torsional, rolling } => {
                ([sliding, torsional, rolling], rows.saturating_sub(2).min(3))
            }
            _ => ([0.0; 3], 0),
        };
        [1..3, 3..4, 4..6].into_iter().zip(coefficients).take(count)
    }

    /// Moves a group's impulses into the admissible set. The law holds exactly where
    /// p = project(p − ρ u). Coulomb's cone clamps its normal part at zero, then each friction part
    /// to its disc; every other law takes the [nearest point](Self::project_euclidean).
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
            Self::ConvexCone { .. } => self.project_euclidean(impulses),
        }
    }

    /// Moves a group's impulses to the nearest admissible point. For both kinds of cone this is the
    /// projection that convex solvers use.
    pub fn project_euclidean(&self, impulses: &mut [f64]) {
        self.project_weighted(&[], impulses);
    }

    /// Moves a group's impulses to the admissible point y that minimises Σ w (y − p)², for positive
    /// `weights` w. Both rows of a disc take the first one's weight, and a missing weight is 1.
    #[doc(hidden)]
    pub fn project_weighted(&self, weights: &[f64], impulses: &mut [f64]) {
        let (Self::Cone { sliding, torsional, rolling }
        | Self::ConvexCone { sliding, torsional, rolling }) = *self
        else {
            return self.project(impulses);
        };
        let Some(&start) = impulses.first() else { return };
        let weight = |row: usize| weights.get(row).copied().unwrap_or(1.0);
        let discs = || self.discs(impulses.len()).filter(|(rows, _)| rows.end <= impulses.len());
        // The normal part n minimises w₀ (n − p₀)² + Σ w max(0, ‖pₜ‖ − μ n)². Newton's method from
        // below releases a disc at each step or stops, so it is exact after one step a disc.
        let mut normal = start;
        for _ in discs() {
            let (mut pull, mut stiffness) = (weight(0) * start, weight(0));
            for (rows, mu) in discs() {
                let w = weight(rows.start);
                let length = impulses[rows].iter().map(|p| p * p).sum::<f64>().sqrt();
                if length > mu * normal {
                    pull += w * mu * length;
                    stiffness += w * mu * mu;
                }
            }
            normal = pull / stiffness;
        }
        impulses[0] = normal;
        Self::Cone { sliding, torsional, rolling }.project(impulses);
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
            Self::Cone { .. } | Self::ConvexCone { .. } if ![3, 4, 6].contains(&rows) => {
                "a cone has 3, 4 or 6 rows"
            }
            Self::Cone { sliding, torsional, rolling }
            | Self::ConvexCone { sliding, torsional, rolling } => {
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
