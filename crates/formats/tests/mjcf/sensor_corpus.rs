//! Compares with the answers that `sensor_oracle.py` wrote to the file in `LINKWORK_SENSOR_ANSWERS`.

use std::sync::LazyLock;

use linkwork_formats::mjcf::{self, Options};
use linkwork_integration::{SensorKind, Simulation};
use serde_json::Value;

use crate::against_mujoco::{Errors, list, norm, number, numbers, text, vector};

static ANSWERS: LazyLock<Value> = LazyLock::new(|| {
    let path = std::env::var("LINKWORK_SENSOR_ANSWERS").expect("run .ci/corpus first");
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
});

const OF_THE_STEP: [&str; 8] = [
    "accelerometer",
    "force",
    "torque",
    "framelinacc",
    "frameangacc",
    "actuatorfrc",
    "jointactfrc",
    "tendonactfrc",
];

fn start(xml: &str, path: &str) -> Simulation {
    let model = mjcf::from_str(xml, path, &Options::default()).unwrap().model;
    let mut simulation = Simulation::new(&model);
    simulation.reset_to_keyframe("state").unwrap();
    simulation
}

/// Each computed sensor's name and numbers, with MuJoCo's record of it.
fn readings<'a>(simulation: &Simulation, answer: &'a Value) -> Vec<(String, Vec<f64>, &'a Value)> {
    let (data, records) = (simulation.sensordata().unwrap(), list(&answer["sensors"]));
    assert_eq!(simulation.model().sensors().len(), records.len());
    let (mut rest, mut readings) = (&data[..], Vec::new());
    for ((_, sensor), record) in simulation.model().sensors().zip(records) {
        assert_eq!(sensor.size(), list(&record["numbers"]).len(), "{}", sensor.name);
        let found = rest.split_off(..sensor.size()).unwrap().to_vec();
        if sensor.kind != SensorKind::Blank {
            readings.push((format!("{} on a {}", sensor.name, record["on"]), found, record));
        }
    }
    readings
}

/// The distance from MuJoCo's numbers. A quaternion and its negative are one rotation.
fn error(found: &[f64], record: &Value) -> f64 {
    let expected = numbers(&record["numbers"]);
    let apart = |sign: f64| norm(found.iter().zip(&expected).map(|(a, b)| a - sign * b));
    if text(&record["kind"]).ends_with("quat") { apart(1.0).min(apart(-1.0)) } else { apart(1.0) }
}

fn compare_present(simulation: &Simulation, answer: &Value, errors: &mut Errors) {
    let has_mesh = answer["has_mesh"] == true;
    for (name, found, record) in readings(simulation, answer) {
        let (kind, on) = (text(&record["kind"]), text(&record["on"]));
        // MuJoCo keeps meshes in single precision, and finds principal axes to about 1e-6.
        let (label, tolerance) = match (kind, on) {
            _ if OF_THE_STEP.contains(&kind) || kind == "contact" || kind == "touch" => continue,
            ("rangefinder", _) if has_mesh => ("mesh range", 1e-4),
            (_, "body" | "geom") if has_mesh => ("mesh frame", 1e-4),
            ("framequat" | "framexaxis" | "frameyaxis" | "framezaxis", "body") => ("axes", 1e-5),
            ("subtreeangmom", _) => ("angular momentum", 1e-6),
            _ => ("sensor", 1e-9),
        };
        errors.check(label, &format!("{kind} {name}"), error(&found, record), tolerance);
    }
    let rays = list(&answer["rays"]);
    let lines = rays.iter().map(|ray| (vector(&ray["origin"]), vector(&ray["direction"])));
    for (index, (hit, ray)) in simulation.raycast(lines).unwrap().iter().zip(rays).enumerate() {
        let off = (hit.map_or(-1.0, |hit| hit.distance) - number(&ray["distance"])).abs();
        let turned = hit.map_or(0.0, |hit| (hit.normal - vector(&ray["normal"])).norm());
        match ray["is_mesh"] == true {
            true => errors.check("mesh ray", &index.to_string(), off, 1e-4),
            false => errors.check("ray", &index.to_string(), off.max(turned), 1e-9),
        }
    }
}

/// Two tiny steps, since the first step of a turning joint has half its centripetal force.
fn compare_forces(mut simulation: Simulation, answer: &Value, errors: &mut Errors) {
    let mut options = simulation.options();
    (options.timestep, options.contacts) = (3e-7, false);
    simulation.set_options(options).unwrap();
    (0..2).for_each(|_| _ = simulation.step().unwrap());
    let readings = readings(&simulation, answer);
    for kind in OF_THE_STEP {
        // MuJoCo gives no acceleration, not even gravity's, to what cannot move.
        let of_kind = readings.iter().filter(|r| r.2["kind"] == kind && r.2["is_still"] == false);
        let sizes = of_kind.clone().map(|reading| norm(numbers(&reading.2["numbers"]).into_iter()));
        let scale = sizes.fold(1e-6, f64::max);
        for (name, found, record) in of_kind {
            errors.check(kind, name, error(found, record) / scale, 1e-2);
        }
    }
}

#[test]
#[ignore = "needs MuJoCo's answers"]
fn sensors_and_rays_match_mujoco() {
    let (answers, mut failures) = (list(&ANSWERS["moving"]), Vec::new());
    assert!(answers.len() >= 15, "only {} models", answers.len());
    for answer in answers {
        let (path, mut errors) = (text(&answer["path"]), Errors::default());
        let mut xml = std::fs::read_to_string(path).unwrap();
        xml.insert_str(xml.rfind("</mujoco>").unwrap(), text(&answer["sections"]));
        let simulation = start(&xml, path);
        compare_present(&simulation, answer, &mut errors);
        compare_forces(simulation, answer, &mut errors);
        println!("{path}: {errors:.0?}");
        failures.extend(errors.failures.iter().map(|failure| format!("{path}: {failure}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs MuJoCo's answers"]
fn a_standing_quadruped_feels_what_it_does_in_mujoco() {
    let (answer, mut errors) = (&ANSWERS["standing"][0], Errors::default());
    let mut simulation = start(text(&answer["text"]), text(&answer["path"]));
    (0..100).for_each(|_| _ = simulation.step().unwrap());
    for (name, found, record) in readings(&simulation, answer) {
        let size = norm(numbers(&record["numbers"]).into_iter());
        errors.check(text(&record["kind"]), &name, error(&found, record) / size, 1e-2);
    }
    println!("{errors:.1?}");
    assert!(errors.failures.is_empty(), "{}", errors.failures.join("\n"));
}
