//! An integrator written outside the library: the θ-method of Moreau and Jean.
//!
//! ```text
//! M (v⁺ − v) = h f + Jᵀ p, with M, f and J at the time t + θ h
//! x⁺ = x + h u, where u = v + θ (v⁺ − v)
//! ```

use std::sync::Arc;

use linkwork::constraints::Hinge;
use linkwork::integration::{
    Affine, Body, BodyId, Error, Integrator, Island, Joint, JointId, ModelBuilder, Simulation,
};
use linkwork::math::{MassProperties, Pose, Vec3};
use linkwork::solvers::Status;

/// Second order at θ = ½. A larger θ, up to 1, damps and is first order.
pub struct MoreauJean {
    /// θ.
    pub theta: f64,
}

impl Integrator for MoreauJean {
    fn name(&self) -> &str {
        "moreau-jean"
    }

    fn step(&self, island: &mut Island, h: f64) -> Result<(), Error> {
        let mut step = island.substep(h)?;
        // The unknown is u, so v⁺ − v = u / θ − v / θ, and forces see u itself.
        let start = step.velocities();
        let offset: Vec<f64> = start.iter().map(|v| -v / self.theta).collect();
        let change = Affine::new(1.0 / self.theta, &offset);

        let mut has_settled = false;
        for pass in 0..30 {
            if pass > 0 {
                step.extrapolate()?;
            }
            step.predict(self.theta, change, Affine::IDENTITY)?;
            step.assemble()?;
            step.solve()?;
            let change = step.advance()?;
            if !change.is_finite() {
                return Err(Error::invalid(
                    self.name(),
                    "the passes diverged; take a shorter step",
                ));
            }
            has_settled = change <= 1.0;
            if has_settled {
                break;
            }
        }

        // Committing puts Newton's law of impact and Coulomb's of friction on v⁺.
        let mean = step.mean_velocities()?;
        let end: Vec<f64> = start.iter().zip(mean).map(|(v, u)| v + (u - v) / self.theta).collect();
        step.commit(&end)?;
        if !has_settled {
            step.flag(Status::IterationLimit);
        }
        drop(step);
        island.ease_apart(h)
    }

    fn needs_consistent_start(&self) -> bool {
        true
    }
}

/// A 1 kg ball at the end of a level arm of 1 m, whose hinge has a spring of 5 N m/rad.
pub fn pendulum(theta: f64, timestep: f64) -> Result<(Simulation, JointId), Error> {
    let mut model = ModelBuilder::new("pendulum with a spring");
    let bob = Body::moving("bob", MassProperties::sphere(1.0, 0.1).with_mass(1.0));
    let bodies = [BodyId::WORLD, model.add_body(bob.at(Pose::translation(1.0, 0.0, 0.0)))?];
    let [a, b] = model.joint_frames(bodies, &Pose::identity())?;
    let hinge = Joint::new("hinge", &bodies, Hinge::new(a, b, Vec3::y())).with_spring(5.0, 0.0);
    let hinge = model.add_joint(hinge)?;
    let mut simulation = Simulation::new(&model.build()?);
    simulation.set_timestep(timestep)?;
    simulation.set_integrator(Arc::new(MoreauJean { theta }));
    Ok((simulation, hinge))
}

/// Prints the pendulum's angle after one second, for shorter and shorter steps.
pub fn main() -> Result<(), Error> {
    println!("theta,steps,angle");
    for theta in [0.5, 1.0] {
        for steps in [50, 100, 200] {
            let (mut simulation, hinge) = pendulum(theta, 1.0 / f64::from(steps))?;
            for _ in 0..steps {
                simulation.step()?;
            }
            println!("{theta},{steps},{:.9}", simulation.coordinate(hinge)?);
        }
    }
    Ok(())
}
