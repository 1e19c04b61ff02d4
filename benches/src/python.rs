//! A Python process that answers requests. Each message is a line of JSON.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::Value;

use crate::Result;

/// A running script.
pub struct Worker {
    process: Child,
    replies: Receiver<String>,
    /// How long a reply may take. At first it allows for loading a model.
    pub timeout: Duration,
}

/// The interpreter that was asked for, or else `$LINKWORK_PYTHON`, or else `python3`.
pub fn interpreter(asked: Option<String>) -> String {
    asked.or_else(|| std::env::var("LINKWORK_PYTHON").ok()).unwrap_or_else(|| "python3".into())
}

/// The version of MuJoCo that an interpreter imports, if any.
pub fn mujoco_version(python: &str) -> Option<String> {
    let output = Command::new(python)
        .args(["-c", "import mujoco; print(mujoco.__version__)"])
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

impl Worker {
    /// Starts the script with this text.
    pub fn start(python: &str, script: &str) -> Result<Self> {
        let mut command = Command::new(python);
        command.args(["-c", script]).env("OPENBLAS_NUM_THREADS", "1");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(process.stdout.take().ok_or("no pipe from Python")?);
        let (sender, replies) = channel();
        std::thread::spawn(move || {
            output.lines().map_while(std::io::Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Self { process, replies, timeout: Duration::from_secs(120) })
    }

    /// Sends a request and waits. A reply with the key `error` is an error.
    pub fn ask(&mut self, request: &Value) -> Result<Value> {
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

impl Drop for Worker {
    fn drop(&mut self) {
        // It may be deep in a step that would take minutes. If it has ended, there is nothing to do.
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

/// The number under a key of a reply.
pub fn number(reply: &Value, name: &str) -> Result<f64> {
    Ok(reply[name].as_f64().ok_or_else(|| format!("the reply has no {name}"))?)
}
