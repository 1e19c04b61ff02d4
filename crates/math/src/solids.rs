//! Mass properties of uniform solids. Primitives are centred on the origin.

use std::f64::consts::PI;

use crate::{MassError, MassProperties, Mat3, Vec3};

impl MassProperties {
    /// A point mass.
    pub fn point(mass: f64, position: Vec3) -> Self {
        Self::new(mass, position, Mat3::zeros())
    }

    /// A solid ball.
    pub fn sphere(density: f64, radius: f64) -> Self {
        Self::ellipsoid(density, &Vec3::repeat(radius))
    }

    /// A solid ellipsoid with these semi-axes.
    pub fn ellipsoid(density: f64, radii: &Vec3) -> Self {
        let mass = density * 4.0 / 3.0 * PI * radii.product();
        Self::from_second_moments(mass, radii.component_mul(radii) * (mass / 5.0))
    }

    /// A solid box.
    pub fn cuboid(density: f64, half_extents: &Vec3) -> Self {
        let mass = density * 8.0 * half_extents.product();
        Self::from_second_moments(mass, half_extents.component_mul(half_extents) * (mass / 3.0))
    }

    /// A solid cylinder along z.
    pub fn cylinder(density: f64, radius: f64, half_length: f64) -> Self {
        let mass = density * PI * radius * radius * 2.0 * half_length;
        let across = radius * radius / 4.0;
        Self::from_second_moments(
            mass,
            Vec3::new(across, across, half_length * half_length / 3.0) * mass,
        )
    }

    /// A solid capsule along z. `half_length` leaves out the caps.
    pub fn capsule(density: f64, radius: f64, half_length: f64) -> Self {
        let shaft = Self::cylinder(density, radius, half_length);
        let caps = Self::sphere(density, radius);
        // Each cap's centroid lies 3r/8 beyond the shaft's end.
        let shift = caps.mass * half_length * (half_length + 0.75 * radius);
        let inertia =
            shaft.inertia + caps.inertia + Mat3::from_diagonal(&Vec3::new(shift, shift, 0.0));
        Self::new(shaft.mass + caps.mass, Vec3::zeros(), inertia)
    }

    /// The solid inside a closed surface whose triangles are all wound the same way, in or out.
    pub fn closed_mesh(
        density: f64,
        triangles: impl IntoIterator<Item = [Vec3; 3]>,
    ) -> Result<Self, MassError> {
        // Signed tetrahedra from a vertex of the mesh, so that a distant origin costs no digits.
        let mut triangles = triangles.into_iter().peekable();
        let apex = triangles.peek().ok_or(MassError::NoVolume)?[0];
        let (mut volume, mut first, mut second) = (0.0, Vec3::zeros(), Mat3::zeros());
        let (mut area, mut opening) = (0.0, Vec3::zeros());
        for triangle in triangles {
            let [a, b, c] = triangle.map(|vertex| vertex - apex);
            let (part, sum) = (a.dot(&b.cross(&c)) / 6.0, a + b + c);
            volume += part;
            first += sum * (part / 4.0);
            second +=
                [a, b, c, sum].iter().map(|v| v * v.transpose()).sum::<Mat3>() * (part / 20.0);
            let normal = (b - a).cross(&(c - a));
            area += normal.norm();
            opening += normal;
        }
        // The area vectors of a closed surface cancel.
        let is_solid = volume.abs() > 1e-14 * area.powf(1.5) && opening.norm() <= 1e-6 * area;
        if !is_solid {
            return Err(MassError::NoVolume);
        }
        let (mass, center) = (density * volume.abs(), first / volume);
        let spread = (second / volume - center * center.transpose()) * mass;
        Ok(Self::new(mass, apex + center, Mat3::identity() * spread.trace() - spread))
    }

    /// From ∫x², ∫y² and ∫z² dm of a solid that is symmetric about the coordinate planes.
    fn from_second_moments(mass: f64, s: Vec3) -> Self {
        Self::new(
            mass,
            Vec3::zeros(),
            Mat3::from_diagonal(&Vec3::new(s.y + s.z, s.x + s.z, s.x + s.y)),
        )
    }
}
