//! A robot in linkwork: its time, and how soundly it stepped.

use linkwork::integration::Simulation;
use linkwork_benches::Result;
use rustix::time::{ClockId, clock_gettime};

use crate::robot::{Controls, Robot};

/// The processor time of this thread, s. Unlike wall time it stands still while others run.
fn clock() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64
}

/// What was seen over some runs.
#[derive(Clone, Default)]
pub struct Health {
    pub steps: usize,
    pub seconds: f64,
    pub iterations: usize,
    pub unconverged: usize,
    /// The runs that ended early, at an error or at a state that is not finite.
    pub failures: usize,
    pub joint_gap: f64,
    /// The time of the slowest step, s.
    pub slowest: f64,
    /// The seed and the number of that step.
    pub slowest_at: (u64, usize),
    /// The first failure or, without one, the first step that did not converge.
    pub remark: Option<String>,
}

impl Health {
    /// Runs from the start, and looks at every step.
    pub fn observe(
        &mut self,
        robot: &Robot,
        simulation: &mut Simulation,
        seed: u64,
        controls: &Controls,
    ) -> Result<()> {
        robot.restart(simulation)?;
        for step in 0..controls.len() * robot.hold {
            simulation.set_controls(&controls[step / robot.hold])?;
            if let Err(error) = self.observe_step(simulation, seed, step) {
                if self.failures == 0 {
                    self.remark = Some(format!("seed {seed}, step {step}: {error}"));
                }
                self.failures += 1;
                break;
            }
        }
        Ok(())
    }

    fn observe_step(&mut self, simulation: &mut Simulation, seed: u64, step: usize) -> Result<()> {
        let start = clock();
        let report = simulation.step()?;
        let seconds = clock() - start;
        self.steps += 1;
        self.seconds += seconds;
        self.iterations += report.iterations;
        self.joint_gap = self.joint_gap.max(report.gap.linear);
        if seconds > self.slowest {
            (self.slowest, self.slowest_at) = (seconds, (seed, step));
        }
        if !report.converged() {
            self.unconverged += 1;
            let row = || report.worst_row.map(|role| role.describe(simulation.model()));
            self.remark.get_or_insert_with(|| {
                format!("seed {seed}, step {step}: {}", row().unwrap_or("open joints".into()))
            });
        }
        for (id, body) in simulation.model().bodies() {
            let pose = simulation.pose(id)?;
            if !(pose.translation.vector.sum() + pose.rotation.coords.sum()).is_finite() {
                return Err(format!("{:?} is not finite", body.name).into());
            }
        }
        Ok(())
    }
}

/// Runs from the start, and returns the time of each period.
pub fn run(robot: &Robot, simulation: &mut Simulation, controls: &Controls) -> Result<Vec<f64>> {
    robot.restart(simulation)?;
    let period = |row: &Vec<f64>| {
        simulation.set_controls(row)?;
        let start = clock();
        for _ in 0..robot.hold {
            simulation.step()?;
        }
        Ok(clock() - start)
    };
    controls.iter().map(period).collect()
}

/// Lets a policy turn the time, `qpos` and `qvel` into controls. Returns those, and the distance.
pub fn walk(
    robot: &Robot,
    periods: usize,
    mut policy: impl FnMut(f64, Vec<f64>, Vec<f64>) -> Result<Vec<f64>>,
) -> Result<(Controls, f64)> {
    let (mut simulation, mut controls) = (robot.simulation()?, Controls::new());
    let root = robot.model.roots()[0];
    let start = simulation.pose(root)?.translation.vector;
    for _ in 0..periods {
        let (pose, velocity) = (simulation.pose(root)?, simulation.velocity(root)?);
        let (turn, spin) = (pose.rotation, pose.rotation.inverse() * velocity.angular);
        let mut qpos =
            [pose.translation.vector.as_slice(), &[turn.w, turn.i, turn.j, turn.k]].concat();
        let mut qvel = [velocity.linear.as_slice(), spin.as_slice()].concat();
        for id in robot.model.tree_coordinates() {
            qpos.push(simulation.coordinate(id)?);
            qvel.push(simulation.rate(id)?);
        }
        let row = policy(simulation.time(), qpos, qvel)?;
        simulation.set_controls(&row)?;
        controls.push(row);
        for _ in 0..robot.hold {
            simulation.step()?;
        }
    }
    Ok((controls, (simulation.pose(root)?.translation.vector - start).xy().norm()))
}
