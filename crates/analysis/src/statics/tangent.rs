//! The tangent stiffness of a search, and the step that it proposes.
//!
//! The step solves (K + μ M) x = f + Hᵀ p under the supports' laws, which is backward Euler from rest
//! over the time 1/√μ. So that it leads downhill, K is made positive: its negative eigenvalues on the
//! motions that the supports leave free change sign, and the motions that they hold get more stiffness.

use nalgebra::{DMatrix, DVector};

use super::balance::{Balance, Hold, clamped_supports};
use crate::complementarity::{Response, solve};
use crate::equations::net_force;
use crate::mechanism::Mechanism;
use crate::row_space::RowSpace;
use crate::rows::{self, Group, Row, all_rows, stack};
use crate::spectrum::symmetric_modes;
use crate::{Error, Result};

/// The motion over which forces are differenced, in radians and sizes.
const DIFFERENCE: f64 = 1e-6;
/// How often a step is solved again with the limits and contacts that it would run into.
const MOST_ROUNDS: usize = 12;
/// A round adds the first this many of them, and one more for each freedom. A long step through rough
/// ground passes thousands.
const MOST_OBSTACLES: usize = 16;

pub(super) struct Tangent<'a> {
    balance: &'a Balance,
    /// The supports that it was made with.
    pub supports: Vec<Group>,
    /// The motions that the loops allow: first the `free` ones that these supports allow too.
    basis: DMatrix<f64>,
    free: usize,
    mass: DMatrix<f64>,
    stiffness: DMatrix<f64>,
    /// M times each free mode whose ω² is negative, and that ω².
    unstable: Vec<(DVector<f64>, f64)>,
    /// For each of the tree's freedoms, the force that a motion of unit length can cause.
    pub sensitivity: DVector<f64>,
}

pub(super) struct Step {
    pub motion: DVector<f64>,
    /// With the forces at its end.
    pub supports: Vec<Group>,
    matrix: DMatrix<f64>,
}

impl<'a> Tangent<'a> {
    /// The tangent under the forces of these supports.
    pub fn new(balance: &'a Balance, supports: Vec<Group>) -> Result<Self> {
        let Balance { mechanism, equations, .. } = balance;
        let (held, sizes) = stack(
            mechanism,
            balance.held_rows(&supports, |hold| matches!(hold, Hold::Firm | Hold::Elastic)),
        )?;
        let loops = &equations.space;
        let units = mechanism.units.select_rows(&loops.independent);
        let space = RowSpace::new(&(held * &loops.basis), &sizes, &units);
        let (free, count) = (space.independent.len(), units.len());
        let mut basis = (&loops.basis * &space.basis).resize_horizontally(count, 0.0);
        basis
            .columns_mut(free, count - free)
            .copy_from(&loops.basis.select_columns(&space.dependent));

        // The loops' forces must be those that go with these supports'.
        let loads = all_rows(&supports).flat_map(Row::loads);
        let force = &equations.force + mechanism.simulation.generalized_forces(loads)?;
        let mass = basis.tr_mul(&(&equations.mass * &basis));
        let qacc = &basis * solve(&mass, basis.tr_mul(&force))?;
        let closures = equations.loaded_closures(&(&equations.mass * qacc - force));
        let loaded = supports.iter().filter(|group| group.rows.iter().any(|row| row.force != 0.0));
        let groups: Vec<&Group> = closures.iter().chain(loaded).collect();
        let (mut probe, mut slopes) = (mechanism.simulation.clone(), basis.clone());
        let mut sensitivity = DVector::zeros(basis.nrows());
        for (direction, mut slope) in basis.column_iter().zip(slopes.column_iter_mut()) {
            let length = mechanism.length_of(&direction.into());
            let mut force = |distance: f64| {
                mechanism.displace(&mut probe, &(direction * (distance / length)))?;
                let followed = rows::follow(groups.iter().copied(), &probe, mechanism.size)?;
                net_force(&probe, &probe.applied_forces()?, &followed)
            };
            let change = (force(-DIFFERENCE)? - force(DIFFERENCE)?) / (2.0 * DIFFERENCE);
            sensitivity += change.abs();
            slope.copy_from(&(change * length));
        }
        let stiffness = basis.tr_mul(&slopes);
        for row in all_rows(&supports).filter(|row| row.gap < 0.0) {
            if let Some(spring) = row.spring {
                let force = spring.stiffness * row.size(mechanism.size);
                sensitivity += row.gradient(&mechanism.simulation)?.abs() * force;
            }
        }

        let own = |matrix: &DMatrix<f64>| matrix.view((0, 0), (free, free)).into_owned();
        let (squares, shapes) = symmetric_modes(&own(&stiffness), &own(&mass))?;
        let negative = (0..free).filter(|&k| squares[k] < -1e-9 * balance.pace);
        let unstable = negative.map(|k| (own(&mass) * shapes.column(k), squares[k])).collect();
        Ok(Self { balance, supports, basis, free, mass, stiffness, unstable, sensitivity })
    }

