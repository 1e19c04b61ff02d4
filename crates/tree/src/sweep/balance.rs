//! The balance of momentum on a tree's freedoms, and Newton's step on it.
//!
//! ```text
//! Sᵀ (P(x) − supply) + resistance · x − impulse − Jᵀ p = 0
//! ```
//!
//! P(x) is the momentum with which each link travels from its pose to the one that the rates x lead
//! to. Its derivative is taken as I S, which is right to first order in the step's turns.

use super::rows::{Rows, for_each_group};
use crate::Start;
use crate::displacement::Displacements;
use crate::factors::Factors;
use crate::lanes::{Simd, Wide, with_simd};
use crate::spatial::Six;
use crate::travel::{Evaluation, Travellers};
use crate::wide::Screw;

/// Numbers by freedom, padded with zeros to a multiple of four.
pub(crate) type Chunks = Vec<[f64; 4]>;

#[derive(Default)]
pub(crate) struct Balance {
    pub rows: Rows,
    pub factors: Factors,
    pub rates: Chunks,
    pub resistances: Chunks,
    pub impulses: Chunks,
    // By link, and padded with zeros, which stand for the bodies that are none.
    pub supply: Vec<Six>,
    pub momenta: Vec<Six>,
    /// If there are contacts within a tree, the twists S x follow.
    pub twists: Vec<Six>,
    pub motions: Displacements,
    pub travellers: Travellers,
    /// The last direction, by freedom and as each node's twist.
    pub steps: Chunks,
    pub changes: Vec<Six>,
    pub solves: usize,
    pub factorizations: usize,
}

impl Balance {
    /// Sizes the lists, with no rows and no forces.
    pub fn clear(&mut self, start: &Start) {
        let (freedoms, links) = (start.tree.freedoms.len(), start.tree.links.len());
        self.rows.clear(freedoms);
        self.factors.clear(start.tree);
        for list in [&mut self.resistances, &mut self.impulses, &mut self.rates, &mut self.steps] {
            list.clear();
            list.resize(freedoms.div_ceil(4), [0.0; 4]);
        }
        self.changes.resize(freedoms + 1, Six::ZERO);
        for list in [&mut self.supply, &mut self.momenta, &mut self.twists] {
            list.resize(start.tree.padded_links(), Six::ZERO);
            list[links..].fill(Six::ZERO);
        }
    }

    /// Appends the twists S x, if contacts need them.
    pub fn set_inner_twists(&mut self, start: &Start) {
        let (Start { tree, kinematics, .. }, first) = (*start, self.momenta.len());
        self.twists.truncate(first);
        if !self.rows.contacts.has_inner {
            return;
        }
        for link in &tree.links {
            let carried =
                self.twists.get(first + link.parent_link as usize).copied().unwrap_or_default();
            let own =
                link.freedoms().map(|j| kinematics.subspaces[j] * self.rates.as_flattened()[j]);
            self.twists.push(own.fold(carried, |sum, twist| sum + twist));
        }
    }

    /// Sets the twists and momenta to those of an instant: S x, with what the bases add.
    pub fn set_instant(&mut self, start: &Start) {
        let (Start { tree, kinematics, poses, velocities, .. }, rates) =
            (*start, self.rates.as_flattened());
        with_simd!(|simd| {
            let count = tree.links.len();
            let (twists, momenta) = (&mut self.twists[..count], &mut self.momenta[..count]);
            for (index, (link, placed)) in tree.links.iter().zip(&kinematics.placed).enumerate() {
                let mut twist = match twists.get(link.parent_link as usize) {
                    Some(twist) => twist.load(simd),
                    None => kinematics.carried(link, poses, velocities).load(simd),
                };
                for j in link.freedoms() {
                    twist = twist.plus(kinematics.subspaces[j].load(simd), simd.splat(rates[j]));
                }
                (twists[index], momenta[index]) = (twist.store(), placed.momentum(twist).store());
            }
            self.rows.contacts.set_speeds(simd, &self.twists);
        })
    }

    /// Sets the twists and momenta to those of a step of length `h`.
    pub fn set_travel(&mut self, start: &Start, h: f64) -> Evaluation {
        self.motions.set(start, &self.rates, h);
        with_simd!(|simd| {
            let Self { travellers, motions, twists, momenta, rows, .. } = self;
            let travel = travellers.travel(simd, (motions, h), twists, momenta);
            rows.contacts.set_speeds(simd, twists);
            travel
        })
    }

    /// Factors the Newton matrix with the rows' gains.
    pub fn factor(&mut self, start: &Start) {
        self.rows.factor(start.tree, start.kinematics, &mut self.factors, &self.resistances, true);
        self.factorizations += 1;
    }

    /// Solves with the factors for the impulses in `steps` and the wrenches in `changes`.
    pub fn solve(&mut self, start: &Start) {
        self.factors.solve(
            start.tree,
            start.kinematics,
            self.steps.as_flattened_mut(),
            &mut self.changes,
        )
    }

