//! Characters that follow clips and keep their balance.

use std::path::PathBuf;

use linkwork::control::{Balance, Character, Pd, Tracker, TrackerOptions, TrackingReport};
use linkwork::formats::bvh;
use linkwork::integration::Simulation;
use linkwork::math::{Clip, ClipJoint, Quat, Vec3};

/// A figure that faces +x, with its joints turned about y by `angle(name, time)` for 2 s.
fn figure(scale: f64, angle: impl Fn(&str, f64) -> f64) -> Clip {
    let mut joints = vec![ClipJoint::new("hips", None, Vec3::zeros())];
    let mut limb = |mut parent: usize, bones: &[(&str, [f64; 3])], tip: [f64; 3]| {
        for (name, offset) in bones {
            joints.push(ClipJoint::new(*name, Some(parent), Vec3::from(*offset) * scale));
            parent = joints.len() - 1;
        }
        joints[parent].tips.push(Vec3::from(tip) * scale);
    };
    let up = |z| [0.0, 0.0, z];
    limb(0, &[("spine", up(0.1)), ("chest", up(0.2)), ("head", up(0.3))], up(0.2));
    for side in [-1.0, 1.0] {
        limb(2, &[("shoulder", [0.0, 0.2 * side, 0.2]), ("elbow", up(-0.3))], up(-0.35));
        let leg = [("hip", [0.0, 0.1 * side, -0.05]), ("knee", up(-0.42)), ("ankle", up(-0.4))];
        limb(0, &leg, [0.18, 0.0, -0.05]);
    }
    let frame = |k: usize| joints.iter().map(move |joint| (joint, k as f64 / 50.0));
    let turn = |(joint, time): (&ClipJoint, f64)| {
        Quat::from_scaled_axis(Vec3::y() * angle(&joint.name, time))
    };
    let rotations = (0..=100).flat_map(frame).map(turn).collect();
    Clip::new(joints, 0.02, vec![Vec3::z() * 0.94 * scale; 101], rotations).unwrap()
}

fn shared_clip(name: &str) -> Clip {
    let shared =
        PathBuf::from(std::env::var_os("LINKWORK_SHARED").expect("LINKWORK_SHARED is not set"));
    bvh::load(shared.join("motions").join(name), &bvh::Options::default()).unwrap().clip
}

/// Follows a clip at 120 Hz, with `disturb` called before each step.
fn track(
    clip: &Clip,
    assist: bool,
    seconds: f64,
    mut disturb: impl FnMut(&mut Simulation),
) -> (Simulation, TrackingReport) {
    let character = Character::from_clip(clip).unwrap();
    let mut options = TrackerOptions::default();
    options.assist = assist;
    let mut tracker = Tracker::new(&character, clip, &options).unwrap();
    let mut simulation = Simulation::new(character.model());
    simulation.set_timestep(1.0 / 120.0).unwrap();
    tracker.start(&mut simulation).unwrap();
    for _ in 0..(seconds * 120.0).round() as usize {
        disturb(&mut simulation);
        tracker.apply(&mut simulation).unwrap();
        assert!(simulation.step().unwrap().gap.linear <= 1e-8);
    }
    println!("{:?}", tracker.report());
    (simulation, tracker.report().clone())
}

/// Stands with no assist, takes a push at the chest from each side in turn, and must end still.
fn check_pushes(clip: &Clip, chest: &str, impulse: f64) -> bool {
    let (simulation, report) = track(clip, false, 30.0, |simulation| {
        if simulation.steps() % 720 == 0 && simulation.steps() > 0 {
            let angle = (simulation.steps() / 720) as f64 * std::f64::consts::FRAC_PI_2;
            let body = simulation.model().body_named(chest).unwrap();
            let point = simulation.pose(body).unwrap().transform_point(&(Vec3::z() * 0.18).into());
            let push = Vec3::new(angle.cos(), angle.sin(), 0.0) * impulse;
            simulation.apply_impulse(body, push, point.coords).unwrap();
        }
    });
    assert_eq!((report.peak_assist_force, report.peak_assist_torque), (0.0, 0.0));
    let totals = simulation.totals();
    report.upright && totals.linear_momentum.norm() < 0.05 * totals.mass
}

