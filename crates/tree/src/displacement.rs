//! How far the links move in a step, as a product of exponentials of the subspaces at its start.

use linkwork_constraints::BodyPose;
use linkwork_math::wide::small_turn;
use linkwork_math::{Quat, Twist, Vec3, quat_from_rotation_vector};

use crate::tree::{Kind, Link, NONE};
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

/// A rigid motion: a turn about a point, and that point's shift.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Displacement {
    pub turn: Quat,
    pub shift: Vec3,
}

impl Displacement {
    /// (R − E) r.
    #[inline(always)]
    fn swing(&self, arm: &Vec3) -> Vec3 {
        let axis = self.turn.imag();
        let across = axis.cross(arm) * 2.0;
        across * self.turn.w + axis.cross(&across)
    }

    /// The same motion, about the point `arm` further on.
    #[inline(always)]
    fn reach(&mut self, arm: &Vec3) {
        self.shift += self.swing(arm);
    }

    /// Puts a slide before the motion.
    #[inline(always)]
    fn slide(&mut self, travel: &Vec3) {
        self.shift += travel + self.swing(travel);
    }

    /// Puts a turn about its point before the motion. The series is exact up to half a radian.
    #[inline(always)]
    fn spin(&mut self, angle: &Vec3) {
        self.turn *= Quat::new_unchecked(small_turn(angle.data.0[0]).into());
    }

    /// θ = 2 asin |u| · u / |u|, by a series that is right to 1e-9 up to half a radian.
    #[inline(always)]
    pub fn rotation_vector(&self) -> Vec3 {
        let s = self.turn.imag().norm_squared();
        let high = (3.0 / 20.0 + s * (5.0 / 56.0)) + (s * s) * (35.0 / 576.0 + s * (63.0 / 1408.0));
        self.turn.imag() * ((2.0 + s * (1.0 / 3.0)) + (s * s) * high)
    }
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

    /// Writes each link's motion about its centre of mass, in the time `h` at constant `rates`.
    #[inline(always)]
    pub(crate) fn displace(&self, rates: &[f64], h: f64, motions: &mut [Displacement]) {
        let Self { tree, kinematics, .. } = self;
        for (index, link) in tree.links.iter().enumerate() {
            let center = kinematics.placed[index].center;
            let (mut motion, mut point) = match link.parent_link {
                NONE => self.base_motion(link, &center, h),
                parent => (motions[parent as usize], kinematics.placed[parent as usize].center),
            };
            for j in link.freedoms() {
                let along = |j: usize| kinematics.subspaces[j].angular() * (h * rates[j]);
                let angle = match tree.freedoms[j].kind {
                    Kind::Hinge => along(j),
                    Kind::Ball { .. } => along(j) + along(j + 1) + along(j + 2),
                    Kind::Rest => continue,
                    Kind::Slide => {
                        motion.slide(&(kinematics.subspaces[j].linear() * (h * rates[j])));
                        continue;
                    }
                    Kind::General => {
                        motion.reach(&(center - std::mem::replace(&mut point, center)));
                        self.general_motion(link, rates, h, &mut motion);
                        continue;
                    }
                };
                motion.reach(&(kinematics.pivots[j] - point));
                point = kinematics.pivots[j];
                motion.spin(&angle);
            }
            motion.reach(&(center - point));
            motions[index] = motion;
        }
    }

    /// The motion of a root's base, and the point that it is about.
    #[inline(always)]
    fn base_motion(&self, link: &Link, center: &Vec3, h: f64) -> (Displacement, Vec3) {
        match self.velocities.get(link.parent as usize) {
            Some(velocity) if *velocity != Twist::ZERO => {
                let turn = quat_from_rotation_vector(&(velocity.angular * h));
                let point = self.poses[link.parent as usize].center() - self.kinematics.origin;
                (Displacement { turn, shift: velocity.linear * h }, point)
            }
            _ => (Displacement::default(), *center),
        }
    }

    #[inline(never)]
    fn general_motion(&self, link: &Link, rates: &[f64], h: f64, motion: &mut Displacement) {
        let mut ends = [0.0; 6];
        ends.iter_mut()
            .zip(link.freedoms())
            .for_each(|(end, j)| *end = self.coordinates[j] + h * rates[j]);
        let end =
            link.general_pose(&self.poses[link.parent as usize], &ends[..link.count as usize]);
        let (start, end) = (&self.poses[link.body as usize], BodyPose::new(&end, link.mass.center));
        motion.slide(&(end.center() - start.center()));
        let turn = end.orientation() * start.orientation().inverse();
        motion.turn *= Quat::new_unchecked(turn.into_inner() * 1f64.copysign(turn.w));
    }
}
