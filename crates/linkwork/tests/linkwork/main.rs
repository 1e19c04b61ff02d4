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

/// The seeds of a sweep: a quick share, or the nth full set with `LINKWORK_FULL_SWEEPS=n`, counted from 1.
fn seeds(quick: u64, full: u64) -> std::ops::Range<u64> {
    let Ok(set) = std::env::var("LINKWORK_FULL_SWEEPS") else { return 0..quick };
    let set: std::num::NonZeroU64 = set.parse().expect("LINKWORK_FULL_SWEEPS must be 1 or more");
    (set.get() - 1) * full..set.get() * full
}

/// Requires each named figure to be below a limit, and lists all that are not.
#[track_caller]
fn assert_below(limit: f64, figures: impl IntoIterator<Item = (String, f64)>) {
    let figures: Vec<_> = figures.into_iter().collect();
    println!(
        "the largest of {}: {:?}",
        figures.len(),
        figures.iter().max_by(|a, b| a.1.total_cmp(&b.1))
    );
    let misses: Vec<_> = figures.iter().filter(|own| own.1.is_nan() || own.1 >= limit).collect();
    assert!(misses.is_empty(), "{} are not below {limit}: {misses:.4?}", misses.len());
}
