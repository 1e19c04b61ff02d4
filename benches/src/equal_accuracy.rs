//! What each engine costs when its joints must hold to a millimetre.

use std::time::{Duration, Instant};

use linkwork::scenes;

use crate::engines::{Controls, Engine, Linkwork, MuJoCo, Rapier, Source, Tuning, to_mjcf};
use crate::speed::JOINTED;
use crate::table::{Table, figure, magnitude};
use crate::{Plan, Result};

const LIMIT: f64 = 1e-3;
const MOST_SUBSTEPS: usize = 1 << 14;
/// The time for one peer's search, as a multiple of that for a row of the other tables.
const SEARCH_PATIENCE: u32 = 20;

/// Prints the table, and returns its number of rows.
pub fn print(plan: &Plan) -> Result<usize> {
    let mut table = Table::new(
        "Cost of holding every joint to 1 mm, in ms for each simulated second",
        &["Scene", "linkwork", "Its gap, m", "Rapier", "MuJoCo"],
    );
    for (scene, rate, seconds) in JOINTED.into_iter().filter(|row| plan.includes("accuracy", row.0))
    {
        let model = scenes::build(scene)?;
        let trial = Trial {
            steps: (plan.share * seconds * f64::from(rate)) as usize,
            rate: f64::from(rate),
            patience: SEARCH_PATIENCE * plan.patience,
        };
        let mut ours = Linkwork::new(&model, Some(1))?;
        let cost = trial.cost(ours.advance(trial.steps, true)?, trial.steps);
        let rapier = trial.cheapest(|substeps| Rapier::new(&model, Some(substeps)));
        let text = to_mjcf(&model)?;
        let mujoco = plan.python.as_ref().map_or("skipped".into(), |python| {
            trial.cheapest(|substeps| {
                let source = Source::Text(text.clone());
                MuJoCo::new(
                    python,
                    source,
                    model.timestep(),
                    Tuning { substeps, stiff: true, ..Tuning::NONE },
                    Controls::default(),
                    trial.patience / 4,
                )
            })
        });
        table.row(&[scene, &cost, &magnitude(ours.accuracy()?.joint_gap), &rapier, &mujoco]);
    }
    Ok(table.rows)
}

struct Trial {
    steps: usize,
    rate: f64,
    patience: Duration,
}

impl Trial {
    fn cost(&self, time: Duration, steps: usize) -> String {
        figure(1e3 * time.as_secs_f64() * self.rate / steps as f64)
    }

    /// Doubles the substeps until the joints hold. If patience runs out first, all the cheaper
    /// settings have failed, and the present one's cost is a lower bound.
    fn cheapest<E: Engine>(&self, start: impl Fn(usize) -> Result<E>) -> String {
        let mut spent = Duration::ZERO;
        for substeps in (0..=MOST_SUBSTEPS.ilog2()).map(|k| 1 << k) {
            let mut engine = match start(substeps) {
                Ok(engine) => engine,
                Err(error) => return error.to_string(),
            };
            let (clock, mut time, mut done) = (Instant::now(), Duration::ZERO, 0);
            loop {
                let steps = (self.steps - done).min(1 + done / 4);
                match engine.advance(steps, true) {
                    Ok(leg) => (time, done) = (time + leg, done + steps),
                    Err(error) if spent + clock.elapsed() > self.patience => {
                        return error.to_string();
                    }
                    Err(_) => break,
                }
                let holds = engine.accuracy().is_ok_and(|accuracy| accuracy.joint_gap <= LIMIT);
                if holds && done == self.steps {
                    return format!("{} (substeps: {substeps})", self.cost(time, done));
                } else if spent + clock.elapsed() > self.patience {
                    return format!("at least {} (substeps: {substeps})", self.cost(time, done));
                } else if !holds {
                    break;
                }
            }
            spent += clock.elapsed();
        }
        format!("not with {MOST_SUBSTEPS} substeps")
    }
}
