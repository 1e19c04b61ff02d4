//! The results as a page with plots.

use std::io::{self, Write};

use linkwork_replay::{Axis, Plot, ReportPage};

use super::{Results, Run};

impl Results {
    /// Writes the table and its plots as one self-contained page. The curves of convergence, and
    /// of work against precision, need [`with_curves`](super::Comparison::with_curves).
    pub fn write_html(&self, out: impl Write) -> io::Result<()> {
        let mut page = ReportPage::new(&self.title).paragraph(&self.notes.join(" "));
        page = page.table(&self.table()).paragraph("Where lines coincide, the last one shows.");
        if !self.runs.is_empty() {
            page = self.run_plots().into_iter().fold(page, ReportPage::plot);
        }
        if self.solves.iter().any(|solve| !solve.work.is_empty()) {
            page = self.solve_plots().into_iter().fold(page, ReportPage::plot);
        }
        page.write_html(out)
    }

    fn run_plots(&self) -> [Plot; 4] {
        let plot = |title, x, y, points: &dyn Fn(&Run) -> Vec<(f64, f64)>| {
            self.runs.iter().fold(Plot::new(title, x, y), |plot, run| {
                plot.line(format!("{}, {}", run.solver, run.integrator), points(run))
            })
        };
        let over_time = |title, y, column: usize| {
            let points = |run: &Run| run.samples.iter().map(|row| (row[0], row[column])).collect();
            plot(title, Axis::linear("time, s"), y, &points)
        };
        let against_work = |title, y, error: fn(&Run) -> f64| {
            plot(title, Axis::logarithmic("wall time, s"), y, &|run| {
                let finished =
                    [run].into_iter().chain(&run.coarser).filter(|r| r.failure.is_none());
                finished.map(|run| (run.summary.step_time.as_secs_f64(), error(run))).collect()
            })
        };
        let (gap, change) = (Axis::logarithmic("gap, m"), Axis::logarithmic("|energy change|, J"));
        [
            over_time("Joint gap", gap.clone(), 2),
            over_time("Change of energy", Axis::linear("J"), 1),
            against_work("Work against gap, by step size", gap, |run| run.summary.max_joint_gap),
            against_work("Work against energy, by step size", change, |run| {
                run.energy_change.abs()
            }),
        ]
    }

    fn solve_plots(&self) -> [Plot; 2] {
        let log = Axis::logarithmic;
        let mut convergence =
            Plot::new("Convergence of one solve", log("iteration"), log("residual"));
        let mut work =
            Plot::new("Work against precision, by tolerance", log("wall time, s"), log("error"));
        for solve in &self.solves {
            convergence = convergence.line(&solve.solver, thinned(&solve.history));
            work = work.line(&solve.solver, solve.work.iter().copied());
        }
        [convergence, work]
    }
}

/// Iterations that are about 1% apart, and the last.
fn thinned(history: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    let next = |&i: &usize| (i < history.len()).then(|| (i + 1 + i / 100).min(history.len()));
    std::iter::successors(next(&0), next).map(|i| (i as f64, history[i - 1]))
}
