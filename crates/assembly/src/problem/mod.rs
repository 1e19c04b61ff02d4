//! The problem that a solver sees.

mod build;

use std::ops::Range;

use nalgebra_sparse::CscMatrix;

use crate::sparse::{add_column, entry};
use crate::validate::{expect_finite, expect_len};
use crate::{BodySystem, Law, ProblemError, SparseSystem, with_row_count};

/// The most rows that one group can have.
pub const MAX_GROUP_ROWS: usize = 6;

/// Consecutive rows that share a law.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Group {
    law: Law,
    first_row: u32,
    pub(crate) len: u32,
    pub(crate) first_body: u32,
    pub(crate) body_count: u32,
    pub(crate) first_entry: u32,
}

impl Group {
    /// The law of these rows.
    #[inline]
    pub fn law(&self) -> &Law {
        &self.law
    }

    /// The group's place among the problem's rows.
    #[inline]
    pub fn rows(&self) -> Range<usize> {
        self.first_row as usize..self.first_row as usize + self.len as usize
    }
}

/// How a problem gives its matrices.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Form {
    /// Block-diagonal M with J: rigid bodies.
    Bodies(BodySystem),
    /// Any sparse positive definite M with J.
    Sparse(Box<SparseSystem>),
    /// W alone, which may be asymmetric. It stands for M⁻¹ Jᵀ with J = E and v* = 0, so v = W p.
    Explicit(Box<CscMatrix<f64>>),
}

/// Find impulses p and velocities v = v* + M⁻¹ Jᵀ p such that the row velocities
/// u = J v − b + C p obey each group's [`Law`]. b is the bias and C the diagonal compliance.
///
/// The methods that take a [`Group`] or a [`Solution`] expect this problem's own.
#[derive(Clone, Debug)]
pub struct Problem {
    form: Form,
    groups: Vec<Group>,
    free_velocities: Vec<f64>,
    bias: Vec<f64>,
    compliance: Vec<f64>,
    /// diag(J M⁻¹ Jᵀ) + C on inequality rows, which turns their impulses into velocities. It
    /// ends with the last of those rows.
    pub(crate) scale: Vec<f64>,
}

/// Impulses, and the velocities v = v* + M⁻¹ Jᵀ p that go with them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Solution {
    /// p, one a row.
    pub impulses: Vec<f64>,
    /// v: six a body, or as the problem's [`Form`] says.
    pub velocities: Vec<f64>,
}

impl Default for Problem {
    fn default() -> Self {
        Self::with_form(Form::Bodies(BodySystem::default()), Vec::new())
    }
}

impl Problem {
    /// An empty problem of rigid bodies.
    pub fn new() -> Self {
        Self::default()
    }

    /// The matrices.
    #[inline]
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// The groups, in row order.
    #[inline]
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The number of rows of J.
    #[inline]
    pub fn row_count(&self) -> usize {
        self.bias.len()
    }

    /// Whether any group has a law other than [`Law::Equality`].
    #[inline]
    pub fn has_inequalities(&self) -> bool {
        !self.scale.is_empty()
    }

    /// v*: the velocities if no row acted.
    #[inline]
    pub fn free_velocities(&self) -> &[f64] {
        &self.free_velocities
    }

    /// v*, to pose another right-hand side.
    #[inline]
    pub fn free_velocities_mut(&mut self) -> &mut [f64] {
        &mut self.free_velocities
    }

    /// b: the velocity that each row asks for.
    #[inline]
    pub fn bias(&self) -> &[f64] {
        &self.bias
    }

    /// b, to pose another right-hand side.
    #[inline]
    pub fn bias_mut(&mut self) -> &mut [f64] {
        &mut self.bias
    }

    /// The diagonal of C: the velocity that each row gives way by for a unit impulse.
    #[inline]
    pub fn compliance(&self) -> &[f64] {
        &self.compliance
    }

    /// The solution with no impulses, from which a cold solve starts.
    pub fn cold_start(&self) -> Solution {
        let impulses = vec![0.0; self.row_count()];
        Solution { impulses, velocities: self.free_velocities.clone() }
    }

    /// The solution with these impulses, one a row.
    pub fn warm_start(&self, impulses: &[f64]) -> Result<Solution, ProblemError> {
        expect_len("impulses", impulses.len(), self.row_count())?;
        expect_finite("impulses", impulses)?;
        let mut solution = Solution { impulses: impulses.to_vec(), velocities: Vec::new() };
        self.update_velocities(&mut solution);
        Ok(solution)
    }

