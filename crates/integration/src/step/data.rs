//! What every scheme reads of an island, and writes when it commits.

use std::sync::Arc;

use linkwork_constraints::{BodyPose, ContactRows, Context};
use linkwork_math::Twist;
use linkwork_solvers::{Solver, Status, Team};

use super::local_contact::{ContactProperties, LocalContact, Surface};
use super::plan::{Plan, PlannedJoint};
use super::soft_law::SoftLock;
use super::source::Source;
use super::trace::Notes;
use crate::model::Spring;
use crate::state::{Cause, Variables};
use crate::{Contact, Error, Gap, Model, Options, Role, State, StepReport};

/// The residual at which a step has converged, unless the options name one.
const DEFAULT_TOLERANCE: f64 = 1e-6;
/// A joint more open than this is closed over several steps, since closing it at once would throw
/// its bodies. Only a step that did not converge leaves one.
pub(crate) const LOOSE_GAP: f64 = 1e-6;
/// The share of a loose gap that a step leaves in place.
const LOOSE_SHARE: f64 = 0.8;
/// The greatest speed at which a loose gap is closed, m/s or rad/s.
const LOOSE_SPEED: f64 = 1.0;

pub(crate) struct Data {
    pub model: Model,
    pub solver: Arc<dyn Solver>,
    /// The threads that its solves may use, while no other island is being stepped.
    pub team: Option<Arc<dyn Team>>,
    pub options: Options,
    pub plan: Plan,
    /// The variables at the start of the substep.
    pub now: Variables,
    pub contacts: Vec<LocalContact>,
    pub surfaces: Vec<Surface>,
    /// By locked row. Those of hard rows mean nothing.
    pub soft_locks: Vec<SoftLock>,
    /// The part of φ that the step leaves in place; empty unless a joint starts visibly open.
    pub held: Vec<f64>,
    /// For each coordinate, whether its stops get rows however far away they are.
    pub guarded: Vec<bool>,
    pub report: StepReport,
    /// The substeps of a step taken again that each add to its default budget.
    pub funded_substeps: u32,
    /// For how many steps in a row the tree sweep has not been taken where it suits.
    pub refusals: u32,
    /// Whether the step's velocities obey the joints at its end.
    pub is_projected: bool,
    /// What the integrator remembers for each velocity; empty if nothing.
    pub memory: Vec<[f64; 2]>,
    pub notes: Notes,
    /// The time that the substeps so far add up to, and their impulses.
    elapsed: f64,
    impulses: Vec<f64>,
}

/// Poses at which constraints are evaluated, in a step that began elsewhere.
#[derive(Clone, Copy)]
pub(crate) struct Moment<'a> {
    pub poses: &'a [BodyPose],
    pub time: f64,
    pub start_poses: &'a [BodyPose],
    pub start_values: &'a [f64],
    pub step: f64,
}

impl<'a> Moment<'a> {
    #[inline]
    pub fn context(&self, plan: &'a Plan, joint: &PlannedJoint) -> Context<'a> {
        Context::new(self.poses, &plan.slots[joint.slots.range()])
            .with_start_poses(self.start_poses)
            .with_last_coordinates(&self.start_values[joint.coordinates.range()])
            .with_time(self.time, self.step)
    }

    /// Writes a joint's entries of the island's coordinates. A coupling's terms must be there already.
    #[inline(always)]
    pub fn measure_values(&self, data: &'a Data, joint: &PlannedJoint, values: &mut [f64]) {
        if let Some(constraint) = &joint.constraint {
            constraint.coordinate_values(
                &self.context(&data.plan, joint),
                &mut values[joint.coordinates.range()],
            );
        } else {
            values[joint.coordinates.start()] =
                data.plan.terms(&data.model, joint, values).map(|term| term.1).sum();
        }
    }

    /// Writes a joint's entries of the island's φ, where the coordinates have these values.
    #[inline(always)]
    pub fn measure_errors(
        &self,
        plan: &'a Plan,
        joint: &PlannedJoint,
        values: &[f64],
        errors: &mut [f64],
    ) {
        let errors = &mut errors[joint.rows.range()];
        match &joint.constraint {
            Some(constraint) => constraint.error(&self.context(plan, joint), errors),
            None => errors[0] = values[joint.coordinates.start()],
        }
    }
}

impl Data {
    pub fn new(model: &Model, solver: &Arc<dyn Solver>, options: &Options) -> Self {
        let (model, solver, options) = (model.clone(), solver.clone(), *options);
        let (plan, now, contacts, held, guarded, report, elapsed, impulses) = Default::default();
        Self {
            model,
            solver,
            team: None,
            options,
            plan,
            now,
            contacts,
            surfaces: Vec::new(),
            soft_locks: Vec::new(),
            held,
            guarded,
            report,
            funded_substeps: 0,
            refusals: 0,
            is_projected: false,
            elapsed,
            impulses,
            memory: Vec::new(),
            notes: Notes::default(),
        }
    }

