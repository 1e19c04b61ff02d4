//! Running a native simulation so that an exception in a user's code leaves it as it was.

use std::time::{Duration, Instant};

use linkwork::integration::{Model, Simulation, StepReport};

use crate::failure::{Result, caught};
use crate::report;

/// How long steps run before Python gets to notice a Ctrl-C.
pub const SLICE: Duration = Duration::from_millis(50);

/// Runs `work`. If `has_scripts` and one of them raises, the state is put back.
pub fn guarded<T>(
    simulation: &mut Simulation,
    has_scripts: bool,
    work: impl FnOnce(&mut Simulation) -> Result<T>,
) -> Result<T> {
    let before = has_scripts.then(|| simulation.state().clone());
    caught(|| work(simulation)).or_else(|failure| {
        // A clone has scratch memory of its own, with nothing half written in it.
        *simulation = simulation.clone();
        before.map_or(Ok(()), |state| simulation.set_state(&state))?;
        Err(failure)
    })?
}

/// The worst of several steps, and their total work.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    worst: StepReport,
    pub steps: usize,
    unconverged: usize,
}

impl Tally {
    /// Steps until `steps` are taken in all or a slice of time is up, calling `after` each step.
    pub fn run(
        &mut self,
        simulation: &mut Simulation,
        has_scripts: bool,
        steps: usize,
        mut after: impl FnMut(&Simulation, &StepReport) -> Result<()>,
    ) -> Result<()> {
        let start = (steps - self.steps > 1).then(Instant::now);
        while self.steps < steps {
            guarded(simulation, has_scripts, |simulation| {
                let report = simulation.step()?;
                self.include(&report);
                after(simulation, &report)
            })?;
            if start.is_some_and(|start| start.elapsed() > SLICE) {
                break;
            }
        }
        Ok(())
    }

    fn include(&mut self, report: &StepReport) {
        let worst = &mut self.worst;
        if report.residual > worst.residual {
            (worst.residual, worst.worst_row) = (report.residual, report.worst_row);
        }
        let gives = worst.gave_way.into_iter().chain(report.gave_way);
        worst.gave_way = gives.max_by(|a, b| a.distance.total_cmp(&b.distance));
        worst.status = worst.status.max(report.status);
        worst.gap.linear = worst.gap.linear.max(report.gap.linear);
        worst.gap.angular = worst.gap.angular.max(report.gap.angular);
        worst.penetration = worst.penetration.max(report.penetration);
        worst.iterations += report.iterations;
        self.unconverged += usize::from(!report.converged());
        self.steps += 1;
    }

    pub fn report(&self, model: &Model) -> report::StepReport {
        let (worst, has_missed) = (&self.worst, self.unconverged > 0);
        report::StepReport {
            status: worst.status.to_string(),
            residual: worst.residual,
            joint_gap: worst.gap.linear,
            angular_gap: worst.gap.angular,
            penetration: worst.penetration,
            iterations: worst.iterations,
            unconverged_steps: self.unconverged,
            worst_row: worst.worst_row.filter(|_| has_missed).map(|row| row.describe(model)),
            gave_way: worst.gave_way.map(|give| give.row.describe(model)),
            gave_way_distance: worst.gave_way.map_or(0.0, |give| give.distance),
        }
    }
}

/// Returns to the model's starting state, or to one of its keyframes.
pub fn reset(simulation: &mut Simulation, keyframe: Option<&str>) -> Result<()> {
    match keyframe {
        Some(name) => simulation.reset_to_keyframe(name)?,
        None => simulation.reset(),
    }
    Ok(())
}
