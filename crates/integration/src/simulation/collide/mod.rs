//! The collision stage: which contacts the step must respect.

use super::threads::Threads;
use crate::step::local_contact::ContactProperties;
use crate::{Contact, Integrator, Island, Options, State};
#[cfg(not(feature = "collision"))]
use {super::partition::Partition, crate::Error};

/// What taking an island's step reads.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "collision"), allow(dead_code))]
pub(super) struct Inputs<'a> {
    pub state: &'a State,
    pub options: &'a Options,
    pub integrator: &'a dyn Integrator,
    pub threads: &'a Threads,
}

#[derive(Default)]
pub(super) struct Collisions {
    /// This step's contacts, with the last step's forces as their warm start.
    pub contacts: Vec<Contact>,
    /// One for each contact.
    pub properties: Vec<ContactProperties>,
    /// For each body, whether its contacts were renewed after a try at this step; empty before one.
    renewed: Vec<bool>,
    #[cfg(feature = "collision")]
    search: search::Search,
    #[cfg(feature = "collision")]
    substeps: substeps::Substeps,
}

impl Collisions {
    /// Whether an island has taken this step already, with the contacts that it has now.
    pub fn is_up_to_date(&self, island: &Island) -> bool {
        !self.renewed.is_empty() && island.moving_bodies().all(|body| !self.renewed[body])
    }

    /// The contacts that the last step began with, and the motions that it expected.
    #[cfg(feature = "collision")]
    pub fn found(&self) -> (&[linkwork_collision::Contact], &[linkwork_collision::Sweep]) {
        (&self.search.found, &self.search.sweeps)
    }

    /// The deepest overlap.
    pub fn penetration(&self) -> f64 {
        self.contacts.iter().fold(
            0.0,
            |deepest, contact| if -contact.gap > deepest { -contact.gap } else { deepest },
        )
    }
}

#[cfg(not(feature = "collision"))]
impl Collisions {
    pub fn collide(&mut self, _: &State, _: &Options, _: &Threads) {}

    pub fn has_strayed(&self, _: &State, _: &Island) -> bool {
        false
    }

    pub fn missed_any(&mut self, _: &State, _: &Options, _: &Partition, _: &Threads) -> bool {
        false
    }

    pub fn split_steps(&mut self, _: Inputs, _: &mut Partition) -> Result<(), Error> {
        Ok(())
    }

    pub fn subtract_adhesion(&mut self, _: &State) {}

    pub fn merge_substeps(&mut self) {}
}

mod crowding;
pub(super) use crowding::expect_room;

#[cfg(feature = "collision")]
pub(super) mod adhesion;
#[cfg(feature = "collision")]
mod bending;
#[cfg(feature = "collision")]
pub(super) mod describe;
#[cfg(feature = "collision")]
mod search;
#[cfg(feature = "collision")]
mod substeps;
