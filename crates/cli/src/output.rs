//! Files to write. Each is opened before the work starts, and emptied only when it is written.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use crate::failure::Failure;

/// Files of these kinds are read as parts of models, so an existing one is never replaced.
const INPUT_ENDINGS: [&str; 9] =
    ["xml", "mjcf", "urdf", "xacro", "lwm", "bvh", "stl", "obj", "dae"];

/// A file that is known to be writable. If it is new and is never written, it is removed again.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    file: File,
    is_unused: bool,
}

impl Output {
    /// Opens `path`, which must be none of the files in `taken`, and adds it to those.
    pub fn open(path: &Path, taken: &mut Vec<PathBuf>) -> Result<Self, Failure> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Failure::Input(format!("cannot write {}: {cause}", path.display()))
        };
        if let Some(other) = taken.iter().find(|other| is_same_file(path, other)) {
            let other = other.display();
            return Err(refuse(&format!("this command already uses that file, as {other}")));
        }
        if path.exists() && INPUT_ENDINGS.contains(&ending(path).as_str()) {
            return Err(refuse(&"it would replace a model, a mesh or a clip"));
        }
        let is_unused = path.symlink_metadata().is_err();
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(path);
        let file = file.map_err(|error| refuse(&error))?;
        taken.push(path.to_owned());
        Ok(Self { path: path.to_owned(), file, is_unused })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Marks the file as written.
    pub fn keep(&mut self) {
        self.is_unused = false;
    }

    /// Empties the file and returns a writer for it.
    pub fn start(&mut self) -> io::Result<BufWriter<File>> {
        if self.file.metadata()?.is_file() {
            self.file.set_len(0)?;
        }
        self.keep();
        Ok(BufWriter::with_capacity(1 << 16, self.file.try_clone()?))
    }

    /// Replaces the file's contents. `write` flushes what it writes.
    pub fn write(
        &mut self,
        write: impl FnOnce(BufWriter<File>) -> io::Result<()>,
    ) -> Result<(), Failure> {
        self.start().and_then(write).map_err(|error| self.failure(&error))
    }

    pub fn failure(&self, error: &io::Error) -> Failure {
        Failure::Failed(format!("cannot write {}: {error}", self.path.display()))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.is_unused {
            // At worst an empty file stays.
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// A file name's ending, in lower case.
pub fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

#[cfg(unix)]
fn is_same_file(a: &Path, b: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path: &Path| path.metadata().ok().map(|about| (about.dev(), about.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

#[cfg(not(unix))]
fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
