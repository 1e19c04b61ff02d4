//! Skips the pairs of a small scene that are certain to stay apart.
//!
//! A pair that was a distance d apart cannot touch until its shapes have travelled that far. Travel
//! is measured between the poses of successive calls, so it holds however the bodies got there. It is
//! judged in four stages, each dearer than the one before:
//!
//! 1. by the odometers of two groups in the world;
//! 2. by the groups' boxes;
//! 3. by an odometer of their relative pose, which stands still for links that move together;
//! 4. for each pair of their pieces, along the axis that last separated them.
//!
//! Only pairs for which the narrow phase would find nothing are skipped, so no result depends on this.

use linkwork_math::{Pose, Vec3};

use super::convex::{Convex, Frame, Placed};
use super::gjk::Distance;
use super::groups::{Group, Groups};
use super::margin::{Extent, Margin, Mover};
use super::narrow::{Geometry, NarrowPhase};
use super::rounds::Rod;
use super::scene::{Piece, Scene};
use super::swept::Swept;
use super::{STILL, body_frame, report};
use crate::{Contact, Sweep};

/// Odometers start again after this distance, m, long before their round-off matters.
const LONGEST_RUN: f64 = 1e4;
/// Distances are understated by this share of the thinner shape's thickness, which is more than the
/// narrow phase can be off by.
pub const CAUTION: f64 = 2e-3;
/// A bound that is cheap but poor will do if it is this many times the reach.
const AMPLE: f64 = 2.0;
/// The search for an axis ends once it shows this share of the distance. It is taken up again when
/// the axis shows less than `STALE` of what it did.
const GOOD: f64 = 0.7;
const STALE: f64 = 0.5;
/// A pair whose gap was within this share of the reach beyond the slack most likely has a contact again.
const LIKELY: f64 = 0.1;

/// Sums the travel of an extent's surfaces from one frame to the next.
#[derive(Clone, Copy)]
struct Odometer {
    /// With its origin at the extent's centre.
    last: Frame,
    travel: f64,
}

impl Odometer {
    const ZERO: Self = Self { last: Frame::IDENTITY, travel: 0.0 };

    /// A rotation moves a unit vector by at most ‖R − R′‖ / √2.
    #[inline]
    fn advance(&mut self, frame: Frame, extent: &Extent) {
        let turn = (0.5 * (frame.rotation - self.last.rotation).norm_squared()).sqrt();
        // No distance bounds the travel of a plane that tilts.
        let lever = if extent.radius.is_finite() { extent.turning_radius } else { f64::MAX };
        let travel = (frame.position - self.last.position).norm() + lever * turn;
        (self.last, self.travel) = (frame, self.travel + travel);
    }
}

/// What is remembered of a pair of groups, beyond when it is due.
#[derive(Clone, Copy)]
struct GroupPair {
    /// Of the smaller group, as seen from the larger.
    odometer: Odometer,
    /// The earliest of its pairs of pieces.
    due: f64,
}

/// What is remembered of a pair of pieces.
#[derive(Clone, Copy, Default)]
struct Pair {
    /// The reading of the relative odometer at which the pieces could touch.
    due: f64,
    /// A unit vector that separated them, in the first body's frame, and by how much it first did.
    axis: Vec3,
    separation: f64,
    /// The least gap when the narrow phase last looked, if it found a contact.
    gap: Option<f64>,
}

#[derive(Default)]
pub struct Clearances {
    /// The scene that all the rest describes.
    scene: Option<u64>,
    /// By group, as are `movers` and `horizons`.
    odometers: Vec<Odometer>,
    movers: Vec<Mover>,
    /// The reading that each odometer may reach before the next call; NaN for a group that is nowhere.
    horizons: Vec<f64>,
    /// For each pair of groups, the sum of their odometers at which they could touch.
    due: Vec<f64>,
    /// The pairs of groups that a stage could not rule out.
    pending: Vec<u16>,
    group_pairs: Vec<GroupPair>,
    pairs: Vec<Pair>,
    frames: Frames,
    narrow: NarrowPhase,
}

/// Where the groups' bodies and boxes are, and those pieces that were asked for.
#[derive(Default)]
struct Frames {
    of_groups: Vec<Frame>,
    of_boxes: Vec<Frame>,
    of_pieces: Vec<Frame>,
    is_placed: Vec<bool>,
}

impl Frames {
    #[inline]
    fn place(&mut self, index: usize, piece: &Piece, group: usize) {
        if !std::mem::replace(&mut self.is_placed[index], true) {
            self.of_pieces[index] = piece.frame(&self.of_groups[group]);
        }
    }
}

impl Clearances {
    /// Appends the contacts of a scene whose pairs are `plan`, between the bodies that are `wanted`.
    pub fn detect(
        &mut self,
        (scene, plan): (&Scene, &Groups),
        poses: &[Pose],
        sweeps: &[Sweep],
        wanted: impl Fn([usize; 2]) -> bool,
        out: &mut Vec<Contact>,
    ) {
        if self.scene != Some(scene.identity) {
            self.resize(scene, plan);
        }
        self.advance(plan, poses, sweeps);
        let count = self.list_due(plan, wanted);
        for k in 0..self.sift_by_boxes(plan, count) {
            let index = usize::from(self.pending[k]);
            let [g, h] = plan.group_pairs[index].map(usize::from);
            let clearance = self.visit((scene, plan), index, [g, h], out);
            self.due[index] = self.odometers[g].travel + self.odometers[h].travel + clearance;
        }
    }