    /// Makes these mechanisms the members.
    pub fn set_members(&mut self, mechanisms: &[u32], state: &State) -> Result<(), Error> {
        self.plan.rebuild(&self.model, mechanisms, state, self.options.softness)?;
        // Only some steps use these, and those must not allocate either.
        let plan = &self.plan;
        make_room(&mut self.held, plan.units.len());
        let forces = plan.units.len() + 7 * plan.coordinates.len() + plan.actuators.len();
        make_room(&mut self.impulses, forces);
        Ok(())
    }

    /// Forgets the last step's contacts and report.
    #[inline]
    pub fn begin_step(&mut self) {
        (self.elapsed, self.report) = (0.0, StepReport::default());
        (self.is_projected, self.funded_substeps) = (true, 0);
        self.contacts.clear();
        self.surfaces.clear();
        self.held.clear();
        self.memory.clear();
        self.guarded.clear();
        self.guarded.resize(self.plan.coordinates.len(), false);
    }

    #[inline]
    pub fn add_contact(
        &mut self,
        state: &State,
        index: usize,
        contact: &Contact,
        properties: &ContactProperties,
    ) {
        let local = |body| self.plan.local(&self.model, body).map_or(u32::MAX, |k| k as u32);
        let last = self.contacts.last().filter(|last| last.colliders == contact.colliders);
        let (arms, bodies) =
            (contact.arms, last.map_or_else(|| properties.bodies.map(local), |last| last.bodies));
        let known = |k: usize| match bodies[k] {
            u32::MAX => state.variables.velocities[properties.bodies[k]].shifted(&arms[k]),
            _ => Twist::ZERO,
        };
        self.contacts.push(LocalContact {
            index,
            colliders: contact.colliders,
            bodies,
            arms,
            rows: ContactRows::new(&contact.normal, properties.coefficients),
            known: known(1) - known(0),
            gap: contact.gap,
            restitution: properties.restitution,
            wrench: contact.wrench,
            surface: u32::MAX,
        });
        #[cfg(feature = "collision")]
        if self.model.layout().surfaces.are_special(self.options.softness) {
            super::rows::surface::apply(self, state, contact, properties);
        }
    }

    /// What makes a contact soft.
    #[inline(always)]
    pub fn spring(&self, contact: &LocalContact) -> Option<&Spring> {
        self.surfaces.get(contact.surface as usize)?.spring.as_ref()
    }

    /// The model's indices of the moving bodies.
    #[inline]
    pub fn moving_bodies(&self) -> impl ExactSizeIterator<Item = usize> {
        self.plan.bodies[..self.plan.moving()].iter().map(|&body| body as usize)
    }

    #[inline]
    pub fn moment<'a>(&'a self, poses: &'a [BodyPose], time: f64) -> Moment<'a> {
        let (now, step) = (&self.now, self.options.timestep);
        Moment { poses, time, start_poses: &now.poses, start_values: &now.values, step }
    }

    /// The length of the list of [`velocities`](Self::velocities).
    pub fn velocity_count(&self) -> usize {
        6 * self.plan.moving() + self.plan.coordinates.len()
    }

    /// Lists each moving body's six velocities, and then each coordinate's rate if it has rows.
    pub fn velocities(&self, list: &mut Vec<f64>) {
        list.clear();
        list.extend(
            self.now.velocities[..self.plan.moving()].iter().flat_map(|&v| <[f64; 6]>::from(v)),
        );
        let first = list.len();
        list.resize(self.velocity_count(), 0.0);
        for k in self.plan.joints_with_rows().flat_map(|joint| joint.coordinates.range()) {
            list[first + k] = self.now.coordinates[k].rate;
        }
    }

    pub fn set_velocities(&mut self, list: &[f64]) {
        let (twists, rates) = list.split_at(6 * self.plan.moving());
        self.now
            .velocities
            .iter_mut()
            .zip(twists.as_chunks::<6>().0)
            .for_each(|(to, from)| *to = (*from).into());
        self.now.coordinates.iter_mut().zip(rates).for_each(|(state, rate)| state.rate = *rate);
    }

    /// The residual at which a step has converged.
    #[inline]
    pub fn tolerance(&self) -> f64 {
        self.options.tolerance.unwrap_or(DEFAULT_TOLERANCE)
    }

    /// The gap at which a joint counts as closed, in a step of length `h`.
    #[inline]
    pub fn gap_tolerance(&self, h: f64) -> f64 {
        let delivered = self.options.tolerance.map_or(0.0, |residual| 3.0 * h * residual);
        self.options.gap_tolerance.max(delivered)
    }

