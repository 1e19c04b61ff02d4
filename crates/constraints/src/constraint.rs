//! The extension point for joints.

use std::fmt::Debug;

use linkwork_math::{Pose, Wrench};

use crate::{Context, Jacobian, Mobilizer, Stiffness};

/// What a row or a coordinate measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Metres.
    Length,
    /// Radians.
    Angle,
    /// A row that constrains only velocities, as J v + error = 0. It has no gap to close.
    Velocity,
}

/// A constraint as plain data, from which it can be rebuilt.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Saved {
    /// Names the type.
    pub kind: String,
    /// Everything that tells two values of that type apart.
    pub parameters: Vec<f64>,
}

impl Saved {
    /// From a type's name and a value's parameters.
    pub fn new(kind: impl Into<String>, parameters: Vec<f64>) -> Self {
        Self { kind: kind.into(), parameters }
    }
}

/// A relation φ(poses, t) = 0 among bodies, with its Jacobian.
///
/// A joint needs three methods: [`rows`](Self::rows), [`error`](Self::error) and
/// [`jacobian`](Self::jacobian). If it also exposes [`coordinates`](Self::coordinates), then limits,
/// springs, armature, friction, drives and actuators work on it. It holds geometry only, in its
/// bodies' frames; which bodies those are is decided when it is added to a model.
pub trait Constraint: Debug + Send + Sync + 'static {
    /// The unit of each row of φ. There may be none, if the constraint only has coordinates.
    fn rows(&self) -> &[Unit];

    /// Writes φ, one entry a row.
    fn error(&self, context: &Context, error: &mut [f64]);

    /// Writes ∂φ/∂x, the exact derivative of [`error`](Self::error), so that φ̇ = J v. The rows
    /// start as zeros.
    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian);

    /// The number of bodies that it connects. The world counts as a body.
    fn body_count(&self) -> usize {
        2
    }

    /// Checks the parameters. The message names the cause.
    fn validate(&self) -> Result<(), String> {
        Ok(())
    }

    /// The unit of each coordinate: the motions that the constraint leaves free and measures.
    fn coordinates(&self) -> &[Unit] {
        &[]
    }

    /// Writes each coordinate. An angle counts turns by staying within half a turn of its entry in
    /// [`Context::last_coordinates`].
    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        let _ = (context, values);
    }

    /// Writes one row a coordinate, so that q̇ = J v. The rows start as zeros.
    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let _ = (context, jacobian);
    }

    /// Writes the same bits as the last two methods and returns true, if they depend on the poses alone
    /// and cost less together.
    #[doc(hidden)]
    fn coordinates_with_jacobian(&self, _: &Context, _: &mut [f64], _: &mut Jacobian) -> bool {
        false
    }

    /// Whether the coordinates depend on their last values, which must then be kept up to date at
    /// every step even if nothing reads them.
    fn counts_turns(&self) -> bool {
        true
    }

    /// Whether the coordinates' rows are the derivatives of their [`displacement`](Self::displacement).
    /// A thruster's is not, since it has a rate but no value.
    fn has_exact_rates(&self) -> bool {
        true
    }

    /// Writes the motion that leads from the coordinates `from` to `to`, measured as the rows of
    /// [`coordinate_jacobian`](Self::coordinate_jacobian) are. It is `to − from` except for a
    /// rotation vector.
    fn displacement(&self, from: &[f64], to: &[f64], displacement: &mut [f64]) {
        for ((displacement, from), to) in displacement.iter_mut().zip(from).zip(to) {
            *displacement = to - from;
        }
    }

    /// Turns `forces` that do work on changes of the coordinates' `values`, such as those of a
    /// potential, into forces along the rows of [`coordinate_jacobian`](Self::coordinate_jacobian).
    /// They are the same except for a rotation vector.
    fn forces_along_rows(&self, values: &[f64], forces: &mut [f64]) {
        let _ = (values, forces);
    }

    /// The pose of the second body in the first one's frame at these coordinates, if they fix it.
    fn relative_pose(&self, coordinates: &[f64]) -> Option<Pose> {
        let _ = coordinates;
        None
    }

    /// The same motion as a list of hinges and slides, if it is one. A joint with a
    /// [`relative_pose`](Self::relative_pose) is eliminated by the tree sweep either way, but
    /// several times faster with this.
    fn mobilizer(&self) -> Option<Mobilizer> {
        None
    }

    /// Writes the row forces with which a closed joint puts `load` on its second body, about that
    /// body's centre of mass. Forces on the coordinates account for the rest of the load.
    ///
    /// The default solves for them with the Jacobians. A closed form is only faster.
    fn row_forces(&self, context: &Context, load: &Wrench, forces: &mut [f64]) {
        crate::mobilizer::solve_row_forces(self, context, load, forces);
    }

    /// The frame in which the constraint's load on a body is reported, in that body's frame.
    fn frame(&self, body: usize) -> Pose {
        let _ = body;
        Pose::identity()
    }

    /// Adds the rotational stiffness that the row forces `forces` give each body. Without it a
    /// heavily loaded constraint still holds, but takes more passes or shorter steps.
    fn stiffness(&self, context: &Context, forces: &[f64], stiffness: &mut Stiffness) {
        let _ = (context, forces, stiffness);
    }

    /// Writes the Jacobian between two poses, for which φ(poses) − φ(start poses) = J δ exactly, with
    /// δ each body's [`Context::motion`]. Forces along such rows do no work on a closed constraint,
    /// and keep momentum if it depends on relative poses only. The rows start as zeros.
    ///
    /// The default derives it from [`error`](Self::error) and [`jacobian`](Self::jacobian). A closed
    /// form is only faster.
    fn secant_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        crate::secant::of_error(self, context, jacobian);
    }

    /// The same for the coordinates: their [`displacement`](Self::displacement) is exactly J δ, if
    /// they have [exact rates](Self::has_exact_rates).
    fn secant_coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        crate::secant::of_coordinates(self, context, jacobian);
    }

    /// Whether φ reads the time. If so, its bodies never sleep.
    fn depends_on_time(&self) -> bool {
        false
    }

    /// Writes ∂φ/∂t with the bodies held still, one entry a row. Steps do not need it.
    ///
    /// The default is a difference of fourth order, good to eight digits up to about 15 Hz.
    fn time_rates(&self, context: &Context, rates: &mut [f64]) {
        const INTERVAL: f64 = 2.5e-4;
        rates.fill(0.0);
        let (mut later, mut earlier) = (rates.to_vec(), rates.to_vec());
        for (offset, weight) in [(INTERVAL, 8.0), (2.0 * INTERVAL, -1.0)] {
            self.error(&context.with_time(context.time() + offset, context.step()), &mut later);
            self.error(&context.with_time(context.time() - offset, context.step()), &mut earlier);
            for (k, rate) in rates.iter_mut().enumerate() {
                *rate += weight * (later[k] - earlier[k]) / (12.0 * INTERVAL);
            }
        }
    }

    /// The constraint as plain data, if it can be saved.
    fn save(&self) -> Option<Saved> {
        None
    }
}
