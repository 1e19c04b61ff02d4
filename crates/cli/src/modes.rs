//! `linkwork modes`.

use std::path::PathBuf;

use clap::Args;
use linkwork::analysis::{self, Mode, Modes};
use linkwork::integration::{Error, Model, Role, Simulation};
use linkwork::replay::Recording;
use serde_json::json;

use crate::args::{ModelArgs, StartArgs};
use crate::failure::Failure;
use crate::number::{self, rounded};
use crate::output::{Output, ending};
use crate::{Answer, input, terminal};

/// The page shows one cycle of each mode in this many frames and seconds, whatever its frequency.
const FRAMES: usize = 32;
const SECONDS: f64 = 2.0;

/// A mode with its place among all, from 1.
type Numbered<'a> = (usize, &'a Mode);

#[derive(Args)]
pub struct ModesArgs {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    start: StartArgs,
    /// Leave out the joints' dry friction, which holds them against any small motion
    #[arg(long)]
    no_joint_friction: bool,
    /// A .html page that lists and animates the modes
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How many modes to list and animate, the lowest above 0 Hz first; --json has them all
    #[arg(long, value_name = "N", value_parser = number::count, default_value = "30", allow_negative_numbers = true)]
    count: usize,
}

pub fn modes(args: &ModesArgs) -> Result<Answer, Failure> {
    if args.out.as_ref().is_some_and(|path| ending(path) != "html") {
        return Err(Failure::flag("--out", "the modes are written as a page, which ends in .html"));
    }
    let (mut model, mut warnings) = input::model(&args.model)?;
    if args.no_joint_friction {
        model = without_joint_friction(&model).map_err(Failure::input)?;
    }
    let mut simulation = Simulation::new(&model);
    let mut options = simulation.options();
    options.contacts = !args.model.no_contacts;
    simulation.set_options(options).map_err(Failure::input)?;
    args.start.apply(&mut simulation)?;
    let mut taken = vec![args.model.model.clone()];
    let output = args.out.as_ref().map(|path| Output::open(path, &mut taken)).transpose()?;

    let found = match analysis::modes(&simulation) {
        Ok(found) => found,
        Err(error) => {
            let (json, failure) = (json!({ "warnings": warnings }), Some(Failure::failed(error)));
            return Ok(Answer { text: "no modes".to_owned(), json, failure });
        }
    };
    let linearized = found.equilibrium.linearized().map_err(Failure::failed)?;
    let describe = |roles: &[Role]| {
        let mut words: Vec<String> = roles.iter().map(|role| role.describe(&model)).collect();
        words.dedup();
        words
    };
    let (held, switches) = (describe(linearized.held()), describe(linearized.switches()));
    let first = warnings.len();
    warnings.extend(
        switches.iter().map(|what| format!("{what} holds against a small motion one way only")),
    );
    if linearized.held().iter().any(|role| matches!(role, Role::Friction(_))) {
        warnings
            .push("joints with dry friction do not move; --no-joint-friction frees them".into());
    }
    terminal::warn(&warnings[first..]);

    // A chain on ball joints has a spin at 0 Hz for every link, which must not crowd out its swings.
    let mut shown: Vec<Numbered> = (1..).zip(&found.modes).collect();
    shown.sort_by_key(|(_, mode)| mode.frequency == 0.0);
    shown.truncate(args.count);
    if let Some(mut output) = output {
        let recording = animate(simulation, &found, &shown).map_err(Failure::failed)?;
        output.write(|file| recording.write_html(file))?;
    }
    let each =
        |field: fn(&Mode) -> serde_json::Value| found.modes.iter().map(field).collect::<Vec<_>>();
    let json = json!({
        "frequencies": found.frequencies(),
        "damping_ratios": each(|mode| json!(mode.damping_ratio)),
        "shapes": each(|mode| json!(mode.shape)),
        "leaders": each(|mode| json!(mode.leader)),
        "qpos": found.equilibrium.qpos(),
        "held": held,
        "switches": switches,
        "warnings": warnings,
    });
    shown.sort_by_key(|&(number, _)| number);
    Ok(Answer { text: listing(&shown, found.modes.len(), &held), json, failure: None })
}

fn without_joint_friction(model: &Model) -> Result<Model, Error> {
    let mut builder = model.to_builder();
    for (id, _) in model.joints() {
        builder.joint_mut(id)?.coordinates.iter_mut().for_each(|own| own.friction = 0.0);
    }
    builder.build()
}

fn listing(shown: &[Numbered], count: usize, held: &[String]) -> String {
    let mut rows = vec![["mode", "Hz", "damping ratio", "moves mostly"].map(str::to_owned)];
    rows.extend(shown.iter().map(|(number, mode)| {
        let ratio = format!("{:.4}", mode.damping_ratio.max(0.0));
        [number.to_string(), rounded(mode.frequency), ratio, mode.leader.clone()]
    }));
    let mut text = match count - shown.len() {
        _ if count == 0 => "no modes: nothing is free to move at the equilibrium".to_owned(),
        0 => terminal::table(&rows),
        more => {
            format!("{}\n… and {more} more, which --count or --json lists", terminal::table(&rows))
        }
    };
    if !held.is_empty() {
        text += &format!("\n\nheld by {}", terminal::printable(&held.join(", ")));
    }
    text
}

/// One chapter for each mode.
fn animate(
    mut simulation: Simulation,
    found: &Modes,
    shown: &[Numbered],
) -> Result<Recording, analysis::Error> {
    found.equilibrium.apply(&mut simulation)?;
    let mut recording = Recording::of_poses(&simulation).with_budget(usize::MAX);
    for (number, mode) in shown {
        let detail = format!("{} · damping ratio {:.3}", mode.leader, mode.damping_ratio.max(0.0));
        recording.start_chapter(format!("Mode {number}: {} Hz", rounded(mode.frequency)), detail);
        let cycle = found.cycle(mode, FRAMES)?;
        for qpos in cycle[1..].iter().chain(&cycle[..1]) {
            simulation.set_qpos(qpos)?;
            recording.record_pose(&simulation, SECONDS / FRAMES as f64);
        }
    }
    Ok(recording)
}
