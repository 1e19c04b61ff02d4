//! A step with an unchanged constraint graph allocates nothing.

use allocation_counter::measure;
use linkwork_integration::collision::Shape;
use linkwork_integration::math::Vec3;
use linkwork_integration::{ModelBuilder, Simulation};

use crate::support::*;

/// The allocations of two seconds of steps, after the first few steps have sized the memory.
fn allocations(mut simulation: Simulation) -> u64 {
    let mut count = |seconds| measure(|| run(&mut simulation, seconds)).count_total;
    assert!(count(3.0 / 240.0) > 0, "the counter sees the first steps");
    count(2.0)
}

#[test]
fn a_whipping_chain_allocates_nothing() {
    assert_eq!(allocations(Simulation::new(&chain(100, Vec3::x(), None))), 0);
    assert_eq!(allocations(Simulation::new(&chain(30, Vec3::x(), Some(1e5)))), 0);
}

#[test]
fn contacts_limits_and_several_islands_allocate_nothing() {
    let mut builder = ModelBuilder::new("mixed");
    add_floor(&mut builder);
    for level in 0..5 {
        add_solid(
            &mut builder,
            "box",
            Shape::cuboid(0.5, 0.5, 0.5),
            1.0,
            at(5.0, 0.0, 0.5 + f64::from(level)),
        );
    }
    add_pendulum(&mut builder, 1.0, |joint| joint.with_limits(-1.0, 0.0).with_armature(0.1));
    add_pendulum(&mut builder, 1.0, |joint| joint.with_friction(0.5));
    assert_eq!(allocations(start(builder, 1.0 / 240.0)), 0);
}

#[test]
fn the_conserving_integrator_allocates_nothing() {
    let mut builder = ModelBuilder::new("pendulums");
    add_pendulum(&mut builder, 1.0, |joint| joint.with_spring(1.0, 0.0).with_armature(0.1));
    for model in [builder.build().unwrap(), chain(30, Vec3::x(), Some(1e5))] {
        let mut simulation = Simulation::new(&model);
        simulation.set_integrator(std::sync::Arc::new(linkwork_integration::Conserving::new()));
        assert_eq!(allocations(simulation), 0);
    }
}
