//! The tree sweep against the full rows, and what it promises of the state.

use std::sync::Arc;

use fastrand::Rng;
use linkwork_integration::collision::Shape;
use linkwork_integration::constraints::*;
use linkwork_integration::math::{Pose, Twist, Vec3};
use linkwork_integration::solvers::{Auto, Newton, Settings, Solver};
use linkwork_integration::*;

use crate::support::*;

fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::from_fn(|_, _| 2.0 * rng.f64() - 1.0)
}

/// A random tree of every kind of joint, either way round, with limits, friction and servos. Some hang
/// from a moving base, some have a loop, a gear or a tendon, and some stand on a floor.
fn mechanism(seed: u64) -> Simulation {
    let (rng, mut builder) = (&mut Rng::with_seed(seed), ModelBuilder::new("random"));
    let base = match seed % 3 {
        0 => Body::fixed("base"),
        1 => Body::kinematic("base").with_velocity(Twist::new(vector(rng), vector(rng)) * 0.2),
        _ => Body::moving("base", diagonal(3.0, 0.3, 0.4, 0.5)),
    };
    let (mut bodies, mut hinges) = (vec![builder.add_body(base).unwrap()], Vec::new());
    for k in 0..rng.usize(5..9) {
        let mass = diagonal(0.5 + rng.f64(), 0.1 + 0.05 * rng.f64(), 0.1, 0.13);
        let pose = Pose::new(vector(rng) * 0.5, vector(rng));
        let body =
            Body::moving("link", mass).at(pose).with_velocity(Twist::new(vector(rng), vector(rng)));
        let (parent, body) = (bodies[rng.usize(k / 2..=k)], builder.add_body(body).unwrap());
        let pair = if rng.u8(..4) == 0 && k > 0 { [body, parent] } else { [parent, body] };
        let [a, b] =
            builder.joint_frames(pair, &Pose::new(vector(rng) * 0.5, vector(rng))).unwrap();
        let kind = rng.u8(..8);
        let constraint: Arc<dyn Constraint> = match kind {
            0..3 => Arc::new(Hinge::new(a, b, vector(rng))),
            3 => Arc::new(Ball::new(a, b)),
            4 => Arc::new(Slider::new(a, b, vector(rng))),
            5 => Arc::new(Universal::new(a, b, Vec3::x(), Vec3::y())),
            6 => Arc::new(Compound::new(
                a,
                b,
                vec![Axis::slide(Vec3::z()), Axis::hinge(vector(rng) * 0.1, Vec3::x())],
            )),
            _ => Arc::new(Fixed::new(a, b)),
        };
        let mut joint = Joint::shared(format!("j{k}"), &pair, constraint);
        if rng.bool() {
            joint = joint
                .with_limits(-0.05, 0.1)
                .with_armature(0.02)
                .with_damping(0.1)
                .with_friction(0.2);
        }
        let joint = builder.add_joint(joint).unwrap();
        if kind < 3 {
            let mut servo = Actuator::servo("servo", joint, 30.0, 1.0);
            servo.force_range = [-1.0, 1.0];
            builder.add_actuator(servo).unwrap();
            hinges.push(CoordinateId::from(joint));
        }
        if seed % 3 == 2 {
            let mut ball = Collider::new(body, Shape::sphere(0.1));
            ball.filter = Some(collision::Filter::new(2, 1));
            builder.add_collider(ball).unwrap();
        }
        bodies.push(body);
    }
    let mut floor = Collider::new(BodyId::WORLD, Shape::Plane).at(at(0.0, 0.0, -0.62));
    floor.filter = Some(collision::Filter::new(1, 2));
    builder.add_collider(floor).unwrap();
    let ends = [bodies[1], bodies[bodies.len() - 1]];
    match (seed / 3 % 4, &hinges[..]) {
        (1, _) => drop(add_ball(&mut builder, "loop", ends, vector(rng) * 0.5)),
        (2, &[a, b, ..]) => drop(
            builder.add_joint(Joint::coupling("gear", Coupling::follow(a, b, &[0.0, 0.7, 0.5]))),
        ),
        (3, _) => {
            let cable = Cable::new(vec![(0, vector(rng) * 0.1), (1, vector(rng) * 0.1)]);
            builder
                .add_joint(
                    Joint::new("tendon", &ends, cable).with_spring(20.0, 0.2).with_damping(1.0),
                )
                .unwrap();
        }
        _ => {}
    }
    let mut simulation = start(builder, 2e-3);
    simulation.assemble().unwrap();
    simulation
}

