//! A problem's matrices, whatever its form.

use nalgebra_sparse::{CooMatrix, CscMatrix};

use crate::bodies::dot;
use crate::sparse::entry;
use crate::{BodySystem, Form, Group, MAX_GROUP_ROWS, Problem};

impl Problem {
    /// M, with both triangles. A problem given by W alone has none.
    pub fn mass_matrix(&self) -> Option<CscMatrix<f64>> {
        let system = match self.form() {
            Form::Bodies(system) => system,
            Form::Sparse(system) => return Some(system.mass().clone()),
            Form::Explicit(_) => return None,
        };
        let size = 6 * system.masses().len();
        let mut mass = CooMatrix::new(size, size);
        for (index, body) in system.masses().iter().enumerate() {
            (6 * index..6 * index + 3).for_each(|k| mass.push(k, k, body.mass));
            mass.push_matrix(6 * index + 3, 6 * index + 3, &body.inertia);
        }
        Some(CscMatrix::from(&mass))
    }

    /// J. A problem given by W alone has none.
    pub fn jacobian(&self) -> Option<CscMatrix<f64>> {
        match self.form() {
            Form::Bodies(system) => Some(self.stack(system, |_, row| *row)),
            Form::Sparse(system) => Some(CscMatrix::from(system.jacobian())),
            Form::Explicit(_) => None,
        }
    }

    /// J M⁻¹ Jᵀ + β E, without the compliance. k rows on one body make a dense k × k block.
    pub fn delassus(&self, beta: f64) -> CscMatrix<f64> {
        let w = match self.form() {
            Form::Bodies(system) => {
                let response = self.stack(system, |body, row| system.masses()[body].response(row));
                self.stack(system, |_, row| *row) * response.transpose()
            }
            Form::Sparse(system) => CscMatrix::from(system.jacobian()) * &system.response,
            Form::Explicit(w) => (**w).clone(),
        };
        w + CscMatrix::identity(self.row_count()) * beta
    }

    /// W = J M⁻¹ Jᵀ + C and q = J v* − b, so that u = W p + q. W stores its whole diagonal.
    pub fn condensed(&self) -> (CscMatrix<f64>, Vec<f64>) {
        let mut compliance = CscMatrix::identity(self.row_count());
        compliance.values_mut().copy_from_slice(self.compliance());
        (self.delassus(0.0) + compliance, self.free_row_velocities())
    }

    /// q = J v* − b: the row velocities if no row acted.
    pub fn free_row_velocities(&self) -> Vec<f64> {
        let mut q = Vec::with_capacity(self.row_count());
        self.evaluate(&self.cold_start(), &mut q);
        q
    }

    /// The square block of J M⁻¹ Jᵀ + C over a group's rows, by rows and padded with zeros.
    pub fn diagonal_block(&self, group: &Group) -> [[f64; MAX_GROUP_ROWS]; MAX_GROUP_ROWS] {
        let mut block = [[0.0; MAX_GROUP_ROWS]; MAX_GROUP_ROWS];
        for (i, row) in group.rows().enumerate() {
            for (j, column) in group.rows().enumerate() {
                block[i][j] = match self.form() {
                    Form::Bodies(system) => system
                        .blocks(group)
                        .map(|(body, rows)| {
                            dot(&rows[i], &system.masses()[body].response(&rows[j]))
                        })
                        .sum(),
                    Form::Sparse(system) => system.coupling(row, column),
                    Form::Explicit(w) => entry(w, row, column),
                };
            }
            block[i][i] += self.compliance()[row];
        }
        block
    }

    /// A matrix shaped like J, from `map` of each body's six columns of each row.
    fn stack(
        &self,
        system: &BodySystem,
        map: impl Fn(usize, &[f64; 6]) -> [f64; 6],
    ) -> CscMatrix<f64> {
        let mut matrix = CooMatrix::new(self.row_count(), 6 * system.masses().len());
        for group in self.groups() {
            for (body, block) in system.blocks(group) {
                for (row, entries) in group.rows().zip(block) {
                    let entries = map(body, entries).into_iter().enumerate();
                    for (k, x) in entries.filter(|&(_, x)| x != 0.0) {
                        matrix.push(row, 6 * body + k, x);
                    }
                }
            }
        }
        CscMatrix::from(&matrix)
    }
}
