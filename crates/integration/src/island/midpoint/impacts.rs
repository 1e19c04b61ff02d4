//! The velocities after the impacts of a step.
//!
//! The midpoint rule only holds the mean velocity, so a body that it stops is left moving backwards.
//! A second solve, at the end poses, puts the laws of contacts, stops and dry friction on the end
//! velocities and the impulses of the whole step.

use linkwork_assembly::{Law, Solution};

use crate::Error;
use crate::island::Island;
use crate::island::assemble::STOPS;
use crate::island::system::Source;
use crate::state::Part;

/// A contact that closes more slowly than this, beyond what gravity adds, does not bounce, m/s.
const SLOWEST_IMPACT: f64 = 1e-3;
/// Surfaces closer than this take part in an impact, m.
const TOUCHING: f64 = 1e-9;

#[derive(Default)]
pub(super) struct Scratch {
    /// The speed at which each contact should separate.
    rebounds: Vec<f64>,
    /// The energy that contacts, stops and dry friction took on the way to the end poses.
    absorbed: f64,
    /// The solution on arriving there, and one that bounces.
    arrival: Solution,
    bouncing: Solution,
}

impl Island {
    /// Notes what the impacts need to know of the midpoint's solution, and says if there are any.
    pub(super) fn note_impacts(&mut self, h: f64) -> bool {
        let (problem, solution) = (&self.system.problem, &self.system.solution);
        let (mut has_impacts, mut absorbed) = (false, 0.0);
        for (group, source) in problem.groups().iter().zip(&self.system.sources) {
            let impulses = &solution.impulses[group.rows()];
            // A row that pushes has closed its clearance, so that u = 0 but for sliding.
            let approach = match *source {
                Source::Contact(k) => self.contacts[k as usize].gap.max(0.0) / h,
                Source::Coordinate(k, Part::LowerStop | Part::UpperStop) => {
                    self.now.values[k as usize] / h - self.trial.values[k as usize] / h
                }
                Source::Coordinate(_, Part::Friction) => 0.0,
                _ => continue,
            };
            let rates = problem.row_velocities(group, solution);
            absorbed += impulses[0] * approach
                - impulses.iter().zip(rates).map(|(p, u)| p * u).sum::<f64>();
            has_impacts |= impulses[0] != 0.0;
        }
        let mut rebounds = std::mem::take(&mut self.midpoint.impacts.rebounds);
        rebounds.clear();
        rebounds.extend((0..self.contacts.len()).map(|k| self.rebound(k, h)));
        (self.midpoint.impacts.rebounds, self.midpoint.impacts.absorbed) =
            (rebounds, absorbed.max(0.0));
        has_impacts
    }

    /// e s, where s = √(u² + 2 g φ) is the speed at which a struck contact reaches the surface.
    fn rebound(&self, local: usize, h: f64) -> f64 {
        let contact = &self.contacts[local];
        let approach = -contact.separation(&self.now.velocities);
        let is_struck = contact.wrench.force.dot(contact.rows.normal()) > 0.0;
        if !is_struck || approach <= SLOWEST_IMPACT + 2.0 * h * self.model.gravity().norm() {
            return 0.0;
        }
        let gravity =
            |k: usize| self.plan.inertial(contact.bodies[k] as usize).map(|body| body.gravity);
        let closing = contact
            .rows
            .normal()
            .dot(&(gravity(0).unwrap_or_default() - gravity(1).unwrap_or_default()));
        contact.restitution
            * (approach * approach + 2.0 * closing * contact.gap.max(0.0)).max(0.0).sqrt()
    }

    /// Replaces the velocities that the midpoint rule arrived with, and adds to its forces.
    pub(super) fn resolve_impacts(&mut self, h: f64) -> Result<(), Error> {
        self.with_system(
            |island| &mut island.midpoint.striking,
            |island| {
                island.assemble_impacts(h)?;
                island.solve_impacts(h)?;
                island.record_impacts(h);
                Ok(())
            },
        )
    }

    /// Poses the problem at the end poses, with the impulses taken so far as its solution.
    fn assemble_impacts(&mut self, h: f64) -> Result<(), Error> {
        let gap = self.report.gap;
        self.velocity_problem()?;
        self.report.gap = gap;
        let mut arrival = std::mem::take(&mut self.midpoint.impacts.arrival);
        arrival.impulses.clear();
        arrival.impulses.resize(self.system.problem.row_count(), 0.0);
        self.add_struck_coordinates(h, &mut arrival.impulses)?;
        self.add_struck_contacts(h, &mut arrival.impulses)?;

        // v* = v − M⁻¹ Jᵀ p takes back those impulses, so that the laws hold for the totals.
        let (problem, solution) = (&mut self.system.problem, &mut self.system.solution);
        arrival.velocities.clear();
        arrival.velocities.extend(problem.free_velocities());
        solution.impulses.clear();
        solution.impulses.extend(arrival.impulses.iter().map(|p| -p));
        problem.update_velocities(solution);
        problem.free_velocities_mut().copy_from_slice(&solution.velocities);
        copy(&arrival, solution);
        self.midpoint.impacts.arrival = arrival;
        self.system.prepare(self.solver.as_ref())
    }

