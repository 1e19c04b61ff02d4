//! What users do to a running simulation: forces, controls, poses and velocities.

use linkwork_constraints::{BodyPose, Drive};
use linkwork_math::{Pose, Twist, Vec3, Wrench};

use super::Simulation;
use crate::error::{Check, about, finite, require, valid_pose};
use crate::model::Tracking;
use crate::{ActuatorId, BodyId, CoordinateId, Error, Motion};

impl Simulation {
    /// A body's index, if `check` holds.
    pub(super) fn checked_body(&self, body: BodyId, check: Check) -> Result<usize, Error> {
        let index = self.body_index(body)?;
        let check = require(body != BodyId::WORLD, "cannot be moved").and(check);
        about("body", &self.model().parts().bodies.items[index].name, check).map(|()| index)
    }

    /// Applies a force at a point during the next step. Both are in the world.
    pub fn apply_force(&mut self, body: BodyId, force: Vec3, point: Vec3) -> Result<(), Error> {
        let arm = point - self.state.variables.poses[self.body_index(body)?].center();
        self.apply_wrench(body, Wrench::from_force_at(force, &arm))
    }

    /// Applies a torque, in world axes, during the next step.
    pub fn apply_torque(&mut self, body: BodyId, torque: Vec3) -> Result<(), Error> {
        self.apply_wrench(body, Wrench::new(Vec3::zeros(), torque))
    }

    /// Applies a wrench about the centre of mass, in world axes, during the next step. A body that is
    /// not a moving one ignores it.
    pub fn apply_wrench(&mut self, body: BodyId, wrench: Wrench) -> Result<(), Error> {
        let index = self.body_index(body)?;
        let name = &self.model().parts().bodies.items[index].name;
        about("body", name, finite("an applied load", &<[f64; 6]>::from(wrench)))?;
        let all = &mut self.state.variables;
        all.applied.resize(all.poses.len(), Wrench::ZERO);
        all.applied[index] += wrench;
        self.state.wake(index);
        Ok(())
    }

    /// Strikes a body at a point, at once. Both are in the world. Joints take their share of the
    /// impulse, and a body that is not a moving one ignores it.
    pub fn apply_impulse(&mut self, body: BodyId, impulse: Vec3, point: Vec3) -> Result<(), Error> {
        let index = self.body_index(body)?;
        let item = &self.model().parts().bodies.items[index];
        about("body", &item.name, finite("an impulse", impulse.iter().chain(&point)))?;
        if item.motion != Motion::Moving {
            return Ok(());
        }
        let mass = item.mass.transformed(&self.state.variables.poses[index].pose());
        let change = mass
            .impulse_response(&impulse, &point)
            .map_err(|error| Error::invalid("impulse", error.to_string()))?;
        self.pin_rates()?;
        self.state.variables.velocities[index] += change;
        self.state.flags.consistent = false;
        self.state.flags.unprojected = self.integrator.closes_joints();
        self.state.flags.struck = true;
        self.projector.forget_velocities();
        self.state.wake(index);
        Ok(())
    }

    /// Puts one body's frame at `pose`. The next step first closes the joints that this opens; to
    /// move a whole tree, see [`place_root`](Self::place_root).
    pub fn set_pose(&mut self, body: BodyId, pose: Pose) -> Result<(), Error> {
        let index = self.checked_body(body, valid_pose(&pose))?;
        let was_moved = self.state.moves.extract_if(.., |own| own.body == index).count() > 0;
        let velocity = if was_moved { Twist::ZERO } else { self.velocity(body)? };
        self.begin_pose_edit();
        self.put_body(index, &pose, &velocity);
        Ok(())
    }

    /// Sets the velocity of a moving or kinematic body's origin and its angular velocity, in world axes.
    pub fn set_velocity(&mut self, body: BodyId, velocity: Twist) -> Result<(), Error> {
        let motion = self.model().body(body)?.motion;
        let check =
            require(motion != Motion::Fixed, "a fixed body has no velocity; make it kinematic");
        let index = self
            .checked_body(body, check.and(finite("the velocity", &<[f64; 6]>::from(velocity))))?;
        if motion == Motion::Moving {
            self.adopt_projected_velocities();
        }
        self.state.flags.consistent = false;
        self.projector.forget_velocities();
        self.state.moves.retain(|own| own.body != index);
        let all = &mut self.state.variables;
        all.velocities[index] = velocity.shifted(&-all.poses[index].arm(&Vec3::zeros()));
        self.state.wake(index);
        Ok(())
    }

    pub(super) fn begin_pose_edit(&mut self) {
        self.adopt_projected_velocities();
        self.state.flags.poses_edited = true;
        // Whatever rested on a body that was moved must fall.
        self.state.rest_times.clear();
    }

    /// Sets a body's frame and that frame's velocity.
    pub(super) fn put_body(&mut self, index: usize, pose: &Pose, velocity: &Twist) {
        let center = self.model().parts().bodies.items[index].mass.center;
        let (all, mut pose) = (&mut self.state.variables, *pose);
        pose.rotation.renormalize_fast();
        all.poses[index] = BodyPose::new(&pose, center);
        all.velocities[index] = velocity.shifted(&(pose.rotation * center));
        all.torques[index] = Default::default();
    }

