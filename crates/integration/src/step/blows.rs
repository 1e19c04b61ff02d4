//! Impacts in a row.
//!
//! Struck contacts and stops give back their restitution in rounds: a blow may set others that touch
//! but bear no load closing, and those are struck next. So it runs along a row of balls, while a
//! loaded stack answers as one body.

use linkwork_assembly::Solution;
use linkwork_solvers::Settings;

use super::data::Data;
use super::rows::contact::slowest_impact;
use super::system::System;
use crate::Error;

/// Blows can rattle to and fro without end. After this many rounds, the rest are plastic.
const MOST_ROUNDS: usize = 128;
/// A row that may close at this speed never pushes, m/s or rad/s.
pub(super) const OPEN: f64 = 1e6;
/// A load below this share of an impact's impulse is the solver's round-off.
const FAINTEST_LOAD: f64 = 1e-4;

/// A contact or a stop that touches and has restitution.
#[derive(Clone, Copy)]
pub(super) struct Striker {
    pub group: usize,
    /// It opens at the speed sign · (J v + known).
    pub sign: f64,
    pub known: f64,
    pub restitution: f64,
    /// The speed at which it must open, if it is struck in this round.
    pub rebound: Option<f64>,
}

impl Striker {
    /// Makes it open at this speed or more.
    pub fn ask(&self, system: &mut System, speed: f64) {
        let row = system.problem.groups()[self.group].rows().start;
        system.problem.bias_mut()[row] = self.sign * speed - self.known;
    }

    /// The speed at which it opens in the solution.
    pub fn speed(&self, System { problem, solution, .. }: &System) -> f64 {
        let group = &problem.groups()[self.group];
        let rate = problem.row_velocities(group, solution)[0] + problem.bias()[group.rows().start];
        self.sign * (rate + self.known)
    }
}

#[derive(Default)]
pub(super) struct Blows {
    pub strikers: Vec<Striker>,
    /// The impulses of earlier rounds, and v* with them.
    spent: Solution,
}

impl Blows {
    pub fn is_any_struck(&self) -> bool {
        self.strikers.iter().any(|striker| striker.rebound.is_some())
    }

    /// Solves without the impacts, and drops the strikers that bear a load then. `arrival` is the
    /// solution in which every impact is plastic.
    pub fn drop_loaded(
        &mut self,
        system: &mut System,
        arrival: &Solution,
        data: &mut Data,
        settings: &Settings,
    ) -> Result<(), Error> {
        for striker in &self.strikers {
            striker.ask(system, striker.rebound.map_or(0.0, |_| -OPEN));
        }
        system.solve(data, settings)?;
        self.strikers.retain(|striker| {
            let row = system.problem.groups()[striker.group].rows().start;
            let load = system.solution.impulses[row].abs();
            striker.rebound.is_some() || load <= FAINTEST_LOAD * arrival.impulses[row].abs()
        });
        Ok(())
    }

    /// Solves round after round, and leaves the problem with the impulses of them all.
    pub fn pass_along(
        &mut self,
        system: &mut System,
        data: &mut Data,
        settings: &Settings,
        h: f64,
    ) -> Result<(), Error> {
        let Self { strikers, spent } = self;
        spent.impulses.clear();
        system.problem.update_velocities(spent);
        for round in 1..=MOST_ROUNDS {
            strikers.iter().for_each(|own| own.ask(system, own.rebound.unwrap_or(-OPEN)));
            system.solve(data, settings)?;
            let (mut is_struck, mut is_closing) = (false, false);
            for striker in strikers.iter_mut() {
                let approach = -striker.speed(system);
                let is_impact = approach > slowest_impact(data, h) && round < MOST_ROUNDS;
                striker.rebound = is_impact.then_some(striker.restitution * approach);
                is_struck |= is_impact;
                is_closing |= approach > data.tolerance();
            }
            if !is_closing {
                break;
            }
            // This round's impulses go into v*, where later rounds cannot take them back.
            let System { problem, solution, .. } = system;
            for striker in strikers.iter() {
                let group = &problem.groups()[striker.group];
                problem.apply(group, &solution.impulses[group.rows()], spent);
                solution.impulses[group.rows()].fill(0.0);
            }
            problem.free_velocities_mut().copy_from_slice(&spent.velocities);
            if !is_struck {
                strikers.iter().for_each(|striker| striker.ask(system, 0.0));
                system.solve(data, settings)?;
                break;
            }
        }
        let System { problem, solution, .. } = system;
        solution.impulses.iter_mut().zip(&spent.impulses).for_each(|(p, earlier)| *p += earlier);
        spent.impulses.iter_mut().for_each(|p| *p = -*p);
        problem.update_velocities(spent);
        problem.free_velocities_mut().copy_from_slice(&spent.velocities);
        for striker in strikers.iter() {
            let speed = striker.speed(system);
            striker.ask(system, speed);
        }
        Ok(())
    }
}

/// Copies a solution into memory that is already there.
pub(super) fn copy(from: &Solution, to: &mut Solution) {
    to.impulses.clone_from(&from.impulses);
    to.velocities.clone_from(&from.velocities);
}

/// Moves a solution the share `share` of the way to another.
pub(super) fn mix(solution: &mut Solution, other: &Solution, share: f64) {
    let own = solution.impulses.iter_mut().chain(&mut solution.velocities);
    own.zip(other.impulses.iter().chain(&other.velocities))
        .for_each(|(x, to)| *x += share * (to - *x));
}
