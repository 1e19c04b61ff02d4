//! The examples of joints written outside the library.

#[path = "../../examples/bead_on_wire.rs"]
pub mod bead_on_wire;
#[path = "../../examples/knife_edge.rs"]
pub mod knife_edge;

use std::f64::consts::{FRAC_PI_2, PI};

use linkwork::constraints::{BodyPose, Context, check_jacobian};
use linkwork::math::{Pose, Vec3};

#[test]
fn the_examples_run() {
    bead_on_wire::main().unwrap();
    knife_edge::main().unwrap();
}

#[test]
fn the_wires_jacobian_is_the_derivative_of_its_error() {
    let (a, b) = (Vec3::new(0.3, -0.2, 0.5), Vec3::new(-0.4, 0.7, 0.1));
    let poses = [BodyPose::new(&Pose::new(a, b), b), BodyPose::new(&Pose::new(b, a), a)];
    let wire = bead_on_wire::BeadOnWire { steepness: 0.8 };
    assert_eq!(check_jacobian(&wire, &Context::new(&poses, &[0, 1]), 1e-7), Ok(()));
}

#[test]
fn the_bead_keeps_its_energy_and_reaches_the_bottom_on_time() {
    let (mut simulation, bead) = bead_on_wire::release(1.0).unwrap();
    // With x = sin θ, energy gives t = ∫ √((1 + sin² θ) / g) dθ over a quarter turn.
    let rate = |k: u32| (1.0 + ((f64::from(k) + 0.5) * FRAC_PI_2 / 50.0).sin().powi(2)).sqrt();
    let time = (0..50).map(rate).sum::<f64>() * FRAC_PI_2 / 50.0 / 9.81_f64.sqrt();
    simulation.set_timestep(time / 500.0).unwrap();
    let energy = simulation.energy().total();
    for _ in 0..500 {
        assert!(simulation.step().unwrap().converged());
        assert!((simulation.energy().total() / energy - 1.0).abs() < 1e-10);
    }
    let miss = simulation.pose(bead).unwrap().translation.vector.norm();
    assert!(miss < 1e-5, "{miss}");
}

#[test]
fn the_knife_edge_draws_a_circle_with_a_steady_side_force() {
    let (mut simulation, skate, edge) = knife_edge::push_off().unwrap();
    let energy = simulation.energy().total();
    while simulation.time() < 4.0 * PI {
        assert!(simulation.step().unwrap().converged());
        // Second order: (h ω)² is 4e-6.
        let radius = (simulation.pose(skate).unwrap().translation.vector - Vec3::y() * 2.0).norm();
        let force = simulation.joint_forces(edge).unwrap().total().force.norm();
        assert!((radius - 2.0).abs() < 4e-6 && (force - 0.5).abs() < 4e-6, "{radius} m, {force} N");
    }
    assert!((simulation.energy().total() - energy).abs() < 1e-12);
}
