//! Times `cholesky` with each factorisation on grids of ball joints, and prints a Markdown table.
//!
//! `cargo run --release --example factorization_table [N]` stops at grids of N bodies.

use std::time::Instant;

use linkwork_solvers::assembly::{BodyMass, Law, Problem, ProblemError};
use linkwork_solvers::{Cholesky, Settings, Solver, built_in_factorizations};
use nalgebra::{Matrix3, Vector3};

const GRIDS: [[usize; 3]; 8] = [
    [100, 1, 1],
    [4, 4, 4],
    [30, 30, 1],
    [6, 6, 6],
    [8, 8, 8],
    [10, 10, 10],
    [100, 100, 1],
    [14, 14, 14],
];
/// The dense factorisation is left out above this many rows.
const MOST_DENSE_ROWS: usize = 2000;

/// Unit masses one metre apart, each with a slightly soft ball joint to its neighbours.
fn grid([x, y, z]: [usize; 3]) -> Result<Problem, ProblemError> {
    let mut problem = Problem::new();
    for body in 0..x * y * z {
        let velocity = std::array::from_fn(|k| ((6 * body + k) as f64).sin());
        problem.add_body(
            BodyMass::new(1.0, &(Matrix3::identity() / 6.0))?,
            <[f64; 6]>::into(velocity),
        )?;
    }
    for (axis, (stride, count)) in [(1, x), (x, y), (x * y, z)].into_iter().enumerate() {
        let block = |sign: f64| -> [[f64; 6]; 3] {
            std::array::from_fn(|row| {
                let direction = Vector3::ith(row, 1.0);
                let (v, w) = (sign * direction, Vector3::ith(axis, 0.5).cross(&direction));
                [v.x, v.y, v.z, w.x, w.y, w.z]
            })
        };
        for body in (0..x * y * z).filter(|body| body / stride % count + 1 < count) {
            let blocks = [(body, &block(1.0)[..]), (body + stride, &block(-1.0)[..])];
            problem.add_group(Law::Equality, &[0.0; 3], &[1e-3; 3], blocks)?;
        }
    }
    Ok(problem)
}

/// The least time to assemble, factor and solve, in seconds. The first turn also analyses.
fn seconds(solver: &dyn Solver, problem: &Problem) -> Result<f64, Box<dyn std::error::Error>> {
    let (mut workspace, mut least, mut total) = (solver.workspace(), f64::INFINITY, 0.0);
    for turn in 0.. {
        let (mut solution, start) = (problem.cold_start(), Instant::now());
        workspace.prepare(problem)?;
        let report = workspace.solve(problem, &Settings::default(), &mut solution)?;
        let time = start.elapsed().as_secs_f64();
        assert!(report.converged(), "{}: {report:?}", solver.name());
        (least, total) = (least.min(time), total + time);
        if turn >= 2 && total > 0.2 {
            break;
        }
    }
    Ok(least)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let most_bodies = std::env::args().nth(1).map_or(Ok(usize::MAX), |count| count.parse())?;
    let factorizations = built_in_factorizations();
    let names: Vec<_> = factorizations.iter().map(|f| format!("`{}`, ms", f.name())).collect();
    println!("| Bodies | Rows | {} |\n|---|---|{}", names.join(" | "), "---|".repeat(names.len()));
    for sides in GRIDS.into_iter().filter(|sides| sides.iter().product::<usize>() <= most_bodies) {
        let problem = grid(sides)?;
        print!("| {} | {} |", sides.map(|side| side.to_string()).join(" × "), problem.row_count());
        for factorization in &factorizations {
            if factorization.name() == "dense" && problem.row_count() > MOST_DENSE_ROWS {
                print!(" |");
                continue;
            }
            let solver = Cholesky::new().with_factorization(factorization.clone())?;
            print!(" {:.3} |", 1e3 * seconds(&*solver, &problem)?);
        }
        println!();
    }
    Ok(())
}
