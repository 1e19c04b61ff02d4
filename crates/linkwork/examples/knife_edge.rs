//! A constraint on velocities alone: a knife edge, which glides and turns but never slips sideways.

use std::sync::Arc;

use linkwork::constraints::{Constraint, Context, Jacobian, Unit};
use linkwork::integration::{
    Body, BodyId, Conserving, Error, Joint, JointId, ModelBuilder, Simulation,
};
use linkwork::math::{MassProperties, Twist, Vec3};

/// Keeps a point of a body from moving along that body's y axis.
#[derive(Debug)]
pub struct KnifeEdge {
    /// In the body's frame.
    pub point: Vec3,
}

// There is no φ: any pose can be reached.
// 0 = n · (v + ω × r), with n the body's y axis
// J = [n, r × n]
impl Constraint for KnifeEdge {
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
        let body = context.body(0);
        jacobian.set_point(0, 0, &body.direction(&Vec3::y()), &body.arm(&self.point));
    }
}

/// A 1 kg skate that leaves the origin at 1 m/s along x, turning at 0.5 rad/s.
pub fn push_off() -> Result<(Simulation, BodyId, JointId), Error> {
    let mut model = ModelBuilder::new("knife edge");
    model.set_gravity(Vec3::zeros())?;
    let mass = MassProperties::cuboid(1.0, &Vec3::new(0.15, 0.01, 0.03)).with_mass(1.0);
    let skate = Body::moving("skate", mass).with_velocity(Twist::new(Vec3::x(), Vec3::z() * 0.5));
    let skate = model.add_body(skate)?;
    let edge = model.add_joint(Joint::new("edge", &[skate], KnifeEdge { point: Vec3::zeros() }))?;
    let mut simulation = Simulation::new(&model.build()?);
    simulation.set_integrator(Arc::new(Conserving::new()));
    Ok((simulation, skate, edge))
}

/// Prints a circle of radius v / ω = 2 m, and the side force m v ω = 0.5 N.
pub fn main() -> Result<(), Error> {
    let (mut simulation, skate, edge) = push_off()?;
    println!("time,x,y,side_force");
    while simulation.time() < 12.5 {
        for _ in 0..240 {
            simulation.step()?;
        }
        let (p, force) =
            (simulation.pose(skate)?.translation, simulation.joint_forces(edge)?.total().force);
        println!("{:.0},{:.4},{:.4},{:.4}", simulation.time(), p.x, p.y, force.norm());
    }
    Ok(())
}
