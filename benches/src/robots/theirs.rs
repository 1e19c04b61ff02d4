//! The same robot in MuJoCo, whose process also evaluates the trained gaits.

use linkwork_benches::Result;
use linkwork_benches::python::{Worker, number};
use serde_json::{from_value, json};

use crate::robot::{Controls, Robot};

pub struct MuJoCo {
    worker: Worker,
    /// Whether a run became unstable, so that MuJoCo reset its state.
    pub blew_up: bool,
}

impl MuJoCo {
    pub fn new(python: &str, robot: &Robot) -> Result<Self> {
        let mut worker = Worker::start(python, include_str!("../../robots_worker.py"))?;
        let gait = robot.gait.as_ref();
        worker.ask(&json!({
            "file": robot.file,
            "keyframe": robot.keyframe,
            "hold": robot.hold,
            "gait": gait.map(|gait| json!({ "weights": gait.weights, "is_biped": gait.is_biped })),
        }))?;
        Ok(Self { worker, blew_up: false })
    }

    /// Runs from the start, and returns the time of each period.
    pub fn run(&mut self, controls: &Controls) -> Result<Vec<f64>> {
        let mut reply = self.worker.ask(&json!({ "call": "run", "controls": controls }))?;
        self.blew_up |= reply["blew_up"] == true;
        Ok(from_value(reply["seconds"].take())?)
    }

    /// Walks under the policy. Returns its controls, and the distance.
    pub fn walk(&mut self, periods: usize) -> Result<(Controls, f64)> {
        let mut reply = self.worker.ask(&json!({ "call": "walk", "periods": periods }))?;
        Ok((from_value(reply["controls"].take())?, number(&reply, "distance")?))
    }

    /// The policy's controls in a state.
    pub fn policy(&mut self, time: f64, qpos: Vec<f64>, qvel: Vec<f64>) -> Result<Vec<f64>> {
        let request = json!({ "call": "policy", "time": time, "qpos": qpos, "qvel": qvel });
        Ok(from_value(self.worker.ask(&request)?["controls"].take())?)
    }
}