    /// Adds to the free motions' part of a matrix, for each unstable mode, a function of its ω².
    fn add_to_unstable(&self, matrix: &mut DMatrix<f64>, amount: impl Fn(f64) -> f64) {
        for (momentum, square) in &self.unstable {
            let mut own = matrix.view_mut((0, 0), (self.free, self.free));
            own.ger(amount(*square), momentum, momentum, 1.0);
        }
    }

    /// K + μ M, made positive.
    fn positive_matrix(&self, shift: f64) -> Option<DMatrix<f64>> {
        let mut matrix = &self.stiffness + &self.mass * shift;
        self.add_to_unstable(&mut matrix, |square| -2.0 * square);
        let (start, held) = ((self.free, self.free), self.basis.ncols() - self.free);
        let with_penalty = |penalty: f64| {
            let mut stiffened = matrix.clone();
            let mut own = stiffened.view_mut(start, (held, held));
            own += self.mass.view(start, (held, held)) * penalty;
            stiffened
        };
        let mut penalties =
            (0..if held == 0 { 1 } else { 12 }).map(|k| self.balance.pace * 8_f64.powi(k));
        let enough = penalties.find(|&own| with_penalty(own).symmetric_part().cholesky().is_some());
        enough.map(|penalty| with_penalty(2.0 * penalty))
    }

    /// The step at μ = `shift`, if one is found. With `is_any` it leads to unstable equilibria too.
    pub fn step(&self, shift: f64, is_any: bool) -> Result<Option<Step>> {
        let Balance { mechanism, equations, .. } = self.balance;
        let Some(matrix) = self.positive_matrix(shift) else { return Ok(None) };
        let response = Response {
            mechanism,
            basis: &self.basis,
            matrix: &matrix,
            compliance: 0.0,
            is_instant: false,
        };
        let mut supports = self.supports.clone();
        for _ in 0..MOST_ROUNDS {
            let (mut step, None) = response.solve(&equations.force, &mut supports)? else { break };
            if is_any && !self.unstable.is_empty() {
                let mut signed = matrix.view((0, 0), (self.free, self.free)).into_owned();
                let force = &signed * step.rows(0, self.free);
                self.add_to_unstable(&mut signed, |square| 2.0 * (square - shift));
                let Some(turned) = signed.lu().solve(&force) else { break };
                step.rows_mut(0, self.free).copy_from(&turned);
            }
            let motion = &self.basis * step;
            if !motion.sum().is_finite()
                || mechanism.turn_of(&motion)? > 4.0 * super::search::LARGEST_TURN
            {
                break;
            }
            let met = first_obstacles(mechanism, &motion, &supports)?;
            if met.is_empty() {
                return Ok(Some(Step { motion, supports, matrix }));
            }
            supports.extend(met);
        }
        Ok(None)
    }

    /// Whether the applied forces at a step's end are near enough to their tangent: the motion that
    /// their error causes must be under half the step.
    pub fn is_trusted(&self, step: &Step) -> Result<bool> {
        let Balance { mechanism, equations, .. } = self.balance;
        let (length, mut probe) = (mechanism.length_of(&step.motion), mechanism.simulation.clone());
        if length < 10.0 * DIFFERENCE * 1e-3 {
            return Ok(true);
        }
        let mut change = |share: f64| {
            mechanism.displace(&mut probe, &(&step.motion * share))?;
            Ok::<_, Error>(net_force(&probe, &probe.applied_forces()?, &[])? - &equations.force)
        };
        let share = (DIFFERENCE / length).min(1e-2);
        let error = change(1.0)? - change(share)? / share;
        let Some(correction) = step.matrix.clone().lu().solve(&self.basis.tr_mul(&error)) else {
            return Ok(false);
        };
        let size = |motion: &DVector<f64>| motion.dot(&(&equations.mass * motion));
        Ok(size(&(&self.basis * correction)) <= 0.25 * size(&step.motion))
    }
}

/// The first limits and contacts that a motion would overrun, other than those `known`. It looks along
/// ever more of the motion, since a long sweep over rough ground is costly.
fn first_obstacles(
    mechanism: &Mechanism,
    motion: &DVector<f64>,
    known: &[Group],
) -> Result<Vec<Group>> {
    let mut share = 1.0 / mechanism.length_of(motion);
    loop {
        let met = obstacles(mechanism, &(motion * share.min(1.0)), known)?;
        if share >= 1.0 || !met.is_empty() {
            return Ok(met);
        }
        share *= 4.0;
    }
}

fn obstacles(mechanism: &Mechanism, motion: &DVector<f64>, known: &[Group]) -> Result<Vec<Group>> {
    let mut met = Vec::new();
    for group in clamped_supports(&mechanism.swept(motion)?)? {
        let row = &group.rows[0];
        let approach = -row.gradient(&mechanism.simulation)?.dot(motion);
        if approach > row.gap + group.skin() && !known.iter().any(|other| other.is_same(&group)) {
            met.push((row.gap / approach, group));
        }
    }
    met.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(met.into_iter().take(MOST_OBSTACLES + motion.len()).map(|(_, group)| group).collect())
}
