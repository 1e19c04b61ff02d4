//! linkwork's own model file, `.lwm`: one binary file, meshes included, that gives back the same bits.
//!
//! After a magic string and a version come the model's items, field by field in the order of
//! `items.rs`. Numbers and counts are eight bytes long and little-endian, and a handle is its item's
//! position. Version 2 ends with the CRC-32 of all that precedes it, as one more number. What it adds
//! to an item follows the item's older fields, and the lists that it adds follow the keyframes.

mod codec;
mod items;
mod sensors;
mod shapes;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use linkwork_assembly::replace_file;
use linkwork_integration::constraints::{Constraint, Saved};
use linkwork_integration::{Force, Model, ModelBuilder};

use crate::{Error, ErrorKind, Result, text};
use codec::{Field, Reader, Writer, invalid};

const MAGIC: &[u8; 16] = b"linkwork model\0\0";
const VERSION: usize = 2;
const MAX_BYTES: u64 = 1 << 30;

/// Rebuilds users' own constraints and forces from what their `save` returned. It is asked about
/// every one in the model's order, and those that it declines must be built in. So a user's kind
/// keeps its meaning even if a later linkwork has one of the same name.
pub trait Restorer {
    /// The constraint that was saved as `saved`, if this knows its kind.
    fn constraint(&mut self, saved: &Saved) -> Option<Arc<dyn Constraint>> {
        let _ = saved;
        None
    }

    /// The force that was saved as `saved`, if this knows its kind.
    fn force(&mut self, saved: &Saved) -> Option<Arc<dyn Force>> {
        let _ = saved;
        None
    }
}

/// Knows of nothing beyond the built-in kinds.
impl Restorer for () {}

/// Writes a model file. A failure leaves any older file as it was.
pub fn save(model: &Model, path: impl AsRef<Path>) -> Result<()> {
    let cannot = |error| Error::new(ErrorKind::Io, format!("cannot write the file: {error}"));
    let write = |bytes: Vec<u8>| replace_file(path.as_ref(), &bytes).map_err(cannot);
    to_bytes(model).and_then(write).map_err(|error| error.in_file(path.as_ref()))
}

/// Reads a model file of at most 1 GiB whose constraints and forces are all built in.
pub fn load(path: impl AsRef<Path>) -> Result<Model> {
    let bytes = text::read_bytes(path.as_ref(), MAX_BYTES)?;
    from_bytes(&bytes, &mut ()).map_err(|error| error.in_file(path.as_ref()))
}

/// Whether a file starts as a model file does. Looking into a pipe would use up its contents.
pub(crate) fn is_model_file(path: &Path) -> bool {
    let mut head = [0; MAGIC.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && head == *MAGIC
}

/// The contents of a model's file. Each of its constraints and forces must implement `save`.
pub fn to_bytes(model: &Model) -> Result<Vec<u8>> {
    let out = &mut Writer::new(model, MAGIC);
    VERSION.put(out)?;
    (model.name().to_owned(), model.gravity(), model.timestep()).put(out)?;
    out.list(model.bodies().skip(1).map(|item| item.1))?;
    out.list(model.joints().map(|item| item.1))?;
    out.list(model.frames().map(|item| item.1))?;
    out.list(model.colliders().map(|item| item.1))?;
    out.list(model.actuators().map(|item| item.1))?;
    out.list(model.loads().map(|item| item.1))?;
    out.list(model.exclusions().iter())?;
    out.list(model.collider_exclusions().iter())?;
    let pairs: Vec<_> = model.contact_pairs().iter().map(|p| (p.colliders, p.material)).collect();
    pairs.put(out)?;
    out.list(model.keyframes().iter())?;
    model.magnetic_field().put(out)?;
    out.list(model.sensors().map(|item| item.1))?;
    // Joints come before the frames that their links are.
    let linked = model.joints().filter(|(_, joint)| joint.links != [None; 2]);
    linked.map(|(id, joint)| (id, joint.links)).collect::<Vec<_>>().put(out)?;
    crc32fast::hash(&out.bytes).put(out)?;
    Ok(std::mem::take(&mut out.bytes))
}

/// Reads what [`to_bytes`] gave. Pass `&mut ()` if every constraint and force is built in.
pub fn from_bytes(bytes: &[u8], restorer: &mut dyn Restorer) -> Result<Model> {
    let input = &mut open(bytes, restorer)?;
    let (name, gravity, timestep): (String, _, _) = Field::take(input)?;
    let mut model = ModelBuilder::new(name);
    model.set_gravity(gravity).and(model.set_timestep(timestep)).map_err(invalid)?;
    input.each("body", |to, body| model.add_body(body).map(|id| to.bodies.push(id)))?;
    input.each("joint", |to, joint| model.add_joint(joint).map(|id| to.joints.push(id)))?;
    input.each("frame", |to, frame| model.add_frame(frame).map(|id| to.frames.push(id)))?;
    input.each("collider", |to, item| model.add_collider(item).map(|id| to.colliders.push(id)))?;
    input.each("actuator", |to, item| model.add_actuator(item).map(|id| to.actuators.push(id)))?;
    input.each("load", |_, load| model.add_load(load).map(drop))?;
    input.each("exclusion", |_, bodies| model.exclude_contact(bodies))?;
    input.each("collider exclusion", |_, colliders| model.exclude_colliders(colliders))?;
    input.each("contact pair", |_, (pair, material)| model.add_contact_pair(pair, material))?;
    input.each("keyframe", |_, keyframe| model.add_keyframe(keyframe))?;
    if input.version >= 2 {
        model.set_magnetic_field(Field::take(input)?).map_err(invalid)?;
        input.each("sensor", |_, sensor| model.add_sensor(sensor).map(drop))?;
        input.each("pair of links", |_, (id, links)| {
            model.joint_mut(id).map(|own| own.links = links)
        })?;
    }
    if !input.rest.is_empty() {
        return Err(invalid(format!("{} bytes follow the end of the model", input.rest.len())));
    }
    model.build().map_err(invalid)
}

/// A reader of what lies between the version and the checksum, once both are found right.
fn open<'a>(bytes: &'a [u8], restorer: &'a mut dyn Restorer) -> Result<Reader<'a>> {
    let Some(rest) = bytes.strip_prefix(MAGIC) else {
        return Err(Error::new(ErrorKind::Syntax, "this is not a linkwork model file"));
    };
    let mut input = Reader::new(rest, restorer);
    let version = usize::take(&mut input)?;
    if !(1..=VERSION).contains(&version) {
        let cause =
            format!("the format's version is {version}; this linkwork reads 1 to {VERSION}");
        return Err(Error::new(ErrorKind::Unsupported, cause));
    }
    input.version = version;
    if version >= 2 {
        let expected = u64::from(crc32fast::hash(&bytes[..bytes.len() - 8])).to_le_bytes();
        let cause = "the file is cut short or damaged: the checksum does not match";
        input.rest = input
            .rest
            .strip_suffix(&expected)
            .ok_or_else(|| Error::new(ErrorKind::Syntax, cause))?;
    }
    Ok(input)
}
