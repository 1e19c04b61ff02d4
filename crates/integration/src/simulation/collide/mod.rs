//! The collision stage: which contacts the step must respect.

use crate::Contact;
use crate::island::Touch;
#[cfg(not(feature = "collision"))]
use {super::partition::Partition, crate::Island, crate::Options, crate::State};

#[derive(Default)]
pub(super) struct Collisions {
    /// This step's contacts, with the last step's forces as their warm start.
    pub contacts: Vec<Contact>,
    /// One for each contact.
    pub touches: Vec<Touch>,
    #[cfg(feature = "collision")]
    search: search::Search,
}

impl Collisions {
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
    pub fn collide(&mut self, _: &State, _: &Options) {}

    pub fn has_strayed(&self, _: &State, _: &Island) -> bool {
        false
    }

    pub fn missed_any(&mut self, _: &State, _: &Options, _: &Partition) -> bool {
        false
    }
}

#[cfg(feature = "collision")]
mod search;
