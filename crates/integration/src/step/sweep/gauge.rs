//! Measuring, at the end of a trial step, what is not linear in the freedoms' rates.

use linkwork_constraints::{BodyPose, Context, Unit};
use linkwork_tree::Trial;

use super::forest::Forest;
use crate::model::polynomial;
use crate::step::data::Data;
use crate::step::plan::PlannedJoint;

/// Rows whose velocity is a displacement over the step.
#[derive(Clone, Copy)]
pub(super) enum Measured {
    /// The locked rows of this joint.
    Closure(usize),
    /// A stop of a coordinate, which asks for this mean rate.
    Stop { coordinate: usize, rate: f64 },
}

pub(super) struct Gauge<'a> {
    pub data: &'a Data,
    pub forest: &'a Forest,
    /// The bodies that are no links must be at the end of the step here. The links are moved as needed.
    pub ends: &'a mut [BodyPose],
    pub numbers: &'a mut Vec<f64>,
    /// The time at the end of the step, and its length.
    pub time: f64,
    pub h: f64,
}

impl Gauge<'_> {
    /// Sets the velocities of these rows. Easing leaves alone those that constrain only velocities.
    pub fn measure(&mut self, trial: &mut Trial, rows: &[(usize, Measured)], is_easing: bool) {
        for &(first, item) in rows {
            match item {
                Measured::Closure(joint) => {
                    self.close(trial, first, &self.data.plan.joints[joint], is_easing)
                }
                Measured::Stop { coordinate, rate } => {
                    let moved = self.value(trial, coordinate) - self.data.now.values[coordinate];
                    trial.set_velocity(first, moved / self.h - rate);
                }
            }
        }
    }

    /// Runs `read` on a joint at the end of the step, with `count` numbers to fill.
    fn read(
        &mut self,
        trial: &Trial,
        joint: &PlannedJoint,
        count: usize,
        read: impl FnOnce(&Context, &mut [f64]),
    ) {
        let plan = &self.data.plan;
        for body in plan.slots[joint.slots.range()].iter().map(|&body| body as usize) {
            trial.pose(body).into_iter().for_each(|pose| self.ends[body] = pose);
        }
        self.numbers.resize(count, 0.0);
        read(&self.data.moment(self.ends, self.time).context(plan, joint), self.numbers);
    }

    /// A coordinate's value at the end of the step.
    pub fn value(&mut self, trial: &Trial, coordinate: usize) -> f64 {
        let Data { plan, model, now, .. } = self.data;
        let joint = &plan.joints[plan.coordinates[coordinate].joint];
        if let Some(freedom) = self.forest.integral_of(coordinate) {
            return now.values[coordinate] + self.h * trial.rates()[freedom];
        } else if let Some(constraint) = &joint.constraint {
            self.read(trial, joint, joint.coordinates.len(), |at, values| {
                constraint.coordinate_values(at, values)
            });
            return self.numbers[coordinate - joint.coordinates.start()];
        }
        let term = |(term, coefficients): (usize, &[f64])| {
            polynomial(
                coefficients,
                self.value(trial, term) + plan.coordinates[term].properties.offset,
            )
            .0
        };
        plan.polynomials(model, joint).map(term).sum()
    }

    fn close(&mut self, trial: &mut Trial, first: usize, joint: &PlannedJoint, is_easing: bool) {
        let Some(constraint) = &joint.constraint else {
            let error = self.value(trial, joint.coordinates.start());
            return self.aim(trial, first, joint.rows.start(), error, is_easing);
        };
        self.read(trial, joint, joint.rows.len(), |at, errors| constraint.error(at, errors));
        for (k, unit) in self.data.plan.units[joint.rows.range()].iter().enumerate() {
            match unit {
                Unit::Velocity if is_easing => {}
                Unit::Velocity => trial.set_bias(first + k, -self.numbers[k]),
                _ => self.aim(trial, first + k, joint.rows.start() + k, self.numbers[k], is_easing),
            }
        }
    }

    /// Sets the velocity at `place` of a locked row that ends with this error.
    #[inline]
    fn aim(&self, trial: &mut Trial, place: usize, row: usize, error: f64, is_easing: bool) {
        if self.data.plan.is_hard(row) {
            trial.set_velocity(place, error / self.h);
        } else if !is_easing {
            trial.set_velocity(place, (error - self.data.soft_locks[row].end) / self.h);
        }
    }
}
