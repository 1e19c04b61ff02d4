//! The velocities after the impacts of a step.
//!
//! The passes have stopped whatever was struck. Here those contacts and stops give back their
//! restitution, in rounds: a blow may set others that touch but bear no load closing, and those are
//! struck next. So it runs along a row of balls, while a loaded stack answers as one body.

use linkwork_assembly::Solution;

use super::Euler;
use crate::Error;
use crate::step::data::Data;
use crate::step::rows::contact::{SKIN, rebound_speed, slowest_impact};
use crate::step::rows::coordinate::stop_rebound;
use crate::step::rows::view::Rule;
use crate::step::source::Source;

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

#[derive(Default)]
pub(super) struct Bounce {
    strikers: Vec<Striker>,
    /// The solution of the passes, and one that bounces.
    arrival: Solution,
    bouncing: Solution,
    /// The impulses of earlier rounds, and v* with them.
    spent: Solution,
}

impl Euler {
    /// Solves again for the velocities, with whatever was struck asking for its rebound.
    pub fn bounce(&mut self, data: &mut Data, h: f64) -> Result<(), Error> {
        if !data.has_restitution() {
            return Ok(());
        }
        let mut bounce = std::mem::take(&mut self.bounce);
        let outcome = self.bounce_with(&mut bounce, data, h);
        self.bounce = bounce;
        outcome
    }

    fn bounce_with(&mut self, bounce: &mut Bounce, data: &mut Data, h: f64) -> Result<(), Error> {
        copy(&self.system.solution, &mut bounce.arrival);
        self.find_strikers(&mut bounce.strikers, data, h);
        if bounce.strikers.iter().all(|striker| striker.rebound.is_none()) {
            return Ok(());
        }
        self.keep_free_velocities();
        let allowed = self.gain(data).max(0.0);
        self.open_contacts(data, h);
        self.judge_strikers(bounce, data, h)?;
        self.pass_blows_along(bounce, data, h)?;

        // With friction or several contacts, restitution can add energy. The result is then mixed with
        // the arrival until it does not. The gain is a parabola in the share of the bounce.
        let whole = self.gain(data) - allowed;
        if whole > 0.0 && !self.has_driving_joints(data) {
            copy(&self.system.solution, &mut bounce.bouncing);
            let mut gain_with = |share: f64| {
                mix(&bounce.arrival, &bounce.bouncing, share, &mut self.system.solution);
                self.gain(data) - allowed
            };
            let (none, half) = (gain_with(0.0), gain_with(0.5));
            let a = (2.0 * (none + whole) - 4.0 * half).max(f64::MIN_POSITIVE);
            let b = whole - none - a;
            let root = ((b * b - 4.0 * a * none).max(0.0).sqrt() - b) / (2.0 * a);
            gain_with(root.clamp(0.0, 1.0));
        }
        Ok(())
    }

