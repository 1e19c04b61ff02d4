//! Every shape on every kind of floor.

use std::f64::consts::FRAC_PI_2;

use linkwork::collision::{HeightField, Mesh};

use super::*;

/// Flat floors at z = 0: a plane, a slab, terrain and a mesh.
fn floors() -> [Shape; 4] {
    let field = HeightField::new(41, 41, vec![0.0; 41 * 41], [4.0, 4.0]).unwrap();
    let slab = Shape::compound([(at(0.0, 0.0, -0.5), Shape::cuboid(4.0, 4.0, 0.5))]);
    [Shape::Plane, slab, Shape::triangle_mesh(field.to_mesh()), Shape::height_field(field)]
}

#[test]
fn a_box_slides_over_seams_without_a_bump() {
    let tiles = Shape::compound(
        (-8..8).map(|i| (at(0.5 * f64::from(i), 0.0, -0.25), Shape::cuboid(0.25, 4.0, 0.25))),
    );
    for (case, floor) in floors().into_iter().chain([tiles]).enumerate() {
        let mut world = World::new(floor, Material::with_friction(0.1));
        let block = world.add(
            Shape::cuboid(0.15, 0.1, 0.05),
            1.0,
            Pose::new(Vec3::new(-3.0, -1.0, 0.05), Vec3::z() * 0.3),
        );
        let heading = Vec3::new(0.96, 0.28, 0.0);
        world.throw(block, heading * 3.0, Vec3::zeros());
        watch(&mut world.start(), 2.0, |now| {
            let (velocity, expected) =
                (now.velocity(block).unwrap(), heading * (3.0 - 0.1 * G * now.time()));
            assert!(
                (position(now, block).z - 0.05).abs() < 1e-7,
                "floor {case} at {} s",
                now.time()
            );
            assert!(
                (velocity.linear - expected).norm() < 1e-4 && velocity.angular.norm() < 1e-3,
                "floor {case}: {velocity:?}"
            );
        });
    }
}

#[test]
fn a_cylinder_stands_still_and_rolls_on() {
    for (case, floor) in floors().into_iter().enumerate() {
        let mut world = World::new(floor, Material::default());
        let standing = world.add(Shape::cylinder(0.1, 0.2), 1.0, at(0.03, 2.0, 0.2));
        let rolling = world.add(
            Shape::cylinder(0.1, 0.2),
            1.0,
            Pose::new(Vec3::new(-3.0, 0.05, 0.1), Vec3::x() * FRAC_PI_2),
        );
        world.throw(rolling, Vec3::x(), Vec3::y() * 10.0);
        let mut simulation = world.start();
        assert!(drift(&mut simulation, standing, 4.0) < 1e-7, "floor {case}");
        let place = position(&simulation, rolling);
        assert!((place - Vec3::new(1.0, 0.05, 0.1)).norm() < 1e-5, "floor {case}: {place:?}");
    }
}

#[test]
fn dropped_shapes_settle_on_a_face() {
    let corner = |i: i32| {
        Vec3::from_fn(|k, _| if i >> k & 1 == 1 { 1.0 } else { -1.0 })
            .component_mul(&Vec3::new(0.2, 0.15, 0.05))
    };
    let dumbbell = [-0.1, 0.1].map(|x| (at(x, 0.0, 0.0), Shape::cuboid(0.05, 0.2, 0.05)));
    let shapes = [
        Shape::cuboid(0.2, 0.15, 0.05),
        Shape::cylinder(0.2, 0.05),
        Shape::ellipsoid(0.2, 0.15, 0.05),
        Shape::convex_hull(Mesh::new((0..8).map(corner).collect(), Vec::new()).unwrap()),
        Shape::compound(dumbbell),
    ];
    let mut material = Material::default();
    (material.rolling_friction, material.torsional_friction) = (5e-3, 5e-3);
    for (case, floor) in floors().into_iter().enumerate() {
        for shape in &shapes {
            let mut world = World::new(floor.clone(), material);
            let body = world.add(
                shape.clone(),
                1.0,
                Pose::new(Vec3::new(0.03, 0.07, 0.3), Vec3::new(0.3, 0.2, 0.5)),
            );
            let mut simulation = world.start();
            // An ellipsoid touches in one point, and turning by θ dips the next one by R θ² / 2.
            let curvature_radius = if matches!(shape, Shape::Ellipsoid { .. }) { 0.8 } else { 0.0 };
            let mut turn = 0.0_f64;
            watch(&mut simulation, 4.0, |now| {
                let allowed = 1e-3 + 0.5 * curvature_radius * turn * turn;
                assert!(overlap(now) < allowed, "floor {case}, {shape:?}: {}", overlap(now));
                turn = turn.max(H * now.velocity(body).unwrap().angular.norm());
            });
            // Overlap from the landing is eased out until less than 0.1 mm is left.
            let (height, energy) = (position(&simulation, body).z, simulation.energy().kinetic);
            assert!(
                (-1e-4..1e-5).contains(&(height - 0.05)) && energy < 1e-9,
                "floor {case}, {shape:?}: {height} m, {energy} J"
            );
        }
    }
}

#[test]
fn a_ball_finds_the_bottom_of_a_bowl() {
    let height =
        |i: i32| 0.3 * (f64::from(i % 21 - 10).powi(2) + f64::from(i / 21 - 10).powi(2)) / 100.0;
    let bowl = HeightField::new(21, 21, (0..21 * 21).map(height).collect(), [1.0, 1.0]).unwrap();
    let mut material = Material::default();
    (material.rolling_friction, material.torsional_friction) = (2e-3, 2e-3);
    let mut world = World::new(Shape::height_field(bowl), material);
    let ball = world.add(Shape::sphere(0.05), 1.0, at(0.6, 0.23, 0.3));
    let mut simulation = world.start();
    let start = simulation.energy().total();
    watch(&mut simulation, 10.0, |now| {
        assert!(overlap(now) < 1e-4 && now.energy().total() <= start)
    });
    assert!(position(&simulation, ball).z < 0.06, "{:?}", position(&simulation, ball));
}

#[test]
fn a_ball_stays_under_a_raised_height_field_and_cannot_jump_through_its_base() {
    let text = r#"<mujoco><asset><hfield name="h" nrow="2" ncol="2" size="1 1 .1 .1"
        elevation="0 1 0 1"/></asset><worldbody><geom type="hfield" hfield="h" pos="0 0 1"/>
        <geom type="plane" size="1 1 1"/><body pos="0 0 .1"><freejoint/><geom size=".1"/></body>
        </worldbody></mujoco>"#;
    let loaded = linkwork::formats::mjcf::from_str(text, "field.xml", &Default::default());
    let model = loaded.unwrap().model;
    let (mut simulation, ball) = (Simulation::new(&model), model.bodies().last().unwrap().0);
    assert!(drift(&mut simulation, ball, 0.5) < 1e-9);
    simulation.set_velocity(ball, Twist::new(Vec3::z() * 8.0, Vec3::zeros())).unwrap();
    assert!((drift(&mut simulation, ball, 0.5) - 0.7).abs() < 1e-9);
}
