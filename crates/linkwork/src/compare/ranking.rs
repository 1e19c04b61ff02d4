//! Which methods can be trusted, and which of those is fastest.

use std::time::Duration;

use super::{Results, Run, Solve};

/// How a run or a solve ranks among the others.
pub(super) struct Standing {
    pub is_sound: bool,
    /// Whether its time means nothing, since it did not do the work.
    pub is_apart: bool,
    pub time: Duration,
    pub spread: String,
}

impl Results {
    /// The index of the fastest [sound](Run::is_sound) run or, if there are no runs, of the fastest
    /// solve that converged.
    pub fn best(&self) -> Option<usize> {
        let sound = self.standings().into_iter().enumerate().filter(|entry| entry.1.is_sound);
        sound.min_by_key(|entry| entry.1.time).map(|entry| entry.0)
    }

    /// A sentence that names the [best](Self::best) method.
    pub fn verdict(&self) -> String {
        let name =
            |k: usize| self.runs.get(k).map_or_else(|| self.solves[k].solver.clone(), Run::name);
        let sentence = |k| format!("The fastest sound method is {}.", name(k));
        self.best().map_or_else(|| "No method was sound.".to_owned(), sentence)
    }

    /// One for each row of the [table](Self::table).
    pub(super) fn standings(&self) -> Vec<Standing> {
        let of_run = |run: &Run| Standing {
            is_sound: run.is_sound(),
            is_apart: run.failure.is_some() || run.has_opened(),
            time: run.timings.least(),
            spread: if run.summary.steps > 0 { run.timings.spread() } else { "-".to_owned() },
        };
        let of_solve = |solve: &Solve| Standing {
            is_sound: solve.outcome.as_ref().is_ok_and(|report| report.converged()),
            is_apart: solve.outcome.is_err(),
            time: solve.time,
            spread: if solve.outcome.is_ok() { solve.timings.spread() } else { "-".to_owned() },
        };
        if self.runs.is_empty() {
            return self.solves.iter().map(of_solve).collect();
        }
        self.runs.iter().map(of_run).collect()
    }
}
