//! `linkwork check`.

use linkwork::integration::{Joint, Model, Simulation};
use serde_json::json;

use crate::args::ModelArgs;
use crate::failure::Failure;
use crate::number::rounded;
use crate::{Answer, input, terminal};

/// The summary lists this many bodies and joints; `--json` has them all.
const MOST_LISTED: usize = 60;

pub fn check(args: &ModelArgs) -> Result<Answer, Failure> {
    let mut options = linkwork::LoadOptions::default();
    options.warn_of_hollows = true;
    let (model, warnings) = input::model_with(args, options)?;
    let mobility = Simulation::new(&model).mobility().map_err(Failure::failed)?;
    let links = || model.frames().filter_map(|(_, frame)| Some((&frame.name, frame.link_mass?)));
    let joints = || model.joints().map(|(_, joint)| joint);
    let actuators: Vec<_> = model.actuators().map(|(_, actuator)| &actuator.name).collect();
    let keyframes: Vec<_> = model.keyframes().iter().map(|key| &key.name).collect();

    let body_rows = links().map(|(name, mass)| vec![name.clone(), rounded(mass)]);
    let joint_rows = joints().map(|joint| {
        let [bodies, coordinates] = [bodies_of(&model, joint), coordinates_of(joint)];
        vec![joint.name.clone(), kind_of(joint), bodies.join(", "), coordinates.join(", ")]
    });
    let totals = terminal::fields([
        ("model", model.name().to_owned()),
        ("bodies", format!("{}, of {} kg in all", links().count(), rounded(model.total_mass()))),
        ("joints", format!("{}, which lock {} rows", joints().len(), mobility.rows)),
        ("freedoms", mobility.freedoms.to_string()),
        ("redundant rows", mobility.redundant_rows.to_string()),
        ("shapes", model.colliders().len().to_string()),
        ("actuators", actuators.len().to_string()),
        ("keyframes", keyframes.len().to_string()),
        ("step", format!("{} s", rounded(model.timestep()))),
        ("warnings", warnings.len().to_string()),
    ]);
    let text = listing(&["body", "kg"], body_rows)
        + &listing(&["joint", "kind", "between", "coordinates"], joint_rows)
        + &totals;

    let describe = |joint: &Joint| {
        json!({
            "name": joint.name,
            "kind": kind_of(joint),
            "bodies": bodies_of(&model, joint),
            "coordinates": coordinates_of(joint),
        })
    };
    let json = json!({
        "name": model.name(),
        "total_mass": model.total_mass(),
        "bodies": links().map(|(name, mass)| json!({ "name": name, "mass": mass })).collect::<Vec<_>>(),
        "joints": joints().map(describe).collect::<Vec<_>>(),
        "freedoms": mobility.freedoms,
        "rows": mobility.rows,
        "redundant_rows": mobility.redundant_rows,
        "actuators": actuators,
        "keyframes": keyframes,
        "dt": model.timestep(),
        "warnings": warnings,
    });
    Ok(Answer { text, json, failure: None })
}

/// A table of the first rows and a blank line, or nothing if there are no rows.
fn listing(header: &[&str], mut rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = vec![header.iter().map(|&name| name.to_owned()).collect::<Vec<_>>()];
    table.extend(rows.by_ref().take(MOST_LISTED));
    match rows.count() {
        _ if table.len() == 1 => String::new(),
        0 => format!("{}\n\n", terminal::table(&table)),
        more => format!("{}\n… and {more} more, which --json lists\n\n", terminal::table(&table)),
    }
}

fn kind_of(joint: &Joint) -> String {
    match joint.constraint() {
        Some(constraint) => constraint.save().map_or("other".to_owned(), |saved| saved.kind),
        None => "coupling".to_owned(),
    }
}

fn bodies_of<'a>(model: &'a Model, joint: &Joint) -> Vec<&'a str> {
    joint.bodies().iter().flat_map(|&id| model.body(id)).map(|body| body.name.as_str()).collect()
}

fn coordinates_of(joint: &Joint) -> Vec<&str> {
    joint.coordinates.iter().map(|coordinate| coordinate.name.as_str()).collect()
}
