//! Splitting the mechanisms into islands by their contacts, and keeping each island's memory.

use linkwork_assembly::Islands;

use crate::step::local_contact::ContactProperties;
use crate::{Error, Island, State};

/// The contacts from which an island's solves gain by sharing threads.
const GIANT: usize = 2000;

/// An island, with this step's members.
pub(super) struct Slot {
    pub island: Island,
    mechanisms: Vec<u32>,
    /// Indices among the step's contacts.
    pub contacts: Vec<u32>,
    pub is_asleep: bool,
    /// Whether a body went further than the contacts allowed for.
    pub has_strayed: bool,
    pub error: Option<Error>,
    /// The operations that earlier tries at this step spent on its bodies.
    pub spent: u64,
}

#[derive(Default)]
pub(super) struct Partition {
    /// This step's islands, by their lowest mechanism.
    #[allow(clippy::vec_box, reason = "slots move between here and `idle` at every step")]
    pub slots: Vec<Box<Slot>>,
    /// Whether the slots hold the step that led to the present state.
    pub has_step: bool,
    /// Whether the islands' plans lack something that the next step needs.
    pub is_stale: bool,
    /// Whether the islands note what they solve.
    pub is_traced: bool,
    /// The bodies and contacts that threads could share: those beside the largest island, or all
    /// if that is a giant.
    pub shared_work: usize,
    /// The slot of an island that is most of the work, and large enough to share its solves.
    pub giant: Option<usize>,
    /// For each mechanism, the memory of the last island in which it was the lowest.
    idle: Vec<Option<Box<Slot>>>,
    separate: Islands,
    joined: Islands,
    /// For each mechanism, its place in `slots`.
    slot_of: Vec<u32>,
    had_contacts: bool,
    /// For each mechanism, the work of the last try if it was the lowest of its island.
    spent: Vec<u64>,
}

impl Partition {
    pub fn forget_step(&mut self) {
        self.has_step = false;
    }

    /// Notes what the islands have spent on a step that some of them will try again.
    pub fn note_work(&mut self) {
        self.spent.clear();
        self.spent.resize(self.idle.len(), 0);
        for slot in &self.slots {
            self.spent[slot.mechanisms[0] as usize] = slot.island.data.report.operations;
        }
    }

    /// Charges that work to the islands as they are split now.
    pub fn charge_work(&mut self) {
        for slot in &mut self.slots {
            slot.spent = slot.mechanisms.iter().map(|&own| self.spent[own as usize]).sum();
        }
    }

    /// Makes the next step plan its islands anew, in the memory that they have.
    pub fn forget_plans(&mut self) {
        let slots = self.slots.iter_mut().chain(self.idle.iter_mut().flatten());
        slots.for_each(|slot| slot.island.data.plan.mechanisms.clear());
        (self.has_step, self.had_contacts) = (false, true);
    }

    pub fn split(
        &mut self,
        state: &State,
        contacts: &[ContactProperties],
        new_island: impl Fn() -> Island,
    ) -> Result<(), Error> {
        if self.is_stale {
            *self = Self::default();
        }
        self.has_step = false;
        let layout = state.model.layout();
        let (count, has_contacts) = (layout.mechanisms.len(), !contacts.is_empty());
        if self.idle.len() != count {
            self.idle.resize_with(count, || None);
            self.separate = Islands::new(count);
        } else if !has_contacts && !self.had_contacts {
            return Ok(());
        }
        self.had_contacts = has_contacts;

        let mechanisms_of =
            |bodies: [usize; 2]| bodies.map(|body| layout.mechanism_of[body].map(|m| m as usize));
        self.joined.clone_from(&self.separate);
        for pair in contacts.chunk_by(|a, b| a.bodies == b.bodies) {
            if let [Some(a), Some(b)] = mechanisms_of(pair[0].bodies) {
                self.joined.connect(a, b);
            }
        }

        for slot in self.slots.drain(..) {
            let lowest = slot.mechanisms[0] as usize;
            self.idle[lowest] = Some(slot);
        }
        self.slot_of.clear();
        for mechanism in 0..count {
            let lowest = self.joined.island_of(mechanism).unwrap_or(mechanism);
            if lowest == mechanism {
                let new_slot = || {
                    Box::new(Slot {
                        island: new_island(),
                        mechanisms: Vec::new(),
                        contacts: Vec::new(),
                        is_asleep: false,
                        has_strayed: false,
                        error: None,
                        spent: 0,
                    })
                };
                let mut slot = self.idle[mechanism].take().unwrap_or_else(new_slot);
                slot.mechanisms.clear();
                slot.contacts.clear();
                self.slot_of.push(self.slots.len() as u32);
                self.slots.push(slot);
            } else {
                // Only small islands wait to be used again, or memory could grow as bodies².
                self.idle[mechanism].take_if(|slot| slot.mechanisms.len() > 1);
                self.slot_of.push(self.slot_of[lowest]);
            }
            self.slots[self.slot_of[mechanism] as usize].mechanisms.push(mechanism as u32);
        }
        for (index, contact) in contacts.iter().enumerate() {
            let [a, b] = mechanisms_of(contact.bodies);
            if let Some(mechanism) = a.or(b) {
                self.slots[self.slot_of[mechanism] as usize].contacts.push(index as u32);
            }
        }
        self.slots
            .iter_mut()
            .try_for_each(|slot| slot.island.set_members(&slot.mechanisms, state))?;
        self.weigh_islands();
        Ok(())
    }

    /// The island of a moving body.
    #[cfg(feature = "collision")]
    pub fn island_of(&self, state: &State, body: usize) -> Option<&Island> {
        let mechanism = state.model.layout().mechanism_of[body]?;
        Some(&self.slots[self.slot_of[mechanism as usize] as usize].island)
    }

    fn weigh_islands(&mut self) {
        let sizes =
            self.slots.iter().map(|slot| slot.island.moving_bodies().len() + slot.contacts.len());
        let total: usize = sizes.clone().sum();
        let (largest, slot) = sizes.zip(0..).max().unwrap_or_default();
        let is_giant = 2 * largest > total && self.slots[slot].contacts.len() >= GIANT;
        self.giant = is_giant.then_some(slot);
        self.shared_work = if is_giant { total } else { total - largest };
    }
}
