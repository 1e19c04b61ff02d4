//! The sink that stacks laws into a problem. It gives each its Jacobian, and corrects its bias for
//! kinematic bodies and for what is measured at the trial.

use linkwork_assembly::{Law, MAX_GROUP_ROWS, with_row_count};
use linkwork_constraints::SoftRow;

use super::coordinate::{self, STOPS};
use super::coordinate_view::CoordinateView;
use super::joint::{self, Aim};
use super::sink::{ForceLaw, RateLaw, Sink, UNBOUNDED};
use super::view::View;
use super::{actuator, contact};
use crate::Error;
use crate::model::Tracking;
use crate::state::Cause;
use crate::step::jacobians::{Jacobians, Rows};
use crate::step::plan::Lock;
use crate::step::source::Source;
use crate::step::system::System;
use crate::step::trial::Trial;

pub(crate) struct Assembler<'a> {
    pub view: View<'a>,
    pub aim: Aim<'a>,
    /// With its errors measured.
    pub trial: &'a Trial,
    /// With those of the coordinates evaluated.
    pub jacobians: &'a mut Jacobians,
    /// With its bodies added.
    pub system: &'a mut System,
}

impl Assembler<'_> {
    /// Adds every row of a step, the contacts' last, and readies the solver.
    pub fn add_all(&mut self) -> Result<(), Error> {
        let (view, data) = (self.view, self.view.data);
        for (index, joint) in data.plan.joints.iter().enumerate() {
            self.add_joint(index)?;
            if joint.tracking >= Tracking::Rows {
                for k in joint.coordinates.range() {
                    coordinate::add_laws(&view, &CoordinateView::new(data, k), self)?;
                }
            }
        }
        actuator::add_laws(&view, self)?;
        for (local, touching) in data.contacts.iter().enumerate() {
            let (count, law) = (touching.rows.count(), contact::law(data, touching, view.rule));
            self.system.push_contact(
                local,
                touching,
                count,
                law.law,
                [&law.bias, &law.compliance],
            )?;
        }
        self.system.prepare(data.solver.as_ref())
    }

    /// Adds a joint's locked rows and the passive rows of its coordinates.
    pub fn add_joint(&mut self, index: usize) -> Result<(), Error> {
        let data = self.view.data;
        let joint = &data.plan.joints[index];
        let locked = joint.rows.len();
        let passive =
            if joint.tracking >= Tracking::Rows { joint.coordinates.range() } else { 0..0 };
        if locked > 0 {
            self.jacobians.evaluate_locked(data, self.trial, joint);
            let count = locked + passive.len();
            if count > locked
                && joint.is_hard
                && count <= MAX_GROUP_ROWS
                && with_row_count!(count, |N| { self.add_packed_rows::<N>(index)? })
            {
                return Ok(());
            }
        }
        let mut first = 0;
        while first < locked {
            // The rows of a group are all held in one way.
            let (mut count, row) =
                ((locked - first).min(MAX_GROUP_ROWS), joint.rows.start() + first);
            if !joint.is_hard {
                let locks = data.plan.locks[row..row + count].iter().map(std::mem::discriminant);
                count = locks
                    .take_while(|own| *own == std::mem::discriminant(&data.plan.locks[row]))
                    .count();
            }
            with_row_count!(count, |N| { self.add_locked_rows::<N>(index, first)? });
            first += count;
        }
        for coordinate in passive {
            if let Some(row) = self.passive_row(coordinate) {
                let rows = self.jacobians.row(&data.plan, coordinate);
                let source = Source::Coordinate(coordinate as u32, Cause::Passive);
                self.system.push_row(source, Law::Equality, row.bias, row.compliance, &rows)?;
            }
        }
        Ok(())
    }

    /// Adds `N` of a joint's locked rows, from its row `first` on.
    #[inline(never)]
    fn add_locked_rows<const N: usize>(&mut self, index: usize, first: usize) -> Result<(), Error> {
        let (data, h) = (self.view.data, self.view.rule.h);
        let joint = &data.plan.joints[index];
        let (slots, entries) = (&data.plan.slots[joint.slots.range()], &self.jacobians.locked[..]);
        let rows = Rows { slots, entries, stride: joint.rows.len(), rows: first..first + N };
        let own = (joint.rows.start() + first, N);
        let law = match data.plan.locks.get(own.0) {
            None | Some(Lock::Hard) => {
                Some(joint::law::<N>(data, self.trial, &rows, own, self.aim, h))
            }
            Some(Lock::Soft(_)) => joint::soft_law(data, self.trial, &rows, own.0, self.aim, h),
            Some(Lock::Off) => None,
        };
        let Some((bias, compliance)) = law else { return Ok(()) };
        self.system.push(joint_source(index, own), Law::Equality, bias, compliance, &rows)
    }

    /// Adds a joint's locked and passive rows as one group of `N`, which saves the solver a block.
    /// Returns whether it did, which needs a passive row on every coordinate.
    #[inline(never)]
    fn add_packed_rows<const N: usize>(&mut self, index: usize) -> Result<bool, Error> {
        let (data, h) = (self.view.data, self.view.rule.h);
        let joint = &data.plan.joints[index];
        let (locked, mut passive) = (joint.rows.len(), [(0.0, 0.0); N]);
        for (row, coordinate) in passive[locked..].iter_mut().zip(joint.coordinates.range()) {
            let Some(soft) = self.passive_row(coordinate) else { return Ok(false) };
            *row = (soft.bias, soft.compliance);
        }
        let slots = &data.plan.slots[joint.slots.range()];
        let (packed, mut hard) = (&mut self.jacobians.packed, self.jacobians.locked.iter());
        let mut soft = self.jacobians.coordinates[joint.coordinate_entries()].iter();
        packed.resize(packed.len().max(N * slots.len()), [0.0; 6]);
        for block in &mut packed.as_chunks_mut::<N>().0[..slots.len()] {
            for (k, row) in block.iter_mut().enumerate() {
                *row = *if k < locked { hard.next() } else { soft.next() }.unwrap_or(row);
            }
        }
        let rows = Rows { slots, entries: packed, stride: N, rows: 0..N };
        let own = (joint.rows.start(), locked);
        let (mut bias, mut compliance) = joint::law::<N>(data, self.trial, &rows, own, self.aim, h);
        for k in locked..N {
            (bias[k], compliance[k]) = passive[k];
        }
        self.system.push(joint_source(index, own), Law::Equality, bias, compliance, &rows)?;
        Ok(true)
    }

    /// A projection takes no time, so of the passive forces only the armature's inertia counts.
    #[inline]
    fn passive_row(&self, coordinate: usize) -> Option<SoftRow> {
        let data = self.view.data;
        let (impulse, resistance) = match self.aim {
            Aim::Displacement => return None,
            Aim::Velocities => {
                let armature = data.plan.coordinates[coordinate].properties.armature;
                (armature * data.now.coordinates[coordinate].rate, armature)
            }
            _ => {
                let law = coordinate::passive(&self.view, &CoordinateView::new(data, coordinate));
                (law.impulse, law.resistance)
            }
        };
        self.soft_row(coordinate, impulse, resistance)
    }

    /// The row of p = impulse − resistance · q̇, in terms of the moving bodies' J v.
    #[inline]
    fn soft_row(&self, coordinate: usize, impulse: f64, resistance: f64) -> Option<SoftRow> {
        let mut row = SoftRow::new(impulse, resistance)?;
        let plan = &self.view.data.plan;
        let is_exact = |_: &f64| {
            plan.joints[plan.coordinates[coordinate].joint]
                .constraint
                .iter()
                .all(|own| own.has_exact_rates())
        };
        match self.view.guessed_rate(coordinate).filter(is_exact) {
            Some(guessed) => row.bias += self.trial_rate(coordinate) - guessed,
            None => row.bias -= self.known_rate(coordinate),
        }
        Some(row)
    }

    /// The part of a coordinate's rate that kinematic bodies account for.
    #[inline(always)]
    fn known_rate(&self, coordinate: usize) -> f64 {
        let data = self.view.data;
        if !data.plan.has_kinematic {
            return 0.0;
        }
        self.jacobians.row(&data.plan, coordinate).known_rates::<1>(data)[0]
    }

    /// The part that the moving bodies account for at the trial.
    #[inline]
    fn trial_rate(&self, coordinate: usize) -> f64 {
        let plan = &self.view.data.plan;
        self.jacobians.row(plan, coordinate).rates::<1>(&self.trial.velocities[..plan.moving()])[0]
    }
}

