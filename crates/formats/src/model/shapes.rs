//! Shapes in the model file. A mesh that several shapes share is stored once.

use std::sync::Arc;

use linkwork_integration::collision::{HeightField, Mesh, Shape};
use linkwork_math::{Pose, Vec3};

use super::codec::{Field, Reader, Writer, cannot_save, invalid, unknown};
use crate::Result;

/// The most compounds within compounds, which keeps the reader's stack shallow.
const MAX_DEPTH: usize = 64;

impl Field for Shape {
    fn put(&self, out: &mut Writer) -> Result<()> {
        match *self {
            Self::Plane => 0_usize.put(out),
            Self::Sphere { radius } => (1_usize, radius).put(out),
            Self::Capsule { radius, half_length } => (2_usize, radius, half_length).put(out),
            Self::Cylinder { radius, half_length } => (3_usize, radius, half_length).put(out),
            Self::Box { half_extents } => (4_usize, half_extents).put(out),
            Self::Ellipsoid { radii } => (5_usize, radii).put(out),
            Self::ConvexHull(ref mesh) => (6_usize, mesh.clone()).put(out),
            Self::TriangleMesh(ref mesh) => (7_usize, mesh.clone()).put(out),
            Self::Compound(ref parts) => (8_usize, parts.to_vec()).put(out),
            Self::HeightField(ref field) => {
                let tag: usize = if field.base().is_some() { 10 } else { 9 };
                (tag, [field.rows(), field.columns()], field.half_extents()).put(out)?;
                out.list(field.heights().iter())?;
                field.base().map_or(Ok(()), |depth| depth.put(out))
            }
            _ => Err(cannot_save(self)),
        }
    }

    fn take(input: &mut Reader) -> Result<Self> {
        Ok(match usize::take(input)? {
            0 => Self::Plane,
            1 => Self::sphere(Field::take(input)?),
            2 => Self::capsule(Field::take(input)?, Field::take(input)?),
            3 => Self::cylinder(Field::take(input)?, Field::take(input)?),
            4 => Self::Box { half_extents: Field::take(input)? },
            5 => Self::Ellipsoid { radii: Field::take(input)? },
            6 => Self::ConvexHull(Field::take(input)?),
            7 => Self::TriangleMesh(Field::take(input)?),
            8 if input.depth == MAX_DEPTH => {
                return Err(invalid(format!("compounds nest more than {MAX_DEPTH} deep")));
            }
            8 => {
                input.depth += 1;
                let parts = Vec::<(Pose, Self)>::take(input)?;
                input.depth -= 1;
                Self::compound(parts)
            }
            tag @ (9 | 10) => {
                let ([rows, columns], size, heights) = Field::take(input)?;
                let mut field = HeightField::new(rows, columns, heights, size).map_err(invalid)?;
                if tag == 10 {
                    field = field.with_base(Field::take(input)?).map_err(invalid)?;
                }
                Self::height_field(field)
            }
            tag => return Err(unknown("shape", tag)),
        })
    }
}

/// A mesh is its position among the meshes, followed at its first use by its contents.
impl Field for Arc<Mesh> {
    fn put(&self, out: &mut Writer) -> Result<()> {
        let next = out.meshes.len();
        let position = *out.meshes.entry(Self::as_ptr(self)).or_insert(next);
        position.put(out)?;
        if position == next {
            out.list(self.vertices().iter())?;
            out.list(self.triangles().iter())?;
        }
        Ok(())
    }

    fn take(input: &mut Reader) -> Result<Self> {
        let position = usize::take(input)?;
        if position == input.meshes.len() {
            let mesh = Mesh::new(Vec::<Vec3>::take(input)?, Field::take(input)?);
            input.meshes.push(mesh.map_err(invalid)?.into());
        }
        let mesh = input.meshes.get(position).cloned();
        mesh.ok_or_else(|| invalid(format!("{position} is not one of the meshes")))
    }
}
