//! Reading the forces of the last step.

use linkwork_constraints::Jacobian;
use linkwork_math::{Pose, Vec3, Wrench};

use super::Simulation;
use crate::state::Cause;
use crate::{ActuatorId, BodyId, Contact, CoordinateId, Error, JointId};

/// The forces on one coordinate, by cause, in N or N m.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CoordinateForces {
    /// The effort, the drive and the actuators.
    pub drive: f64,
    /// The limits.
    pub limit: f64,
    /// Dry friction.
    pub friction: f64,
    /// The spring, the damper and the armature's inertia.
    pub passive: f64,
}

/// The load that a joint puts on one body, by cause, about the origin of the joint's frame.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct JointForces {
    /// The joint's frame on that body, in the world.
    pub frame: Pose,
    /// The rows that the joint locks.
    pub constraint: Wrench,
    /// Efforts, drives and actuators.
    pub drive: Wrench,
    /// Limits.
    pub limit: Wrench,
    /// Dry friction.
    pub friction: Wrench,
    /// Springs, dampers and armature.
    pub passive: Wrench,
}

impl JointForces {
    /// The sum of all causes.
    pub fn total(&self) -> Wrench {
        self.constraint + self.drive + self.limit + self.friction + self.passive
    }

    /// Turns wrenches in world axes, as a simulation gives them, into the axes of the joint's frame.
    #[must_use]
    pub fn in_joint_frame(&self) -> Self {
        let turn = self.frame.rotation.inverse();
        self.map(|wrench| Wrench::new(turn * wrench.force, turn * wrench.torque))
    }

    fn map(&self, change: impl Fn(Wrench) -> Wrench) -> Self {
        let [constraint, drive, limit, friction, passive] =
            [self.constraint, self.drive, self.limit, self.friction, self.passive].map(change);
        Self { frame: self.frame, constraint, drive, limit, friction, passive }
    }
}

impl Simulation {
    /// The contacts that touched or bore a load in the last step.
    pub fn contacts(&self) -> impl Iterator<Item = &Contact> + Clone {
        self.state
            .contacts
            .iter()
            .filter(|contact| contact.gap <= 0.0 || contact.wrench != Wrench::ZERO)
    }

    /// The load that all contacts put on a body in the last step, about its centre of mass.
    pub fn contact_wrench(&self, body: BodyId) -> Result<Wrench, Error> {
        self.body_index(body)?;
        let on_body = |contact: &Contact| {
            Some(contact.body_wrenches()[contact.bodies.iter().position(|&other| other == body)?])
        };
        Ok(self
            .state
            .contacts
            .iter()
            .filter_map(on_body)
            .fold(Wrench::ZERO, |sum, wrench| sum + wrench))
    }

    /// The force that all contacts put on each link in the last step, in the order of the frames that
    /// are links. Unlike [`contact_wrench`](Self::contact_wrench) it tells fused links apart.
    pub fn contact_forces(&self) -> Result<Vec<Vec3>, Error> {
        let model = self.model();
        // The world's share goes after the frames'.
        let mut forces = vec![Vec3::zeros(); model.frames().len() + 1];
        for contact in &self.state.contacts {
            for (collider, sign) in contact.colliders.into_iter().zip([-1.0, 1.0]) {
                forces[model.hierarchy().link(model, collider.into())?] +=
                    contact.wrench.force * sign;
            }
        }
        let links = model.frames().zip(forces).filter(|((_, frame), _)| frame.link_mass.is_some());
        Ok(links.map(|(_, force)| force).collect())
    }

    /// The force that an actuator put on its coordinate in the last step, gear included. For one of
    /// adhesion, it is the pull that its control asks for.
    pub fn actuator_force(&self, actuator: ActuatorId) -> Result<f64, Error> {
        let state =
            &self.state.variables.actuators[self.model().parts().actuators.index(actuator)?];
        let item = self.model().actuator(actuator)?;
        Ok(if item.adhesion.is_some() { item.pull(state) } else { state.force })
    }