fn skip(simulation: &mut Simulation, steps: usize) {
    for _ in 0..steps {
        simulation.step().unwrap();
    }
}

/// Whether the last step was a sweep. Only then are the velocities that are read its own.
fn is_swept(simulation: &Simulation) -> bool {
    let bodies = simulation.model().bodies();
    let read: f64 = bodies
        .filter(|(_, body)| body.motion == Motion::Moving)
        .map(|(id, body)| {
            let (pose, velocity) = (simulation.pose(id).unwrap(), simulation.velocity(id).unwrap());
            body.mass.transformed(&pose).kinetic_energy(&velocity)
        })
        .sum();
    (simulation.totals().energy.kinetic - read).abs() <= 1e-13 * read
}

#[test]
fn the_full_rows_give_the_same_velocities_and_joint_wrenches() {
    let (mut swept, mut unique, mut roles) = (0, 0, [0; 4]);
    for seed in 0..48 {
        let mut simulation = mechanism(seed);
        let mut options = simulation.options();
        options.tolerance = Some(1e-10);
        simulation.set_options(options).unwrap();
        for _ in 0..6 {
            skip(&mut simulation, 50);
            if !simulation.step().unwrap().converged() || !is_swept(&simulation) {
                continue;
            }
            let last = simulation.last_problem().unwrap();
            let (solved, report) =
                Newton::new().solve(&last.problem, &Settings::with_tolerance(1e-11)).unwrap();
            assert!(report.residual.value < 1e-9, "seed {seed}: {report:?}");
            let differs = |a: &[f64], b: &[f64]| {
                a.iter().zip(b).fold(0.0, |most, (a, b)| (a - b).abs().max(most))
            };
            let error = differs(&solved.velocities, &last.solution.velocities);
            assert!(error < 1e-7, "seed {seed}: velocities differ by {error:e}");

            // Loops and contacts can share a load with joints that stick or with each other.
            if seed / 3 % 4 != 1 && seed / 3 % 4 != 2 && simulation.contacts().count() == 0 {
                let is_joint = |row: &usize| matches!(last.rows[*row], Role::Joint(_));
                for row in (0..last.rows.len()).filter(is_joint) {
                    assert_near(last.solution.impulses[row], solved.impulses[row], 1e-7);
                }
                unique += 1;
            }
            // In any case the recorded impulses balance the bodies.
            let balanced = last.problem.warm_start(&last.solution.impulses).unwrap();
            let error = differs(&balanced.velocities, &last.solution.velocities);
            assert!(error < 1e-7, "seed {seed}: out of balance by {error:e}");
            for (role, _) in last.rows.iter().zip(&solved.impulses).filter(|row| *row.1 != 0.0) {
                let kinds = [
                    matches!(role, Role::Limit(_)),
                    matches!(role, Role::Contact(_)),
                    matches!(role, Role::Friction(_)),
                    matches!(role, Role::Actuator(_)),
                ];
                (0..4).for_each(|k| roles[k] += usize::from(kinds[k]));
            }
            swept += 1;
        }
    }
    assert!(
        swept > 250 && unique > 80 && roles.iter().all(|&count| count > 50),
        "{swept} {unique} {roles:?}"
    );
}

#[test]
fn the_sweep_and_the_passes_agree_as_the_step_shrinks() {
    for seed in [0, 1, 3, 6, 9, 10] {
        let apart = [4e-3, 5e-4].map(|h| {
            let [mut swept, mut passed] = [(); 2].map(|()| mechanism(seed));
            passed.set_solver(Arc::new(Newton::new()));
            for simulation in [&mut swept, &mut passed] {
                simulation.set_timestep(h).unwrap();
                run(simulation, 0.2);
            }
            let bodies = swept
                .model()
                .bodies()
                .map(|(id, _)| (position(&swept, id) - position(&passed, id)).norm());
            bodies.fold(0.0, f64::max)
        });
        // Some agree at any step, to the solver's tolerance of 1e-6 m/s over that time.
        assert!(apart[1] < 1e-4 && apart[1] < 0.3 * apart[0] + 1e-7, "seed {seed}: {apart:?}");
    }
}

