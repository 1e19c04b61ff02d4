//! The equality rows of a joint: those that it locks, and its armature, damping and springs.

use linkwork_assembly::{Law, MAX_GROUP_ROWS, with_row_count};
use linkwork_constraints::{SoftRow, Unit};

use super::system::{Rows, Source};
use super::{Bias, Island};
use crate::Error;
use crate::model::Tracking;
use crate::state::Part;

/// What a set of joint rows is assembled for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A step, with the trial in place.
    Step(Bias),
    /// A displacement that closes the joints.
    Positions,
    /// Velocities that obey the joints, with armature as inertia.
    Velocities,
    /// A pass of the midpoint rule, which adds the passive rows itself.
    Midpoint,
}

impl Island {
    /// Adds a joint's locked rows and the passive rows of its coordinates.
    pub(super) fn add_joint_rows(
        &mut self,
        index: usize,
        h: f64,
        purpose: Purpose,
    ) -> Result<(), Error> {
        let joint = &self.plan.joints[index];
        let locked = joint.rows.len();
        let passive =
            if joint.tracking >= Tracking::Rows { joint.coordinates.range() } else { 0..0 };
        if locked > 0 {
            self.linearize_joint(index);
            let count = locked + passive.len();
            if count > locked && count <= MAX_GROUP_ROWS {
                let is_packed =
                    with_row_count!(count, |N| { self.add_packed_rows::<N>(index, h, purpose)? });
                if is_packed {
                    return Ok(());
                }
            }
        }
        let mut first = 0;
        while first < locked {
            with_row_count!(locked - first, |N| {
                self.add_locked_rows::<N>(index, first, h, purpose)?
            });
            first += MAX_GROUP_ROWS;
        }
        for coordinate in passive {
            if let Some(row) = self.passive_row(coordinate, h, purpose) {
                let rows = self.plan.coordinate_row(&self.coordinate_jacobians, coordinate);
                let source = Source::Coordinate(coordinate as u32, Part::Passive);
                self.system.push_row(source, Law::Equality, row.bias, row.compliance, &rows)?;
            }
        }
        Ok(())
    }

    /// Adds `N` of a joint's locked rows, from its row `first` on.
    #[inline(never)]
    fn add_locked_rows<const N: usize>(
        &mut self,
        index: usize,
        first: usize,
        h: f64,
        purpose: Purpose,
    ) -> Result<(), Error> {
        let joint = &self.plan.joints[index];
        let (slots, entries) = (&self.plan.slots[joint.slots.range()], &self.scratch.entries[..]);
        let rows = Rows { slots, entries, stride: joint.rows.len(), rows: first..first + N };
        let first_row = joint.rows.start() + first;
        let (bias, compliance) = self.locked_terms::<N>(&rows, first_row, N, h, purpose);
        self.system.push(joint_source(index, first_row, N), Law::Equality, bias, compliance, &rows)
    }

    /// Adds a joint's locked and passive rows as one group of `N`, which saves the solver a block.
    /// Returns whether it did, which needs a passive row on every coordinate.
    #[inline(never)]
    fn add_packed_rows<const N: usize>(
        &mut self,
        index: usize,
        h: f64,
        purpose: Purpose,
    ) -> Result<bool, Error> {
        let joint = &self.plan.joints[index];
        let (locked, mut passive) = (joint.rows.len(), [(0.0, 0.0); N]);
        for (row, coordinate) in passive[locked..].iter_mut().zip(joint.coordinates.range()) {
            let Some(soft) = self.passive_row(coordinate, h, purpose) else { return Ok(false) };
            *row = (soft.bias, soft.compliance);
        }
        let slots = &self.plan.slots[joint.slots.range()];
        let (packed, mut hard) = (&mut self.scratch.packed, self.scratch.entries.iter());
        let mut soft = self.coordinate_jacobians[joint.coordinate_entries()].iter();
        packed.resize(packed.len().max(N * slots.len()), [0.0; 6]);
        for block in &mut packed.as_chunks_mut::<N>().0[..slots.len()] {
            for (k, row) in block.iter_mut().enumerate() {
                *row = *if k < locked { hard.next() } else { soft.next() }.unwrap_or(row);
            }
        }
        let rows = Rows { slots, entries: &self.scratch.packed, stride: N, rows: 0..N };
        let first_row = joint.rows.start();
        let (mut bias, mut compliance) = self.locked_terms(&rows, first_row, locked, h, purpose);
        for k in locked..N {
            (bias[k], compliance[k]) = passive[k];
        }
        let source = joint_source(index, first_row, locked);
        self.system.push::<N>(source, Law::Equality, bias, compliance, &rows).map(|()| true)
    }

