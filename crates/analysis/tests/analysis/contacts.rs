//! Bodies that rest, rock, roll and slide on contacts.

use crate::support::*;

fn block(height: f64, friction: f64) -> (ModelBuilder, BodyId) {
    let shape = Shape::cuboid(0.2, 0.15, 0.1);
    on_floor(
        shape.clone(),
        shape.mass_properties(1.0).with_mass(2.0),
        Pose::translation(0.0, 0.0, height),
        friction,
    )
}

fn contact_force(reactions: &Reactions) -> Vec3 {
    reactions.contacts().iter().map(|contact| contact.wrench.force).sum()
}

#[test]
fn a_tilted_block_comes_to_rest_from_above_or_from_inside_the_floor() {
    for height in [30.0, 0.3, 0.05] {
        let (builder, body) = block(height, 0.5);
        let mut simulation = start(builder);
        simulation.set_pose(body, Pose::new(Vec3::z() * height, Vec3::new(0.2, 0.3, 0.1))).unwrap();
        let found = assert_squares(&simulation, &[], 0.0).equilibrium;
        assert_near(&[found.qpos()[2]], &[0.1], 1e-6);
        assert_near(contact_force(found.reactions()).as_slice(), &[0.0, 0.0, 2.0 * G], 1e-8);
    }
}

#[test]
fn a_block_rests_on_a_slope_only_below_the_friction_angle() {
    let on_slope = |angle: f64| {
        let (mut builder, _) = block(0.1, 0.5);
        tilt(&mut builder, angle);
        start(builder)
    };
    assert_eq!(equilibrate(&mut on_slope(0.46)).unwrap().iterations(), 0);
    assert_refused(equilibrate(&mut on_slope(0.47)), &["no equilibrium", "\"solid\" along x"]);
    let slipping = accelerations(&on_slope(0.6)).unwrap();
    assert_near(
        slipping.qacc(),
        &[G * (0.6_f64.sin() - 0.5 * 0.6_f64.cos()), 0.0, 0.0, 0.0, 0.0, 0.0],
        1e-8,
    );
}

#[test]
fn a_weighted_ball_rocks_as_it_rolls_or_slides() {
    // The centre of mass is e below the centre.
    let (radius, e, inertia) = (0.1, 0.03, 0.004);
    for (friction, lever) in [(1.0, radius - e), (0.0, 0.0)] {
        let mass = MassProperties::new(1.0, Vec3::z() * -e, Mat3::identity() * inertia);
        let pose = Pose::new(Vec3::z() * 0.2, Vec3::new(0.9, 0.4, 0.0));
        let (builder, _) = on_floor(Shape::sphere(radius), mass, pose, friction);
        let neutral = vec![0.0; if friction > 0.0 { 1 } else { 3 }];
        assert_squares(
            &start(builder),
            &[neutral, vec![G * e / (inertia + lever * lever); 2]].concat(),
            1e-7,
        );
    }
}

#[test]
fn a_plank_on_a_log_is_stable_only_if_it_is_thin() {
    let balanced = |half_height: f64| {
        let (mut builder, radius) = (ModelBuilder::new("plank"), 0.2);
        let log = Collider::new(WORLD, Shape::capsule(radius, 1.0));
        builder
            .add_collider(log.at(Pose::rotation(Vec3::x() * std::f64::consts::FRAC_PI_2)))
            .unwrap();
        let plank = Body::moving("plank", diagonal(1.0, [0.05; 3])).at(Pose::translation(
            0.0,
            0.0,
            radius + half_height,
        ));
        let plank = builder.add_body(plank).unwrap();
        builder.add_collider(Collider::new(plank, Shape::cuboid(0.5, 0.1, half_height))).unwrap();
        start(builder)
    };
    assert_squares(&balanced(0.05), &[G * (0.2 - 0.05) / (0.05 + 0.05 * 0.05)], 1e-6);
    assert_refused(modes(&balanced(0.25)), &["unstable", "\"plank\"", "2.088e0"]);
}

