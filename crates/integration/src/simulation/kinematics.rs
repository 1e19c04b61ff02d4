//! Reading poses, velocities and coordinates.

use linkwork_constraints::{Context, Jacobian, Unit};
use linkwork_math::{Pose, Quat, Twist, Vec3, Wrench};

use super::Simulation;
use crate::model::polynomial;
use crate::{BodyId, CoordinateId, Error, Frame, FrameId};

/// A row of a Jacobian: each body's index with its six columns.
pub(super) type Row = Vec<(usize, Wrench)>;

/// Adds `scale` times one body's columns to a row.
pub(super) fn add_to_row(row: &mut Row, body: usize, columns: Wrench, scale: f64) {
    match row.iter_mut().find(|entry| entry.0 == body) {
        Some(entry) => entry.1 += columns * scale,
        None => row.push((body, columns * scale)),
    }
}

impl Simulation {
    #[inline]
    pub(super) fn body_index(&self, body: BodyId) -> Result<usize, Error> {
        self.model().parts().bodies.index(body)
    }

    /// Where a body's frame is in the world.
    pub fn pose(&self, body: BodyId) -> Result<Pose, Error> {
        Ok(self.state.variables.poses[self.body_index(body)?].pose())
    }

    /// The velocity of the origin of a body's frame, and its angular velocity, in world axes.
    ///
    /// After a step that the tree sweep did not take, the first velocity or rate read costs one solve,
    /// which projects the velocities onto the joints at the new pose.
    pub fn velocity(&self, body: BodyId) -> Result<Twist, Error> {
        let index = self.body_index(body)?;
        Ok(self.reported_velocities()[index]
            .shifted(&self.state.variables.poses[index].arm(&Vec3::zeros())))
    }

    /// Where a frame is in the world.
    pub fn frame_pose(&self, frame: FrameId) -> Result<Pose, Error> {
        self.follow_path(self.model().frame(frame)?, |_, _| Ok(()))
    }

    /// The velocity of a frame's origin, and its angular velocity, in world axes.
    pub fn frame_velocity(&self, frame: FrameId) -> Result<Twist, Error> {
        let frame = self.model().frame(frame)?;
        let origin = self.pose(frame.body)?.translation.vector;
        let mut velocity = self.velocity(frame.body)?;
        let pose = self.follow_path(frame, |coordinate, motion| {
            velocity += motion.shifted(&origin) * self.rate(coordinate)?;
            Ok(())
        })?;
        Ok(velocity.shifted(&(pose.translation.vector - origin)))
    }

    /// Walks from a frame's body to the frame, passing each axis's unit motion at the world's origin.
    fn follow_path(
        &self,
        frame: &Frame,
        mut visit: impl FnMut(CoordinateId, Twist) -> Result<(), Error>,
    ) -> Result<Pose, Error> {
        let mut pose = self.pose(frame.body)?;
        for axis in &frame.path {
            let id = axis.coordinate;
            let q = self.coordinate(id)? - self.model().coordinate(id)?.offset;
            let (direction, point) = (
                pose.rotation * axis.direction,
                pose.rotation * axis.point + pose.translation.vector,
            );
            if self.model().joint(id.joint())?.coordinate_units()[id.index()] == Unit::Angle {
                visit(id, Twist::new(point.cross(&direction), direction))?;
                pose *= Pose::rotation_wrt_point(
                    Quat::from_scaled_axis(axis.direction * q),
                    axis.point.into(),
                );
            } else {
                visit(id, Twist::new(direction, Vec3::zeros()))?;
                pose.translation.vector += direction * q;
            }
        }
        Ok(pose * frame.pose)
    }

    /// The value of a coordinate. An angle counts turns.
    pub fn coordinate(&self, coordinate: impl Into<CoordinateId>) -> Result<f64, Error> {
        let id = coordinate.into();
        let (index, _) = self.model().locate(id)?;
        let joint = &self.model().parts().joints.items[index];
        let mut value = joint.coordinates[id.index()].offset;
        if let Some(constraint) = joint.constraint() {
            let (mut few, mut many) = ([0.0; 6], Vec::new());
            let values = few.get_mut(..joint.coordinates.len()).unwrap_or_else(|| {
                many.resize(joint.coordinates.len(), 0.0);
                &mut many
            });
            constraint.coordinate_values(&self.context(index), values);
            value += values[id.index()];
        }
        for (term, coefficients) in joint.terms() {
            value += polynomial(coefficients, self.coordinate(*term)?).0;
        }
        Ok(value)
    }

    /// The rate of a coordinate. A ball joint's three are the relative angular velocity in the
    /// child's joint frame.
    pub fn rate(&self, coordinate: impl Into<CoordinateId>) -> Result<f64, Error> {
        self.rate_with(coordinate.into(), self.reported_velocities())
    }

    pub(super) fn rate_with(
        &self,
        coordinate: CoordinateId,
        velocities: &[Twist],
    ) -> Result<f64, Error> {
        Ok(self
            .coordinate_row(coordinate)?
            .iter()
            .map(|(body, row)| row.power(&velocities[*body]))
            .sum())
    }

    /// A coordinate's row of the Jacobian: the wrench that a unit force on it puts on each body, about
    /// the centre of mass and in world axes.
    pub fn coordinate_jacobian(
        &self,
        coordinate: impl Into<CoordinateId>,
    ) -> Result<Vec<(BodyId, Wrench)>, Error> {
        let row = self.coordinate_row(coordinate.into())?;
        Ok(row
            .into_iter()
            .map(|(body, columns)| (self.model().parts().bodies.handle(body), columns))
            .collect())
    }

    pub(super) fn coordinate_row(&self, id: CoordinateId) -> Result<Row, Error> {
        let (index, _) = self.model().locate(id)?;
        let (joint, mut row) = (&self.model().parts().joints.items[index], Row::new());
        if let Some(constraint) = joint.constraint() {
            let (bodies, count) = (self.model().layout().bodies_of(index), joint.coordinates.len());
            let mut entries = vec![[0.0; 6]; bodies.len() * count];
            constraint
                .coordinate_jacobian(&self.context(index), &mut Jacobian::new(&mut entries, count));
            row.extend(
                bodies
                    .iter()
                    .zip(entries.chunks(count))
                    .map(|(&body, block)| (body as usize, block[id.index()].into())),
            );
        }
        for (term, coefficients) in joint.terms() {
            let (_, slope) = polynomial(coefficients, self.coordinate(*term)?);
            self.coordinate_row(*term)?
                .into_iter()
                .for_each(|(body, columns)| add_to_row(&mut row, body, columns, slope));
        }
        Ok(row)
    }

    /// What a joint's constraint sees in the present state.
    pub(crate) fn context(&self, joint: usize) -> Context<'_> {
        let (all, layout) = (&self.state.variables, self.model().layout());
        Context::new(&all.poses, layout.bodies_of(joint))
            .with_last_coordinates(&all.values[layout.joints[joint].coordinates.range()])
            .with_time(all.time, 0.0)
    }
}
