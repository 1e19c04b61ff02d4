//! Making a problem: from matrices, or body by body and group by group.

use std::borrow::Borrow;

use linkwork_math::Twist;
use nalgebra::DMatrix;
use nalgebra_sparse::{CscMatrix, CsrMatrix};

use super::{Form, Group, MAX_GROUP_ROWS, Problem};
use crate::bodies::dot;
use crate::validate::{expect_finite, expect_len};
use crate::{BodyMass, Law, ProblemError, SparseSystem, with_row_count};

impl Problem {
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

    /// The same problem with every friction cone [relaxed](Law::relaxed), which makes it convex.
    #[must_use]
    pub fn relaxed(mut self) -> Self {
        self.groups.iter_mut().for_each(|group| group.law = group.law.relaxed());
        self
    }

    pub(super) fn with_form(form: Form, free_velocities: Vec<f64>) -> Self {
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
