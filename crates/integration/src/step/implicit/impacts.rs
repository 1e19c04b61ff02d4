//! The velocities after the impacts of a step.
//!
//! The midpoint rule only holds the mean velocity, so a body that it stops is left moving backwards.
//! A second solve, at the end poses, puts the laws of contacts, stops and dry friction on the end
//! velocities and the impulses of the whole step.

use linkwork_assembly::{Law, Solution};
use linkwork_solvers::Settings;

use crate::Error;
use crate::state::Cause;
use crate::step::blows::{Blows, Striker, copy, mix};
use crate::step::data::Data;
use crate::step::local_contact::LocalContact;
use crate::step::project::Projection;
use crate::step::rows::contact;
use crate::step::rows::coordinate::{self, STOPS};
use crate::step::rows::coordinate_view::CoordinateView;
use crate::step::rows::view::Rule;
use crate::step::source::Source;
use crate::step::system::System;
use crate::step::trial::Trial;

/// Surfaces closer than this take part in an impact, m.
const TOUCHING: f64 = 1e-9;
/// A soft contact keeps its normal impulse through a compliance this many times its bodies' inverse mass.
const YIELDING: f64 = 1e5;

#[derive(Default)]
pub(super) struct Impacts {
    projection: Option<Box<Projection>>,
    /// The speed at which each contact should separate if it was struck, and then each coordinate's stop.
    rebounds: Vec<Option<f64>>,
    /// Whether each contact touched at the start.
    was_closed: Vec<bool>,
    blows: Blows,
    /// The energy that contacts, stops and dry friction took on the way to the end poses.
    absorbed: f64,
    /// The solution on arriving there, and one that bounces.
    arrival: Solution,
    bouncing: Solution,
}

impl Impacts {
    /// Notes what the impacts need to know of the midpoint's solution.
    pub fn note(&mut self, data: &Data, system: &System, trial: &Trial, h: f64) {
        let (problem, solution) = (&system.problem, &system.solution);
        let mut absorbed = 0.0;
        for (group, source) in problem.groups().iter().zip(&system.sources) {
            let impulses = &solution.impulses[group.rows()];
            // A row that pushes has closed its clearance, so that u = 0 but for sliding.
            let approach = match *source {
                Source::Contact(k) => data.contacts[k as usize].gap.max(0.0) / h,
                _ if data.is_soft(*source) => continue,
                Source::Coordinate(k, Cause::LowerStop | Cause::UpperStop) => {
                    data.now.values[k as usize] / h - trial.values[k as usize] / h
                }
                Source::Coordinate(_, Cause::Friction) => 0.0,
                _ => continue,
            };
            let rates = problem.row_velocities(group, solution);
            absorbed += impulses[0] * approach
                - impulses.iter().zip(rates).map(|(p, u)| p * u).sum::<f64>();
        }
        // At any θ, these schemes' velocities belong to the same instant as their poses.
        let rebound = |touching: &LocalContact| {
            let is_struck = touching.wrench.force.dot(touching.rows.normal()) > 0.0;
            is_struck.then(|| contact::rebound_speed(data, touching, Rule::midpoint(h))).flatten()
        };
        self.rebounds.clear();
        self.rebounds.extend(data.contacts.iter().map(rebound));
        self.rebounds.extend((0..data.plan.coordinates.len()).map(|k| {
            let forces = &data.now.coordinates[k].forces;
            let (side, _) = STOPS.into_iter().find(|stop| forces[stop.1 as usize] != 0.0)?;
            coordinate::stop_rebound(data, k, side, 0.0, Rule::midpoint(h))
        }));
        self.was_closed.clear();
        self.was_closed.extend(data.contacts.iter().map(|touching| touching.gap <= TOUCHING));
        self.absorbed = absorbed;
    }

