//! Joint space on random trees, against finite differences and the step's maximal coordinates.

use std::sync::Arc;

use fastrand::Rng;
use linkwork_integration::constraints::{
    Axis, Ball, Compound, Constraint, Context, Fixed, Hinge, Jacobian, Slider, Unit, Universal,
};
use linkwork_integration::math::{MassProperties, Pose, Quat, Twist, Vec3, rotation_vector};
use linkwork_integration::{
    Actuator, Body, BodyId, Dynamics, Error, Joint, JointKind, ModelBuilder, Simulation, Textbook,
};
use nalgebra::{DVector, Vector6};

use crate::support::*;

/// A user's joint, which has a relative pose but no mobilizer.
#[derive(Debug)]
struct Opaque(Arc<dyn Constraint>);

impl Constraint for Opaque {
    fn rows(&self) -> &[Unit] {
        self.0.rows()
    }
    fn error(&self, context: &Context, error: &mut [f64]) {
        self.0.error(context, error);
    }
    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.0.jacobian(context, jacobian);
    }
    fn coordinates(&self) -> &[Unit] {
        self.0.coordinates()
    }
    fn coordinate_values(&self, context: &Context, values: &mut [f64]) {
        self.0.coordinate_values(context, values);
    }
    fn coordinate_jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        self.0.coordinate_jacobian(context, jacobian);
    }
    fn counts_turns(&self) -> bool {
        self.0.counts_turns()
    }
    fn displacement(&self, from: &[f64], to: &[f64], displacement: &mut [f64]) {
        self.0.displacement(from, to, displacement);
    }
    fn relative_pose(&self, coordinates: &[f64]) -> Option<Pose> {
        self.0.relative_pose(coordinates)
    }
}

fn numbers(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::from_vec(numbers(rng, 3))
}

fn constraint(rng: &mut Rng, [a, b]: [Pose; 2]) -> Arc<dyn Constraint> {
    let slide = Axis::slide(vector(rng));
    let hinges = [Vec3::x(), Vec3::y()].map(|axis| Axis::hinge(vector(rng) * 0.2, axis));
    let joint: Arc<dyn Constraint> = match rng.u8(..7) {
        0 => Arc::new(Ball::new(a, b)),
        1 => Arc::new(Hinge::new(a, b, vector(rng))),
        2 => Arc::new(Slider::new(a, b, vector(rng))),
        3 => Arc::new(Universal::new(a, b, Vec3::x(), Vec3::y())),
        4 => Arc::new(Compound::new(a, b, vec![hinges[0], slide, hinges[1]])),
        5 => Arc::new(Compound::new(a, b, vec![slide]).with_ball(vector(rng))),
        _ => Arc::new(Fixed::new(a, b)),
    };
    if rng.u8(..4) == 0 { Arc::new(Opaque(joint)) } else { joint }
}

/// Free bodies and every kind of joint in either direction, on the world and on a moving base, at a
/// random pose and velocity.
fn forest(rng: &mut Rng, base_speed: f64, armature: f64) -> Simulation {
    let mut builder = ModelBuilder::new("forest");
    let motion = Twist::new(vector(rng), vector(rng)) * base_speed;
    let base =
        builder.add_body(Body::kinematic("base").at(vector(rng).into()).with_velocity(motion));
    let mut bodies = vec![BodyId::WORLD, base.unwrap()];
    for k in 0..8 {
        let (moments, axes) = (vector(rng).add_scalar(4.0) * 0.1, Quat::new(vector(rng)));
        let mass = MassProperties::from_principal(1.0 + rng.f64(), vector(rng), &moments, &axes);
        let body = Body::moving(format!("b{k}"), mass).at(Pose::new(vector(rng), vector(rng)));
        let mut pair = [bodies[rng.usize(..bodies.len())], builder.add_body(body).unwrap()];
        bodies.push(pair[1]);
        if rng.u8(..5) > 0 {
            pair.rotate_left(usize::from(rng.u8(..4) == 0));
            let frames = builder.joint_frames(pair, &Pose::new(vector(rng), vector(rng))).unwrap();
            let joint = Joint::shared(format!("j{k}"), &pair, constraint(rng, frames));
            builder.add_joint(joint.with_armature(armature * rng.f64())).unwrap();
        }
    }
    let model = builder.build().unwrap();
    let mut simulation = Simulation::new(&model);
    let qpos = model.advance_qpos(&simulation.qpos().unwrap(), &numbers(rng, model.nv())).unwrap();
    let qvel = numbers(rng, model.nv());
    simulation.set_qvel(&qvel).unwrap();
    simulation.set_qpos(&qpos).unwrap();
    assert_all_near(&simulation.qpos().unwrap(), &qpos, 1e-10);
    assert_all_near(&simulation.qvel().unwrap(), &qvel, 1e-10);
    simulation
}

