//! One step, stage by stage.

use linkwork_collision::executor::Executor;

use super::Simulation;
use super::collide::{Inputs, expect_room};
use super::partition::Slot;
use super::threads::Threads;
use crate::state::Flags;
use crate::step::data::LOOSE_GAP;
use crate::step::exchange::{Output, gather_memory, scatter, scatter_memory, scatter_refusals};
use crate::{Error, Island, State, StepReport};

/// How often a step is taken again with contacts that its own motion brought into reach.
const MOST_RETRIES: usize = 2;
/// The bodies and contacts to share below which threads cost more than they save.
const LEAST_SHARED_WORK: usize = 200;

/// What it takes to undo the preparation of a step that then fails.
pub(super) enum Undo {
    Nothing,
    /// Usually only the flags change, and a large model cannot spare a copy of the state.
    Flags(Flags),
    State(Box<State>),
}

impl Simulation {
    /// Advances by one time step. After an error the state is as it was.
    pub fn step(&mut self) -> Result<StepReport, Error> {
        let undo = self.prepare_start()?;
        let report = if self.accounts.is_some() { self.run_accounted() } else { self.run_stages() };
        report.inspect_err(|_| self.undo(undo))
    }

    #[cold]
    fn run_accounted(&mut self) -> Result<StepReport, Error> {
        let start = self.open_accounts()?;
        let report = self.run_stages()?;
        self.close_accounts(&start).map(|()| report)
    }

    /// collide → predict → linearise → assemble → solve → advance → report
    fn run_stages(&mut self) -> Result<StepReport, Error> {
        // The last step's islands tell whether this one is worth sharing.
        let threads = self.threads_worth_using();
        let _awake = threads.keep_awake();
        // Collide.
        self.collisions.collide(&self.state, &self.options, &threads);
        expect_room(&self.state.model, &self.collisions.contacts)?;
        // Predict, linearise, assemble, solve and advance: the integrator's stages, on each island.
        self.split_islands()?;
        self.integrate()?;
        self.mend_contacts(&threads)?;
        // Report.
        self.commit(&threads)
    }

    /// Takes the step of an island again if it ran into something unforeseen, and in substeps if a
    /// turning body sank. All its tries share one budget.
    #[inline]
    fn mend_contacts(&mut self, threads: &Threads) -> Result<(), Error> {
        for _ in 0..MOST_RETRIES {
            if !self.collisions.missed_any(&self.state, &self.options, &self.partition, threads) {
                break;
            }
            self.partition.note_work();
            self.split_islands()?;
            self.partition.charge_work();
            self.integrate()?;
        }
        let Self { state, options, integrator, collisions, partition, .. } = self;
        let inputs = Inputs { state, options, integrator: &**integrator, threads };
        collisions.split_steps(inputs, partition)
    }

    /// Closes the joints after poses were set, and projects the velocities if the integrator needs it.
    pub(super) fn prepare_start(&mut self) -> Result<Undo, Error> {
        let flags = self.state.flags;
        let must_project = self.integrator.needs_consistent_start() && !flags.consistent;
        if !flags.poses_edited && !must_project {
            return Ok(Undo::Nothing);
        }
        let before = Box::new(self.state.clone());
        if flags.poses_edited
            && let Err(error) = self.settle(self.integrator.closes_joints())
        {
            self.undo(Undo::State(before));
            return Err(error);
        }
        if must_project {
            self.project_velocities();
            // This is no edit, so what the last step knew of the motion still holds.
            if flags.rates_known
                && let Err(error) = self.pin_rates()
            {
                self.undo(Undo::State(before));
                return Err(error);
            }
        }
        let is_same = before.variables == self.state.variables;
        Ok(if is_same { Undo::Flags(flags) } else { Undo::State(before) })
    }

    pub(super) fn undo(&mut self, undo: Undo) {
        match undo {
            Undo::Nothing => {}
            Undo::Flags(flags) => self.replace_state(State { flags, ..self.state.clone() }),
            Undo::State(state) => self.replace_state(*state),
        }
    }

    #[inline]
    fn threads_worth_using(&self) -> Threads {
        if self.partition.shared_work < LEAST_SHARED_WORK {
            Threads::One
        } else {
            self.threads.clone()
        }
    }

    fn split_islands(&mut self) -> Result<(), Error> {
        let Self { state, options, solver, collisions, partition, .. } = self;
        partition
            .split(state, &collisions.properties, || Island::new(&state.model, solver, options))
    }

