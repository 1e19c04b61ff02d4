//! Time per step and accuracy of every engine at its defaults.

use std::path::PathBuf;
use std::sync::Arc;

use linkwork::formats::mjcf;
use linkwork::integration::Model;
use linkwork::scenes;
use linkwork::solvers::Pgs;

use crate::engines::{Controls, Engine, Linkwork, MuJoCo, Rapier, Source, Tuning, to_mjcf};
use crate::race::{Outcome, race};
use crate::table::{Table, figure, magnitude};
use crate::{Plan, Result};

/// The sweeps of the fast, inexact setting that the pile is also run with.
const PGS_SWEEPS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    /// It should stand still, so drift is reported.
    Resting,
    /// It is also run with `pgs`.
    Pouring,
}

/// The scenes of joints alone: name, steps a second, and seconds.
pub const JOINTED: [(&str, u32, f64); 8] = [
    ("chain-10", 240, 5.0),
    ("chain-100", 240, 5.0),
    ("chain-1000", 240, 5.0),
    ("heavy-1e3", 240, 5.0),
    ("heavy-1e6", 240, 5.0),
    ("sagnet-10", 240, 3.0),
    ("sagnet-30", 240, 3.0),
    ("fourbar", 240, 10.0),
];

const OTHERS: [(&str, u32, f64, Kind); 6] = [
    ("heavy-1e3", 60, 5.0, Kind::Plain),
    ("heavy-1e6", 60, 5.0, Kind::Plain),
    ("stack-20", 240, 5.0, Kind::Resting),
    ("heavy-stack", 240, 5.0, Kind::Resting),
    ("pyramid-210", 240, 5.0, Kind::Resting),
    ("pile", 240, 1.5, Kind::Pouring),
];

type Entrants = Vec<(String, Result<Box<dyn Engine>>)>;

fn entrant(name: &str, engine: Result<impl Engine + 'static>) -> (String, Result<Box<dyn Engine>>) {
    (name.to_owned(), engine.map(|engine| Box::new(engine) as _))
}

/// Prints the table, and returns its number of rows.
pub fn print(plan: &Plan) -> Result<usize> {
    let mut table = Table::new(
        "Time per step",
        &[
            "Scene",
            "Engine",
            "µs a step",
            "linkwork ÷ this",
            "Joint gap, m",
            "Penetration, m",
            "Drift, m",
            "Energy change, J",
            "Notes",
        ],
    );
    let jointed = JOINTED.map(|(scene, rate, seconds)| (scene, rate, seconds, Kind::Plain));
    for (scene, rate, seconds, kind) in jointed.into_iter().chain(OTHERS) {
        let name = if rate == 240 { scene.to_owned() } else { format!("{scene} at {rate} Hz") };
        if plan.includes("speed", &name) {
            let steps = (plan.share * seconds * f64::from(rate)).round() as usize;
            run(plan, &mut table, &name, built_in(plan, scene, rate, kind)?, steps, kind);
        }
    }
    for (name, is_driven) in [("humanoid, falling", false), ("humanoid, random torques", true)] {
        if !plan.includes("speed", name) {
            continue;
        }
        let Some(shared) = std::env::var_os("LINKWORK_SHARED") else {
            eprintln!(
                "notice: {name:?} is skipped; it needs $LINKWORK_SHARED/models/gymnasium/humanoid.xml"
            );
            continue;
        };
        let (path, steps) = (
            PathBuf::from(shared).join("models/gymnasium/humanoid.xml"),
            (plan.share * 1200.0) as usize,
        );
        run(
            plan,
            &mut table,
            name,
            humanoid(plan, path, is_driven.then_some(steps))?,
            steps,
            Kind::Plain,
        );
    }
    Ok(table.rows)
}

fn at_rate(model: &Model, rate: u32) -> Result<Model> {
    let mut builder = model.to_builder();
    builder.set_timestep(1.0 / f64::from(rate))?;
    Ok(builder.build()?)
}

fn built_in(plan: &Plan, scene: &str, rate: u32, kind: Kind) -> Result<Entrants> {
    let model = at_rate(&scenes::build(scene)?, rate)?;
    let mut entrants = vec![entrant("linkwork", Linkwork::new(&model, Some(1)))];
    if kind == Kind::Pouring {
        let swept = Linkwork::new(&model, Some(1))
            .map(|engine| engine.with_solver(Arc::new(Pgs::with_sweeps(PGS_SWEEPS))));
        entrants.push(entrant(&format!("linkwork, pgs with {PGS_SWEEPS} sweeps"), swept));
    }
    let model = if kind == Kind::Resting { pressed_together(&model)? } else { model };
    entrants.push(entrant("Rapier", Rapier::new(&model, None)));
    if let Some(python) = &plan.python {
        let (text, timestep) = (to_mjcf(&model)?, model.timestep());
        for (name, tuning) in tunings(scene, rate, kind) {
            let (source, controls) = (Source::Text(text.clone()), Controls::default());
            let engine = MuJoCo::new(python, source, timestep, tuning, controls, plan.patience);
            entrants.push(entrant(&name, engine));
        }
    }
    Ok(entrants)
}

