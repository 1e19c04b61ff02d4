//! What an analysis cannot take into account. It is refused by name.

use linkwork_integration::constraints::Unit;
use linkwork_integration::math::Twist;
use linkwork_integration::{Role, Simulation, Softness};

use crate::{Error, Result};

pub(crate) fn expect_covered(simulation: &Simulation) -> Result<()> {
    let (model, options) = (simulation.model(), simulation.options());
    let refuse = |item: String, cause: &str| Err(Error::unsupported(item, cause));
    if options.softness == Softness::File {
        return refuse(
            "the softness \"file\"".into(),
            "cannot be analysed; use \"hard\", or compliances",
        );
    }
    for (id, _) in model.tree_joints() {
        if model.joint(id)?.compliance != [None; 2] {
            let cause = "is soft and in the tree, so qpos lacks its deflection; make it close a loop, \
                         or use a bushing";
            return refuse(Role::Joint(id).describe(model), cause);
        }
    }
    for (id, joint) in model.joints().filter(|(_, joint)| joint.is_target) {
        let is_of_file = |(k, unit): (usize, &Unit)| {
            joint.rows().contains(unit)
                && joint.compliance[k].is_none()
                && joint.impedance[k].is_some()
        };
        if simulation.is_active(id)?
            && [Unit::Length, Unit::Angle].iter().enumerate().any(is_of_file)
        {
            let cause = "is a target with its file's softness, which cannot be analysed; give it a \
                         compliance, or switch it off";
            return refuse(Role::Joint(id).describe(model), cause);
        }
    }
    if !options.contacts {
        return Ok(());
    }
    let adheres = "has adhesion, which cannot be analysed";
    if let Some((_, own)) = model.actuators().find(|(_, own)| own.adhesion.is_some()) {
        return refuse(format!("actuator {:?}", own.name), adheres);
    }
    if let Some(pair) = model.contact_pairs().iter().find(|own| own.material.adhesion > 0.0) {
        return refuse(Role::Contact(pair.colliders).describe(model), adheres);
    }
    for (_, collider) in model.colliders() {
        let item = || format!("collider {:?}", collider.name);
        if collider.material.adhesion > 0.0 {
            return refuse(item(), adheres);
        } else if collider.surface_velocity != Twist::ZERO {
            return refuse(item(), "has a running surface, which cannot be analysed");
        }
    }
    Ok(())
}
