//! What goes into detection besides shapes and poses, and what comes out.

use linkwork_math::Vec3;

/// Which colliders may touch. Two do if either one's `layers` shares a bit with the other's `mask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Filter {
    /// The layers that this collider is on (MJCF's `contype`).
    pub layers: u32,
    /// The layers that it collides with (MJCF's `conaffinity`).
    pub mask: u32,
}

impl Filter {
    /// Collides with nothing, unless paired explicitly.
    pub const NONE: Self = Self::new(0, 0);

    /// From the two bit sets.
    pub const fn new(layers: u32, mask: u32) -> Self {
        Self { layers, mask }
    }

    /// Whether colliders with these two filters may touch.
    #[inline]
    pub const fn allows(self, other: Self) -> bool {
        (self.layers & other.mask) | (other.layers & self.mask) != 0
    }
}

impl Default for Filter {
    /// On the first layer, and colliding with it.
    fn default() -> Self {
        Self::new(1, 1)
    }
}

/// How far a body may move before the next detection. Contacts that it could close are reported.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sweep {
    /// The expected displacement of the pivot, in the world frame.
    pub translation: Vec3,
    /// A further distance in any direction, which covers whatever is not expected.
    pub slack: f64,
    /// The expected rotation about the pivot: axis times angle, in the world frame.
    pub rotation: Vec3,
    /// The point about which the body turns, in the world frame.
    pub pivot: Vec3,
    pub(crate) relative_slack: f64,
}

impl Sweep {
    /// From the expected displacement and the distance by which the body may stray from it.
    pub const fn new(translation: Vec3, slack: f64) -> Self {
        let zero = Vec3::new(0.0, 0.0, 0.0);
        Self { translation, slack, rotation: zero, pivot: zero, relative_slack: 0.0 }
    }

    /// The same sweep for a body that also turns by `rotation` about `pivot`.
    #[must_use]
    pub const fn turning(self, rotation: Vec3, pivot: Vec3) -> Self {
        Self { rotation, pivot, ..self }
    }

    /// Adds to the slack of each pair that the body is in this `share`, at most a half, of their
    /// relative motion. It suits the links of a mechanism, which change speed together.
    #[doc(hidden)]
    #[must_use]
    pub const fn with_relative_slack(self, share: f64) -> Self {
        Self { relative_slack: share, ..self }
    }
}

/// Names a contact point for as long as the same features touch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct ContactId {
    /// The two colliders' indices, ascending.
    pub colliders: [u32; 2],
    /// Tells the pair's points apart.
    pub feature: u32,
}

/// A point where two bodies touch, overlap or are about to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// Its identity from one detection to the next.
    pub id: ContactId,
    /// The bodies of `id.colliders`, in the same order.
    pub bodies: [usize; 2],
    /// Midway between the two surfaces, in the world frame.
    pub point: Vec3,
    /// Unit vector from `bodies[0]` to `bodies[1]`, in the world frame.
    pub normal: Vec3,
    /// The distance between the surfaces along the normal, negative where they overlap.
    pub gap: f64,
    /// Which part of each collider it is on, if that is a compound.
    pub(crate) parts: [u32; 2],
}
