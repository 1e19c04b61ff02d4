//! The slopes of a sweep's equations in closed form, for trees with contacts and linear [`Coordinates`].
//!
//! A change of freedom j displaces all beyond it by the twist Sⱼ, and carries its twists and wrenches
//! along. What is left over is linear in sums over subtrees, as in the composite rigid body algorithm,
//! so each entry costs a few dot products. All is about one origin, in world axes.

mod coordinates;
mod loose;
mod openings;

use linkwork_integration::math::{
    Mat3, Twist, Vec3, Wrench, cross_matrix, quat_from_rotation_vector,
};
use linkwork_integration::trace::{Laws, Phase, TracedIsland};
use linkwork_tree::Configuration;
use nalgebra::{DMatrix, Matrix6};

use self::coordinates::Coordinates;
pub(crate) use self::openings::Openings;
use super::balance::bent;
use super::mechanism::{Mechanism, Posture, mean_twist, vector};
use super::solution::Solution;
use super::spatial::{
    Six, carry_twist, carry_wrench, dot, inertia, log_slope, parts, six, times, transpose_times,
    twist,
};
use super::{Block, Expansion, Output, Outputs};

/// How the freedoms hang together.
struct Topology {
    /// Each freedom after the one that carries it.
    order: Vec<usize>,
    parents: Vec<Option<usize>>,
    /// For each freedom, the first of the three that turn together, or itself.
    groups: Vec<usize>,
    /// The freedoms that move each one's axis: those that carry it, and those of its group.
    movers: Vec<Vec<usize>>,
    /// Each body that moves, with its last freedom.
    links: Vec<(usize, usize)>,
}

impl Topology {
    /// Adds each freedom's entry to those of the freedoms that carry it.
    fn sum_inward<T: Copy + std::ops::AddAssign>(&self, sums: &mut [T]) {
        for &j in self.order.iter().rev() {
            if let Some(parent) = self.parents[j] {
                let own = sums[j];
                sums[parent] += own;
            }
        }
    }

    /// The twist of all just beyond each freedom, with `base` added.
    fn twists(&self, subspaces: &[Six], rates: &[f64], base: Six) -> Vec<Six> {
        let mut twists = vec![base; rates.len()];
        for &j in &self.order {
            twists[j] =
                self.parents[j].map_or(base, |parent| twists[parent]) + subspaces[j] * rates[j];
        }
        twists
    }

    /// Sⱼ × (the twist of what carries j's group): the part of a link's twist that j does not carry along.
    fn lags(&self, subspaces: &[Six], twists: &[Six], base: Six) -> Vec<Six> {
        let before = |j: usize| self.parents[self.groups[j]].map_or(base, |parent| twists[parent]);
        (0..twists.len()).map(|j| carry_twist(&subspaces[j], &before(j))).collect()
    }
}

/// The tree at one pose.
#[derive(Default)]
struct Frame {
    subspaces: Vec<Six>,
    /// By link, and summed over all beyond each freedom.
    inertias: Vec<Matrix6<f64>>,
    composites: Vec<Matrix6<f64>>,
}

/// The way from the start to where the mean rates lead.
#[derive(Default)]
struct Travel {
    /// By freedom: the displacement at the end for a unit change of the start, less Sⱼ; and that for a
    /// unit change of the mean rate.
    drifts: Vec<Six>,
    leads: Vec<Six>,
    /// Summed beyond each freedom: the links' momenta, and their slopes by a displacement at the end.
    momenta: Vec<Six>,
    slopes: Vec<Matrix6<f64>>,
    /// By body: the mean twist, the centres at both ends, and the slope of the turn.
    bodies: Vec<(Six, [Vec3; 2], Mat3)>,
}

pub(crate) struct ClosedForm {
    topology: Topology,
    coordinates: Coordinates,
    configuration: Configuration,
    origin: Vec3,
    /// At the start and at the end.
    frames: [Frame; 2],
    travel: Travel,
    /// The slopes of the balance by two positions, by rows.
    stiffness: Vec<f64>,
}

