//! Why a problem could not be built, read or written.

use std::path::{Path, PathBuf};

/// A problem whose parts do not fit together, or whose file cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ProblemError {
    /// A field has the wrong size, or a value that it cannot take.
    #[error("{field}: {cause}")]
    #[non_exhaustive]
    Invalid {
        /// The field at fault.
        field: String,
        /// What is wrong with it.
        cause: String,
    },
    /// An error at one line of a problem's text.
    #[error("line {line}: {error}")]
    #[non_exhaustive]
    AtLine {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong there.
        error: Box<ProblemError>,
    },
    /// An error in a file's contents.
    #[error("{}, {error}", path.display())]
    #[non_exhaustive]
    InFile {
        /// The file.
        path: PathBuf,
        /// What is wrong in it.
        error: Box<ProblemError>,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: String,
    },
}

impl ProblemError {
    #[cold]
    pub(crate) fn invalid(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), cause: cause.into() }
    }

    pub(crate) fn io(path: &Path, cause: impl Into<String>) -> Self {
        Self::Io { path: path.into(), cause: cause.into() }
    }

    /// The same cause, under the name that the caller knows the field by.
    #[cold]
    pub(crate) fn within(self, field: impl Into<String>) -> Self {
        match self {
            Self::Invalid { cause, .. } => Self::invalid(field, cause),
            other => other,
        }
    }
}