    /// The forces on a coordinate in the last step.
    pub fn coordinate_forces(
        &self,
        coordinate: impl Into<CoordinateId>,
    ) -> Result<CoordinateForces, Error> {
        let (id, all) = (coordinate.into(), &self.state.variables);
        let (_, index) = self.model().locate(id)?;
        let state = all.coordinate(index);
        let actuators = self.model().layout().actuators_on(index);
        let actuation: f64 = actuators.map(|actuator| all.actuators[actuator].force).sum();
        let force = |cause: Cause| state.forces[cause as usize];
        Ok(CoordinateForces {
            drive: state.last_effort + force(Cause::Drive) + actuation,
            limit: force(Cause::LowerStop) + force(Cause::UpperStop),
            friction: force(Cause::Friction),
            passive: force(Cause::Passive),
        })
    }

    /// The multiplier λ of each row that a joint locks, in the last step: the force along that row, in
    /// N or N m. A locked coupling has one.
    pub fn multipliers(&self, joint: JointId) -> Result<Vec<f64>, Error> {
        let rows = self.model().layout().joints[self.model().parts().joints.index(joint)?].rows;
        Ok(self.state.variables.row_forces[rows.range()].to_vec())
    }

    /// The load that a joint put on its last body, the child, in the last step. World axes.
    pub fn joint_forces(&self, joint: JointId) -> Result<JointForces, Error> {
        let parts = self.model().parts();
        let child = self
            .model()
            .layout()
            .bodies_of(parts.joints.index(joint)?)
            .last()
            .copied()
            .unwrap_or(0);
        self.joint_forces_on(joint, parts.bodies.handle(child as usize))
    }

    /// The load that a joint put on one of its bodies in the last step. World axes.
    pub fn joint_forces_on(&self, joint: JointId, body: BodyId) -> Result<JointForces, Error> {
        let (model, all, body) = (self.model(), &self.state.variables, self.body_index(body)?);
        let (index, item) = (model.parts().joints.index(joint)?, model.joint(joint)?);
        let bodies = model.layout().bodies_of(index);
        let Some(slot) = bodies.iter().position(|&other| other as usize == body) else {
            let cause = format!("does not act on body {:?}", model.parts().bodies.items[body].name);
            return Err(Error::invalid(format!("joint {:?}", item.name), cause));
        };
        let frame =
            all.poses[body].pose() * item.constraint().map_or(Pose::identity(), |c| c.frame(slot));
        let zero = Wrench::ZERO;
        let mut forces = JointForces {
            frame,
            constraint: zero,
            drive: zero,
            limit: zero,
            friction: zero,
            passive: zero,
        };

        let row_forces = &all.row_forces[model.layout().joints[index].rows.range()];
        if let Some(constraint) = item.constraint() {
            let mut entries = vec![[0.0; 6]; bodies.len() * row_forces.len()];
            let mut jacobian = Jacobian::new(&mut entries, row_forces.len());
            constraint.jacobian(&self.context(index), &mut jacobian);
            jacobian
                .block_mut(slot)
                .iter()
                .zip(row_forces)
                .for_each(|(row, f)| forces.constraint += Wrench::from(*row) * *f);
        }
        for id in (0..item.coordinates.len()).map(|k| joint.coordinate(k)) {
            let columns = self.coordinate_row(id)?.into_iter().find(|entry| entry.0 == body);
            let (unit, along) =
                (columns.map_or(zero, |entry| entry.1), self.coordinate_forces(id)?);
            forces.drive += unit * along.drive;
            forces.limit += unit * along.limit;
            forces.friction += unit * along.friction;
            forces.passive += unit * along.passive;
            if let (None, [force]) = (item.constraint(), row_forces) {
                // A locked coupling's row is its coordinate's.
                forces.constraint += unit * *force;
            }
        }
        let arm: Vec3 = frame.translation.vector - all.poses[body].center();
        Ok(forces.map(|wrench| wrench.shifted(&arm)))
    }
}
