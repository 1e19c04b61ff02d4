//! The tree at one pose, and the slopes of its momentum there.

use linkwork_integration::math::{Vec3, Wrench};
use linkwork_tree::Configuration;
use nalgebra::DMatrix;

use super::spatial::{Inertia, Six, carry_twist, carry_wrench, dot, parts, six, twist};
use super::topology::Topology;
use crate::equations::mechanism::Mechanism;
use crate::equations::solution::Solution;
use crate::equations::{Block, Expansion, Output};

#[derive(Default)]
pub(super) struct Frame {
    pub origin: Vec3,
    pub subspaces: Vec<Six>,
    /// By link, and summed over all beyond each freedom.
    inertias: Vec<Inertia>,
    pub composites: Vec<Inertia>,
}

/// The tree at some rates, by freedom.
pub(super) struct Movement {
    /// The variables that those rates are.
    pub block: Block,
    /// The twist of all just beyond it.
    pub twists: Vec<Six>,
    /// Sⱼ × (the twist of what carries j's group): the part of a link's twist that j does not carry along.
    pub lags: Vec<Six>,
}

impl Frame {
    pub fn set_axes(&mut self, at: &Configuration, origin: Vec3) {
        self.origin = origin;
        self.subspaces.resize(at.subspaces().count(), Six::zeros());
        for (j, own) in at.subspaces() {
            self.subspaces[j] = <[f64; 6]>::from(own.shifted(&(origin - at.origin()))).into();
        }
    }

    pub fn set_inertias(&mut self, at: &Configuration, mechanism: &Mechanism, topology: &Topology) {
        self.inertias.clear();
        self.composites.clear();
        self.composites.resize(mechanism.nv(), Inertia::default());
        for &(body, last) in &topology.links {
            let pose = &at.poses()[body];
            let (center, mass) = (pose.center() - self.origin, mechanism.bodies[body].mass.mass);
            let own = Inertia::new(mass, [&center; 2], &mechanism.inertia(body, pose));
            self.inertias.push(own);
            self.composites[last] += own;
        }
        topology.sum_inward(&mut self.composites);
    }

    pub fn mass_matrix(&self, topology: &Topology) -> DMatrix<f64> {
        let mut mass = DMatrix::zeros(self.subspaces.len(), self.subspaces.len());
        for (k, axis) in self.subspaces.iter().enumerate() {
            let own = self.composites[k].times(axis);
            for &j in &topology.movers[k] {
                mass[(k, j)] = dot(&own, &self.subspaces[j]);
                mass[(j, k)] = mass[(k, j)];
            }
        }
        mass
    }

    /// The tree at these rates, with `base` added to every twist.
    pub fn movement(
        &self,
        topology: &Topology,
        block: Block,
        rates: &[f64],
        base: Six,
    ) -> Movement {
        let Topology { order, parents, groups, .. } = topology;
        let mut twists = vec![base; rates.len()];
        for &j in order {
            twists[j] = parents[j].map_or(base, |own| twists[own]) + self.subspaces[j] * rates[j];
        }
        let before = |j: usize| parents[groups[j]].map_or(&base, |own| &twists[own]);
        let lags = (0..rates.len()).map(|j| carry_twist(&self.subspaces[j], before(j))).collect();
        Movement { block, twists, lags }
    }

    /// The momentum of all beyond each freedom.
    pub fn momenta(&self, topology: &Topology, twists: &[Six]) -> Vec<Six> {
        let mut momenta = vec![Six::zeros(); twists.len()];
        for (&(_, last), inertia) in topology.links.iter().zip(&self.inertias) {
            momenta[last] += inertia.times(&twists[last]);
        }
        topology.sum_inward(&mut momenta);
        momenta
    }

    /// Adds Sᵀ (sign · momenta + fixed) to the balance, where the pose is that of `position`. `fixed` is
    /// summed beyond each freedom, and counts as constant.
    pub fn add_momenta(
        &self,
        out: &mut Expansion,
        (topology, position): (&Topology, Block),
        (movement, sign): (&Movement, f64),
        fixed: &[Six],
    ) {
        let (nv, momenta) = (fixed.len(), self.momenta(topology, &movement.twists));
        let (subspaces, lags) = (&self.subspaces[..nv], &movement.lags[..nv]);
        let [by_position, by_rate] = out.matrices.of([position, movement.block], nv);
        for (k, (axis, inertia)) in subspaces.iter().zip(&self.composites).enumerate() {
            out.values[Output::Balance(k)] += dot(axis, &(momenta[k] * sign + fixed[k]));
            let (own, left) = (inertia.times(axis) * sign, carry_wrench(axis, &fixed[k]));
            let passed = (carry_wrench(axis, &momenta[k]) - inertia.times(&lags[k])) * sign;
            for &j in &topology.movers[k] {
                let (other, mass) = (&subspaces[j], dot(&own, &subspaces[j]));
                by_position[k * nv + j] += dot(&left, other) - dot(&own, &lags[j]);
                by_rate[k * nv + j] += mass;
                if topology.groups[j] != topology.groups[k] {
                    by_position[j * nv + k] += dot(&passed, other);
                    by_rate[j * nv + k] += mass;
                }
            }
        }
    }

    /// Adds the slopes of the wrenches that are constant in the world, and leaves those in `fixed`.
    pub fn add_loads(
        &self,
        out: &mut Expansion,
        (mechanism, topology): (&Mechanism, &Topology),
        solution: &Solution,
        fixed: &mut [Six],
    ) {
        let (subspaces, nv, trace) = (&self.subspaces, fixed.len(), solution.trace);
        let [by_start] = out.matrices.of([Block::Start], nv);
        for &(body, last) in &topology.links {
            let (own, path) = (&mechanism.bodies[body], &mechanism.paths[body]);
            let lift = mechanism.model.gravity() * (own.mass.mass * (own.gravity_scale - 1.0));
            let applied = trace.applied().get(body).copied().unwrap_or(Wrench::ZERO);
            let load = (applied + Wrench::new(lift, Vec3::zeros())) * solution.h;
            if load == Wrench::ZERO {
                continue;
            }
            let center = trace.ends[0].poses[body].center() - self.origin;
            fixed[last] -= six(load.force, load.torque + center.cross(&load.force));
            for &j in path {
                let torque = twist(&subspaces[j]).shifted(&center).linear.cross(&load.force);
                path.iter()
                    .for_each(|&k| by_start[k * nv + j] -= parts(&subspaces[k]).1.dot(&torque));
            }
        }
    }
}
