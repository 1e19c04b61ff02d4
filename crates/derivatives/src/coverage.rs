//! What has derivatives. Anything else is refused by name.

use linkwork_integration::trace::{Phase, Row, Trace};
use linkwork_integration::{Error, Role, Simulation};

use crate::equations::mechanism::Mechanism;

/// Refuses a simulation whose steps have no derivatives.
pub(crate) fn check_settings(simulation: &Simulation) -> Result<(), Error> {
    match simulation.integrator().name() {
        "stable" if simulation.options().sleeping => {
            Err(Error::invalid("option \"sleeping\"", "has no derivatives; turn it off"))
        }
        "stable" => Ok(()),
        name => Err(Error::invalid(
            format!("integrator {name:?}"),
            "has no derivatives; use \"stable\"",
        )),
    }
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