    /// Lists the pairs of groups that are due, and counts them. Here and in the next stage a list is
    /// kept without branches, which no processor could predict.
    fn list_due(&mut self, plan: &Groups, wanted: impl Fn([usize; 2]) -> bool) -> usize {
        let (horizons, pending, mut count) = (&self.horizons[..], &mut self.pending[..], 0);
        for (index, (pair, due)) in (0..).zip(plan.group_pairs.iter().zip(&self.due)) {
            let [g, h] = pair.map(usize::from);
            let is_wanted = wanted([plan.groups[g].body, plan.groups[h].body]);
            pending[count] = index;
            count += usize::from((horizons[g] + horizons[h] >= *due) & is_wanted);
        }
        count
    }

    /// Of the first `count` pending pairs, keeps and counts those whose boxes could meet.
    fn sift_by_boxes(&mut self, plan: &Groups, count: usize) -> usize {
        let (boxes, mut kept) = (&self.frames.of_boxes, 0);
        for k in 0..count {
            let index = self.pending[k];
            let [g, h] = plan.group_pairs[usize::from(index)].map(usize::from);
            let clearance =
                Group::clearance([&plan.groups[g], &plan.groups[h]], [&boxes[g], &boxes[h]]);
            let due = self.odometers[g].travel + self.odometers[h].travel + clearance;
            (self.due[usize::from(index)], self.pending[kept]) = (due, index);
            kept += usize::from(self.horizons[g] + self.horizons[h] >= due);
        }
        kept
    }

    fn resize(&mut self, scene: &Scene, plan: &Groups) {
        let (groups, pieces) = (plan.groups.len(), scene.pieces.len());
        self.scene = Some(scene.identity);
        self.odometers = vec![Odometer::ZERO; groups];
        self.movers.resize(groups, Mover::default());
        self.horizons.resize(groups, 0.0);
        self.frames.of_groups.resize(groups, Frame::NOWHERE);
        self.frames.of_boxes.resize(groups, Frame::NOWHERE);
        self.pending.resize(plan.group_pairs.len(), 0);
        self.frames.of_pieces.resize(pieces, Frame::NOWHERE);
        self.frames.is_placed.resize(pieces, false);
        self.forget(plan);
    }

    /// Makes every pair due.
    fn forget(&mut self, plan: &Groups) {
        let (count, due) = (plan.group_pairs.len(), f64::NEG_INFINITY);
        self.odometers.iter_mut().for_each(|odometer| odometer.travel = 0.0);
        self.due.clear();
        self.due.resize(count, due);
        self.group_pairs.clear();
        self.group_pairs.resize(count, GroupPair { odometer: Odometer::ZERO, due });
        self.pairs.clear();
        self.pairs.resize(plan.pairs.len(), Pair { due, ..Pair::default() });
    }

    /// Moves every group to its new pose.
    fn advance(&mut self, plan: &Groups, poses: &[Pose], sweeps: &[Sweep]) {
        self.frames.is_placed.fill(false);
        let Frames { of_groups, of_boxes, .. } = &mut self.frames;
        for ((group, body), frame) in plan.groups.iter().zip(&mut *of_groups).zip(&mut *of_boxes) {
            let placed = body_frame(poses, group.body);
            (*body, *frame) = (placed, placed.frame_out(&group.frame));
        }
        for ((group, frame), mover) in plan.groups.iter().zip(&*of_boxes).zip(&mut self.movers) {
            let sweep = sweeps.get(group.body).unwrap_or(&STILL);
            *mover = Mover::new(&group.extent, frame.position, sweep);
        }
        let mut has_run_out = false;
        for (index, odometer) in self.odometers.iter_mut().enumerate() {
            if !self.movers[index].reach.is_nan() {
                odometer.advance(of_boxes[index], &plan.groups[index].extent);
                has_run_out |= odometer.travel > LONGEST_RUN;
            }
        }
        if has_run_out {
            self.forget(plan);
        }
        let travels = self.odometers.iter().zip(&self.movers);
        for (horizon, (odometer, mover)) in self.horizons.iter_mut().zip(travels) {
            *horizon = odometer.travel + mover.reach;
        }
    }

