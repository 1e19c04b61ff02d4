//! The forces of limits, dry friction and contacts: A x = f + Hᵀ p, with each law between p and H x + gap.

use linkwork_integration::Role;
use linkwork_integration::assembly::{Law, Problem};
use linkwork_integration::solvers::{Newton, Settings, Solver};
use nalgebra::{DMatrix, DVector, Dim, Dyn, OMatrix};
use nalgebra_sparse::CscMatrix;

use crate::mechanism::Mechanism;
use crate::row_space::NEGLIGIBLE;
use crate::rows::{Group, Row, all_rows, stack};
use crate::{Error, Result};

/// The residual that is aimed at, and the one that is accepted, as shares of the free motion.
const TARGET: f64 = 1e-13;
const TOLERANCE: f64 = 1e-8;
/// The problem is dense.
const MOST_ROWS: usize = 5000;

/// A linear response to forces, in the coordinates of a basis.
pub(crate) struct Response<'a> {
    pub mechanism: &'a Mechanism,
    pub basis: &'a DMatrix<f64>,
    /// A, whose symmetric part is positive definite.
    pub matrix: &'a DMatrix<f64>,
    /// How far each row gives way, as a share of the largest response.
    pub compliance: f64,
    /// Whether x is an acceleration, in which soft rows keep their forces. Otherwise it deflects them.
    pub is_instant: bool,
}

impl Response<'_> {
    /// Sets the groups' forces. Returns x, and the group whose law is left unmet if there is one.
    pub fn solve(
        &self,
        force: &DVector<f64>,
        groups: &mut [Group],
    ) -> Result<(DVector<f64>, Option<Role>)> {
        let count = all_rows(groups).count();
        if count > MOST_ROWS {
            let cause = format!("have {count} rows, and an analysis takes at most {MOST_ROWS}");
            return Err(Error::unsupported("the contacts, limits and dry friction", cause));
        }
        let rows = self.rows_of(groups)?;
        let mut forces = rows.transpose().insert_column(0, 0.0);
        forces.set_column(0, &self.basis.tr_mul(force));
        let responses = solve(self.matrix, forces)?;
        let (free, responses) = (responses.column(0), responses.columns(1, rows.nrows()));
        let (mut delassus, mut values) = (&rows * responses, &rows * free);

        // The solver's tolerances suit numbers near 1.
        let or_one = |x: f64| if x > 0.0 { x } else { 1.0 };
        let mobility = or_one(delassus.amax());
        let needs = all_rows(groups).map(|row| self.known(row).map_or(-row.gap, |f| f * mobility));
        let reach = or_one(needs.fold(values.amax(), f64::max));
        delassus /= mobility;
        for (k, row) in all_rows(groups).enumerate() {
            values[k] = row.slip.unwrap_or((values[k] + row.gap) / reach);
            delassus[(k, k)] += self.compliance;
            if row.slip.is_some() {
                delassus.row_mut(k).fill(0.0);
            } else if let Some(force) = self.known(row) {
                // u = p − force, so the row pushes with that force but never pulls.
                delassus.row_mut(k).fill(0.0);
                (delassus[(k, k)], values[k]) = (1.0, -force * mobility / reach);
            } else if let Some(spring) = row.spring {
                delassus[(k, k)] += 1.0 / (spring.stiffness * mobility);
            }
        }
        let (forces, unmet) = solve_scaled(&delassus, &values, groups, reach / mobility)?;
        let rows = groups.iter_mut().flat_map(|group| &mut group.rows);
        rows.zip(&forces).for_each(|(row, force)| row.force = *force);
        Ok((free + responses * forces, unmet))
    }

    /// The force of a soft row, if it does not depend on x. A damper alone bears nothing at rest.
    fn known(&self, row: &Row) -> Option<f64> {
        row.spring.filter(|own| self.is_instant || own.stiffness == 0.0).map(|_| row.force)
    }

    /// H. A row that the basis hardly moves is made zero, lest rounding lend it a lever.
    fn rows_of(&self, groups: &[Group]) -> Result<DMatrix<f64>> {
        let (matrix, sizes) = stack(self.mechanism, all_rows(groups))?;
        let mut rows = matrix * self.basis;
        let lengths = self.basis.column_iter().map(|own| self.mechanism.length_of(&own.into()));
        let lengths: Vec<f64> = lengths.collect();
        for (mut row, size) in rows.row_iter_mut().zip(&sizes) {
            if row.iter().zip(&lengths).all(|(h, length)| h.abs() < NEGLIGIBLE * size * length) {
                row.fill(0.0);
            }
        }
        Ok(rows)
    }
}

/// A⁻¹ B.
pub(crate) fn solve<C: Dim>(
    matrix: &DMatrix<f64>,
    mut sides: OMatrix<f64, Dyn, C>,
) -> Result<OMatrix<f64, Dyn, C>> {
    if !matrix.is_empty() && !matrix.clone().lu().solve_mut(&mut sides) {
        return Err(Error::unsolved("the equations of motion are singular in this pose"));
    }
    Ok(sides)
}

/// Solves u = W p + values under the groups' laws, with p in units of `unit`.
fn solve_scaled(
    delassus: &DMatrix<f64>,
    values: &DVector<f64>,
    groups: &[Group],
    unit: f64,
) -> Result<(DVector<f64>, Option<Role>)> {
    if groups.is_empty() {
        return Ok((DVector::zeros(0), None));
    }
    let scaled = |group: &Group| match group.law {
        Law::Bounded { lower, upper } => Law::Bounded { lower: lower / unit, upper: upper / unit },
        law => law,
    };
    let laws: Vec<_> = groups.iter().map(|group| (scaled(group), group.rows.len())).collect();
    let problem = Problem::explicit(CscMatrix::from(delassus), values.as_slice(), &laws);
    let problem = problem.map_err(linkwork_integration::Error::from)?;
    let solved = Newton::new().solve(&problem, &Settings::with_tolerance(TARGET));
    let (mut solution, _) = solved.map_err(linkwork_integration::Error::from)?;
    let residual = problem.residual(&solution);
    for group in problem.groups() {
        group.law().project(&mut solution.impulses[group.rows()]);
    }
    let unmet =
        (residual.value > TOLERANCE).then(|| groups[residual.worst_group.unwrap_or(0)].role());
    Ok((DVector::from(solution.impulses) * unit, unmet))
}