impl ClosedForm {
    /// There is none for a mechanism with a load, a loop or a joint of the user's.
    pub fn new(mechanism: &Mechanism) -> Option<Self> {
        let coordinates =
            Coordinates::new(mechanism).filter(|_| mechanism.model.loads().len() == 0)?;
        let nv = mechanism.nv();
        let mut groups = Vec::from_iter(0..nv);
        for first in
            mechanism.free.iter().map(|own| own.1 + 3).chain(mechanism.balls.iter().copied())
        {
            groups[first..][..3].fill(first);
        }
        let (mut parents, mut movers) = (vec![None; nv], vec![Vec::new(); nv]);
        for path in &mechanism.paths {
            for (depth, &j) in path.iter().enumerate() {
                parents[j] = path.get(depth + 1).copied();
                let later = path[..depth].iter().filter(|&&k| groups[k] == groups[j]);
                movers[j] = later.chain(&path[depth..]).copied().collect();
            }
        }
        let links = mechanism.paths.iter().enumerate();
        let links = links.filter_map(|(body, path)| Some((body, *path.first()?))).collect();
        let mut order = Vec::from_iter(0..nv);
        order.sort_by_key(|&j| std::iter::successors(Some(j), |&k| parents[k]).count());
        let topology = Topology { order, parents, groups, movers, links };
        let (origin, frames, travel, stiffness) = Default::default();
        let configuration = mechanism.model.configuration();
        Some(Self { topology, coordinates, configuration, origin, frames, travel, stiffness })
    }

    /// Whether it covers a step. If so, it is ready for that step's phases.
    pub fn prepare(
        &mut self,
        mechanism: &Mechanism,
        solution: &Solution,
        ends: &[Posture],
    ) -> bool {
        let trace = solution.trace;
        let is_still =
            |(body, own): (usize, &Twist)| trace.island_of[body].is_some() || *own == Twist::ZERO;
        let is_plain = |(own, share): (&TracedIsland, &Option<f64>)| match own.is_swept {
            true => share.is_none_or(|share| share == 1.0),
            false => share.is_none() && !own.has_joints,
        };
        let is_covered = trace.islands.iter().zip(&solution.shares).all(is_plain)
            && !solution.has_bounced.contains(&true)
            && solution.has_plain_contacts
            && trace.velocities().iter().enumerate().all(is_still);
        if is_covered {
            self.place(mechanism, &ends[0], 0);
            let is_eased = solution.shares.iter().any(Option::is_some);
            let before = is_eased.then(|| mechanism.moved(&ends[0], &solution.mean, solution.h));
            self.place(mechanism, before.as_ref().unwrap_or(&ends[1]), 1);
            self.set_travel(mechanism, solution);
            if is_eased {
                self.place(mechanism, &ends[1], 1);
            }
        }
        is_covered
    }

    /// How the couplings that were left open are closed at the start, unless they are redundant.
    pub fn openings(&self) -> Option<Openings> {
        let Frame { subspaces, composites, .. } = &self.frames[0];
        let mut mass = DMatrix::zeros(subspaces.len(), subspaces.len());
        for (k, axis) in subspaces.iter().enumerate() {
            let own = composites[k] * axis;
            for &j in &self.topology.movers[k] {
                mass[(k, j)] = own.dot(&subspaces[j]);
                mass[(j, k)] = mass[(k, j)];
            }
        }
        Openings::new(mass, self.coordinates.locked_rows(subspaces.len()))
    }

    fn place(&mut self, mechanism: &Mechanism, posture: &Posture, end: usize) {
        let Self { topology, configuration, origin, frames, .. } = self;
        let (frame, nv) = (&mut frames[end], mechanism.nv());
        configuration.place(&posture.values, &posture.poses);
        if end == 0 {
            *origin = *configuration.origin();
        }
        frame.subspaces.resize(nv, Six::zeros());
        for (j, own) in configuration.subspaces() {
            frame.subspaces[j] =
                <[f64; 6]>::from(own.shifted(&(*origin - configuration.origin()))).into();
        }
        frame.inertias.clear();
        frame.composites.clear();
        frame.composites.resize(nv, Matrix6::zeros());
        for &(body, last) in &topology.links {
            let pose = &configuration.poses()[body];
            let (center, mass) = (pose.center() - *origin, mechanism.bodies[body].mass.mass);
            frame.composites[last] += &*frame.inertias.push_mut(inertia(
                mass,
                [&center; 2],
                &mechanism.inertia(body, pose),
            ));
        }
        topology.sum_inward(&mut frame.composites);
    }

