//! Contacts between links, or with bodies whose motion is given.

use std::ops::Range;

use linkwork_constraints::ContactRows;
use linkwork_math::Vec3;

use super::friction::{Disc, plus};
use super::laws::{Group, RowLaw};
use crate::factors::Factors;
use crate::lanes::{Simd, Wide, worse};
use crate::spatial::{Matrix, Six};
use crate::wide::Screw;
use crate::{Kinematics, Start, Tree};

/// A contact's law in its own rows.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ContactLaw<'a> {
    /// The directions and the friction.
    pub rows: &'a ContactRows,
    /// The speed that each row asks for. With only one entry there is no friction.
    pub bias: &'a [f64],
    /// The speed that the normal row, and each of the others, gives up for a unit impulse.
    pub compliance: [f64; 2],
}

impl<'a> ContactLaw<'a> {
    /// From the three parts of the law.
    #[inline]
    pub fn new(rows: &'a ContactRows, bias: &'a [f64], compliance: [f64; 2]) -> Self {
        Self { rows, bias, compliance }
    }
}

pub(crate) struct Contact {
    pub axis: Six,
    /// The load is on the second. A body that is no link has the index past the last one.
    links: [u32; 2],
    /// Where its twists are among the balance's. Two links of one tree that turn together approach each
    /// other along a fixed normal by their mean velocities, but not by those of the instant. With few
    /// freedoms between them, no impulse could stop that.
    twists: [u32; 2],
    pub nodes: [u32; 2],
    pub discs: Range<usize>,
    /// Whether the one before it is between other nodes.
    pub begins_pair: bool,
    /// Whether its discs are kept up to date. Those of an open contact have no impulse and no gain.
    pub is_live: bool,
    /// The normal gain that was factored, or NaN if any gain has changed since.
    factored: f64,
}

#[derive(Default)]
pub(crate) struct Contacts {
    pub list: Vec<Contact>,
    pub normals: Vec<Group>,
    pub discs: Vec<Disc>,
    /// Whether any is between links of one tree.
    pub has_inner: bool,
}

impl Contacts {
    pub fn clear(&mut self) {
        self.list.clear();
        self.normals.clear();
        self.discs.clear();
        self.has_inner = false;
    }

    #[inline]
    pub fn add(
        &mut self,
        start: &Start,
        number: u32,
        bodies: [usize; 2],
        point: &Vec3,
        law: &ContactLaw,
        impulses: &[f64],
    ) {
        let (Start { tree, kinematics, .. }, ContactLaw { rows, bias, compliance }) =
            (*start, *law);
        let (links, point) = (bodies.map(|body| tree.link(body)), point - kinematics.origin);
        let mut inverse_masses = [0.0; 2];
        for link in links.into_iter().flatten() {
            let ([linear, angular], arm) =
                (tree.links[link].inverse_masses, point - kinematics.placed[link].center);
            inverse_masses[0] += linear + (2.0 / 3.0) * arm.norm_squared() * angular;
            inverse_masses[1] += angular;
        }
        let axis = |row: usize| match row {
            0..3 => Six::new(&rows.direction(row), &point.cross(&rows.direction(row))),
            _ => Six::new(&Vec3::zeros(), &rows.direction(row)),
        };
        let first_disc = self.discs.len();
        for (own, mu) in rows.law().discs(bias.len()).filter(|(_, mu)| *mu > 0.0) {
            let (first, is_wide) = (own.start, own.len() == 2);
            let pair =
                |values: &[f64]| [values[first], if is_wide { values[first + 1] } else { 0.0 }];
            let (inverse_mass, guess) = (inverse_masses[first / 3], pair(impulses));
            self.discs.push(Disc {
                axes: [axis(first), if is_wide { axis(first + 1) } else { Six::ZERO }],
                first_row: first,
                mu,
                bias: pair(bias),
                compliance: compliance[1],
                inverse_mass,
                response: inverse_mass,
                impulse: guess,
                anchor: guess,
                ..Disc::default()
            });
        }
        let (k, normal) =
            (self.list.len(), RowLaw::new([0.0, f64::INFINITY], bias[0], compliance[0]));
        self.normals.resize(k / 4 + 1, Group::UNUSED);
        self.normals[k / 4].set(k % 4, number, &normal, impulses[0]);
        self.normals[k / 4].inverse_mass.0[k % 4] = inverse_masses[0];
        let nodes = links.map(|link| link.map_or(0, |link| tree.links[link].node));
        let is_inner = tree.joins(bodies);
        let links = links.map(|link| link.unwrap_or(tree.links.len()) as u32);
        self.has_inner |= is_inner;
        self.list.push(Contact {
            twists: links
                .map(|link| if is_inner { link + tree.padded_links() as u32 } else { link }),
            axis: axis(0),
            links,
            nodes,
            begins_pair: self.list.last().is_none_or(|last| last.nodes != nodes),
            discs: first_disc..self.discs.len(),
            is_live: impulses.iter().any(|p| *p != 0.0),
            factored: 0.0,
        });
    }

