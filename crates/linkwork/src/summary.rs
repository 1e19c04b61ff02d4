//! The totals and the worst values of a run.

use std::time::{Duration, Instant};

use linkwork_integration::{Error, Simulation, StepReport};

/// Sums up the steps that are taken through it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunSummary {
    /// The steps that succeeded.
    pub steps: u64,
    /// The wall time spent in steps, collision included.
    pub step_time: Duration,
    /// The largest distance by which a joint was open, m.
    pub max_joint_gap: f64,
    /// The largest angle by which a joint was open, rad.
    pub max_angular_gap: f64,
    /// The deepest overlap of two colliders, m.
    pub max_penetration: f64,
    /// The largest residual that a solver left, m/s or rad/s.
    pub max_residual: f64,
    /// The steps that missed a tolerance.
    pub unconverged_steps: u64,
    /// The solver's iterations.
    pub iterations: u64,
    /// The solver's factorisations.
    pub factorizations: u64,
}

impl RunSummary {
    /// Takes one step, and counts it if it succeeds.
    pub fn step(&mut self, simulation: &mut Simulation) -> Result<StepReport, Error> {
        let start = Instant::now();
        let outcome = simulation.step();
        self.step_time += start.elapsed();
        let report = outcome?;
        self.steps += 1;
        self.max_joint_gap = self.max_joint_gap.max(report.gap.linear);
        self.max_angular_gap = self.max_angular_gap.max(report.gap.angular);
        self.max_penetration = self.max_penetration.max(report.penetration);
        self.max_residual = self.max_residual.max(report.residual);
        self.unconverged_steps += u64::from(!report.converged());
        self.iterations += report.iterations as u64;
        self.factorizations += report.factorizations as u64;
        Ok(report)
    }
}