    /// Finds Newton's direction, and gives the rows the impulses of a full step along it. Returns the
    /// largest change of a rate.
    pub fn find_direction(&mut self, start: &Start) -> f64 {
        self.solves += 1;
        with_simd!(|simd| {
            let forces = self.impulses.iter().zip(&self.resistances).zip(&self.rates);
            for (step, ((impulse, resistance), rate)) in self.steps.iter_mut().zip(forces) {
                *step = Wide(simd, *impulse).minus(Wide(simd, *resistance), Wide(simd, *rate)).1;
            }
            let changes = &mut self.changes[..];
            changes.fill(Six::ZERO);
            for (&node, (supply, momentum)) in
                start.tree.nodes.iter().zip(self.supply.iter().zip(&self.momenta))
            {
                let sum = &mut changes[node as usize];
                *sum = (sum.load(simd) + (supply.load(simd) - momentum.load(simd))).store();
            }
            self.rows.add_aims(simd, &mut self.steps, &mut self.changes);
            self.solve(start);
            self.rows.follow(simd, &self.steps, &self.changes);
            let mut size = simd.splat(0.0);
            for step in &self.steps {
                size = size.widened(Wide(simd, *step));
            }
            size.largest()
        })
    }

    /// Moves the rates, the speeds and the twists by `length` along the direction. The momenta follow
    /// in [`extrapolate`](Self::extrapolate) or [`set_travel`](Self::set_travel).
    pub fn advance(&mut self, start: &Start, length: f64) {
        with_simd!(|simd| {
            let length = simd.splat(length);
            for (rate, step) in self.rates.iter_mut().zip(&self.steps) {
                *rate = Wide(simd, *rate).plus(Wide(simd, *step), length).1;
            }
            for_each_group!(group in self.rows => group.advance(length));
            let changes = &self.changes[..];
            for twists in self.twists.chunks_mut(start.tree.padded_links()) {
                for (twist, &node) in twists.iter_mut().zip(&start.tree.nodes) {
                    *twist =
                        twist.load(simd).plus(changes[node as usize].load(simd), length).store();
                }
            }
        })
    }

    /// Moves the momenta by the linear model.
    pub fn extrapolate(&mut self, start: &Start, length: f64) {
        with_simd!(|simd| {
            let (links, changes) =
                (self.momenta.iter_mut().zip(&start.kinematics.placed), &self.changes[..]);
            for ((momentum, placed), &node) in links.zip(&start.tree.nodes) {
                let change = placed.momentum(changes[node as usize].load(simd));
                *momentum = momentum.load(simd).plus(change, simd.splat(length)).store();
            }
        })
    }

    /// The slope along the direction of the energy of all but the rows, and its rate of change.
    #[inline(always)]
    pub fn smooth_slope<S: Simd>(&self, simd: S, start: &Start) -> [f64; 2] {
        let [mut slope, mut curvature] = [simd.splat(0.0); 2];
        for (index, (placed, &node)) in
            start.kinematics.placed.iter().zip(&start.tree.nodes).enumerate()
        {
            let change = self.changes[node as usize].load(simd);
            slope = slope
                + change.terms(self.momenta[index].load(simd) - self.supply[index].load(simd));
            curvature = curvature + change.terms(placed.momentum(change));
        }
        for (k, step) in self.steps.iter().enumerate() {
            let (step, resistance) = (Wide(simd, *step), Wide(simd, self.resistances[k]));
            slope = slope.minus(
                step,
                Wide(simd, self.impulses[k]).minus(resistance, Wide(simd, self.rates[k])),
            );
            curvature = curvature.plus(step * step, resistance);
        }
        [slope.sum().first(), curvature.sum().first()]
    }

    /// Writes the impulse that each link's joint passes to it, about its centre of mass.
    pub fn joint_impulses(&self, start: &Start, impulses: &mut Vec<Six>) {
        impulses.resize(self.momenta.len(), Six::ZERO);
        let impulses = &mut impulses[..];
        with_simd!(|simd| {
            for (impulse, (momentum, supply)) in
                impulses.iter_mut().zip(self.momenta.iter().zip(&self.supply))
            {
                *impulse = (momentum.load(simd) - supply.load(simd)).store();
            }
            self.rows.subtract_impulses(simd, impulses);
            for (index, (link, placed)) in
                start.tree.links.iter().zip(&start.kinematics.placed).enumerate().rev()
            {
                let (own, center) = (impulses[index].load(simd), simd.load(&placed.station.point));
                if let Some(parent) = impulses.get_mut(link.parent_link as usize) {
                    *parent = (parent.load(simd) + own).store();
                }
                impulses[index] =
                    Screw { angular: own.angular - center.cross(own.linear), ..own }.store();
            }
        })
    }
}
