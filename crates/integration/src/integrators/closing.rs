//! What [`Stable`](super::Stable) does next, given how its passes have gone so far.

const MOST_PASSES: usize = 20;
/// A pass makes progress if it leaves less than this share of the gap.
const SHRINKING: f64 = 0.5;
/// Passes that leave this share of the gap, with a factor of `FAR` still to go, cost more than new
/// Jacobians do.
const SLOW: f64 = 0.2;
const FAR: f64 = 1e3;
/// Passes that stall within this factor of the tolerance have met round-off, or joints that
/// slightly contradict each other. A shorter step would not help. Contacts that are still settling
/// look the same, so a few extra passes are tried.
const NEARLY_CLOSED: f64 = 100.0;
const MOST_EXTRA_PASSES: usize = 4;

/// The result of one solve and advance.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    /// The gap at the trial.
    pub gap: f64,
    /// Whether the solver converged.
    pub is_solved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    /// Another pass with the same factors.
    Correct,
    /// Another pass with the Jacobians of the trial.
    Relinearize,
    /// The joints are closed.
    Accept,
    /// They are open, but this is the best that the solver or the mechanism allows.
    AcceptOpen,
    /// The step is too long for the linear model.
    GiveUp,
}

/// The passes so far of one attempt at closing the joints.
#[derive(Clone, Copy)]
pub(super) struct History {
    tolerance: f64,
    passes: usize,
    extra_passes: usize,
    last_gap: f64,
    /// Whether the last pass made no progress.
    was_stuck: bool,
    /// Whether any pass was slow.
    was_slow: bool,
}

impl History {
    pub fn new(tolerance: f64) -> Self {
        let last_gap = f64::INFINITY;
        Self { tolerance, passes: 0, extra_passes: 0, last_gap, was_stuck: false, was_slow: false }
    }

    fn is_progress(&self, pass: Pass) -> bool {
        pass.gap < SHRINKING * self.last_gap
    }

    /// Whether the forces of this pass are final enough to compare with those that were expected.
    pub fn should_check_load(&self, pass: Pass) -> bool {
        pass.is_solved && (pass.gap <= self.tolerance || !self.is_progress(pass))
    }

    /// Whether the passes have had enough trouble that they might be throwing the bodies.
    pub fn should_check_energy(&self, pass: Pass) -> bool {
        self.was_slow || !self.is_progress(pass) || !pass.is_solved
    }

    /// What to do after `pass`, and the history that includes it.
    pub fn next(self, pass: Pass) -> (Action, Self) {
        let (gap, passes, is_stuck) = (pass.gap, self.passes + 1, !self.is_progress(pass));
        let is_slow = gap > SLOW * self.last_gap;
        let action = match () {
            _ if gap <= self.tolerance => Action::Accept,
            _ if is_stuck => self.when_stuck(pass),
            _ if is_slow && gap > FAR * self.tolerance => Action::Relinearize,
            _ => Action::Correct,
        };
        let goes_on = matches!(action, Action::Correct | Action::Relinearize);
        let history = Self {
            passes,
            extra_passes: self.extra_passes + usize::from(is_stuck && action == Action::Correct),
            last_gap: gap,
            was_stuck: is_stuck,
            was_slow: self.was_slow || is_slow,
            ..self
        };
        (if goes_on && passes == MOST_PASSES { Action::GiveUp } else { action }, history)
    }

    fn when_stuck(&self, Pass { gap, is_solved }: Pass) -> Action {
        let has_extra_pass = self.extra_passes < MOST_EXTRA_PASSES && self.passes + 3 < MOST_PASSES;
        match () {
            _ if !gap.is_finite() => Action::GiveUp,
            _ if !is_solved => Action::AcceptOpen,
            _ if !self.was_stuck => Action::Relinearize,
            _ if gap < NEARLY_CLOSED * self.tolerance && has_extra_pass => Action::Correct,
            _ if gap < NEARLY_CLOSED * self.tolerance => Action::AcceptOpen,
            _ if gap > self.last_gap => Action::GiveUp,
            _ => Action::Relinearize,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::*;

    /// The actions after solved passes that leave these gaps, with a tolerance of 1.
    fn actions(gaps: impl IntoIterator<Item = f64>) -> Vec<Action> {
        let step = |history: &mut History, gap| {
            let action;
            (action, *history) = history.next(Pass { gap, is_solved: true });
            Some(action)
        };
        gaps.into_iter().scan(History::new(1.0), step).collect()
    }

    #[test]
    fn fast_passes_keep_their_factors_and_slow_ones_only_near_the_end() {
        assert_eq!(actions([1e6, 1e3, 0.5]), [Correct, Correct, Accept]);
        assert_eq!(actions([1e6, 4e5, 1e3, 400.0]), [Correct, Relinearize, Correct, Correct]);
    }

    #[test]
    fn a_gap_that_grows_even_with_new_jacobians_needs_a_shorter_step() {
        assert_eq!(actions([1e6, 2e6, 3e6]), [Correct, Relinearize, GiveUp]);
        assert_eq!(actions([1e6, f64::INFINITY]), [Correct, GiveUp]);
    }

    #[test]
    fn a_nearly_closed_gap_gets_a_few_extra_passes() {
        let expected = [Correct, Relinearize, Correct, Correct, Correct, Correct, AcceptOpen];
        assert_eq!(actions([50.0; 7]), expected);
    }

    #[test]
    fn an_unsolved_pass_without_progress_is_accepted_as_it_is() {
        let pass = Pass { gap: 1e6, is_solved: false };
        let (first, history) = History::new(1.0).next(pass);
        assert_eq!([first, history.next(pass).0], [Correct, AcceptOpen]);
        assert!(history.should_check_energy(pass) && !history.should_check_load(pass));
    }

    #[test]
    fn passes_come_to_an_end() {
        let slowly = actions((0..20).map(|pass| 1e9 * 0.9_f64.powi(pass)));
        assert_eq!(slowly[18..], [Relinearize, GiveUp]);
    }
}
