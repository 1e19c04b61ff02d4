//! The forces on a mechanism that is let go from rest.

use nalgebra::DVector;

use crate::complementarity::{Response, solve};
use crate::equations::Equations;
use crate::mechanism::Mechanism;
use crate::rows::{self, Group, Row, Source, all_rows, stack};
use crate::{Error, Result};

/// A force within this share of its bound is at it, and one below this share of the rest is none.
const MARGIN: f64 = 1e-7;

pub(crate) struct Balance {
    pub mechanism: Mechanism,
    pub equations: Equations,
    /// The dry friction, and the limits and contacts that touch.
    pub supports: Vec<Group>,
    /// The ω² at which the forces would move the whole mass by its size, 1/s².
    pub pace: f64,
    /// The accelerations, and the net force that causes them.
    pub qacc: DVector<f64>,
    pub unbalanced: DVector<f64>,
    /// The size of the terms that this net force is a sum of.
    pub terms: DVector<f64>,
}

/// How a row of a support takes a small motion.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hold {
    /// It stays closed.
    Firm,
    /// It is a soft limit or contact under a load.
    Elastic,
    /// It is friction at its bound, which holds only one way.
    Slipping,
    /// It bears no load.
    Open,
}

impl Hold {
    /// Whether a small motion leaves the row as it is.
    pub fn is_rigid(self) -> bool {
        matches!(self, Self::Firm | Self::Slipping)
    }
}

/// The supports at their gaps, where a hard one that is closed or overlaps may stay as it is.
pub(super) fn clamped_supports(swept: &linkwork_integration::Simulation) -> Result<Vec<Group>> {
    let mut supports = rows::supports(swept)?;
    for group in supports.iter_mut().filter(|own| own.rows[0].gap <= own.skin() && !own.is_soft()) {
        group.rows[0].gap = 0.0;
    }
    Ok(supports)
}

/// A support with the forces that it has among `known`, or with none.
fn loaded_as(group: &Group, known: &[Group]) -> Group {
    let same = known.iter().find(|other| other.is_same(group));
    let (mut group, mut forces) = (group.clone(), same.into_iter().flat_map(Group::forces));
    group.rows.iter_mut().for_each(|row| row.force = forces.next().unwrap_or(0.0));
    group
}

impl Balance {
    /// With friction, the same pose may both slip and hold. It takes the forces of the `known` supports
    /// if they leave less unbalanced than those that it finds.
    pub fn new(mechanism: Mechanism, known: &[Group]) -> Result<Self> {
        let (simulation, mut equations) = (&mechanism.simulation, Equations::new(&mechanism)?);
        let mut supports = clamped_supports(simulation)?;
        supports.retain(|group| group.rows[0].gap <= group.skin());
        supports.iter_mut().try_for_each(|group| group.load_springs(simulation))?;

        let (size, basis) = (mechanism.size, &equations.space.basis);
        let matrix = &equations.mass_in(&mechanism, basis)?;
        let response =
            Response { mechanism: &mechanism, basis, matrix, compliance: 0.0, is_instant: true };
        // An unmet law does no harm: the forces are admissible, so they prove a balance if they make one.
        let mut free = response.solve(&equations.force, &mut supports)?.0;
        if !known.is_empty() {
            let held: Vec<Group> = supports.iter().map(|group| loaded_as(group, known)).collect();
            let loads = simulation.generalized_forces(all_rows(&held).flat_map(Row::loads))?;
            let left = solve(matrix, basis.tr_mul(&(&equations.force + loads)))?;
            if left.dot(&(matrix * &left)) < free.dot(&(matrix * &free)) {
                (free, supports) = (left, held);
            }
        }
        let qacc = basis * free;
        let unbalanced = &equations.mass * &qacc;
        equations.load_closures(&mechanism, &supports, &unbalanced)?;

        let (weight, fall) = (simulation.bias_forces()?, mechanism.model().gravity().norm() / size);
        let mut terms = weight.abs() + (&equations.force + weight).abs();
        terms += equations.mass.diagonal().component_mul(&mechanism.units) * fall;
        let springs = rows::springs(simulation)?;
        let rows =
            [&equations.closures, &springs, &supports].into_iter().flat_map(|own| all_rows(own));
        let forces: Vec<f64> = rows.clone().map(|row| row.force.abs()).collect();
        terms += stack(&mechanism, rows)?.0.abs().tr_mul(&DVector::from(forces));
        let work = equations.force.component_mul(&mechanism.units).amax();
        let pace = fall.max(work / (simulation.totals().mass * size * size)).max(1e-6);
        Ok(Self { mechanism, equations, supports, pace, qacc, unbalanced, terms })
    }

    /// How each row of a support holds.
    pub fn holds(&self, group: &Group) -> Vec<Hold> {
        let (forces, size) = (group.forces(), self.mechanism.size);
        let is_loaded = self.is_loaded(&group.rows[0], size);
        let grip = |force: f64, bound: f64| match force < bound * (1.0 - MARGIN) {
            true => Hold::Firm,
            false => Hold::Slipping,
        };
        let mut holds = vec![Hold::Open; forces.len()];
        if let Source::Friction(id) = group.source {
            let bound = self.mechanism.model().coordinate(id).map_or(0.0, |own| own.friction);
            holds[0] = grip(forces[0].abs(), bound);
        } else if is_loaded {
            holds[0] = if group.is_soft() { Hold::Elastic } else { Hold::Firm };
            for (own, coefficient) in group.law.discs(forces.len()).filter(|disc| disc.1 > 0.0) {
                let force = forces[own.clone()].iter().map(|f| f * f).sum::<f64>().sqrt();
                holds[own].fill(grip(force, coefficient * forces[0]));
            }
        }
        holds
    }

    /// Whether a row's force is more than rounding, for one of the freedoms that it acts on.
    fn is_loaded(&self, row: &Row, size: f64) -> bool {
        let least = crate::row_space::NEGLIGIBLE * row.size(size);
        let gradient = row.gradient(&self.mechanism.simulation).unwrap_or_default();
        let mut levers = gradient.iter().zip(&self.mechanism.units).zip(&self.terms);
        levers.any(|((g, unit), terms)| {
            g.abs() * unit > least && g.abs() * row.force > MARGIN * terms
        })
    }

    /// The rows of the closures, and those of the supports whose hold `counts`.
    pub fn held_rows<'a>(
        &'a self,
        supports: &'a [Group],
        counts: impl Fn(Hold) -> bool,
    ) -> Vec<&'a Row> {
        let own = supports.iter().flat_map(|group| group.rows.iter().zip(self.holds(group)));
        own.filter(|&(_, hold)| counts(hold)).map(|(row, _)| row).collect()
    }

    /// The error for a search that ends here.
    pub fn failure(&self, iterations: usize) -> Error {
        let entry = self.qacc.component_div(&self.mechanism.units).iamax();
        let unit = if self.mechanism.is_length(entry) { "N" } else { "N m" };
        let (freedom, force) = (self.mechanism.describe(entry), self.unbalanced[entry]);
        Error::NoEquilibrium { freedom, force, unit, iterations }
    }
}
