//! Many states of one model, stepped in parallel.

use rayon::prelude::*;

use crate::error::{about, finite};
use crate::pool::Pool;
use crate::{Error, Options, Simulation, StepReport};

/// Simulations that share one model and step in parallel, each to the bits that it would reach
/// alone.
#[derive(Debug)]
pub struct Batch {
    members: Vec<Simulation>,
    pool: Option<Pool>,
}

impl Batch {
    /// `size` copies of a simulation, with its state and settings. They run on rayon's current pool.
    pub fn new(simulation: &Simulation, size: usize) -> Result<Self, Error> {
        let mut member = simulation.clone();
        // The members are the parallel work; splitting each one further would only cost time.
        member.set_options(Options { threads: Some(1), ..member.options() })?;
        let mut members = Vec::new();
        members
            .try_reserve_exact(size)
            .map_err(|cause| Error::invalid("size", cause.to_string()))?;
        members.resize(size, member);
        Ok(Self { members, pool: None })
    }

    /// Runs on this many threads of its own, or with `None` on rayon's current pool.
    pub fn set_threads(&mut self, threads: Option<usize>) -> Result<(), Error> {
        Options { threads, ..Options::new(1.0) }.check()?;
        let pool = threads.map(Pool::new);
        self.pool = pool.transpose().map_err(|e| Error::invalid("threads", e.to_string()))?;
        Ok(())
    }

    /// The members.
    pub fn members(&self) -> &[Simulation] {
        &self.members
    }

    /// The members, to set or reset.
    pub fn members_mut(&mut self) -> &mut [Simulation] {
        &mut self.members
    }

    /// Sets every member's controls: all of the first member's, then all of the second's, and so on.
    pub fn set_controls(&mut self, mut controls: &[f64]) -> Result<(), Error> {
        let count = |member: &Simulation| member.model().actuators().len();
        let needed: usize = self.members.iter().map(count).sum();
        if controls.len() != needed {
            let cause = format!("there are {}, but the batch needs {needed}", controls.len());
            return Err(Error::invalid("controls", cause));
        }
        about("batch", "controls", finite("every control", controls))?;
        for member in &mut self.members {
            let own;
            (own, controls) = controls.split_at(count(member));
            member.set_controls(own)?;
        }
        Ok(())
    }

    /// Advances every member by one step. One that fails stays as it was, and does not stop the rest.
    pub fn step(&mut self) -> Vec<Result<StepReport, Error>> {
        self.map(|_, member| member.step())
    }

    /// Calls `work` on every member and its index in parallel, and returns the results in order.
    /// A whole rollout in one call keeps a member in its core's cache.
    pub fn map<T: Send>(&mut self, work: impl Fn(usize, &mut Simulation) -> T + Sync) -> Vec<T> {
        // Members differ in cost, so short runs of them keep every thread busy to the end.
        let members = self.members.par_iter_mut().enumerate().with_max_len(4);
        let run = || members.map(|(index, member)| work(index, member)).collect();
        match &self.pool {
            Some(pool) => pool.get().install(run),
            None => run(),
        }
    }
}
