//! Validated triangle meshes and height fields.

use linkwork_math::{MassError, MassProperties, Vec3};

use crate::ShapeError;
use crate::cache::Cache;
use crate::shape::check_size;

/// Finite vertices, and triangles that index them, anticlockwise when seen from outside.
#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    vertices: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
    pub(crate) cache: Box<Cache>,
}

impl Mesh {
    /// Checks the vertices and indices. The points of a convex hull need no triangles.
    pub fn new(vertices: Vec<Vec3>, triangles: Vec<[u32; 3]>) -> Result<Self, ShapeError> {
        if vertices.is_empty() {
            return Err(ShapeError::Empty("vertices"));
        }
        if let Some(index) = vertices.iter().position(|v| !v.iter().all(|x| x.is_finite())) {
            return Err(ShapeError::NotFinite { what: "vertex", index });
        }
        for (triangle, corners) in triangles.iter().enumerate() {
            if let Some(&vertex) = corners.iter().find(|&&i| i as usize >= vertices.len()) {
                return Err(ShapeError::VertexIndex { triangle, vertex, vertices: vertices.len() });
            }
        }
        Ok(Self { vertices, triangles, cache: Box::default() })
    }

    /// The vertices.
    pub fn vertices(&self) -> &[Vec3] {
        &self.vertices
    }

    /// Three vertex indices for each triangle.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.triangles
    }

    /// The uniform solid that the triangles enclose, if they are a closed surface.
    pub fn mass_properties(&self, density: f64) -> Result<MassProperties, MassError> {
        let corners = |triangle: &[u32; 3]| triangle.map(|i| self.vertices[i as usize]);
        MassProperties::closed_mesh(density, self.triangles.iter().map(corners))
    }
}

/// Terrain: heights along z over a regular grid that is centred on the origin.
#[derive(Clone, Debug, PartialEq)]
pub struct HeightField {
    rows: usize,
    columns: usize,
    heights: Vec<f64>,
    base: Option<f64>,
    half_extents: [f64; 2],
    pub(crate) cache: Box<Cache>,
}

impl HeightField {
    /// `heights` holds one row after another. Columns run from −x to +x and rows from −y to +y,
    /// out to `half_extents`, which is `[x, y]`.
    pub fn new(
        rows: usize,
        columns: usize,
        heights: Vec<f64>,
        half_extents: [f64; 2],
    ) -> Result<Self, ShapeError> {
        let points = rows.checked_mul(columns).filter(|&n| u32::try_from(n).is_ok());
        if rows < 2 || columns < 2 || points != Some(heights.len()) {
            return Err(ShapeError::Grid { rows, columns, heights: heights.len() });
        }
        if let Some(index) = heights.iter().position(|h| !h.is_finite()) {
            return Err(ShapeError::NotFinite { what: "height", index });
        }
        half_extents.iter().try_for_each(|&x| check_size("half extent", x))?;
        Ok(Self { rows, columns, heights, base: None, half_extents, cache: Box::default() })
    }

    /// The same terrain with a flat underside, `depth` below its lowest point. A body can then be
    /// beneath it; otherwise one that starts there comes up.
    pub fn with_base(self, depth: f64) -> Result<Self, ShapeError> {
        check_size("depth of the base", depth).map(|()| Self { base: Some(depth), ..self })
    }

    /// How far its underside is below its lowest point, if it has one.
    pub fn base(&self) -> Option<f64> {
        self.base
    }

    /// The number of points along y.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of points along x.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The heights, one row after another.
    pub fn heights(&self) -> &[f64] {
        &self.heights
    }

    /// Half the grid's size along x and y.
    pub fn half_extents(&self) -> [f64; 2] {
        self.half_extents
    }

    /// The surface that collides: two upward triangles a cell, split from (−x, −y) to (+x, +y).
    pub fn to_mesh(&self) -> Mesh {
        let along = |i: usize, count: usize| 2.0 * i as f64 / (count - 1) as f64 - 1.0;
        let vertex = |(i, &height): (usize, &f64)| {
            let x = self.half_extents[0] * along(i % self.columns, self.columns);
            Vec3::new(x, self.half_extents[1] * along(i / self.columns, self.rows), height)
        };
        let (rows, width) = (self.rows as u32, self.columns as u32);
        let triangles = (0..rows - 1)
            .flat_map(|row| (0..width - 1).map(move |column| row * width + column))
            .flat_map(|i| [[i, i + 1, i + width + 1], [i, i + width + 1, i + width]]);
        Mesh {
            vertices: self.heights.iter().enumerate().map(vertex).collect(),
            triangles: triangles.collect(),
            cache: Box::default(),
        }
    }
}
