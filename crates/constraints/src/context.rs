//! What a constraint knows when it is evaluated.

use linkwork_math::{Mat3, Pose, Quat, Twist, Vec3};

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
        let rotation = orientation.to_rotation_matrix().into_inner();
        Self { rotation, center, local_center, orientation }
    }

    /// The body with its centre moved by `translation`, and turned about it by `rotation` (world axes).
    #[inline]
    pub fn moved(&self, translation: &Vec3, rotation: &Quat) -> Self {
        let mut orientation = rotation * self.orientation;
        orientation.renormalize_fast();
        Self::from_center(self.center + translation, orientation, self.local_center)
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

/// The poses and the time at which a constraint is evaluated.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    poses: &'a [BodyPose],
    start_poses: &'a [BodyPose],
    bodies: &'a [u32],
    last_coordinates: &'a [f64],
    time: f64,
    step: f64,
}

impl<'a> Context<'a> {
    /// A context at time zero, in which the constraint's body k is at `poses[bodies[k]]`.
    #[inline]
    pub fn new(poses: &'a [BodyPose], bodies: &'a [u32]) -> Self {
        Self { poses, start_poses: poses, bodies, last_coordinates: &[], time: 0.0, step: 0.0 }
    }

    /// The same at `time`, during a step of length `step`.
    #[inline]
    pub fn with_time(self, time: f64, step: f64) -> Self {
        Self { time, step, ..self }
    }

    /// The same, in a step that began at `start_poses`.
    #[inline]
    pub fn with_start_poses(self, start_poses: &'a [BodyPose]) -> Self {
        Self { start_poses, ..self }
    }

    /// The same, with the coordinates that the constraint had when the step began.
    #[inline]
    pub fn with_last_coordinates(self, last_coordinates: &'a [f64]) -> Self {
        Self { last_coordinates, ..self }
    }

    /// The pose of the constraint's body `k`, which must be below its body count.
    #[inline]
    pub fn body(&self, k: usize) -> &'a BodyPose {
        &self.poses[self.bodies[k] as usize]
    }

    /// The pose that body `k` had when the step began.
    #[inline]
    pub fn start_body(&self, k: usize) -> &'a BodyPose {
        &self.start_poses[self.bodies[k] as usize]
    }

    /// How body `k` has moved since the step began: its centre's displacement, and the w for which
    /// R = [`cayley`](linkwork_math::cayley)(w) R_start. A point at arm r has then moved by exactly
    /// w × (r + r_start) / 2 more than the centre.
    #[inline]
    pub fn motion(&self, k: usize) -> Twist {
        let (start, end) = (self.start_body(k), self.body(k));
        let turn = end.orientation * start.orientation.inverse();
        Twist::new(end.center - start.center, turn.imag() * (2.0 / turn.w))
    }

    /// The mean of [`BodyPose::arm`] over body `k`'s pose and its start pose.
    #[inline]
    pub fn mean_arm(&self, k: usize, local: &Vec3) -> Vec3 {
        (self.start_body(k).arm(local) + self.body(k).arm(local)) * 0.5
    }

    /// The same context with every body where the step began.
    #[inline]
    pub fn at_start_poses(self) -> Self {
        Self { poses: self.start_poses, ..self }
    }

    /// The constraint's coordinates when the step began. Empty stands for all zeros.
    #[inline]
    pub fn last_coordinates(&self) -> &'a [f64] {
        self.last_coordinates
    }

    /// The time of the poses, s.
    #[inline]
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The length of the step, s; zero outside one.
    #[inline]
    pub fn step(&self) -> f64 {
        self.step
    }
}
