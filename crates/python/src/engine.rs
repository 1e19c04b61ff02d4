//! Running a native simulation so that an exception in a user's code leaves it as it was.

use std::time::{Duration, Instant};

use linkwork::integration::{Model, Simulation, StepReport};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

use crate::arguments::Any;
use crate::failure::{Result, caught};
use crate::results::class;

/// How long steps run before Python gets to notice a Ctrl-C.
const SLICE: Duration = Duration::from_millis(50);

/// Runs `work`. If `has_scripts` and one of them raises, the state is put back.
pub fn guarded<T>(
    simulation: &mut Simulation,
    has_scripts: bool,
    work: impl FnOnce(&mut Simulation) -> Result<T>,
) -> Result<T> {
    let before = has_scripts.then(|| simulation.state().clone());
    caught(|| work(simulation)).or_else(|failure| {
        // A clone has scratch memory of its own, with nothing half written in it.
        *simulation = simulation.clone();
        before.map_or(Ok(()), |state| simulation.set_state(&state))?;
        Err(failure)
    })?
}

/// The worst of several steps, and their total work.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    worst: StepReport,
    pub steps: usize,
    unconverged: usize,
}

impl Tally {
    /// Steps until `steps` are taken in all or a slice of time is up, calling `after` each step.
    pub fn run(
        &mut self,
        simulation: &mut Simulation,
        has_scripts: bool,
        steps: usize,
        mut after: impl FnMut(&Simulation, &StepReport) -> Result<()>,
    ) -> Result<()> {
        let start = (steps - self.steps > 1).then(Instant::now);
        while self.steps < steps {
            guarded(simulation, has_scripts, |simulation| {
                let report = simulation.step()?;
                self.include(&report);
                after(simulation, &report)
            })?;
            if start.is_some_and(|start| start.elapsed() > SLICE) {
                break;
            }
        }
        Ok(())
    }

    fn include(&mut self, report: &StepReport) {
        let worst = &mut self.worst;
        if report.residual > worst.residual {
            (worst.residual, worst.worst_row) = (report.residual, report.worst_row);
        }
        worst.status = worst.status.max(report.status);
        worst.gap.linear = worst.gap.linear.max(report.gap.linear);
        worst.gap.angular = worst.gap.angular.max(report.gap.angular);
        worst.penetration = worst.penetration.max(report.penetration);
        worst.iterations += report.iterations;
        self.unconverged += usize::from(!report.converged());
        self.steps += 1;
    }

    /// A `StepReport`. This is on the path of every step, so it skips the tuple's own constructor.
    pub fn report<'py>(&self, py: Python<'py>, model: &Model) -> Result<Any<'py>> {
        static MAKER: PyOnceLock<[Py<PyAny>; 2]> = PyOnceLock::new();
        let [new, class] = MAKER.get_or_try_init(py, || -> PyResult<_> {
            let new = py.get_type::<pyo3::types::PyTuple>().getattr("__new__")?;
            Ok([new.unbind(), class(py, "StepReport")?.unbind()])
        })?;
        let StepReport { status, residual, gap, penetration, iterations, worst_row, .. } =
            self.worst;
        let (status, blamed) = match self.unconverged {
            0 => (pyo3::intern!(py, "converged").clone(), None),
            _ => (PyString::new(py, &status.to_string()), worst_row.map(|row| row.describe(model))),
        };
        let fields = (
            status,
            residual,
            gap.linear,
            gap.angular,
            penetration,
            iterations,
            self.unconverged,
            blamed,
        );
        Ok(new.bind(py).call1((class, fields))?)
    }
}

/// Returns to the model's starting state, or to one of its keyframes.
pub fn reset(simulation: &mut Simulation, keyframe: Option<&str>) -> Result<()> {
    match keyframe {
        Some(name) => simulation.reset_to_keyframe(name)?,
        None => simulation.reset(),
    }
    Ok(())
}
