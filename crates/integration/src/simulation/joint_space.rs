//! Setting the state through the coordinates of the joint tree.

use linkwork_constraints::{BodyPose, Jacobian};
use linkwork_math::{Pose, Twist};
use nalgebra::{Matrix6, Vector6};

use super::Simulation;
use crate::error::{about, finite, require, valid_pose};
use crate::model::Branch;
use crate::{BodyId, CoordinateId, Error, Keyframe, Motion, State};

/// The value and the rate of every coordinate of the tree, by its place among all coordinates.
type JointSpace = Vec<Option<(f64, f64)>>;

impl Simulation {
    /// Sets some of the [tree's coordinates](crate::Model::tree_coordinates) and moves the bodies to
    /// match. The others, all rates and the roots stay as they are.
    pub fn set_coordinates(
        &mut self,
        values: impl IntoIterator<Item = (CoordinateId, f64)>,
    ) -> Result<(), Error> {
        let mut space = self.joint_space()?;
        for (id, value) in values {
            self.entry(&mut space, id, value)?.0 = value;
        }
        self.place_tree(&space);
        Ok(())
    }

    /// Sets the rates of some of the tree's coordinates, and the bodies' velocities to match.
    pub fn set_rates(
        &mut self,
        rates: impl IntoIterator<Item = (CoordinateId, f64)>,
    ) -> Result<(), Error> {
        let mut space = self.joint_space()?;
        for (id, rate) in rates {
            self.entry(&mut space, id, rate)?.1 = rate;
        }
        self.place_tree(&space);
        Ok(())
    }

    /// Sets the pose and the velocity of a [root](crate::Model::roots), or of a fixed or kinematic
    /// body, and carries its tree along.
    pub fn place_root(&mut self, root: BodyId, pose: Pose, velocity: Twist) -> Result<(), Error> {
        let index = self.checked_root(root, &pose, &velocity, &self.model().roots())?;
        let space = self.joint_space()?;
        self.begin_pose_edit();
        self.put_body(index, &pose, &velocity);
        self.place_tree(&space);
        Ok(())
    }

    /// Starts again from the model's keyframe of this name.
    pub fn reset_to_keyframe(&mut self, name: &str) -> Result<(), Error> {
        let model = self.model().clone();
        let keyframe = model.keyframes().iter().find(|keyframe| keyframe.name == name);
        let keyframe = keyframe
            .ok_or_else(|| Error::UnknownName { kind: "keyframe", name: name.to_owned() })?;
        let before = self.state.clone();
        self.replace_state(State::new(&model));
        self.apply_keyframe(keyframe).inspect_err(|_| self.replace_state(before))
    }

    fn apply_keyframe(&mut self, keyframe: &Keyframe) -> Result<(), Error> {
        let (mut space, roots) = (self.joint_space()?, self.model().roots());
        for (body, pose, velocity) in &keyframe.bodies {
            let index = self.checked_root(*body, pose, velocity, &roots)?;
            self.put_body(index, pose, velocity);
        }
        for &(id, value, rate) in &keyframe.coordinates {
            *self.entry(&mut space, id, value)? = (value, rate);
        }
        for &(id, control, activation) in &keyframe.actuators {
            let index = self.model().parts().actuators.index(id)?;
            let actuator = &mut self.state.variables.actuators[index];
            (actuator.control, actuator.activation) = (control, activation);
        }
        self.state.variables.time = keyframe.time;
        self.place_tree(&space);
        Ok(())
    }

    fn checked_root(
        &self,
        body: BodyId,
        pose: &Pose,
        velocity: &Twist,
        roots: &[BodyId],
    ) -> Result<usize, Error> {
        let motion = self.model().body(body)?.motion;
        let is_root = motion != Motion::Moving || roots.binary_search(&body).is_ok();
        let check = require(is_root, "is placed by a joint; set that joint's coordinates")
            .and(require(
                motion != Motion::Fixed || *velocity == Twist::ZERO,
                "a fixed body has no velocity",
            ))
            .and(valid_pose(pose))
            .and(finite("the velocity", &<[f64; 6]>::from(*velocity)));
        self.checked_body(body, check)
    }

