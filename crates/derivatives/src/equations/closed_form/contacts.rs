//! The contacts' speeds and gaps, and the slopes of their wrenches.

use linkwork_integration::math::{Twist, Vec3};
use linkwork_integration::trace::Phase;

use super::frame::{Frame, Movement};
use super::spatial::{Six, carry_twist, dot, six, twist};
use super::topology::Topology;
use super::travel::Travel;
use crate::equations::contact::{Manifold, Rates};
use crate::equations::mechanism::Mechanism;
use crate::equations::solution::Solution;
use crate::equations::{Block, Expansion, Output, Outputs};

/// The contacts of one step, on the tree at its start.
pub(super) struct Contacts<'a> {
    pub mechanism: &'a Mechanism,
    pub topology: &'a Topology,
    pub solution: &'a Solution<'a>,
    pub start: &'a Frame,
    pub travel: &'a Travel,
}

/// A freedom that moves one side of a contact.
struct Mover {
    freedom: usize,
    side: usize,
    /// How the contact changes with its position and, if velocities have a say, with its rate.
    by_start: Rates,
    by_rate: Option<Rates>,
}

/// A contact, with its place from the origin.
struct Point<'a> {
    contact: &'a Manifold,
    arm: Vec3,
    movers: &'a [Mover],
}

/// The sign of each side's share of a contact's wrench and speeds.
const SIGNS: [f64; 2] = [-1.0, 1.0];

