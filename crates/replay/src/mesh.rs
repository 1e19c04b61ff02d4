//! Triangle meshes for drawing: unit primitives, and normals for meshes that have none.

use std::f64::consts::{FRAC_PI_2, TAU};

use linkwork_math::Vec3;

/// Segments around the axis of a round shape, and along a quarter of its outline.
const AROUND: u32 = 24;
const QUARTER: u32 = 6;
/// Faces that meet at more than about 35° keep a sharp edge.
const CREASE_COSINE: f64 = 0.82;
/// A vertex with more faces than this is drawn flat, which keeps smoothing linear in time.
const MOST_SMOOTHED_FACES: usize = 64;

/// Counter-clockwise triangles with a unit normal at each vertex.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mesh {
    pub positions: Vec<[f32; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub triangles: Vec<[u32; 3]>,
    /// Whether it is a model's own mesh, whose normals follow from its triangles.
    pub is_surface: bool,
}

/// A point of an outline that is turned about z: radius, height, and the normal's angle of elevation.
type OutlinePoint = (f64, f64, f64);

impl Mesh {
    /// A capsule of radius 1 along z. It is a sphere if `half_length` is 0.
    pub fn capsule(half_length: f64) -> Self {
        let arc = |from: f64, centre: f64| {
            (0..=QUARTER).map(move |i| {
                let angle = from + FRAC_PI_2 * f64::from(i) / f64::from(QUARTER);
                let radius = if angle.cos() < 1e-9 { 0.0 } else { angle.cos() };
                (radius, centre + angle.sin(), angle)
            })
        };
        Self::revolve(arc(-FRAC_PI_2, -half_length).chain(arc(0.0, half_length)))
    }

    /// A cylinder of radius 1 from z = −1 to 1.
    pub fn cylinder() -> Self {
        let (down, up) = (-FRAC_PI_2, FRAC_PI_2);
        let bottom = [(0.0, -1.0, down), (1.0, -1.0, down), (1.0, -1.0, 0.0)];
        Self::revolve(bottom.into_iter().chain([(1.0, 1.0, 0.0), (1.0, 1.0, up), (0.0, 1.0, up)]))
    }

    /// An arrow from the origin to z = 1, whose shaft has radius 1.
    pub fn arrow() -> Self {
        let down = -FRAC_PI_2;
        let shaft = [(0.0, 0.0, down), (1.0, 0.0, down), (1.0, 0.0, 0.0), (1.0, 0.75, 0.0)];
        let slope = f64::atan2(2.4, 0.25);
        let head = [(1.0, 0.75, down), (2.4, 0.75, down), (2.4, 0.75, slope), (0.0, 1.0, slope)];
        Self::revolve(shaft.into_iter().chain(head))
    }

    /// The cube from −1 to 1.
    pub fn cube() -> Self {
        let mut mesh = Self::default();
        for normal in [Vec3::x(), Vec3::y(), Vec3::z(), -Vec3::x(), -Vec3::y(), -Vec3::z()] {
            mesh.add_square(normal, normal);
        }
        mesh
    }

    /// The square from −1 to 1 in the x-y plane, facing up.
    pub fn square() -> Self {
        let mut mesh = Self::default();
        mesh.add_square(Vec3::zeros(), Vec3::z());
        mesh
    }

    /// Gives bare triangles their normals: smooth across shallow edges and sharp at creases.
    /// Triangles with no area are left out.
    pub fn creased(points: &[Vec3], triangles: &[[u32; 3]]) -> Self {
        let faces: Vec<([u32; 3], Vec3)> = triangles
            .iter()
            .filter_map(|&triangle| {
                let [a, b, c] = triangle.map(|corner| points[corner as usize]);
                Some((triangle, (b - a).cross(&(c - a)).try_normalize(0.0)?))
            })
            .collect();
        let mut corners: Vec<(u32, usize, usize)> =
            (0..3 * faces.len()).map(|i| (faces[i / 3].0[i % 3], i / 3, i % 3)).collect();
        corners.sort_unstable();

        let mut mesh = Self { is_surface: !faces.is_empty(), ..Self::default() };
        mesh.triangles.resize(faces.len(), [0; 3]);
        for fan in corners.chunk_by(|a, b| a.0 == b.0) {
            let first = mesh.positions.len();
            for &(point, face, corner) in fan {
                let own = faces[face].1;
                let (normal, shared) = if fan.len() <= MOST_SMOOTHED_FACES {
                    let normals = fan.iter().map(|&(_, other, _)| faces[other].1);
                    let normal = normals.filter(|n| n.dot(&own) > CREASE_COSINE).sum::<Vec3>();
                    let normal = normal.normalize();
                    (normal, mesh.normals[first..].iter().position(|&n| n == single(normal)))
                } else {
                    (own, None)
                };
                mesh.triangles[face][corner] = match shared {
                    Some(offset) => (first + offset) as u32,
                    None => mesh.add_vertex(points[point as usize], normal),
                };
            }
        }
        mesh
    }

