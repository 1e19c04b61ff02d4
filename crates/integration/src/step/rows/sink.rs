//! The two forms of a law on one coordinate, whose mean rate over the step is q̇.

use crate::Error;
use crate::step::source::Source;

pub(crate) const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The impulse p = clamp(impulse − resistance · q̇, bounds). The resistance may be zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ForceLaw {
    pub impulse: f64,
    pub resistance: f64,
    pub bounds: [f64; 2],
    /// p / h at q̇ = 0, without the rounding of that quotient.
    pub force_at_rest: f64,
}

impl ForceLaw {
    /// The force clamp(force − slope · q̇, range), over the time `h`.
    #[inline]
    pub fn new(force: f64, slope: f64, range: [f64; 2], h: f64) -> Self {
        let (bounds, force_at_rest) =
            (range.map(|bound| h * bound), force.clamp(range[0], range[1]));
        Self { impulse: h * force, resistance: h * slope, bounds, force_at_rest }
    }
}

/// q̇ − rate + compliance · p = 0 while p is inside its bounds. At its lower bound the left side may
/// be positive, and at its upper one negative.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RateLaw {
    pub rate: f64,
    pub compliance: f64,
    pub bounds: [f64; 2],
}

/// Takes the laws on an island's coordinates.
pub(crate) trait Sink {
    fn force(&mut self, source: Source, coordinate: usize, law: ForceLaw) -> Result<(), Error>;

    fn rate(&mut self, source: Source, coordinate: usize, law: RateLaw) -> Result<(), Error>;
}
