//! One robot's runs in both engines.
//!
//! The engines take turns run by run, and each run is repeated. An engine does the same work every
//! time, so a period's cost is the least that it ever took.

use linkwork_benches::Result;

use crate::Arguments;
use crate::ours::{self, Health};
use crate::robot::{Controls, Entry, PERIOD, Robot};
use crate::theirs::MuJoCo;

const RUN_SECONDS: f64 = 2.0;
const WALK_SECONDS: f64 = 8.0;
/// A run that takes linkwork longer than this is not repeated, s.
const PATIENCE: f64 = 2.0;
/// The seeds of a soak from which MuJoCo's mean step is taken.
const SOAK_SAMPLES: usize = 3;

#[derive(Default)]
pub struct Trial {
    pub health: Health,
    /// Each run's mean time of a step in linkwork, s.
    pub ours: Vec<f64>,
    /// The same in MuJoCo. It is empty if linkwork ran alone.
    pub theirs: Vec<f64>,
    /// How far a gait went in linkwork and in MuJoCo, m.
    pub distances: Option<[f64; 2]>,
    pub mujoco_blew_up: bool,
}

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn periods(seconds: f64) -> usize {
    (seconds / PERIOD).round() as usize
}

fn keep_least(least: &mut [f64], times: Vec<f64>) {
    least.iter_mut().zip(times).for_each(|(least, time)| *least = least.min(time));
}

impl Trial {
    pub fn ratio(&self) -> Option<f64> {
        Some(mean(&self.ours)? / mean(&self.theirs)?)
    }

    /// Times a robot under the controls of its set.
    pub fn race(entry: Entry, arguments: &Arguments, python: &str) -> Result<Self> {
        let (robot, mut trial) = (Robot::load(entry)?, Self::default());
        let needs_python = !arguments.alone || robot.gait.is_some();
        let mut mujoco = needs_python.then(|| MuJoCo::new(python, &robot)).transpose()?;
        if let Some(walker) = mujoco.as_mut().filter(|_| robot.gait.is_some()) {
            // Each engine then replays the controls that the policy gave it, without the policy.
            let length = periods(WALK_SECONDS);
            let ours = ours::walk(&robot, length, |t, qpos, qvel| walker.policy(t, qpos, qvel))?;
            let theirs = walker.walk(length)?;
            trial.distances = Some([ours.1, theirs.1]);
            let peer = (!arguments.alone).then_some((walker, &theirs.0));
            trial.add_run(&robot, 0, &ours.0, peer, arguments.passes)?;
        } else if entry.set == "grips" {
            let controls = robot.greatest_controls(periods(RUN_SECONDS));
            let peer = mujoco.as_mut().map(|mujoco| (mujoco, &controls));
            trial.add_run(&robot, 0, &controls, peer, arguments.passes)?;
        } else {
            for &seed in &arguments.seeds {
                let controls = robot.wandering_controls(seed, periods(RUN_SECONDS))?;
                let peer = mujoco.as_mut().map(|mujoco| (mujoco, &controls));
                trial.add_run(&robot, seed, &controls, peer, arguments.passes)?;
            }
        }
        trial.mujoco_blew_up = mujoco.is_some_and(|mujoco| mujoco.blew_up);
        Ok(trial)
    }

    fn add_run(
        &mut self,
        robot: &Robot,
        seed: u64,
        controls: &Controls,
        mut peer: Option<(&mut MuJoCo, &Controls)>,
        passes: u32,
    ) -> Result<()> {
        let (mut simulation, before) = (robot.simulation()?, self.health.clone());
        self.health.observe(robot, &mut simulation, seed, controls)?;
        if self.health.failures > before.failures {
            return Ok(());
        }
        let passes = if self.health.seconds - before.seconds > PATIENCE { 1 } else { passes };
        let [mut ours, mut theirs] = [0; 2].map(|_| vec![f64::INFINITY; controls.len()]);
        for _ in 0..passes {
            keep_least(&mut ours, ours::run(robot, &mut simulation, controls)?);
            if let Some((mujoco, controls)) = &mut peer {
                keep_least(&mut theirs, mujoco.run(controls)?);
            }
        }
        let step = |periods: &[f64]| mean(periods).map(|period| period / robot.hold as f64);
        self.ours.extend(step(&ours));
        self.theirs.extend(step(&theirs).filter(|_| peer.is_some()));
        Ok(())
    }

    /// Runs one new seed after another until `steps` have been taken.
    pub fn soak(entry: Entry, steps: usize, python: Option<&str>) -> Result<Self> {
        let (robot, mut trial) = (Robot::load(entry)?, Self::default());
        let mut mujoco = python.map(|python| MuJoCo::new(python, &robot)).transpose()?;
        let (mut simulation, length) = (robot.simulation()?, periods(RUN_SECONDS));
        for (run, seed) in (1..).take(steps.div_ceil(length * robot.hold)).enumerate() {
            let controls = robot.wandering_controls(seed, length)?;
            trial.health.observe(&robot, &mut simulation, seed, &controls)?;
            if let Some(mujoco) = mujoco.as_mut().filter(|_| run < SOAK_SAMPLES) {
                trial.theirs.extend(mean(&mujoco.run(&controls)?).map(|t| t / robot.hold as f64));
            }
        }
        trial.ours.push(trial.health.seconds / trial.health.steps as f64);
        Ok(trial)
    }
}
