use linkwork_control::integration::constraints::{Ball, Slider};
use linkwork_control::math::Quat;
use linkwork_control::{Efforts, Pd, VelocityMotor};

use super::*;

/// A body that gravity does not turn, with this mass and these moments.
fn wheel(inertia: f64) -> MassProperties {
    MassProperties::new(
        inertia,
        Vec3::zeros(),
        Mat3::from_diagonal(&Vec3::new(0.8, 0.9, 1.0)) * inertia,
    )
}

fn ball() -> Ball {
    Ball::new(Pose::identity(), Pose::identity())
}

fn orientation(simulation: &Simulation) -> Quat {
    simulation.pose(simulation.model().body_named("body").unwrap()).unwrap().rotation
}

#[test]
fn a_driven_rod_sags_by_its_weight_over_the_gain_at_any_step() {
    for rate in [10.0, 60.0, 1000.0] {
        let (mut simulation, joint) = single(rod(), hinge(Vec3::y()), rate);
        Pd::new(100.0, 10.0).hold(&mut simulation).unwrap();
        run(&mut simulation, 5.0, |_| {});
        assert!((simulation.coordinate(joint).unwrap() - 0.048991).abs() < 5e-7, "{rate} Hz");
        assert!((simulation.coordinate_forces(joint).unwrap().drive + 4.8991).abs() < 5e-5);
    }
}

#[test]
fn explicit_pd_finds_the_same_sag_and_keeps_its_limit() {
    let (mut simulation, joint) = single(rod(), hinge(Vec3::y()), 240.0);
    let pd = Pd::new(100.0, 10.0).with_max_force(8.0);
    assert_eq!(pd.explicit(&simulation, joint, 1.0, 0.0).unwrap().get(joint), 8.0);
    run(&mut simulation, 4.0, |s| pd.explicit(s, joint, 0.0, 0.0).unwrap().apply(s).unwrap());
    assert!((simulation.coordinate(joint).unwrap() - 0.048991).abs() < 5e-7);
}

/// Steps to a target 1 rad or 1 m away at 60 Hz. The error must never grow, the force must keep
/// its limit as measured by the change of momentum, and a drive that is strong enough must arrive.
fn check_step_response(kind: &str, pd: Pd, inertia: f64) {
    let axis = Vec3::new(2.0, -1.0, 2.0) / 3.0;
    let (mut simulation, joint) = match kind {
        "hinge" => single(wheel(inertia), hinge(Vec3::z()), 60.0),
        "slide" => {
            single(wheel(inertia), Slider::new(Pose::identity(), Pose::identity(), Vec3::x()), 60.0)
        }
        _ => single(wheel(inertia), ball(), 60.0),
    };
    let target = Quat::from_scaled_axis(axis);
    match kind {
        "ball" => pd.drive_ball(&mut simulation, joint, &target, &Vec3::zeros()).unwrap(),
        _ => pd.drive(&mut simulation, joint, 1.0, 0.0).unwrap(),
    }
    let (case, mut error, mut rate) = (format!("{kind}, {pd:?}, inertia {inertia}"), 1.0, 0.0);
    for _ in 0..240 {
        assert!(simulation.step().unwrap().converged(), "{case}");
        let force = simulation.coordinate_forces(joint).unwrap().drive;
        assert!(force.abs() <= pd.max_force * (1.0 + 1e-9), "{case}: {force}");
        if kind == "ball" {
            error = orientation(&simulation).angle_to(&target);
        } else {
            let before = std::mem::replace(&mut rate, simulation.rate(joint).unwrap());
            assert!(
                inertia * (rate - before).abs() * 60.0 <= pd.max_force * (1.0 + 1e-6),
                "{case}"
            );
            error = (simulation.coordinate(joint).unwrap() - 1.0).abs();
        }
        assert!(error <= 1.0 + 1e-6, "{case}: {error}");
    }
    let is_strong = pd.stiffness >= 100.0 * inertia && pd.max_force >= 1000.0 * inertia;
    assert!(!is_strong || pd.damping == 0.0 || error < 1e-4, "{case}: {error}");
}

