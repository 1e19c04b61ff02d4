//! Why a command did not finish, and how that is shown.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use crate::terminal::{self, printable};

/// A longer line, or a line of a larger file, is not quoted.
const LONGEST_QUOTED_LINE: usize = 240;
const LARGEST_QUOTED_FILE: u64 = 16 << 20;

#[derive(Debug)]
pub enum Failure {
    /// The simulation, the solve or the writing of its results failed.
    Failed(String),
    /// Bad usage or bad input.
    Input(String),
    /// A file could not be read.
    File(linkwork::formats::Error),
    /// The user pressed Ctrl-C.
    Interrupted,
}

impl Failure {
    pub fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }

    pub fn input(cause: impl Display) -> Self {
        Self::Input(cause.to_string())
    }

    /// The value of a flag does not suit the model.
    pub fn flag(flag: &str, cause: impl Display) -> Self {
        Self::Input(format!("{flag}: {cause}"))
    }

    pub fn message(&self) -> String {
        match self {
            Self::Failed(cause) | Self::Input(cause) => cause.clone(),
            Self::File(error) => error.to_string(),
            Self::Interrupted => "interrupted".to_owned(),
        }
    }

    /// Prints the failure and gives its exit status.
    pub fn report(&self) -> ExitCode {
        terminal::note(&format!("error: {}", printable(&self.message())));
        if let Self::File(error) = self
            && let Some(quoted) = error.file().zip(error.line()).and_then(|(f, l)| quote(f, l))
        {
            terminal::note(&quoted);
        }
        ExitCode::from(match self {
            Self::Failed(_) => 1,
            Self::Input(_) | Self::File(_) => 2,
            Self::Interrupted => 130,
        })
    }
}

impl From<linkwork::formats::Error> for Failure {
    fn from(error: linkwork::formats::Error) -> Self {
        Self::File(error)
    }
}

/// A line of a file, after its number.
fn quote(file: &Path, line: usize) -> Option<String> {
    file.metadata().ok().filter(|about| about.is_file() && about.len() <= LARGEST_QUOTED_FILE)?;
    let before = line.checked_sub(1)?;
    let text = std::fs::read_to_string(file).ok()?;
    let text = text.trim_start_matches('\u{feff}').lines().nth(before)?.trim();
    if text.is_empty() || text.len() > LONGEST_QUOTED_LINE {
        return None;
    }
    Some(format!("{line:>5} | {}", printable(&text.replace('\t', " "))))
}
