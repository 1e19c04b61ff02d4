//! Small files that use the rarer parts of each format, and hollow meshes.

mod hollow;
mod rare;

use linkwork_formats::Loaded;
use linkwork_integration::{Model, Simulation};
use linkwork_math::Vec3;

fn run(mut simulation: Simulation, seconds: f64) -> Simulation {
    while simulation.time() < seconds - 1e-9 {
        simulation.step().unwrap();
    }
    simulation
}

fn position(model: &Model, simulation: &Simulation, body: &str) -> Vec3 {
    simulation.pose(model.body_named(body).unwrap()).unwrap().translation.vector
}

fn warns_of(loaded: &Loaded, words: &str) -> bool {
    loaded.warnings.iter().any(|warning| warning.to_string().contains(words))
}