    /// The place and the normal speed of each contact between links of one tree.
    #[inline]
    pub fn inner_speeds(&self) -> impl Iterator<Item = (usize, f64)> {
        let list = if self.has_inner { &self.list[..] } else { &[] };
        let inner = list.iter().enumerate().filter(|(_, own)| own.twists != own.links);
        inner.map(|(k, _)| (k, self.normals[k / 4].speed.0[k % 4]))
    }

    /// Sets the normal speeds from the links' twists.
    #[inline(always)]
    pub fn set_speeds<S: Simd>(&mut self, simd: S, twists: &[Six]) {
        for (k, contact) in self.list.iter().enumerate() {
            self.normals[k / 4].speed.0[k % 4] =
                contact.axis.load(simd).dot(relative(simd, twists, contact.twists)).first();
        }
    }

    /// Linearises the friction for an active-set step, after the normal rows. Returns the largest error.
    #[inline(always)]
    pub fn assess_friction<S: Simd>(
        &mut self,
        simd: S,
        twists: &[Six],
        is_changed: &mut bool,
    ) -> f64 {
        let mut worst = 0.0;
        for (k, contact) in self.list.iter_mut().enumerate() {
            let (normals, lane) = (&mut self.normals[k / 4], k % 4);
            let load = normals.target.0[lane];
            if !contact.is_live && load == 0.0 {
                continue;
            }
            let (twist, mut is_new) =
                (relative(simd, twists, contact.twists), normals.gain.0[lane] != contact.factored);
            contact.is_live = load > 0.0;
            for disc in &mut self.discs[contact.discs.clone()] {
                disc.speed = disc.speeds(twist);
                normals.error.0[lane] =
                    worse(normals.error.0[lane], disc.assess(load, &mut is_new));
                contact.is_live |= disc.impulse != [0.0; 2];
            }
            if is_new {
                (contact.factored, *is_changed) = (f64::NAN, true);
            }
            worst = worse(worst, normals.error.0[lane]);
        }
        worst
    }

    /// The same for a proximal step.
    #[inline(always)]
    pub fn relax_friction<S: Simd>(&mut self, simd: S, twists: &[Six], is_frozen: bool) {
        for (k, contact) in self.list.iter_mut().enumerate() {
            let (load, last) =
                (self.normals[k / 4].aim.0[k % 4], self.normals[k / 4].impulse.0[k % 4]);
            if contact.is_live || load > 0.0 {
                for disc in &mut self.discs[contact.discs.clone()] {
                    disc.speed = disc.speeds(relative(simd, twists, contact.twists));
                    disc.relax(load, last, is_frozen);
                }
                (contact.is_live, contact.factored) = (true, f64::NAN);
            }
        }
    }

    /// Brings up to date the discs of the contacts that have a target, but were open.
    #[inline(always)]
    pub fn wake<S: Simd>(&mut self, simd: S, twists: &[Six], changes: &[Six]) {
        for (k, contact) in self.list.iter_mut().enumerate() {
            if !contact.is_live && self.normals[k / 4].target.0[k % 4] > 0.0 {
                for disc in &mut self.discs[contact.discs.clone()] {
                    disc.speed = disc.speeds(relative(simd, twists, contact.twists));
                    disc.change = disc.speeds(relative(simd, changes, contact.nodes));
                }
                contact.is_live = true;
            }
        }
    }

    /// Gives the discs their anchors' impulses.
    pub fn return_to_anchors(&mut self) {
        for contact in &mut self.list {
            for disc in &mut self.discs[contact.discs.clone()] {
                disc.impulse = disc.anchor;
                contact.is_live |= disc.anchor != [0.0; 2];
            }
        }
    }

    /// Visits the discs that are up to date, each with its normal row.
    #[inline(always)]
    pub fn for_each_disc(&mut self, mut visit: impl FnMut(&mut Disc, &Group, usize)) {
        for (k, contact) in self.list.iter().enumerate().filter(|(_, contact)| contact.is_live) {
            self.discs[contact.discs.clone()]
                .iter_mut()
                .for_each(|disc| visit(disc, &self.normals[k / 4], k % 4));
        }
    }

    /// Adds Jᵀ aim, by node.
    #[inline(always)]
    pub fn add_aims<S: Simd>(&self, simd: S, wrenches: &mut [Six]) {
        for (k, contact) in self.list.iter().enumerate() {
            if contact.is_live {
                let aim = self.normals[k / 4].aim.0[k % 4];
                let mut wrench = contact.axis.load(simd).scaled(simd.splat(aim));
                for disc in &self.discs[contact.discs.clone()] {
                    wrench = disc.add_wrench(wrench, plus(disc.aim, aim, disc.lead));
                }
                apply(wrench, wrenches, contact.nodes);
            }
        }
    }

