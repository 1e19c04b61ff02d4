//! FCLIB, the HDF5 format of the public collection of frictional contact problems.
//!
//! The local form is u = W r + q. The global form is M v = H r + f with u = Hᵀ v + w. Either may
//! have equality rows as well, which follow the contacts in a loaded [`Problem`].

mod datasets;
mod measure;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::path::Path;

use linkwork_assembly::{Problem, replace_file};

use crate::{Error, ErrorKind, Result, Warning, text};
pub use measure::error;

/// The largest file that is read, and the most that one of its datasets may unpack to.
const MAX_BYTES: u64 = 1 << 30;

/// A problem read from an FCLIB file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The problem, with its rows in the file's order.
    pub problem: Problem,
    /// Whatever is odd about the file.
    pub warnings: Vec<Warning>,
}

/// Reads a three-dimensional problem in either form. A stored solution is not read.
pub fn load(path: impl AsRef<Path>) -> Result<Loaded> {
    let path = path.as_ref();
    let bytes = text::read_bytes(path, MAX_BYTES)?;
    let Loaded { problem, warnings } = read::read(bytes).map_err(|error| error.in_file(path))?;
    Ok(Loaded { problem, warnings: warnings.into_iter().map(|w| w.in_file(path)).collect() })
}

/// Whether a file can be read and is in HDF5, the container of FCLIB.
pub fn is_hdf5(path: impl AsRef<Path>) -> bool {
    // Looking into a pipe would use up its contents.
    path.as_ref().is_file() && hdf5_pure::is_hdf5(path).unwrap_or(false)
}

/// Writes a problem in the local form, with any compliance added to W.
///
/// FCLIB has only three-row contacts and equalities, in that order. A one-sided row becomes a
/// contact without friction, and any other law is an error. The result gives, for each row of the
/// file, the problem's row, or `None` for the two empty rows of such a contact.
pub fn save_local(problem: &Problem, path: impl AsRef<Path>) -> Result<Vec<Option<usize>>> {
    save(problem, path.as_ref(), write::local)
}

/// Writes a problem in the global form, which needs M and J and has no compliance. Laws and rows
/// are treated as in [`save_local`].
pub fn save_global(problem: &Problem, path: impl AsRef<Path>) -> Result<Vec<Option<usize>>> {
    save(problem, path.as_ref(), write::global)
}

fn save(
    problem: &Problem,
    path: &Path,
    encode: fn(&Problem, &write::Layout) -> Result<Vec<u8>>,
) -> Result<Vec<Option<usize>>> {
    let attempt = || {
        problem.validate().map_err(invalid)?;
        let layout = write::Layout::new(problem)?;
        replace_file(path, &encode(problem, &layout)?).map_err(|error| {
            Error::new(ErrorKind::Io, format!("cannot write the file: {error}"))
        })?;
        Ok(layout.rows())
    };
    attempt().map_err(|error: Error| error.in_file(path))
}

fn invalid(cause: impl ToString) -> Error {
    Error::new(ErrorKind::Invalid, cause.to_string())
}

fn unsupported(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, cause)
}
