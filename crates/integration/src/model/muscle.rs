//! A muscle's force, length and velocity curves, as MuJoCo defines them.

use crate::error::{Check, finite, not_negative, positive, require};

/// A Hill-type muscle on a stiff tendon. It pulls with F₀ (F_L F_V a + F_P), where the active
/// curves F_L and F_V and the passive one F_P are piecewise quadratic.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Muscle {
    /// F₀, the peak active force at rest.
    pub force: f64,
    /// L₀, the fibres' length at which they give that force.
    pub optimal_length: f64,
    /// The part of the actuator's length that is tendon.
    pub tendon_length: f64,
    /// The fibre lengths between which there is active force, in L₀.
    pub active_range: [f64; 2],
    /// The speed of shortening at which active force vanishes, in L₀ a second.
    pub max_speed: f64,
    /// The passive force at the top of the active range is 1.5 times this, in F₀.
    pub passive_force: f64,
    /// The active force in fast lengthening, in F₀.
    pub eccentric_force: f64,
}

impl Muscle {
    /// A muscle with MuJoCo's default curves.
    pub fn new(force: f64, optimal_length: f64, tendon_length: f64) -> Self {
        Self {
            force,
            optimal_length,
            tendon_length,
            active_range: [0.5, 1.6],
            max_speed: 1.5,
            passive_force: 1.3,
            eccentric_force: 1.2,
        }
    }

    /// The force at this length and rate of lengthening, which is negative since a muscle pulls,
    /// and its derivative by that rate.
    pub(crate) fn force(&self, length: f64, rate: f64, activation: f64) -> (f64, f64) {
        let fibre = (length - self.tendon_length) / self.optimal_length;
        let [shortest, longest] = self.active_range;
        // From the optimum, in halves of the way to the end of the active range.
        let x = 2.0 * (fibre - 1.0) / (if fibre < 1.0 { shortest } else { longest } - 1.0);
        let by_length = if x < 1.0 { 1.0 - 0.5 * x * x } else { 0.5 * (2.0 - x).max(0.0).powi(2) };
        let passive = match x {
            _ if fibre < 1.0 => 0.0,
            ..1.0 => 0.5 * x * x,
            _ => x - 0.5,
        };
        let (fastest, knee) = (self.optimal_length * self.max_speed, self.eccentric_force - 1.0);
        let (by_speed, slope) = match rate / fastest {
            ..=-1.0 => (0.0, 0.0),
            v @ ..=0.0 => ((v + 1.0).powi(2), 2.0 * (v + 1.0)),
            v if v < knee => (1.0 + v * (2.0 - v / knee), 2.0 * (1.0 - v / knee)),
            _ => (self.eccentric_force, 0.0),
        };
        let active = -self.force * by_length * activation;
        (active * by_speed - self.force * self.passive_force * passive, active * slope / fastest)
    }

    pub(crate) fn check(&self) -> Check {
        not_negative("the muscle's force", self.force)?;
        positive("the muscle's optimal length", self.optimal_length)?;
        positive("the muscle's greatest speed", self.max_speed)?;
        let others = [self.tendon_length, self.passive_force, self.eccentric_force];
        finite("the muscle's curve", others.iter().chain(&self.active_range))?;
        let [shortest, longest] = self.active_range;
        require(shortest < 1.0 && 1.0 < longest, "the muscle's active range must hold 1")
    }
}

/// The time constant with which `activation` follows `control`, after Millard et al. (2013).
/// The parameters are the constants of rising and of falling, and the width of the blend.
pub(crate) fn time_constant([rise, fall, width]: [f64; 3], control: f64, activation: f64) -> f64 {
    let (scale, excess) = (0.5 + 1.5 * activation.clamp(0.0, 1.0), control - activation);
    let x =
        if width > 0.0 { (excess / width + 0.5).clamp(0.0, 1.0) } else { f64::from(excess > 0.0) };
    let rising = x.powi(3) * (10.0 + x * (6.0 * x - 15.0));
    rising * rise * scale + (1.0 - rising) * fall / scale
}
