//! The one error type of every reader, and the warnings of a load that succeeded.

use std::fmt;
use std::path::{Path, PathBuf};

/// The result of reading a file.
pub type Result<T> = std::result::Result<T, Error>;

/// The broad reason for an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file could not be opened, read or written.
    Io,
    /// The bytes are not in the format: broken XML, a malformed number, an unknown encoding.
    Syntax,
    /// The file is well formed but describes something impossible, such as a negative mass.
    Invalid,
    /// The file is past one of the stated limits on size.
    Limit,
    /// The file needs a feature that cannot be simulated or approximated.
    Unsupported,
}

/// A file and a line, either of which may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Place {
    file: Option<PathBuf>,
    line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}, line {line}: ", file.display()),
            (Some(file), None) => write!(f, "{}: ", file.display()),
            (None, Some(line)) => write!(f, "line {line}: "),
            (None, None) => Ok(()),
        }
    }
}

/// Why a file could not be read. Displays as `robot.xml, line 12: cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}{cause}")]
pub struct Error {
    kind: ErrorKind,
    place: Place,
    cause: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self { kind, place: Place::default(), cause: cause.into() }
    }

    /// Names the file, unless the error already names one.
    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        self.place.file.get_or_insert_with(|| file.to_owned());
        self
    }

    /// Names the line, counted from 1, unless the error already names one.
    pub(crate) fn at_line(mut self, line: usize) -> Self {
        self.place.line.get_or_insert(line);
        self
    }

    /// Adds to the end of the cause.
    pub(crate) fn with_remark(mut self, remark: impl fmt::Display) -> Self {
        self.cause += &remark.to_string();
        self
    }

    /// The broad reason.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The file at fault, which may be one that the loaded file includes.
    pub fn file(&self) -> Option<&Path> {
        self.place.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.place.line
    }

    /// What is wrong, without the file and line.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

/// Something in a file that was ignored, approximated or repaired.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    place: Place,
    message: String,
}

impl Warning {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { place: Place::default(), message: message.into() }
    }

    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        self.place.file.get_or_insert_with(|| file.to_owned());
        self
    }

    pub(crate) fn at_line(mut self, line: usize) -> Self {
        self.place.line.get_or_insert(line);
        self
    }

    /// The file that the warning is about.
    pub fn file(&self) -> Option<&Path> {
        self.place.file.as_deref()
    }

    /// The line that the warning is about, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.place.line
    }

    /// What was ignored, approximated or repaired, without the file and line.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place, self.message)
    }
}