    /// Reads the configuration, and the second frame, where the mean rates lead.
    fn set_travel(&mut self, mechanism: &Mechanism, solution: &Solution) {
        let Self { topology, configuration, origin, frames: [start, end], travel, .. } = self;
        let (h, nv) = (solution.h, mechanism.nv());
        travel.drifts.clear();
        travel.drifts.extend(start.subspaces.iter().map(|own| -own));
        travel.leads.clear();
        travel.leads.resize(nv, Six::zeros());
        transport(mechanism, solution, &solution.mean, |to, from, [by_start, by_rate]| {
            travel.drifts[from] += end.subspaces[to] * by_start;
            travel.leads[from] += end.subspaces[to] * by_rate;
        });
        travel.bodies.resize(mechanism.bodies.len(), Default::default());
        travel.momenta.clear();
        travel.momenta.resize(nv, Six::zeros());
        travel.slopes.clear();
        travel.slopes.resize(nv, Matrix6::zeros());
        for &(body, last) in &topology.links {
            let (from, to) = (&solution.trace.ends[0].poses[body], &configuration.poses()[body]);
            let (mean, centers) =
                (mean_twist(from, to, h), [from, to].map(|own| own.center() - *origin));
            let (mass, tensor) = (mechanism.bodies[body].mass.mass, mechanism.inertia(body, from));
            let (turn, own) = (mean.angular * h, tensor * mean.angular);
            let push = mean.linear * mass;
            travel.momenta[last] += six(push, bent(&own, &turn) + centers[0].cross(&push));
            // The slope of that angular momentum by θ, and of θ by a turn at the end.
            let (by_turn, cross) = (log_slope(&turn), cross_matrix(&turn));
            let inner = cross * tensor / h - cross_matrix(&own);
            let outer = (cross * inner - cross_matrix(&turn.cross(&own))) / 12.0;
            let turning = (tensor / h + inner * 0.5 + outer) * by_turn;
            travel.slopes[last] += inertia(mass / h, [&centers[1], &centers[0]], &turning);
            let about_origin = mean.shifted(&-centers[0]);
            travel.bodies[body] =
                (six(about_origin.linear, about_origin.angular), centers, by_turn);
        }
        topology.sum_inward(&mut travel.momenta);
        topology.sum_inward(&mut travel.slopes);
    }

