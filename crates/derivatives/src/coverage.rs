//! What has derivatives. Anything else is refused by name.

use linkwork_integration::trace::{Phase, Row, Trace};
use linkwork_integration::{Error, Joint, Role, Simulation, Softness};

use crate::equations::mechanism::Mechanism;

/// Refuses a simulation whose steps have no derivatives.
pub(crate) fn check_settings(simulation: &Simulation) -> Result<(), Error> {
    let name = simulation.integrator().name();
    if name != "stable" {
        let cause = "has no derivatives; use \"stable\"";
        return Err(Error::invalid(format!("integrator {name:?}"), cause));
    }
    if simulation.options().sleeping {
        return Err(Error::invalid("option \"sleeping\"", "has no derivatives; turn it off"));
    }
    let model = simulation.model();
    if let Some((_, own)) = model.actuators().find(|(_, own)| own.adhesion.is_some()) {
        let cause = "an actuator of adhesion has no derivatives";
        return Err(Error::invalid(format!("actuator {:?}", own.name), cause));
    }
    let is_of_file = simulation.options().softness == Softness::File;
    let is_soft = |joint: &&Joint| {
        joint.compliance != [None; 2] || is_of_file && joint.impedance != [None; 2]
    };
    if let Some(joint) = model.tree_joints().flat_map(|(id, _)| model.joint(id)).find(is_soft) {
        let cause = "a soft joint of the tree has no derivatives, since qpos lacks its deflection; \
                     make it close a loop, or use a bushing";
        return Err(Error::invalid(format!("joint {:?}", joint.name), cause));
    }
    Ok(())
}

/// Refuses a step in which something acted that has none.
pub(crate) fn check(mechanism: &Mechanism, trace: &Trace) -> Result<(), Error> {
    let has_bounced = trace.twists.iter().any(|own| own.0 == Phase::Bounce);
    for &(_, row, _) in trace.impulses.iter().filter(|_| has_bounced) {
        if let Row::LowerStop(k) | Row::UpperStop(k) = row
            && let own = &mechanism.coordinates[k as usize]
            && own.properties.restitution > 0.0
        {
            let item = Role::Limit(own.id).describe(&mechanism.model);
            return Err(Error::invalid(item, "a bounce off a limit has no derivatives"));
        }
    }
    Ok(())
}

/// What a row stands for, in the model's terms.
pub(crate) fn role(mechanism: &Mechanism, trace: &Trace, row: Row) -> Option<Role> {
    let (model, id) = (&mechanism.model, |k: u32| mechanism.coordinates[k as usize].id);
    Some(match row {
        Row::Passive(k) => Role::Passive(id(k)),
        Row::Effort(k) | Row::Drive(k) => Role::Drive(id(k)),
        Row::Friction(k) => Role::Friction(id(k)),
        Row::LowerStop(k) | Row::UpperStop(k) => Role::Limit(id(k)),
        Row::Actuator(k) | Row::Activation(k) => {
            Role::Actuator(model.actuators().nth(k as usize)?.0)
        }
        Row::Contact(k) => {
            Role::Contact(trace.contacts[k as usize].id.colliders.map(|own| model.collider_at(own)))
        }
        Row::Locked(row) => Role::Joint(mechanism.joints[mechanism.joint_of_row(row)?].0.id),
    })
}
