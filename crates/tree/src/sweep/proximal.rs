//! The proximal method, for when active-set steps cycle. It works on the linear model.
//!
//! Each problem of a series lets the rows give way by R (p − anchor), where the anchors are the
//! impulses that solved the one before. The softer R is, the easier the problem and the less it
//! gains. The impulses are then a function of the rates, the *target*, and Newton's method with a
//! line search balances them.

use super::balance::Balance;
use super::friction::{distance, dot};
use super::rows::{along, for_each_group};
use crate::Start;
use crate::lanes::{Lanes, Simd, with_simd, worse};
use crate::spatial::Six;

/// R as a share of a row's inverse mass: that of the first problem, and the range of the later ones.
pub(crate) const FIRST_SOFTNESS: f64 = 3e-2;
const SOFTNESS_RANGE: [f64; 2] = [1e-8, 10.0];
/// A row that the joints all but lock counts as having this share of its free inverse mass.
const LEAST_RESPONSE: f64 = 1e-4;
/// Newton steps allowed on one problem.
const INNER_STEPS: usize = 12;
/// A problem is solved when the impulses are this much nearer to their target than the anchors are.
const INNER_TOLERANCE: f64 = 0.1;

/// Gives each row its inverse mass through the joints. For a contact, that is the mean over three
/// directions at the first point of its pair.
pub(crate) fn measure_responses(balance: &mut Balance, start: &Start) {
    for_each_group!(group in balance.rows => group.gain = Lanes::ZERO);
    balance.factor(start);
    let mut rows = std::mem::take(&mut balance.rows);
    let mut respond = |entries: &[(u32, f64)], nodes: [u32; 2], wrench: Six| {
        balance.steps.fill([0.0; 4]);
        balance.changes.fill(Six::ZERO);
        entries
            .iter()
            .for_each(|&(j, entry)| balance.steps.as_flattened_mut()[j as usize] += entry);
        balance.changes[nodes[0] as usize] -= wrench;
        balance.changes[nodes[1] as usize] += wrench;
        balance.solve(start);
        let [a, b] = nodes.map(|node| balance.changes[node as usize]);
        along(entries, balance.steps.as_flattened()) + wrench.dot(&(b - a))
    };
    // A soft row needs no more than its own compliance.
    for k in 0..rows.targets.len() {
        if rows.coupled[k / 4].compliance.0[k % 4] == 0.0 {
            let (measured, group) =
                (respond(rows.entries_of(k), [0; 2], Six::ZERO), &mut rows.coupled[k / 4]);
            group.response.0[k % 4] = measured.max(LEAST_RESPONSE * group.inverse_mass.0[k % 4]);
        }
    }
    let (contacts, mut share) = (&mut rows.contacts, 1.0);
    for (k, contact) in contacts.list.iter_mut().enumerate() {
        let (normals, discs) =
            (&mut contacts.normals[k / 4], &mut contacts.discs[contact.discs.clone()]);
        if contact.begins_pair {
            let tangents = discs.first().map_or(&[][..], |disc| &disc.axes);
            let sum: f64 = tangents
                .iter()
                .chain([&contact.axis])
                .map(|axis| respond(&[], contact.nodes, *axis))
                .sum();
            share = (sum / (1 + tangents.len()) as f64 / normals.inverse_mass.0[k % 4])
                .max(LEAST_RESPONSE);
        }
        normals.response.0[k % 4] = share * normals.inverse_mass.0[k % 4];
        discs.iter_mut().for_each(|disc| disc.response = share * disc.inverse_mass);
    }
    for layer in &mut rows.layers {
        for j in 4 * layer.chunk..start.tree.freedoms.len().min(4 * layer.chunk + 4) {
            layer.rows.response.0[j % 4] = balance.factors.inverse_pivot(j);
        }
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
) -> (Option<f64>, f64) {
    balance.rows.soften(softness, softness);
    for_each_group!(group in balance.rows => group.impulse = group.anchor);
    balance.rows.contacts.return_to_anchors();
    let next = |change: f64| (change * softness).clamp(SOFTNESS_RANGE[0], SOFTNESS_RANGE[1]);
    let mut is_frozen = false;
    for steps in 1..=INNER_STEPS.min(budget) {
        relax(balance, is_frozen);
        balance.factor(start);
        if !balance.find_direction(start).is_finite() {
            break;
        }
        let found = search(balance, start, is_frozen);
        is_frozen = found == Some(0.0);
        if found.is_none() {
            let rows = &mut balance.rows;
            rows.contacts.for_each_disc(|disc, normals, lane| {
                disc.anchor = disc.target(1.0, normals.target.0[lane])
            });
            for_each_group!(group in rows => group.anchor = group.target);
        }
        balance.advance(start, found.unwrap_or(1.0));
        balance.extrapolate(start, found.unwrap_or(1.0));
        if found.is_none() {
            let change = if steps <= 2 {
                0.2
            } else if steps <= 5 {
                0.3
            } else {
                1.0
            };
            return (Some(balance.rows.assess(&balance.twists)), next(change));
        }
    }
    (None, next(5.0))
}

fn relax(balance: &mut Balance, is_frozen: bool) {
    with_simd!(|simd| {
        for_each_group!(group in balance.rows => group.relax(simd));
        balance.rows.contacts.relax_friction(simd, &balance.twists, is_frozen);
    })
}

/// Whether the full step solves the problem. It leaves the targets of that step.
#[inline(always)]
fn is_near_target<S: Simd>(simd: S, balance: &mut Balance) -> bool {
    let [mut inner, mut outer] = [simd.splat(0.0); 2];
    for_each_group!(group in balance.rows => {
        let (target, response) = (group.aim_at(simd.splat(1.0)), simd.load(&group.response));
        inner = inner.widened(response * (target - simd.load(&group.impulse)));
        outer = outer.widened(group.hardness(simd) * response * (target - simd.load(&group.anchor)));
    });
    let (mut inner, mut outer) = (inner.largest(), outer.largest());
    balance.rows.contacts.wake(simd, &balance.twists, &balance.changes);
    balance.rows.contacts.for_each_disc(|disc, normals, lane| {
        let target = disc.target(1.0, normals.target.0[lane]);
        inner = worse(inner, disc.response * distance(target, disc.impulse));
        outer = worse(outer, disc.response * distance(target, disc.anchor));
    });
    inner <= INNER_TOLERANCE * outer
}

/// The slope of the problem's energy at `length` along the direction, or of what would be its energy
/// if friction did not depend on the load.
#[inline(always)]
fn slope<S: Simd>(
    simd: S,
    balance: &mut Balance,
    smooth: [f64; 2],
    length: f64,
    is_frozen: bool,
) -> f64 {
    let mut power = simd.splat(0.0);
    for_each_group!(group in balance.rows => power = power.plus(group.aim_at(simd.splat(length)), simd.load(&group.change)));
    let mut slope = smooth[0] + length * smooth[1] - power.sum().first();
    balance.rows.contacts.for_each_disc(|disc, normals, lane| {
        let load = if is_frozen { normals.aim.0[lane] } else { normals.target.0[lane] };
        slope -= dot(disc.change, disc.target(length, load));
    });
    slope
}

/// The length of a step, from where the slope along it changes sign, unless the full step solves the
/// problem.
///
/// It is zero if the step goes uphill, as it can where friction locks a wedge. The next step then
/// holds the friction limits fixed, which makes it a descent.
fn search(balance: &mut Balance, start: &Start, is_frozen: bool) -> Option<f64> {
    with_simd!(|simd| 'search: {
        if is_near_target(simd, balance) {
            break 'search None;
        }
        let smooth = balance.smooth_slope(simd, start);
        let first = slope(simd, balance, smooth, 0.0, is_frozen);
        if first >= 0.0 {
            break 'search Some(if is_frozen { 1.0 } else { 0.0 });
        }
        let (mut low, mut high, mut length) = ((0.0, first), (1.0, 0.0), 1.0);
        // Regula falsi, alternating with bisection of the length's logarithm.
        for attempt in 0..20 {
            let value = slope(simd, balance, smooth, length, is_frozen);
            let is_level =
                if attempt == 0 { value <= -0.01 * first } else { value.abs() <= -0.3 * first };
            if is_level || high.0 < 1.2 * low.0 {
                break;
            }
            *(if value < 0.0 { &mut low } else { &mut high }) = (length, value);
            let secant = low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1);
            length = if attempt % 2 == 0 { secant } else { (secant * high.0).sqrt() };
        }
        Some(length)
    })
}
