//! Meshes and height fields.

use fastrand::Rng;
use linkwork_collision::*;
use linkwork_math::{Pose, Vec3};

use crate::*;

/// Terrain over [−2, 2]², as a height field and as a mesh of loose triangles.
fn terrains(height: impl Fn(f64, f64) -> f64) -> [Shape; 2] {
    let coordinate = |i: usize| i as f64 / 4.0 - 2.0;
    let heights = (0..17 * 17).map(|i| height(coordinate(i % 17), coordinate(i / 17))).collect();
    let field = HeightField::new(17, 17, heights, [2.0, 2.0]).unwrap();
    let mesh = field.to_mesh();
    let vertices: Vec<_> =
        mesh.triangles().iter().flatten().map(|&i| mesh.vertices()[i as usize]).collect();
    let triangles = (0..vertices.len() as u32 / 3).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
    [Shape::height_field(field), Shape::triangle_mesh(Mesh::new(vertices, triangles).unwrap())]
}

#[test]
fn a_flat_mesh_acts_like_a_plane() {
    let mut rng = Rng::with_seed(1);
    for floor in terrains(|_, _| 0.0) {
        for case in 0..600 {
            let (solid, world) = (random_solid(&mut rng, case), random_pose(&mut rng, 2.0));
            let mut pose = random_pose(&mut rng, 1.0);
            pose.translation.z +=
                reach(&solid, &pose, &-Vec3::z()) + [0.0, 1e-4, -1e-9, -0.003][case / 6 % 4];
            let sliding = world.rotation * Vec3::new(0.03, 0.02, -2e-4);
            let [found, expected] = [&floor, &Shape::Plane]
                .map(|s| swept((s, world), (&solid, world * pose), sliding, 1e-3));
            assert!((nearest(&found).gap - nearest(&expected).gap).abs() < 1e-9, "case {case}");
            assert!(
                found.iter().all(|c| (c.normal - expected[0].normal).norm() < 1e-12),
                "case {case}: {found:#?}"
            );
        }
    }
}

#[test]
fn a_box_slides_over_inner_edges_on_the_same_four_corners() {
    let block = Shape::cuboid(0.25, 0.375, 0.1);
    for floor in terrains(|_, _| 0.0) {
        let slide = |step: u32| {
            let pose = at(f64::from(step) / 128.0 - 1.0, f64::from(step / 64) / 8.0, 0.1);
            swept((&floor, Pose::identity()), (&block, pose), Vec3::new(0.05, 0.0, -2e-4), 1e-3)
        };
        for contacts in (0..256).map(slide) {
            assert!(
                contacts.len() == 4
                    && contacts.iter().all(|c| c.normal == Vec3::z() && c.gap.abs() < 1e-15),
                "{contacts:#?}"
            );
            assert_eq!(ids(&contacts), ids(&slide(0)));
        }
    }
}

#[test]
fn a_ball_touches_both_sides_of_a_valley_and_the_top_of_a_ridge() {
    let ball = Shape::sphere(0.2);
    for valley in terrains(|x, _| x.abs()) {
        let contacts =
            within((&valley, Pose::identity()), (&ball, at(0.0, 0.1, 0.2 * 2.0_f64.sqrt())), 1e-3);
        assert_eq!(contacts.len(), 2);
        assert!(
            (contacts[0].normal + contacts[1].normal - Vec3::z() * 2.0_f64.sqrt()).norm() < 1e-12
        );
    }
    for ridge in terrains(|x, _| -x.abs()) {
        for y in [0.1, 0.24, 0.25] {
            let contacts = within((&ridge, Pose::identity()), (&ball, at(0.056, y, 0.192)), 1e-2);
            assert_eq!(contacts.len(), 1, "{contacts:#?}");
            assert!(
                (contacts[0].normal - Vec3::new(0.28, 0.0, 0.96)).norm() < 1e-12
                    && contacts[0].gap.abs() < 1e-12
            );
        }
    }
}

#[test]
fn a_convex_mesh_is_as_far_away_as_its_hull() {
    let mut rng = Rng::with_seed(2);
    for case in 0..600 {
        let mesh =
            convex_hull(&(0..20).map(|_| random_vector(&mut rng)).collect::<Vec<_>>()).unwrap();
        let (hull, surface) = (Shape::convex_hull(mesh.clone()), Shape::triangle_mesh(mesh));
        let solid = random_solid(&mut rng, case);
        let mut pose =
            Pose::new(random_vector(&mut rng).normalize() * 3.0, random_vector(&mut rng) * 3.0);
        for gap in [1e-3, 0.0] {
            let contact = nearest(&within((&hull, Pose::identity()), (&solid, pose), 4.0));
            pose.translation.vector += contact.normal * (gap - contact.gap);
        }
        let contacts = within((&surface, Pose::identity()), (&solid, pose), 1e-3);
        assert!(
            !contacts.is_empty() && nearest(&contacts).gap.abs() < 1e-7,
            "case {case}: {contacts:#?}"
        );
    }
}

#[test]
fn a_fast_ball_sees_the_ramp_ahead() {
    for ramp in terrains(|x, _| x.max(0.0)) {
        let ball = (&Shape::sphere(0.02), at(-0.4, 0.1, 0.02));
        let contacts = swept((&ramp, Pose::identity()), ball, Vec3::new(0.8, 0.0, 0.0), 1e-4);
        let ahead = contacts
            .iter()
            .find(|c| (c.normal - Vec3::new(-1.0, 0.0, 1.0).normalize()).norm() < 1e-12);
        assert!((ahead.unwrap().gap - (0.42 * 0.5_f64.sqrt() - 0.02)).abs() < 1e-12);
        assert_eq!(contacts.len(), 2);
    }
}

#[test]
fn a_mesh_has_two_sides_and_terrain_is_solid_below() {
    let [field, mesh] = terrains(|_, _| 0.0);
    let below = |floor, depth: f64| {
        within((floor, Pose::identity()), (&Shape::sphere(0.1), at(0.1, 0.2, -depth)), 0.0)
    };
    assert_eq!(nearest(&below(&mesh, 0.09)).normal, -Vec3::z());
    assert_eq!(below(&mesh, 0.5), []);
    for depth in [0.09, 0.5] {
        let contacts = below(&field, depth);
        assert!(
            contacts.iter().all(|c| c.normal == Vec3::z())
                && (nearest(&contacts).gap + depth + 0.1).abs() < 1e-12
        );
    }
}
