//! States as bytes.
//!
//! All numbers are little-endian and eight bytes long. After the magic and the version come the
//! model's fingerprint, the state field by field as [`walk`] lists them, and an FNV-1a checksum of
//! everything before it. Sizes come from the model, except where a count is written.

use std::path::Path;

use linkwork_constraints::{BodyPose, Drive};
use linkwork_math::{Quat, Twist, Vec3, Wrench};

use crate::model::{FNV_START, Fingerprint, fnv};
use crate::state::Move;
use crate::{Contact, Error, Model, Simulation, State};

const MAGIC: &[u8; 16] = b"linkwork state\0\0";
const VERSION: u64 = 2;

impl State {
    /// The state in the versioned snapshot format.
    pub fn to_bytes(&self) -> Vec<u8> {
        let print = self.model.fingerprint(VERSION);
        let mut bytes = MAGIC.to_vec();
        [VERSION, print.structure, print.numbers.to_bits()]
            .iter()
            .for_each(|word| bytes.extend(word.to_le_bytes()));
        // Writing checks nothing that a state in memory could fail.
        let _ = walk(&mut self.clone(), &mut Codec::Write(&mut bytes), VERSION);
        bytes.extend(fnv(FNV_START, &bytes).to_le_bytes());
        bytes
    }

    /// Reads a snapshot that was taken of `model`.
    pub fn from_bytes(model: &Model, bytes: &[u8]) -> Result<Self, Error> {
        let refuse = |cause: &str| Err(Error::snapshot(cause));
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            return refuse(if MAGIC.starts_with(bytes) {
                CUT_SHORT
            } else {
                "it is not a linkwork snapshot"
            });
        };
        let mut codec = Codec::Read(rest);
        let version = codec.word(0)?;
        if !(1..=VERSION).contains(&version) {
            return refuse(&format!(
                "it has format version {version}, and this linkwork reads up to {VERSION}; use a newer linkwork"
            ));
        }
        let print =
            Fingerprint { structure: codec.word(0)?, numbers: f64::from_bits(codec.word(0)?) };
        let (content, checksum) = bytes.split_at(bytes.len() - 8);
        if fnv(FNV_START, content).to_le_bytes() != checksum {
            return refuse("it is cut short or damaged: the checksum does not match");
        }
        if !print.matches(&model.fingerprint(version)) {
            let name = model.name();
            return refuse(&format!(
                "it was taken of another model than this {name:?}, or with other parameters"
            ));
        }
        let mut state = Self::new(model);
        walk(&mut state, &mut codec, version)?;
        if !matches!(codec, Codec::Read(rest) if rest.len() == 8) {
            return refuse("its length does not fit the model");
        }
        Ok(state)
    }

    /// This state for a model with the same fingerprint, whose handles may differ.
    pub(crate) fn carried_to(&self, model: &Model) -> Result<Self, Error> {
        if self.model.is_same(model) {
            return Ok(self.clone());
        }
        Self::from_bytes(model, &self.to_bytes())
    }
}

impl Simulation {
    /// Writes a snapshot. The file is replaced in one move, so it is never seen half written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        linkwork_assembly::replace_file(path, &self.state().to_bytes())
            .map_err(|source| Error::Io { path: path.to_owned(), source })
    }

    /// Continues from a snapshot of the same model. If it is refused, nothing changes.
    pub fn restore(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let bytes =
            std::fs::read(path).map_err(|source| Error::Io { path: path.to_owned(), source })?;
        self.replace_state(State::from_bytes(self.model(), &bytes)?);
        Ok(())
    }
}

const CUT_SHORT: &str = "it is cut short";