/// MuJoCo's defaults at the scene's step and, where those do it no justice, what its users would do.
fn tunings(scene: &str, rate: u32, kind: Kind) -> Vec<(String, Tuning)> {
    let mut tunings = vec![(format!("MuJoCo, Euler at {rate} Hz"), Tuning::NONE)];
    if kind == Kind::Resting {
        tunings.push(("MuJoCo, stiffened contacts".into(), Tuning { stiff: true, ..Tuning::NONE }));
    } else if scene == "chain-10" {
        // Its own step is 2 ms.
        let substeps = (500.0 / f64::from(rate)).round() as usize;
        let name = format!("MuJoCo, Euler, {substeps} steps for each");
        tunings.push((name, Tuning { substeps, ..Tuning::NONE }));
        tunings.push((format!("MuJoCo, RK4 at {rate} Hz"), Tuning { rk4: true, ..Tuning::NONE }));
    }
    tunings
}

/// Stacked 1 m cubes with 10 µm of overlap, without which the peers miss their first contacts.
fn pressed_together(model: &Model) -> Result<Model> {
    let mut builder = model.to_builder();
    for (id, _) in model.bodies().skip(1) {
        let height = &mut builder.body_mut(id)?.pose.translation.z;
        *height -= 1e-5 * (*height + 0.5);
    }
    Ok(builder.build()?)
}

/// Rapier is left out: the conversion to it covers only ball and hinge joints without limits.
fn humanoid(plan: &Plan, path: PathBuf, driven_steps: Option<usize>) -> Result<Entrants> {
    let model = at_rate(&mjcf::load(&path, &mjcf::Options::default())?.model, 240)?;
    let controls =
        driven_steps.map_or_else(Controls::default, |steps| Controls::random(&model, steps));
    let ours = Linkwork::new(&model, Some(1)).map(|engine| engine.with_controls(controls.clone()));
    let mut entrants = vec![entrant("linkwork", ours)];
    if let Some(python) = &plan.python {
        let theirs = MuJoCo::new(
            python,
            Source::File(path),
            model.timestep(),
            Tuning::NONE,
            controls,
            plan.patience,
        );
        entrants.push(entrant("MuJoCo", theirs));
    }
    Ok(entrants)
}

fn run(plan: &Plan, table: &mut Table, scene: &str, entrants: Entrants, steps: usize, kind: Kind) {
    let (names, engines): (Vec<String>, Vec<_>) = entrants.into_iter().unzip();
    let ours = names.iter().filter(|name| name.starts_with("linkwork")).count();
    let outcomes = race(engines, steps, plan.patience);
    for (i, (name, outcome)) in names.iter().zip(&outcomes).enumerate() {
        let scene = if i == 0 { scene } else { "" };
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => {
                table.row(&[scene, name, "", "", "", "", "", "", &error.to_string()]);
                continue;
            }
        };
        let ratios = outcomes[..ours].iter().flatten().filter(|_| i >= ours);
        let ratios: Vec<_> = ratios.map(|ours| format!("{:.2}", ours.ratio(outcome))).collect();
        let accuracy = &outcome.accuracy;
        table.row(&[
            scene,
            name,
            &figure(outcome.microseconds_per_step()),
            &ratios.join(", "),
            &magnitude(accuracy.joint_gap),
            &magnitude(accuracy.penetration),
            &if kind == Kind::Resting { magnitude(accuracy.drift) } else { String::new() },
            &figure(accuracy.energy_change),
            &notes(outcome, steps),
        ]);
    }
}

fn notes(outcome: &Outcome, steps: usize) -> String {
    let (done, unconverged) = (outcome.steps(), outcome.accuracy.unconverged_steps);
    let stopped = (done < steps).then(|| format!("stopped after {done} of {steps} steps"));
    let missed = (unconverged > 0).then(|| format!("{unconverged} of {done} steps unconverged"));
    stopped.into_iter().chain(missed).collect::<Vec<_>>().join("; ")
}