    pub fn expand(
        &mut self,
        (mechanism, laws): (&Mechanism, &Laws),
        solution: &Solution,
        (phase, impulses): (Phase, &Outputs<f64>),
        out: &mut Expansion,
    ) {
        let (nv, h, ends) = (mechanism.nv(), solution.h, &solution.trace.ends);
        if phase != Phase::Easing {
            loose::expand(out, (mechanism, laws), solution, phase);
            if mechanism.has_springs() {
                self.add_smoothness(out, mechanism, solution);
            }
        }
        let mut stiffness = std::mem::take(&mut self.stiffness);
        stiffness.clear();
        stiffness.resize(2 * nv * nv, 0.0);
        let (by_start, by_end) = stiffness.split_at_mut(nv * nv);
        let mut sink = Sink { out, stiffness: by_start };
        let mut fixed = vec![Six::zeros(); nv];
        if phase == Phase::Projection {
            self.add_travel(&mut sink, 1, -1.0);
            fixed.iter_mut().zip(&self.travel.momenta).for_each(|(own, momentum)| *own = -momentum);
            let mut sink = Sink { out, stiffness: by_end };
            self.add_instant(
                &mut sink,
                1,
                (Block::Final, &ends[1].qvel, 1.0),
                Six::zeros(),
                &fixed,
            );
            self.coordinates.expand_projection(out, mechanism, solution, impulses);
        } else {
            self.add_contacts(&mut sink, mechanism, solution, (phase, impulses), &mut fixed);
            if phase == Phase::Step {
                self.add_loads(&mut sink, mechanism, solution, &mut fixed);
            }
            self.topology.sum_inward(&mut fixed);
            if phase == Phase::Easing {
                self.add_instant(
                    &mut sink,
                    0,
                    (Block::Easing, &solution.easing, 1.0),
                    Six::zeros(),
                    &fixed,
                );
            } else {
                fixed
                    .iter_mut()
                    .zip(&self.travel.momenta)
                    .for_each(|(own, momentum)| *own += momentum);
                let fall = six(mechanism.model.gravity() * h, Vec3::zeros());
                self.add_instant(
                    &mut sink,
                    0,
                    (Block::Velocity, &ends[0].qvel, -1.0),
                    fall,
                    &fixed,
                );
                self.add_travel(&mut sink, 0, 1.0);
            }
            self.coordinates.expand(out, solution, (phase, impulses));
        }
        let blocks = if phase == Phase::Projection {
            &[Block::Start, Block::End][..]
        } else {
            &[Block::Start]
        };
        for (&block, matrix) in blocks.iter().zip(stiffness.chunks((nv * nv).max(1))) {
            for (k, row) in matrix.chunks(nv).enumerate() {
                row.iter()
                    .enumerate()
                    .for_each(|(j, entry)| out.add(Output::Balance(k), block, j, *entry));
            }
        }
        self.stiffness = stiffness;
    }

    /// The lags at these rates, and the momentum of all beyond each freedom.
    fn motion(&self, end: usize, rates: &[f64], base: Six) -> (Vec<Six>, Vec<Six>) {
        let (topology, Frame { subspaces, inertias, .. }) = (&self.topology, &self.frames[end]);
        let (twists, mut momenta) =
            (topology.twists(subspaces, rates, base), vec![Six::zeros(); rates.len()]);
        for (&(_, last), inertia) in topology.links.iter().zip(inertias) {
            momenta[last] += times(inertia, &twists[last]);
        }
        topology.sum_inward(&mut momenta);
        (topology.lags(subspaces, &twists, base), momenta)
    }

    /// Adds Sᵀ (sign · I (S rates + base) + fixed) at one end. `fixed` is summed beyond each freedom, and
    /// counts as constant.
    fn add_instant(
        &self,
        sink: &mut Sink,
        end: usize,
        variable: (Block, &[f64], f64),
        base: Six,
        fixed: &[Six],
    ) {
        let (topology, Frame { subspaces, composites, .. }) = (&self.topology, &self.frames[end]);
        let ((block, rates, sign), nv) = (variable, subspaces.len());
        let (lags, momenta) = self.motion(end, rates, base);
        for (k, axis) in subspaces.iter().enumerate() {
            sink.out.values[Output::Balance(k)] += dot(axis, &(momenta[k] * sign + fixed[k]));
            let (own, left) = (times(&composites[k], axis) * sign, carry_wrench(axis, &fixed[k]));
            let passed = (carry_wrench(axis, &momenta[k]) - times(&composites[k], &lags[k])) * sign;
            for &j in &topology.movers[k] {
                let mass = dot(&own, &subspaces[j]);
                sink.stiffness[k * nv + j] += dot(&left, &subspaces[j]) - dot(&own, &lags[j]);
                sink.out.add(Output::Balance(k), block, j, mass);
                if topology.groups[j] != topology.groups[k] {
                    sink.stiffness[j * nv + k] += dot(&passed, &subspaces[j]);
                    sink.out.add(Output::Balance(j), block, k, mass);
                }
            }
        }
    }

