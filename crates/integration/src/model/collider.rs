//! Shapes on bodies, and what their surfaces are made of.

use linkwork_collision::{Filter, Shape};
use linkwork_math::Pose;

use crate::error::{Check, not_negative, require, valid_pose};
use crate::{BodyId, ColliderId, FrameId};

/// How a surface grips and bounces.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// Coulomb's μ, the same at rest and in sliding.
    pub friction: f64,
    /// The greatest torque about the normal for a unit normal force, m.
    pub torsional_friction: f64,
    /// The greatest torque against rolling for a unit normal force, m.
    pub rolling_friction: f64,
    /// The share of the speed of impact that is given back, from 0 to 1.
    pub restitution: f64,
    /// The most rows that a contact has: 1 (no friction), 3 (sliding), 4 (and torsional) or 6 (and
    /// rolling). Friction with a zero coefficient takes no rows in any case.
    pub max_rows: usize,
    /// Where two materials differ in priority, the higher one decides alone.
    pub priority: i32,
}

impl Default for Material {
    fn default() -> Self {
        Self::with_friction(0.5)
    }
}

impl Material {
    /// A material with sliding friction alone.
    pub const fn with_friction(friction: f64) -> Self {
        Self {
            friction,
            torsional_friction: 0.0,
            rolling_friction: 0.0,
            restitution: 0.0,
            max_rows: 6,
            priority: 0,
        }
    }

    /// The material of a contact between two: the one of higher priority, or else the larger of
    /// each property.
    #[must_use]
    pub fn combined(&self, other: &Self) -> Self {
        if self.priority != other.priority {
            return if self.priority > other.priority { *self } else { *other };
        }
        Self {
            friction: self.friction.max(other.friction),
            torsional_friction: self.torsional_friction.max(other.torsional_friction),
            rolling_friction: self.rolling_friction.max(other.rolling_friction),
            restitution: self.restitution.max(other.restitution),
            max_rows: self.max_rows.max(other.max_rows),
            priority: self.priority,
        }
    }

    /// The sliding, torsional and rolling coefficients that `max_rows` leaves in force.
    pub(crate) fn coefficients(&self) -> [f64; 3] {
        [(3, self.friction), (4, self.torsional_friction), (6, self.rolling_friction)]
            .map(|(rows, coefficient)| if self.max_rows >= rows { coefficient } else { 0.0 })
    }

    pub(crate) fn check(&self) -> Check {
        not_negative("friction", self.friction)?;
        not_negative("torsional friction", self.torsional_friction)?;
        not_negative("rolling friction", self.rolling_friction)?;
        require((0.0..=1.0).contains(&self.restitution), "restitution must be from 0 to 1")?;
        require([1, 3, 4, 6].contains(&self.max_rows), "a contact has 1, 3, 4 or 6 rows")
    }
}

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
