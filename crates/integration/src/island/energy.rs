//! A guard against passes that close the joints by throwing the bodies.

use linkwork_assembly::Form;
use linkwork_math::Twist;

use super::system::Source;
use super::{Island, Stage};
use crate::state::Part;

impl Island {
    /// ½ vᵀ M v with the problem's masses.
    pub(super) fn kinetic_energy(&self, velocities: &[f64]) -> f64 {
        let Form::Bodies(bodies) = self.system.problem.form() else { return 0.0 };
        let twice = bodies.masses().iter().zip(velocities.as_chunks::<6>().0).map(|(body, v)| {
            let Twist { linear, angular } = Twist::from(*v);
            body.mass * linear.norm_squared() + angular.dot(&(body.inertia * angular))
        });
        0.5 * twice.sum::<f64>()
    }

    /// Whether the joints and their stops alone would more than double the kinetic energy that v* has. Near a singular
    /// pose, closing a small gap can take any amount. Joints to a kinematic body may do work, and an
    /// iterative solver must spend some to close the gaps it leaves, so those never count.
    pub fn joints_add_energy(&self) -> bool {
        if self.stage < Stage::Assembled || self.plan.has_kinematic || !self.solver.is_direct() {
            return false;
        }
        let (problem, solution) = (&self.system.problem, &self.system.solution);
        let mut allowed =
            self.free_energy.unwrap_or_else(|| self.kinetic_energy(problem.free_velocities()));
        for (group, source) in problem.groups().iter().zip(&self.system.sources) {
            let locked = match source {
                Source::Joint { locked, .. } => *locked as usize,
                Source::Coordinate(_, Part::LowerStop | Part::UpperStop) => 1,
                _ => 0,
            };
            let work = |row: usize| (solution.impulses[row] * problem.bias()[row]).abs();
            allowed += group.rows().skip(locked).map(work).sum::<f64>();
        }
        let energy = self.kinetic_energy(&solution.velocities);
        energy.is_nan() || energy > 2.0 * allowed
    }
}
