//! How well `conserving` keeps energy and momentum.

use std::error::Error;
use std::sync::Arc;

use linkwork::integration::{BodyId, Conserving, Model, Simulation};
use linkwork::math::Vec3;
use linkwork::scenes;

/// The scenes whose energy is measured, each with its steps a second and its duration.
pub const SCENES: [(&str, f64, f64); 8] = [
    ("chain-10", 240.0, 5.0),
    ("chain-10", 60.0, 5.0),
    ("chain-100", 240.0, 5.0),
    ("chain-100", 60.0, 5.0),
    ("heavy-1e6", 60.0, 5.0),
    ("fourbar", 240.0, 10.0),
    ("fourbar", 60.0, 10.0),
    ("spin", 240.0, 10.0),
];

/// The worst of a run, and its mean effort.
#[derive(Debug, Default)]
pub struct Drift {
    /// The largest change of energy, J.
    pub energy: f64,
    pub peak_kinetic: f64,
    /// In metres or radians.
    pub gap: f64,
    pub unconverged_steps: usize,
    pub solves_per_step: f64,
}

fn conserving(model: &Model) -> Simulation {
    let mut simulation = Simulation::new(model);
    simulation.set_integrator(Arc::new(Conserving::new()));
    simulation
}

/// A built-in scene, at its keyframe `start` if it has one.
pub fn scene(name: &str) -> Result<Simulation, Box<dyn Error>> {
    let mut simulation = conserving(&scenes::build(name)?);
    if simulation.model().keyframes().iter().any(|key| key.name == "start") {
        simulation.reset_to_keyframe("start")?;
    }
    Ok(simulation)
}

/// Runs for `duration` at `rate` steps a second.
pub fn drift(
    mut simulation: Simulation,
    rate: f64,
    duration: f64,
) -> Result<Drift, Box<dyn Error>> {
    simulation.set_timestep(1.0 / rate)?;
    let (start, steps, mut drift) =
        (simulation.energy().total(), rate * duration, Drift::default());
    for _ in 0..steps.round() as usize {
        let (report, energy) = (simulation.step()?, simulation.energy());
        drift.energy = drift.energy.max((energy.total() - start).abs());
        drift.peak_kinetic = drift.peak_kinetic.max(energy.kinetic);
        drift.gap = drift.gap.max(report.gap.largest());
        drift.unconverged_steps += usize::from(!report.converged());
        drift.solves_per_step += report.solves as f64 / steps;
    }
    Ok(drift)
}

/// The ragdoll with no floor and no gravity, thrashing against its limits and itself for 5 s under
/// random torques of up to 10 N m. Returns the largest change of its linear and of its angular
/// momentum, each as a share of the peak sum of its bodies' own magnitudes.
pub fn floating_ragdoll(seed: u64) -> Result<[f64; 2], Box<dyn Error>> {
    let ragdoll = scenes::build("ragdoll")?;
    let mut builder = ragdoll.to_builder();
    builder.set_gravity(Vec3::zeros())?;
    for (id, _) in ragdoll.colliders().filter(|(_, collider)| collider.body == BodyId::WORLD) {
        builder.remove_collider(id)?;
    }
    let model = builder.build()?;
    let (mut simulation, mut rng) = (conserving(&model), fastrand::Rng::with_seed(seed));
    let (start, mut change, mut peak) = (simulation.totals(), [0.0_f64; 2], [0.0_f64; 2]);
    for step in 0..1200 {
        for (id, joint) in
            model.joints().filter(|(_, joint)| step % 24 == 0 && !joint.rows().is_empty())
        {
            for k in 0..joint.coordinates.len() {
                simulation.set_effort(id.coordinate(k), 20.0 * rng.f64() - 10.0)?;
            }
        }
        simulation.step()?;
        let (now, mut sum) = (simulation.totals(), [0.0; 2]);
        for (id, _) in model.bodies() {
            let own = simulation.totals_of([id])?;
            sum = [sum[0] + own.linear_momentum.norm(), sum[1] + own.angular_momentum.norm()];
        }
        let changes = [
            now.linear_momentum - start.linear_momentum,
            now.angular_momentum - start.angular_momentum,
        ];
        change = [0, 1].map(|k| change[k].max(changes[k].norm()));
        peak = [0, 1].map(|k| peak[k].max(sum[k]));
    }
    Ok([0, 1].map(|k| change[k] / peak[k]))
}
