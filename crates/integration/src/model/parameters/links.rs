//! The mass and the position of a link, which may be one of several in its body.

use linkwork_constraints::restore;
use linkwork_math::{MassProperties, Mat3, Pose, Quat, Vec3, principal_axes, reported_axes};

use super::path::LinkField;
use super::{Draft, exactly};
use crate::error::{Check, finite, not_negative, require};
use crate::model::{Hierarchy, Relation};
use crate::{BodyId, Error, FrameKind, Joint, Model, ModelBuilder};

const FOLDED: &str = "a massless link here is folded into a joint; give it a mass in the file";
/// The joints whose saved parameters start with their two frames, of seven numbers each.
const FRAMED: [&str; 7] =
    ["hinge", "slider", "ball", "fixed", "universal", "compound", "compound-ball"];

pub(super) fn read(model: &Model, link: usize, field: LinkField) -> Result<Vec<f64>, Error> {
    let (parts, frame) = (model.parts(), &model.parts().frames.items[link]);
    let own = shares(parts, frame.body).into_iter().find(|share| share.0 == link);
    let own = own.map_or(frame.own_mass(), |share| share.1);
    Ok(match field {
        LinkField::Mass => vec![own.mass],
        LinkField::Center => own.center.as_slice().to_vec(),
        LinkField::Inertia => own.inertia.as_slice().to_vec(),
        LinkField::Position => position(parts, model.hierarchy(), link).as_slice().to_vec(),
    })
}

pub(super) fn set(draft: &mut Draft, link: usize, field: LinkField, values: &[f64]) -> Check {
    finite("each number", values)?;
    let frames = &draft.parts.frames.items;
    let body = frames[link].body;
    let mut shares = shares(&draft.parts, body);
    let is_known =
        |k: usize| frames[k].kind != FrameKind::Plain || frames[k].link_mass == Some(0.0);
    let cause = "the model does not say how its body's mass lies among the fused links";
    require(shares.iter().skip(1).all(|share| is_known(share.0)), cause)?;
    let own = &mut shares.iter_mut().find(|share| share.0 == link).ok_or(FOLDED)?.1;
    match field {
        LinkField::Mass => [own.mass] = exactly(values)?,
        LinkField::Center => own.center = exactly(values)?.into(),
        LinkField::Inertia => own.inertia = inertia(values)?,
        LinkField::Position => shift(draft, link, exactly(values)?.into())?,
    }
    not_negative("the mass", own.mass)?;
    if matches!(field, LinkField::Center | LinkField::Inertia) {
        place_inertial_frames(draft, link, own, field == LinkField::Inertia && values.len() == 3);
    }
    for &(link, own) in &shares {
        let frame = &mut draft.parts.frames.items[link];
        (frame.link_mass, frame.kind) = (Some(own.mass), FrameKind::Link(own));
    }
    if body == BodyId::WORLD {
        return Ok(());
    }
    let mass = sum(&draft.parts, &shares);
    let body = draft.parts.bodies.get_mut(body).map_err(|error| error.to_string())?;
    draft.is_reshaped |= mass.center != body.mass.center;
    body.mass = mass;
    body.check()
}

/// Moves a link's inertial frames to its mass. They keep their axes while those are principal, unless
/// the moments were given along the link's own.
fn place_inertial_frames(draft: &mut Draft, link: usize, own: &MassProperties, is_diagonal: bool) {
    let frames = &mut draft.parts.frames.items;
    let (base, links) = (frames[link].pose, &draft.model.hierarchy().link_of_frame);
    for (frame, _) in frames.iter_mut().zip(links).filter(|(_, on)| **on == link) {
        if frame.kind != FrameKind::Inertial {
            continue;
        }
        let kept = base.rotation.inverse() * frame.pose.rotation;
        let seen = own.transformed(&Pose::from_parts(Default::default(), kept.inverse())).inertia;
        let axes = match (seen - Mat3::from_diagonal(&seen.diagonal())).amax() {
            _ if is_diagonal => Quat::identity(),
            product if product <= 1e-9 * seen.amax() => kept,
            _ => reported_axes(&own.inertia),
        };
        frame.pose = base * Pose::from_parts(own.center.into(), axes);
    }
}

/// Three principal moments, or a whole tensor.
fn inertia(values: &[f64]) -> Result<Mat3, String> {
    let tensor = match values.len() {
        3 => Mat3::from_diagonal(&Vec3::from_column_slice(values)),
        9 => Mat3::from_row_slice(values),
        count => return Err(format!("takes 3 or 9 numbers, not {count}")),
    };
    let round_off = 1e-9 * tensor.amax();
    require((tensor - tensor.transpose()).amax() <= round_off, "the inertia is not symmetric")?;
    require(principal_axes(&tensor).0.min() >= -round_off, "a principal moment is negative")?;
    Ok(tensor)
}

fn sum(parts: &ModelBuilder, shares: &[(usize, MassProperties)]) -> MassProperties {
    shares.iter().map(|(link, own)| own.transformed(&parts.frames.items[*link].pose)).sum()
}

