//! The stages that integrators are made of. This file keeps their order, and `step` does the work.

use std::sync::Arc;

use linkwork_assembly::{Problem, Solution};
use linkwork_constraints::BodyPose;
use linkwork_math::Twist;
use linkwork_solvers::{Solver, Status};

use crate::step::compensation::{Sums, compensated, sum_up, take_back_gain};
use crate::step::data::Data;
use crate::step::euler::Euler;
use crate::step::euler::predict::is_judged;
use crate::step::exchange;
use crate::step::implicit::general::General;
use crate::step::implicit::midpoint;
use crate::step::implicit::passes::{Passes, Turning};
use crate::step::project::{Projection, needs_easing};
use crate::step::rows::coordinate::guard_overrun_stops;
use crate::step::rows::joint::Aim;
use crate::step::sweep::Sweeper;
use crate::step::system::System;
use crate::step::trace::Phase;
use crate::step::{reach, runaway};
use crate::{Dynamics, Error, Inertia, Model, Options, State, Substep};

/// What the rows of joints ask for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bias {
    /// To close the joints at the end of the step: b = J v − φ / h, with v and φ those of the
    /// step taken at the velocities that [`Island::predict`] guessed.
    Closed,
    /// b = −α φ / h with φ at the start of the step, and a compliance β on every joint row.
    Baumgarte {
        /// α.
        alpha: f64,
        /// β.
        beta: f64,
    },
}

/// Bodies that joints and contacts connect, during one step. An [`Integrator`](crate::Integrator)
/// advances it by calling these stages:
///
/// [`predict`](Self::predict) → [`assemble`](Self::assemble) → [`solve`](Self::solve) →
/// [`advance`](Self::advance) → [`commit`](Self::commit)
///
/// Up to `commit` they work on a *trial* end of the step, so any of them can be repeated, and the
/// step can be split. Those from one `predict` to its `commit` take the same `h`. A stage that is
/// called too early returns an error.
///
/// Those are the stages of symplectic Euler. The `*_midpoint` ones are the midpoint rule's, and
/// [`substep`](Self::substep) gives general ones for any other scheme.
pub struct Island {
    pub(crate) data: Data,
    sweeper: Option<Box<Sweeper>>,
    euler: Euler,
    passes: Option<Box<Passes>>,
    general: Option<Box<General>>,
    easing: LazyProjection,
    closing: LazyProjection,
    reflecting: LazyProjection,
    /// The scheme that was started last, and its last stage whose results are in place.
    scheme: Scheme,
    stage: Stage,
}

/// One that is made when it is first needed.
type LazyProjection = Option<Box<Projection>>;

#[derive(Clone, Copy, PartialEq)]
enum Scheme {
    Sweep,
    Euler,
    Implicit,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Idle,
    Started,
    Assembled,
    Advanced,
}

impl Island {
    /// The time at the start of the step, or of its current substep.
    pub fn time(&self) -> f64 {
        self.data.now.time
    }

    /// The problem last assembled. Its bodies are the island's moving ones.
    pub fn problem(&self) -> &Problem {
        &self.system().problem
    }

    /// The impulses and velocities found so far.
    pub fn solution(&self) -> &Solution {
        &self.system().solution
    }

    /// The gap at which a joint counts as closed, in a step of length `h`.
    pub fn gap_tolerance(&self, h: f64) -> f64 {
        self.data.gap_tolerance(h)
    }

    /// Whether this step has spent its [budget](crate::Options::budget), and so should not be split
    /// or tried again.
    pub fn is_over_budget(&self) -> bool {
        self.data.budget_left() == 0
    }

    /// Makes the step report `status`, unless it has a worse one.
    pub fn flag(&mut self, status: Status) {
        self.data.flag(status);
    }

