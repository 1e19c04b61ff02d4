//! How the groups of a pile are cut into lanes, which all have the same law.
//!
//! A lane is up to three rows. The first stays between two bounds, and the other two in a disc.

use linkwork_assembly::{Law, Problem};

/// A bound that no impulse reaches. Unlike infinity it can be multiplied by zero.
pub(super) const UNBOUNDED: f64 = 1e150;

#[derive(Clone, Copy, Default)]
pub(super) struct LaneLaw {
    pub lower: f64,
    pub upper: f64,
    /// The disc's radius is `radius` plus `mu` times the first row's impulse.
    pub radius: f64,
    pub mu: f64,
    /// The bounds widen by `spin`, and the disc by `roll`, times the first impulse of the lane four
    /// places earlier.
    pub spin: f64,
    pub roll: f64,
}

/// Some rows of a group; none in a lane that only fills a gap.
#[derive(Clone, Copy, Default)]
pub(super) struct Lane {
    pub group: u32,
    pub first: u8,
    pub len: u8,
    pub law: LaneLaw,
}

impl Lane {
    /// Its rows within its group.
    pub fn rows(&self) -> std::ops::Range<usize> {
        usize::from(self.first)..usize::from(self.first + self.len)
    }
}

/// Lists the lanes of a problem, in whole fours.
pub(super) fn cut_into_lanes(problem: &Problem, lanes: &mut Vec<Lane>) {
    let open = LaneLaw::default();
    let contact = |mu| LaneLaw { upper: UNBOUNDED, mu, ..open };
    let groups = || {
        (0..)
            .zip(problem.groups())
            .map(|(index, group)| (index, *group.law(), group.rows().len() as u8))
    };
    lanes.clear();
    // Contacts that resist turning come first, so that each four is followed by its other halves.
    let mut count = 0;
    for (group, law, rows) in groups() {
        if let (Law::Cone { sliding, torsional, rolling }, 4..) = (law, rows) {
            let at = count / 4 * 8 + count % 4;
            lanes.resize(count / 4 * 8 + 8, Lane::default());
            let roll = if rows > 4 { rolling } else { 0.0 };
            lanes[at] = Lane { group, first: 0, len: 3, law: contact(sliding) };
            lanes[at + 4] = Lane {
                group,
                first: 3,
                len: rows - 3,
                law: LaneLaw { spin: torsional, roll, ..open },
            };
            count += 1;
        }
    }
    for (group, law, rows) in groups() {
        let (law, width) = match law {
            Law::Equality => {
                (LaneLaw { lower: -UNBOUNDED, upper: UNBOUNDED, radius: UNBOUNDED, ..open }, 3)
            }
            Law::Bounded { lower, upper } => {
                (LaneLaw { lower: lower.max(-UNBOUNDED), upper: upper.min(UNBOUNDED), ..open }, 1)
            }
            Law::Cone { sliding, .. } if rows == 3 => (contact(sliding), 3),
            _ => continue,
        };
        let lane = |first: u8| Lane { group, first, len: width.min(rows - first), law };
        lanes.extend((0..rows).step_by(width.into()).map(lane));
    }
    lanes.resize(lanes.len().next_multiple_of(4), Lane::default());
}
