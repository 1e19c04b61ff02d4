//! What a contact's surfaces add to Coulomb's law: softness, adhesion, a velocity of their own, and
//! friction that depends on the direction or on being at rest. None needs another law of a solver.

use linkwork_constraints::{BodyPose, ContactRows};
use linkwork_math::Vec3;

use crate::model::Spring;
use crate::step::data::Data;
use crate::step::local_contact::{ContactProperties, LocalContact, Surface};
use crate::{Anisotropy, Contact, Material, State};

/// A contact that slips more slowly than this is at rest, m/s. It is ten times a step's tolerance.
const AT_REST: f64 = 1e-5;
/// A force within this share of a friction limit was at that limit.
const AT_LIMIT: f64 = 1e-4;

/// Gives the island's newest contact what its surfaces ask for.
pub(crate) fn apply(data: &mut Data, state: &State, contact: &Contact, found: &ContactProperties) {
    let Some(mut own) = data.contacts.pop() else { return };
    let parts = data.model.parts();
    let indices = contact.colliders.map(|id| parts.colliders.index(id).unwrap_or(0));
    let material = data.model.geometry().material(parts, indices.map(|index| index as u32));
    let poses = [0, 1].map(|k| {
        data.now
            .poses
            .get(own.bodies[k] as usize)
            .unwrap_or(&state.variables.poses[found.bodies[k]])
    });
    own.known += contact.running(indices.map(|index| &parts.colliders.items[index]), poses);

    if material.max_rows >= 3
        && (material.anisotropy.is_some() || material.static_friction.is_some())
    {
        let axis = material.anisotropy.and_then(|own| direction(&own, poses, &contact.normal));
        let rows = |extra| friction_rows(&material, &contact.normal, axis, extra);
        own.rows = rows(0.0);
        if let Some(at_rest) = material.static_friction.map(|mu| rows(mu - material.friction)) {
            let has_history = state.flags.rates_known && !state.flags.struck;
            if is_still(data, &own) || has_history && has_held(&own, &at_rest) {
                own.rows = at_rest;
            }
        }
    }

    let mut spring =
        Spring::choose(material.compliance, &material.impedance, data.options.softness);
    let (mut cohesion, mut margin) = (0.0, 0.0);
    if let Some(Spring::Impedance(impedance)) = &mut spring {
        (cohesion, margin) = (material.adhesion.min(found.pull), material.margin);
        own.gap -= margin;
        let of_colliders = &data.model.inverse_masses().of_colliders;
        impedance.inverse_mass = of_colliders[indices[0]] + of_colliders[indices[1]];
        // A pyramid's 2 (rows − 1) edges all push along the normal.
        if let Some(ratio) = impedance.pyramid.filter(|_| material.max_rows > 1) {
            let squared = material.friction_along().powi(2);
            impedance.inverse_mass *=
                squared * (1.0 + squared) / ((material.max_rows - 1) as f64 * ratio);
        }
    }
    if spring.is_some() {
        own.restitution = 0.0;
    }
    if spring.is_some() || found.pull > 0.0 {
        own.surface = data.surfaces.len() as u32;
        data.surfaces.push(Surface { spring, pull: found.pull, cohesion, margin });
    }
    data.contacts.push(own);
}

/// An anisotropy's unit direction in the plane of a contact, unless it is along the normal.
pub(crate) fn direction(own: &Anisotropy, poses: [&BodyPose; 2], normal: &Vec3) -> Option<Vec3> {
    let axis = match own.axis {
        Some(axis) => poses[usize::from(own.is_on_second)].rotation() * axis.normalize(),
        None if normal.y.abs() < 0.5 => Vec3::y(),
        None => Vec3::z(),
    };
    (axis - normal * normal.dot(&axis)).try_normalize(1e-6)
}

/// The rows of a contact whose `friction` is raised by `extra`. That along the axis rises in proportion.
fn friction_rows(
    material: &Material,
    normal: &Vec3,
    axis: Option<Vec3>,
    extra: f64,
) -> ContactRows {
    let [sliding, torsional, rolling] = material.coefficients();
    let gain = if sliding > 0.0 { 1.0 + extra / sliding } else { 1.0 };
    match axis {
        Some(axis) => {
            let both = [gain * material.friction_along(), sliding + extra];
            ContactRows::elliptic(normal, &axis, both, [torsional, rolling])
        }
        None => ContactRows::new(normal, [sliding + extra, torsional, rolling]),
    }
}

fn is_still(data: &Data, contact: &LocalContact) -> bool {
    let (velocity, normal) = (contact.velocity(&data.now.velocities), contact.rows.normal());
    (velocity - normal * normal.dot(&velocity)).norm() <= AT_REST
}

/// Whether the last step's friction was at neither of its limits. The point then stood still in that
/// step, even if it has a speed at the new pose, as on a leg that swings over its foot.
fn has_held(contact: &LocalContact, at_rest: &ContactRows) -> bool {
    let used = |rows: &ContactRows| {
        let [load, x, y, ..] = rows.forces(&contact.wrench);
        let mu = rows.law().discs(rows.count()).next().map_or(0.0, |(_, mu)| mu);
        x.hypot(y) / (mu * load.max(0.0))
    };
    used(at_rest) < 1.0 - AT_LIMIT && (used(&contact.rows) - 1.0).abs() > AT_LIMIT
}
