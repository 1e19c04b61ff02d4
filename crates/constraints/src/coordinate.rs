//! Rows on one coordinate q: limits, springs, armature and drives.

use linkwork_assembly::Law;

/// One end of a coordinate's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// q ≥ bound: the impulse can only raise q.
    Lower,
    /// q ≤ bound: the impulse can only lower q.
    Upper,
}

impl Stop {
    /// The law of the stop's row, whose Jacobian is the coordinate's.
    #[inline]
    pub fn law(self) -> Law {
        match self {
            Self::Lower => Law::UNILATERAL,
            Self::Upper => Law::Bounded { lower: f64::NEG_INFINITY, upper: 0.0 },
        }
    }

    /// The direction in which q moves away from the stop: +1 or −1.
    #[inline]
    pub fn inward(self) -> f64 {
        match self {
            Self::Lower => 1.0,
            Self::Upper => -1.0,
        }
    }

    /// How far `q` is inside this end of `range`; negative beyond it.
    #[inline]
    pub fn clearance(self, q: f64, range: &[f64; 2]) -> f64 {
        match self {
            Self::Lower => q - range[0],
            Self::Upper => range[1] - q,
        }
    }
}

/// A force that falls as the new rate grows, as the row q̇⁺ − bias + compliance · p = 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SoftRow {
    /// The rate at which the force vanishes.
    pub bias: f64,
    /// The rate given up for a unit impulse.
    pub compliance: f64,
}

impl SoftRow {
    /// The impulse p = `impulse` − `resistance` · q̇⁺. Over a step h, armature a, damping d and
    /// stiffness k resist with a + h d + h² k. Without any resistance there is no row.
    #[inline]
    pub fn new(impulse: f64, resistance: f64) -> Option<Self> {
        let compliance = 1.0 / resistance;
        let is_soft = compliance > 0.0 && compliance.is_finite();
        is_soft.then_some(Self { bias: impulse * compliance, compliance })
    }
}

/// An implicit PD controller on one coordinate, stable at any gain:
/// f = clamp(stiffness (target − q⁺) + damping (target_rate − q̇⁺) + feedforward, ±max_force).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Drive {
    /// kp.
    pub stiffness: f64,
    /// kd.
    pub damping: f64,
    /// The wanted value. The three of a ball joint together are a rotation vector.
    pub target: f64,
    /// The wanted rate.
    pub target_rate: f64,
    /// A constant force, which counts against the limit.
    pub feedforward: f64,
    /// The greatest force; may be infinite.
    pub max_force: f64,
}

impl Drive {
    /// Holds the coordinate at `target`, with no limit on the force.
    pub const fn position(target: f64, stiffness: f64, damping: f64) -> Self {
        let max_force = f64::INFINITY;
        Self { stiffness, damping, target, target_rate: 0.0, feedforward: 0.0, max_force }
    }

    /// Holds the rate at `target_rate`, with no limit on the force.
    pub const fn velocity(target_rate: f64, damping: f64) -> Self {
        Self { target_rate, ..Self::position(0.0, 0.0, damping) }
    }

    /// The same drive with a limit on its force.
    #[must_use]
    pub const fn with_max_force(self, max_force: f64) -> Self {
        Self { max_force, ..self }
    }

    /// The force at rest, before its limit, where the target is `error` away.
    #[inline]
    pub fn force_at_rest(&self, error: f64) -> f64 {
        self.stiffness * error + self.damping * self.target_rate + self.feedforward
    }

    /// Checks the values. The message names the cause.
    pub fn validate(&self) -> Result<(), String> {
        let Self { stiffness, damping, target, target_rate, feedforward, max_force } = *self;
        if ![stiffness, damping].iter().all(|gain| (0.0..f64::INFINITY).contains(gain)) {
            Err(format!("gains must be finite and not negative, not {stiffness} and {damping}"))
        } else if ![target, target_rate, feedforward].iter().all(|x| x.is_finite()) {
            Err("the targets and the feedforward force must be finite".to_owned())
        } else if max_force >= 0.0 {
            Ok(())
        } else {
            Err(format!("the force limit must not be negative, but is {max_force}"))
        }
    }
}
