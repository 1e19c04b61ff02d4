use std::sync::Arc;

use linkwork_control::Linkage;
use linkwork_control::integration::constraints::{Axis, Ball, Compound, Slider};

use super::*;

/// Rods end to end on a hinge, a ball, a slide and a compound joint, in a general pose.
fn arm() -> (Simulation, Vec<BodyId>) {
    let (end, start) = (Pose::translation(1.0, 0.0, 0.0), Pose::identity());
    let axes = vec![Axis::hinge(Vec3::zeros(), Vec3::y()), Axis::hinge(Vec3::x() * 0.1, Vec3::z())];
    let constraints: [Arc<dyn Constraint>; 4] = [
        Arc::new(Hinge::new(end, start, Vec3::y())),
        Arc::new(Ball::new(end, start)),
        Arc::new(Slider::new(end, start, Vec3::new(1.0, 0.0, 1.0))),
        Arc::new(Compound::new(end, start, axes)),
    ];
    let (mut builder, mut bodies) = (ModelBuilder::new("arm"), vec![BodyId::WORLD]);
    for (k, constraint) in constraints.into_iter().enumerate() {
        let body = Body::moving("rod", rod()).at(Pose::translation(k as f64 + 1.0, 0.0, 0.0));
        bodies.push(builder.add_body(body).unwrap());
        builder.add_joint(Joint::shared("joint", &bodies[k..], constraint)).unwrap();
    }
    let mut simulation = Simulation::new(&builder.build().unwrap());
    let coordinates = simulation.model().tree_coordinates();
    simulation
        .set_coordinates(coordinates.into_iter().zip([0.3, -0.5, 0.2, 0.7, 0.1, -0.4, 0.6]))
        .unwrap();
    (simulation, bodies)
}

fn assert_stays(mut simulation: Simulation, tip: BodyId, load: impl FnMut(&mut Simulation)) {
    let before = simulation.pose(tip).unwrap();
    run(&mut simulation, 0.1, load);
    let moved = before.inv_mul(&simulation.pose(tip).unwrap());
    assert!(moved.translation.vector.norm() + moved.rotation.angle() < 1e-7, "{moved}");
}

#[test]
fn gravity_compensation_holds_every_kind_of_joint() {
    let (mut simulation, bodies) = arm();
    let linkage = Linkage::new(simulation.model(), BodyId::WORLD).unwrap();
    linkage.gravity_compensation(&simulation).unwrap().apply(&mut simulation).unwrap();
    assert_stays(simulation, bodies[4], |_| {});
}

#[test]
fn a_virtual_force_cancels_the_opposite_real_one() {
    let (mut simulation, bodies) = arm();
    let linkage = Linkage::new(simulation.model(), BodyId::WORLD).unwrap();
    let force = Vec3::new(3.0, -2.0, 5.0);
    let point = simulation.pose(bodies[4]).unwrap().transform_point(&Vec3::x().into()).coords;
    let efforts = linkage.gravity_compensation(&simulation).unwrap()
        + linkage.virtual_force(&simulation, bodies[4], force, point).unwrap();
    efforts.apply(&mut simulation).unwrap();
    assert_stays(simulation, bodies[4], |s| s.apply_force(bodies[4], -force, point).unwrap());
}

#[test]
fn a_linkage_may_grow_from_a_leaf() {
    let (simulation, bodies) = arm();
    let [from_world, from_tip] =
        [0, 4].map(|k| Linkage::new(simulation.model(), bodies[k]).unwrap());
    let (force, point) = (Vec3::new(3.0, -2.0, 5.0), Vec3::new(1.0, 2.0, 3.0));
    let outward = from_world.virtual_force(&simulation, bodies[4], force, point).unwrap();
    let inward = from_tip.virtual_force(&simulation, bodies[1], -force, point).unwrap();
    assert_eq!(inward.iter().count(), 6);
    for (coordinate, effort) in inward.iter() {
        assert!((effort - outward.get(coordinate)).abs() < 1e-9);
    }
    assert!(from_tip.virtual_force(&simulation, BodyId::WORLD, force, point).is_err());
}
