//! The linear system of a Newton step, posed in whichever unknowns make it cheapest.

mod bodies;
mod contacts;
mod impulses;
mod joints;
mod layout;
mod reduced;
mod rows;
mod strips;

pub(crate) use bodies::BodySpace;
pub(crate) use contacts::{ContactSpace, Gains, Rows};
pub(crate) use impulses::ImpulseSpace;
pub(crate) use joints::Joints;
pub(crate) use reduced::ReducedSpace;

use crate::linear::refill;

/// Impulses p, with the row velocities u and velocities v that they give; or a change of all three.
#[derive(Default)]
pub(crate) struct Point {
    pub p: Vec<f64>,
    pub u: Vec<f64>,
    pub v: Vec<f64>,
}

impl Point {
    pub fn copy_from(&mut self, other: &Self) {
        self.p.clone_from(&other.p);
        self.u.clone_from(&other.u);
        self.v.clone_from(&other.v);
    }

    pub fn zero_like(&mut self, other: &Self) {
        refill(&mut self.p, other.p.len(), 0.0);
        refill(&mut self.u, other.u.len(), 0.0);
        refill(&mut self.v, other.v.len(), 0.0);
    }

    pub fn advance(&mut self, step: &Self, length: f64) {
        for (x, dx) in [(&mut self.p, &step.p), (&mut self.u, &step.u), (&mut self.v, &step.v)] {
            x.iter_mut().zip(dx).for_each(|(x, dx)| *x += length * dx);
        }
    }
}

/// One row of a linearised law. With s = J Δv and a right-hand side a, an inequality row reads
///
/// `Δp = a − own · s − cross · s[partner] + lead · Δp[normal]`
///
/// and an equality row reads Δu = −a.
#[derive(Clone, Copy, Default)]
pub(crate) struct Gain {
    pub own: f64,
    pub cross: f64,
    pub lead: f64,
    /// The other row of this row's friction disc, or else itself.
    pub partner: u32,
    /// The normal row of this row's contact, or else itself.
    pub normal: u32,
}

impl Gain {
    /// Whether Δp = a, whatever the bodies do.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.own == 0.0 && self.lead == 0.0
    }
}

/// A way to solve the equations of [`Gain`].
pub(crate) trait Space {
    fn factor(&mut self, gains: &[Gain]);

    /// Overwrites `step`, which has the right lengths. The gains are those last factored.
    fn solve(&mut self, gains: &[Gain], rhs: &[f64], step: &mut Point);

    /// Whether a solve loses as many digits as the gains are large.
    fn loses_digits(&self) -> bool {
        false
    }
}
