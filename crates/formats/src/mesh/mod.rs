//! Triangle meshes from STL, OBJ and COLLADA files.

mod collada;
mod obj;
mod stl;

use std::collections::HashMap;
use std::path::Path;

use linkwork_math::Vec3;

use crate::text::{self, quoted};
use crate::{Error, ErrorKind, Result};

/// The largest mesh file, in bytes.
const MAX_BYTES: u64 = 256 << 20;
/// The most triangles in one file, counting every instance of a COLLADA geometry.
const MAX_TRIANGLES: usize = 5_000_000;

/// The triangles of a mesh file, with equal vertices merged. They need not enclose a volume.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TriangleSoup {
    /// The corners, all finite and each used by a triangle.
    pub vertices: Vec<Vec3>,
    /// Indices into `vertices`, anticlockwise when seen from outside.
    pub triangles: Vec<[u32; 3]>,
    /// The first triangle of each object of the file after the first.
    breaks: Vec<usize>,
}

impl TriangleSoup {
    /// Scales along each axis. A mirrored mesh still faces outwards.
    #[must_use]
    pub fn scaled(mut self, scale: Vec3) -> Self {
        self.vertices.iter_mut().for_each(|vertex| vertex.component_mul_assign(&scale));
        if scale.product() < 0.0 {
            self.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        self
    }

    /// The triangles of each object of the file: an STL `solid`, an OBJ `o` or `g`, or an
    /// instance of a COLLADA geometry.
    pub fn objects(&self) -> impl Iterator<Item = &[[u32; 3]]> {
        let starts = std::iter::once(0).chain(self.breaks.iter().copied());
        let ends = self.breaks.iter().copied().chain([self.triangles.len()]);
        starts.zip(ends).map(|(start, end)| &self.triangles[start..end]).filter(|t| !t.is_empty())
    }
}

/// What to do with the `<up_axis>` of a COLLADA file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UpAxis {
    TurnToZ,
    /// Keep the file's coordinates, as ROS and Bullet do for the meshes of a URDF.
    Ignore,
}

/// Reads a mesh in the format that its name ends with: `.stl`, `.obj` or `.dae`.
/// A COLLADA scene is placed by its nodes, converted to metres and turned so that z is up.
pub fn read(path: impl AsRef<Path>) -> Result<TriangleSoup> {
    read_with(path.as_ref(), UpAxis::TurnToZ)
}

pub(crate) fn read_with(path: &Path, up: UpAxis) -> Result<TriangleSoup> {
    parse(&text::read_bytes(path, MAX_BYTES)?, path, up).map_err(|error| error.in_file(path))
}

fn parse(bytes: &[u8], path: &Path, up: UpAxis) -> Result<TriangleSoup> {
    let mut soup = SoupBuilder::default();
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "stl" | "stlb" | "stla" => stl::parse(bytes, &mut soup)?,
        "obj" => obj::parse(&decode(bytes), &mut soup)?,
        "dae" => collada::parse(&decode(bytes), path, up, &mut soup)?,
        other => {
            let cause = format!(
                "meshes ending in {} are not read; convert this one to STL, OBJ or DAE",
                quoted(other)
            );
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
    }
    if soup.soup.triangles.is_empty() {
        return Err(Error::new(ErrorKind::Invalid, "the mesh has no triangles"));
    }
    Ok(soup.soup)
}

/// CAD programs write names and comments in any code page, and only the numbers matter here.
fn decode(bytes: &[u8]) -> String {
    text::decode(bytes.to_vec())
        .unwrap_or_else(|_| text::normalise(String::from_utf8_lossy(bytes).into_owned()))
}

fn syntax(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Syntax, cause)
}

/// The first three words of a line as a point.
fn point<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<Vec3> {
    let mut next = || match words.next() {
        Some(word) => crate::number::parse(word).map_err(syntax),
        None => Err(syntax("a vertex needs three coordinates")),
    };
    Ok(Vec3::new(next()?, next()?, next()?))
}

#[derive(Default)]
struct SoupBuilder {
    soup: TriangleSoup,
    index_of: HashMap<[u64; 3], u32>,
    /// Triangles offered so far, degenerate ones included, which bounds the work done.
    offered: usize,
}

impl SoupBuilder {
    fn begin_object(&mut self) {
        let start = self.soup.triangles.len();
        if start > self.soup.breaks.last().copied().unwrap_or(0) {
            self.soup.breaks.push(start);
        }
    }

    /// Adds a polygon as a fan of triangles.
    fn polygon(&mut self, corners: &[Vec3]) -> Result<()> {
        (2..corners.len()).try_for_each(|i| self.triangle([corners[0], corners[i - 1], corners[i]]))
    }

    fn triangle(&mut self, [a, b, c]: [Vec3; 3]) -> Result<()> {
        self.offered += 1;
        check_triangle_count(self.offered)?;
        if [a, b, c].iter().flatten().any(|x| !x.is_finite()) {
            return Err(syntax(format!("triangle {} has a non-finite corner", self.offered)));
        }
        if a != b && b != c && c != a {
            let triangle = [a, b, c].map(|corner| self.vertex(corner));
            self.soup.triangles.push(triangle);
        }
        Ok(())
    }

    fn vertex(&mut self, point: Vec3) -> u32 {
        // Adding zero turns -0 into +0, so that equal points have equal bits.
        let key = [point.x, point.y, point.z].map(|x| (x + 0.0).to_bits());
        *self.index_of.entry(key).or_insert_with(|| {
            self.soup.vertices.push(point);
            self.soup.vertices.len() as u32 - 1
        })
    }
}

fn check_triangle_count(count: usize) -> Result<()> {
    if count > MAX_TRIANGLES {
        let cause = format!("the mesh is past the limit of {MAX_TRIANGLES} triangles");
        return Err(Error::new(ErrorKind::Limit, cause));
    }
    Ok(())
}

#[cfg(test)]
mod tests;
