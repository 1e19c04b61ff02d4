//! The Jacobians of one step.

use std::fmt;
use std::sync::Arc;

use linkwork_integration::{Error, Role, Simulation};
use nalgebra::DMatrix;

use crate::linearize::{Linearizer, Purpose};
use crate::{Differentiator, coverage, sensors};

/// How far the derivatives of a step can be trusted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Caveats {
    /// Whether the step converged. If not, the derivatives are those of equations that it did not meet.
    pub is_converged: bool,
    /// What is about to change its mode: to touch or let go, to stick or slide, or to saturate. On such a
    /// switch the step has a corner, and the derivatives are those of one side.
    pub switches: Vec<Role>,
    /// Why the step solved other equations than the ones that were differentiated, if it did. The
    /// derivatives are then only close to its own.
    pub approximation: Option<Approximation>,
}

/// Why the derivatives of a step are only close to its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approximation {
    /// It was split into substeps.
    Substeps,
    /// Its joints took the full rows and not the sweep.
    FullRows,
    /// A link slides and turns on points whose loads are not unique.
    RedundantPoints,
    /// An impact took several rounds, or was cut to keep energy.
    Impact,
    /// It began with a loop open or an impulse pending, or was corrected afterwards.
    Correction,
}

impl fmt::Display for Approximation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Substeps => "it was split into substeps",
            Self::FullRows => "its joints took the full rows and not the sweep",
            Self::RedundantPoints => "a link slides and turns on points whose loads are not unique",
            Self::Impact => "an impact took several rounds, or was cut to keep energy",
            Self::Correction => {
                "it began with a loop open or an impulse pending, or was corrected afterwards"
            }
        })
    }
}

/// The derivatives of something after a step, by the state x before it, the controls and the parameters.
///
/// The state is (δqpos, qvel, act), of size 2 nv + na. A change of position has nv entries, as in
/// [`Model::advance_qpos`](linkwork_integration::Model::advance_qpos).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Jacobians {
    /// By the state: A for the next state, and C for the sensors.
    pub by_state: DMatrix<f64>,
    /// By the controls: B, or D.
    pub by_controls: DMatrix<f64>,
    /// By each number of each parameter in turn: P.
    pub by_parameters: DMatrix<f64>,
    /// How far they can be trusted.
    pub caveats: Caveats,
}

impl Differentiator {
    /// The Jacobians of the state after a simulation's next step, which it does not take.
    pub fn jacobians(&mut self, simulation: &Simulation) -> Result<Jacobians, Error> {
        self.differentiate(simulation, Purpose::State)
    }

    /// The Jacobians of [`sensordata`](Simulation::sensordata) after that step.
    pub fn sensor_jacobians(&mut self, simulation: &Simulation) -> Result<Jacobians, Error> {
        self.differentiate(simulation, Purpose::Sensors)
    }

    fn differentiate(
        &mut self,
        simulation: &Simulation,
        purpose: Purpose,
    ) -> Result<Jacobians, Error> {
        coverage::check_settings(simulation)?;
        let model = simulation.model();
        let mut memory = match self.memory.take().filter(|own| own.1.model().is_same(model)) {
            Some(memory) => memory,
            None => Box::new((simulation.clone(), Linearizer::new(model, &self.settings)?)),
        };
        let (copy, linearizer) = &mut *memory;
        if Arc::ptr_eq(copy.solver(), simulation.solver()) && copy.options() == simulation.options()
        {
            copy.set_state(simulation.state())?;
        } else {
            *copy = simulation.clone();
        }
        let mut trace = copy.traced_step()?;
        let (solution, caveats) = linearizer.linearize(&mut trace, purpose)?;
        let [states, controls, parameters] = linearizer.sizes;
        let all = match purpose == Purpose::Sensors {
            true => sensors::jacobian(linearizer, &solution, copy)?,
            false => linearizer.tape.jacobian(&linearizer.outputs),
        };
        self.memory = Some(memory);
        crate::expect_finite(all.as_slice(), solution.trace.time())?;
        let part = |first: usize, count: usize| {
            let entries = &all.as_slice()[first * all.nrows()..][..count * all.nrows()];
            DMatrix::from_vec(all.nrows(), count, entries.to_vec())
        };
        let (by_controls, by_parameters) =
            (part(states, controls), part(states + controls, parameters));
        let (rows, mut entries) = (all.nrows(), Vec::from(all.data));
        entries.truncate(rows * states);
        let by_state = DMatrix::from_vec(rows, states, entries);
        Ok(Jacobians { by_state, by_controls, by_parameters, caveats })
    }
}
