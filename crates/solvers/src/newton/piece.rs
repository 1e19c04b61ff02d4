//! The pieces that every law is made of: a scalar row, or a friction disc.

use crate::space::{Gain, Point};

pub(super) type Pair = [f64; 2];

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Equality,
    Bounded {
        lower: f64,
        upper: f64,
    },
    /// Friction, limited by the `Bounded` piece that came last.
    Disc {
        mu: f64,
    },
}

/// Which branch of its law a piece is on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// The velocity is zero.
    Held,
    /// The impulse is at a bound.
    Open,
    /// The impulse is on the rim of its disc.
    Sliding,
}

/// One row, or the one or two rows of a disc.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub kind: Kind,
    pub row: usize,
    pub wide: bool,
    /// The velocity that a unit impulse gives the row, and its inverse.
    pub scale: f64,
    pub inverse_scale: f64,
    /// The same in the problem's own residual.
    pub measure: f64,
    pub inverse_measure: f64,
    pub compliance: f64,
    /// The linearisation: its mode, its gain (across `direction` if sliding), and the direction
    /// of a sliding impulse.
    pub mode: Mode,
    pub gain: f64,

    pub direction: Pair,
    /// Its softness in a proximal problem, relative to the problem's.
    pub softness: f64,
}

impl Piece {
    #[inline(always)]
    pub fn get(&self, x: &[f64]) -> Pair {
        [x[self.row], if self.wide { x[self.row + 1] } else { 0.0 }]
    }

    #[inline(always)]
    pub fn set(&self, x: &mut [f64], value: Pair) {
        x[self.row] = value[0];
        if self.wide {
            x[self.row + 1] = value[1];
        }
    }

    /// Projects a trial impulse. `normal` carries the last normal impulse from piece to piece.
    /// Also returns the mode, and the factor by which a sliding impulse shrank.
    #[inline(always)]
    pub fn project(&self, z: Pair, normal: &mut f64) -> (Pair, Mode, f64) {
        match self.kind {
            Kind::Equality => (z, Mode::Held, 1.0),
            Kind::Bounded { lower, upper } => {
                let mode;
                (*normal, mode) = match z[0] {
                    z if z <= lower => (lower, Mode::Open),
                    z if z >= upper => (upper, Mode::Open),
                    z => (z, Mode::Held),
                };
                ([*normal, 0.0], mode, 1.0)
            }
            Kind::Disc { mu } => {
                let (radius, squared) = (mu * *normal, dot(z, z));
                if radius <= 0.0 {
                    ([0.0; 2], Mode::Open, 0.0)
                } else if squared > radius * radius {
                    let shrink = radius / squared.sqrt();
                    (scaled(z, shrink), Mode::Sliding, shrink)
                } else {
                    (z, Mode::Held, 1.0)
                }
            }
        }
    }

    /// p − u / w.
    #[inline(always)]
    pub fn trial(&self, x: &Point, inverse_scale: f64) -> Pair {
        add_scaled(self.get(&x.p), self.get(&x.u), -inverse_scale)
    }

    /// Records a linearisation about the projected impulse `y`.
    #[inline(always)]
    pub fn linearise(&mut self, mode: Mode, gain: f64, y: Pair, gains: &mut [Gain]) {
        (self.mode, self.gain) = (mode, if mode == Mode::Open { 0.0 } else { gain });
        let (mut own, mut cross, mut lead) = ([self.gain; 2], 0.0, [0.0; 2]);
        if let (Mode::Sliding, Kind::Disc { mu }) = (mode, self.kind) {
            let length = dot(y, y).sqrt();
            let t = if length > 0.0 { scaled(y, 1.0 / length) } else { [1.0, 0.0] };
            self.direction = t;
            (own, cross) = ([gain * t[1] * t[1], gain * t[0] * t[0]], -gain * t[0] * t[1]);
            lead = scaled(t, mu);
        }
        for k in 0..1 + usize::from(self.wide) {
            let target = &mut gains[self.row + k];
            (target.own, target.cross, target.lead) = (own[k], cross, lead[k]);
        }
    }
}

#[inline(always)]
pub(super) fn dot(a: Pair, b: Pair) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

#[inline(always)]
pub(super) fn scaled(a: Pair, x: f64) -> Pair {
    [a[0] * x, a[1] * x]
}

#[inline(always)]
pub(super) fn add_scaled(a: Pair, b: Pair, x: f64) -> Pair {
    [a[0] + b[0] * x, a[1] + b[1] * x]
}

/// The larger of `worst` and the entries' sizes, where a NaN counts as infinite.
#[inline(always)]
pub(super) fn worse(worst: f64, [a, b]: Pair) -> f64 {
    if a.abs() <= worst && b.abs() <= worst {
        worst
    } else if (a + b).is_nan() {
        f64::INFINITY
    } else {
        a.abs().max(b.abs())
    }
}
