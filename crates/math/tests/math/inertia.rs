use fastrand::Rng;
use linkwork_math::*;

use crate::{random_rotation, random_vector};

fn assert_alike(a: &MassProperties, b: &MassProperties, tolerance: f64) {
    assert!((a.mass - b.mass).abs() <= tolerance * b.mass, "{a:?} {b:?}");
    assert!((a.center - b.center).norm() <= tolerance * (1.0 + b.center.norm()), "{a:?} {b:?}");
    assert!((a.inertia - b.inertia).amax() <= tolerance * b.inertia.amax(), "{a:?} {b:?}");
}

/// Point masses of density 2 on a grid over [−1, 1]³.
fn integrate(is_inside: impl Fn(Vec3) -> bool) -> MassProperties {
    const N: usize = 120;
    let cell = 2.0 / N as f64;
    let center = |i: usize| {
        Vec3::from([i % N, i / N % N, i / (N * N)].map(|k| (k as f64 + 0.5) * cell - 1.0))
    };
    (0..N.pow(3))
        .map(center)
        .filter(|&p| is_inside(p))
        .map(|p| MassProperties::point(2.0 * cell.powi(3), p))
        .sum()
}

#[test]
fn primitives_match_sums_of_point_masses() {
    let size = Vec3::new(0.5, 0.7, 0.9);
    let capsule = integrate(|p| p.xy().norm().hypot((p.z.abs() - 0.4).max(0.0)) < 0.6);
    assert_alike(&capsule, &MassProperties::capsule(2.0, 0.6, 0.4), 4e-3);
    let cylinder = integrate(|p| p.xy().norm() < 0.9 && p.z.abs() < 0.5);
    assert_alike(&cylinder, &MassProperties::cylinder(2.0, 0.9, 0.5), 4e-3);
    assert_alike(&integrate(|p| p.norm() < 0.9), &MassProperties::sphere(2.0, 0.9), 4e-3);
    assert_alike(
        &integrate(|p| p.component_div(&size).norm() < 1.0),
        &MassProperties::ellipsoid(2.0, &size),
        4e-3,
    );
    assert_alike(&integrate(|p| p.abs() < size), &MassProperties::cuboid(2.0, &size), 4e-3);
}

#[test]
fn a_closed_mesh_weighs_what_its_solid_does_in_either_winding() {
    let half = Vec3::new(0.1, 0.2, 0.3);
    let pose = Pose::new(Vec3::new(1e3, -2e3, 5e2), Vec3::new(0.3, 0.5, 0.7));
    let corner = |i: usize| {
        pose.rotation * Vec3::from_fn(|k, _| if i >> k & 1 == 1 { half[k] } else { -half[k] })
            + pose.translation.vector
    };
    let quads =
        [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    let triangles: Vec<_> = quads
        .iter()
        .flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]])
        .map(|t| t.map(corner))
        .collect();
    let expected = MassProperties::cuboid(3.0, &half).transformed(&pose);
    assert_alike(&MassProperties::closed_mesh(3.0, triangles.clone()).unwrap(), &expected, 1e-11);
    let inside_out = triangles.iter().map(|&[a, b, c]| [a, c, b]);
    assert_alike(&MassProperties::closed_mesh(3.0, inside_out).unwrap(), &expected, 1e-11);
    for count in [0, 2, 11] {
        assert_eq!(
            MassProperties::closed_mesh(3.0, triangles[..count].to_vec()),
            Err(MassError::NoVolume)
        );
    }
}

#[test]
fn turning_and_shifting_match_moving_the_points() {
    let mut rng = Rng::with_seed(1);
    let points: Vec<_> = (0..9).map(|_| (rng.f64() + 0.1, random_vector(&mut rng))).collect();
    let pose = Pose::from_parts(random_vector(&mut rng).into(), random_rotation(&mut rng));
    let body: MassProperties = points.iter().map(|&(m, p)| MassProperties::point(m, p)).sum();
    let moved = points
        .iter()
        .map(|&(m, p)| MassProperties::point(m, pose.rotation * p + pose.translation.vector));
    assert_alike(&body.transformed(&pose), &moved.sum(), 1e-14);

    let about = |q: Vec3| -> Mat3 {
        points.iter().map(|&(m, p)| -cross_matrix(&(p - q)) * cross_matrix(&(p - q)) * m).sum()
    };
    let (first, second) = (random_vector(&mut rng), random_vector(&mut rng));
    let given = MassProperties::from_inertia_about(body.mass, body.center, &first, &about(first));
    assert!((given.inertia_about(&second) - about(second)).amax() < 1e-13);
    assert_alike(&body.with_mass(2.0 * body.mass), &(body + body), 1e-15);
}

