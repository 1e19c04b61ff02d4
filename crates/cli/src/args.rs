//! The flags that several commands share.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use linkwork::integration::{Integrator, Model, Simulation, Softness};
use linkwork::solvers::{Factorization, Settings, Solver, built_in_factorizations};

use crate::failure::Failure;
use crate::number;

const DEFAULT_SOLVE_TOLERANCE: f64 = 1e-8;
/// Past this, adding one step no longer changes the time by one step.
const MOST_STEPS: f64 = 1e15;

/// What to load, and how.
#[derive(Args)]
pub struct ModelArgs {
    /// An MJCF or URDF file, or the name of a built-in scene
    pub model: PathBuf,
    /// Turn collisions off
    #[arg(long)]
    pub no_contacts: bool,
    /// Let collision meshes keep their hollows, in place of convex hulls
    #[arg(long)]
    pub concave: bool,
    /// Let a robot's root float above a floor
    #[arg(long, help_heading = "URDF")]
    pub free_base: bool,
    /// Keep a robot's links from touching each other
    #[arg(long, help_heading = "URDF")]
    pub no_self_contacts: bool,
    /// A folder in which to look for package:// paths; may be repeated
    #[arg(long, value_name = "DIR", help_heading = "URDF")]
    pub package_path: Vec<PathBuf>,
}

/// Which solver to use.
#[derive(Args)]
pub struct SolverArgs {
    /// The method that finds the impulses of joints and contacts
    #[arg(long, value_parser = solver_parser(), default_value = "auto", help_heading = "Solver")]
    solver: Arc<dyn Solver>,
    /// How the solver factors its matrices
    #[arg(long, value_parser = factorization_parser(), default_value = "auto", help_heading = "Solver")]
    factorization: Arc<dyn Factorization>,
}

/// When a solve stops.
#[derive(Args)]
#[command(next_help_heading = "Solver")]
pub struct StoppingArgs {
    /// The error at which a solve stops [default: 1e-6 m/s in a simulation, 1e-8 on a problem]
    #[arg(long, value_name = "X", value_parser = number::positive, allow_hyphen_values = true)]
    tolerance: Option<f64>,
    /// The most iterations of one solve [default: per solver]
    #[arg(long, value_name = "N", value_parser = number::count, allow_negative_numbers = true)]
    iterations: Option<usize>,
}

/// The state and the inputs to start with.
#[derive(Args)]
pub struct StartArgs {
    /// Start from this keyframe
    #[arg(long, value_name = "NAME")]
    key: Option<String>,
    /// Constant actuator controls, in the model's order
    #[arg(long, value_name = "A,B,…", value_parser = number::list, allow_hyphen_values = true)]
    ctrl: Option<Box<[f64]>>,
}

/// How to start and step a model.
#[derive(Args)]
#[command(next_help_heading = "Simulation")]
pub struct SteppingArgs {
    /// Seconds to simulate [default: 5, or the length of a clip]
    #[arg(long, value_name = "S", value_parser = number::not_negative, allow_hyphen_values = true)]
    time: Option<f64>,
    /// Seconds a step, such as 0.002 or 1/240 [default: the model's, else 1/240]
    #[arg(long, value_name = "S", value_parser = number::positive, allow_hyphen_values = true)]
    dt: Option<f64>,
    #[command(flatten)]
    start: StartArgs,
    /// The restitution of every contact, from 0 to 1
    #[arg(long, value_name = "E", value_parser = number::share, allow_hyphen_values = true)]
    restitution: Option<f64>,
    /// hard, or file for the softness that solref and solimp ask for [default: hard]
    #[arg(long, value_name = "KIND")]
    softness: Option<Softness>,
    /// Threads for separate islands [default: all cores]
    #[arg(long, value_name = "N", value_parser = number::count, allow_negative_numbers = true)]
    threads: Option<usize>,
    /// Multiplications that an island may spend on exact solves in a step, such as 1e9; past that its
    /// rows give way [default: by the size of the island]
    #[arg(long, value_name = "N", value_parser = number::positive, allow_hyphen_values = true)]
    budget: Option<f64>,
    /// Leave resting islands alone until something disturbs them
    #[arg(long)]
    sleep: bool,
    #[command(flatten)]
    pub stopping: StoppingArgs,
}

