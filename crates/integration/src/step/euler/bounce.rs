//! The velocities after the impacts of a step.
//!
//! The passes have stopped whatever was struck. Here those contacts and stops give back their
//! restitution, in rounds: a blow may set others that touch but bear no load closing, and those are
//! struck next. So it runs along a row of balls, while a loaded stack answers as one body.

use linkwork_assembly::Solution;

use super::attempt::Attempt;
use super::energy::Balance;
use crate::Error;
use crate::step::data::Data;
use crate::step::rows::contact::{SKIN, rebound_speed, slowest_impact};
use crate::step::rows::coordinate::stop_rebound;
use crate::step::rows::view::Rule;
use crate::step::source::Source;
use crate::step::system::System;

/// Blows can rattle to and fro without end. After this many rounds, the rest are plastic.
const MOST_ROUNDS: usize = 128;
/// A row that may close at this speed never pushes, m/s or rad/s.
const OPEN: f64 = 1e6;

/// A load below this share of an impact's impulse is the solver's round-off.
const FAINTEST_LOAD: f64 = 1e-4;

/// A contact or a stop that touches and has restitution.
#[derive(Clone, Copy)]
struct Striker {
    group: usize,
    /// It opens at the speed sign · (J v + known).
    sign: f64,
    known: f64,
    restitution: f64,
    /// The speed at which it must open, if it is struck in this round.
    rebound: Option<f64>,
}

impl Striker {
    /// Makes it open at this speed or more.
    fn ask(&self, system: &mut System, speed: f64) {
        let row = system.problem.groups()[self.group].rows().start;
        system.problem.bias_mut()[row] = self.sign * speed - self.known;
    }

    /// The speed at which it opens in the solution.
    fn speed(&self, System { problem, solution, .. }: &System) -> f64 {
        let group = &problem.groups()[self.group];
        let rate = problem.row_velocities(group, solution)[0] + problem.bias()[group.rows().start];
        self.sign * (rate + self.known)
    }
}

#[derive(Default)]
pub(super) struct Bounce {
    strikers: Vec<Striker>,
    /// The solution of the passes, and one that bounces.
    arrival: Solution,
    bouncing: Solution,
    /// The impulses of earlier rounds, and v* with them.
    spent: Solution,
}

impl Bounce {
    /// Replaces the solution of the passes with one in which whatever was struck has its rebound.
    pub fn apply(
        &mut self,
        attempt: &mut Attempt,
        balance: &mut Balance,
        data: &mut Data,
        h: f64,
    ) -> Result<(), Error> {
        copy(&attempt.system.solution, &mut self.arrival);
        self.find_strikers(attempt, data, h);
        if self.strikers.iter().all(|striker| striker.rebound.is_none()) {
            return Ok(());
        }
        attempt.keep_free_velocities();
        let allowed = balance.gain(attempt, data).max(0.0);
        open_contacts(attempt, data, h);
        self.judge_strikers(attempt, data, h)?;
        self.pass_blows_along(attempt, data, h)?;

        // With friction or several contacts, restitution can add energy. The result is then mixed with
        // the arrival until it does not. The gain is a parabola in the share of the bounce.
        let whole = balance.gain(attempt, data) - allowed;
        if whole > 0.0 && !balance.has_driving_joints(&mut attempt.trial, data) {
            copy(&attempt.system.solution, &mut self.bouncing);
            let mut gain_with = |share: f64| {
                mix(&self.arrival, &self.bouncing, share, &mut attempt.system.solution);
                balance.gain(attempt, data) - allowed
            };
            let (none, half) = (gain_with(0.0), gain_with(0.5));
            let a = (2.0 * (none + whole) - 4.0 * half).max(f64::MIN_POSITIVE);
            let b = whole - none - a;
            let root = ((b * b - 4.0 * a * none).max(0.0).sqrt() - b) / (2.0 * a);
            gain_with(root.clamp(0.0, 1.0));
        }
        Ok(())
    }

    fn find_strikers(&mut self, attempt: &Attempt, data: &Data, h: f64) {
        let strikers = &mut self.strikers;
        strikers.clear();
        for (group, &source) in attempt.system.sources.iter().enumerate() {
            let row = attempt.system.problem.groups()[group].rows().start;
            let is_pushed = attempt.system.solution.impulses[row] != 0.0;
            let (sign, known, restitution, rebound) = match source {
                Source::Contact(k) => {
                    let contact = &data.contacts[k as usize];
                    if !is_pushed && attempt.trial_gap(data, k as usize, h) > SKIN {
                        continue;
                    }
                    let known = attempt.known_speed(data, k as usize);
                    (1.0, known, contact.restitution, rebound_speed(data, contact, Rule::euler(h)))
                }
                _ => {
                    let Some((k, side)) = source.stop().filter(|_| is_pushed) else { continue };
                    let known = attempt.jacobians.row(&data.plan, k).known_rates::<1>(data)[0];
                    let rebound = stop_rebound(data, k, side, 0.0, Rule::euler(h));
                    (side.inward(), known, data.plan.coordinates[k].properties.restitution, rebound)
                }
            };
            let rebound = rebound.filter(|_| is_pushed);
            if restitution > 0.0 {
                strikers.push(Striker { group, sign, known, restitution, rebound });
            }
        }
    }

