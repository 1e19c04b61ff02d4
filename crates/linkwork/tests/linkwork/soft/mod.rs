//! Soft rows, surfaces and targets under every scheme, against closed forms and MuJoCo 4.2.

mod compliance;
mod file;
mod saving;
mod surfaces;
mod targets;

use linkwork::formats::mjcf;
use linkwork::integration::{Model, Simulation, Softness};
use linkwork::math::Vec3;

use crate::each_step;

const G: f64 = 9.81;
/// An integrator and a solver. The first pair takes the tree sweep, and the second the full rows.
const SCHEMES: [[&str; 2]; 5] = [
    ["stable", "auto"],
    ["stable", "newton"],
    ["textbook", "auto"],
    ["conserving", "auto"],
    ["generalized-alpha", "auto"],
];

fn try_read(elements: &str) -> linkwork::formats::Result<Model> {
    let text = format!("<mujoco>{elements}</mujoco>");
    mjcf::from_str(&text, "test.xml", &mjcf::Options::default()).map(|loaded| loaded.model)
}

fn read(elements: &str) -> Model {
    try_read(elements).unwrap()
}

/// The section that gives an item what MJCF has no attribute for.
fn custom(path: &str, data: &str) -> String {
    format!(r#"<custom><numeric name="linkwork/{path}" data="{data}"/></custom>"#)
}

fn case(name: &str) -> Model {
    let path = format!("{}/tests/linkwork/soft/cases/{name}.xml", env!("CARGO_MANIFEST_DIR"));
    let loaded = mjcf::load(path, &mjcf::Options::default()).unwrap();
    assert!(
        loaded.warnings.iter().all(|own| own.to_string().contains("note:")),
        "{:?}",
        loaded.warnings
    );
    loaded.model
}

fn start(model: &Model, [integrator, solver]: [&str; 2], softness: Softness) -> Simulation {
    let mut simulation = Simulation::new(model);
    let mut options = simulation.options();
    options.softness = softness;
    simulation.set_options(options).unwrap();
    simulation.set_integrator(linkwork::integrator_named(integrator).unwrap());
    simulation.set_solver(linkwork::solver_named(solver).unwrap());
    if let Some(key) = model.keyframes().first() {
        simulation.reset_to_keyframe(&key.name).unwrap();
    }
    simulation
}

fn under_each_scheme(model: &Model, softness: Softness) -> impl Iterator<Item = Simulation> {
    SCHEMES.into_iter().map(move |scheme| start(model, scheme, softness))
}

/// Steps for a time, in which every step must converge.
#[track_caller]
fn run(simulation: &mut Simulation, seconds: f64) {
    each_step(simulation, seconds, |simulation, report| {
        assert!(report.converged(), "{simulation:?}: {report:?}");
    });
}

fn position(simulation: &Simulation, link: &str) -> Vec3 {
    simulation.frame_pose(simulation.model().frame_named(link).unwrap()).unwrap().translation.vector
}

#[track_caller]
fn assert_near(simulation: &Simulation, found: f64, expected: f64, tolerance: f64) {
    let (name, h) = (simulation.model().name(), simulation.options().timestep);
    assert!(
        (found - expected).abs() <= tolerance,
        "{name}, h = {h}, {simulation:?}: {found} is not {expected} ± {tolerance}"
    );
}
