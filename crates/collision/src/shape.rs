//! The shapes that a body can have.

use std::sync::Arc;

use linkwork_math::{MassProperties, Pose, Vec3, perpendiculars};

use crate::{HeightField, Mesh, ShapeError};

/// A shape in its own frame. Primitives are centred on the origin. Clones share their meshes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shape {
    /// The half-space z ≤ 0.
    Plane,
    /// A ball.
    Sphere {
        /// Its radius.
        radius: f64,
    },
    /// All points within `radius` of a segment along z.
    Capsule {
        /// Its radius.
        radius: f64,
        /// Half the segment's length, which may be zero.
        half_length: f64,
    },
    /// A cylinder along z.
    Cylinder {
        /// Its radius.
        radius: f64,
        /// Half its length.
        half_length: f64,
    },
    /// A box.
    Box {
        /// Half its size along each axis.
        half_extents: Vec3,
    },
    /// An ellipsoid.
    Ellipsoid {
        /// Its semi-axes.
        radii: Vec3,
    },
    /// The convex hull of a mesh's vertices.
    ConvexHull(Arc<Mesh>),
    /// Convex solids, each with its pose in the compound's frame.
    Compound(Arc<[(Pose, Shape)]>),
    /// A two-sided surface for scenery. It collides with solids, not with other surfaces.
    TriangleMesh(Arc<Mesh>),
    /// Terrain that is solid below its surface. It collides with solids, not with other surfaces.
    HeightField(Arc<HeightField>),
}

impl Shape {
    /// A [`Shape::Sphere`].
    pub const fn sphere(radius: f64) -> Self {
        Self::Sphere { radius }
    }

    /// A [`Shape::Capsule`].
    pub const fn capsule(radius: f64, half_length: f64) -> Self {
        Self::Capsule { radius, half_length }
    }

    /// A [`Shape::Cylinder`].
    pub const fn cylinder(radius: f64, half_length: f64) -> Self {
        Self::Cylinder { radius, half_length }
    }

    /// A [`Shape::Box`] with these half extents.
    pub const fn cuboid(x: f64, y: f64, z: f64) -> Self {
        Self::Box { half_extents: Vec3::new(x, y, z) }
    }

    /// A [`Shape::Ellipsoid`] with these semi-axes.
    pub const fn ellipsoid(x: f64, y: f64, z: f64) -> Self {
        Self::Ellipsoid { radii: Vec3::new(x, y, z) }
    }

    /// A [`Shape::ConvexHull`].
    pub fn convex_hull(mesh: impl Into<Arc<Mesh>>) -> Self {
        Self::ConvexHull(mesh.into())
    }

    /// A [`Shape::Compound`].
    pub fn compound(parts: impl IntoIterator<Item = (Pose, Shape)>) -> Self {
        Self::Compound(parts.into_iter().collect())
    }

    /// A [`Shape::TriangleMesh`].
    pub fn triangle_mesh(mesh: impl Into<Arc<Mesh>>) -> Self {
        Self::TriangleMesh(mesh.into())
    }

    /// A [`Shape::HeightField`].
    pub fn height_field(field: impl Into<Arc<HeightField>>) -> Self {
        Self::HeightField(field.into())
    }

    /// Checks that every size is positive and finite, and that the shape is not empty.
    pub fn validate(&self) -> Result<(), ShapeError> {
        match self {
            Self::Plane | Self::HeightField(_) => Ok(()),
            Self::Sphere { radius } | Self::Capsule { radius, half_length: 0.0 } => {
                check_size("radius", *radius)
            }
            Self::Capsule { radius, half_length } | Self::Cylinder { radius, half_length } => {
                check_size("radius", *radius).and(check_size("half length", *half_length))
            }
            Self::Box { half_extents } => {
                half_extents.iter().try_for_each(|&x| check_size("half extent", x))
            }
            Self::Ellipsoid { radii } => radii.iter().try_for_each(|&x| check_size("radius", x)),
            #[cfg(feature = "detection")]
            Self::ConvexHull(mesh) if mesh.cache.hull.get().is_some_and(Result::is_ok) => Ok(()),
            Self::ConvexHull(mesh) => check_volume(mesh.vertices()),
            Self::Compound(parts) => check_parts(parts),
            Self::TriangleMesh(mesh) if mesh.triangles().is_empty() => {
                Err(ShapeError::Empty("triangles"))
            }
            Self::TriangleMesh(_) => Ok(()),
        }
    }

