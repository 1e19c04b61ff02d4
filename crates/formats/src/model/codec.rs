//! Numbers, lists and handles as bytes. A list grows as it is read, so no count reserves memory.

use std::collections::HashMap;
use std::sync::Arc;

use linkwork_integration::collision::Mesh;
use linkwork_integration::{ActuatorId, BodyId, ColliderId, FrameId, JointId, Model};

use super::Restorer;
use crate::{Error, ErrorKind, Result};

pub(super) fn invalid(cause: impl ToString) -> Error {
    Error::new(ErrorKind::Invalid, cause.to_string())
}

/// The error for a variant that this version of the format has no place for.
pub(super) fn cannot_save(what: &dyn std::fmt::Debug) -> Error {
    let what = crate::text::quoted(&format!("{what:?}"));
    Error::new(ErrorKind::Unsupported, format!("{what} cannot be saved"))
}

pub(super) fn unknown(kind: &str, tag: usize) -> Error {
    invalid(format!("{tag} is not a kind of {kind}"))
}

/// A value with a place in the format.
pub(super) trait Field: Sized {
    fn put(&self, out: &mut Writer) -> Result<()>;
    fn take(input: &mut Reader) -> Result<Self>;
}

/// The handle at each position. Each list ascends.
#[derive(Default)]
pub(super) struct Handles {
    pub(super) bodies: Vec<BodyId>,
    pub(super) joints: Vec<JointId>,
    pub(super) frames: Vec<FrameId>,
    pub(super) colliders: Vec<ColliderId>,
    pub(super) actuators: Vec<ActuatorId>,
}

pub(super) struct Writer {
    pub(super) bytes: Vec<u8>,
    handles: Handles,
    /// The position of each mesh written so far.
    pub(super) meshes: HashMap<*const Mesh, usize>,
}

impl Writer {
    pub(super) fn new(model: &Model, magic: &[u8]) -> Self {
        let handles = Handles {
            bodies: model.bodies().map(|item| item.0).collect(),
            joints: model.joints().map(|item| item.0).collect(),
            frames: model.frames().map(|item| item.0).collect(),
            colliders: model.colliders().map(|item| item.0).collect(),
            actuators: model.actuators().map(|item| item.0).collect(),
        };
        Self { bytes: magic.to_vec(), handles, meshes: HashMap::new() }
    }

    pub(super) fn list<'a, T: Field + 'a>(
        &mut self,
        mut items: impl ExactSizeIterator<Item = &'a T>,
    ) -> Result<()> {
        items.len().put(self)?;
        items.try_for_each(|item| item.put(self))
    }
}

pub(super) struct Reader<'a> {
    pub(super) rest: &'a [u8],
    /// The version of the file being read.
    pub(super) version: usize,
    pub(super) restorer: &'a mut dyn Restorer,
    pub(super) meshes: Vec<Arc<Mesh>>,
    /// How many compounds enclose the shape being read.
    pub(super) depth: usize,
    handles: Handles,
}

impl<'a> Reader<'a> {
    pub(super) fn new(rest: &'a [u8], restorer: &'a mut dyn Restorer) -> Self {
        let handles = Handles { bodies: vec![BodyId::WORLD], ..Handles::default() };
        Self { rest, version: 1, restorer, meshes: Vec::new(), depth: 0, handles }
    }

    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let bytes = self.rest.split_off(..count);
        bytes.ok_or_else(|| Error::new(ErrorKind::Syntax, "the file is cut short"))
    }

    /// Reads a list, handing each item to `add` before the next is read.
    pub(super) fn each<T: Field>(
        &mut self,
        kind: &str,
        mut add: impl FnMut(&mut Handles, T) -> std::result::Result<(), linkwork_integration::Error>,
    ) -> Result<()> {
        for index in 0..usize::take(self)? {
            let placed = |e: Error| Error::new(e.kind(), format!("{kind} {index}: {}", e.cause()));
            let item = T::take(self).map_err(placed)?;
            add(&mut self.handles, item).map_err(invalid)?;
        }
        Ok(())
    }
}

