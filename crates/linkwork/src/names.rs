//! The built-in solvers and integrators by name, for command lines and configuration files.

use std::sync::Arc;

use linkwork_integration::{Conserving, GeneralizedAlpha, Integrator, Stable, Textbook};
use linkwork_solvers::{
    Admm, Auto, Cholesky, Factorization, Lemke, Newton, Pgs, Solver, built_in_factorizations,
};

/// A name that no built-in solver, factorisation or integrator has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no {kind} named {name:?}; choose from {known}")]
pub struct UnknownMethod {
    kind: &'static str,
    name: String,
    known: String,
}

/// Every built-in solver with its default settings, the default one first.
pub fn built_in_solvers() -> Vec<Arc<dyn Solver>> {
    vec![
        Arc::new(Auto::new()),
        Arc::new(Cholesky::new()),
        Arc::new(Pgs::new()),
        Arc::new(Newton::new()),
        Arc::new(Admm::new()),
        Arc::new(Lemke::new()),
    ]
}

/// Every built-in integrator with its default settings, the default one first.
pub fn built_in_integrators() -> Vec<Arc<dyn Integrator>> {
    vec![
        Arc::new(Stable::new()),
        Arc::new(Textbook::default()),
        Arc::new(Conserving::default()),
        Arc::new(GeneralizedAlpha::default()),
    ]
}

/// The built-in solver of this name.
pub fn solver_named(name: &str) -> Result<Arc<dyn Solver>, UnknownMethod> {
    find("solver", name, &built_in_solvers(), |solver| solver.name())
}

/// The built-in factorisation of this name, for [`Solver::with_factorization`].
pub fn factorization_named(name: &str) -> Result<Arc<dyn Factorization>, UnknownMethod> {
    find("factorization", name, &built_in_factorizations(), |factorization| factorization.name())
}

/// The built-in integrator of this name. `generalized-alpha:0.5` also sets that scheme's spectral radius.
pub fn integrator_named(name: &str) -> Result<Arc<dyn Integrator>, UnknownMethod> {
    let radius = name.strip_prefix("generalized-alpha:").and_then(|number| number.parse().ok());
    if let Some(Ok(integrator)) = radius.map(GeneralizedAlpha::new) {
        return Ok(Arc::new(integrator));
    }
    find("integrator", name, &built_in_integrators(), |integrator| integrator.name()).map_err(
        |mut error| {
            error.known += ", or generalized-alpha:R with a spectral radius R from 0 to 1";
            error
        },
    )
}

fn find<T: Clone>(
    kind: &'static str,
    name: &str,
    all: &[T],
    name_of: fn(&T) -> &str,
) -> Result<T, UnknownMethod> {
    all.iter().find(|method| name_of(method) == name).cloned().ok_or_else(|| {
        let known = all.iter().map(name_of).collect::<Vec<_>>().join(", ");
        UnknownMethod { kind, name: name.to_owned(), known }
    })
}
