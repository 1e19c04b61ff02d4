//! What a constraint knows when it is evaluated.

use linkwork_math::{Twist, Vec3};

use crate::BodyPose;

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
        let turn = end.orientation() * start.orientation().inverse();
        Twist::new(end.center() - start.center(), turn.imag() * (2.0 / turn.w))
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
