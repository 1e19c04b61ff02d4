//! Compares with the answers that `oracle.py` wrote to the file in `LINKWORK_MUJOCO_ANSWERS`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use linkwork_formats::mjcf::{self, Options};
use linkwork_integration::collision::Shape;
use linkwork_integration::{BodyId, Model, Simulation};
use linkwork_math::nalgebra::Quaternion;
use linkwork_math::{MassProperties, Mat3, Pose, Quat, Vec3};
use serde_json::Value;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

static ANSWERS: LazyLock<Value> = LazyLock::new(|| {
    let path = std::env::var("LINKWORK_MUJOCO_ANSWERS").expect("run .ci/corpus first");
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
});

#[test]
#[ignore = "needs MuJoCo's answers"]
fn gymnasium_matches_mujoco() {
    compare_group("gymnasium", 14);
}

#[test]
#[ignore = "needs MuJoCo's answers"]
fn dm_control_matches_mujoco() {
    compare_group("dm_control", 25);
}

#[test]
#[ignore = "needs MuJoCo's answers"]
fn every_feature_matches_mujoco() {
    compare_group("features", 6);
}

fn compare_group(group: &str, least: usize) {
    let answers = list(&ANSWERS[group]);
    assert!(answers.len() >= least, "only {} models", answers.len());
    let mut failures = Vec::new();
    for answer in answers {
        let path = text(&answer["path"]);
        match compare(answer) {
            Ok(errors) => {
                println!("{path}: {errors:.0?}");
                failures.extend(errors.failures.iter().map(|failure| format!("{path}: {failure}")));
            }
            Err(error) => failures.push(format!("{path}: {error}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The worst error of each kind, and those past their tolerance.
#[derive(Default)]
pub(crate) struct Errors {
    worst: BTreeMap<&'static str, f64>,
    pub failures: Vec<String>,
}

impl std::fmt::Debug for Errors {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.worst.iter().try_for_each(|(kind, error)| write!(f, "{kind} {error:.0e}, "))
    }
}

impl Errors {
    pub fn check(&mut self, kind: &'static str, of: &str, error: f64, tolerance: f64) {
        let worst = self.worst.entry(kind).or_default();
        if error.is_nan() || error > tolerance.max(*worst) {
            self.failures.push(format!("the {kind} of {of} is off by {error:.1e}"));
        }
        *worst = worst.max(error);
    }
}

fn compare(answer: &Value) -> Outcome<Errors> {
    let mut errors = Errors::default();
    let model = load(answer, "equality='disable'", &answer["overlaps"], true)?;
    compare_bodies(&model, answer, &mut errors)?;
    compare_stops(&model, answer, &mut errors)?;
    for (index, overlap) in list(&answer["overlaps"]).iter().enumerate() {
        compare_contacts(&mut start(&model, index, 1e-6)?, overlap, &mut errors)?;
    }
    for (equalities, flag) in [(false, "equality='disable'"), (true, "")] {
        let motions = list(&answer["motions"]).iter().enumerate();
        let motions: Vec<_> = motions.filter(|(_, m)| m["equalities"] == equalities).collect();
        if !motions.is_empty() {
            let flags = format!("limit='disable' frictionloss='disable' {flag}");
            let model = load(answer, &flags, &answer["motions"], false)?;
            for (index, motion) in motions {
                compare_motion(&model, index, motion, answer, &mut errors)?;
            }
        }
    }
    Ok(errors)
}

/// The file with these flags, and with a keyframe for each of `states`.
fn load(answer: &Value, flags: &str, states: &Value, contacts: bool) -> Outcome<Model> {
    let path = text(&answer["path"]);
    let mut xml = std::fs::read_to_string(path)?;
    let key = |(index, state): (usize, &Value)| {
        format!("<key name='state {index}' {}/>", text(&state["key"]))
    };
    let keys: String = list(states).iter().enumerate().map(key).collect();
    let end = xml.rfind("</mujoco>").ok_or("no end tag")?;
    xml.insert_str(end, &format!("<option><flag {flags}/></option><keyframe>{keys}</keyframe>"));
    let mut options = Options::default();
    options.contacts = contacts;
    let model = mjcf::from_str(&xml, path, &options)?.model;
    // The answers are those of hard equalities, to mocap bodies too.
    let mut builder = model.to_builder();
    for (id, _) in model.joints() {
        builder.joint_mut(id)?.is_target = false;
    }
    Ok(builder.build()?)
}

fn start(model: &Model, state: usize, step: f64) -> Outcome<Simulation> {
    let mut simulation = Simulation::new(model);
    simulation.set_timestep(step)?;
    simulation.reset_to_keyframe(&format!("state {state}"))?;
    Ok(simulation)
}

/// Links that are fused here are summed on MuJoCo's side.
fn compare_bodies(model: &Model, answer: &Value, errors: &mut Errors) -> Outcome<()> {
    let simulation = Simulation::new(model);
    let mut sums = HashMap::new();
    for link in list(&answer["bodies"]) {
        let (name, mass) = (text(&link["name"]), number(&link["mass"]));
        let id = model.frame_named(name)?;
        let (frame, has_mesh) = (model.frame(id)?, link["has_mesh"] == true);
        errors.check(
            "pose",
            name,
            distance(&simulation.frame_pose(id)?, &link["position"], &link["rotation"]),
            1e-9,
        );
        let error = (frame.link_mass.unwrap_or(f64::NAN) - mass).abs() / mass.max(1e-300);
        errors.check(
            if has_mesh { "mesh mass" } else { "mass" },
            name,
            error,
            if has_mesh { 1e-4 } else { 1e-9 },
        );
        let inertia = Mat3::from_row_slice(&numbers(&link["inertia"]));
        let sum = sums.entry(frame.body).or_insert((MassProperties::ZERO, false));
        *sum =
            (sum.0 + MassProperties::new(mass, vector(&link["center"]), inertia), sum.1 | has_mesh);
    }
    sums.remove(&BodyId::WORLD);
    for (id, (expected, has_mesh)) in sums.into_iter().filter(|(_, sum)| sum.0.mass > 0.0) {
        let body = model.body(id)?;
        let found = body.mass.transformed(&body.pose);
        let error = (found.inertia - expected.inertia).norm() / expected.inertia.norm();
        let error = error.max((found.center - expected.center).norm());
        let (kind, tolerance) = if has_mesh { ("mesh inertia", 1e-4) } else { ("inertia", 1e-9) };
        errors.check(kind, &body.name, error, tolerance);
    }
    Ok(())
}

fn compare_stops(model: &Model, answer: &Value, errors: &mut Errors) -> Outcome<()> {
    for joint in list(&answer["scalar_joints"]) {
        let name = text(&joint["name"]);
        let coordinate = model.coordinate(model.coordinate_named(name)?)?;
        let error = match (coordinate.limits, joint["limits"].as_array()) {
            (Some([a, b]), Some(ends)) => {
                (a - number(&ends[0])).abs() + (b - number(&ends[1])).abs()
            }
            (None, None) => 0.0,
            _ => f64::INFINITY,
        };
        let error = error + (coordinate.friction - number(&joint["friction"])).abs();
        errors.check("limits and friction", name, error, 1e-12);
    }
    Ok(())
}

/// A pair that overlaps clearly in either engine must touch in the other, with the same friction.
fn compare_contacts(
    simulation: &mut Simulation,
    overlap: &Value,
    errors: &mut Errors,
) -> Outcome<()> {
    let model = simulation.model().clone();
    let index_of: HashMap<_, _> =
        model.colliders().enumerate().map(|(k, (id, _))| (id, k)).collect();
    let mut options = simulation.options();
    options.iterations = Some(1);
    simulation.set_options(options)?;
    simulation.step()?;
    let (size, mut found) = (number(&overlap["size"]), HashMap::new());
    for contact in simulation.contacts() {
        let [a, b] = contact.colliders.map(|id| index_of[&id]);
        let entry = found.entry([a.min(b), a.max(b)]).or_insert((contact.gap, contact.colliders));
        entry.0 = contact.gap.min(entry.0);
    }
    let mut expected = HashSet::new();
    for contact in list(&overlap["contacts"]) {
        let pair = [0, 1].map(|k| number(&contact["geoms"][k]) as usize);
        expected.insert(pair);
        let Some((_, [a, b])) = found.get(&pair) else {
            errors.check(
                "missed overlap",
                &format!("geoms {pair:?}"),
                -number(&contact["gap"]) / size,
                1e-2,
            );
            continue;
        };
        let explicit = model
            .contact_pairs()
            .iter()
            .find(|p| p.colliders.contains(a) && p.colliders.contains(b));
        let mixed = model.collider(*a)?.material.combined(&model.collider(*b)?.material);
        let material = explicit.map_or(mixed, |pair| pair.material);
        // MuJoCo raises every coefficient to at least 1e-5.
        let friction =
            Vec3::new(material.friction, material.torsional_friction, material.rolling_friction);
        let error = (friction.map(|mu| mu.max(1e-5)) - vector(&contact["friction"])).norm();
        let error = error + (material.max_rows as f64 - number(&contact["rows"])).abs();
        errors.check("material", &format!("geoms {pair:?}"), error, 1e-12);
    }
    // MuJoCo's height fields end at their base.
    let is_terrain = |id: &_| matches!(model.collider(*id).unwrap().shape, Shape::HeightField(_));
    found.retain(|pair, (_, ids)| !expected.contains(pair) && !ids.iter().any(is_terrain));
    for (pair, (gap, _)) in found {
        errors.check("extra overlap", &format!("geoms {pair:?}"), -gap / size, 1e-2);
    }
    Ok(())
}

/// The acceleration over one step, for shorter and shorter steps until it matches.
fn compare_motion(
    model: &Model,
    state: usize,
    motion: &Value,
    answer: &Value,
    errors: &mut Errors,
) -> Outcome<()> {
    let simulation = start(model, state, 1.0)?;
    for (index, link) in list(&answer["bodies"]).iter().enumerate() {
        let pose = simulation.frame_pose(model.frame_named(text(&link["name"]))?)?;
        let error = distance(&pose, &motion["positions"][index], &motion["rotations"][index]);
        errors.check("pose", text(&link["name"]), error, 1e-9);
    }
    let joints = list(&motion["joints"]);
    let expected: Vec<f64> =
        joints.iter().flat_map(|joint| numbers(&joint["acceleration"])).collect();
    let mut least = f64::INFINITY;
    for step in [1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9] {
        let mut simulation = start(model, state, step)?;
        let before = rates(&simulation, joints)?;
        simulation.step()?;
        let changes =
            rates(&simulation, joints)?.into_iter().zip(before).map(|(a, b)| (a - b) / step);
        let error = norm(changes.zip(&expected).map(|(found, expected)| found - expected));
        least = least.min(error / norm(expected.iter().copied()).max(1e-6));
        if least < 1e-5 {
            break;
        }
    }
    let kind =
        if motion["equalities"] == true { "acceleration with equalities" } else { "acceleration" };
    errors.check(kind, &format!("state {state}"), least, 1e-3);
    Ok(())
}

/// MuJoCo's `qvel`.
fn rates(simulation: &Simulation, joints: &[Value]) -> Outcome<Vec<f64>> {
    let (model, mut rates) = (simulation.model(), Vec::new());
    for joint in joints {
        let name = text(&joint["name"]);
        match text(&joint["kind"]) {
            "scalar" => rates.push(simulation.rate(model.coordinate_named(name)?)?),
            "ball" => {
                for axis in 0..3 {
                    rates
                        .push(simulation.rate(model.coordinate_named(&format!("{name}.{axis}"))?)?);
                }
            }
            _ => {
                let frame = model.frame_named(name)?;
                let twist = simulation.frame_velocity(frame)?;
                let spin = simulation.frame_pose(frame)?.rotation.inverse() * twist.angular;
                rates.extend(twist.linear.iter().chain(&spin));
            }
        }
    }
    Ok(rates)
}

fn distance(pose: &Pose, position: &Value, rotation: &Value) -> f64 {
    let q = numbers(rotation);
    let turn =
        pose.rotation.inverse() * Quat::new_normalize(Quaternion::new(q[0], q[1], q[2], q[3]));
    (pose.translation.vector - vector(position)).norm().max(2.0 * turn.imag().norm())
}

pub(crate) fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::hypot)
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub(crate) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

pub(crate) fn numbers(value: &Value) -> Vec<f64> {
    list(value).iter().map(number).collect()
}

pub(crate) fn vector(value: &Value) -> Vec3 {
    Vec3::from_row_slice(&numbers(value))
}
