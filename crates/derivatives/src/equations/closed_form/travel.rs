//! The way from the start of a step to where its mean rates lead.

use linkwork_integration::constraints::BodyPose;
use linkwork_integration::math::{Mat3, Vec3, cross_matrix, quat_from_rotation_vector};

use super::frame::Frame;
use super::spatial::{Inertia, Six, carry_wrench, dot, log_slope, parts, six};
use super::topology::Topology;
use crate::equations::balance::bent;
use crate::equations::mechanism::{Mechanism, mean_twist, vector};
use crate::equations::solution::Solution;
use crate::equations::{Block, Expansion};

/// One body's way.
#[derive(Clone, Default)]
pub(super) struct Way {
    /// Its mean twist.
    pub twist: Six,
    /// Its centre at both ends, and the slope of its turn by one at the end.
    centers: [Vec3; 2],
    by_turn: Mat3,
}

impl Way {
    /// How h times the mean twist changes with a displacement at the end.
    #[inline]
    pub fn change(&self, displacement: &Six) -> Six {
        let ((linear, angular), [from, to]) = (parts(displacement), &self.centers);
        let turn = self.by_turn * angular;
        six(linear + angular.cross(to) + from.cross(&turn), turn)
    }
}

#[derive(Default)]
pub(super) struct Travel {
    /// By freedom: the displacement at the end for a unit change of the start, less Sⱼ; and that for a
    /// unit change of the mean rate.
    pub drifts: Vec<Six>,
    pub leads: Vec<Six>,
    /// Summed beyond each freedom: the links' momenta, and their slopes by a displacement at the end.
    pub momenta: Vec<Six>,
    slopes: Vec<Inertia>,
    /// By body.
    pub ways: Vec<Way>,
}

impl Travel {
    /// The second frame, and the poses, are those to which the mean rates lead.
    pub fn set(
        &mut self,
        (mechanism, topology): (&Mechanism, &Topology),
        solution: &Solution,
        [start, end]: &[Frame; 2],
        poses: &[BodyPose],
    ) {
        let (h, nv) = (solution.h, mechanism.nv());
        self.drifts.clear();
        self.drifts.extend(start.subspaces.iter().map(|own| -own));
        self.leads.clear();
        self.leads.resize(nv, Six::zeros());
        transport(mechanism, solution, &solution.mean, |to, from, [by_start, by_rate]| {
            self.drifts[from] += end.subspaces[to] * by_start;
            self.leads[from] += end.subspaces[to] * by_rate;
        });
        self.ways.resize(mechanism.bodies.len(), Way::default());
        self.momenta.clear();
        self.momenta.resize(nv, Six::zeros());
        self.slopes.clear();
        self.slopes.resize(nv, Inertia::default());
        for &(body, last) in &topology.links {
            let (from, to) = (&solution.trace.ends[0].poses[body], &poses[body]);
            let centers = [from.center() - start.origin, to.center() - start.origin];
            let (mean, mass) = (mean_twist(from, to, h), mechanism.bodies[body].mass.mass);
            let (tensor, push) = (mechanism.inertia(body, from), mean.linear * mass);
            let (turn, own) = (mean.angular * h, tensor * mean.angular);
            self.momenta[last] += six(push, bent(&own, &turn) + centers[0].cross(&push));
            // The slope of that angular momentum by θ, and of θ by a turn at the end.
            let (by_turn, cross, tensor) =
                (log_slope(&turn), cross_matrix(&turn), tensor * h.recip());
            let inner = cross * tensor - cross_matrix(&own);
            let outer = (cross * inner - cross_matrix(&turn.cross(&own))) * (1.0 / 12.0);
            let turning = (tensor + inner * 0.5 + outer) * by_turn;
            self.slopes[last] += Inertia::new(mass / h, [&centers[1], &centers[0]], &turning);
            let twist = <[f64; 6]>::from(mean.shifted(&-centers[0])).into();
            self.ways[body] = Way { twist, centers, by_turn };
        }
        topology.sum_inward(&mut self.momenta);
        topology.sum_inward(&mut self.slopes);
    }

    /// Adds the slopes of sign · Sᵀ momenta to the balance, where S is that of `at` and counts as constant.
    pub fn add_slopes(
        &self,
        out: &mut Expansion,
        topology: &Topology,
        [start, at]: [&Frame; 2],
        sign: f64,
    ) {
        let nv = self.drifts.len();
        let [drifts, leads, axes, subspaces] =
            [&self.drifts, &self.leads, &at.subspaces, &start.subspaces].map(|own| &own[..nv]);
        let [by_start, by_rate] = out.matrices.of([Block::Start, Block::Mean], nv);
        for (k, (momentum, slope)) in self.momenta.iter().zip(&self.slopes).enumerate() {
            let own = slope.transpose().times(&axes[k]) * sign;
            let left = carry_wrench(&axes[k], momentum) * sign;
            let drift = (carry_wrench(&subspaces[k], momentum) + slope.times(&drifts[k])) * sign;
            let lead = slope.times(&leads[k]) * sign;
            for &j in &topology.movers[k] {
                by_start[k * nv + j] += dot(&own, &drifts[j]) - dot(&left, &subspaces[j]);
                by_rate[k * nv + j] += dot(&own, &leads[j]);
                if topology.groups[j] != topology.groups[k] {
                    by_start[j * nv + k] += dot(&drift, &axes[j]);
                    by_rate[j * nv + k] += dot(&lead, &axes[j]);
                }
            }
        }
    }
}

/// Visits the slopes of each freedom's position after a step at these rates, by each freedom's position
/// and rate before it.
pub(super) fn transport(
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
