//! Symplectic Euler with a spanning tree's rows eliminated. Its unknowns are the mean rates of the
//! tree's freedoms, from which the poses follow, so those joints hold by construction.
//!
//! It solves the residual of [`step`](super) with the same laws. It then projects the bodies' momenta
//! onto the joints at the new pose, so that the state is a position and a velocity and nothing more.

mod energy;
mod forest;
mod full_rows;
mod gauge;
mod gradients;
mod placed_tree;
mod writer;

use std::cell::RefCell;

use linkwork_math::{Twist, Vec3, Wrench};
use linkwork_solvers::Status;
use linkwork_tree::{Outcome, Sweep};

use self::full_rows::Record;
use self::placed_tree::PlacedTree;
use self::writer::Purpose;
use super::data::Data;
use super::loads::Loads;
use super::rows::coordinate::{self, STOPS};
use super::rows::coordinate_view::CoordinateView;
use super::rows::sink::{ForceLaw, Sink, UNBOUNDED};
use super::rows::view::{Rule, Travel};
use super::rows::{actuator, contact, easing};
use super::soft_gauge::{SoftGauge, Velocities};
use super::source::Source;
use super::system::System;
use super::trace::Phase;
use super::trial::gap_of;
use crate::Error;
use crate::state::Cause;

/// A solve that leaves more than this, m/s or rad/s, is no sound step, so the full rows get their turn.
const UNSOUND: f64 = 1e-3;
/// After a refusal the sweep is tried again after 1, 2, 4, … steps, and at least this often.
const LONGEST_WAIT: u32 = 64;

thread_local! {
    /// The islands of a thread take turns with one workspace, which thus stays in the cache.
    static SPARE: RefCell<Sweep> = RefCell::default();
}

#[derive(Default)]
pub(crate) struct Sweeper {
    placed: PlacedTree,
    /// Whether the tree is that of the island's present members.
    is_planned: bool,
    record: Record,
    travel: Travel,
    soft_gauge: SoftGauge,
    loads: Loads,
    weights: Vec<Wrench>,
    velocities: Vec<Twist>,
    /// Coordinates, each with the inertia that the step gave its rate.
    rotors: Vec<(usize, f64)>,
    /// The coordinates at the end of the step, and how far the worst is beyond its stop.
    values: Vec<f64>,
    overrun: f64,
    errors: Vec<f64>,
}

impl Sweeper {
    pub fn forget_plan(&mut self) {
        self.is_planned = false;
    }

    /// Takes and commits a step, if it can do so safely. Otherwise nothing has moved, and the refusal is
    /// counted. The rates of tendons may have been renewed, and the forces that serve as a warm start.
    pub fn step(&mut self, data: &mut Data, h: f64) -> Result<bool, Error> {
        if !std::mem::replace(&mut self.is_planned, true) {
            self.placed.rebuild(data);
        }
        if !self.placed.forest.is_suited || !data.held.is_empty() {
            return Ok(false);
        }
        let is_due = data.refusals.count_ones() <= 1 || data.refusals.is_multiple_of(LONGEST_WAIT);
        let is_taken = is_due && self.try_in_spare(data, h)?;
        data.refusals = if is_taken { 0 } else { data.refusals.wrapping_add(1) };
        Ok(is_taken)
    }

    fn try_in_spare(&mut self, data: &mut Data, h: f64) -> Result<bool, Error> {
        SPARE.with_borrow_mut(|spare| self.placed.sweep.swap_workspace(spare));
        let is_taken = self.try_step(data, h);
        SPARE.with_borrow_mut(|spare| self.placed.sweep.swap_workspace(spare));
        if !matches!(is_taken, Ok(true)) {
            self.placed.forget_place();
        }
        is_taken
    }

    fn try_step(&mut self, data: &mut Data, h: f64) -> Result<bool, Error> {
        let Some(outcome) = self.solve(data, h)? else { return Ok(false) };
        let report = energy::is_brisk(self.placed.sweep.rates(), h).then_some(data.report);
        self.record.save(data, &mut self.placed, h);
        self.record_forces(data, &outcome, h);
        self.placed.note(data, Phase::Step, h);
        for (k, speed) in self.placed.sweep.inner_speeds() {
            let contact = &mut data.contacts[k];
            contact.gap += h * (speed - contact.separation(&self.record.mean_velocities));
        }
        data.pass_time(&self.record.mean_velocities, h);
        let easing = self.ease(data, h)?;
        self.placed.advance(data, easing, &mut self.values);
        self.record.swap_positions(data, &self.placed.poses, &mut self.values);
        self.project(data, h)?;
        if let Some(report) = report
            && energy::has_gained(data, &self.record, &self.weights, &self.rotors, h)
        {
            self.record.undo(data);
            data.report = report;
            data.notes.begin(data.notes.is_on);
            return Ok(false);
        }
        self.measure_gap(data);
        data.count_substep(h);
        Ok(true)
    }