    /// Appends the contacts of a pair of groups, and returns a distance that it is certainly apart.
    #[inline(never)]
    fn visit(
        &mut self,
        (scene, plan): (&Scene, &Groups),
        index: usize,
        [g, h]: [usize; 2],
        out: &mut Vec<Contact>,
    ) -> f64 {
        let Self { movers, frames, narrow, .. } = self;
        let extents = [&plan.groups[g].extent, &plan.groups[h].extent];
        let (small, large) = if extents[1].radius <= extents[0].radius { (h, g) } else { (g, h) };
        let (memory, boxes) = (&mut self.group_pairs[index], &frames.of_boxes);
        memory.odometer.advance(boxes[large].frame_in(&boxes[small]), &plan.groups[small].extent);
        let margin = Margin::between(&movers[g], &movers[h]);
        let (travel, reach) = (memory.odometer.travel, margin.reach());
        if travel + reach < memory.due {
            return memory.due - travel;
        }

        memory.due = f64::INFINITY;
        let range = plan.ranges[index].start as usize..plan.ranges[index].end as usize;
        for (pair, indices) in self.pairs[range.clone()].iter_mut().zip(&plan.pairs[range]) {
            if travel + reach >= pair.due {
                let [i, j] = indices.map(usize::from);
                let pieces = [&scene.pieces[i], &scene.pieces[j]];
                frames.place(i, pieces[0], g);
                frames.place(j, pieces[1], h);
                let placed = [&frames.of_pieces[i], &frames.of_pieces[j]];
                let bodies = [&frames.of_groups[g], &frames.of_groups[h]];
                let clearance = pair.clearance(pieces, placed, bodies, (&margin, reach));
                pair.due = clearance.map_or(f64::NEG_INFINITY, |clearance| travel + clearance);
                if clearance.is_none() {
                    let before = out.len();
                    match i < j {
                        true => report(narrow, pieces, placed, &margin, out),
                        false => {
                            let (pieces, placed) = ([pieces[1], pieces[0]], [placed[1], placed[0]]);
                            report(narrow, pieces, placed, &margin.reversed(), out)
                        }
                    }
                    let nearest = out[before..].iter().min_by(|a, b| a.gap.total_cmp(&b.gap));
                    pair.gap = nearest.map(|contact| contact.gap);
                    if let Some(Contact { normal, gap, .. }) = nearest {
                        pair.axis = bodies[0].vector_in(&if i < j { *normal } else { -normal });
                        pair.separation = gap.max(f64::MIN_POSITIVE);
                    }
                }
            }
            memory.due = memory.due.min(pair.due);
        }
        memory.due - travel
    }
}

impl Pair {
    /// A distance that two pieces are certainly apart, if they certainly have no contact.
    #[inline]
    fn clearance(
        &mut self,
        pieces: [&Piece; 2],
        frames: [&Frame; 2],
        bodies: [&Frame; 2],
        (margin, reach): (&Margin, f64),
    ) -> Option<f64> {
        if self.gap.is_some_and(|gap| gap <= margin.slack + LIKELY * reach) {
            return None;
        }
        let above = |plane: usize, shape: &Convex| {
            let (normal, solid) =
                (frames[plane].axis(2), Placed { shape, frame: frames[1 - plane] });
            normal.dot(&(solid.support(&-normal) - frames[plane].position))
                - CAUTION * shape.thickness()
        };
        let (a, b) = match [&pieces[0].geometry, &pieces[1].geometry] {
            [Geometry::Convex(a), Geometry::Convex(b)] => (a, b),
            [Geometry::Plane, Geometry::Convex(shape)] => {
                return Some(above(0, shape)).filter(|&height| height > reach);
            }
            [Geometry::Convex(shape), Geometry::Plane] => {
                return Some(above(1, shape)).filter(|&height| height > reach);
            }
            _ => return None,
        };
        let caution = CAUTION * a.thickness().min(b.thickness());
        if let (Some(a), Some(b)) = (Rod::of(a, frames[0]), Rod::of(b, frames[1])) {
            return Some(a.distance(&b) - caution).filter(|&distance| distance > reach);
        }
        let [first, second] = pieces.map(|piece| &piece.extent);
        let between = bodies[1].point_out(&second.center) - bodies[0].point_out(&first.center);
        let balls = between.norm() - first.radius - second.radius - caution;
        if balls > AMPLE * reach {
            return Some(balls);
        }

        let (a, b) = (Placed { shape: a, frame: frames[0] }, Placed { shape: b, frame: frames[1] });
        let axis = match self.separation > 0.0 {
            true => bodies[0].vector_out(&self.axis),
            false => between.try_normalize(0.0)?,
        };
        let (separation, least) = (a.separation(&b, &axis) - caution, STALE * self.separation);
        if separation > margin.along(&axis).max(least) {
            if self.separation == 0.0 {
                (self.axis, self.separation) = (bodies[0].vector_in(&axis), separation);
            }
            return Some(separation);
        }
        let needed = margin.slack + caution;
        let is_enough = |known: &Distance| {
            let is_good = known.at_least > GOOD * known.at_most
                || known.at_most.is_infinite() && known.at_least > least;
            known.at_most <= needed || known.at_least > needed && is_good
        };
        let known = Swept::new(&a, &b, margin).distance(&axis, is_enough);
        if known.at_least <= needed {
            return None;
        }
        if known.at_most.is_finite() || self.separation == 0.0 {
            (self.axis, self.separation) = (bodies[0].vector_in(&known.direction), known.at_least);
        }
        Some(separation.max(known.at_least - caution))
    }
}
