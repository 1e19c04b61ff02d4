//! Sensors and the kinds of frame in the model file. Kinds of sensor are stored by their names.

use linkwork_integration::{FrameKind, Reduction, Sensor, SensorDatum, SensorKind, Target};

use super::codec::{Field, Reader, Writer, cannot_save, invalid, stored_as, unknown};
use super::items::record;
use crate::Result;

stored_as!(SensorKind: String, |x| x.name().to_owned(), |x| x.parse().map_err(invalid));
stored_as!(SensorDatum: String, |x| x.name().to_owned(), |x| x.parse().map_err(invalid));
stored_as!(Reduction: String, |x| x.name().to_owned(), |x| x.parse().map_err(invalid));

record!(Sensor { name: String, kind: SensorKind, target: Target } => Self::new(name, kind, target);
    reference, cutoff, data, slots, reduction, subtrees);

impl Field for Target {
    fn put(&self, out: &mut Writer) -> Result<()> {
        match *self {
            Self::None => 0_usize.put(out),
            Self::Body(id) => (1_usize, id).put(out),
            Self::Frame(id) => (2_usize, id).put(out),
            Self::Collider(id) => (3_usize, id).put(out),
            Self::Coordinate(id) => (4_usize, id).put(out),
            Self::Actuator(id) => (5_usize, id).put(out),
            _ => Err(cannot_save(self)),
        }
    }

    fn take(input: &mut Reader) -> Result<Self> {
        match usize::take(input)? {
            0 => Ok(Self::None),
            1 => Field::take(input).map(Self::Body),
            2 => Field::take(input).map(Self::Frame),
            3 => Field::take(input).map(Self::Collider),
            4 => Field::take(input).map(Self::Coordinate),
            5 => Field::take(input).map(Self::Actuator),
            tag => Err(unknown("target", tag)),
        }
    }
}

impl Field for FrameKind {
    fn put(&self, out: &mut Writer) -> Result<()> {
        match self {
            Self::Plain => 0_usize.put(out),
            Self::Link(mass) => (1_usize, *mass).put(out),
            Self::Site(shape) => (2_usize, shape.clone()).put(out),
            Self::Geom => 3_usize.put(out),
            Self::Inertial => 4_usize.put(out),
            _ => Err(cannot_save(self)),
        }
    }

    fn take(input: &mut Reader) -> Result<Self> {
        match usize::take(input)? {
            0 => Ok(Self::Plain),
            1 => Field::take(input).map(Self::Link),
            2 => Field::take(input).map(Self::Site),
            3 => Ok(Self::Geom),
            4 => Ok(Self::Inertial),
            tag => Err(unknown("frame", tag)),
        }
    }
}