    /// Adds what a scheme that damps has absorbed beyond that. An impulse works at the mean of the
    /// velocities at the `start` and now, which only in the midpoint rule are those of its solution.
    pub fn note_damping(&mut self, data: &Data, system: &System, start: &[f64]) {
        let (problem, solution, mean) = (&system.problem, &system.solution, &mut self.arrival);
        copy(solution, mean);
        let ends = data.now.velocities.iter().flat_map(|end| <[f64; 6]>::from(*end));
        mean.velocities
            .iter_mut()
            .zip(start.iter().zip(ends))
            .for_each(|(u, (a, b))| *u = 0.5 * (a + b));
        for (group, &source) in problem.groups().iter().zip(&system.sources) {
            if source.is_nonsmooth() && !data.is_soft(source) {
                let [solved, mean] =
                    [solution, &*mean].map(|own| problem.row_velocities(group, own));
                let rows = solution.impulses[group.rows()].iter().enumerate();
                self.absorbed += rows.map(|(k, p)| p * (solved[k] - mean[k])).sum::<f64>();
            }
        }
    }

    /// Replaces the velocities that the midpoint rule arrived with, and adds to its forces.
    pub fn resolve(&mut self, data: &mut Data, settings: &Settings, h: f64) -> Result<(), Error> {
        let Self { projection, rebounds, was_closed, blows, absorbed, arrival, bouncing } = self;
        *absorbed = absorbed.max(0.0);
        let projection = Projection::in_slot(projection, data.solver.as_ref());
        assemble(projection, data, was_closed, arrival, h)?;
        let system = &mut projection.system;
        find_strikers(system, data, rebounds, &mut blows.strikers);
        if blows.is_any_struck() {
            if blows.strikers.iter().any(|striker| striker.rebound.is_none()) {
                blows.drop_loaded(system, arrival, data, settings)?;
            }
            blows.pass_along(system, data, settings, h)?;
            blows.strikers.iter().for_each(|striker| striker.ask(system, 0.0));
        } else {
            system.solve(data, settings)?;
        }

        // With friction or several contacts, restitution can add energy. The result is then mixed
        // with a plastic impact, which cannot, until it does not.
        let (work, doubt) = impact_work(system, arrival);
        if work > *absorbed + doubt {
            copy(&system.solution, bouncing);
            system.problem.free_velocities_mut().copy_from_slice(&arrival.velocities);
            for (row, taken) in arrival.impulses.iter().enumerate() {
                let given = system.problem.compliance()[row] * taken;
                system.problem.bias_mut()[row] -= given;
            }
            system.cold_start();
            system.solve(data, settings)?;
            let taken = &arrival.impulses;
            for (row, taken) in taken.iter().enumerate() {
                let given = system.problem.compliance()[row] * taken;
                system.problem.bias_mut()[row] += given;
            }
            system.solution.impulses.iter_mut().zip(taken).for_each(|(p, taken)| *p += taken);
            // The work is convex in the mix, so it stays below this line.
            let least = impact_work(system, arrival).0.min(*absorbed);
            mix(&mut system.solution, bouncing, (*absorbed - least) / (work - least));
        }
        system.release();

        let solved = system.solution.velocities.as_chunks::<6>().0;
        data.now.velocities.iter_mut().zip(solved).for_each(|(to, from)| *to = (*from).into());
        projection.jacobians.record_rates(data);
        system.add_forces(data, h);
        system.record_outcome(data);
        Ok(())
    }
}

/// Whether a contact, a hard stop or dry friction takes an impulse in the solution.
pub(super) fn is_pushing(system: &System) -> bool {
    system.problem.groups().iter().zip(&system.sources).any(|(group, source)| {
        let row = group.rows().start;
        let is_rigid = match source {
            Source::Contact(_) | Source::Coordinate(_, Cause::Friction) => true,
            _ => source.stop().is_some() && system.problem.compliance()[row] == 0.0,
        };
        is_rigid && system.solution.impulses[row] != 0.0
    })
}