    /// The shape as a uniform solid, in its own frame.
    ///
    /// A plane, a height field and an open mesh have no mass. Overlapping parts of a compound count
    /// twice. Without the feature `detection` a hull is weighed by its mesh's own triangles.
    pub fn mass_properties(&self, density: f64) -> MassProperties {
        match self {
            Self::Plane | Self::HeightField(_) => MassProperties::ZERO,
            Self::Sphere { radius } => MassProperties::sphere(density, *radius),
            Self::Capsule { radius, half_length } => {
                MassProperties::capsule(density, *radius, *half_length)
            }
            Self::Cylinder { radius, half_length } => {
                MassProperties::cylinder(density, *radius, *half_length)
            }
            Self::Box { half_extents } => MassProperties::cuboid(density, half_extents),
            Self::Ellipsoid { radii } => MassProperties::ellipsoid(density, radii),
            Self::Compound(parts) => parts
                .iter()
                .map(|(pose, part)| part.mass_properties(density).transformed(pose))
                .sum(),
            Self::ConvexHull(mesh) => {
                #[cfg(feature = "detection")]
                let Ok(mesh) = crate::convex_hull(mesh.vertices()) else {
                    return MassProperties::ZERO;
                };
                mesh.mass_properties(density).unwrap_or(MassProperties::ZERO)
            }
            Self::TriangleMesh(mesh) => {
                mesh.mass_properties(density).unwrap_or(MassProperties::ZERO)
            }
        }
    }

    /// The radius of a ball about the origin that holds the shape. It is infinite for a plane.
    pub fn bounding_radius(&self) -> f64 {
        match self {
            Self::Plane => f64::INFINITY,
            Self::Sphere { radius } => *radius,
            Self::Capsule { radius, half_length } => radius + half_length,
            Self::Cylinder { radius, half_length } => radius.hypot(*half_length),
            Self::Box { half_extents } => half_extents.norm(),
            Self::Ellipsoid { radii } => radii.max(),
            Self::ConvexHull(mesh) | Self::TriangleMesh(mesh) => {
                mesh.vertices().iter().map(Vec3::norm).fold(0.0, f64::max)
            }
            Self::Compound(parts) => parts
                .iter()
                .map(|(pose, part)| pose.translation.vector.norm() + part.bounding_radius())
                .fold(0.0, f64::max),
            Self::HeightField(field) => {
                let [x, y] = field.half_extents();
                Vec3::new(x, y, field.heights().iter().fold(0.0, |z, h| h.abs().max(z))).norm()
            }
        }
    }
}

pub(crate) fn check_size(what: &'static str, value: f64) -> Result<(), ShapeError> {
    if value > 0.0 && value.is_finite() { Ok(()) } else { Err(ShapeError::Size { what, value }) }
}

pub(crate) fn is_finite(pose: &Pose) -> bool {
    pose.translation.vector.iter().chain(&pose.rotation.coords).all(|x| x.is_finite())
}

fn check_parts(parts: &[(Pose, Shape)]) -> Result<(), ShapeError> {
    if parts.is_empty() {
        return Err(ShapeError::Empty("parts"));
    }
    for (index, (pose, part)) in parts.iter().enumerate() {
        if matches!(part, Shape::Plane | Shape::TriangleMesh(_) | Shape::HeightField(_)) {
            return Err(ShapeError::CompoundPart(index));
        }
        if !is_finite(pose) {
            return Err(ShapeError::NotFinite { what: "the pose of part", index });
        }
        part.validate()?;
    }
    Ok(())
}

/// The longest `measure` of any point's offset from the first.
pub(crate) fn longest_offset(points: &[Vec3], measure: &dyn Fn(Vec3) -> Vec3) -> Option<Vec3> {
    let offsets = points.iter().map(|point| measure(point - points[0]));
    offsets.max_by(|a, b| a.norm_squared().total_cmp(&b.norm_squared()))
}

/// Checks that the points reach out along three independent directions.
pub(crate) fn check_volume(points: &[Vec3]) -> Result<(), ShapeError> {
    let farthest = |measure: &dyn Fn(Vec3) -> Vec3| {
        longest_offset(points, measure).ok_or(ShapeError::FlatHull)
    };
    let length = farthest(&|d| d)?;
    let [s, t] = perpendiculars(&length.normalize());
    let normal = length.cross(&farthest(&|d| s * s.dot(&d) + t * t.dot(&d))?).normalize();
    let thickness = farthest(&|d| normal * normal.dot(&d))?.norm();
    if thickness > 1e-9 * length.norm() { Ok(()) } else { Err(ShapeError::FlatHull) }
}
