//! The search for an equilibrium: Newton's method, held back by a shift μ as Levenberg and
//! Marquardt's is. The shift falls after a step that is taken, and rises after one that is refused.

use super::balance::{Balance, Hold};
use super::easing::ease;
use super::tangent::{Step, Tangent};
use crate::Result;
use crate::mechanism::Mechanism;
use crate::rows::Group;

/// One step turns a body or a joint by at most this, rad.
pub(super) const LARGEST_TURN: f64 = 0.3;
const MOST_ITERATIONS: usize = 1000;
/// A mechanism that has gone this many times its size from the origin has fallen or slid away.
const RUNAWAY: f64 = 1e6;
/// Forces balance if what is left is this share of the terms. The search then goes on while that pays.
const TOLERANCE: f64 = 1e-8;
/// The range of μ, and its first value, as shares of the [pace](Balance::pace).
const SHIFTS: [f64; 2] = [1e-9, 1e12];
const FIRST_SHIFT: f64 = 1e-2;
/// A start within this of an unstable equilibrium is meant to be at it, in radians and sizes.
const NEARBY: f64 = 1e-6;
/// After a step shorter than this, the forces that held it back still apply.
const STALLED: f64 = 1e-8;

/// Returns the forces at the equilibrium, and the number of steps to it.
pub(super) fn run(mut mechanism: Mechanism, mut is_any: bool) -> Result<(Balance, usize)> {
    let (mut shift, mut last_length) = (FIRST_SHIFT, f64::INFINITY);
    let mut holding = Vec::new();
    for iteration in 0.. {
        let (eased, is_eased) = ease(mechanism)?;
        let balance = Balance::new(eased, if last_length < STALLED { &holding } else { &[] })?;
        let tangent = Tangent::new(&balance, balance.supports.clone())?;
        let extent = (balance.mechanism.extent()? / balance.mechanism.size).max(1.0);
        let is_balanced = is_eased && is_balanced(&balance, &tangent, extent);
        if is_balanced {
            shift = shift.min(1e-6);
        } else if iteration >= MOST_ITERATIONS || extent > RUNAWAY {
            return Err(balance.failure(iteration));
        }
        if iteration == 0 && !is_any {
            let first = tangent.step(shift * balance.pace, true)?;
            is_any = first.is_some_and(|step| balance.mechanism.length_of(&step.motion) < NEARBY);
        }
        let next = advance(&balance, &tangent, &mut shift, is_any)?;
        let pays = |length: f64| (1e-13..(0.5 * last_length).min(1e-3)).contains(&length);
        (mechanism, last_length, holding) = match next {
            Some(next) if !is_balanced || pays(next.1) => next,
            _ if is_balanced => return Ok((balance, iteration)),
            _ => return Err(balance.failure(iteration)),
        };
        shift = (shift / 4.0).max(SHIFTS[0]);
    }
    unreachable!("the iterations are counted above")
}

/// Whether the net force on each freedom is within the tolerance, or within what rounding the poses causes.
fn is_balanced(balance: &Balance, tangent: &Tangent, extent: f64) -> bool {
    let basis = &balance.equations.space.basis;
    let allowed = &balance.terms * TOLERANCE + &tangent.sensitivity * (1e-13 * extent);
    let (left, allowed) = (basis.tr_mul(&balance.unbalanced), basis.abs().tr_mul(&allowed));
    left.iter().zip(&allowed).all(|(left, allowed)| left.abs() <= *allowed)
}

/// Takes the step with the least shift from `shift` on that is acceptable, and gives its length and its
/// supports.
fn advance(
    balance: &Balance,
    first: &Tangent,
    shift: &mut f64,
    is_any: bool,
) -> Result<Option<(Mechanism, f64, Vec<Group>)>> {
    let mechanism = &balance.mechanism;
    while *shift < SHIFTS[1] {
        let absolute = *shift * balance.pace;
        if let Some(mut step) = first.step(absolute, is_any)? {
            let second = landed(balance, first, &step).map(|held| Tangent::new(balance, held));
            let (second, mut tangent) = (second.transpose()?, first);
            if let Some(second) = &second
                && let Some(better) = second.step(absolute, is_any)?
                && stays_landed(balance, second, &better)
            {
                (tangent, step) = (second, better);
            }
            if mechanism.turn_of(&step.motion)? <= LARGEST_TURN
                && tangent.is_trusted(&step)?
                && let Ok(moved) = mechanism.moved(&step.motion)
            {
                return Ok(Some((moved, mechanism.length_of(&step.motion), step.supports)));
            }
        }
        *shift *= 4.0;
    }
    Ok(None)
}

fn is_loaded(balance: &Balance, group: &Group) -> bool {
    balance.holds(group)[0] != Hold::Open
}

/// The supports nearby that a step loads, if its tangent lacked some of them. Their forces change the
/// stiffness, so the step is worth taking again.
fn landed(balance: &Balance, tangent: &Tangent, step: &Step) -> Option<Vec<Group>> {
    let is_near =
        |group: &&Group| group.rows[0].gap < 0.1 * group.rows[0].size(balance.mechanism.size);
    let near: Vec<Group> = step.supports.iter().filter(is_near).cloned().collect();
    let is_new = |group: &Group| !tangent.supports.iter().any(|known| known.is_same(group));
    near.iter().any(|group| is_new(group) && is_loaded(balance, group)).then_some(near)
}

/// Whether a step still reaches a support that its tangent took as closed, but that is not yet.
fn stays_landed(balance: &Balance, tangent: &Tangent, step: &Step) -> bool {
    let mut pairs = tangent.supports.iter().zip(&step.supports);
    pairs.any(|(before, after)| before.rows[0].gap > 0.0 && is_loaded(balance, after))
}
