//! The default integrator neither damps what its step resolves, nor makes energy.

mod impacts;
mod keeping;
mod ledger;
mod sweeps;

use linkwork::formats::mjcf;
use linkwork::integration::Simulation;

use crate::{assert_below, each_step};

/// One that takes trees in joint space, and one that takes every joint's rows.
const SOLVERS: [&str; 2] = ["auto", "newton"];

/// Starts an MJCF model, from its keyframe if it has one.
fn start(text: &str, solver: &str) -> Simulation {
    let model = mjcf::from_str(text, "case.xml", &Default::default()).unwrap().model;
    let mut simulation = Simulation::new(&model);
    simulation.set_solver(linkwork::solver_named(solver).unwrap());
    if let Some(key) = model.keyframes().first() {
        simulation.reset_to_keyframe(&key.name).unwrap();
    }
    simulation
}

fn case(name: &str, solver: &str) -> Simulation {
    let path = format!("{}/tests/linkwork/energy/cases/{name}.xml", env!("CARGO_MANIFEST_DIR"));
    start(&std::fs::read_to_string(path).unwrap(), solver)
}

/// Gives every contact and limit this restitution.
fn set_restitution(simulation: &mut Simulation, restitution: f64) {
    let mut options = simulation.options();
    options.restitution = Some(restitution);
    simulation.set_options(options).unwrap();
    let joints: Vec<_> = simulation.model().joints().map(|(id, _)| id).collect();
    let change = simulation.edit(|builder| {
        for joint in joints {
            builder
                .joint_mut(joint)?
                .coordinates
                .iter_mut()
                .for_each(|q| q.restitution = restitution);
        }
        Ok(())
    });
    change.unwrap();
}

/// The most by which the energy passes its least earlier value, over the peak kinetic energy. A step
/// that says it did not converge starts the comparison anew.
fn gain(simulation: Simulation, seconds: f64) -> f64 {
    gain_of(|now| now.energy().total(), simulation, seconds)
}

/// The energy with the heights of half a step ago, which is the instant that the velocities of `stable`
/// belong to. Without that, even a perfect pendulum's energy swings by ω h of itself.
fn aligned_energy(now: &Simulation) -> f64 {
    let power = now.model().gravity().dot(&now.totals().linear_momentum);
    now.energy().total() + 0.5 * now.options().timestep * power
}

fn gain_of(energy: fn(&Simulation) -> f64, mut simulation: Simulation, seconds: f64) -> f64 {
    let (mut least, mut peak, mut most) =
        (energy(&simulation), simulation.energy().kinetic, 0.0_f64);
    each_step(&mut simulation, seconds, |now, report| {
        let total = energy(now);
        least = if report.converged() { least.min(total) } else { total };
        (peak, most) = (peak.max(now.energy().kinetic), most.max(total - least));
    });
    most / peak
}