    /// Adds the slopes of sign · Sᵀ P, with P the momenta of the travel and S constant, at one end.
    fn add_travel(&self, sink: &mut Sink, end: usize, sign: f64) {
        let (topology, Travel { drifts, leads, momenta, slopes, .. }) =
            (&self.topology, &self.travel);
        let (axes, subspaces, nv) =
            (&self.frames[end].subspaces, &self.frames[0].subspaces, drifts.len());
        for k in 0..nv {
            let (own, left) = (
                transpose_times(&slopes[k], &axes[k]) * sign,
                carry_wrench(&axes[k], &momenta[k]) * sign,
            );
            let by_start =
                (carry_wrench(&subspaces[k], &momenta[k]) + times(&slopes[k], &drifts[k])) * sign;
            let by_rate = times(&slopes[k], &leads[k]) * sign;
            for &j in &topology.movers[k] {
                sink.stiffness[k * nv + j] += dot(&own, &drifts[j]) - dot(&left, &subspaces[j]);
                sink.out.add(Output::Balance(k), Block::Mean, j, dot(&own, &leads[j]));
                if topology.groups[j] != topology.groups[k] {
                    sink.stiffness[j * nv + k] += dot(&by_start, &axes[j]);
                    sink.out.add(Output::Balance(j), Block::Mean, k, dot(&by_rate, &axes[j]));
                }
            }
        }
    }

    /// Adds the slopes of the wrenches that are constant in the world, and leaves those in `fixed`.
    fn add_loads(
        &self,
        sink: &mut Sink,
        mechanism: &Mechanism,
        solution: &Solution,
        fixed: &mut [Six],
    ) {
        let (subspaces, nv) = (&self.frames[0].subspaces, fixed.len());
        for &(body, last) in &self.topology.links {
            let own = &mechanism.bodies[body];
            let lift = mechanism.model.gravity() * (own.mass.mass * (own.gravity_scale - 1.0));
            let applied = solution.trace.applied().get(body).copied().unwrap_or(Wrench::ZERO);
            let load = (applied + Wrench::new(lift, Vec3::zeros())) * solution.h;
            if load == Wrench::ZERO {
                continue;
            }
            let (center, path) = (&self.travel.bodies[body].1[0], &mechanism.paths[body]);
            fixed[last] -= six(load.force, load.torque + center.cross(&load.force));
            for &j in path {
                let torque = twist(&subspaces[j]).shifted(center).linear.cross(&load.force);
                path.iter().for_each(|&k| {
                    sink.stiffness[k * nv + j] -= parts(&subspaces[k]).1.dot(&torque)
                });
            }
        }
    }

    /// Adds each island's smoothness 1 − (e / K)², with e = h² Σ k q̇² and K twice the kinetic energy. That
    /// of an island that floats leaves out its drift.
    fn add_smoothness(&self, out: &mut Expansion, mechanism: &Mechanism, solution: &Solution) {
        let (topology, Frame { subspaces, composites, .. }) = (&self.topology, &self.frames[0]);
        let (trace, rates) = (solution.trace, &solution.trace.ends[0].qvel);
        let (lags, momenta) = self.motion(0, rates, Six::zeros());
        for island in 0..trace.islands.len() {
            let is_own = |j: &usize| trace.island_of[mechanism.body_of[*j]] == Some(island);
            // Half the slopes of e and of K by each rate.
            let mut slopes = vec![[0.0; 2]; rates.len()];
            for (k, own) in mechanism.coordinates.iter().enumerate() {
                let (own, rate) = (&own.properties, self.coordinates.rate(k, rates));
                for &(j, c) in self.coordinates.sum(k).iter().filter(|entry| is_own(&entry.0)) {
                    slopes[j][0] += c * rate * solution.h * solution.h * own.stiffness;
                    slopes[j][1] += c * rate * own.armature;
                }
            }
            let freedoms = || (0..rates.len()).filter(is_own);
            let roots = || freedoms().filter(|&j| topology.parents[j].is_none());
            let mut drift = Vec3::zeros();
            if roots().all(|j| mechanism.free.iter().any(|own| own.0 == mechanism.body_of[j])) {
                let mass: f64 = roots().map(|j| composites[j][0]).sum();
                drift = roots().map(|j| parts(&momenta[j]).0).sum::<Vec3>() / mass;
            }
            for j in freedoms() {
                let push = parts(&(composites[j] * subspaces[j])).0;
                slopes[j][1] += subspaces[j].dot(&momenta[j]) - drift.dot(&push);
            }
            let [elastic, kinetic] =
                [0, 1].map(|k| freedoms().map(|j| slopes[j][k] * rates[j]).sum::<f64>());
            if elastic == 0.0 || elastic >= kinetic {
                continue;
            }
            let (output, ratio) = (Output::Smoothness(island), elastic / kinetic);
            let gain = 4.0 * ratio / kinetic;
            out.values[output] = 1.0 - ratio * ratio;
            for j in freedoms() {
                let push =
                    parts(&(carry_wrench(&subspaces[j], &momenta[j]) - composites[j] * lags[j])).0;
                out.add(
                    output,
                    Block::Start,
                    j,
                    -gain * ratio * (lags[j].dot(&momenta[j]) + drift.dot(&push)),
                );
                out.add(output, Block::Velocity, j, gain * (ratio * slopes[j][1] - slopes[j][0]));
            }
        }
    }

