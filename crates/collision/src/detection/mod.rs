//! Finding contacts: place the pieces, pair those whose bounds overlap, and build each manifold.

mod bounds;
mod boxes;
mod broad;
mod clearance;
mod clip;
mod convex;
mod encounter;
mod faces;
mod general;
mod gjk;
mod groups;
mod hull;
mod manifold;
mod margin;
mod narrow;
mod nearest;
mod patch;
mod polish;
mod rounds;
mod scene;
mod seams;
mod summit;
mod surface;
mod swept;
mod triangles;

use linkwork_math::{Pose, Vec3};

use crate::executor::{Executor, Sequential};
use crate::{Contact, ContactId, Sweep};
use bounds::Bounds;
use broad::BroadPhase;
use clearance::Clearances;
use convex::Frame;
pub use hull::convex_hull;
use manifold::{Point, mix};
use margin::{Margin, Mover};
pub(crate) use narrow::Geometry;
use narrow::NarrowPhase;
pub(crate) use nearest::nearest;
use scene::Piece;
pub use scene::{Scene, SceneBuilder, SceneError};

const STILL: Sweep = Sweep::new(Vec3::new(0.0, 0.0, 0.0), 0.0);

/// Scratch memory for finding contacts. What it remembers saves time and never changes a result.
#[derive(Default)]
pub struct Detector {
    /// For a small scene. The next four are for a large one.
    clearances: Clearances,
    places: Vec<Place>,
    bounds: Vec<Bounds>,
    broad: BroadPhase,
    /// For each turn of the pairs, its scratch memory and its contacts.
    turns: Vec<(NarrowPhase, Vec<Contact>)>,
    seams: seams::Seams,
}

/// Where a piece is, and where it is going.
type Place = (Frame, Mover);

impl Detector {
    /// Replaces `out` with the contacts of `scene`, sorted by id. Both slices are indexed by body.
    ///
    /// A point is reported if the sweeps could close its gap, that is if
    /// gap ≤ max(0, −normal · (d₁ − d₀)) + slack₀ + slack₁, unless the two shapes pass each other by
    /// more than the slack. Here d is the expected displacement of a body at the point. Rotation adds
    /// to the slack as much as it bends the path.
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
        self.detect_between(executor, scene, (poses, sweeps), |_| true, out);
    }

    /// [`detect_with`](Self::detect_with), for only the pairs of bodies that are `wanted`, in either order.
    #[doc(hidden)]
    pub fn detect_between(
        &mut self,
        executor: &impl Executor,
        scene: &Scene,
        (poses, sweeps): (&[Pose], &[Sweep]),
        wanted: impl Fn([usize; 2]) -> bool + Sync,
        out: &mut Vec<Contact>,
    ) {
        out.clear();
        match &scene.groups {
            Some(groups) => self.clearances.detect((scene, groups), poses, sweeps, wanted, out),
            None => self.detect_by_tree(executor, scene, (poses, sweeps), wanted, out),
        }
        sort_by_id(out);
    }

    /// Mends the `contacts` just detected, so that bodies which sink into flush shapes, or act on them
    /// from a distance, meet no seams. Only pairs of colliders of the same `kind` share a surface, and
    /// those of no kind are left alone.
    #[doc(hidden)]
    pub fn close_seams(
        &mut self,
        scene: &Scene,
        moment: (&[Pose], &[Sweep]),
        kind: &dyn Fn([u32; 2]) -> Option<bool>,
        contacts: &mut Vec<Contact>,
    ) {
        self.seams.close(scene, moment, kind, contacts);
    }

    fn detect_by_tree(
        &mut self,
        executor: &impl Executor,
        scene: &Scene,
        (poses, sweeps): (&[Pose], &[Sweep]),
        wanted: impl Fn([usize; 2]) -> bool + Sync,
        out: &mut Vec<Contact>,
    ) {
        let turn_length = |items: usize| items.div_ceil(executor.turns()).max(1);
        let length = turn_length(scene.pieces.len());
        self.places.resize(scene.pieces.len(), (Frame::NOWHERE, Mover::default()));
        self.bounds.resize(scene.pieces.len(), Bounds::NOWHERE);
        let placed = self.places.chunks_mut(length).zip(self.bounds.chunks_mut(length));
        executor.for_each(scene.pieces.chunks(length).zip(placed), |(pieces, (places, bounds))| {
            place(pieces, poses, sweeps, places, bounds);
        });

        let pairs = self.broad.candidates(scene, &self.bounds, sweeps);
        let pairs = pairs.chunks(turn_length(pairs.len()));
        self.turns.resize_with(self.turns.len().max(pairs.len()), Default::default);
        let turns = &mut self.turns[..pairs.len()];
        let placed =
            Placement { pieces: &scene.pieces, places: &self.places, bounds: &self.bounds };
        executor.for_each(pairs.zip(&mut *turns), |(pairs, (narrow, found))| {
            let bodies = |pair: &[u32; 2]| pair.map(|piece| scene.pieces[piece as usize].body);
            placed.collide(pairs.iter().filter(|pair| wanted(bodies(pair))), narrow, found)
        });
        turns.iter().for_each(|(_, found)| out.extend_from_slice(found));
    }
}

