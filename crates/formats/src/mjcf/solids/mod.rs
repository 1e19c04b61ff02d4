//! The shape of each geom and the mass of each body, as MuJoCo's compiler finds them.

mod builtin;
mod geom;
mod inertia;
mod mesh;
mod terrain;

pub(super) use geom::{Geom, primitive, read_geoms, segment};
pub(super) use inertia::{Inertia, read_inertias};
pub(super) use mesh::count_vertices;

/// The largest mesh or height field file, in bytes.
const MAX_ASSET_BYTES: u64 = 256 << 20;

/// The little-endian 32-bit words of a binary file, if it has a whole number of them.
fn words(bytes: &[u8]) -> Option<&[[u8; 4]]> {
    let (words, rest) = bytes.as_chunks();
    rest.is_empty().then_some(words)
}