    /// Takes the impulses of the full step along a direction, given by node.
    #[inline(always)]
    pub fn follow<S: Simd>(&mut self, simd: S, changes: &[Six]) {
        for (k, contact) in self.list.iter().enumerate() {
            let (change, normals, lane) =
                (relative(simd, changes, contact.nodes), &mut self.normals[k / 4], k % 4);
            let speed = contact.axis.load(simd).dot(change).first();
            let load = normals.aim.0[lane] - normals.gain.0[lane] * speed;
            (normals.change.0[lane], normals.impulse.0[lane]) = (speed, load);
            if contact.is_live {
                for disc in &mut self.discs[contact.discs.clone()] {
                    disc.follow(disc.speeds(change), load);
                }
            }
        }
    }

    /// Makes the next factorisation, which must start from empty nodes, leave what else they were given.
    pub fn forget_factors(&mut self) {
        for (k, contact) in self.list.iter_mut().enumerate() {
            contact.factored = self.normals[k / 4].gain.0[k % 4];
        }
    }

    /// Renews the gains of the contacts with what does not move, and ties the others' freedoms.
    #[inline(always)]
    pub fn add_gains<S: Simd>(
        &mut self,
        simd: S,
        tree: &Tree,
        factors: &mut Factors,
        has_leads: bool,
    ) {
        let mut tied = [0; 2];
        for (k, contact) in self.list.iter_mut().enumerate() {
            let gain = self.normals[k / 4].gain.0[k % 4];
            match (contact.nodes, std::mem::replace(&mut contact.factored, gain) != gain) {
                ([0, 0], _) => {}
                ([0, node] | [node, 0], true) => factors.remove_inertia(node),
                (nodes, _) if gain > 0.0 && !nodes.contains(&0) && nodes != tied => {
                    factors.blocks.tie(tree, nodes);
                    tied = nodes;
                }
                _ => {}
            }
        }
        for contact in self.list.iter() {
            if let [0, node] | [node, 0] = contact.nodes
                && node > 0
                && contact.factored > 0.0
                && factors.takes_inertia(node)
            {
                let slides =
                    self.discs[contact.discs.clone()].iter().any(|disc| disc.lead != [0.0; 2]);
                self.add_gain(
                    simd,
                    contact,
                    has_leads,
                    factors.add_inertia(node, has_leads && slides),
                );
            }
        }
    }

    /// Adds the gains of the contacts between links to their blocks.
    #[inline(always)]
    pub fn couple<S: Simd>(
        &self,
        simd: S,
        tree: &Tree,
        kinematics: &Kinematics,
        factors: &mut Factors,
        has_leads: bool,
    ) {
        for pair in self.list.chunk_by(|a, b| a.nodes == b.nodes) {
            if !pair[0].nodes.contains(&0) && pair.iter().any(|contact| contact.factored > 0.0) {
                let mut gain = Matrix::ZERO;
                for contact in pair {
                    if contact.factored > 0.0 {
                        self.add_gain(simd, contact, has_leads, &mut gain);
                    }
                }
                factors.blocks.couple_nodes(
                    simd,
                    tree,
                    &kinematics.subspaces,
                    pair[0].nodes,
                    &gain,
                );
            }
        }
    }

    /// Adds Jᵀ G J of a closed contact. Without `has_leads`, its friction limits count as fixed.
    #[inline(always)]
    fn add_gain<S: Simd>(&self, simd: S, contact: &Contact, has_leads: bool, inertia: &mut Matrix) {
        let mut push = contact.axis.load(simd);
        for disc in &self.discs[contact.discs.clone()] {
            disc.add_gain(simd, inertia);
            if has_leads {
                push = disc.add_wrench(push, disc.lead);
            }
        }
        inertia.add_outer(push.scaled(simd.splat(contact.factored)), &contact.axis);
    }

    /// Takes from each link's wrench what the contacts put on it.
    #[inline(always)]
    pub fn subtract_impulses<S: Simd>(&self, simd: S, wrenches: &mut [Six]) {
        for (k, contact) in self.list.iter().enumerate() {
            let impulse: Wide<S> = simd.splat(self.normals[k / 4].impulse.0[k % 4]);
            let mut wrench = contact.axis.load(simd).scaled(impulse);
            for disc in &self.discs[contact.discs.clone()] {
                wrench = disc.add_wrench(wrench, disc.impulse);
            }
            apply(wrench, wrenches, [contact.links[1], contact.links[0]]);
        }
    }
}

/// The second twist less the first.
#[inline(always)]
fn relative<S: Simd>(simd: S, twists: &[Six], [first, second]: [u32; 2]) -> Screw<S> {
    twists[second as usize].load(simd) - twists[first as usize].load(simd)
}

/// Adds a wrench to the second, and takes it from the first.
#[inline(always)]
fn apply<S: Simd>(wrench: Screw<S>, wrenches: &mut [Six], [first, second]: [u32; 2]) {
    let simd = wrench.linear.0;
    wrenches[first as usize] = (wrenches[first as usize].load(simd) - wrench).store();
    wrenches[second as usize] = (wrenches[second as usize].load(simd) + wrench).store();
}
