//! The answer to a problem that could not be solved as posed: its rows give way, as stiff springs.

use linkwork_assembly::{Form, Law, Problem, Solution};

use super::call::Call;
use super::exact::Exact;
use super::response::Responses;
use crate::error::SolveError;
use crate::settings::Settings;

/// The compliance of an inequality as a share of its response, 1 / (4 π²): the stiffest spring whose
/// period is no shorter than a step.
const CONTACT_SOFTNESS: f64 = 0.025;
/// That of a joint among redundant rows.
const JOINT_SOFTNESS: f64 = 1e-8;
/// Each round after the first anchors the springs at the last one's impulses. That all but closes
/// the rows that can be closed, and only adds the same again to the impulses of those that cannot.
const ROUNDS: usize = 2;
/// The most iterations of one round.
const ITERATIONS: usize = 40;

#[derive(Default)]
pub(super) struct Softened {
    problem: Problem,
    /// The compliance that each row has gained.
    gives: Vec<f64>,
    responses: Responses,
}

impl Softened {
    /// Softens the problem that `exact` has prepared, and prepares the result in its place. Returns
    /// false, and changes nothing, if no row may give way.
    pub fn prepare(&mut self, problem: &Problem, exact: &mut Exact) -> Result<bool, SolveError> {
        let mut is_redundant = true;
        match problem.form() {
            Form::Bodies(system) => {
                exact.joints.factor(problem, system)?;
                is_redundant = exact.joints.may_be_redundant();
                if !is_redundant && !problem.has_inequalities() {
                    return Ok(false);
                } else if exact.joints.size() > 0 && problem.has_inequalities() {
                    self.responses.estimate(problem, system, &mut exact.joints)?;
                } else {
                    self.responses.set_free(problem);
                }
            }
            _ => self.responses.set_free(problem),
        }
        self.gives.clear();
        for group in problem.groups() {
            let softness = match group.law() {
                Law::Equality if is_redundant => JOINT_SOFTNESS,
                Law::Equality => 0.0,
                _ => CONTACT_SOFTNESS,
            };
            let (first, responses) = (self.gives.len(), &self.responses.rows[group.rows()]);
            self.gives.extend(responses.iter().map(|w| softness * w.max(0.0)));
            for (disc, _) in group.law().discs(responses.len()) {
                // Friction opposes the slip only if both of a disc's rows give alike.
                let gives = &mut self.gives[first..][disc];
                gives.fill(0.5 * (gives[0] + gives[gives.len() - 1]));
            }
        }
        let compliance: Vec<f64> =
            problem.compliance().iter().zip(&self.gives).map(|(c, give)| c + give).collect();
        self.problem = problem.clone().with_compliance(&compliance)?;
        exact.prepare(&self.problem);
        Ok(true)
    }

    /// Solves the softened problem with the call's right-hand side, starting from `solution`.
    pub fn solve(
        &mut self,
        call: &mut Call,
        exact: &mut Exact,
        solution: &mut Solution,
    ) -> Result<(), SolveError> {
        self.problem.free_velocities_mut().copy_from_slice(call.problem.free_velocities());
        self.problem.bias_mut().copy_from_slice(call.problem.bias());
        let settings = Settings {
            iterations: Some(ITERATIONS),
            ..Settings::with_tolerance(call.settings.tolerance)
        };
        for round in 0..ROUNDS {
            if round > 0 {
                for (row, bias) in self.problem.bias_mut().iter_mut().enumerate() {
                    *bias = call.problem.bias()[row] + self.gives[row] * solution.impulses[row];
                }
            }
            let mut inner = Call::new(&self.problem, &settings, call.team);
            exact.solve(&mut inner, solution)?;
            call.include(&inner);
        }
        Ok(())
    }

    /// The length of some impulses, as the root of twice the energy that they would give their rows.
    pub fn size(&self, impulses: &[f64]) -> f64 {
        impulses.iter().zip(&self.responses.rows).map(|(p, w)| w.abs() * p * p).sum::<f64>().sqrt()
    }
}
