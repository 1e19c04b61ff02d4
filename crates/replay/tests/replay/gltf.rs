use linkwork_replay::Recording;
use linkwork_replay::integration::math::nalgebra::{Quaternion, UnitQuaternion, Vector3};
use serde_json::Value;

use crate::{AWKWARD, SPIN, add_ball, balls, floats, record};

struct Glb {
    json: Value,
    binary: Vec<u8>,
}

impl Glb {
    fn of(recording: &Recording) -> Self {
        let mut file = Vec::new();
        recording.write_glb(&mut file).unwrap();
        let word = |at: usize| u32::from_le_bytes(file[at..at + 4].try_into().unwrap()) as usize;
        assert_eq!((&file[..4], word(4), word(8)), (&b"glTF"[..], 2, file.len()));
        let end = 20 + word(12);
        Self {
            json: serde_json::from_slice(&file[20..end]).unwrap(),
            binary: file[end + 8..].into(),
        }
    }

    fn item(&self, list: &str, index: &Value) -> &Value {
        &self.json[list][index.as_u64().unwrap() as usize]
    }

    /// The times and the values of one animated property of a node.
    fn channel(&self, node: &str, path: &str) -> [Vec<f32>; 2] {
        let animation = &self.json["animations"][0];
        let is_wanted = |channel: &&Value| {
            let target = &channel["target"];
            target["path"] == path && self.item("nodes", &target["node"])["name"] == node
        };
        let channel = animation["channels"].as_array().unwrap().iter().find(is_wanted).unwrap();
        let sampler = &animation["samplers"][channel["sampler"].as_u64().unwrap() as usize];
        ["input", "output"].map(|side| {
            let view =
                self.item("bufferViews", &self.item("accessors", &sampler[side])["bufferView"]);
            let [start, length] = ["byteOffset", "byteLength"].map(|k| view[k].as_u64().unwrap());
            floats(&self.binary[start as usize..][..length as usize])
        })
    }
}

#[test]
fn the_animation_is_the_motion_with_y_up() {
    let mut simulation = balls(&[AWKWARD]);
    let mut recording = Recording::new(&simulation);
    record(&mut simulation, &mut recording, 241);
    let glb = Glb::of(&recording);

    let [times, places] = glb.channel(AWKWARD, "translation");
    let [_, turns] = glb.channel(AWKWARD, "rotation");
    assert_eq!(times.len(), 62);
    for (i, &time) in times.iter().enumerate() {
        let half_angle = SPIN as f32 * time / 2.0;
        assert!((places[3 * i + 1] - time).abs() < 1e-6);
        // The sign never jumps, so the quaternion follows the half angle through several turns.
        assert!((turns[4 * i + 2] - half_angle.sin()).abs() < 2e-3);
        assert!((turns[4 * i + 3] - half_angle.cos()).abs() < 2e-3);
    }

    let root = glb.item("nodes", &glb.json["scenes"][0]["nodes"][0]);
    let turn: [f64; 4] = serde_json::from_value(root["rotation"].clone()).unwrap();
    let turn = UnitQuaternion::new_normalize(Quaternion::from(turn));
    assert!((turn * Vector3::z() - Vector3::y()).norm() < 1e-6);
}

#[test]
fn a_body_is_shown_only_while_it_is_in_the_model() {
    let mut simulation = balls(&["early"]);
    let early = simulation.model().body_named("early").unwrap();
    let mut recording = Recording::new(&simulation).every(1);
    record(&mut simulation, &mut recording, 1);
    simulation.edit(|model| model.remove_body(early).and(add_ball(model, "late"))).unwrap();
    record(&mut simulation, &mut recording, 2);

    let glb = Glb::of(&recording);
    let shown = |name| glb.channel(name, "scale")[1].iter().step_by(3).copied().collect::<Vec<_>>();
    assert_eq!((shown("early"), shown("late")), (vec![1., 1., 0., 0.], vec![0., 0., 1., 1.]));
}

#[test]
fn time_carries_on_after_a_reset() {
    let mut simulation = balls(&["ball"]);
    let mut recording = Recording::new(&simulation).every(1);
    record(&mut simulation, &mut recording, 3);
    simulation.reset();
    record(&mut simulation, &mut recording, 3);
    let [times, _] = Glb::of(&recording).channel("ball", "translation");
    assert_eq!(
        times.iter().map(|t| (240.0 * t).round()).collect::<Vec<_>>(),
        [0., 1., 2., 3., 4., 5., 6.]
    );
}
