//! Solving, advancing to a trial pose, and correcting the problem by what is measured there.

use linkwork_assembly::Form;
use linkwork_constraints::{BodyPose, Unit};
use linkwork_math::Twist;
use linkwork_solvers::{Report, Settings, Status};

use super::assemble::{Bias, STOPS};
use super::evaluate::At;
use super::system::{Source, System};
use super::{Island, Stage, Trial};
use crate::Error;
use crate::state::Part;

/// The residual at which a step has converged, unless the options name one.
pub(super) const DEFAULT_TOLERANCE: f64 = 1e-6;
/// The residual to aim for by default, so that a resting contact creeps by nanometres a second.
const DEFAULT_TARGET: f64 = 1e-9;
const STILL_TARGET: f64 = 1e-11;
/// An overrun stop counts as this share of an equally open joint, since it cannot tear anything.
const STOP_WEIGHT: f64 = 0.01;

impl Island {
    /// Solves the problem, starting from the present solution.
    pub fn solve(&mut self, h: f64) -> Result<Status, Error> {
        self.require(Stage::Assembled, "solve")?;
        let mut settings =
            Settings::with_tolerance(self.options.tolerance.unwrap_or(DEFAULT_TOLERANCE));
        if self.options.tolerance.is_none() {
            if !self.plan.units.is_empty() {
                // A residual r opens a joint by h r.
                settings.tolerance = settings.tolerance.min(0.2 * self.options.gap_tolerance / h);
            }
            if self.system.problem.has_inequalities() {
                settings.target = self.target();
            }
            settings.target = settings.target.min(settings.tolerance);
        }
        settings.iterations = self.options.iterations;
        self.last_solve = self.solve_with(&settings)?;
        Ok(self.solve_status())
    }

    /// The residual to aim for. The forces that stopped a creeping island would set it creeping back,
    /// so one that stands still must meet a lower target; then its warm start lasts for many steps.
    fn target(&self) -> f64 {
        let speed = |v: &Twist| v.linear.amax().max(v.angular.amax());
        let mut targets = self.motion().1.iter().map(|velocity| 10.0 * speed(velocity));
        let highest = targets
            .try_fold(STILL_TARGET, |most, next| (next < DEFAULT_TARGET).then_some(most.max(next)));
        highest.unwrap_or(DEFAULT_TARGET)
    }

    /// The last solve's status, judged by the step's tolerance and not the tighter one asked for.
    pub(super) fn solve_status(&self) -> Status {
        let is_enough =
            self.last_solve.residual.value <= self.options.tolerance.unwrap_or(DEFAULT_TOLERANCE);
        if is_enough {
            Status::Converged
        } else {
            self.last_solve.status.max(Status::IterationLimit)
        }
    }

    pub(super) fn solve_with(&mut self, settings: &Settings) -> Result<Report, Error> {
        let system = &mut self.system;
        if system.sources.is_empty() {
            return Ok(Report::default());
        }
        let report = system.solve(settings)?;
        let sizes = (system.solution.impulses.len(), system.solution.velocities.len());
        if sizes != (system.problem.row_count(), system.problem.free_velocities().len()) {
            return Err(Error::invalid(
                format!("solver {:?}", self.solver.name()),
                "changed the size of the solution",
            ));
        }
        self.report.solves += 1;
        self.report.iterations += report.iterations;
        self.report.factorizations += report.factorizations;
        Ok(report)
    }

    /// Moves the trial poses by the solution's velocities: x⁺ = x + h v, R⁺ = exp(h ω) R. Returns how
    /// far they are from closing the joints and respecting the stops, in metres or radians.
    pub fn advance(&mut self, h: f64) -> Result<f64, Error> {
        self.require(Stage::Assembled, "advance")?;
        self.take_velocities();
        self.move_trial(h);
        self.measure_coordinates(|in_every_pass| in_every_pass);
        self.measure_joints();
        let mut gap = self.open_gap();
        if self.system.problem.has_inequalities() {
            for &joint in self.plan.tracked.iter().filter(|&&joint| self.is_near_stop[joint]) {
                for coordinate in self.plan.joints[joint].coordinates.range() {
                    for (stop, _) in
                        STOPS.into_iter().filter(|(stop, _)| self.is_in_reach(coordinate, *stop, h))
                    {
                        gap = gap.max(-STOP_WEIGHT * self.trial_clearance(coordinate, stop));
                    }
                }
            }
        }
        self.stage = Stage::Advanced;
        Ok(gap)
    }

    pub(super) fn take_velocities(&mut self) {
        let solved = self.system.solution.velocities.as_chunks::<6>().0;
        self.trial
            .velocities
            .iter_mut()
            .zip(solved)
            .for_each(|(to, from)| *to = Twist::from(*from));
    }

    pub(super) fn move_trial(&mut self, h: f64) {
        (self.trial.time, self.trial.has_all_values) = (self.now.time + h, false);
        let count =
            if self.plan.has_kinematic { self.plan.bodies.len() } else { self.plan.moving() };
        let Trial { poses, velocities, .. } = &mut self.trial;
        BodyPose::move_all(&self.now.poses, velocities, h, &mut poses[..count]);
    }

