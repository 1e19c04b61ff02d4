//! The compound joint.

mod axis;
mod closed;
mod general;

use linkwork_math::{Pose, Vec3, Wrench};

pub use self::axis::Axis;
use self::closed::ClosedForm;
use self::general::General;
use crate::mobilizer::solve_row_forces;
use crate::parts::{Frames, Spherical, check_point, units};
use crate::{Constraint, Context, Jacobian, Mobilizer, Saved, Stiffness, Unit};

/// An ordered list of one to six hinges and slides with no bodies between them.
///
/// Each axis is carried by those before it, as the joints of one MJCF body are: the child's pose in
/// the parent is `frame_0 · Π motion(qᵢ) · frame_1⁻¹`. The axes need not meet or be perpendicular.
/// There is a coordinate for each axis and a row for each of the other freedoms. Angles count
/// turns, and stay on the branch of the last coordinates.
///
/// At a singular pose, such as gimbal lock, the coordinates stay finite but the rows do not forbid
/// the one motion that the axes have lost.
#[derive(Clone, Debug)]
pub struct Compound {
    method: Method,
    rows: &'static [Unit],
    coordinates: Vec<Unit>,
    frames: Frames,
    axes: Vec<Axis>,
    ball: Option<Vec3>,
}

#[derive(Clone, Debug)]
enum Method {
    Closed(ClosedForm),
    General(General),
}

impl Compound {
    /// From the joint's frame in the parent and in the child, and the axes from parent to child.
    pub fn new(frame_0: Pose, frame_1: Pose, axes: Vec<Axis>) -> Self {
        Self::build(Frames([frame_0, frame_1]), axes, None)
    }

    /// Ends a list of slides with a ball joint at `point` of the joint's frame. That adds three
    /// coordinates, which are those of a [`Ball`](crate::Ball).
    #[must_use]
    pub fn with_ball(self, point: Vec3) -> Self {
        Self::build(self.frames, self.axes, Some(point))
    }

    /// The hinges and slides, from parent to child.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The centre of the ball that follows the axes, if there is one.
    pub fn ball(&self) -> Option<Vec3> {
        self.ball
    }

    fn build(frames: Frames, axes: Vec<Axis>, ball: Option<Vec3>) -> Self {
        let mut coordinates: Vec<_> = axes.iter().map(Axis::unit).collect();
        coordinates.extend(units(0, if ball.is_some() { 3 } else { 0 }));
        let (lengths, method) = match ClosedForm::find(&frames, &axes, ball) {
            Some(form) => (form.lengths(), Method::Closed(form)),
            None => {
                let general = General::new(&frames, &axes[..axes.len().min(6)]);
                (general.lengths(), Method::General(general))
            }
        };
        let rows = units(lengths, 6_usize.saturating_sub(coordinates.len() + lengths));
        Self { method, rows, coordinates, frames, axes, ball }
    }
}

impl Constraint for Compound {
    fn rows(&self) -> &[Unit] {
        self.rows
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        match &self.method {
            Method::Closed(form) => form.error(context, error),
            Method::General(general) => general.error(context, &mut error[..self.rows.len()]),
        }
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        match &self.method {
            Method::Closed(form) => form.jacobian(context, jacobian),
            Method::General(general) => general.jacobian(context, jacobian),
        }
    }

    fn validate(&self) -> Result<(), String> {
        self.frames.validate()?;
        let count = self.coordinates.len();
        if !(1..=6).contains(&count) {
            return Err(format!("a compound joint has 1 to 6 freedoms, not {count}"));
        }
        self.axes.iter().enumerate().try_for_each(|(index, axis)| axis.validate(index))?;
        if let Some(point) = &self.ball {
            check_point("the ball's point", point)?;
            if self.axes.iter().any(Axis::is_hinge) {
                return Err("only slides may precede a ball; put a body between them".into());
            }
        }
        match General::new(&self.frames, &self.axes).dependent_axis() {
            Some(index) => Err(format!(
                "axis {index} is dependent: the axes before it already allow its motion"
            )),
            None => Ok(()),
        }
    }

    fn coordinates(&self) -> &[Unit] {
        &self.coordinates
    }

    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        match &self.method {
            Method::Closed(form) => form.coordinate_values(context, values),
            Method::General(general) => {
                general.coordinate_values(context, &mut values[..self.axes.len()]);
            }
        }
    }

    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        match &self.method {
            Method::Closed(form) => form.coordinate_jacobian(context, jacobian),
            Method::General(general) => general.coordinate_jacobian(context, jacobian),
        }
    }

    fn counts_turns(&self) -> bool {
        self.axes.iter().any(Axis::is_hinge)
    }

    fn forces_along_rows(&self, values: &[f64], forces: &mut [f64]) {
        if self.ball.is_some() {
            let n = self.axes.len();
            Spherical::forces_along_rows(&values[n..], &mut forces[n..]);
        }
    }

    fn displacement(&self, from: &[f64], to: &[f64], displacement: &mut [f64]) {
        let n = self.axes.len();
        for i in 0..n {
            displacement[i] = to[i] - from[i];
        }
        if self.ball.is_some() {
            Spherical::displacement(&from[n..], &to[n..], &mut displacement[n..]);
        }
    }

    fn relative_pose(&self, coordinates: &[f64]) -> Option<Pose> {
        if coordinates.len() != self.coordinates.len() {
            return None;
        }
        let motions = self.axes.iter().zip(coordinates).map(|(axis, &q)| axis.motion(q));
        let ball = self.ball.map(|point| {
            let turn = Spherical::rotation(&coordinates[self.axes.len()..]);
            Pose::rotation_wrt_point(turn, point.into())
        });
        Some(self.frames.relative_pose(motions.chain(ball).fold(Pose::identity(), |a, b| a * b)))
    }

    fn mobilizer(&self) -> Option<Mobilizer> {
        Some(Mobilizer { ball: self.ball, ..Mobilizer::new(self.frames.0, self.axes.clone()) })
    }

    fn row_forces(&self, context: &Context, load: &Wrench, forces: &mut [f64]) {
        match &self.method {
            Method::Closed(form) => form.row_forces(context, load, forces),
            Method::General(_) => solve_row_forces(self, context, load, forces),
        }
    }

    fn frame(&self, body: usize) -> Pose {
        self.frames.get(body)
    }

    fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        let forces = &forces[..self.rows.len()];
        match &self.method {
            Method::Closed(form) => form.stiffness(context, forces, stiffness),
            Method::General(general) => general.stiffness(context, forces, stiffness),
        }
    }

    fn save(&self) -> Option<Saved> {
        let axes: Vec<_> = self.axes.iter().flat_map(Axis::parameters).collect();
        let kind = if self.ball.is_some() { "compound-ball" } else { "compound" };
        self.frames.save(kind, self.ball.iter().flatten().chain(&axes))
    }
}
