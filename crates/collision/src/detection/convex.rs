//! Convex shapes, and the questions that the narrow phase asks of them.

use std::sync::Arc;

use linkwork_math::{Mat3, Pose, Vec3};

use super::bounds::Bounds;
use super::hull::Polyhedron;
use super::surface::Triangle;

/// A pose whose rotation is a matrix.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub rotation: Mat3,
    pub position: Vec3,
}

impl Frame {
    pub const IDENTITY: Self = Self::at(0.0);
    pub const NOWHERE: Self = Self::at(f64::NAN);

    const fn at(x: f64) -> Self {
        Self {
            rotation: Mat3::new(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0),
            position: Vec3::new(x, x, x),
        }
    }

    #[inline]
    pub fn axis(&self, index: usize) -> Vec3 {
        Vec3::from(self.rotation.data.0[index])
    }

    #[inline]
    pub fn vector_out(&self, local: &Vec3) -> Vec3 {
        self.axis(0) * local.x + self.axis(1) * local.y + self.axis(2) * local.z
    }

    #[inline]
    pub fn vector_in(&self, vector: &Vec3) -> Vec3 {
        Vec3::new(self.axis(0).dot(vector), self.axis(1).dot(vector), self.axis(2).dot(vector))
    }

    #[inline]
    pub fn point_out(&self, local: &Vec3) -> Vec3 {
        self.position + self.vector_out(local)
    }

    #[inline]
    pub fn point_in(&self, point: &Vec3) -> Vec3 {
        self.vector_in(&(point - self.position))
    }

    /// `other`, seen from this frame.
    #[inline(always)]
    pub fn frame_in(&self, other: &Self) -> Self {
        let axis = |i: usize| self.vector_in(&other.axis(i)).into();
        let axes = [axis(0), axis(1), axis(2)];
        Self { rotation: axes.into(), position: self.point_in(&other.position) }
    }

    /// `local`, which is given in this frame, seen from outside.
    #[inline(always)]
    pub fn frame_out(&self, local: &Self) -> Self {
        let axis = |i: usize| self.vector_out(&local.axis(i)).into();
        let axes = [axis(0), axis(1), axis(2)];
        Self { rotation: axes.into(), position: self.point_out(&local.position) }
    }

    /// The half extents of the bounds of a box in this frame.
    #[inline]
    pub fn extents_out(&self, half: &Vec3) -> Vec3 {
        self.axis(0).abs() * half.x + self.axis(1).abs() * half.y + self.axis(2).abs() * half.z
    }
}

