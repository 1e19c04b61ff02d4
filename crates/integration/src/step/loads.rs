//! Loads on the bodies, and the stiffness that joint forces give them.

use linkwork_assembly::Law;
use linkwork_constraints::{Context, Jacobian, SoftRow, Stiffness};
use linkwork_math::{Mat3, Twist, Wrench};

use super::data::{Data, Moment};
use super::jacobians::Rows;
use super::plan::Plan;
use super::source::Source;
use super::system::System;
use crate::Error;
use crate::error::{about, not_negative};

#[derive(Default)]
pub(crate) struct Loads {
    totals: Vec<Wrench>,
    /// Those of one load's bodies.
    velocities: Vec<Twist>,
    wrenches: Vec<Wrench>,
    /// The Jacobian rows of all loads' springs, and the stiffness and damping of each.
    entries: Vec<[f64; 6]>,
    springs: Vec<[f64; 2]>,
}

impl Loads {
    /// The sum of applied wrenches, loads and adhesion on each body, or nothing if there are none.
    pub fn sum(&mut self, data: &Data, moment: &Moment, velocities: &[Twist]) -> &[Wrench] {
        let plan = &data.plan;
        let adheres = data.surfaces.iter().any(|surface| surface.pull > 0.0);
        if plan.loads.is_empty() && data.now.applied.is_empty() && !adheres {
            return &[];
        }
        self.entries.clear();
        self.springs.clear();
        self.totals.clone_from(&data.now.applied);
        self.totals.resize(plan.bodies.len(), Wrench::ZERO);
        for contact in data.contacts.iter().filter(|_| adheres) {
            let pull = data.surfaces.get(contact.surface as usize).map_or(0.0, |own| own.pull);
            for (k, sign) in [1.0, -1.0].into_iter().enumerate() {
                if let Some(total) = self.totals.get_mut(contact.bodies[k] as usize) {
                    *total += Wrench::from_force_at(
                        contact.rows.normal() * (sign * pull),
                        &contact.arms[k],
                    );
                }
            }
        }
        for load in &plan.loads {
            let slots = &plan.slots[load.slots.range()];
            self.velocities.clear();
            self.velocities.extend(slots.iter().map(|&body| velocities[body as usize]));
            self.wrenches.clear();
            self.wrenches.resize(slots.len(), Wrench::ZERO);
            let context = Context::new(moment.poses, slots).with_time(moment.time, moment.step);
            let force = &data.model.parts().loads.items[load.index].force;
            force.wrenches(&context, &self.velocities, &mut self.wrenches);
            let count = if plan.has_stiff_loads { force.spring_count() } else { 0 };
            if count > 0 {
                let (first_entry, first) = (self.entries.len(), self.springs.len());
                self.entries.resize(first_entry + count * slots.len(), [0.0; 6]);
                self.springs.resize(first + count, [0.0; 2]);
                let mut jacobian = Jacobian::new(&mut self.entries[first_entry..], count);
                force.springs(&context, &mut jacobian, &mut self.springs[first..]);
            }
            for (&body, wrench) in slots.iter().zip(&self.wrenches) {
                self.totals[body as usize] += *wrench;
            }
        }
        &self.totals
    }

    /// Adds a row for each spring of loads that were summed at the start of an Euler step. It is
    /// what their force gains by the end: p = −h² k J v⁺ − h c J (v⁺ − v).
    #[inline]
    pub fn add_euler_rows(&self, data: &Data, system: &mut System, h: f64) -> Result<(), Error> {
        self.add_rows(data, system, |rows, [k, c]| {
            let start = rows.rates::<1>(&data.now.velocities[..data.plan.moving()])[0];
            SoftRow::new(h * (c * start - h * k * rows.known_rates::<1>(data)[0]), h * (c + h * k))
        })
    }

    /// The same for loads that were summed at a trial: p = (weights · (k, c)) J (trial − v), which
    /// vanishes as the passes settle.
    pub fn add_newton_rows(
        &self,
        data: &Data,
        system: &mut System,
        weights: [f64; 2],
        trial: &[Twist],
    ) -> Result<(), Error> {
        self.add_rows(data, system, |rows, [k, c]| {
            let resistance = weights[0] * k + weights[1] * c;
            SoftRow::new(resistance * rows.rates::<1>(&trial[..data.plan.moving()])[0], resistance)
        })
    }

    #[inline]
    fn add_rows(
        &self,
        data: &Data,
        system: &mut System,
        law: impl Fn(&Rows, [f64; 2]) -> Option<SoftRow>,
    ) -> Result<(), Error> {
        if !data.plan.has_stiff_loads {
            return Ok(());
        }
        let (mut entries, mut springs) = (&self.entries[..], self.springs.iter());
        for (local, planned) in data.plan.loads.iter().enumerate() {
            let (load, slots) = (
                &data.model.parts().loads.items[planned.index],
                &data.plan.slots[planned.slots.range()],
            );
            let stride = load.force.spring_count();
            let Some(own) = entries.split_off(..stride * slots.len()) else { break };
            for (row, &[k, c]) in springs.by_ref().take(stride).enumerate() {
                about(
                    "load",
                    &load.name,
                    not_negative("stiffness", k).and(not_negative("damping", c)),
                )?;
                let rows = Rows { slots, entries: own, stride, rows: row..row + 1 };
                if let Some(soft) = law(&rows, [k, c]) {
                    system.push_row(
                        Source::Load(local as u32),
                        Law::Equality,
                        soft.bias,
                        soft.compliance,
                        &rows,
                    )?;
                }
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct GeometricStiffness {
    /// K of each body.
    pub of_bodies: Vec<Mat3>,
}

impl GeometricStiffness {
    /// Sums K under these forces of the locked rows.
    pub fn sum(&mut self, plan: &Plan, moment: &Moment, forces: &[f64]) {
        self.of_bodies.clear();
        self.of_bodies.resize(plan.bodies.len(), Mat3::zeros());
        for joint in &plan.joints {
            if let Some(constraint) = &joint.constraint {
                let mut sums =
                    Stiffness::new(&mut self.of_bodies, &plan.slots[joint.slots.range()]);
                constraint.stiffness(
                    &moment.context(plan, joint),
                    &forces[joint.rows.range()],
                    &mut sums,
                );
            }
        }
    }
}