    /// Runs the integrator on every island. It predicts v*, linearises the constraints, assembles,
    /// solves and advances, all in the island's own memory.
    fn integrate(&mut self) -> Result<(), Error> {
        let threads = self.threads_worth_using();
        let Self { state, options, integrator, collisions, partition, .. } = self;
        let (state, collisions, is_traced) = (&*state, &*collisions, partition.is_traced);
        let run = |slot: &mut Slot| {
            let spent = std::mem::take(&mut slot.spent);
            if collisions.is_up_to_date(&slot.island) {
                let places = slot.island.data.contacts.iter_mut().zip(&slot.contacts);
                return places.for_each(|(contact, &index)| contact.index = index as usize);
            }
            slot.island.gather(state);
            slot.island.data.notes.begin(is_traced);
            slot.island.data.report.operations = spent;
            gather_memory(&mut slot.island.data, state, integrator.name());
            for &index in &slot.contacts {
                let index = index as usize;
                slot.island.data.add_contact(
                    state,
                    index,
                    &collisions.contacts[index],
                    &collisions.properties[index],
                );
            }
            slot.is_asleep = options.sleeping && state.is_asleep(&slot.island);
            let step = || {
                let stepped = integrator.step(&mut slot.island, options.timestep);
                stepped.and_then(|()| slot.island.finish(integrator.name(), state)).err()
            };
            slot.error = (!slot.is_asleep).then(step).flatten();
            slot.has_strayed = collisions.has_strayed(state, &slot.island);
        };
        // Islands differ in cost, so their turns are shorter than those of even work.
        let length = (partition.slots.len() / (16 * threads.turns())).max(1);
        let giant = partition.giant.map(|index| &mut partition.slots[index]);
        if let Some(slot) = giant {
            slot.island.data.team = threads.team();
            run(slot);
            slot.island.data.team = None;
        }
        threads.for_each(partition.slots.chunks_mut(length).enumerate(), |(turn, slots)| {
            let slots = (turn * length..).zip(slots);
            slots.filter(|own| Some(own.0) != partition.giant).for_each(|(_, slot)| run(slot))
        });
        partition.slots.iter_mut().find_map(|slot| slot.error.take()).map_or(Ok(()), Err)
    }

    /// Writes every island's results to the state, and reports on them.
    fn commit(&mut self, threads: &Threads) -> Result<StepReport, Error> {
        let h = self.options.timestep;
        self.move_kinematic_bodies(h)?;
        let mut report =
            StepReport { penetration: self.collisions.penetration(), ..StepReport::default() };
        let islands = self
            .partition
            .slots
            .iter()
            .filter(|slot| !slot.is_asleep)
            .map(|slot| &slot.island.data);
        self.state.begin_record();
        let outputs = Output::all(&mut self.state, &mut self.collisions.contacts);
        threads.for_each(outputs.into_iter(), |mut output| {
            islands.clone().for_each(|island| scatter(island, &mut output))
        });
        scatter_memory(islands.clone(), &mut self.state, self.integrator.name());
        let is_projected = self.partition.slots.iter().all(|slot| slot.island.data.is_projected);
        for island in islands {
            report.include(&island.report);
            scatter_refusals(island, &mut self.state);
        }
        self.collisions.subtract_adhesion(&self.state);
        self.collisions.merge_substeps();
        self.state.finish_record(h);
        self.update_rest_times(h);

        let state = &mut self.state;
        std::mem::swap(&mut state.contacts, &mut self.collisions.contacts);
        // Both lists get their room now, so that later steps do not allocate.
        self.collisions.contacts.clear();
        self.collisions.contacts.reserve(state.contacts.len());
        state.variables.applied.clear();
        let (time, advance) = (state.variables.time, h - state.time_excess);
        state.variables.time += advance;
        state.time_excess = (state.variables.time - time) - advance;
        state.steps += 1;
        let (closes_joints, loose) =
            (self.integrator.closes_joints(), report.gap.largest() > LOOSE_GAP);
        state.flags = Flags {
            consistent: self.integrator.needs_consistent_start() && report.converged(),
            poses_edited: false,
            struck: false,
            rates_known: true,
            unprojected: closes_joints && !is_projected,
            loose: closes_joints && loose,
        };
        self.count_down_moves();
        self.partition.has_step = true;
        self.projector.forget_velocities();
        Ok(report)
    }

    fn move_kinematic_bodies(&mut self, h: f64) -> Result<(), Error> {
        let (model, all) = (&self.state.model, &mut self.state.variables);
        let bodies = || model.layout().kinematic_bodies.iter().map(|&body| body as usize);
        let moved = |all: &crate::state::Variables, body: usize| {
            all.poses[body].after(&all.velocities[body], h)
        };
        let is_lost = |pose: linkwork_constraints::BodyPose| {
            !(pose.center().sum() + pose.orientation().w).is_finite()
        };
        if let Some(body) = bodies().find(|&body| is_lost(moved(all, body))) {
            return Err(Error::NonFinite {
                body: model.parts().bodies.items[body].name.clone(),
                time: all.time,
            });
        }
        bodies().for_each(|body| all.poses[body] = moved(all, body));
        Ok(())
    }
}
