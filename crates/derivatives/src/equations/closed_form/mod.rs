//! The slopes of a sweep's equations in closed form, for trees with contacts and linear [`Coordinates`].
//!
//! A change of freedom j displaces all beyond it by the twist Sⱼ, and carries its twists and wrenches
//! along. What is left over is linear in sums over subtrees, as in the composite rigid body algorithm,
//! so each entry costs a few dot products. All is about one origin, in world axes.

mod contacts;
mod coordinates;
mod frame;
mod loose;
mod openings;
mod smoothness;
mod spatial;
mod topology;
mod travel;

use linkwork_integration::math::{Twist, Vec3};
use linkwork_integration::trace::{Laws, Phase, TracedIsland};
use linkwork_tree::Configuration;

use self::contacts::Contacts;
use self::coordinates::Coordinates;
use self::frame::Frame;
pub(crate) use self::openings::Openings;
use self::spatial::{Six, six};
use self::topology::Topology;
use self::travel::{Travel, transport};
use super::mechanism::Mechanism;
use super::solution::Solution;
use super::{Block, Expansion, Output, Outputs};

pub(crate) struct ClosedForm {
    topology: Topology,
    coordinates: Coordinates,
    configuration: Configuration,
    /// At the start and at the end.
    frames: [Frame; 2],
    travel: Travel,
}

impl ClosedForm {
    /// There is none for a mechanism with a load, a loop or a joint of the user's.
    pub fn new(mechanism: &Mechanism) -> Option<Self> {
        Some(Self {
            coordinates: Coordinates::new(mechanism)
                .filter(|_| mechanism.model.loads().len() == 0)?,
            topology: Topology::new(mechanism),
            configuration: mechanism.model.configuration(),
            frames: Default::default(),
            travel: Travel::default(),
        })
    }

    /// Whether it covers a step. If so, it is ready for that step's phases.
    pub fn prepare(&mut self, mechanism: &Mechanism, solution: &Solution) -> bool {
        if !is_covered(solution) {
            return false;
        }
        let Self { topology, configuration: at, frames, travel, .. } = self;
        let ends = &solution.trace.ends;
        at.place(&ends[0].values, &ends[0].poses);
        let origin = *at.origin();
        frames[0].set_axes(at, origin);
        frames[0].set_inertias(at, mechanism, topology);

        let is_eased = solution.shares.iter().any(Option::is_some);
        let before_easing = is_eased.then(|| mechanism.moved(&ends[0], &solution.mean, solution.h));
        let arrival = before_easing.as_ref().unwrap_or(&ends[1]);
        at.place(&arrival.values, &arrival.poses);
        frames[1].set_axes(at, origin);
        travel.set((mechanism, topology), solution, frames, at.poses());
        if is_eased {
            at.place(&ends[1].values, &ends[1].poses);
            frames[1].set_axes(at, origin);
        }
        frames[1].set_inertias(at, mechanism, topology);
        true
    }

    /// How the couplings that were left open are closed at the start, unless they are redundant.
    pub fn openings(&self) -> Option<Openings> {
        let mass = self.frames[0].mass_matrix(&self.topology);
        let rows = self.coordinates.locked_rows(mass.nrows());
        Openings::new(mass, rows)
    }

    pub fn expand(
        &self,
        (mechanism, laws): (&Mechanism, &Laws),
        solution: &Solution,
        (phase, impulses): (Phase, &Outputs<f64>),
        out: &mut Expansion,
    ) {
        let Self { topology, coordinates, frames: [start, end], travel, .. } = self;
        let (qvel, rest) = (&solution.trace.qvel, Six::zeros());
        if phase != Phase::Easing {
            loose::expand(out, (mechanism, laws), solution, phase);
            if mechanism.has_springs {
                smoothness::expand(out, (mechanism, topology, coordinates), solution, start);
            }
        }
        if phase == Phase::Projection {
            let last = end.movement(topology, Block::Final, &qvel[1], rest);
            let fixed: Vec<Six> = travel.momenta.iter().map(|own| -own).collect();
            end.add_momenta(out, (topology, Block::End), (&last, 1.0), &fixed);
            travel.add_slopes(out, topology, [start, end], -1.0);
            return coordinates.expand_projection(out, mechanism, solution, impulses);
        }
        coordinates.expand(out, solution, (phase, impulses));
        let mut fixed = vec![rest; mechanism.nv()];
        let contacts = Contacts { mechanism, topology, solution, start, travel };
        contacts.expand(out, (phase, impulses), &mut fixed);
        if phase == Phase::Easing {
            topology.sum_inward(&mut fixed);
            let easing = start.movement(topology, Block::Easing, &solution.easing, rest);
            return start.add_momenta(out, (topology, Block::Start), (&easing, 1.0), &fixed);
        }
        start.add_loads(out, (mechanism, topology), solution, &mut fixed);
        topology.sum_inward(&mut fixed);
        fixed.iter_mut().zip(&travel.momenta).for_each(|(own, momentum)| *own += momentum);
        let fall = six(mechanism.model.gravity() * solution.h, Vec3::zeros());
        let free = start.movement(topology, Block::Velocity, &qvel[0], fall);
        start.add_momenta(out, (topology, Block::Start), (&free, -1.0), &fixed);
        travel.add_slopes(out, topology, [start, start], 1.0);
    }
}

/// The slopes of the position at the end, in the place of the balance.
pub(crate) fn expand_advance(mechanism: &Mechanism, solution: &Solution, out: &mut Expansion) {
    let rates: Vec<f64> = solution.mean.iter().zip(&solution.easing).map(|(a, b)| a + b).collect();
    transport(mechanism, solution, &rates, |to, from, [by_start, by_rate]| {
        out.add(Output::Balance(to), Block::Start, from, by_start);
        out.add(Output::Balance(to), Block::Mean, from, by_rate);
        out.add(Output::Balance(to), Block::Easing, from, by_rate);
    });
}

/// Whether a step was one of sweeps and loose bodies, with plain contacts, no bounce and no base that moved.
fn is_covered(solution: &Solution) -> bool {
    let trace = solution.trace;
    let is_still =
        |(body, own): (usize, &Twist)| trace.island_of[body].is_some() || *own == Twist::ZERO;
    let is_plain = |(own, share): (&TracedIsland, &Option<f64>)| match own.is_swept {
        true => share.is_none_or(|share| share == 1.0),
        false => share.is_none() && !own.has_joints,
    };
    trace.islands.iter().zip(&solution.shares).all(is_plain)
        && !solution.has_bounced.contains(&true)
        && solution.has_plain_contacts
        && trace.velocities().iter().enumerate().all(is_still)
}
