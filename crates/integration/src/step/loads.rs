//! What acts on the bodies without a row: loads, and the stiffness that joint forces give them.

use linkwork_constraints::{Context, Stiffness};
use linkwork_math::{Mat3, Twist, Wrench};

use super::data::{Data, Moment};
use super::plan::Plan;

#[derive(Default)]
pub(crate) struct Loads {
    totals: Vec<Wrench>,
    /// Those of one load's bodies.
    velocities: Vec<Twist>,
    wrenches: Vec<Wrench>,
}

impl Loads {
    /// The sum of applied wrenches and loads on each body, or nothing if there are none.
    pub fn sum(&mut self, data: &Data, moment: &Moment, velocities: &[Twist]) -> &[Wrench] {
        let plan = &data.plan;
        if plan.loads.is_empty() && data.now.applied.is_empty() {
            return &[];
        }
        self.totals.clone_from(&data.now.applied);
        self.totals.resize(plan.bodies.len(), Wrench::ZERO);
        for load in &plan.loads {
            let slots = &plan.slots[load.slots.range()];
            self.velocities.clear();
            self.velocities.extend(slots.iter().map(|&body| velocities[body as usize]));
            self.wrenches.clear();
            self.wrenches.resize(slots.len(), Wrench::ZERO);
            let context = Context::new(moment.poses, slots).with_time(moment.time, moment.step);
            let force = &data.model.parts().loads.items[load.index].force;
            force.wrenches(&context, &self.velocities, &mut self.wrenches);
            for (&body, wrench) in slots.iter().zip(&self.wrenches) {
                self.totals[body as usize] += *wrench;
            }
        }
        &self.totals
    }
}

#[derive(Default)]
pub(crate) struct GeometricStiffness {
    /// K of each body.
    pub of_bodies: Vec<Mat3>,
}

impl GeometricStiffness {
    /// Sums K under these forces of the locked rows.
    pub fn sum(&mut self, plan: &Plan, moment: &Moment, forces: &[f64]) {
        self.of_bodies.clear();
        self.of_bodies.resize(plan.bodies.len(), Mat3::zeros());
        for joint in &plan.joints {
            if let Some(constraint) = &joint.constraint {
                let mut sums =
                    Stiffness::new(&mut self.of_bodies, &plan.slots[joint.slots.range()]);
                constraint.stiffness(
                    &moment.context(plan, joint),
                    &forces[joint.rows.range()],
                    &mut sums,
                );
            }
        }
    }
}
