//! URDF robots.

mod assemble;
mod audit;
mod clearance;
mod geometry;
mod inertial;
mod joint;
mod locate;
mod part;
mod robot;

use std::path::{Path, PathBuf};

use linkwork_math::{Pose, Quat, Vec3};

use crate::xml::{Document, Element};
use crate::{Loaded, Result, text};

/// No length, mass or inertia in SI units is larger, and products of these stay finite.
const LARGEST_NUMBER: f64 = 1e30;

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
}

impl Default for Options {
    fn default() -> Self {
        Self { free_base: false, contacts: true, self_contacts: true, package_paths: Vec::new() }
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

/// The `<origin>` child: a position, and turns about the fixed x, y and z axes in that order.
fn origin(holder: Element) -> Result<Pose> {
    let Some(origin) = holder.child("origin") else { return Ok(Pose::identity()) };
    let rpy = vector(origin, "rpy")?.unwrap_or_default();
    let rotation = Quat::from_euler_angles(rpy.x, rpy.y, rpy.z);
    Ok(Pose::from_parts(vector(origin, "xyz")?.unwrap_or_default().into(), rotation))
}

fn vector(element: Element, name: &str) -> Result<Option<Vec3>> {
    Ok(bounded_array::<3>(element, name)?.map(Vec3::from))
}

fn bounded(element: Element, name: &str) -> Result<Option<f64>> {
    Ok(bounded_array(element, name)?.map(|[value]| value))
}

fn bounded_array<const N: usize>(element: Element, name: &str) -> Result<Option<[f64; N]>> {
    let values = element.array::<N>(name)?;
    if values.iter().flatten().any(|value| value.abs() > LARGEST_NUMBER) {
        return Err(element.invalid(format!("{name} is past the limit of {LARGEST_NUMBER:e}")));
    }
    Ok(values)
}

#[cfg(test)]
mod tests;
