//! MuJoCo's MJCF models.

// `read` resolves what the file says, `solids` finds shapes and masses, and `build` makes the model.
mod build;
mod read;
mod solids;
mod warnings;

use std::path::Path;

use crate::{Loaded, Result, text};
use read::{Sources, Spec, Tree};

/// How to load a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Whether shapes collide. Without contacts, a missing mesh is an error only if it gives a
    /// body its mass.
    pub contacts: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { contacts: true }
    }
}

/// Loads an MJCF file, with the files that it includes and the assets that it names.
pub fn load(path: impl AsRef<Path>, options: &Options) -> Result<Loaded> {
    convert(text::read_text(path.as_ref())?, path.as_ref(), options)
}

/// Loads MJCF text as if it were the file `path`, which places its assets and names it in messages.
pub fn from_str(text: &str, path: impl AsRef<Path>, options: &Options) -> Result<Loaded> {
    convert(text::normalise(text.to_owned()), path.as_ref(), options)
}

fn convert(text: String, path: &Path, options: &Options) -> Result<Loaded> {
    let sources = Sources::load(&text, path)?;
    drop(text);
    let specs = Spec::read_all(&sources)?;
    let mut tree = Tree::read(&specs)?;
    let mut warnings = warnings::Warnings::default();
    read::report_unused(&specs, &mut warnings);
    let extras = tree.read_extras(&mut warnings)?;
    build::model(&tree, &extras, options, warnings)
}
