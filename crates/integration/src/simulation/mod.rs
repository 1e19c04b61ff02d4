//! A model, its state, and the means to step it.

mod accounts;
mod collide;
mod dynamics;
mod edit;
mod forces;
mod inputs;
mod instant;
mod inverse_masses;
mod joint_space;
mod kinematics;
mod matrices;
mod parameters;
mod partition;
mod posture;
mod projector;
mod qpos;
mod sleep;
mod step;
mod strain;
mod targets;
mod threads;
mod totals;
#[cfg(feature = "collision")]
pub(crate) mod trace;

use std::fmt;
use std::sync::Arc;

use linkwork_solvers::{Auto, Solver};

use accounts::Accounts;
use collide::Collisions;
pub use forces::{CoordinateForces, JointForces};
pub use instant::{AppliedForces, FoundContact};
pub(crate) use inverse_masses::InverseMasses;
pub use matrices::{Linearization, Mobility};
use partition::Partition;
use posture::Posture;
use projector::Projector;
use threads::Threads;
pub use totals::{Energy, Totals};

use crate::{Error, Integrator, Model, Options, Stable, State};

/// Steps one [`State`] of a [`Model`] with a solver and an integrator.
///
/// Poses are those of bodies' own frames, and velocities those of the frames' origins in world axes.
pub struct Simulation {
    state: State,
    options: Options,
    solver: Arc<dyn Solver>,
    integrator: Arc<dyn Integrator>,
    threads: Threads,
    accounts: Option<Box<Accounts>>,
    // Scratch memory, which never affects a result.
    collisions: Collisions,
    partition: Partition,
    projector: Projector,
    posture: Posture,
}

impl Simulation {
    /// Starts a model with the [`Auto`] solver and the [`Stable`] integrator.
    pub fn new(model: &Model) -> Self {
        Self {
            state: State::new(model),
            options: Options::new(model.timestep()),
            solver: Arc::new(Auto::new()),
            integrator: Arc::new(Stable::new()),
            threads: Threads::default(),
            accounts: None,
            collisions: Collisions::default(),
            partition: Partition::default(),
            projector: Projector::default(),
            posture: Posture::default(),
        }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.state.model
    }

    /// The simulated time, s.
    pub fn time(&self) -> f64 {
        self.state.variables.time
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.state.steps
    }

    /// The settings.
    pub fn options(&self) -> Options {
        self.options
    }

    /// Changes the settings.
    pub fn set_options(&mut self, options: Options) -> Result<(), Error> {
        options.check()?;
        if options.threads != self.options.threads {
            self.threads = Threads::new(options.threads)?;
        }
        if options != self.options {
            let was = std::mem::replace(&mut self.options, options);
            if (options.contacts, options.softness) != (was.contacts, was.softness) {
                // What slept on a contact must fall.
                self.state.rest_times.clear();
            }
            // Rows that become hard may be far from closed.
            self.state.flags.loose |= options.softness != was.softness && self.state.steps > 0;
            if options.timestep != was.timestep {
                self.aim_moves();
            }
            self.forget_plans();
        }
        Ok(())
    }

    /// Changes the length of a step, s.
    pub fn set_timestep(&mut self, timestep: f64) -> Result<(), Error> {
        self.set_options(Options { timestep, ..self.options })
    }

    /// The solver.
    pub fn solver(&self) -> &Arc<dyn Solver> {
        &self.solver
    }

    /// Changes the solver.
    pub fn set_solver(&mut self, solver: Arc<dyn Solver>) {
        self.solver = solver;
        self.partition = Partition::default();
    }

    /// The integrator.
    pub fn integrator(&self) -> &Arc<dyn Integrator> {
        &self.integrator
    }

    /// Changes the integrator.
    pub fn set_integrator(&mut self, integrator: Arc<dyn Integrator>) {
        self.integrator = integrator;
        self.projector.forget_velocities();
    }

    /// Everything that changes during a run. A clone of it is a snapshot.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Continues from a state of the same model.
    pub fn set_state(&mut self, state: &State) -> Result<(), Error> {
        self.replace_state(state.carried_to(self.model())?);
        Ok(())
    }

    /// Returns to the state in which the model starts.
    pub fn reset(&mut self) {
        self.replace_state(State::new(self.model()));
    }

    pub(crate) fn replace_state(&mut self, state: State) {
        if !state.model.is_same(self.model()) || state.driven != self.state.driven {
            self.forget_plans();
        }
        if state.active != self.state.active {
            self.forget_locks();
        }
        self.partition.forget_step();
        self.projector.forget_velocities();
        self.state = state;
    }

    /// Drops the scratch memory that depends on the model, the options or the driven joints.
    fn forget_plans(&mut self) {
        self.partition = Partition::default();
        self.projector = Projector::default();
    }
}

/// The clone has the same state and settings, and scratch memory of its own.
impl Clone for Simulation {
    fn clone(&self) -> Self {
        Self {
            state: self.state.clone(),
            options: self.options,
            solver: self.solver.clone(),
            integrator: self.integrator.clone(),
            threads: self.threads.clone(),
            accounts: self.accounts.clone(),
            collisions: Collisions::default(),
            partition: Partition::default(),
            projector: Projector::default(),
            posture: Posture::default(),
        }
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("model", self.model())
            .field("time", &self.time())
            .field("solver", &self.solver.name())
            .field("integrator", &self.integrator.name())
            .finish_non_exhaustive()
    }
}
