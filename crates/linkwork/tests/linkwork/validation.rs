//! The figures of `docs/validation.md`, measured by the code that prints them.

#[path = "../../examples/validation/conservation.rs"]
mod conservation;
#[path = "../../examples/validation/references.rs"]
mod references;

use conservation::{SCENES, drift, floating_ragdoll, scene};
use references::Reference;

#[test]
fn the_standard_scenes_keep_their_energy_and_their_joints() {
    for (name, rate, duration) in SCENES {
        let drift = drift(scene(name).unwrap(), rate, duration).unwrap();
        let is_kept = drift.energy <= 1e-7 * drift.peak_kinetic && drift.gap <= 1e-9;
        assert!(is_kept && drift.peak_kinetic > 0.1, "{name} at {rate} Hz: {drift:?}");
        assert!(drift.unconverged_steps == 0 && drift.solves_per_step < 25.0, "{name}: {drift:?}");
    }
}

#[test]
fn a_singular_net_is_not_thrown_and_says_that_it_did_not_converge() {
    let drift = drift(scene("net-10").unwrap(), 240.0, 0.1).unwrap();
    assert!(drift.energy < 1.0 && drift.gap < 0.01 && drift.unconverged_steps > 0, "{drift:?}");
}

#[test]
fn a_floating_ragdoll_keeps_its_momentum_under_inner_torques() {
    let drifts = floating_ragdoll(1).unwrap();
    assert!(drifts.iter().all(|drift| *drift <= 1e-9), "{drifts:?}");
}

#[test]
fn the_double_four_bar_keeps_its_energy_at_a_long_step() {
    let start = references::double_four_bar().unwrap().start;
    assert!((start.energy().total() - 35.835).abs() < 1e-12);
    let drift = drift(start, 100.0, 10.0).unwrap();
    assert!(drift.energy <= 1e-6 && drift.unconverged_steps == 0, "{drift:?}");
}

#[track_caller]
fn assert_matches(reference: Reference, redundant_rows: usize) {
    assert_eq!(reference.start.mobility().unwrap().redundant_rows, redundant_rows);
    let (error, order) = reference.error_and_order().unwrap();
    let name = reference.name;
    assert!(error <= 1e-5 && (1.9..2.1).contains(&order), "{name}: {error:e}, order {order}");
}

#[test]
fn andrews_squeezer_matches_its_published_angles() {
    assert_matches(references::andrews().unwrap(), 9);
}

#[test]
fn the_double_four_bar_passes_its_singular_poses_on_the_right_branch() {
    assert_matches(references::double_four_bar().unwrap(), 6);
}

#[test]
fn bricards_linkage_matches_its_reference() {
    assert_matches(references::bricard().unwrap(), 1);
}

#[test]
fn the_spatial_slider_crank_matches_its_reference() {
    assert_matches(references::slider_crank().unwrap(), 0);
}

#[test]
fn the_heavy_top_matches_its_reference() {
    assert_matches(references::heavy_top().unwrap(), 0);
}