    /// Solves without the impacts. That tells which strikers bear a load, and so stay as they are, and
    /// the acceleration that closes each struck stop.
    fn judge_strikers(
        &mut self,
        attempt: &mut Attempt,
        data: &mut Data,
        h: f64,
    ) -> Result<(), Error> {
        let Self { strikers, arrival, .. } = self;
        let first_contact = attempt.system.sources.len() - data.contacts.len();
        if strikers.iter().all(|own| own.group >= first_contact && own.rebound.is_some()) {
            return Ok(());
        }
        strikers.iter().for_each(|striker| {
            striker.ask(&mut attempt.system, striker.rebound.map_or(0.0, |_| -OPEN))
        });
        attempt.solve(data, h)?;
        strikers.retain(|striker| {
            let row = attempt.system.problem.groups()[striker.group].rows().start;
            let load = attempt.system.solution.impulses[row].abs();
            striker.rebound.is_some() || load <= FAINTEST_LOAD * arrival.impulses[row].abs()
        });
        for striker in strikers.iter_mut().filter(|striker| striker.rebound.is_some()) {
            if let Some((k, side)) = attempt.system.sources[striker.group].stop() {
                let closing = (striker.sign * data.now.coordinates[k].rate
                    - striker.speed(&attempt.system))
                    / h;
                striker.rebound =
                    stop_rebound(data, k, side, closing, Rule::euler(h)).or(Some(0.0));
            }
        }
        Ok(())
    }

    fn pass_blows_along(
        &mut self,
        attempt: &mut Attempt,
        data: &mut Data,
        h: f64,
    ) -> Result<(), Error> {
        let Self { strikers, spent, .. } = self;
        spent.impulses.clear();
        attempt.system.problem.update_velocities(spent);
        for round in 1..=MOST_ROUNDS {
            strikers.iter().for_each(|striker| {
                striker.ask(&mut attempt.system, striker.rebound.unwrap_or(-OPEN))
            });
            attempt.solve(data, h)?;
            let (mut is_struck, mut is_closing) = (false, false);
            for striker in strikers.iter_mut() {
                let approach = -striker.speed(&attempt.system);
                let is_impact = approach > slowest_impact(data, h) && round < MOST_ROUNDS;
                striker.rebound = is_impact.then_some(striker.restitution * approach);
                is_struck |= is_impact;
                is_closing |= approach > data.tolerance();
            }
            if !is_closing {
                break;
            }
            // This round's impulses go into v*, where later rounds cannot take them back.
            let (problem, solution) = (&mut attempt.system.problem, &mut attempt.system.solution);
            for striker in strikers.iter() {
                let group = &problem.groups()[striker.group];
                problem.apply(group, &solution.impulses[group.rows()], spent);
                solution.impulses[group.rows()].fill(0.0);
            }
            problem.free_velocities_mut().copy_from_slice(&spent.velocities);
            if !is_struck {
                strikers.iter().for_each(|striker| striker.ask(&mut attempt.system, 0.0));
                attempt.solve(data, h)?;
                break;
            }
        }
        // The problem is left with the whole step's impulses.
        let (problem, solution) = (&mut attempt.system.problem, &mut attempt.system.solution);
        solution.impulses.iter_mut().zip(&spent.impulses).for_each(|(p, earlier)| *p += earlier);
        spent.impulses.iter_mut().for_each(|p| *p = -*p);
        problem.update_velocities(spent);
        problem.free_velocities_mut().copy_from_slice(&spent.velocities);
        for striker in strikers.iter() {
            let speed = striker.speed(&attempt.system);
            striker.ask(&mut attempt.system, speed);
        }
        Ok(())
    }
}

/// Lets contacts close what is left of their gaps. One with restitution that is still open is
/// struck in a later step, and must not brake the bodies now.
fn open_contacts(attempt: &mut Attempt, data: &Data, h: f64) {
    let first_group = attempt.system.sources.len() - data.contacts.len();
    for (k, contact) in data.contacts.iter().enumerate() {
        let (gap, known) = (attempt.trial_gap(data, k, h).max(0.0), attempt.known_speed(data, k));
        let problem = &mut attempt.system.problem;
        let row = problem.groups()[first_group + k].rows().start;
        if problem.compliance()[row] == 0.0 {
            let speed = if contact.restitution > 0.0 && gap > SKIN { OPEN } else { gap / h };
            problem.bias_mut()[row] = -speed - known;
        }
    }
}

/// Copies a solution into memory that is already there.
fn copy(from: &Solution, to: &mut Solution) {
    to.impulses.clone_from(&from.impulses);
    to.velocities.clone_from(&from.velocities);
}

/// Makes `mixed` the solution that is this share of the way from one to another.
fn mix(from: &Solution, to: &Solution, share: f64, mixed: &mut Solution) {
    let ends =
        from.impulses.iter().zip(&to.impulses).chain(from.velocities.iter().zip(&to.velocities));
    let own = mixed.impulses.iter_mut().chain(&mut mixed.velocities);
    own.zip(ends).for_each(|(x, (from, to))| *x = from + share * (to - from));
}
