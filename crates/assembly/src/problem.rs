//! The problem that a solver sees.

use std::borrow::Borrow;
use std::ops::Range;

use linkwork_math::Twist;
use nalgebra::DMatrix;
use nalgebra_sparse::{CscMatrix, CsrMatrix};

use crate::bodies::dot;
use crate::sparse::{add_column, entry};
use crate::validate::{expect_finite, expect_len};
use crate::{BodyMass, BodySystem, Law, ProblemError, SparseSystem};

/// The most rows that one group can have.
pub const MAX_GROUP_ROWS: usize = 6;

/// Evaluates a block in which the constant `N` is a number of rows from 1 to 6, so that its loops
/// unroll. Any greater number counts as 6.
#[doc(hidden)]
#[macro_export]
macro_rules! with_row_count {
    ($rows:expr, |$n:ident| $body:block) => {
        $crate::with_row_count!($rows, $n, $body, 1 => 1, 2 => 2, 3 => 3, 4 => 4, 5 => 5, _ => 6)
    };
    ($rows:expr, $n:ident, $body:block, $($case:pat => $count:literal),*) => {
        match $rows {
            $($case => {
                const $n: usize = $count;
                $body
            })*
        }
    };
}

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

    /// A problem with any sparse M. `groups` gives each group's law and number of rows.
    pub fn sparse(
        mass: CscMatrix<f64>,
        jacobian: CsrMatrix<f64>,
        free_velocities: Vec<f64>,
        bias: Vec<f64>,
        groups: &[(Law, usize)],
    ) -> Result<Self, ProblemError> {
        expect_len("free velocities", free_velocities.len(), jacobian.ncols())?;
        expect_len("bias", bias.len(), jacobian.nrows())?;
        let form = Form::Sparse(Box::new(SparseSystem::new(mass, jacobian, None)?));
        Self::with_form(form, free_velocities).with_groups(&bias, groups)
    }

    /// As [`sparse`](Self::sparse), but given the free momentum M v* in place of v*.
    pub fn from_momentum(
        mass: CscMatrix<f64>,
        jacobian: CsrMatrix<f64>,
        mut momentum: Vec<f64>,
        bias: Vec<f64>,
        groups: &[(Law, usize)],
    ) -> Result<Self, ProblemError> {
        expect_len("momentum", momentum.len(), jacobian.ncols())?;
        expect_len("bias", bias.len(), jacobian.nrows())?;
        let system = SparseSystem::new(mass, jacobian, Some(&mut momentum))?;
        Self::with_form(Form::Sparse(Box::new(system)), momentum).with_groups(&bias, groups)
    }

    /// The problem u = W p + q. `groups` gives each group's law and number of rows.
    pub fn explicit(
        w: CscMatrix<f64>,
        q: &[f64],
        groups: &[(Law, usize)],
    ) -> Result<Self, ProblemError> {
        expect_len("rows of W", w.nrows(), q.len())?;
        expect_len("columns of W", w.ncols(), q.len())?;
        let bias: Vec<f64> = q.iter().map(|q| -q).collect();
        Self::with_form(Form::Explicit(Box::new(w)), vec![0.0; q.len()]).with_groups(&bias, groups)
    }

    /// The linear complementarity problem y = A x + b, x ≥ 0, y ≥ 0, xᵀy = 0. A solution's
    /// impulses are x, and its velocities are A x.
    pub fn lcp(a: &DMatrix<f64>, b: &[f64]) -> Result<Self, ProblemError> {
        expect_len("rows of A", a.nrows(), b.len())?;
        expect_len("columns of A", a.ncols(), b.len())?;
        expect_finite("A", a.as_slice())?;
        expect_finite("b", b)?;
        Self::explicit(CscMatrix::from(a), b, &vec![(Law::UNILATERAL, 1); b.len()])
    }

    /// The same problem with `compliance`, one value a row, as the diagonal of C.
    pub fn with_compliance(mut self, compliance: &[f64]) -> Result<Self, ProblemError> {
        expect_len("compliance", compliance.len(), self.row_count())?;
        self.compliance.copy_from_slice(compliance);
        for group in self.groups.iter().filter(|group| group.law != Law::Equality) {
            let diagonal = self.compute_diagonal(group);
            self.scale[group.rows()].copy_from_slice(&diagonal[..group.rows().len()]);
        }
        Ok(self)
    }

    fn with_form(form: Form, free_velocities: Vec<f64>) -> Self {
        let (groups, bias, compliance, scale) = Default::default();
        Self { form, groups, free_velocities, bias, compliance, scale }
    }

    fn with_groups(mut self, bias: &[f64], groups: &[(Law, usize)]) -> Result<Self, ProblemError> {
        groups.iter().try_for_each(|(law, rows)| law.check(*rows))?;
        expect_len("rows of all groups", groups.iter().map(|group| group.1).sum(), bias.len())?;
        for &(law, rows) in groups {
            let bias = &bias[self.bias.len()..][..rows];
            self.push_rows(law, bias, &[0.0; MAX_GROUP_ROWS][..rows], [0; 3]);
            if law != Law::Equality {
                let scale = self.compute_diagonal(&self.groups[self.groups.len() - 1]);
                self.push_scale(&scale[..rows]);
            }
        }
        Ok(self)
    }

    /// Makes this an empty problem of rigid bodies, keeping its memory.
    pub fn clear(&mut self) {
        let Form::Bodies(system) = &mut self.form else {
            *self = Self::default();
            return;
        };
        system.masses.clear();
        system.touched.clear();
        system.entries.clear();
        self.groups.clear();
        self.free_velocities.clear();
        self.bias.clear();
        self.compliance.clear();
        self.scale.clear();
    }

    /// Adds a body with the velocity v* that it would have if no row acted. Returns its index.
    #[inline]
    pub fn add_body(
        &mut self,
        mass: BodyMass,
        free_velocity: Twist,
    ) -> Result<usize, ProblemError> {
        let Form::Bodies(system) = &mut self.form else { return Err(has_no_bodies()) };
        system.masses.push(mass);
        self.free_velocities.extend_from_slice(&<[f64; 6]>::from(free_velocity));
        Ok(system.masses.len() - 1)
    }

    /// Adds a group with one row for each entry of `bias`, and returns its index. `blocks` lists
    /// each body that the group touches once, with its six columns of every row. Bodies that cannot
    /// move are left out.
    #[inline]
    pub fn add_group<'a>(
        &mut self,
        law: Law,
        bias: &[f64],
        compliance: &[f64],
        blocks: impl IntoIterator<Item = (usize, &'a [[f64; 6]])>,
    ) -> Result<usize, ProblemError> {
        law.check(bias.len())?;
        expect_len("compliance", compliance.len(), bias.len())?;
        with_row_count!(bias.len(), |N| {
            let (bias, compliance) = (bias.as_chunks().0[0], compliance.as_chunks().0[0]);
            let blocks = blocks.into_iter().map(|(body, block)| (body, block.as_array::<N>()));
            self.add_blocks::<N>(law, bias, compliance, blocks)
        })
    }

    /// [`add_group`](Self::add_group) for `N` rows.
    #[doc(hidden)]
    #[inline(always)]
    pub fn add_sized_group<const N: usize>(
        &mut self,
        law: Law,
        bias: [f64; N],
        compliance: [f64; N],
        blocks: impl Iterator<Item = (usize, impl Borrow<[[f64; 6]; N]>)>,
    ) -> Result<usize, ProblemError> {
        law.check(N)?;
        self.add_blocks(law, bias, compliance, blocks.map(|(body, block)| (body, Some(block))))
    }

    /// A block of the wrong size is `None`.
    #[inline(always)]
    fn add_blocks<const N: usize>(
        &mut self,
        law: Law,
        bias: [f64; N],
        compliance: [f64; N],
        blocks: impl Iterator<Item = (usize, Option<impl Borrow<[[f64; 6]; N]>>)>,
    ) -> Result<usize, ProblemError> {
        let Form::Bodies(system) = &mut self.form else { return Err(has_no_bodies()) };
        let (first_body, first_entry) = (system.touched.len(), system.entries.len());
        let (is_equality, mut scale) = (matches!(law, Law::Equality), compliance);
        for (body, block) in blocks {
            let is_new = system.touched[first_body..].iter().all(|&other| other as usize != body);
            let (Some(block), Some(mass), true) = (block, system.masses.get(body), is_new) else {
                system.touched.truncate(first_body);
                system.entries.truncate(first_entry);
                return Err(bad_block(body, N));
            };
            let block = block.borrow();
            if !is_equality {
                for k in 0..N {
                    scale[k] += dot(&block[k], &mass.response(&block[k]));
                }
            }
            system.touched.push(body as u32);
            system.entries.extend(block.iter().copied());
        }
        let place = [first_body, system.touched.len() - first_body, first_entry];
        self.push_rows(law, &bias, &compliance, place);
        if !is_equality {
            self.push_scale(&scale);
        }
        Ok(self.groups.len() - 1)
    }

    #[inline(always)]
    fn push_rows(&mut self, law: Law, bias: &[f64], compliance: &[f64], place: [usize; 3]) {
        let [first_body, body_count, first_entry] = place.map(|x| x as u32);
        let (first_row, len) = (self.bias.len() as u32, bias.len() as u32);
        self.groups.push(Group { law, first_row, len, first_body, body_count, first_entry });
        self.bias.extend_from_slice(bias);
        self.compliance.extend_from_slice(compliance);
    }

    /// Gives the rows just pushed, which are inequalities, their scale.
    #[inline(always)]
    fn push_scale(&mut self, scale: &[f64]) {
        self.scale.resize(self.bias.len() - scale.len(), 0.0);
        self.scale.extend_from_slice(scale);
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

#[cold]
fn has_no_bodies() -> ProblemError {
    ProblemError::invalid("form", "only a problem of rigid bodies takes bodies and blocks")
}

#[cold]
fn bad_block(body: usize, rows: usize) -> ProblemError {
    let cause = format!("body {body} must exist, appear once in its group and have {rows} rows");
    ProblemError::invalid("blocks", cause)
}
