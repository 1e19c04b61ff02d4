//! The balance of momentum on a tree's freedoms, and Newton's step on it.
//!
//! ```text
//! Sᵀ (P(x) − supply) + resistance · x − impulse − Jᵀ p = 0
//! ```
//!
//! P(x) is the momentum with which each link travels from its pose to the one that the rates x lead
//! to. Its derivative is taken as I S, which is right to first order in the step's turns.

use super::laws::plus;
use super::rows::Rows;
use crate::Start;
use crate::displacement::Displacement;
use crate::factors::Factors;
use crate::spatial::{Six, vectorized};

#[derive(Default)]
pub(crate) struct Balance {
    pub rows: Rows,
    pub factors: Factors,
    // By freedom.
    pub rates: Vec<f64>,
    pub resistances: Vec<f64>,
    pub impulses: Vec<f64>,
    // By link, with a last entry of zeros for the bodies that are none.
    pub supply: Vec<Six>,
    pub momenta: Vec<Six>,
    pub twists: Vec<Six>,
    pub motions: Vec<Displacement>,
    /// The last direction, by freedom and as each node's twist.
    pub steps: Vec<f64>,
    pub changes: Vec<Six>,
    pub solves: usize,
    pub factorizations: usize,
}

/// What an evaluation of P(x) found.
pub(crate) struct Travel {
    /// How far the links' mean velocities are from the linear model's.
    pub drift: f64,
    /// The largest entry of any link's twist.
    pub speed: f64,
    /// The largest angle by which a link turns about any of the world's axes.
    pub turn: f64,
}

impl Balance {
    /// Sizes the lists, with no rows and no forces.
    pub fn clear(&mut self, start: &Start) {
        let (freedoms, links) = (start.tree.freedoms.len(), start.tree.links.len());
        self.rows.clear();
        for list in [&mut self.resistances, &mut self.impulses] {
            list.clear();
            list.resize(freedoms, 0.0);
        }
        self.rates.resize(freedoms, 0.0);
        self.steps.resize(freedoms, 0.0);
        self.changes.resize(freedoms + 1, Six::ZERO);
        self.motions.resize(links, Displacement::default());
        for list in [&mut self.supply, &mut self.momenta, &mut self.twists] {
            list.resize(links + 1, Six::ZERO);
            list[links] = Six::ZERO;
        }
    }

    /// Sets the twists and momenta to those of an instant: S x, with what the bases add.
    pub fn set_instant(&mut self, start: &Start) {
        let Start { tree, kinematics, poses, velocities, .. } = *start;
        vectorized(
            #[inline(always)]
            || {
                for (index, link) in tree.links.iter().enumerate() {
                    let mut twist = match self.twists.get(link.parent_link as usize) {
                        Some(twist) => *twist,
                        None => kinematics.carried(link, poses, velocities),
                    };
                    for j in link.freedoms() {
                        twist += kinematics.subspaces[j] * self.rates[j];
                    }
                    (self.twists[index], self.momenta[index]) =
                        (twist, kinematics.momentum(tree, index, &twist));
                }
            },
        );
    }

    /// Sets the twists and momenta to those of a step of length `h`. A link that turns by θ = h ω has
    /// the angular momentum (E + [θ]/2 + [θ]²/12) I ω, as in a variational integrator.
    pub fn set_travel(&mut self, start: &Start, h: f64) -> Travel {
        let Start { tree, kinematics, .. } = *start;
        start.displace(&self.rates, h, &mut self.motions);
        let (rate, mut drift, mut speed) = (1.0 / h, Six::ZERO, Six::ZERO);
        for (index, (link, placed)) in tree.links.iter().zip(&kinematics.placed).enumerate() {
            let (linear, turn) =
                (self.motions[index].shift * rate, self.motions[index].rotation_vector());
            let (angular, push) = (turn * rate, linear * link.mass.mass);
            let spin = placed.inertia * angular;
            let crossed = turn.cross(&spin);
            let spin = spin + crossed * 0.5 + turn.cross(&crossed) * (1.0 / 12.0);
            self.momenta[index] = Six::new(&push, &(spin + placed.center.cross(&push)));
            let twist = Six::new(&(linear + placed.center.cross(&angular)), &angular);
            drift =
                drift.widened(&(twist - (self.twists[index] + self.changes[link.node as usize])));
            (self.twists[index], speed) = (twist, speed.widened(&twist));
        }
        self.rows.set_contact_speeds(&self.twists);
        let turn = h * Six::new(&speed.angular(), &speed.angular()).largest();
        Travel { drift: drift.largest(), speed: speed.largest(), turn }
    }

