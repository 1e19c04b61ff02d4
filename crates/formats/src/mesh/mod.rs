//! Triangle meshes from STL, OBJ, COLLADA and glTF files.

mod collada;
mod gltf;
mod obj;
mod polygon;
mod stl;

use std::collections::HashMap;
use std::path::Path;

use linkwork_math::Vec3;

use crate::text::{self, decode_lossy, quoted};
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
    /// An OBJ file's vertices that no face uses.
    pub(crate) loose: Vec<Vec3>,
    /// Whether some polygon was concave or had a hole, so that a fan could not cover it.
    pub(crate) has_concave_faces: bool,
}

impl TriangleSoup {
    /// Scales along each axis. A mirrored mesh still faces outwards.
    #[must_use]
    pub fn scaled(mut self, scale: Vec3) -> Self {
        let points = self.vertices.iter_mut().chain(&mut self.loose);
        points.for_each(|point| point.component_mul_assign(&scale));
        if scale.product() < 0.0 {
            self.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        self
    }

    /// The triangles of each object of the file: an STL `solid`, an OBJ `o` or `g`, or an
    /// instance of a COLLADA geometry or of a glTF mesh.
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

/// Reads a mesh in the format that its name ends with: `.stl`, `.obj`, `.dae`, `.gltf` or `.glb`.
/// A COLLADA or glTF scene is placed by its nodes, converted to metres and turned so that z is up.
pub fn read(path: impl AsRef<Path>) -> Result<TriangleSoup> {
    read_with(path.as_ref(), UpAxis::TurnToZ)
}

pub(crate) fn read_with(path: &Path, up: UpAxis) -> Result<TriangleSoup> {
    parse(&text::read_bytes(path, MAX_BYTES)?, path, up).map_err(|error| error.in_file(path))
}

/// As [`read`], but an OBJ file may hold only points.
pub(crate) fn read_with_points(path: &Path) -> Result<TriangleSoup> {
    let bytes = text::read_bytes(path, MAX_BYTES)?;
    parse_with_points(&bytes, path, UpAxis::TurnToZ).map_err(|error| error.in_file(path))
}

fn parse(bytes: &[u8], path: &Path, up: UpAxis) -> Result<TriangleSoup> {
    let soup = parse_with_points(bytes, path, up)?;
    if soup.triangles.is_empty() { Err(no_triangles()) } else { Ok(soup) }
}

fn parse_with_points(bytes: &[u8], path: &Path, up: UpAxis) -> Result<TriangleSoup> {
    let mut builder = SoupBuilder::default();
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "stl" | "stlb" | "stla" => stl::parse(bytes, &mut builder)?,
        "obj" => obj::parse(&decode_lossy(bytes), &mut builder)?,
        "dae" => collada::parse(&decode_lossy(bytes), path, up, &mut builder)?,
        "gltf" | "glb" => gltf::parse(bytes, path, &mut builder)?,
        other => {
            let cause = format!(
                "meshes ending in {} are not read; convert this one to STL, OBJ, DAE or glTF",
                quoted(other)
            );
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
    }
    let soup = builder.soup;
    if soup.triangles.is_empty() && soup.loose.is_empty() { Err(no_triangles()) } else { Ok(soup) }
}

fn no_triangles() -> Error {
    Error::new(ErrorKind::Invalid, "the mesh has no triangles")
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

    /// Adds a polygon, whose corners from each index of `holes` on are the rim of a hole.
    fn polygon(&mut self, corners: &[Vec3], holes: &[usize]) -> Result<()> {
        if holes.is_empty() && polygon::is_fan(corners) {
            let fan = |i: usize| [corners[0], corners[i - 1], corners[i]];
            return (2..corners.len()).try_for_each(|i| self.triangle(fan(i)));
        }
        let triangles = polygon::triangulate(corners, holes)?;
        // Vertices are numbered in the file's order however the polygon is cut.
        let mut used = triangles.concat();
        used.sort_unstable();
        used.into_iter().for_each(|i| _ = self.vertex(corners[i]));
        self.soup.has_concave_faces = true;
        triangles.into_iter().try_for_each(|triangle| self.triangle(triangle.map(|i| corners[i])))
    }

    /// Keeps those of a file's points that no triangle has.
    fn keep_loose(&mut self, mut points: Vec<Vec3>) {
        points.retain(|point| !self.index_of.contains_key(&key(point)));
        self.soup.loose = points;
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
        *self.index_of.entry(key(&point)).or_insert_with(|| {
            self.soup.vertices.push(point);
            self.soup.vertices.len() as u32 - 1
        })
    }
}

/// Adding zero turns -0 into +0, so that equal points have equal bits.
fn key(point: &Vec3) -> [u64; 3] {
    [point.x, point.y, point.z].map(|x| (x + 0.0).to_bits())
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
