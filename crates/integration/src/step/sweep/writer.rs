//! The sink that gives the laws to the sweep, and the record of what it gave.

use linkwork_constraints::Jacobian;
use linkwork_math::Wrench;
use linkwork_tree::{ContactLaw, Direction, RowLaw, Start, Sweep};

use super::forest::Forest;
use super::gauge::Measured;
use super::gradients::Gradients;
use crate::Error;
use crate::state::Cause;
use crate::step::data::{Data, Moment};
use crate::step::plan::PlannedJoint;
use crate::step::rows::joint::{INTERVAL, closing_rate, instant_rate};
use crate::step::rows::sink::{ForceLaw, RateLaw, Sink, UNBOUNDED};
use crate::step::rows::soft;
use crate::step::source::Source;

/// Which of a step's problems is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Step,
    Easing,
    Projection,
}

/// What one of the sweep's problems is made of.
#[derive(Default)]
pub(super) struct Contents {
    /// One for each row.
    pub sources: Vec<Source>,
    /// A step's forces that take no row, each with its freedom, its force at rest and its slope.
    pub forces: Vec<(Source, u32, [f64; 2])>,
    /// Each with its first place among the rows on lines.
    pub measured: Vec<(usize, Measured)>,
    /// The lines of the coordinates that are no freedoms, once they are known. May be empty.
    pub lines: Vec<Option<Direction>>,
    rows_on_lines: usize,
    wrenches: Vec<(usize, Wrench)>,
    entries: Vec<[f64; 6]>,
    errors: Vec<f64>,
}

impl Contents {
    #[inline]
    pub fn clear(&mut self, forest: &Forest) {
        self.sources.clear();
        self.forces.clear();
        self.measured.clear();
        self.lines.clear();
        self.lines.resize(if forest.measured.is_empty() { 0 } else { forest.freedoms.len() }, None);
        self.rows_on_lines = 0;
    }
}

pub(super) struct Writer<'a> {
    pub sweep: &'a mut Sweep,
    pub contents: &'a mut Contents,
    pub data: &'a Data,
    pub forest: &'a Forest,
    pub gradients: &'a Gradients,
    /// The tree, and the same instant for the joints outside it.
    pub start: &'a Start<'a>,
    pub moment: Moment<'a>,
    pub purpose: Purpose,
    pub h: f64,
}

impl Sink for Writer<'_> {
    #[inline(always)]
    fn force(&mut self, source: Source, coordinate: usize, law: ForceLaw) -> Result<(), Error> {
        let (direction, is_soft) = (self.direction(coordinate), law.resistance.is_normal());
        let constant = self.h * law.force_at_rest;
        match direction {
            Direction::Freedom(freedom) if !is_soft || law.bounds == UNBOUNDED => {
                self.sweep.add_force(
                    freedom,
                    if is_soft { law.impulse } else { constant },
                    law.resistance,
                );
                if self.purpose == Purpose::Step {
                    let law = [law.force_at_rest, law.resistance];
                    self.contents.forces.push((source, freedom as u32, law));
                }
            }
            _ if is_soft => {
                let compliance = 1.0 / law.resistance;
                self.add_row(
                    source,
                    direction,
                    RowLaw::new(law.bounds, law.impulse * compliance, compliance),
                );
            }
            _ => self.add_row(source, direction, RowLaw::new([constant; 2], 0.0, 0.0)),
        }
        Ok(())
    }

    #[inline(always)]
    fn rate(&mut self, source: Source, coordinate: usize, law: RateLaw) -> Result<(), Error> {
        let mut direction = self.direction(coordinate);
        let is_stop = matches!(source, Source::Coordinate(_, Cause::LowerStop | Cause::UpperStop));
        if is_stop
            && self.purpose == Purpose::Step
            && self.forest.integral_of(coordinate).is_none()
            && !self.is_linear(coordinate)
        {
            if let Direction::Freedom(freedom) = direction {
                direction = self.sweep.along_freedoms(self.start, [(freedom, 1.0)]);
            }
            self.contents
                .measured
                .push((self.contents.rows_on_lines, Measured::Stop { coordinate, rate: law.rate }));
        }
        self.add_row(source, direction, RowLaw::new(law.bounds, law.rate, law.compliance));
        Ok(())
    }
}