    /// Adds the contacts' outputs, and the slopes of their wrenches. It leaves those wrenches in `fixed`.
    fn add_contacts(
        &self,
        sink: &mut Sink,
        mechanism: &Mechanism,
        solution: &Solution,
        (phase, impulses): (Phase, &Outputs<f64>),
        fixed: &mut [Six],
    ) {
        let (subspaces, nv, h) = (&self.frames[0].subspaces, fixed.len(), solution.h);
        let instant = |block, rates| {
            let twists = self.topology.twists(subspaces, rates, Six::zeros());
            Velocities::Instant(block, self.topology.lags(subspaces, &twists, Six::zeros()), twists)
        };
        let is_read = solution.is_soft.contains(&true)
            || solution.contacts.iter().any(|own| own.watcher().is_some());
        let first = is_read.then(|| instant(Block::Velocity, &solution.trace.ends[0].qvel));
        let (mut solved, mut eased, mut changes, mut by_velocities) =
            (None, None, Vec::new(), Vec::new());
        for (c, contact) in solution.contacts.iter().enumerate() {
            let (axes, arm) = (&contact.axes, contact.found.point - self.origin);
            let sum = |first: usize| {
                (0..3).map(|k| axes[k] * impulses[Output::Contact(c, first + k)]).sum()
            };
            let (force, torque): (Vec3, Vec3) = (sum(0), sum(3));
            let sides = [0, 1]
                .map(|side| (&mechanism.paths[contact.found.bodies[side]], [-1.0, 1.0][side]));
            let rows = if phase == Phase::Easing { 1 } else { solution.rows[c] };
            changes.clear();
            by_velocities.clear();
            // The change of the wrench when the point shifts and the axes turn.
            let moved = |shift: &Vec3, turn: &Vec3| {
                let turned = turn.cross(&force);
                six(turned, turn.cross(&torque) + shift.cross(&force) + arm.cross(&turned))
            };
            for (side, (path, sign)) in sides.into_iter().enumerate() {
                if let Some(&last) = path.first() {
                    fixed[last] -= six(force, torque + arm.cross(&force)) * sign;
                }
                for &j in path {
                    let axis = twist(&subspaces[j]);
                    let (mut shift, mut turn, mut opening) =
                        contact.rates(side, &axis, &self.origin);
                    if let (Some(watcher), Some(Velocities::Instant(_, lags, twists))) =
                        (contact.watcher(), &first)
                    {
                        let other =
                            sides[1 - watcher].0.first().map_or(Six::zeros(), |&last| twists[last]);
                        // The watcher's frame turns with its own freedoms, and the other body's velocity does not.
                        let mut changes = [[Twist::ZERO; 2]; 2];
                        changes[0][1 - watcher] = twist(&carry_twist(&subspaces[j], &other))
                            * if side == watcher { -1.0 } else { 1.0 };
                        changes[0][side] -= twist(&lags[j]);
                        changes[1][side] = axis;
                        let [by_start, by_rate] =
                            changes.map(|own| contact.rates_by_approach(own, &self.origin));
                        (shift, turn, opening) =
                            (shift + by_start.0, turn + by_start.1, opening + by_start.2);
                        let wrench = moved(&by_rate.0, &by_rate.1);
                        for (&k, sign) in
                            sides.iter().flat_map(|own| own.0.iter().map(|k| (k, own.1)))
                        {
                            sink.out.add(
                                Output::Balance(k),
                                Block::Velocity,
                                j,
                                -sign * subspaces[k].dot(&wrench),
                            );
                        }
                        sink.out.add(Output::Gap(c), Block::Velocity, j, by_rate.2);
                        by_velocities.push((j, by_rate.0, by_rate.1));
                    }
                    let wrench = moved(&shift, &turn);
                    for (path, sign) in sides {
                        path.iter().for_each(|&k| {
                            sink.stiffness[k * nv + j] -= sign * subspaces[k].dot(&wrench)
                        });
                    }
                    sink.out.add(Output::Gap(c), Block::Start, j, opening);
                    for row in 0..rows {
                        let entry = sign * along(axes, row, &axis.shifted(&arm));
                        sink.out.directions[Output::Contact(c, row)].push((j, entry));
                    }
                    changes.push((side, j, shift, turn));
                }
            }
            sink.out.values[Output::Gap(c)] = contact.found.gap;
            let point = Point {
                bodies: contact.found.bodies,
                axes,
                arm,
                changes: &changes,
                by_velocities: &by_velocities,
            };
            let row = |row: usize| Output::Contact(c, row);
            let velocities = match mechanism.joins(point.bodies) {
                true => &*solved.get_or_insert_with(|| instant(Block::Mean, &solution.mean)),
                false => &Velocities::Mean,
            };
            if phase == Phase::Easing {
                let eased = eased.get_or_insert_with(|| instant(Block::Easing, &solution.easing));
                self.add_speeds(sink.out, mechanism, (&point, eased, h), (1, &row, 1.0));
                self.add_speeds(
                    sink.out,
                    mechanism,
                    (&point, velocities, h),
                    (1, &|_| Output::Gap(c), h),
                );
                continue;
            }
            self.add_speeds(sink.out, mechanism, (&point, velocities, h), (rows, &row, 1.0));
            if let Some(first) = first.as_ref().filter(|_| solution.is_soft[c]) {
                self.add_speeds(
                    sink.out,
                    mechanism,
                    (&point, first, h),
                    (1, &|_| Output::Opening(c), 1.0),
                );
            }
        }
    }

