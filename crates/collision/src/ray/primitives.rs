//! Rays against primitives and triangles, in closed form.

use linkwork_math::Vec3;

use super::RayHit;

pub(super) struct Ray {
    pub origin: Vec3,
    pub direction: Vec3,
}

/// Faces overlap by this share of their size, so that no ray slips through an edge.
const SEAM: f64 = 1e-12;

/// The t at which |p + t d| = 1. Measuring from the closest approach keeps a far origin accurate.
fn on_unit_sphere(p: Vec3, d: Vec3) -> impl Iterator<Item = f64> {
    let middle = -p.dot(&d) / d.norm_squared();
    let half = ((1.0 - (p + d * middle).norm_squared()) / d.norm_squared()).sqrt();
    [middle - half, middle + half].into_iter().filter(|t| t.is_finite())
}

impl Ray {
    fn at(&self, t: f64) -> Vec3 {
        self.origin + self.direction * t
    }

    pub fn on_plane(&self) -> Option<RayHit> {
        (self.direction.z < 0.0).then(|| RayHit::new(-self.origin.z / self.direction.z, Vec3::z()))
    }

    /// Both crossings. An infinite radius makes it a tube.
    pub fn on_ellipsoid(&self, radii: &Vec3) -> impl Iterator<Item = RayHit> {
        let radii = *radii;
        let scaled = move |vector: Vec3| vector.component_div(&radii);
        on_unit_sphere(scaled(self.origin), scaled(self.direction))
            .map(move |t| RayHit::new(t, scaled(scaled(self.at(t)))))
    }

    fn on_tube(&self, radius: f64, half_length: f64) -> Option<RayHit> {
        let radii = Vec3::new(radius, radius, f64::INFINITY);
        let is_within = |hit: &RayHit| self.at(hit.distance).z.abs() <= half_length + SEAM * radius;
        RayHit::first(self.on_ellipsoid(&radii).filter(is_within))
    }

    pub fn on_capsule(&self, radius: f64, half_length: f64) -> Option<RayHit> {
        let caps = [1.0, -1.0].map(|side| {
            let ray = Self { origin: self.origin - Vec3::z() * (side * half_length), ..*self };
            let radii = Vec3::repeat(radius);
            RayHit::first(ray.on_ellipsoid(&radii).filter(|hit| side * hit.normal.z >= 0.0))
        });
        RayHit::first(caps.into_iter().flatten().chain(self.on_tube(radius, half_length)))
    }

    /// The crossings of the two planes at ±`half` along an axis.
    fn on_slab(&self, axis: usize, half: f64) -> [RayHit; 2] {
        [1.0, -1.0].map(|side| RayHit {
            distance: (side * half - self.origin[axis]) / self.direction[axis],
            normal: Vec3::ith(axis, side),
        })
    }

    pub fn on_cylinder(&self, radius: f64, half_length: f64) -> Option<RayHit> {
        let is_within = |hit: &RayHit| self.at(hit.distance).xy().norm() <= radius * (1.0 + SEAM);
        let ends = self.on_slab(2, half_length).into_iter().filter(is_within);
        RayHit::first(ends.chain(self.on_tube(radius, half_length)))
    }

    pub fn on_box(&self, half: &Vec3) -> Option<RayHit> {
        RayHit::first((0..3).flat_map(|axis| {
            self.on_slab(axis, half[axis]).into_iter().filter(move |hit| {
                let point = self.at(hit.distance);
                (0..3).all(|k| k == axis || point[k].abs() <= half[k] * (1.0 + SEAM))
            })
        }))
    }

    /// Solves origin + t direction = a + u (b − a) + v (c − a) by Cramer's rule.
    pub fn on_triangle(&self, [a, b, c]: &[Vec3; 3]) -> Option<RayHit> {
        let (first, second, offset) = (b - a, c - a, self.origin - a);
        let (normal, moment) = (first.cross(&second), offset.cross(&self.direction));
        let scale = -1.0 / normal.dot(&self.direction);
        let (u, v) = (second.dot(&moment) * scale, -first.dot(&moment) * scale);
        let is_inside = u >= -SEAM && v >= -SEAM && u + v <= 1.0 + SEAM;
        RayHit::first(is_inside.then(|| RayHit::new(offset.dot(&normal) * scale, normal)))
    }
}
