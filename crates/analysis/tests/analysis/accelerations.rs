//! Accelerations and reactions at one instant.

use std::sync::Arc;

use linkwork_analysis::integration::Conserving;

use crate::support::*;

#[test]
fn a_swinging_pendulum_has_its_closed_form() {
    let (builder, pivot) =
        pendulum(|joint| joint.with_armature(0.1).with_damping(0.2).with_friction(0.5));
    let (mut simulation, q, rate) = (start(builder), 0.7_f64, -3.0);
    simulation.set_qpos(&[q]).unwrap();
    simulation.set_qvel(&[rate]).unwrap();
    let found = accelerations(&simulation).unwrap();
    let expected = (G * q.cos() - 0.2 * rate + 0.5) / (PENDULUM + 0.1);
    assert_near(&[found.qacc()[0], found.coordinate(pivot).unwrap()], &[expected; 2], 1e-9);
    let center = (xz(-q.sin(), -q.cos()) * expected - xz(q.cos(), -q.sin()) * rate * rate) * 0.5;
    let frame = simulation.model().frames().next().unwrap().0;
    assert_near(found.frame(frame).unwrap().linear.as_slice(), center.as_slice(), 1e-8);
    let (wrench, forces) = (
        found.reactions().joint_wrench(pivot).unwrap(),
        found.reactions().coordinate_forces(pivot).unwrap(),
    );
    assert_near(
        &<[f64; 6]>::from(wrench),
        &[2.0 * center.x, 0.0, 2.0 * (center.z + G), 0.0, 0.0, 0.0],
        1e-8,
    );
    assert_near(&[forces.friction, forces.passive], &[0.5, 0.6 - 0.1 * expected], 1e-8);
}

/// Compares with the mean over one short step of the midpoint rule.
#[track_caller]
fn assert_as_stepped(mut simulation: Simulation, has_unique_reactions: bool) {
    const H: f64 = 1e-4;
    simulation.assemble().unwrap();
    simulation.set_integrator(Arc::new(Conserving::new()));
    let mut options = simulation.options();
    (options.timestep, options.tolerance, options.gap_tolerance) = (H, Some(1e-11), 1e-14);
    simulation.set_options(options).unwrap();
    let (before, first) = (simulation.qvel().unwrap(), accelerations(&simulation).unwrap());
    simulation.step().unwrap();
    let (after, last) = (simulation.qvel().unwrap(), accelerations(&simulation).unwrap());
    let mean = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| 0.5 * (a + b)));
    let stepped =
        Vec::from_iter(after.iter().zip(before).map(|(after, before)| (after - before) / H));
    assert_near(&mean(first.qacc(), last.qacc()), &stepped, 1e-5);
    for (id, _) in simulation.model().joints().filter(|_| has_unique_reactions) {
        let [a, b] = [&first, &last]
            .map(|found| <[f64; 6]>::from(found.reactions().joint_wrench(id).unwrap()));
        assert_near(
            &mean(&a, &b),
            &<[f64; 6]>::from(simulation.joint_forces(id).unwrap().constraint),
            2e-3,
        );
    }
}

#[test]
fn a_four_bar_with_redundant_rows_accelerates_as_it_is_stepped() {
    let (builder, _) =
        crank_rocker(|joint| joint.with_armature(0.05).with_damping(0.1).with_spring(2.0, 0.3));
    let mut simulation = start(builder);
    simulation.set_qvel(&[6.0, -6.0, 1.0]).unwrap();
    assert_as_stepped(simulation, false);
}

/// Keeps a body's origin from moving along its own y axis.
#[derive(Debug)]
struct Blade;

impl Constraint for Blade {
    fn rows(&self) -> &[Unit] {
        &[Unit::Velocity]
    }

    fn error(&self, _: &Context, error: &mut [f64]) {
        error[0] = 0.0;
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        jacobian.set(0, 1, &context.body(1).direction(&Vec3::y()), &Vec3::zeros());
    }
}

/// Shakes a body's centre up and down.
#[derive(Debug)]
struct Shaker(f64);

impl Constraint for Shaker {
    fn rows(&self) -> &[Unit] {
        &[Unit::Length]
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        error[0] =
            context.body(1).center().z - self.0 - 0.02 * ((20.0 * context.time()).cos() - 1.0);
    }

    fn jacobian(&self, _: &Context, jacobian: &mut Jacobian) {
        jacobian.set(0, 1, &Vec3::z(), &Vec3::zeros());
    }
}

#[test]
fn random_chains_on_a_moving_base_with_users_joints_accelerate_as_they_are_stepped() {
    for seed in 0..6 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut point = || Vec3::from_fn(|_, _| rng.f64() - 0.5);
        let (mut builder, points) = (ModelBuilder::new("chain"), [0; 5].map(|_| point()));
        let base = Body::kinematic("base").with_velocity(Twist::new(point(), point() * 3.0));
        let mut bodies = vec![builder.add_body(base).unwrap()];
        for k in 0..4 {
            bodies.push(add_rod(&mut builder, 1.0, points[k], points[k + 1]));
            // The tree places the first body of the third joint from its second.
            let pair = if k == 2 { [bodies[k + 1], bodies[k]] } else { [bodies[k], bodies[k + 1]] };
            let [a, b] = builder.joint_frames(pair, &points[k].into()).unwrap();
            let joint = match k % 2 {
                0 => Joint::new("hinge", &pair, Hinge::new(a, b, point())),
                _ => Joint::new("ball", &pair, Ball::new(a, b)),
            };
            builder.add_joint(joint.with_spring(1.0, 0.2)).unwrap();
        }
        builder.add_joint(Joint::new("blade", &[WORLD, bodies[4]], Blade)).unwrap();
        builder
            .add_joint(Joint::new(
                "shaker",
                &[WORLD, bodies[3]],
                Shaker((points[2].z + points[3].z) / 2.0),
            ))
            .unwrap();
        assert_as_stepped(start(builder), true);
    }
}

#[test]
fn a_motor_that_runs_into_a_limit_or_another_motor_is_named() {
    let (mut builder, pivot) = pendulum(|joint| joint.with_limits(-1.0, 0.0));
    builder.prescribe("motor", pivot, Profile::polynomial([0.0, 0.0, 1.0])).unwrap();
    assert_refused(accelerations(&start(builder.clone())), &["the limit of \"pivot\""]);
    builder.prescribe("brake", pivot, Profile::polynomial([0.0])).unwrap();
    assert_refused(accelerations(&start(builder)), &["no acceleration keeps both joint"]);
}
