//! The state in joint space: `qpos`, `qvel` and `act`, in MJCF's order and conventions.

use linkwork_math::{Pose, Twist, Vec3, quat_from_rotation_vector, rotation_vector};

use super::Simulation;
use crate::model::{check_vector, quaternion_entries};
use crate::{Dynamics, Error, JointKind};

impl Simulation {
    /// The positions of the model's [joints](crate::Model::joint_addresses), free bodies included.
    pub fn qpos(&self) -> Result<Vec<f64>, Error> {
        let (model, values) = (self.model(), self.tree_values());
        let mut qpos = Vec::with_capacity(model.nq());
        for address in model.joint_addresses() {
            let own = &values[address.qvel.clone()];
            match address.kind {
                JointKind::Hinge | JointKind::Slide => qpos.push(own[0] + address.offset),
                JointKind::Ball => {
                    let turn = quat_from_rotation_vector(&Vec3::from_column_slice(own));
                    qpos.extend(quaternion_entries(&turn));
                }
                JointKind::Free => {
                    let pose = self.pose(address.body)?;
                    qpos.extend(&pose.translation.vector);
                    qpos.extend(quaternion_entries(&pose.rotation));
                }
            }
        }
        Ok(qpos)
    }

    /// Moves the bodies to `qpos`, and keeps `qvel`. Quaternions may have any length but zero.
    ///
    /// Until the next step the bodies are where the tree puts them. That step first closes the loops
    /// that this leaves open, or names one that cannot close; so does [`assemble`](Self::assemble).
    pub fn set_qpos(&mut self, qpos: &[f64]) -> Result<(), Error> {
        let model = self.model().clone();
        check_vector("qpos", qpos, model.nq())?;
        let (mut values, mut free) = (vec![0.0; model.nv()], Vec::new());
        for address in model.joint_addresses() {
            let (given, own) = (&qpos[address.qpos.clone()], &mut values[address.qvel.clone()]);
            match address.kind {
                JointKind::Hinge | JointKind::Slide => own[0] = given[0] - address.offset,
                JointKind::Ball => {
                    own.copy_from_slice(rotation_vector(&address.rotation(qpos)?).as_slice());
                }
                JointKind::Free => {
                    let origin = Vec3::from_column_slice(&given[..3]);
                    free.push((address, Pose::from_parts(origin.into(), address.rotation(qpos)?)));
                }
            }
        }
        let rates = self.qvel()?;
        self.begin_pose_edit();
        for (address, pose) in free {
            let (own, body) = (address.qvel.clone(), self.body_index(address.body)?);
            self.put_body(body, &pose, &free_twist(&pose, &rates[own.clone()]));
            if let Some(id) = address.coordinate {
                self.measure_values(model.locate(id)?.0, &mut values[own]);
            }
        }
        self.place_tree(&values, &rates);
        Ok(())
    }

    /// The rates of the model's [joints](crate::Model::joint_addresses), free bodies included.
    pub fn qvel(&self) -> Result<Vec<f64>, Error> {
        let mut rates = self.tree_rates();
        for address in self.model().joint_addresses().iter().filter(|a| a.coordinate.is_none()) {
            let mut twist = self.velocity(address.body)?;
            let pose = &self.state.variables.poses[self.body_index(address.body)?];
            twist.angular = pose.rotation().tr_mul(&twist.angular);
            rates[address.qvel.clone()].copy_from_slice(&<[f64; 6]>::from(twist));
        }
        Ok(rates)
    }

    /// Gives the bodies the velocities of `qvel`. The next step removes whatever a loop forbids.
    pub fn set_qvel(&mut self, qvel: &[f64]) -> Result<(), Error> {
        let model = self.model().clone();
        check_vector("qvel", qvel, model.nv())?;
        // Every velocity is replaced, so there is nothing to project first.
        self.state.flags.unprojected = false;
        self.projector.forget_velocities();
        self.adopt_projected_velocities();
        self.state.rest_times.clear();
        for address in model.joint_addresses().iter().filter(|a| a.coordinate.is_none()) {
            let (body, all) = (self.body_index(address.body)?, &mut self.state.variables);
            let twist = free_twist(&all.poses[body].pose(), &qvel[address.qvel.clone()]);
            all.velocities[body] = twist.shifted(&-all.poses[body].arm(&Vec3::zeros()));
        }
        let mut velocities = std::mem::take(&mut self.state.variables.velocities);
        self.with_configuration(|configuration| configuration.carry(qvel, &mut velocities));
        self.state.variables.velocities = velocities;
        Ok(())
    }

    /// The activations of the actuators that have [`Dynamics`] of their own, in the model's order.
    pub fn act(&self) -> Vec<f64> {
        let all = self.model().actuators().zip(self.activations());
        all.filter(|((_, item), _)| item.dynamics != Dynamics::Instant)
            .map(|entry| entry.1)
            .collect()
    }

    /// Sets those activations.
    pub fn set_act(&mut self, act: &[f64]) -> Result<(), Error> {
        check_vector("act", act, self.model().na())?;
        let all = self.state.model.actuators().zip(&mut self.state.variables.actuators);
        let lagging = all.filter(|((_, item), _)| item.dynamics != Dynamics::Instant);
        lagging.zip(act).for_each(|((_, state), &value)| state.activation = value);
        self.state.rest_times.clear();
        Ok(())
    }
}

/// A free joint's six rates, as the velocity of the body's origin in world axes.
fn free_twist(pose: &Pose, rates: &[f64]) -> Twist {
    let [linear, angular] = [&rates[..3], &rates[3..]].map(Vec3::from_column_slice);
    Twist::new(linear, pose.rotation * angular)
}