#[test]
fn a_cylinder_stands_on_its_cap_and_carries_a_pendulum() {
    let shape = Shape::cylinder(0.3, 0.1);
    let (mut builder, base) = on_floor(
        shape.clone(),
        shape.mass_properties(500.0),
        Pose::translation(0.0, 0.0, 0.1),
        0.5,
    );
    let rod = add_rod(&mut builder, 2.0, xz(0.0, 2.0), xz(1.0, 2.0));
    add_hinge(&mut builder, "pivot", [base, rod], xz(0.0, 2.0), |joint| joint);
    assert_squares(&start(builder), &[G / PENDULUM], 1e-8);
}

#[test]
fn a_ball_rolls_or_slips_as_its_velocity_says() {
    let (mut builder, ball) = on_floor(
        Shape::sphere(0.1),
        diagonal(1.0, [0.004; 3]),
        Pose::translation(0.0, 0.0, 0.1),
        0.3,
    );
    tilt(&mut builder, 0.2);
    let mut simulation = start(builder);
    let mut after = |velocity: Vec3, spin: f64| {
        simulation.set_velocity(ball, Twist::new(velocity, Vec3::y() * spin)).unwrap();
        accelerations(&simulation)
    };
    let (down, grip) = (G * 0.2_f64.sin(), 0.3 * G * 0.2_f64.cos());
    assert_near(
        after(Vec3::x(), 10.0).unwrap().qacc(),
        &[down / 1.4, 0.0, 0.0, 0.0, down / 0.14, 0.0],
        1e-7,
    );
    assert_near(
        after(Vec3::y(), 0.0).unwrap().qacc(),
        &[down, -grip, 0.0, -25.0 * grip, 0.0, 0.0],
        1e-7,
    );
    assert_near(&after(Vec3::z(), 0.0).unwrap().qacc()[2..3], &[-G * 0.2_f64.cos()], 1e-9);
    assert_refused(after(-Vec3::z(), 0.0), &["a contact of", "\"solid\"", "impact"]);
}

#[test]
fn a_ball_that_slides_over_a_dome_presses_less() {
    let (mut builder, smooth) = (ModelBuilder::new("dome"), Material::with_friction(0.0));
    builder.add_collider(Collider::new(WORLD, Shape::sphere(0.9)).with_material(smooth)).unwrap();
    let ball = Body::moving("ball", diagonal(1.0, [0.004; 3])).at(Pose::translation(0.0, 0.0, 1.0));
    let ball =
        builder.add_body(ball.with_velocity(Twist::new(Vec3::x() * 2.0, Vec3::zeros()))).unwrap();
    builder.add_collider(Collider::new(ball, Shape::sphere(0.1)).with_material(smooth)).unwrap();
    let found = accelerations(&start(builder)).unwrap();
    assert_near(contact_force(found.reactions()).as_slice(), &[0.0, 0.0, G - 4.0], 1e-7);
}

#[test]
fn a_ball_comes_to_rest_on_finely_divided_ground() {
    let field = integration::collision::HeightField::new(120, 120, vec![0.0; 14400], [3.0, 3.0]);
    let (mut builder, ball) = (ModelBuilder::new("ground"), Shape::sphere(0.3));
    builder.add_collider(Collider::new(WORLD, Shape::height_field(field.unwrap()))).unwrap();
    let body = Body::moving("ball", ball.mass_properties(1.0).with_mass(2.0));
    let body = builder.add_body(body.at(Pose::translation(0.01, 0.02, 1.0))).unwrap();
    builder.add_collider(Collider::new(body, ball)).unwrap();
    let found = equilibrate(&mut start(builder)).unwrap();
    assert_near(&[found.qpos()[2]], &[0.3], 1e-6);
    assert_near(contact_force(found.reactions()).as_slice(), &[0.0, 0.0, 2.0 * G], 1e-8);
}
