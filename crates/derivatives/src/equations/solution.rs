//! What a traced step found, in joint space.

use std::borrow::Cow;

use linkwork_integration::collision::Contact as Found;
use linkwork_integration::math::Twist;
use linkwork_integration::trace::{Laws, Phase, Row, Trace};

use super::contact::{Manifold, Probe};
use super::impulses::Impulses;
use super::mechanism::{Mechanism, mean_twist};
use super::{Counts, Output, Outputs};

/// A contact with no impulse plays no part if it ends the step further apart than this, m.
const APART: f64 = 1e-6;

pub(crate) struct Solution<'a> {
    pub trace: &'a Trace,
    pub h: f64,
    impulses: Impulses,
    /// The mean rates, what a bounce adds to them, and the easing's before it is scaled down.
    pub mean: Vec<f64>,
    pub rebound: Vec<f64>,
    pub easing: Vec<f64>,
    /// By island: whether it bounced, and the share of its easing that it took, if it was eased.
    pub has_bounced: Vec<bool>,
    pub shares: Vec<Option<f64>>,
    /// The contacts that play a part.
    pub contacts: Vec<Manifold>,
    /// How many rows each of those has, and whether it is soft. Its law then reads how fast it opens.
    pub rows: Vec<usize>,
    pub is_soft: Vec<bool>,
    /// Whether none of them runs, adheres or has an elliptic cone.
    pub has_plain_contacts: bool,
    /// How many of them the step itself had. The rest are only near.
    pub met: usize,
    /// Whether a change of the given position may open a loop, which the step then closes first.
    pub may_be_open: bool,
    /// Whether no joint outside the tree is soft or switched off.
    pub are_closures_hard: bool,
    pub counts: Counts,
}

impl<'a> Solution<'a> {
    /// With `all_contacts`, those that stay apart are kept too.
    pub fn new(
        trace: &'a Trace,
        (mechanism, laws): (&Mechanism, &Laws),
        probe: &mut Probe,
        all_contacts: bool,
    ) -> Self {
        let (h, islands, nv) = (trace.options.timestep, trace.islands.len(), mechanism.nv());
        let (start, mut end) = (&trace.ends[0], Cow::Borrowed(&trace.ends[1]));
        let impulses = Impulses::new(trace, mechanism);
        let [mut rebound, mut easing] = [vec![0.0; nv], vec![0.0; nv]];
        let (mut has_bounced, mut shares) = (vec![false; islands], vec![None; islands]);
        if !trace.twists.is_empty() {
            let mut twists = [(); 2].map(|()| vec![Twist::ZERO; start.poses.len()]);
            for &(phase, body, twist) in &trace.twists {
                twists[usize::from(phase == Phase::Easing)][body] += twist;
                match (phase, trace.island_of[body]) {
                    (Phase::Bounce, Some(island)) => has_bounced[island] = true,
                    (_, Some(island)) => shares[island] = Some(1.0),
                    _ => {}
                }
            }
            for (island, share) in shares.iter_mut().enumerate() {
                *share = share.map(|_| laws.easing_share(island, &twists[1]));
            }
            let at = mechanism.instant(start, (&[], trace.last_values()), [trace.time(), h]);
            [rebound, easing] = twists.each_ref().map(|own| mechanism.rates_of(&at, own));
            for &(body, _) in mechanism.free.iter().filter(|own| is_lone(trace, own.0)) {
                let share = trace.island_of[body].and_then(|island| shares[island]).unwrap_or(0.0);
                end.to_mut().poses[body] = end.poses[body].after(&twists[1][body], -share * h);
            }
        }
        let mut mean = mechanism.rates_between(start, &end, h);
        for (j, &body) in mechanism.body_of.iter().enumerate().filter(|own| !is_lone(trace, *own.1))
        {
            mean[j] -=
                trace.island_of[body].and_then(|island| shares[island]).unwrap_or(0.0) * easing[j];
        }

        let plays_part = |&(index, found): &(usize, Found)| {
            let way = |side: usize| {
                let [from, to] = [start, &end].map(|own| &own.poses[found.bodies[side]]);
                mean_twist(from, to, 1.0).shifted(&(found.point - from.center())).linear
            };
            let is_pushed = |phase| impulses.of(phase, Row::Contact(index as u32))[0] != 0.0;
            all_contacts
                || !laws.is_plain(index)
                || [Phase::Step, Phase::Bounce, Phase::Easing].into_iter().any(is_pushed)
                || found.gap.max(0.0) + found.normal.dot(&(way(1) - way(0))) < APART
        };
        let contacts = trace.contacts.iter().copied().enumerate().filter(plays_part);
        let contacts = probe.manifolds(mechanism, trace, contacts);
        let (mut rows, mut is_soft) = (Vec::new(), Vec::new());
        for own in &contacts {
            let ([normal, ..], [_, torsional, rolling]) =
                laws.contact(Phase::Step, own.index, [own.found.gap, 0.0]);
            rows.push(if torsional > 0.0 || rolling > 0.0 { 6 } else { 3 });
            is_soft.push(normal.compliance > 0.0);
        }
        let counts =
            [nv, mechanism.coordinates.len(), mechanism.units.len(), islands, contacts.len()];
        Self {
            trace,
            h,
            impulses,
            mean,
            rebound,
            easing,
            has_bounced,
            shares,
            has_plain_contacts: contacts.iter().all(|own| laws.is_plain(own.index)),
            contacts,
            rows,
            is_soft,
            met: usize::MAX,
            may_be_open: false,
            are_closures_hard: true,
            counts,
        }
    }

    /// Whether a body's island takes part in a phase.
    pub fn takes_part(&self, phase: Phase, body: usize) -> bool {
        self.trace.island_of[body].is_some_and(|island| match phase {
            Phase::Bounce => self.has_bounced[island],
            Phase::Easing => self.shares[island].is_some(),
            _ => true,
        })
    }

    pub fn is_swept(&self, body: usize) -> bool {
        self.trace.island_of[body].is_some_and(|island| self.trace.islands[island].is_swept)
    }

    /// Six numbers for a contact, and one for any other row.
    #[inline]
    pub fn impulse(&self, phase: Phase, row: Row) -> &[f64] {
        self.impulses.of(phase, row)
    }

    /// The sum of a phase's impulses along each speed.
    pub fn impulses(&self, phase: Phase, mechanism: &Mechanism) -> Outputs<f64> {
        let mut sums = Outputs::new(self.counts);
        for (_, row, own) in self.trace.impulses.iter().filter(|entry| entry.0 == phase) {
            match (*row, mechanism.coordinate_of(*row)) {
                (Row::Locked(row), _) => sums[Output::Locked(row as usize)] += own[0],
                (_, Some(k)) => sums[Output::Speed(k)] += own[0],
                _ => {}
            }
        }
        for (c, contact) in self.contacts.iter().enumerate() {
            let own = self.impulse(phase, Row::Contact(contact.index as u32));
            (0..6).for_each(|row| sums[Output::Contact(c, row)] = own[row]);
        }
        sums
    }
}

/// Whether a body's island has no joints, so that its easing follows its step as a second motion.
pub(crate) fn is_lone(trace: &Trace, body: usize) -> bool {
    trace.island_of[body].is_some_and(|island| !trace.islands[island].has_joints)
}
