//! What can be wrong with a shape.

/// Why a shape cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// A length is out of range.
    #[error("the {what} must be positive and finite, but is {value}")]
    #[non_exhaustive]
    Size {
        /// The length's name.
        what: &'static str,
        /// Its value.
        value: f64,
    },
    /// An entry of a list is NaN or infinite.
    #[error("{what} {index} is not finite")]
    #[non_exhaustive]
    NotFinite {
        /// What the list holds.
        what: &'static str,
        /// The entry, counted from zero.
        index: usize,
    },
    /// A triangle names a vertex that does not exist.
    #[error("triangle {triangle} uses vertex {vertex}, but the mesh has {vertices} vertices")]
    #[non_exhaustive]
    VertexIndex {
        /// The triangle, counted from zero.
        triangle: usize,
        /// The index that it holds.
        vertex: u32,
        /// The number of vertices.
        vertices: usize,
    },
    /// A mesh or compound has nothing in it.
    #[error("the shape has no {0}")]
    Empty(&'static str),
    /// A height field's size does not fit its data.
    #[error(
        "a height field needs at least 2 × 2 points and one height for each, \
         but has {rows} × {columns} points and {heights} heights"
    )]
    #[non_exhaustive]
    Grid {
        /// Points along y.
        rows: usize,
        /// Points along x.
        columns: usize,
        /// The number of heights given.
        heights: usize,
    },
    /// The points of a convex hull span no volume.
    #[error("a convex hull needs four points that do not lie in one plane")]
    FlatHull,
    /// A compound holds a shape that is not a convex solid.
    #[error("part {0} of the compound is not a convex solid")]
    CompoundPart(usize),
}
