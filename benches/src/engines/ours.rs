//! linkwork, at its defaults.

use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use linkwork::integration::{Model, Simulation};
use linkwork::solvers::Solver;

use super::{Accuracy, Controls, Engine};
use crate::Result;

pub struct Linkwork {
    simulation: Simulation,
    controls: Controls,
    start_energy: f64,
    accuracy: Accuracy,
}

impl Linkwork {
    pub fn new(model: &Model, threads: Option<usize>) -> Result<Self> {
        let mut simulation = Simulation::new(model);
        let mut options = simulation.options();
        options.threads = threads;
        simulation.set_options(options)?;
        let start_energy = simulation.energy().total();
        Ok(Self {
            simulation,
            controls: Controls::default(),
            start_energy,
            accuracy: Accuracy::default(),
        })
    }

    pub fn with_solver(mut self, solver: Arc<dyn Solver>) -> Self {
        self.simulation.set_solver(solver);
        self
    }

    pub fn with_controls(self, controls: Controls) -> Self {
        Self { controls, ..self }
    }
}

impl Engine for Linkwork {
    /// Every step reports its own gap and penetration, so observing costs nothing more.
    fn advance(&mut self, steps: usize, _: bool) -> Result<Duration> {
        let clock = Instant::now();
        for _ in 0..steps {
            if let Some(controls) = self.controls.starting_at(self.simulation.steps() as usize) {
                self.simulation.set_controls(controls)?;
            }
            let (report, worst) = (self.simulation.step()?, &mut self.accuracy);
            worst.joint_gap = worst.joint_gap.max(report.gap.linear);
            worst.penetration = worst.penetration.max(report.penetration);
            worst.unconverged_steps += usize::from(!report.converged());
        }
        Ok(clock.elapsed())
    }

    fn accuracy(&mut self) -> Result<Accuracy> {
        let (mut hasher, mut drift) = (DefaultHasher::new(), 0.0);
        for (id, body) in self.simulation.model().bodies() {
            let pose = self.simulation.pose(id)?;
            pose.translation
                .vector
                .iter()
                .chain(&pose.rotation.coords)
                .for_each(|x| hasher.write_u64(x.to_bits()));
            drift = (pose.translation.vector - body.pose.translation.vector).norm();
        }
        let energy_change = self.simulation.energy().total() - self.start_energy;
        Ok(Accuracy { drift, energy_change, fingerprint: hasher.finish(), ..self.accuracy })
    }

    fn restart(&mut self) -> Result<()> {
        self.simulation.reset();
        self.accuracy = Accuracy::default();
        Ok(())
    }
}
