//! The figures of `docs/validation.md`, measured by the code that prints them.

#[path = "../../examples/validation/conservation.rs"]
mod conservation;
#[path = "../../examples/validation/references.rs"]
mod references;

use conservation::{SCENES, drift, floating_ragdoll, scene};
use linkwork::constraints::{Ball, Hinge};
use linkwork::integration::{
    Body, BodyId, Conserving, GeneralizedAlpha, Joint, ModelBuilder, Simulation,
};
use linkwork::math::{MassProperties, Pose, Vec3};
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
fn assert_matches(mut reference: Reference, redundant_rows: usize) {
    assert_eq!(reference.start.mobility().unwrap().redundant_rows, redundant_rows);
    let (error, order) = reference.error_and_order().unwrap();
    let name = reference.name;
    assert!(error <= 1e-5 && (1.9..2.1).contains(&order), "{name}: {error:e}, order {order}");

    reference.start.set_integrator(std::sync::Arc::new(GeneralizedAlpha::default()));
    let (error, order) = reference.error_and_order().unwrap();
    assert!(error <= 1e-5 && order >= 1.9, "{name}, generalized-alpha: {error:e}, order {order}");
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

/// A heavy head on a light link, which whips far faster than its step resolves.
#[test]
fn the_recorded_motion_of_a_flail_keeps_its_energy() {
    let (mut model, mut parent) = (ModelBuilder::new("flail"), BodyId::WORLD);
    for (x, center, half, mass) in [
        (0.0, [0.25, 0.0, 0.0], [0.25, 0.04, 0.04], 2.0),
        (0.5, [0.15, 0.0, 0.0], [0.15, 0.03, 0.02], 0.15),
        (0.8, [0.15, 0.04, 0.0], [0.15, 0.08, 0.05], 15.0),
    ] {
        let solid = MassProperties::cuboid(1.0, &half.into()).with_mass(mass);
        let body = Body::moving("link", solid).at((Vec3::from(center) + Vec3::x() * x).into());
        let bodies = [parent, model.add_body(body).unwrap()];
        let [a, b] = model.joint_frames(bodies, &Pose::translation(x, 0.0, 0.0)).unwrap();
        let joint = if parent == BodyId::WORLD {
            Joint::new("hinge", &bodies, Hinge::new(a, b, Vec3::new(1.0, 2.0, 0.5)))
        } else {
            Joint::new("ball", &bodies, Ball::new(a, b))
        };
        model.add_joint(joint).unwrap();
        parent = bodies[1];
    }
    let model = model.build().unwrap();
    let mut simulation = Simulation::new(&model);
    simulation.set_timestep(1.0 / 60.0).unwrap();
    simulation.set_integrator(std::sync::Arc::new(Conserving::new()));
    let (mut peak, mut drift) = (0.0_f64, 0.0_f64);
    crate::each_step(&mut simulation, 60.0, |now, report| {
        let (mut kinetic, mut potential) = (0.0, 0.0);
        for (id, body) in model.bodies().skip(1) {
            let mass = body.mass.transformed(&now.pose(id).unwrap());
            kinetic += mass.kinetic_energy(&now.velocity(id).unwrap());
            potential -= mass.mass * model.gravity().dot(&mass.center);
        }
        assert!(report.converged(), "{report:?}");
        (peak, drift) = (peak.max(kinetic), drift.max((kinetic + potential).abs()));
    });
    assert!(peak > 100.0 && drift < 1e-3 * peak, "{drift} of {peak} J");
}
