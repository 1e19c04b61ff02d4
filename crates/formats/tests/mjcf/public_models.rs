//! Other people's models, driven hard.

use std::path::PathBuf;

use linkwork_formats::mjcf::{self, Options};
use linkwork_integration::Simulation;
use linkwork_integration::solvers::Status;

use crate::models_in;

fn shared(folder: &str) -> PathBuf {
    PathBuf::from(std::env::var("LINKWORK_SHARED").expect("set LINKWORK_SHARED")).join(folder)
}

#[test]
#[ignore = "needs the shared folder"]
fn every_scene_loads_without_a_warning() {
    for path in models_in(shared("scenes")) {
        assert_eq!(mjcf::load(&path, &Options::default()).unwrap().warnings, []);
    }
}

/// The share of steps that converged, and the widest gap, with new controls every five steps.
fn drive_randomly(name: &str, step: Option<f64>) -> (f64, f64) {
    const STEPS: usize = 10_000;
    let path = shared("models/gymnasium").join(name).with_extension("xml");
    let model = mjcf::load(path, &Options::default()).unwrap().model;
    let (mut simulation, mut random) = (Simulation::new(&model), fastrand::Rng::with_seed(1));
    simulation.set_timestep(step.unwrap_or(model.timestep())).unwrap();
    let (mut converged, mut gap) = (0, 0.0_f64);
    for k in 0..STEPS {
        for (id, actuator) in model.actuators().filter(|_| k % 5 == 0) {
            let [lower, upper] = actuator.control_range;
            simulation.set_control(id, lower + (upper - lower) * random.f64()).unwrap();
        }
        let report = simulation.step().unwrap();
        converged += usize::from(report.status == Status::Converged);
        gap = gap.max(report.gap.largest());
    }
    (converged as f64 / STEPS as f64, gap)
}

#[test]
#[ignore = "needs the shared folder"]
fn walkers_under_random_torques_converge_on_exact_joints() {
    let mut misses = Vec::new();
    for name in ["humanoid", "ant", "hopper", "walker2d"] {
        for step in [None, Some(1.0 / 240.0)] {
            let (share, gap) = drive_randomly(name, step);
            println!("{name}, step {step:?}: {:.2}% converged, gap {gap:.1e}", 100.0 * share);
            misses.extend((share < 0.999 || gap > 1e-8).then_some((name, step, share, gap)));
        }
    }
    assert_eq!(misses, []);
}
