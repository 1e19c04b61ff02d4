//! Inverse kinematics against the closed form of two links, and against poses that an arm can take.

use linkwork_control::integration::constraints::Ball;
use linkwork_control::integration::{Frame, FrameId};
use linkwork_control::{IkTarget, InverseKinematics};

use super::*;

/// Links of 1 m along x, on limited hinges or, without an axis, on ball joints.
fn arm(joints: &[(Option<Vec3>, f64)]) -> (Simulation, FrameId) {
    let (mut builder, mut parent) = (ModelBuilder::new("arm"), BodyId::WORLD);
    for (k, &(axis, limit)) in joints.iter().enumerate() {
        let (pose, name) = (Pose::translation(k as f64, 0.0, 0.0), format!("j{k}"));
        let pair = [parent, builder.add_body(Body::moving("link", rod()).at(pose)).unwrap()];
        let [a, b] = builder.joint_frames(pair, &pose).unwrap();
        let joint = match axis {
            Some(axis) => {
                Joint::new(name, &pair, Hinge::new(a, b, axis)).with_limits(-limit, limit)
            }
            None => Joint::new(name, &pair, Ball::new(a, b)),
        };
        builder.add_joint(joint).unwrap();
        parent = pair[1];
    }
    let tip = builder.add_frame(Frame::new("tip", parent, Vec3::x().into())).unwrap();
    (Simulation::new(&builder.build().unwrap()), tip)
}

#[test]
fn two_links_bend_by_the_law_of_cosines_or_as_far_as_they_may() {
    let reach = |limit: f64, point: Vec3| {
        let (simulation, tip) = arm(&[(Some(Vec3::z()), 3.0), (Some(Vec3::z()), limit)]);
        InverseKinematics::default()
            .solve(&simulation, &[IkTarget::new(tip, Some(point), None)])
            .unwrap()
    };
    let point = Vec3::new(0.6, 0.8, 0.0);
    let free = reach(3.0, point);
    assert!(free.converged && (free.qpos[1].abs() - (-0.5_f64).acos()).abs() < 1e-5, "{free:?}");
    let held = reach(1.0, point);
    assert!(!held.converged && held.qpos[1].abs() == 1.0, "{held:?}");
    assert!((held.position_error - (2.0 * 0.5_f64.cos() - 1.0)).abs() < 1e-9, "{held:?}");
    let far = reach(3.0, point * 5.0);
    assert!(!far.converged && (far.position_error - 3.0).abs() < 1e-6, "{far:?}");
}

#[test]
fn a_redundant_arm_reaches_whole_poses_with_the_joints_that_it_may_move() {
    let hinge = |axis| (Some(axis), 1.5);
    let joints = [hinge(Vec3::z()), (None, 0.0), hinge(Vec3::y()), hinge(Vec3::z()), (None, 0.0)];
    let (simulation, tip) = arm(&joints);
    let (start, mut solver) = (simulation.qpos().unwrap(), InverseKinematics::default());
    solver.joints = Some(["j1", "j2", "j3", "j4"].map(String::from).to_vec());
    for trial in 1..30 {
        let motion: Vec<f64> = (0..9).map(|k| f64::from(k * k * trial).sin()).collect();
        let mut posed = simulation.clone();
        posed.set_qpos(&simulation.model().advance_qpos(&start, &motion).unwrap()).unwrap();
        let goal = posed.frame_pose(tip).unwrap();
        let target = IkTarget::new(tip, Some(goal.translation.vector), Some(goal.rotation));
        let solution = solver.solve(&simulation, &[target]).unwrap();
        posed.set_qpos(&solution.qpos).unwrap();
        let miss = posed.frame_pose(tip).unwrap().to_matrix() - goal.to_matrix();
        assert!(solution.converged && miss.amax() < 2e-6, "{trial}: {solution:?}");
        assert!(solution.qpos[0] == 0.0 && solution.qpos[5..7].iter().all(|q| q.abs() <= 1.5));
    }
    solver.joints = Some(vec!["wrist".into()]);
    assert!(solver.solve(&simulation, &[]).unwrap_err().to_string().contains("wrist"));
}

/// At the straight pose no joint moves the tip along the arm, so the error has no slope there.
#[test]
fn a_straight_arm_bends_to_reach_along_itself_whichever_way_its_elbow_goes() {
    for range in [[-3.0, 3.0], [0.0, 2.6], [-2.6, 0.0]] {
        let (mut simulation, tip) = arm(&[(Some(Vec3::z()), 7.0); 2]);
        simulation.set_parameters([("joint/j1/range", range)]).unwrap();
        for k in 0..48 {
            let (radius, angle) =
                ([0.7, 1.5, 1.95][k % 3], (k / 3) as f64 * std::f64::consts::FRAC_PI_8);
            let point = Vec3::new(angle.cos(), angle.sin(), 0.0) * radius;
            let targets = [IkTarget::new(tip, Some(point), None)];
            let found = InverseKinematics::default().solve(&simulation, &targets).unwrap();
            let bend = 2.0 * (0.5 * radius).acos();
            assert!(found.converged && (found.qpos[1].abs() - bend).abs() < 1e-4, "{k} {found:?}");
            assert!((range[0]..=range[1]).contains(&found.qpos[1]));
        }
    }
}
