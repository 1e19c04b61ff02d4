use linkwork_integration::math::{Pose, Twist, Vec3};
use linkwork_integration::{Actuator, Batch, Body, BodyId, Error, ModelBuilder, Simulation};

use crate::support::{add_rod, hinge};

/// A double pendulum with a motor on each hinge, and a kinematic body.
fn arm() -> Simulation {
    let (mut builder, mut parent) = (ModelBuilder::new("arm"), BodyId::WORLD);
    for from in [Vec3::zeros(), Vec3::x()] {
        let rod = add_rod(&mut builder, 1.0, from, from + Vec3::x());
        let joint = hinge(&builder, "hinge", [parent, rod], from).with_limits(-1.0, 1.0);
        let joint = builder.add_joint(joint).unwrap();
        builder.add_actuator(Actuator::motor("motor", joint, 5.0)).unwrap();
        parent = rod;
    }
    builder.add_body(Body::kinematic("probe")).unwrap();
    Simulation::new(&builder.build().unwrap())
}

#[test]
fn members_reach_the_bits_that_they_would_alone() {
    let mut random = fastrand::Rng::with_seed(0);
    let controls: Vec<[f64; 18]> =
        (0..200).map(|_| std::array::from_fn(|_| random.f64() - 0.5)).collect();
    let alone = |member: usize| {
        let mut simulation = arm();
        for controls in &controls {
            simulation.set_controls(&controls[2 * member..][..2]).unwrap();
            simulation.step().unwrap();
        }
        simulation.state().to_bytes()
    };
    let expected: Vec<_> = (0..9).map(alone).collect();
    assert_ne!(expected[0], expected[1]);
    for threads in [None, Some(1), Some(3)] {
        let mut batch = Batch::new(&arm(), 9).unwrap();
        batch.set_threads(threads).unwrap();
        for controls in &controls {
            batch.set_controls(controls).unwrap();
            assert!(batch.step().iter().all(Result::is_ok));
        }
        assert!(batch.map(|_, member| member.state().to_bytes()) == expected);
    }
}

#[test]
fn a_member_that_fails_does_not_stop_the_rest() {
    let mut batch = Batch::new(&arm(), 3).unwrap();
    let doomed = &mut batch.members_mut()[1];
    let probe = doomed.model().body_named("probe").unwrap();
    doomed.set_pose(probe, Pose::translation(f64::MAX, 0.0, 0.0)).unwrap();
    doomed.set_velocity(probe, Twist::new(Vec3::x() * f64::MAX, Vec3::zeros())).unwrap();
    assert!(matches!(batch.step()[..], [Ok(_), Err(Error::NonFinite { .. }), Ok(_)]));
    assert_eq!(batch.map(|_, member| member.steps()), [1, 0, 1]);
}

#[test]
fn bad_arguments_change_nothing() {
    let mut batch = Batch::new(&arm(), 2).unwrap();
    assert!(batch.set_controls(&[1.0; 3]).is_err());
    assert!(batch.set_controls(&[1.0, 1.0, 1.0, f64::NAN]).is_err());
    assert!(batch.members()[0].controls().all(|control| control == 0.0));
    assert!(batch.set_threads(Some(0)).is_err() && Batch::new(&arm(), usize::MAX).is_err());
}

#[test]
fn a_rollout_records_the_bits_of_single_runs_and_refuses_bad_controls() {
    let mut random = fastrand::Rng::with_seed(0);
    let controls: Vec<f64> = (0..3 * 50 * 2).map(|_| random.f64() - 0.5).collect();
    let mut batch = Batch::new(&arm(), 3).unwrap();
    assert!(batch.rollout(49, &controls).is_err());
    let rollout = batch.rollout(50, &controls).unwrap();
    let (mut qpos, mut qvel) = (Vec::new(), Vec::new());
    for (member, rows) in batch.members().iter().zip(controls.chunks(100)) {
        let mut alone = arm();
        for row in rows.chunks(2) {
            alone.set_controls(row).unwrap();
            alone.step().unwrap();
            qpos.extend(alone.qpos().unwrap());
            qvel.extend(alone.qvel().unwrap());
        }
        assert_eq!(member.state().to_bytes(), alone.state().to_bytes());
    }
    assert_eq!((rollout.qpos, rollout.qvel), (qpos, qvel));
}