    /// Sets a solution's velocities to those that its impulses give. Missing impulses become zero.
    pub fn update_velocities(&self, solution: &mut Solution) {
        solution.impulses.resize(self.row_count(), 0.0);
        solution.velocities.clone_from(&self.free_velocities);
        for group in &self.groups {
            let impulses = &solution.impulses[group.rows()];
            if impulses.iter().any(|&p| p != 0.0) {
                self.add_response(group, impulses, &mut solution.velocities);
            }
        }
    }

    /// Adds `change` to a group's impulses, and its effect to the velocities.
    #[inline]
    pub fn apply(&self, group: &Group, change: &[f64], solution: &mut Solution) {
        solution.impulses[group.rows()].iter_mut().zip(change).for_each(|(p, dp)| *p += dp);
        self.add_response(group, change, &mut solution.velocities);
    }

    #[inline]
    fn add_response(&self, group: &Group, impulses: &[f64], velocities: &mut [f64]) {
        let response = match &self.form {
            Form::Bodies(system) => return system.apply(group, impulses, velocities),
            Form::Sparse(system) => &system.response,
            Form::Explicit(w) => w,
        };
        group.rows().zip(impulses).for_each(|(row, &p)| add_column(response, row, p, velocities));
    }

    /// u = J v − b + C p over a group's rows, padded with zeros.
    #[inline(always)]
    pub fn row_velocities(&self, group: &Group, solution: &Solution) -> [f64; MAX_GROUP_ROWS] {
        let Form::Bodies(system) = &self.form else {
            return self.matrix_row_velocities(group, solution);
        };
        let mut u = [0.0; MAX_GROUP_ROWS];
        with_row_count!(group.rows().len(), |N| {
            u[..N].copy_from_slice(&self.sized_row_velocities::<N>(system, group, solution));
        });
        u
    }

    /// The same for the forms that are not rigid bodies.
    fn matrix_row_velocities(&self, group: &Group, solution: &Solution) -> [f64; MAX_GROUP_ROWS] {
        let (mut u, v) = ([0.0; MAX_GROUP_ROWS], &solution.velocities);
        match &self.form {
            Form::Sparse(system) => {
                u.iter_mut().zip(group.rows()).for_each(|(u, row)| *u = system.row_times(row, v));
            }
            _ => u.iter_mut().zip(group.rows()).for_each(|(u, row)| *u = v[row]),
        }
        for (u, row) in u.iter_mut().zip(group.rows()) {
            *u += self.compliance[row] * solution.impulses[row] - self.bias[row];
        }
        u
    }

    /// The same for a group of `N` rows among rigid bodies.
    #[inline(always)]
    pub(crate) fn sized_row_velocities<const N: usize>(
        &self,
        system: &BodySystem,
        group: &Group,
        solution: &Solution,
    ) -> [f64; N] {
        let mut u = system.row_speeds::<N>(group, &solution.velocities);
        let rows = group.rows().start..group.rows().start + N;
        let (c, p, b) =
            (&self.compliance[rows.clone()], &solution.impulses[rows.clone()], &self.bias[rows]);
        for k in 0..N {
            u[k] += c[k] * p[k] - b[k];
        }
        u
    }

    /// The diagonal of J M⁻¹ Jᵀ + C over a group's rows, padded with zeros.
    #[inline]
    pub fn diagonal(&self, group: &Group) -> [f64; MAX_GROUP_ROWS] {
        let mut w = [0.0; MAX_GROUP_ROWS];
        if group.law != Law::Equality {
            w.iter_mut().zip(&self.scale[group.rows()]).for_each(|(w, scale)| *w = *scale);
            return w;
        }
        self.compute_diagonal(group)
    }

    fn compute_diagonal(&self, group: &Group) -> [f64; MAX_GROUP_ROWS] {
        let mut w = [0.0; MAX_GROUP_ROWS];
        w.iter_mut().zip(&self.compliance[group.rows()]).for_each(|(w, c)| *w = *c);
        match &self.form {
            Form::Bodies(system) => system.add_diagonal(group, &mut w),
            Form::Sparse(system) => {
                w.iter_mut().zip(group.rows()).for_each(|(w, row)| *w += system.coupling(row, row));
            }
            Form::Explicit(matrix) => w.iter_mut().zip(group.rows()).for_each(|(w, row)| {
                *w += entry(matrix, row, row);
            }),
        }
        w
    }
}