    /// The last step's problem in full rows, with the island at its start. `after` is the island as that
    /// step left it.
    pub fn full_rows(&self, after: &Data) -> Result<(Data, System), Error> {
        self.record.full_rows(&self.placed, after)
    }

    /// Finds the mean rates, and leaves the limited coordinates' values at the end of the step.
    fn solve(&mut self, data: &mut Data, h: f64) -> Result<Option<Outcome>, Error> {
        self.placed.place(data, h);
        self.weights.clear();
        self.weights.extend(
            data.plan.inertials().map(|own| Wrench::new(own.gravity * own.mass, Vec3::zeros())),
        );
        let loads = self.loads.sum(
            data,
            &data.moment(&data.now.poses, data.now.time),
            &data.now.velocities,
        );
        self.weights.iter_mut().zip(loads).for_each(|(sum, load)| *sum += *load);
        loop {
            self.write_problem(data, h)?;
            let outcome = self.placed.solve(data, Purpose::Step, data.tolerance(), h);
            let most = if self.placed.forest.closures.is_empty() { UNSOUND } else { 0.0 };
            let Some(outcome) = outcome.filter(|own| own.is_converged || own.residual <= most)
            else {
                return Ok(None);
            };
            self.overrun = self.placed.end_values(data, h, &mut self.values);
            if self.overrun == 0.0 || !coordinate::guard_stops(data, &self.values, h) {
                let is_safe = !self.bounces(data, h)
                    && self.placed.with(data, |sweep, start| sweep.accept(start));
                return Ok(is_safe.then_some(outcome));
            }
        }
    }

    /// Starts the problem of the mean rates, and gives it every law.
    fn write_problem(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        let (placed, rule) = (&mut self.placed, Rule::euler(h));
        placed.with(data, |sweep, start| sweep.start_step(start, h, &self.weights));
        placed.contents.clear(&placed.forest);
        // The rates of tendons and the like follow from the velocities, whatever the last step left.
        for index in 0..placed.forest.rate_readers.len() {
            let k = placed.forest.rate_readers[index];
            data.now.coordinates[k].rate =
                placed.write(data, Purpose::Step, h, |writer| Ok(writer.new_line(k).1))?;
        }
        self.soft_gauge.measure(data, rule.into(), Velocities::Present);
        let (data, view) = (&*data, self.travel.about_start(data, rule));
        self.rotors.clear();
        placed.write(data, Purpose::Step, h, |writer| {
            let (forest, guesses) = (writer.forest, writer.sweep.guesses());
            for (freedom, state) in forest.freedoms.iter().zip(&data.now.coordinates) {
                freedom.iter().for_each(|own| guesses[usize::from(own.index)] = state.rate);
            }
            for &body in &forest.unrated {
                writer.sweep.guess_from_velocities(writer.start, body);
            }
            for q in CoordinateView::all(data) {
                if q.properties.is_passive() {
                    let source = Source::Coordinate(q.index as u32, Cause::Passive);
                    writer.force(source, q.index, coordinate::passive(&view, &q))?;
                    let inertia = q.properties.armature + coordinate::relief(&view, &q);
                    self.rotors.push((q.index, inertia));
                }
                coordinate::add_laws(&view, &q, writer)?;
            }
            actuator::add_laws(&view, writer)?;
            writer.add_closures();
            for (local, own) in data.contacts.iter().enumerate() {
                let law = contact::law(data, own, rule);
                writer.add_contact(
                    local,
                    &law.bias[..own.rows.count()],
                    [law.compliance[0], law.compliance[1]],
                );
            }
            Ok(())
        })
    }

    /// Whether something with restitution is struck, which takes the full rows.
    fn bounces(&self, data: &Data, h: f64) -> bool {
        let (mut bounces, rule) = (false, Rule::euler(h));
        if data.has_restitution() {
            self.placed.sweep.impulses(|row, impulses| {
                let rebound = match self.placed.contents.sources[row] {
                    Source::Contact(k) if data.contacts[k as usize].restitution > 0.0 => {
                        contact::rebound_speed(data, &data.contacts[k as usize], rule)
                    }
                    source => source
                        .stop()
                        .and_then(|(k, side)| coordinate::stop_rebound(data, k, side, 0.0, rule)),
                };
                bounces |= impulses[0] != 0.0 && rebound.is_some();
            });
        }
        bounces
    }

    fn record_forces(&self, data: &mut Data, outcome: &Outcome, h: f64) {
        let (PlacedTree { sweep, contents, .. }, rate) = (&self.placed, 1.0 / h);
        data.clear_forces();
        sweep.impulses(|row, impulses| match contents.sources[row] {
            Source::Joint { first_row, .. } => {
                data.now.row_forces[first_row as usize] = impulses[0] * rate
            }
            Source::Contact(k) => data.contacts[k as usize].record(impulses, h),
            source => data.record_force(source, impulses[0] * rate),
        });
        let rates = sweep.rates();
        for &(source, freedom, [at_rest, resistance]) in &contents.forces {
            data.record_force(source, at_rest - resistance * rate * rates[freedom as usize]);
        }
        if outcome.residual > data.report.residual {
            data.report.worst_row =
                outcome.worst_row.map(|row| data.role(contents.sources[row], 0));
            data.report.residual = outcome.residual;
        }
        if !outcome.is_converged {
            data.flag(Status::IterationLimit);
        }
        count(data, outcome);
    }