    /// Sets the force or torque on a coordinate, until it is set again. It acts as +τ on the child
    /// and −τ on the parent.
    pub fn set_effort(
        &mut self,
        coordinate: impl Into<CoordinateId>,
        effort: f64,
    ) -> Result<(), Error> {
        let index =
            self.driven_coordinate(coordinate.into(), finite("the effort", [&effort]), |state| {
                state.effort != effort
            })?;
        self.state.variables.coordinate_mut(index).effort = effort;
        Ok(())
    }

    /// The force or torque that was set on a coordinate.
    pub fn effort(&self, coordinate: impl Into<CoordinateId>) -> Result<f64, Error> {
        Ok(self.state.variables.coordinate(self.model().locate(coordinate.into())?.1).effort)
    }

    /// Sets or removes a coordinate's implicit PD drive, until it is set again.
    pub fn set_drive(
        &mut self,
        coordinate: impl Into<CoordinateId>,
        drive: Option<Drive>,
    ) -> Result<(), Error> {
        let check = drive.map_or(Ok(()), |drive| drive.validate());
        let index =
            self.driven_coordinate(coordinate.into(), check, |state| state.drive != drive)?;
        self.state.variables.coordinate_mut(index).drive = drive;
        Ok(())
    }

    /// A coordinate's drive.
    pub fn drive(&self, coordinate: impl Into<CoordinateId>) -> Result<Option<Drive>, Error> {
        Ok(self.state.variables.coordinate(self.model().locate(coordinate.into())?.1).drive)
    }

    /// Readies a coordinate for an input if that `differs` from its present one. Returns its index.
    fn driven_coordinate(
        &mut self,
        id: CoordinateId,
        check: Check,
        differs: impl FnOnce(&crate::state::CoordinateState) -> bool,
    ) -> Result<usize, Error> {
        let (joint, index) = self.model().locate(id)?;
        about("coordinate", &self.model().coordinate(id)?.name, check)?;
        if differs(&self.state.variables.coordinate(index)) {
            self.track_rows(joint)?;
            self.state.wake_joint(joint);
        }
        Ok(index)
    }

    /// Makes steps compute the rows of a joint's coordinates from now on.
    pub(super) fn track_rows(&mut self, joint: usize) -> Result<(), Error> {
        if self.state.driven[joint]
            || self.model().layout().joints[joint].tracking >= Tracking::Rows
        {
            return Ok(());
        }
        let model = self.model().clone();
        let (item, id) = (&model.parts().joints.items[joint], model.parts().joints.handle(joint));
        for (term, _) in item.terms() {
            self.track_rows(model.locate(*term)?.0)?;
        }
        for (k, index) in model.layout().joints[joint].coordinates.range().enumerate() {
            self.state.variables.values[index] =
                self.coordinate(id.coordinate(k))? - item.coordinates[k].offset;
            // A step must find its entry there.
            self.state.variables.coordinate_mut(index);
        }
        self.state.driven[joint] = true;
        self.partition.is_stale = true;
        self.projector.forget_island();
        Ok(())
    }

    /// Sets every actuator's control, in the model's order, until they are set again.
    pub fn set_controls(&mut self, controls: &[f64]) -> Result<(), Error> {
        let count = self.state.variables.actuators.len();
        if controls.len() != count {
            let cause = format!(
                "the model has {count} actuators, but {} controls were given",
                controls.len()
            );
            return Err(Error::invalid("controls", cause));
        }
        finite("a control", controls).map_err(|cause| Error::invalid("controls", cause))?;
        controls
            .iter()
            .enumerate()
            .try_for_each(|(index, &control)| self.put_control(index, control))
    }

    /// Sets one actuator's control, until it is set again.
    pub fn set_control(&mut self, actuator: ActuatorId, control: f64) -> Result<(), Error> {
        about(
            "actuator",
            &self.model().actuator(actuator)?.name,
            finite("the control", [&control]),
        )?;
        self.put_control(self.model().parts().actuators.index(actuator)?, control)
    }

    fn put_control(&mut self, index: usize, control: f64) -> Result<(), Error> {
        let last = std::mem::replace(&mut self.state.variables.actuators[index].control, control);
        if last != control && !self.state.rest_times.is_empty() {
            let actuator = &self.state.model.parts().actuators.items[index];
            if actuator.adhesion.is_some() {
                self.state.rest_times.clear();
            }
            self.state.wake_joint(self.model().locate(actuator.coordinate)?.0);
        }
        Ok(())
    }

    /// Every actuator's control, in the model's order.
    pub fn controls(&self) -> impl ExactSizeIterator<Item = f64> {
        self.state.variables.actuators.iter().map(|actuator| actuator.control)
    }

    /// Every actuator's activation, in the model's order.
    pub fn activations(&self) -> impl ExactSizeIterator<Item = f64> {
        self.state.variables.actuators.iter().map(|actuator| actuator.activation)
    }
}
