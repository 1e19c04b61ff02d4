//! The results as a page with plots.

use std::io::{self, Write};

use linkwork_replay::{Axis, Emphasis, Plot, ReportPage};

use super::run::{OPEN_ANGLE, OPEN_GAP, Sample};
use super::{Results, Run};

/// A curve flattens the others on a linear axis if it is this many times their usual size, and on a
/// logarithmic one if it is this many.
const FLATTENING: f64 = 4.0;
const LOGARITHMIC_FLATTENING: f64 = 1e15;

/// The points of one run's curve.
type Curve<'a> = &'a dyn Fn(&Run) -> Vec<(f64, f64)>;

impl Results {
    /// Writes the table and its plots as one self-contained page. The curves of convergence, and
    /// of work against precision, need [`with_curves`](super::Comparison::with_curves).
    pub fn write_html(&self, out: impl Write) -> io::Result<()> {
        let (rows, emphases) = self.ranked_table();
        let mut page = ReportPage::new(&self.title).paragraph(&self.notes.join(" "));
        page = page.paragraph(&self.verdict()).emphasised_table(&rows, &emphases);
        if !self.runs.is_empty() {
            page = page.paragraph(&format!(
                "A sound method finished, converged in every step, and kept its joints within {} mm \
                 and {OPEN_ANGLE} rad. Red rows stopped early or opened their joints.",
                1e3 * OPEN_GAP,
            ));
            page = self.run_plots().into_iter().fold(page, ReportPage::plot);
        }
        if self.solves.iter().any(|solve| !solve.work.is_empty()) {
            page = self.solve_plots().into_iter().fold(page, ReportPage::plot);
        }
        page.paragraph(
            "A time is the least of its timings, and its spread is the slowest's excess.",
        )
        .write_html(out)
    }

    /// The table with a spread beside each time: sound methods by speed, and the others after them.
    fn ranked_table(&self) -> (Vec<Vec<String>>, Vec<Emphasis>) {
        let (mut rows, standings, best) = (self.table(), self.standings(), self.best());
        let column = if self.runs.is_empty() { 2 } else { 3 };
        rows[0].insert(column, "spread".to_owned());
        let mut order: Vec<usize> = (0..standings.len()).collect();
        order.sort_by_key(|&k| (standings[k].is_apart, !standings[k].is_sound, standings[k].time));
        let row = |&k: &usize| {
            let mut row = rows[k + 1].clone();
            row.insert(column, standings[k].spread.clone());
            row
        };
        let emphasis = |&k: &usize| match standings[k].is_apart {
            true => Emphasis::Apart,
            false if best == Some(k) => Emphasis::Best,
            false => Emphasis::Plain,
        };
        let ranked = [rows[0].clone()].into_iter().chain(order.iter().map(row));
        (ranked.collect(), order.iter().map(emphasis).collect())
    }

    fn run_plots(&self) -> Vec<Plot> {
        let over_time = |value: fn(&Sample) -> f64| {
            move |run: &Run| run.samples.iter().map(|sample| (sample.time, value(sample))).collect()
        };
        let against_work = |error: fn(&Run) -> f64| {
            move |run: &Run| {
                let finished =
                    [run].into_iter().chain(&run.coarser).filter(|r| r.failure.is_none());
                finished.map(|run| (run.timings.least().as_secs_f64(), error(run))).collect()
            }
        };
        let (time, work) = (Axis::linear("time, s"), Axis::logarithmic("wall time, s"));
        let mut plots = Vec::new();
        let mut add = |title, x: &Axis, y, curve: Curve| {
            plots.extend(self.plots(
                title,
                [x, &Axis::logarithmic(y)],
                LOGARITHMIC_FLATTENING,
                curve,
            ));
        };
        if self.runs.iter().any(|run| run.has_joints) {
            add("Joint gap", &time, "gap, m", &over_time(|sample| sample.gap));
            let curve = against_work(|run| run.summary.max_joint_gap);
            add("Work against gap, by step size", &work, "gap, m", &curve);
        }
        if self.runs.iter().any(|run| run.has_touched) {
            add("Overlap", &time, "overlap, m", &over_time(|sample| sample.overlap));
            let curve = against_work(|run| run.summary.max_penetration);
            add("Work against overlap, by step size", &work, "overlap, m", &curve);
        }
        let curve = against_work(|run| run.energy_change.abs());
        add("Work against energy, by step size", &work, "|energy change|, J", &curve);
        let curve = over_time(|sample| sample.energy_change);
        plots.extend(self.plots(
            "Change of energy",
            [&time, &Axis::linear("J")],
            FLATTENING,
            &curve,
        ));
        plots
    }

    /// A plot of every run. If some are `flattening` times the median, another without them.
    fn plots(&self, title: &str, [x, y]: [&Axis; 2], flattening: f64, curve: Curve) -> Vec<Plot> {
        let peak = |run: &Run| curve(run).iter().map(|point| point.1.abs()).fold(0.0, f64::max);
        let plot = |title: &str, most: f64| {
            self.runs.iter().fold(Plot::new(title, x.clone(), y.clone()), |plot, run| {
                plot.line(run.name(), if peak(run) <= most { curve(run) } else { Vec::new() })
            })
        };
        let mut peaks: Vec<f64> = self.runs.iter().map(peak).filter(|&peak| peak > 0.0).collect();
        peaks.sort_by(f64::total_cmp);
        let most = peaks.get(peaks.len().saturating_sub(1) / 2).map_or(0.0, |p| flattening * p);
        let has_outliers = peaks.last().is_some_and(|&largest| largest > most);
        let close_up = has_outliers.then(|| plot(&format!("{title}, without the largest"), most));
        [plot(title, f64::INFINITY)].into_iter().chain(close_up).collect()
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
