//! The rows that act on a tree: on one freedom, on several, and contacts.

use std::ops::Range;

use super::laws::{Bounded, Disc, plus};
use crate::factors::Factors;
use crate::spatial::{Matrix, Six, worse};
use crate::{Kinematics, Tree};

/// A row of J, over the freedoms and as the wrenches that it puts on links.
#[derive(Clone, Default)]
pub(crate) struct Line {
    pub entries: Range<usize>,
    pub wrenches: Range<usize>,
    /// The speed that the bases give it.
    pub known: f64,
    pub inverse_mass: f64,
}

/// A row on a freedom or on a [`Line`], with its place among all rows.
pub(crate) struct Row {
    pub law: Bounded,
    pub target: u32,
    pub number: u32,
}

pub(crate) struct Contact {
    pub axis: Six,
    pub normal: Bounded,
    /// The load is on the second. A body that is no link has the index past the last one.
    pub links: [u32; 2],
    pub nodes: [u32; 2],
    pub discs: Range<usize>,
    pub number: u32,
}

#[derive(Default)]
pub(crate) struct Rows {
    pub singles: Vec<Row>,
    pub coupled: Vec<Row>,
    pub contacts: Vec<Contact>,
    pub discs: Vec<Disc>,
    pub lines: Vec<Line>,
    pub entries: Vec<(u32, f64)>,
    pub wrenches: Vec<(u32, Six)>,
    /// Whether the gains differ from those last factored.
    pub is_changed: bool,
}

/// The largest error of some rows, and the number of that row.
#[derive(Clone, Copy, Default)]
pub(crate) struct Worst {
    pub error: f64,
    pub number: u32,
}

impl Worst {
    #[inline(always)]
    pub fn include(&mut self, error: f64, number: u32) {
        if error > self.error || error.is_nan() {
            *self = Self { error: worse(0.0, error), number };
        }
    }
}

impl Rows {
    pub fn clear(&mut self) {
        self.singles.clear();
        self.coupled.clear();
        self.contacts.clear();
        self.discs.clear();
        self.lines.clear();
        self.entries.clear();
        self.wrenches.clear();
        self.is_changed = true;
    }

    #[inline]
    pub fn count(&self) -> u32 {
        (self.singles.len() + self.coupled.len() + self.contacts.len()) as u32
    }

    #[inline(always)]
    pub fn entries_of(&self, row: &Row) -> &[(u32, f64)] {
        &self.entries[self.lines[row.target as usize].entries.clone()]
    }

    /// Visits every row, a contact's with its discs.
    #[inline(always)]
    pub fn for_each(&mut self, mut visit: impl FnMut(&mut Bounded, &mut [Disc])) {
        for row in &mut self.singles {
            visit(&mut row.law, &mut []);
        }
        for row in &mut self.coupled {
            visit(&mut row.law, &mut []);
        }
        for contact in &mut self.contacts {
            visit(&mut contact.normal, &mut self.discs[contact.discs.clone()]);
        }
    }

    /// Linearises the rows on one freedom for an active-set step.
    #[inline(always)]
    pub fn assess_singles(&mut self) -> Worst {
        let (mut worst, mut is_changed) = (Worst::default(), self.is_changed);
        for row in &mut self.singles {
            worst.include(row.law.assess(&mut is_changed).0, row.number);
        }
        self.is_changed = is_changed;
        worst
    }

    /// The same for the others, whose speeds are not linear in the rates.
    #[inline(always)]
    pub fn assess_others(&mut self, mut worst: Worst) -> Worst {
        for row in &mut self.coupled {
            worst.include(row.law.assess(&mut self.is_changed).0, row.number);
        }
        for contact in &mut self.contacts {
            let (mut error, load) = contact.normal.assess(&mut self.is_changed);
            for disc in &mut self.discs[contact.discs.clone()] {
                error = worse(error, disc.assess(load, &mut self.is_changed));
            }
            worst.include(error, contact.number);
        }
        worst
    }

    /// Sets the contacts' speeds from the links' twists.
    #[inline(always)]
    pub fn set_contact_speeds(&mut self, twists: &[Six]) {
        for contact in &mut self.contacts {
            let twist = twists[contact.links[1] as usize] - twists[contact.links[0] as usize];
            contact.normal.speed = contact.axis.dot(&twist);
            for disc in &mut self.discs[contact.discs.clone()] {
                disc.speed = disc.speeds(&twist);
            }
        }
    }

    /// Sets the other rows' speeds.
    pub fn set_row_speeds(&mut self, rates: &[f64]) {
        self.singles.iter_mut().for_each(|row| row.law.speed = rates[row.target as usize]);
        for row in &mut self.coupled {
            row.law.speed =
                along(&self.entries[self.lines[row.target as usize].entries.clone()], rates);
        }
    }

