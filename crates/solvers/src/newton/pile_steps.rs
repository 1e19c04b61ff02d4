//! Newton steps on one proximal problem of a [pile](super::pile).

use super::batch::{Batch, Tally};
use super::call::Call;
use super::schedule::INNER_STEPS;
use super::search::Search;
use crate::Team;
use crate::simd::{Lanes, ZERO, vectorized};
use crate::space::{ContactSpace, Part};
use crate::team::reduce;

/// The least R / w at which factors in single precision still find the rows' modes.
pub(super) const LEAST_SOFTNESS: f64 = 1.2e-5;
/// The share of the mean load that a contact with none is softened for.
const LEAST_LOAD: f64 = 5e-3;
/// How much softer the normal of a sliding contact is made, since only those can make a problem
/// unstable, and the same once contacts have been blamed for that.
const SLIDING_SOFTNESS: [f64; 2] = [2.5, 8.0];
/// The softness of spin and rolling as a multiple of their contact's. Their limits are small, so they
/// would otherwise switch between holding and slipping at the least change of speed.
const TURNING_SOFTNESS: f64 = 10.0;
/// That of a joint as a multiple of the problem's. It never switches.
const JOINT_SOFTNESS: f64 = 0.1;
/// A lane is blamed for a step that goes uphill if it has this share of the greatest instability.
const BLAMED: f64 = 0.15;
const SEARCH: Search = Search { overshoot: 1.17, final_slope: 0.5 };

#[derive(Default)]
pub(super) struct PileSteps {
    pub space: ContactSpace,
    pub batches: Vec<Batch>,
    /// The least residual so far, and that after the last step.
    pub best_residual: f64,
    pub residual: f64,
    /// Whether this solve has had to [penalise wedges](Self::penalise_wedges).
    pub is_wedged: bool,
}

impl PileSteps {
    /// Works on each part of the batches, and merges the results.
    #[inline]
    fn by_parts<R: Default + Send>(
        &mut self,
        team: Option<&dyn Team>,
        work: impl Fn(&mut [Batch], Part) -> R + Sync,
        merge: impl Fn(R, R) -> R,
    ) -> R {
        let parts = self.batches.chunks_mut(self.space.part_length()).zip(self.space.parts());
        reduce(team, parts, |(batches, part)| work(batches, part), merge)
    }

    /// The same where the results are sums.
    #[inline]
    fn sum<const N: usize>(
        &mut self,
        team: Option<&dyn Team>,
        work: impl Fn(&mut [Batch], Part) -> [Lanes; N] + Sync,
    ) -> [f64; N]
    where
        [f64; N]: Default,
    {
        let add = |a: [f64; N], b: [f64; N]| std::array::from_fn(|k| a[k] + b[k]);
        self.by_parts(team, |batches, part| work(batches, part).map(Lanes::total), add)
    }

    /// The mean of the anchors' loads, among those that have one.
    pub fn mean_load(&mut self, team: Option<&dyn Team>) -> f64 {
        let [total, count] = self.sum(team, |batches, _| {
            let (mut total, mut count) = (ZERO, ZERO);
            for loads in batches.iter().map(Batch::loads) {
                (total, count) =
                    (total + loads, count + loads.if_above(ZERO, Lanes::splat(1.0), ZERO));
            }
            [total, count]
        });
        if total > 0.0 { total / count } else { 1.0 }
    }

    /// Starts a problem, after one that `is_solved` or is not. A heavily loaded contact is made
    /// stiffer, as it has the furthest to go.
    pub fn soften(&mut self, team: Option<&dyn Team>, softness: f64, is_solved: bool) {
        let mean = self.mean_load(team);
        let sliding = Lanes::splat(SLIDING_SOFTNESS[usize::from(self.is_wedged)]);
        let soften = |batches: &mut [Batch], _: Part| {
            vectorized!(|_s| {
                let (mut earlier, mut earlier_softness) = (Default::default(), ZERO);
                for batch in batches {
                    let share = batch.loads() / Lanes::splat(mean) + Lanes::splat(LEAST_LOAD);
                    let own = batch.if_turning(
                        earlier_softness * Lanes::splat(TURNING_SOFTNESS),
                        Lanes::splat(softness) / share.sqrt(),
                    );
                    let joint = Lanes::splat((JOINT_SOFTNESS * softness).max(LEAST_SOFTNESS));
                    batch.soften([batch.if_joint(joint, own), sliding], earlier, is_solved);
                    (earlier, earlier_softness) = (batch.load(), own);
                }
            })
        };
        self.by_parts(team, soften, |(), ()| ());
    }

