//! `Shape`: the geometry of a collider.

use linkwork::collision::{self as native, HeightField, Mesh};
use linkwork::math::Vec3;
use pyo3::prelude::*;

use crate::arguments::{ANY, Any, all_finite, array, finite, vector};
use crate::failure::{Result, value_error};

/// A shape in its own frame. Primitives are centred on the origin, and round ones lie along z.
#[pyclass(module = "linkwork", frozen)]
pub struct Shape(pub native::Shape);

fn checked(shape: native::Shape) -> Result<Shape> {
    shape.validate().map_err(value_error).map(|()| Shape(shape))
}

fn mesh(vertices: &Any, triangles: Vec<[u32; 3]>) -> Result<Mesh> {
    let vertices = array("vertices", vertices, &[ANY, 3])?;
    Mesh::new(vertices.chunks(3).map(Vec3::from_column_slice).collect(), triangles)
        .map_err(value_error)
}

fn corners(triangles: &Any) -> Result<Vec<[u32; 3]>> {
    let indices = array("triangles", triangles, &[ANY, 3])?;
    if let Some(bad) = indices.iter().find(|&&index| f64::from(index as u32) != index) {
        return Err(value_error(format!("triangles must hold indices, not {bad}")));
    }
    Ok(indices.as_chunks().0.iter().map(|corners| corners.map(|k| k as u32)).collect())
}

#[pymethods]
impl Shape {
    /// The half-space z ≤ 0.
    #[staticmethod]
    fn plane() -> Self {
        Self(native::Shape::Plane)
    }

    /// A ball.
    #[staticmethod]
    fn sphere(radius: f64) -> Result<Self> {
        checked(native::Shape::sphere(finite("radius", radius)?))
    }

    /// All points within `radius` of a segment.
    #[staticmethod]
    fn capsule(radius: f64, half_length: f64) -> Result<Self> {
        all_finite(&[("radius", radius), ("half_length", half_length)])?;
        checked(native::Shape::capsule(radius, half_length))
    }

    /// A cylinder.
    #[staticmethod]
    fn cylinder(radius: f64, half_length: f64) -> Result<Self> {
        all_finite(&[("radius", radius), ("half_length", half_length)])?;
        checked(native::Shape::cylinder(radius, half_length))
    }

    /// A box.
    #[staticmethod]
    #[pyo3(name = "box")]
    fn cuboid(half_extents: &Any) -> Result<Self> {
        checked(native::Shape::Box { half_extents: vector("half_extents", half_extents)? })
    }

    /// An ellipsoid.
    #[staticmethod]
    fn ellipsoid(radii: &Any) -> Result<Self> {
        checked(native::Shape::Ellipsoid { radii: vector("radii", radii)? })
    }

    /// The convex hull of an n × 3 array of points.
    #[staticmethod]
    fn convex_hull(vertices: &Any) -> Result<Self> {
        let hull = native::convex_hull(mesh(vertices, Vec::new())?.vertices());
        checked(native::Shape::convex_hull(hull.map_err(value_error)?))
    }

    /// A surface for scenery, from n × 3 points and m × 3 indices.
    #[staticmethod]
    fn triangle_mesh(vertices: &Any, triangles: &Any) -> Result<Self> {
        checked(native::Shape::triangle_mesh(mesh(vertices, corners(triangles)?)?))
    }

    /// The same mesh as convex pieces, so that it keeps its hollows on a body that moves.
    #[staticmethod]
    fn convex_decomposition(py: Python, vertices: &Any, triangles: &Any) -> Result<Self> {
        let mesh = mesh(vertices, corners(triangles)?)?;
        let failed = |cause| value_error(format!("the mesh cannot be decomposed: {cause}"));
        py.detach(|| native::convex_decomposition(&mesh)).map(Self).map_err(failed)
    }

    /// Terrain. Columns of `heights` run along x and rows along y, out to `half_extents` (x, y).
    #[staticmethod]
    fn height_field(heights: &Any, half_extents: &Any) -> Result<Self> {
        let (values, rows) = (array("heights", heights, &[ANY, ANY])?, heights.len()?);
        let size = array("half_extents", half_extents, &[2])?;
        let field = HeightField::new(rows, values.len() / rows.max(1), values, [size[0], size[1]]);
        checked(native::Shape::height_field(field.map_err(value_error)?))
    }
}
