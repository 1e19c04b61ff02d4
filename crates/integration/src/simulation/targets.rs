//! Leading bodies from outside: moving kinematic ones to poses, and switching equalities.

use linkwork_math::{Pose, Twist, rotation_vector};

use super::Simulation;
use crate::error::{about, require, valid_pose};
use crate::state::Move;
use crate::{BodyId, Error, JointId, Motion};

impl Simulation {
    /// Moves a kinematic body's frame to `pose` during the next step, after which it rests. Unlike
    /// [`set_pose`](Self::set_pose) it gives the body a velocity, so friction drags what it touches.
    /// Setting its pose or its velocity ends the move.
    pub fn move_to(&mut self, body: BodyId, mut pose: Pose) -> Result<(), Error> {
        let is_kinematic = self.model().body(body)?.motion == Motion::Kinematic;
        let check = require(is_kinematic, "only a kinematic body can be moved to a pose");
        let body = self.checked_body(body, check.and(valid_pose(&pose)))?;
        pose.rotation.renormalize_fast();
        self.state.moves.retain(|own| own.body != body);
        self.state.moves.push(Move { body, pose, steps: 1 });
        self.aim(self.state.moves.len() - 1);
        Ok(())
    }

    /// Makes every body that is on its way to a pose get there evenly, in this many steps from now.
    pub fn pace_moves(&mut self, steps: u64) {
        for index in 0..self.state.moves.len() {
            if std::mem::replace(&mut self.state.moves[index].steps, steps.max(1)) != steps.max(1) {
                self.aim(index);
            }
        }
    }

    /// Gives every body that is on its way the velocity that takes it there.
    pub(super) fn aim_moves(&mut self) {
        (0..self.state.moves.len()).for_each(|index| self.aim(index));
    }

    fn aim(&mut self, index: usize) {
        let Move { body, pose, steps } = self.state.moves[index];
        let (center, all) =
            (self.model().parts().bodies.items[body].mass.center, &mut self.state.variables);
        let shift = pose.translation.vector + pose.rotation * center - all.poses[body].center();
        let turn = rotation_vector(&(pose.rotation * all.poses[body].orientation().inverse()));
        all.velocities[body] =
            Twist::new(shift, turn) * (1.0 / (steps as f64 * self.options.timestep));
        self.state.flags.consistent = false;
        self.projector.forget_velocities();
    }

    /// Counts a step, and stops the bodies that have arrived.
    #[inline]
    pub(super) fn count_down_moves(&mut self) {
        for index in (0..self.state.moves.len()).rev() {
            self.state.moves[index].steps -= 1;
            if let Move { body, pose, steps: 0 } = self.state.moves[index] {
                self.state.moves.remove(index);
                self.put_body(body, &pose, &Twist::ZERO);
                self.state.flags.consistent = false;
            }
        }
    }

    /// Switches a joint's locked rows on or off, without rebuilding the model. The joint must be outside
    /// the tree, as equalities are. A hard one that is open closes over the next steps, at up to 1 m/s
    /// or 1 rad/s.
    pub fn set_active(&mut self, joint: JointId, is_active: bool) -> Result<(), Error> {
        let (model, index) = (self.model().clone(), self.model().parts().joints.index(joint)?);
        let places = |&body: &u32| {
            model.places()[body as usize].is_some_and(|own| own.branch.joint == index)
        };
        let (item, is_in_tree) =
            (model.joint(joint)?, model.layout().bodies_of(index).iter().any(places));
        let check = require(!item.rows().is_empty(), "locks nothing, so it cannot be switched")
            .and(require(!is_in_tree, "is in the tree; to switch it, make it close a loop"));
        about("joint", &item.name, check)?;
        if self.state.active[index] != is_active {
            // The velocities that are read now are the ones that carry on.
            self.adopt_projected_velocities();
            self.state.active[index] = is_active;
            self.state.flags.loose |= is_active;
            self.state.variables.row_forces[model.layout().joints[index].rows.range()].fill(0.0);
            self.state.wake_joint(index);
            self.forget_locks();
        }
        Ok(())
    }

    /// Whether a joint's locked rows hold.
    pub fn is_active(&self, joint: JointId) -> Result<bool, Error> {
        Ok(self.state.active[self.model().parts().joints.index(joint)?])
    }

    /// Drops the scratch memory that depends on which joints are active.
    pub(super) fn forget_locks(&mut self) {
        self.partition.forget_plans();
        self.projector.forget_island();
    }

    /// Takes over the moves and the switches of a simulation whose model this one's was made from.
    pub(super) fn carry_targets(&mut self, old: &Self) {
        let model = self.model().clone();
        for (index, (id, joint)) in model.joints().enumerate() {
            let is_same = |was: &crate::Joint| {
                (was.is_active, was.closes_loop) == (joint.is_active, joint.closes_loop)
            };
            if old.model().joint(id).is_ok_and(is_same)
                && old.is_active(id).is_ok_and(|was| was != joint.is_active)
            {
                self.state.active[index] = !joint.is_active;
            }
        }
        for own in &old.state.moves {
            let body = self.body_index(old.model().parts().bodies.handle(own.body)).ok();
            let body =
                body.filter(|&body| model.parts().bodies.items[body].motion == Motion::Kinematic);
            self.state.moves.extend(body.map(|body| Move { body, ..*own }));
        }
        self.aim_moves();
    }
}