#[track_caller]
fn assert_all_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(a, b)| assert_near(*a, *b, tolerance));
}

/// The simulation after this time at constant rates.
fn coasted(simulation: &Simulation, time: f64) -> Simulation {
    let motion: Vec<f64> = simulation.qvel().unwrap().iter().map(|rate| rate * time).collect();
    let (mut moved, start) = (simulation.clone(), simulation.qpos().unwrap());
    let end = simulation.model().advance_qpos(&start, &motion).unwrap();
    assert_all_near(&simulation.model().qpos_difference(&start, &end).unwrap(), &motion, 1e-14);
    moved.set_qpos(&end).unwrap();
    moved
}

#[test]
fn jacobians_and_their_rates_are_the_derivatives_of_poses() {
    for seed in 0..40 {
        let simulation = forest(&mut Rng::with_seed(seed), 0.0, 0.1);
        let qvel = DVector::from_vec(simulation.qvel().unwrap());
        let [before, after] = [-1e-5, 1e-5].map(|time| coasted(&simulation, time));
        for (frame, _) in simulation.model().frames() {
            let [a, b] = [&before, &after].map(|other| other.frame_pose(frame).unwrap());
            let shift = b.translation.vector - a.translation.vector;
            let moved = Twist::new(shift, rotation_vector(&(b.rotation / a.rotation))) * 5e4;
            let velocity = simulation.jacobian(frame).unwrap() * &qvel;
            assert_all_near(velocity.as_slice(), &<[f64; 6]>::from(moved), 1e-7);
            let change = (after.jacobian(frame).unwrap() - before.jacobian(frame).unwrap()) * 5e4;
            assert_all_near(
                simulation.jacobian_rate(frame).unwrap().as_slice(),
                change.as_slice(),
                1e-7,
            );
        }
    }
}

#[test]
fn the_matrices_give_the_energy_and_the_momentum_of_the_bodies() {
    for seed in 0..40 {
        let simulation = forest(&mut Rng::with_seed(seed), 0.0, 0.1);
        let (qvel, totals) = (DVector::from_vec(simulation.qvel().unwrap()), simulation.totals());
        let energy = 0.5 * qvel.dot(&(simulation.mass_matrix() * &qvel));
        assert_near(energy, simulation.energy().kinetic, 1e-9);
        let momenta: Vector6<f64> =
            simulation.momentum_matrix(linkwork_integration::Target::None).unwrap() * &qvel;
        assert_close(momenta.xyz(), totals.linear_momentum, 1e-10);
        assert_close(momenta.fixed_rows::<3>(3).into(), totals.angular_momentum, 1e-10);
        // Nothing hangs from the last body, unless it was added as a joint's parent and is a root.
        let (last, _) = simulation.model().bodies().last().unwrap();
        if !simulation.model().roots().contains(&last) {
            let own = simulation.totals_of([last]).unwrap();
            let velocity = simulation.center_jacobian(last).unwrap() * &qvel;
            let is_leaf = simulation.model().joints().all(|(_, joint)| joint.bodies()[0] != last);
            assert!(!is_leaf || (velocity - own.linear_momentum / own.mass).norm() < 1e-10);
        }
    }
}

#[test]
fn forward_dynamics_undo_inverse_dynamics() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let simulation = forest(&mut rng, 1.0, 0.1);
        let wanted = numbers(&mut rng, simulation.model().nv());
        let forces = simulation.inverse_dynamics(&wanted).unwrap();
        let bias = simulation.bias_forces().unwrap();
        let summed = simulation.mass_matrix() * DVector::from_column_slice(&wanted) + bias;
        assert_all_near(forces.as_slice(), summed.as_slice(), 1e-10);
        assert_all_near(
            simulation.forward_dynamics(forces.as_slice()).unwrap().as_slice(),
            &wanted,
            1e-9,
        );
    }
}