#[inline(always)]
fn body_frame(poses: &[Pose], body: usize) -> Frame {
    match poses.get(body) {
        Some(pose) => Frame::from(pose),
        None => Frame::NOWHERE,
    }
}

fn place(
    pieces: &[Piece],
    poses: &[Pose],
    sweeps: &[Sweep],
    places: &mut [Place],
    bounds: &mut [Bounds],
) {
    for ((piece, place), bounds) in pieces.iter().zip(places).zip(bounds) {
        *place = place_of(piece, poses, sweeps);
        *bounds = piece.geometry.bounds(&place.0, &place.1);
    }
}

#[inline(always)]
fn place_of(piece: &Piece, poses: &[Pose], sweeps: &[Sweep]) -> Place {
    let (body, sweep) = (body_frame(poses, piece.body), sweeps.get(piece.body).unwrap_or(&STILL));
    (piece.frame(&body), Mover::new(&piece.extent, body.point_out(&piece.extent.center), sweep))
}

/// Every piece where it is now.
struct Placement<'a> {
    pieces: &'a [Piece],
    places: &'a [Place],
    bounds: &'a [Bounds],
}

impl Placement<'_> {
    /// Replaces `out` with the contacts of these pairs of pieces.
    fn collide<'a>(
        &self,
        pairs: impl Iterator<Item = &'a [u32; 2]>,
        narrow: &mut NarrowPhase,
        out: &mut Vec<Contact>,
    ) {
        out.clear();
        for pair in pairs {
            let [i, j] = pair.map(|index| index as usize);
            if self.bounds[i].overlaps(&self.bounds[j]) {
                let (a, b) = (&self.places[i], &self.places[j]);
                let margin = Margin::between(&a.1, &b.1);
                report(narrow, [&self.pieces[i], &self.pieces[j]], [&a.0, &b.0], &margin, out);
            }
        }
    }
}

/// Appends the contacts of two pieces, which are in the order of their colliders.
#[inline]
fn report(
    narrow: &mut NarrowPhase,
    [a, b]: [&Piece; 2],
    frames: [&Frame; 2],
    margin: &Margin,
    out: &mut Vec<Contact>,
) {
    append(narrow.collide([&a.geometry, &b.geometry], frames, margin), [a, b], out);
}

#[inline]
fn append(points: &[Point], [a, b]: [&Piece; 2], out: &mut Vec<Contact>) {
    out.extend(points.iter().map(|point| Contact {
        id: ContactId {
            colliders: [a.collider, b.collider],
            feature: point.feature ^ mix(a.part, b.part),
        },
        bodies: [a.body, b.body],
        point: point.position,
        normal: point.normal,
        gap: point.gap,
        parts: [a.part, b.part],
    }));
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

/// The hashed features of the parts of a compound may clash.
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
