//! Finding contacts: place the pieces, pair those whose bounds overlap, and build each manifold.

mod bounds;
mod boxes;
mod broad;
mod clip;
mod convex;
mod general;
mod hull;
mod manifold;
mod narrow;
mod patch;
mod polish;
mod rounds;
mod scene;
mod surface;
mod triangles;

use linkwork_math::{Pose, Vec3};

use crate::executor::{Executor, Sequential};
use crate::{Contact, ContactId, Sweep};
use bounds::Bounds;
use broad::BroadPhase;
use convex::Frame;
pub use hull::convex_hull;
use manifold::{Margin, mix};
use narrow::NarrowPhase;
use scene::Piece;
pub use scene::{Scene, SceneBuilder, SceneError};

const STILL: Sweep = Sweep::new(Vec3::new(0.0, 0.0, 0.0), 0.0);

/// Scratch memory for finding contacts. What it remembers saves time and never changes a result.
#[derive(Default)]
pub struct Detector {
    frames: Vec<Frame>,
    bounds: Vec<Bounds>,
    broad: BroadPhase,
    /// For each turn of the pairs, its scratch memory and its contacts.
    turns: Vec<(NarrowPhase, Vec<Contact>)>,
}

impl Detector {
    /// Replaces `out` with the contacts of `scene`, sorted by id. Both slices are indexed by body.
    ///
    /// A point is reported if the sweeps could close its gap, that is if
    /// gap ≤ max(0, −normal · (translation₁ − translation₀)) + slack₀ + slack₁, unless the two shapes
    /// pass each other by more than the slack.
    ///
    /// A body with no sweep stands still. One whose pose is missing or not finite touches nothing.
    pub fn detect(
        &mut self,
        scene: &Scene,
        poses: &[Pose],
        sweeps: &[Sweep],
        out: &mut Vec<Contact>,
    ) {
        self.detect_with(&Sequential, scene, poses, sweeps, out);
    }

    /// [`detect`](Self::detect) on several threads, with the same result.
    #[doc(hidden)]
    pub fn detect_with(
        &mut self,
        executor: &impl Executor,
        scene: &Scene,
        poses: &[Pose],
        sweeps: &[Sweep],
        out: &mut Vec<Contact>,
    ) {
        let turn_length = |items: usize| items.div_ceil(executor.turns()).max(1);
        let length = turn_length(scene.pieces.len());
        self.frames.resize(scene.pieces.len(), Frame::NOWHERE);
        self.bounds.resize(scene.pieces.len(), Bounds::NOWHERE);
        let placed = self.frames.chunks_mut(length).zip(self.bounds.chunks_mut(length));
        executor.for_each(scene.pieces.chunks(length).zip(placed), |(pieces, (frames, bounds))| {
            place(pieces, poses, sweeps, frames, bounds);
        });

        let pairs = self.broad.candidates(scene, &self.bounds, sweeps);
        let pairs = pairs.chunks(turn_length(pairs.len()));
        self.turns.resize_with(self.turns.len().max(pairs.len()), Default::default);
        let turns = &mut self.turns[..pairs.len()];
        let placed =
            Placement { pieces: &scene.pieces, frames: &self.frames, bounds: &self.bounds, sweeps };
        executor.for_each(pairs.zip(&mut *turns), |(pairs, (narrow, found))| {
            placed.collide(pairs, narrow, found)
        });
        out.clear();
        turns.iter().for_each(|(_, found)| out.extend_from_slice(found));
        sort_by_id(out);
    }
}

fn place(
    pieces: &[Piece],
    poses: &[Pose],
    sweeps: &[Sweep],
    frames: &mut [Frame],
    bounds: &mut [Bounds],
) {
    for ((piece, frame), bounds) in pieces.iter().zip(frames).zip(bounds) {
        *frame = poses.get(piece.body).map_or(Frame::NOWHERE, |pose| match &piece.pose {
            Some(local) => Frame::from(&(pose * local)),
            None => Frame::from(pose),
        });
        *bounds = piece.geometry.bounds(frame, sweeps.get(piece.body).unwrap_or(&STILL));
    }
}

/// Every piece where it is now.
struct Placement<'a> {
    pieces: &'a [Piece],
    frames: &'a [Frame],
    bounds: &'a [Bounds],
    sweeps: &'a [Sweep],
}

impl Placement<'_> {
    /// Replaces `out` with the contacts of these pairs of pieces.
    fn collide(&self, pairs: &[[u32; 2]], narrow: &mut NarrowPhase, out: &mut Vec<Contact>) {
        out.clear();
        for pair in pairs {
            let [i, j] = pair.map(|index| index as usize);
            if !self.bounds[i].overlaps(&self.bounds[j]) {
                continue;
            }
            let (a, b) = (&self.pieces[i], &self.pieces[j]);
            let sweep = |body: usize| self.sweeps.get(body).unwrap_or(&STILL);
            let points = narrow.collide(
                [&a.geometry, &b.geometry],
                [&self.frames[i], &self.frames[j]],
                &Margin::between(sweep(a.body), sweep(b.body)),
            );
            for point in points {
                let feature = point.feature ^ mix(a.part, b.part);
                out.push(Contact {
                    id: ContactId { colliders: [a.collider, b.collider], feature },
                    bodies: [a.body, b.body],
                    point: point.position,
                    normal: point.normal,
                    gap: point.gap,
                });
            }
        }
    }
}

impl Clone for Detector {
    /// An empty detector, which gives the same results.
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Detector").finish_non_exhaustive()
    }
}

/// Pairs arrive in order, except for the parts of compounds, whose hashed features may also clash.
fn sort_by_id(contacts: &mut [Contact]) {
    while !contacts.is_sorted_by(|a, b| a.id < b.id) {
        contacts.sort_unstable_by_key(|contact| contact.id);
        for i in 1..contacts.len() {
            if contacts[i].id == contacts[i - 1].id {
                contacts[i].id.feature = contacts[i].id.feature.wrapping_add(1);
            }
        }
    }
}
