//! Flush shapes as one surface, for a body that sinks into them or acts on them from a distance.
//!
//! A soft body rests below the top of its tile, where the next tile's edge or side is in its way. So if
//! a piece has a contact across the face of one tile, it meets every tile that is flush with that face
//! across the same normal, as it meets the triangles of a mesh.

use linkwork_math::{Pose, Vec3};

use super::convex::{Frame, Placed};
use super::encounter::{GRAZE, SAME_NORMAL};
use super::margin::Margin;
use super::narrow::{Geometry, NarrowPhase};
use super::scene::{Piece, Scene};
use super::{append, body_frame, place_of, sort_by_id};
use crate::{Contact, Sweep};

/// Faces whose normals' cosine exceeds this may be flush.
const PARALLEL: f64 = 1.0 - 1e-8;

/// The deepest contact of two convex pieces, with one of them as the rider and the other as its tile.
#[derive(Clone, Copy)]
struct Touch {
    rider: usize,
    tile: usize,
    /// From the tile to the rider.
    normal: Vec3,
    gap: f64,
}

impl Touch {
    /// In the order of their colliders.
    fn pieces(&self) -> [usize; 2] {
        [self.rider.min(self.tile), self.rider.max(self.tile)]
    }
}

#[derive(Default)]
pub struct Seams {
    touches: Vec<Touch>,
    /// The touches that are on a seam, with the normals that they get.
    mended: Vec<Touch>,
    narrow: NarrowPhase,
}

impl Seams {
    pub fn close(
        &mut self,
        scene: &Scene,
        (poses, sweeps): (&[Pose], &[Sweep]),
        kind: &dyn Fn([u32; 2]) -> Option<bool>,
        contacts: &mut Vec<Contact>,
    ) {
        let pieces = &scene.pieces[..];
        self.list_touches(pieces, contacts);
        let is_still = |body: usize| {
            sweeps.get(body).is_none_or(|own| [own.translation, own.rotation] == [Vec3::zeros(); 2])
        };
        let kind = |touch: &Touch| kind(touch.pieces().map(|piece| pieces[piece].collider));
        self.mended.clear();
        for touches in self.touches.chunk_by(|a, b| a.rider == b.rider) {
            for touch in touches {
                let is_neighbour = |other: &&Touch| {
                    let [a, b] = [touch, other].map(|own| pieces[own.tile].body);
                    other.tile != touch.tile && (a == b || is_still(a) && is_still(b))
                };
                let normal = touches.iter().filter(is_neighbour).find_map(|other| {
                    shared_normal(pieces, poses, touch, other)
                        .filter(|_| kind(touch).is_some_and(|own| kind(other) == Some(own)))
                });
                self.mended.extend(normal.map(|normal| Touch { normal, ..*touch }));
            }
        }
        if self.mended.is_empty() {
            return;
        }

        self.mended.sort_unstable_by_key(|touch| (touch.pieces(), touch.rider));
        self.mended.dedup_by_key(|touch| touch.pieces());
        let mended = &self.mended;
        contacts.retain(|own| {
            mended.binary_search_by_key(&pieces_of(pieces, own), Touch::pieces).is_err()
        });
        for touch in mended {
            let pair = touch.pieces().map(|piece| &pieces[piece]);
            let [a, b] = pair.map(|piece| place_of(piece, poses, sweeps));
            let normal = if touch.tile < touch.rider { touch.normal } else { -touch.normal };
            let (geometries, margin) = (pair.map(|own| &own.geometry), Margin::between(&a.1, &b.1));
            append(
                self.narrow.collide_along(geometries, [&a.0, &b.0], &normal, &margin),
                pair,
                contacts,
            );
        }
        sort_by_id(contacts);
    }

    /// Lists each pair of convex pieces in both roles, sorted by rider.
    fn list_touches(&mut self, pieces: &[Piece], contacts: &[Contact]) {
        self.touches.clear();
        for contact @ &Contact { normal, gap, .. } in contacts {
            let [a, b] = pieces_of(pieces, contact);
            if [a, b].iter().all(|&piece| matches!(pieces[piece].geometry, Geometry::Convex(_))) {
                self.touches.push(Touch { rider: b, tile: a, normal, gap });
                self.touches.push(Touch { rider: a, tile: b, normal: -normal, gap });
            }
        }
        let key = |touch: &Touch| (touch.rider, touch.tile);
        self.touches.sort_unstable_by(|a, b| key(a).cmp(&key(b)).then(a.gap.total_cmp(&b.gap)));
        self.touches.dedup_by_key(|touch| key(touch));
    }
}

fn pieces_of(pieces: &[Piece], contact: &Contact) -> [usize; 2] {
    [0, 1].map(|k| {
        pieces.partition_point(|piece| piece.collider < contact.id.colliders[k])
            + contact.parts[k] as usize
    })
}

/// The normal that `touch` lacks, if its rider is on a face of the `other` tile that goes on in its own.
fn shared_normal(pieces: &[Piece], poses: &[Pose], touch: &Touch, other: &Touch) -> Option<Vec3> {
    let all = [touch.rider, touch.tile, other.tile].map(|piece| &pieces[piece]);
    let frames: [Frame; 3] = all.map(|piece| piece.frame(&body_frame(poses, piece.body)));
    let placed = |k: usize| match &all[k].geometry {
        Geometry::Convex(shape) => Some(Placed { shape, frame: &frames[k] }),
        _ => None,
    };
    let (rider, tile, support) = (placed(0)?, placed(1)?, placed(2)?);
    let face = support.face_normal(&other.normal)?;
    let normal = tile.face_normal(&face).filter(|own| own.dot(&face) > PARALLEL)?;
    // Of two faces that lie on each other, either may have given the contact its normal.
    let is_on_face = face.dot(&other.normal) > SAME_NORMAL
        || rider
            .face_normal(&-other.normal)
            .is_some_and(|own| -own.dot(&other.normal) > SAME_NORMAL);
    let gaps = [support.separation(&rider, &face), tile.separation(&rider, &normal)];
    // A rider that hangs down beside the face is not just sunk into it.
    let is_sunk_only = gaps[0] >= 2.0 * other.gap.min(0.0) - GRAZE;
    let is_flush = (gaps[0] - gaps[1]).abs() <= GRAZE;
    (is_on_face && is_sunk_only && is_flush && normal.dot(&touch.normal) <= SAME_NORMAL)
        .then_some(normal)
}
