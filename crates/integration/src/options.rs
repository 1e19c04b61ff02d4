//! How a simulation steps.

use crate::error::{about, positive, require};
use crate::{Error, Softness};

/// A simulation's settings. Change a copy of [`Simulation::options`](crate::Simulation::options)
/// and pass it to [`set_options`](crate::Simulation::set_options).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The length of a step, s. It starts as the model's.
    pub timestep: f64,
    /// The residual at which a solve stops, m/s or rad/s. With `None` a step has converged at 1e-6,
    /// but solves go further where joints need it or where it comes cheaply.
    pub tolerance: Option<f64>,
    /// The most iterations of one solve, or `None` for the solver's own limit.
    pub iterations: Option<usize>,
    /// The [operations](crate::StepReport::operations) that one island may spend on exact solves in
    /// one step. Past that, its rows [give way](crate::StepReport::gave_way). With `None` it is
    /// 2·10⁵ (bodies + 10)^1.5 + 10⁵ rows, which is worth several hundred Newton steps, and four times
    /// that if the island has joints.
    pub budget: Option<u64>,
    /// The gap at which a joint counts as closed, m or rad. It is raised to what an explicit
    /// `tolerance` can deliver.
    pub gap_tolerance: f64,
    /// Whether colliders touch.
    pub contacts: bool,
    /// The restitution of every hard contact, in place of its materials'.
    pub restitution: Option<f64>,
    /// Whether contacts, limits and equalities are as soft as their file says.
    pub softness: Softness,
    /// The threads that islands run on, or `None` for rayon's current pool. Results are the same
    /// on any number.
    pub threads: Option<usize>,
    /// Whether islands that have been still for half a second are left alone until disturbed.
    pub sleeping: bool,
}

impl Options {
    const MAX_THREADS: usize = 1024;

    pub(crate) fn new(timestep: f64) -> Self {
        Self {
            timestep,
            tolerance: None,
            iterations: None,
            budget: None,
            gap_tolerance: 5e-9,
            contacts: true,
            restitution: None,
            softness: Softness::Hard,
            threads: None,
            sleeping: false,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let is_share = |e: f64| (0.0..=1.0).contains(&e);
        let is_count = |n: usize| (1..=Self::MAX_THREADS).contains(&n);
        [
            ("timestep", positive("the time step", self.timestep)),
            ("tolerance", self.tolerance.map_or(Ok(()), |x| positive("the tolerance", x))),
            ("iterations", require(self.iterations != Some(0), "must be at least 1")),
            ("budget", require(self.budget != Some(0), "must be at least 1")),
            ("gap_tolerance", positive("the gap tolerance", self.gap_tolerance)),
            ("restitution", require(self.restitution.is_none_or(is_share), "must be from 0 to 1")),
            ("threads", require(self.threads.is_none_or(is_count), "must be from 1 to 1024")),
        ]
        .into_iter()
        .try_for_each(|(name, check)| about("option", name, check))
    }
}
