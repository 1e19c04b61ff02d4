//! The derivatives of the sensors after a step.
//!
//! The tape says how the step's poses, velocities and impulses change with each input. The sensors
//! are read a little to either side along that change, with no solve.

use linkwork_integration::math::{Vec3, Wrench};
use linkwork_integration::trace::{Phase, Row};
use linkwork_integration::{Error, Simulation};
use nalgebra::{DMatrix, DVectorView};

use crate::equations::Block;
use crate::equations::balance::{Offsets, Subject};
use crate::equations::solution::Solution;
use crate::linearize::{Impulse, Linearizer};

/// The most that a position or a velocity is moved.
const NUDGE: f64 = 1e-6;
/// The blocks that sensors see.
const SEEN: [Block; 5] = [Block::Given, Block::Velocity, Block::Start, Block::End, Block::Final];

/// The Jacobian of `sensordata` by the state, the controls and the parameters. `after` has taken the step.
pub(crate) fn jacobian(
    linearizer: &mut Linearizer,
    solution: &Solution,
    after: &Simulation,
) -> Result<DMatrix<f64>, Error> {
    let Linearizer { subject, variations, tape, slots, sizes, .. } = linearizer;
    let (nv, inputs) = (subject.mechanism.nv(), sizes.iter().sum());
    let impulses: Vec<&Impulse> =
        slots.impulses.iter().flatten().filter(|own| counts(subject, solution, own)).collect();
    let blocks = SEEN.iter().filter_map(|&block| slots.blocks[block as usize]);
    let outputs: Vec<_> = blocks
        .flat_map(|first| first..first + nv as u32)
        .chain(impulses.iter().map(|own| own.slot))
        .collect();
    let (changes, qpos) = (tape.jacobian(&outputs), after.qpos()?);

    let mut jacobian = DMatrix::zeros(after.model().sensor_size(), inputs);
    let (mut reader, step) =
        (after.clone(), Reading { solution, impulses: &impulses, qpos: &qpos });
    for (input, change) in changes.column_iter().enumerate() {
        let variation = input.checked_sub(sizes[0] + sizes[1]).map(|k| &variations[k]);
        let nudge = NUDGE / change.rows(0, SEEN.len() * nv).amax().max(1.0);
        let [more, less] = [0, 1].map(|k| match variation.map(|own| &own.sides[k]) {
            None => step.read(&mut reader, subject, change, [nudge, -nudge][k]),
            Some(side) => {
                let mut reader = after.clone();
                reader.set_parameters([(&side.path, &side.values)])?;
                step.read(&mut reader, &side.subject, change, side.change)
            }
        });
        let width = variation.map_or(2.0 * nudge, |own| own.width());
        let slopes = more?.into_iter().zip(less?).map(|(more, less)| (more - less) / width);
        jacobian.column_mut(input).iter_mut().zip(slopes).for_each(|(entry, slope)| *entry = slope);
    }
    Ok(jacobian)
}

/// Whether an impulse is part of the forces that a step records. Those of a bounce replace the step's.
fn counts(subject: &Subject, solution: &Solution, impulse: &Impulse) -> bool {
    let body = subject.mechanism.body_under(solution.trace, impulse.row);
    let has_bounced = body.is_some_and(|body| solution.takes_part(Phase::Bounce, body));
    impulse.phase == Phase::Projection
        || impulse.phase == if has_bounced { Phase::Bounce } else { Phase::Step }
}

struct Reading<'a> {
    solution: &'a Solution<'a>,
    impulses: &'a [&'a Impulse],
    qpos: &'a [f64],
}

impl Reading<'_> {
    /// The sensors once the solution has moved by `scale` times a change.
    fn read(
        &self,
        reader: &mut Simulation,
        subject: &Subject,
        change: DVectorView<f64>,
        scale: f64,
    ) -> Result<Vec<f64>, Error> {
        let (solution, trace, nv) = (self.solution, self.solution.trace, subject.mechanism.nv());
        let (mut offsets, mut changes) = (Offsets::default(), change.iter().map(|own| scale * own));
        SEEN.iter()
            .for_each(|&block| offsets[block as usize] = changes.by_ref().take(nv).collect());
        reader.set_qpos(&reader.model().advance_qpos(self.qpos, &offsets[Block::End as usize])?)?;
        let qvel = trace.qvel[1].iter().zip(&offsets[Block::Final as usize]);
        reader.set_qvel(&qvel.map(|(rate, offset)| rate + offset).collect::<Vec<_>>())?;

        let (poses, velocities, contacts) = subject.start(solution, &offsets);
        let pulls = contacts.iter().map(|own| own.found.normal * -own.pull);
        let mut wrenches: Vec<_> = pulls.map(|force| Wrench::new(force, Vec3::zeros())).collect();
        let mut forces = Vec::<(Row, f64)>::new();
        for (&&Impulse { phase, row, component, .. }, change) in self.impulses.iter().zip(changes) {
            let force = (solution.impulse(phase, row)[component] + change) / solution.h;
            if let Row::Contact(c) = row {
                let (along, zero) =
                    (contacts[c as usize].directions[component] * force, Vec3::zeros());
                wrenches[c as usize] +=
                    if component < 3 { Wrench::new(along, zero) } else { Wrench::new(zero, along) };
            } else if let Some(known) = forces.iter_mut().find(|known| known.0 == row) {
                known.1 += force;
            } else {
                forces.push((row, force));
            }
        }
        let found: Vec<_> = contacts.iter().take(solution.met).map(|own| own.found).collect();
        reader.record_step(trace, (&poses, &velocities), (&found, &wrenches), &forces);
        reader.sensordata()
    }
}
