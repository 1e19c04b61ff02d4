//! Between the bodies' poses and velocities and the tree's coordinates and rates. Those are listed by
//! entry of `qvel`, without offsets, with zeros for the free bodies.

use std::sync::{Arc, Mutex, PoisonError};

use linkwork_constraints::Jacobian;
use linkwork_math::Wrench;
use linkwork_tree::Configuration;

use super::Simulation;
use crate::Model;

/// The tree as it was last placed, which serves every question about one pose.
#[derive(Default)]
pub(super) struct Posture(Mutex<Option<Box<Configuration>>>);

impl Posture {
    fn with<T>(&self, model: &Model, work: impl FnOnce(&mut Configuration) -> T) -> T {
        let space = model.joint_space();
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // It is out while in use, so that a user's joint that panics leaves nothing half placed.
        let usable = kept.take().filter(|last| Arc::ptr_eq(last.tree(), &space.tree));
        let mut configuration = usable
            .unwrap_or_else(|| Configuration::new(space.tree.clone(), space.places.clone()).into());
        let outcome = work(&mut configuration);
        *kept = Some(configuration);
        outcome
    }
}

impl Simulation {
    pub(super) fn with_configuration<T>(&self, work: impl FnOnce(&mut Configuration) -> T) -> T {
        let (values, poses) = (self.tree_values(), &self.state.variables.poses);
        self.posture.with(self.model(), |configuration| {
            if !configuration.is_at(&values, poses) {
                configuration.place(&values, poses);
            }
            work(configuration)
        })
    }

    pub(super) fn tree_values(&self) -> Vec<f64> {
        let (model, kept) = (self.model(), &self.state.variables.values);
        let (space, mut values) = (model.joint_space(), vec![0.0; model.nv()]);
        space.coordinates.iter().for_each(|&[entry, place]| values[entry] = kept[place]);
        let stale = if self.state.flags.poses_edited { &space.joints } else { &space.untracked };
        for &(joint, first) in stale {
            let count = model.layout().joints[joint].coordinates.len();
            self.measure_values(joint, &mut values[first..][..count]);
        }
        values
    }

    /// Writes the coordinates that a joint has at its bodies' poses.
    pub(super) fn measure_values(&self, joint: usize, values: &mut [f64]) {
        if let Some(constraint) = self.model().parts().joints.items[joint].constraint() {
            constraint.coordinate_values(&self.context(joint), values);
        }
    }

    pub(super) fn tree_rates(&self) -> Vec<f64> {
        let (model, velocities) = (self.model(), self.reported_velocities());
        let (mut rates, mut room) = (vec![0.0; model.nv()], [[0.0; 6]; 12]);
        let (space, poses) = (model.joint_space(), &self.state.variables.poses);
        for (&(joint, first), &body) in space.joints.iter().zip(&space.bodies) {
            if let Some(rate) = space.tree.hinge_rate(body, poses, velocities) {
                rates[first] = rate;
                continue;
            }
            let item = &model.parts().joints.items[joint];
            let count = item.coordinates.len();
            let Some(constraint) = item.constraint().filter(|_| count > 0) else { continue };
            let entries = &mut room[..2 * count];
            constraint
                .coordinate_jacobian(&self.context(joint), &mut Jacobian::new(entries, count));
            for (block, &body) in entries.chunks(count).zip(model.layout().bodies_of(joint)) {
                for (rate, &row) in rates[first..].iter_mut().zip(block) {
                    *rate += Wrench::from(row).power(&velocities[body as usize]);
                }
            }
        }
        rates
    }

    /// Forward kinematics, from the free and the given bodies as they are.
    pub(super) fn place_tree(&mut self, values: &[f64], rates: &[f64]) {
        self.begin_pose_edit();
        let (model, all) = (&self.state.model, &mut self.state.variables);
        self.posture.with(model, |configuration| {
            configuration.place(values, &all.poses);
            all.poses.copy_from_slice(configuration.poses());
            configuration.carry(rates, &mut all.velocities);
        });
        let space = model.joint_space();
        space.coordinates.iter().for_each(|&[entry, place]| all.values[place] = values[entry]);
        space.bodies.iter().for_each(|&body| all.torques[body] = Default::default());
        if space.is_open_chain {
            if space.coordinates.len() < all.values.len() {
                self.update_other_values();
            }
            (self.state.flags.poses_edited, self.state.flags.loose) = (false, false);
        }
    }

    /// Measures the coordinates that follow from the tree's: those of tendons and the like.
    fn update_other_values(&mut self) {
        let model = self.model().clone();
        let mut in_tree = model.joint_space().joints.iter().peekable();
        for (index, (id, joint)) in model.joints().enumerate() {
            if in_tree.next_if(|entry| entry.0 == index).is_some() {
                continue;
            }
            for (k, place) in model.layout().joints[index].coordinates.range().enumerate() {
                let value = self.coordinate(id.coordinate(k)).unwrap_or_default();
                self.state.variables.values[place] = value - joint.coordinates[k].offset;
            }
        }
    }
}
