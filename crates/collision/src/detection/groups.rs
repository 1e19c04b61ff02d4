//! The pairs of a small scene, arranged by groups of neighbouring pieces on one body.

use std::ops::Range;

use linkwork_math::Vec3;

use super::bounds::Bounds;
use super::clearance::CAUTION;
use super::convex::{Convex, Frame, Placed};
use super::margin::Extent;
use super::narrow::Geometry;
use super::scene::Piece;

/// More pieces on one body are split, so that a group's box says something about each of them.
const MOST_MEMBERS: usize = 8;
/// Up to this many groups and pieces, visiting every pair of groups is cheaper than keeping a tree.
const FEW_GROUPS: usize = 96;
const FEW_PIECES: usize = 512;

#[derive(Clone, Debug)]
pub struct Group {
    pub body: usize,
    pub extent: Extent,
    /// The axes of its box in the body's frame, about the extent's centre.
    pub frame: Frame,
    /// The pieces are within `rounding` of a box with these half extents. A plane has none.
    half: Option<Vec3>,
    rounding: f64,
}

impl Group {
    /// A distance that two groups are certainly apart, from the frames of their boxes.
    #[inline]
    pub fn clearance([a, b]: [&Self; 2], frames: [&Frame; 2]) -> f64 {
        let second = frames[0].frame_in(frames[1]);
        let magnitudes = Frame { rotation: second.rotation.abs(), ..second };
        let offsets = [second.position, second.vector_in(&-second.position)];
        let distance = match (&a.half, &b.half) {
            (Some(first), Some(second)) => {
                // Each box against the other's bounds in its own frame.
                let squared =
                    |gaps: Vec3| gaps.map(|x| if x > 0.0 { x } else { 0.0 }).norm_squared();
                let one = squared(offsets[0].abs() - first - magnitudes.vector_out(second));
                let other = squared(offsets[1].abs() - second - magnitudes.vector_in(first));
                let most = if one > other { one } else { other };
                if most > 0.0 { most.sqrt() } else { f64::NEG_INFINITY }
            }
            (None, Some(half)) => offsets[0].z - magnitudes.vector_out(half).z,
            (Some(half), None) => offsets[1].z - magnitudes.vector_in(half).z,
            (None, None) => f64::INFINITY,
        };
        distance - a.rounding - b.rounding
    }
}

/// Every pair of pieces that may touch.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    pub groups: Vec<Group>,
    /// The pairs of groups, and for each its range of `pairs`.
    pub group_pairs: Vec<[u8; 2]>,
    pub ranges: Vec<Range<u32>>,
    /// Pairs of pieces, in the order of their groups.
    pub pairs: Vec<[u16; 2]>,
}

impl Groups {
    /// There are none if the scene is too large.
    pub fn new(pieces: &[Piece], may_touch: impl Fn(u32, u32) -> bool) -> Option<Self> {
        if pieces.len() > FEW_PIECES {
            return None;
        }
        let all = 0..pieces.len() as u16;
        let may_touch = |&[i, j]: &[u16; 2]| may_touch(i.min(j).into(), i.max(j).into());
        let mut used: Vec<u16> =
            all.clone().filter(|&i| all.clone().any(|j| may_touch(&[i, j]))).collect();
        // A plane or a surface is a group of its own.
        let key = |&i: &u16| {
            let piece = &pieces[usize::from(i)];
            (piece.body, (!matches!(piece.geometry, Geometry::Convex(_))).then_some(i))
        };
        used.sort_by_key(key);
        let mut members = Vec::new();
        for alike in used.chunk_by_mut(|i, j| key(i) == key(j)) {
            split(pieces, alike, &mut members);
        }
        if members.len() > FEW_GROUPS {
            return None;
        }
        members.sort_unstable();

        let groups = members.iter().map(|members| enclose(pieces, members)).collect();
        let mut plan = Self { groups, ..Self::default() };
        for (g, first) in (0..).zip(&members) {
            for (h, second) in (0..).zip(&members).skip(usize::from(g) + 1) {
                let start = plan.pairs.len() as u32;
                let pairs = first.iter().flat_map(|&i| second.iter().map(move |&j| [i, j]));
                plan.pairs.extend(pairs.filter(may_touch));
                if plan.pairs.len() as u32 > start {
                    plan.group_pairs.push([g, h]);
                    plan.ranges.push(start..plan.pairs.len() as u32);
                }
            }
        }
        Some(plan)
    }
}

/// Halves a set of pieces across its longest side until the parts are small enough.
fn split(pieces: &[Piece], members: &mut [u16], out: &mut Vec<Vec<u16>>) {
    if members.len() <= MOST_MEMBERS {
        members.sort_unstable();
        return out.push(members.to_vec());
    }
    let center = |&i: &u16| pieces[usize::from(i)].extent.center;
    let centers: Vec<Vec3> = members.iter().map(center).collect();
    let axis = Bounds::of_points(&centers).half_extents().imax();
    members.sort_by(|i, j| center(i)[axis].total_cmp(&center(j)[axis]));
    let (low, high) = members.split_at_mut(members.len() / 2);
    split(pieces, low, out);
    split(pieces, high, out);
}

/// The box has the axes of the largest piece.
fn enclose(pieces: &[Piece], members: &[u16]) -> Group {
    let members = || members.iter().map(|&i| &pieces[usize::from(i)]);
    let largest = members().max_by(|a, b| a.extent.radius.total_cmp(&b.extent.radius));
    let Piece { body, extent, geometry, pose, .. } = largest.expect("a group has a piece");
    let axes = pose.unwrap_or(Frame::IDENTITY);
    let group = |extent: Extent, half, rounding| {
        let frame = Frame { position: extent.center, ..axes };
        Group { body: *body, extent, frame, half, rounding }
    };
    let solids = || {
        members().filter_map(|piece| match &piece.geometry {
            Geometry::Convex(shape) => Some((shape, piece.frame(&Frame::IDENTITY))),
            _ => None,
        })
    };
    match geometry {
        Geometry::Plane => return group(*extent, None, 0.0),
        Geometry::Surface(surface) => {
            // The narrow phase looks in the axis-aligned bounds of a solid, not at its distance.
            return group(*extent, Some(surface.bounds.half_extents()), f64::INFINITY);
        }
        Geometry::Convex(_) => {}
    }
    let least = |size: fn(&Convex) -> f64| solids().map(|s| size(s.0)).fold(f64::MAX, f64::min);
    let rounding = least(Convex::rounding);
    let corners: Vec<Vec3> = solids()
        .map(|(shape, frame)| Placed { shape, frame: &axes.frame_in(&frame) }.bounds())
        .flat_map(|bounds| [bounds.min.add_scalar(rounding), bounds.max.add_scalar(-rounding)])
        .collect();
    let bounds = Bounds::of_points(&corners);
    let center = axes.point_out(&bounds.center());
    let widest = |radius: fn(&Extent) -> f64| {
        members().map(|p| (p.extent.center - center).norm() + radius(&p.extent)).fold(0.0, f64::max)
    };
    let (radius, turning_radius) = (widest(|e| e.radius), widest(|e| e.turning_radius));
    let caution = CAUTION * solids().map(|(shape, _)| shape.thickness()).fold(0.0, f64::max);
    let extent = Extent { center, radius, turning_radius };
    group(extent, Some(bounds.half_extents()), rounding + caution)
}
