//! From a problem to the bytes of an FCLIB file.

use hdf5_pure::{FileBuilder, GroupBuilder};
use linkwork_assembly::nalgebra::DVector;
use linkwork_assembly::nalgebra_sparse::{CooMatrix, CscMatrix};
use linkwork_assembly::{Law, Problem};

use super::unsupported;
use crate::{Error, ErrorKind, Result};

/// For each row of one part of the file, the problem's row and the sign that it takes.
type Rows = Vec<Option<(usize, f64)>>;

/// A problem's rows, sorted into FCLIB's contacts and equalities.
#[derive(Default)]
pub(super) struct Layout {
    mu: Vec<f64>,
    contacts: Rows,
    equalities: Rows,
}

impl Layout {
    pub(super) fn new(problem: &Problem) -> Result<Self> {
        const PULLING: Law = Law::Bounded { lower: f64::NEG_INFINITY, upper: 0.0 };
        let mut layout = Self::default();
        for (index, group) in problem.groups().iter().enumerate() {
            let rows = group.rows().map(|row| Some((row, 1.0)));
            match *group.law() {
                Law::Equality => layout.equalities.extend(rows),
                Law::Cone { sliding, .. } if rows.len() == 3 => {
                    layout.mu.push(sliding);
                    layout.contacts.extend(rows);
                }
                law if law == Law::UNILATERAL || law == PULLING => {
                    let sign = if law == PULLING { -1.0 } else { 1.0 };
                    layout.mu.extend(rows.map(|_| 0.0));
                    layout
                        .contacts
                        .extend(group.rows().flat_map(|k| [Some((k, sign)), None, None]));
                }
                law => {
                    return Err(unsupported(format!("FCLIB cannot hold group {index}, {law:?}")));
                }
            }
        }
        Ok(layout)
    }

    pub(super) fn rows(&self) -> Vec<Option<usize>> {
        self.contacts.iter().chain(&self.equalities).map(|row| row.map(|(row, _)| row)).collect()
    }
}

/// The matrix that picks `rows` out of a problem's.
fn selector(rows: &Rows, problem: &Problem) -> CscMatrix<f64> {
    let mut matrix = CooMatrix::new(rows.len(), problem.row_count());
    for (k, row) in rows.iter().enumerate() {
        row.iter().for_each(|&(row, sign)| matrix.push(k, row, sign));
    }
    CscMatrix::from(&matrix)
}

fn select(rows: &Rows, values: &[f64]) -> Vec<f64> {
    rows.iter().map(|row| row.map_or(0.0, |(row, sign)| sign * values[row])).collect()
}

pub(super) fn local(problem: &Problem, layout: &Layout) -> Result<Vec<u8>> {
    let (w, q) = problem.condensed();
    let [c, e] = [&layout.contacts, &layout.equalities].map(|rows| selector(rows, problem));
    let block = |a: &CscMatrix<f64>, b: &CscMatrix<f64>| a * &w * b.transpose();
    let mut matrices = vec![("W", block(&c, &c))];
    let mut vectors = vec![("mu", layout.mu.clone()), ("q", select(&layout.contacts, &q))];
    if !layout.equalities.is_empty() {
        let v = block(&c, &e);
        let largest = |m: &CscMatrix<f64>| m.values().iter().fold(0.0, |a, x| x.abs().max(a));
        if largest(&(v.transpose() - block(&e, &c))) > 1e-12 * largest(&w) {
            return Err(unsupported(
                "FCLIB needs W to be symmetric between contacts and equalities",
            ));
        }
        matrices.extend([("V", v), ("R", block(&e, &e))]);
        vectors.push(("s", select(&layout.equalities, &q)));
    }
    encode("fclib_local", &matrices, &vectors)
}

pub(super) fn global(problem: &Problem, layout: &Layout) -> Result<Vec<u8>> {
    let (Some(mass), Some(jacobian)) = (problem.mass_matrix(), problem.jacobian()) else {
        return Err(unsupported("the global form needs M and J, but this problem has only W"));
    };
    if problem.compliance().iter().any(|&c| c != 0.0) {
        return Err(unsupported("the global form cannot hold compliance; use the local form"));
    }
    let f: DVector<f64> = &mass * &DVector::from_column_slice(problem.free_velocities());
    let w: Vec<_> = problem.bias().iter().map(|b| -b).collect();
    let columns = |rows| (selector(rows, problem) * &jacobian).transpose();
    let mut matrices = vec![("M", mass), ("H", columns(&layout.contacts))];
    let mut vectors = vec![("mu", layout.mu.clone()), ("w", select(&layout.contacts, &w))];
    vectors.push(("f", f.data.into()));
    if !layout.equalities.is_empty() {
        matrices.push(("G", columns(&layout.equalities)));
        vectors.push(("b", select(&layout.equalities, &w)));
    }
    encode("fclib_global", &matrices, &vectors)
}

fn encode(
    root: &str,
    matrices: &[(&str, CscMatrix<f64>)],
    vectors: &[(&str, Vec<f64>)],
) -> Result<Vec<u8>> {
    let mut file = FileBuilder::new();
    let mut root = file.create_group(root);
    add_integers(&mut root, "spacedim", &[3])?;
    for (name, matrix) in matrices {
        let mut group = root.create_group(name);
        add_integers(&mut group, "m", &[matrix.nrows()])?;
        add_integers(&mut group, "n", &[matrix.ncols()])?;
        add_integers(&mut group, "nzmax", &[matrix.nnz()])?;
        add_integers(&mut group, "p", matrix.col_offsets())?;
        add_integers(&mut group, "i", matrix.row_indices())?;
        // −1 marks compressed columns.
        group.create_dataset("nz").with_i32_data(&[-1]);
        group.create_dataset("x").with_f64_data(matrix.values());
        root.add_group(group.finish());
    }
    let mut group = root.create_group("vectors");
    for (name, values) in vectors {
        group.create_dataset(name).with_f64_data(values);
    }
    root.add_group(group.finish());
    file.add_group(root.finish());
    file.finish().map_err(|error| Error::new(ErrorKind::Io, format!("cannot encode HDF5: {error}")))
}

fn add_integers(group: &mut GroupBuilder, name: &str, values: &[usize]) -> Result<()> {
    let values: Option<Vec<i32>> = values.iter().map(|&x| x.try_into().ok()).collect();
    let values =
        values.ok_or_else(|| unsupported("the problem outgrows FCLIB's 32-bit indices"))?;
    group.create_dataset(name).with_i32_data(&values);
    Ok(())
}
