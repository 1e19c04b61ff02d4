//! Lemke's pivoting method, and the standard LCP that bounds and equalities reduce to.

mod tableau;

use linkwork_assembly::{Law, Problem, Solution};
use nalgebra::{DMatrix, DVector};

use crate::best::{Best, expect_fit, not_prepared};
use crate::{Report, Settings, SolveError, Solver, Status, Workspace};
use tableau::Tableau;

/// The most unknowns. The tableau is dense, and the time grows as their cube.
const MAX_UNKNOWNS: usize = 1500;

/// Lemke's method: the exact reference for small problems without friction cones.
///
/// It ends in finitely many pivots, at a solution if W is positive semidefinite and one exists.
/// It takes up to 1,500 unknowns: one for a row with one bound, and two for any other row. A warm
/// start saves it nothing unless it is already a solution.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Lemke;

impl Lemke {
    /// The solver.
    pub const fn new() -> Self {
        Self
    }
}

impl Solver for Lemke {
    fn name(&self) -> &str {
        "lemke"
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        Box::new(Standard::default())
    }

    fn supports(&self, law: &Law) -> bool {
        matches!(law, Law::Equality | Law::Bounded { .. })
    }
}

/// One unknown x ≥ 0 of the standard problem.
#[derive(Clone, Copy)]
enum Unknown {
    /// It adds `factor` · x to a row's impulse. The factor gives the matrix a unit diagonal.
    Impulse { row: usize, factor: f64 },
    /// The multiplier that keeps the unknown before it at or below `room`.
    Cap { room: f64 },
}

/// A problem as y = A x + b with 0 ≤ x ⊥ y ≥ 0. An unbounded impulse is the difference of two x.
#[derive(Default)]
struct Standard {
    unknowns: Vec<Unknown>,
    /// Each row's impulse at x = 0, or `None` if it has no bound.
    origins: Vec<Option<f64>>,
    a: DMatrix<f64>,
    best: Best,
}

impl Workspace for Standard {
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        *self = Self::default();
        let (unknowns, origins) = list_unknowns(problem)?;
        let w = DMatrix::from(&problem.condensed().0);
        let entry = |i: usize, j: usize| match (unknowns[i], unknowns[j]) {
            (Unknown::Impulse { row, factor }, Unknown::Impulse { row: column, factor: other }) => {
                factor * w[(row, column)] * other
            }
            (_, Unknown::Cap { .. }) if j == i + 1 => 1.0,
            (Unknown::Cap { .. }, _) if i == j + 1 => -1.0,
            _ => 0.0,
        };
        self.a = DMatrix::from_fn(unknowns.len(), unknowns.len(), entry);
        (self.unknowns, self.origins) = (unknowns, origins);
        Ok(())
    }

    fn solve(
        &mut self,
        problem: &Problem,
        settings: &Settings,
        solution: &mut Solution,
    ) -> Result<Report, SolveError> {
        expect_fit(problem, solution)?;
        if self.origins.len() != problem.row_count() {
            return Err(not_prepared());
        }
        let start = problem.residual(solution);
        if start.value <= settings.target.min(settings.tolerance) || !start.value.is_finite() {
            return Ok(Report::new(start, settings.tolerance, 0));
        }
        self.best.reset(solution, start);
        let origin = self.at(problem, solution, &DVector::zeros(self.unknowns.len()));
        let b = self.offsets(problem, &origin);
        let mut tableau = Tableau::new(&self.a, &b);
        let limit = settings.iterations.unwrap_or(100 + 20 * b.len());
        let (mut pivots, mut history) = (0, Vec::new());
        while pivots < limit && tableau.advance() {
            pivots += 1;
            if settings.history {
                history.push(problem.residual(&self.at(problem, solution, &tableau.x())).value);
            }
        }
        let found = self.at(problem, solution, &tableau.x());
        self.best.offer(&found, problem.residual(&found));
        let mut report = Report::new(self.best.restore(solution), settings.tolerance, pivots);
        if report.status == Status::IterationLimit && pivots < limit {
            report.status = Status::Stalled;
        }
        report.history = history;
        Ok(report)
    }
}

fn list_unknowns(problem: &Problem) -> Result<(Vec<Unknown>, Vec<Option<f64>>), SolveError> {
    let (mut unknowns, mut origins) = (Vec::new(), Vec::new());
    for group in problem.groups() {
        let (lower, upper) = match *group.law() {
            Law::Equality => (f64::NEG_INFINITY, f64::INFINITY),
            Law::Bounded { lower, upper } => (lower, upper),
            _ => return Err(SolveError::unsupported("lemke", "friction cones")),
        };
        for (row, w) in group.rows().zip(problem.diagonal(group)) {
            let factor = if w > 0.0 { w.sqrt().recip() } else { 1.0 };
            let [up, down] = [factor, -factor].map(|factor| Unknown::Impulse { row, factor });
            match (lower.is_finite(), upper.is_finite()) {
                (true, true) => {
                    unknowns.extend([up, Unknown::Cap { room: (upper - lower) / factor }])
                }
                (true, false) => unknowns.push(up),
                (false, true) => unknowns.push(down),
                (false, false) => unknowns.extend([up, down]),
            }
            origins.push([lower, upper].into_iter().find(|bound| bound.is_finite()));
        }
    }
    if unknowns.len() > MAX_UNKNOWNS {
        let what = format!("{} unknowns (its limit is {MAX_UNKNOWNS})", unknowns.len());
        return Err(SolveError::unsupported("lemke", what));
    }
    Ok((unknowns, origins))
}

impl Standard {
    /// The solution that x stands for. Unbounded impulses count from those of `start`.
    fn at(&self, problem: &Problem, start: &Solution, x: &DVector<f64>) -> Solution {
        let to_origin = |(origin, p): (&Option<f64>, &f64)| origin.map_or(0.0, |bound| bound - p);
        let mut change: Vec<_> = self.origins.iter().zip(&start.impulses).map(to_origin).collect();
        for (unknown, x) in self.unknowns.iter().zip(x) {
            if let Unknown::Impulse { row, factor } = *unknown {
                change[row] += factor * x;
            }
        }
        let mut solution = start.clone();
        for group in problem.groups() {
            problem.apply(group, &change[group.rows()], &mut solution);
        }
        solution
    }

    /// b, from the solution at x = 0.
    fn offsets(&self, problem: &Problem, origin: &Solution) -> DVector<f64> {
        let mut u = Vec::new();
        problem.evaluate(origin, &mut u);
        DVector::from_fn(self.unknowns.len(), |k, _| match self.unknowns[k] {
            Unknown::Impulse { row, factor } => factor * u[row],
            Unknown::Cap { room } => room,
        })
    }
}
