//! The example of an integrator written outside the library.

#[path = "../../examples/moreau_jean.rs"]
mod moreau_jean;

use std::sync::Arc;

use linkwork::integration::collision::Shape;
use linkwork::integration::{
    Body, BodyId, Collider, GeneralizedAlpha, Integrator, ModelBuilder, Simulation,
};
use linkwork::math::Pose;
use moreau_jean::{MoreauJean, pendulum};

use crate::each_step;
use crate::own_joints::{bead_on_wire, knife_edge};

/// The pendulum's angle after one second, by Runge-Kutta steps on I q̈ = m g cos q − k q.
fn exact_angle() -> f64 {
    let (h, acceleration) = (1e-4, |q: f64| (9.81 * q.cos() - 5.0 * q) / 1.004);
    let step = |(q, v): (f64, f64), _| {
        let first = acceleration(q);
        let second = acceleration(q + 0.5 * h * v + 0.125 * h * h * first);
        let third = acceleration(q + h * v + 0.5 * h * h * second);
        (
            q + h * v + h * h * (first + 2.0 * second) / 6.0,
            v + h * (first + 4.0 * second + third) / 6.0,
        )
    };
    (0..10_000).fold((0.0, 0.0), step).0
}

#[test]
fn it_is_second_order_at_a_half_and_first_order_at_one() {
    moreau_jean::main().unwrap();
    for (theta, expected) in [(0.5, 2.0), (1.0, 1.0)] {
        let [coarse, fine] = [0.005, 0.0025].map(|h| {
            let (mut simulation, hinge) = pendulum(theta, h).unwrap();
            each_step(&mut simulation, 1.0, |_, report| assert!(report.converged()));
            simulation.coordinate(hinge).unwrap() - exact_angle()
        });
        let order = (coarse / fine).log2();
        assert!((order - expected).abs() < 0.05, "θ = {theta}: order {order}");
    }
}

#[test]
fn a_ball_bounces_to_the_square_of_its_restitution() {
    let schemes: [Arc<dyn Integrator>; 2] =
        [Arc::new(MoreauJean { theta: 0.5 }), Arc::new(GeneralizedAlpha::default())];
    for scheme in schemes {
        let (mut model, shape) = (ModelBuilder::new("ball"), Shape::sphere(0.1));
        let ball =
            Body::moving("ball", shape.mass_properties(500.0)).at(Pose::translation(0.0, 0.0, 1.1));
        let ball = model.add_body(ball).unwrap();
        model.add_collider(Collider::new(ball, shape)).unwrap();
        model.add_collider(Collider::new(BodyId::WORLD, Shape::Plane)).unwrap();
        let mut simulation = Simulation::new(&model.build().unwrap());
        let mut options = simulation.options();
        options.restitution = Some(0.8);
        simulation.set_options(options).unwrap();
        simulation.set_integrator(scheme);
        let mut apex = 0.0_f64;
        each_step(&mut simulation, 1.0, |now, _| {
            let height = now.pose(ball).unwrap().translation.z - 0.1;
            assert!(height > -1e-6);
            apex = if now.time() > 0.5 { apex.max(height) } else { 0.0 };
        });
        assert!((apex - 0.64).abs() < 2e-3, "{apex}");
    }
}

#[test]
fn a_users_joint_works_with_it() {
    let (mut simulation, bead) = bead_on_wire::release(1.0).unwrap();
    simulation.set_integrator(Arc::new(MoreauJean { theta: 0.5 }));
    let (energy, mut furthest) = (simulation.energy().total(), 0.0_f64);
    each_step(&mut simulation, 2.0, |now, report| {
        let p = now.pose(bead).unwrap().translation;
        assert!(report.converged() && (p.z - 0.5 * p.x * p.x).abs() < 1e-8);
        assert!((now.energy().total() - energy).abs() < 1e-3 * energy);
        furthest = furthest.min(p.x);
    });
    assert!((furthest + 1.0).abs() < 1e-3, "{furthest}");
}

#[test]
fn generalized_alpha_is_second_order_with_a_row_on_velocities() {
    let [coarse, fine] = [0.02, 0.01].map(|h| {
        let (mut simulation, skate, _) = knife_edge::push_off().unwrap();
        simulation.set_integrator(Arc::new(GeneralizedAlpha::new(0.3).unwrap()));
        simulation.set_timestep(h).unwrap();
        each_step(&mut simulation, 4.0, |_, report| assert!(report.converged()));
        // It runs on a circle of 2 m.
        let p = simulation.pose(skate).unwrap().translation;
        (p.x - 2.0 * 2.0_f64.sin()).hypot(p.y - 2.0 + 2.0 * 2.0_f64.cos())
    });
    assert!((coarse / fine).log2() > 1.9 && fine < 1e-3, "{coarse:e}, {fine:e}");
}
