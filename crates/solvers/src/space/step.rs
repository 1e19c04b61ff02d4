//! The unknowns and the equations of one Newton step.

use crate::buffers::refill;
use crate::error::SolveError;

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
    /// Returns the number of multiplications that it took.
    fn factor(&mut self, gains: &[Gain]) -> Result<u64, SolveError>;

    /// Overwrites `step`, which has the right lengths. The gains are those last factored.
    fn solve(&mut self, gains: &[Gain], rhs: &[f64], step: &mut Point);

    /// Whether a solve loses as many digits as the gains are large.
    fn loses_digits(&self) -> bool {
        false
    }
}
