//! Sticking, sliding, rolling and gripping.

use linkwork::math::MassProperties;

use super::*;

#[test]
fn a_box_does_not_creep_on_a_gentle_slope() {
    for name in ["incline-20", "incline-26-skew"] {
        let (mut simulation, cube) = scene(name);
        let creep = drift(&mut simulation, cube, 10.0);
        println!("{name} creeps {creep:.1e} m");
        assert!(creep <= 1e-6);
    }
}

#[test]
fn a_box_slides_down_a_steep_slope_at_coulombs_rate() {
    for (name, degrees) in
        [("incline-30", 30.0_f64), ("incline-35", 35.0), ("incline-35-skew", 35.0)]
    {
        let (mut simulation, cube) = scene(name);
        let normal = simulation.pose(cube).unwrap().rotation * Vec3::z();
        watch(&mut simulation, 3.0, |now| {
            assert!((normal.dot(&position(now, cube)) - 0.5).abs() < 1e-7, "{name}")
        });
        let (sin, cos) = degrees.to_radians().sin_cos();
        let expected = (normal * cos - Vec3::z()).normalize() * G * (sin - 0.5 * cos);
        let error =
            (simulation.velocity(cube).unwrap().linear / 3.0 - expected).norm() / expected.norm();
        println!("{name} is off by {error:.1e}");
        assert!(error <= 1e-4);
    }
}

#[test]
fn a_gripper_holds_with_enough_friction_and_not_with_too_little() {
    let (mut simulation, _) = scene("gripper");
    let block = simulation.model().body_named("block").unwrap();
    let slip = drift(&mut simulation, block, 10.0);
    println!("the block slips {slip:.1e} m");
    assert!(slip <= 1e-6);
    // Friction holds 2 m g, so another 1.5 m g leaves at least g / 2. It is more if the block
    // turns, which it may: the pressure between flat rigid faces is not unique.
    for _ in 0..12 {
        simulation
            .apply_force(block, Vec3::z() * (-1.5 * G), position(&simulation, block))
            .unwrap();
        run(&mut simulation, H);
    }
    let acceleration = simulation.velocity(block).unwrap().linear.z / (12.0 * H);
    assert!(acceleration < -0.5 * G + 1e-2, "{acceleration}");
    let friction: f64 = simulation.contacts().map(|contact| contact.wrench.force.yz().norm()).sum();
    assert!((friction - 2.0 * G).abs() < 1e-2, "{friction}");
}

#[test]
fn a_sliding_ball_rolls_at_five_sevenths() {
    let (speed, radius) = (3.0, 0.1);
    let mut world = World::floor();
    let ball = world.add(Shape::sphere(radius), 1.0, at(0.0, 0.0, radius));
    world.throw(ball, Vec3::new(0.6, 0.8, 0.0) * speed, Vec3::zeros());
    let (mut simulation, mut sliding_time) = (world.start(), 0.0);
    watch(&mut simulation, 1.0, |now| {
        if now.velocity(ball).unwrap().shifted(&(Vec3::z() * -radius)).linear.norm() > 1e-5 {
            sliding_time = now.time();
        }
    });
    assert!((sliding_time - 2.0 * speed / (7.0 * 0.5 * G)).abs() <= H);
    assert!((simulation.velocity(ball).unwrap().linear.norm() - speed * 5.0 / 7.0).abs() < 1e-5);
}

#[test]
fn torsional_and_rolling_friction_slow_a_ball_at_their_rates() {
    let (radius, arm) = (0.1, 0.002);
    let mut material = Material::default();
    (material.torsional_friction, material.rolling_friction) = (arm, arm);
    // The torque arm · m g acts on 2/5 m r² in a spin, and on 7/5 m r² in a roll.
    for (axis, inertia) in [(Vec3::z(), 0.4), (Vec3::y(), 1.4)] {
        let mut world = World::new(Shape::Plane, material);
        let ball = world.add(Shape::sphere(radius), 1.0, at(0.0, 0.0, radius));
        world.throw(ball, (axis * 5.0).cross(&Vec3::z()) * radius, axis * 5.0);
        let mut simulation = world.start();
        run(&mut simulation, 0.5);
        let expected = 5.0 - 0.5 * arm * G / (inertia * radius * radius);
        assert!((simulation.velocity(ball).unwrap().angular - axis * expected).norm() < 1e-3);
        run(&mut simulation, 3.5);
        assert!(simulation.velocity(ball).unwrap().angular.norm() < 1e-5);
    }
}

/// Sliding tip first with this much friction, no finite force can keep the rod out of the floor.
#[test]
fn the_painleve_rod_takes_a_finite_impulse_and_gains_no_energy() {
    let (friction, half) = (1000.0, 0.5_f64.sqrt());
    let mut world = World::new(Shape::Plane, Material::with_friction(friction));
    let pose =
        Pose::new(Vec3::new(half, 0.0, half + 1e-3), Vec3::y() * std::f64::consts::FRAC_PI_4);
    let rod = world.add(Shape::capsule(1e-3, 1.0), 1.0, pose);
    world.builder.body_mut(rod).unwrap().mass =
        MassProperties::sphere(1.0, 2.5_f64.sqrt()).with_mass(1.0);
    world.throw(rod, -Vec3::x(), Vec3::zeros());
    let mut simulation = world.start();
    let (mut energy, mut largest) = (simulation.energy().total(), 0.0_f64);
    watch(&mut simulation, 0.5, |now| {
        for contact in now.contacts() {
            let impulse = contact.wrench.force * H;
            assert!(
                impulse.z >= 0.0
                    && impulse.xy().norm() <= friction * impulse.z + 1e-9
                    && contact.gap > -1e-5
            );
            largest = largest.max(impulse.norm());
        }
        assert!(now.energy().total() <= energy + 1e-6);
        energy = now.energy().total();
    });
    // Stopping the tip takes (3/4, 1/4) N s, and a little more for the step's gravity.
    assert!((largest - 0.625_f64.sqrt()).abs() < G * H, "{largest}");
}
