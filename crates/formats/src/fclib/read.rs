//! From an FCLIB file's datasets to a problem.

use linkwork_assembly::nalgebra::DMatrix;
use linkwork_assembly::nalgebra_sparse::ops::Op;
use linkwork_assembly::nalgebra_sparse::ops::serial::spsolve_csc_lower_triangular;
use linkwork_assembly::nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};
use linkwork_assembly::{Law, Problem};

use super::datasets::Datasets;
use super::{Loaded, invalid, unsupported};
use crate::{Error, ErrorKind, Result, Warning};

/// The most entries of a dense matrix that an asymmetric M may need.
const MAX_DENSE: usize = 1 << 24;

type Groups = Vec<(Law, usize)>;

pub(super) fn read(bytes: Vec<u8>) -> Result<Loaded> {
    let file = hdf5_pure::File::from_bytes(bytes).map_err(|error| {
        Error::new(ErrorKind::Syntax, format!("this is not a whole HDF5 file ({error})"))
    })?;
    let mut warnings = Vec::new();
    let problem = if file.group("fclib_global").is_ok() {
        global(&Datasets { file: &file, root: "fclib_global" }, &mut warnings)?
    } else if file.group("fclib_local").is_ok() {
        local(&Datasets { file: &file, root: "fclib_local" })?
    } else if file.group("fclib_global_rolling").is_ok() {
        return Err(unsupported(
            "/fclib_global_rolling: problems with rolling friction are not read",
        ));
    } else {
        return Err(invalid("/fclib_local and /fclib_global are both missing or damaged"));
    };
    problem.validate().map_err(invalid)?;
    Ok(Loaded { problem, warnings })
}

/// The contacts' laws and their vector, which is named `name`.
fn contacts(data: &Datasets, name: &str) -> Result<(Groups, Vec<f64>)> {
    let dimension = data.integer("spacedim")?;
    if dimension != 3 {
        return Err(unsupported(format!(
            "/{}/spacedim: is {dimension}; only 3 is read",
            data.root
        )));
    }
    let (mu, vector) = (data.vector("vectors/mu")?, data.vector(name)?);
    if let Some(k) = mu.iter().position(|&mu| mu < 0.0) {
        return Err(data.error("vectors/mu", format!("entry {k} is negative ({})", mu[k])));
    }
    if vector.len() != 3 * mu.len() {
        let (found, count) = (vector.len(), mu.len());
        let cause = format!("has {found} entries, not three for each of the {count} in vectors/mu");
        return Err(data.error(name, cause));
    }
    Ok((mu.into_iter().map(|mu| (Law::coulomb(mu), 3)).collect(), vector))
}

/// Copies `part` into `whole` with its corner at `at`, transposed if asked.
fn place(whole: &mut CooMatrix<f64>, part: &CooMatrix<f64>, at: [usize; 2], transpose: bool) {
    for (i, j, &x) in part.triplet_iter() {
        let (i, j) = if transpose { (j, i) } else { (i, j) };
        whole.push(at[0] + i, at[1] + j, x);
    }
}

/// u = W r + V λ + q, and Vᵀ r + R λ + s = 0.
fn local(data: &Datasets) -> Result<Problem> {
    let (mut groups, mut q) = contacts(data, "vectors/q")?;
    let rows = q.len();
    let s = if data.has_group("V") { data.vector("vectors/s")? } else { Vec::new() };
    let mut w = CooMatrix::new(rows + s.len(), rows + s.len());
    place(&mut w, &data.matrix("W", rows, rows)?, [0, 0], false);
    if !s.is_empty() {
        let v = data.matrix("V", rows, s.len())?;
        place(&mut w, &v, [0, rows], false);
        place(&mut w, &v, [rows, 0], true);
        place(&mut w, &data.matrix("R", s.len(), s.len())?, [rows, rows], false);
    }
    groups.extend(s.iter().map(|_| (Law::Equality, 1)));
    q.extend(s);
    Problem::explicit(CscMatrix::from(&w), &q, &groups).map_err(invalid)
}

/// M v = H r + G λ + f, u = Hᵀ v + w, and Gᵀ v + b = 0.
fn global(data: &Datasets, warnings: &mut Vec<Warning>) -> Result<Problem> {
    let (mut groups, mut w) = contacts(data, "vectors/w")?;
    let f = data.vector("vectors/f")?;
    let mass = CscMatrix::from(&data.matrix("M", f.len(), f.len())?);
    let b = if data.has_group("G") { data.vector("vectors/b")? } else { Vec::new() };
    let mut jacobian = CooMatrix::new(w.len() + b.len(), f.len());
    place(&mut jacobian, &data.matrix("H", f.len(), w.len())?, [0, 0], true);
    if !b.is_empty() {
        place(&mut jacobian, &data.matrix("G", f.len(), b.len())?, [w.len(), 0], true);
    }
    groups.extend(b.iter().map(|_| (Law::Equality, 1)));
    w.extend(b);
    let jacobian = CsrMatrix::from(&jacobian);
    if !is_symmetric(&mass) {
        warnings.push(Warning::new(
            "/fclib_global/M is not symmetric, and is used as it is stored. If it holds one \
             triangle of a symmetric matrix, store both",
        ));
        return condense(data, &mass, &jacobian, &f, &w, &groups);
    }
    let bias = w.iter().map(|w| -w).collect();
    Problem::from_momentum(mass, jacobian, f, bias, &groups)
        .map_err(|error| invalid(format!("/fclib_global/{error}")))
}

fn is_symmetric(matrix: &CscMatrix<f64>) -> bool {
    let entry = |i, j| matrix.get_entry(i, j).map_or(0.0, |x| x.into_value());
    let scale = |i, j| (entry(i, i) * entry(j, j)).abs().sqrt();
    matrix.triplet_iter().all(|(i, j, x)| (x - entry(j, i)).abs() <= 1e-12 * scale(i, j))
}

/// The local form of a problem whose M has no Cholesky factor: W = J M⁻¹ Jᵀ and q = J M⁻¹ f + w.
fn condense(
    data: &Datasets,
    mass: &CscMatrix<f64>,
    jacobian: &CsrMatrix<f64>,
    f: &[f64],
    w: &[f64],
    groups: &Groups,
) -> Result<Problem> {
    let (size, rows) = (f.len(), w.len());
    let lower = mass.triplet_iter().all(|(i, j, _)| i >= j);
    let upper = mass.triplet_iter().all(|(i, j, _)| i <= j);
    let width = if lower || upper { rows } else { rows.max(size) };
    if width.saturating_mul(size.max(rows)) > MAX_DENSE {
        return Err(unsupported(
            "/fclib_global/M: is not symmetric, and too large to use as it is",
        ));
    }
    let mut x = DMatrix::zeros(size, rows + 1);
    jacobian.triplet_iter().for_each(|(row, k, &value)| x[(k, row)] = value);
    x.column_mut(rows).copy_from_slice(f);
    let solved = if lower {
        spsolve_csc_lower_triangular(Op::NoOp(mass), &mut x).is_ok()
    } else if upper {
        spsolve_csc_lower_triangular(Op::Transpose(&mass.transpose()), &mut x).is_ok()
    } else {
        DMatrix::from(mass).lu().solve_mut(&mut x)
    };
    if !solved {
        return Err(data.error("M", "is singular"));
    }
    let product: DMatrix<f64> = jacobian * &x;
    let q: Vec<_> = (0..rows).map(|row| product[(row, rows)] + w[row]).collect();
    Problem::explicit(CscMatrix::from(&product.remove_column(rows)), &q, groups).map_err(invalid)
}
