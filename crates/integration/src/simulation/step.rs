//! One step, stage by stage.

use linkwork_collision::executor::Executor;
use linkwork_math::quat_from_rotation_vector;

use super::Simulation;
use super::partition::Slot;
use super::threads::Threads;
use crate::island::Share;
use crate::state::Flags;
use crate::{Error, Island, StepReport};

/// How often a step is taken again with contacts that its own motion brought into reach.
const MOST_RETRIES: usize = 2;
/// The bodies and contacts outside the largest island below which threads cost more than they save.
const LEAST_SHARED_WORK: usize = 200;

impl Simulation {
    /// Advances by one time step. After an error the state is as it was.
    pub fn step(&mut self) -> Result<StepReport, Error> {
        let must_project = self.integrator.needs_consistent_start() && !self.state.flags.consistent;
        if !self.state.flags.poses_edited && !must_project {
            return self.step_from_closed_joints();
        }
        let mut before = Some(self.state.clone());
        let closed = match self.state.flags.poses_edited {
            true => self.settle(self.integrator.closes_joints()),
            false => Ok(()),
        };
        if must_project && closed.is_ok() {
            self.project_velocities();
        }
        // Usually only the flags have changed, and a large model cannot spare the copy.
        let flags = before
            .take_if(|before| before.variables == self.state.variables)
            .map(|before| before.flags);
        closed.and_then(|()| self.step_from_closed_joints()).inspect_err(|_| {
            self.state.flags = flags.unwrap_or(self.state.flags);
            let before = before.unwrap_or_else(|| self.state.clone());
            self.replace_state(before)
        })
    }

    fn step_from_closed_joints(&mut self) -> Result<StepReport, Error> {
        // The last step's islands tell whether this one is worth sharing.
        let threads = self.threads_worth_using();
        let _awake = threads.keep_awake();
        self.collisions.collide(&self.state, &self.options, &threads);
        self.integrate()?;
        for _ in 0..MOST_RETRIES {
            if !self.collisions.missed_any(&self.state, &self.options, &self.partition, &threads) {
                break;
            }
            self.integrate()?;
        }
        self.commit(&threads)
    }

    #[inline]
    fn threads_worth_using(&self) -> Threads {
        if self.partition.shared_work < LEAST_SHARED_WORK {
            Threads::One
        } else {
            self.threads.clone()
        }
    }

    /// Runs the integrator on every island. It predicts v*, linearises the constraints, assembles,
    /// solves and advances, all in the island's own memory.
    fn integrate(&mut self) -> Result<(), Error> {
        let Self { state, options, solver, collisions, partition, .. } = self;
        partition.split(state, collisions, || Island::new(&state.model, solver, options))?;
        let threads = self.threads_worth_using();
        let Self { state, options, integrator, collisions, partition, .. } = self;
        let (state, collisions) = (&*state, &*collisions);
        let run = |slot: &mut Slot| {
            if collisions.has_served(&slot.island) {
                return slot.island.renumber_contacts(&slot.contacts);
            }
            slot.island.gather(state);
            for &index in &slot.contacts {
                let index = index as usize;
                slot.island.add_contact(
                    state,
                    index,
                    &collisions.contacts[index],
                    &collisions.touches[index],
                );
            }
            slot.is_asleep = options.sleeping && state.is_asleep(&slot.island);
            let step = || {
                let stepped = integrator.step(&mut slot.island, options.timestep);
                stepped.and_then(|()| slot.island.finish(integrator.name())).err()
            };
            slot.error = (!slot.is_asleep).then(step).flatten();
            slot.has_strayed = collisions.has_strayed(state, &slot.island);
        };
        // Islands differ in cost, so their turns are shorter than those of even work.
        let length = (partition.slots.len() / (16 * threads.turns())).max(1);
        threads.for_each(partition.slots.chunks_mut(length), |slots| {
            slots.iter_mut().for_each(|slot| run(slot))
        });
        partition.slots.iter_mut().find_map(|slot| slot.error.take()).map_or(Ok(()), Err)
    }

    /// Writes every island's results to the state, and reports on them.
    fn commit(&mut self, threads: &Threads) -> Result<StepReport, Error> {
        let h = self.options.timestep;
        self.move_kinematic_bodies(h)?;
        let mut report =
            StepReport { penetration: self.collisions.penetration(), ..StepReport::default() };
        let islands =
            self.partition.slots.iter().filter(|slot| !slot.is_asleep).map(|slot| &slot.island);
        let shares = Share::all(&mut self.state, &mut self.collisions.contacts);
        threads.for_each(shares.into_iter(), |mut share| {
            islands.clone().for_each(|island| island.scatter(&mut share))
        });
        islands.for_each(|island| report.include(island.report()));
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
            (self.integrator.closes_joints(), Island::is_loose(&report.gap));
        state.flags = Flags {
            consistent: self.integrator.needs_consistent_start() && report.converged(),
            poses_edited: false,
            struck: false,
            rates_known: true,
            unprojected: closes_joints,
            loose: closes_joints && loose,
        };
        self.partition.has_step = true;
        self.survey.forget_velocities();
        Ok(report)
    }

    fn move_kinematic_bodies(&mut self, h: f64) -> Result<(), Error> {
        let (model, all) = (&self.state.model, &mut self.state.variables);
        let bodies = || model.layout().kinematic_bodies.iter().map(|&body| body as usize);
        let moved = |all: &crate::state::Variables, body: usize| {
            let motion = all.velocities[body] * h;
            all.poses[body].moved(&motion.linear, &quat_from_rotation_vector(&motion.angular))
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
