//! A trial end of the step, and what the joints measure there.

use linkwork_constraints::{BodyPose, Stop};
use linkwork_math::Twist;

use super::data::Data;
use crate::Gap;
use crate::model::Tracking;
use crate::span::Span;

/// Where a step would end, with the velocities tried last.
#[derive(Default)]
pub(crate) struct Trial {
    pub time: f64,
    pub poses: Vec<BodyPose>,
    pub velocities: Vec<Twist>,
    pub values: Vec<f64>,
    /// Whether `values` is complete, and not just the coordinates that every pass needs.
    has_all_values: bool,
    /// For each joint, whether a stop's row makes every pass need its coordinates. May be empty.
    pub is_near_stop: Vec<bool>,
    /// φ of each locked row.
    pub errors: Vec<f64>,
    pub gap: Gap,
    /// How often the problem has been corrected by what was measured here.
    pub corrections: usize,
    /// The errors without the part that the step leaves in place.
    open_errors: Vec<f64>,
}

impl Trial {
    /// How many corrections may move a coordinate back towards a stop that it has cleared.
    const PATIENT_CORRECTIONS: usize = 3;

    /// Makes the start of the step the trial, with the velocities that it has.
    pub fn reset(&mut self, data: &Data) {
        (self.time, self.corrections) = (data.now.time, 0);
        self.poses.clone_from(&data.now.poses);
        self.velocities.clone_from(&data.now.velocities);
        self.values.clone_from(&data.now.values);
        self.errors.resize(data.plan.units.len(), 0.0);
        self.open_errors.reserve(self.errors.len().saturating_sub(self.open_errors.len()));
    }

    /// The same, for a caller that sets the moving bodies' poses and velocities before it reads them.
    #[inline]
    pub fn reset_all_but_moving(&mut self, data: &Data) {
        let (now, moving) = (&data.now, data.plan.moving());
        if (self.poses.len(), self.errors.len()) != (now.poses.len(), data.plan.units.len()) {
            return self.reset(data);
        }
        self.poses[moving..].copy_from_slice(&now.poses[moving..]);
        self.velocities[moving..].copy_from_slice(&now.velocities[moving..]);
        self.values.clone_from(&now.values);
        self.corrections = 0;
    }

    /// Takes the moving bodies' velocities from a solution.
    #[inline]
    pub fn take_velocities(&mut self, solved: &[f64]) {
        let solved = solved.as_chunks::<6>().0;
        self.velocities.iter_mut().zip(solved).for_each(|(to, from)| *to = Twist::from(*from));
    }

    /// Moves from the start by the velocities: x⁺ = x + h v, R⁺ = exp(h ω) R.
    #[inline]
    pub fn move_by(&mut self, data: &Data, h: f64) {
        (self.time, self.has_all_values) = (data.now.time + h, false);
        let plan = &data.plan;
        let count = if plan.has_kinematic { plan.bodies.len() } else { plan.moving() };
        BodyPose::move_all(&data.now.poses, &self.velocities, h, &mut self.poses[..count]);
    }

    /// Evaluates the coordinates that every pass needs.
    #[inline]
    pub fn measure_needed_values(&mut self, data: &Data) {
        self.measure_values(data, |in_every_pass| in_every_pass);
    }

    /// Evaluates the others.
    #[inline]
    pub fn complete_values(&mut self, data: &Data) {
        if !std::mem::replace(&mut self.has_all_values, true) {
            self.measure_values(data, |in_every_pass| !in_every_pass);
        }
    }

    /// Evaluates every coordinate, φ and the gap.
    pub fn measure_all(&mut self, data: &Data) {
        self.measure_values(data, |_| true);
        self.has_all_values = true;
        self.measure_gap(data);
    }

    fn measure_values(&mut self, data: &Data, wanted: impl Fn(bool) -> bool) {
        let (plan, moment) = (&data.plan, data.moment(&self.poses, self.time));
        for &index in &plan.tracked {
            let joint = &plan.joints[index];
            let is_near_stop = self.is_near_stop.get(index) == Some(&true);
            if !wanted(joint.tracking == Tracking::EveryPass || is_near_stop) {
                continue;
            }
            moment.measure_values(data, joint, &mut self.values);
        }
    }

