//! The general stages, `generalized-alpha`, and what it shares with `conserving`.

use std::sync::Arc;

use linkwork_integration::constraints::{Ball, Constraint, Context, Jacobian, Slider, Unit};
use linkwork_integration::math::{Pose, Twist, Vec3};
use linkwork_integration::*;

use crate::support::*;

fn alpha(radius: f64) -> Arc<dyn Integrator> {
    Arc::new(GeneralizedAlpha::new(radius).unwrap())
}

/// 1 kg on a spring along x, let go 1 mm from its rest.
fn oscillator(stiffness: f64, radius: f64) -> (Simulation, JointId) {
    let mut builder = weightless("oscillator");
    let body = builder.add_body(Body::moving("mass", cube(1.0))).unwrap();
    let slider = Slider::new(Pose::identity(), Pose::identity(), Vec3::x());
    let joint = Joint::new("slide", &[BodyId::WORLD, body], slider).with_spring(stiffness, 1e-3);
    let joint = builder.add_joint(joint).unwrap();
    let mut simulation = start(builder, 0.01);
    simulation.set_integrator(alpha(radius));
    (simulation, joint)
}

#[test]
fn fast_vibration_shrinks_by_the_spectral_radius_and_slow_vibration_stays() {
    for radius in [0.8, 0.9, 1.0] {
        let (mut simulation, joint) = oscillator(1e14, radius);
        let [early, late] = [0.4, 0.2].map(|seconds| {
            run(&mut simulation, seconds);
            simulation.coordinate(joint).unwrap() - 1e-3
        });
        // The root is a triple one, so the decay has a factor of at most n².
        let rate = (late / early).abs().powf(1.0 / 20.0);
        assert!((radius * 0.999..radius * 1.05).contains(&rate), "{radius}: {rate}");
    }
    let (mut simulation, _) = oscillator(100.0, 0.8);
    let energy = simulation.energy().total();
    run(&mut simulation, 10.0);
    assert_near(simulation.energy().total(), energy, 2e-3 * energy);
    assert!(GeneralizedAlpha::new(1.5).is_err() && GeneralizedAlpha::new(f64::NAN).is_err());
}

/// Moves a body along x at 1 m/s² for a second, and at a constant speed from then on.
#[derive(Debug)]
struct Ramp;

impl Constraint for Ramp {
    fn rows(&self) -> &[Unit] {
        &[Unit::Length]
    }

    fn body_count(&self) -> usize {
        1
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        let t = context.time();
        error[0] = context.body(0).center().x - if t < 1.0 { 0.5 * t * t } else { t - 0.5 };
    }

    fn jacobian(&self, _: &Context, jacobian: &mut Jacobian) {
        jacobian.set(0, 0, &Vec3::x(), &Vec3::zeros());
    }
}

#[test]
fn forces_do_not_ring_after_a_jump_in_acceleration() {
    for integrator in [alpha(0.0), alpha(0.8), alpha(1.0), Arc::new(Conserving::new())] {
        for h in [0.01, 0.013] {
            let mut builder = weightless("ramp");
            let body = builder.add_body(Body::moving("slider", cube(1.0))).unwrap();
            let joint = builder.add_joint(Joint::new("ramp", &[body], Ramp)).unwrap();
            let mut simulation = start(builder, h);
            simulation.set_integrator(integrator.clone());
            watch(&mut simulation, 1.5, |now, _| {
                let (force, t) = (now.multipliers(joint).unwrap()[0], now.time());
                if (2.5 * h..1.0).contains(&t) || t > 1.0 + 2.5 * h {
                    assert_near(force, f64::from(t < 1.0), 1e-3);
                }
            });
        }
    }
}

#[test]
fn a_locked_coupling_has_a_multiplier() {
    let mut builder = ModelBuilder::new("balance");
    let [heavy, light] = [3.0, 1.0].map(|mass| add_pendulum(&mut builder, mass, |joint| joint).1);
    let gear = Coupling::follow(heavy.into(), light.into(), &[0.0, -1.0 / 3.0]);
    let gear = builder.add_joint(Joint::coupling("gear", gear)).unwrap();
    let mut simulation = start(builder, 0.01);
    run(&mut simulation, 0.1);
    assert_near(simulation.multipliers(gear).unwrap()[0], -3.0 * G / 2.0, 1e-6);
    assert_eq!(simulation.multipliers(heavy).unwrap().len(), 5);
}