impl Sink for Assembler<'_> {
    /// A force with resistance is a soft row. One without goes into v*.
    #[inline]
    fn force(&mut self, source: Source, coordinate: usize, law: ForceLaw) -> Result<(), Error> {
        let soft = self.soft_row(coordinate, law.impulse, law.resistance);
        let (rows, [lower, upper]) =
            (self.jacobians.row(&self.view.data.plan, coordinate), law.bounds);
        let Some(row) = soft else {
            self.system.explicit.push((source, law.force_at_rest));
            if law.force_at_rest != 0.0 {
                self.system.add_impulse(&rows, law.impulse.clamp(lower, upper));
            }
            return Ok(());
        };
        let bounded =
            if law.bounds == UNBOUNDED { Law::Equality } else { Law::Bounded { lower, upper } };
        self.system.push_row(source, bounded, row.bias, row.compliance, &rows)
    }

    /// Where the joints are closed at the trial, so are the stops.
    #[inline]
    fn rate(&mut self, source: Source, coordinate: usize, law: RateLaw) -> Result<(), Error> {
        let (data, h) = (self.view.data, self.view.rule.h);
        let stop =
            STOPS.iter().find(|stop| matches!(source, Source::Coordinate(_, c) if c == stop.1));
        let bias = match (stop, self.aim) {
            (Some(&(side, _)), Aim::Closed | Aim::ClosedByMean(_)) => {
                let clearance = self.trial.clearance(data, coordinate, side, h * law.rate);
                self.trial_rate(coordinate) - side.inward() * clearance / h
            }
            _ => law.rate - self.known_rate(coordinate),
        };
        let (rows, [lower, upper]) = (self.jacobians.row(&data.plan, coordinate), law.bounds);
        self.system.push_row(source, Law::Bounded { lower, upper }, bias, law.compliance, &rows)
    }
}

#[inline(always)]
fn joint_source(joint: usize, (first_row, locked): (usize, usize)) -> Source {
    Source::Joint { joint: joint as u32, first_row: first_row as u32, locked: locked as u32 }
}
