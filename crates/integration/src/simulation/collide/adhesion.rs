//! The force with which each contact draws its surfaces together.
//!
//! A step applies it as a load, which the contact's rows then bear. That shifts the friction cone down
//! the normal. The forces that users read are the sum of both.

use linkwork_collision::Contact as Found;

use super::search::TOUCHING;
use crate::step::local_contact::ContactProperties;
use crate::{Adhesion, Contact, Model, State};

/// Gives each contact within reach its material's adhesion and its share of the actuators'. Its warm
/// start becomes the force of its rows.
#[inline(always)]
pub(crate) fn add_pulls(
    found: &[Found],
    (model, state): (&Model, &State),
    contacts: &mut [Contact],
    properties: &mut [ContactProperties],
) {
    if model.layout().surfaces.adheres {
        find_pulls(found, (model, state), properties);
        shift(contacts, properties, 1.0);
    }
}

fn find_pulls(
    found: &[Found],
    (model, state): (&Model, &State),
    properties: &mut [ContactProperties],
) {
    let parts = model.parts();
    let adhesion = |own: &Found| {
        let material = model.geometry().material(parts, own.id.colliders);
        (own.gap <= material.reach + TOUCHING).then_some(material.adhesion)
    };
    properties
        .iter_mut()
        .zip(found)
        .for_each(|(own, found)| own.pull = adhesion(found).unwrap_or(0.0));
    for &index in &model.layout().surfaces.suckers {
        let actuator = &parts.actuators.items[index];
        let Some(Adhesion { body, link }) = actuator.adhesion else { continue };
        let is_own = |&collider: &u32| {
            let collider = &parts.colliders.items[collider as usize];
            collider.body == body && (link.is_none() || collider.link == link)
        };
        let sharing = || {
            (0..found.len()).filter(|&k| {
                found[k].id.colliders.iter().any(is_own) && adhesion(&found[k]).is_some()
            })
        };
        let share = actuator.pull(&state.variables.actuators[index]) / sharing().count() as f64;
        sharing().for_each(|k| properties[k].pull += share);
    }
}

/// Adds `sign` times its pull to each contact's force.
pub(super) fn shift(contacts: &mut [Contact], properties: &[ContactProperties], sign: f64) {
    for (contact, own) in contacts.iter_mut().zip(properties) {
        contact.wrench.force += contact.normal * (sign * own.pull);
    }
}
