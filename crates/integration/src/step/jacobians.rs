//! The Jacobians of an island's joints and coordinates.

use std::ops::Range;

use linkwork_constraints::Jacobian;
use linkwork_math::{Twist, Wrench};

use super::data::{Data, Moment};
use super::plan::{Plan, PlannedJoint};
use super::trial::Trial;

/// Where Jacobians are taken.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum At {
    #[default]
    Start,
    /// At the trial, which is this much later.
    Trial(f64),
    /// The two-pose Jacobians from the start to the trial, which is this much later.
    Between(f64),
}

impl At {
    #[inline]
    fn moment<'a>(self, data: &'a Data, trial: &'a Trial) -> Moment<'a> {
        match self {
            Self::Start => data.moment(&data.now.poses, data.now.time),
            Self::Trial(_) => data.moment(&trial.poses, trial.time),
            Self::Between(step) => Moment { step, ..data.moment(&trial.poses, trial.time) },
        }
    }
}

#[derive(Default)]
pub(crate) struct Jacobians {
    at: At,
    /// For each joint and each of its bodies, that body's columns of the coordinates' rows.
    pub coordinates: Vec<[f64; 6]>,
    /// The locked rows of the joint last evaluated, and room for them with its passive rows.
    pub locked: Vec<[f64; 6]>,
    pub packed: Vec<[f64; 6]>,
}

impl Jacobians {
    /// Chooses where the Jacobians are taken, and evaluates those of the coordinates. Locked rows
    /// are only needed once, so they wait for [`evaluate_locked`](Self::evaluate_locked).
    pub fn evaluate(&mut self, data: &Data, trial: &Trial, at: At) {
        self.at = at;
        let (plan, now) = (&data.plan, &data.now);
        self.coordinates.resize(plan.coordinate_entry_count, [0.0; 6]);
        let (moment, is_secant) = (at.moment(data, trial), matches!(at, At::Between(_)));
        for joint in plan.joints_with_rows() {
            if let Some(constraint) = &joint.constraint {
                let entries = &mut self.coordinates[joint.coordinate_entries()];
                let (context, mut jacobian) =
                    (moment.context(plan, joint), Jacobian::new(entries, joint.coordinates.len()));
                match is_secant {
                    true => constraint.secant_coordinate_jacobian(&context, &mut jacobian),
                    false => constraint.coordinate_jacobian(&context, &mut jacobian),
                }
                continue;
            }
            // A coupling's row is Σ slope · (its term's row), and its terms come before it.
            let (earlier, own) = self.coordinates.split_at_mut(joint.coordinate_entries().start);
            let (slots, own) = (&plan.slots[joint.slots.range()], &mut own[..joint.slots.len()]);
            own.fill([0.0; 6]);
            let values = if at == At::Start { &now.values } else { &trial.values };
            let from = if is_secant { &now.values } else { values };
            for (coordinate, slope) in plan.slopes(&data.model, joint, [from, values]) {
                for (body, block) in coordinate_row(plan, earlier, coordinate).blocks() {
                    let slot = slots.iter().position(|&other| other as usize == body).unwrap_or(0);
                    own[slot].iter_mut().zip(block[0]).for_each(|(sum, j)| *sum += slope * j);
                }
            }
        }
        let At::Trial(h) = at else { return };
        for joint in plan.joints_with_rows() {
            let entries = &mut self.coordinates[joint.coordinate_entries()];
            turn_rows_to_velocities(
                &trial.velocities,
                h,
                entries,
                &plan.slots[joint.slots.range()],
            );
        }
    }

    /// Leaves a joint's rows in [`locked`](Self::locked).
    #[inline(always)]
    pub fn evaluate_locked(&mut self, data: &Data, trial: &Trial, joint: &PlannedJoint) {
        let (plan, count) = (&data.plan, joint.rows.len() * joint.slots.len());
        if self.locked.len() < count {
            self.locked.resize(count, [0.0; 6]);
        }
        let entries = &mut self.locked[..count];
        let Some(constraint) = &joint.constraint else {
            return entries.copy_from_slice(&self.coordinates[joint.coordinate_entries()]);
        };
        let context = self.at.moment(data, trial).context(plan, joint);
        let mut jacobian = Jacobian::new(entries, joint.rows.len());
        match self.at {
            At::Between(_) => constraint.secant_jacobian(&context, &mut jacobian),
            _ => constraint.jacobian(&context, &mut jacobian),
        }
        if let At::Trial(h) = self.at {
            turn_rows_to_velocities(
                &trial.velocities,
                h,
                entries,
                &plan.slots[joint.slots.range()],
            );
        }
    }

