//! The law of single rows, four at a time, linearised as p⁺ = aim − gain · Δ(J x).
//!
//! There are two linearisations. The *active-set* one is Newton's on p = project(p − u / w). The
//! *proximal* one lets a row give way, u + R (p − anchor), which makes p a function of the speed.

use crate::lanes::{Lanes, Simd, Wide};

/// A row's impulse p stays within `bounds`, and u = J x − `bias` + `compliance` · p is zero while it is
/// between them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RowLaw {
    /// The least and the greatest impulse.
    pub bounds: [f64; 2],
    /// The speed that the row asks for.
    pub bias: f64,
    /// The speed that it gives up for a unit impulse.
    pub compliance: f64,
}

impl RowLaw {
    /// From the three parts of the law.
    #[inline]
    pub fn new(bounds: [f64; 2], bias: f64, compliance: f64) -> Self {
        Self { bounds, bias, compliance }
    }
}

/// Four rows. An unused one has both bounds at zero.
#[derive(Clone, Copy)]
pub(crate) struct Group {
    lower: Lanes,
    upper: Lanes,
    pub bias: Lanes,
    pub compliance: Lanes,
    /// w: the inverse mass of the row's bodies if no joint held them.
    pub inverse_mass: Lanes,
    /// 1 / (w + C), and the gain while the row holds.
    scale: Lanes,
    stiffness: Lanes,
    pub impulse: Lanes,
    /// J x, and its change along the last direction.
    pub speed: Lanes,
    pub change: Lanes,
    pub aim: Lanes,
    pub gain: Lanes,
    /// The impulse within its bounds that the row tends to, and how far it is from its law.
    pub target: Lanes,
    pub error: Lanes,
    pub anchor: Lanes,
    /// A mask of the rows that have gone from one bound straight to the other in this solve.
    has_reversed: Lanes,
    /// The inverse mass through the joints, which scales R.
    pub response: Lanes,
    /// Each row's place among all rows.
    pub numbers: [u32; 4],
}

impl Group {
    pub const UNUSED: Self = Self {
        lower: Lanes::ZERO,
        upper: Lanes::ZERO,
        bias: Lanes::ZERO,
        compliance: Lanes::ZERO,
        inverse_mass: Lanes([1.0; 4]),
        scale: Lanes::ZERO,
        stiffness: Lanes::ZERO,
        impulse: Lanes::ZERO,
        speed: Lanes::ZERO,
        change: Lanes::ZERO,
        aim: Lanes::ZERO,
        gain: Lanes::ZERO,
        target: Lanes::ZERO,
        error: Lanes::ZERO,
        anchor: Lanes::ZERO,
        has_reversed: Lanes::ZERO,
        response: Lanes::ZERO,
        numbers: [u32::MAX; 4],
    };

    #[inline(always)]
    pub fn set(&mut self, lane: usize, number: u32, law: &RowLaw, impulse: f64) {
        (self.lower.0[lane], self.upper.0[lane]) = (law.bounds[0], law.bounds[1]);
        (self.bias.0[lane], self.compliance.0[lane]) = (law.bias, law.compliance);
        (self.anchor.0[lane], self.numbers[lane]) = (impulse, number);
    }

    /// Starts from the guessed impulses.
    #[inline(always)]
    pub fn begin<S: Simd>(&mut self, simd: S) {
        self.anchor = self.clamp(simd.load(&self.anchor)).lanes();
        (self.impulse, self.response) = (self.anchor, self.inverse_mass);
        self.scale = simd
            .splat(1.0)
            .div(simd.load(&self.inverse_mass) + simd.load(&self.compliance))
            .lanes();
    }

    /// Lets held rows give way by `softness` times their inverse mass for each change of impulse.
    #[inline(always)]
    pub fn soften<S: Simd>(&mut self, simd: S, softness: f64) {
        let give =
            simd.load(&self.compliance).plus(simd.load(&self.response), simd.splat(softness));
        self.stiffness = simd.splat(1.0).div(give).lanes();
    }

    /// The share of what a held row gives way that is not its own compliance.
    #[inline(always)]
    pub fn hardness<S: Simd>(&self, simd: S) -> Wide<S> {
        simd.splat(1.0).minus(simd.load(&self.compliance), simd.load(&self.stiffness))
    }

    #[inline(always)]
    fn clamp<S: Simd>(&self, impulse: Wide<S>) -> Wide<S> {
        impulse.0.load(&self.upper).min(impulse.0.load(&self.lower).max(impulse))
    }

    #[inline(always)]
    fn is_inside<S: Simd>(&self, impulse: Wide<S>) -> Wide<S> {
        impulse.0.load(&self.lower).less(impulse).and(impulse.less(impulse.0.load(&self.upper)))
    }

    #[inline(always)]
    fn velocity<S: Simd>(&self, impulse: Wide<S>) -> Wide<S> {
        let simd = impulse.0;
        (simd.load(&self.speed) - simd.load(&self.bias)).plus(simd.load(&self.compliance), impulse)
    }

    /// Linearises for an active-set step. Returns the errors, and the changes of the gains.
    #[inline(always)]
    pub fn assess<S: Simd>(&mut self, simd: S) -> [Wide<S>; 2] {
        let (p, range) =
            (simd.load(&self.impulse), simd.load(&self.upper) - simd.load(&self.lower));
        let (u, scale) = (self.velocity(p), simd.load(&self.scale));
        let trial = p.minus(u, scale);
        let (target, is_inside) = (self.clamp(trial), self.is_inside(trial));
        // Dry friction that reverses a second time must try to hold, or it would swing for ever.
        let reverses = (target - p).abs().equal(range).and(simd.splat(0.0).less(range));
        let has_reversed = simd.load(&self.has_reversed);
        let is_held = is_inside.select(is_inside, reverses.and(has_reversed));
        self.has_reversed = reverses.select(reverses, has_reversed).lanes();
        let (gain, last) = (simd.load(&self.stiffness).and(is_held), simd.load(&self.gain));
        let error = is_inside.select(
            u,
            (p - target) * (simd.load(&self.inverse_mass) + simd.load(&self.compliance)),
        );
        (self.gain, self.aim) = (gain.lanes(), is_held.select(p.minus(gain, u), target).lanes());
        (self.target, self.error) = (target.lanes(), error.abs().lanes());
        [error, gain - last]
    }

    /// Takes the impulses of the full step along the direction whose `change` is in place.
    #[inline(always)]
    pub fn follow<S: Simd>(&mut self, simd: S) {
        self.impulse =
            simd.load(&self.aim).minus(simd.load(&self.gain), simd.load(&self.change)).lanes();
    }

    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, length: Wide<S>) {
        self.speed = length.0.load(&self.speed).plus(length.0.load(&self.change), length).lanes();
    }

    /// Sets and returns the proximal impulses at `length` along the direction.
    #[inline(always)]
    pub fn aim_at<S: Simd>(&mut self, length: Wide<S>) -> Wide<S> {
        let (simd, anchor) = (length.0, length.0.load(&self.anchor));
        let u = self.velocity(anchor).plus(simd.load(&self.change), length);
        let target = self.clamp(anchor.minus(simd.load(&self.stiffness), u));
        self.target = target.lanes();
        target
    }

    /// Linearises for a proximal step.
    #[inline(always)]
    pub fn relax<S: Simd>(&mut self, simd: S) {
        let aim = self.aim_at(simd.splat(0.0));
        (self.aim, self.gain) =
            (aim.lanes(), simd.load(&self.stiffness).and(self.is_inside(aim)).lanes());
    }
}
