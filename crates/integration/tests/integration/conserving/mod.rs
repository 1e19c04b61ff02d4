//! The `conserving` integrator against closed forms and its own conservation laws.

mod closed_forms;
mod conservation;
#[cfg(feature = "collision")]
mod contacts;
mod edits;
mod limits;

use std::sync::Arc;

use linkwork_integration::constraints::Hinge;
use linkwork_integration::math::{MassProperties, Mat3, Pose, Vec3};
use linkwork_integration::*;

const G: f64 = 9.81;

fn start(model: ModelBuilder, step: f64) -> Simulation {
    let mut simulation = Simulation::new(&model.build().unwrap());
    simulation.set_integrator(Arc::new(Conserving::new()));
    simulation.set_timestep(step).unwrap();
    simulation
}

fn weightless() -> ModelBuilder {
    let mut model = ModelBuilder::new("weightless");
    model.set_gravity(Vec3::zeros()).unwrap();
    model
}

fn with_moments(mass: f64, moments: [f64; 3]) -> MassProperties {
    MassProperties::new(mass, Vec3::zeros(), Mat3::from_diagonal(&moments.into()))
}

/// A rod of 1 kg from `x` to `x + 1` on the x axis, hinged to `parent` about y. A positive angle
/// lowers it.
fn add_rod(
    model: &mut ModelBuilder,
    parent: BodyId,
    x: f64,
    adjust: impl FnOnce(Joint) -> Joint,
) -> (BodyId, JointId) {
    let rod = Body::moving("rod", with_moments(1.0, [1e-4, 1.0 / 12.0, 1.0 / 12.0]));
    let rod = model.add_body(rod.at(Pose::translation(x + 0.5, 0.0, 0.0))).unwrap();
    let [f0, f1] = model.joint_frames([parent, rod], &Pose::translation(x, 0.0, 0.0)).unwrap();
    let hinge = Joint::new("hinge", &[parent, rod], Hinge::new(f0, f1, Vec3::y()));
    (rod, model.add_joint(adjust(hinge)).unwrap())
}

/// Steps for `duration`, and shows `watch` the end of each step. Every step must converge.
#[track_caller]
fn run(simulation: &mut Simulation, duration: f64, mut watch: impl FnMut(&Simulation)) {
    for _ in 0..(duration / simulation.options().timestep).round() as usize {
        let report = simulation.step().unwrap();
        assert!(
            report.converged() && report.gap.largest() <= 1e-9,
            "{report:?} at {}",
            simulation.time()
        );
        watch(simulation);
    }
}

/// The same, and no step may add more than `slack` to the energy.
#[track_caller]
fn run_without_gain(
    simulation: &mut Simulation,
    duration: f64,
    slack: f64,
    mut watch: impl FnMut(&Simulation),
) {
    let mut least = simulation.energy().total();
    run(simulation, duration, |simulation| {
        let energy = simulation.energy().total();
        assert!(energy <= least + slack, "gained {} J at {}", energy - least, simulation.time());
        least = least.min(energy);
        watch(simulation);
    });
}

/// The times at which `signal` changes sign during `duration`.
fn crossings(
    simulation: &mut Simulation,
    duration: f64,
    signal: impl Fn(&Simulation) -> f64,
) -> Vec<f64> {
    let (mut last, mut times) = (signal(simulation), Vec::new());
    run(simulation, duration, |simulation| {
        let value = signal(simulation);
        if value * last < 0.0 {
            times.push(simulation.time() - simulation.options().timestep * value / (value - last));
        }
        last = value;
    });
    times
}

/// Checks that `error` is at most `bound` at `step`, and falls with the square of the step.
#[track_caller]
fn assert_second_order(step: f64, bound: f64, error: impl Fn(f64) -> f64) {
    let (coarse, fine) = (error(2.0 * step).abs(), error(step).abs());
    let order = (coarse / fine).log2();
    assert!(fine <= bound && (1.9..2.1).contains(&order), "error {fine:e}, order {order}");
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not {expected} ± {tolerance}");
}
