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
    /// The expected displacement, in the world frame.
    pub translation: Vec3,
    /// A further distance in any direction, which covers rotation and changes of velocity.
    pub slack: f64,
}

impl Sweep {
    /// From the expected displacement and the distance by which the body may stray from it.
    pub const fn new(translation: Vec3, slack: f64) -> Self {
        Self { translation, slack }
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
}
