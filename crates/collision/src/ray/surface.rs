//! Meshes and height fields as rays see them, prepared when a ray first comes near.

use linkwork_math::Vec3;

use super::RayHit;
use super::primitives::Ray;
use super::tree::{Aabb, Tree};
use crate::{HeightField, Mesh};

pub(crate) struct Surface {
    triangles: Vec<[Vec3; 3]>,
    tree: Tree,
}

impl Surface {
    fn new(triangles: Vec<[Vec3; 3]>) -> Self {
        let tree = Tree::new(triangles.iter().copied().map(Aabb::around).enumerate().collect());
        Self { triangles, tree }
    }

    pub(super) fn cast(&self, ray: &Ray) -> Option<RayHit> {
        let hit = |index: usize| ray.on_triangle(&self.triangles[index]);
        self.tree.first_hit(&ray.origin, &ray.direction, None, hit).map(|(_, hit)| hit)
    }
}

fn corners(mesh: &Mesh) -> Vec<[Vec3; 3]> {
    mesh.triangles().iter().map(|ids| ids.map(|id| mesh.vertices()[id as usize])).collect()
}

impl Mesh {
    pub(super) fn ray_bounds(&self) -> Aabb {
        *self.cache.ray_bounds.get_or_init(|| Aabb::around(self.vertices().iter().copied()))
    }

    pub(super) fn ray_surface(&self) -> &Surface {
        self.cache.ray_surface.get_or_init(|| {
            #[cfg(feature = "detection")]
            if self.triangles().is_empty()
                && let Ok(hull) = crate::convex_hull(self.vertices())
            {
                return Surface::new(corners(&hull));
            }
            Surface::new(corners(self))
        })
    }
}

impl HeightField {
    pub(super) fn ray_bounds(&self) -> Aabb {
        *self.cache.ray_bounds.get_or_init(|| {
            let [x, y] = self.half_extents();
            let heights = self.heights().iter().map(|&z| Vec3::new(x, y, z));
            Aabb::around(heights.chain([Vec3::new(-x, -y, 0.0)]))
        })
    }

    pub(super) fn ray_surface(&self) -> &Surface {
        self.cache.ray_surface.get_or_init(|| {
            let (mesh, base) = (self.to_mesh(), self.ray_bounds().corners()[0].z);
            let (last_row, last_column) = (self.rows() - 1, self.columns() - 1);
            let at = |row: usize, column: usize| mesh.vertices()[row * self.columns() + column];
            // Anticlockwise from above.
            let rim: Vec<Vec3> = ((0..last_column).map(|column| at(0, column)))
                .chain((0..last_row).map(|row| at(row, last_column)))
                .chain((1..=last_column).rev().map(|column| at(last_row, column)))
                .chain((0..=last_row).rev().map(|row| at(row, 0)))
                .collect();
            let below = |top: Vec3| Vec3::new(top.x, top.y, base);
            let mut triangles = corners(&mesh);
            for (&a, &b) in rim.iter().zip(&rim[1..]) {
                triangles.extend([[a, below(a), below(b)], [a, below(b), b]]);
            }
            let [a, b, c, d] = [(0, 0), (last_row, 0), (last_row, last_column), (0, last_column)]
                .map(|(row, column)| below(at(row, column)));
            triangles.extend([[a, b, c], [a, c, d]]);
            Surface::new(triangles)
        })
    }
}
