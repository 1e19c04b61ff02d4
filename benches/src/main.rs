//! Runs linkwork, Rapier and MuJoCo on the same scenes in one run, and prints Markdown tables.

mod engines;
mod equal_accuracy;
mod race;
mod scale;
mod speed;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use linkwork_benches::{Result, python, table};

/// Compares linkwork with Rapier and MuJoCo.
#[derive(Parser)]
struct Arguments {
    /// Run only rows whose name or table (speed, scale, accuracy) contains one of these.
    filters: Vec<String>,
    /// Simulate a fifth of the time and repeat less: a check, not a measurement.
    #[arg(long, conflicts_with = "thorough")]
    quick: bool,
    /// Give every row ten times the patience.
    #[arg(long)]
    thorough: bool,
    /// A Python interpreter that has the package `mujoco` [default: $LINKWORK_PYTHON, or python3].
    #[arg(long)]
    python: Option<String>,
    /// Print the peak memory of one scene in bytes. The scale table runs this in a new process.
    #[arg(long, hide = true)]
    memory_of: Option<String>,
}

/// What to run, and how hard to try.
struct Plan {
    filters: Vec<String>,
    /// The share of each scene's duration that is simulated.
    share: f64,
    /// The wall time after which a row is not repeated again.
    patience: Duration,
    /// An interpreter that can import MuJoCo, if there is one.
    python: Option<String>,
}

impl Plan {
    fn includes(&self, table: &str, row: &str) -> bool {
        self.filters.is_empty()
            || self.filters.iter().any(|filter| table == filter || row.contains(filter))
    }
}

fn run(arguments: Arguments) -> Result<()> {
    if let Some(scene) = arguments.memory_of {
        println!("{}", scale::peak_memory(&scene)?);
        return Ok(());
    }
    if cfg!(debug_assertions) {
        eprintln!("notice: this is a debug build, so its times mean nothing; add --release");
    }
    let python = python::interpreter(arguments.python);
    let version = python::mujoco_version(&python);
    match &version {
        Some(version) => eprintln!("MuJoCo {version}"),
        None => eprintln!(
            "notice: MuJoCo is skipped, because `{python}` cannot import it; see --python"
        ),
    }
    let seconds = if arguments.quick {
        0.3
    } else if arguments.thorough {
        20.0
    } else {
        2.0
    };
    let plan = Plan {
        filters: arguments.filters,
        share: if arguments.quick { 0.2 } else { 1.0 },
        patience: Duration::from_secs_f64(seconds),
        python: version.map(|_| python),
    };
    let rows = speed::print(&plan)? + scale::print(&plan)? + equal_accuracy::print(&plan)?;
    if rows == 0 {
        Err(format!("no row that can be run matches {:?}", plan.filters).into())
    } else {
        Ok(())
    }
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