    /// Finds the rates that ease overlaps and overrun stops back, if any are left. Returns the share of
    /// them to take.
    fn ease(&mut self, data: &mut Data, h: f64) -> Result<f64, Error> {
        let clearances = |k: usize| {
            let (limits, value) = (data.plan.coordinates[k].properties.limits, self.values[k]);
            limits.map(|limits| STOPS.map(|(side, _)| side.clearance(value, &limits)))
        };
        if self.overrun <= easing::SLOP
            && !data.contacts.iter().any(|own| contact::overlaps(data, own, easing::SLOP))
        {
            return Ok(0.0);
        }
        let placed = &mut self.placed;
        placed.with(data, |sweep, start| sweep.start_easing(start));
        placed.contents.clear(&placed.forest);
        placed.write(data, Purpose::Easing, h, |writer| {
            for k in 0..self.values.len() {
                for (clearance, (side, cause)) in clearances(k).into_iter().flatten().zip(STOPS) {
                    if let Some(law) = easing::stop(data, k, clearance, side, h) {
                        writer.rate(Source::Coordinate(k as u32, cause), k, law)?;
                    }
                }
            }
            writer.add_closures();
            for (local, own) in data.contacts.iter().enumerate() {
                let [bias, compliance] = easing::contact(data, own, h);
                writer.add_contact(local, &[bias], [compliance; 2]);
            }
            Ok(())
        })?;
        let Some(outcome) = placed.solve(data, Purpose::Easing, easing::tolerance(data, h), h)
        else {
            return Ok(0.0);
        };
        count(data, &outcome);
        placed.velocities(data, &mut self.velocities);
        if data.notes.is_on {
            placed.note(data, Phase::Easing, h);
            data.notes.add_twists(Phase::Easing, &data.plan, self.velocities.iter().copied());
        }
        let share = easing::limit(&mut self.velocities, h, easing::reach(h));
        easing::report_stuck(data, &self.velocities, share, h);
        Ok(share)
    }

    /// Finds the velocities at the end of the step, and the forces of the joints.
    fn project(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        let (placed, mean_rates, rate) = (&mut self.placed, &self.record.mean_rates, 1.0 / h);
        placed.with(data, |sweep, end| sweep.start_projection(end));
        placed.contents.clear(&placed.forest);
        placed.write(data, Purpose::Projection, h, |writer| {
            for &(k, resistance) in self.rotors.iter().filter(|own| own.1 > 0.0) {
                let impulse = resistance * mean_rates[k];
                let law = ForceLaw { impulse, resistance, bounds: UNBOUNDED, force_at_rest: 0.0 };
                writer.force(Source::Coordinate(k as u32, Cause::Passive), k, law)?;
            }
            writer.add_closures();
            Ok(())
        })?;
        let outcome = placed.solve(data, Purpose::Projection, data.tolerance(), h);
        placed.velocities(data, &mut self.velocities);
        if outcome.is_none()
            && let Some(body) = self.velocities.iter().position(|own| !own.is_finite())
        {
            return Err(data.non_finite(body));
        }
        placed.note(data, Phase::Projection, h);
        data.is_projected = outcome.is_some_and(|own| own.is_converged);
        data.now.velocities[..self.velocities.len()].copy_from_slice(&self.velocities);
        data.now.torques.fill(Default::default());
        let states = data.now.coordinates.iter_mut();
        states.zip(placed.coordinate_rates(mean_rates)).for_each(|(state, rate)| state.rate = rate);

        let mut forces = std::mem::take(&mut data.now.row_forces);
        self.record.save_closures(data, &placed.forest, &forces);
        placed.sweep.impulses(|row, impulses| {
            if let Source::Joint { first_row, .. } = placed.contents.sources[row] {
                forces[first_row as usize] += impulses[0] * rate;
            }
        });
        placed.bearings(data, rate, &mut forces);
        data.now.row_forces = forces;
        Ok(())
    }

    /// The tree's joints are closed by construction, so only the others are measured.
    fn measure_gap(&mut self, data: &mut Data) {
        if !self.placed.forest.closures.is_empty() {
            self.errors.clear();
            self.errors.resize(data.plan.units.len(), 0.0);
            let moment = data.moment(&data.now.poses, data.now.time);
            for joint in self.placed.forest.closures.iter().map(|&index| &data.plan.joints[index]) {
                moment.measure_errors(&data.plan, joint, &data.now.values, &mut self.errors);
            }
            data.report.gap = gap_of(data, &self.errors);
        }
    }
}

fn count(data: &mut Data, outcome: &Outcome) {
    data.report.solves += 1;
    data.report.iterations += outcome.iterations;
    data.report.factorizations += outcome.factorizations;
}
