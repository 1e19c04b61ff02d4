//! Prints a Markdown table of every solver on some problem files, from a cold start to 1e-8.
//!
//! `cargo run --release -p linkwork --example fclib_table -- FILE...`

use std::path::PathBuf;
use std::time::Instant;

use linkwork::ProblemFile;
use linkwork::solvers::{Admm, Auto, Cholesky, Lemke, Newton, Pgs, Settings, SolveError, Solver};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (pgs, cholesky) = (Pgs::with_sweeps(10_000), Cholesky::new());
    let solvers: [&dyn Solver; 6] =
        [&Auto::new(), &Newton::new(), &Admm::new(), &pgs, &Lemke::new(), &cholesky];
    println!("Each cell is error / iterations / milliseconds; bold missed 1e-8.\n");
    println!("| Problem | Rows | {} |", solvers.map(Solver::name).join(" | "));
    println!("|---|---|{}", "---|".repeat(solvers.len()));
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let mut file = ProblemFile::load(&path)?;
        file.warm_start = None;
        let cells = solvers.map(|solver| cell(&file, solver)).join(" | ");
        let name = path.file_stem().unwrap_or_default().display();
        println!("| {name} | {} | {cells} |", file.problem.row_count());
    }
    Ok(())
}

fn cell(file: &ProblemFile, solver: &dyn Solver) -> String {
    let start = Instant::now();
    match file.solve(solver, &Settings::with_tolerance(1e-8)) {
        Ok((_, report)) => {
            let milliseconds = 1e3 * start.elapsed().as_secs_f64();
            let (error, iterations) = (report.residual.value, report.iterations);
            let mark = if report.converged() { "" } else { "**" };
            format!("{mark}{error:.0e}{mark} / {iterations} / {milliseconds:.1}")
        }
        Err(SolveError::Unsupported { .. }) => "unsupported".into(),
        Err(error) => error.to_string(),
    }
}
