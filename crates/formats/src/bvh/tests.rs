use super::*;

/// Two legs of 90 units and a spine of 70 along `up`, on a root with these channels.
fn figure(up: [f64; 3], unit: f64, root_channels: &str, frames: &[&str]) -> String {
    let along = |length: f64| up.map(|x| (x * length * unit).to_string()).join(" ");
    let limb = |name: &str, length: f64| {
        format!(
            "JOINT {name}\n{{\nOFFSET 0 0 0\nCHANNELS 1 Xrotation\nEnd Site\n{{\nOFFSET {}\n}}\n}}\n",
            along(length)
        )
    };
    format!(
        "HIERARCHY\nROOT Hips {{\nOFFSET {}\nCHANNELS {root_channels}\n{}{}{}}}\n\
         MOTION\nFrames: {}\nFrame Time: 0.5\n{}\n",
        along(90.0),
        limb("rig:Left Leg", -90.0),
        limb("Right", -90.0),
        limb("Spine", 70.0),
        frames.len(),
        frames.join("\n")
    )
}

const Y: [f64; 3] = [0.0, 1.0, 0.0];
const Z: [f64; 3] = [0.0, 0.0, 1.0];

fn sample() -> String {
    let frames = ["0 90 0 0 0 0 0", "0 90 100 0 60 0 0"];
    figure(Y, 1.0, "4 Xposition Yposition Zposition Yrotation", &frames)
}

fn read(text: &str) -> Loaded {
    from_str(text, &Options::default()).unwrap()
}

fn tip(clip: &Clip, joint: usize, time: f64) -> Vec3 {
    let mut poses = Vec::new();
    clip.world_poses(time, &mut poses);
    poses[joint].translation.vector + poses[joint].rotation * clip.joints()[joint].tips[0]
}

#[test]
fn frames_are_interpolated_in_metres_with_z_up() {
    let Loaded { clip, warnings, .. } = read(&sample());
    assert_eq!((clip.joints()[1].name.as_str(), warnings), ("rig:Left Leg", vec![]));
    // Halfway, the hips are 0.5 m along the file's z and the leg has swung back by 30°.
    let expected = Vec3::new(0.0, -0.5 + 0.45, 0.9 - 0.9 * 0.75_f64.sqrt());
    assert!((tip(&clip, 1, 0.25) - expected).norm() < 1e-12);
    assert_eq!(tip(&clip, 1, 9.0), tip(&clip, 1, 0.5));
}

#[test]
fn rotations_multiply_in_the_listed_order() {
    let options = Options { up: Some(Up::Z), ..Options::default() };
    for (channels, spine) in
        [("2 Xrotation Zrotation", [0.0, -0.7, 0.9]), ("2 Zrotation Xrotation", [0.7, 0.0, 0.9])]
    {
        let clip = from_str(&figure(Z, 1.0, channels, &["90 90 0 0 0"]), &options).unwrap().clip;
        assert!((tip(&clip, 3, 0.0) - Vec3::from(spine)).norm() < 1e-12, "{channels}");
    }
}

#[test]
fn units_and_up_axis_are_inferred() {
    for (axis, up) in [(Y, Up::Y), (Z, Up::Z)] {
        for metres in [1.0, 0.01, 0.001] {
            let loaded = read(&figure(axis, 0.01 / metres, "0", &["0 0 0"]));
            assert_eq!((loaded.up, loaded.metres_per_unit), (up, metres));
            assert!((tip(&loaded.clip, 3, 0.0) - Vec3::z() * 1.6).norm() < 1e-12);
        }
    }
    let odd = read(&figure(Y, 0.17, "0", &["0 0 0"]));
    assert!(odd.warnings[0].message().contains("adult's size"));
}

#[test]
fn a_marker_above_the_hips_is_not_a_body() {
    let wrapped = sample()
        .replace("ROOT Hips", "ROOT Marker {\nOFFSET 0 0 0\nCHANNELS 0\nJOINT Hips")
        .replace("MOTION", "}\nMOTION");
    assert_eq!(read(&wrapped).clip, read(&sample()).clip);
}

#[test]
fn a_calibration_frame_is_left_out_but_a_fast_start_is_not() {
    let starting_at = |frames: &[&str]| {
        let frames: Vec<_> = frames.iter().map(|x| format!("{x} 0 0 0")).collect();
        let frames: Vec<_> = frames.iter().map(String::as_str).collect();
        read(&figure(Y, 1.0, "1 Xposition", &frames).replace("Time: 0.5", "Time: 0.01"))
    };
    let calibrated = starting_at(&["0", "50", "51"]);
    assert_eq!(calibrated.clip, starting_at(&["50", "51"]).clip);
    assert!(calibrated.warnings[0].message().contains("calibration"));
    assert_eq!(starting_at(&["0", "50", "100"]).clip.frame_count(), 3);
}

#[test]
fn ordinary_variations_give_the_same_clip() {
    for text in [
        format!("\u{FEFF}{}", sample().replace('\n', "\r\n")),
        sample().replace("0 90 100 ", "\n0\t90 100\n"),
        sample().replace("Frames: ", "FRAMES :").replace("Xrotation", "XROTATION"),
        sample().replace("Frames: 2", "Frames: 4000000000"),
    ] {
        assert_eq!(read(&text).clip, read(&sample()).clip);
    }
}

#[test]
fn broken_files_name_the_line_and_cause() {
    for (from, to, cause) in [
        ("0.5", "0,5", "line 35: \"0,5\" is not a number: write a decimal point"),
        ("0.5", "0", "line 35: the frame time must be positive"),
        ("0 90 0 0", "0 90 0", "line 36: this frame does not have 7 numbers"),
        ("60 0 0", "60", "line 37: this frame does not have 7 numbers"),
        ("Yrotation", "Wrotation", "line 4: expected a channel"),
        ("MOTION", "ROOT b", "second skeleton"),
        ("JOINT Right\n{", &"JOINT a {\n".repeat(20_000), "limit of 10000 joints"),
    ] {
        let error = from_str(&sample().replace(from, to), &Options::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn mutated_clips_are_refused_or_can_be_sampled() {
    let (mut random, mut poses) = (fastrand::Rng::with_seed(2), Vec::new());
    for _ in 0..3000 {
        let bytes = crate::mutate::mutated(sample().as_bytes(), &mut random);
        if let Ok(loaded) = from_str(&String::from_utf8_lossy(&bytes), &Options::default()) {
            loaded.clip.local_poses(0.3, &mut poses);
            assert!(poses.iter().all(|pose| (pose.rotation.norm() - 1.0).abs() < 1e-9));
        }
    }
}
