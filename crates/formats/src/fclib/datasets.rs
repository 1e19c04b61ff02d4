//! Checked access to the vectors and matrices of an FCLIB file. No size is trusted.

use std::fmt::Display;

use hdf5_pure::{DType, Dataset, File};
use linkwork_assembly::nalgebra_sparse::CooMatrix;

use super::{MAX_BYTES, invalid};
use crate::{Error, ErrorKind, Result};

/// The most that deflate can shrink its input by.
const MAX_COMPRESSION: u64 = 1032;

/// The datasets below one top-level group.
pub(super) struct Datasets<'a> {
    pub(super) file: &'a File,
    pub(super) root: &'static str,
}

impl Datasets<'_> {
    pub(super) fn has_group(&self, name: &str) -> bool {
        self.file.group(&format!("{}/{name}", self.root)).is_ok()
    }

    pub(super) fn error(&self, name: &str, cause: impl Display) -> Error {
        invalid(format!("/{}/{name}: {cause}", self.root))
    }

    /// A dataset that is no larger than the file could hold.
    fn open(&self, name: &str) -> Result<Dataset> {
        let path = format!("/{}/{name}", self.root);
        let broken = |error| {
            Error::new(
                ErrorKind::Syntax,
                format!("{path}: is missing, damaged or in a form that is not read ({error})"),
            )
        };
        let dataset = self.file.dataset(&path).map_err(broken)?;
        let width = dataset.element_size().map_err(broken)?.max(1);
        let bytes = |shape: Vec<u64>| shape.into_iter().fold(width, u64::saturating_mul);
        let whole = bytes(dataset.shape().map_err(broken)?);
        let chunk = dataset.chunk_shape().map_err(broken)?.map_or(0, bytes);
        let ratio = if dataset.filters().is_empty() { 1 } else { MAX_COMPRESSION };
        let room = (self.file.as_bytes().len() as u64 * ratio).min(MAX_BYTES);
        if whole.max(chunk) > room {
            let size = whole.max(chunk);
            let cause = format!("{path}: claims {size} bytes, but at most {room} can be read");
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        Ok(dataset)
    }

    fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let unreadable = |error| self.error(name, format!("cannot be read as numbers ({error})"));
        let dataset = self.open(name)?;
        // The library would take the bits of a half-precision number for an integer.
        if let kind @ DType::Other(_) = dataset.dtype().map_err(unreadable)? {
            let cause = format!("holds {kind}, not integers or floats of 32 or 64 bits");
            return Err(self.error(name, cause));
        }
        dataset.read_f64().map_err(unreadable)
    }

    fn check_finite(&self, name: &str, values: Vec<f64>) -> Result<Vec<f64>> {
        match values.iter().position(|x| !x.is_finite()) {
            Some(k) => Err(self.error(name, format!("entry {k} is {}", values[k]))),
            None => Ok(values),
        }
    }

    pub(super) fn vector(&self, name: &str) -> Result<Vec<f64>> {
        self.check_finite(name, self.numbers(name)?)
    }

    pub(super) fn integer(&self, name: &str) -> Result<i64> {
        match self.numbers(name)?[..] {
            [value] if value.fract() == 0.0 => Ok(value as i64),
            _ => Err(self.error(name, "must be one whole number")),
        }
    }

    /// The first `count` entries. Writers may leave spare room after them.
    fn leading(&self, name: &str, count: usize) -> Result<Vec<f64>> {
        let mut values = self.numbers(name)?;
        if values.len() < count {
            let cause = format!("has {} entries, where {count} are needed", values.len());
            return Err(self.error(name, cause));
        }
        values.truncate(count);
        self.check_finite(name, values)
    }

    /// The first `count` entries, each a whole number below `limit`.
    fn indices(&self, name: &str, count: usize, limit: usize) -> Result<Vec<usize>> {
        let index = |(k, x): (usize, f64)| match x as usize {
            index if index as f64 == x && index < limit => Ok(index),
            _ => Err(self.error(name, format!("entry {k} is {x}, not an index below {limit}"))),
        };
        self.leading(name, count)?.into_iter().enumerate().map(index).collect()
    }

    /// A matrix whose size is already known from the vectors.
    pub(super) fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<CooMatrix<f64>> {
        let [m, n, nz, p, i, x] = ["m", "n", "nz", "p", "i", "x"].map(|f| format!("{name}/{f}"));
        for (field, needed) in [(m, rows), (n, columns)] {
            let found = self.integer(&field)?;
            if found != needed as i64 {
                return Err(
                    self.error(&field, format!("is {found}, but the vectors need {needed}"))
                );
            }
        }
        let (row_indices, column_indices) = match self.integer(&nz)? {
            -1 => self.compressed(&p, &i, columns, rows).map(|(outer, inner)| (inner, outer))?,
            -2 => self.compressed(&p, &i, rows, columns)?,
            count @ 0.. => (
                self.indices(&i, count as usize, rows)?,
                self.indices(&p, count as usize, columns)?,
            ),
            other => return Err(self.error(&nz, format!("is {other}, not a count, -1 or -2"))),
        };
        let values = self.leading(&x, row_indices.len())?;
        CooMatrix::try_from_triplets(rows, columns, row_indices, column_indices, values)
            .map_err(|error| self.error(name, error))
    }

    /// The outer and the inner index of every entry of a matrix compressed by rows or columns.
    fn compressed(
        &self,
        p: &str,
        i: &str,
        outer: usize,
        inner: usize,
    ) -> Result<(Vec<usize>, Vec<usize>)> {
        let offsets = self.indices(p, outer + 1, usize::MAX)?;
        if offsets[0] != 0 || !offsets.is_sorted() {
            return Err(self.error(p, "must start at 0 and never decrease"));
        }
        let inner = self.indices(i, offsets[outer], inner)?;
        let outer = (0..outer).flat_map(|k| std::iter::repeat_n(k, offsets[k + 1] - offsets[k]));
        Ok((outer.collect(), inner))
    }
}
