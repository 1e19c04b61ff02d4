//! A guard against passes that close the joints by throwing the bodies.

use linkwork_assembly::{Form, Problem};
use linkwork_math::Twist;

use crate::state::Cause;
use crate::step::source::Source;
use crate::step::system::System;

/// ½ vᵀ M v with the problem's masses.
pub(super) fn kinetic_energy(problem: &Problem, velocities: &[f64]) -> f64 {
    let Form::Bodies(bodies) = problem.form() else { return 0.0 };
    let twice = bodies.masses().iter().zip(velocities.as_chunks::<6>().0).map(|(body, v)| {
        let Twist { linear, angular } = Twist::from(*v);
        body.mass * linear.norm_squared() + angular.dot(&(body.inertia * angular))
    });
    0.5 * twice.sum::<f64>()
}

/// Whether the solution has more than twice the energy `free`, that of v*, together with the work
/// that rows other than joints and stops may have done.
pub(super) fn more_than_doubles(system: &System, free: f64) -> bool {
    let (problem, solution, mut allowed) = (&system.problem, &system.solution, free);
    for (group, source) in problem.groups().iter().zip(&system.sources) {
        let locked = match source {
            Source::Joint { locked, .. } => *locked as usize,
            Source::Coordinate(_, Cause::LowerStop | Cause::UpperStop) => 1,
            _ => 0,
        };
        let work = |row: usize| (solution.impulses[row] * problem.bias()[row]).abs();
        allowed += group.rows().skip(locked).map(work).sum::<f64>();
    }
    let energy = kinetic_energy(problem, &solution.velocities);
    energy.is_nan() || energy > 2.0 * allowed
}
