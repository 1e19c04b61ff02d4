//! The results as rows of text.

use super::run::OPEN_GAP;
use super::{Results, Run, Solve};

const RUN_HEADER: [&str; 9] = [
    "solver",
    "integrator",
    "µs/step",
    "gap m",
    "overlap m",
    "energy change J",
    "iterations/step",
    "unconverged",
    "outcome",
];
const SOLVE_HEADER: [&str; 6] =
    ["solver", "ms", "error", "iterations", "factorisations", "outcome"];

impl Results {
    /// A header, then a row for each run or, if there are none, for each solve.
    pub fn table(&self) -> Vec<Vec<String>> {
        if self.runs.is_empty() {
            return self.solve_table();
        }
        with_header(&RUN_HEADER, self.runs.iter().map(run_row))
    }

    pub(super) fn solve_table(&self) -> Vec<Vec<String>> {
        with_header(&SOLVE_HEADER, self.solves.iter().map(solve_row))
    }
}

fn with_header(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    [header.iter().map(|&name| name.to_owned()).collect()].into_iter().chain(rows).collect()
}

fn run_row(run: &Run) -> Vec<String> {
    let (summary, steps) = (&run.summary, run.summary.steps as f64);
    let figures = [
        format!("{:.1}", 1e6 * run.timings.least().as_secs_f64() / steps),
        format!("{:.1e}", summary.max_joint_gap),
        format!("{:.1e}", summary.max_penetration),
        format!("{:+.3e}", run.energy_change),
        format!("{:.1}", summary.iterations as f64 / steps),
        summary.unconverged_steps.to_string(),
    ];
    let outcome = match &run.failure {
        Some(cause) => format!("stopped after {} steps: {cause}", summary.steps),
        None if summary.max_joint_gap > OPEN_GAP => {
            format!("joints opened by {:.1e} m", summary.max_joint_gap)
        }
        None if run.has_opened() => format!("joints opened by {:.1e} rad", summary.max_angular_gap),
        None if summary.unconverged_steps > 0 => "finished, not converged".to_owned(),
        None => "converged".to_owned(),
    };
    let figures = figures.map(|figure| if summary.steps > 0 { figure } else { "-".to_owned() });
    [&[run.solver.clone(), run.integrator.clone()][..], &figures, &[outcome]].concat()
}

fn solve_row(solve: &Solve) -> Vec<String> {
    let cells = match &solve.outcome {
        Ok(report) => [
            format!("{:.3}", 1e3 * solve.time.as_secs_f64()),
            format!("{:.1e}", report.residual.value),
            report.iterations.to_string(),
            report.factorizations.to_string(),
            report.status.to_string(),
        ],
        Err(cause) => ["-", "-", "-", "-", &format!("failed: {cause}")].map(str::to_owned),
    };
    [solve.solver.clone()].into_iter().chain(cells).collect()
}