    /// Takes Newton steps on the present problem. If they solve it, this moves the anchors and
    /// returns their number. A step that goes uphill ends them, since a softer problem is more stable.
    pub fn solve_proximal(
        &mut self,
        call: &mut Call,
        tolerance: f64,
    ) -> Result<Option<usize>, NonFinite> {
        let team = call.team;
        for steps in 1..=INNER_STEPS {
            let has_room = self.assemble(team);
            self.space.solve(team, has_room);
            call.record_factorization(self.space.operations());
            let Some(length) = self.search(team)? else {
                call.record(call.problem.row_count(), self.residual);
                break;
            };
            let tally = self.advance(team, length);
            let residual = tally.residual.greatest();
            call.record(call.problem.row_count(), residual);
            self.residual = residual;
            let is_best = call.improves_on(self.best_residual, residual);
            let is_solved = tally.mismatch.total() <= tolerance.powi(2) * tally.progress.total()
                || residual <= call.settings.tolerance
                || call.is_exhausted();
            if is_best || is_solved {
                let keep = |batches: &mut [Batch], _: Part| {
                    batches.iter_mut().for_each(|batch| batch.keep(is_best, is_solved))
                };
                self.by_parts(team, keep, |(), ()| ());
            }
            self.best_residual = if is_best { residual } else { self.best_residual };
            if is_solved {
                return Ok(Some(steps));
            }
        }
        Ok(None)
    }

    /// Softens the contacts at which the last step wedged. Their loads then change slowly while the
    /// rest keep up, which breaks the cycles that several wedges can drive each other through.
    pub fn penalise_wedges(&mut self) {
        self.is_wedged = true;
        let most = self.batches.iter().map(Batch::instability).fold(ZERO, Lanes::max).greatest();
        self.batches.iter_mut().for_each(|batch| batch.penalise(Lanes::splat(BLAMED * most)));
    }

    /// Sets up a step's system, and returns whether the factors have room for it.
    fn assemble(&mut self, team: Option<&dyn Team>) -> bool {
        let assemble = |batches: &mut [Batch], mut part: Part| {
            let mut has_room = true;
            part.begin();
            vectorized!(|s| for (index, batch) in batches.iter_mut().enumerate() {
                part.push(s, index, &batch.linearise());
            });
            // In one loop with the above, the rounding would keep the compiler from vectorising that.
            vectorized!(|_s| for (index, batch) in batches.iter().enumerate() {
                has_room &= part.stiffen(index, batch.gains());
            });
            has_room
        };
        self.by_parts(team, assemble, |a, b| a && b)
    }

    /// Completes the step and returns its length, unless it goes uphill.
    fn search(&mut self, team: Option<&dyn Team>) -> Result<Option<f64>, NonFinite> {
        let [start, work, rate, full_work] = self.sum(team, |batches, part| {
            let (mut sums, mut earlier) = ([ZERO; 4], ZERO);
            vectorized!(|s| for (index, batch) in batches.iter_mut().enumerate() {
                let speeds = part.speeds(s, index);
                let [a, b, c] =
                    batch.complete_step(speeds, std::mem::replace(&mut earlier, speeds[0]));
                sums = [
                    sums[0] + a,
                    sums[1] + b,
                    sums[2] + c,
                    sums[3] + batch.target_work(Lanes::splat(1.0)),
                ];
            });
            sums
        });
        let slope = |length: f64| {
            if length == 1.0 {
                return work + rate - full_work;
            }
            let [target_work] = self.sum(team, |batches, _| {
                let mut sum = ZERO;
                vectorized!(|_s| for batch in batches.iter() {
                    sum = sum + batch.target_work(Lanes::splat(length));
                });
                [sum]
            });
            work + length * rate - target_work
        };
        (start + rate).is_finite().then(|| SEARCH.length(start, slope)).ok_or(NonFinite)
    }

    fn advance(&mut self, team: Option<&dyn Team>, length: f64) -> Tally {
        self.space.advance(length);
        let advance = |batches: &mut [Batch], _: Part| {
            let (mut tally, mut earlier) = (Tally::default(), ZERO);
            vectorized!(|_s| for batch in batches {
                batch.advance(Lanes::splat(length), earlier, &mut tally);
                earlier = batch.impulses[0];
            });
            tally
        };
        self.by_parts(team, advance, Tally::merged)
    }
}

/// Single precision has overflowed, or met a pivot of zero.
pub(super) struct NonFinite;
