//! One method on a simulation.

use std::ops::ControlFlow;

use linkwork_assembly::Problem;
use linkwork_integration::{Error, Simulation, StepReport};

use super::{Comparison, Method, attempt};
use crate::RunSummary;

/// About how many times the energy and the gap are sampled.
const SAMPLES: u64 = 400;
/// The multiples of the step that a sweep adds.
const COARSER_STEPS: [u64; 2] = [2, 4];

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
    /// The time, the change of energy, and the largest gap since the sample before.
    pub(super) samples: Vec<[f64; 3]>,
    /// The same method at longer steps.
    pub(super) coarser: Vec<Run>,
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
            ..Run::default()
        };
        let outcome = attempt(|| {
            let (energy, mut gap) = (simulation.energy().total(), 0.0_f64);
            for step in 1..=steps {
                let report = run.summary.step(&mut simulation)?;
                gap = gap.max(report.gap.linear);
                let stop = match after_step(&simulation, step, &report) {
                    _ if step == steps => None,
                    ControlFlow::Break(()) => Some("interrupted"),
                    _ => (run.summary.step_time > self.time_limit).then_some("out of time"),
                };
                if step % steps.div_ceil(SAMPLES) == 0 || step == steps || stop.is_some() {
                    run.energy_change = simulation.energy().total() - energy;
                    run.samples.push([simulation.time(), run.energy_change, gap]);
                    gap = 0.0;
                }
                if stop.is_some() {
                    return Ok(stop);
                }
            }
            Ok::<_, Error>(None)
        });
        run.failure = outcome.map_or_else(Some, |stop| stop.map(str::to_owned));
        run
    }
}