/// Implements [`Field`] by way of another field.
macro_rules! stored_as {
    ($type:ty: $stored:ty, $put:expr, $take:expr) => {
        impl Field for $type {
            fn put(&self, out: &mut Writer) -> Result<()> {
                let put: fn(&Self) -> $stored = $put;
                put(self).put(out)
            }

            fn take(input: &mut Reader) -> Result<Self> {
                let take: fn($stored) -> Result<Self> = $take;
                take(Field::take(input)?)
            }
        }
    };
}
pub(super) use stored_as;

impl Field for u64 {
    fn put(&self, out: &mut Writer) -> Result<()> {
        out.bytes.extend(self.to_le_bytes());
        Ok(())
    }

    fn take(input: &mut Reader) -> Result<Self> {
        Ok(Self::from_le_bytes(input.bytes(8)?.as_chunks().0[0]))
    }
}

stored_as!(usize: u64, |x| *x as u64, |x| x.try_into().map_err(invalid));
stored_as!(u32: u64, |x| (*x).into(), |x| x.try_into().map_err(invalid));
stored_as!(i32: u32, |x| x.cast_unsigned(), |x| Ok(x.cast_signed()));
stored_as!(f64: u64, |x| x.to_bits(), |x| Ok(f64::from_bits(x)));
stored_as!(f32: f64, |x| (*x).into(), |x| Ok(x as f32));
stored_as!(bool: usize, |x| (*x).into(), |x| if x < 2 { Ok(x == 1) } else { Err(unknown("flag", x)) });

impl Field for String {
    fn put(&self, out: &mut Writer) -> Result<()> {
        self.len().put(out).map(|()| out.bytes.extend(self.bytes()))
    }

    fn take(input: &mut Reader) -> Result<Self> {
        let length = usize::take(input)?;
        Self::from_utf8(input.bytes(length)?.to_vec()).map_err(|_| invalid("a name is not UTF-8"))
    }
}

impl<T: Field> Field for Vec<T> {
    fn put(&self, out: &mut Writer) -> Result<()> {
        out.list(self.iter())
    }

    fn take(input: &mut Reader) -> Result<Self> {
        (0..usize::take(input)?).map(|_| T::take(input)).collect()
    }
}

impl<T: Field + Copy, const N: usize> Field for [T; N] {
    fn put(&self, out: &mut Writer) -> Result<()> {
        self.iter().try_for_each(|item| item.put(out))
    }

    fn take(input: &mut Reader) -> Result<Self> {
        let mut items = [T::take(input)?; N];
        items[1..].iter_mut().try_for_each(|item| T::take(input).map(|next| *item = next))?;
        Ok(items)
    }
}

impl<T: Field> Field for Option<T> {
    fn put(&self, out: &mut Writer) -> Result<()> {
        self.is_some().put(out)?;
        self.iter().try_for_each(|item| item.put(out))
    }

    fn take(input: &mut Reader) -> Result<Self> {
        bool::take(input)?.then(|| T::take(input)).transpose()
    }
}

macro_rules! tuple {
    ($($type:ident $place:tt),*) => {
        impl<$($type: Field),*> Field for ($($type,)*) {
            fn put(&self, out: &mut Writer) -> Result<()> {
                $(self.$place.put(out)?;)*
                Ok(())
            }

            fn take(input: &mut Reader) -> Result<Self> {
                Ok(($($type::take(input)?,)*))
            }
        }
    };
}
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);

macro_rules! handles {
    ($($type:ty: $list:ident),*) => {$(
        impl Field for $type {
            fn put(&self, out: &mut Writer) -> Result<()> {
                out.handles.$list.binary_search(self).map_err(|_| cannot_save(self))?.put(out)
            }

            fn take(input: &mut Reader) -> Result<Self> {
                let index = usize::take(input)?;
                let missing = || invalid(format!("{index} is not one of the {}", stringify!($list)));
                input.handles.$list.get(index).copied().ok_or_else(missing)
            }
        }
    )*};
}
handles!(BodyId: bodies, JointId: joints, ColliderId: colliders, ActuatorId: actuators);
handles!(FrameId: frames);