    /// The bias and the compliance of the first `count` of `rows`, which are the island's locked
    /// rows from `first_row` on.
    #[inline(always)]
    fn locked_terms<const N: usize>(
        &self,
        rows: &Rows,
        first_row: usize,
        count: usize,
        h: f64,
        purpose: Purpose,
    ) -> ([f64; N], [f64; N]) {
        let known = self.known_rates::<N>(rows);
        let is_closing = matches!(purpose, Purpose::Step(Bias::Closed) | Purpose::Midpoint);
        let (mut bias, gain, compliance) = match purpose {
            Purpose::Step(Bias::Closed) | Purpose::Midpoint => {
                (self.guessed_rates(rows), 1.0 / h, 0.0)
            }
            Purpose::Step(Bias::Baumgarte { alpha, beta }) => {
                (known.map(|rate| -rate), alpha / h, beta)
            }
            Purpose::Positions => ([0.0; N], 1.0 / h, 0.0),
            Purpose::Velocities => (known.map(|rate| -rate), 0.0, 0.0),
        };
        let own = first_row..first_row + count;
        let (errors, units) = (&self.trial.errors[own.clone()], &self.plan.units[own.clone()]);
        let held = self.held.get(own).filter(|_| is_closing);
        for k in 0..count.min(N) {
            bias[k] = match (units[k], purpose) {
                (Unit::Velocity, Purpose::Positions) => 0.0,
                (Unit::Velocity, Purpose::Midpoint) => {
                    -0.5 * (self.midpoint.start_errors[first_row + k] + errors[k]) - known[k]
                }
                (Unit::Velocity, _) => -errors[k] - known[k],
                _ => bias[k] - gain * held.map_or(errors[k], |held| errors[k] - held[k]),
            };
        }
        (bias, [compliance; N])
    }

    /// The passive row of a coordinate: p = a q̇ − h k x − (a + h d + h² k) q̇⁺, with x the stretch.
    #[inline]
    fn passive_row(&self, coordinate: usize, h: f64, purpose: Purpose) -> Option<SoftRow> {
        let q = &self.plan.coordinates[coordinate].properties;
        let momentum = q.armature * self.now.coordinates[coordinate].rate;
        let mut row = match purpose {
            Purpose::Positions | Purpose::Midpoint => return None,
            Purpose::Velocities => SoftRow::new(momentum, q.armature)?,
            Purpose::Step(_) => {
                let stretch = q.stretch(self.now.values[coordinate]);
                let is_slack = stretch == 0.0 && q.rest[0] < q.rest[1];
                let stiffness = if is_slack { 0.0 } else { q.stiffness };
                let resistance = q.armature + h * (q.damping + h * stiffness);
                SoftRow::new(momentum - h * stiffness * stretch, resistance)?
            }
        };
        row.bias -= self
            .known_rates::<1>(&self.plan.coordinate_row(&self.coordinate_jacobians, coordinate))[0];
        Some(row)
    }
}

#[inline(always)]
fn joint_source(joint: usize, first_row: usize, locked: usize) -> Source {
    Source::Joint { joint: joint as u32, first_row: first_row as u32, locked: locked as u32 }
}
