//! Pieces that several scenes are made of.

use linkwork_collision::Shape;
use linkwork_constraints::Constraint;
use linkwork_integration::{Body, BodyId, Collider, Error, Joint, ModelBuilder};
use linkwork_math::{Pose, Quat, Vec3};

pub type Color = [f32; 4];

pub const SLATE: Color = [0.33, 0.38, 0.46, 1.0];
pub const PALETTE: [Color; 5] = [
    [0.90, 0.38, 0.25, 1.0],
    [0.96, 0.70, 0.25, 1.0],
    [0.20, 0.62, 0.56, 1.0],
    [0.25, 0.48, 0.78, 1.0],
    [0.58, 0.42, 0.74, 1.0],
];

/// A uniform body of one shape.
pub struct Solid {
    pub shape: Shape,
    pub pose: Pose,
    pub mass: f64,
}

impl Solid {
    /// A capsule whose axis runs from one point to another.
    pub fn rod(from: Vec3, to: Vec3, radius: f64, mass: f64) -> Self {
        Self {
            shape: Shape::capsule(radius, 0.5 * (to - from).norm()),
            pose: between(from, to),
            mass,
        }
    }

    /// Adds it as a body that touches others.
    pub fn add(
        self,
        model: &mut ModelBuilder,
        name: impl Into<String>,
        color: Color,
    ) -> Result<BodyId, Error> {
        let body = model.add_body(self.body(name))?;
        model.add_collider(Collider::new(body, self.shape).with_color(color)).map(|_| body)
    }

    /// Adds it as the body `b{index}`, which touches nothing.
    pub fn add_link(
        self,
        model: &mut ModelBuilder,
        index: usize,
        color: Color,
    ) -> Result<BodyId, Error> {
        let body = model.add_body(self.body(format!("b{index}")))?;
        model
            .add_collider(Collider::new(body, self.shape).with_color(color).visual_only())
            .map(|_| body)
    }

    fn body(&self, name: impl Into<String>) -> Body {
        Body::moving(name, self.shape.mass_properties(1.0).with_mass(self.mass)).at(self.pose)
    }
}

/// The frame midway between two points, with its z towards the second.
pub fn between(from: Vec3, to: Vec3) -> Pose {
    let half_turn = || Quat::from_scaled_axis(Vec3::x() * std::f64::consts::PI);
    let rotation = Quat::rotation_between(&Vec3::z(), &(to - from)).unwrap_or_else(half_turn);
    Pose::from_parts((0.5 * (from + to)).into(), rotation)
}

/// A joint that starts closed, with its frame at `frame` in the world.
pub fn joint<C: Constraint>(
    model: &ModelBuilder,
    name: impl Into<String>,
    bodies: [BodyId; 2],
    frame: impl Into<Pose>,
    constraint: impl FnOnce(Pose, Pose) -> C,
) -> Result<Joint, Error> {
    let [parent, child] = model.joint_frames(bodies, &frame.into())?;
    Ok(Joint::new(name, &bodies, constraint(parent, child)))
}

pub fn add_floor(model: &mut ModelBuilder, pose: Pose) -> Result<(), Error> {
    let floor = Collider::new(BodyId::WORLD, Shape::Plane).at(pose);
    model.add_collider(floor.with_color([0.80, 0.81, 0.83, 1.0])).map(drop)
}

/// The `index`th of a sequence of points that fills [0, 1)⁴ evenly, as a stand-in for chance.
pub fn scatter(index: usize) -> [f64; 4] {
    [2.0_f64, 3.0, 7.0, 11.0].map(|prime| (0.5 + index as f64 * prime.sqrt()).fract())
}