impl Contacts<'_> {
    /// Adds their outputs and the slopes of their wrenches, and leaves those wrenches in `fixed`.
    pub fn expand(
        &self,
        out: &mut Expansion,
        (phase, impulses): (Phase, &Outputs<f64>),
        fixed: &mut [Six],
    ) {
        let Self { mechanism, topology, solution, start, .. } = *self;
        let movement = |block, rates| start.movement(topology, block, rates, Six::zeros());
        let is_read = solution.is_soft.contains(&true)
            || solution.contacts.iter().any(|own| own.watcher().is_some());
        let given = is_read.then(|| movement(Block::Velocity, &solution.trace.qvel[0]));
        let (mut solved, mut eased, mut movers, mut changes) = (None, None, Vec::new(), Vec::new());
        for (c, contact) in solution.contacts.iter().enumerate() {
            let (bodies, arm) = (contact.found.bodies, contact.found.point - start.origin);
            self.find_movers(contact, given.as_ref(), &mut movers);
            let point = Point { contact, arm, movers: &movers };

            let [force, torque]: [Vec3; 2] = [0, 3].map(|first| {
                (0..3).map(|k| contact.axes[k] * impulses[Output::Contact(c, first + k)]).sum()
            });
            for (body, sign) in bodies.into_iter().zip(SIGNS) {
                if let Some(&last) = mechanism.paths[body].first() {
                    fixed[last] -= six(force, torque + arm.cross(&force)) * sign;
                }
            }
            let change = |Rates { shift, turn, .. }: &Rates| {
                let turned = turn.cross(&force);
                six(turned, turn.cross(&torque) + shift.cross(&force) + arm.cross(&turned))
            };
            // The points between two bodies sum their changes, and pass them to the freedoms together.
            changes.resize(movers.len(), Six::zeros());
            changes.iter_mut().zip(&movers).for_each(|(sum, own)| *sum += change(&own.by_start));
            if solution.contacts.get(c + 1).is_none_or(|next| next.found.bodies != bodies) {
                self.add_wrenches(out, Block::Start, &movers, &changes);
                changes.clear();
            }
            if contact.watcher().is_some() {
                let changes = movers.iter().flat_map(|own| own.by_rate.as_ref().map(change));
                self.add_wrenches(out, Block::Velocity, &movers, &Vec::from_iter(changes));
            }

            let rows = if phase == Phase::Easing { 1 } else { solution.rows[c] };
            let (gap, row) = (Output::Gap(c), |row: usize| Output::Contact(c, row));
            out.values[gap] = contact.found.gap;
            for &Mover { freedom: j, side, by_start, by_rate } in &movers {
                out.add(gap, Block::Start, j, by_start.opening);
                out.add(gap, Block::Velocity, j, by_rate.map_or(0.0, |own| own.opening));
                let velocity = twist(&start.subspaces[j]).shifted(&arm) * SIGNS[side];
                (0..rows).for_each(|k| out.directions[row(k)].push((j, point.along(k, &velocity))));
            }
            // Links of one tree meet with the velocities of the first instant.
            let arrival = match mechanism.joins(bodies) {
                true => Some(&*solved.get_or_insert_with(|| movement(Block::Mean, &solution.mean))),
                false => None,
            };
            if phase == Phase::Easing {
                let eased = eased.get_or_insert_with(|| movement(Block::Easing, &solution.easing));
                self.add_speeds(out, (&point, Some(eased)), &[row(0)], 1.0);
                self.add_speeds(out, (&point, arrival), &[gap], solution.h);
                continue;
            }
            let speeds: [Output; 6] = std::array::from_fn(row);
            self.add_speeds(out, (&point, arrival), &speeds[..rows], 1.0);
            if solution.is_soft[c] {
                self.add_speeds(out, (&point, given.as_ref()), &[Output::Opening(c)], 1.0);
            }
        }
    }

    /// `given` is the movement with which the step begins.
    fn find_movers(&self, contact: &Manifold, given: Option<&Movement>, movers: &mut Vec<Mover>) {
        let Frame { subspaces, origin, .. } = self.start;
        let paths = contact.found.bodies.map(|body| &self.mechanism.paths[body]);
        movers.clear();
        for (side, path) in paths.into_iter().enumerate() {
            for &j in path {
                let axis = twist(&subspaces[j]);
                let (mut by_start, mut by_rate) = (contact.rates(side, &axis, origin), None);
                if let (Some(watcher), Some(given)) = (contact.watcher(), given) {
                    let other =
                        paths[1 - watcher].first().map_or(Six::zeros(), |&k| given.twists[k]);
                    // The watcher's frame turns with its own freedoms, and the other body's velocity does not.
                    let mut changes = [[Twist::ZERO; 2]; 2];
                    changes[0][1 - watcher] = twist(&carry_twist(&subspaces[j], &other))
                        * SIGNS[usize::from(side != watcher)];
                    changes[0][side] -= twist(&given.lags[j]);
                    changes[1][side] = axis;
                    by_start += contact.rates_by_approach(changes[0], origin);
                    by_rate = Some(contact.rates_by_approach(changes[1], origin));
                }
                movers.push(Mover { freedom: j, side, by_start, by_rate });
            }
        }
    }

    /// Adds to the balance how the wrench on the second side changes with each mover's variable.
    fn add_wrenches(&self, out: &mut Expansion, block: Block, movers: &[Mover], changes: &[Six]) {
        let nv = self.mechanism.nv();
        let [slopes] = out.matrices.of([block], nv);
        for &Mover { freedom: k, side, .. } in movers {
            let (axis, row) = (self.start.subspaces[k] * SIGNS[side], &mut slopes[k * nv..][..nv]);
            movers
                .iter()
                .zip(changes)
                .for_each(|(own, change)| row[own.freedom] -= dot(&axis, change));
        }
    }

    /// Adds `scale` times the speeds of a contact's first rows to these outputs. The bodies have the
    /// twists of a movement, or else their mean ones.
    fn add_speeds(
        &self,
        out: &mut Expansion,
        (point, movement): (&Point, Option<&Movement>),
        outputs: &[Output],
        scale: f64,
    ) {
        let (Travel { drifts, leads, ways, .. }, subspaces) = (self.travel, &self.start.subspaces);
        let (bodies, rate) = (point.contact.found.bodies, self.solution.h.recip());
        let twists = bodies.map(|body| match (self.mechanism.paths[body].first(), movement) {
            (None, _) => Six::zeros(),
            (Some(_), None) => ways[body].twist,
            (Some(&last), Some(own)) => own.twists[last],
        });
        let relative = twist(&(twists[1] - twists[0])).shifted(&point.arm) * scale;
        for (row, &output) in outputs.iter().enumerate() {
            out.values[output] += point.along(row, &relative);
        }
        let change = |Rates { shift, turn, .. }: &Rates| {
            let linear = relative.linear.cross(turn) + relative.angular.cross(shift);
            Twist::new(linear, relative.angular.cross(turn))
        };
        for mover in point.movers {
            let (j, side, way) = (mover.freedom, mover.side, &ways[bodies[mover.side]]);
            let (block, by_start, by_rate) = match movement {
                None => (Block::Mean, way.change(&drifts[j]) * rate, way.change(&leads[j]) * rate),
                Some(own) => (own.block, -own.lags[j], subspaces[j]),
            };
            let at_point = |own: Six| twist(&own).shifted(&point.arm) * (scale * SIGNS[side]);
            let carried = by_start + carry_twist(&subspaces[j], &twists[side]);
            let (by_start, by_rate) =
                (at_point(carried) + change(&mover.by_start), at_point(by_rate));
            for (row, &output) in outputs.iter().enumerate() {
                out.add(output, Block::Start, j, point.along(row, &by_start));
                out.add(output, block, j, point.along(row, &by_rate));
                if let Some(own) = &mover.by_rate {
                    out.add(output, Block::Velocity, j, point.along(row, &change(own)));
                }
            }
        }
    }
}

impl Point<'_> {
    /// The part of a velocity at the point that one of its rows measures.
    #[inline(always)]
    fn along(&self, row: usize, twist: &Twist) -> f64 {
        let axes = &self.contact.axes;
        if row < 3 { axes[row].dot(&twist.linear) } else { axes[row - 3].dot(&twist.angular) }
    }
}