#[test]
fn the_next_state_depends_on_positions_and_velocities_alone() {
    for seed in (0..24).filter(|seed| seed % 3 != 1) {
        let (mut simulation, mut fresh) = (mechanism(seed), mechanism(seed));
        skip(&mut simulation, 150);
        let bodies: Vec<_> = simulation
            .model()
            .bodies()
            .filter(|own| own.1.motion == Motion::Moving)
            .map(|own| own.0)
            .collect();
        bodies.iter().for_each(|&id| fresh.set_pose(id, simulation.pose(id).unwrap()).unwrap());
        bodies
            .iter()
            .for_each(|&id| fresh.set_velocity(id, simulation.velocity(id).unwrap()).unwrap());
        assert!(simulation.step().unwrap().converged() && fresh.step().unwrap().converged());
        for id in bodies {
            let [a, b] = [&simulation, &fresh].map(|own| own.velocity(id).unwrap());
            assert_close(a.linear, b.linear, 1e-5);
            assert_close(a.angular, b.angular, 1e-5);
        }
    }
}

/// A finger whose many tendons wrap round its links, from a base that moves.
fn finger(seed: u64) -> Simulation {
    let (rng, mut builder) = (&mut Rng::with_seed(seed), ModelBuilder::new("finger"));
    let base = Body::kinematic("base").with_velocity(Twist::new(vector(rng), vector(rng)) * 0.2);
    let mut bodies = vec![builder.add_body(base).unwrap()];
    for k in 0..4 {
        let knuckle = Vec3::x() * 0.3 * k as f64;
        bodies.push(add_rod(&mut builder, 1.0, knuckle, knuckle + Vec3::x() * 0.3));
        let joint = hinge(&builder, &format!("j{k}"), [bodies[k], bodies[k + 1]], knuckle);
        builder.add_joint(joint.with_armature(0.01)).unwrap();
    }
    for k in 0..16 {
        let ends = [(0, vector(rng) * 0.1 - Vec3::x() * 0.2), (2, vector(rng) * 0.02)];
        let wrap = Wrap::new(ends, (1, Pose::identity()), Obstacle::Sphere, 0.08);
        let tendon = Joint::new(format!("t{k}"), &[bodies[0], bodies[1], bodies[2 + k % 3]], wrap);
        builder.add_joint(tendon.with_spring(5.0, 0.5).with_damping(0.5)).unwrap();
    }
    start(builder, 2e-3)
}

#[test]
fn mechanisms_that_take_turns_on_a_thread_have_the_bits_of_fresh_ones() {
    let mut all: Vec<_> = (0..24).map(mechanism).chain((0..3).map(finger)).collect();
    let count = all.len();
    for turn in 0..40 * count {
        let simulation = &mut all[turn % count];
        let mut fresh = Simulation::new(simulation.model());
        fresh.set_options(simulation.options()).unwrap();
        fresh.set_state(simulation.state()).unwrap();
        // It has no memory but the state, and nor has its thread.
        std::thread::scope(|scope| drop(scope.spawn(|| skip(&mut fresh, 1))));
        skip(simulation, 1);
        assert!(fresh.state().to_bytes() == simulation.state().to_bytes(), "turn {turn}");
    }
    assert!(all[24..].iter().all(is_swept));
}

#[test]
fn a_floating_tree_keeps_its_momentum_and_its_joints() {
    for seed in (2..48).step_by(3) {
        let mut simulation = mechanism(seed);
        simulation.edit(|builder| builder.set_gravity(Vec3::zeros())).unwrap();
        let mut options = simulation.options();
        options.contacts = false;
        simulation.set_options(options).unwrap();
        let first = simulation.totals();
        run(&mut simulation, 2.0);
        assert_close(simulation.totals().linear_momentum, first.linear_momentum, 1e-9);
        assert_close(simulation.totals().angular_momentum, first.angular_momentum, 1e-5);
        for (_, joint) in simulation.model().joints().filter(|own| own.1.bodies().len() == 2) {
            let pose = |id: BodyId| BodyPose::new(&simulation.pose(id).unwrap(), Vec3::zeros());
            let (poses, mut errors) =
                ([0, 1].map(|k| pose(joint.bodies()[k])), vec![0.0; joint.rows().len()]);
            joint.constraint().unwrap().error(&Context::new(&poses, &[0, 1]), &mut errors);
            assert!(
                errors.iter().all(|error| error.abs() < 1e-8),
                "seed {seed}, {}: {errors:?}",
                joint.name
            );
        }
    }
}

