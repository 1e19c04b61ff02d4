//! The files that a run writes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use linkwork::formats::fclib;
use linkwork::integration::{Simulation, StepReport};
use linkwork::replay::{CsvWriter, Recording};

use crate::driver::Driver;
use crate::failure::Failure;
use crate::number;
use crate::output::{Output, ending};

#[derive(Args)]
#[command(next_help_heading = "Recording")]
pub struct RecordingArgs {
    /// Write a table (.csv), a replay page (.html) or an animation (.glb); may be repeated
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,
    /// Record every Nth step [default: 1 for CSV, else about 60 frames a second]
    #[arg(long, value_name = "N", value_parser = number::count, allow_negative_numbers = true)]
    every: Option<usize>,
    /// Add joint wrenches and contact totals to the CSV
    #[arg(long)]
    forces: bool,
    /// Save the problem of a step, counted from 1, for `solve` (as FCLIB if FILE ends in .hdf5)
    #[arg(long, num_args = 2, value_names = ["STEP", "FILE"])]
    dump_problem: Vec<PathBuf>,
}

/// Every output of a run, open.
pub struct Recorders {
    every: u64,
    tables: Vec<(Output, CsvWriter<BufWriter<File>>)>,
    /// Pages and animations, which share one recording, with its first rate.
    replays: Vec<Output>,
    recording: Option<(Recording, u64)>,
    dumps: Vec<(u64, Output)>,
    pub written: Vec<PathBuf>,
}

impl Recorders {
    /// Checks every path before it changes any file, then records the starting state.
    pub fn open(
        args: &RecordingArgs,
        input: &Path,
        simulation: &Simulation,
        steps: u64,
    ) -> Result<Self, Failure> {
        let mut taken = vec![input.to_owned()];
        let (mut tables, mut replays, mut dumps) = (Vec::new(), Vec::new(), Vec::new());
        for path in &args.out {
            let list = match ending(path).as_str() {
                "csv" => &mut tables,
                "html" | "glb" => &mut replays,
                _ => {
                    let cause = format!("{} must end in .csv, .html or .glb", path.display());
                    return Err(Failure::flag("--out", cause));
                }
            };
            list.push(Output::open(path, &mut taken)?);
        }
        for [step, path] in args.dump_problem.as_chunks().0 {
            dumps.push((dump_step(step, steps)?, Output::open(path, &mut taken)?));
        }

        let every = args.every.map(|every| every as u64);
        let recording = (!replays.is_empty()).then(|| {
            let recording = every.into_iter().fold(Recording::new(simulation), Recording::every);
            let rate = recording.steps_per_frame();
            (recording, rate)
        });
        let start = if args.forces { CsvWriter::with_forces } else { CsvWriter::new };
        let start_table = |mut output: Output| {
            let writer = output.start().and_then(|file| start(file, simulation));
            writer.map_err(|error| output.failure(&error)).map(|writer| (output, writer))
        };
        let tables = tables.into_iter().map(start_table).collect::<Result<_, _>>()?;
        Ok(Self {
            every: every.unwrap_or(1),
            tables,
            replays,
            recording,
            dumps,
            written: Vec::new(),
        })
    }

    /// Records the step of this number, which the simulation has just taken.
    pub fn record(
        &mut self,
        step: u64,
        simulation: &Simulation,
        report: &StepReport,
    ) -> Result<(), Failure> {
        if let Some((recording, _)) = &mut self.recording {
            recording.record(simulation, report);
        }
        if step.is_multiple_of(self.every) {
            for (output, writer) in &mut self.tables {
                writer.record(simulation).map_err(|error| output.failure(&error))?;
            }
        }
        for (_, mut output) in self.dumps.extract_if(.., |dump| dump.0 == step) {
            dump(simulation, &mut output)?;
            self.written.push(output.path().to_owned());
        }
        Ok(())
    }

    /// Lets `driver` add to the replay of the state that was recorded last.
    pub fn annotate(&mut self, simulation: &Simulation, driver: &dyn Driver) {
        if let Some((recording, _)) = &mut self.recording {
            driver.annotate(simulation, recording);
        }
    }

    /// Completes every file, also if one of them fails. `stop` is what ended the run early.
    pub fn finish(
        &mut self,
        stop: Option<&Failure>,
        warnings: &mut Vec<String>,
    ) -> Result<(), Failure> {
        let mut outcomes = Vec::new();
        for (output, writer) in self.tables.drain(..) {
            let outcome = writer.finish().map(drop).map_err(|error| output.failure(&error));
            outcomes.push(outcome.map(|()| output.path().to_owned()));
        }
        if let Some((mut recording, first_rate)) = self.recording.take() {
            if let Some(failure) = stop {
                recording.mark_stopped(failure.message());
            }
            let rate = recording.steps_per_frame();
            if rate > first_rate {
                warnings.push(format!("to bound its size, the replay keeps one step in {rate}"));
            }
            for mut output in self.replays.drain(..) {
                let outcome = match ending(output.path()).as_str() {
                    "html" => output.write(|file| recording.write_html(file)),
                    _ => output.write(|file| recording.write_glb(file)),
                };
                outcomes.push(outcome.map(|()| output.path().to_owned()));
            }
        }
        for (step, output) in self.dumps.drain(..) {
            let path = output.path().display();
            warnings.push(format!("{path} was not written: step {step} was not completed"));
        }
        self.written.extend(outcomes.iter().flatten().cloned());
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }
}

/// Step 0 is taken for the first: it is the problem that the state at time 0 poses.
fn dump_step(text: &Path, steps: u64) -> Result<u64, Failure> {
    let step = text.to_str().and_then(|text| text.parse::<u64>().ok()).map(|step| step.max(1));
    step.filter(|&step| step <= steps).ok_or_else(|| {
        let cause = format!("STEP must be one of the run's {steps} steps, not {}", text.display());
        Failure::flag("--dump-problem", cause)
    })
}

fn dump(simulation: &Simulation, output: &mut Output) -> Result<(), Failure> {
    let problem = simulation.last_problem().map_err(Failure::failed)?.problem;
    if matches!(ending(output.path()).as_str(), "hdf5" | "h5") {
        fclib::save_local(&problem, output.path()).map_err(Failure::failed)?;
        output.keep();
        return Ok(());
    }
    let text = problem.to_text(None).map_err(Failure::failed)?;
    output.write(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.flush()))
}
