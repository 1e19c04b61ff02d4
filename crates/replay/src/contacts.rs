//! Contacts by pair of bodies: their points for the arrows, and their sums for the plots.

use std::collections::BTreeMap;

use linkwork_integration::Simulation;
use linkwork_math::Vec3;

use crate::cast::Cast;
use crate::mesh::single;
use crate::timeline::{Entry, share_of_plots};

/// A frame shows an earlier step of a pair only if that was this much harder than the latest.
/// A steady contact is then drawn where the bodies are.
const IMPACT: f32 = 1.1;

/// The numbers of two bodies, ascending. The world is 0.
pub(crate) type Pair = [u32; 2];

/// The loaded contacts of one pair in one step.
#[derive(Clone, Debug, Default)]
pub(crate) struct Manifold {
    pub time: f64,
    /// The size of the sum of the forces, N.
    pub force: f32,
    /// Each point, and its force on the second body.
    pub points: Vec<[f32; 6]>,
}

/// The pairs that bore a load in some steps, each at its hardest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Manifolds(pub BTreeMap<Pair, Manifold>);

impl Manifolds {
    pub fn of(simulation: &Simulation, cast: &Cast, time: f64) -> Self {
        let mut pairs: BTreeMap<Pair, (Vec3, Vec<_>)> = BTreeMap::new();
        for contact in simulation.contacts().filter(|c| c.wrench.force.norm() > 1e-12) {
            let [first, second] = contact.bodies.map(|body| cast.number_of(body));
            let force = if first < second { contact.wrench.force } else { -contact.wrench.force };
            let ([x, y, z], [fx, fy, fz]) = (single(contact.point), single(force));
            let (sum, points) = pairs.entry([first.min(second), first.max(second)]).or_default();
            *sum += force;
            points.push([x, y, z, fx, fy, fz]);
        }
        let manifold =
            |(sum, points): (Vec3, _)| Manifold { time, force: sum.norm() as f32, points };
        Self(pairs.into_iter().map(|(pair, sums)| (pair, manifold(sums))).collect())
    }

    pub fn absorb(&mut self, later: Self) {
        for (pair, manifold) in later.0 {
            let kept = self.0.entry(pair).or_default();
            if kept.force <= IMPACT * manifold.force {
                *kept = manifold;
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let each =
            |manifold: &Manifold| size_of::<(Pair, Manifold)>() + size_of_val(&*manifold.points);
        self.0.values().map(each).sum()
    }
}

/// The largest force between each pair of bodies since the entry before.
#[derive(Clone, Debug)]
pub(crate) struct Loads {
    pub time: f64,
    pub forces: BTreeMap<Pair, f32>,
}

impl Loads {
    pub fn of(manifolds: &Manifolds, time: f64) -> Self {
        Self {
            time,
            forces: manifolds.0.iter().map(|(pair, manifold)| (*pair, manifold.force)).collect(),
        }
    }
}

impl Entry for Loads {
    fn absorb(&mut self, later: Self) {
        self.time = later.time;
        for (pair, force) in later.forces {
            let peak = self.forces.entry(pair).or_default();
            *peak = peak.max(force);
        }
    }

    fn cost(&self) -> usize {
        share_of_plots(size_of::<(Pair, f32)>() * self.forces.len())
    }
}
