//! MuJoCo from PyPI, in a Python process that times its own steps.

use std::path::PathBuf;
use std::time::Duration;

use linkwork_benches::python::{Worker, number};
use serde_json::json;

use super::{Accuracy, Controls, Engine};
use crate::Result;

const WORKER: &str = include_str!("../../mujoco_worker.py");

pub enum Source {
    Text(String),
    File(PathBuf),
}

/// What is changed from MuJoCo's defaults.
#[derive(Clone, Copy)]
pub struct Tuning {
    /// How many of its steps make one of the scene's.
    pub substeps: usize,
    /// Whether equalities and contacts are as stiff as its step allows.
    pub stiff: bool,
    /// Whether RK4 replaces Euler.
    pub rk4: bool,
}

impl Tuning {
    pub const NONE: Self = Self { substeps: 1, stiff: false, rk4: false };
}

pub struct MuJoCo(Worker);

impl MuJoCo {
    pub fn new(
        python: &str,
        source: Source,
        timestep: f64,
        tuning: Tuning,
        controls: Controls,
        patience: Duration,
    ) -> Result<Self> {
        let (text, file) = match source {
            Source::Text(text) => (Some(text), None),
            Source::File(path) => (None, Some(path)),
        };
        let mut worker = Worker::start(python, WORKER)?;
        worker.ask(&json!({
            "text": text,
            "file": file,
            "timestep": timestep,
            "substeps": tuning.substeps,
            "stiff": tuning.stiff,
            "rk4": tuning.rk4,
            "controls": controls.0,
            "hold": Controls::HOLD,
        }))?;
        worker.timeout = (4 * patience).max(Duration::from_secs(2));
        Ok(Self(worker))
    }
}

impl Engine for MuJoCo {
    fn advance(&mut self, steps: usize, observe: bool) -> Result<Duration> {
        let reply =
            self.0.ask(&json!({ "call": "advance", "steps": steps, "observe": observe }))?;
        Ok(Duration::try_from_secs_f64(number(&reply, "seconds")?)?)
    }

    fn accuracy(&mut self) -> Result<Accuracy> {
        let reply = self.0.ask(&json!({ "call": "accuracy" }))?;
        Ok(Accuracy {
            joint_gap: number(&reply, "joint_gap")?,
            penetration: number(&reply, "penetration")?,
            drift: number(&reply, "drift")?,
            energy_change: number(&reply, "energy_change")?,
            ..Accuracy::default()
        })
    }

    fn restart(&mut self) -> Result<()> {
        self.0.ask(&json!({ "call": "restart" })).map(drop)
    }
}
