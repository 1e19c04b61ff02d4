//! The spread of a time that was measured several times.

use std::time::Duration;

/// How often a run or a solve is timed, if there is time for it.
pub(super) const TIMINGS: usize = 3;

/// Each timing of one piece of work.
#[derive(Clone, Debug, Default)]
pub(super) struct Timings(pub Vec<Duration>);

impl Timings {
    /// The least, which is the one that other work disturbed least.
    pub fn least(&self) -> Duration {
        self.0.iter().copied().min().unwrap_or_default()
    }

    /// Whether one more would end within `limit` of all.
    pub fn has_room(&self, limit: Duration) -> bool {
        self.0.iter().sum::<Duration>() + self.least() <= limit
    }

    /// How much longer the slowest took.
    pub fn spread(&self) -> String {
        match self.0.iter().max() {
            Some(most) if self.0.len() > 1 && !self.least().is_zero() => {
                let excess = 100.0 * (most.div_duration_f64(self.least()) - 1.0);
                format!("+{excess:.0}% in {} timings", self.0.len())
            }
            _ => "timed once".to_owned(),
        }
    }
}