#[test]
fn principal_axes_rebuild_the_tensor() {
    let mut rng = Rng::with_seed(2);
    for moments in
        [[3.0, 2.0, 1.0], [2.0, 2.0, 1.0], [1.0; 3], [1.0, 1.0, 1e-9], [5e-20, 4e-20, 3e-20]]
            .map(Vec3::from)
    {
        for _ in 0..50 {
            let body = MassProperties::from_principal(
                1.0,
                Vec3::zeros(),
                &moments,
                &random_rotation(&mut rng),
            );
            let (found, axes) = principal_axes(&body.inertia);
            assert!((found - moments).amax() < 1e-14 * moments.x);
            assert_alike(
                &MassProperties::from_principal(1.0, Vec3::zeros(), &found, &axes),
                &body,
                1e-14,
            );
            assert_eq!(body.validate(), Ok(()));
        }
    }
}

#[test]
fn torque_is_the_rate_of_angular_momentum() {
    let body = MassProperties::cuboid(1.0, &Vec3::new(0.5, 1.0, 1.5));
    let (omega, alpha, h) = (Vec3::new(1.0, -2.0, 0.5), Vec3::new(0.3, 0.1, -0.7), 1e-5);
    let momentum = |t: f64| {
        body.transformed(&Pose::rotation(omega * t)).angular_momentum(&(omega + alpha * t))
    };
    assert!(((momentum(h) - momentum(-h)) / (2.0 * h) - body.torque(&omega, &alpha)).norm() < 1e-7);
}

#[test]
fn a_struck_rod_tip_moves_at_four_when_free_and_three_when_hinged() {
    let rod = MassProperties::from_principal(
        1.0,
        Vec3::zeros(),
        &Vec3::new(1e-4, 1.0 / 12.0, 1.0 / 12.0),
        &Quat::identity(),
    );
    let (tip, push) = (Vec3::x() * 0.5, Vec3::y());
    let twist = rod.impulse_response(&push, &tip).unwrap();
    assert!((twist.shifted(&tip).linear - push * 4.0).norm() < 1e-14);
    assert!((rod.kinetic_energy(&twist) - 2.0).abs() < 1e-14);
    assert!((rod.hinged_impulse_response(&push, &tip, &-tip, &Vec3::z()) - 3.0).abs() < 1e-14);
    assert_eq!(Wrench::from_force_at(push, &tip).torque_about_axis(&-tip, &Vec3::z()), 1.0);
}

#[test]
fn impossible_bodies_are_named() {
    let check = |mass, center: f64, inertia| {
        MassProperties::new(mass, Vec3::repeat(center), inertia).validate()
    };
    let unit = Mat3::identity();
    assert_eq!(check(-1.0, 0.0, unit), Err(MassError::Mass(-1.0)));
    assert!(matches!(check(f64::NAN, 0.0, unit), Err(MassError::Mass(_))));
    assert_eq!(check(1.0, f64::INFINITY, unit), Err(MassError::Center));
    assert_eq!(check(1.0, 0.0, unit * f64::NAN), Err(MassError::InertiaNotFinite));
    assert_eq!(
        check(1.0, 0.0, unit + cross_matrix(&Vec3::x())),
        Err(MassError::InertiaNotSymmetric)
    );
    assert!(matches!(
        check(1.0, 0.0, Mat3::repeat(2.0) - unit),
        Err(MassError::InertiaNotPositive(_))
    ));
    assert!(matches!(check(1.0, 0.0, Mat3::zeros()), Err(MassError::InertiaNotPositive(_))));
}
