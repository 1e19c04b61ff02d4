//! The proximal method, for when active-set steps cycle. It works on the linear model.
//!
//! Each problem of a series lets the rows give way by R (p − anchor), where the anchors are the
//! impulses that solved the one before. The softer R is, the easier the problem and the less it
//! gains. The impulses are then a function of the rates, the *target*, and Newton's method with a
//! line search balances them.

use super::balance::Balance;
use super::laws::{distance, dot};
use super::rows::{Worst, along};
use crate::Start;
use crate::spatial::{Six, worse};

/// R as a share of a row's inverse mass: that of the first problem, and the range of the later ones.
pub(crate) const FIRST_SOFTNESS: f64 = 1e-2;
const SOFTNESS_RANGE: [f64; 2] = [1e-8, 10.0];
/// A row that the joints all but lock counts as having this share of its free inverse mass.
const LEAST_RESPONSE: f64 = 1e-4;
/// Newton steps allowed on one problem.
const INNER_STEPS: usize = 12;
/// A problem is solved when the impulses are this much nearer to their target than the anchors are.
const INNER_TOLERANCE: f64 = 0.15;

/// Gives each row its inverse mass through the joints. For a contact, that is the mean over three
/// directions at the first point of its pair.
pub(crate) fn measure_responses(balance: &mut Balance, start: &Start) {
    balance.rows.for_each(|row, _| row.gain = 0.0);
    balance.factor(start);
    let mut rows = std::mem::take(&mut balance.rows);
    let mut respond = |entries: &[(u32, f64)], nodes: [u32; 2], wrench: Six| {
        balance.steps.fill(0.0);
        balance.changes.fill(Six::ZERO);
        entries.iter().for_each(|&(freedom, entry)| balance.steps[freedom as usize] = entry);
        balance.changes[nodes[0] as usize] -= wrench;
        balance.changes[nodes[1] as usize] += wrench;
        balance.solve(start);
        let [a, b] = nodes.map(|node| balance.changes[node as usize]);
        along(entries, &balance.steps) + wrench.dot(&(b - a))
    };
    // A soft row needs no more than its own compliance.
    for row in rows.coupled.iter_mut().filter(|row| row.law.law.compliance == 0.0) {
        let entries = &rows.entries[rows.lines[row.target as usize].entries.clone()];
        row.law.response =
            respond(entries, [0; 2], Six::ZERO).max(LEAST_RESPONSE * row.law.response);
    }
    for pair in rows.contacts.chunk_by_mut(|a, b| a.nodes == b.nodes) {
        let first = &pair[0];
        let tangents = rows.discs[first.discs.clone()].first().map_or(&[][..], |disc| &disc.axes);
        let axes = tangents.iter().chain([&first.axis]);
        let sum: f64 = axes.map(|axis| respond(&[], first.nodes, *axis)).sum();
        let share = (sum / (1 + tangents.len()) as f64 / first.normal.response).max(LEAST_RESPONSE);
        for contact in pair {
            contact.normal.response *= share;
            rows.discs[contact.discs.clone()].iter_mut().for_each(|disc| disc.response *= share);
        }
    }
    for row in &mut rows.singles {
        row.law.response = balance.factors.inverse_pivot(row.target as usize);
    }
    balance.rows = rows;
}

/// Solves one problem of the series, in at most `budget` steps, and moves the anchors to its answer.
/// Returns that answer's residual, if it found one, and the softness for the next problem.
pub(crate) fn solve(
    balance: &mut Balance,
    start: &Start,
    softness: f64,
    budget: usize,
) -> (Option<Worst>, f64) {
    balance.rows.for_each(|row, discs| {
        row.soften(softness);
        row.impulse = row.anchor;
        for disc in discs {
            (disc.pull, disc.impulse) =
                (1.0 / (softness * disc.response + disc.compliance), disc.anchor);
        }
    });
    let next = |change: f64| (change * softness).clamp(SOFTNESS_RANGE[0], SOFTNESS_RANGE[1]);
    let mut is_frozen = false;
    for steps in 1..=INNER_STEPS.min(budget) {
        balance.rows.for_each(|row, discs| {
            row.relax();
            discs.iter_mut().for_each(|disc| disc.relax(row, is_frozen));
        });
        balance.factor(start);
        if !balance.find_direction(start).is_finite() {
            break;
        }
        let is_solved = is_near_target(balance);
        let length = if is_solved { 1.0 } else { search(balance, start, is_frozen) };
        is_frozen = length == 0.0;
        balance.advance(length);
        balance.extrapolate(start, length);
        if is_solved {
            balance.rows.for_each(|row, discs| {
                row.anchor = row.target(0.0);
                discs.iter_mut().for_each(|disc| disc.anchor = disc.target(0.0, row.anchor));
            });
            let singles = balance.rows.assess_singles();
            let change = if steps <= 2 {
                0.1
            } else if steps <= 5 {
                0.3
            } else {
                1.0
            };
            return (Some(balance.rows.assess_others(singles)), next(change));
        }
    }
    (None, next(5.0))
}

/// Whether the full step solves the problem.
fn is_near_target(balance: &mut Balance) -> bool {
    let (mut inner, mut outer) = (0.0, 0.0);
    balance.rows.for_each(|row, discs| {
        let load = row.target(1.0);
        inner = worse(inner, row.response * (load - row.impulse).abs());
        outer = worse(outer, row.response * (load - row.anchor).abs());
        for disc in discs {
            let target = disc.target(1.0, load);
            inner = worse(inner, disc.response * distance(target, disc.impulse));
            outer = worse(outer, disc.response * distance(target, disc.anchor));
        }
    });
    inner <= INNER_TOLERANCE * outer
}

/// The length of a step, from where the energy's slope along it changes sign.
///
/// It is zero if the step goes uphill, as it can where friction locks a wedge. The next step then
/// holds the friction limits fixed, which makes it a descent.
fn search(balance: &mut Balance, start: &Start, is_frozen: bool) -> f64 {
    /// The least energy is usually just past a kink, and going on shows the next step several more.
    const OVERSHOOT: f64 = 1.7;
    let [smooth, curvature] = balance.smooth_slope(start);
    let mut slope = |length: f64| {
        let mut slope = smooth + length * curvature;
        balance.rows.for_each(|row, discs| {
            let target = row.target(length);
            let load = if is_frozen { row.aim } else { target };
            slope -= row.change * target;
            discs.iter().for_each(|disc| slope -= dot(disc.change, disc.target(length, load)));
        });
        slope
    };
    let (mut low, mut high) = ((0.0, slope(0.0)), (1.0, slope(1.0)));
    let first = low.1;
    if first >= 0.0 {
        return if is_frozen { 1.0 } else { 0.0 };
    } else if high.1 <= -0.01 * first {
        return 1.0;
    }
    // Regula falsi, alternating with bisection of the length's logarithm.
    for attempt in 0..20 {
        let secant = low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1);
        let length = if attempt % 2 == 0 { secant } else { (secant * high.0).sqrt() };
        let value = slope(length);
        if value.abs() <= -0.3 * first || high.0 < 1.2 * low.0 {
            return (OVERSHOOT * length).min(1.0);
        }
        *(if value < 0.0 { &mut low } else { &mut high }) = (length, value);
    }
    high.0
}
