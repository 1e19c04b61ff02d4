//! What can go wrong in building a model or stepping it.

use linkwork_assembly::ProblemError;
use linkwork_solvers::SolveError;

/// An error of this crate. A call that returns one has changed nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value that its field cannot take.
    #[error("{item}: {cause}")]
    #[non_exhaustive]
    Invalid {
        /// What was being built or set, with its name.
        item: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A handle to something that was removed, or that this model never had.
    #[error("stale {kind} handle: that {kind} was removed, or was never in this model")]
    #[non_exhaustive]
    StaleHandle {
        /// The kind of thing that the handle named.
        kind: &'static str,
    },
    /// Nothing of that kind has that name.
    #[error("the model has no {kind} named {name:?}{}", offer(nearest))]
    #[non_exhaustive]
    UnknownName {
        /// The kind of thing looked for.
        kind: &'static str,
        /// The name looked for.
        name: String,
        /// The most alike of the names that there are.
        nearest: Option<String>,
    },
    /// The step would have made a body's state infinite or NaN.
    #[error("the state of body {body:?} is no longer finite in the step from t = {time} s")]
    #[non_exhaustive]
    NonFinite {
        /// The body's name.
        body: String,
        /// When the step began.
        time: f64,
    },
    /// No pose near the given one satisfies every joint.
    #[error("joint {joint:?} cannot be closed: a gap of {gap:.3e} {unit} remains")]
    #[non_exhaustive]
    CannotClose {
        /// The name of the joint with the largest gap.
        joint: String,
        /// That gap.
        gap: f64,
        /// The gap's unit: `m` or `rad`.
        unit: &'static str,
    },
    /// A snapshot or state that this simulation cannot take.
    #[error("cannot restore the snapshot: {cause}")]
    #[non_exhaustive]
    Snapshot {
        /// Why not.
        cause: String,
    },
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: std::path::PathBuf,
        /// The operating system's reason.
        source: std::io::Error,
    },
    /// The solver refused the step's problem.
    #[error(transparent)]
    Solve(#[from] SolveError),
    /// The step's problem could not be built.
    #[error(transparent)]
    Problem(#[from] ProblemError),
}

impl Error {
    /// `item` has a value that it cannot take, for the reason `cause`.
    #[cold]
    pub fn invalid(item: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Invalid { item: item.into(), cause: cause.into() }
    }

    /// Nothing of this kind is called `name`. The error offers the nearest of the `known` names.
    #[cold]
    #[doc(hidden)]
    pub fn unknown_name<'a>(
        kind: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        // The work grows with the product of two lengths.
        let start =
            |name: &str| name.chars().take(100).flat_map(char::to_lowercase).collect::<String>();
        let (wanted, known) = (start(name), known.into_iter().filter(|known| !known.is_empty()));
        let nearest = known.min_by_key(|known| strsim::osa_distance(&wanted, &start(known)));
        Self::UnknownName { kind, name: name.to_owned(), nearest: nearest.map(str::to_owned) }
    }

    pub(crate) fn snapshot(cause: impl Into<String>) -> Self {
        Self::Snapshot { cause: cause.into() }
    }
}

fn offer(nearest: &Option<String>) -> String {
    nearest.as_ref().map_or_else(String::new, |name| format!("; the nearest is {name:?}"))
}

/// The outcome of checking a value: the cause, if it is bad.
pub(crate) type Check = Result<(), String>;

/// Names the item that a check was about.
pub(crate) fn about(kind: &str, name: &str, check: Check) -> Result<(), Error> {
    check.map_err(|cause| Error::invalid(format!("{kind} {name:?}"), cause))
}

pub(crate) fn require(holds: bool, cause: &str) -> Check {
    if holds { Ok(()) } else { Err(cause.to_owned()) }
}

pub(crate) fn finite<'a>(field: &str, values: impl IntoIterator<Item = &'a f64>) -> Check {
    match values.into_iter().find(|x| !x.is_finite()) {
        Some(value) => Err(format!("{field} must be finite, not {value}")),
        None => Ok(()),
    }
}

pub(crate) fn not_negative(field: &str, value: f64) -> Check {
    if (0.0..f64::INFINITY).contains(&value) {
        return Ok(());
    }
    Err(format!("{field} must be finite and not negative, not {value}"))
}

pub(crate) fn positive(field: &str, value: f64) -> Check {
    if value > 0.0 && value.is_finite() {
        return Ok(());
    }
    Err(format!("{field} must be finite and above zero, not {value}"))
}

/// A range may be open at either end, but must hold a finite value.
pub(crate) fn ordered(field: &str, [lower, upper]: [f64; 2]) -> Check {
    if lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY {
        return Ok(());
    }
    Err(format!("{field} must run from a lower to a higher value, not from {lower} to {upper}"))
}

pub(crate) fn valid_pose(pose: &linkwork_math::Pose) -> Check {
    finite("the position", &pose.translation.vector)?;
    finite("the orientation", &pose.rotation.coords)?;
    let is_unit = (pose.rotation.coords.norm_squared() - 1.0).abs() < 1e-6;
    require(is_unit, "the orientation must be a unit quaternion")
}
