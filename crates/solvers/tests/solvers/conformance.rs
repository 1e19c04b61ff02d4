use linkwork_solvers::assembly::{Problem, Solution};
use linkwork_solvers::{Pgs, Report, Settings, SolveError, Solver, Workspace, check_conformance};

#[test]
fn pgs_conforms() {
    let outcome = check_conformance(&Pgs::new());
    assert!(outcome.is_ok() && outcome.skipped.is_empty(), "{outcome}");
}

type Fault = fn(&Problem, &mut Solution, &mut Report, usize);

/// `Pgs`, with a fault after each solve. The fault is told how many solves came before.
struct Faulty(Fault);
struct FaultyWorkspace(Fault, Box<dyn Workspace>, usize);

impl Solver for Faulty {
    fn name(&self) -> &str {
        "faulty"
    }

    fn workspace(&self) -> Box<dyn Workspace> {
        Box::new(FaultyWorkspace(self.0, Pgs::new().workspace(), 0))
    }
}

impl Workspace for FaultyWorkspace {
    fn prepare(&mut self, problem: &Problem) -> Result<(), SolveError> {
        self.1.prepare(problem)
    }

    fn solve(&mut self, p: &Problem, s: &Settings, x: &mut Solution) -> Result<Report, SolveError> {
        let mut report = self.1.solve(p, s, x)?;
        self.0(p, x, &mut report, self.2);
        self.2 += 1;
        Ok(report)
    }
}

#[test]
fn each_kind_of_fault_is_found() {
    let faults: [(Fault, &str); 6] = [
        (|_, _, report, _| *report = Report::default(), "reports a residual"),
        (|_, _, report, _| report.status = Default::default(), "its status is converged"),
        (|_, _, report, _| report.history.clear(), "no history"),
        (|_, x, _, n| x.velocities[0] += n as f64 * 1e-15, "other bits"),
        (|_, x, _, _| x.impulses.iter_mut().for_each(|p| *p *= 2.0), "not those that its impulses"),
        (|p, _, _, _| assert_ne!(p.row_count(), 0), "panicked"),
    ];
    for (fault, expected) in faults {
        let outcome = check_conformance(&Faulty(fault));
        assert!(
            !outcome.is_ok() && outcome.to_string().contains(expected),
            "{expected}: {outcome}"
        );
    }
}
