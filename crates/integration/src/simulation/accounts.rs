//! Keeping the [`Ledger`], from what a step records, so that it serves every integrator.
//!
//! An impulse p changes the kinetic energy by p · (v + v⁺) / 2, so that is the work of each force.

use linkwork_constraints::{Context, Unit};
use linkwork_math::{Twist, Wrench};

use super::Simulation;
use super::strain::SoftRow;
use crate::state::Variables;
use crate::step::rows::easing::SLOP;
use crate::{Contact, Error, Ledger};

#[derive(Clone, Default)]
pub(super) struct Accounts {
    ledger: Ledger,
    /// The energy after the last step.
    energy: f64,
}

/// What the ledger needs to know of the start of a step.
pub(super) struct Opening {
    variables: Variables,
    energy: f64,
    /// The value without its offset and the rate of each coordinate on which something may act.
    values: Vec<f64>,
    rates: Vec<f64>,
    /// That of soft limits and contacts.
    strain_energy: f64,
    soft_rows: Vec<SoftRow>,
}

impl Simulation {
    /// Starts to account for the energy, from zero. That about doubles the cost of a step.
    pub fn start_ledger(&mut self) {
        let energy = self.energy();
        let ledger = Ledger { peak_kinetic: energy.kinetic, ..Ledger::default() };
        self.accounts = Some(Box::new(Accounts { ledger, energy: energy.total() }));
    }

    /// Stops accounting, and returns the last account.
    pub fn stop_ledger(&mut self) -> Option<Ledger> {
        self.accounts.take().map(|accounts| accounts.ledger)
    }

    /// The account up to the end of the last step, if one is kept. It is no part of the [`State`](crate::State).
    pub fn ledger(&self) -> Option<Ledger> {
        self.accounts.as_ref().map(|accounts| accounts.ledger)
    }

    pub(super) fn open_accounts(&self) -> Result<Opening, Error> {
        let (values, rates) = self.acted_on_coordinates()?;
        Ok(Opening {
            variables: self.state.variables.clone(),
            energy: self.energy().total(),
            values,
            rates,
            strain_energy: self.strain_energy()[1],
            soft_rows: self.soft_rows()?,
        })
    }

    /// Enters the step that has just been taken from `start`.
    pub(super) fn close_accounts(&mut self, start: &Opening) -> Result<(), Error> {
        let Some(&Accounts { mut ledger, energy: last }) = self.accounts.as_deref() else {
            return Ok(());
        };
        let (before, energy) = (ledger, self.energy());
        let ends = start.variables.velocities.iter().zip(&self.state.variables.velocities);
        // h times each body's mean velocity.
        let ways: Vec<Twist> =
            ends.map(|(a, b)| (*a + *b) * (0.5 * self.options.timestep)).collect();
        ledger.edits += start.energy - last;
        self.enter_coordinates(start, &mut ledger)?;
        self.enter_joints(&start.variables, &ways, &mut ledger)?;
        self.enter_soft_rows(start, &mut ledger)?;
        self.enter_contacts(&ways, &mut ledger)?;
        self.enter_loads(&start.variables, &ways, &mut ledger)?;
        let explained = (ledger.work() - before.work()) - (ledger.losses() - before.losses());
        ledger.remainder += energy.total() - last - explained;
        ledger.peak_kinetic = ledger.peak_kinetic.max(energy.kinetic);
        ledger.resolution = SLOP * self.totals().mass * self.model().gravity().norm();
        self.accounts
            .iter_mut()
            .for_each(|own| **own = Accounts { ledger, energy: energy.total() });
        Ok(())
    }

    fn acted_on_coordinates(&self) -> Result<(Vec<f64>, Vec<f64>), Error> {
        let (all, flags) = (&self.state.variables, self.state.flags);
        let (mut values, mut rates) = (Vec::new(), Vec::new());
        for (index, (id, q)) in self.model().coordinates().enumerate().take(all.coordinates.len()) {
            values.push(self.coordinate(id)? - q.offset);
            let is_known = flags.rates_known && !flags.struck && q.takes_rows();
            rates.push(match is_known {
                true => all.coordinates[index].rate,
                false => self.rate_with(id, self.energy_velocities())?,
            });
        }
        Ok((values, rates))
    }

    fn enter_coordinates(&self, start: &Opening, ledger: &mut Ledger) -> Result<(), Error> {
        let (model, h) = (self.model(), self.options.timestep);
        let (values, rates) = self.acted_on_coordinates()?;
        let mut moves = Vec::new();
        for ((id, joint), layout) in model.joints().zip(&model.layout().joints) {
            let own = || layout.coordinates.range();
            let (Some(from), Some(to)) = (start.values.get(own()), values.get(own())) else {
                continue;
            };
            moves.clear();
            moves.extend(from.iter().zip(to).map(|(from, to)| to - from));
            joint.constraint().iter().for_each(|own| own.displacement(from, to, &mut moves));
            for (k, index) in own().enumerate() {
                let forces = self.coordinate_forces(id.coordinate(k))?;
                let rate = 0.5 * (start.rates[index] + rates[index]);
                ledger.actuators += h * forces.drive * rate;
                ledger.friction -= h * forces.friction * rate;
                ledger.impacts -= h * forces.limit * rate;
                ledger.damping += joint.coordinates[k].damping * moves[k] * rate;
            }
        }
        Ok(())
    }