    fn find_strikers(&self, strikers: &mut Vec<Striker>, data: &Data, h: f64) {
        strikers.clear();
        for (group, &source) in self.system.sources.iter().enumerate() {
            let row = self.system.problem.groups()[group].rows().start;
            let is_pushed = self.system.solution.impulses[row] != 0.0;
            let (sign, known, restitution, rebound) = match source {
                Source::Contact(k) => {
                    let contact = &data.contacts[k as usize];
                    if !is_pushed && contact.gap_after(&self.trial.velocities, h) > SKIN {
                        continue;
                    }
                    let known = contact.rows.normal().dot(&contact.known.linear);
                    (1.0, known, contact.restitution, rebound_speed(data, contact, Rule::euler(h)))
                }
                _ => {
                    let Some((k, side)) = source.stop().filter(|_| is_pushed) else { continue };
                    let known = self.jacobians.row(&data.plan, k).known_rates::<1>(data)[0];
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

    /// Lets contacts close what is left of their gaps. One with restitution that is still open is
    /// struck in a later step, and must not brake the bodies now.
    fn open_contacts(&mut self, data: &Data, h: f64) {
        let problem = &mut self.system.problem;
        let first_group = self.system.sources.len() - data.contacts.len();
        for (k, contact) in data.contacts.iter().enumerate() {
            let (row, gap) = (
                problem.groups()[first_group + k].rows().start,
                contact.gap_after(&self.trial.velocities, h).max(0.0),
            );
            if problem.compliance()[row] == 0.0 {
                let speed = if contact.restitution > 0.0 && gap > SKIN { OPEN } else { gap / h };
                problem.bias_mut()[row] = -speed - contact.rows.normal().dot(&contact.known.linear);
            }
        }
    }

    /// Solves without the impacts. That tells which strikers bear a load, and so stay as they are, and
    /// the acceleration that closes each struck stop.
    fn judge_strikers(
        &mut self,
        bounce: &mut Bounce,
        data: &mut Data,
        h: f64,
    ) -> Result<(), Error> {
        let Bounce { strikers, arrival, .. } = bounce;
        let first_contact = self.system.sources.len() - data.contacts.len();
        if strikers.iter().all(|own| own.group >= first_contact && own.rebound.is_some()) {
            return Ok(());
        }
        strikers
            .iter()
            .for_each(|striker| self.ask(striker, striker.rebound.map_or(0.0, |_| -OPEN)));
        self.solve(data, h)?;
        strikers.retain(|striker| {
            let row = self.system.problem.groups()[striker.group].rows().start;
            let load = self.system.solution.impulses[row].abs();
            striker.rebound.is_some() || load <= FAINTEST_LOAD * arrival.impulses[row].abs()
        });
        for striker in strikers.iter_mut().filter(|striker| striker.rebound.is_some()) {
            if let Some((k, side)) = self.system.sources[striker.group].stop() {
                let closing =
                    (striker.sign * data.now.coordinates[k].rate - self.speed(striker)) / h;
                striker.rebound =
                    stop_rebound(data, k, side, closing, Rule::euler(h)).or(Some(0.0));
            }
        }
        Ok(())
    }

    fn pass_blows_along(
        &mut self,
        bounce: &mut Bounce,
        data: &mut Data,
        h: f64,
    ) -> Result<(), Error> {
        let Bounce { strikers, spent, .. } = bounce;
        spent.impulses.clear();
        self.system.problem.update_velocities(spent);
        for round in 1..=MOST_ROUNDS {
            strikers.iter().for_each(|striker| self.ask(striker, striker.rebound.unwrap_or(-OPEN)));
            self.solve(data, h)?;
            let (mut is_struck, mut is_closing) = (false, false);
            for striker in strikers.iter_mut() {
                let approach = -self.speed(striker);
                let is_impact = approach > slowest_impact(data, h) && round < MOST_ROUNDS;
                striker.rebound = is_impact.then_some(striker.restitution * approach);
                is_struck |= is_impact;
                is_closing |= approach > data.tolerance();
            }
            if !is_closing {
                break;
            }
            // This round's impulses go into v*, where later rounds cannot take them back.
            let (problem, solution) = (&mut self.system.problem, &mut self.system.solution);
            for striker in strikers.iter() {
                let group = &problem.groups()[striker.group];
                problem.apply(group, &solution.impulses[group.rows()], spent);
                solution.impulses[group.rows()].fill(0.0);
            }
            problem.free_velocities_mut().copy_from_slice(&spent.velocities);
            if !is_struck {
                strikers.iter().for_each(|striker| self.ask(striker, 0.0));
                self.solve(data, h)?;
                break;
            }
        }
        // The problem is left with the whole step's impulses.
        let (problem, solution) = (&mut self.system.problem, &mut self.system.solution);
        solution.impulses.iter_mut().zip(&spent.impulses).for_each(|(p, earlier)| *p += earlier);
        spent.impulses.iter_mut().for_each(|p| *p = -*p);
        problem.update_velocities(spent);
        problem.free_velocities_mut().copy_from_slice(&spent.velocities);
        for striker in strikers.iter() {
            self.ask(striker, self.speed(striker));
        }
        Ok(())
    }

    /// Makes a striker open at this speed or more.
    fn ask(&mut self, striker: &Striker, speed: f64) {
        let row = self.system.problem.groups()[striker.group].rows().start;
        self.system.problem.bias_mut()[row] = striker.sign * speed - striker.known;
    }

    /// The speed at which a striker opens in the solution.
    fn speed(&self, striker: &Striker) -> f64 {
        let (problem, solution) = (&self.system.problem, &self.system.solution);
        let group = &problem.groups()[striker.group];
        let rate = problem.row_velocities(group, solution)[0] + problem.bias()[group.rows().start];
        striker.sign * (rate + striker.known)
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
