//! The binary, run as a user would run it.

mod bad_input;
mod check;
mod fields;
mod modes;
mod problems;
mod run;
mod track;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A ball in free fall, with a marker fused to it, and a wheel on a motor.
const TOYS: &str = r#"<mujoco model="toys">
  <option timestep="0.01"/>
  <worldbody>
    <body name="ball" pos="0 0 10">
      <freejoint/>
      <geom size="0.1" mass="2"/>
      <body name="marker" pos="0.5 0 0"/>
    </body>
    <body name="wheel" pos="3 0 0">
      <joint name="axle" axis="0 0 1"/>
      <geom size="0.5" mass="10"/>
    </body>
  </worldbody>
  <actuator><motor name="drive" joint="axle" gear="2"/></actuator>
  <keyframe><key name="spun" qpos="0 0 20 1 0 0 0 7" qvel="1 0 0 0 0 0 3" ctrl="0.5"/></keyframe>
</mujoco>"#;

/// A 3 kg box that rests on a floor.
const BOX: &str = r#"<mujoco>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <body name="box" pos="0 0 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1" mass="3"/></body>
  </worldbody>
</mujoco>"#;

/// A folder to run in, which starts with `toys.xml` and `box.xml`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write("toys.xml", TOYS);
        desk.write("box.xml", BOX);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_linkwork"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str, status: i32) -> Output {
        let output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
        output
    }

    fn text(&self, line: &str) -> String {
        String::from_utf8(self.run(line, 0).stdout).unwrap()
    }

    fn json(&self, line: &str, status: i32) -> Value {
        serde_json::from_slice(&self.run(&format!("{line} --json"), status).stdout).unwrap()
    }

    /// Checks the status, and that standard error has each of `words`.
    fn fails(&self, line: &str, status: i32, words: &[&str]) {
        let message = String::from_utf8(self.run(line, status).stderr).unwrap();
        assert!(words.iter().all(|word| message.contains(word)), "{line}: {message}");
    }

    /// One column of a CSV file whose names need no quotes. Every row must be whole.
    fn column(&self, file: &str, name: &str) -> Vec<f64> {
        let text = self.read(file);
        assert!(text.ends_with('\n'));
        let mut rows = text.lines().map(|line| line.split(',').collect::<Vec<_>>());
        let header = rows.next().unwrap();
        let index = header.iter().position(|&other| other == name).expect(name);
        let whole = rows.inspect(|row| assert_eq!(row.len(), header.len()));
        whole.map(|row| row[index].parse().unwrap()).collect()
    }

    fn last(&self, file: &str, name: &str) -> f64 {
        *self.column(file, name).last().unwrap()
    }
}

#[track_caller]
fn assert_near(value: impl Into<Value>, expected: f64, tolerance: f64) {
    let value = value.into().as_f64().unwrap();
    assert!((value - expected).abs() <= tolerance, "{value} is not {expected}");
}