    /// Evaluates φ.
    pub fn measure_errors(&mut self, data: &Data) {
        let (plan, moment) = (&data.plan, data.moment(&self.poses, self.time));
        for joint in plan.joints.iter().filter(|joint| !joint.rows.is_empty()) {
            moment.measure_errors(plan, joint, &self.values, &mut self.errors);
        }
    }

    /// Evaluates φ, and the gap that it amounts to.
    pub fn measure_gap(&mut self, data: &Data) {
        self.measure_errors(data);
        self.gap = gap_of(data, &self.errors);
    }

    /// The part of the gap last measured that the step has yet to close.
    #[inline]
    pub fn open_gap(&mut self, data: &Data) -> f64 {
        if data.held.is_empty() {
            return self.gap.largest();
        }
        self.open_errors.clear();
        self.open_errors.extend(self.errors.iter().zip(&data.held).map(|(all, held)| all - held));
        gap_of(data, &self.open_errors).largest()
    }

    /// How far a coordinate is inside a stop that lets it move by `travel` within the step.
    #[inline]
    pub fn clearance(&self, data: &Data, coordinate: usize, stop: Stop, travel: f64) -> f64 {
        let moved = self.values[coordinate] - data.now.values[coordinate];
        let clearance = stop.inward() * (moved - travel);
        // Near gimbal lock a row can understate its coordinate's motion, and passes would swing across
        // the stop for ever. Late ones therefore stay about where they are, once inside.
        if clearance > 0.0 && self.corrections > Self::PATIENT_CORRECTIONS {
            1e-3 * clearance
        } else {
            clearance
        }
    }

    /// The largest angle by which a body with a joint turns in the time `h`.
    pub fn largest_turn(&self, data: &Data, h: f64) -> f64 {
        let spins = data.plan.slots.iter().filter_map(|&body| self.velocities.get(body as usize));
        let larger = |most: f64, next: f64| if next > most { next } else { most };
        h * spins.map(|velocity| velocity.angular.norm_squared()).fold(0.0, larger).sqrt()
    }

    /// Makes its poses and coordinates the island's own. Its own poses are spent afterwards.
    #[inline]
    pub fn accept(&mut self, data: &mut Data) {
        std::mem::swap(&mut data.now.poses, &mut self.poses);
        data.now.values.clone_from(&self.values);
        data.report.gap = self.gap;
    }
}

/// The gap that these errors of the locked rows amount to. It is infinite if one is NaN.
pub(super) fn gap_of(data: &Data, errors: &[f64]) -> Gap {
    let [lengths, angles] = &data.plan.gap_rows;
    let (linear, angular) = (widest(lengths, errors), widest(angles, errors));
    let (size, worst) = if angular.0 > linear.0 { angular } else { linear };
    let joint = (size > 0.0).then(|| data.model.parts().joints.handle(worst as usize));
    Gap { linear: linear.0, angular: angular.0, joint }
}

/// The greatest length of the errors in one joint's spans, and that joint.
#[inline(always)]
fn widest(spans: &[(Span, u32)], errors: &[f64]) -> (f64, u32) {
    let (mut most, mut worst, mut total) = (0.0, 0, 0.0);
    let (mut squared, mut last) = (0.0, u32::MAX);
    for &(span, joint) in spans {
        squared = squared_length(&errors[span.range()]) + if joint == last { squared } else { 0.0 };
        (total, last) = (total + squared, joint);
        (most, worst) = if squared > most { (squared, joint) } else { (most, worst) };
    }
    (if f64::is_nan(total) { f64::INFINITY } else { f64::sqrt(most) }, worst)
}

#[inline(always)]
pub(super) fn squared_length(values: &[f64]) -> f64 {
    match *values {
        [x, y, z] => x * x + y * y + z * z,
        [x, y] => x * x + y * y,
        _ => values.iter().map(|x| x * x).sum(),
    }
}
