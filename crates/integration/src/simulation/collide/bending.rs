//! How far turning takes the gaps of an island's contacts from what their rows predict.

use linkwork_collision::Contact as Found;

use super::Inputs;
use crate::step::data::Data;
use crate::step::local_contact::LocalContact;
use crate::{Compliance, Material, State};

/// The turning of a contact's bodies in a step that was just taken.
#[derive(Clone, Copy, Default)]
pub(super) struct Turning {
    /// The largest angle, rad.
    pub angle: f64,
    /// The most that it takes a gap from its tangent, m.
    pub bend: f64,
}

impl Turning {
    /// For a body that turns by `angle`.
    #[inline]
    pub fn new(state: &State, body: usize, angle: f64) -> Self {
        Self { angle, bend: 0.5 * angle * angle * state.model.geometry().bending_radii[body] }
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self { angle: self.angle.max(other.angle), bend: self.bend.max(other.bend) }
    }

    /// That of one of `count` substeps.
    pub fn split(self, count: u32) -> Self {
        let count = f64::from(count);
        Self { angle: self.angle / count, bend: self.bend / (count * count) }
    }
}

/// Whether two shapes are so thin that one may have passed through the other, and left no overlap to
/// see, while their `bodies` turned by these angles in the time `h`.
pub(super) fn may_have_passed(
    state: &State,
    data: &Data,
    contact: &LocalContact,
    (bodies, angles): ([usize; 2], [f64; 2]),
    h: f64,
) -> bool {
    let (geometry, colliders) = (state.model.geometry(), &state.model.parts().colliders);
    let thickness = |id| colliders.index(id).map_or(0.0, |index| geometry.thicknesses[index]);
    let slip = h * contact.velocity(&data.now.velocities).norm();
    let bend = |k: usize| angles[k] * (0.5 * angles[k] * geometry.turning_radii[bodies[k]] + slip);
    bend(0) + bend(1) > contact.gap.max(0.0) + contact.colliders.map(thickness).iter().sum::<f64>()
}

/// The material of a contact, if that is soft.
pub(super) fn soft_material(
    Inputs { state, options, .. }: Inputs,
    contact: &Found,
) -> Option<Material> {
    let model = &state.model;
    let material = || model.geometry().material(model.parts(), contact.id.colliders);
    let is_soft = |own: &Material| own.is_soft(options.softness);
    model.layout().surfaces.may_be_soft(options.softness).then(material).filter(is_soft)
}

/// The greatest depth at which the rows of the island's last step left the colliders of `found`.
pub(super) fn predicted_depth(state: &State, data: &Data, found: &Found) -> f64 {
    let all = &state.model.parts().colliders;
    let colliders = found.id.colliders.map(|index| all.handle(index as usize));
    let first = data.contacts.partition_point(|own| own.colliders < colliders);
    let rows = data.contacts[first..].iter().take_while(|own| own.colliders == colliders);
    let margin =
        |own: &LocalContact| data.surfaces.get(own.surface as usize).map_or(0.0, |own| own.margin);
    rows.fold(0.0, |deepest, own| deepest.max(-own.gap - margin(own)))
}

/// The energy that a contact's spring holds at this depth, if it has a stiffness in physical units.
#[inline]
pub(super) fn stored(compliance: Option<Compliance>, depth: f64) -> f64 {
    compliance.map_or(0.0, |own| 0.5 * own.stiffness * depth.max(0.0).powi(2))
}
