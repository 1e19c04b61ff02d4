//! MuJoCo from PyPI, in a Python process that times its own steps. Each message is a line of JSON.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Accuracy, Controls, Engine};
use crate::Result;

const WORKER: &str = include_str!("../../mujoco_worker.py");
/// Python and MuJoCo may take this long to start.
const START_UP: Duration = Duration::from_secs(30);

pub enum Source {
    Text(String),
    File(PathBuf),
}

pub struct MuJoCo {
    process: Child,
    replies: Receiver<String>,
    timeout: Duration,
}

pub fn mujoco_version(python: &str) -> Option<String> {
    let output = Command::new(python)
        .args(["-c", "import mujoco; print(mujoco.__version__)"])
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

impl MuJoCo {
    /// With `substeps` the equalities are also made as stiff as that shorter step allows.
    pub fn new(
        python: &str,
        source: Source,
        timestep: f64,
        substeps: Option<usize>,
        controls: Controls,
        patience: Duration,
    ) -> Result<Self> {
        let mut command = Command::new(python);
        let mut process =
            command.args(["-c", WORKER]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(process.stdout.take().ok_or("no pipe from Python")?);
        let (sender, replies) = channel();
        std::thread::spawn(move || {
            output.lines().map_while(std::io::Result::ok).try_for_each(|line| sender.send(line))
        });
        let (text, file) = match source {
            Source::Text(text) => (Some(text), None),
            Source::File(path) => (None, Some(path)),
        };
        let mut worker = Self { process, replies, timeout: START_UP };
        worker.ask(&json!({
            "text": text,
            "file": file,
            "timestep": timestep,
            "substeps": substeps,
            "controls": controls.0,
            "hold": Controls::HOLD,
        }))?;
        worker.timeout = (4 * patience).max(Duration::from_secs(2));
        Ok(worker)
    }

    fn ask(&mut self, request: &Value) -> Result<Value> {
        let pipe = self.process.stdin.as_mut().ok_or("no pipe to Python")?;
        pipe.write_all(format!("{request}\n").as_bytes())?;
        let line = self.replies.recv_timeout(self.timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => "too slow to finish",
            RecvTimeoutError::Disconnected => "the Python process ended",
        })?;
        let reply: Value = serde_json::from_str(&line)?;
        reply["error"].as_str().map_or(Ok(()), Err)?;
        Ok(reply)
    }
}

fn number(reply: &Value, name: &str) -> Result<f64> {
    Ok(reply[name].as_f64().ok_or_else(|| format!("the reply has no {name}"))?)
}

impl Engine for MuJoCo {
    fn advance(&mut self, steps: usize, observe: bool) -> Result<Duration> {
        let reply = self.ask(&json!({ "call": "advance", "steps": steps, "observe": observe }))?;
        Ok(Duration::try_from_secs_f64(number(&reply, "seconds")?)?)
    }

    fn accuracy(&mut self) -> Result<Accuracy> {
        let reply = self.ask(&json!({ "call": "accuracy" }))?;
        Ok(Accuracy {
            joint_gap: number(&reply, "joint_gap")?,
            penetration: number(&reply, "penetration")?,
            drift: number(&reply, "drift")?,
            energy_change: number(&reply, "energy_change")?,
            ..Accuracy::default()
        })
    }

    fn restart(&mut self) -> Result<()> {
        self.ask(&json!({ "call": "restart" })).map(drop)
    }
}

impl Drop for MuJoCo {
    fn drop(&mut self) {
        // It may be deep in a step that would take minutes. If it has ended, there is nothing to do.
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