/// Reading and writing share one list of fields, so they cannot drift apart.
enum Codec<'a> {
    Write(&'a mut Vec<u8>),
    Read(&'a [u8]),
}

impl Codec<'_> {
    /// Writes `word`, or reads one in its place.
    fn word(&mut self, word: u64) -> Result<u64, Error> {
        match self {
            Self::Write(bytes) => {
                bytes.extend(word.to_le_bytes());
                Ok(word)
            }
            Self::Read(bytes) => {
                let (first, rest) =
                    bytes.split_first_chunk().ok_or_else(|| Error::snapshot(CUT_SHORT))?;
                *bytes = rest;
                Ok(u64::from_le_bytes(*first))
            }
        }
    }

    fn numbers<'n>(&mut self, numbers: impl IntoIterator<Item = &'n mut f64>) -> Result<(), Error> {
        for number in numbers {
            *number = f64::from_bits(self.word(number.to_bits())?);
            if number.is_nan() && matches!(self, Self::Read(_)) {
                return Err(Error::snapshot("it holds a NaN"));
            }
        }
        Ok(())
    }

    fn flag(&mut self, flag: &mut bool) -> Result<(), Error> {
        self.word(u64::from(*flag)).map(|word| *flag = word != 0)
    }

    fn index(&mut self, index: usize, count: usize) -> Result<usize, Error> {
        let index = usize::try_from(self.word(index as u64)?).ok().filter(|&index| index < count);
        index.ok_or_else(|| {
            Error::snapshot("it holds a count or an index that does not fit the model")
        })
    }

    /// A list that is either empty or of this length.
    fn optional<T: Clone + Default>(
        &mut self,
        list: &mut Vec<T>,
        length: usize,
    ) -> Result<(), Error> {
        let mut is_present = !list.is_empty();
        self.flag(&mut is_present)?;
        list.resize(if is_present { length } else { 0 }, T::default());
        Ok(())
    }

    fn wrench(&mut self, wrench: &mut Wrench) -> Result<(), Error> {
        self.numbers(wrench.force.iter_mut().chain(&mut wrench.torque))
    }
}

/// Each version has the fields of the one before it, and then its own.
fn walk(state: &mut State, codec: &mut Codec, version: u64) -> Result<(), Error> {
    let joints = &state.model.parts().joints.items;
    // Version 1 had no inactive joints. Readers left them out, and now add them last.
    let kept = joints.iter().take_while(|joint| version >= 2 || joint.is_active).count();
    let is_partial = kept < joints.len();
    walk_version_1(state, codec, kept)?;
    state.flags.poses_edited |= is_partial;
    if version >= 2 {
        walk_version_2(state, codec)?;
    }
    Ok(())
}

fn walk_version_2(state: &mut State, codec: &mut Codec) -> Result<(), Error> {
    for count in &mut state.refusals {
        *count = codec.word((*count).into())? as u32;
    }
    codec.optional(&mut state.last_step, state.variables.poses.len())?;
    for body in &mut state.last_step {
        let mut orientation = body.orientation.into_inner();
        codec.numbers(body.center.iter_mut().chain(&mut orientation.coords))?;
        body.orientation = Quat::new_unchecked(orientation);
        let Twist { linear, angular } = &mut body.acceleration;
        codec.numbers(body.spin.iter_mut().chain(linear).chain(angular))?;
        codec.wrench(&mut body.applied)?;
    }
    codec.optional(&mut state.kept_readings, state.model.sensors().len())?;
    for (numbers, (_, sensor)) in state.kept_readings.iter_mut().zip(state.model.sensors()) {
        codec.optional(numbers, sensor.size())?;
        codec.numbers(numbers)?;
    }
    walk_memory(state, codec)?;
    state.active.iter_mut().try_for_each(|flag| codec.flag(flag))?;
    walk_moves(state, codec)
}

fn walk_moves(State { model, moves, .. }: &mut State, codec: &mut Codec) -> Result<(), Error> {
    let bodies = &model.layout().kinematic_bodies;
    moves.resize(codec.index(moves.len(), bodies.len() + 1)?, Move::default());
    for Move { body, pose, steps } in moves {
        let place = bodies.partition_point(|&own| (own as usize) < *body);
        *body = bodies[codec.index(place, bodies.len())?] as usize;
        let mut orientation = pose.rotation.into_inner();
        codec.numbers(pose.translation.vector.iter_mut().chain(&mut orientation.coords))?;
        (pose.rotation, *steps) = (Quat::new_unchecked(orientation), codec.word(*steps)?.max(1));
    }
    Ok(())
}

fn walk_memory(
    State { memory, variables, .. }: &mut State,
    codec: &mut Codec,
) -> Result<(), Error> {
    codec.optional(&mut memory.bodies, variables.poses.len())?;
    if memory.bodies.is_empty() {
        return Ok(());
    }
    memory.owner = codec.word(memory.owner)?;
    for body in &mut memory.bodies {
        let mut is_present = body.is_some();
        codec.flag(&mut is_present)?;
        if is_present {
            codec.numbers(body.get_or_insert_default().as_flattened_mut())?;
        }
    }
    memory.coordinates.resize(variables.values.len(), [0.0; 2]);
    codec.numbers(memory.coordinates.as_flattened_mut())
}

