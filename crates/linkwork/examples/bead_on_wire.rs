//! A joint written outside the library: a bead that slides on a parabolic wire.

use std::sync::Arc;

use linkwork::constraints::{Constraint, Context, Jacobian, Unit};
use linkwork::integration::{Body, BodyId, Conserving, Error, Joint, ModelBuilder, Simulation};
use linkwork::math::{MassProperties, Pose, Vec3};

/// Keeps the centre of mass of body 1 on the curve y = 0, z = c x² of body 0's frame.
#[derive(Debug)]
pub struct BeadOnWire {
    /// c, 1/m.
    pub steepness: f64,
}

/// The bead's centre in the wire's frame.
fn bead(context: &Context) -> Vec3 {
    let (wire, bead) = (context.body(0), context.body(1));
    wire.rotation().tr_mul(&(bead.center() - wire.point(&Vec3::zeros())))
}

// φ = (y, z − c x²), with (x, y, z) the bead in the wire's frame
// φ̇ = n · (v₁ − v₀ − ω₀ × r), with n = ∇φ in the world and r from the wire's centre to the bead
// J = [−n, −r × n, n, 0]
impl Constraint for BeadOnWire {
    fn rows(&self) -> &[Unit] {
        &[Unit::Length; 2]
    }

    fn error(&self, context: &Context, error: &mut [f64]) {
        let p = bead(context);
        error.copy_from_slice(&[p.y, p.z - self.steepness * p.x * p.x]);
    }

    fn jacobian(&self, context: &Context, jacobian: &mut Jacobian) {
        let (wire, p) = (context.body(0), bead(context));
        let gradients = [Vec3::y(), Vec3::new(-2.0 * self.steepness * p.x, 0.0, 1.0)];
        for (row, gradient) in gradients.iter().enumerate() {
            let n = wire.direction(gradient);
            jacobian.set_point(row, 0, &-n, &wire.arm(&p));
            jacobian.set_point(row, 1, &n, &Vec3::zeros());
        }
    }
}

/// A bead at rest on the wire z = x² / 2, at `x`.
pub fn release(x: f64) -> Result<(Simulation, BodyId), Error> {
    let mut model = ModelBuilder::new("bead on a wire");
    let bead = Body::moving("bead", MassProperties::sphere(7800.0, 0.01));
    let bead = model.add_body(bead.at(Pose::translation(x, 0.0, 0.5 * x * x)))?;
    model.add_joint(Joint::new("wire", &[BodyId::WORLD, bead], BeadOnWire { steepness: 0.5 }))?;
    let mut simulation = Simulation::new(&model.build()?);
    simulation.set_integrator(Arc::new(Conserving::new()));
    Ok((simulation, bead))
}

/// Prints the bead's path and its energy.
pub fn main() -> Result<(), Error> {
    let (mut simulation, bead) = release(1.0)?;
    println!("time,x,z,energy");
    while simulation.time() < 3.0 {
        let p = simulation.pose(bead)?.translation;
        println!(
            "{:.2},{:.6},{:.6},{:.12}",
            simulation.time(),
            p.x,
            p.z,
            simulation.energy().total()
        );
        for _ in 0..24 {
            simulation.step()?;
        }
    }
    Ok(())
}
