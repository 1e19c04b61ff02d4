//! Sparse and dense kernels that know nothing of bodies or laws.

mod dense;
mod ordering;
pub(crate) mod pair;
pub(crate) mod paired;
mod pattern;
mod pivot;
mod tasks;
mod tile_matrix;

pub(crate) use dense::{DenseLu, Square};
pub(crate) use ordering::Graph;
pub(crate) use pattern::Pattern;
pub(crate) use tile_matrix::TileMatrix;
