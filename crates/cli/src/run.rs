//! `linkwork run`, and the loop that `track` shares.

use std::path::Path;
use std::sync::Arc;

use clap::Args;
use linkwork::RunSummary;
use linkwork::integration::{Integrator, Model, Simulation, StepReport};
use serde_json::json;

use crate::args::{ModelArgs, SolverArgs, SteppingArgs, integrator_parser, split_name};
use crate::driver::Driver;
use crate::failure::Failure;
use crate::number::rounded;
use crate::recorders::{Recorders, RecordingArgs};
use crate::{Answer, input, terminal};

pub const DEFAULT_TIME: f64 = 5.0;

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Args)]
pub struct RunFlags {
    #[command(flatten)]
    method: SolverArgs,
    /// The time-stepping scheme: stable, textbook, conserving or generalized-alpha. The last takes a
    /// spectral radius from 0 to 1, as in generalized-alpha:0.5
    #[arg(long, value_parser = integrator_parser(), default_value = "stable", help_heading = "Solver")]
    integrator: Arc<dyn Integrator>,
    #[command(flatten)]
    stepping: SteppingArgs,
    #[command(flatten)]
    recording: RecordingArgs,
    /// Account for the energy, and warn if much of it is the method's error
    #[arg(long, help_heading = "Recording")]
    ledger: bool,
}

pub fn run(args: &RunArgs) -> Result<Answer, Failure> {
    let (model, warnings) = input::model(&args.model)?;
    let simulation = args.flags.start(&model, !args.model.no_contacts)?;
    args.flags.simulate(simulation, DEFAULT_TIME, &args.model.model, warnings, &mut ())
}

impl RunFlags {
    pub fn start(&self, model: &Model, contacts: bool) -> Result<Simulation, Failure> {
        let mut simulation = self.stepping.start(model, contacts)?;
        simulation.set_solver(self.method.solver()?);
        simulation.set_integrator(self.integrator.clone());
        Ok(simulation)
    }

    /// Steps and records, with `driver` between the steps. However the steps end, the recordings
    /// are completed and there is a summary.
    pub fn simulate(
        &self,
        mut simulation: Simulation,
        default_time: f64,
        input: &Path,
        mut warnings: Vec<String>,
        driver: &mut dyn Driver,
    ) -> Result<Answer, Failure> {
        let steps = self.stepping.steps(&simulation, default_time)?;
        if self.ledger {
            simulation.start_ledger();
        }
        terminal::catch_interrupts();
        let mut recorders = Recorders::open(&self.recording, input, &simulation, steps)?;
        recorders.annotate(&simulation, driver);
        let energy_start = simulation.energy().total();
        let (mut summary, mut first_miss) = (RunSummary::default(), None);

        let bar = terminal::progress_bar(steps);
        let stepped = (1..=steps).try_for_each(|step| {
            if terminal::interrupted() {
                return Err(Failure::Interrupted);
            }
            let report = driver
                .control(&mut simulation)
                .and_then(|()| summary.step(&mut simulation))
                .map_err(|error| Failure::Failed(format!("step {step}: {error}")))?;
            if !report.converged() && first_miss.is_none() {
                first_miss = Some(describe_miss(step, &report, simulation.model()));
            }
            bar.inc(1);
            recorders.record(step, &simulation, &report)?;
            recorders.annotate(&simulation, driver);
            Ok(())
        });
        drop(bar);

        let printed = warnings.len();
        warnings.extend(first_miss.map(|first| {
            let (missed, taken) = (summary.unconverged_steps, summary.steps);
            format!("{missed} of {taken} steps did not converge; the first was {first}")
        }));
        warnings.extend(describe_imbalance(&simulation));
        let finished = recorders.finish(stepped.as_ref().err(), &mut warnings);
        if let (Err(first), Err(second)) = (&stepped, &finished)
            && first.message() != second.message()
        {
            warnings.push(second.message());
        }
        terminal::warn(&warnings[printed..]);

        let mut answer = summarise(&simulation, &summary, energy_start);
        answer.json["warnings"] = warnings.into();
        for path in &recorders.written {
            answer.text += &format!("\nwrote {}", terminal::printable(&path.to_string_lossy()));
        }
        answer.failure = stepped.and(finished).err();
        Ok(answer)
    }
}

