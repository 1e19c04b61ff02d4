//! Rows of J over several freedoms.

use linkwork_math::Wrench;

use super::balance::Balance;
use super::rows::{Line, along};
use crate::Start;
use crate::spatial::Six;

/// An entry below this share of the wrenches that make it is what round-off left of their cancelling.
const CANCELLED: f64 = 1e-12;

/// What a row acts along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// One freedom.
    Freedom(usize),
    /// A sum of freedoms that the [`Sweep`](crate::Sweep) holds until the next problem starts.
    Line(usize),
}

pub(super) fn of_freedoms(
    balance: &mut Balance,
    start: &Start,
    terms: impl IntoIterator<Item = (usize, f64)>,
) -> Direction {
    let (first, mut inverse_mass) = (balance.rows.entries.len(), 0.0);
    for (freedom, entry) in terms {
        balance.rows.entries.push((freedom as u32, entry));
        inverse_mass += entry * entry
            / (start.tree.freedoms[freedom].inertia + balance.resistances.as_flattened()[freedom]);
    }
    push(
        balance,
        Line { entries: first..balance.rows.entries.len(), inverse_mass, ..Line::default() },
    )
}

/// Each freedom's entry is the power of the wrenches on all that it carries.
pub(super) fn of_bodies(
    balance: &mut Balance,
    start: &Start,
    wrenches: impl IntoIterator<Item = (usize, Wrench)>,
    has_base_motion: bool,
) -> Direction {
    let (Start { tree, kinematics, poses, velocities, .. }, rows) = (*start, &mut balance.rows);
    let (first_entry, first_wrench) = (rows.entries.len(), rows.wrenches.len());
    let (mut known, mut inverse_mass, mut size) = (0.0, 0.0, 0.0_f64);
    for (body, wrench) in wrenches {
        let Some(index) = tree.link(body) else {
            known += wrench.power(&velocities[body]);
            continue;
        };
        let (link, spatial) =
            (&tree.links[index], Six::from_wrench(&wrench, &kinematics.placed[index].center));
        inverse_mass += wrench.force.norm_squared() * link.inverse_masses[0]
            + wrench.torque.norm_squared() * link.inverse_masses[1];
        known +=
            spatial.dot(&kinematics.carried(&tree.links[link.root as usize], poses, velocities));
        size = size.max(spatial.dot(&spatial));
        rows.wrenches.push((index as u32, spatial));
        // The entries descend, as does the path.
        let mut at = first_entry;
        for freedom in tree.path(link.node) {
            at += rows.entries[at..].iter().take_while(|entry| entry.0 > freedom as u32).count();
            let power = kinematics.subspaces[freedom].dot(&spatial);
            match rows.entries.get_mut(at).filter(|entry| entry.0 == freedom as u32) {
                Some(entry) => entry.1 += power,
                None => rows.entries.insert(at, (freedom as u32, power)),
            }
        }
    }
    let (least, mut kept) = (CANCELLED * size.sqrt(), first_entry);
    for at in first_entry..rows.entries.len() {
        rows.entries[kept] = rows.entries[at];
        kept += usize::from(rows.entries[at].1.abs() > least);
    }
    rows.entries.truncate(kept);
    let (entries, wrenches) = (first_entry..kept, first_wrench..rows.wrenches.len());
    push(
        balance,
        Line { entries, wrenches, known: if has_base_motion { known } else { 0.0 }, inverse_mass },
    )
}

fn push(balance: &mut Balance, mut line: Line) -> Direction {
    // A row that moves nothing has no scale of its own.
    line.inverse_mass = if line.inverse_mass > 0.0 { line.inverse_mass } else { 1.0 };
    balance.rows.lines.push(line);
    Direction::Line(balance.rows.lines.len() - 1)
}

#[inline]
pub(super) fn speed(balance: &Balance, direction: Direction) -> f64 {
    match direction {
        Direction::Freedom(freedom) => balance.rates.as_flattened()[freedom],
        Direction::Line(line) => {
            let line = &balance.rows.lines[line];
            line.known
                + along(&balance.rows.entries[line.entries.clone()], balance.rates.as_flattened())
        }
    }
}