    /// What is left of this step's [budget](Options::budget). The default grows as the work of
    /// factoring a heap does, and joints need several solves to close. A substep costs far less than a
    /// whole step, but dozens of them cost more.
    pub fn budget_left(&self) -> u64 {
        let bodies = self.plan.moving() as f64 + 10.0;
        let rows = self.plan.units.len() + self.plan.coordinates.len() + 3 * self.contacts.len();
        let passes = if self.plan.units.is_empty() { 1.0 } else { 4.0 };
        let passes = passes * (1.0 + f64::from(self.funded_substeps) / 16.0);
        let default = (passes * (2e5 * bodies * bodies.sqrt() + 1e5 * rows as f64)) as u64;
        self.options.budget.unwrap_or(default).saturating_sub(self.report.operations)
    }

    /// Whether a kinematic body in motion touches or holds the island.
    pub fn is_disturbed(&self) -> bool {
        let held = self.now.velocities[self.plan.moving()..].iter();
        held.chain(self.contacts.iter().map(|contact| &contact.known)).any(|v| *v != Twist::ZERO)
    }

    /// Whether any contact or stop has restitution.
    #[inline]
    pub fn has_restitution(&self) -> bool {
        self.plan.has_lively_stops || self.contacts.iter().any(|own| own.restitution > 0.0)
    }

    /// The force last recorded for the first row from `source`, which is a solve's warm start.
    #[inline(always)]
    pub fn last_force(&self, source: Source) -> f64 {
        match source {
            Source::Joint { first_row, .. } => self.now.row_forces[first_row as usize],
            Source::Coordinate(k, cause) => self.now.coordinates[k as usize].forces[cause as usize],
            Source::Effort(k) => self.now.coordinates[k as usize].last_effort,
            Source::Actuator(k) => self.now.actuators[k as usize].force,
            Source::Contact(k) => self.contacts[k as usize].last_forces()[0],
            Source::Load(_) => 0.0,
        }
    }

    /// Whether a group from `source` is a soft contact, stop or joint.
    #[inline]
    pub fn is_soft(&self, source: Source) -> bool {
        match source {
            Source::Joint { first_row, .. } => !self.plan.is_hard(first_row as usize),
            Source::Contact(k) => self.spring(&self.contacts[k as usize]).is_some(),
            _ => source.stop().is_some_and(|(k, _)| self.plan.coordinates[k].has_soft_limits),
        }
    }

    /// Zeroes the forces of locked rows and coordinates, since some may get no row this time.
    #[inline]
    pub fn clear_forces(&mut self) {
        for state in &mut self.now.coordinates {
            (state.forces, state.last_effort) = ([0.0; 5], 0.0);
        }
        self.now.row_forces.fill(0.0);
    }

    /// Records the force of a law on one coordinate. Passive forces add up over a step's solves.
    #[inline(always)]
    pub fn record_force(&mut self, source: Source, force: f64) {
        let now = &mut self.now;
        match source {
            Source::Coordinate(k, Cause::Passive) => {
                now.coordinates[k as usize].forces[Cause::Passive as usize] += force
            }
            Source::Coordinate(k, cause) => {
                now.coordinates[k as usize].forces[cause as usize] = force
            }
            Source::Effort(k) => now.coordinates[k as usize].last_effort = force,
            Source::Actuator(k) => now.actuators[k as usize].force = force,
            Source::Joint { .. } | Source::Contact(_) | Source::Load(_) => {}
        }
    }

    /// Lets the next substep keep most of these errors, if they amount to a loose gap.
    #[inline]
    pub fn hold_loose_gaps(&mut self, gap: &Gap, errors: &[f64]) {
        self.held.clear();
        if gap.largest() > LOOSE_GAP {
            let closable = LOOSE_SPEED * self.options.timestep / gap.largest();
            let share = LOOSE_SHARE.max(1.0 - closable);
            self.held.extend(errors.iter().map(|error| share * error));
        }
    }

    /// Advances the time, the activations and the contacts' gaps over a substep in which the bodies
    /// had these mean velocities.
    #[inline]
    pub fn pass_time(&mut self, velocities: &[Twist], h: f64) {
        self.is_projected &= self.plan.joints.is_empty();
        for contact in &mut self.contacts {
            contact.gap += h * contact.separation(velocities);
        }
        let items = &self.model.parts().actuators.items[..];
        for (planned, state) in self.plan.actuators.iter().zip(&mut self.now.actuators) {
            let actuator = &items[planned.index];
            (_, state.activation) = actuator.activate(state.control, state.activation, h);
        }
        self.now.time += h;
        self.memory.clear();
    }

