//! The softness and tolerance of each problem in a [proximal series](super::proximal).

/// Newton steps allowed on one problem.
pub(super) const INNER_STEPS: usize = 16;
/// R / w after a restart, for each [`PATIENCE`] that has passed in vain, and at most.
const RESTART_SOFTNESS: [f64; 2] = [1e-3, 3e-2];
/// The steps without halving the residual after which the series first starts again.
const PATIENCE: usize = 20;
/// The same after which it is not followed past the tolerance.
const SLOW: usize = 6;
/// It is given up after this many problems in a row that are easy at the least softness, yet do not
/// halve the residual. Those need stiffer rows.
const CRAWL: usize = 30;
/// The factor by which a problem that fails is softened.
const RETREAT: f64 = 15.0;
/// The series is on a *plateau* while a problem changes the residual by less than this share. The
/// impulses then drift in a direction that moves nothing, until some row changes its mode.
const FLAT: f64 = 0.02;
/// A plateau at this softness would need a mass ratio over 10⁹ to end, so the rows contradict
/// each other.
const CONTRADICTION: f64 = 1e-8;

/// How far a series may go.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// The least softness that the factors bear, and the same once each problem takes one step.
    pub least: f64,
    pub least_if_easy: f64,
    /// The first [tolerance](Schedule::tolerance), and what each [`PATIENCE`] in vain adds to its divisor.
    pub tolerance: f64,
    pub tightening: f64,
    /// The steps without halving the residual after which it is given up.
    pub stall: usize,
}

pub(super) struct Schedule {
    pub softness: f64,
    /// See [`RETREAT`].
    pub retreat: f64,
    bounds: Bounds,
    /// The residual when it last halved.
    milestone: f64,
    /// The steps since then, and since then or the last restart.
    steps: usize,
    steps_since_restart: usize,
    easy_problems: usize,
    /// The residual after the last problem that was solved.
    residual: f64,
    /// The problems solved since a plateau began.
    flat_problems: usize,
    /// Whether the last problem was easy, or on a plateau that a stiffer one would cross.
    is_drifting: bool,
}

impl Schedule {
    pub fn new(softness: f64, bounds: Bounds) -> Self {
        Self {
            softness: softness.max(bounds.least),
            retreat: RETREAT,
            bounds,
            milestone: f64::INFINITY,
            steps: 0,
            steps_since_restart: 0,
            easy_problems: 0,
            residual: f64::INFINITY,
            flat_problems: 0,
            is_drifting: false,
        }
    }

    /// A problem is solved when the impulses are this much nearer to their target than the anchor
    /// is. The longer the series has made no progress, the more closely it is followed.
    pub fn tolerance(&self) -> f64 {
        self.bounds.tolerance / (1.0 + self.bounds.tightening * (self.steps / PATIENCE) as f64)
    }

    /// Whether the residual falls too slowly to be worth following past the tolerance.
    pub fn is_slow(&self) -> bool {
        self.steps >= SLOW
    }

    /// Whether the series has shown that the problem has no solution.
    pub fn has_contradiction(&self) -> bool {
        self.flat_problems > 1 && self.softness < CONTRADICTION
    }

    /// Moves on from a problem that took this many steps to reach this residual, or failed. Returns
    /// whether to go on.
    pub fn follow(&mut self, steps: Option<usize>, residual: f64, best_residual: f64) -> bool {
        let Bounds { least, least_if_easy, .. } = self.bounds;
        let is_easy = steps == Some(1) && self.softness <= least;
        self.easy_problems = if is_easy { self.easy_problems + 1 } else { 0 };
        let is_flat = steps.is_some() && (residual - self.residual).abs() < FLAT * residual;
        (self.flat_problems, self.residual) =
            (if is_flat { self.flat_problems + 1 } else { 0 }, residual);
        // Only a stiffer problem crosses a plateau faster.
        let can_stiffen = is_flat && self.softness > least;
        self.is_drifting = is_easy || can_stiffen;
        let change =
            steps.map_or(
                self.retreat,
                |steps| if can_stiffen { 0.2 } else { 0.2 + 0.15 * steps as f64 },
            );
        let floor = if self.easy_problems > 1 { least_if_easy } else { least };
        self.softness = (change * self.softness).clamp(floor, 1.0);
        self.steps += steps.unwrap_or(INNER_STEPS);
        self.steps_since_restart += steps.unwrap_or(INNER_STEPS);
        if best_residual < 0.5 * self.milestone {
            (self.milestone, self.steps, self.steps_since_restart, self.easy_problems) =
                (best_residual, 0, 0, 0);
        }
        self.steps < self.bounds.stall && self.easy_problems < CRAWL
    }

    /// Starts the series again if it is going in circles. Each new one starts softer and lasts longer.
    pub fn restart_if_circling(&mut self) {
        if self.steps_since_restart > PATIENCE + self.steps * 3 / 10 && !self.is_drifting {
            let [rate, most] = RESTART_SOFTNESS;
            self.softness = (rate * self.steps as f64 / PATIENCE as f64).min(most);
            self.steps_since_restart = 0;
        }
    }
}
