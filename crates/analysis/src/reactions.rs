//! The forces in a mechanism at one instant.

use std::collections::BTreeMap;

use linkwork_integration::math::{Twist, Vec3, Wrench};
use linkwork_integration::{
    ActuatorId, BodyId, Contact, CoordinateForces, CoordinateId, JointId, Model, Simulation,
};

use crate::Result;
use crate::equations::{Equations, applied_loads};
use crate::mechanism::{body_pose, center_velocity, moving_bodies};
use crate::rows::{Group, Row, Source, all_rows, springs, with_constraint};

/// The forces of joints, actuators and contacts at one instant. They are laid out as those that a
/// [`Simulation`] reports of its last step. Where rigid rows are redundant their shares of a load are
/// not unique, and these are one solution of many.
#[derive(Clone, Debug)]
pub struct Reactions {
    model: Model,
    /// The force of each row, and their sum on the child.
    joints: BTreeMap<JointId, (Vec<f64>, Wrench)>,
    coordinates: BTreeMap<CoordinateId, CoordinateForces>,
    actuators: BTreeMap<ActuatorId, f64>,
    contacts: Vec<Contact>,
}

/// The accelerations of the centres of mass and of the coordinates. Those that are missing are zero.
#[derive(Clone, Debug, Default)]
pub(crate) struct Kinetics {
    pub bodies: BTreeMap<BodyId, Twist>,
    pub coordinates: BTreeMap<CoordinateId, f64>,
}

impl Reactions {
    /// From equations and supports whose forces are set.
    pub(crate) fn new(
        simulation: &Simulation,
        equations: &Equations,
        supports: &[Group],
        kinetics: &Kinetics,
    ) -> Result<Self> {
        let (model, mut applied) = (simulation.model().clone(), equations.applied.clone());
        for ((id, coordinate), forces) in model.coordinates().zip(&mut applied.coordinates) {
            forces.passive -= coordinate.armature * kinetics.coordinates.get(&id).unwrap_or(&0.0);
        }
        let mut loads = applied_loads(simulation, &applied)?;
        loads.extend(all_rows(&equations.closures).chain(all_rows(supports)).flat_map(Row::loads));
        let mut reactions = Self {
            joints: BTreeMap::new(),
            coordinates: model.coordinates().map(|(id, _)| id).zip(applied.coordinates).collect(),
            actuators: model.actuators().map(|(id, _)| id).zip(applied.actuators).collect(),
            contacts: Vec::new(),
            model,
        };
        for (id, joint) in reactions.model.joints() {
            reactions.joints.insert(id, (vec![0.0; joint.rows().len()], Wrench::ZERO));
        }
        let tree = tree_reactions(simulation, loads, kinetics)?;
        let springs = springs(simulation)?;
        for group in tree.iter().chain(&equations.closures).chain(&springs).chain(supports) {
            reactions.record(simulation, group)?;
        }
        Ok(reactions)
    }

    fn record(&mut self, simulation: &Simulation, group: &Group) -> Result<()> {
        let forces = group.forces();
        match &group.source {
            Source::Joint(id) => {
                let (joint, mut wrench) = (self.model.joint(*id)?, Wrench::ZERO);
                if let (Some(constraint), Some(&child)) =
                    (joint.constraint(), joint.bodies().last())
                {
                    let own = group.rows.iter().flat_map(Row::loads).filter(|load| load.0 == child);
                    let pose = body_pose(simulation, child)?;
                    let origin = constraint.frame(joint.bodies().len() - 1).translation.vector;
                    own.for_each(|(_, load)| wrench += load.shifted(&pose.arm(&origin)));
                }
                // A joint that is partly soft comes in two groups.
                let sums = self.joints.entry(*id).or_default();
                sums.0.iter_mut().zip(forces).for_each(|(sum, force)| *sum += force);
                sums.1 += wrench;
            }
            Source::Stop(id, side) => {
                self.coordinates.entry(*id).or_default().limit += side.inward() * forces[0];
            }
            Source::Friction(id) => self.coordinates.entry(*id).or_default().friction = forces[0],
            Source::Contact(found) => {
                let (mut contact, axes, _) = **found;
                contact.wrench = axes.wrench(&forces);
                self.contacts.push(contact);
            }
        }
        Ok(())
    }

    /// The force along each row that a joint or a coupling locks, in N or N m.
    pub fn multipliers(&self, joint: JointId) -> Result<&[f64]> {
        self.model.joint(joint)?;
        Ok(self.joints.get(&joint).map_or(&[], |own| &own.0))
    }

    /// The load that a joint's locked rows put on its last body, the child. It is about the origin of
    /// the joint's frame, in world axes.
    pub fn joint_wrench(&self, joint: JointId) -> Result<Wrench> {
        self.model.joint(joint)?;
        Ok(self.joints.get(&joint).map_or(Wrench::ZERO, |own| own.1))
    }

    /// The forces on a coordinate, by cause.
    pub fn coordinate_forces(
        &self,
        coordinate: impl Into<CoordinateId>,
    ) -> Result<CoordinateForces> {
        let id = coordinate.into();
        self.model.coordinate(id)?;
        Ok(self.coordinates[&id])
    }

    /// The force that an actuator puts on its coordinate, gear included.
    pub fn actuator_force(&self, actuator: ActuatorId) -> Result<f64> {
        self.model.actuator(actuator)?;
        Ok(self.actuators[&actuator])
    }

    /// The contacts that touch, with their loads.
    pub fn contacts(&self) -> &[Contact] {
        &self.contacts
    }
}

/// The rows of the tree's joints, by Newton and Euler from the leaves inward: each joint bears what
/// the other loads leave unbalanced on its body.
fn tree_reactions(
    simulation: &Simulation,
    loads: Vec<(BodyId, Wrench)>,
    kinetics: &Kinetics,
) -> Result<Vec<Group>> {
    let (model, mut sums) = (simulation.model(), BTreeMap::<BodyId, Wrench>::new());
    for id in moving_bodies(model) {
        let (body, spin) = (model.body(id)?, center_velocity(simulation, id)?.angular);
        let mass = body.mass.transformed(&simulation.pose(id)?);
        let acceleration = kinetics.bodies.get(&id).unwrap_or(&Twist::ZERO);
        let weight: Vec3 = (model.gravity() * body.gravity_scale - acceleration.linear) * mass.mass;
        sums.insert(id, Wrench::new(weight, -mass.torque(&spin, &acceleration.angular)));
    }
    loads.into_iter().for_each(|(body, load)| *sums.entry(body).or_default() += load);

    let bear = |(id, body): (JointId, BodyId)| {
        let bodies = model.joint(id)?.bodies();
        let carrier = if bodies[0] == body { bodies[1] } else { bodies[0] };
        let offset =
            body_pose(simulation, carrier)?.center() - body_pose(simulation, body)?.center();
        let (own, passed) = (-sums[&body], sums[&body].shifted(&offset));
        *sums.entry(carrier).or_default() += passed;
        let mut group = Group::joint(simulation, id)?;
        let mut forces = group.forces();
        with_constraint(simulation, id, |constraint, context| {
            constraint.row_forces(
                context,
                if bodies[1] == body { &own } else { &passed },
                &mut forces,
            );
        })?;
        group.rows.iter_mut().zip(forces).for_each(|(row, force)| row.force = force);
        Ok(group)
    };
    model.tree_joints().rev().map(bear).collect()
}
