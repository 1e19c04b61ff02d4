//! Rigid-body rows laid out for sweeping.
//!
//! With M⁻¹ = S Sᵀ and G = J S, an impulse Δp changes y = S⁻¹ Δv by Gᵀ Δp, and u by G y. One matrix
//! then serves both halves of an update, and y holds only the change since the last commit, so a
//! large velocity costs it no digits.

use linkwork_assembly::{BodySystem, Form, Group, Problem, with_row_count};

use super::local::Local;
use crate::SolveError;
use crate::best::not_prepared;
use crate::mass_root::MassRoot;

/// G by group and body, and the changes y. Empty for the other forms.
#[derive(Debug, Default)]
pub(super) struct Packed {
    roots: Vec<MassRoot>,
    changes: Vec<[f64; 6]>,
    /// For each group, its numbers of rows and of bodies.
    shapes: Vec<[u32; 2]>,
    bodies: Vec<u32>,
    rows: Vec<[f64; 6]>,
    /// The impulses when the row velocities were measured. Only compliant problems need them.
    measured: Vec<f64>,
    compliant: bool,
    /// Whether no sweep has run since the last commit.
    committed: bool,
}

/// The parts of a [`Packed`] that a sweep has yet to visit.
struct Cursor<'a> {
    bodies: &'a [u32],
    rows: &'a [[f64; 6]],
    locals: &'a [f64],
}

impl Packed {
    /// Lays out a problem of rigid bodies, and appends its groups' own blocks to `locals`.
    pub(super) fn build(&mut self, problem: &Problem, locals: &mut Vec<f64>) {
        self.roots.clear();
        self.changes.clear();
        self.shapes.clear();
        self.bodies.clear();
        self.rows.clear();
        self.committed = true;
        let Form::Bodies(system) = problem.form() else {
            self.shapes.extend(problem.groups().iter().map(|g| [g.rows().len() as u32, 0]));
            return;
        };
        self.compliant = problem.compliance().iter().any(|&c| c != 0.0);
        self.roots.extend(system.masses().iter().map(MassRoot::new));
        self.changes.resize(self.roots.len(), [0.0; 6]);
        for group in problem.groups() {
            let compliance = &problem.compliance()[group.rows()];
            with_row_count!(compliance.len(), |N| {
                self.push::<N>(system, group, compliance, locals)
            });
        }
    }

    fn push<const N: usize>(
        &mut self,
        system: &BodySystem,
        group: &Group,
        compliance: &[f64],
        locals: &mut Vec<f64>,
    ) {
        let mut block = [[0.0; N]; N];
        (0..N).for_each(|k| block[k][k] = compliance[k]);
        self.shapes.push([N as u32, system.blocks(group).len() as u32]);
        for (body, rows) in system.blocks(group) {
            let root = &self.roots[body];
            let rows: [[f64; 6]; N] = std::array::from_fn(|k| root.scale_row(&rows[k]));
            for i in 0..N {
                for j in 0..=i {
                    block[i][j] += dot(&rows[i], &rows[j]);
                    block[j][i] = block[i][j];
                }
            }
            self.bodies.push(body as u32);
            self.rows.extend_from_slice(&rows);
        }
        Local::push(group.law(), block, locals);
    }

    /// Checks that `problem` has the shape that was laid out.
    pub(super) fn expect_fit(&self, problem: &Problem) -> Result<(), SolveError> {
        let bodies =
            if let Form::Bodies(system) = problem.form() { system.masses().len() } else { 0 };
        let rows = problem.groups().iter().map(|group| group.rows().len() as u32);
        let fits = bodies == self.roots.len() && rows.eq(self.shapes.iter().map(|shape| shape[0]));
        if fits { Ok(()) } else { Err(not_prepared()) }
    }

    /// One sweep, given the row velocities at the last commit. Returns the largest change.
    pub(super) fn sweep(
        &mut self,
        problem: &Problem,
        locals: &[f64],
        start: &[f64],
        impulses: &mut [f64],
    ) -> f64 {
        if std::mem::take(&mut self.committed) && self.compliant {
            self.measured.clear();
            self.measured.extend_from_slice(impulses);
        }
        let mut cursor = Cursor { bodies: &self.bodies, rows: &self.rows, locals };
        let mut largest = 0.0;
        for (group, &[rows, bodies]) in problem.groups().iter().zip(&self.shapes) {
            let first = group.rows().start;
            let size = with_row_count!(rows, |N| {
                let impulses = &mut impulses[first..].as_chunks_mut::<N>().0[0];
                let mut u = start[first..].as_chunks::<N>().0[0];
                if self.compliant {
                    let (c, p) =
                        (&problem.compliance()[first..][..N], &self.measured[first..][..N]);
                    (0..N).for_each(|k| u[k] += c[k] * (impulses[k] - p[k]));
                }
                cursor.relax(group, bodies as usize, u, impulses, &mut self.changes)
            });
            largest = if size > largest { size } else { largest };
        }
        largest
    }

    /// v += S y.
    pub(super) fn add_changes(&self, velocities: &mut [f64]) {
        let velocities = velocities.as_chunks_mut::<6>().0;
        for ((velocity, root), change) in velocities.iter_mut().zip(&self.roots).zip(&self.changes)
        {
            let change = root.velocity(change);
            (0..6).for_each(|k| velocity[k] += change[k]);
        }
    }

    /// Moves the changes into `velocities`.
    pub(super) fn commit(&mut self, velocities: &mut [f64]) {
        self.add_changes(velocities);
        self.changes.fill([0.0; 6]);
        self.committed = true;
    }
}

impl Cursor<'_> {
    /// Updates the next group, whose row velocities are `u` + G y. Returns the size of its change.
    #[inline(always)]
    fn relax<const N: usize>(
        &mut self,
        group: &Group,
        count: usize,
        mut u: [f64; N],
        impulses: &mut [f64; N],
        changes: &mut [[f64; 6]],
    ) -> f64 {
        let (bodies, rows);
        (bodies, self.bodies) = self.bodies.split_at(count);
        (rows, self.rows) = self.rows.split_at(count * N);
        let blocks = || bodies.iter().zip(rows.as_chunks::<N>().0);
        // Even and odd terms are summed apart, which fills a vector register.
        let mut sums = [[0.0; 2]; N];
        for (&body, block) in blocks() {
            let y = &changes[body as usize];
            for (sum, g) in sums.iter_mut().zip(block) {
                (0..2).for_each(|k| {
                    sum[k] += g[k] * y[k] + g[k + 2] * y[k + 2] + g[k + 4] * y[k + 4]
                });
            }
        }
        (0..N).for_each(|k| u[k] += sums[k][0] + sums[k][1]);
        let old = *impulses;
        let (new, size) = Local::<N>::take(&mut self.locals).relax(group.law(), old, u);
        if new != old {
            *impulses = new;
            for (&body, block) in blocks() {
                let mut y = changes[body as usize];
                for (row, g) in block.iter().enumerate() {
                    (0..6).for_each(|k| y[k] += g[k] * (new[row] - old[row]));
                }
                changes[body as usize] = y;
            }
        }
        size
    }
}

#[inline(always)]
fn dot(a: &[f64; 6], b: &[f64; 6]) -> f64 {
    (a[0] * b[0] + a[2] * b[2] + a[4] * b[4]) + (a[1] * b[1] + a[3] * b[3] + a[5] * b[5])
}
