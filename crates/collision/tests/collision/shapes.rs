//! Shapes by themselves.

use fastrand::Rng;
use linkwork_collision::*;
use linkwork_math::{MassProperties, Pose, Vec3};

use crate::*;

#[test]
fn hulls_and_compounds_weigh_what_the_same_box_does() {
    let half = Vec3::new(0.1, 0.2, 0.3);
    let points = [box_corners(half * 0.5), box_corners(half), box_corners(half)].concat();
    assert_eq!(convex_hull(&points).unwrap().vertices().len(), 8);
    let halves =
        Shape::compound([-0.15, 0.15].map(|z| (at(0.0, 0.0, z), Shape::cuboid(0.1, 0.2, 0.15))));
    let expected = MassProperties::cuboid(500.0, &half);
    for found in [hull_of(points), halves].map(|shape| shape.mass_properties(500.0)) {
        assert!(
            (found.mass - 24.0).abs() < 1e-12 && (found.inertia - expected.inertia).amax() < 1e-13
        );
    }
}

#[test]
fn the_bounding_radius_is_the_farthest_reach() {
    let mut rng = Rng::with_seed(1);
    for kind in 0..SOLID_KINDS {
        let shape = random_solid(&mut rng, kind);
        let reaches = (0..5000)
            .map(|_| reach(&shape, &Pose::identity(), &random_vector(&mut rng).normalize()));
        assert!((0.99..=1.0).contains(&(reaches.fold(0.0, f64::max) / shape.bounding_radius())));
    }
}

#[test]
fn bad_shapes_are_errors() {
    for size in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        for shape in [
            Shape::sphere(size),
            Shape::cylinder(1.0, size),
            Shape::cuboid(1.0, size, 1.0),
            Shape::ellipsoid(1.0, 1.0, size),
        ] {
            assert!(matches!(shape.validate(), Err(ShapeError::Size { .. })), "{shape:?}");
        }
        assert_eq!(Shape::capsule(1.0, size).validate().is_ok(), size == 0.0);
    }
    for half in [Vec3::zeros(), Vec3::x(), Vec3::new(1.0, 1.0, 0.0)] {
        assert_eq!(hull_of(box_corners(half)).validate(), Err(ShapeError::FlatHull));
        assert_eq!(convex_hull(&box_corners(half)), Err(ShapeError::FlatHull));
    }
    assert_eq!(Shape::compound([]).validate(), Err(ShapeError::Empty("parts")));
    assert_eq!(
        Shape::compound([(Pose::identity(), Shape::Plane)]).validate(),
        Err(ShapeError::CompoundPart(0))
    );
    assert!(matches!(
        Mesh::new(vec![Vec3::x(); 3], vec![[0, 1, 3]]),
        Err(ShapeError::VertexIndex { vertex: 3, .. })
    ));
    assert!(matches!(
        Mesh::new(vec![Vec3::x() * f64::NAN], vec![]),
        Err(ShapeError::NotFinite { .. })
    ));
    assert!(matches!(
        HeightField::new(usize::MAX, 2, vec![0.0; 4], [1.0; 2]),
        Err(ShapeError::Grid { .. })
    ));
    let sliver = Shape::triangle_mesh(Mesh::new(vec![Vec3::x(); 3], vec![[0, 1, 2]]).unwrap());
    assert!(builder_of(&[sliver]).build().is_err());
}

#[test]
fn the_hull_of_a_thin_sheet_has_every_point_behind_every_face() {
    let mut rng = Rng::with_seed(5);
    for thickness in [1e-2, 1e-3, 3e-4, 1e-4, 3e-5, 1e-6] {
        let turn = linkwork_math::quat_from_rotation_vector(&random_vector(&mut rng));
        let size = Vec3::new(2.0, 1.0, thickness);
        let points: Vec<_> =
            (0..200).map(|_| turn * random_vector(&mut rng).component_mul(&size)).collect();
        let hull = convex_hull(&points).unwrap();
        for triangle in hull.triangles() {
            let [a, b, c] = triangle.map(|i| hull.vertices()[i as usize]);
            let normal = (b - a).cross(&(c - a)).normalize();
            let beyond = points.iter().map(|point| normal.dot(&(point - a))).fold(0.0, f64::max);
            assert!(beyond < 1e-3 * thickness, "{thickness} thick: {beyond} beyond a face");
        }
    }
}
