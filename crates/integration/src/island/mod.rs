//! One island's share of a step, as the stages that integrators are made of.

mod assemble;
mod commit;
mod contacts;
mod correct;
mod energy;
mod evaluate;
mod exchange;
mod gap;
mod joint_rows;
mod midpoint;
mod parts;
mod passes;
mod plan;
mod predict;
mod stiffness;
mod system;

use std::sync::Arc;

use linkwork_assembly::{BodyMass, Problem, Solution};
use linkwork_constraints::BodyPose;
use linkwork_math::{Mat3, Twist, Vec3, Wrench};
use linkwork_solvers::{Report, Solver, Status};

pub use assemble::Bias;
use contacts::LocalContact;
pub(crate) use contacts::Touch;
use evaluate::At;
pub(crate) use exchange::Share;
use plan::Plan;
pub use predict::Inertia;
use system::System;

use crate::state::Variables;
use crate::{Dynamics, Error, Gap, Model, Options, StepReport};

/// Where a step would end, with the velocities tried last.
#[derive(Default)]
struct Trial {
    time: f64,
    poses: Vec<BodyPose>,
    velocities: Vec<Twist>,
    values: Vec<f64>,
    /// Whether `values` is complete, and not just the coordinates that every pass needs.
    has_all_values: bool,
    /// φ of each locked row.
    errors: Vec<f64>,
    gap: Gap,
}

/// Bodies that joints and contacts connect, during one step. An [`Integrator`](crate::Integrator)
/// advances it by calling these stages:
///
/// [`predict`](Self::predict) → [`assemble`](Self::assemble) → [`solve`](Self::solve) →
/// [`advance`](Self::advance) → [`commit`](Self::commit)
///
/// Up to `commit` they work on a *trial* end of the step, so any of them can be repeated, and the
/// step can be split. A stage that is called too early returns an error.
pub struct Island {
    model: Model,
    solver: Arc<dyn Solver>,
    options: Options,
    plan: Plan,
    /// The variables at the start of the step, or of its current part.
    now: Variables,
    contacts: Vec<LocalContact>,
    trial: Trial,
    /// The part of φ that the step leaves in place; empty unless a joint starts visibly open.
    held: Vec<f64>,
    /// Where the Jacobians are taken.
    at: At,
    /// For each joint and each of its bodies, that body's columns of the coordinates' rows.
    coordinate_jacobians: Vec<[f64; 6]>,
    /// For each coordinate, whether its stops get rows however far away they are.
    guarded: Vec<bool>,
    /// For each joint, whether it has a stop's row in the problem.
    is_near_stop: Vec<bool>,
    /// Each moving body's principal angular momentum after the gyroscopic term alone.
    momenta: Vec<Vec3>,
    /// Each moving body's h² k that `predict` allowed for; empty unless it added stiffness.
    allowances: Vec<f64>,
    /// Calls of `correct` and `relinearize` since `predict`.
    corrections: usize,
    /// The kinetic energy of v*, once `relinearize` has replaced v* in the problem.
    free_energy: Option<f64>,
    /// The step's problem, and those that correct positions.
    system: System,
    easing: Option<Box<System>>,
    closing: Option<Box<System>>,
    midpoint: midpoint::Midpoint,
    /// The time that the commits of this step add up to.
    elapsed: f64,
    stage: Stage,
    last_solve: Report,
    report: StepReport,
    scratch: Scratch,
}

/// The last stage whose results are in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Start,
    /// Among the stages of the midpoint rule, which keep their own order.
    Midpoint,
    Predicted,
    Assembled,
    Advanced,
}

#[derive(Default)]
struct Scratch {
    stiffness: Vec<Mat3>,
    wrenches: Vec<Wrench>,
    load_velocities: Vec<Twist>,
    load_wrenches: Vec<Wrench>,
    /// One joint's locked rows, and the same with its passive rows.
    entries: Vec<[f64; 6]>,
    packed: Vec<[f64; 6]>,
    numbers: Vec<f64>,
    impulses: Vec<f64>,
    masses: Vec<BodyMass>,
    solution: Solution,
}

impl Island {
    pub(crate) fn new(model: &Model, solver: &Arc<dyn Solver>, options: &Options) -> Self {
        Self {
            model: model.clone(),
            solver: solver.clone(),
            options: *options,
            plan: Plan::default(),
            now: Variables::default(),
            contacts: Vec::new(),
            trial: Trial::default(),
            held: Vec::new(),
            at: At::Start,
            coordinate_jacobians: Vec::new(),
            guarded: Vec::new(),
            is_near_stop: Vec::new(),
            momenta: Vec::new(),
            allowances: Vec::new(),
            corrections: 0,
            free_energy: None,
            system: System::new(solver.as_ref()),
            easing: None,
            closing: None,
            midpoint: Default::default(),
            elapsed: 0.0,
            stage: Stage::Start,
            last_solve: Report::default(),
            report: StepReport::default(),
            scratch: Scratch::default(),
        }
    }

    /// The time at the start of the step, or of its current part.
    pub fn time(&self) -> f64 {
        self.now.time
    }

    /// The problem last assembled. Its bodies are the island's moving ones.
    pub fn problem(&self) -> &Problem {
        &self.system.problem
    }

    /// The impulses and velocities found so far.
    pub fn solution(&self) -> &Solution {
        &self.system.solution
    }

    /// The gap at which a joint counts as closed, in a step of length `h`.
    pub fn gap_tolerance(&self, h: f64) -> f64 {
        self.options
            .gap_tolerance
            .max(self.options.tolerance.map_or(0.0, |residual| 3.0 * h * residual))
    }

    /// Makes the step report `status`, unless it has a worse one.
    pub fn flag(&mut self, status: Status) {
        self.report.status = self.report.status.max(status);
    }

    /// Whether being still now means staying still: nothing in it changes with time alone.
    pub(crate) fn may_sleep(&self) -> bool {
        let actuators = &self.model.parts().actuators.items;
        let is_instant = |planned: &plan::PlannedActuator| {
            actuators[planned.index].dynamics == Dynamics::Instant
        };
        self.plan.loads.is_empty()
            && self.plan.actuators.iter().all(is_instant)
            && !self.needs_easing()
    }

    pub(crate) fn report(&self) -> &StepReport {
        &self.report
    }

    fn require(&self, stage: Stage, caller: &str) -> Result<(), Error> {
        let needed = match stage {
            _ if self.stage >= stage => return Ok(()),
            Stage::Start | Stage::Midpoint | Stage::Predicted => "predict",
            Stage::Assembled => "assemble",
            Stage::Advanced => "advance",
        };
        Err(Error::invalid("integrator", format!("called {caller} before {needed}")))
    }

    #[cold]
    fn non_finite(&self, body: usize) -> Error {
        let name = &self.model.parts().bodies.items[self.plan.bodies[body] as usize].name;
        Error::NonFinite { body: name.clone(), time: self.now.time }
    }
}
