//! The mean twists and the momenta with which the links travel in a step, four links at a time.
//!
//! A link that turns by θ = h ω has the angular momentum (E + [θ]/2 + [θ]²/12) I ω, as in a variational
//! integrator.

use crate::displacement::Displacements;
use crate::kinematics::Placed;
use crate::lanes::{Lanes, Simd, with_simd};
use crate::series::angle_per_sine;
use crate::spatial::Six;
use crate::vectors::Vectors;
use crate::wide::Screw;

/// What an evaluation of the links' travel found.
pub(crate) struct Evaluation {
    /// How far the links' mean velocities are from the linear model's.
    pub drift: f64,
    /// The largest entry of any link's twist.
    pub speed: f64,
    /// The largest angle by which a link turns about any of the world's axes.
    pub turn: f64,
}

/// What four links were [`Placed`] at, with one link in each lane.
#[derive(Clone, Copy, Default)]
struct Quartet {
    from: [u32; 4],
    reach: [Lanes; 3],
    center: [Lanes; 3],
    mass: Lanes,
    inertia: [[Lanes; 3]; 3],
    /// The mean velocity of the centre and the mean angular one, as last found.
    velocity: [[Lanes; 3]; 2],
}

impl Quartet {
    #[inline(always)]
    fn velocity<S: Simd>(&self, simd: S) -> [Vectors<S>; 2] {
        [Vectors::load(simd, &self.velocity[0]), Vectors::load(simd, &self.velocity[1])]
    }
}

/// The links in fours. Those that fill up the last have no mass, and stay still.
#[derive(Default)]
pub(crate) struct Travellers(Vec<Quartet>);

impl Travellers {
    /// `still` is the index of a displacement that moves nothing.
    pub fn set(&mut self, placed: &[Placed], still: u32) {
        let mut filler = Placed::default();
        filler.station.from = still;
        self.0.resize(placed.len().div_ceil(4), Quartet::default());
        with_simd!(|simd| for (quartet, links) in self.0.iter_mut().zip(placed.chunks(4)) {
            let link = |k: usize| links.get(k).unwrap_or(&filler);
            let links = [link(0), link(1), link(2), link(3)];
            quartet.from = links.map(|own| own.station.from);
            quartet.mass = Lanes(links.map(|own| own.mass));
            quartet.reach = Vectors::of(simd, links.map(|own| &own.station.reach)).0.store();
            quartet.center = Vectors::of(simd, links.map(|own| &own.station.point)).0.store();
            for k in 0..3 {
                quartet.inertia[k] = Vectors::of(simd, links.map(|own| &own.inertia[k])).0.store();
            }
        })
    }

    /// Replaces the `twists` of the linear model, and the `momenta`, with those of these motions in the
    /// time `h`. Both lists must have room for whole fours.
    #[inline(always)]
    pub fn travel<S: Simd>(
        &mut self,
        simd: S,
        (motions, h): (&Displacements, f64),
        twists: &mut [Six],
        momenta: &mut [Six],
    ) -> Evaluation {
        let (rate, [mut drift, mut speed, mut spin]) = (simd.splat(1.0 / h), [simd.splat(0.0); 3]);
        // Short passes let the processor overlap its work on several fours.
        for own in &mut self.0 {
            let (sine, cosine, shift) = motions.four(simd, own.from);
            let reach = Vectors::load(simd, &own.reach);
            let across = sine.cross(reach + reach);
            let linear = (shift + sine.cross(across)).plus(across, cosine).scaled(rate);
            let angular = sine.scaled(angle_per_sine(sine.dot(sine)) * rate);
            own.velocity = [linear.store(), angular.store()];
        }
        for (own, twists) in self.0.iter().zip(twists.as_chunks_mut::<4>().0) {
            let [linear, angular] = own.velocity(simd);
            let means =
                Screw::four(linear + Vectors::load(simd, &own.center).cross(angular), angular);
            for (twist, mean) in twists.iter_mut().zip(means) {
                drift = (mean - twist.load(simd)).widen(drift);
                *twist = mean.store();
                (speed, spin) = (speed.max(mean.linear.abs()), spin.max(mean.angular.abs()));
            }
        }
        for (own, momenta) in self.0.iter().zip(momenta.as_chunks_mut::<4>().0) {
            let ([linear, angular], center) =
                (own.velocity(simd), Vectors::load(simd, &own.center));
            let (turning, push) =
                (angular.combine(&own.inertia), linear.scaled(simd.load(&own.mass)));
            let bent = turning.scaled(simd.splat(0.5 * h));
            let bent = angular.cross(bent.plus(angular.cross(turning), simd.splat(h * h / 12.0)));
            let found = Screw::four(push, turning + center.cross(push) + bent);
            for (momentum, found) in momenta.iter_mut().zip(found) {
                *momentum = found.store();
            }
        }
        Evaluation {
            drift: drift.largest(),
            speed: speed.max(spin).largest(),
            turn: h * spin.largest(),
        }
    }
}
