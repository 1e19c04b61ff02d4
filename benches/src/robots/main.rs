//! Runs public robots in linkwork and in MuJoCo side by side, and prints Markdown tables.

mod ours;
mod report;
mod robot;
mod theirs;
mod trial;

use std::process::ExitCode;

use clap::{Parser, value_parser};
use linkwork_benches::{Result, python};

use robot::{Entry, catalogue};
use trial::Trial;

const SETS: [(&str, &str); 4] = [
    ("fleet", "The fleet"),
    ("gaits", "Trained gaits"),
    ("grips", "A gripper, shut and on a box"),
    ("held-out", "Further robots"),
];

/// Compares linkwork with MuJoCo on the robots that benches/fetch-robots puts in $LINKWORK_ROBOTS.
#[derive(Parser)]
struct Arguments {
    /// Robots of benches/robots.txt, or its sets: fleet, gaits, grips, held-out [default: all].
    names: Vec<String>,
    /// The seeds of the controls.
    #[arg(long, value_delimiter = ',', default_value = "1,2,3")]
    seeds: Vec<u64>,
    /// How often each run is timed.
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    passes: u32,
    /// Leave MuJoCo out, as for profiling. A gait still needs Python for its policy.
    #[arg(long)]
    alone: bool,
    /// Share this many steps among the robots, the fleet by default, with a new seed every 2 s.
    #[arg(long, value_name = "STEPS", value_parser = value_parser!(u64).range(1..))]
    soak: Option<u64>,
    /// A Python interpreter that has the package `mujoco` [default: $LINKWORK_PYTHON, or python3].
    #[arg(long)]
    python: Option<String>,
}

fn chosen(names: &[String]) -> Result<Vec<Entry>> {
    let matches = |entry: &Entry, name: &String| entry.set == name || entry.name == name;
    if let Some(name) = names.iter().find(|name| !catalogue().any(|entry| matches(&entry, name))) {
        let known: Vec<_> = catalogue().map(|entry| entry.name).collect();
        return Err(format!("{name:?} is neither a set nor one of {}", known.join(", ")).into());
    }
    let is_chosen = |entry: &Entry| names.is_empty() || names.iter().any(|n| matches(entry, n));
    Ok(catalogue().filter(is_chosen).collect())
}

fn run(mut arguments: Arguments) -> Result<()> {
    if arguments.soak.is_some() && arguments.names.is_empty() {
        arguments.names.push("fleet".into());
    }
    let entries = chosen(&arguments.names)?;
    let python = python::interpreter(arguments.python.take());
    if !arguments.alone {
        let missing = || format!("`{python}` cannot import MuJoCo; see --python and --alone");
        eprintln!("MuJoCo {}", python::mujoco_version(&python).ok_or_else(missing)?);
    }
    let mut missed = 0;
    if let Some(steps) = arguments.soak {
        let share = (steps as usize).div_ceil(entries.len());
        let peer = (!arguments.alone).then_some(python.as_str());
        missed += report::print("Soak", &entries, |entry| Trial::soak(entry, share, peer));
    } else {
        for (set, title) in SETS {
            let members: Vec<_> = entries.iter().copied().filter(|e| e.set == set).collect();
            missed += report::print(title, &members, |e| Trial::race(e, &arguments, &python));
        }
    }
    if missed > 0 { Err(format!("{missed} of the robots could not be run").into()) } else { Ok(()) }
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
