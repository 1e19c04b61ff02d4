//! Giving the contacts that were found their materials and warm starts.

use linkwork_collision::Contact as Found;
use linkwork_constraints::BodyPose;
use linkwork_math::Wrench;

use super::{Collisions, adhesion};
use crate::step::local_contact::ContactProperties;
use crate::{Contact, Model, Options, State};

impl Collisions {
    /// Gives each contact found its material, and the force that it had among the `earlier` ones.
    pub(super) fn describe_found(&mut self, state: &State, options: &Options, earlier: &[Contact]) {
        let lists = (&mut self.contacts, &mut self.properties);
        describe(
            &self.search.found,
            (&state.variables.poses, earlier),
            &state.model,
            options,
            lists,
        );
        adhesion::add_pulls(
            &self.search.found,
            (&state.model, state),
            &mut self.contacts,
            &mut self.properties,
        );
    }

    /// Turns the forces of the contacts' rows into those that the bodies feel.
    #[inline]
    pub fn subtract_adhesion(&mut self, state: &State) {
        if state.model.layout().surfaces.adheres {
            adhesion::shift(&mut self.contacts, &self.properties, -1.0);
        }
    }
}

/// Fills two lists from the contacts found at `poses`, with the forces that they had `earlier`.
pub(crate) fn describe(
    found: &[Found],
    (poses, earlier): (&[BodyPose], &[Contact]),
    model: &Model,
    options: &Options,
    (contacts, properties): (&mut Vec<Contact>, &mut Vec<ContactProperties>),
) {
    let parts = model.parts();
    contacts.clear();
    properties.clear();
    let mut last = earlier.iter().peekable();
    for found in found {
        let colliders = found.id.colliders.map(|index| parts.colliders.handle(index as usize));
        let (bodies, key) =
            (found.bodies.map(|index| parts.bodies.handle(index)), (colliders, found.id.feature));
        while last.next_if(|last| (last.colliders, last.feature) < key).is_some() {}
        let same = last.next_if(|last| (last.colliders, last.feature) == key);
        let Found { point, normal, gap, .. } = *found;
        let arms = found.bodies.map(|body| point - poses[body].center());
        let wrench = same.map_or(Wrench::ZERO, |same| same.wrench);
        contacts.push(Contact {
            colliders,
            bodies,
            feature: key.1,
            point,
            normal,
            gap,
            wrench,
            arms,
        });

        let (coefficients, restitution) = model.geometry().grip(parts, found.id.colliders);
        let restitution = options.restitution.unwrap_or(restitution);
        properties.push(ContactProperties {
            bodies: found.bodies,
            coefficients,
            restitution,
            pull: 0.0,
        });
    }
    pass_on_lost_forces(contacts, earlier);
}

/// A point can change its feature without moving. So that the warm start stays in balance, the
/// force of one that is gone passes to the nearest point of the same colliders.
fn pass_on_lost_forces(contacts: &mut [Contact], last: &[Contact]) {
    let mut rest = contacts;
    for old in last.iter().filter(|old| old.wrench != Wrench::ZERO) {
        let first = rest.iter().take_while(|new| new.colliders < old.colliders).count();
        rest = &mut rest[first..];
        let count = rest.iter().take_while(|new| new.colliders == old.colliders).count();
        if rest[..count].iter().any(|new| new.feature == old.feature) {
            continue;
        }
        let distance = |new: &Contact| (new.point - old.point).norm_squared();
        let nearest = rest[..count].iter_mut().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        if let Some(heir) = nearest {
            heir.wrench += old.wrench;
        }
    }
}