fn describe_miss(step: u64, report: &StepReport, model: &Model) -> String {
    let give = report
        .gave_way
        .map(|give| format!("; {} gave way by {:.1e}", give.row.describe(model), give.distance));
    let place = report.worst_row.map(|row| format!(" in {}", row.describe(model)));
    format!(
        "step {step} ({}), with a residual of {:.1e}{} and a joint gap of {:.1e}{}",
        report.status,
        report.residual,
        place.unwrap_or_default(),
        report.gap.largest(),
        give.unwrap_or_default(),
    )
}

fn describe_imbalance(simulation: &Simulation) -> Option<String> {
    let ledger = simulation.ledger().filter(|ledger| !ledger.is_balanced())?;
    let (verb, other_cause) = match ledger.remainder > 0.0 {
        true => ("added", ", and start with no overlaps"),
        false => ("took", ""),
    };
    let other_scheme = match simulation.integrator().name() {
        "conserving" => "",
        _ => " or --integrator conserving",
    };
    Some(format!(
        "the method {verb} {} J, against a peak kinetic energy of {} J; try a smaller --dt{other_scheme}{other_cause}",
        rounded(ledger.remainder.abs()),
        rounded(ledger.peak_kinetic),
    ))
}

fn summarise(simulation: &Simulation, summary: &RunSummary, energy_start: f64) -> Answer {
    let (solver, integrator) = (simulation.solver().name(), simulation.integrator().name());
    let (seconds, energy_end) = (summary.step_time.as_secs_f64(), simulation.energy().total());
    let (steps, dt) = (summary.steps, simulation.options().timestep);
    let (each, rate) = match steps {
        0 => (0.0, 0.0),
        _ => (1e6 * seconds / steps as f64, steps as f64 * dt / seconds),
    };
    let rows = [
        ("model", format!("{} ({solver}, {integrator})", simulation.model().name())),
        ("simulated", format!("{:.3} s in {steps} steps", steps as f64 * dt)),
        ("speed", format!("{each:.1} µs a step, {rate:.1}× real time")),
        (
            "joint gap",
            format!("{:.1e} m, {:.1e} rad", summary.max_joint_gap, summary.max_angular_gap),
        ),
        ("penetration", format!("{:.1e} m", summary.max_penetration)),
        ("energy", format!("{} J to {} J", rounded(energy_start), rounded(energy_end))),
        ("converged", format!("{} of {steps} steps", steps - summary.unconverged_steps)),
    ];
    let mut json = json!({
        "solver": split_name(solver).0,
        "factorization": split_name(solver).1,
        "integrator": integrator,
        "steps": steps,
        "dt": dt,
        "time": simulation.time(),
        "step_seconds": seconds,
        "max_joint_gap": summary.max_joint_gap,
        "max_angular_gap": summary.max_angular_gap,
        "max_penetration": summary.max_penetration,
        "max_residual": summary.max_residual,
        "energy_start": energy_start,
        "energy_end": energy_end,
        "unconverged_steps": summary.unconverged_steps,
        "iterations": summary.iterations,
        "factorizations": summary.factorizations,
    });
    let mut text = terminal::fields(rows);
    if let Some(ledger) = simulation.ledger() {
        let entries = ledger.entries();
        json["ledger"] = entries.into_iter().collect();
        let list = |part: &[(&str, f64)]| {
            let items = part.iter().map(|(name, value)| format!("{name} {} J", rounded(*value)));
            items.collect::<Vec<_>>().join(", ")
        };
        text.push('\n');
        text += &terminal::fields([
            ("work", list(&entries[..4])),
            ("losses", list(&entries[4..7])),
            ("remainder", format!("{} J", rounded(ledger.remainder))),
        ]);
    }
    Answer { text, json, failure: None }
}