    /// Counts a substep of length `h` whose forces are recorded.
    #[inline]
    pub fn count_substep(&mut self, h: f64) {
        if h != self.options.timestep {
            if self.elapsed == 0.0 {
                self.impulses.clear();
            }
            self.impulses.resize(forces(&mut self.now, &mut self.contacts).count(), 0.0);
            let forces = forces(&mut self.now, &mut self.contacts);
            self.impulses.iter_mut().zip(forces).for_each(|(sum, force)| *sum += h * *force);
        }
        self.elapsed += h;
        self.report.substeps += 1;
    }

    /// Each contact's index, and its impulse over the substeps since it was added.
    #[cfg(feature = "collision")]
    pub fn contact_impulses(&self) -> impl Iterator<Item = (usize, linkwork_math::Wrench)> {
        let sums = self.impulses.as_rchunks::<6>().1.iter().rev();
        self.contacts.iter().rev().zip(sums).map(|(contact, &sum)| (contact.index, sum.into()))
    }

    /// Drops the contacts and their impulses, between two substeps.
    #[cfg(feature = "collision")]
    pub fn remove_contacts(&mut self) {
        self.impulses.truncate(self.impulses.len().saturating_sub(6 * self.contacts.len()));
        self.contacts.clear();
        self.surfaces.clear();
    }

    /// Ends the step that `integrator` took. Its forces are the mean of its substeps'.
    pub fn end_step(&mut self, integrator: &str) -> Result<(), Error> {
        let (elapsed, h) = (self.elapsed, self.options.timestep);
        if (elapsed - h).abs() > 1e-9 * h {
            let cause = format!("its commits add up to {elapsed} s, but the step is {h} s");
            return Err(Error::invalid(format!("integrator {integrator:?}"), cause));
        }
        if self.report.substeps > 1 {
            let forces = forces(&mut self.now, &mut self.contacts);
            forces.zip(&self.impulses).for_each(|(force, sum)| *force = sum / h);
        }
        Ok(())
    }

    /// Makes the step report `status`, unless it has a worse one.
    #[inline]
    pub fn flag(&mut self, status: Status) {
        self.report.status = self.report.status.max(status);
    }

    /// The role of row `row` of a group from `source`.
    pub fn role(&self, source: Source, row: usize) -> Role {
        let (parts, plan) = (self.model.parts(), &self.plan);
        let coordinate = |local: usize| {
            let joint = &plan.joints[plan.coordinates[local].joint];
            parts.joints.handle(joint.index as usize).coordinate(local - joint.coordinates.start())
        };
        match source {
            Source::Joint { joint, locked, .. } => {
                let joint = &plan.joints[joint as usize];
                match row.checked_sub(locked as usize) {
                    Some(k) => Role::Passive(coordinate(joint.coordinates.start() + k)),
                    None => Role::Joint(parts.joints.handle(joint.index as usize)),
                }
            }
            Source::Coordinate(local, cause) => {
                let role = match cause {
                    Cause::Passive => Role::Passive,
                    Cause::Drive => Role::Drive,
                    Cause::Friction => Role::Friction,
                    Cause::LowerStop | Cause::UpperStop => Role::Limit,
                };
                role(coordinate(local as usize))
            }
            Source::Load(local) => Role::Load(parts.loads.handle(plan.loads[local as usize].index)),
            Source::Effort(local) => Role::Drive(coordinate(local as usize)),
            Source::Actuator(local) => {
                Role::Actuator(parts.actuators.handle(plan.actuators[local as usize].index))
            }
            Source::Contact(local) => Role::Contact(self.contacts[local as usize].colliders),
        }
    }

    #[cold]
    pub fn non_finite(&self, body: usize) -> Error {
        let name = &self.model.parts().bodies.items[self.plan.bodies[body] as usize].name;
        Error::NonFinite { body: name.clone(), time: self.now.time }
    }
}

/// Every recorded force.
fn forces<'a>(
    now: &'a mut Variables,
    contacts: &'a mut [LocalContact],
) -> impl Iterator<Item = &'a mut f64> {
    let wrenches = contacts.iter_mut().map(|contact| &mut contact.wrench);
    (now.row_forces.iter_mut())
        .chain(now.coordinates.iter_mut().flat_map(|state| &mut state.forces))
        .chain(now.actuators.iter_mut().map(|state| &mut state.force))
        .chain(wrenches.flat_map(|wrench| wrench.force.iter_mut().chain(&mut wrench.torque)))
}

/// Empties a list, and lets it grow to `length` without allocating.
pub(crate) fn make_room<T>(list: &mut Vec<T>, length: usize) {
    list.clear();
    list.reserve(length);
}
