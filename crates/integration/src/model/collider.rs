//! Shapes on bodies.

use linkwork_collision::{Filter, Shape};
use linkwork_math::{Pose, Twist};

use crate::error::{Check, finite, require, valid_pose};
use crate::{BodyId, ColliderId, FrameId, Material};

/// A shape on a body, which touches others, is drawn, or both. It adds no mass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Collider {
    /// For look-up and messages; may be empty.
    pub name: String,
    /// The body that carries it.
    pub body: BodyId,
    /// Its geometry.
    pub shape: Shape,
    /// Where it is in the body's frame.
    pub pose: Pose,
    /// Its surface.
    pub material: Material,
    /// Which other colliders it touches. With `None` it touches only through a [`ContactPair`].
    pub filter: Option<Filter>,
    /// Red, green, blue and opacity, from 0 to 1. It is not drawn if the opacity is 0.
    pub color: [f32; 4],
    /// The link that has it, if its body is fused from several.
    pub link: Option<FrameId>,
    /// How far along its own x and y axes rays meet it, by default without end. With `None` they
    /// pass through.
    pub reflects: Option<[f64; 2]>,
    /// How its surface runs over it, as a belt's does, in its own frame. Only friction feels it.
    pub surface_velocity: Twist,
}

impl Collider {
    /// A shape at the origin of a body's frame, which touches everything.
    pub fn new(body: BodyId, shape: Shape) -> Self {
        Self {
            name: String::new(),
            body,
            shape,
            pose: Pose::identity(),
            material: Material::default(),
            filter: Some(Filter::default()),
            color: [0.5, 0.5, 0.5, 1.0],
            link: None,
            reflects: Some([f64::INFINITY; 2]),
            surface_velocity: Twist::ZERO,
        }
    }

    /// The same collider at `pose` in its body's frame.
    #[must_use]
    pub fn at(self, pose: Pose) -> Self {
        Self { pose, ..self }
    }

    /// The same collider with another surface.
    #[must_use]
    pub fn with_material(self, material: Material) -> Self {
        Self { material, ..self }
    }

    /// The same collider with a surface that runs at `surface_velocity`.
    #[must_use]
    pub fn with_surface_velocity(self, surface_velocity: Twist) -> Self {
        Self { surface_velocity, ..self }
    }

    /// The same collider in another colour.
    #[must_use]
    pub fn with_color(self, color: [f32; 4]) -> Self {
        Self { color, ..self }
    }

    /// The same shape, drawn but touching nothing.
    #[must_use]
    pub fn visual_only(self) -> Self {
        Self { filter: None, ..self }
    }

    pub(crate) fn check(&self) -> Check {
        self.shape.validate().map_err(|error| error.to_string())?;
        valid_pose(&self.pose)?;
        require(self.color.iter().all(|c| c.is_finite()), "the colour must be finite")?;
        require(
            self.reflects.iter().flatten().all(|&x| x > 0.0),
            "it must reflect over some extent",
        )?;
        finite("the surface velocity", &<[f64; 6]>::from(self.surface_velocity))?;
        self.material.check()
    }
}

/// Two colliders that touch whatever their filters and exclusions say, with a material of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ContactPair {
    /// The two colliders.
    pub colliders: [ColliderId; 2],
    /// The material of their contacts.
    pub material: Material,
}