    /// Factors the Newton matrix with the rows' gains.
    pub fn factor(&mut self, start: &Start) {
        vectorized(
            #[inline(always)]
            || {
                self.factors.start(start.tree, start.kinematics, &self.resistances);
                self.rows.factor(start.tree, start.kinematics, &mut self.factors, true);
            },
        );
        (self.rows.is_changed, self.factorizations) = (false, self.factorizations + 1);
    }

    /// Solves with the factors for the impulses in `steps` and the wrenches in `changes`.
    pub fn solve(&mut self, start: &Start) {
        vectorized(
            #[inline(always)]
            || self.factors.solve(start.tree, start.kinematics, &mut self.steps, &mut self.changes),
        );
    }

    /// Finds Newton's direction, and gives the rows the impulses of a full step along it. Returns the
    /// largest entry of any node's change of twist.
    pub fn find_direction(&mut self, start: &Start) -> f64 {
        self.solves += 1;
        vectorized(
            #[inline(always)]
            || {
                let forces = self.impulses.iter().zip(&self.resistances).zip(&self.rates);
                for (step, ((impulse, resistance), rate)) in self.steps.iter_mut().zip(forces) {
                    *step = impulse - resistance * rate;
                }
                self.changes.fill(Six::ZERO);
                for (link, (supply, momentum)) in
                    start.tree.links.iter().zip(self.supply.iter().zip(&self.momenta))
                {
                    self.changes[link.node as usize] += *supply - *momentum;
                }
                self.rows.add_aims(&mut self.steps, &mut self.changes);
                self.factors.solve(
                    start.tree,
                    start.kinematics,
                    &mut self.steps,
                    &mut self.changes,
                );
                self.rows.follow(&self.steps, &self.changes);
                self.changes.iter().fold(Six::ZERO, |most, change| most.widened(change)).largest()
            },
        )
    }

    /// Moves the rates and the rows' speeds by `length` along the direction. The links follow in
    /// [`extrapolate`](Self::extrapolate) or [`set_travel`](Self::set_travel).
    #[inline(always)]
    pub fn advance(&mut self, length: f64) {
        self.rates.iter_mut().zip(&self.steps).for_each(|(rate, step)| *rate += length * step);
        self.rows.for_each(|row, discs| {
            row.speed += length * row.change;
            discs.iter_mut().for_each(|disc| disc.speed = plus(disc.speed, length, disc.change));
        });
    }

    /// Moves the twists and momenta by the linear model.
    pub fn extrapolate(&mut self, start: &Start, length: f64) {
        for (index, link) in start.tree.links.iter().enumerate() {
            let change = self.changes[link.node as usize] * length;
            self.twists[index] += change;
            self.momenta[index] += start.kinematics.momentum(start.tree, index, &change);
        }
    }

    /// The slope along the direction of the energy of all but the rows, and its rate of change.
    pub fn smooth_slope(&self, start: &Start) -> [f64; 2] {
        let (mut slope, mut curvature) = (0.0, 0.0);
        for (index, link) in start.tree.links.iter().enumerate() {
            let change = &self.changes[link.node as usize];
            slope += change.dot(&(self.momenta[index] - self.supply[index]));
            curvature += change.dot(&start.kinematics.momentum(start.tree, index, change));
        }
        for (j, step) in self.steps.iter().enumerate() {
            slope += step * (self.resistances[j] * self.rates[j] - self.impulses[j]);
            curvature += step * step * self.resistances[j];
        }
        [slope, curvature]
    }

    /// Writes the impulse that each link's joint passes to it.
    pub fn joint_impulses(&self, start: &Start, impulses: &mut Vec<Six>) {
        impulses.clear();
        impulses.extend(
            self.momenta.iter().zip(&self.supply).map(|(momentum, supply)| *momentum - *supply),
        );
        self.rows.subtract_impulses(impulses);
        for (index, link) in start.tree.links.iter().enumerate().rev() {
            let own = impulses[index];
            if let Some(parent) = impulses.get_mut(link.parent_link as usize) {
                *parent += own;
            }
        }
    }
}
