//! The softness of each problem in the series of a [pile](super::pile).

/// R / w: the most for the first problem, that after a restart, and the least that the factors bear.
const FIRST_SOFTNESS: f64 = 1e-2;
const RESTART_SOFTNESS: f64 = 1e-3;
const LEAST_SOFTNESS: f64 = 1.2e-5;
/// Newton steps allowed on one problem.
pub(super) const INNER_STEPS: usize = 16;
/// The steps without halving the residual after which the series starts again, and is given up.
const PATIENCE: usize = 20;
const STALL: usize = 400;
/// It is also given up after this many problems in a row that are easy at the least softness, yet
/// do not halve the residual. Those need stiffer rows.
const CRAWL: usize = 20;

pub(super) struct Schedule {
    pub softness: f64,
    /// The residual when it last halved.
    milestone: f64,
    /// The steps since then, and since then or the last restart.
    steps: usize,
    steps_since_restart: usize,
    easy_problems: usize,
}

impl Schedule {
    /// Starts from a residual of this share of the mean load. The nearer it is, the stiffer.
    pub fn new(error: f64) -> Self {
        Self::at((0.1 * error.sqrt()).clamp(LEAST_SOFTNESS, FIRST_SOFTNESS), f64::INFINITY)
    }

    fn at(softness: f64, milestone: f64) -> Self {
        Self { softness, milestone, steps: 0, steps_since_restart: 0, easy_problems: 0 }
    }

    /// Moves on from a problem that took this many steps, or failed. Returns whether to go on.
    pub fn follow(&mut self, steps: Option<usize>, best_residual: f64) -> bool {
        let is_easy = steps == Some(1) && self.softness == LEAST_SOFTNESS;
        self.easy_problems = if is_easy { self.easy_problems + 1 } else { 0 };
        let change = steps.map_or(15.0, |steps| 0.2 + 0.15 * steps as f64);
        self.softness = (change * self.softness).clamp(LEAST_SOFTNESS, 1.0);
        self.steps += steps.unwrap_or(INNER_STEPS);
        self.steps_since_restart += steps.unwrap_or(INNER_STEPS);
        if best_residual < 0.5 * self.milestone {
            *self = Self::at(self.softness, best_residual);
        } else if self.steps_since_restart > PATIENCE && self.easy_problems == 0 {
            (self.softness, self.steps_since_restart) = (RESTART_SOFTNESS, 0);
        }
        self.steps < STALL && self.easy_problems < CRAWL
    }
}
