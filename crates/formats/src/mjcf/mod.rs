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
    /// Whether collision meshes keep their hollows: as convex pieces on a body that can move, and as
    /// their own triangles on one that cannot. Otherwise each collides as its convex hull.
    pub concave: bool,
    /// Whether to warn of each collision mesh whose convex hull has more than twice its volume.
    pub warn_of_hollows: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { contacts: true, concave: false, warn_of_hollows: false }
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
