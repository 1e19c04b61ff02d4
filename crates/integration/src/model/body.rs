//! Bodies, and the named frames that ride on them.

use linkwork_collision::Shape;
use linkwork_math::{MassProperties, Mat3, Pose, Twist, Vec3};

use crate::error::{Check, finite, not_negative, require, valid_pose};
use crate::{BodyId, CoordinateId, FrameId};

/// What moves a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Motion {
    /// Forces, joints and contacts move it.
    Moving,
    /// It keeps the velocity that it is given, whatever pushes on it.
    Kinematic,
    /// It stays where it is put.
    Fixed,
}

/// A rigid body.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Body {
    /// For messages and recordings.
    pub name: String,
    /// What moves it.
    pub motion: Motion,
    /// In the body's frame. Only a moving body's affects the motion.
    pub mass: MassProperties,
    /// The body's frame in the world, at the start.
    pub pose: Pose,
    /// The velocity of that frame's origin at the start, in world axes.
    pub velocity: Twist,
    /// The share of gravity that it feels.
    pub gravity_scale: f64,
}

impl Body {
    /// A body that forces move, at rest at the origin.
    pub fn moving(name: impl Into<String>, mass: MassProperties) -> Self {
        let (name, pose) = (name.into(), Pose::identity());
        Self { name, motion: Motion::Moving, mass, pose, velocity: Twist::ZERO, gravity_scale: 1.0 }
    }

    /// A body that keeps the velocity it is given.
    pub fn kinematic(name: impl Into<String>) -> Self {
        Self { motion: Motion::Kinematic, ..Self::moving(name, MassProperties::ZERO) }
    }

    /// A body that stays where it is put.
    pub fn fixed(name: impl Into<String>) -> Self {
        Self { motion: Motion::Fixed, ..Self::moving(name, MassProperties::ZERO) }
    }

    /// The same body, starting at `pose`.
    #[must_use]
    pub fn at(self, pose: Pose) -> Self {
        Self { pose, ..self }
    }

    /// The same body, starting with `velocity`.
    #[must_use]
    pub fn with_velocity(self, velocity: Twist) -> Self {
        Self { velocity, ..self }
    }

    pub(crate) fn check(&self) -> Check {
        valid_pose(&self.pose)?;
        finite("the velocity", &<[f64; 6]>::from(self.velocity))?;
        finite("the gravity scale", [&self.gravity_scale])?;
        if self.motion == Motion::Moving {
            return self.mass.validate().map_err(|error| error.to_string());
        }
        not_negative("the mass", self.mass.mass)?;
        finite("the centre of mass", &self.mass.center)?;
        let may_move = self.motion == Motion::Kinematic || self.velocity == Twist::ZERO;
        require(may_move, "a fixed body has no velocity; make it kinematic")
    }
}

/// A named frame. The links of a model file are frames, since several may be fused into one body.
/// A body that has no link gets one of its own name when the model is built.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// For look-up and recordings.
    pub name: String,
    /// The body that carries it.
    pub body: BodyId,
    /// Where it is in that body's frame, when the coordinates of `path` are at their offsets.
    pub pose: Pose,
    /// For a massless link part way along a compound joint, the axes between `body` and the link:
    /// the frame is at body · Π motion(qᵢ − offsetᵢ) · pose.
    pub path: Vec<FrameAxis>,
    /// A link's own mass. `None` marks a frame that is no link, which recordings leave out.
    pub link_mass: Option<f64>,
    /// The link above a link, or the link that any other frame is on. With `None` the joints decide,
    /// and a body's first link stands for the body.
    pub parent: Option<FrameId>,
    /// What it stands for.
    pub kind: FrameKind,
}

/// What a [`Frame`] stands for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FrameKind {
    /// A marker, or a link of which only the mass is known.
    Plain,
    /// A link, with its share of its body's mass in its own frame.
    Link(MassProperties),
    /// A site, with the zone in which its sensors feel contacts.
    Site(Shape),
    /// A geom whose frame is not that of a collider.
    Geom,
    /// A link's centre of mass and principal axes, which follow its [parameters](crate::Model::parameter).
    Inertial,
}

/// One hinge or slide on the way from a body to a [`Frame`], in that body's frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FrameAxis {
    /// An angle turns the frame about the axis, and a length moves it along the axis.
    pub coordinate: CoordinateId,
    /// A point of the axis.
    pub point: Vec3,
    /// The axis's unit direction.
    pub direction: Vec3,
}

impl FrameAxis {
    /// The axis through `point` along `direction`.
    pub fn new(coordinate: CoordinateId, point: Vec3, direction: Vec3) -> Self {
        Self { coordinate, point, direction: direction.normalize() }
    }
}

impl Frame {
    /// A marker on a body, such as a tool tip.
    pub fn new(name: impl Into<String>, body: BodyId, pose: Pose) -> Self {
        let (name, kind) = (name.into(), FrameKind::Plain);
        Self { name, body, pose, path: Vec::new(), link_mass: None, parent: None, kind }
    }

    /// A marker whose sensors feel contacts within `zone`.
    pub fn site(name: impl Into<String>, body: BodyId, pose: Pose, zone: Shape) -> Self {
        Self { kind: FrameKind::Site(zone), ..Self::new(name, body, pose) }
    }

    pub(crate) fn zone(&self) -> Option<&Shape> {
        if let FrameKind::Site(zone) = &self.kind { Some(zone) } else { None }
    }

    /// A link's mass in its own frame. If no more is known, it is all at the origin.
    pub(crate) fn own_mass(&self) -> MassProperties {
        match self.kind {
            FrameKind::Link(mass) => mass,
            _ => MassProperties::new(self.link_mass.unwrap_or(0.0), Vec3::zeros(), Mat3::zeros()),
        }
    }

    /// A link that contributes `mass` to `body`.
    pub fn link(name: impl Into<String>, body: BodyId, pose: Pose, mass: f64) -> Self {
        Self { link_mass: Some(mass), ..Self::new(name, body, pose) }
    }

    pub(crate) fn check(&self) -> Check {
        valid_pose(&self.pose)?;
        for axis in &self.path {
            finite("an axis", axis.point.iter().chain(&axis.direction))?;
        }
        self.zone().map_or(Ok(()), Shape::validate).map_err(|error| error.to_string())?;
        let own = self.own_mass();
        finite("the link's mass", own.center.iter().chain(&own.inertia).chain([&own.mass]))?;
        not_negative("the mass", self.link_mass.unwrap_or(0.0))
    }
}
