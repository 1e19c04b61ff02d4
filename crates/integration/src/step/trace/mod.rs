//! What a step solved, and its laws at any input. `linkwork-derivatives` differentiates those.

#[cfg(feature = "collision")]
pub(crate) mod laws;

use linkwork_math::Twist;

use super::plan::Plan;
use super::source::Source;
use super::system::System;
use crate::state::Cause;

/// One of the problems that a step solves, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Closing the loops that a change of `qpos` left open.
    Closing,
    /// The mean rates.
    Step,
    /// The velocities after impacts with restitution.
    Bounce,
    /// The rates that ease overlaps apart.
    Easing,
    /// The velocities at the end.
    Projection,
}

/// What a law belongs to, by its index in the model or among the step's contacts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Row {
    /// A coordinate's armature, damping and spring.
    Passive(u32),
    /// The force that the user set on a coordinate.
    Effort(u32),
    /// A coordinate's drive.
    Drive(u32),
    /// An actuator's force.
    Actuator(u32),
    /// A coordinate's dry friction.
    Friction(u32),
    /// A coordinate's lower stop.
    LowerStop(u32),
    /// Its upper one.
    UpperStop(u32),
    /// A row that a joint locks.
    Locked(u32),
    /// All the rows of a contact.
    Contact(u32),
    /// The activation that an actuator ends the step with.
    Activation(u32),
}

/// What an island's solves found. It stays empty unless the step is traced.
#[derive(Default)]
pub(crate) struct Notes {
    pub is_on: bool,
    /// Contacts have their index in the island.
    pub impulses: Vec<(Phase, Row, [f64; 6])>,
    /// Each moving body's change of velocity in a bounce, and its velocity in an easing.
    pub twists: Vec<(Phase, usize, Twist)>,
    pub is_swept: bool,
}

impl Notes {
    #[inline]
    pub fn begin(&mut self, is_on: bool) {
        (self.is_on, self.is_swept) = (is_on, false);
        self.impulses.clear();
        self.twists.clear();
    }

    /// Notes the impulses of one group of rows.
    pub fn add(&mut self, phase: Phase, plan: &Plan, source: Source, impulses: &[f64]) {
        let mut push = |row: Option<Row>, own: &[f64]| {
            if let Some(row) = row.filter(|_| own.iter().any(|p| *p != 0.0)) {
                let padded = std::array::from_fn(|k| own.get(k).copied().unwrap_or(0.0));
                self.impulses.push((phase, row, padded));
            }
        };
        let Source::Joint { joint, first_row, locked } = source else {
            return push(row_of(plan, source), impulses);
        };
        let coordinates = plan.joints[joint as usize].coordinates.start() as u32;
        for (k, impulse) in (0..).zip(impulses.chunks(1)) {
            let own = match k < locked {
                true => Source::Joint { joint, first_row: first_row + k, locked: 1 },
                false => Source::Coordinate(coordinates + k - locked, Cause::Passive),
            };
            push(row_of(plan, own), impulse);
        }
    }

    /// Notes the solution of a problem in full rows, which lasted for the time `h`.
    #[cold]
    pub fn add_system(&mut self, phase: Phase, plan: &Plan, system: &System, h: f64) {
        for (group, &source) in system.problem.groups().iter().zip(&system.sources) {
            self.add(phase, plan, source, &system.solution.impulses[group.rows()]);
        }
        for &(source, force) in &system.explicit {
            self.add(phase, plan, source, &[h * force]);
        }
    }

    /// Notes the solution after a bounce, if that changed the velocities of the `arrival`.
    pub fn add_bounce(&mut self, plan: &Plan, system: &System, arrival: &[f64], h: f64) {
        if system.solution.velocities != arrival {
            let [after, before] = [&system.solution.velocities, arrival]
                .map(|all| all.as_chunks::<6>().0.iter().map(|&own| Twist::from(own)));
            self.add_twists(Phase::Bounce, plan, after.zip(before).map(|(a, b)| a - b));
            self.add_system(Phase::Bounce, plan, system, h);
        }
    }

    /// Notes a twist of each moving body.
    pub fn add_twists(&mut self, phase: Phase, plan: &Plan, twists: impl Iterator<Item = Twist>) {
        let bodies = plan.bodies[..plan.moving()].iter();
        self.twists.extend(bodies.zip(twists).map(|(&body, own)| (phase, body as usize, own)));
    }
}

/// The first row from a source. A load's springs have none.
#[inline(always)]
fn row_of(plan: &Plan, source: Source) -> Option<Row> {
    let index = |local: u32| plan.coordinates[local as usize].index as u32;
    Some(match source {
        Source::Joint { first_row, .. } => {
            let row = first_row as usize;
            let (own, rows) = plan.model_rows.iter().find(|run| run.0.contains(&row))?;
            Row::Locked((rows.start + row - own.start) as u32)
        }
        Source::Coordinate(k, Cause::Passive) => Row::Passive(index(k)),
        Source::Coordinate(k, Cause::Drive) => Row::Drive(index(k)),
        Source::Coordinate(k, Cause::Friction) => Row::Friction(index(k)),
        Source::Coordinate(k, Cause::LowerStop) => Row::LowerStop(index(k)),
        Source::Coordinate(k, Cause::UpperStop) => Row::UpperStop(index(k)),
        Source::Effort(k) => Row::Effort(index(k)),
        Source::Actuator(k) => Row::Actuator(plan.actuators[k as usize].index as u32),
        Source::Contact(k) => Row::Contact(k),
        Source::Load(_) => return None,
    })
}
