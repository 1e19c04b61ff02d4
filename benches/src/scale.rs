//! How linkwork's cost grows with size and shrinks with threads.

use std::process::Command;

use linkwork::scenes;

use crate::engines::{Engine, Linkwork};
use crate::race::race;
use crate::table::{Table, figure};
use crate::{Plan, Result};

/// A scene, and its threads: `None` allows all.
type Setup = (&'static str, Option<usize>);

/// The row, the setup that is measured, the one that it is measured against, and the steps.
const ROWS: [(&str, Setup, Setup, f64); 6] = [
    ("chain-10000 against chain-1000", ("chain-10000", Some(1)), ("chain-1000", Some(1)), 120.0),
    ("chain-100000 against chain-10000", ("chain-100000", Some(1)), ("chain-10000", Some(1)), 36.0),
    (
        "ragdolls-1000 against ragdolls-100",
        ("ragdolls-1000", Some(1)),
        ("ragdolls-100", Some(1)),
        144.0,
    ),
    (
        "ragdolls-100, one thread against two",
        ("ragdolls-100", Some(1)),
        ("ragdolls-100", Some(2)),
        240.0,
    ),
    ("pile-1000, one thread against two", ("pile-1000", Some(1)), ("pile-1000", Some(2)), 120.0),
    ("ragdoll, all threads against one", ("ragdoll", None), ("ragdoll", Some(1)), 720.0),
];

/// Prints the table, and returns its number of rows.
pub fn print(plan: &Plan) -> Result<usize> {
    let mut table = Table::new("Scale", &["Comparison", "µs a step", "Against", "Ratio", "Notes"]);
    for (name, first, second, steps) in ROWS.into_iter().filter(|row| plan.includes("scale", row.0))
    {
        let engine = |(scene, threads): Setup| -> Result<Box<dyn Engine>> {
            Ok(Box::new(Linkwork::new(&scenes::build(scene)?, threads)?))
        };
        let steps = (plan.share * steps).ceil() as usize;
        let outcomes = race(vec![engine(first), engine(second)], steps, 5 * plan.patience);
        let outcomes = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
        let [a, b] = [0, 1].map(|i| outcomes[i].microseconds_per_step());
        let notes = if first.0 != second.0 {
            describe_memory(first.0).unwrap_or_else(|error| format!("memory not measured: {error}"))
        } else if outcomes.iter().any(|outcome| outcome.steps() < steps) {
            "stopped early, so the bits were not compared".into()
        } else if outcomes[0].accuracy.fingerprint == outcomes[1].accuracy.fingerprint {
            "identical bits".into()
        } else {
            "THE RESULTS DIFFER".into()
        };
        table.row(&[
            name,
            &figure(a),
            &figure(b),
            &format!("{:.2}", outcomes[0].ratio(&outcomes[1])),
            &notes,
        ]);
    }
    Ok(table.rows)
}

fn describe_memory(scene: &str) -> Result<String> {
    let output = Command::new(std::env::current_exe()?).args(["--memory-of", scene]).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().into());
    }
    let bytes: f64 = String::from_utf8(output.stdout)?.trim().parse()?;
    let bodies = (scenes::build(scene)?.bodies().len() - 1) as f64;
    Ok(format!("peak {} MB, {} kB a body", figure(bytes / 1e6), figure(bytes / 1e3 / bodies)))
}

/// The most memory that this process has had resident, after building a scene and stepping it.
pub fn peak_memory(scene: &str) -> Result<u64> {
    Linkwork::new(&scenes::build(scene)?, Some(1))?.advance(5, false)?;
    let status = std::fs::read_to_string("/proc/self/status").map_err(|_| "that needs Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
}