    fn add_struck_coordinates(&mut self, h: f64, impulses: &mut Vec<f64>) -> Result<(), Error> {
        for (coordinate, state) in self.now.coordinates.iter().enumerate() {
            let grip = h * self.plan.coordinates[coordinate].properties.friction;
            let friction = (Law::Bounded { lower: -grip, upper: grip }, Part::Friction);
            for (law, part) in
                STOPS.map(|(stop, part)| (stop.law(), part)).into_iter().chain([friction])
            {
                if state.forces[part as usize] != 0.0 {
                    let rows = self.plan.coordinate_row(&self.coordinate_jacobians, coordinate);
                    let bias = -self.known_rates::<1>(&rows)[0];
                    self.system.push_row(
                        Source::Coordinate(coordinate as u32, part),
                        law,
                        bias,
                        0.0,
                        &rows,
                    )?;
                    impulses.push(h * state.forces[part as usize]);
                }
            }
        }
        Ok(())
    }

    /// Adds the contacts that are closed at the end of the step.
    fn add_struck_contacts(&mut self, h: f64, impulses: &mut Vec<f64>) -> Result<(), Error> {
        let poses = std::mem::take(&mut self.now.poses);
        self.join_contact_arms(&poses);
        self.now.poses = poses;
        for (local, contact) in self.contacts.iter().enumerate() {
            let forces = contact.rows.components(&contact.wrench.force, &contact.wrench.torque);
            if forces[0] > 0.0 || contact.gap <= TOUCHING {
                self.system.push_contact(local, contact, 0.0, 0.0)?;
                impulses.extend(forces[..contact.rows.count()].iter().map(|force| h * force));
            }
        }
        Ok(())
    }

    /// Solves with restitution. With friction or several contacts that law can add energy; the
    /// result is then mixed with a plastic impact, which cannot, until it does not.
    fn solve_impacts(&mut self, h: f64) -> Result<(), Error> {
        let settings = self.midpoint_settings(h);
        self.shift_rebounds(1.0);
        self.last_solve = self.solve_with(&settings)?;
        self.shift_rebounds(-1.0);
        let (work, doubt) = self.impact_work();
        let budget = self.midpoint.impacts.absorbed;
        if work <= budget + doubt {
            return Ok(());
        }

        let (system, Scratch { arrival, bouncing, .. }) =
            (&mut self.system, &mut self.midpoint.impacts);
        copy(&system.solution, bouncing);
        system.problem.free_velocities_mut().copy_from_slice(&arrival.velocities);
        system.solution.impulses.clear();
        system.problem.update_velocities(&mut system.solution);
        self.last_solve = self.solve_with(&settings)?;
        let taken = &self.midpoint.impacts.arrival.impulses;
        self.system.solution.impulses.iter_mut().zip(taken).for_each(|(p, taken)| *p += taken);

        // The work is convex in the mix, so it stays below this line.
        let least = self.impact_work().0.min(budget);
        let share = (budget - least) / (work - least);
        let (plastic, bouncing) = (&mut self.system.solution, &self.midpoint.impacts.bouncing);
        for (mixed, other) in [
            (&mut plastic.impulses, &bouncing.impulses),
            (&mut plastic.velocities, &bouncing.velocities),
        ] {
            mixed
                .iter_mut()
                .zip(other)
                .for_each(|(mixed, other)| *mixed += share * (other - *mixed));
        }
        Ok(())
    }

    /// Adds `sign` times its rebound to the rate that each contact asks for.
    fn shift_rebounds(&mut self, sign: f64) {
        for (index, source) in self.system.sources.iter().enumerate() {
            if let Source::Contact(local) = *source {
                let row = self.system.problem.groups()[index].rows().start;
                self.system.problem.bias_mut()[row] +=
                    sign * self.midpoint.impacts.rebounds[local as usize];
            }
        }
    }

    /// The energy Σ Δp · (u + u⁺) / 2 that the solution adds to the arrival, and how much of it
    /// round-off could explain.
    fn impact_work(&self) -> (f64, f64) {
        let (problem, before, after) =
            (&self.system.problem, &self.midpoint.impacts.arrival, &self.system.solution);
        let (mut work, mut doubt) = (0.0, 0.0);
        for group in problem.groups() {
            let rates = [before, after].map(|solution| problem.row_velocities(group, solution));
            for (k, row) in group.rows().enumerate() {
                let impulse = after.impulses[row] - before.impulses[row];
                work += 0.5 * impulse * (rates[0][k] + rates[1][k]);
                doubt += impulse.abs()
                    * (1e-12 * rates[1][k].abs() + self.last_solve.residual.value.min(1e-9));
            }
        }
        (work, doubt)
    }

    fn record_impacts(&mut self, h: f64) {
        self.take_velocities();
        self.now.velocities.clone_from(&self.trial.velocities);
        self.record_rates();
        self.add_forces(h);
        self.record_outcome();
    }
}

/// Copies a solution into memory that is already there.
fn copy(from: &Solution, to: &mut Solution) {
    to.impulses.clone_from(&from.impulses);
    to.velocities.clone_from(&from.velocities);
}
