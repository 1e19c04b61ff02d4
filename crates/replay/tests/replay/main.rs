//! Recordings, read back without the code that wrote them.

mod csv;
mod gltf;
mod page;

use linkwork_replay::Recording;
use linkwork_replay::integration::collision::Shape;
use linkwork_replay::integration::math::{Pose, Twist, Vec3};
use linkwork_replay::integration::{Body, BodyId, Collider, Error, ModelBuilder, Simulation};

const AWKWARD: &str = "=</script><b>\"{{header}}\",&é";
const SPIN: f64 = 10.0;

/// A ball at x = 1 that is thrown along y, spinning about z.
fn add_ball(model: &mut ModelBuilder, name: &str) -> Result<BodyId, Error> {
    let shape = Shape::sphere(0.1);
    let body =
        Body::moving(name, shape.mass_properties(1000.0)).at(Pose::translation(1.0, 0.0, 0.0));
    let ball = model.add_body(body.with_velocity(Twist::new(Vec3::y(), Vec3::z() * SPIN)))?;
    model.add_collider(Collider::new(ball, shape).visual_only())?;
    Ok(ball)
}

fn balls(names: &[&str]) -> Simulation {
    let mut model = ModelBuilder::new(AWKWARD);
    for name in names {
        add_ball(&mut model, name).unwrap();
    }
    Simulation::new(&model.build().unwrap())
}

fn record(simulation: &mut Simulation, recording: &mut Recording, steps: usize) {
    for _ in 0..steps {
        let report = simulation.step().unwrap();
        recording.record(simulation, &report);
    }
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect()
}
