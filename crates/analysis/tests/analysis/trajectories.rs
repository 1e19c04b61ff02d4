//! Actuator forces for a trajectory.

use crate::support::*;

#[test]
fn the_forces_on_a_four_bar_give_back_its_accelerations() {
    let (builder, hinges) =
        crank_rocker(|joint| joint.with_damping(0.1).with_friction(0.2).with_armature(0.02));
    let mut simulation = start(builder);
    let waypoints = Vec::from_iter(
        (0..8).map(|k| Waypoint::at(0.0).coordinate(hinges[0], [k as f64, 3.0, -5.0])),
    );
    // The second set has a motor more than the loop has freedoms.
    for driven in [&[hinges[0].into()][..], &[hinges[1].into(), hinges[3].into()]] {
        let samples =
            actuator_forces(&Simulation::new(simulation.model()), driven, &waypoints).unwrap();
        simulation.reset();
        for (k, sample) in samples.into_iter().enumerate() {
            simulation.set_qpos(&sample.qpos).unwrap();
            simulation.set_qvel(&sample.qvel).unwrap();
            driven
                .iter()
                .zip(&sample.forces)
                .for_each(|(&id, &force)| simulation.set_effort(id, force).unwrap());
            let found = accelerations(&simulation).unwrap();
            assert_near(
                &[sample.qpos[0], sample.qvel[0], found.qacc()[0]],
                &[k as f64, 3.0, -5.0],
                1e-7,
            );
            let [a, b] = [&found, &sample.accelerations]
                .map(|own| own.reactions().joint_wrench(hinges[1]).unwrap().force);
            assert_near(a.as_slice(), b.as_slice(), 1e-7);
            if let [first, second] = sample.forces[..] {
                // The least forces are in proportion to their levers.
                let rate = |k: usize| simulation.rate(driven[k]).unwrap();
                assert_near(&[first * rate(1)], &[second * rate(0)], 1e-7);
            }
        }
    }
}

#[test]
fn a_point_goal_replaces_a_servos_force() {
    let (mut builder, pivot) = pendulum(|joint| joint);
    let servo = builder.add_actuator(Actuator::servo("servo", pivot, 100.0, 3.0)).unwrap();
    let simulation = start(builder);
    let (frame, (sin, cos)) = (simulation.model().frames().next().unwrap().0, 0.8_f64.sin_cos());
    let (out, round) = (xz(cos, -sin) * 0.5, xz(-sin, -cos) * 0.5);
    let waypoint = Waypoint::at(0.0).point(frame, [out, round * 2.0, round * 7.0 - out * 4.0]);
    let sample = &actuator_forces(&simulation, &[pivot.into()], &[waypoint]).unwrap()[0];
    let forces =
        [sample.forces[0], sample.accelerations.reactions().actuator_force(servo).unwrap()];
    assert_near(&forces, &[7.0 * PENDULUM - G * cos; 2], 1e-8);
}

#[test]
fn a_trajectory_that_cannot_be_followed_says_why_and_when() {
    let (builder, hinges) =
        crank_rocker(
            |joint| if joint.name == "crank" { joint.with_limits(-1.0, 1.0) } else { joint },
        );
    let (simulation, crank) = (start(builder), [hinges[0].into()]);
    let at = |k: usize, motion| Waypoint::at(2.5).coordinate(hinges[k], motion);
    let follow = |driven, waypoint| actuator_forces(&simulation, driven, &[waypoint]);
    assert_refused(follow(&crank[..], Waypoint::at(2.5)), &["is free to move", "t = 2.5 s"]);
    assert_refused(follow(&crank, at(3, [3.0, 0.0, 0.0])), &["no pose meets"]);
    assert_refused(
        follow(&crank, at(0, [0.0, 1.0, 0.0]).coordinate(hinges[3], [0.0; 3])),
        &["no velocity meets"],
    );
    assert_refused(follow(&crank, at(0, [1.5, 0.0, 0.0])), &["the limit of \"crank\" is passed"]);
    assert_refused(follow(&crank, at(0, [0.0, f64::NAN, 0.0])), &["finite"]);
    assert_refused(follow(&[], at(0, [0.0; 3])), &["cannot make this motion"]);
}
