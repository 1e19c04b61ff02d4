//! A body's pose, in the form that constraints read.

use linkwork_math::wide::{rotation_matrix, unit_product};
use linkwork_math::{Mat3, Pose, Quat, Twist, Vec3, quat_from_rotation_vector};

/// Where a body is. Its own frame holds joints and shapes; its velocity is its centre of mass's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BodyPose {
    rotation: Mat3,
    center: Vec3,
    local_center: Vec3,
    orientation: Quat,
}

impl BodyPose {
    /// A body whose frame is at `pose` in the world, with its centre of mass at `local_center`.
    #[inline]
    pub fn new(pose: &Pose, local_center: Vec3) -> Self {
        let center = pose.translation.vector + pose.rotation * local_center;
        Self::from_center(center, pose.rotation, local_center)
    }

    /// A body whose centre of mass, `local_center` in its frame, is at `center` in the world.
    #[inline]
    pub fn from_center(center: Vec3, orientation: Quat, local_center: Vec3) -> Self {
        let rotation = Mat3::from(rotation_matrix(orientation.coords.into()));
        Self { rotation, center, local_center, orientation }
    }

    /// The body with its centre moved by `translation`, and turned about it by `rotation` (world axes).
    #[inline]
    pub fn moved(&self, translation: &Vec3, rotation: &Quat) -> Self {
        let orientation = unit_product(rotation.coords.into(), self.orientation.coords.into());
        let orientation = Quat::new_unchecked(orientation.into());
        Self::from_center(self.center + translation, orientation, self.local_center)
    }

    /// Sets each of `ends` to its start, [moved](Self::moved) at its velocity for the time `h`.
    #[doc(hidden)]
    pub fn move_all(starts: &[Self], velocities: &[Twist], h: f64, ends: &mut [Self]) {
        let (starts, velocities) = (&starts[..ends.len()], &velocities[..ends.len()]);
        #[cfg(target_arch = "x86_64")]
        if four_at_once::move_all(starts, velocities, h, ends).is_some() {
            return;
        }
        for ((end, start), velocity) in ends.iter_mut().zip(starts).zip(velocities) {
            *end = start.after(velocity, h);
        }
    }

    /// The body after the time `h` at this velocity of its centre.
    #[doc(hidden)]
    #[inline(never)]
    pub fn after(&self, velocity: &Twist, h: f64) -> Self {
        self.moved(&(velocity.linear * h), &quat_from_rotation_vector(&(velocity.angular * h)))
    }

    /// The centre of mass in the world.
    #[inline]
    pub fn center(&self) -> &Vec3 {
        &self.center
    }

    /// The rotation from the body's frame to the world.
    #[inline]
    pub fn orientation(&self) -> &Quat {
        &self.orientation
    }

    /// The same rotation as a matrix, R.
    #[inline]
    pub fn rotation(&self) -> &Mat3 {
        &self.rotation
    }

    /// The body's frame in the world.
    #[inline]
    pub fn pose(&self) -> Pose {
        Pose::from_parts(self.point(&Vec3::zeros()).into(), self.orientation)
    }

    /// A direction of the body's frame, in the world.
    #[inline]
    pub fn direction(&self, local: &Vec3) -> Vec3 {
        self.rotation * local
    }

    /// r: from the centre of mass to a point of the body's frame, in world axes.
    #[inline]
    pub fn arm(&self, local: &Vec3) -> Vec3 {
        self.rotation * (local - self.local_center)
    }

    /// A point of the body's frame, in the world.
    #[inline]
    pub fn point(&self, local: &Vec3) -> Vec3 {
        self.center + self.arm(local)
    }
}

#[cfg(target_arch = "x86_64")]
mod four_at_once {
    use linkwork_math::wide::{Avx, Four, SMALL_TURN, small_turn};

    use super::{BodyPose, Quat, Twist, rotation_matrix, unit_product};

    /// [`BodyPose::move_all`] on three lists of one length, unless the processor lacks the means.
    #[inline(always)]
    pub fn move_all(
        starts: &[BodyPose],
        velocities: &[Twist],
        h: f64,
        ends: &mut [BodyPose],
    ) -> Option<()> {
        Avx::run(
            #[inline(always)]
            move |avx| {
                let (starts, velocities) = (&starts[..ends.len()], &velocities[..ends.len()]);
                for first in (0..ends.len()).step_by(4) {
                    let count = (ends.len() - first).min(4);
                    move_some(
                        avx,
                        &starts[first..][..count],
                        &velocities[first..][..count],
                        h,
                        &mut ends[first..][..count],
                    );
                }
            },
        )
    }

    /// Moves one to four bodies. The first stands in for any that are missing.
    #[inline(always)]
    fn move_some(
        avx: Avx,
        starts: &[BodyPose],
        velocities: &[Twist],
        h: f64,
        ends: &mut [BodyPose],
    ) {
        let spin = |k: usize| &velocities.get(k).unwrap_or(&velocities[0]).angular;
        let (a, b, c, d) = (spin(0), spin(1), spin(2), spin(3));
        let [x, y, z] = [[a.x, b.x, c.x, d.x], [a.y, b.y, c.y, d.y], [a.z, b.z, c.z, d.z]];
        let [x, y, z] = [avx.four(x) * h, avx.four(y) * h, avx.four(z) * h];
        let start = |k: usize| &starts.get(k).unwrap_or(&starts[0]).orientation.coords;
        let (a, b, c, d) = (start(0), start(1), start(2), start(3));
        let orientation = [
            avx.four([a.x, b.x, c.x, d.x]),
            avx.four([a.y, b.y, c.y, d.y]),
            avx.four([a.z, b.z, c.z, d.z]),
            avx.four([a.w, b.w, c.w, d.w]),
        ];
        let orientation = unit_product(small_turn([x, y, z]), orientation);
        let [[a, b, c], [d, e, f], [g, i, j]] = rotation_matrix(orientation);
        let rotation = [a, b, c, d, e, f, g, i, j].map(Four::lanes);
        let (orientation, squared) =
            (orientation.map(Four::lanes), (x * x + y * y + z * z).lanes());
        for k in 0..4 {
            let (Some(end), Some(start), Some(velocity)) =
                (ends.get_mut(k), starts.get(k), velocities.get(k))
            else {
                break;
            };
            if squared[k] >= SMALL_TURN {
                *end = start.after(velocity, h);
                continue;
            }
            (end.center, end.local_center) =
                (start.center + velocity.linear * h, start.local_center);
            let [x, y, z, w] = &orientation;
            end.orientation = Quat::new_unchecked([x[k], y[k], z[k], w[k]].into());
            for (entry, four) in end.rotation.data.0.as_flattened_mut().iter_mut().zip(&rotation) {
                *entry = four[k];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_many_poses_gives_the_bits_of_moving_each() {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut vector = || Vec3::from_fn(|_, _| rng.f64() - 0.5);
        for count in 0..11 {
            let starts: Vec<_> = (0..count)
                .map(|_| BodyPose::new(&Pose::new(vector(), vector()), vector()))
                .collect();
            let velocities: Vec<_> = (0..count).map(|_| Twist::new(vector(), vector())).collect();
            let mut ends = starts.clone();
            BodyPose::move_all(&starts, &velocities, 0.5, &mut ends);
            for ((start, velocity), end) in starts.iter().zip(&velocities).zip(ends) {
                assert_eq!(end, start.after(velocity, 0.5));
                let expected = Quat::from_scaled_axis(velocity.angular * 0.5) * start.orientation;
                assert!((end.rotation - expected.to_rotation_matrix().matrix()).amax() < 1e-14);
            }
        }
    }
}