#[test]
fn forward_dynamics_are_the_accelerations_of_a_short_step() {
    for seed in 0..40 {
        let mut simulation = forest(&mut Rng::with_seed(seed), 1.0, 0.0);
        let free = simulation.forward_dynamics(&vec![0.0; simulation.model().nv()]).unwrap();
        let before = DVector::from_vec(simulation.qvel().unwrap());
        // This integrator knows the joints only as rows, and the projection closes their rates.
        simulation.set_integrator(Arc::new(Textbook::new(0.0, 0.0).unwrap()));
        simulation.set_timestep(1e-6).unwrap();
        simulation.step().unwrap();
        simulation.assemble().unwrap();
        let stepped = (DVector::from_vec(simulation.qvel().unwrap()) - before) * 1e6;
        assert!((&stepped - &free).amax() < 1e-4 * free.amax(), "seed {seed}: {stepped} {free}");
    }
}

#[test]
fn what_was_asked_before_changes_no_bit() {
    let mut asked = forest(&mut Rng::with_seed(3), 1.0, 0.1);
    for _ in 0..3 {
        let fresh = asked.clone();
        assert_eq!(asked.mass_matrix(), fresh.mass_matrix());
        assert_eq!(asked.bias_forces().unwrap(), fresh.bias_forces().unwrap());
        asked.step().unwrap();
    }
}

fn floating_arm() -> Simulation {
    let mut builder = ModelBuilder::new("arm");
    let trunk = builder.add_body(Body::moving("trunk", cube(2.0))).unwrap();
    let arm = add_rod(&mut builder, 1.0, Vec3::zeros(), Vec3::x());
    builder.add_body(Body::moving("box", cube(1.0)).at(at(0.0, 0.0, 3.0))).unwrap();
    let mut elbow = hinge(&builder, "elbow", [trunk, arm], Vec3::zeros()).with_limits(-1.0, 9.0);
    elbow.coordinates[0].offset = 0.25;
    let elbow = builder.add_joint(elbow).unwrap();
    let mut lagging = Actuator::motor("lagging", elbow, 1.0);
    lagging.dynamics = Dynamics::Filter(0.1);
    builder.add_actuator(Actuator::motor("prompt", elbow, 1.0)).unwrap();
    builder.add_actuator(lagging).unwrap();
    start(builder, 1e-3)
}

#[test]
fn the_layout_follows_the_bodies() {
    let mut simulation = floating_arm();
    let model = simulation.model().clone();
    let layout =
        model.joint_addresses().iter().map(|a| (&*a.name, a.kind, a.qpos.start, a.qvel.start));
    let (free, hinge) = (JointKind::Free, JointKind::Hinge);
    assert!(layout.eq([("trunk", free, 0, 0), ("elbow", hinge, 7, 6), ("box", free, 8, 7)]));
    assert_eq!((model.nq(), model.nv(), model.na()), (15, 13, 1));
    assert_eq!(model.joint_address("elbow").unwrap().range, [-1.0, 9.0]);
    assert_near(simulation.qpos().unwrap()[7], 0.25, 1e-15);
    simulation.set_act(&[3.0]).unwrap();
    assert!(simulation.activations().eq([0.0, 3.0]));
    simulation.step().unwrap();
    assert_near(simulation.act()[0], 3.0 * (-0.01_f64).exp(), 1e-12);
}

#[test]
fn a_quaternion_is_normalised_and_a_bad_state_changes_nothing() {
    let mut simulation = floating_arm();
    let mut qpos = simulation.qpos().unwrap();
    for length in [2.0, 1e-200, 1e200] {
        qpos[3..8].copy_from_slice(&[0.0, 0.6 * length, 0.0, -0.8 * length, 8.0]);
        simulation.set_qpos(&qpos).unwrap();
        assert_all_near(&simulation.qpos().unwrap()[3..8], &[0.0, 0.6, 0.0, -0.8, 8.0], 1e-15);
    }
    let before = simulation.state().to_bytes();
    qpos[0] = 5.0;
    qpos[11] = 0.0;
    let message = |outcome: Result<(), Error>| outcome.unwrap_err().to_string();
    assert!(message(simulation.set_qpos(&qpos)).contains("the quaternion of \"box\" is zero"));
    assert!(message(simulation.set_qpos(&qpos[1..])).contains("14 entries"));
    assert!(message(simulation.set_qvel(&[f64::NAN; 13])).contains("finite"));
    assert!(message(simulation.set_act(&[])).contains("takes 1"));
    assert_eq!(simulation.state().to_bytes(), before);
}
