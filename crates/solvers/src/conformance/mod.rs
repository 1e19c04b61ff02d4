//! A check that any [`Solver`] or [`Factorization`] keeps the contract that a simulation relies on.

mod cases;
mod contract;
mod matrices;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::solver::is_coulomb_or_simpler;
use crate::{Factorization, Newton, SolveError, Solver};

/// What [`check_conformance`] or [`check_factorization`] found. It displays as one line for each check
/// that did not pass.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Conformance {
    /// The checks that passed.
    pub passed: Vec<String>,
    /// The checks whose problems the solver declined as unsupported.
    pub skipped: Vec<String>,
    /// The checks that failed, each followed by its cause.
    pub failed: Vec<String>,
}

impl Conformance {
    /// Whether something passed and nothing failed.
    pub fn is_ok(&self) -> bool {
        self.failed.is_empty() && !self.passed.is_empty()
    }
}

impl fmt::Display for Conformance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [passed, skipped, failed] = [&self.passed, &self.skipped, &self.failed].map(Vec::len);
        write!(f, "{passed} passed, {skipped} skipped, {failed} failed")?;
        self.failed.iter().try_for_each(|line| write!(f, "\nfailed: {line}"))?;
        self.skipped.iter().try_for_each(|line| write!(f, "\nskipped: {line}"))
    }
}

/// Runs a solver on small, well-conditioned problems of every law and form with known answers.
///
/// It must find each answer to 1e-9 within 10,000 iterations, report its true residual, keep the
/// velocities in step with the impulses, return nothing worse than its warm start, solve a second
/// right-hand side, give the same bits from a used workspace as from a new one, and own up to a
/// problem that has no solution. A panic counts as a failure, and [`SolveError::Unsupported`] as a
/// skip.
pub fn check_conformance(solver: &dyn Solver) -> Conformance {
    let mut outcome = Conformance::default();
    let cases = match cases::all() {
        Ok(cases) => cases,
        Err(error) => return Conformance { failed: vec![error.to_string()], ..outcome },
    };
    for case in &cases {
        if !case.problem.groups().iter().all(|group| solver.supports(group.law())) {
            // A law that a solver must ask for is no gap in one that does not.
            if case.problem.groups().iter().all(|group| is_coulomb_or_simpler(group.law())) {
                outcome.skipped.push(case.name.into());
            }
            continue;
        }
        for (rule, check) in contract::RULES {
            let name = format!("{}: {rule}", case.name);
            match catch_unwind(AssertUnwindSafe(|| check(solver, case, &cases))) {
                Ok(Ok(())) => outcome.passed.push(name),
                Ok(Err(SolveError::Unsupported { .. })) => {
                    outcome.skipped.push(case.name.into());
                    break;
                }
                Ok(Err(error)) => outcome.failed.push(format!("{name}: {error}")),
                Err(_) => outcome.failed.push(format!("{name}: the solver panicked")),
            }
        }
    }
    outcome
}

/// Runs a factorisation on small matrices of every kind that solvers pose, and then under [`Newton`]
/// on the problems of [`check_conformance`], which have redundant rows among them.
///
/// It must solve several right-hand sides to a backward error of 1e-13, factor new values in an old
/// pattern, and give the same bits whatever it factored before.
pub fn check_factorization(factorization: Arc<dyn Factorization>) -> Conformance {
    let mut outcome = match Newton::new().with_factorization(factorization.clone()) {
        Ok(solver) => check_conformance(&*solver),
        Err(error) => Conformance { failed: vec![error.to_string()], ..Conformance::default() },
    };
    for sample in matrices::all() {
        let name = format!("matrix of {}", sample.name);
        match catch_unwind(AssertUnwindSafe(|| matrices::check(&*factorization, &sample))) {
            Ok(Ok(())) => outcome.passed.push(name),
            Ok(Err(error)) => outcome.failed.push(format!("{name}: {error}")),
            Err(_) => outcome.failed.push(format!("{name}: the factorisation panicked")),
        }
    }
    outcome
}
