//! Compares a constraint's Jacobians with finite differences.

use linkwork_math::{Vec3, quat_from_rotation_vector};

use crate::{BodyPose, Constraint, Context, Jacobian, Unit};

/// The nudge of the central differences, in metres and radians.
const NUDGE: f64 = 1e-6;
const COLUMNS: [&str; 6] = ["vx", "vy", "vz", "ωx", "ωy", "ωz"];

/// An entry of a Jacobian that is not the derivative of what it belongs to.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "{} {row}, body {body}, column {}: the Jacobian has {written}, but finite differences give {measured}",
    if *.is_coordinate { "coordinate" } else { "row" },
    COLUMNS[*.column % 6]
)]
#[non_exhaustive]
pub struct JacobianMismatch {
    /// Whether it is in the Jacobian of the coordinates, rather than that of the error.
    pub is_coordinate: bool,
    /// The row or the coordinate.
    pub row: usize,
    /// The body, among the constraint's own.
    pub body: usize,
    /// The column: 0 to 2 for v, and 3 to 5 for ω.
    pub column: usize,
    /// What the constraint wrote.
    pub written: f64,
    /// What finite differences give.
    pub measured: f64,
}

/// Checks that [`Constraint::jacobian`] and [`Constraint::coordinate_jacobian`] are the derivatives
/// of the error and the coordinates at `context`, where the constraint need not be closed.
///
/// Each entry must be within `tolerance · (1 + |entry|)` of a central difference, which is itself
/// good to about 1e-8. Rows of [`Unit::Velocity`] are not derivatives, and need only be finite.
pub fn check_jacobian(
    constraint: &dyn Constraint,
    context: &Context,
    tolerance: f64,
) -> Result<(), JacobianMismatch> {
    for (is_coordinate, units) in [(false, constraint.rows()), (true, constraint.coordinates())] {
        let rows = units.len();
        let mut entries = vec![[0.0; 6]; rows * constraint.body_count()];
        let mut jacobian = Jacobian::new(&mut entries, rows);
        if is_coordinate {
            constraint.coordinate_jacobian(context, &mut jacobian);
        } else {
            constraint.jacobian(context, &mut jacobian);
        }
        for (body, column) in (0..6 * constraint.body_count()).map(|i| (i / 6, i % 6)) {
            let differences = differences(constraint, context, is_coordinate, body, column);
            for (row, measured) in differences.into_iter().enumerate() {
                let written = entries[body * rows + row][column];
                let agrees = (written - measured).abs() <= tolerance * (1.0 + written.abs());
                if !(written.is_finite() && (agrees || units[row] == Unit::Velocity)) {
                    let mismatch =
                        JacobianMismatch { is_coordinate, row, body, column, written, measured };
                    return Err(mismatch);
                }
            }
        }
    }
    Ok(())
}

/// One column of a Jacobian, by central differences.
fn differences(
    constraint: &dyn Constraint,
    context: &Context,
    is_coordinate: bool,
    body: usize,
    column: usize,
) -> Vec<f64> {
    let count = constraint.body_count();
    let bodies: Vec<u32> = (0..count as u32).collect();
    let start: Vec<BodyPose> = (0..count).map(|k| *context.start_body(k)).collect();
    let rows = if is_coordinate { constraint.coordinates() } else { constraint.rows() }.len();
    let [behind, ahead] = [-NUDGE, NUDGE].map(|nudge| {
        let mut motion = [Vec3::zeros(); 2];
        motion[column / 3][column % 3] = nudge;
        let mut poses: Vec<BodyPose> = (0..count).map(|k| *context.body(k)).collect();
        poses[body] = poses[body].moved(&motion[0], &quat_from_rotation_vector(&motion[1]));
        let nudged = Context::new(&poses, &bodies)
            .with_start_poses(&start)
            .with_last_coordinates(context.last_coordinates())
            .with_time(context.time(), context.step());
        let mut values = vec![0.0; rows];
        if is_coordinate {
            constraint.coordinate_values(&nudged, &mut values);
        } else {
            constraint.error(&nudged, &mut values);
        }
        values
    });
    let mut change: Vec<f64> = ahead.iter().zip(&behind).map(|(a, b)| a - b).collect();
    if is_coordinate {
        constraint.displacement(&behind, &ahead, &mut change);
    }
    change.iter().map(|change| change / (2.0 * NUDGE)).collect()
}