/// Of the joints, it has the first `joints`.
fn walk_version_1(state: &mut State, codec: &mut Codec, joints: usize) -> Result<(), Error> {
    let State {
        model,
        steps,
        time_excess,
        variables: all,
        flags,
        driven,
        rest_times,
        contacts,
        ..
    } = state;
    let bodies = &model.parts().bodies.items;
    let last = model.layout().joints[..joints].last();
    let [rows, values] =
        last.map_or([0; 2], |own| [own.rows, own.coordinates].map(|k| k.range().end));
    *steps = codec.word(*steps)?;
    codec.numbers([&mut all.time, time_excess])?;
    let flags = [
        &mut flags.poses_edited,
        &mut flags.rates_known,
        &mut flags.unprojected,
        &mut flags.struck,
        &mut flags.loose,
        &mut flags.consistent,
    ];
    flags.into_iter().chain(&mut driven[..joints]).try_for_each(|flag| codec.flag(flag))?;

    for (index, body) in bodies.iter().enumerate() {
        let (mut center, mut orientation) =
            (*all.poses[index].center(), all.poses[index].orientation().into_inner());
        codec.numbers(center.iter_mut().chain(&mut orientation.coords))?;
        all.poses[index] =
            BodyPose::from_center(center, Quat::new_unchecked(orientation), body.mass.center);
        let velocity = &mut all.velocities[index];
        codec.numbers(
            velocity
                .linear
                .iter_mut()
                .chain(&mut velocity.angular)
                .chain(&mut all.torques[index].last),
        )?;
        for difference in all.torques[index].differences.as_flattened_mut() {
            *difference = f32::from_bits(codec.word(difference.to_bits().into())? as u32);
        }
    }
    codec.optional(&mut all.applied, bodies.len())?;
    all.applied.iter_mut().try_for_each(|wrench| codec.wrench(wrench))?;
    codec.optional(rest_times, bodies.len())?;
    codec.numbers(rest_times.iter_mut().chain(&mut all.row_forces[..rows]))?;
    codec.numbers(&mut all.values[..values])?;

    all.coordinates.resize(all.values.len(), Default::default());
    for coordinate in &mut all.coordinates[..values] {
        codec.numbers(
            [&mut coordinate.rate, &mut coordinate.effort, &mut coordinate.last_effort]
                .into_iter()
                .chain(&mut coordinate.forces),
        )?;
        let mut has_drive = coordinate.drive.is_some();
        codec.flag(&mut has_drive)?;
        if has_drive {
            let d = coordinate.drive.get_or_insert(Drive::position(0.0, 0.0, 0.0));
            codec.numbers([
                &mut d.stiffness,
                &mut d.damping,
                &mut d.target,
                &mut d.target_rate,
                &mut d.feedforward,
                &mut d.max_force,
            ])?;
            d.validate().map_err(Error::snapshot)?;
        }
    }
    for actuator in &mut all.actuators {
        codec.numbers([&mut actuator.control, &mut actuator.activation, &mut actuator.force])?;
    }
    walk_contacts(model, contacts, codec)
}

fn walk_contacts(
    model: &Model,
    contacts: &mut Vec<Contact>,
    codec: &mut Codec,
) -> Result<(), Error> {
    let colliders = &model.parts().colliders;
    // The list grows only as entries are read, so a false count cannot ask for memory.
    for k in 0..codec.index(contacts.len(), usize::MAX)? {
        let known = contacts.get(k).copied();
        let mut pair = [0; 2];
        for (side, index) in pair.iter_mut().enumerate() {
            *index = codec.index(
                known.map_or(Ok(0), |c| colliders.index(c.colliders[side]))?,
                colliders.items.len(),
            )?;
        }
        let feature = codec.word(known.map_or(0, |contact| contact.feature.into()))? as u32;
        let mut contact = known.unwrap_or(Contact {
            colliders: pair.map(|index| colliders.handle(index)),
            bodies: pair.map(|index| colliders.items[index].body),
            feature,
            point: Vec3::zeros(),
            normal: Vec3::zeros(),
            gap: 0.0,
            wrench: Wrench::ZERO,
            arms: [Vec3::zeros(); 2],
        });
        codec.numbers(
            contact.point.iter_mut().chain(&mut contact.normal).chain([&mut contact.gap]),
        )?;
        codec.wrench(&mut contact.wrench)?;
        codec.numbers(contact.arms.iter_mut().flatten())?;
        contacts.extend(known.is_none().then_some(contact));
    }
    Ok(())
}
