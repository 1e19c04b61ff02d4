//! How far the joints are open at the trial.

use super::Island;
use crate::Gap;
use crate::span::Span;

impl Island {
    /// Evaluates φ at the trial, and the gap that it amounts to.
    pub(super) fn measure_joints(&mut self) -> Gap {
        self.measure_errors();
        self.trial.gap = self.gap_of(&self.trial.errors);
        self.trial.gap
    }

    /// The part of the gap last measured that the step has yet to close.
    #[inline]
    pub(super) fn open_gap(&mut self) -> f64 {
        if self.held.is_empty() {
            return self.trial.gap.largest();
        }
        self.scratch.numbers.clear();
        let errors = self.trial.errors.iter().zip(&self.held);
        self.scratch.numbers.extend(errors.map(|(error, held)| error - held));
        self.gap_of(&self.scratch.numbers).largest()
    }

    /// The gap that these errors of the locked rows amount to. It is infinite if one is NaN.
    fn gap_of(&self, errors: &[f64]) -> Gap {
        let [lengths, angles] = &self.plan.gap_rows;
        let (linear, angular) = (widest(lengths, errors), widest(angles, errors));
        let (size, worst) = if angular.0 > linear.0 { angular } else { linear };
        let joint = (size > 0.0).then(|| self.model.parts().joints.handle(worst as usize));
        Gap { linear: linear.0, angular: angular.0, joint }
    }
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
