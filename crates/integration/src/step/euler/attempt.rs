//! One attempt at a step: the problem that its passes solve, and where they lead.

use linkwork_math::Twist;
use linkwork_solvers::{Settings, Solver, Status};

use super::chords::Chords;
use super::predict::Predictor;
use crate::Error;
use crate::step::data::Data;
use crate::step::jacobians::Jacobians;
use crate::step::system::System;
use crate::step::trial::Trial;

/// The residual to aim for by default, so that a resting contact creeps by nanometres a second.
const DEFAULT_TARGET: f64 = 1e-9;
const STILL_TARGET: f64 = 1e-11;

pub(crate) struct Attempt {
    pub trial: Trial,
    pub system: System,
    pub(super) jacobians: Jacobians,
    pub(super) predictor: Predictor,
    pub(super) chords: Chords,
    /// v* as it was assembled, once the problem has another; empty before that.
    pub(super) first_free: Vec<f64>,
}

impl Attempt {
    pub fn new(solver: &dyn Solver) -> Self {
        let (trial, jacobians, predictor, chords, first_free) = Default::default();
        Self { trial, system: System::new(solver), jacobians, predictor, chords, first_free }
    }

    pub fn solve(&mut self, data: &mut Data, h: f64) -> Result<Status, Error> {
        let settings = self.settings(data, h);
        self.system.solve(data, &settings)
    }

    #[inline]
    pub fn settings(&self, data: &Data, h: f64) -> Settings {
        let mut settings = Settings::with_tolerance(data.tolerance());
        if data.options.tolerance.is_none() {
            if !data.plan.units.is_empty() {
                // A residual r opens a joint by h r.
                settings.tolerance = settings.tolerance.min(0.2 * data.options.gap_tolerance / h);
            }
            if self.system.problem.has_inequalities() {
                settings.target = target(data);
            }
            settings.target = settings.target.min(settings.tolerance);
        }
        settings.iterations = data.options.iterations;
        settings
    }

    /// The speed at which a contact opens, less the J v of its row.
    pub fn known_speed(&self, data: &Data, contact: usize) -> f64 {
        let own = &data.contacts[contact];
        own.rows.normal().dot(&own.known.linear) - self.chords.false_speed(contact)
    }

    /// A contact's gap at the trial, to first order.
    pub fn trial_gap(&self, data: &Data, contact: usize, h: f64) -> f64 {
        data.contacts[contact].gap_after(&self.trial.velocities, h)
            - h * self.chords.false_speed(contact)
    }

    /// Keeps v* before it is changed.
    pub fn keep_free_velocities(&mut self) {
        if self.first_free.is_empty() {
            self.first_free.extend(self.system.problem.free_velocities());
        }
    }

    /// v* as it was assembled.
    pub fn free_velocities(&self) -> &[f64] {
        let kept = &self.first_free[..];
        if kept.is_empty() { self.system.problem.free_velocities() } else { kept }
    }
}

/// The residual to aim for. The forces that stopped a creeping island would set it creeping back,
/// so one that stands still must meet a lower target; then its warm start lasts for many steps.
fn target(data: &Data) -> f64 {
    let speed = |v: &Twist| v.linear.amax().max(v.angular.amax());
    let mut targets = data.now.velocities[..data.plan.moving()].iter().map(|v| 10.0 * speed(v));
    let highest = targets
        .try_fold(STILL_TARGET, |most, next| (next < DEFAULT_TARGET).then_some(most.max(next)));
    highest.unwrap_or(DEFAULT_TARGET)
}