#[test]
fn a_snapshot_holds_the_memory_and_an_edit_drops_it() {
    let model = chain(3, Vec3::x(), None);
    let [mut first, mut second] = [(); 2].map(|()| Simulation::new(&model));
    first.set_integrator(alpha(0.5));
    run(&mut first, 0.1);
    second.set_state(&State::from_bytes(&model, &first.state().to_bytes()).unwrap()).unwrap();
    second.set_integrator(alpha(0.5));
    run(&mut first, 0.1);
    run(&mut second, 0.1);
    assert_eq!(first.state().to_bytes(), second.state().to_bytes());

    let has_memory = |simulation: &mut Simulation| {
        let check = |island: &mut Island, h: f64| match island.substep(h)?.memory() {
            Some(_) => Err(Error::invalid("memory", "present")),
            None => Err(Error::invalid("memory", "absent")),
        };
        simulation.set_integrator(Arc::new(Scripted("generalized-alpha:0.5", check)));
        simulation.step().unwrap_err().to_string().ends_with("present")
    };
    assert!(has_memory(&mut first));
    first.set_velocity(model.bodies().last().unwrap().0, Twist::ZERO).unwrap();
    second.set_integrator(alpha(0.6));
    second.step().unwrap();
    assert!(!has_memory(&mut first) && !has_memory(&mut second));
}

type Stages = fn(&mut Island, f64) -> Result<(), Error>;

