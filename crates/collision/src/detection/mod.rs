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

use crate::{Contact, ContactId, Sweep};
use bounds::Bounds;
use broad::BroadPhase;
use convex::Frame;
pub use hull::convex_hull;
use manifold::{Margin, mix};
use narrow::NarrowPhase;
pub use scene::{Scene, SceneBuilder, SceneError};

const STILL: Sweep = Sweep::new(Vec3::new(0.0, 0.0, 0.0), 0.0);

/// Scratch memory for finding contacts. What it remembers saves time and never changes a result.
#[derive(Default)]
pub struct Detector {
    frames: Vec<Frame>,
    bounds: Vec<Bounds>,
    broad: BroadPhase,
    narrow: NarrowPhase,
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
        out.clear();
        self.place(scene, poses, sweeps);
        let bounds = &self.bounds[..];
        for pair in self.broad.candidates(scene, bounds, sweeps) {
            let [i, j] = pair.map(|index| index as usize);
            if !bounds[i].overlaps(&bounds[j]) {
                continue;
            }
            let (a, b) = (&scene.pieces[i], &scene.pieces[j]);
            let sweep = |body: usize| sweeps.get(body).unwrap_or(&STILL);
            let points = self.narrow.collide(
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
        sort_by_id(out);
    }

    fn place(&mut self, scene: &Scene, poses: &[Pose], sweeps: &[Sweep]) {
        self.frames.clear();
        self.bounds.clear();
        for piece in &scene.pieces {
            let frame = poses.get(piece.body).map_or(Frame::NOWHERE, |pose| match &piece.pose {
                Some(local) => Frame::from(&(pose * local)),
                None => Frame::from(pose),
            });
            self.bounds
                .push(piece.geometry.bounds(&frame, sweeps.get(piece.body).unwrap_or(&STILL)));
            self.frames.push(frame);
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
