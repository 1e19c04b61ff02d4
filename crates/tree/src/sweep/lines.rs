//! Rows of J over several freedoms.

use linkwork_math::{Twist, Wrench};

use super::balance::Balance;
use super::rows::{Line, along};
use crate::Start;
use crate::lanes::{Simd, with_simd};
use crate::spatial::Six;
use crate::wide::Screw;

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
    let (tree, entries) = (start.tree, &mut balance.rows.entries);
    let (first, mut inverse_mass) = (entries.len(), 0.0);
    for (freedom, entry) in terms {
        entries.push((freedom as u32, entry));
        inverse_mass += entry * entry
            / (tree.inertias.as_flattened()[freedom] + balance.resistances.as_flattened()[freedom]);
    }
    // Zeros on the freedoms between them make the entries one connected set.
    for k in first + 1..entries.len() {
        let [mut a, mut b] = [first, k].map(|k| tree.parents[entries[k].0 as usize]);
        while a != b {
            let node = if a > b { &mut a } else { &mut b };
            if entries[first..].iter().all(|known| known.0 != *node - 1) {
                entries.push((*node - 1, 0.0));
            }
            *node = tree.parents[*node as usize - 1];
        }
    }
    let entries = first..entries.len();
    push(balance, Line { entries, inverse_mass, ..Line::default() })
}

/// Memory for summing wrenches inward. It is all zeros between uses.
#[derive(Default)]
pub(super) struct Sums {
    /// By node, with a bit for each that has a wrench.
    wrenches: Vec<Six>,
    marks: Vec<u64>,
}

/// Each freedom's entry is the power of the wrenches on all that it carries.
pub(super) fn of_bodies(
    balance: &mut Balance,
    sums: &mut Sums,
    start: &Start,
    wrenches: &[(usize, Wrench)],
    has_base_motion: bool,
) -> Direction {
    let (Start { tree, kinematics, poses, velocities, .. }, rows) = (*start, &mut balance.rows);
    let (first_entry, first_wrench) = (rows.entries.len(), rows.wrenches.len());
    sums.wrenches.resize(tree.moves.len() + 1, Six::ZERO);
    sums.marks.resize(tree.moves.len() / 64 + 1, 0);
    let is_still = |root: &u32| {
        velocities
            .get(tree.links[*root as usize].parent as usize)
            .is_none_or(|own| *own == Twist::ZERO)
    };
    let is_carried = !tree.roots.iter().all(is_still);
    let (known, inverse_mass) = with_simd!(|simd| {
        let (mut known, [mut inverse_mass, mut size]) = (0.0, [simd.splat(0.0); 2]);
        for (body, wrench) in wrenches {
            let Some(index) = tree.link(*body) else {
                known += wrench.power(&velocities[*body]);
                continue;
            };
            let (link, force, torque) =
                (&tree.links[index], simd.vector(&wrench.force), simd.vector(&wrench.torque));
            let [linear, angular] = link.inverse_masses;
            inverse_mass = inverse_mass
                .plus(force * force, simd.splat(linear))
                .plus(torque * torque, simd.splat(angular));
            let spatial = Screw {
                linear: force,
                angular: torque + simd.load(&kinematics.placed[index].station.point).cross(force),
            };
            if is_carried {
                known += spatial.store().dot(&kinematics.carried(
                    &tree.links[link.root as usize],
                    poses,
                    velocities,
                ));
            }
            size = spatial.widen(size);
            rows.wrenches.push((index as u32, spatial.store()));
            sums.add(link.node, spatial);
        }
        let least = CANCELLED * size.largest();
        for word in (0..sums.marks.len()).rev() {
            while let Some(bit) = sums.marks[word].checked_ilog2() {
                sums.marks[word] ^= 1 << bit;
                let node = 64 * word + bit as usize;
                let sum = std::mem::take(&mut sums.wrenches[node]).load(simd);
                // An inner force cancels at the common ancestor, and goes no further.
                let is_last = sums.marks[..=word].iter().all(|marks| *marks == 0);
                if node > 0 && !(is_last && sum.widen(simd.splat(0.0)).largest() <= least) {
                    let entry = kinematics.subspaces[node - 1].load(simd).dot(sum).first();
                    rows.entries
                        .push((node as u32 - 1, if entry.abs() > least { entry } else { 0.0 }));
                    sums.add(tree.parents[node - 1], sum);
                }
            }
        }
        (known, inverse_mass.sum().first())
    });
    let (entries, wrenches) = (first_entry..rows.entries.len(), first_wrench..rows.wrenches.len());
    push(
        balance,
        Line { entries, wrenches, known: if has_base_motion { known } else { 0.0 }, inverse_mass },
    )
}

impl Sums {
    #[inline(always)]
    fn add<S: Simd>(&mut self, node: u32, wrench: Screw<S>) {
        let sum = &mut self.wrenches[node as usize];
        *sum = (sum.load(wrench.linear.0) + wrench).store();
        self.marks[node as usize / 64] |= 1 << (node % 64);
    }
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