#[test]
fn implicit_pd_is_stable_at_any_gain_and_inertia() {
    for kind in ["hinge", "slide", "ball"] {
        for (kp, inertia) in
            (0..=6).flat_map(|a| (-6..=1).map(move |b| (10f64.powi(a), 10f64.powi(b))))
        {
            for (kd, limit) in [(0.0, f64::INFINITY), (0.1 * kp, f64::INFINITY), (0.1 * kp, 5.0)] {
                check_step_response(kind, Pd::new(kp, kd).with_max_force(limit), inertia);
            }
        }
    }
}

#[test]
fn a_ball_turns_the_short_way_to_either_sign_of_a_quaternion() {
    let start = Quat::from_scaled_axis(Vec3::new(0.0, 0.3, 2.9));
    let target = Quat::from_scaled_axis(Vec3::new(0.2, 0.0, -2.9));
    for (target, is_implicit) in
        [(target, true), (Quat::new_unchecked(-*target), true), (target, false)]
    {
        let (mut simulation, joint) = single(wheel(1.0), ball(), 240.0);
        let values = (0..3).map(|k| (joint.coordinate(k), start.scaled_axis()[k]));
        simulation.set_coordinates(values).unwrap();
        let (pd, still) = (Pd::new(100.0, 20.0), Vec3::zeros());
        run(&mut simulation, 3.0, |s| {
            assert!(orientation(s).angle_to(&target) <= start.angle_to(&target) + 1e-9);
            match is_implicit {
                true => pd.drive_ball(s, joint, &target, &still).unwrap(),
                false => pd.explicit_ball(s, joint, &target, &still).unwrap().apply(s).unwrap(),
            }
        });
        assert!(orientation(&simulation).angle_to(&target) < 1e-6);
    }
}

#[test]
fn a_velocity_motor_accelerates_at_its_limit_and_then_holds_the_rate() {
    let (mut simulation, joint) = single(wheel(2.0), hinge(Vec3::z()), 100.0);
    VelocityMotor::new(3.0, 4.0).drive(&mut simulation, joint).unwrap();
    run(&mut simulation, 1.0, |_| {});
    assert!((simulation.rate(joint).unwrap() - 2.0).abs() < 1e-6);
    simulation.set_effort(joint, -1.0).unwrap();
    run(&mut simulation, 1.0, |_| {});
    assert!((simulation.rate(joint).unwrap() - 3.0).abs() < 1e-6);
}

#[test]
fn efforts_on_a_driven_joint_count_against_its_limit() {
    let (mut simulation, joint) = single(wheel(2.0), hinge(Vec3::z()), 100.0);
    Pd::new(0.0, 0.0).with_max_force(4.0).hold(&mut simulation).unwrap();
    Efforts::from_iter([(joint.into(), 100.0)]).apply(&mut simulation).unwrap();
    run(&mut simulation, 1.0, |_| {});
    assert!((simulation.rate(joint).unwrap() - 2.0).abs() < 1e-6);
}

#[test]
fn bad_gains_and_joints_are_errors() {
    let (mut simulation, joint) = single(rod(), hinge(Vec3::y()), 60.0);
    let pd = Pd::new(1.0, 1.0);
    for (result, cause) in [
        (Pd::new(-1.0, 0.0).drive(&mut simulation, joint, 0.0, 0.0), "not negative"),
        (pd.with_max_force(f64::NAN).explicit(&simulation, joint, 0.0, 0.0).map(drop), "limit"),
        (pd.drive(&mut simulation, joint, f64::NAN, 0.0), "finite"),
        (pd.drive_ball(&mut simulation, joint, &Quat::identity(), &Vec3::zeros()), "not a ball"),
        (Efforts::from_iter([(joint.into(), f64::NAN)]).apply(&mut simulation), "\"joint\""),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
