//! The geometric stiffness that joint forces give the bodies.

use linkwork_constraints::Stiffness;
use linkwork_math::Mat3;

use super::evaluate::Moment;
use super::gap::squared_length;
use super::plan::Plan;
use super::system::Source;
use super::{Island, Stage};

/// A step is stable while h² k stays below about four times the inertia that it solves with.
const MARGIN: f64 = 4.0;

/// Sums K of every body under the row forces `forces`.
fn sum(plan: &Plan, moment: &Moment, forces: &[f64], totals: &mut Vec<Mat3>) {
    totals.clear();
    totals.resize(plan.bodies.len(), Mat3::zeros());
    for joint in &plan.joints {
        if let Some(constraint) = &joint.constraint {
            let mut stiffness = Stiffness::new(totals, &plan.slots[joint.slots.range()]);
            let context = moment.context(plan, joint);
            constraint.stiffness(&context, &forces[joint.rows.range()], &mut stiffness);
        }
    }
}

impl Island {
    /// Leaves in the scratch memory each body's K under the last step's forces.
    pub(super) fn sum_stiffness(&mut self) {
        let now = &self.now;
        let moment = Moment::new(now, &now.poses, now.time, &self.options);
        sum(&self.plan, &moment, &now.row_forces, &mut self.scratch.stiffness);
    }

    /// Whether the solution loads the joints far more than
    /// [`Inertia::Stiffened`](super::Inertia::Stiffened) allowed for, as when a chain snaps taut.
    /// Such a step would gain energy. If so, these forces replace the last step's, and the step
    /// should be tried again from [`predict`](Self::predict).
    pub fn underrated_load(&mut self, h: f64) -> bool {
        if self.stage < Stage::Assembled || self.allowances.is_empty() || !self.some_force_jumped(h)
        {
            return false;
        }
        let (now, scratch) = (&self.now, &mut self.scratch);
        scratch.numbers.resize(now.row_forces.len(), 0.0);
        for (rows, impulses) in self.system.locked_impulses() {
            scratch.numbers[rows].iter_mut().zip(impulses).for_each(|(f, p)| *f = p / h);
        }
        let moment = Moment::new(now, &now.poses, now.time, &self.options);
        sum(&self.plan, &moment, &scratch.numbers, &mut scratch.stiffness);

        let mut bodies = scratch.stiffness.iter().zip(&self.allowances);
        let is_underrated =
            bodies.any(|(needed, allowed)| 0.5 * h * h * needed.trace() > MARGIN * allowed);
        if is_underrated && scratch.numbers.iter().all(|force| force.is_finite()) {
            self.record_forces(h);
            return true;
        }
        false
    }

    /// A cheap test that most steps fail, which saves them a second sum.
    fn some_force_jumped(&self, h: f64) -> bool {
        let limit = (MARGIN * h).powi(2);
        self.system.locked_impulses().any(|(rows, impulses)| {
            squared_length(impulses) > limit * squared_length(&self.now.row_forces[rows])
        })
    }
}

impl super::System {
    /// Each joint group's locked rows in the island, with their impulses.
    fn locked_impulses(&self) -> impl Iterator<Item = (std::ops::Range<usize>, &[f64])> {
        self.problem.groups().iter().zip(&self.sources).filter_map(|(group, source)| {
            let Source::Joint { first_row, locked, .. } = *source else { return None };
            let impulses = &self.solution.impulses[group.rows().start..][..locked as usize];
            Some((first_row as usize..(first_row + locked) as usize, impulses))
        })
    }
}