    /// Changes the bias of joints and stops so that the next solve, with the same matrix, removes the
    /// errors at the trial: b ← J v − φ / h.
    pub fn correct(&mut self, h: f64) -> Result<(), Error> {
        self.require(Stage::Advanced, "correct")?;
        self.corrections += 1;
        // J v = b on the rows of a solved equality.
        if !self.last_solve.converged() || self.system.problem.has_inequalities() {
            self.take_up_slack(h);
        }
        let (gain, System { problem, locked_rows, .. }) = (1.0 / h, &mut self.system);
        for (own, rows) in locked_rows.iter() {
            let errors = self.trial.errors[own.clone()].iter().zip(&self.plan.units[own.clone()]);
            let held = self.held.get(own).unwrap_or_default();
            for (k, (bias, (error, unit))) in
                problem.bias_mut()[rows].iter_mut().zip(errors).enumerate()
            {
                let open = error - held.get(k).unwrap_or(&0.0);
                *bias -= if *unit == Unit::Velocity { 0.0 } else { gain * open };
            }
        }
        Ok(())
    }

    /// Sets b ← J v on the joints of an unfinished solve, and corrects the stops.
    fn take_up_slack(&mut self, h: f64) {
        for index in 0..self.system.sources.len() - self.contacts.len() {
            let System { problem, solution, sources, .. } = &self.system;
            let group = &problem.groups()[index];
            let first = group.rows().start;
            match sources[index] {
                Source::Joint { first_row, locked, .. } if !self.last_solve.converged() => {
                    let slack = problem.row_velocities(group, solution);
                    let units = &self.plan.units[first_row as usize..][..locked as usize];
                    for k in (0..units.len()).filter(|&k| units[k] != Unit::Velocity) {
                        self.system.problem.bias_mut()[first + k] += slack[k];
                    }
                }
                Source::Coordinate(coordinate, part @ (Part::LowerStop | Part::UpperStop)) => {
                    let (stop, _) = STOPS[usize::from(part == Part::UpperStop)];
                    let change = problem.row_velocities(group, solution)[0]
                        - stop.inward() * self.trial_clearance(coordinate as usize, stop) / h;
                    self.system.problem.bias_mut()[first] += change;
                }
                _ => {}
            }
        }
    }

    /// Like [`correct`](Self::correct), but with the Jacobians of the trial poses, for when those of
    /// the start are too far off. The solution stays, so later changes act along the new rows.
    pub fn relinearize(&mut self, h: f64) -> Result<(), Error> {
        self.require(Stage::Advanced, "relinearize")?;
        self.corrections += 1;
        self.measure_coordinates(|in_every_pass| !in_every_pass);
        self.linearize(At::Trial(h));
        let free_energy = || self.kinetic_energy(self.system.problem.free_velocities());
        self.free_energy = Some(self.free_energy.unwrap_or_else(free_energy));
        let Form::Bodies(bodies) = self.system.problem.form() else { return Ok(()) };
        self.scratch.masses.clear();
        self.scratch.masses.extend(bodies.masses());
        self.system.clear();
        for mass in &self.scratch.masses {
            self.system.problem.add_body(*mass, Twist::ZERO)?;
        }
        self.add_step_rows(h, Bias::Closed)?;

        // v* = v − M⁻¹ Jᵀ p keeps the velocities in agreement with the impulses.
        let (system, response) = (&mut self.system, &mut self.scratch.solution);
        system.problem.free_velocities_mut().fill(0.0);
        response.impulses.clone_from(&system.solution.impulses);
        system.problem.update_velocities(response);
        let solved = system.solution.velocities.iter().zip(&response.velocities);
        system
            .problem
            .free_velocities_mut()
            .iter_mut()
            .zip(solved)
            .for_each(|(free, (v, dv))| *free = v - dv);
        Ok(())
    }

    /// The largest angle by which a body with a joint turns in the trial, if there is one.
    pub fn largest_turn(&self, h: f64) -> f64 {
        if self.stage == Stage::Start {
            return 0.0;
        }
        let spins =
            self.plan.slots.iter().filter_map(|&body| self.trial.velocities.get(body as usize));
        let larger = |most: f64, next: f64| if next > most { next } else { most };
        h * spins.map(|velocity| velocity.angular.norm_squared()).fold(0.0, larger).sqrt()
    }

    /// Whether the trial is beyond a stop that seemed too far away to need a row. If so, that stop
    /// gets one when the step is tried again.
    pub fn overran_stop(&mut self, h: f64) -> bool {
        if matches!(self.stage, Stage::Start | Stage::Predicted) {
            return false;
        }
        self.measure_coordinates(|in_every_pass| !in_every_pass);
        self.trial.has_all_values = true;
        if !self.plan.has_limits {
            return false;
        }
        let mut has_overrun = false;
        for coordinate in 0..self.plan.coordinates.len() {
            let is_overrun = |stop| {
                self.trial_clearance(coordinate, stop) < 0.0
                    && !self.is_in_reach(coordinate, stop, h)
            };
            if STOPS.iter().any(|(stop, _)| is_overrun(*stop)) {
                (self.guarded[coordinate], has_overrun) = (true, true);
            }
        }
        has_overrun
    }
}