    /// Adds Jᵀ aim, by freedom and by node.
    #[inline(always)]
    pub fn add_aims(&self, impulses: &mut [f64], wrenches: &mut [Six]) {
        for row in &self.singles {
            impulses[row.target as usize] += row.law.aim;
        }
        for row in self.coupled.iter().filter(|row| row.law.aim != 0.0) {
            for &(freedom, entry) in self.entries_of(row) {
                impulses[freedom as usize] += entry * row.law.aim;
            }
        }
        for contact in &self.contacts {
            let Bounded { aim, gain, .. } = contact.normal;
            if gain == 0.0 && aim == 0.0 {
                continue;
            }
            let mut wrench = contact.axis * aim;
            for disc in &self.discs[contact.discs.clone()] {
                wrench += disc.wrench(plus(disc.aim, aim, disc.lead));
            }
            wrenches[contact.nodes[0] as usize] -= wrench;
            wrenches[contact.nodes[1] as usize] += wrench;
        }
    }

    /// Takes the impulses of the full step along a direction, given by freedom and by node.
    #[inline(always)]
    pub fn follow(&mut self, steps: &[f64], changes: &[Six]) {
        for row in &mut self.singles {
            row.law.follow(steps[row.target as usize]);
        }
        for row in &mut self.coupled {
            row.law.follow(along(
                &self.entries[self.lines[row.target as usize].entries.clone()],
                steps,
            ));
        }
        for contact in &mut self.contacts {
            let change = changes[contact.nodes[1] as usize] - changes[contact.nodes[0] as usize];
            contact.normal.follow(contact.axis.dot(&change));
            for disc in &mut self.discs[contact.discs.clone()] {
                disc.follow(disc.speeds(&change), contact.normal.impulse);
            }
        }
    }

    /// Adds the rows' gains to factors that were started, and completes them. Without `has_leads`,
    /// friction limits count as fixed. Returns whether every pivot was positive.
    #[inline(always)]
    pub fn factor(
        &self,
        tree: &Tree,
        kinematics: &Kinematics,
        factors: &mut Factors,
        has_leads: bool,
    ) -> bool {
        for row in &self.singles {
            factors.add_diagonal(row.target as usize, row.law.gain);
        }
        for row in self.coupled.iter().filter(|row| row.law.gain > 0.0) {
            for &(freedom, _) in self.entries_of(row) {
                factors.tie(tree, freedom + 1);
            }
        }
        for contact in self.contacts.iter().filter(|contact| contact.normal.gain > 0.0) {
            if let [0, node] | [node, 0] = contact.nodes {
                let discs = &self.discs[contact.discs.clone()];
                let is_skew = has_leads && discs.iter().any(|disc| disc.lead != [0.0; 2]);
                self.add_gain(contact, has_leads, factors.add_inertia(node, is_skew));
            } else {
                factors.tie(tree, contact.nodes[0]);
                factors.tie(tree, contact.nodes[1]);
            }
        }
        let is_definite = factors.eliminate(tree, kinematics);

        for row in self.coupled.iter().filter(|row| row.law.gain > 0.0) {
            factors.couple_row(self.entries_of(row), row.law.gain);
        }
        for pair in self.contacts.chunk_by(|a, b| a.nodes == b.nodes) {
            if !pair[0].nodes.contains(&0) && pair.iter().any(|contact| contact.normal.gain > 0.0) {
                let mut gain = Matrix::ZERO;
                for contact in pair.iter().filter(|contact| contact.normal.gain > 0.0) {
                    self.add_gain(contact, has_leads, &mut gain);
                }
                factors.couple_nodes(tree, kinematics, pair[0].nodes, &gain);
            }
        }
        factors.finish() && is_definite
    }

    /// Adds Jᵀ G J of a closed contact.
    #[inline(always)]
    fn add_gain(&self, contact: &Contact, has_leads: bool, inertia: &mut Matrix) {
        let mut push = contact.axis;
        for disc in &self.discs[contact.discs.clone()] {
            disc.add_gain(inertia);
            if has_leads {
                push += disc.wrench(disc.lead);
            }
        }
        inertia.add_outer(&(push * contact.normal.gain), &contact.axis);
    }

    /// Takes from each link's wrench what contacts and lines put on that link.
    #[inline(always)]
    pub fn subtract_impulses(&self, wrenches: &mut [Six]) {
        for row in &self.coupled {
            for (link, wrench) in &self.wrenches[self.lines[row.target as usize].wrenches.clone()] {
                wrenches[*link as usize] -= *wrench * row.law.impulse;
            }
        }
        for contact in &self.contacts {
            let mut wrench = contact.axis * contact.normal.impulse;
            for disc in &self.discs[contact.discs.clone()] {
                wrench += disc.wrench(disc.impulse);
            }
            wrenches[contact.links[0] as usize] += wrench;
            wrenches[contact.links[1] as usize] -= wrench;
        }
    }
}

/// J x of a line's entries.
#[inline(always)]
pub(crate) fn along(entries: &[(u32, f64)], rates: &[f64]) -> f64 {
    entries.iter().fold(0.0, |sum, &(freedom, entry)| sum + entry * rates[freedom as usize])
}