impl SolverArgs {
    pub fn solver(&self) -> Result<Arc<dyn Solver>, Failure> {
        if self.factorization.name() == "auto" {
            return Ok(self.solver.clone());
        }
        let solver = self.solver.with_factorization(self.factorization.clone());
        solver.map_err(|error| Failure::flag("--factorization", error))
    }
}

/// The names of the solver and of the factorisation in a name such as `newton/faer`.
pub fn split_name(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or((name, "auto"))
}

impl StoppingArgs {
    /// The settings for one saved problem.
    pub fn settings(&self) -> Settings {
        let tolerance = self.tolerance.unwrap_or(DEFAULT_SOLVE_TOLERANCE);
        let mut settings = Settings::with_tolerance(tolerance);
        settings.iterations = self.iterations;
        settings
    }
}

impl StartArgs {
    pub fn apply(&self, simulation: &mut Simulation) -> Result<(), Failure> {
        let model = simulation.model().clone();
        if let Some(key) = &self.key {
            simulation.reset_to_keyframe(key).map_err(|error| {
                let names: Vec<_> = model.keyframes().iter().map(|key| &key.name).collect();
                Failure::flag("--key", format!("{error}; its keyframes are {names:?}"))
            })?;
        }
        if let Some(controls) = &self.ctrl {
            simulation.set_controls(controls).map_err(|error| Failure::flag("--ctrl", error))?;
        }
        Ok(())
    }
}

impl SteppingArgs {
    /// A simulation at its start.
    pub fn start(&self, model: &Model, contacts: bool) -> Result<Simulation, Failure> {
        let mut simulation = Simulation::new(model);
        let mut options = simulation.options();
        options.timestep = self.dt.unwrap_or(options.timestep);
        options.tolerance = self.stopping.tolerance;
        options.iterations = self.stopping.iterations;
        options.budget = self.budget.map(|operations| operations.ceil() as u64);
        options.contacts = contacts;
        options.restitution = self.restitution;
        options.softness = self.softness.unwrap_or_default();
        options.threads = self.threads;
        options.sleeping = self.sleep;
        simulation.set_options(options).map_err(Failure::input)?;
        self.start.apply(&mut simulation)?;
        Ok(simulation)
    }

    /// The duration over the step, rounded.
    pub fn steps(&self, simulation: &Simulation, default_time: f64) -> Result<u64, Failure> {
        let steps = (self.time.unwrap_or(default_time) / simulation.options().timestep).round();
        if steps > MOST_STEPS {
            let cause = format!("{steps:e} steps are more than the limit of {MOST_STEPS:e}");
            return Err(Failure::flag("--time and --dt", cause));
        }
        Ok(steps as u64)
    }

    /// Whether any flag was given that only a simulation has a use for.
    pub fn is_used(&self) -> bool {
        [self.time, self.dt, self.restitution, self.budget].iter().any(Option::is_some)
            || self.start.key.is_some()
            || self.start.ctrl.is_some()
            || self.softness.is_some()
            || self.sleep
    }
}

/// Parses a built-in solver's name, and lists them all in the help.
pub fn solver_parser() -> impl TypedValueParser<Value = Arc<dyn Solver>> {
    let names = linkwork::built_in_solvers().into_iter().map(|solver| lasting(solver.name()));
    PossibleValuesParser::new(names).try_map(|name| linkwork::solver_named(&name))
}

/// The same for factorisations.
pub fn factorization_parser() -> impl TypedValueParser<Value = Arc<dyn Factorization>> {
    let names = built_in_factorizations().into_iter().map(|method| lasting(method.name()));
    PossibleValuesParser::new(names).try_map(|name| linkwork::factorization_named(&name))
}

/// Parses the name of an integrator, which may carry a setting.
pub fn integrator_parser() -> impl TypedValueParser<Value = Arc<dyn Integrator>> {
    linkwork::integrator_named
}

/// clap keeps its names for the life of the process.
fn lasting(name: &str) -> &'static str {
    name.to_owned().leak()
}