    /// Adds `scale` times the speeds of a contact's first rows to some outputs.
    fn add_speeds(
        &self,
        out: &mut Expansion,
        mechanism: &Mechanism,
        (point, velocities, h): (&Point, &Velocities, f64),
        (rows, output, scale): (usize, &dyn Fn(usize) -> Output, f64),
    ) {
        let (Travel { drifts, leads, bodies, .. }, subspaces) =
            (&self.travel, &self.frames[0].subspaces);
        let twists = point.bodies.map(|body| match (mechanism.paths[body].first(), velocities) {
            (None, _) => Six::zeros(),
            (Some(_), Velocities::Mean) => bodies[body].0,
            (Some(&last), Velocities::Instant(_, _, twists)) => twists[last],
        });
        let relative = twist(&(twists[1] - twists[0])).shifted(&point.arm);
        (0..rows)
            .for_each(|row| out.values[output(row)] += scale * along(point.axes, row, &relative));
        // The change of that velocity when the point shifts and the axes turn.
        let moved = |shift: &Vec3, turn: &Vec3| {
            let linear = relative.linear.cross(turn) + relative.angular.cross(shift);
            Twist::new(linear, relative.angular.cross(turn)) * scale
        };
        for (j, shift, turn) in point.by_velocities {
            let change = moved(shift, turn);
            (0..rows).for_each(|row| {
                out.add(output(row), Block::Velocity, *j, along(point.axes, row, &change))
            });
        }
        for &(side, j, shift, turn) in point.changes {
            let (_, [from, to], by_turn) = &bodies[point.bodies[side]];
            // The change of the mean twist for a displacement at the end.
            let mean = |displacement: &Six| {
                let (linear, angular) = parts(displacement);
                let turn = by_turn * angular;
                six(linear + angular.cross(to) + from.cross(&turn), turn) / h
            };
            let (block, by_start, by_rate) = match velocities {
                Velocities::Mean => (Block::Mean, mean(&drifts[j]), mean(&leads[j])),
                Velocities::Instant(block, lags, _) => (*block, -lags[j], subspaces[j]),
            };
            let [by_start, by_rate] =
                [by_start + carry_twist(&subspaces[j], &twists[side]), by_rate]
                    .map(|own| twist(&own).shifted(&point.arm) * [-scale, scale][side]);
            let by_start = by_start + moved(&shift, &turn);
            for row in 0..rows {
                out.add(output(row), Block::Start, j, along(point.axes, row, &by_start));
                out.add(output(row), block, j, along(point.axes, row, &by_rate));
            }
        }
    }

