//! A factorisation of your own: Gaussian elimination within the matrix's band.

use std::sync::Arc;

use linkwork::assembly::nalgebra::DMatrix;
use linkwork::assembly::nalgebra_sparse::{CscMatrix, pattern::SparsityPattern};
use linkwork::integration::Simulation;
use linkwork::scenes;
use linkwork::solvers::{Factorization, Factors, Newton, SolveError, Solver, check_factorization};

struct Banded;

/// L below the diagonal and U on and above it. The solver's order needs no pivoting.
struct BandedLu {
    width: usize,
    lu: DMatrix<f64>,
}

impl Factorization for Banded {
    fn name(&self) -> &str {
        "banded"
    }

    fn analyse(&self, pattern: &SparsityPattern) -> Result<Box<dyn Factors>, SolveError> {
        let width = pattern.entries().map(|(i, j)| i.abs_diff(j)).max().unwrap_or(0);
        Ok(Box::new(BandedLu { width, lu: DMatrix::zeros(0, 0) }))
    }
}

impl Factors for BandedLu {
    fn factor(&mut self, matrix: &CscMatrix<f64>, _is_symmetric: bool) -> Result<(), SolveError> {
        let (mut a, size) = (DMatrix::from(matrix), matrix.nrows());
        for k in 0..size {
            let band = k + 1..size.min(k + 1 + self.width);
            for i in band.clone() {
                a[(i, k)] /= a[(k, k)];
                band.clone().for_each(|j| a[(i, j)] -= a[(i, k)] * a[(k, j)]);
            }
        }
        self.lu = a;
        Ok(())
    }

    fn solve(&mut self, x: &mut [f64]) {
        for k in 0..x.len() {
            (k + 1..x.len().min(k + 1 + self.width)).for_each(|i| x[i] -= self.lu[(i, k)] * x[k]);
        }
        for k in (0..x.len()).rev() {
            x[k] /= self.lu[(k, k)];
            (k.saturating_sub(self.width)..k).for_each(|i| x[i] -= self.lu[(i, k)] * x[k]);
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let outcome = check_factorization(Arc::new(Banded));
    println!("{outcome}");
    assert!(outcome.is_ok());

    let mut simulation = Simulation::new(&scenes::build("heavy-stack")?);
    simulation.set_solver(Newton::new().with_factorization(Arc::new(Banded))?);
    for _ in 0..480 {
        let report = simulation.step()?;
        assert!(report.converged() && report.penetration < 1e-4, "{report:?}");
    }
    println!("{} carried the stack for {:.1} s", simulation.solver().name(), simulation.time());
    Ok(())
}

#[test]
fn it_conforms_and_carries_a_heavy_stack() {
    main().unwrap();
}
