//! How far the links move in a step, as a product of exponentials of the subspaces at its start.

use linkwork_constraints::BodyPose;
use linkwork_math::{Quat, Twist, Vec3, quat_from_rotation_vector};

use crate::kinematics::{Placed, Station};
use crate::lanes::{Lanes, Portable, Simd, Wide, with_simd};
use crate::series::half_turn;
use crate::tree::{Kind, Link};
use crate::vectors::Vectors;
use crate::wide::Screw;
use crate::{Kinematics, Tree};

/// A tree at the pose from which a problem starts: a step's first or, for the projection, its last.
/// The lists are by body, but for the coordinates.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub(crate) tree: &'a Tree,
    pub(crate) kinematics: &'a Kinematics,
    pub(crate) coordinates: &'a [f64],
    pub(crate) poses: &'a [BodyPose],
    pub(crate) velocities: &'a [Twist],
}

impl<'a> Start<'a> {
    /// A tree whose `kinematics` were placed at these `coordinates` and `poses`. Velocities are those
    /// of the centres of mass.
    pub fn new(
        tree: &'a Tree,
        kinematics: &'a Kinematics,
        coordinates: &'a [f64],
        poses: &'a [BodyPose],
        velocities: &'a [Twist],
    ) -> Self {
        Self { tree, kinematics, coordinates, poses, velocities }
    }

    /// The motion of a root's base, about the origin.
    fn base_motion(&self, link: &Link, h: f64) -> Displacement {
        match self.velocities.get(link.parent as usize) {
            Some(velocity) if *velocity != Twist::ZERO => {
                let turn = quat_from_rotation_vector(&(velocity.angular * h));
                let arm = self.kinematics.origin - self.poses[link.parent as usize].center();
                Displacement::new(&turn, &(velocity.linear * h + (turn * arm - arm)))
            }
            _ => Displacement::NONE,
        }
    }

    /// The motion about its centre of a link whose joint has no mobilizer, with its parent at rest.
    #[inline(never)]
    fn general_motion(&self, freedom: usize, rates: &[f64], h: f64) -> Displacement {
        let link = &self.tree.links
            [self.tree.links.partition_point(|link| link.freedoms().end <= freedom)];
        let mut ends = [0.0; 6];
        ends.iter_mut()
            .zip(link.freedoms())
            .for_each(|(end, j)| *end = self.coordinates[j] + h * rates[j]);
        let end =
            link.general_pose(&self.poses[link.parent as usize], &ends[..link.count as usize]);
        let (start, end) = (&self.poses[link.body as usize], BodyPose::new(&end, link.mass.center));
        let turn = end.orientation() * start.orientation().inverse();
        let turn = Quat::new_unchecked(turn.into_inner() * 1f64.copysign(turn.w));
        Displacement::new(&turn, &(end.center() - start.center()))
    }
}

/// A rigid motion: a turn about a point, as a quaternion, and that point's shift.
#[derive(Clone, Copy, Debug)]
struct Displacement {
    turn: Lanes,
    shift: Lanes,
}

impl Displacement {
    const NONE: Self = Self { turn: Lanes([0.0, 0.0, 0.0, 1.0]), shift: Lanes::ZERO };

    fn new(turn: &Quat, shift: &Vec3) -> Self {
        Self { turn: Lanes(turn.coords.into()), shift: Lanes::of(shift) }
    }

    /// The same motion about a station, if this is the one about the pivot before it.
    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, station: &Station) -> [Wide<S>; 2] {
        let turn = simd.load(&self.turn);
        [turn, simd.load(&self.shift) + turn.swing(simd.load(&station.reach))]
    }
}

#[derive(Default)]
pub(crate) struct Displacements {
    /// Of all beyond each freedom, about its pivot; and then of each root's base, by link; and last
    /// the identity.
    list: Vec<Displacement>,
    /// The cosine and the sine of half of each freedom's turn.
    cosines: Vec<[f64; 4]>,
    sines: Vec<[f64; 4]>,
}