    /// The slopes of the position at the end, in the place of the balance.
    pub fn expand_advance(&self, mechanism: &Mechanism, solution: &Solution, out: &mut Expansion) {
        let rates: Vec<f64> =
            solution.mean.iter().zip(&solution.easing).map(|(a, b)| a + b).collect();
        transport(mechanism, solution, &rates, |to, from, [by_start, by_rate]| {
            out.add(Output::Balance(to), Block::Start, from, by_start);
            out.add(Output::Balance(to), Block::Mean, from, by_rate);
            out.add(Output::Balance(to), Block::Easing, from, by_rate);
        });
    }
}

/// Where a balance's slopes go: those by a position are summed in a matrix first.
struct Sink<'a> {
    out: &'a mut Expansion,
    stiffness: &'a mut [f64],
}

/// The links' mean twists, or those of an instant with their block, lags and twists by freedom.
enum Velocities {
    Mean,
    Instant(Block, Vec<Six>, Vec<Six>),
}

/// A contact, with the rates of its point and its axes for each side and freedom.
struct Point<'a> {
    bodies: [usize; 2],
    axes: &'a [Vec3; 3],
    arm: Vec3,
    changes: &'a [(usize, usize, Vec3, Vec3)],
    /// The same for the freedoms' velocities, if they have a say.
    by_velocities: &'a [(usize, Vec3, Vec3)],
}

#[inline(always)]
fn along(axes: &[Vec3; 3], row: usize, twist: &Twist) -> f64 {
    if row < 3 { axes[row].dot(&twist.linear) } else { axes[row - 3].dot(&twist.angular) }
}

/// Visits the slopes of each freedom's position after a step at these rates, by each freedom's position
/// and rate before it.
fn transport(
    mechanism: &Mechanism,
    solution: &Solution,
    rates: &[f64],
    mut visit: impl FnMut(usize, usize, [f64; 2]),
) {
    let (h, mut is_turning) = (solution.h, vec![false; rates.len()]);
    let free = mechanism.free.iter().map(|&(body, first)| (first + 3, Some(body)));
    for (first, body) in mechanism.balls.iter().map(|&first| (first, None)).chain(free) {
        is_turning[first..][..3].fill(true);
        let turn = vector(rates, first) * h;
        let rotation = quat_from_rotation_vector(&turn).to_rotation_matrix().into_inner();
        let slopes =
            [rotation.transpose(), log_slope(&-turn).try_inverse().unwrap_or_default() * h];
        let mut visit_block = |row: usize, [a, b]: [Mat3; 2]| {
            (0..9).for_each(|k| visit(row + k % 3, first + k / 3, [a[k], b[k]]))
        };
        visit_block(first, slopes);
        if let Some(body) = body {
            // The centre c goes straight, so the origin ends at o + h v + R (c + θ × c) − R exp(θ) c.
            let (axes, center) =
                (solution.trace.ends[0].poses[body].rotation(), mechanism.bodies[body].mass.center);
            let swing = rotation * cross_matrix(&center);
            let by_start = swing * slopes[0] - cross_matrix(&(center + turn.cross(&center)));
            visit_block(
                first - 3,
                [axes * by_start, axes * (swing * slopes[1] - cross_matrix(&center) * h)],
            );
        }
    }
    (0..rates.len()).filter(|&j| !is_turning[j]).for_each(|j| visit(j, j, [1.0, h]));
}
