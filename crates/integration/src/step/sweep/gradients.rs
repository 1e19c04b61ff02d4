//! The coordinates outside the tree at the end of a step, with the Jacobians that come with them.
//!
//! A tendon's path gives its length and its gradient at once. The next step starts at the same pose, and
//! so need not find the path again. It would find the same bits.

use linkwork_constraints::Jacobian;

use crate::model::Tracking;
use crate::step::data::{Data, Moment};
use crate::step::plan::PlannedJoint;

#[derive(Default)]
pub(super) struct Gradients {
    entries: Vec<[f64; 6]>,
    /// For each joint, whether its entries are those of the present pose. May be empty.
    is_known: Vec<bool>,
}

impl Gradients {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.is_known.is_empty()
    }

    #[inline]
    pub fn forget(&mut self) {
        self.is_known.clear();
    }

    /// Writes the `values` of these joints' coordinates.
    pub fn measure(&mut self, data: &Data, moment: &Moment, joints: &[usize], values: &mut [f64]) {
        let plan = &data.plan;
        self.is_known.resize(if joints.is_empty() { 0 } else { plan.joints.len() }, false);
        self.entries.resize(plan.coordinate_entry_count, [0.0; 6]);
        for &index in joints {
            let joint = &plan.joints[index];
            let constraint = joint.constraint.as_ref().filter(|_| joint.tracking >= Tracking::Rows);
            self.is_known[index] = constraint.is_some_and(|own| {
                let entries = &mut self.entries[joint.coordinate_entries()];
                own.coordinates_with_jacobian(
                    &moment.context(plan, joint),
                    &mut values[joint.coordinates.range()],
                    &mut Jacobian::new(entries, joint.coordinates.len()),
                )
            });
            if !self.is_known[index] {
                moment.measure_values(data, joint, values);
            }
        }
    }

    /// The Jacobian of the coordinates of the joint at `index`, if it is known.
    #[inline(always)]
    pub fn of(&self, index: usize, joint: &PlannedJoint) -> Option<&[[f64; 6]]> {
        self.is_known.get(index)?.then(|| &self.entries[joint.coordinate_entries()])
    }
}
