//! Setting the state through the coordinates of the joint tree.

use linkwork_math::{Pose, Twist};

use super::Simulation;
use crate::error::{about, finite, require, valid_pose};
use crate::{BodyId, Coordinate, CoordinateId, Error, Keyframe, Motion, State};

impl Simulation {
    /// Sets some of the [tree's coordinates](crate::Model::tree_coordinates) and moves the bodies to
    /// match. The others, all rates and the roots stay as they are.
    pub fn set_coordinates(
        &mut self,
        values: impl IntoIterator<Item = (CoordinateId, f64)>,
    ) -> Result<(), Error> {
        let mut all = self.tree_values();
        for (id, value) in values {
            let (place, offset) = self.entry(id, value)?;
            all[place] = value - offset;
        }
        self.place_tree(&all, &self.tree_rates());
        Ok(())
    }

    /// Sets the rates of some of the tree's coordinates, and the bodies' velocities to match.
    pub fn set_rates(
        &mut self,
        rates: impl IntoIterator<Item = (CoordinateId, f64)>,
    ) -> Result<(), Error> {
        let mut all = self.tree_rates();
        for (id, rate) in rates {
            all[self.entry(id, rate)?.0] = rate;
        }
        self.place_tree(&self.tree_values(), &all);
        Ok(())
    }

    /// Sets the pose and the velocity of a [root](crate::Model::roots), or of a fixed or kinematic
    /// body, and carries its tree along.
    pub fn place_root(&mut self, root: BodyId, pose: Pose, velocity: Twist) -> Result<(), Error> {
        let index = self.checked_root(root, &pose, &velocity, &self.model().roots())?;
        let (values, rates) = (self.tree_values(), self.tree_rates());
        self.begin_pose_edit();
        self.put_body(index, &pose, &velocity);
        self.place_tree(&values, &rates);
        Ok(())
    }

    /// Starts again from the model's keyframe of this name.
    pub fn reset_to_keyframe(&mut self, name: &str) -> Result<(), Error> {
        let model = self.model().clone();
        let keyframe = model.keyframes().iter().find(|keyframe| keyframe.name == name);
        let names = model.keyframes().iter().map(|keyframe| keyframe.name.as_str());
        let keyframe = keyframe.ok_or_else(|| Error::unknown_name("keyframe", name, names))?;
        let before = self.state.clone();
        self.replace_state(State::new(&model));
        self.apply_keyframe(keyframe).inspect_err(|_| self.replace_state(before))
    }

    fn apply_keyframe(&mut self, keyframe: &Keyframe) -> Result<(), Error> {
        let (mut values, mut rates) = (self.tree_values(), self.tree_rates());
        let roots = self.model().roots();
        for (body, pose, velocity) in &keyframe.bodies {
            let index = self.checked_root(*body, pose, velocity, &roots)?;
            self.put_body(index, pose, velocity);
        }
        for &(id, value, rate) in &keyframe.coordinates {
            let (place, offset) = self.entry(id, value)?;
            (values[place], rates[place]) = (value - offset, rate);
        }
        for &(id, control, activation) in &keyframe.actuators {
            let index = self.model().parts().actuators.index(id)?;
            let actuator = &mut self.state.variables.actuators[index];
            (actuator.control, actuator.activation) = (control, activation);
        }
        self.state.variables.time = keyframe.time;
        self.place_tree(&values, &rates);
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

    /// The entry of `qvel` of a tree coordinate that is about to be given `input`, and its offset.
    fn entry(&self, id: CoordinateId, input: f64) -> Result<(usize, f64), Error> {
        let Coordinate { name, offset, .. } = self.model().coordinate(id)?;
        about("coordinate", name, finite("its value or rate", [&input]))?;
        let cause = "is not in the joint tree, so it follows from the coordinates that are";
        let place = self.model().joint_space().place_of(self.model(), id)?;
        Ok((place.ok_or_else(|| Error::invalid(format!("coordinate {name:?}"), cause))?, *offset))
    }
}
