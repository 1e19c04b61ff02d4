//! The MJCF reader, against closed forms and against MuJoCo.

mod against_mujoco;
mod assets;
mod bad_input;
mod meaning;
#[path = "../../src/mutate.rs"]
mod mutate;
mod parameters;
mod public_models;
mod sensor_corpus;
mod sensors;
mod sizes;

use std::path::PathBuf;

use linkwork_formats::mjcf::{self, Options};
use linkwork_formats::{Loaded, Result};
use linkwork_integration::Simulation;

/// Loads the inside of a `<mujoco>` element.
fn try_load(sections: &str) -> Result<Loaded> {
    mjcf::from_str(&format!("<mujoco>{sections}</mujoco>"), "test.xml", &Options::default())
}

fn load(sections: &str) -> Loaded {
    try_load(sections).unwrap_or_else(|error| panic!("{error}"))
}

fn run(loaded: &Loaded, seconds: f64) -> Simulation {
    let mut simulation = Simulation::new(&loaded.model);
    for _ in 0..(seconds / loaded.model.timestep()).round() as usize {
        simulation.step().unwrap();
    }
    simulation
}

fn warns_of(loaded: &Loaded, words: &str) -> bool {
    loaded.warnings.iter().any(|warning| warning.to_string().contains(words))
}

/// The project's own models, which between them use every feature.
fn sample_models() -> Vec<PathBuf> {
    models_in(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/mjcf/models"))
}

fn models_in(folder: PathBuf) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut models: Vec<_> =
        paths.filter(|path| path.extension() == Some("xml".as_ref())).collect();
    models.sort();
    assert!(!models.is_empty());
    models
}
