//! A Stewart platform whose legs have mass: five loops, against Lagrange's equations in its six coordinates.

use crate::dense::{Dense, Vector, jacobian, slope};
use crate::support::*;

const STIFFNESS: f64 = 2000.0;

/// A leg's end on the base and on the platform. The layout is a little uneven.
fn anchors(leg: usize) -> [Vec3; 2] {
    let (third, side) = ((leg / 2) as f64 * 120.0, if leg.is_multiple_of(2) { -1.0 } else { 1.0 });
    let on_circle = |radius: f64, degrees: f64| {
        Quat::from_euler_angles(0.0, 0.0, degrees.to_radians()) * Vec3::x() * radius
    };
    [on_circle(0.6, third + side * 12.0 + leg as f64), on_circle(0.35, third + side * 48.0)]
}

fn platform(x: &Vector) -> Pose {
    Pose::from_parts(
        Vec3::new(x[0], x[1], 0.7 + x[2]).into(),
        Quat::from_euler_angles(x[3], x[4], x[5]),
    )
}

fn leg(x: &Vector, k: usize) -> Vec3 {
    platform(x).transform_point(&anchors(k)[1].into()).coords - anchors(k)[0]
}

fn lengths(x: &Vector) -> Vector {
    Vector::from_fn(6, |k, _| leg(x, k).norm())
}

/// A leg turns about the world's x and then about its own y, and lies along its z.
fn tilt_of(along: &Vec3) -> [Quat; 2] {
    let first = Quat::from_euler_angles((-along.y).atan2(along.z), 0.0, 0.0);
    [first, first * Quat::from_euler_angles(0.0, (along.x / along.norm()).asin(), 0.0)]
}

/// The platform, and then each leg's cylinder and piston.
fn poses(x: &Vector) -> Vec<Pose> {
    let parts = (0..6).flat_map(|k| {
        let (along, base) = (leg(x, k), anchors(k)[0]);
        let at = |distance: f64| {
            Pose::from_parts((base + along.normalize() * distance).into(), tilt_of(&along)[1])
        };
        [at(0.2), at(along.norm() - 0.15)]
    });
    [platform(x)].into_iter().chain(parts).collect()
}

fn masses() -> Vec<MassProperties> {
    let legs = [diagonal(0.8, [0.012, 0.011, 0.002]), diagonal(0.4, [0.004, 0.005, 0.001])];
    [&[diagonal(10.0, [0.3, 0.4, 0.65])], &legs.repeat(6)[..]].concat()
}

fn build(stiffness: f64) -> (Simulation, Vec<JointId>) {
    let (mut builder, home) = (ModelBuilder::new("stewart"), Vector::zeros(6));
    let bodies = poses(&home).into_iter().zip(masses()).enumerate();
    let bodies = bodies
        .map(|(k, (pose, mass))| builder.add_body(Body::moving(format!("b{k}"), mass).at(pose)));
    let bodies: Vec<BodyId> = bodies.map(Result::unwrap).collect();
    let add_leg = |k: usize| {
        let (cylinder, piston, along) = (bodies[1 + 2 * k], bodies[2 + 2 * k], leg(&home, k));
        let mut join =
            |name: &str,
             pair,
             point: Vec3,
             turn,
             make: &dyn Fn(Pose, Pose) -> std::sync::Arc<dyn Constraint>| {
                let [a, b] =
                    builder.joint_frames(pair, &Pose::from_parts(point.into(), turn)).unwrap();
                builder.add_joint(Joint::shared(format!("{name}{k}"), &pair, make(a, b))).unwrap()
            };
        let ([first, both], base) = (tilt_of(&along), anchors(k)[0]);
        join("base", [WORLD, cylinder], base, first, &|a, b| {
            std::sync::Arc::new(Universal::new(a, b, Vec3::x(), Vec3::y()))
        });
        let slide = join("leg", [cylinder, piston], base, both, &|a, b| {
            std::sync::Arc::new(Slider::new(a, b, Vec3::z()))
        });
        join("top", [piston, bodies[0]], base + along, both, &|a, b| {
            std::sync::Arc::new(Ball::new(a, b))
        });
        builder.add_actuator(Actuator::servo(format!("leg{k}"), slide, stiffness, 0.0)).unwrap();
        slide
    };
    let legs = (0..6).map(add_leg).collect();
    (start(builder), legs)
}

#[test]
fn its_sag_its_leg_forces_and_its_frequencies_are_the_dense_ones() {
    let (mut simulation, legs) = build(STIFFNESS);
    let controls = Vector::from(vec![0.05, -0.02, 0.0, 0.03, 0.04, -0.01]);
    simulation.set_controls(controls.as_slice()).unwrap();
    let rest = lengths(&Vector::zeros(6)) + controls;
    let elastic = |x: &Vector| 0.5 * STIFFNESS * (lengths(x) - &rest).norm_squared();
    let (x, squares, _) =
        Dense { masses: masses(), poses: &poses, elastic: &elastic }.modes(Vector::zeros(6));

    let found = assert_squares(&simulation, &squares, 1e-8).equilibrium;
    let forces: Vec<f64> =
        legs.iter().map(|&leg| found.reactions().coordinate_forces(leg).unwrap().drive).collect();
    assert_near(&forces, ((&rest - lengths(&x)) * STIFFNESS).as_slice(), 1e-8);
    found.apply(&mut simulation).unwrap();
    let pose = simulation.pose(simulation.model().body_named("b0").unwrap()).unwrap();
    assert_near(pose.to_matrix().as_slice(), platform(&x).to_matrix().as_slice(), 1e-9);
}

#[test]
fn its_leg_forces_on_a_trajectory_are_lagranges() {
    let (simulation, legs) = build(0.0);
    let dense = Dense { masses: masses(), poses: &poses, elastic: &|_| 0.0 };
    let path =
        |t: f64| Vector::from_fn(6, |k, _| 0.12 * ((2.0 + k as f64 * 0.7) * t + k as f64).sin());
    let twist = |t: f64| {
        slope(|h| {
            let (now, start) = (platform(&path(t + h)), platform(&path(t)));
            let turn = (now.rotation * start.rotation.inverse()).imag() * 2.0;
            Vector::from_iterator(6, now.translation.vector.iter().chain(&turn).copied())
        })
    };
    let frame = simulation.model().frames().find(|frame| frame.1.name == "b0").unwrap().0;
    let as_twist = |v: Vector| Twist::from(<[f64; 6]>::try_from(v.as_slice()).unwrap());
    let waypoint = |t: f64| {
        Waypoint::at(t).frame(
            frame,
            platform(&path(t)),
            as_twist(twist(t)),
            as_twist(slope(|h| twist(t + h))),
        )
    };
    let (times, driven) = ([0.0, 0.4, 1.1], Vec::from_iter(legs.iter().map(|&leg| leg.into())));
    let samples = actuator_forces(&simulation, &driven, &times.map(waypoint)).unwrap();
    for (t, sample) in times.into_iter().zip(samples) {
        let rate = |t: f64| slope(|h| path(t + h));
        let needed = dense.forces([&path(t), &rate(t), &slope(|h| rate(t + h))]);
        let expected = jacobian(&path(t), lengths).transpose().lu().solve(&needed).unwrap();
        assert_near(&sample.forces, expected.as_slice(), 1e-8);
    }
}