#[test]
fn a_restored_run_has_the_same_bits_whichever_scheme_steps_it() {
    let heavy = Simulation::new(&chain(8, Vec3::x(), Some(300.0)));
    for mut simulation in (0..12).map(mechanism).chain([heavy]) {
        skip(&mut simulation, 77);
        let mut restored = Simulation::new(simulation.model());
        restored.set_options(simulation.options()).unwrap();
        restored
            .set_state(
                &State::from_bytes(simulation.model(), &simulation.state().to_bytes()).unwrap(),
            )
            .unwrap();
        for _ in 0..150 {
            assert_eq!(simulation.step().unwrap(), restored.step().unwrap());
        }
        assert_eq!(simulation.state().to_bytes(), restored.state().to_bytes());
    }
}

/// Two beads side by side on a carousel. Each slides only along its axis, so neither can give way.
fn carousel(speed: f64) -> (Simulation, BodyId) {
    let mut builder = ModelBuilder::new("carousel");
    builder.set_gravity(Vec3::zeros()).unwrap();
    let (spin, mass) = (Vec3::z() * speed, diagonal(1.0, 0.1, 0.1, 0.1));
    let hub = Body::moving("hub", mass).with_velocity(Twist::new(Vec3::zeros(), spin));
    let (hub, origin) = (builder.add_body(hub).unwrap(), Pose::identity());
    let axle = Hinge::new(origin, origin, Vec3::z());
    builder.add_joint(Joint::new("axle", &[BodyId::WORLD, hub], axle)).unwrap();
    for x in [0.3, 0.5] {
        let (pose, velocity) = (at(x, 0.0, 0.0), Twist::new(spin.cross(&Vec3::x()) * x, spin));
        let bead = Body::moving("bead", mass).at(pose).with_velocity(velocity);
        let bead = builder.add_body(bead).unwrap();
        let rail = Slider::new(pose, origin, Vec3::z());
        builder.add_joint(Joint::new(format!("rail {x}"), &[hub, bead], rail)).unwrap();
        builder.add_collider(Collider::new(bead, Shape::sphere(0.1 + 1e-6))).unwrap();
    }
    (Simulation::new(&builder.build().unwrap()), hub)
}

#[test]
fn links_that_touch_and_turn_together_do_not_press_on_each_other() {
    let solvers: [Arc<dyn Solver>; 2] = [Arc::new(Auto::new()), Arc::new(Newton::new())];
    let schemes: [Arc<dyn Integrator>; 3] = [
        Arc::new(Stable::new()),
        Arc::new(Conserving::new()),
        Arc::new(GeneralizedAlpha::default()),
    ];
    for (speed, solver) in
        [10.0, 40.0, 80.0].iter().flat_map(|&speed| solvers.iter().map(move |own| (speed, own)))
    {
        for scheme in &schemes {
            let (mut simulation, hub) = carousel(speed);
            simulation.set_solver(solver.clone());
            simulation.set_integrator(scheme.clone());
            let case = format!("{speed} rad/s, {}, {}", solver.name(), scheme.name());
            for step in 0..240 {
                let report = simulation.step().unwrap();
                assert!(report.converged(), "{case}, step {step}: {report:?}");
                let forces: Vec<_> =
                    simulation.contacts().map(|own| own.wrench.force.norm()).collect();
                assert!(forces.len() == 1 && forces[0] < 1e-6, "{case}, step {step}: {forces:?}");
            }
            if scheme.name() != "generalized-alpha" {
                assert_close(
                    simulation.velocity(hub).unwrap().angular,
                    Vec3::z() * speed,
                    1e-7 * speed,
                );
            }
        }
    }
}
