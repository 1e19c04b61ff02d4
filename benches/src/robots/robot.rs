//! The robots of `robots.txt`, and the controls that they are given.

use std::f64::consts::TAU;
use std::path::PathBuf;

use linkwork::integration::{Model, Simulation};
use linkwork::{LoadOptions, load};
use linkwork_benches::Result;

/// Controls change this often, s.
pub const PERIOD: f64 = 0.02;

/// One row of controls for each period.
pub type Controls = Vec<Vec<f64>>;

/// A line of `robots.txt`.
#[derive(Clone, Copy)]
pub struct Entry {
    pub set: &'static str,
    pub name: &'static str,
    path: &'static str,
}

pub fn catalogue() -> impl Iterator<Item = Entry> {
    include_str!("../../robots.txt").lines().filter(|line| !line.starts_with('#')).filter_map(
        |line| {
            let mut words = line.split(' ');
            Some(Entry { set: words.next()?, name: words.next()?, path: words.next()? })
        },
    )
}

/// A trained network, and how it was trained to start.
pub struct Gait {
    pub weights: PathBuf,
    pub is_biped: bool,
}

pub struct Robot {
    pub file: PathBuf,
    pub model: Model,
    pub keyframe: Option<String>,
    /// The steps of a period.
    pub hold: usize,
    pub gait: Option<Gait>,
}

fn folder(variable: &str) -> Result<PathBuf> {
    let missing = || format!("${variable} is not set; see docs/benchmarks.md");
    Ok(std::env::var_os(variable).ok_or_else(missing)?.into())
}

impl Robot {
    pub fn load(entry: Entry) -> Result<Self> {
        let file = folder("LINKWORK_ROBOTS")?.join(entry.path);
        let model = load(&file, &LoadOptions::default())?.model;
        let mut keyframe = model.keyframes().first().map(|keyframe| keyframe.name.clone());
        let mut gait = None;
        if let Some(policy) = entry.name.strip_suffix("-gait") {
            let weights = folder("LINKWORK_SHARED")?.join(format!("policies/{policy}.npz"));
            let is_biped = policy == "g1";
            keyframe = Some(if is_biped { "knees_bent" } else { "home" }.into());
            gait = Some(Gait { weights, is_biped });
        }
        let hold = (PERIOD / model.timestep()).round().max(1.0) as usize;
        Ok(Self { file, model, keyframe, hold, gait })
    }

    /// A simulation at the start, with default settings on one thread.
    pub fn simulation(&self) -> Result<Simulation> {
        let mut simulation = Simulation::new(&self.model);
        let mut options = simulation.options();
        options.threads = Some(1);
        simulation.set_options(options)?;
        self.restart(&mut simulation)?;
        Ok(simulation)
    }

    pub fn restart(&self, simulation: &mut Simulation) -> Result<()> {
        match &self.keyframe {
            Some(name) => simulation.reset_to_keyframe(name)?,
            None => simulation.reset(),
        }
        Ok(())
    }

    /// clip(c₀ + 0.15 (high − low) x) about the keyframe's controls c₀, where x ← 0.9 x + 0.436 N(0, 1)
    /// has a variance of one. An unlimited actuator has the range c₀ ± 1.
    pub fn wandering_controls(&self, seed: u64, periods: usize) -> Result<Controls> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut normal = || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
        let centers: Vec<f64> = self.simulation()?.controls().collect();
        let mut noise = vec![0.0; centers.len()];
        let row = |_| {
            let actuators = self.model.actuators().zip(&centers).zip(&mut noise);
            let controls = actuators.map(|(((_, actuator), &center), x)| {
                let is_limited = actuator.control_range.iter().all(|end| end.is_finite());
                let [low, high] =
                    if is_limited { actuator.control_range } else { [center - 1.0, center + 1.0] };
                *x = 0.9 * *x + 0.436 * normal();
                (center + 0.15 * (high - low) * *x).clamp(low, high)
            });
            controls.collect()
        };
        Ok((0..periods).map(row).collect())
    }

    /// Every control at the top of its range, which shuts a gripper.
    pub fn greatest_controls(&self, periods: usize) -> Controls {
        let row = self.model.actuators().map(|(_, actuator)| actuator.control_range[1]);
        vec![row.collect(); periods]
    }
}