/// Poses the problem at the end poses, with the impulses taken so far as its solution.
fn assemble(
    projection: &mut Projection,
    data: &mut Data,
    was_closed: &[bool],
    arrival: &mut Solution,
    h: f64,
) -> Result<(), Error> {
    projection.pose_velocities(data)?;
    let system = &mut projection.system;
    arrival.impulses.clear();
    arrival.impulses.resize(system.problem.row_count(), 0.0);
    for (k, state) in data.now.coordinates.iter().enumerate() {
        let stops = STOPS.map(|(side, cause)| (coordinate::stop(data, k, side, h), cause));
        let friction = coordinate::friction(&CoordinateView::new(data, k), h)
            .map(|law| (law, Cause::Friction));
        for (law, cause) in stops.into_iter().chain(friction) {
            if state.forces[cause as usize] != 0.0
                && !data.is_soft(Source::Coordinate(k as u32, cause))
            {
                let (rows, [lower, upper]) = (projection.jacobians.row(&data.plan, k), law.bounds);
                let (source, bias) =
                    (Source::Coordinate(k as u32, cause), -rows.known_rates::<1>(data)[0]);
                system.push_row(source, Law::Bounded { lower, upper }, bias, 0.0, &rows)?;
                arrival.impulses.push(h * state.forces[cause as usize]);
            }
        }
    }
    data.contacts.iter_mut().for_each(|touching| touching.join_arms(&data.now.poses));
    for (local, touching) in data.contacts.iter().enumerate() {
        let (forces, count) = (touching.last_forces(), touching.rows.count());
        let is_soft = data.spring(touching).is_some();
        // One that only grazes at the end, as the edge of a flush tile may, is left to the next step.
        if forces[0] > 0.0 || was_closed[local] && touching.gap <= TOUCHING && !is_soft {
            let mut law = contact::closed(touching);
            // A spring makes no impact, so only its friction is solved again.
            if is_soft {
                let bodies =
                    touching.bodies.iter().flat_map(|&body| data.plan.inertial(body as usize));
                law.compliance[0] = YIELDING * bodies.map(|body| 1.0 / body.mass).sum::<f64>();
                law.bias[0] +=
                    touching.separation(&data.now.velocities) + law.compliance[0] * h * forces[0];
            }
            system.push_contact(local, touching, count, law.law, [&law.bias, &law.compliance])?;
            arrival.impulses.extend(forces[..count].iter().map(|force| h * force));
        }
    }

    // v* = v − M⁻¹ Jᵀ p takes back those impulses, so that the laws hold for the totals.
    let System { problem, solution, .. } = system;
    arrival.velocities.clear();
    arrival.velocities.extend(problem.free_velocities());
    solution.impulses.clear();
    solution.impulses.extend(arrival.impulses.iter().map(|p| -p));
    problem.update_velocities(solution);
    problem.free_velocities_mut().copy_from_slice(&solution.velocities);
    copy(arrival, solution);
    system.prepare(data.solver.as_ref())
}

/// Lists the hard contacts and stops of the problem that have restitution.
fn find_strikers(system: &System, data: &Data, rebounds: &[Option<f64>], found: &mut Vec<Striker>) {
    found.clear();
    for (group, &source) in system.sources.iter().enumerate() {
        let (sign, restitution, place) = match (source, source.stop()) {
            (Source::Contact(k), _) => (1.0, data.contacts[k as usize].restitution, k as usize),
            (_, Some((k, side))) => {
                let restitution = data.plan.coordinates[k].properties.restitution;
                (side.inward(), restitution, data.contacts.len() + k)
            }
            _ => continue,
        };
        let row = system.problem.groups()[group].rows().start;
        if restitution > 0.0 && system.problem.compliance()[row] == 0.0 {
            let known = -system.problem.bias()[row];
            found.push(Striker { group, sign, known, restitution, rebound: rebounds[place] });
        }
    }
}

/// The energy Σ Δp · (u + u⁺) / 2 that the solution adds to the arrival, and how much of it
/// round-off could explain.
fn impact_work(system: &System, before: &Solution) -> (f64, f64) {
    let (problem, after) = (&system.problem, &system.solution);
    let (mut work, mut doubt) = (0.0, 0.0);
    for group in problem.groups() {
        let rates = [before, after].map(|solution| problem.row_velocities(group, solution));
        for (k, row) in group.rows().enumerate() {
            let impulse = after.impulses[row] - before.impulses[row];
            work += 0.5 * impulse * (rates[0][k] + rates[1][k]);
            doubt += impulse.abs()
                * (1e-12 * rates[1][k].abs() + system.last_solve.residual.value.min(1e-9));
        }
    }
    (work, doubt)
}
