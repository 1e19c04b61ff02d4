//! URDF robots.

mod assemble;
mod audit;
mod clearance;
mod geometry;
mod inertial;
mod joint;
mod locate;
mod numbers;
mod part;
mod robot;

use std::path::{Path, PathBuf};

use crate::xml::Document;
use crate::{Loaded, Result, text};

/// What a URDF file leaves to its user.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Lets the root float, just above a floor at z = 0. By default it is fixed, with no floor.
    pub free_base: bool,
    /// Whether shapes collide. If not, a collision mesh that is missing is only a warning.
    pub contacts: bool,
    /// Whether the robot's links touch each other. Links that share a joint, or that overlap at
    /// rest, never do.
    pub self_contacts: bool,
    /// Packages, or folders that hold packages, in which to find `package://` paths.
    pub package_paths: Vec<PathBuf>,
    /// Whether collision meshes keep their hollows: as convex pieces on a body that can move, and as
    /// their own triangles on one that cannot. Otherwise each collides as its convex hull.
    pub concave: bool,
    /// Whether to warn of each collision mesh whose convex hull has more than twice its volume.
    pub warn_of_hollows: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            free_base: false,
            contacts: true,
            self_contacts: true,
            package_paths: Vec::new(),
            concave: false,
            warn_of_hollows: false,
        }
    }
}

/// Reads a URDF file and its meshes.
///
/// Every link is a frame of the model. Every revolute, continuous and prismatic joint is a
/// coordinate and, unless it mimics another, has a motor whose control is its force or torque.
pub fn load(path: impl AsRef<Path>, options: &Options) -> Result<Loaded> {
    assemble::model(Document::read(path.as_ref())?.root(), options)
}

/// Reads URDF text as if it were the file `path`, beside which its meshes are looked for.
pub fn from_str(text: &str, path: impl AsRef<Path>, options: &Options) -> Result<Loaded> {
    let document = Document::parse(&text::normalise(text.to_owned()), path.as_ref())?;
    assemble::model(document.root(), options)
}

#[cfg(test)]
mod tests;
