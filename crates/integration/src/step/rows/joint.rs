//! The law of the rows that a joint locks.

use linkwork_constraints::Unit;

use super::soft;
use crate::step::data::Data;
use crate::step::jacobians::Rows;
use crate::step::trial::Trial;

/// What locked rows ask for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aim<'a> {
    /// φ = 0 at the end of the step, linearised about the trial.
    Closed,
    /// The same, while rows on velocities hold for the mean of the trial's errors and these, the
    /// errors at the start.
    ClosedByMean(&'a [f64]),
    /// J v = −α φ / h − β p, with φ at the start of the step.
    Baumgarte { alpha: f64, beta: f64 },
    /// A displacement h v that closes the joints while time stands still.
    Displacement,
    /// Velocities that obey the joints.
    Velocities,
}

/// The bias and the compliance of the first `count` of `rows`, which are the island's locked rows
/// from `first_row` on.
#[inline(always)]
pub(crate) fn law<const N: usize>(
    data: &Data,
    trial: &Trial,
    rows: &Rows,
    (first_row, count): (usize, usize),
    aim: Aim,
    h: f64,
) -> ([f64; N], [f64; N]) {
    let known = rows.known_rates::<N>(data);
    let is_closing = matches!(aim, Aim::Closed | Aim::ClosedByMean(_));
    let (mut bias, gain, compliance) = match aim {
        Aim::Closed | Aim::ClosedByMean(_) => {
            (rows.rates(&trial.velocities[..data.plan.moving()]), 1.0 / h, 0.0)
        }
        Aim::Baumgarte { alpha, beta } => (known.map(|rate| -rate), alpha / h, beta),
        Aim::Displacement => ([0.0; N], 1.0 / h, 0.0),
        Aim::Velocities => (known.map(|rate| -rate), 0.0, 0.0),
    };
    let own = first_row..first_row + count;
    let (errors, units) = (&trial.errors[own.clone()], &data.plan.units[own.clone()]);
    let held = data.held.get(own).filter(|_| is_closing);
    for k in 0..count.min(N) {
        bias[k] = match (units[k], aim) {
            (Unit::Velocity, Aim::Displacement) => 0.0,
            (Unit::Velocity, Aim::ClosedByMean(start)) => {
                -0.5 * (start[first_row + k] + errors[k]) - known[k]
            }
            (Unit::Velocity, _) => -errors[k] - known[k],
            _ => bias[k] - gain * held.map_or(errors[k], |held| errors[k] - held[k]),
        };
    }
    (bias, [compliance; N])
}

/// The same for `N` soft rows, unless the aim leaves them free.
pub(crate) fn soft_law<const N: usize>(
    data: &Data,
    trial: &Trial,
    rows: &Rows,
    first_row: usize,
    aim: Aim,
    h: f64,
) -> Option<([f64; N], [f64; N])> {
    let lock = |k: usize| &data.soft_locks[first_row + k];
    let bias = match aim {
        Aim::Closed | Aim::ClosedByMean(_) => {
            let rates = rows.rates::<N>(&trial.velocities[..data.plan.moving()]);
            std::array::from_fn(|k| rates[k] - (trial.errors[first_row + k] - lock(k).end) / h)
        }
        Aim::Baumgarte { .. } => {
            let known = rows.known_rates::<N>(data);
            std::array::from_fn(|k| lock(k).law.rate - lock(k).drift - known[k])
        }
        Aim::Displacement => return Some(([0.0; N], [soft::holding(data); N])),
        Aim::Velocities => return None,
    };
    Some((bias, std::array::from_fn(|k| lock(k).law.compliance)))
}

/// The rate J v that closes an error within the time `h`.
#[inline]
pub(crate) fn closing_rate(error: f64, h: f64) -> f64 {
    -error / h
}

/// The rate J v that a row asks for at an instant, from its error an [`INTERVAL`] later and earlier.
#[inline]
pub(crate) fn instant_rate(unit: Unit, later: f64, earlier: f64) -> f64 {
    if unit == Unit::Velocity { -0.5 * (later + earlier) } else { driven_rate(later, earlier) }
}

/// The time before and after an instant at which φ is taken for [`driven_rate`], s.
pub(crate) const INTERVAL: f64 = 1e-6;

/// A joint that moves with time asks for J v = −∂φ/∂t, found here by a central difference.
#[inline]
pub(crate) fn driven_rate(later: f64, earlier: f64) -> f64 {
    (earlier - later) / (2.0 * INTERVAL)
}