/// The links of a body, each with its mass in its own frame. If those do not add up to the body's,
/// as after a repair or an edit, the first link has whatever the others leave.
fn shares(parts: &ModelBuilder, body: BodyId) -> Vec<(usize, MassProperties)> {
    let frames = parts.frames.items.iter().enumerate();
    let links =
        frames.filter(|(_, f)| f.body == body && f.link_mass.is_some() && f.path.is_empty());
    let mut shares: Vec<_> = links.map(|(index, link)| (index, link.own_mass())).collect();
    if let Ok(item) = parts.body(body)
        && body != BodyId::WORLD
        && sum(parts, &shares) != item.mass
        && let Some(((first, _), rest)) = shares.split_first()
    {
        let others = sum(parts, rest);
        let left = item.mass + MassProperties::new(-others.mass, others.center, -others.inertia);
        shares[0].1 = left.transformed(&parts.frames.items[*first].pose.inverse());
    }
    shares
}

/// Where a link, or the world, is at the start.
fn start(parts: &ModelBuilder, link: usize) -> Pose {
    let of = |frame: &crate::Frame| Some(parts.body(frame.body).ok()?.pose * frame.pose);
    parts.frames.items.get(link).and_then(of).unwrap_or_default()
}

fn position(parts: &ModelBuilder, hierarchy: &Hierarchy, link: usize) -> Vec3 {
    start(parts, hierarchy.parents[link]).inv_mul(&start(parts, link)).translation.vector
}

/// Moves a link within the link above, with all that is on it and below it.
fn shift(draft: &mut Draft, link: usize, to: Vec3) -> Check {
    let (model, parts) = (draft.model, &mut draft.parts);
    let (hierarchy, layout) = (model.hierarchy(), model.layout());
    let parent = hierarchy.parents[link];
    require(parts.frames.items.get(parent).is_none_or(|frame| frame.path.is_empty()), FOLDED)?;
    let offset = start(parts, parent).rotation * (to - position(parts, hierarchy, link));
    let moves = |body: usize| hierarchy.holds(link, hierarchy.first_link[body]);
    let seen_from = |body: usize| model.parts().bodies.items[body].pose.rotation.inverse() * offset;
    for body in (0..parts.bodies.items.len()).filter(|&body| moves(body)) {
        parts.bodies.items[body].pose.translation.vector += offset;
        let Some(joint) = hierarchy.placed_by[body] else { continue };
        let mut ends = layout.bodies_of(joint).iter().map(|&end| end as usize).enumerate();
        if let Some((slot, above)) = ends.find(|&(_, end)| !moves(end)) {
            shift_joint(&mut parts.joints.items, joint, slot, &seen_from(above))?;
        }
    }
    let id = parts.frames.items[link].body;
    let body = parts.bodies.index(id).map_err(|error| error.to_string())?;
    if moves(body) {
        return Ok(());
    }

    // The link is fused, so it moves within its body.
    let is_tied = |(index, joint): (usize, &Joint)| {
        joint.bodies().contains(&id) && !hierarchy.placed_by.contains(&Some(index))
    };
    let is_tied = parts.joints.items.iter().enumerate().any(is_tied)
        || parts.loads.items.iter().any(|load| load.bodies.contains(&id));
    require(!is_tied, "it is fused into a body on which a tendon, a loop or a load acts")?;
    let offset = seen_from(body);
    for (frame, &own) in parts.frames.items.iter_mut().zip(&hierarchy.link_of_frame) {
        if frame.body == id && hierarchy.holds(link, own) {
            frame.pose.translation.vector += offset;
            frame.path.iter_mut().for_each(|axis| axis.point += offset);
        }
    }
    for (collider, &own) in parts.colliders.items.iter_mut().zip(&hierarchy.link_of_collider) {
        if collider.body == id && hierarchy.holds(link, own) {
            collider.pose.translation.vector += offset;
        }
    }
    draft.is_reshaped = true;
    Ok(())
}

/// Moves a joint's frame on the body at `slot`, and that of each prescribed motion of it, whose
/// saved numbers end with the joint's.
fn shift_joint(joints: &mut [Joint], index: usize, slot: usize, offset: &Vec3) -> Check {
    let (ends, own) = (joints[index].bodies().to_vec(), joints[index].constraint());
    let own = own.and_then(|own| own.save()).filter(|own| FRAMED.contains(&own.kind.as_str()));
    let own = own.ok_or("the joint that holds it is not built in, so it cannot be moved")?;
    let driver = format!("prescribed {}", own.kind);
    for (k, joint) in joints.iter_mut().enumerate().filter(|(_, joint)| joint.bodies() == ends) {
        let Relation::Bodies { constraint, .. } = &mut joint.relation else { continue };
        let Some(mut saved) = constraint.save() else { continue };
        if k == index || saved.kind == driver && saved.parameters.ends_with(&own.parameters) {
            let first = saved.parameters.len() - own.parameters.len() + 7 * slot;
            saved.parameters[first..].iter_mut().zip(offset).for_each(|(at, by)| *at += by);
            *constraint = restore(&saved).map_err(|error| error.to_string())?.into();
        }
    }
    Ok(())
}
