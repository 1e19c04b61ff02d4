//! How far the links move in a step, as a product of exponentials of the subspaces at its start.

use linkwork_constraints::BodyPose;
use linkwork_math::{Quat, Twist, Vec3, quat_from_rotation_vector};

use crate::lanes::{Lanes, Simd, Wide, with_simd};
use crate::tree::{Kind, Link};
use crate::wide::Screw;
use crate::{Kinematics, Tree};

/// A tree at the start of a step. The lists are by body, but for the coordinates.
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

    /// The motion of a root's base, and the point that it is about.
    fn base_motion(&self, link: &Link, center: &Vec3, h: f64) -> (Displacement, Vec3) {
        match self.velocities.get(link.parent as usize) {
            Some(velocity) if *velocity != Twist::ZERO => {
                let turn = quat_from_rotation_vector(&(velocity.angular * h));
                let point = self.poses[link.parent as usize].center() - self.kinematics.origin;
                (Displacement::new(&turn, &(velocity.linear * h)), point)
            }
            _ => (Displacement::new(&Quat::identity(), &Vec3::zeros()), *center),
        }
    }

    /// The motion about its centre of a link whose joint has no mobilizer, with its parent at rest.
    #[inline(never)]
    fn general_motion(&self, link: &Link, rates: &[f64], h: f64) -> Displacement {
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
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Displacement {
    turn: Lanes,
    pub shift: Lanes,
}

impl Displacement {
    fn new(turn: &Quat, shift: &Vec3) -> Self {
        Self { turn: Lanes(turn.coords.into()), shift: Lanes::of(shift) }
    }

    /// A body after this motion about its centre.
    #[inline]
    pub fn applied(&self, pose: &BodyPose) -> BodyPose {
        pose.moved(&self.shift.vector(), &Quat::new_unchecked(self.turn.0.into()))
    }

    /// θ = 2 asin |u| · u / |u|, by a series that is right to 1e-9 up to half a radian.
    #[inline(always)]
    pub fn rotation_vector<S: Simd>(&self, simd: S) -> Wide<S> {
        const SERIES: [f64; 6] =
            [63.0 / 1408.0, 35.0 / 576.0, 5.0 / 56.0, 3.0 / 20.0, 1.0 / 3.0, 2.0];
        let axis = simd.load(&self.turn).keep([true, true, true, false]);
        axis * polynomial((axis * axis).sum(), &SERIES)
    }
}

/// The highest coefficient comes first.
#[inline(always)]
pub(crate) fn polynomial<S: Simd>(x: Wide<S>, coefficients: &[f64]) -> Wide<S> {
    let mut value = x.0.splat(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        value = x.0.splat(coefficient).plus(value, x);
    }
    value
}

/// cos a and sin a / a from a², exact to round-off while the angle 2 a is under half a radian.
#[inline(always)]
fn half_turn<S: Simd>(squared: Wide<S>) -> [Wide<S>; 2] {
    const COS: [f64; 6] = [-1.0 / 3628800.0, 1.0 / 40320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
    const SINC: [f64; 6] =
        [-1.0 / 39916800.0, 1.0 / 362880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    [polynomial(squared, &COS), polynomial(squared, &SINC)]
}

/// A [`Displacement`] about `point`, before which further motions are put.
struct Motion<S> {
    turn: Wide<S>,
    shift: Wide<S>,
    point: Wide<S>,
}

impl<S: Simd> Motion<S> {
    /// Adds (R − E) r to the shift.
    #[inline(always)]
    fn swing(&mut self, arm: Wide<S>) {
        let across = self.turn.cross(arm + arm);
        self.shift = (self.shift + self.turn.cross(across)).plus(across, self.turn.last());
    }

    /// The same motion, about another point.
    #[inline(always)]
    fn reach(&mut self, point: &Vec3) {
        let point = self.point.0.load(&Lanes::of(point));
        self.swing(point - self.point);
        self.point = point;
    }

    #[inline(always)]
    fn slide(&mut self, travel: Wide<S>) {
        self.shift = self.shift + travel;
        self.swing(travel);
    }

    /// A turn about the point, by the quaternion with these vector and scalar parts.
    #[inline(always)]
    fn spin(&mut self, vector: Wide<S>, scalar: Wide<S>) {
        let along = (self.turn * vector).sum().keep([false, false, false, true]);
        self.turn = (self.turn.cross(vector) - along)
            .plus(self.turn, scalar)
            .plus(vector, self.turn.last());
    }
}

#[derive(Default)]
pub(crate) struct Displacements {
    /// Each about its link's centre of mass.
    pub links: Vec<Displacement>,
    /// The cosine and the sine of half of each freedom's turn.
    halves: Vec<[Lanes; 2]>,
}

impl Displacements {
    /// The motions in the time `h` at constant `rates`.
    pub fn set(&mut self, start: &Start, rates: &[[f64; 4]], h: f64) {
        self.links.resize(start.tree.links.len(), Displacement::default());
        self.halves.resize(rates.len(), [Lanes::ZERO; 2]);
        with_simd!(|simd| {
            for (halves, rates) in self.halves.iter_mut().zip(rates) {
                let angle = Wide(simd, *rates) * simd.splat(0.5 * h);
                let [cos, sinc] = half_turn(angle * angle);
                *halves = [cos.lanes(), (sinc * angle).lanes()];
            }
            for (index, link) in start.tree.links.iter().enumerate() {
                self.links[index] = self.of_link(simd, start, index, link, rates.as_flattened(), h);
            }
        })
    }

    #[inline(always)]
    fn of_link<S: Simd>(
        &self,
        simd: S,
        start: &Start,
        index: usize,
        link: &Link,
        rates: &[f64],
        h: f64,
    ) -> Displacement {
        let Kinematics { placed, subspaces, pivots, .. } = start.kinematics;
        let (center, base);
        center = &placed[index].center;
        let (carried, point) = match self.links.get(link.parent_link as usize) {
            Some(carried) => (carried, &placed[link.parent_link as usize].center),
            None => {
                base = start.base_motion(link, center, h);
                (&base.0, &base.1)
            }
        };
        let (turn, shift) = (simd.load(&carried.turn), simd.load(&carried.shift));
        let mut motion = Motion { turn, shift, point: simd.load(&Lanes::of(point)) };
        for j in link.freedoms() {
            let Screw { linear, angular } = subspaces[j].load(simd);
            let kind = start.tree.freedoms[j].kind;
            if kind == Kind::Hinge {
                let [cos, sin] = &self.halves[j / 4];
                motion.reach(&pivots[j]);
                motion.spin(angular * simd.splat(sin.0[j % 4]), simd.splat(cos.0[j % 4]));
            } else if kind == Kind::Slide {
                motion.slide(linear * simd.splat(h * rates[j]));
            } else if let Kind::Ball { .. } = kind {
                let mut half = simd.splat(0.0);
                for k in j..j + 3 {
                    half =
                        half.plus(subspaces[k].load(simd).angular, simd.splat(0.5 * h * rates[k]));
                }
                let [cos, sinc] = half_turn((half * half).sum());
                motion.reach(&pivots[j]);
                motion.spin(half * sinc, cos);
            } else if kind == Kind::General {
                let own = start.general_motion(link, rates, h);
                motion.reach(center);
                motion.slide(simd.load(&own.shift));
                motion.spin(
                    simd.load(&own.turn).keep([true, true, true, false]),
                    simd.load(&own.turn).last(),
                );
            }
        }
        motion.reach(center);
        Displacement { turn: motion.turn.lanes(), shift: motion.shift.lanes() }
    }
}
