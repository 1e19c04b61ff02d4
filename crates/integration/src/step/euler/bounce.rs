//! The velocities after the impacts of a step.
//!
//! The passes have stopped whatever was struck. Here those contacts and stops give back their
//! restitution, as far as that adds no energy.

use linkwork_assembly::Solution;

use super::attempt::Attempt;
use super::energy::EnergyGuard;
use crate::Error;
use crate::step::blows::{Blows, OPEN, Striker, copy, mix};
use crate::step::data::Data;
use crate::step::rows::contact::{SKIN, rebound_speed};
use crate::step::rows::coordinate::stop_rebound;
use crate::step::rows::view::Rule;
use crate::step::source::Source;

#[derive(Default)]
pub(super) struct Bounce {
    blows: Blows,
    /// The solution of the passes, and one that bounces.
    arrival: Solution,
    bouncing: Solution,
}

impl Bounce {
    /// Replaces the solution of the passes with one in which whatever was struck has its rebound.
    pub fn apply(
        &mut self,
        attempt: &mut Attempt,
        guard: &mut EnergyGuard,
        data: &mut Data,
        h: f64,
    ) -> Result<(), Error> {
        copy(&attempt.system.solution, &mut self.arrival);
        self.find_strikers(attempt, data, h);
        if !self.blows.is_any_struck() {
            return Ok(());
        }
        attempt.keep_free_velocities();
        let allowed = guard.gain(attempt, data, h).max(0.0);
        open_contacts(attempt, data, h);
        self.judge_strikers(attempt, data, h)?;
        let settings = attempt.settings(data, h);
        self.blows.pass_along(&mut attempt.system, data, &settings, h)?;

        // With friction or several contacts, restitution can add energy. The result is then mixed with
        // the arrival until it does not. The gain is a parabola in the share of the bounce.
        let whole = guard.gain(attempt, data, h) - allowed;
        if whole > 0.0 && !guard.has_driving_joints(&mut attempt.trial, data) {
            copy(&attempt.system.solution, &mut self.bouncing);
            let mut gain_with = |share: f64| {
                copy(&self.arrival, &mut attempt.system.solution);
                mix(&mut attempt.system.solution, &self.bouncing, share);
                guard.gain(attempt, data, h) - allowed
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
        let strikers = &mut self.blows.strikers;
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
        let strikers = &self.blows.strikers;
        let first_contact = attempt.system.sources.len() - data.contacts.len();
        if strikers.iter().all(|own| own.group >= first_contact && own.rebound.is_some()) {
            return Ok(());
        }
        let settings = attempt.settings(data, h);
        self.blows.drop_loaded(&mut attempt.system, &self.arrival, data, &settings)?;
        for striker in self.blows.strikers.iter_mut().filter(|striker| striker.rebound.is_some()) {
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
