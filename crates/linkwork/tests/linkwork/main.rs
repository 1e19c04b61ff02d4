//! The whole engine, from files and scenes to motion.

mod characters;
mod compare;
mod contact;
mod energy;
mod exact_joints;
mod overconstrained;
mod own_integrator;
mod own_joints;
mod problem_files;
mod robots;
mod scenes;
mod soft;
mod validation;

use linkwork::integration::{Simulation, StepReport};

/// Steps for a time, and calls `check` after each step.
fn each_step(
    simulation: &mut Simulation,
    seconds: f64,
    mut check: impl FnMut(&Simulation, &StepReport),
) {
    for _ in 0..(seconds / simulation.options().timestep).round() as usize {
        let report = simulation.step().unwrap();
        check(simulation, &report);
    }
}
