//! The solvers and a dense solve agree on random mechanisms.

use std::sync::Arc;

use fastrand::Rng;
use linkwork_integration::constraints::{Ball, Constraint, Fixed, Hinge, Slider, Universal};
use linkwork_integration::math::{Pose, Twist, Vec3};
use linkwork_integration::solvers::{Auto, Cholesky, Pgs, Solver};
use linkwork_integration::{Body, BodyId, Joint, Model, ModelBuilder, Simulation, Textbook};
use nalgebra::{DMatrix, DVector};

use crate::support::*;

fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::from_fn(|_, _| 2.0 * rng.f64() - 1.0)
}

/// A random tree of every kind of joint, with `loops` more ball joints. Bodies are spheres, so there
/// is no gyroscopic term.
pub fn mechanism(rng: &mut Rng, loops: usize) -> Model {
    let (mut builder, mut bodies) = (ModelBuilder::new("random"), vec![BodyId::WORLD]);
    let count = rng.usize(3..9);
    for k in 0..count + loops {
        let pair = if k < count {
            let (mass, moment) = (0.5 + 2.0 * rng.f64(), 0.2 + rng.f64());
            let body = Body::moving("body", diagonal(mass, moment, moment, moment));
            let body = body
                .at(Pose::new(vector(rng), vector(rng)))
                .with_velocity(Twist::new(vector(rng), vector(rng)));
            bodies.push(builder.add_body(body).unwrap());
            [bodies[rng.usize(..=k)], bodies[k + 1]]
        } else {
            [bodies[rng.usize(..count)], bodies[count]]
        };
        let [a, b] = builder.joint_frames(pair, &Pose::new(vector(rng), vector(rng))).unwrap();
        let constraint: Arc<dyn Constraint> = match if k < count { rng.u8(..5) } else { 0 } {
            0 => Arc::new(Ball::new(a, b)),
            1 => Arc::new(Hinge::new(a, b, vector(rng))),
            2 => Arc::new(Slider::new(a, b, vector(rng))),
            3 => Arc::new(Universal::new(a, b, Vec3::x(), Vec3::y())),
            _ => Arc::new(Fixed::new(a, b)),
        };
        builder.add_joint(Joint::shared(format!("j{k}"), &pair, constraint)).unwrap();
    }
    builder.build().unwrap()
}

/// v⁺ = v* − M⁻¹ Jᵀ (J M⁻¹ Jᵀ + β E)⁺ J v*, with the pseudo-inverse for redundant rows.
fn dense_step(model: &Model, beta: f64) -> DVector<f64> {
    let jacobian =
        DMatrix::from(&Simulation::new(model).linearize().unwrap().problem.jacobian().unwrap());
    let (mut free, mut inverse_mass) = (Vec::<f64>::new(), Vec::<f64>::new());
    for (_, body) in model.bodies().skip(1) {
        free.extend(
            (body.velocity.linear + model.gravity() * model.timestep())
                .iter()
                .chain(&body.velocity.angular),
        );
        inverse_mass
            .extend([[1.0 / body.mass.mass; 3], [1.0 / body.mass.inertia.m11; 3]].as_flattened());
    }
    let free = DVector::from_vec(free);
    let response = DMatrix::from_diagonal(&DVector::from_vec(inverse_mass)) * jacobian.transpose();
    let rows = jacobian.nrows();
    let eigen =
        (&jacobian * &response + DMatrix::<f64>::identity(rows, rows) * beta).symmetric_eigen();
    let along = eigen.eigenvectors.tr_mul(&(jacobian * &free));
    let scaled =
        along.zip_map(&eigen.eigenvalues, |x, value| if value > 1e-10 { x / value } else { 0.0 });
    free - response * (eigen.eigenvectors * scaled)
}

#[test]
fn every_solver_gives_the_velocities_of_a_dense_solve() {
    let solvers: [Arc<dyn Solver>; 3] =
        [Arc::new(Cholesky::new()), Arc::new(Auto::new()), Arc::new(Pgs::with_sweeps(2_000_000))];
    for seed in 0..30 {
        let model = mechanism(&mut Rng::with_seed(seed), seed as usize % 2);
        let beta = if seed % 3 == 0 { 0.01 } else { 0.0 };
        let expected = dense_step(&model, beta);
        for solver in &solvers {
            let mut simulation = Simulation::new(&model);
            let mut options = simulation.options();
            options.tolerance = Some(1e-11);
            simulation.set_options(options).unwrap();
            simulation.set_solver(solver.clone());
            simulation.set_integrator(Arc::new(Textbook::new(0.2, beta).unwrap()));
            assert!(simulation.step().unwrap().converged(), "seed {seed}, {}", solver.name());
            let found = model
                .bodies()
                .skip(1)
                .flat_map(|(id, _)| <[f64; 6]>::from(simulation.velocity(id).unwrap()));
            found.zip(&expected).for_each(|(found, expected)| assert_near(found, *expected, 1e-7));
        }
    }
}

#[test]
fn random_trees_stay_closed_and_keep_their_energy_to_first_order() {
    for seed in 100..120 {
        let mut simulation = Simulation::new(&mechanism(&mut Rng::with_seed(seed), 0));
        simulation.set_timestep(1e-3).unwrap();
        simulation.assemble().unwrap();
        let (start, mut peak) = (simulation.energy().total(), 0.0_f64);
        watch(&mut simulation, 1.0, |now, _| peak = peak.max(now.energy().kinetic));
        assert_near(simulation.energy().total(), start, 0.02 * peak + 1e-9);
    }
}

#[test]
fn the_textbook_step_removes_the_share_alpha_of_a_gap() {
    let mut builder = weightless("open");
    let body = builder.add_body(Body::moving("body", cube(1.0)).at(at(0.1, 0.0, 0.0))).unwrap();
    builder
        .add_joint(Joint::new(
            "ball",
            &[BodyId::WORLD, body],
            Ball::new(Pose::identity(), Pose::identity()),
        ))
        .unwrap();
    let mut simulation = start(builder, 0.01);
    simulation.set_integrator(Arc::new(Textbook::new(0.3, 0.0).unwrap()));
    (1..5).for_each(|step| {
        assert_near(simulation.step().unwrap().gap.linear, 0.1 * 0.7f64.powi(step), 1e-12)
    });
}
