//! The slopes of a phase's outputs, by central differences at fixed impulses.
//!
//! No solve and no law is part of what is differenced, so it is smooth and good to about nine digits.

use linkwork_integration::trace::Phase;

use super::balance::{Offsets, Subject};
use super::solution::Solution;
use super::{Block, Expansion, Outputs, Term};

/// The change of a position, m or rad, and of a rate, m/s or rad/s.
const NUDGES: [f64; 2] = [1e-5, 1e-3];
/// An impedance changes within a fraction of a millimetre, so soft joints need these.
const FINE_NUDGES: [f64; 2] = [2e-7, 1e-3];
/// The full rows pay for the energy of an easing only up to a limit. That jump must not lie within a nudge.
const FINEST_NUDGES: [f64; 2] = [1e-7, 1e-5];
/// An entry of a row below this is what round-off left of a zero.
const CANCELLED: f64 = 1e-13;

/// The blocks that a phase depends on, or with `None` the position at the end.
fn inputs(subject: &Subject, solution: &Solution, phase: Option<Phase>) -> Vec<Block> {
    use Block::*;
    let all: &[Block] = match phase {
        Some(Phase::Closing) => &[Given, Start],
        Some(Phase::Step) => &[Given, Velocity, Start, Mean],
        Some(Phase::Bounce) => &[Given, Velocity, Start, Mean, Rebound],
        Some(Phase::Easing) if solution.contacts.iter().any(|own| own.watcher().is_some()) => {
            &[Given, Velocity, Start, Mean, Easing]
        }
        Some(Phase::Easing) | None => &[Start, Mean, Easing],
        Some(Phase::Projection) => &[Given, Velocity, Start, Mean, Rebound, End, Final],
    };
    // The projection sees the first velocities only through the full rows' gyroscopic term, and springs.
    let sees_velocities = phase != Some(Phase::Projection)
        || solution.trace.islands.iter().any(|own| !own.is_swept)
        || subject.mechanism.has_springs;
    let is_used = |block: &Block| match block {
        Given => sees_velocities && solution.may_be_open,
        Velocity => sees_velocities,
        Rebound => solution.has_bounced.contains(&true),
        Easing => solution.shares.iter().any(Option::is_some),
        _ => true,
    };
    all.iter().copied().filter(is_used).collect()
}

/// Appends the slope between two lists of outputs as the terms of one variable.
pub(crate) fn add_slopes(
    terms: &mut [Vec<Term>],
    variable: (Block, usize),
    sides: [&[f64]; 2],
    width: f64,
) {
    let (block, index) = (variable.0, variable.1 as u32);
    for (terms, (a, b)) in terms.iter_mut().zip(sides[0].iter().zip(sides[1])) {
        if a != b {
            terms.push(Term { block, index, factor: (a - b) / width });
        }
    }
}

fn differentiate(
    blocks: &[Block],
    (size, nudges): (usize, [f64; 2]),
    terms: &mut [Vec<Term>],
    mut function: impl FnMut(&Offsets) -> Vec<f64>,
) {
    for &block in blocks {
        let nudge = nudges[usize::from(!matches!(block, Block::Given | Block::Start | Block::End))];
        let mut offsets = Offsets::default();
        offsets[block as usize] = vec![0.0; size];
        for j in 0..size {
            let [ahead, behind] = [nudge, -nudge].map(|offset| {
                offsets[block as usize][j] = offset;
                function(&offsets)
            });
            offsets[block as usize][j] = 0.0;
            add_slopes(terms, (block, j), [&ahead, &behind], 2.0 * nudge);
        }
    }
}

pub(crate) fn expand(
    subject: &mut Subject,
    solution: &Solution,
    (phase, impulses): (Phase, &Outputs<f64>),
    out: &mut Expansion,
) {
    let (blocks, size) = (inputs(subject, solution, Some(phase)), subject.mechanism.nv());
    out.values = subject.evaluate(solution, phase, impulses, &Offsets::default());
    let mut islands = solution.trace.islands.iter().zip(&solution.shares);
    let nudges = match phase {
        Phase::Projection if islands.any(|(own, share)| !own.is_swept && share.is_some()) => {
            FINEST_NUDGES
        }
        _ if solution.are_closures_hard => NUDGES,
        _ => FINE_NUDGES,
    };
    differentiate(&blocks, (size, nudges), &mut out.terms.items, |offsets| {
        subject.evaluate(solution, phase, impulses, offsets).items
    });
    let (at, lines) = subject.lines(solution, phase);
    for (output, line) in lines.into_iter().filter(|own| !own.1.is_empty()) {
        let forces = at.tree.forces(line);
        let entries = forces.iter().copied().enumerate().filter(|entry| entry.1.abs() > CANCELLED);
        out.directions[output].extend(entries);
    }
}

/// The same for the position at the end, whose entries stand in the place of the balance.
pub(crate) fn expand_advance(subject: &Subject, solution: &Solution, out: &mut Expansion) {
    let (blocks, size) = (inputs(subject, solution, None), subject.mechanism.nv());
    differentiate(&blocks, (size, NUDGES), &mut out.terms.items, |offsets| {
        subject.advance(solution, offsets)
    });
}
