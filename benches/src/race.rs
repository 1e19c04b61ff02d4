//! Timing several engines fairly on a machine whose speed drifts.
//!
//! The run is cut into legs, and the engines take turns leg by leg. It is then repeated from the
//! start. Each engine does the same work every time, so a leg's cost is the least that it ever took.

use std::time::{Duration, Instant};

use crate::Result;
use crate::engines::{Accuracy, Engine};

const LEGS: usize = 12;
const MOST_PASSES: usize = 15;
/// A peer that needs this many times the row's patience is stopped.
const TOO_SLOW: u32 = 5;

pub struct Outcome {
    pub seconds_per_step: f64,
    /// Fewer than asked for if the engine was too slow.
    pub steps: usize,
    pub accuracy: Accuracy,
}

struct Runner {
    engine: Box<dyn Engine>,
    /// The steps and the least time of each leg.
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

/// Runs every engine for `steps`. The first `unlimited` of them are never stopped early.
pub fn race(
    engines: Vec<Result<Box<dyn Engine>>>,
    unlimited: usize,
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
            for (i, slot) in runners.iter_mut().enumerate() {
                let limit =
                    if i < unlimited && pass == 0 { Duration::MAX } else { patience * TOO_SLOW };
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
    let outcome = |runner: Runner| {
        let steps: usize = runner.legs.iter().map(|leg| leg.0).sum();
        Outcome {
            seconds_per_step: runner.total().as_secs_f64() / steps as f64,
            steps,
            accuracy: runner.accuracy,
        }
    };
    runners.into_iter().map(|runner| runner.map(outcome)).collect()
}
