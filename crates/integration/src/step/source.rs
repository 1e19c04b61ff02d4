//! What a row is there for, in an island's own indices.

use linkwork_constraints::Stop;

use crate::state::Cause;

/// Where a group of rows, or a force that needs none, came from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    /// `locked` rows of a joint from `first_row` on. Any further rows are the passive ones of all
    /// its coordinates, packed into the same group to save the solver a block.
    Joint {
        joint: u32,
        first_row: u32,
        locked: u32,
    },
    Coordinate(u32, Cause),
    /// The force that the user set on a coordinate. It never has a row.
    Effort(u32),
    Actuator(u32),
    /// The implicit part of a load's force.
    Load(u32),
    Contact(u32),
}

impl Source {
    /// Whether it is a contact, a stop or dry friction.
    #[inline]
    pub fn is_nonsmooth(self) -> bool {
        matches!(self, Self::Contact(_) | Self::Coordinate(_, Cause::Friction))
            || self.stop().is_some()
    }

    /// The coordinate and the side, if it is a stop.
    #[inline]
    pub fn stop(self) -> Option<(usize, Stop)> {
        match self {
            Self::Coordinate(k, Cause::LowerStop) => Some((k as usize, Stop::Lower)),
            Self::Coordinate(k, Cause::UpperStop) => Some((k as usize, Stop::Upper)),
            _ => None,
        }
    }
}