    /// A joint works where it holds a kinematic body, and where it asks for J v ≠ 0.
    fn enter_joints(
        &self,
        start: &Variables,
        ways: &[Twist],
        ledger: &mut Ledger,
    ) -> Result<(), Error> {
        let (model, all) = (self.model(), &self.state.variables);
        let (layout, mut errors) = (model.layout(), [Vec::new(), Vec::new()]);
        for (index, (id, joint)) in model.joints().enumerate() {
            for body in layout.bodies_of(index).iter().map(|&body| body as usize) {
                if layout.mechanism_of[body].is_none() && ways[body] != Twist::ZERO {
                    let forces = self.joint_forces_on(id, model.parts().bodies.handle(body))?;
                    let arm = forces.frame.translation.vector - all.poses[body].center();
                    ledger.kinematic -= forces.total().power(&ways[body].shifted(&arm));
                }
            }
            let Some(constraint) = joint.constraint() else { continue };
            let forces = &all.row_forces[layout.joints[index].rows.range()];
            for (errors, time) in errors.iter_mut().zip([start.time, all.time]) {
                errors.resize(forces.len(), 0.0);
                constraint
                    .error(&self.context(index).with_time(time, self.options.timestep), errors);
            }
            for (k, unit) in joint.rows().iter().enumerate() {
                ledger.actuators -= forces[k]
                    * match unit {
                        Unit::Velocity => {
                            0.5 * self.options.timestep * (errors[0][k] + errors[1][k])
                        }
                        _ => errors[1][k] - errors[0][k],
                    };
            }
        }
        Ok(())
    }

    /// A compliant joint loses c ṙ². What other soft rows take is lost, but for what their springs store.
    fn enter_soft_rows(&self, start: &Opening, ledger: &mut Ledger) -> Result<(), Error> {
        let rows = self.soft_rows()?.into_iter().zip(&start.soft_rows);
        for ((row, end, compliance), (_, first, _)) in rows {
            let force = match compliance {
                Some(own) => -own.damping * (end - first) / self.options.timestep,
                None => self.state.variables.row_forces[row],
            };
            ledger.damping -= force * (end - first);
        }
        ledger.impacts -= self.strain_energy()[1] - start.strain_energy;
        Ok(())
    }

    fn enter_contacts(&self, ways: &[Twist], ledger: &mut Ledger) -> Result<(), Error> {
        for contact in self.contacts() {
            let mut slip = self.running_at(contact)? * self.options.timestep;
            ledger.kinematic -= contact.wrench.power(&slip);
            for (k, sign) in [-1.0, 1.0].into_iter().enumerate() {
                let body = self.body_index(contact.bodies[k])?;
                let way = ways[body].shifted(&contact.arms[k]) * sign;
                slip += way;
                if self.model().layout().mechanism_of[body].is_none() {
                    ledger.kinematic -= contact.wrench.power(&way);
                }
            }
            let normal =
                contact.wrench.force.dot(&contact.normal) * slip.linear.dot(&contact.normal);
            ledger.impacts -= normal;
            ledger.friction -= contact.wrench.power(&slip) - normal;
        }
        Ok(())
    }

    /// How a contact's second surface runs past its first.
    fn running_at(&self, contact: &Contact) -> Result<Twist, Error> {
        let [a, b] = contact.colliders.map(|id| self.model().collider(id));
        let [first, second] = contact.bodies.map(|id| self.body_index(id));
        let poses = [first?, second?].map(|body| &self.state.variables.poses[body]);
        Ok(contact.running([a?, b?], poses))
    }

    /// A load's forces are not recorded, so its work is the trapezoid rule's along the bodies' motion.
    fn enter_loads(
        &self,
        start: &Variables,
        ways: &[Twist],
        ledger: &mut Ledger,
    ) -> Result<(), Error> {
        let (model, end, h) = (self.model(), &self.state.variables, self.options.timestep);
        let is_moving = |body: usize| model.layout().mechanism_of[body].is_some();
        let applied = start.applied.iter().enumerate().filter(|(body, _)| is_moving(*body));
        ledger.loads += applied.map(|(body, wrench)| wrench.power(&ways[body])).sum::<f64>();
        for (_, load) in model.loads() {
            let bodies = load.bodies.iter().map(|&body| Ok(self.body_index(body)? as u32));
            let bodies = bodies.collect::<Result<Vec<u32>, Error>>()?;
            let path = Context::new(&end.poses, &bodies).with_start_poses(&start.poses);
            for (all, sign) in [(start, -1.0), (end, 1.0)] {
                let context = Context::new(&all.poses, &bodies).with_time(all.time, h);
                let velocities: Vec<_> =
                    bodies.iter().map(|&body| all.velocities[body as usize]).collect();
                let mut wrenches = vec![Wrench::ZERO; bodies.len()];
                load.force.wrenches(&context, &velocities, &mut wrenches);
                let moving = (0..bodies.len()).filter(|&k| is_moving(bodies[k] as usize));
                ledger.loads +=
                    moving.map(|k| 0.5 * wrenches[k].power(&path.motion(k))).sum::<f64>();
                ledger.loads += sign * load.force.potential_energy(&context);
            }
        }
        Ok(())
    }
}