#[test]
fn a_symmetric_skeleton_gets_a_symmetric_body_with_soles_on_the_floor() {
    let character = Character::from_clip(&figure(1.0, |_, _| 0.0)).unwrap();
    let mut simulation = Simulation::new(character.model());
    assert!(simulation.totals().center.y.abs() < 1e-12);
    character.joints().next().unwrap().1.hold(&mut simulation).unwrap();
    for _ in 0..24 {
        assert!(simulation.step().unwrap().penetration < 1e-6);
    }
    let feet: Vec<_> = character.feet().collect();
    let borne: f64 =
        feet.iter().map(|&foot| simulation.contact_wrench(foot).unwrap().force.z).sum();
    assert_eq!(feet.len(), 2);
    assert!((borne / (9.81 * character.model().total_mass()) - 1.0).abs() < 1e-3, "{borne}");
}

#[test]
fn a_standing_character_recovers_from_pushes_but_not_from_a_blow() {
    let clip = figure(1.0, |_, _| 0.0);
    assert!(check_pushes(&clip, "chest", 10.0));
    let (_, report) = track(&clip, false, 3.0, |simulation| {
        if simulation.steps() == 0 {
            let chest = simulation.model().body_named("chest").unwrap();
            simulation.apply_impulse(chest, Vec3::x() * -100.0, Vec3::z() * 1.4).unwrap();
        }
    });
    assert!(!report.upright);
}

#[test]
fn balance_feedback_holds_up_a_character_whose_ankles_are_too_soft() {
    let character = Character::from_clip(&figure(1.0, |_, _| 0.0)).unwrap();
    let (model, feet) = (character.model(), character.feet().collect::<Vec<_>>());
    let balance = Balance::new(model, character.root(), &feet).unwrap();
    let target = Vec3::x() * 0.05;
    let center_after = |has_feedback: bool| {
        let mut simulation = Simulation::new(model);
        for (joint, gains) in character.joints() {
            // Toppling takes m g l ≈ 950 N m/rad, and two such ankles give 400.
            let is_ankle = model.joint(joint).unwrap().name == "ankle";
            let gains = if is_ankle { Pd::new(200.0, 20.0) } else { gains };
            gains.drive_ball(&mut simulation, joint, &Quat::identity(), &Vec3::zeros()).unwrap();
        }
        simulation.apply_impulse(character.root(), Vec3::x() * 3.0, Vec3::z()).unwrap();
        for _ in 0..960 {
            if has_feedback {
                let efforts = balance.efforts(&simulation, target, Vec3::zeros()).unwrap();
                efforts.apply(&mut simulation).unwrap();
            }
            simulation.step().unwrap();
        }
        simulation.totals().center
    };
    let fallen = center_after(false);
    assert!(fallen.z < 0.3, "{fallen}");
    let center = center_after(true);
    assert!(center.z > 0.8 && (center - target).xy().norm() < 0.02, "{center}");
}

#[test]
fn characters_of_any_size_follow_a_cycle_past_its_end() {
    let wave = |name: &str, time: f64| match name {
        "shoulder" | "elbow" => -0.8 * (std::f64::consts::PI * time).sin(),
        _ => 0.0,
    };
    for scale in [0.2, 1.0, 2.0] {
        let (simulation, report) = track(&figure(scale, wave), true, 4.5, |_| {});
        assert!(report.upright && report.repeats && report.mean_joint_error < 1_f64.to_radians());
        let arm = simulation.pose(simulation.model().body_named("elbow").unwrap()).unwrap();
        assert!(arm.rotation.angle_to(&Quat::from_scaled_axis(Vec3::y() * -1.6)) < 0.1, "{scale}");
    }
}

#[test]
fn the_assist_keeps_to_its_bounds_when_they_are_not_enough() {
    let (_, report) = track(&figure(1.0, |_, _| 0.0), true, 1.0, |simulation| {
        let hips = simulation.model().body_named("hips").unwrap();
        simulation.apply_force(hips, Vec3::y() * 2000.0, Vec3::z() * 1.5).unwrap();
    });
    assert!((report.peak_assist_force / report.assist_force_limit - 1.0).abs() < 1e-12);
    assert!((report.peak_assist_torque / report.assist_torque_limit - 1.0).abs() < 1e-12);
    assert!(report.max_root_error > 1.0);
}

#[test]
#[ignore = "reads the motions in LINKWORK_SHARED"]
fn a_captured_walk_is_followed_within_five_degrees() {
    let clip = shared_clip("walk_forward.bvh");
    for seconds in [clip.duration(), 10.0] {
        let (_, report) = track(&clip, true, seconds, |_| {});
        assert!(report.upright && report.mean_joint_error <= 5_f64.to_radians(), "{report:?}");
    }
}

#[test]
#[ignore = "reads the motions in LINKWORK_SHARED"]
fn a_captured_stance_recovers_from_pushes_with_no_assist() {
    assert!(check_pushes(&shared_clip("idle.bvh"), "lowerback_torso", 10.0));
}