    /// The lowest and the highest corner of the box around the mesh.
    pub fn corners(&self) -> [[f32; 3]; 2] {
        let fold = |start: f32, pick: fn(f32, f32) -> f32| {
            [0, 1, 2].map(|axis| self.positions.iter().map(|p| p[axis]).fold(start, pick))
        };
        [fold(f32::INFINITY, f32::min), fold(f32::NEG_INFINITY, f32::max)]
    }

    /// Turns an outline, given from bottom to top, about z. A repeated point makes a sharp edge.
    fn revolve(outline: impl Iterator<Item = OutlinePoint>) -> Self {
        let mut mesh = Self::default();
        let mut last: Option<(f64, f64)> = None;
        for (radius, z, elevation) in outline {
            let ring = mesh.positions.len() as u32;
            for i in 0..AROUND {
                let (sin, cos) = (TAU * f64::from(i) / f64::from(AROUND)).sin_cos();
                let (out, up) = (Vec3::new(cos, sin, 0.0), Vec3::z());
                let normal = out * elevation.cos() + up * elevation.sin();
                mesh.add_vertex(out * radius + up * z, normal);
                let Some((last_radius, _)) = last.filter(|&last| last != (radius, z)) else {
                    continue;
                };
                let (here, next) = (ring + i, ring + (i + 1) % AROUND);
                if last_radius > 0.0 {
                    mesh.triangles.push([here - AROUND, next - AROUND, next]);
                }
                if radius > 0.0 {
                    mesh.triangles.push([here - AROUND, next, here]);
                }
            }
            last = Some((radius, z));
        }
        mesh
    }

    fn add_square(&mut self, centre: Vec3, axis: Vec3) {
        let u = Vec3::new(axis.z, axis.x, axis.y);
        let v = axis.cross(&u);
        let [a, b, c, d] = [-u - v, u - v, u + v, v - u].map(|p| self.add_vertex(centre + p, axis));
        self.triangles.extend([[a, b, c], [a, c, d]]);
    }

    fn add_vertex(&mut self, position: Vec3, normal: Vec3) -> u32 {
        self.positions.push(single(position));
        self.normals.push(single(normal));
        self.positions.len() as u32 - 1
    }
}

/// A vector in single precision. What would overflow stays finite.
pub(crate) fn single(v: Vec3) -> [f32; 3] {
    [v.x, v.y, v.z].map(|x| (x as f32).clamp(f32::MIN, f32::MAX))
}

/// A stored vector in double precision.
pub(crate) fn double(v: [f32; 3]) -> Vec3 {
    Vec3::from(v.map(f64::from))
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    fn volume(mesh: &Mesh) -> f64 {
        let corners = mesh.triangles.iter().map(|t| t.map(|i| double(mesh.positions[i as usize])));
        corners.map(|[a, b, c]| a.dot(&b.cross(&c)) / 6.0).sum()
    }

    #[test]
    fn primitives_enclose_their_volume_and_face_outwards() {
        let arrow = PI * (0.75 + 2.4 * 2.4 * 0.25 / 3.0);
        for (mesh, exact) in [
            (Mesh::capsule(0.0), 4.0 * PI / 3.0),
            (Mesh::capsule(2.0), 4.0 * PI / 3.0 + 4.0 * PI),
            (Mesh::cylinder(), 2.0 * PI),
            (Mesh::arrow(), arrow),
            (Mesh::cube(), 8.0),
        ] {
            let share = volume(&mesh) / exact;
            assert!((0.96..=1.000001).contains(&share), "{share}");
            for triangle in &mesh.triangles {
                let [a, b, c] = triangle.map(|i| double(mesh.positions[i as usize]));
                let face = (b - a).cross(&(c - a)).normalize();
                assert!(
                    triangle.iter().all(|&i| double(mesh.normals[i as usize]).dot(&face) > 0.9)
                );
            }
        }
    }

    #[test]
    fn shallow_edges_are_smoothed_and_creases_kept() {
        let roof = |height: f64| {
            let points = [[0., -1., height], [0., 1., height], [1., 0., 0.], [-1., 0., 0.]];
            Mesh::creased(&points.map(Vec3::from), &[[0, 2, 1], [0, 1, 3], [0, 0, 1]])
        };
        assert_eq!((roof(0.1).positions.len(), roof(0.1).triangles.len()), (4, 2));
        assert_eq!(roof(0.1).normals[0], [0.0, 0.0, 1.0]);
        assert_eq!(roof(1.0).positions.len(), 6);
    }
}