    fn joint_space(&self) -> Result<JointSpace, Error> {
        let model = self.model();
        let mut space = vec![None; model.layout().coordinate_count];
        for branch in model.branches() {
            for (k, index) in model.layout().joints[branch.joint].coordinates.range().enumerate() {
                let id = model.parts().joints.handle(branch.joint).coordinate(k);
                space[index] = Some((self.coordinate(id)?, self.rate(id)?));
            }
        }
        Ok(space)
    }

    /// The entry of a tree coordinate that is about to be given `input`.
    fn entry<'a>(
        &self,
        space: &'a mut JointSpace,
        id: CoordinateId,
        input: f64,
    ) -> Result<&'a mut (f64, f64), Error> {
        let name = &self.model().coordinate(id)?.name;
        about("coordinate", name, finite("its value or rate", [&input]))?;
        let cause = "is not in the joint tree, so it follows from the coordinates that are";
        space[self.model().locate(id)?.1]
            .as_mut()
            .ok_or_else(|| Error::invalid(format!("coordinate {name:?}"), cause))
    }

    /// Forward kinematics, from the roots as they are.
    fn place_tree(&mut self, space: &JointSpace) {
        self.begin_pose_edit();
        let model = self.model().clone();
        for &branch in model.branches() {
            let joint = &model.parts().joints.items[branch.joint];
            let coordinates = model.layout().joints[branch.joint].coordinates.range();
            let (all, mut rates) = (&mut self.state.variables, Vector6::zeros());
            for (k, index) in coordinates.clone().enumerate() {
                let (value, rate) = space[index].unwrap_or_default();
                all.values[index] = value - joint.coordinates[k].offset;
                rates[joint.rows().len() + k] = rate;
            }
            let relative =
                joint.constraint().and_then(|c| c.relative_pose(&all.values[coordinates]));
            let Some(relative) = relative else { continue };
            let [from, to] = [1 - branch.slot, branch.slot]
                .map(|slot| model.layout().bodies_of(branch.joint)[slot] as usize);
            let mut pose = all.poses[from].pose()
                * if branch.slot == 1 { relative } else { relative.inverse() };
            pose.rotation.renormalize_fast();
            all.poses[to] = BodyPose::new(&pose, model.parts().bodies.items[to].mass.center);
            all.torques[to] = Default::default();
            let carried =
                all.velocities[from].shifted(&(all.poses[to].center() - all.poses[from].center()));
            self.state.variables.velocities[to] = carried + self.relative_velocity(branch, &rates);
        }
    }

    /// The velocity of the body that a branch places, with the other at rest: [J; J_q] v = [0; q̇].
    /// At gimbal lock no such velocity exists, and it is zero.
    fn relative_velocity(&self, branch: Branch, rates: &Vector6<f64>) -> Twist {
        let joint = &self.model().parts().joints.items[branch.joint];
        let Some(constraint) = joint.constraint().filter(|_| *rates != Vector6::zeros()) else {
            return Twist::ZERO;
        };
        let (locked, context) = (joint.rows().len(), self.context(branch.joint));
        let mut entries = [[0.0; 6]; 12];
        let (rows, coordinates) = entries.split_at_mut(2 * locked);
        let (mut rows, mut coordinates) =
            (Jacobian::new(rows, locked), Jacobian::new(coordinates, 6 - locked));
        constraint.jacobian(&context, &mut rows);
        constraint.coordinate_jacobian(&context, &mut coordinates);
        let stacked =
            rows.block_mut(branch.slot).iter().chain(&*coordinates.block_mut(branch.slot));
        let velocity = Matrix6::from_row_iterator(stacked.flatten().copied()).lu().solve(rates);
        velocity.map(|v| Twist::from(v.data.0[0])).filter(Twist::is_finite).unwrap_or_default()
    }
}
