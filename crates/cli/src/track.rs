//! `linkwork track`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use linkwork::control::{Character, Tracker, TrackerOptions, TrackingReport};
use linkwork::formats::bvh;
use linkwork::integration::{Error, Simulation};
use linkwork::replay::Recording;
use serde_json::json;

use crate::driver::Driver;
use crate::failure::Failure;
use crate::run::RunFlags;
use crate::{Answer, input, number, terminal};

#[derive(Args)]
pub struct TrackArgs {
    /// A BVH motion clip
    clip: PathBuf,
    /// Use joint torques alone, with no helping wrench on the root
    #[arg(long)]
    no_assist: bool,
    /// The clip's unit of length, such as 0.01 for centimetres [default: from its size]
    #[arg(long, value_name = "METRES", value_parser = number::positive, allow_hyphen_values = true)]
    unit: Option<f64>,
    /// The clip's up axis [default: from its poses]
    #[arg(long)]
    up: Option<Up>,
    /// Turn collisions off
    #[arg(long)]
    no_contacts: bool,
    /// Taken so that `run`'s flags can be passed on: a character's root always floats.
    #[arg(long = "free-base", hide = true)]
    _free_base: bool,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Up {
    Y,
    Z,
}

pub fn track(args: &TrackArgs) -> Result<Answer, Failure> {
    let mut reading = bvh::Options::default();
    reading.metres_per_unit = args.unit;
    reading.up = args.up.map(|up| match up {
        Up::Y => bvh::Up::Y,
        Up::Z => bvh::Up::Z,
    });
    let bvh::Loaded { clip, warnings, .. } = bvh::load(&args.clip, &reading)?;
    let warnings = input::printed(&warnings);

    let in_clip = |error| Failure::Input(format!("{}: {error}", args.clip.display()));
    let character = Character::from_clip(&clip).map_err(in_clip)?;
    let mut options = TrackerOptions::default();
    options.assist = !args.no_assist;
    let mut tracker = Tracker::new(&character, &clip, &options).map_err(in_clip)?;
    let mut simulation = args.flags.start(character.model(), !args.no_contacts)?;
    tracker.start(&mut simulation).map_err(in_clip)?;

    let mut answer =
        args.flags.simulate(simulation, clip.duration(), &args.clip, warnings, &mut tracker)?;
    add_report(&mut answer, tracker.report());
    Ok(answer)
}

impl Driver for Tracker {
    fn control(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.apply(simulation)
    }

    fn annotate(&self, simulation: &Simulation, recording: &mut Recording) {
        let Ok(now) = self.deviation(simulation) else { return };
        for (title, unit, label, value) in [
            ("Joint error", "°", "mean", now.mean_joint_error.to_degrees()),
            ("Joint error", "°", "worst", now.max_joint_error.to_degrees()),
            ("Root error", "m", "", now.root_error),
            ("Assist", "", "force, N", now.assist.force.norm()),
            ("Assist", "", "torque, N m", now.assist.torque.norm()),
        ] {
            recording.plot(title, unit, label, value);
        }
        recording.set_ghost(now.poses);
    }
}

fn add_report(answer: &mut Answer, report: &TrackingReport) {
    let (mean, worst) = (report.mean_joint_error.to_degrees(), report.max_joint_error.to_degrees());
    let force = [report.mean_assist_force, report.peak_assist_force, report.assist_force_limit];
    let torque = [report.mean_assist_torque, report.peak_assist_torque, report.assist_torque_limit];
    let sizes = |[mean, peak, limit]: [f64; 3], unit| {
        format!("mean {mean:.1}, peak {peak:.1}, limit {limit:.1} {unit}")
    };
    let rows = terminal::fields([
        ("joint error", format!("mean {mean:.2}°, worst {worst:.1}°")),
        ("root error", format!("{:.3} m at worst", report.max_root_error)),
        ("upright", if report.upright { "throughout" } else { "no" }.to_owned()),
        ("assist force", sizes(force, "N")),
        ("assist torque", sizes(torque, "N m")),
    ]);
    answer.text = format!("{rows}\n{}", answer.text);

    let sizes =
        |[mean, peak, limit]: [f64; 3]| json!({ "mean": mean, "peak": peak, "limit": limit });
    answer.json["mean_joint_error_degrees"] = mean.into();
    answer.json["max_joint_error_degrees"] = worst.into();
    answer.json["max_root_error"] = report.max_root_error.into();
    answer.json["upright"] = report.upright.into();
    answer.json["assist_force"] = sizes(force);
    answer.json["assist_torque"] = sizes(torque);
}
