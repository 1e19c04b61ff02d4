use crate::{Desk, assert_near};

/// A figure in centimetres with y up, which stands still and nods.
pub fn clip() -> String {
    let joint = |name: &str, offset: &str, inner: &str| {
        format!(
            "JOINT {name} {{\nOFFSET {offset}\nCHANNELS 3 Zrotation Xrotation Yrotation\n{inner}}}\n"
        )
    };
    let end = |offset: &str| format!("End Site {{\nOFFSET {offset}\n}}\n");
    let leg = |side: &str, hip: &str| {
        let foot = joint(&format!("{side}Foot"), "0 -42 0", &end("0 -6 15"));
        joint(&format!("{side}UpLeg"), hip, &joint(&format!("{side}Leg"), "0 -42 0", &foot))
    };
    let spine = joint("Spine", "0 10 0", &joint("Head", "0 45 0", &end("0 22 0")));
    let frames: String =
        (0..31).map(|i| format!("0 95 0 0 0 0  0 0 0  0 {i} 0{}\n", " 0".repeat(18))).collect();
    format!(
        "HIERARCHY\nROOT Hips {{\nOFFSET 0 0 0\n\
         CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation\n{spine}{}{}}}\n\
         MOTION\nFrames: 31\nFrame Time: 0.02\n{frames}",
        leg("Left", "9 -5 0"),
        leg("Right", "-9 -5 0"),
    )
}

#[test]
fn a_clip_is_followed_upright_in_metres() {
    let desk = Desk::new();
    desk.write("nod.bvh", clip());
    let summary = desk.json("track nod.bvh --dt 0.01 --out a.csv", 0);
    assert_eq!((&summary["steps"], &summary["upright"]), (&60.into(), &true.into()));
    assert_near(summary["mean_joint_error_degrees"].clone(), 0.0, 5.0);
    assert!(desk.read("a.csv").starts_with("time,Hips.x,"));
    assert_near(desk.last("a.csv", "Hips.z"), 0.95, 0.05);

    let alone = desk.json("track nod.bvh --time 0.1 --no-assist --unit 0.01 --up y", 0);
    assert_eq!(alone["assist_force"]["peak"], 0.0);
    desk.fails("run nod.bvh", 2, &["linkwork track"]);
    desk.fails("track toys.xml", 2, &["toys.xml"]);
}