    /// The row of one coordinate.
    #[inline(always)]
    pub fn row<'a>(&'a self, plan: &'a Plan, coordinate: usize) -> Rows<'a> {
        coordinate_row(plan, &self.coordinates, coordinate)
    }

    /// Sets each coordinate's rate to J v, with the island's present velocities.
    pub fn record_rates(&self, data: &mut Data) {
        let Data { plan, now, .. } = data;
        for coordinate in plan.joints_with_rows().flat_map(|joint| joint.coordinates.range()) {
            now.coordinates[coordinate].rate =
                self.row(plan, coordinate).rates::<1>(&now.velocities)[0];
        }
    }
}

#[inline(always)]
fn coordinate_row<'a>(plan: &'a Plan, entries: &'a [[f64; 6]], coordinate: usize) -> Rows<'a> {
    let joint = &plan.joints[plan.coordinates[coordinate].joint];
    let row = coordinate - joint.coordinates.start();
    let (slots, entries) = (&plan.slots[joint.slots.range()], &entries[joint.coordinate_entries()]);
    Rows { slots, entries, stride: joint.coordinates.len(), rows: row..row + 1 }
}

/// A change δω turns a trial pose by h D δω, with D the derivative of exp at θ = h ω:
/// `D = E + (1 − cos θ) / θ² [θ] + (θ − sin θ) / θ³ [θ]²`. With D in the rows, passes converge
/// even on a wheel that turns by a radian a step.
fn turn_rows_to_velocities(velocities: &[Twist], h: f64, entries: &mut [[f64; 6]], slots: &[u32]) {
    for (block, &body) in entries.chunks_mut((entries.len() / slots.len()).max(1)).zip(slots) {
        let turn = velocities[body as usize].angular * h;
        let angle = turn.norm().max(1e-4);
        let (sin, cos) = angle.sin_cos();
        let (first, second) = ((1.0 - cos) / angle.powi(2), (angle - sin) / angle.powi(3));
        for row in block {
            let mut columns = Wrench::from(*row);
            let crossed = turn.cross(&columns.torque);
            columns.torque += turn.cross(&crossed) * second - crossed * first;
            *row = columns.into();
        }
    }
}

/// Some rows of one joint's Jacobian.
#[derive(Clone)]
pub(crate) struct Rows<'a> {
    /// The joint's bodies.
    pub slots: &'a [u32],
    /// `stride` rows for each of them.
    pub entries: &'a [[f64; 6]],
    pub stride: usize,
    pub rows: Range<usize>,
}

impl<'a> Rows<'a> {
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = (usize, &'a [[f64; 6]])> + use<'a> {
        let Self { slots, entries, stride, rows } = self.clone();
        let block = move |slot: usize| &entries[slot * stride + rows.start..][..rows.len()];
        slots.iter().enumerate().map(move |(slot, &body)| (body as usize, block(slot)))
    }

    /// The blocks of the first `N` rows.
    #[inline(always)]
    pub fn sized_blocks<const N: usize>(
        &self,
    ) -> impl Iterator<Item = (usize, &'a [[f64; 6]; N])> + use<'a, N> {
        let Self { slots, entries, stride, rows } = self.clone();
        let block = move |slot: usize| &entries[slot * stride + rows.start..][..N].as_chunks().0[0];
        slots.iter().enumerate().map(move |(slot, &body)| (body as usize, block(slot)))
    }

    /// J v of the first `N` rows, over the bodies that have a velocity in the list.
    #[inline(always)]
    pub fn rates<const N: usize>(&self, velocities: &[Twist]) -> [f64; N] {
        self.rates_from::<N>(velocities, 0)
    }

    /// The part of J v that kinematic bodies account for.
    #[inline(always)]
    pub fn known_rates<const N: usize>(&self, data: &Data) -> [f64; N] {
        if !data.plan.has_kinematic {
            return [0.0; N];
        }
        self.rates_from(&data.now.velocities, data.plan.moving())
    }

    /// J v without the bodies before `first`.
    #[inline(always)]
    fn rates_from<const N: usize>(&self, velocities: &[Twist], first: usize) -> [f64; N] {
        // Even and odd terms apart, which is the order of two-lane vector instructions.
        let mut sums = [[0.0; 2]; N];
        for (body, block) in self.sized_blocks::<N>() {
            let Some(&v) = velocities.get(body).filter(|_| body >= first) else { continue };
            let v = <[f64; 6]>::from(v);
            for (sum, j) in sums.iter_mut().zip(block) {
                for k in 0..2 {
                    sum[k] += j[k] * v[k] + j[k + 2] * v[k + 2] + j[k + 4] * v[k + 4];
                }
            }
        }
        std::array::from_fn(|row| sums[row][0] + sums[row][1])
    }
}
