//! Timing several engines fairly on a machine whose speed drifts.
//!
//! The run is cut into legs, and the engines take turns leg by leg. It is then repeated from the
//! start. Each engine does the same work every time, so a leg's cost is the least that it ever took.

use std::time::{Duration, Instant};

use crate::Result;
use crate::engines::{Accuracy, Engine};

const LEGS: usize = 12;
const MOST_PASSES: usize = 15;
/// An engine that needs this many times the row's patience is stopped.
const TOO_SLOW: u32 = 5;

pub struct Outcome {
    /// The steps and the least time of each leg. An engine that was too slow has only the first.
    legs: Vec<(usize, Duration)>,
    pub accuracy: Accuracy,
}

impl Outcome {
    pub fn steps(&self) -> usize {
        self.legs.iter().map(|leg| leg.0).sum()
    }

    pub fn microseconds_per_step(&self) -> f64 {
        1e6 * self.seconds(LEGS) / self.steps() as f64
    }

    /// This time over the other's, on the legs that both ran.
    pub fn ratio(&self, other: &Self) -> f64 {
        self.seconds(other.legs.len()) / other.seconds(self.legs.len())
    }

    fn seconds(&self, legs: usize) -> f64 {
        self.legs.iter().take(legs).map(|leg| leg.1.as_secs_f64()).sum()
    }
}

struct Runner {
    engine: Box<dyn Engine>,
    legs: Vec<(usize, Duration)>,
    accuracy: Accuracy,
}

impl Runner {
    fn total(&self) -> Duration {
        self.legs.iter().map(|leg| leg.1).sum()
    }

    /// The first pass also measures accuracy after every step, outside the clock.
    fn run_leg(&mut self, pass: usize, leg: usize, steps: usize, limit: Duration) -> Result<()> {
        if pass == 0 && self.total() < limit {
            self.legs.push((steps, self.engine.advance(steps, true)?));
            self.accuracy = self.engine.accuracy()?;
        } else if pass > 0 && leg < self.legs.len() && self.total() < limit / 2 {
            if leg == 0 {
                self.engine.restart()?;
            }
            self.legs[leg].1 = self.legs[leg].1.min(self.engine.advance(steps, false)?);
        }
        Ok(())
    }
}

/// Runs every engine for `steps`.
pub fn race(
    engines: Vec<Result<Box<dyn Engine>>>,
    steps: usize,
    patience: Duration,
) -> Vec<Result<Outcome>> {
    let runner = |engine| Runner { engine, legs: Vec::new(), accuracy: Accuracy::default() };
    let mut runners: Vec<Result<Runner>> =
        engines.into_iter().map(|engine| engine.map(runner)).collect();
    let clock = Instant::now();
    for pass in 0..MOST_PASSES {
        for leg in 0..LEGS {
            let length = steps * (leg + 1) / LEGS - steps * leg / LEGS;
            for slot in &mut runners {
                let limit = patience * TOO_SLOW;
                if let Ok(Err(error)) =
                    slot.as_mut().map(|runner| runner.run_leg(pass, leg, length, limit))
                {
                    *slot = Err(error);
                }
            }
        }
        if pass > 0 && clock.elapsed() > patience {
            break;
        }
    }
    let outcome = |Runner { legs, accuracy, .. }| Outcome { legs, accuracy };
    runners.into_iter().map(|runner| runner.map(outcome)).collect()
}
