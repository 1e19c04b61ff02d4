//! A contact as an island sees it.

use linkwork_constraints::{BodyPose, ContactRows};
use linkwork_math::{Twist, Vec3, Wrench};

use crate::ColliderId;

/// What the collision stage knows of a contact beyond its public record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ContactProperties {
    /// The bodies' indices in the model.
    pub bodies: [usize; 2],
    /// Sliding, torsional and rolling friction.
    pub coefficients: [f64; 3],
    pub restitution: f64,
}

#[derive(Clone)]
pub(crate) struct LocalContact {
    /// Its index among the step's contacts; `usize::MAX` for one that was found in a substep.
    pub index: usize,
    pub colliders: [ColliderId; 2],
    /// The bodies in the island; `u32::MAX` for one that cannot be moved.
    pub bodies: [u32; 2],
    /// From each centre of mass to the point.
    pub arms: [Vec3; 2],
    pub rows: ContactRows,
    /// The relative velocity at the point that a kinematic body accounts for.
    pub known: Twist,
    /// The gap at the start of the substep, to first order.
    pub gap: f64,
    pub restitution: f64,
    pub wrench: Wrench,
}

impl LocalContact {
    /// The rate at which the gap opens.
    #[inline]
    pub fn separation(&self, velocities: &[Twist]) -> f64 {
        let at_point = |k: usize| {
            velocities
                .get(self.bodies[k] as usize)
                .map_or(Vec3::zeros(), |v| v.shifted(&self.arms[k]).linear)
        };
        self.rows.normal().dot(&(at_point(1) - at_point(0) + self.known.linear))
    }

    /// The gap after the time `h` at these velocities.
    #[inline]
    pub fn gap_after(&self, velocities: &[Twist], h: f64) -> f64 {
        self.gap + h * self.separation(velocities)
    }

    /// The force last recorded in each of its rows.
    #[inline]
    pub fn last_forces(&self) -> [f64; 6] {
        self.rows.components(&self.wrench.force, &self.wrench.torque)
    }

    /// Records the impulses of its rows over the time `h`.
    #[inline]
    pub fn record(&mut self, impulses: &[f64], h: f64) {
        self.wrench = self.rows.wrench(impulses) * (1.0 / h);
    }

    /// Makes the arms of two moving bodies meet when those are at `poses`, so that the contact's
    /// impulse keeps angular momentum.
    pub fn join_arms(&mut self, poses: &[BodyPose]) {
        if !self.bodies.contains(&u32::MAX) {
            let [a, b] = [0, 1].map(|k| poses[self.bodies[k] as usize].center() + self.arms[k]);
            self.arms[0] += (b - a) * 0.5;
            self.arms[1] -= (b - a) * 0.5;
        }
    }
}