    /// Takes and commits a whole step of symplectic Euler in joint space, easing included, and returns
    /// whether it did. It does not if the solver wants the full rows, if the island has no joint tree or
    /// too large a one, if a load has springs, if something bounces, or if the links whip or are loaded too heavily for `h`.
    /// [`problem`](Self::problem) knows nothing of such a step.
    pub fn sweep(&mut self, h: f64) -> Result<bool, Error> {
        require_length(h, "sweep")?;
        let plan = &self.data.plan;
        if plan.joints.is_empty()
            || plan.has_stiff_loads
            || (!plan.slanted.is_empty() && reach::is_exceeded(&self.data))
            || !self.data.solver.allows_tree_elimination()
        {
            return Ok(false);
        }
        self.leave_scheme();
        let is_taken = self.sweeper.get_or_insert_default().step(&mut self.data, h)?;
        if is_taken {
            self.scheme = Scheme::Sweep;
            // Easing that had to be cut short can leave a loop ajar.
            if self.data.report.gap.largest() > self.gap_tolerance(h) {
                close(&mut self.data, &mut self.closing, h)?;
                self.data.is_projected = false;
            }
        }
        Ok(is_taken)
    }

    /// Begins to advance by `h` seconds with the general stages.
    pub fn substep(&mut self, h: f64) -> Result<Substep<'_>, Error> {
        require_length(h, "substep")?;
        (self.scheme, self.stage) = (Scheme::Implicit, Stage::Idle);
        let passes =
            self.passes.get_or_insert_with(|| Box::new(Passes::new(self.data.solver.as_ref())));
        Ok(Substep::new(&mut self.data, passes, self.general.get_or_insert_default(), h))
    }

    /// Starts a problem with the bodies' masses and v* = v + h M⁻¹ (f − C), for a step of length `h`.
    /// The trial velocities become a guess at the solution: as if the last steps' torques went on.
    pub fn predict(&mut self, h: f64, inertia: Inertia) -> Result<(), Error> {
        require_length_or_zero(h, "predict")?;
        (self.scheme, self.stage) = (Scheme::Euler, Stage::Idle);
        self.euler.predict(&mut self.data, h, inertia)?;
        self.stage = Stage::Started;
        Ok(())
    }

    /// Adds the rows of every joint, limit, drive and contact, and starts the solution from the last
    /// step's forces. It follows [`predict`](Self::predict).
    pub fn assemble(&mut self, h: f64, bias: Bias) -> Result<(), Error> {
        if (self.scheme, self.stage) != (Scheme::Euler, Stage::Started) {
            return Err(Error::invalid("integrator", "must call predict before each assemble"));
        }
        require_length(h, "assemble")?;
        let aim = match bias {
            Bias::Closed => Aim::Closed,
            Bias::Baumgarte { alpha, beta } => Aim::Baumgarte { alpha, beta },
        };
        self.euler.assemble(&self.data, h, aim)?;
        self.euler.straighten_contacts(&mut self.data, h)?;
        self.stage = Stage::Assembled;
        Ok(())
    }

    /// Solves the problem, starting from the present solution.
    pub fn solve(&mut self, h: f64) -> Result<Status, Error> {
        self.require(Stage::Assembled, "solve", h)?;
        self.euler.solve(&mut self.data, h)
    }

    /// Moves the trial poses by the solution's velocities: x⁺ = x + h v, R⁺ = exp(h ω) R. Returns how
    /// far they are from closing the joints and respecting the stops, in metres or radians.
    pub fn advance(&mut self, h: f64) -> Result<f64, Error> {
        if !self.has_reached(Stage::Assembled) {
            return Err(too_early("advance", "assemble"));
        }
        require_length_or_zero(h, "advance")?;
        self.stage = Stage::Advanced;
        Ok(self.euler.advance(&self.data, h))
    }

    /// Changes the bias of joints and stops so that the next solve, with the same matrix, removes the
    /// errors at the trial: b ← J v − φ / h.
    pub fn correct(&mut self, h: f64) -> Result<(), Error> {
        self.require(Stage::Advanced, "correct", h)?;
        self.euler.correct(&mut self.data, h)
    }

    /// Like [`correct`](Self::correct), but with the Jacobians of the trial poses, for when those of
    /// the start are too far off. The solution stays, so later changes act along the new rows.
    pub fn relinearize(&mut self, h: f64) -> Result<(), Error> {
        self.require(Stage::Advanced, "relinearize", h)?;
        self.euler.relinearize(&mut self.data, h).inspect_err(|_| self.stage = Stage::Idle)
    }

    /// Solves again for the velocities that the step ends with, so that each contact and stop that was
    /// struck gives back its restitution times the speed of impact, as far as that adds no energy. A blow
    /// passes along bodies that touch. The trial poses stay.
    pub fn bounce(&mut self, h: f64) -> Result<(), Error> {
        self.require(Stage::Advanced, "bounce", h)?;
        if !self.data.notes.is_on {
            return self.euler.bounce(&mut self.data, h);
        }
        let arrival = self.euler.attempt.system.solution.velocities.clone();
        self.data.notes.add_system(Phase::Step, &self.data.plan, &self.euler.attempt.system, h);
        self.euler.bounce(&mut self.data, h)?;
        self.data.notes.add_bounce(&self.data.plan, &self.euler.attempt.system, &arrival, h);
        Ok(())
    }

    /// Accepts the trial poses and the solution's velocities, and keeps the forces λ = p / h.
    pub fn commit(&mut self, h: f64) -> Result<(), Error> {
        self.require(Stage::Advanced, "commit", h)?;
        self.stage = Stage::Idle;
        self.euler.commit(&mut self.data, h)
    }

    /// The largest angle by which a body with a joint turns in the trial, if there is one.
    pub fn largest_turn(&self, h: f64) -> f64 {
        match (self.stage, self.scheme, &self.passes) {
            (Stage::Idle, ..) => 0.0,
            (_, Scheme::Implicit, Some(passes)) => passes.trial.largest_turn(&self.data, h),
            _ => self.euler.attempt.trial.largest_turn(&self.data, h),
        }
    }

    /// Whether the trial is beyond a stop that seemed too far away to need a row. If so, that stop
    /// gets one when the step is tried again.
    pub fn overran_stop(&mut self, h: f64) -> bool {
        let trial = match (self.stage, self.scheme, &mut self.passes) {
            (Stage::Idle, ..) | (Stage::Started, Scheme::Euler, _) => return false,
            (_, Scheme::Implicit, Some(passes)) => &mut passes.trial,
            _ => &mut self.euler.attempt.trial,
        };
        guard_overrun_stops(&mut self.data, trial, h)
    }

    /// Whether the joints and their stops alone would more than double the kinetic energy that v* has.
    /// Near a singular pose, closing a small gap can take any amount. Joints to a kinematic body may
    /// do work, and an iterative solver must spend some to close its gaps, so those never count.
    pub fn joints_add_energy(&self) -> bool {
        self.has_reached(Stage::Assembled) && self.euler.joints_add_energy(&self.data)
    }

    /// Whether the trial has noticeably more energy than the forces put in. The rows are those of the
    /// start, so that happens where they turn fast, as near gimbal lock. A shorter step helps. If a
    /// trial with a gross gain is committed all the same, the step is reported as not converged.
    pub fn gains_energy(&mut self, h: f64) -> bool {
        self.has_reached(Stage::Advanced) && self.euler.gains_energy(&self.data, h)
    }

    /// Runs `steps`, which commit steps of symplectic Euler that add up to `h`. If nothing works on the
    /// island and it has gained energy all the same, it is slowed by that much. A large island
    /// with joints alone is left as it is.
    pub fn without_gain(
        &mut self,
        h: f64,
        steps: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        require_length(h, "without_gain")?;
        if !is_judged(&self.data) && !self.data.plan.has_limits && self.data.contacts.is_empty() {
            return steps(self);
        }
        let before = sum_up(&self.data);
        steps(self)?;
        take_back_gain(&mut self.data, &before, h);
        Ok(())
    }

    /// Whether the solution loads the joints far more than [`Inertia::Stiffened`] allowed for, as
    /// when a chain snaps taut. Such a step would gain energy. If so, these forces replace the last
    /// step's, and the step should be tried again from [`predict`](Self::predict).
    pub fn underrated_load(&mut self, h: f64) -> bool {
        self.has_reached(Stage::Assembled) && self.euler.underrated_load(&mut self.data, h)
    }

    /// Moves overlapping bodies apart, and coordinates back inside their limits, by a little each
    /// step and without giving them any velocity. It follows [`commit`](Self::commit).
    pub fn ease_apart(&mut self, h: f64) -> Result<(), Error> {
        if !needs_easing(&self.data) {
            return Ok(());
        }
        self.leave_scheme();
        ease(&mut self.data, &mut self.easing, &mut self.closing, h)
    }

    /// Like [`ease_apart`](Self::ease_apart), which moves bodies and so changes their angular momentum
    /// and energy. An island that floats free is then given the spin that makes up for the first,
    /// and a moving island is slowed by up to 0.5% to pay for any gain of the second.
    pub fn ease_apart_conserving(&mut self, h: f64) -> Result<(), Error> {
        if !needs_easing(&self.data) || self.data.is_disturbed() {
            return self.ease_apart(h);
        }
        self.leave_scheme();
        compensated(&mut self.data, |data| ease(data, &mut self.easing, &mut self.closing, h))
    }

    /// Closes what an unconverged step left open of the joints, by moving the poses alone. It follows
    /// [`commit`](Self::commit). A solver that is not direct would fare no better at this than at
    /// the step, so with one it does nothing.
    pub fn close_gaps(&mut self, h: f64) -> Result<(), Error> {
        require_length(h, "close_gaps")?;
        self.leave_scheme();
        if self.data.solver.is_direct() {
            close(&mut self.data, &mut self.closing, h)
        } else {
            Ok(())
        }
    }

    /// Begins a step of the midpoint rule, with the present velocities as the first trial. Passes of
    /// [`assemble_midpoint`](Self::assemble_midpoint), [`solve_midpoint`](Self::solve_midpoint) and
    /// [`advance_midpoint`](Self::advance_midpoint) follow.
    pub fn start_midpoint(&mut self, h: f64) {
        let new = || Box::new(Passes::new(self.data.solver.as_ref()));
        self.passes.get_or_insert_with(new).start(&self.data, h, Turning::Cayley);
        (self.scheme, self.stage) = (Scheme::Implicit, Stage::Started);
    }

    /// Gives up the passes since [`start_midpoint`](Self::start_midpoint), and their forces.
    pub fn abandon_midpoint(&mut self) {
        let is_started = self.scheme == Scheme::Implicit && self.stage > Stage::Idle;
        if let Some(passes) = self.passes.as_ref().filter(|_| is_started) {
            passes.abandon(&mut self.data);
            self.leave_scheme();
        }
    }

    /// Poses the problem whose solution is the next mean velocities, linearised about the trial.
    /// Its impulses are those of the whole step, so its masses are twice the bodies'.
    pub fn assemble_midpoint(&mut self, h: f64) -> Result<(), Error> {
        let (passes, data) = self.midpoint(Stage::Started, "assemble_midpoint", h)?;
        midpoint::assemble(passes, data, h)?;
        self.stage = Stage::Assembled;
        Ok(())
    }

    /// Solves that problem as precisely as conservation needs.
    pub fn solve_midpoint(&mut self, h: f64) -> Result<Status, Error> {
        let (passes, data) = self.midpoint(Stage::Assembled, "solve_midpoint", h)?;
        passes.solve(data, h)
    }

    /// Makes the solution the trial. Returns how much that changed the velocities, in multiples of
    /// what round-off and the solver's residual explain, or the gap in multiples of its tolerance if
    /// that is more. At 1 or less, the passes have settled.
    pub fn advance_midpoint(&mut self, h: f64) -> Result<f64, Error> {
        let (passes, data) = self.midpoint(Stage::Assembled, "advance_midpoint", h)?;
        let change = passes.advance(data, h);
        if change.is_finite() {
            self.stage = Stage::Advanced;
        }
        Ok(change)
    }

    /// Moves the trial to where the passes so far suggest that they will settle.
    pub fn extrapolate_midpoint(&mut self, h: f64) -> Result<(), Error> {
        let (passes, data) = self.midpoint(Stage::Advanced, "extrapolate_midpoint", h)?;
        passes.extrapolate(data, h);
        self.stage = Stage::Started;
        Ok(())
    }

    /// The share of the kinetic energy that the trial's end velocities have across the joints. It is
    /// large where a link snaps round within the step, and zero with impacts or driven joints.
    pub fn midpoint_violation(&mut self, h: f64) -> Result<f64, Error> {
        let (passes, data) = self.midpoint(Stage::Advanced, "midpoint_violation", h)?;
        midpoint::violating_share(passes, data, h)
    }

    /// Accepts the trial, with the end velocities whose mean it was. One more solve makes those obey
    /// the joints at the same energy, or, where a contact, a limit or dry friction took an impulse,
    /// finds the velocities after the impact.
    pub fn commit_midpoint(&mut self, h: f64) -> Result<(), Error> {
        let (passes, data) = self.midpoint(Stage::Advanced, "commit_midpoint", h)?;
        midpoint::commit(passes, data, h)?;
        self.stage = Stage::Idle;
        Ok(())
    }

    pub(crate) fn new(model: &Model, solver: &Arc<dyn Solver>, options: &Options) -> Self {
        let (data, euler) = (Data::new(model, solver, options), Euler::new(solver.as_ref()));
        let (scheme, stage) = (Scheme::Euler, Stage::Idle);
        Self {
            data,
            sweeper: None,
            euler,
            passes: None,
            general: None,
            easing: None,
            closing: None,
            reflecting: None,
            scheme,
            stage,
        }
    }

    /// Makes these mechanisms the island's members.
    pub(crate) fn set_members(&mut self, mechanisms: &[u32], state: &State) -> Result<(), Error> {
        if self.data.plan.mechanisms != mechanisms {
            self.data.set_members(mechanisms, state)?;
            self.euler.make_room(&self.data);
            self.sweeper.iter_mut().for_each(|sweeper| sweeper.forget_plan());
        }
        Ok(())
    }

    /// Starts a step from `state`, with no contacts yet.
    pub(crate) fn gather(&mut self, state: &State) {
        exchange::gather(&mut self.data, state);
        self.stage = Stage::Idle;
        if !state.flags.rates_known && self.data.plan.coordinate_entry_count > 0 {
            self.euler.measure_rates(&mut self.data);
        }
        if state.flags.loose {
            self.euler.hold_loose_gaps(&mut self.data);
        }
    }

    /// Ends the step that `integrator` took from `start`.
    pub(crate) fn finish(&mut self, integrator: &str, start: &State) -> Result<(), Error> {
        self.leave_scheme();
        if !self.data.plan.loads.is_empty() && self.scheme != Scheme::Implicit {
            runaway::check(&mut self.data, start);
        }
        if !self.data.plan.slanted.is_empty() && self.scheme != Scheme::Sweep {
            reach::turn_back(&mut self.data, &mut self.reflecting)?;
        }
        self.data.end_step(integrator)
    }

    /// What [`without_gain`](Self::without_gain) does, for a whole step that was taken in substeps. A free
    /// body needs none of it, and nor do the implicit schemes.
    #[cfg_attr(not(feature = "collision"), allow(dead_code))]
    pub(crate) fn take_back_gain(&mut self, before: &Sums) {
        if self.scheme != Scheme::Implicit && !self.data.plan.joints.is_empty() {
            let h = self.data.options.timestep;
            take_back_gain(&mut self.data, before, h);
        }
    }

    /// The model's indices of the moving bodies.
    pub(crate) fn moving_bodies(&self) -> impl ExactSizeIterator<Item = usize> {
        self.data.moving_bodies()
    }

    /// The poses and velocities of the moving bodies.
    #[cfg_attr(not(feature = "collision"), allow(dead_code))]
    pub(crate) fn motion(&self) -> (&[BodyPose], &[Twist]) {
        let (now, moving) = (&self.data.now, self.data.plan.moving());
        (&now.poses[..moving], &now.velocities[..moving])
    }

    /// Whether being still now means staying still: nothing in it changes with time alone.
    pub(crate) fn may_sleep(&self) -> bool {
        let (plan, actuators) = (&self.data.plan, &self.data.model.parts().actuators.items);
        plan.loads.is_empty()
            && !plan.joints.iter().flat_map(|joint| &joint.constraint).any(|c| c.depends_on_time())
            && plan.actuators.iter().all(|own| actuators[own.index].dynamics == Dynamics::Instant)
            && !needs_easing(&self.data)
    }

    /// If the last step was a sweep, its problem in full rows, with the island at its start.
    pub(crate) fn swept_problem(&self) -> Result<Option<(Data, System)>, Error> {
        let sweeper = self.sweeper.as_ref().filter(|_| self.scheme == Scheme::Sweep);
        sweeper.map(|sweeper| sweeper.full_rows(&self.data)).transpose()
    }

    /// That of the scheme that was started last.
    pub(crate) fn system(&self) -> &System {
        match (self.scheme, &self.passes) {
            (Scheme::Implicit, Some(passes)) => &passes.system,
            _ => &self.euler.attempt.system,
        }
    }

    /// Gives up any trial, and lets the solver reuse its memory.
    fn leave_scheme(&mut self) {
        self.stage = Stage::Idle;
        match (self.scheme, &mut self.passes) {
            (Scheme::Implicit, Some(passes)) => passes.system.release(),
            _ => self.euler.attempt.system.release(),
        }
    }

    fn has_reached(&self, stage: Stage) -> bool {
        self.scheme == Scheme::Euler && self.stage >= stage
    }

    fn require(&self, stage: Stage, caller: &str, h: f64) -> Result<(), Error> {
        match stage {
            _ if self.has_reached(stage) => require_length(h, caller),
            Stage::Advanced => Err(too_early(caller, "advance")),
            _ => Err(too_early(caller, "assemble")),
        }
    }

    /// The midpoint rule's memory, if it has reached `stage`.
    fn midpoint(
        &mut self,
        stage: Stage,
        caller: &str,
        h: f64,
    ) -> Result<(&mut Passes, &mut Data), Error> {
        require_length(h, caller)?;
        let is_started = self.scheme == Scheme::Implicit && self.stage > Stage::Idle;
        match self.passes.as_deref_mut().filter(|_| is_started) {
            Some(passes) if self.stage >= stage => Ok((passes, &mut self.data)),
            Some(_) if stage == Stage::Advanced => Err(too_early(caller, "advance_midpoint")),
            Some(_) => Err(too_early(caller, "assemble_midpoint")),
            None => Err(too_early(caller, "start_midpoint")),
        }
    }
}

fn ease(
    data: &mut Data,
    easing: &mut LazyProjection,
    closing: &mut LazyProjection,
    h: f64,
) -> Result<(), Error> {
    require_length(h, "ease_apart")?;
    Projection::in_slot(easing, data.solver.as_ref()).ease(data, h)?;
    close(data, closing, h)
}

fn close(data: &mut Data, closing: &mut LazyProjection, h: f64) -> Result<(), Error> {
    if data.plan.units.is_empty() {
        return Ok(());
    }
    Projection::in_slot(closing, data.solver.as_ref()).close_after_step(data, h)
}

#[cold]
fn too_early(caller: &str, needed: &str) -> Error {
    Error::invalid("integrator", format!("called {caller} before {needed}"))
}

/// For a stage that does not divide by h.
fn require_length_or_zero(h: f64, caller: &str) -> Result<(), Error> {
    if h == 0.0 { Ok(()) } else { require_length(h, caller) }
}

/// Forces are impulses over h, so a substep must take some time.
fn require_length(h: f64, caller: &str) -> Result<(), Error> {
    if h > 0.0 && h.is_finite() {
        return Ok(());
    }
    Err(Error::invalid(
        "integrator",
        format!("called {caller} with h = {h}, which must be above zero"),
    ))
}
