//! The `linkwork` command.

mod args;
mod check;
mod compare;
mod driver;
mod failure;
mod input;
mod modes;
mod number;
mod output;
mod recorders;
mod run;
mod solve;
mod terminal;
mod track;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use serde_json::{Value, json};

use failure::Failure;

/// Exact, fast rigid multibody dynamics.
#[derive(Parser)]
#[command(name = "linkwork", bin_name = "linkwork", version, args_override_self = true, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true, display_order = 1000)]
    json: bool,
}

const AFTER_HELP: &str = "\
Try: linkwork run ragdoll --out ragdoll.html

Exit status: 0 done, 1 the simulation or the solve failed, 2 bad usage or input, 130 interrupted.";

#[derive(Subcommand)]
enum Command {
    /// Simulate a model and record its motion
    Run(run::RunArgs),
    /// Load a model without running it, and list what was ignored or repaired
    Check(args::ModelArgs),
    /// List the built-in scenes
    Scenes,
    /// Solve one saved problem
    Solve(solve::SolveArgs),
    /// Run several solvers or integrators on one model or saved problem
    Compare(compare::CompareArgs),
    /// Find a model's equilibrium, and list and animate its modes of vibration
    Modes(modes::ModesArgs),
    /// Make a character follow a motion clip with joint torques
    Track(track::TrackArgs),
}

/// A command's result, for a person and for a script.
struct Answer {
    text: String,
    json: Value,
    /// What went wrong after there was something to show.
    failure: Option<Failure>,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let answer = match &cli.command {
        Command::Run(args) => run::run(args),
        Command::Check(args) => check::check(args),
        Command::Scenes => Ok(scenes()),
        Command::Solve(args) => solve::solve(args),
        Command::Compare(args) => compare::compare(args),
        Command::Modes(args) => modes::modes(args),
        Command::Track(args) => track::track(args),
    };
    match answer.and_then(|answer| show(answer, cli.json)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

fn show(Answer { text, mut json, failure }: Answer, as_json: bool) -> Result<(), Failure> {
    if let Some(failure) = &failure {
        json["failure"] = failure.message().into();
    }
    let printed = terminal::print(&if as_json { json.to_string() } else { text });
    failure.map_or(printed, Err)
}

fn scenes() -> Answer {
    let scenes = linkwork::scenes::catalogue();
    let rows: Vec<_> = scenes.iter().map(|s| [s.name, s.description].map(str::to_owned)).collect();
    let list: Vec<_> =
        scenes.iter().map(|s| json!({ "name": s.name, "description": s.description })).collect();
    Answer { text: terminal::table(&rows), json: json!({ "scenes": list }), failure: None }
}