impl Writer<'_> {
    #[inline(always)]
    fn add_row(&mut self, source: Source, direction: Direction, law: RowLaw) {
        let guess =
            if self.purpose == Purpose::Step { self.h * self.data.last_force(source) } else { 0.0 };
        self.contents.rows_on_lines += usize::from(!matches!(direction, Direction::Freedom(_)));
        self.contents.sources.push(source);
        self.sweep.add_row(direction, law, guess);
    }

    #[inline(always)]
    pub fn direction(&mut self, coordinate: usize) -> Direction {
        match self.forest.freedoms[coordinate] {
            Some(freedom) => Direction::Freedom(freedom.index.into()),
            None => self.contents.lines[coordinate].unwrap_or_else(|| self.new_line(coordinate).0),
        }
    }

    /// Makes the line of a coordinate that is no freedom. Returns it with the coordinate's present rate.
    #[inline(never)]
    pub fn new_line(&mut self, coordinate: usize) -> (Direction, f64) {
        let (Data { plan, model, now, .. }, freedoms) = (self.data, &self.forest.freedoms);
        let joint = &plan.joints[plan.coordinates[coordinate].joint];
        let terms = || plan.terms(model, joint, &now.values);
        let (line, rate) = if joint.constraint.is_none()
            && terms().all(|term| freedoms[term.0].is_some())
        {
            let entry = |(k, _, slope): (usize, f64, f64)| Some((freedoms[k]?.index.into(), slope));
            let rate = terms().map(|(k, _, slope)| slope * now.coordinates[k].rate).sum();
            (self.sweep.along_freedoms(self.start, terms().filter_map(entry)), rate)
        } else {
            self.contents.wrenches.clear();
            self.add_wrenches(coordinate, 1.0);
            let wrenches = &self.contents.wrenches;
            let rate =
                wrenches.iter().map(|(body, wrench)| wrench.power(&now.velocities[*body])).sum();
            (self.sweep.along_bodies(self.start, wrenches), rate)
        };
        (*self.contents.lines[coordinate].insert(line), rate)
    }

    /// Lists what a force of this size on a coordinate puts on the bodies.
    #[inline(always)]
    fn add_wrenches(&mut self, coordinate: usize, force: f64) {
        let (plan, Contents { entries, wrenches, .. }) = (&self.data.plan, &mut *self.contents);
        let index = plan.coordinates[coordinate].joint;
        let joint = &plan.joints[index];
        let Some(constraint) = &joint.constraint else { return self.add_terms(joint, force) };
        let count = joint.coordinates.len();
        let entries = self.gradients.of(index, joint).unwrap_or_else(|| {
            entries.resize(count * joint.slots.len(), [0.0; 6]);
            let context = self.moment.context(plan, joint);
            constraint.coordinate_jacobian(&context, &mut Jacobian::new(entries, count));
            entries
        });
        let row = row_of(self.data, joint, entries, count, coordinate - joint.coordinates.start());
        for (body, wrench) in row {
            // The pieces of a tendon share their bodies with their neighbours.
            match wrenches.iter_mut().rev().find(|known| known.0 == body) {
                Some(known) => known.1 += wrench * force,
                None => wrenches.push((body, wrench * force)),
            }
        }
    }

    /// The same for a coupling.
    #[inline(never)]
    fn add_terms(&mut self, joint: &PlannedJoint, force: f64) {
        let Data { plan, model, now, .. } = self.data;
        for (term, _, slope) in plan.terms(model, joint, &now.values) {
            self.add_wrenches(term, force * slope);
        }
    }

    /// Whether a coordinate changes by exactly h J x.
    fn is_linear(&self, coordinate: usize) -> bool {
        let Data { plan, model, .. } = self.data;
        let joint = &plan.joints[plan.coordinates[coordinate].joint];
        if joint.constraint.is_some() {
            return self.forest.integral_of(coordinate).is_some();
        }
        let mut terms = plan.polynomials(model, joint);
        terms.all(|(term, coefficients)| {
            coefficients.iter().skip(2).all(|c| *c == 0.0) && self.is_linear(term)
        })
    }

    /// Adds the locked rows of the joints outside the tree.
    pub fn add_closures(&mut self) {
        for &index in &self.forest.closures {
            let joint = &self.data.plan.joints[index];
            let is_coupling = joint.constraint.is_none();
            if self.purpose != Purpose::Projection
                && !(is_coupling && self.is_linear(joint.coordinates.start()))
            {
                self.contents
                    .measured
                    .push((self.contents.rows_on_lines, Measured::Closure(index)));
            }
            self.add_closure(index, joint);
        }
    }

    fn add_closure(&mut self, index: usize, joint: &PlannedJoint) {
        let (plan, first, count) = (&self.data.plan, joint.rows.start(), joint.rows.len());
        let source = |k: usize| Source::Joint {
            joint: index as u32,
            first_row: (first + k) as u32,
            locked: 1,
        };
        let Some(constraint) = &joint.constraint else {
            let (line, error) = (
                self.direction(joint.coordinates.start()),
                self.data.now.values[joint.coordinates.start()],
            );
            let bias =
                if self.purpose == Purpose::Step { closing_rate(error, self.h) } else { 0.0 };
            let law = self.closure_law(first, bias);
            return law.into_iter().for_each(|law| self.add_row(source(0), line, law));
        };
        // The gauge sets the biases of a step. Those of velocities need φ just after and before.
        let Contents { entries, errors, .. } = &mut *self.contents;
        errors.clear();
        errors.resize(2 * count, 0.0);
        if self.purpose == Purpose::Projection {
            for (errors, later) in errors.chunks_mut(count).zip([INTERVAL, -INTERVAL]) {
                constraint.error(
                    &Moment { time: self.moment.time + later, ..self.moment }.context(plan, joint),
                    errors,
                );
            }
        }
        entries.resize(count * joint.slots.len(), [0.0; 6]);
        constraint.jacobian(&self.moment.context(plan, joint), &mut Jacobian::new(entries, count));
        for k in 0..count {
            let (later, earlier) = (self.contents.errors[k], self.contents.errors[count + k]);
            let bias = instant_rate(plan.units[first + k], later, earlier);
            let Some(law) = self.closure_law(first + k, bias) else { continue };
            self.contents.wrenches.clear();
            self.contents.wrenches.extend(row_of(
                self.data,
                joint,
                &self.contents.entries,
                count,
                k,
            ));
            let line = self.sweep.along_bodies(self.start, &self.contents.wrenches);
            self.add_row(source(k), line, law);
        }
    }

    /// The law of a locked row, which has this bias if it is hard. A projection leaves a soft one free,
    /// but for any inertia of its own, which had the step's mean rate.
    #[inline]
    fn closure_law(&self, row: usize, bias: f64) -> Option<RowLaw> {
        if self.data.plan.is_hard(row) {
            return Some(RowLaw::new(UNBOUNDED, bias, 0.0));
        }
        let lock = &self.data.soft_locks[row];
        let (law, mean_rate) = (lock.law, lock.mean_rate(self.h * self.data.now.row_forces[row]));
        match self.purpose {
            Purpose::Step => Some(RowLaw::new(UNBOUNDED, law.rate, law.compliance)),
            Purpose::Easing => Some(RowLaw::new(UNBOUNDED, 0.0, soft::holding(self.data))),
            Purpose::Projection => (law.inertia > 0.0)
                .then(|| RowLaw::new(UNBOUNDED, bias + mean_rate, 1.0 / law.inertia)),
        }
    }

    /// Adds the island's contact `local`, with as many rows as `bias` has entries.
    #[inline]
    pub fn add_contact(&mut self, local: usize, bias: &[f64], compliance: [f64; 2]) {
        let contact = &self.data.contacts[local];
        let side = usize::from(contact.bodies[0] == u32::MAX);
        let point = self.moment.poses[contact.bodies[side] as usize].center() + contact.arms[side];
        let is_guessed = self.purpose == Purpose::Step && contact.wrench != Wrench::ZERO;
        let guess =
            if is_guessed { contact.last_forces().map(|force| self.h * force) } else { [0.0; 6] };
        let (bodies, law) = (
            contact.bodies.map(|body| body as usize),
            ContactLaw::new(&contact.rows, bias, compliance),
        );
        self.contents.sources.push(Source::Contact(local as u32));
        self.sweep.add_contact(self.start, bodies, &point, &law, &guess);
    }
}

/// Row `k` of a joint's `count`, as a wrench on each of its bodies.
#[inline(always)]
fn row_of<'a>(
    data: &'a Data,
    joint: &PlannedJoint,
    entries: &'a [[f64; 6]],
    count: usize,
    k: usize,
) -> impl Iterator<Item = (usize, Wrench)> + use<'a> {
    let bodies = data.plan.slots[joint.slots.range()].iter().map(|&body| body as usize);
    bodies.enumerate().map(move |(slot, body)| (body, Wrench::from(entries[slot * count + k])))
}
