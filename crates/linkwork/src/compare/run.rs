//! One method on a simulation.

use std::ops::ControlFlow;

use linkwork_assembly::Problem;
use linkwork_integration::{Error, Simulation, StepReport};

use super::timing::{TIMINGS, Timings};
use super::{Comparison, Method, attempt};
use crate::RunSummary;

/// About how many times a run is sampled.
const SAMPLES: u64 = 400;
/// The multiples of the step that a sweep adds.
const COARSER_STEPS: [u64; 2] = [2, 4];

/// A joint counts as open beyond this distance, m, or this angle, rad: about what the eye can see.
pub(super) const OPEN_GAP: f64 = 1e-3;
pub(super) const OPEN_ANGLE: f64 = 1e-2;

/// The change of energy at `time`, and the worst errors since the sample before.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub time: f64,
    pub energy_change: f64,
    pub gap: f64,
    pub overlap: f64,
}

/// How one solver and integrator did on a simulation.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Run {
    /// The solver's name.
    pub solver: String,
    /// The integrator's name.
    pub integrator: String,
    /// The steps that it took.
    pub summary: RunSummary,
    /// The energy after them less that before, J.
    pub energy_change: f64,
    /// Why it ended early, if it did.
    pub failure: Option<String>,
    pub(super) samples: Vec<Sample>,
    pub(super) has_joints: bool,
    pub(super) has_touched: bool,
    /// Of all its steps together.
    pub(super) timings: Timings,
    /// The same method at longer steps.
    pub(super) coarser: Vec<Run>,
}

impl Run {
    /// Whether it finished, converged in every step, and kept its joints within 1 mm and 0.01 rad.
    pub fn is_sound(&self) -> bool {
        self.failure.is_none() && self.summary.unconverged_steps == 0 && !self.has_opened()
    }

    pub(super) fn has_opened(&self) -> bool {
        self.summary.max_joint_gap > OPEN_GAP || self.summary.max_angular_gap > OPEN_ANGLE
    }

    pub(super) fn name(&self) -> String {
        format!("{}, {}", self.solver, self.integrator)
    }
}

/// A step's number and its problem.
type Step = (u64, Problem);

impl Comparison<'_> {
    /// With curves, also returns the step that took the most iterations.
    pub(super) fn run_method(
        &self,
        start: &Simulation,
        steps: u64,
        (solver, integrator): &Method,
        progress: &dyn Fn(f64) -> ControlFlow<()>,
    ) -> (Run, Option<Step>) {
        let mut start = start.clone();
        start.set_solver(solver.clone());
        integrator.iter().for_each(|integrator| start.set_integrator(integrator.clone()));

        let (mut most, mut hardest) = (0, None);
        let mut run = self.measure(start.clone(), steps, &mut |simulation, step, report| {
            if self.curves && report.iterations > most {
                most = report.iterations;
                hardest = simulation.last_problem().ok().map(|last| (step, last.problem));
            }
            progress(step as f64 / steps as f64)
        });
        let mut is_repeated = self.curves && run.failure.is_none();
        while is_repeated && run.timings.0.len() < TIMINGS && run.timings.has_room(self.time_limit)
        {
            let again = self.measure(start.clone(), steps, &mut |_, _, _| progress(1.0));
            is_repeated = again.failure.is_none();
            run.timings.0.extend(is_repeated.then_some(again.summary.step_time));
        }
        for factor in COARSER_STEPS {
            let mut coarse = start.clone();
            let is_wanted = self.curves && run.failure.is_none() && steps >= factor;
            if is_wanted && coarse.set_timestep(factor as f64 * start.options().timestep).is_ok() {
                run.coarser
                    .push(self.measure(coarse, steps / factor, &mut |_, _, _| progress(1.0)));
            }
        }
        (run, hardest)
    }

    fn measure(
        &self,
        mut simulation: Simulation,
        steps: u64,
        after_step: &mut dyn FnMut(&Simulation, u64, &StepReport) -> ControlFlow<()>,
    ) -> Run {
        let mut run = Run {
            solver: simulation.solver().name().to_owned(),
            integrator: simulation.integrator().name().to_owned(),
            has_joints: simulation.model().joints().len() > 0,
            ..Run::default()
        };
        let outcome = attempt(|| {
            let (energy, mut sample) = (simulation.energy().total(), Sample::default());
            for step in 1..=steps {
                let report = run.summary.step(&mut simulation)?;
                sample.gap = sample.gap.max(report.gap.linear);
                sample.overlap = sample.overlap.max(report.penetration);
                run.has_touched |= simulation.contacts().next().is_some();
                let stop = match after_step(&simulation, step, &report) {
                    _ if step == steps => None,
                    ControlFlow::Break(()) => Some("interrupted"),
                    _ => (run.summary.step_time > self.time_limit).then_some("out of time"),
                };
                if step % steps.div_ceil(SAMPLES) == 0 || step == steps || stop.is_some() {
                    run.energy_change = simulation.energy().total() - energy;
                    (sample.time, sample.energy_change) = (simulation.time(), run.energy_change);
                    run.samples.push(std::mem::take(&mut sample));
                }
                if stop.is_some() {
                    return Ok(stop);
                }
            }
            Ok::<_, Error>(None)
        });
        run.timings.0.push(run.summary.step_time);
        run.failure = outcome.map_or_else(Some, |stop| stop.map(str::to_owned));
        run
    }
}
