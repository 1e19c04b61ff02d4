use fastrand::Rng;
use linkwork_integration::collision::Shape;
use linkwork_integration::math::Twist;

use super::*;

fn material(friction: f64, restitution: f64) -> Material {
    let mut material = Material::with_friction(friction);
    material.restitution = restitution;
    material
}

fn floor(material: Material) -> ModelBuilder {
    let mut model = ModelBuilder::new("floor");
    model.add_collider(Collider::new(BodyId::WORLD, Shape::Plane).with_material(material)).unwrap();
    model
}

fn add_solid(
    model: &mut ModelBuilder,
    shape: Shape,
    material: Material,
    pose: Pose,
    velocity: Twist,
) -> BodyId {
    let body = Body::moving("solid", shape.mass_properties(1.0).with_mass(1.0));
    let body = model.add_body(body.at(pose).with_velocity(velocity)).unwrap();
    model.add_collider(Collider::new(body, shape).with_material(material)).unwrap();
    body
}

fn cube() -> Shape {
    Shape::Box { half_extents: Vec3::repeat(0.1) }
}

#[test]
fn each_bounce_keeps_the_square_of_the_restitution() {
    for restitution in [0.0, 0.8, 1.0] {
        let surface = material(0.5, restitution);
        let (mut model, above) = (floor(surface), Pose::translation(0.0, 0.0, 1.1));
        add_solid(&mut model, Shape::Sphere { radius: 0.1 }, surface, above, Twist::ZERO);
        let (mut simulation, mut bounces) = (start(model, 1.0 / 240.0), 0);
        run_without_gain(&mut simulation, 2.0, 1e-8, |s| {
            bounces += i32::from(s.contacts().any(|contact| contact.wrench.force.z != 0.0));
            assert_near(s.energy().total() / G - 0.1, restitution.powi(2 * bounces), 1e-8);
        });
        assert!(bounces >= 2);
    }
}

#[test]
fn a_resting_cube_reads_its_weight_and_does_not_tremble() {
    let surface = material(0.5, 0.5);
    let mut model = floor(surface);
    let body =
        add_solid(&mut model, cube(), surface, Pose::translation(0.0, 0.0, 0.15), Twist::ZERO);
    let mut simulation = start(model, 1.0 / 240.0);
    run_without_gain(&mut simulation, 1.0, 1e-8, |_| ());
    run(&mut simulation, 0.1, |s| {
        assert_near(s.contact_wrench(body).unwrap().force.z, G, 1e-5);
        assert_near(s.energy().kinetic, 0.0, 1e-15);
    });
}

#[test]
fn a_sliding_ball_rolls_on_at_five_sevenths() {
    let surface = material(0.3, 0.0);
    let (mut model, launch) = (floor(surface), Twist::new(Vec3::x() * 2.0, Vec3::zeros()));
    let ball = add_solid(
        &mut model,
        Shape::Sphere { radius: 0.1 },
        surface,
        Pose::translation(0.0, 0.0, 0.1),
        launch,
    );
    let mut simulation = start(model, 1.0 / 240.0);
    run_without_gain(&mut simulation, 1.0, 1e-8, |_| ());
    let velocity = simulation.velocity(ball).unwrap();
    assert_near(velocity.linear.x, 10.0 / 7.0, 1e-8);
    assert_near(velocity.angular.y, 100.0 / 7.0, 1e-7);
}

#[test]
fn tumbling_cubes_never_gain_energy() {
    for (seed, (friction, restitution)) in
        [(0.0, 1.0), (1.0, 1.0), (0.5, 0.5), (0.5, 0.0)].into_iter().enumerate()
    {
        let (surface, mut rng) = (material(friction, restitution), Rng::with_seed(seed as u64));
        let (mut model, mut vector) = (floor(surface), || Vec3::from_fn(|_, _| rng.f64() - 0.5));
        for level in 1..=3 {
            let pose =
                Pose::new(Vec3::z() * 0.45 * f64::from(level) + vector() * 0.1, vector() * 3.0);
            add_solid(
                &mut model,
                cube(),
                surface,
                pose,
                Twist::new(vector() * 0.2, vector() * 10.0),
            );
        }
        run_without_gain(&mut start(model, 1.0 / 240.0), 3.0, 1e-6, |_| ());
    }
}

#[test]
fn a_glancing_blow_keeps_momentum() {
    let (mut model, surface) = (weightless(), material(0.5, 0.7));
    let struck = add_solid(
        &mut model,
        cube(),
        surface,
        Pose::rotation(Vec3::new(0.3, 0.2, 0.5)),
        Twist::ZERO,
    );
    let thrown = Twist::new(Vec3::x() * 3.0, Vec3::new(1.0, 4.0, -2.0));
    add_solid(
        &mut model,
        Shape::Sphere { radius: 0.1 },
        surface,
        Pose::translation(-0.5, 0.1, 0.05),
        thrown,
    );
    let mut simulation = start(model, 1.0 / 240.0);
    let before = simulation.totals();
    run_without_gain(&mut simulation, 0.5, 1e-9, |_| ());
    assert!(simulation.velocity(struck).unwrap().linear.norm() > 0.5);
    assert_near((simulation.totals().linear_momentum - before.linear_momentum).norm(), 0.0, 1e-12);
    assert_near(
        (simulation.totals().angular_momentum - before.angular_momentum).norm(),
        0.0,
        1e-10,
    );
}
