//! The softness and tolerance of each problem in the series of a [pile](super::pile).

/// R / w: the most for the first problem, and the least that the factors bear.
const FIRST_SOFTNESS: f64 = 1e-2;
const LEAST_SOFTNESS: f64 = 1.2e-5;
/// Newton steps allowed on one problem.
pub(super) const INNER_STEPS: usize = 16;
/// R / w after a restart, for each [`PATIENCE`] that has passed in vain, and at most.
const RESTART_SOFTNESS: [f64; 2] = [1e-3, 3e-2];
/// The steps without halving the residual after which the series first starts again, and after
/// which it is given up.
const PATIENCE: usize = 20;
const STALL: usize = 300;
/// The same once the tolerance is met.
const LINGERING: usize = 6;
/// It is also given up after this many problems in a row that are easy at the least softness, yet
/// do not halve the residual. Those need stiffer rows.
const CRAWL: usize = 30;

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

    /// A problem is solved when the impulses are this much nearer to their target than the anchor
    /// is. The longer the series has made no progress, the more closely it is followed.
    pub fn tolerance(&self) -> f64 {
        0.22 / (1.0 + 0.5 * (self.steps / PATIENCE) as f64)
    }

    /// Whether the residual falls too slowly to be worth following past the tolerance.
    pub fn is_slow(&self) -> bool {
        self.steps >= LINGERING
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
        } else if self.steps_since_restart > PATIENCE + self.steps * 3 / 10 && !is_easy {
            // The series is going in circles. Each new one starts softer and lasts longer.
            let [rate, most] = RESTART_SOFTNESS;
            self.softness = (rate * self.steps as f64 / PATIENCE as f64).min(most);
            self.steps_since_restart = 0;
        }
        self.steps < STALL && self.easy_problems < CRAWL
    }
}
