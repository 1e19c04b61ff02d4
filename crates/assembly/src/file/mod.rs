//! Problems as versioned text files, which keep every bit of every number.

mod lines;
mod read;
mod write;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::{Problem, ProblemError};

const MAGIC: &str = "linkwork-problem";
const VERSION: usize = 2;
const MAX_BYTES: u64 = 1 << 30;

impl Problem {
    /// Writes [`to_text`](Self::to_text) to a file. A failure leaves any older file as it was.
    pub fn save(
        &self,
        path: impl AsRef<Path>,
        warm_start: Option<&[f64]>,
    ) -> Result<(), ProblemError> {
        let path = path.as_ref();
        replace_file(path, self.to_text(warm_start)?.as_bytes())
            .map_err(|error| ProblemError::io(path, format!("cannot write the file: {error}")))
    }

    /// Reads a file of at most 1 GiB that [`save`](Self::save) wrote: the problem, and the impulses
    /// of its warm start if it has one.
    pub fn load(path: impl AsRef<Path>) -> Result<(Self, Option<Vec<f64>>), ProblemError> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = |file: File| match file.metadata()?.len() {
            length if length > MAX_BYTES => Ok(length),
            _ => file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map(|length| length as u64),
        };
        match File::open(path).and_then(read) {
            Err(error) => Err(ProblemError::io(path, format!("cannot read the file: {error}"))),
            Ok(length) if length > MAX_BYTES => {
                Err(ProblemError::io(path, "the file is larger than the limit of 1 GiB"))
            }
            Ok(_) => Self::from_text(&String::from_utf8_lossy(&bytes))
                .map_err(|error| ProblemError::InFile { path: path.into(), error: error.into() }),
        }
    }
}

/// Writes a file whole or not at all, by renaming a finished copy over it.
#[doc(hidden)]
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A link is followed and a pipe is written to: neither is replaced.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let old = fs::metadata(&path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, bytes);
    }
    // Made by `create_new`, so that a new file gets the usual permissions and not private ones.
    let folder = path.parent().unwrap_or(&path);
    let mut copy = tempfile::Builder::new().make_in(folder, |copy| File::create_new(copy))?;
    old.map_or(Ok(()), |old| copy.as_file().set_permissions(old.permissions()))?;
    copy.as_file_mut().write_all(bytes)?;
    copy.as_file().sync_all()?;
    Ok(copy.persist(path).map(drop)?)
}