impl From<&Pose> for Frame {
    #[inline]
    fn from(pose: &Pose) -> Self {
        Self {
            rotation: pose.rotation.to_rotation_matrix().into_inner(),
            position: pose.translation.vector,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Convex {
    /// A sphere or capsule: a segment along z, called its core, and a radius around it.
    Round {
        radius: f64,
        half_length: f64,
    },
    Box(Vec3),
    Cylinder {
        radius: f64,
        half_length: f64,
    },
    Ellipsoid(Vec3),
    Hull(Arc<Polyhedron>),
    Triangle(Triangle),
}

/// A convex shape somewhere.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub shape: &'a Convex,
    pub frame: &'a Frame,
}

impl Convex {
    /// The radius around the core. Every shape but a round one is its own core.
    #[inline]
    pub fn rounding(&self) -> f64 {
        if let Self::Round { radius, .. } = self { *radius } else { 0.0 }
    }

    /// Half the least width, which scales every tolerance. A triangle leaves that to the other shape.
    #[inline]
    pub fn thickness(&self) -> f64 {
        match self {
            Self::Round { radius, .. } => *radius,
            Self::Box(half) | Self::Ellipsoid(half) => half.x.min(half.y).min(half.z),
            Self::Cylinder { radius, half_length } => radius.min(*half_length),
            Self::Hull(hull) => hull.thickness,
            Self::Triangle(_) => f64::INFINITY,
        }
    }

    /// Whether it touches any other convex shape in a single point.
    #[inline]
    pub fn is_strictly_convex(&self) -> bool {
        matches!(self, Self::Round { half_length: 0.0, .. } | Self::Ellipsoid(_))
    }

    /// Whether turning moves its nearest point along its surface, so that the motion of that point does
    /// not tell whether a gap could close.
    #[inline]
    pub fn rolls(&self) -> bool {
        matches!(self, Self::Ellipsoid(_))
    }

    /// Whether its core has flat faces and straight edges only.
    #[inline]
    pub fn has_flat_core(&self) -> bool {
        !matches!(self, Self::Cylinder { .. } | Self::Ellipsoid(_))
    }

    /// The farthest point along `direction` of the core, with its faces moved in by up to `inset`.
    #[inline]
    fn support(&self, direction: &Vec3, inset: f64) -> Vec3 {
        match self {
            Self::Round { half_length, .. } => {
                Vec3::new(0.0, 0.0, half_length.copysign(direction.z))
            }
            Self::Box(half) => half.zip_map(direction, |h, d| (h - inset).copysign(d)),
            Self::Cylinder { radius, half_length } => {
                let across = direction.xy().norm();
                let scale = if across > 0.0 { (radius - inset) / across } else { 0.0 };
                Vec3::new(
                    direction.x * scale,
                    direction.y * scale,
                    (half_length - inset).copysign(direction.z),
                )
            }
            Self::Ellipsoid(radii) => {
                let radii = radii.add_scalar(-inset);
                radii.component_mul(&radii.component_mul(direction).normalize())
            }
            Self::Hull(hull) => {
                let vertex = hull.vertices[hull.support(direction)];
                if inset == 0.0 {
                    vertex
                } else {
                    vertex + (hull.center - vertex) * (inset / hull.radius)
                }
            }
            Self::Triangle(triangle) => triangle.corners[triangle.ranked(direction)[0]],
        }
    }
}

impl Placed<'_> {
    /// The farthest point along `direction` of the core, with its faces moved in by up to `inset`.
    #[inline]
    pub fn core_support(&self, direction: &Vec3, inset: f64) -> Vec3 {
        self.frame.point_out(&self.shape.support(&self.frame.vector_in(direction), inset))
    }

    /// The farthest point along a unit direction.
    #[inline]
    pub fn support(&self, direction: &Vec3) -> Vec3 {
        self.core_support(direction, 0.0) + direction * self.shape.rounding()
    }

    /// The width of the empty slab between this shape and `other`, across the unit `normal`.
    #[inline]
    pub fn separation(&self, other: &Placed, normal: &Vec3) -> f64 {
        normal.dot(&(other.support(&-normal) - self.support(normal)))
    }

    /// A point inside.
    pub fn center(&self) -> Vec3 {
        match self.shape {
            Convex::Hull(hull) => self.frame.point_out(&hull.center),
            Convex::Triangle(triangle) => {
                self.frame.point_out(&(triangle.corners.iter().sum::<Vec3>() / 3.0))
            }
            _ => self.frame.position,
        }
    }

    /// The outward normal of the flat face that looks most nearly along `direction`.
    pub fn face_normal(&self, direction: &Vec3) -> Option<Vec3> {
        let local = self.frame.vector_in(direction);
        let normal = match self.shape {
            Convex::Round { .. } | Convex::Ellipsoid(_) => return None,
            Convex::Box(_) => Vec3::ith(local.iamax(), local[local.iamax()].signum()),
            Convex::Cylinder { .. } => Vec3::new(0.0, 0.0, local.z.signum()),
            Convex::Hull(hull) => hull.faces[hull.leading_edge(&local).face].normal,
            Convex::Triangle(triangle) => triangle.normal * triangle.normal.dot(&local).signum(),
        };
        Some(self.frame.vector_out(&normal))
    }

    #[inline(always)]
    pub fn bounds(&self) -> Bounds {
        let frame = self.frame;
        let half_extents = match self.shape {
            Convex::Round { radius, half_length } => {
                frame.axis(2).map(|x| x.abs() * half_length + radius)
            }
            Convex::Box(half) => frame.extents_out(half),
            Convex::Cylinder { radius, half_length } => {
                let across = frame.axis(0).zip_map(&frame.axis(1), |x, y| (x * x + y * y).sqrt());
                frame.axis(2).abs() * *half_length + across * *radius
            }
            Convex::Ellipsoid(radii) => {
                Vec3::from_fn(|i, _| frame.rotation.row(i).transpose().component_mul(radii).norm())
            }
            Convex::Hull(hull) => return frame_bounds(frame, &hull.bounds),
            Convex::Triangle(triangle) => {
                return frame_bounds(frame, &Bounds::of_points(&triangle.corners));
            }
        };
        Bounds::around(&frame.position, &half_extents)
    }
}

/// The bounds of a box that is aligned with `frame`.
pub fn frame_bounds(frame: &Frame, local: &Bounds) -> Bounds {
    Bounds::around(&frame.point_out(&local.center()), &frame.extents_out(&local.half_extents()))
}
