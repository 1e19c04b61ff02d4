//! Why an analysis has no answer.

/// An error of this crate. A call that returns one has changed nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The simulation refused a value, or could not close a loop.
    #[error(transparent)]
    Simulation(#[from] linkwork_integration::Error),
    /// Something that the analysis cannot take into account.
    #[error("{item} {cause}")]
    #[non_exhaustive]
    Unsupported {
        /// What it is, with its name.
        item: String,
        /// What stands in the way.
        cause: String,
    },
    /// The search found no pose at which the forces balance.
    #[error(
        "no equilibrium was found: after {iterations} iterations, {force:.3e} {unit} on {freedom} is \
         still not balanced"
    )]
    #[non_exhaustive]
    NoEquilibrium {
        /// The freedom that would accelerate most, in words.
        freedom: String,
        /// The force that is left on it.
        force: f64,
        /// That force's unit: `N` or `N m`.
        unit: &'static str,
        /// How long the search went on.
        iterations: usize,
    },
    /// The forces balance, but a small motion would grow.
    #[error(
        "the equilibrium is unstable: a small motion, mostly of {freedom}, grows at the rate \
         {growth:.3e} /s"
    )]
    #[non_exhaustive]
    Unstable {
        /// The freedom that has most of that motion, in words.
        freedom: String,
        /// σ of the fastest motion e^(σ t), in 1/s.
        growth: f64,
    },
    /// The equations have no solution, or none was found.
    #[error("{cause}")]
    #[non_exhaustive]
    Unsolved {
        /// Which equations, and what in them is left unmet.
        cause: String,
    },
}

impl Error {
    pub(crate) fn unsupported(item: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Unsupported { item: item.into(), cause: cause.into() }
    }

    pub(crate) fn unsolved(cause: impl Into<String>) -> Self {
        Self::Unsolved { cause: cause.into() }
    }
}
