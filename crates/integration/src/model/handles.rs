//! Typed handles, and the tables that they point into.

use std::marker::PhantomData;

use crate::Error;

/// A serial number that a table never gives out twice.
pub(crate) trait Handle: Copy {
    const KIND: &'static str;
    fn from_serial(serial: u32) -> Self;
    fn serial(self) -> u32;
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident = $kind:literal;)*) => {$(
        $(#[$doc])*
        /// It stays valid through edits until its item is removed, and in any model that was built
        /// by the same calls.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl Handle for $name {
            const KIND: &'static str = $kind;
            fn from_serial(serial: u32) -> Self {
                Self(serial)
            }
            fn serial(self) -> u32 {
                self.0
            }
        }
    )*};
}

handles! {
    /// Names a [`Body`](crate::Body).
    BodyId = "body";
    /// Names a [`Frame`](crate::Frame).
    FrameId = "frame";
    /// Names a [`Collider`](crate::Collider).
    ColliderId = "collider";
    /// Names a [`Joint`](crate::Joint).
    JointId = "joint";
    /// Names an [`Actuator`](crate::Actuator).
    ActuatorId = "actuator";
    /// Names a [`Load`](crate::Load).
    LoadId = "load";
    /// Names a [`Sensor`](crate::Sensor).
    SensorId = "sensor";
}

impl BodyId {
    /// The fixed body that every model has, whose frame is the world's.
    pub const WORLD: Self = Self(0);
}

/// Names one of a joint's coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CoordinateId {
    joint: JointId,
    index: usize,
}

impl JointId {
    /// The joint's coordinate `index`, counted from zero.
    pub fn coordinate(self, index: usize) -> CoordinateId {
        CoordinateId { joint: self, index }
    }
}

impl CoordinateId {
    /// The joint that has this coordinate.
    pub fn joint(self) -> JointId {
        self.joint
    }

    /// Its place among that joint's coordinates.
    pub fn index(self) -> usize {
        self.index
    }
}

/// A joint stands for its first coordinate: a hinge's angle, a slider's travel.
impl From<JointId> for CoordinateId {
    fn from(joint: JointId) -> Self {
        joint.coordinate(0)
    }
}

/// Items in the order that they were added, with no holes where some were removed.
#[derive(Clone, Debug)]
pub(crate) struct Table<H, T> {
    pub items: Vec<T>,
    /// Ascending.
    serials: Vec<u32>,
    next_serial: u32,
    handle: PhantomData<H>,
}

impl<H, T> Default for Table<H, T> {
    fn default() -> Self {
        Self { items: Vec::new(), serials: Vec::new(), next_serial: 0, handle: PhantomData }
    }
}

impl<H: Handle, T> Table<H, T> {
    pub fn add(&mut self, item: T) -> H {
        self.items.push(item);
        self.serials.push(self.next_serial);
        self.next_serial += 1;
        H::from_serial(self.next_serial - 1)
    }

    #[inline]
    pub fn index(&self, handle: H) -> Result<usize, Error> {
        let serial = handle.serial();
        if self.serials.get(serial as usize) == Some(&serial) {
            return Ok(serial as usize);
        }
        self.serials.binary_search(&serial).map_err(|_| Error::StaleHandle { kind: H::KIND })
    }

    pub fn contains(&self, handle: H) -> bool {
        self.index(handle).is_ok()
    }

    pub fn get(&self, handle: H) -> Result<&T, Error> {
        Ok(&self.items[self.index(handle)?])
    }

    pub fn get_mut(&mut self, handle: H) -> Result<&mut T, Error> {
        let index = self.index(handle)?;
        Ok(&mut self.items[index])
    }

    pub fn handle(&self, index: usize) -> H {
        H::from_serial(self.serials[index])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (H, &T)> + Clone {
        self.serials.iter().map(|&serial| H::from_serial(serial)).zip(&self.items)
    }

    pub fn named(&self, name: &str, name_of: impl Fn(&T) -> &str) -> Result<H, Error> {
        let found = self.iter().find(|(_, item)| name_of(item) == name).map(|(handle, _)| handle);
        found.ok_or_else(|| Error::unknown_name(H::KIND, name, self.items.iter().map(name_of)))
    }

    pub fn remove(&mut self, handle: H) -> Result<(), Error> {
        let index = self.index(handle)?;
        self.items.remove(index);
        self.serials.remove(index);
        Ok(())
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        let mut items = self.items.iter();
        self.serials.retain(|_| items.next().is_some_and(&keep));
        self.items.retain(keep);
    }
}
