//! Controllers against closed forms.

mod inverse_kinematics;
mod joints;
mod statics;

use linkwork_control::integration::constraints::{Constraint, Hinge};
use linkwork_control::integration::{Body, BodyId, Joint, JointId, ModelBuilder, Simulation};
use linkwork_control::math::{MassProperties, Mat3, Pose, Vec3};

/// One body on a joint to the world, stepped at `rate` Hz.
fn single(mass: MassProperties, constraint: impl Constraint, rate: f64) -> (Simulation, JointId) {
    let mut builder = ModelBuilder::new("single");
    builder.set_timestep(1.0 / rate).unwrap();
    let body = builder.add_body(Body::moving("body", mass)).unwrap();
    let joint = builder.add_joint(Joint::new("joint", &[BodyId::WORLD, body], constraint)).unwrap();
    (Simulation::new(&builder.build().unwrap()), joint)
}

/// 1 kg and 1 m, along x from the origin.
fn rod() -> MassProperties {
    let moments = Vec3::new(1e-4, 1.0 / 12.0, 1.0 / 12.0);
    MassProperties::new(1.0, Vec3::x() * 0.5, Mat3::from_diagonal(&moments))
}

fn hinge(axis: Vec3) -> Hinge {
    Hinge::new(Pose::identity(), Pose::identity(), axis)
}

fn run(simulation: &mut Simulation, seconds: f64, mut control: impl FnMut(&mut Simulation)) {
    for _ in 0..(seconds / simulation.options().timestep).round() as usize {
        control(simulation);
        let report = simulation.step().unwrap();
        assert!(report.converged(), "at {} s: {report:?}", simulation.time());
    }
}
