//! What only Rust can write: forces and joints of the user's own, against differences of the whole step.

use linkwork_integration::constraints::{Constraint, Context, Hinge, Jacobian, Unit};
use linkwork_integration::math::{MassProperties, Pose, Twist, Vec3, Wrench};
use linkwork_integration::{Body, BodyId, Force, Joint, Load, ModelBuilder, Simulation};
use nalgebra::{DMatrix, DVector};

use crate::Differentiator;

/// Quadratic drag, and a spring along z that steps take implicitly if it says so.
#[derive(Debug)]
struct Tether {
    is_implicit: bool,
}

impl Force for Tether {
    fn wrenches(&self, context: &Context, velocities: &[Twist], wrenches: &mut [Wrench]) {
        let (height, velocity) = (context.body(0).center().z, velocities[0].linear);
        wrenches[0].force = -Vec3::z() * (200.0 * height) - velocity * velocity.norm();
    }

    fn spring_count(&self) -> usize {
        self.is_implicit.into()
    }

    fn springs(&self, _: &Context, jacobian: &mut Jacobian, springs: &mut [[f64; 2]]) {
        jacobian.set_point(0, 0, &Vec3::z(), &Vec3::zeros());
        springs[0] = [200.0, 0.0];
    }
}

/// Keeps a body's centre from moving along its y axis.
#[derive(Debug)]
struct Skate;

impl Constraint for Skate {
    fn rows(&self) -> &[Unit] {
        &[Unit::Velocity]
    }

    fn body_count(&self) -> usize {
        1
    }

    fn error(&self, _: &Context, error: &mut [f64]) {
        error[0] = 0.0;
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        jacobian.set_point(0, 0, &context.body(0).direction(&Vec3::y()), &Vec3::zeros());
    }
}

/// A tumbling body, with a second one on a hinge if asked, a few steps after `add` gave it something.
fn tumbling(has_link: bool, add: impl Fn(&mut ModelBuilder, BodyId)) -> Simulation {
    let mut builder = ModelBuilder::new("tumbler");
    let mass = MassProperties::cuboid(500.0, &Vec3::new(0.2, 0.1, 0.05));
    let twist = Twist::new(Vec3::new(1.0, 0.0, 0.5), Vec3::new(2.0, -1.0, 3.0));
    let body = builder.add_body(Body::moving("body", mass).with_velocity(twist)).unwrap();
    if has_link {
        let place = Pose::translation(0.4, 0.0, 0.0);
        let link = builder.add_body(Body::moving("link", mass).at(place)).unwrap();
        let hinge = Hinge::new(place, Pose::identity(), Vec3::new(0.0, 0.6, 0.8));
        builder.add_joint(Joint::new("hinge", &[body, link], hinge)).unwrap();
    }
    add(&mut builder, body);
    let mut simulation = Simulation::new(&builder.build().unwrap());
    let mut options = simulation.options();
    options.tolerance = Some(1e-11);
    simulation.set_options(options).unwrap();
    (0..10).for_each(|_| assert!(simulation.step().unwrap().converged()));
    simulation.set_qpos(&simulation.qpos().unwrap()).unwrap();
    simulation
}

fn assert_matches_differences(start: &Simulation) {
    let (model, nv) = (start.model(), start.model().nv());
    let after = |change: DVector<f64>| {
        let (mut own, (moves, rates)) = (start.clone(), change.as_slice().split_at(nv));
        let qvel: Vec<_> = start.qvel().unwrap().iter().zip(rates).map(|(a, b)| a + b).collect();
        own.set_qpos(&model.advance_qpos(&start.qpos().unwrap(), moves).unwrap()).unwrap();
        own.set_qvel(&qvel).unwrap();
        own.step().unwrap();
        (own.qpos().unwrap(), DVector::from_vec(own.qvel().unwrap()))
    };
    let found = Differentiator::new().jacobians(start).unwrap();
    assert_eq!(found.caveats.approximation, None);
    let nudges = DMatrix::identity(2 * nv, 2 * nv) * 1e-5;
    for (nudge, column) in nudges.column_iter().zip(found.by_state.column_iter()) {
        let (more, less) = (after(nudge.into()), after(-nudge));
        let mut change = model.qpos_difference(&less.0, &more.0).unwrap();
        change.extend(&(more.1 - less.1));
        let error = (DVector::from_vec(change) / 2e-5 - column).amax();
        assert!(error < 1e-6, "{error}");
    }
}

#[test]
fn a_users_force_has_derivatives_whether_explicit_or_implicit() {
    for (has_link, is_implicit) in [(false, false), (false, true), (true, false)] {
        assert_matches_differences(&tumbling(has_link, |builder, body| {
            builder.add_load(Load::new("tether", &[body], Tether { is_implicit })).unwrap();
        }));
    }
}

#[test]
fn a_users_row_on_velocities_has_derivatives() {
    assert_matches_differences(&tumbling(true, |builder, body| {
        builder.add_joint(Joint::new("skate", &[body], Skate)).unwrap();
    }));
}