struct Scripted(&'static str, Stages);

impl Integrator for Scripted {
    fn name(&self) -> &str {
        self.0
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        self.1(island, h)
    }
}

#[test]
fn a_scheme_can_set_masses_velocities_and_biases() {
    // Each body has v* = (0, 1, 0), whatever acts on it, and the ramp's row asks for 2 m/s.
    let scheme = |island: &mut Island, h: f64| {
        let mut step = island.substep(h)?;
        step.predict(1.0, Affine::IDENTITY, Affine::IDENTITY)?;
        let mass = assembly::BodyMass::new(7.0, &math::Mat3::identity())?;
        step.bodies_mut()?.fill((mass, Twist::new(Vec3::y(), Vec3::zeros())));
        step.assemble()?;
        step.bias_mut()?.fill(2.0);
        step.solve()?;
        assert_near(step.solution().impulses[0], 14.0, 1e-12);
        step.advance()?;
        step.commit(&[0.0, 5.0, 0.0, 0.0, 0.0, 0.0])?;
        assert_close(*step.poses()[0].center(), Vec3::new(2.0, 1.0, 0.0) * h, 1e-12);
        Ok(())
    };
    let mut builder = ModelBuilder::new("ramp");
    let body = builder.add_body(Body::moving("slider", cube(1.0))).unwrap();
    builder.add_joint(Joint::new("ramp", &[body], Ramp)).unwrap();
    let mut simulation = start(builder, 0.01);
    simulation.set_integrator(Arc::new(Scripted("scripted", scheme)));
    simulation.step().unwrap();
    assert_near(simulation.velocity(body).unwrap().linear.y, 5.0, 1e-12);
}

#[test]
fn a_misused_stage_is_an_error() {
    let misuses: [(&str, Stages); 10] = [
        ("h = 0", |island, _| island.substep(0.0).map(drop)),
        ("h = 0", |island, h| {
            island.predict(h, Inertia::Physical)?;
            island.assemble(h, Bias::Closed)?;
            island.advance(h)?;
            island.commit(0.0)
        }),
        ("predict with h = NaN", |island, _| island.predict(f64::NAN, Inertia::Physical)),
        ("assemble with h = 0", |island, h| {
            island.predict(h, Inertia::Physical)?;
            island.assemble(0.0, Bias::Closed)
        }),
        ("assemble_midpoint with h = -1", |island, h| {
            island.start_midpoint(h);
            island.assemble_midpoint(-1.0)
        }),
        ("predict before", |island, h| island.substep(h)?.assemble()),
        ("before advance", |island, h| island.substep(h)?.commit(&[])),
        ("before commit", |island, h| island.substep(h)?.remember([])),
        ("each velocity", |island, h| island.substep(h)?.project(&mut vec![0.0])),
        ("each velocity", |island, h| {
            island.substep(h)?.predict(0.5, Affine::new(1.0, &[0.0]), Affine::IDENTITY)
        }),
    ];
    for (cause, misuse) in misuses {
        let mut simulation = Simulation::new(&chain(2, Vec3::x(), None));
        simulation.set_integrator(Arc::new(Scripted("scripted", misuse)));
        let error = simulation.step().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn relinearizing_after_a_stop_came_into_reach_is_an_error() {
    let scheme = |island: &mut Island, h: f64| {
        island.predict(h, Inertia::Physical)?;
        island.assemble(h, Bias::Closed)?;
        island.solve(h)?;
        island.advance(h)?;
        assert!(island.overran_stop(h));
        island.relinearize(h)?;
        island.commit(h)
    };
    let mut builder = weightless("flung");
    let (_, joint) = add_pendulum(&mut builder, 1.0, |joint| joint.with_limits(-0.2, 0.2));
    let mut simulation = start(builder, 0.01);
    simulation.set_effort(joint, 1500.0).unwrap();
    simulation.set_integrator(Arc::new(Scripted("scripted", scheme)));
    assert!(simulation.step().unwrap_err().to_string().contains("start again from predict"));
}

#[test]
fn a_ball_joints_unequal_springs_keep_energy() {
    let integrators: [(Arc<dyn Integrator>, f64); 3] =
        [(Arc::new(Conserving::new()), 1e-9), (alpha(0.8), 1e-4), (Arc::new(Stable::new()), 0.02)];
    for (integrator, tolerance) in integrators {
        let mut builder = weightless("ball");
        let spin = Twist::new(Vec3::zeros(), Vec3::new(3.0, -2.0, 4.0));
        let body = builder.add_body(Body::moving("body", cube(6.0)).with_velocity(spin)).unwrap();
        let mut joint = Joint::new(
            "ball",
            &[BodyId::WORLD, body],
            Ball::new(Pose::identity(), Pose::identity()),
        );
        for (q, stiffness) in joint.coordinates.iter_mut().zip([4.0, 12.0, 25.0]) {
            (q.stiffness, q.rest) = (stiffness, [0.1; 2]);
        }
        builder.add_joint(joint).unwrap();
        let mut simulation = start(builder, 2.5e-4);
        simulation.set_integrator(integrator);
        let energy = simulation.energy().total();
        watch(&mut simulation, 2.0, |now, _| {
            assert_near(now.energy().total(), energy, tolerance * energy)
        });
    }
}

#[test]
fn a_stick_that_spins_fast_about_its_length_keeps_its_energy() {
    let inertia = math::Mat3::from_diagonal(&Vec3::new(1e-2, 1e-2, 5e-6));
    let mut builder = ModelBuilder::new("stick");
    let stick = Body::moving("stick", math::MassProperties::new(1.0, Vec3::zeros(), inertia));
    let stick = builder.add_body(stick).unwrap();
    let model = builder.build().unwrap();
    for spin in [Vec3::new(100.0, 0.0, 300.0), Vec3::new(60.0, 0.0, 900.0)] {
        let mut simulation = Simulation::new(&model);
        simulation.set_integrator(alpha(0.8));
        simulation.set_timestep(1.0 / 240.0).unwrap();
        simulation.set_velocity(stick, Twist::new(Vec3::zeros(), spin)).unwrap();
        (0..240).for_each(|_| assert!(simulation.step().unwrap().converged()));
        let turn = simulation.pose(stick).unwrap().rotation;
        let end = turn.inverse() * simulation.velocity(stick).unwrap().angular;
        let ratio = end.dot(&(inertia * end)) / spin.dot(&(inertia * spin));
        assert!((ratio - 1.0).abs() < 0.01, "{spin:?}: {ratio}");
    }
}
