//! Forces that users write: stable at any stiffness if they give their springs, and reported if not.

use std::sync::Arc;

use linkwork_integration::constraints::{Context, Jacobian};
use linkwork_integration::math::{Twist, Vec3, Wrench};
use linkwork_integration::*;

use crate::support::*;

/// A spring and a damper from a body's centre to the origin.
#[derive(Debug)]
pub struct Tether {
    stiffness: f64,
    damping: f64,
    is_implicit: bool,
}

impl Tether {
    pub fn new(stiffness: f64, damping: f64, is_implicit: bool) -> Self {
        Self { stiffness, damping, is_implicit }
    }
}

impl Force for Tether {
    fn wrenches(&self, context: &Context, velocities: &[Twist], wrenches: &mut [Wrench]) {
        wrenches[0].force =
            -context.body(0).center() * self.stiffness - velocities[0].linear * self.damping;
    }

    fn spring_count(&self) -> usize {
        if self.is_implicit { 3 } else { 0 }
    }

    fn springs(&self, _: &Context, jacobian: &mut Jacobian, springs: &mut [[f64; 2]]) {
        (0..3).for_each(|row| jacobian.set(row, 0, &Vec3::ith(row, 1.0), &Vec3::zeros()));
        springs.fill([self.stiffness, self.damping]);
    }
}

/// 1 kg, let go 1 cm from the origin.
fn tethered(tether: Tether) -> (Simulation, BodyId) {
    let mut builder = ModelBuilder::new("tethered");
    let body = builder.add_body(Body::moving("mass", cube(1.0)).at(at(0.01, 0.0, 0.0))).unwrap();
    builder.add_load(Load::new("tether", &[body], tether)).unwrap();
    (start(builder, 1.0 / 240.0), body)
}

#[test]
fn a_stiff_force_with_springs_settles_where_it_bears_the_weight() {
    let integrators: [Arc<dyn Integrator>; 3] = [
        Arc::new(Stable::new()),
        Arc::new(Textbook::default()),
        Arc::new(GeneralizedAlpha::default()),
    ];
    for (integrator, damping) in integrators.iter().flat_map(|one| [(one, 0.0), (one, 1e4)]) {
        let (mut simulation, body) = tethered(Tether::new(1e6, damping, true));
        simulation.set_integrator(integrator.clone());
        watch(&mut simulation, 3.0, |now, _| assert!(position(now, body).norm() < 0.015));
        // A solve may stop at 1e-6 m/s, which is 4 nm a step.
        assert_close(position(&simulation, body), -Vec3::z() * G / 1e6, 5e-9);
    }
}

#[test]
fn conserving_keeps_the_energy_of_a_stiff_force() {
    let (mut simulation, body) = tethered(Tether::new(1e6, 0.0, true));
    simulation.set_integrator(Arc::new(Conserving::new()));
    watch(&mut simulation, 1.0, |now, report| {
        assert_near(now.energy().total() + 0.5e6 * position(now, body).norm_squared(), 50.0, 1e-7);
        assert_eq!(report.substeps, 1);
    });
}

#[test]
fn an_explicit_force_is_reported_when_it_runs_away_and_only_then() {
    // At 240 Hz the limits are k = 230,400 N/m and c = 480 N s/m.
    for (stiffness, damping, is_stable) in [
        (1e6, 0.0, false),
        (2.4e5, 0.0, false),
        (0.0, 600.0, false),
        (2.2e5, 0.0, true),
        (0.0, 450.0, true),
    ] {
        let (mut simulation, _) = tethered(Tether::new(stiffness, damping, false));
        let failure =
            (0..20).map(|_| simulation.step().unwrap()).find(|report| !report.converged());
        let blamed = failure.map(|report| report.worst_row.unwrap().describe(simulation.model()));
        assert_eq!(
            blamed.as_deref(),
            (!is_stable).then_some("the stiffness of load \"tether\""),
            "{stiffness}, {damping}"
        );
    }
}

#[test]
fn a_negative_stiffness_is_an_error_that_names_the_load() {
    let error = tethered(Tether::new(-1.0, 0.0, true)).0.step().unwrap_err().to_string();
    assert!(error.contains("tether") && error.contains("stiffness"), "{error}");
}