impl Displacements {
    /// The index of the displacement that moves nothing.
    pub fn still(tree: &Tree) -> u32 {
        (tree.moves.len() + tree.links.len()) as u32
    }

    /// The motions in the time `h` at constant `rates`.
    pub fn set(&mut self, start: &Start, rates: &[[f64; 4]], h: f64) {
        let (Start { tree, kinematics, .. }, count) = (*start, start.tree.moves.len());
        let still = Self::still(tree) as usize;
        self.list.resize(still + 1, Displacement::NONE);
        self.list[still] = Displacement::NONE;
        self.cosines.resize(rates.len(), [0.0; 4]);
        self.sines.resize(rates.len(), [0.0; 4]);
        for &root in &tree.roots {
            self.list[count + root as usize] = start.base_motion(&tree.links[root as usize], h);
        }
        with_simd!(|simd| {
            for ((cosine, sine), rates) in self.cosines.iter_mut().zip(&mut self.sines).zip(rates) {
                let angle = Wide(simd, *rates) * simd.splat(0.5 * h);
                let [cos, sinc] = half_turn(angle * angle);
                (*cosine, *sine) = (cos.1, (sinc * angle).1);
            }
            let (cosines, sines) =
                (&self.cosines.as_flattened()[..count], &self.sines.as_flattened()[..count]);
            let (stations, subspaces) =
                (&kinematics.stations[..count], &kinematics.subspaces[..count]);
            let (list, rates) = (&mut self.list[..still], &rates.as_flattened()[..count]);
            let [mut turn, mut shift] = [simd.splat(0.0); 2];
            for (j, &kind) in tree.moves.iter().enumerate() {
                if !matches!(kind, Kind::Rest) {
                    [turn, shift] = list[stations[j].from as usize].at(simd, &stations[j]);
                }
                let Screw { linear, angular } = subspaces[j].load(simd);
                if let Kind::Hinge = kind {
                    turn = turn.turned(angular * simd.splat(sines[j]), simd.splat(cosines[j]));
                } else if let Kind::Slide = kind {
                    shift = shift + turn.rotate(linear * simd.splat(h * rates[j]));
                } else if let Kind::Ball { .. } = kind {
                    let mut half = simd.splat(0.0);
                    for k in j..j + 3 {
                        half = half
                            .plus(subspaces[k].load(simd).angular, simd.splat(0.5 * h * rates[k]));
                    }
                    let [cos, sinc] = half_turn((half * half).sum());
                    turn = turn.turned(half * sinc, cos);
                } else if let Kind::General = kind {
                    let own = start.general_motion(j, rates, h);
                    (turn, shift) = (
                        turn.compose(simd.load(&own.turn)),
                        shift + turn.rotate(simd.load(&own.shift)),
                    );
                }
                list[j] = Displacement { turn: turn.lanes(), shift: shift.lanes() };
            }
        })
    }

    /// The vector and the scalar parts of four displacements' turns, and their shifts.
    #[inline(always)]
    pub fn four<S: Simd>(&self, simd: S, indices: [u32; 4]) -> (Vectors<S>, Wide<S>, Vectors<S>) {
        let [a, b, c, d] = indices.map(|index| &self.list[index as usize]);
        let (sine, cosine) = Vectors::of(simd, [&a.turn, &b.turn, &c.turn, &d.turn]);
        (sine, cosine, Vectors::of(simd, [&a.shift, &b.shift, &c.shift, &d.shift]).0)
    }

    /// A link after its motion.
    #[inline]
    pub fn applied(&self, placed: &Placed, pose: &BodyPose) -> BodyPose {
        let [turn, shift] = self.list[placed.station.from as usize].at(Portable, &placed.station);
        pose.moved(&shift.lanes().vector(), &turn.quaternion())
    }
}
